"""Computes what a subject gives for an instance: by reference, expansion or runtime."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Generic, TypeAlias, TypeVar

from .._kernels import FloatErrors, reference_function
from .._rewrite import Splicer, check_built, expansion_of, is_native, lower_with
from ..execute import Session
from ..execute._internal import TORCH_DOMAIN, BodyCalls
from ..graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeValue,
    TensorType,
    Type,
    nested_functions,
)
from ..graph._internal import node_key
from ..graph.queries import operations
from ..onnx._internal import ModelWriter, import_onnxruntime
from ._instances import (
    Graph,
    Instance,
    build,
    feeds_of,
    fully_known,
    refusal_of,
    structure,
    without_labels,
)
from ._outcomes import (
    NoKernel,
    NoMeaning,
    Refused,
    RuntimeCrash,
    SkipInstance,
    Unsupported,
    reason,
)
from ._subjects import Subject
from ._worker import (
    TOO_LARGE,
    Crash,
    Feeds,
    Outputs,
    Worker,
    capped_memory,
    note_progress,
)

# Gives the outputs for each of several feeds, or raises SkipInstance.
Program: TypeAlias = Callable[[Sequence[Feeds]], list[Outputs]]
# Takes a function over. Raises ImportError, which names the extra, without its runtime.
Engine: TypeAlias = Callable[[Function], Program]

_NO_KERNEL = re.compile(
    r"Could not find an implementation|is not a registered function/op|No Op registered"
    r"|only \*guarantees\* support|is under development|is deprecated"
    r"|not implemented for '"
)
_LIMITATION = re.compile(
    r"NOT_IMPLEMENTED|not (yet |currently )?(support|implement)|only supports?|unsupported"
    r"|Pad should be smaller than kernel"
    # The graph has passed `verify`, so here onnx's inference is at odds with the kernels.
    r"|ShapeInferenceError\] Incompatible dimensions$",
    re.IGNORECASE,
)
_OUT_OF_MEMORY = re.compile(f"{TOO_LARGE}|bad_alloc|to allocate|MemoryError")
_STATUS = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+\.(cc|h):\d+ "
    r"|Non-zero status code returned while running |Name:'\S*' Status Message: "
    r"|(\w+ )*\S*onnxruntime::.*?\)( const)?( \[with .*?\])? (?!const)"
)

T = TypeVar("T")
_KEPT, _KEPT_SESSIONS = 8, 64

# A size that follows from drawn data may be anything.
_MOST_NEW_BYTES = 2**28
_MOST_ELEMENTS = 100_000

# Where graphs run, if not in this process.
_apart: Worker | None = None


def _keep(kept: dict[Hashable, T], key: Hashable, item: T, most: int) -> None:
    """Adds an item, in place of the oldest if there is no room."""
    if len(kept) == most:
        del kept[next(iter(kept))]
    kept[key] = item


def without_status(text: str) -> str:
    """Drops the codes and the places in its source from a message of onnxruntime's."""
    return _STATUS.sub("", text)


@contextmanager
def _sorting_errors() -> Iterator[None]:
    """Tells what a runtime cannot do from what is wrong with the graph."""
    try:
        yield
    except GraphError as error:
        text = reason(error)
        short = without_status(text)
        if _OUT_OF_MEMORY.search(text):
            raise Unsupported(TOO_LARGE) from None
        if _NO_KERNEL.search(text):
            raise NoKernel(short) from None
        if _LIMITATION.search(text) and text.startswith(("onnxruntime", "PyTorch")):
            raise Unsupported(short) from None
        raise Refused(error, short) from None


def _has_reference(node: Node) -> bool:
    return node.definition.has_reference


