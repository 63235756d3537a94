"""Applies rewrite rules until none matches."""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import TypeAlias

from .._rewrite import (
    MISTAKES,
    Replacement,
    Splicer,
    WriteGuard,
    as_values,
    count_problem,
    erase_unused,
    is_random,
    is_used,
    joint_replacement,
    listing_problem,
    missing_class,
    missing_feature,
    new_nodes,
    plan_moves,
)
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    VerificationError,
    execution_order,
    nested_functions,
)
from ..graph._internal import Literal, function_of, rewire
from ..graph.abi import Rule
from ..graph.dims import NotKnown
from ..graph.queries import home, may_write, unknown_meaning
from ._fold import sources_of_failures
from ._report import RewriteReport, report_of
from ._siblings import Search, Several

SIMPLIFY = "simplify"


_LEAST_GENERATIONS = 200
_MOST_GARBAGE = 2**20  # bytes
_STEPS_OF_A_REPLACEMENT = 8  # what it costs a search to build one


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
    rewriter = _Rewriter(function_of(function), _rules_in(group, listed), verify)
    rewriter.run()
    return report_of(list(rewriter.tallies.values()), rewriter.classes_met)


def _unknown_group(group: str, rules: Sequence[Rule]) -> GraphError:
    groups = sorted({rule.group for rule in rules if rule.group is not None})
    known = f"the groups are: {', '.join(groups)}" if groups else "none has a group"
    return GraphError(f"no rule is in the group {group!r}; {known}")


def _rules_in(group: str | None, rules: Iterable[Rule]) -> list[Rule]:
    """The rules of a group, in the order in which they are tried."""
    given = list(dict.fromkeys(rules))
    chosen = [rule for rule in given if rule.group == group]
    if group is not None and not chosen:
        raise _unknown_group(group, given)
    if len({rule.name for rule in chosen}) < len(chosen):
        raise GraphError("two of the rules have the same name")
    return sorted(chosen, key=lambda rule: (-rule.priority, rule.name))


# The rules of one priority, by their roots, and the nodes that wait for them.
_Level: TypeAlias = tuple[dict[type[Node], list[Rule]], dict[Node, None]]


class _Worklist:
    """The nodes that wait to be offered to rules, with higher priorities first.

    Ordering only the rules of one root would let a small pattern take a node that a
    large one, which ends further down, has a better right to.
    """

    def __init__(self) -> None:
        self._levels: dict[int, _Level] = {}

    @property
    def has_priorities(self) -> bool:
        return len(self._levels) > 1

    def add_rule(self, rule: Rule, priority: int) -> None:
        """Adds a rule. Rules must be added in the order in which they are tried."""
        rules, _ = self._levels.setdefault(priority, ({}, {}))
        rules.setdefault(rule.root, []).append(rule)

    def add_nodes(self, nodes: Sequence[Node]) -> None:
        """Puts nodes first in line, in this order, except for those that already wait."""
        for rules, waiting in self._levels.values():
            for node in reversed(nodes):
                if type(node) in rules:
                    waiting.setdefault(node)

    def drain(self) -> Iterator[tuple[Node, list[Rule]]]:
        """Yields each node with the rules to try at it, until none waits."""
        levels = list(self._levels.values())
        while True:
            for rules, waiting in levels:
                if waiting:
                    node, _ = waiting.popitem()
                    yield node, rules[type(node)]
                    break
            else:
                return


class _Cycle(GraphError):
    """Rules undo each other, or one matches what it makes."""


