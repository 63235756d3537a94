"""Decides whether nodes can be replaced in a function that has in-place writes."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from ..graph import Function, Node, NodeValue, execution_order, nested_functions
from ..graph._internal import Region, Regions, depth_first, relist, write_order
from ..graph.helpers import is_constant
from ..graph.queries import (
    aliased,
    captures,
    enclosing,
    home,
    is_written,
    may_write,
    operands,
    views_of,
    written_inputs,
    written_values,
)
from ._splice import Replacement

# Memory with more uses than this is taken to be seen, which keeps each match quick.
_MOST_SEARCHED_USES = 256


def outermost(function: Function) -> Function:
    """The function that holds this one at any depth, or else itself."""
    while function.owner is not None and function.owner.function is not None:
        function = function.owner.function
    return function


def _bases(
    values: Iterable[NodeValue], change: Replacement | None = None
) -> Iterator[NodeValue]:
    """The values that own the memory behind `values`, or the first that `change` finds there."""
    pending, seen = list(values), set()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            is_old = change is not None and not _is_fresh(value, change)
            sources = [] if is_old else aliased(value)
            pending += sources
            if not sources:
                yield value


def write_scope(function: Function) -> Function:
    """The function that has all the writes to the memory of this one.

    Only a body that shares written memory pays for a look at the whole graph.
    """
    if function.owner is None:
        return function
    border = [*captures([function]), *(save.input for save in function.saves)]
    if any(map(is_written, _bases(border))):
        return outermost(function)
    return function


def outer_writes(function: Function) -> Regions:
    """The written memory that a pass on `function` must know of from the start."""
    scope = write_scope(function)
    return Regions() if scope is function else write_order(scope).regions


def _in_order(function: Function) -> Iterator[Node]:
    for node in execution_order(function):
        for body in node.bodies:
            yield from _in_order(body)
        yield node


def _local_producers(node: Node) -> list[Node]:
    function = home(node)
    return [value.node for value in operands(node) if value.node in function]


def _is_fresh(value: NodeValue, change: Replacement) -> bool:
    """Whether the root or a new node makes it, or a node in their bodies."""
    return any(
        node is change.root or node in change.added for node in enclosing(value.node)
    )


def _outer_memory(values: Iterable[NodeValue], change: Replacement) -> set[NodeValue]:
    """The memory behind `values` that exists apart from the root and the new nodes."""
    reached, found = list(values), set()
    seen = set(reached)
    for value in reached:
        is_fresh = _is_fresh(value, change)
        sources = aliased(value) if is_fresh or value.node in change.matched else []
        reached += [source for source in sources if source not in seen]
        seen.update(sources)
        if not sources and not is_fresh:
            found.add(value)
    return found


class WriteGuard:
    """Finds the writes that a replacement would disturb.

    It tracks the order of a function's nodes, from when the function first has a write
    or `positions` is called. New and moved nodes share the position of their root.
    """

    def __init__(self, function: Function) -> None:
        self._function = write_scope(function)
        self._positions: dict[Node, int] = {}
        self._regions = Regions()
        self._reordered: set[Function] = set()
        self._has_writes = may_write(self._function)
        if self._has_writes:
            self._start()

    def _start(self) -> None:
        for position, node in enumerate(_in_order(self._function)):
            self._enter(node, position)

    def _enter(self, node: Node, position: int) -> None:
        self._positions[node] = position
        for value in written_inputs(node):
            self._regions.add_write(value, node, position)

    def positions(self) -> Mapping[Node, int]:
        """Returns a number for each node, which is no less than those of its operands."""
        if not self._positions:
            self._start()
        return self._positions

    def move(self, change: Replacement) -> None:
        """Gives the root's position to the nodes that a replacement moves up."""
        self._positions |= dict.fromkeys(change.moved, self._positions[change.root])
        if change.moved or self._has_writes:
            self._reordered.add(home(change.root))

    def restore_order(self) -> None:
        """Lists the nodes that replacements have moved at their new positions."""
        for function in self._reordered:
            nodes = sorted(function, key=lambda node: self._positions.get(node, 0))
            relist(function, depth_first(nodes, _local_producers))

    def is_needed(self, nodes: Sequence[Node]) -> bool:
        """Whether the function has a write, or would have with these new nodes."""
        if not self._has_writes:
            for node in nodes:
                if node._extra is not None and written_values(node):
                    self._has_writes = True
                    self.positions()
                    break
        return self._has_writes

    def record(self, change: Replacement) -> None:
        """Takes in a replacement that has been made."""
        if not self._positions:
            return
        regions, position = self._regions, self._positions[change.root]
        bodies = nested_functions(*(b for node in change.nodes for b in node.bodies))
        if not (self._has_writes or bodies):
            self._positions |= dict.fromkeys(change.nodes, position)
            return
        for node in change.matched:
            if node._function is None:
                regions.remove_writes(node, self._positions[node])
        for node in chain(*bodies, change.nodes):
            for result in filter(None, node._results):
                regions.add_value(result)
            self._enter(node, position)
        for old, new in change.pairs:
            regions.add_value(new, old)

    def crossed_write(self, change: Replacement) -> Node | None:
        """A write whose effect would change if the match were replaced."""
        if change.listed:
            crossed = chain(self._within_the_match(change), self._shared_memory(change))
            return next(crossed, None)
        crossed = chain(
            self._lost_writes(change),
            self._within_the_match(change),
            self.redirected_writes(change),
        )
        return next(crossed, None)

    def redirected_writes(self, change: Replacement) -> Iterator[Node]:
        """The writes, old or new, that would reach values which they do not reach now."""
        yield from self.new_writes(change)
        matched = change.matched
        written = _outer_memory((v for n in matched for v in written_inputs(n)), change)
        # In a body, an earlier write may come again in the next iteration.
        first = 0 if home(change.root).owner else self._positions[change.root]
        for old, new in change.pairs:
            before, after = (_outer_memory([v], change) - written for v in (old, new))
            if before != after:
                for region in self._regions.of_all([old, *after]):
                    yield from _writers(region, matched, first)

    def _lost_writes(self, change: Replacement) -> Iterator[Node]:
        """The matched writes that something else sees, and that no new node repeats."""
        repeated = _outer_memory(
            (v for n in change.nodes for v in written_values(n)), change
        )
        for node in change.matched:
            written = _outer_memory(written_values(node), change)
            if node is change.root:
                written -= repeated
            if written and self._is_seen(written, node, change):
                yield node

    def new_writes(self, change: Replacement) -> Iterator[Node]:
        """The new nodes that others would see write to memory which the root does not."""
        known = _outer_memory(written_values(change.root), change)
        for node in change.nodes:
            written = _outer_memory(written_values(node), change) - known
            if written and self._is_seen(written, change.root, change):
                yield node

    def _is_seen(
        self, written: Collection[NodeValue], write: Node, change: Replacement
    ) -> bool:
        """Whether a node that stays, the caller or the next call reads after `write`."""
        erased, position = change.erased_nodes(), self._positions[write]
        function, memory, uses = home(change.root), list(written), 0
        for value in memory:
            uses += value.num_uses
            if value.node not in function or uses > _MOST_SEARCHED_USES:
                return True
            for user, _ in value.uses:
                if (
                    user not in erased
                    and self._positions.get(user, position) >= position
                ):
                    return True
            for other in (*aliased(value), *views_of(value)):
                if other.node is not change.root and other not in memory:
                    memory.append(other)
        return False

    def _shared_memory(self, change: Replacement) -> Iterator[Node]:
        """The writes to a listed value that lacks memory of its own, before or after."""
        first = 0 if home(change.root).owner else self._positions[change.root]
        bases = {old: list(_bases([new], change)) for old, new in change.pairs}
        sharers = Counter(chain(*bases.values()))
        for old, memory in bases.items():
            is_own = all(sharers[v] == 1 and _is_fresh(v, change) for v in memory)
            if aliased(old) or not is_own:
                for region in self._regions.of_all([old, *memory]):
                    yield from _writers(region, (), first)

    def _within_the_match(self, change: Replacement) -> Iterator[Node]:
        matched = [*change.matched, *change.moved]
        read = [value for node in matched for value in operands(node)]
        # The rule may have taken a constant at its face value.
        for region in self._regions.of_all(filter(is_constant, read)):
            yield from _writers(region, matched)
        positions = [self._positions[node] for node in matched]
        for region in self._regions.of_all(read):
            yield from _writers(region, matched, min(positions), max(positions))


def _writers(
    region: Region, matched: Sequence[Node], first: int = 0, last: float = float("inf")
) -> Iterator[Node]:
    """The nodes outside the match that write to `region` between two positions."""
    writes = region.writes
    for at in range(bisect_left(writes, (first,)), len(writes)):
        if writes[at].position > last:
            return
        if writes[at].node not in matched:
            yield writes[at].node