def _lowered(function: Function) -> list[Node]:
    """Expands what has no reference, and returns the nodes that are left to a runtime."""
    with _sorting_errors():
        splicer = Splicer(function.module)
        lower_with(function, splicer, lambda n: _has_reference(n) or is_native(n))
    nodes = [n for f in nested_functions(function) for n in operations(f)]
    left = [node for node in nodes if not _has_reference(node)]
    for definition in (node.definition for node in left):
        if definition.dialect is not None and not definition.dialect.has_kernels:
            raise NoMeaning(f"{definition.name} has neither `reference` nor `expand`")
    return left


def _plain_copies(function: Function) -> Program:
    """Returns the program of a function that computes nothing."""
    sources = [save.input.node for save in function.saves]

    def value(source: Node, feeds: Feeds) -> object:
        return source.payload if isinstance(source, Constant) else feeds[source.name]

    return lambda all_feeds: [[value(s, feeds) for s in sources] for feeds in all_feeds]


class _Runs:
    """Gives a function's outputs for each of several feeds, or else the text of an error."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._session: Session | str | None = None
        nodes = (node for f in nested_functions(function) for node in operations(f))
        self.has_references = any(map(_has_reference, nodes))

    def __call__(self, all_feeds: Sequence[Feeds]) -> list[Outputs] | str:
        try:
            self._session = self._session or Session(self._function)
            if isinstance(self._session, str):
                return self._session
            # A reference that eats memory must meet the worker's limit, and fail.
            cap = capped_memory(_MOST_NEW_BYTES)
            with nullcontext() if self.has_references else cap:
                runs = [list(self._session.run(f).values()) for f in all_feeds]
        except Exception as error:
            text = str(error) or type(error).__name__
            self._session = self._session or text
            return text
        # What a model feeds may be large itself.
        fed = sum(getattr(data, "size", 0) for data in all_feeds[0].values())
        most = max(_MOST_ELEMENTS, 64 * fed)
        if any(getattr(data, "size", 0) > most for run in runs for data in run):
            return TOO_LARGE
        return runs


@lru_cache(2 * _KEPT)
def _unpickled(function: bytes) -> _Runs:
    return _Runs(pickle.loads(function))


def _run_pickled(function: bytes, all_feeds: Sequence[Feeds]) -> list[Outputs] | str:
    return _unpickled(function)(all_feeds)


@contextmanager
def runtimes_apart(is_apart: bool) -> Iterator[None]:
    """Runs each graph in a worker of its own in here, if `is_apart`."""
    global _apart
    _apart = Worker() if is_apart else None
    try:
        yield
    finally:
        if _apart is not None:
            _apart.stop()
        _apart = None


def call_apart(function: Callable[..., T], *arguments: object) -> T:
    """Calls a module's function where graphs run. Raises Crash if that ends a second worker."""
    return _apart.call(function, *arguments) if _apart else function(*arguments)


def on_runtimes(function: Function) -> Program:
    """Prepares a function as `run` would."""
    domains = {node.definition.domain for node in _lowered(function)}
    if not list(operations(function)):
        return _plain_copies(function)
    # These say what to install, if a runtime is missing.
    if domains - {TORCH_DOMAIN}:
        import_onnxruntime()
    if TORCH_DOMAIN in domains:
        from ..fx import _internal  # noqa: F401
    here = _Runs(function)
    pickled = pickle.dumps(function) if _apart else b""

    def run(all_feeds: Sequence[Feeds]) -> list[Outputs]:
        note_progress()
        try:
            if _apart is None:
                answer = here(all_feeds)
            else:
                answer = _apart.call(_run_pickled, pickled, all_feeds)
        except Crash as crash:
            if here.has_references and not crash.is_in_runtime:
                raise
            raise RuntimeCrash("the runtime crashed") from None
        if isinstance(answer, str):
            with _sorting_errors():
                raise GraphError(answer)
        return answer

    return run


def _open_type(type: Type) -> Type:
    if isinstance(type, TensorType) and type.dims:
        return replace(type, dims=(None,) * len(type.dims))
    return type


