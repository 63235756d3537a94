"""Finds where two functions first disagree."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from .._kernels import converted, is_float
from .._wording import counted
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    SaveNode,
    Storage,
    TensorType,
)
from ..graph._internal import dtype_of, may_write, printable
from ._accuracy import Accuracy, accuracy
from ._backends import is_from_torch
from ._feeds import feed_array, unreadable_feed
from ._mismatch import Tolerance, is_blank, mismatch
from ._pairing import Pair, pairs_by_name, pairs_of_programs, value_of
from ._places import Spot
from ._random_feeds import RandomFeeds
from ._run import Watcher, as_function, output_values

_log = logging.getLogger("nodegen.execute")

Side = NodeValue | SaveNode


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
        """Every pair that was judged."""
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
    """The feeds, with those that have the other function's float kind converted."""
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


def _evaluate(
    function: Function,
    feeds: Mapping[str, object],
    sides: Sequence[Side],
    seed_names: Collection[str],
) -> list[object]:
    """What each side holds. Only the nodes that the sides need are run, if possible."""
    spots = [Spot(side) for side in sides if isinstance(side, NodeValue)]
    captured = Watcher(function, spots, seed_names).run(feeds)
    found: dict[Side, object] = {spot.value: data for spot, data in captured.items()}
    saves = [side for side in sides if isinstance(side, SaveNode)]
    # Without writes, an output is its value as that was made.
    if all(save.input in found for save in saves) and not may_write(function):
        found |= {save: found[save.input] for save in saves}
    elif saves:
        outputs = output_values(function, feeds, seed_names)
        found |= {save: outputs[save.placeholder.name] for save in saves}
    return [found[side] for side in sides]


def _judge(
    pairs: Sequence[Pair],
    ours: Sequence[object],
    theirs: Sequence[object],
    tolerance: Tolerance,
) -> Comparison:
    result = Comparison()
    first = None
    for pair, x, y in zip(pairs, ours, theirs, strict=True):
        found = mismatch(x, y, tolerance)
        if found is not None:
            result.differing.append(pair)
            if first is None:
                first = Difference(pair.name, value_of(pair.ours).node, *found)
        elif is_blank(x):
            result.blank.append(pair)
        else:
            result.agreed.append(pair)
    if all(pair.is_guess for pair in result.differing):
        result.differing.clear()
    else:
        result.difference = first
    return result


def _require_evidence(result: Comparison, has_outputs: bool) -> None:
    """Refuses an agreement that a wrong graph could have reached as well."""
    agreed, blank = result.agreed, result.blank
    if has_outputs:
        agreed = [pair for pair in agreed if pair.has_output]
        blank = [pair for pair in blank if pair.has_output]
    # An input that both hand back says nothing of what else they compute.
    if blank:
        agreed = [
            pair for pair in agreed if not isinstance(value_of(pair.ours).node, Storage)
        ]
    if agreed:
        return
    if blank:
        names = ", ".join(f"'{pair.name}'" for pair in blank[:5])
        raise GraphError(
            f"nothing was compared: both graphs give only NaN or no elements for "
            f"{names}; try other inputs"
        )
    raise GraphError(
        "no output was compared: neither graph has an output or a value with the name "
        "of an output of the other"
    )


def compare_pairs(
    a: Function,
    b: Function,
    pairs: Sequence[Pair],
    feeds: Mapping[str, object],
    tolerance: Tolerance,
    measures: bool = False,
) -> Comparison:
    """Runs both functions and judges the pairs. Raises if that would prove nothing."""
    if not pairs:
        raise GraphError("the two graphs have no value or output name in common")
    names = {pair.name for pair in pairs if not pair.has_output}
    ours = _evaluate(a, _feeds_for(a, b, feeds), [p.ours for p in pairs], names)
    theirs = _evaluate(b, _feeds_for(b, a, feeds), [p.theirs for p in pairs], names)
    result = _judge(pairs, ours, theirs, tolerance)
    if result.difference is None:
        _require_evidence(result, has_outputs=bool(a.saves or b.saves))
    if measures:
        result.accuracies = dict(zip(pairs, map(accuracy, ours, theirs), strict=True))
    return result


def pairs_for(a: Function, b: Function) -> list[Pair]:
    """The pairs of two functions of which it is not known how they are related."""
    if is_from_torch(a) or is_from_torch(b):
        return pairs_of_programs(a, b)
    return pairs_by_name(a, b)


def compare(
    a: Function | Module,
    b: Function | Module,
    feeds: Mapping[str, object] | None = None,
    *,
    rtol: float = 1e-4,
    atol: float = 1e-5,
) -> Difference | None:
    """Runs two functions, and returns the first value in which they differ, or None.

    Values are paired by name, and compared in the order of `a`. Floats agree if |a - b|
    <= atol + rtol * |a|, or both are NaN. Others must be equal. Without `feeds`, the
    inputs are random, and the same each time. How many values were compared is logged
    to `nodegen.execute`, at level INFO.

    Raises GraphError if no output was compared, or only ones that are empty or all NaN.
    """
    a, b = as_function(a), as_function(b)
    if feeds is None:
        random = RandomFeeds([a, b], seed=0)
        feeds = random.make(random.choose_sizes({}, a))
    result = compare_pairs(a, b, pairs_for(a, b), feeds, Tolerance(rtol, atol))
    _log.info("%s", result)
    return result.difference
