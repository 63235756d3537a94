"""Finds where two functions first disagree, and tabulates the accuracy of their values."""

from __future__ import annotations

import itertools
import logging
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._kernels import DType, converted, is_float
from .._wording import counted, printable
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    SaveNode,
    Storage,
    TensorType,
    execution_order,
)
from ..graph._internal import kind_text, write_order
from ..graph.queries import dtype_of, may_write, operands
from ._backends import Feeds
from ._capture import Spot, holders_of, inner_value, lowered_bodies
from ._closeness import (
    Accuracy,
    Scale,
    Tolerance,
    accuracy,
    is_blank,
    is_finite,
    mismatch,
    peak_of,
)
from ._feeds import feed_array, unreadable_feed
from ._pairing import Pair, Side, pairs_for, value_of
from ._random_feeds import RandomFeeds
from ._run import Program, Watcher, as_function, scratch_copy

_log = logging.getLogger("nodegen.execute")


@dataclass(frozen=True)
class Difference:
    """The first disagreement that `compare` found.

    It is in the value called `name`, a result of `node` in the first function. `error`
    is the largest absolute difference; infinite if the two cannot be subtracted.
    """

    name: str
    node: Node
    error: float
    reason: str

    def __str__(self) -> str:
        return printable(
            f"{self.node._label} differs first, in '{self.name}': {self.reason}"
        )


@dataclass
class Comparison:
    """What was compared, and the first difference if there is one."""

    difference: Difference | None = None
    agreed: list[Pair] = field(default_factory=list)
    # Empty or all NaN, in both.
    blank: list[Pair] = field(default_factory=list)
    differing: list[Pair] = field(default_factory=list)
    # Only if they were asked for.
    accuracies: dict[Pair, Accuracy] = field(default_factory=dict)

    def compared(self) -> list[Pair]:
        """Returns every pair that was judged."""
        return [*self.agreed, *self.blank, *self.differing]

    def __str__(self) -> str:
        # An output is also a value, and counts once.
        differing = _values(self.differing)
        blank = _values(self.blank) - differing
        total = len(_values(self.compared()))
        outputs = len(_values([pair for pair in self.compared() if pair.has_output]))
        text = f"Compared {counted(total, 'value')}, with {counted(outputs, 'output')}"
        if differing:
            return f"{text}; differing: {len(differing)}."
        if blank:
            return f"{text}: all agree, but with only NaN or nothing in {len(blank)}."
        return f"{text}: all agree."


def _values(pairs: Sequence[Pair]) -> set[NodeValue]:
    return {value_of(pair.ours) for pair in pairs}


def _float_inputs(function: Function) -> dict[str, TensorType]:
    types = {p.name: p.type for p in function.inputs}
    return {
        name: type
        for name, type in types.items()
        if isinstance(type, TensorType)
        and type.elem_kind is not None
        and is_float(dtype_of(type.elem_kind))
    }


def _feeds_for(
    function: Function, other: Function, feeds: Mapping[str, object]
) -> dict[str, object]:
    """Returns the feeds, with those that have the other function's float kind converted."""
    result = dict(feeds)
    theirs = _float_inputs(other)
    for name, type in _float_inputs(function).items():
        if name not in theirs or type.elem_kind is theirs[name].elem_kind:
            continue
        if not hasattr(feeds.get(name), "dtype"):
            continue
        try:
            array = feed_array(feeds[name], None)
            if array.dtype == dtype_of(theirs[name].elem_kind):
                result[name] = converted(array, dtype_of(type.elem_kind))
        except ValueError as error:
            raise unreadable_feed(name, type, error) from None
    return result


class _Evaluator:
    """Finds what each side holds. Only the nodes that they need are run, if possible."""

    def __init__(
        self, function: Function, sides: Sequence[Side], seed_names: Collection[str]
    ) -> None:
        self._sides = sides
        values = dict.fromkeys(side for side in sides if isinstance(side, NodeValue))
        self._watcher = Watcher(function, map(Spot, values), seed_names)
        self._saves = [side for side in sides if isinstance(side, SaveNode)]
        self._whole = None
        # Without writes, an output is its value as that was made.
        is_watched = all(save.input in values for save in self._saves)
        if self._saves and (may_write(function) or not is_watched):
            self._whole = Program(scratch_copy(function), seed_names)

    def run(self, feeds: Feeds) -> list[object]:
        captured = self._watcher.run(feeds).items()
        found: dict[Side, object] = {spot.value: data for spot, data in captured}
        if self._whole is None:
            found |= {save: found[save.input] for save in self._saves}
        else:
            results = self._whole.run(self._whole.check(feeds))
            outputs = dict(zip(self._whole.names, results, strict=True))
            found |= {save: outputs[save.placeholder.name] for save in self._saves}
        return [found[side] for side in self._sides]


def _float_dtypes(function: Function) -> dict[Node, frozenset[DType]]:
    """Finds the floats in which each node, or anything before it, computes and so rounds."""
    found: dict[Node, frozenset[DType]] = {}
    for node in execution_order(function):
        read = list(operands(node))
        dtypes = {dtype for value in read for dtype in found.get(value.node, ())}
        for value in filter(None, node.results if read else ()):
            if value.elem_kind and is_float(dtype_of(value.elem_kind)):
                dtypes.add(dtype_of(value.elem_kind))
        found[node] = frozenset(dtypes)
    return found