class _CycleDetector:
    """Notices rules that never end: a new node is one generation past those it replaced.

    Rules that end use the old nodes up, so only a cycle gets far past the graph's size.
    """

    def __init__(self, graph_size: int) -> None:
        self.by_node: dict[Node, int] = {}
        self._limit = _LEAST_GENERATIONS + graph_size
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
    """Applies a list of rules to one function and its bodies."""

    def __init__(self, function: Function, rules: Sequence[Rule], verify: bool) -> None:
        self.function, self.module, self.verify = function, function.module, verify
        self.splicer = Splicer(self.module)
        self.worklist = _Worklist()
        is_simplifying = any(rule.group == SIMPLIFY for rule in rules)
        self.kept = sources_of_failures(function) if is_simplifying else set()
        self.graph_size = sum(map(len, nested_functions(function)))
        # Each alternative has its own.
        self.tallies: dict[Rule, Search] = {}
        for rule in rules:
            for alternative in (rule, *rule.others):
                self._add_rule(alternative, rule.priority)
        self.reach = max((rule.size for rule in self.tallies), default=1) - 1
        self.classes_met: set[type[Node]] = set()
        self.cycles = _CycleDetector(self.graph_size)
        self.guard = WriteGuard(function)
        # Whether the users of an original node are usually still to be tried.
        self.users_wait = not self.worklist.has_priorities

    def _add_rule(self, rule: Rule, priority: int) -> None:
        tally = self.tallies[rule] = Search(rule, self.graph_size)
        for node_class in rule.classes:
            if reason := missing_class(node_class.definition, self.module):
                tally.skip(reason)
                return
        self.worklist.add_rule(rule, priority)

    def run(self) -> None:
        while True:
            for tally in self.tallies.values():
                tally.start_sweep(self.guard)
            try:
                if not self._sweep():
                    return
            finally:
                self.guard.restore_order()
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
        self.worklist.add_nodes(nodes)

    def _sweep(self) -> bool:
        """Tries every node, and what each rewrite touches. Gives whether any rule fired."""
        self._offer_all()
        has_fired = False
        for node, rules in self.worklist.drain():
            if node._function is None or (touched := self._try(node, rules)) is None:
                continue
            has_fired = True
            self.worklist.add_nodes(touched)
            # A literal is a cycle of few objects, so its data would seldom be collected.
            if self.splicer.literals.bytes_made > _MOST_GARBAGE:
                self.splicer.literals.bytes_made = 0
                gc.collect(1)
        return has_fired

    def _try(self, root: Node, rules: Sequence[Rule]) -> Sequence[Node] | None:
        """Tries the rules at a node. If one fires, returns the nodes where one may now match."""
        for rule in rules:
            tally = self.tallies[rule]
            try:
                for matched, built in tally.matches(root):
                    if type(built) is Several:
                        tally.spend(_STEPS_OF_A_REPLACEMENT)
                        values, positions = as_values(built[1]), self.guard.positions()
                        change = joint_replacement(matched, built[0], values, positions)
                    else:
                        values = as_values(built)
                        change = Replacement(matched, values, new_nodes(values))
                    reason = self._refusal(rule, change)
                    if reason is None:
                        return self._rewrite(rule, change)
                    tally.refuse(reason, change.listed)
            except NotKnown:
                tally.refuse("its replacement needs a type that is not known")
            except _Cycle:
                raise
            except MISTAKES as error:
                raise GraphError(
                    f"the rule {rule.name} failed at {root._label}: {error}{tally.advice()}"
                ) from error
        return None

    def _refusal(self, rule: Rule, change: Replacement) -> str | None:
        """Says why a match may not be replaced, although its pattern and conditions hold."""
        if reason := _misplaced(change):
            return reason
        if not change.listed:
            reason = count_problem(change.root, change.values)
        elif problem := listing_problem(change):
            return problem
        reason = (
            reason
            or missing_feature(change.nodes, self.module)
            or change.misfit()
            or _repeated_draw(change)
        )
        if reason:
            return f"its replacement {reason}"
        if self.kept and not self.kept.isdisjoint(change.roots):
            return "it leads to an invalid node in a body"
        if change.listed:
            positions, search = self.guard.positions(), self.tallies[rule]
            if reason := plan_moves(change, positions, search.spend):
                return reason
        if reason := self._crossed_write(change):
            return reason
        if self.verify or rule.verify:
            return _verifier_problem(change, self.module)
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
        if not self.users_wait or change.root in self.cycles.by_node:
            touched = [*touched, *self._downstream(change.roots)]
        if change.listed:
            self.guard.move(change)
        self.splicer.replace(change)
        _erase_leftovers(change)
        self.splicer.literals.erase_unread(change.matched)
        self.guard.record(change)
        self.tallies[rule].fired += 1
        self.cycles.record(rule, change)
        return touched

    def _downstream(self, roots: Iterable[Node]) -> list[Node]:
        """The nodes that are near enough to be the root of a match with the new ones."""
        found: list[Node] = []
        front = roots
        for _ in range(self.reach):
            front = {user: None for node in front for user in node.users}
            found += front
        return found


def _erase_leftovers(change: Replacement) -> None:
    """Erases the matched nodes that nothing reads any more, writes included."""
    matched, unread, gone = change.matched, [], [change.root]
    if change.listed:
        gone = [node for node in change.roots if node._function is None]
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


def _misplaced(change: Replacement) -> str | None:
    function = change.root._function
    for node in change.matched:
        if node._function is not function:
            return f"{node._label} is outside the body"
        if node._extra is None:
            continue
        if node.predicate is not None:
            return f"{node._label} has a predicate"
        if name := unknown_meaning(node):
            return f"{node._label} has the attribute {name}, which its definition lacks"
    return None


def _repeated_draw(change: Replacement) -> str | None:
    """Refuses to draw random numbers again for only one of their readers."""
    for node in change.matched[1:]:
        definition = node.definition
        if not (definition.random or definition.expands or node.bodies):
            continue
        is_shared = change.matched.count(node) > 1 or node not in change.erased_nodes()
        if is_shared and is_random(node) and any(map(is_random, change.nodes)):
            return f"would draw the random numbers of {node._label} again"
    return None


@contextmanager
def _with_constants(change: Replacement, module: Module) -> Iterator[Replacement]:
    """Turns literals into constants, which a verifier may read, for the length of the block."""
    if Literal not in map(type, change.nodes):
        yield change
        return
    splicer = Splicer(module)
    operands = {node: node.inputs for node in change.nodes}
    try:
        yield splicer.settled(change)
    finally:
        for node, inputs in operands.items():
            _restore(node, inputs)
        splicer.literals.erase_unread()


def _restore(node: Node, inputs: Sequence[NodeValue | None]) -> None:
    for index, value in enumerate(inputs):
        if value is not None and value is not node.inputs[index]:
            rewire(node, index, value)


def _verifier_problem(change: Replacement, module: Module) -> str | None:
    """Returns what `verify` says of the first new node that it refuses. Changes nothing."""
    with _with_constants(change, module) as settled:
        for node in settled.nodes:
            try:
                node.verify()
            except VerificationError as error:
                return f"its replacement is not valid: {error.problems[0]}"
    return None
