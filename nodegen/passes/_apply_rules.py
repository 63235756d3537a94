"""Applies rewrite rules until none matches."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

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
from ..graph._internal import Literal, NotKnown, Rule, function_of, may_write, use_slots
from ._obstacles import obstacle
from ._report import PAST_THE_PATTERN, RewriteReport, Tally

_LEAST_GENERATIONS = 200


class _Rewriter:
    def __init__(self, function: Function, rules: Sequence[Rule]) -> None:
        self.function = function
        self.splicer = Splicer(function.module)
        self.tallies = {rule: Tally(rule.root.definition.name) for rule in rules}
        self.by_class: dict[type, list[Rule]] = defaultdict(list)
        for rule in rules:
            reasons = (
                missing_class(cls.definition, function.module) for cls in rule.classes
            )
            if reason := next(filter(None, reasons), None):
                self.tallies[rule].skip(reason)
            else:
                self.by_class[rule.root].append(rule)
        self.reach = max((rule.size for rule in rules), default=1) - 1
        # A new node is one generation past the oldest that it replaced. Rules that end
        # use the old nodes up, so only a cycle gets far past the graph's size.
        self.generations: dict[Node, int] = {}
        self.limit = _LEAST_GENERATIONS + sum(map(len, nested_functions(function)))
        self.recent: deque[str] = deque(maxlen=_LEAST_GENERATIONS // 2)
        self.guard = WriteGuard(function)
        self.sweeps = 0

    def sweep(self) -> bool:
        """Tries every node, and what each rewrite touches. Gives whether any rule fired."""
        self.sweeps += 1
        order = execution_order if may_write(self.function) else list
        nodes = [node for f in nested_functions(self.function) for node in order(f)]
        if self.sweeps > 1:  # what the last sweep's rewrites set apart is so again
            self.guard = WriteGuard(self.function)
        by_class = self.by_class
        pending = {node: None for node in reversed(nodes) if type(node) in by_class}
        has_fired = False
        while pending:
            node, _ = pending.popitem()
            touched = self._try(node) if node._function is not None else None
            if touched is not None:
                has_fired = True
                for other in reversed(touched):
                    if type(other) in by_class:
                        pending.setdefault(other)
        return has_fired

    def _try(self, root: Node) -> list[Node] | None:
        for rule in self.by_class[type(root)]:
            tally = self.tallies[rule]
            tally.root = root
            try:
                for matched, built in rule.match(root, tally):
                    values = as_values(built)
                    change = Replacement(matched, values, new_nodes(values))
                    reason = obstacle(change) or self._crossed_write(change)
                    if reason is None:
                        return self._rewrite(rule, change)
                    tally.miss(
                        PAST_THE_PATTERN, reason.replace("{", "{{").replace("}", "}}")
                    )
            except NotKnown:
                tally.miss(
                    PAST_THE_PATTERN, "its replacement needs a type that is not known"
                )
            except _Cycle:
                raise
            except MISTAKES as error:
                raise GraphError(
                    f"the rule {rule.name} failed at {root._label}: {error}"
                ) from error
        return None

    def _crossed_write(self, change: Replacement) -> str | None:
        if not self.guard.is_needed(change.nodes):
            return None
        write = self.guard.crossed_write(change)
        if write is None:
            return None
        if write._function is None:
            return f"its replacement, {write._label}, overwrites what others can see"
        return f"the match crosses the write of {write._label}"

    def _rewrite(self, rule: Rule, change: Replacement) -> list[Node]:
        """Gives the nodes at which a rule may now match.

        In the first sweep, the users of an original node are usually still to come.
        """
        matched, values, nodes = change
        root = matched[0]
        if Literal in map(type, nodes):
            values, nodes = self.splicer.settle(
                values, (*root._results, None)[: len(values)], root
            )
            change = Replacement(matched, values, nodes)
        needs_users = self.sweeps > 1 or root in self.generations
        downstream = self._downstream(root) if needs_users else ()
        self.splicer.replace(root, values, nodes, matched)
        _erase_leftovers(matched)
        self.guard.record(change)
        self.tallies[rule].fired += 1
        self._note(rule, nodes, matched)
        return [*nodes, *downstream]

    def _downstream(self, root: Node) -> list[Node]:
        """The nodes that are near enough to be the root of a match with the new ones."""
        found: list[Node] = []
        front: Iterable[Node] = (root,)
        for _ in range(self.reach):
            front = {
                user: None
                for node in front
                for value in node._results
                if value
                for user, _ in use_slots(value)
            }
            found += front
        return found

    def _note(self, rule: Rule, nodes: list[Node], matched: list[Node]) -> None:
        self.recent.append(rule.name)
        generations = self.generations
        generation = 1
        if matched[0] in generations:
            erased = (node for node in matched if node._function is None)
            generation += min(generations.get(node, 0) for node in erased)
        if generation > self.limit:
            raise _Cycle(
                f"a cycle: these rules keep rewriting their own results: {', '.join(sorted(set(self.recent)))}"
            )
        for node in nodes:
            generations[node] = generation


def _erase_leftovers(matched: list[Node]) -> None:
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
                producer._function._remove(producer)
                gone.append(producer)
    if unread:
        erase_unused(unread)


class _Cycle(GraphError):
    """Rules undo each other, or one matches what it makes."""


def apply_rules(function: Function | Module, rules: Iterable[Any]) -> RewriteReport:
    """Rewrites `function` and its bodies, trying a package's `RULES` in name order."""
    ordered = sorted(
        dict.fromkeys(getattr(rules, "RULES", rules)), key=attrgetter("name")
    )
    if len({rule.name for rule in ordered}) < len(ordered):
        raise GraphError("two of the rules have the same name")
    rewriter = _Rewriter(function_of(function), ordered)
    while rewriter.sweep():
        pass
    tallies = {rule.name: tally for rule, tally in rewriter.tallies.items()}
    return RewriteReport(
        {name: tally.fired for name, tally in tallies.items()},
        {
            name: t.explanation
            for name, t in tallies.items()
            if t.has_missed or not t.fired
        },
    )
