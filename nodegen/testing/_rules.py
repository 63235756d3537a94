"""Checks that wherever a rule fires on a valid graph, it keeps the graph's meaning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy

from ..graph import GraphError, Node
from ..graph._internal import operations
from ..passes import apply_rules
from ._agreement import Difference, is_float
from ._checks import Comparison, outside_domain, shown
from ._engines import Engine, Program
from ._graphs import Graph, build, reason
from ._instances import Instance, tensors
from ._meanings import ByStructure, Meaning
from ._outcomes import Mistake, Refused, Unfit, error_rows
from ._promises import is_about_open_kinds, is_refused_as_empty
from ._subjects import Subject
from ._worker import Outputs


class _Rewritten(NamedTuple):
    """`fault` says what went wrong, as a summary and an error."""

    graph: Graph
    fault: tuple[str, str] | None = None


def _arrays(outputs: Outputs) -> Iterator[numpy.ndarray]:
    return (numpy.asarray(data) for data in outputs if is_float(data))


def _line(node: Node) -> str:
    return repr(node).removeprefix("<").removesuffix(">")


class RuleCheck(Comparison):
    """The result is valid, and gives the same shapes, kinds and values."""

    name = "rule"
    key = "replace"
    advice = "If the rule is not meant for such an instance, add a `where`."
    sources = ("before the rule", "after it")
    summary = "the rule changes the {}"

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        rules = subject.library.package.RULES
        self._rule = next(rule for rule in rules if rule.name == subject.name)
        self._rewritten = ByStructure(self._rewrite)
        self._before = Meaning("the graph", self._prepare_before)
        self._inner = Meaning("its inner values", self._prepare_inner)
        self._after = Meaning("the rewritten graph", self._prepare_after)
        self.meanings = [self._before, self._after]

    def _graph(self, instance: Instance) -> Graph:
        graph = build(self.subject, instance)
        graph.save(graph.root.results)
        return graph

    def _rewrite(self, instance: Instance) -> _Rewritten:
        graph = self._graph(instance)
        try:
            report = apply_rules(graph.function, [self._rule], self._rule.group)
        # A condition may call anyone's Python code.
        except Exception as error:
            return _Rewritten(graph, ("the rule raises an error", reason(error)))
        if not report.count:
            miss = report.misses[self._rule.name].partition(", but ")
            raise Unfit(f"the rule did not fire: {miss[2] or miss[0]}")
        try:
            graph.function.verify()
        except GraphError as error:
            fault = "the rule makes a graph that is not valid", reason(error)
            return _Rewritten(graph, fault)
        return _Rewritten(graph)

    def _prepare_before(self, instance: Instance) -> Program:
        return self.engine(self._graph(instance).function)

    def _prepare_inner(self, instance: Instance) -> Program:
        graph = build(self.subject, instance)
        graph.save([value for node in graph.nodes.values() for value in node.results])
        return self.engine(graph.function)

    def _prepare_after(self, instance: Instance) -> Program:
        graph, fault = self._rewritten(instance)
        if fault is not None:
            raise Unfit(fault[1])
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
                fault = "the rule makes a graph that does not run", str(refusal)
        if is_about_open_kinds(fault[1], self.subject, instance):
            raise Unfit("a node does not say that it takes these element kinds")
        expected = ", ".join(map(shown, self.expected(instance)))
        rows = self.notes(instance)
        rows += error_rows(f"{expected}\t{self.sources[0]}", fault[1])
        raise Mistake(fault[0], self.key, instance, rows, self.advice)

    def excuse(self, instance: Instance, difference: Difference) -> None:
        """A NaN on the way may come out as a number, and each runtime has its own."""
        if difference.element is None:
            return
        inner = list(_arrays(self._inner(instance)))
        given = _arrays([tensor.array for tensor in tensors(instance)])
        if any(numpy.isnan(array).any() for array in inner):
            raise outside_domain()
        is_masked = any(numpy.isinf(array).any() for array in given)
        if not is_masked and any(numpy.isinf(array).any() for array in inner):
            raise outside_domain()

    def notes(self, instance: Instance) -> list[tuple[str, str]]:
        # Anew, since running a graph expands its nodes.
        rewritten = self._rewrite(instance)
        if rewritten.fault and "raises" in rewritten.fault[0]:
            return []
        graphs = {"before": self._graph(instance), "after": rewritten.graph}
        rows: list[tuple[str, str]] = []
        for label, graph in graphs.items():
            lines = list(map(_line, operations(graph.function)))
            lines = lines or [save.input.name for save in graph.function.saves]
            rows += zip([label, *[""] * len(lines)], lines, strict=False)
        return rows
