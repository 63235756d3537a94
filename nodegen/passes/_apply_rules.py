"""Applies rewrite rules until none matches."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from ..graph import Function, GraphError, Node
from ..graph._bodies import nested_functions, operands
from ..graph._order import execution_order
from ..graph._partial import NotKnown
from ..graph._rules import Rule
from ..graph._types import types_agree
from ..graph._writes import may_write
from ._dead_code import erase_unused, is_used
from ._report import PAST_THE_PATTERN, RewriteReport, Tally
from ._splice import (
    Splicer,
    Values,
    as_values,
    count_problem,
    missing_class,
    missing_feature,
    new_nodes,
)
from ._write_safety import crossed_write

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
        self.limit = _LEAST_GENERATIONS + sum(map(len, nested_functions([function])))
        self.recent: deque[str] = deque(maxlen=_LEAST_GENERATIONS // 2)
        self.position: dict[Node, int] = {}
        self.has_writes = False

    def sweep(self) -> bool:
        """Tries every node, and what each rewrite touches. Gives whether any rule fired."""
        nodes = [
            n for f in nested_functions([self.function]) for n in execution_order(f)
        ]
        self.position = {node: index for index, node in enumerate(nodes)}
        self.has_writes = may_write(self.function)
        pending = dict.fromkeys(
            node for node in reversed(nodes) if type(node) in self.by_class
        )
        has_fired = False
        while pending:
            node, _ = pending.popitem()
            touched = self._try(node) if node._function is not None else None
            has_fired |= touched is not None
            for other in reversed(touched or ()):
                if type(other) in self.by_class:
                    pending.setdefault(other)
        return has_fired

    def _try(self, root: Node) -> list[Node] | None:
        for rule in self.by_class[type(root)]:
            tally = self.tallies[rule]
            tally.root = root
            try:
                for matched, built in rule.match(root, tally):
                    values = as_values(built)
                    if reason := self._obstacle(matched, values):
                        tally.miss(
                            PAST_THE_PATTERN,
                            reason.replace("{", "{{").replace("}", "}}"),
                        )
                    else:
                        return self._rewrite(rule, matched, values)
            except NotKnown:
                tally.miss(
                    PAST_THE_PATTERN, "its replacement needs a type that is not known"
                )
            except _Cycle:
                raise
            except (
                ValueError,
                TypeError,
                LookupError,
                ArithmeticError,
                AttributeError,
            ) as error:
                raise GraphError(
                    f"the rule {rule.name} failed at {root._label}: {error}"
                ) from error
        return None

    def _obstacle(self, matched: list[Node], values: Values) -> str | None:
        root = matched[0]
        for node in matched:
            if node._function is not root._function or node.predicate is not None:
                return f"{node._label} {'has a predicate' if node.predicate else 'is outside the body'}"
        nodes = new_nodes(values)
        if reason := count_problem(root, values) or missing_feature(
            nodes, self.function.module
        ):
            return f"its replacement {reason}"
        read = (*values, *(value for node in nodes for value in operands(node)))
        if any(value is not None and value.node is root for value in read):
            return "its replacement reads the node that it replaces"
        for old, new in zip(root._results, values, strict=False):
            if (
                old is not None
                and new is not None
                and not types_agree(old._type, new._type)
            ):
                return f"its replacement is {new._type}, not {old._type}"
        write = (
            crossed_write(matched, values, self.position) if self.has_writes else None
        )
        return (write and f"the match crosses the write of {write._label}") or None

    def _rewrite(self, rule: Rule, matched: list[Node], values: Values) -> list[Node]:
        """Gives the nodes at which a rule may now match."""
        root = matched[0]
        values, nodes = self.splicer.settle(
            values, (*root._results, None)[: len(values)], root
        )
        downstream = self._downstream(root)
        read = [value.node for node in matched for value in operands(node)]
        self.splicer.replace(root, values, nodes, matched)
        for node in matched[
            1:
        ]:  # a write that was matched is a part of what was replaced
            if (
                node._function is not None
                and not is_used(node)
                and not node.has_side_effects
            ):
                node._function.erase(node)
        erase_unused(read)
        self.tallies[rule].fired += 1
        self._note(rule, nodes, matched)
        return [*nodes, *downstream]

    def _downstream(self, root: Node) -> list[Node]:
        found: dict[Node, None] = {}
        front = [root]
        for _ in range(self.reach):
            front = [user for node in front for user in node.users if user not in found]
            found.update(dict.fromkeys(front))
        return list(found)

    def _note(self, rule: Rule, nodes: list[Node], matched: list[Node]) -> None:
        self.recent.append(rule.name)
        generation = 1 + min(
            self.generations.get(n, 0) for n in matched if n._function is None
        )
        if generation > self.limit:
            raise _Cycle(
                f"a cycle: these rules keep rewriting their own results: {', '.join(sorted(set(self.recent)))}"
            )
        for node in nodes:
            self.generations[node], self.position[node] = (
                generation,
                self.position[matched[0]],
            )
            self.has_writes |= bool(node._written_inputs())


class _Cycle(GraphError):
    """Rules undo each other, or one matches what it makes."""


def apply_rules(function: Function, rules: Iterable[Any]) -> RewriteReport:
    """Rewrites `function` and its bodies, trying a package's `RULES` in name order."""
    ordered = sorted(dict.fromkeys(rules), key=attrgetter("name"))
    if len({rule.name for rule in ordered}) < len(ordered):
        raise GraphError("two of the rules have the same name")
    rewriter = _Rewriter(function, ordered)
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
