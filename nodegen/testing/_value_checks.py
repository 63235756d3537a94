"""The checks that two computations agree: expansions, commutativity and rules."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy

from .._rewrite import is_random
from ..graph import ElemKind, GraphError, Node
from ..graph.abi import Rule
from ..graph.queries import operations
from ..passes import apply_rules
from ._agreement import (
    Difference,
    Tolerance,
    has_numbers,
    is_float,
    loses_a_number,
    type_difference,
    value_difference,
    varies,
)
from ._checks import (
    Check,
    blame_slip,
    has_usual_kinds,
    is_about_open_kinds,
    is_excused,
    is_refused_as_empty,
    outside_domain,
    shown,
)
from ._edge_cases import is_undefined
from ._examples import data_text
from ._instances import (
    Graph,
    Instance,
    Tensor,
    build,
    data_tensors,
    has_empty,
    map_data,
    map_tensors,
    operands,
    tensors,
    without_labels,
)
from ._outcomes import (
    NARROW_IT,
    Counterexample,
    Inapplicable,
    Refused,
    SkipInstance,
    error_rows,
    is_deliberate,
)
from ._running import (
    ByStructure,
    Engine,
    Meaning,
    Program,
    ReferenceFailed,
    by_expansion,
)
from ._subjects import Subject
from ._worker import Outputs

_INVALID = "the rule makes a graph that is not valid"
# Data up to this size overflows nothing, so an infinity comes from a pole.
_MODEST = 8


def _element_row(difference: Difference) -> list[tuple[str, str]]:
    """Points out the element that differs most, if there are several."""
    expected, got, index = difference.expected, difference.got, difference.element
    if not isinstance(expected, numpy.ndarray) or index is None or expected.size == 1:
        return []
    one, other = (
        data_text(numpy.asarray(numpy.asarray(data)[index])) for data in (expected, got)
    )
    return [(f"at {list(index)}", f"expected {one}, got {other}")]


class Comparison(Check):
    """A check that two computations agree. The `sources` say where their results come from."""

    feeds = 6
    reads_values = True
    key: ClassVar[str]
    sources: tuple[str, str]
    # Completed by what differs: values, shapes or element kinds.
    summary: str
    advice: ClassVar[str] = ""
    rests_on_runtime: ClassVar[bool] = True

    def expected(self, instance: Instance) -> Outputs:
        """Computes the one side. Raises SkipInstance if there is nothing to compare with."""
        return self.meaning(instance)

    def got(self, instance: Instance) -> Outputs:
        """Computes the other side. Raises Counterexample if that should work and does not."""
        raise NotImplementedError

    def excuse(self, instance: Instance, difference: Difference) -> None:
        """Raises SkipInstance if the difference says nothing of the definition."""
        sides = difference.expected, difference.got
        is_of_kind = len({getattr(data, "dtype", None) for data in sides}) > 1
        if is_of_kind and not has_usual_kinds(self.subject, instance):
            raise SkipInstance(
                "the node does not say that it takes these element kinds"
            )

    def notes(self, instance: Instance) -> list[tuple[str, str]]:
        """Returns further rows for a report."""
        return []

    def _sides(self, instance: Instance) -> tuple[Outputs, Outputs]:
        self.gate(instance)
        return self.expected(instance), self.got(instance)

    def _is_chance(self, instance: Instance) -> bool:
        """Whether random numbers explain other values, so that only types can agree."""
        nodes = build(self.subject, instance).nodes.values()
        if not any(map(is_random, nodes)):
            return False
        # A copy, so that each call runs anew.
        if varies(lambda: self.got(dict(instance))):
            return True
        # A reference may start its generator anew each time, and so seem not to vary.
        return any(n.definition.random and n.definition.has_reference for n in nodes)

    def _must_not_overflow(self, instance: Instance) -> bool:
        """Whether its kinds are the definition's own choice. 16 bits are not a pattern's."""
        is_narrow = any(t.kind is ElemKind.FLOAT16 for t in data_tensors(instance))
        if is_narrow and self.subject.is_rule:
            return False
        return has_usual_kinds(self.subject, instance)

    def difference(
        self, instance: Instance, expected: Outputs, got: Outputs
    ) -> Difference | None:
        """Finds a difference that is more than rounding."""
        tolerance = Tolerance.of(self.subject.trials.tolerance)
        return type_difference(expected, got) or value_difference(
            expected,
            got,
            self._sides,
            instance,
            tolerance,
            self._must_not_overflow(instance),
        )

    def examine(self, instance: Instance) -> bool:
        expected, got = self._sides(instance)
        difference = self.difference(instance, expected, got)
        if difference is None:
            return has_numbers(expected)
        if difference.element is not None and self._is_chance(instance):
            return True
        self.excuse(instance, difference)
        raise self._mistake(instance, difference, len(expected))

    def _mistake(
        self, instance: Instance, found: Difference, count: int
    ) -> Counterexample:
        what = "values"
        if found.element is None:
            kinds = [
                getattr(data, "dtype", None) for data in (found.expected, found.got)
            ]
            what = "shapes" if kinds[0] == kinds[1] else "element kinds"
        summary = self.summary.format(what)
        if count > 1:
            value = build(self.subject, instance).outputs()[found.place]
            if self.subject.listed:
                summary += f", for value {found.place + 1} of the {count} listed"
            else:
                summary += f", for the result {value.node.result_name(value.index)}"
        rows = [
            *self.notes(instance),
            ("expected", f"{shown(found.expected)}\t{self.sources[0]}"),
            ("got", f"{shown(found.got)}\t{self.sources[1]}"),
            *_element_row(found),
        ]
        return Counterexample(
            summary, self.key, instance, rows, self.advice, self.rests_on_runtime
        )


def _is_half_overflow(difference: Difference) -> bool:
    got = numpy.asarray(difference.got) if difference.element is not None else None
    return got is not None and got.dtype == "float16" and not numpy.isfinite(got).all()


def _evenly_sized(tensor: Tensor) -> Tensor:
    return tensor.holding(numpy.ones((4,) * tensor.array.ndim, tensor.array.dtype))


class ExpansionCheck(Comparison):
    """The expansion gives what the reference does, or else the runtime's kernel."""

    name = key = "expand"

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._expansion = by_expansion(subject, engine)
        self.sources = (f"by {self.meaning.name}", "by its expansion")
        self.summary = f"its expansion and {self.meaning.name} give different {{}}"

    def _is_accident(self, instance: Instance, failure: ReferenceFailed) -> bool:
        """Whether the reference trips over a size or a number, and does not mean to refuse.

        It takes the same ranks and members with even sizes and plain data. Operands whose
        shapes differ are left out: numpy and ONNX broadcast in different places.
        """
        shapes = {tensor.array.shape for tensor in data_tensors(instance)}
        is_plain = has_usual_kinds(self.subject, instance) and not has_empty(instance)
        is_meant = failure.error and is_deliberate(failure.error)
        if len(shapes) != 1 or is_meant or not is_plain:
            return False
        try:
            self.meaning(map_data(instance, _evenly_sized))
        except SkipInstance:
            return False
        return True

    def expected(self, instance: Instance) -> Outputs:
        try:
            return self.meaning(instance)
        except ReferenceFailed as failure:
            blame_slip(failure, "reference", self.subject, instance)
            if not self._is_accident(instance, failure):
                raise
            results = self._expansion(instance)
            if not has_numbers(results):
                raise
            rows = error_rows(
                f"{', '.join(map(shown, results))}\t{self.sources[1]}", failure
            )
            summary = "its reference fails where its expansion does not"
            raise Counterexample(
                summary, "reference", instance, rows, NARROW_IT
            ) from None

    def got(self, instance: Instance) -> Outputs:
        try:
            return self._expansion(instance)
        except Refused as refusal:
            blame_slip(refusal, self.key, self.subject, instance)
            if is_excused(refusal, self.subject, instance):
                raise
            if is_undefined(self.subject, instance):
                raise outside_domain() from None
            expected = ", ".join(map(shown, self.expected(instance)))
            rows = error_rows(f"{expected}\t{self.sources[0]}", refusal)
            summary = f"its expansion fails where {self.meaning.name} does not"
            raise Counterexample(summary, self.key, instance, rows, NARROW_IT) from None

    def excuse(self, instance: Instance, difference: Difference) -> None:
        super().excuse(instance, difference)
        if self.subject.library.dialect.native and _is_half_overflow(difference):
            raise SkipInstance("it overflows in float16, which the kernel widens")
        # An integer cannot show that it came from a NaN.
        may_hide = difference.element is not None and not is_float(difference.expected)
        if may_hide and is_undefined(self.subject, instance):
            raise outside_domain()