def _form(function: Function) -> Hashable:
    """Returns a key that is equal for functions which differ only in their inputs' sizes.

    It is None if a node has a body or was given its type, since those may hold sizes too.
    """
    keys: list[Hashable] = [(i.name, _open_type(i.type)) for i in function.inputs]
    places: dict[NodeValue, Hashable] = {i.result: i.name for i in function.inputs}

    def key(value: NodeValue | None) -> Hashable:
        return value and (places.get(value) or node_key(value.node))

    for node in operations(function):
        if node.bodies or any(field.needs_type for field in node.definition.results):
            return None
        places |= {value: (len(keys), value.index) for value in node.results if value}
        keys.append(node_key(node, None, list(map(key, node.inputs)), False))
    return (*keys, *(key(save.input) for save in function.saves))


def sharing_sessions() -> Engine:
    """Returns `on_runtimes`, but with one session for all sizes of a graph.

    A session costs far more than a run. Where the shared one fails, a session that is
    told the sizes has the last word.
    """
    shared: dict[Hashable, Program] = {}

    def prepare(function: Function) -> Program:
        own, form = on_runtimes(function), _form(function)
        if form is None or _apart:
            return own
        if form not in shared:
            copy = function.module.clone().main
            for input in copy.inputs:
                input.result.set_type_unsafe(_open_type(input.type))
            _keep(shared, form, on_runtimes(copy), _KEPT_SESSIONS)
        general = shared[form]

        def run(all_feeds: Sequence[Feeds]) -> list[Outputs]:
            # A kernel may stall on an empty axis that loading would have refused.
            if all(getattr(data, "size", 1) for data in all_feeds[0].values()):
                with suppress(SkipInstance):
                    return general(all_feeds)
            return own(all_feeds)

        return run

    return prepare


def _evaluate(function: Function, feeds: Feeds) -> Outputs:
    from onnx import numpy_helper
    from onnx.reference import ReferenceEvaluator

    model = ModelWriter(function).write()
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    by_name = {node.name: node for node in function if _has_reference(node)}
    data = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
    values: dict[str, object] = {"": None, **data, **feeds}
    for proto in model.graph.node:
        if node := by_name.get(proto.name):
            arrays = [values[name] for name in proto.input]
            arrays += [None] * (len(node.inputs) - len(arrays))
            results = reference_function(node, run_body=BodyCalls())(arrays)
        else:
            inputs = {name: values[name] for name in proto.input}
            results = ReferenceEvaluator(proto, opsets=opsets).run(None, inputs)  # type: ignore[assignment]
        values.update(zip(proto.output, results, strict=False))
        values[""] = None
    return [values[output.name] for output in model.graph.output]


def second_opinion(function: Function) -> Program:
    """Prepares a function for onnx's own evaluator, which shows where a runtime is at fault."""
    _lowered(function)

    def run(all_feeds: Sequence[Feeds]) -> list[Outputs]:
        try:
            return [_evaluate(function, feeds) for feeds in all_feeds]
        # The evaluator raises whatever numpy does.
        except Exception as error:
            raise Unsupported(reason(error)) from None

    return run


class ReferenceFailed(Refused):
    """A reference failed. `error` is what it raised, or None if its results did not fit."""

    def __init__(self, failure: GraphError) -> None:
        super().__init__(failure)
        self.error = failure.__cause__


class ByStructure(Generic[T]):
    """Keeps what `make` gave or raised for the last few graphs, whatever their feeds."""

    def __init__(self, make: Callable[[Instance], T]) -> None:
        self._make = make
        self._made: dict[Hashable, T | SkipInstance] = {}

    def __call__(self, instance: Instance) -> T:
        key = structure(instance)
        made = self._made.get(key)
        if made is None:
            try:
                made = self._make(instance)
            except SkipInstance as skip:
                made = skip
            _keep(self._made, key, made, _KEPT)
        if isinstance(made, SkipInstance):
            raise made.with_traceback(None)
        return made


