"""Finds where two functions first disagree."""

from __future__ import annotations

import gc
import logging
import math
from collections import deque
from collections.abc import (
    Callable,
    Collection,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeAlias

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
    Type,
    execution_order,
)
from ..graph.queries import dtype_of, may_write, operands, required_order
from ._backends import Feeds
from ._capture import Spot, outermost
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
from ._stream import Stream, bytes_in, lean_order

_log = logging.getLogger("nodegen.execute")

_HELD_OUTPUT_BYTES = 1 << 28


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


def _holds_floats(type: Type) -> bool:
    if not isinstance(type, TensorType) or type.elem_kind is None:
        return False
    return is_float(dtype_of(type.elem_kind))


def _float_inputs(function: Function) -> dict[str, Type]:
    return {p.name: p.type for p in function.inputs if _holds_floats(p.type)}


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


def _spot(side: Side) -> Spot:
    return Spot(side.input, side) if isinstance(side, SaveNode) else Spot(side)


def _ends(
    function: Function, sides: Sequence[Side], seed_names: Collection[str]
) -> Callable[[Feeds], list[object]]:
    """Returns what gives a few sides at once, from the nodes that they need."""
    spots = [Spot(side) for side in sides if isinstance(side, NodeValue)]
    watcher, whole = Watcher(function, spots, seed_names), None
    if len(spots) < len(sides):
        whole = Program(scratch_copy(function), seed_names, shares_cores=True)

    def run(feeds: Feeds) -> list[object]:
        found: dict[Side, object] = {s.value: x for s, x in watcher.run(feeds).items()}
        if whole is not None:
            outputs = dict(zip(whole.names, whole.run(whole.check(feeds)), strict=True))
            found |= {save: outputs[save.placeholder.name] for save in function.saves}
        return [found[side] for side in sides]

    return run


class _Refusal(Exception):
    """The first function cannot run on some feeds. Its argument is the GraphError."""


# What the two sides of each pair hold in one run. Reading it may raise `_Refusal`.
_Contents: TypeAlias = Iterable[tuple[Pair, object, object]]


def _refusable(values: Iterator[object]) -> Iterator[object]:
    try:
        yield from values
    except GraphError as error:
        raise _Refusal(error) from None


class _Streams:
    """Runs two functions side by side, so that the values need not fit in memory."""

    def __init__(
        self, a: Function, b: Function, pairs: Sequence[Pair], names: Collection[str]
    ) -> None:
        self._a, self._b = a, b
        required = required_order(a)
        order = lean_order(reversed(required), required)
        turns = {node: turn for turn, node in enumerate(order)}
        self._pairs = sorted(pairs, key=lambda p: turns[outermost(_spot(p.ours).node)])
        self._ours = Stream(a, [_spot(pair.ours) for pair in self._pairs], names)
        self._theirs = Stream(b, [_spot(pair.theirs) for pair in self._pairs], names)

    def run(self, feeds: Feeds) -> _Contents:
        ours = _refusable(self._ours.run(_feeds_for(self._a, self._b, feeds)))
        theirs = self._theirs.run(_feeds_for(self._b, self._a, feeds))
        try:
            yield from zip(self._pairs, ours, theirs, strict=True)
        except GraphError:
            # It is no fault of the second if the first refuses these feeds further on.
            for _ in ours:
                pass
            raise


