"""Sets the accuracy of each shared value beside that of what it was computed from."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..graph import Function, Node, NodeValue, Storage, execution_order
from ..graph._internal import kind_text, operands, write_order
from ._accuracy import Accuracy
from ._groups import lowered_bodies, origin
from ._pairing import Pair, value_of
from ._places import holders_of


class Row(NamedTuple):
    """`depth` counts the nodes on the longest path to the value, its own included.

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
    """A parameter stands for the input in its place, or else for any of them."""
    inputs = list(filter(None, holder.inputs))
    is_one_for_one = len(inputs) == len(body.inputs)
    for index, parameter in enumerate(body.inputs):
        yield parameter, [inputs[index]] if is_one_for_one else inputs


def _sources(function: Function) -> Iterator[tuple[Node, list[NodeValue]]]:
    """Each node in its turn, with what it reads and what was written into that."""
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
    """In the order of execution. A value without a figure hands on that of its inputs."""
    found: dict[Node, _Upstream] = {}
    for node, values in _sources(function):
        before = [(value, found.get(value.node, _Upstream())) for value in values]
        # A group and its parameters only hand values on.
        is_a_step = not (isinstance(node, Storage) or lowered_bodies(node))
        found[node] = _Upstream(
            is_a_step + max((known.depth for _, known in before), default=0),
            min((snrs.get(v, known.snr) for v, known in before), default=math.inf),
        )
    return found


def _distinct(accuracies: Mapping[Pair, Accuracy]) -> list[Pair]:
    """An output stands for its value, unless a write has made the two differ."""
    by_content: dict[object, Pair] = {}
    for pair in sorted(accuracies, key=lambda pair: pair.has_output):
        key = value_of(pair.ours), value_of(pair.theirs), accuracies[pair]
        by_content[key] = pair
    return list(by_content.values())


def _may_be_unrelated(pair: Pair) -> bool:
    """A value in a group is a guess too, but has the name that it had outside."""
    nodes = (value_of(side).node for side in (pair.ours, pair.theirs))
    return pair.is_guess and not any(map(holders_of, nodes))


def accuracy_table(
    function: Function, accuracies: Mapping[Pair, Accuracy]
) -> list[Row]:
    """The rows in the order in which `function`, the first of the two, makes them."""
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
        operator, last = kind_text(origin(value).node), read_until.get(value, depth)
        return Row(pair.name, operator, depth, pair.has_output, found, snr, last)

    pairs = _distinct(accuracies)
    pairs.sort(key=lambda pair: turns.get(value_of(pair.ours).node, -1))
    return list(map(row, pairs))