class CommutativeCheck(Comparison):
    """Another order of the operands gives the same results."""

    name = key = "commutative"
    sources = ("in this order", "in the other order")
    summary = "it is marked commutative, but the order of its inputs changes the {}"
    effort = 0.6

    def _reordered(self, instance: Instance) -> Instance:
        """Swaps two neighbouring operands. Which two follows from the data."""
        pairs = list(pairwise(tensor for _, tensor in operands(self.subject, instance)))
        if not pairs:
            raise Inapplicable("it has fewer than two operands")
        total = sum(sum(tensor.array.tobytes()) for tensor in tensors(instance))
        a, b = pairs[total % len(pairs)]
        return map_tensors(instance, lambda tensor: {a: b, b: a}.get(tensor, tensor))

    def got(self, instance: Instance) -> Outputs:
        return self.meaning(self._reordered(instance))


class Rewritten(NamedTuple):
    """A graph after the rule. `fault` says what went wrong, as a summary and an error."""

    graph: Graph
    fault: tuple[str, Refused] | None = None


def _arrays(outputs: Outputs) -> Iterator[numpy.ndarray]:
    return (numpy.asarray(data) for data in outputs if is_float(data))


def _line(node: Node) -> str:
    return repr(node).removeprefix("<").removesuffix(">")


