"""Which rules are applied, and in what order nodes are offered to them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from ..graph import GraphError, Node
from ..graph._internal import Rule


def _unknown_group(group: str, rules: Sequence[Rule]) -> GraphError:
    groups = sorted({rule.group for rule in rules if rule.group is not None})
    known = f"the groups are: {', '.join(groups)}" if groups else "none has a group"
    return GraphError(f"no rule is in the group {group!r}; {known}")


def rules_in(group: str | None, rules: Iterable[Rule]) -> list[Rule]:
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


class Agenda:
    """No node is offered to a rule while one waits for a rule of higher priority.

    Ordering only the rules of one root would let a small pattern take a node that a
    large one, which ends further down, has a better right to.
    """

    def __init__(self) -> None:
        self._levels: dict[int, _Level] = {}

    @property
    def has_priorities(self) -> bool:
        return len(self._levels) > 1

    def add_rule(self, rule: Rule, priority: int) -> None:
        """Rules must be added in the order in which they are tried."""
        rules, _ = self._levels.setdefault(priority, ({}, {}))
        rules.setdefault(rule.root, []).append(rule)

    def add_nodes(self, nodes: Sequence[Node]) -> None:
        """They come next, in this order, except for those that already wait."""
        for rules, waiting in self._levels.values():
            for node in reversed(nodes):
                if type(node) in rules:
                    waiting.setdefault(node)

    def drain(self) -> Iterator[tuple[Node, list[Rule]]]:
        """Each node with the rules to try at it, until none waits."""
        levels = list(self._levels.values())
        while True:
            for rules, waiting in levels:
                if waiting:
                    node, _ = waiting.popitem()
                    yield node, rules[type(node)]
                    break
            else:
                return
