"""Divides a function into few, large stretches, each for one runtime."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..graph import Function, Node
from ..graph._internal import required_order
from ._placement import Engine


class Group(NamedTuple):
    """Nodes in their order. Without a `runtime`, it is one node that runs by itself."""

    runtime: Engine | None
    nodes: list[Node]


def _predecessors(function: Function, order: list[Node]) -> dict[Node, set[Node]]:
    required, listed = required_order(function), set(order)
    return {node: listed.intersection(required[node]) for node in order}


class _Ready:
    """The nodes whose predecessors have all been taken, by runtime."""

    def __init__(self, function: Function, runtimes: Mapping[Node, Engine | None]):
        self._runtimes = runtimes
        self._order = list(runtimes)
        self._positions = {node: index for index, node in enumerate(self._order)}
        self._waiting = _predecessors(function, self._order)
        self._successors: dict[Node, list[Node]] = defaultdict(list)
        self._heaps: dict[Engine | None, list[int]] = defaultdict(list)
        for node, predecessors in self._waiting.items():
            for other in predecessors:
                self._successors[other].append(node)
            self._offer(node)

    def _offer(self, node: Node) -> None:
        if not self._waiting[node]:
            heapq.heappush(self._heaps[self._runtimes[node]], self._positions[node])

    def take_all(self, runtime: Engine | None) -> Iterator[Node]:
        """Those that are ready, and those that become so on the way."""
        heap = self._heaps[runtime]
        while heap:
            node = self._order[heapq.heappop(heap)]
            yield node
            for successor in self._successors[node]:
                self._waiting[successor].remove(node)
                self._offer(successor)

    def next_runtime(self) -> Engine | None:
        """That of the earliest node that is ready."""
        firsts = [heap[0] for heap in self._heaps.values() if heap]
        if not firsts:
            return None
        return self._runtimes[self._order[min(firsts)]]


def schedule(function: Function, runtimes: Mapping[Node, Engine | None]) -> list[Group]:
    """`runtimes` has the nodes to run, in their order of execution.

    A runtime starts only when nothing else can go first, and then takes all that it can.
    """
    ready, groups = _Ready(function, runtimes), []
    while True:
        groups += [Group(None, [node]) for node in ready.take_all(None)]
        runtime = ready.next_runtime()
        if runtime is None:
            return groups
        groups.append(Group(runtime, list(ready.take_all(runtime))))