class _Judge:
    """Judges the same pairs in one run after another."""

    def __init__(
        self, function: Function, pairs: Sequence[Pair], tolerance: Tolerance
    ) -> None:
        self._pairs, self._tolerance = pairs, tolerance
        dtypes = _float_dtypes(function)
        self._scales = {
            pair: Scale(dtypes.get(value_of(pair.ours).node, frozenset()), 0)
            for pair in pairs
        }

    def _is_proof(self, pair: Pair, x: object, y: object) -> bool:
        """Whether a mismatch counts.

        A tiny inner value, such as a centred mean, may be all rounding.
        """
        if pair.is_guess or pair.has_output:
            return not pair.is_guess
        scale = self._scales[pair]._replace(peak=math.inf)
        return mismatch(x, y, self._tolerance, scale) is not None

    def judge(self, ours: Sequence[object], theirs: Sequence[object]) -> Comparison:
        result = Comparison()
        first, is_proven = None, False
        for pair, x, y in zip(self._pairs, ours, theirs, strict=True):
            dtypes, peak = self._scales[pair]
            scale = self._scales[pair] = Scale(dtypes, max(peak, peak_of(x)))
            found = mismatch(x, y, self._tolerance, scale)
            if found is not None:
                result.differing.append(pair)
                first = first or Difference(pair.name, value_of(pair.ours).node, *found)
                is_proven = is_proven or self._is_proof(pair, x, y)
            elif is_blank(x):
                result.blank.append(pair)
            else:
                result.agreed.append(pair)
        if is_proven:
            result.difference = first
        else:
            result.differing.clear()
        return result


def _has_evidence(result: Comparison, has_outputs: bool) -> bool:
    """Whether a wrong graph would have been unlikely to agree as well."""
    agreed, blank = result.agreed, result.blank
    if has_outputs:
        agreed = [pair for pair in agreed if pair.has_output]
        blank = [pair for pair in blank if pair.has_output]
    # An input that both hand back says nothing of what else they compute.
    if blank:
        return not all(isinstance(value_of(p.ours).node, Storage) for p in agreed)
    return bool(agreed)


def _lack_of_evidence(result: Comparison, has_outputs: bool) -> GraphError:
    blank = [pair for pair in result.blank if pair.has_output or not has_outputs]
    if blank:
        names = ", ".join(f"'{pair.name}'" for pair in blank[:5])
        return GraphError(
            f"nothing was compared: both graphs give only NaN or no elements for "
            f"{names}; try other inputs"
        )
    return GraphError(
        "no output was compared: neither graph has an output or a value with the name "
        "of an output of the other"
    )


def _runs(
    a: Function, b: Function, pairs: Sequence[Pair], feed_sets: Iterable[Feeds]
) -> Iterator[tuple[list[object], list[object]]]:
    """Yields what both sides hold, for the first feeds and all others that suit `a`.

    Later feeds do not suit it if it refuses them, or if they make a value overflow.
    """
    names = {pair.name for pair in pairs if not pair.has_output}
    evaluators = None
    was_finite = None
    for feeds in feed_sets:
        evaluators = evaluators or (
            _Evaluator(a, [pair.ours for pair in pairs], names),
            _Evaluator(b, [pair.theirs for pair in pairs], names),
        )
        try:
            ours = evaluators[0].run(_feeds_for(a, b, feeds))
        except GraphError:
            if was_finite is None:
                raise
            evaluators = None  # their random nodes are out of step
            continue
        theirs = evaluators[1].run(_feeds_for(b, a, feeds))
        was_finite = was_finite or list(map(is_finite, ours))
        if all(map(is_finite, itertools.compress(ours, was_finite))):
            yield ours, theirs


def compare_pairs(
    a: Function,
    b: Function,
    pairs: Sequence[Pair],
    feed_sets: Iterable[Feeds],
    tolerance: Tolerance,
    measures: bool = False,
) -> Comparison:
    """Runs both functions on each set of feeds until they differ, and judges the pairs.

    Returns the run that differs, or else the first with evidence. Raises GraphError if an
    agreement would prove nothing.
    """
    if not pairs:
        raise GraphError("the two graphs have no value or output name in common")
    judge, has_outputs = _Judge(a, pairs, tolerance), bool(a.saves or b.saves)
    best = None
    for ours, theirs in _runs(a, b, pairs, feed_sets):
        result = judge.judge(ours, theirs)
        if best and _has_evidence(best, has_outputs) and not result.difference:
            continue
        best = result
        if measures:
            figures = map(accuracy, ours, theirs)
            best.accuracies = dict(zip(pairs, figures, strict=True))
        if best.difference:
            return best
    assert best is not None
    if not _has_evidence(best, has_outputs):
        raise _lack_of_evidence(best, has_outputs)
    return best


def compare(
    a: Function | Module,
    b: Function | Module,
    feeds: Mapping[str, object] | None = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
) -> Difference | None:
    """Runs two functions, and returns the first value in which they differ, or None.

    Values are paired by name, and compared in the order of `a`. Floats agree if |a - b|
    <= atol + rtol * |a|, or both are NaN. Others must be equal. By default, `rtol` and
    `atol` suit each value's element kind and size. Without `feeds`, the inputs are random,
    and the same each time. How many values were compared is logged to `nodegen.execute`,
    at level INFO.

    Raises GraphError if no output was compared, or only ones that are empty or all NaN.
    """
    a, b = as_function(a), as_function(b)
    feed_sets = RandomFeeds([a, b], a, {}, seed=0) if feeds is None else [feeds]
    result = compare_pairs(a, b, pairs_for(a, b), feed_sets, Tolerance(rtol, atol))
    _log.info("%s", result)
    return result.difference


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
