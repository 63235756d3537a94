"""The order that in-place writes impose, which no edge shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .._ir._bodies import functions_in, nested_functions, operands
from .._ir._function import Function
from .._ir._node import Node
from .._ir._value import NodeValue
from ._regions import Region, Regions


def may_write(function: Function) -> bool:
    """Whether any write in `function` can be seen by another node."""
    return any(
        node._written_inputs()
        for f in nested_functions(function)
        for node in f._writers
    ) or any(save.output.num_uses > 1 for save in function._saves)


def written_values(node: Node) -> list[NodeValue]:
    """What `node` writes to, itself or through a node in its bodies."""
    inner = (n for body in functions_in(node.bodies) for n in body._writers)
    return [value for writer in (node, *inner) for value in writer._written_inputs()]


class WriteOrder:
    """The hidden edges among `nodes`, taking their order as the intended one.

    It adds to the `regions` that it is given, whose positions then mean nothing.
    """

    def __init__(
        self, nodes: Sequence[Node] = (), regions: Regions | None = None
    ) -> None:
        self.regions = Regions() if regions is None else regions
        self.writes_seen: dict[Node, list[Node]] = {}  # the last write to what it reads
        self.reads_ended: dict[Node, list[Node]] = {}  # the reads that precede a write
        self.last_write: dict[Region, Node] = {}
        written = [written_values(node) for node in nodes]
        for position, (node, values) in enumerate(zip(nodes, written, strict=True)):
            for value in values:
                self.regions.add_write(value, node, position)
        readers: dict[Region, list[Node]] = defaultdict(list)
        for node, values in zip(nodes, written, strict=True):
            self._record(node, values, readers)

    def _record(
        self, node: Node, written: list[NodeValue], readers: dict[Region, list[Node]]
    ) -> None:
        read = self.regions.of_all(operands(node))
        if seen := [self.last_write[r] for r in read if r in self.last_write]:
            self.writes_seen[node] = seen
        for region in self.regions.of_all(written):
            self.reads_ended.setdefault(node, []).extend(readers.pop(region, ()))
            self.last_write[region] = node
        for region in read:
            readers[region].append(node)

    def predecessors(self, node: Node) -> list[Node]:
        return [*self.writes_seen.get(node, ()), *self.reads_ended.get(node, ())]

    def is_ever_written(self, values: Iterable[NodeValue | None]) -> bool:
        """Whether some node writes to the memory behind any of `values`."""
        return not self.regions.is_empty() and bool(self.regions.of_all(values))
