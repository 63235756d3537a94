"""Finds the nodes that compute some values from others."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from .._ir._bodies import operands
from .._ir._function import Function
from .._ir._node import Node
from .._ir._value import NodeValue
from .._typesystem._errors import GraphError
from ._order import depth_first, execution_order, write_order
from ._regions import Region, aliased
from ._writes import written_values

_NOT_GIVEN = -1


class _Cut:
    """A start is given as it was made, so it already shows the writes before that."""

    def __init__(self, function: Function, starts: Collection[NodeValue]) -> None:
        self.function, self.starts = function, starts
        self.order = execution_order(function)
        self.writes = write_order(function)
        self._positions = {node: index for index, node in enumerate(self.order)}
        # For written memory, the values that it would come from after the cut.
        self._roots: dict[NodeValue, NodeValue] = {}
        if self.writes.last_write:
            for node in self.order:
                self._note_roots(node)

    def _note_roots(self, node: Node) -> None:
        for body in node.bodies:
            for inner in execution_order(body):
                self._note_roots(inner)
        for value in filter(None, node._results):
            if value in self.starts or self.writes.regions.of(value) is None:
                continue
            roots = {self.root(source) for source in aliased(value)}
            if len(roots) == 1:
                self._roots[value] = roots.pop()

    def root(self, value: NodeValue) -> NodeValue:
        return self._roots.get(value, value)

    def is_shown(self, write: Node, value: NodeValue) -> bool:
        """Whether `value` comes from a start that was made after `write`, or by it."""
        root = self.root(value)
        made = self._positions.get(root.node, _NOT_GIVEN)
        return root in self.starts and made >= self._positions[write]

    def _needed_writes(self, node: Node) -> Iterator[Node]:
        regions = self.writes.regions
        for write in self.writes.writes_seen.get(node, ()):
            written = regions.of_all(written_values(write))
            read = (v for v in operands(node) if regions.of(v) in written)
            if not all(self.is_shown(write, value) for value in read):
                yield write

    def needs(self, node: Node) -> list[Node]:
        computed = (v.node for v in operands(node) if v not in self.starts)
        local = (other for other in computed if other in self.function)
        return [*local, *self._needed_writes(node)]

    def check_memory(self, nodes: Iterable[Node]) -> None:
        """Refuses a write to one root that a later node would read through another."""
        regions = self.writes.regions
        latest: dict[Region | None, dict[NodeValue, Node]] = {}
        for node in nodes:
            for value in operands(node):
                self._check_read(value, latest.get(regions.of(value), {}))
            for value in written_values(node):
                latest.setdefault(regions.of(value), {})[self.root(value)] = node

    def _check_read(self, value: NodeValue, writes: dict[NodeValue, Node]) -> None:
        root = self.root(value)
        for written, write in writes.items():
            if written is root or self.is_shown(write, value):
                continue
            if start := next((v for v in (root, written) if v in self.starts), None):
                raise GraphError(
                    f"cannot cut at '{start.name}': '{root.name}' and '{written.name}' "
                    f"may share memory that {write._label} overwrites"
                )


def nodes_between(
    function: Function, starts: Collection[NodeValue], ends: Iterable[NodeValue | Node]
) -> list[Node]:
    """What `ends` need if `starts` are given, with the writes that they see, in order.

    Raises GraphError if a start shares written memory with a value that is not made of it.
    """
    cut = _Cut(function, starts)
    roots = [
        end.node if isinstance(end, NodeValue) else end
        for end in ends
        if end not in starts
    ]
    needed = set(depth_first((root for root in roots if root in function), cut.needs))
    nodes = [node for node in cut.order if node in needed]
    if cut.writes.last_write:
        cut.check_memory(nodes)
    return nodes
