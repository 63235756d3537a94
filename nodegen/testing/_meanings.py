"""What a subject computes for an instance: by its reference, its expansion or as it is."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from linecache import getline
from traceback import walk_tb
from typing import Generic, TypeVar

from .._kernels import FloatErrors, reference_function
from .._rewrite import Splicer, check_built, expansion_of
from ..graph import GraphError, Node
from ._engines import Engine, Program
from ._graphs import Graph, build, feeds_of, fully_known, reason, refusal_of
from ._instances import Instance, structure
from ._outcomes import Refused, Unfit
from ._subjects import Subject
from ._worker import Feeds, Outputs

T = TypeVar("T")
_KEPT = 8


class ReferenceFailed(Refused):
    """`error` is what the reference raised, or None if it gave no results that fit."""

    def __init__(self, text: str, error: BaseException | None) -> None:
        super().__init__(text)
        self.error = error

    @property
    def is_deliberate(self) -> bool:
        """Whether a `raise` or an `assert` of the user's own gave the error."""
        if self.error is None:
            return False
        *_, (frame, line) = walk_tb(self.error.__traceback__)
        if frame.f_globals["__name__"].startswith("numpy"):
            return False
        text = getline(frame.f_code.co_filename, line).lstrip()
        return text.startswith("raise ") or isinstance(self.error, AssertionError)


class ByStructure(Generic[T]):
    """Keeps what `make` gave or raised for the last few graphs, whatever their feeds."""

    def __init__(self, make: Callable[[Instance], T]) -> None:
        self._make = make
        self._made: dict[Hashable, T | Unfit] = {}

    def __call__(self, instance: Instance) -> T:
        key = structure(instance)
        if key not in self._made:
            if len(self._made) == _KEPT:
                del self._made[next(iter(self._made))]
            try:
                self._made[key] = self._make(instance)
            except Unfit as unfit:
                self._made[key] = unfit
        made = self._made[key]
        if isinstance(made, Unfit):
            raise made.with_traceback(None)
        return made


class Meaning:
    """One way to compute a subject's results. Those that are omitted are left out."""

    def __init__(self, name: str, prepare: Callable[[Instance], Program]) -> None:
        self.name = name
        self._program = ByStructure(prepare)
        self._ahead: list[tuple[Instance, Outputs]] = []

    def many(self, instance: Instance, feeds: Sequence[Feeds]) -> list[Outputs]:
        """The results of the instance's graph, for each of `feeds`."""
        return self._program(instance)(feeds)

    def work_ahead(self, instances: Sequence[Instance]) -> None:
        """Runs instances of one graph in one go, which costs far less than one by one."""
        self._ahead = []
        with suppress(Unfit):
            outputs = self.many(instances[0], list(map(feeds_of, instances)))
            self._ahead = list(zip(instances, outputs, strict=True))

    def __call__(self, instance: Instance) -> Outputs:
        for known, outputs in self._ahead:
            if known is instance:
                return outputs
        return self.many(instance, [feeds_of(instance)])[0]


def _by_reference(graph: Graph, errors: FloatErrors = "ignore") -> Program:
    node = graph.root
    compute = reference_function(node, errors)

    def run(feeds: Feeds) -> Outputs:
        arrays = [v and feeds.get(v.name, graph.tensors[v].feed) for v in node.inputs]
        try:
            pairs = zip(compute(arrays), node.results, strict=True)
        except GraphError as error:
            raise ReferenceFailed(reason(error), error.__cause__) from None
        return [data for data, value in pairs if value]

    return lambda all_feeds: list(map(run, all_feeds))


def leaves_its_domain(subject: Subject, instance: Instance) -> bool:
    """Whether the reference divides by zero or makes a NaN, perhaps on its way."""
    try:
        _by_reference(build(subject, instance), "raise")([{}])
    except ReferenceFailed as failure:
        return isinstance(failure.error, FloatingPointError)
    return False


def by_reference(subject: Subject) -> Meaning:
    """Whatever the node's types say."""
    return Meaning("its reference", lambda i: _by_reference(build(subject, i)))


def _expand(graph: Graph, node: Node) -> None:
    """Unlike `lower`, this tells the new values nothing of the node's own types."""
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
    """One step of it; the nodes that this gives run as they would anywhere."""

    def prepare(instance: Instance) -> Program:
        graph = build(subject, instance)
        try:
            _expand(graph, graph.root)
        # It may call anyone's Python code.
        except Exception as error:
            raise refusal_of(error) from None
        return engine(graph.function)

    return Meaning("its expansion", prepare)


def as_it_is(subject: Subject, engine: Engine) -> Meaning:
    """For a node that a runtime knows."""

    def prepare(instance: Instance) -> Program:
        graph = build(subject, instance)
        graph.save(graph.root.results)
        return engine(graph.function)

    return Meaning("the runtime", prepare)


def first_meaning(subject: Subject, engine: Engine) -> Meaning:
    """The one that a run would use."""
    definition = subject.steps[-1].definition
    if definition.has_reference:
        return by_reference(subject)
    if definition.expands:
        return by_expansion(subject, engine)
    return as_it_is(subject, engine)


class Gate:
    """Raises Unfit for an instance that is not valid, or that would be huge.

    Where sizes depend on data, only a graph of constants can tell.
    """

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.is_open = ByStructure(lambda i: build(subject, i).has_open_sizes())

    def __call__(self, instance: Instance) -> None:
        if self.is_open(instance):
            build(self._subject, fully_known(instance))
