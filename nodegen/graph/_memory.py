"""Which values share memory, and the order that in-place writes to it impose."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ._ir._access import home
from ._ir._bodies import nested_functions, operands
from ._ir._function import Function
from ._ir._node import Node
from ._ir._storage import SaveNode
from ._ir._value import NodeValue, use_slots


def aliased(value: NodeValue) -> list[NodeValue]:
    """The values whose memory `value` may share."""
    node = value.node
    sources = list(filter(None, node._aliased_inputs(value.index)))
    # A body may hand back an outer value, or a view of one.
    return sources + [save.input for body in node.bodies for save in body._saves]


def views_of(value: NodeValue) -> Iterator[NodeValue]:
    """The values that may share the memory of `value`, one step downstream."""
    for user in {user: None for user, _ in use_slots(value)}:
        function = home(user)
        if function._owner is not None and isinstance(user, SaveNode):
            user = function._owner
        for result in user._results:
            if result is not None and value in aliased(result):
                yield result


class Write(NamedTuple):
    """Writes sort by their place in the order of execution."""

    position: int
    serial: int
    node: Node


class Region:
    """Memory that is written to. `writes` are sorted."""

    __slots__ = ("joined", "writes")

    def __init__(self) -> None:
        self.joined: Region | None = None
        self.writes: list[Write] = []


class Regions:
    """Groups the views of written memory. Other values belong to no region.

    Two written buffers that one value may be a view of count as one region. That errs
    on the safe side, and keeps the work linear along a chain of such values.
    """

    def __init__(self) -> None:
        self._regions: dict[NodeValue, Region] = {}
        self._written: set[NodeValue] = set()

    def is_empty(self) -> bool:
        """Whether nothing is written."""
        return not self._regions

    def of(self, value: NodeValue) -> Region | None:
        """The region of `value`, if a write can change it."""
        first = region = self._regions.get(value)
        if region is None:
            return None
        while region.joined is not None:
            region = region.joined
        while first is not None and first is not region:
            first.joined, first = region, first.joined
        return region

    def of_all(self, values: Iterable[NodeValue | None]) -> list[Region]:
        """The regions of `values`, each once."""
        found = (self.of(value) for value in values if value is not None)
        return list(dict.fromkeys(filter(None, found)))

    def add_write(self, value: NodeValue, node: Node, position: int) -> None:
        """Records that `node` writes to `value`."""
        write = Write(position, node._serial, node)
        insort(self._mark_written(value).writes, write)

    def remove_writes(self, node: Node, position: int) -> None:
        """Forgets the writes of an erased node. Its memory stays a region."""
        for region in self.of_all(node._written_inputs()):
            writes = region.writes
            at = bisect_left(writes, (position, node._serial))
            while at < len(writes) and writes[at].node is node:
                del writes[at]

    def add_value(self, value: NodeValue, replaced: NodeValue | None = None) -> None:
        """Records a new value, which may have taken over the users of another."""
        if replaced in self._written:
            self._mark_written(value)
        for region in self.of_all([*aliased(value), replaced]):
            self._spread(value, region)

    def _mark_written(self, value: NodeValue) -> Region:
        region = self.of(value) or Region()
        pending = [value]
        while pending:
            source = pending.pop()
            region = self._spread(source, region)
            if source not in self._written:
                self._written.add(source)
                pending += aliased(source)
        return region

    def _spread(self, start: NodeValue, region: Region) -> Region:
        """Puts `start` and its views in `region`. Gives what that has become."""
        pending = [start]
        while region.joined is not None:
            region = region.joined
        while pending:
            value = pending.pop()
            if other := self.of(value):
                region = _join(region, other)
            else:
                self._regions[value] = region
                pending += views_of(value)
        return region


def _join(a: Region, b: Region) -> Region:
    if a is b:
        return a
    if len(a.writes) < len(b.writes):
        a, b = b, a
    b.joined = a
    for write in b.writes:
        insort(a.writes, write)
    return a


def may_write(function: Function) -> bool:
    """Whether any write in `function` can be seen by another node."""
    return any(
        node._written_inputs()
        for f in nested_functions(function)
        for node in f._writers
    ) or any(save.output.num_uses > 1 for save in function._saves)


def written_values(node: Node) -> list[NodeValue]:
    """Returns the values that `node` writes to, itself or through a node in its bodies."""
    inner = (n for body in nested_functions(*node.bodies) for n in body._writers)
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
