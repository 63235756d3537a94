"""Applies rewrite rules until none matches."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from operator import attrgetter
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
from ._obstacles import obstacle
from ._report import RewriteReport, Tally

_LEAST_GENERATIONS = 200


class _Cycle(GraphError):
    """Rules undo each other, or one matches what it makes."""


class _Generations:
    """Notices rules that never end.

    A new node is one generation past the oldest that it replaced. Rules that end use the
    old nodes up, so only a cycle gets far past the graph's size.
    """

    def __init__(self, function: Function) -> None:
        self.by_node: dict[Node, int] = {}
        self._limit = _LEAST_GENERATIONS + sum(map(len, nested_functions(function)))
        self._recent: deque[str] = deque(maxlen=_LEAST_GENERATIONS // 2)

    def record(self, rule: Rule, change: Replacement) -> None:
        self._recent.append(rule.name)
        generation = 1
        if change.root in self.by_node:
            erased = (node for node in change.matched if node.function is None)
            generation += min(self.by_node.get(node, 0) for node in erased)
        if generation > self._limit:
            names = ", ".join(sorted(set(self._recent)))
            raise _Cycle(
                f"a cycle: these rules keep rewriting their own results: {names}"
            )
        for node in change.nodes:
            self.by_node[node] = generation


class _Rewriter:
    def __init__(self, function: Function, rules: Sequence[Rule]) -> None:
        self.function, self.module = function, function.module
        self.splicer = Splicer(self.module)
        self.tallies = {rule: Tally(rule.root.definition.name) for rule in rules}
        self.by_class: dict[type, list[Rule]] = defaultdict(list)
        for rule in rules:
            reasons = (missing_class(c.definition, self.module) for c in rule.classes)
            if reason := next(filter(None, reasons), None):
                self.tallies[rule].skip(reason)
            else:
                self.by_class[rule.root].append(rule)
        self.reach = max((rule.size for rule in rules), default=1) - 1
        self.generations = _Generations(function)
        self.guard = WriteGuard(function)
        self.is_first_sweep = True

    def run(self) -> None:
        while self._sweep():
            self.is_first_sweep = False
            # A guard takes memory that a rewrite has set apart to be still shared.
            self.guard = WriteGuard(self.function)

    def _roots(self) -> list[Node]:
        functions: Sequence[Iterable[Node]] = nested_functions(self.function)
        if may_write(self.function):
            functions = list(map(execution_order, nested_functions(self.function)))
        return [node for f in functions for node in f if type(node) in self.by_class]

    def _sweep(self) -> bool:
        """Tries every node, and what each rewrite touches. Gives whether any rule fired."""
        pending = dict.fromkeys(reversed(self._roots()))
        has_fired = False
        while pending:
            node, _ = pending.popitem()
            if node._function is None or (touched := self._try(node)) is None:
                continue
            has_fired = True
            for other in reversed(touched):
                if type(other) in self.by_class:
                    pending.setdefault(other)
        return has_fired

    def _try(self, root: Node) -> list[Node] | None:
        """If a rule fires, gives the nodes at which one may now match."""
        for rule in self.by_class[type(root)]:
            tally = self.tallies[rule]
            tally.root = root
            try:
                for matched, built in rule.match(root, tally):
                    values = as_values(built)
                    change = Replacement(matched, values, new_nodes(values))
                    reason = obstacle(change, self.module) or self._crossed_write(
                        change
                    )
                    if reason is None:
                        return self._rewrite(rule, change)
                    tally.refuse(reason)
            except NotKnown:
                tally.refuse("its replacement needs a type that is not known")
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
        if write.function is None:
            return f"its replacement, {write._label}, overwrites what others can see"
        return f"the match crosses the write of {write._label}"

    def _rewrite(self, rule: Rule, change: Replacement) -> list[Node]:
        if Literal in map(type, change.nodes):
            change = self.splicer.settled(change)
        touched = list(change.nodes)
        # In the first sweep, the users of an original node are usually still to come.
        if not self.is_first_sweep or change.root in self.generations.by_node:
            touched += self._downstream(change.root)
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
    function: Function | Module, rules: Iterable[Rule] | ModuleType
) -> RewriteReport:
    """Rewrites `function` and its bodies, trying a package's `RULES` in name order.

    Raises GraphError if a rule's code fails, or if the rules would never end.
    """
    listed: Iterable[Rule] = rules.RULES if hasattr(rules, "RULES") else rules
    ordered = sorted(dict.fromkeys(listed), key=attrgetter("name"))
    if len({rule.name for rule in ordered}) < len(ordered):
        raise GraphError("two of the rules have the same name")
    rewriter = _Rewriter(function_of(function), ordered)
    rewriter.run()
    tallies = {rule.name: tally for rule, tally in rewriter.tallies.items()}
    return RewriteReport(
        {name: tally.fired for name, tally in tallies.items()},
        {n: t.explanation for n, t in tallies.items() if t.has_missed or not t.fired},
    )
