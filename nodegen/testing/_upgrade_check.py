"""The check that a node of the previous version converts, and then computes what it did."""

from __future__ import annotations

from dataclasses import replace

from ..defs._internal import Node, Position, Rule, kept_nodes
from ..passes import migrate
from ._instances import Instance
from ._library import Library
from ._outcomes import Counterexample, NoMeaning, Refused, error_rows
from ._subjects import Subject, node_clues, node_subject
from ._value_checks import Rewritten, RuleCheck
from ._worker import Outputs


def _successors(node: Node, library: Library) -> list[Rule | Node]:
    """Returns the migrations that match an old node, and today's node if it needs none."""
    found: list[Rule | Node] = []
    for rule in library.dialect.rewrites.up:
        patterns = (part for form in rule.alternatives for part in form.pattern.walk())
        if any(pattern.callee.node is node for pattern in patterns):
            found.append(rule)
    return [new for old, new in kept_nodes(library.dialect) if old is node] + found


def upgrade_subject(node: Node, library: Library) -> Subject:
    """Returns the subject of an old node. What takes its place adds its clues and tolerance."""
    subject = node_subject(node, library)
    tolerance = dict(subject.trials.tolerance)
    for successor in _successors(node, library):
        if isinstance(successor, Rule):
            subject.clues.read(successor.expressions())
            tolerance |= successor.trials.tolerance
        else:
            subject.clues.add(node_clues(successor, library).numbers)
            tolerance |= library.trials(successor).tolerance
    subject.clues.constants.clear()
    subject.trials = replace(subject.trials, tolerance=tolerance)
    return subject


def upgrade_position(node: Node, library: Library) -> Position:
    """Returns where a failure can be mended, since the old node itself is frozen."""
    return [*_successors(node, library), node][0].position


class UpgradeCheck(RuleCheck):
    """Every valid instance of an old node converts to today's version, with the same values."""

    name = "upgrade"
    advice = "Files of that version need a migration that keeps the meaning of each instance."
    sources = ("in the old version", "after the conversion")
    summary = "converting it changes the {}"
    # A frozen example cannot be mended.
    faults_of_examples = ()

    def _rewrite(self, instance: Instance) -> Rewritten:
        graph = self._graph(instance)
        try:
            migrate(graph.module, self.subject.library.package)
        # A condition may call anyone's Python code.
        except Exception as error:
            return Rewritten(graph, ("an instance does not convert", Refused(error)))
        return Rewritten(graph)

    def _skip_hidden_misfit(self, instance: Instance) -> None:
        """Skips nothing: whatever the old node took, the new one must."""

    def got(self, instance: Instance) -> Outputs:
        try:
            return super().got(instance)
        except NoMeaning as error:
            rows = error_rows("its results", error)
            raise Counterexample(
                "it no longer runs", self.key, instance, rows
            ) from None

    def examine(self, instance: Instance) -> bool:
        try:
            return super().examine(instance)
        except NoMeaning:
            # It has no values to compare, but it must convert all the same.
            if (fault := self._rewritten(instance).fault) is None:
                return True
            rows = error_rows("a converted node", fault[1])
            raise Counterexample(
                fault[0], self.key, instance, rows, self.advice
            ) from None
