"""A change that a rule or an expansion proposes."""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import Node, NodeValue
from ..graph._internal import operands, types_agree
from ._built import Values


class Replacement:
    """`values` would stand for the results of the first of `matched`, the root.

    `nodes` are the new nodes behind them.
    """

    __slots__ = ("_added", "matched", "nodes", "pairs", "root", "values")

    def __init__(
        self, matched: Sequence[Node], values: Values, nodes: Sequence[Node]
    ) -> None:
        self.matched, self.values, self.nodes = matched, values, nodes
        self.root = matched[0]
        self._added: set[Node] | None = None
        # Each result of the root, with the value that takes its place.
        self.pairs: list[tuple[NodeValue, NodeValue]] = []
        for old, new in zip(self.root._results, values):  # noqa: B905 - strict= is slow
            if old is not None and new is not None:
                self.pairs.append((old, new))

    @property
    def added(self) -> set[Node]:
        """`nodes`, for asking whether one is among them."""
        if self._added is None:
            self._added = set(self.nodes)
        return self._added

    def misfit(self) -> str | None:
        """Why the values cannot take the results' places, if they cannot."""
        read = list(self.values)
        for node in self.nodes:
            read += node._inputs if node._extra is None else operands(node)
        for old in self.root._results:
            if old is not None and old in read:
                return "reads the node that it replaces"
        for old, new in self.pairs:
            if not types_agree(old.type, new.type):
                return f"is {new.type}, not {old.type}"
        return None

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
        read = (value for user in going for value in filter(None, user._inputs))
        inside = sum(value.node is node for value in read)
        return sum(result.num_uses for result in filter(None, node._results)) > inside
