"""A change that a rule or an expansion proposes."""

from __future__ import annotations

from typing import NamedTuple

from ..graph import Node, NodeValue


class Replacement(NamedTuple):
    """`values` would stand for the results of the first of `matched`, the root.

    `nodes` are the new nodes behind them.
    """

    matched: list[Node]
    values: list[NodeValue | None]
    nodes: list[Node]

    @property
    def root(self) -> Node:
        return self.matched[0]

    def pairs(self) -> list[tuple[NodeValue, NodeValue]]:
        """Each result of the root, with the value that takes its place."""
        pairs = zip(self.root._results, self.values, strict=False)
        return [(old, new) for old, new in pairs if old is not None and new is not None]

    def going(self) -> set[Node]:
        """The matched nodes that nothing outside the match depends on."""
        going = set(self.matched)
        while staying := [n for n in going if self._is_read_outside(n, going)]:
            going.difference_update(staying)
        return going

    def _is_read_outside(self, node: Node, going: set[Node]) -> bool:
        if node is self.root:
            return False
        # Counting spares a walk over all the users of a value that has many.
        inside = sum(value.node is node for n in going for _, value in n._slots())
        return sum(result.num_uses for result in filter(None, node._results)) > inside