class RuleCheck(Comparison):
    """Wherever a rule fires, it gives a valid graph with the same shapes, kinds and values."""

    name = "rule"
    key = "replace"
    advice = "If the rule is not meant for such an instance, add a `where`."
    sources = ("before the rule", "after it")
    summary = "the rule changes the {}"

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._rewritten = ByStructure(self._rewrite)
        self._before = Meaning("the graph", self._prepare_before)
        self._inner = Meaning("its inner values", self._prepare_inner)
        self._after = Meaning("the rewritten graph", self._prepare_after)

    @cached_property
    def _rule(self) -> Rule:
        return self.subject.library.compiled(self.subject.name)

    def _graph(self, instance: Instance) -> Graph:
        graph = build(self.subject, instance)
        graph.save(graph.outputs())
        return graph

    def _rewrite(self, instance: Instance) -> Rewritten:
        graph = self._graph(instance)
        try:
            report = apply_rules(graph.function, [self._rule], self._rule.group)
        # A condition may call anyone's Python code.
        except Exception as error:
            refusal = Refused(error)
            blame_slip(refusal, self.key, self.subject, instance)
            return Rewritten(graph, ("the rule raises an error", refusal))
        if not report.count:
            miss = report.misses[self._rule.name].partition(", but ")
            raise SkipInstance(f"the rule did not fire: {miss[2] or miss[0]}")
        try:
            graph.function.verify()
        except GraphError as error:
            return Rewritten(graph, (_INVALID, Refused(error)))
        return Rewritten(graph)

    def _skip_hidden_misfit(self, instance: Instance) -> None:
        """Skips sizes that break a new node's `shape`, where open dims hide them.

        With `verify`, the rule would not fire if it saw them, and no `where` could do more.
        """
        nodes = operations(self._rewrite(instance).graph.function)
        shapes = (field.shape for node in nodes for field in node.definition.inputs)
        if self._rule.verify and any(shape is not None for shape in shapes):
            self.screen(without_labels(instance))

    def _prepare_before(self, instance: Instance) -> Program:
        return self.engine(self._graph(instance).function)

    def _prepare_inner(self, instance: Instance) -> Program:
        graph = build(self.subject, instance)
        graph.save([value for node in graph.nodes.values() for value in node.results])
        return self.engine(graph.function)

    def _prepare_after(self, instance: Instance) -> Program:
        graph, fault = self._rewritten(instance)
        if fault is not None:
            raise SkipInstance(str(fault[1]))
        return self.engine(graph.function)

    def screen(self, instance: Instance) -> None:
        self._rewritten(instance)

    def expected(self, instance: Instance) -> Outputs:
        self.screen(instance)
        return self._before(instance)

    def got(self, instance: Instance) -> Outputs:
        fault = self._rewritten(instance).fault
        if fault is None:
            try:
                return self._after(instance)
            except Refused as refusal:
                if is_refused_as_empty(refusal, instance):
                    raise
                self._skip_hidden_misfit(instance)
                fault = "the rule makes a graph that does not run", refusal
        if is_about_open_kinds(fault[1], self.subject, instance):
            raise SkipInstance("a node does not say that it takes these element kinds")
        expected = ", ".join(map(shown, self.expected(instance)))
        rows = self.notes(instance)
        rows += error_rows(f"{expected}\t{self.sources[0]}", fault[1])
        raise Counterexample(fault[0], self.key, instance, rows, self.advice)

    def excuse(self, instance: Instance, difference: Difference) -> None:
        """Skips a NaN or an overflow on the way, unless a guard deals with it."""
        if difference.element is None or loses_a_number(difference):
            return
        inner = self._inner(instance)
        given = list(_arrays([tensor.array for tensor in tensors(instance)]))
        is_masked = any(numpy.isinf(array).any() for array in given)
        is_odd = numpy.isnan if is_masked else lambda array: ~numpy.isfinite(array)
        if not any(is_odd(array).any() for array in _arrays(inner)):
            return
        sizes = (
            abs(array).max(initial=0, where=numpy.isfinite(array)) for array in given
        )
        has_leaked = not all(
            numpy.isfinite(a).all() for a in _arrays(self._before(instance))
        )
        # Each runtime chooses which integer a NaN becomes.
        may_hide = any(numpy.asarray(data).dtype.kind in "iu" for data in inner)
        if has_leaked or may_hide or max(sizes, default=0) > _MODEST:
            raise outside_domain()

    def notes(self, instance: Instance) -> list[tuple[str, str]]:
        # Anew, since running a graph expands its nodes.
        rewritten = self._rewrite(instance)
        if rewritten.fault and rewritten.fault[0] != _INVALID:
            return []
        graphs = {"before": self._graph(instance), "after": rewritten.graph}
        rows: list[tuple[str, str]] = []
        for label, graph in graphs.items():
            lines = list(map(_line, operations(graph.function)))
            lines = lines or [save.input.name for save in graph.function.saves]
            rows += zip([label, *[""] * len(lines)], lines, strict=False)
        return rows