class Meaning:
    """One way to compute a subject's results. Omitted results are left out."""

    def __init__(self, name: str, prepare: Callable[[Instance], Program]) -> None:
        self.name = name
        self._program = ByStructure(prepare)

    def many(self, instance: Instance, feeds: Sequence[Feeds]) -> list[Outputs]:
        """Computes the results of the instance's graph, for each of `feeds`."""
        return self._program(instance)(feeds)

    def __call__(self, instance: Instance) -> Outputs:
        return self.many(instance, [feeds_of(instance)])[0]


def _reference_program(graph: Graph, errors: FloatErrors = "ignore") -> Program:
    node = graph.root
    compute = reference_function(node, errors, BodyCalls())

    def run(feeds: Feeds) -> Outputs:
        note_progress()
        arrays = [v and feeds.get(v.name, graph.tensors[v].feed) for v in node.inputs]
        try:
            pairs = zip(compute(arrays), node.results, strict=True)
        except GraphError as error:
            raise ReferenceFailed(error) from None
        return [data for data, value in pairs if value]

    return lambda all_feeds: list(map(run, all_feeds))


def leaves_its_domain(subject: Subject, instance: Instance) -> bool:
    """Whether the reference divides by zero or makes a NaN, perhaps on its way."""
    if not subject.steps[-1].definition.has_reference:
        return False
    try:
        _reference_program(build(subject, instance), "raise")([{}])
    except ReferenceFailed as failure:
        return isinstance(failure.error, FloatingPointError)
    return False


def _expand(graph: Graph, node: Node) -> None:
    """Expands a node.

    Unlike `lower`, it tells the new values nothing of the node's own types.
    """
    values = list(expansion_of(node))
    if len(values) > len(node.results):
        raise GraphError(f"it gives {len(values)} results for {len(node.results)}")
    values += [None] * (len(node.results) - len(values))
    check_built("expansion", node, values, graph.module)
    splicer = Splicer(graph.module)
    settled, nodes = splicer.settle(values, node.results, node)
    splicer.add(nodes, graph.function, node.name)
    for result, value in zip(node.results, settled, strict=True):
        if result is not None and value is None:
            raise GraphError(f"it gives nothing for {node.result_name(result.index)}")
    graph.save([v for v, result in zip(settled, node.results, strict=True) if result])
    graph.function.erase(node)
    graph.function.verify()


def by_expansion(subject: Subject, engine: Engine) -> Meaning:
    """Returns the meaning that one step of expansion gives. The new nodes run as usual."""

    def prepare(instance: Instance) -> Program:
        graph = build(subject, instance)
        try:
            _expand(graph, graph.root)
        # It may call anyone's Python code.
        except Exception as error:
            raise refusal_of(error) from None
        return engine(graph.function)

    return Meaning("its expansion", prepare)


def first_meaning(subject: Subject, engine: Engine) -> Meaning:
    """Returns the meaning that a run would use: reference, else expansion, else runtime.

    A reference gives its results whatever the node's types say.
    """

    def on_runtime(instance: Instance) -> Program:
        graph = build(subject, instance)
        graph.save(graph.root.results)
        return engine(graph.function)

    definition = subject.steps[-1].definition
    if definition.has_reference:
        return Meaning("its reference", lambda i: _reference_program(build(subject, i)))
    if definition.expands and not subject.library.dialect.native:
        return by_expansion(subject, engine)
    return Meaning("the runtime", on_runtime)


class Gate:
    """Raises SkipInstance for an instance that is not valid, or that would be huge.

    Where sizes depend on data, only a graph of constants can tell.
    """

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._is_open = ByStructure(self._has_open_sizes)

    def _has_open_sizes(self, instance: Instance) -> bool:
        graph = build(self._subject, instance)
        graph.hand_on()
        return graph.has_open_sizes()

    def __call__(self, instance: Instance) -> None:
        if self._is_open(instance) and self._is_open(without_labels(instance)):
            build(self._subject, fully_known(instance))
