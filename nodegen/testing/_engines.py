"""The ways to compute a graph: on its runtimes, or by onnx's own evaluator."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from .._kernels import reference_function
from .._rewrite import Splicer, lower_with
from ..execute import Session
from ..graph import Constant, Function, GraphError, Node, nested_functions
from ..graph._internal import operations
from ..onnx._internal import ModelWriter, import_onnxruntime
from ._graphs import reason
from ._outcomes import NoKernel, NoMeaning, Refused, Unsupported
from ._worker import TOO_LARGE, WORKER, Crash, Feeds, Outputs

# Gives the outputs for each of several feeds, or raises Unfit.
Program: TypeAlias = Callable[[Sequence[Feeds]], list[Outputs]]
# Takes a function over. Raises ImportError, which names the extra, without its runtime.
Engine: TypeAlias = Callable[[Function], Program]

_TORCH_DOMAIN = "aten"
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


@contextmanager
def _sorting_errors() -> Iterator[None]:
    """Tells what a runtime cannot do from what is wrong with the graph."""
    try:
        yield
    except Crash:
        raise Unsupported("the runtime crashed") from None
    except GraphError as error:
        text = reason(error)
        short = _STATUS.sub("", text)
        if _OUT_OF_MEMORY.search(text):
            raise Unsupported(TOO_LARGE) from None
        if _NO_KERNEL.search(text):
            raise NoKernel(short) from None
        if _LIMITATION.search(text) and text.startswith(("onnxruntime", "PyTorch")):
            raise Unsupported(short) from None
        raise Refused(short) from None


def _has_reference(node: Node) -> bool:
    return node.definition.has_reference


def _lowered(function: Function) -> list[Node]:
    """Expands what has no reference. Gives the nodes that are left to a runtime."""
    with _sorting_errors():
        lower_with(function, Splicer(function.module), keep=_has_reference)
    nodes = [n for f in nested_functions(function) for n in operations(f)]
    left = [node for node in nodes if not _has_reference(node)]
    for definition in (node.definition for node in left):
        if definition.dialect is not None and not definition.dialect.has_kernels:
            raise NoMeaning(f"{definition.name} has neither `reference` nor `expand`")
    return left


def _plain_copies(function: Function) -> Program:
    """For a function that computes nothing."""
    sources = [save.input.node for save in function.saves]

    def value(source: Node, feeds: Feeds) -> object:
        return source.payload if isinstance(source, Constant) else feeds[source.name]

    return lambda all_feeds: [[value(s, feeds) for s in sources] for feeds in all_feeds]


def on_runtimes(function: Function) -> Program:
    """As `run` would compute it. What needs onnxruntime runs in the worker."""
    domains = {node.definition.domain for node in _lowered(function)}
    if not list(operations(function)):
        return _plain_copies(function)
    if domains <= {_TORCH_DOMAIN}:
        with _sorting_errors():
            session = Session(function)

        def run_here(all_feeds: Sequence[Feeds]) -> list[Outputs]:
            with _sorting_errors():
                return [list(session.run(feeds).values()) for feeds in all_feeds]

        return run_here
    import_onnxruntime()
    if _TORCH_DOMAIN in domains:
        # It says what to install, if PyTorch is missing.
        from ..fx import _internal  # noqa: F401
    pickled = pickle.dumps(function)

    def run_apart(all_feeds: Sequence[Feeds]) -> list[Outputs]:
        with _sorting_errors():
            return WORKER.run(pickled, all_feeds)

    return run_apart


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
            results = reference_function(node)(arrays)
        else:
            inputs = {name: values[name] for name in proto.input}
            results = ReferenceEvaluator(proto, opsets=opsets).run(None, inputs)  # type: ignore[assignment]
        values.update(zip(proto.output, results, strict=False))
        values[""] = None
    return [values[output.name] for output in model.graph.output]


def second_opinion(function: Function) -> Program:
    """By onnx's evaluator in Python, which shows where a runtime is itself at fault."""
    _lowered(function)

    def run(all_feeds: Sequence[Feeds]) -> list[Outputs]:
        try:
            return [_evaluate(function, feeds) for feeds in all_feeds]
        # The evaluator raises whatever numpy does.
        except Exception as error:
            raise Unsupported(reason(error)) from None

    return run
