"""Applies rewrite rules until none matches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import ModuleType

from .._rewrite import (
    MISTAKES,
    Replacement,
    Splicer,
    WriteGuard,
    as_values,
    erase_unused,
    is_used,
    missing_class,
    new_nodes,
)
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    execution_order,
    nested_functions,
)
from ..graph._internal import Literal, NotKnown, Rule, function_of, home, may_write
from ._agenda import Agenda, rules_in
from ._branches import sources_of_failures
from ._generations import Cycle, Generations
from ._obstacles import obstacle
from ._report import RewriteReport, Tally, report_of
from ._verification import objection

SIMPLIFY = "simplify"


class _Rewriter:
    def __init__(self, function: Function, rules: Sequence[Rule], verify: bool) -> None:
        self.function, self.module, self.verify = function, function.module, verify
        self.splicer = Splicer(self.module)
        self.agenda = Agenda()
        is_simplifying = any(rule.group == SIMPLIFY for rule in rules)
        self.kept = sources_of_failures(function) if is_simplifying else set()
        # Each alternative has its own.
        self.tallies: dict[Rule, Tally] = {}
        for rule in rules:
            for alternative in (rule, *rule.others):
                self._add_rule(alternative, rule.priority)
        self.reach = max((rule.size for rule in self.tallies), default=1) - 1
        self.classes_met: set[type[Node]] = set()
        self.generations = Generations(function)
        self.guard = WriteGuard(function)
        # Whether the users of an original node are usually still to be tried.
        self.users_wait = not self.agenda.has_priorities

    def _add_rule(self, rule: Rule, priority: int) -> None:
        tally = self.tallies[rule] = Tally(rule)
        reasons = (missing_class(c.definition, self.module) for c in rule.classes)
        if reason := next(filter(None, reasons), None):
            tally.skip(reason)
        else:
            self.agenda.add_rule(rule, priority)

    def run(self) -> None:
        while self._sweep():
            self.users_wait = False
            # A guard takes memory that a rewrite has set apart to be still shared.
            self.guard = WriteGuard(self.function)

    def _offer_all(self) -> None:
        functions: Sequence[Iterable[Node]] = nested_functions(self.function)
        if may_write(self.function):
            functions = list(map(execution_order, nested_functions(self.function)))
        classes = {rule.root for rule in self.tallies}
        nodes = [node for f in functions for node in f if type(node) in classes]
        self.classes_met.update(map(type, nodes))
        self.agenda.add_nodes(nodes)

    def _sweep(self) -> bool:
        """Tries every node, and what each rewrite touches. Gives whether any rule fired."""
        self._offer_all()
        has_fired = False
        for node, rules in self.agenda.drain():
            if node._function is None or (touched := self._try(node, rules)) is None:
                continue
            has_fired = True
            self.agenda.add_nodes(touched)
        return has_fired

    def _try(self, root: Node, rules: Sequence[Rule]) -> Sequence[Node] | None:
        """If a rule fires, gives the nodes at which one may now match."""
        for rule in rules:
            tally = self.tallies[rule]
            tally.root, tally.furthest_here = root, 0
            tally.omissions.clear()
            try:
                for matched, built in rule.match(root, tally):
                    values = as_values(built)
                    change = Replacement(matched, values, new_nodes(values))
                    reason = obstacle(change, self.module)
                    if reason is None and root in self.kept:
                        reason = "it leads to an invalid node in a body"
                    if reason is None:
                        reason = self._crossed_write(change)
                    if reason is None and (self.verify or rule.verify):
                        reason = objection(change, self.module)
                    if reason is None:
                        return self._rewrite(rule, change)
                    tally.refuse(reason)
            except NotKnown:
                tally.refuse("its replacement needs a type that is not known")
            except Cycle:
                raise
            except MISTAKES as error:
                raise GraphError(
                    f"the rule {rule.name} failed at {root._label}: {error}{tally.advice()}"
                ) from error
        return None

    def _crossed_write(self, change: Replacement) -> str | None:
        if not self.guard.is_needed(change.nodes):
            return None
        write = self.guard.crossed_write(change)
        if write is None:
            return None
        if write.function is None:
            return f"its replacement, {write._label}, overwrites what others can see"
        return f"the match crosses the write of {write._label}"

    def _rewrite(self, rule: Rule, change: Replacement) -> Sequence[Node]:
        if Literal in map(type, change.nodes):
            change = self.splicer.settled(change)
        touched = change.nodes
        if not self.users_wait or change.root in self.generations.by_node:
            touched = [*touched, *self._downstream(change.root)]
        self.splicer.replace(change)
        _erase_leftovers(change.matched)
        self.guard.record(change)
        self.tallies[rule].fired += 1
        self.generations.record(rule, change)
        return touched

    def _downstream(self, root: Node) -> list[Node]:
        """The nodes that are near enough to be the root of a match with the new ones."""
        found: list[Node] = []
        front: Iterable[Node] = (root,)
        for _ in range(self.reach):
            front = {user: None for node in front for user in node.users}
            found += front
        return found


def _erase_leftovers(matched: Sequence[Node]) -> None:
    """A write that was matched is a part of what was replaced, so it goes too."""
    unread, gone = [], [matched[0]]
    for node in gone:
        for value in node._inputs:
            if value is None or value._uses:
                continue
            producer = value.node
            if producer not in matched:
                unread.append(producer)
            elif not (
                producer in gone or is_used(producer) or producer.has_side_effects
            ):
                home(producer).erase(producer)
                gone.append(producer)
    if unread:
        erase_unused(unread)


def apply_rules(
    function: Function | Module,
    rules: Iterable[Rule] | ModuleType,
    group: str | None = None,
    verify: bool = False,
) -> RewriteReport:
    """Rewrites `function` and its bodies with a package's `RULES`, and returns a report.

    Only the rules in `group` are used, and None stands for the rules without a group. A
    higher priority goes first, then the earlier name. With `verify`, a match is refused
    if its replacement fails its own verifier.

    Raises GraphError if a named group has no rule, if a rule's code fails, or if the
    rules would never end.
    """
    listed: Iterable[Rule] = rules.RULES if hasattr(rules, "RULES") else rules
    rewriter = _Rewriter(function_of(function), rules_in(group, listed), verify)
    rewriter.run()
    return report_of(list(rewriter.tallies.values()), rewriter.classes_met)
