"""Chooses the fewest groups of supported nodes that can run one after the other.

Each node gets a stage. Odd stages are groups; even ones hold the nodes between them. A
node takes the earliest stage that it can, so each group waits for a node that waits for
the group before it, and no two could be one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from ..graph import Node
from ..graph._internal import operands
from ..graph.helpers import is_constant

Predecessors = Mapping[Node, Sequence[Node]]


def _earliest_stages(
    predecessors: Predecessors, supported: Container[Node]
) -> dict[Node, int]:
    stages: dict[Node, int] = {}
    for node, earlier in predecessors.items():
        stage = max((stages[other] for other in earlier), default=0)
        is_group = stage % 2 == 1
        stages[node] = stage if is_group == (node in supported) else stage + 1
    return stages


def _made_of_constants(nodes: Predecessors) -> set[Node]:
    found: set[Node] = set()
    for node in nodes:
        if all(value.node in found or is_constant(value) for value in operands(node)):
            found.add(node)
    return found


def _delay_constants(stages: dict[Node, int], predecessors: Predecessors) -> None:
    """Moves what prepares a weight to its first reader, so that it crosses no border."""
    movable = _made_of_constants(predecessors)
    needed_at: dict[Node, int] = {}
    for node in reversed(stages):
        if node in movable and node in needed_at:
            latest = needed_at[node]
            stages[node] = latest - (latest - stages[node]) % 2
        for other in predecessors[node]:
            needed_at[other] = min(stages[node], needed_at.get(other, stages[node]))


def choose_groups(
    predecessors: Predecessors, supported: Container[Node]
) -> list[list[Node]]:
    """`predecessors` lists the nodes in a valid order, which each group keeps."""
    stages = _earliest_stages(predecessors, supported)
    _delay_constants(stages, predecessors)
    groups = defaultdict(list)
    for node, stage in stages.items():
        if node in supported:
            groups[stage].append(node)
    return [groups[stage] for stage in sorted(groups)]