def _runs_in_turn(
    a: Function,
    b: Function,
    pairs: Sequence[Pair],
    names: Collection[str],
    feed_sets: Iterable[Feeds],
) -> Generator[_Contents, None, None]:
    """Runs `a` on several sets of feeds and then `b`, so that one's weights are held at a time.

    It leaves out the later feeds that `a` refuses.
    """
    waiting, is_first = deque(feed_sets), True
    while waiting:
        run = _ends(a, [pair.ours for pair in pairs], names)
        done: list[tuple[Feeds, list[object]]] = []
        while waiting and bytes_in(done) < _HELD_OUTPUT_BYTES:
            feeds = waiting.popleft()
            try:
                done.append((feeds, run(_feeds_for(a, b, feeds))))
            except GraphError:
                if is_first:
                    raise
                break  # its random nodes would be out of step
            is_first = False
        del run
        if not done:
            continue
        gc.collect()  # a graph has cycles, and may hold copies of weights
        run = _ends(b, [pair.theirs for pair in pairs], names)
        for feeds, ours in done:
            yield zip(pairs, ours, run(_feeds_for(b, a, feeds)), strict=True)
        del run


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
        self._finite_at_first: set[Pair] | None = None

    def _is_proof(self, pair: Pair, x: object, y: object) -> bool:
        """Whether a mismatch counts.

        A tiny inner value, such as a centred mean, may be all rounding.
        """
        if pair.is_guess or pair.has_output:
            return not pair.is_guess
        scale = self._scales[pair]._replace(peak=math.inf)
        return mismatch(x, y, self._tolerance, scale) is not None

    def judge(self, contents: _Contents, measures: bool) -> Comparison | None:
        """Returns None for later feeds that the first function refuses, or overflows on."""
        result, is_proven = Comparison(), False
        scales, mismatches, finite, blank = {}, {}, set(), set()
        try:
            for pair, x, y in contents:
                if is_finite(x):
                    finite.add(pair)
                elif pair in (self._finite_at_first or ()):
                    return None
                dtypes, peak = self._scales[pair]
                scales[pair] = Scale(dtypes, max(peak, peak_of(x)))
                if found := mismatch(x, y, self._tolerance, scales[pair]):
                    mismatches[pair] = found
                    is_proven = is_proven or self._is_proof(pair, x, y)
                elif is_blank(x):
                    blank.add(pair)
                if measures:
                    result.accuracies[pair] = accuracy(x, y)
        except _Refusal as refusal:
            if self._finite_at_first is None:
                raise refusal.args[0] from None
            return None
        self._scales = scales
        if self._finite_at_first is None:
            self._finite_at_first = finite
        for pair in self._pairs:
            if pair not in mismatches:
                (result.blank if pair in blank else result.agreed).append(pair)
            elif is_proven:
                result.differing.append(pair)
        if is_proven:
            pair = result.differing[0]
            node = value_of(pair.ours).node
            result.difference = Difference(pair.name, node, *mismatches[pair])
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


def _verdict(results: Iterable[Comparison | None], has_outputs: bool) -> Comparison:
    """Returns the first run that differs, or else the first with evidence."""
    best = None
    for result in filter(None, results):
        if result.difference:
            return result
        if best is None or not _has_evidence(best, has_outputs):
            best = result
    assert best is not None
    if not _has_evidence(best, has_outputs):
        raise _lack_of_evidence(best, has_outputs)
    return best


def outputs_suffice(a: Function, b: Function, pairs: Sequence[Pair]) -> bool:
    """Whether the outputs among the pairs would show a difference in an inner value."""
    # What a program overwrites is a result too, though no output.
    if may_write(a) or may_write(b):
        return False
    sides = {side for p in pairs if p.has_output for side in (p.ours, p.theirs)}
    # Random inputs often get the same label from a broken model.
    if not all(_holds_floats(value_of(side).type) for side in sides):
        return False
    return sides.issuperset(a.saves) or sides.issuperset(b.saves)


def compare_pairs(
    a: Function,
    b: Function,
    pairs: Sequence[Pair],
    feed_sets: Iterable[Feeds],
    tolerance: Tolerance,
    measures: bool = False,
    outputs_first: bool = False,
) -> Comparison:
    """Runs both functions on each set of feeds until they differ, and judges the pairs.

    With `outputs_first`, inner values are looked at only if an output differs or is
    blank, and the feeds are then read again. Raises GraphError if an agreement would
    prove nothing.
    """
    if not pairs:
        raise GraphError("the two graphs have no value or output name in common")
    has_outputs = bool(a.saves or b.saves)
    names = {pair.name for pair in pairs if not pair.has_output}
    ends = [pair for pair in pairs if pair.has_output]
    if outputs_first and ends:
        judge = _Judge(a, ends, tolerance)
        with closing(_runs_in_turn(a, b, ends, names, feed_sets)) as runs:
            verdict = _verdict((judge.judge(run, False) for run in runs), has_outputs)
        if not (verdict.difference or verdict.blank):
            return verdict
    judge, streams = _Judge(a, pairs, tolerance), _Streams(a, b, pairs, names)

    def results() -> Iterator[Comparison | None]:
        """Measuring is slow, so it is kept to the runs that may be the verdict."""
        has_evidence = False
        for feeds in feed_sets:
            result = judge.judge(streams.run(feeds), measures and not has_evidence)
            if result and result.difference and measures and has_evidence:
                result.accuracies = {p: accuracy(*c) for p, *c in streams.run(feeds)}
            has_evidence |= bool(result and _has_evidence(result, has_outputs))
            yield result

    return _verdict(results(), has_outputs)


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
