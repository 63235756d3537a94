"""Tabulates the accuracy of the values that two functions share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..graph import Function, Node, NodeValue, Storage, execution_order
from ..graph._internal import kind_text, write_order
from ..graph.queries import operands
from ._capture import holders_of, inner_value, lowered_bodies
from ._closeness import Accuracy
from ._pairing import Pair, value_of


class Row(NamedTuple):
    """The accuracy of one value, beside that of what it was computed from.

    `depth` counts the nodes on the longest path to the value, its own included.
    `input_snr` is the lowest among the nearest measured values before it, and
    `read_until` the depth of its deepest reader.
    """

    name: str
    operator: str
    depth: int
    is_output: bool
    accuracy: Accuracy
    input_snr: float
    read_until: int

    @property
    def drop(self) -> float | None:
        """The decibels lost at this value; None unless both sides are inexact."""
        snr = self.accuracy.snr
        if snr is None or snr == math.inf or not math.isfinite(self.input_snr):
            return None
        return self.input_snr - snr


class _Upstream(NamedTuple):
    depth: int = 0
    snr: float = math.inf


def _arguments(body: Function, holder: Node) -> Iterator[tuple[Node, list[NodeValue]]]:
    """Pairs each parameter with the input in its place, or else with all the inputs."""
    inputs = list(filter(None, holder.inputs))
    is_one_for_one = len(inputs) == len(body.inputs)
    for index, parameter in enumerate(body.inputs):
        yield parameter, [inputs[index]] if is_one_for_one else inputs


def _sources(function: Function) -> Iterator[tuple[Node, list[NodeValue]]]:
    """Yields each node in its turn, with what it reads and what was written into that."""
    writes = write_order(function).writes_seen
    for node in execution_order(function):
        written = (v for writer in writes.get(node, ()) for v in writer.results if v)
        read = [*operands(node), *written]
        bodies = lowered_bodies(node)
        for body in bodies:
            yield from _arguments(body, node)
            yield from _sources(body)
        yield node, [save.input for body in bodies for save in body.saves] or read


def _upstream(
    function: Function, snrs: Mapping[NodeValue, float]
) -> dict[Node, _Upstream]:
    """Finds each node's depth, and the lowest SNR among the measured values before it."""
    found: dict[Node, _Upstream] = {}
    for node, values in _sources(function):
        depth, snr = 0, math.inf
        for value in values:
            before = found.get(value.node, _Upstream())
            depth = max(depth, before.depth)
            snr = min(snr, snrs.get(value, before.snr))
        # A group and its parameters only hand values on.
        if not (isinstance(node, Storage) or lowered_bodies(node)):
            depth += 1
        found[node] = _Upstream(depth, snr)
    return found


def _distinct(accuracies: Mapping[Pair, Accuracy]) -> list[Pair]:
    """Drops a value that an output repeats, unless a write has made the two differ."""
    by_content: dict[tuple[NodeValue, NodeValue, Accuracy], Pair] = {}
    for pair in sorted(accuracies, key=lambda pair: pair.has_output):
        key = value_of(pair.ours), value_of(pair.theirs), accuracies[pair]
        by_content[key] = pair
    return list(by_content.values())


def _may_be_unrelated(pair: Pair) -> bool:
    """Whether only a name links the two.

    A value in a group keeps the name that it had outside.
    """
    nodes = (value_of(side).node for side in (pair.ours, pair.theirs))
    return pair.is_guess and not any(map(holders_of, nodes))


def accuracy_table(
    function: Function, accuracies: Mapping[Pair, Accuracy]
) -> list[Row]:
    """Returns a row for each pair, in the order in which `function` makes the values."""
    snrs = {
        value_of(pair.ours): found.snr
        for pair, found in reversed(list(accuracies.items()))
        if found.snr is not None
    }
    upstream = _upstream(function, snrs)
    by_depth = sorted(upstream, key=lambda node: upstream[node].depth)
    read_until = {v: upstream[node].depth for node in by_depth for v in operands(node)}
    turns = {node: turn for turn, node in enumerate(upstream)}

    def row(pair: Pair) -> Row:
        value, found = value_of(pair.ours), accuracies[pair]
        depth, snr = upstream.get(value.node, _Upstream())
        if _may_be_unrelated(pair) and not found.note and found.error:
            found = found._replace(note="paired by name only")
        operator, last = kind_text(inner_value(value).node), read_until.get(
            value, depth
        )
        return Row(pair.name, operator, depth, pair.has_output, found, snr, last)

    pairs = _distinct(accuracies)
    pairs.sort(key=lambda pair: turns.get(value_of(pair.ours).node, -1))
    return list(map(row, pairs))
