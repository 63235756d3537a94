"""Notices rules that never end."""

from __future__ import annotations

from collections import deque

from .._rewrite import Replacement
from ..graph import Function, GraphError, Node, nested_functions
from ..graph._internal import Rule

_LEAST_GENERATIONS = 200


class Cycle(GraphError):
    """Rules undo each other, or one matches what it makes."""


class Generations:
    """A new node is one generation past the oldest that it replaced.

    Rules that end use the old nodes up, so only a cycle gets far past the graph's size.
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
            raise Cycle(
                f"a cycle: these rules keep rewriting their own results: {names}"
            )
        for node in change.nodes:
            self.by_node[node] = generation
