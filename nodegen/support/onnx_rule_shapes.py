"""Works out the shapes, axes and bounds that the simplifying rules write.

Each function gives None where the rule may not fire.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..graph import NodeValue
from ..graph._internal import Dim
from ..graph.helpers import shape_value
from .onnx_operand_types import Listed
from .onnx_rule_facts import integers, is_same_dim, same_dims

_TO_THE_END = 2**63 - 1
_MOST_PARTS = 64


def _entry(dim: Dim, source: Sequence[Dim], index: int) -> int:
    if isinstance(dim, int) and dim > 0:
        return dim
    return 0 if index < len(source) and is_same_dim(dim, source[index]) else -1


def fixed_shape(
    source: NodeValue,
    result: NodeValue,
    shape: NodeValue | None = None,
    allowzero: int = 0,
) -> list[int] | None:
    """A constant with which a Reshape gives `source` the dims of `result`.

    -1 fails beside a dim that is 0. So it stands beside a copied dim only if the Reshape
    that gives those dims now, with `shape` and `allowzero`, would fail there too.
    """
    if result.dims is None:
        return None
    entries = [_entry(dim, source.dims or (), i) for i, dim in enumerate(result.dims)]
    if entries.count(-1) > 1:
        return None
    if -1 in entries and 0 in entries:
        present = shape_value(shape)
        if allowzero or present is None or present[entries.index(-1)] != -1:
            return None
    return entries


def copies_no_dim(shape: NodeValue, allowzero: int) -> bool:
    """Whether a Reshape's result depends only on how many elements its input has."""
    return bool(allowzero) or 0 not in (integers(shape) or [0])


def fixed_expansion(source: NodeValue, result: NodeValue) -> list[int] | None:
    """A constant with which an Expand gives `source` the dims of `result`."""
    if source.dims is None or result.dims is None:
        return None
    padded = (1,) * (len(result.dims) - len(source.dims)) + source.dims
    entries = []
    for old, new in zip(padded, result.dims, strict=True):
        if not isinstance(new, int) and not is_same_dim(old, new):
            return None
        entries.append(new if isinstance(new, int) else 1)
    return entries


def _places(axes: Listed | None, rank: int | None) -> list[int] | None:
    numbers = integers(axes)
    if numbers is None or rank is None:
        return numbers if numbers and min(numbers) >= 0 else None
    if not all(-rank <= axis < rank for axis in numbers):
        return None
    return [axis % rank for axis in numbers]


def joined_axes(
    few: Listed | None, many: Listed | None, whole: NodeValue
) -> list[int] | None:
    """The axes of `whole` that two Unsqueezes add, or that two Squeezes take.

    `many` count in the dims of `whole`, and `few` in those that are left without them.
    """
    rank, outer = whole.type.rank, _places(many, whole.type.rank)
    if not outer:
        return None
    inner = _places(few, None if rank is None else rank - len(outer))
    if not inner:
        return None
    others = [i for i in range(max(inner) + len(outer) + 1) if i not in outer]
    return sorted([*outer, *(others[axis] for axis in inner)])


def same_axes(a: Listed | None, b: Listed | None, whole: NodeValue) -> bool:
    """Whether both name the same axes of `whole`."""
    first, second = _places(a, whole.type.rank), _places(b, whole.type.rank)
    return bool(first and second and sorted(first) == sorted(second))


def swapped_last(x: NodeValue, flat: NodeValue, y: NodeValue) -> list[int] | None:
    """The order that swaps the last two axes, if `flat` keeps them and `y` has them so."""
    if x.dims is None or flat.dims is None or y.dims is None:
        return None
    rank = len(x.dims)
    if rank < 2 or rank != len(y.dims):
        return None
    order = [*range(rank - 2), rank - 1, rank - 2]
    ours = [*x.dims[-2:], *(x.dims[axis] for axis in order)]
    return order if all(map(is_same_dim, ours, [*flat.dims[-2:], *y.dims])) else None


class Cuts(NamedTuple):
    """The operands of a Slice."""

    starts: list[int]
    ends: list[int]
    axes: list[int]
    steps: list[int]


def cuts(
    x: NodeValue,
    starts: Listed,
    ends: Listed,
    axes: Listed | None = None,
    steps: Listed | None = None,
) -> Cuts | None:
    """Those of a Slice of `x`, if all are known."""
    first, last = integers(starts), integers(ends)
    if first is None or last is None:
        return None
    places = _places(range(len(first)) if axes is None else axes, x.type.rank)
    strides = integers([1] * len(first) if steps is None else steps)
    if places is None or strides is None:
        return None
    return Cuts(first, last, places, strides)


def takes_all(
    x: NodeValue, y: NodeValue, starts: Listed, ends: Listed, steps: Listed | None
) -> bool:
    """Whether the Slice that gives `y` leaves `x` as it is."""
    is_whole = same_dims(x, y) or (_are_all(ends, _TO_THE_END) and _are_all(starts, 0))
    return is_whole and (steps is None or _are_all(steps, 1))


def _are_all(listed: Listed, number: int) -> bool:
    return set(integers(listed) or ()) == {number}


def joined_cuts(a: Cuts, b: Cuts) -> Cuts | None:
    """One Slice for two that cut different axes."""
    if not set(a.axes).isdisjoint(b.axes):
        return None
    return Cuts(*(first + second for first, second in zip(a, b, strict=True)))


def dim_range(x: NodeValue, cut: Cuts) -> range | None:
    """The axes of `x` whose dims this slice of its shape holds."""
    if cut.steps != [1] or x.dims is None:
        return None
    return range(len(x.dims))[cut.starts[0] : cut.ends[0]] or None


def dim_index(x: NodeValue, indices: NodeValue) -> int | None:
    """Which dim of `x` a list of one index names."""
    listed = integers(indices)
    if listed is None or indices.dims != (1,) or x.dims is None:
        return None
    return listed[0] % len(x.dims) if -len(x.dims) <= listed[0] < len(x.dims) else None


def filled_parts(parts: Sequence[NodeValue], axis: int) -> list[NodeValue]:
    """The operands of a Concat that may add something to it."""
    return [p for p in parts if not p.dims or p.dims[axis % len(p.dims)] != 0]


def part_sizes(x: NodeValue, split: NodeValue, axis: int) -> list[int] | None:
    """The sizes of the parts that a SplitToSequence makes."""
    sizes = integers(split)
    if sizes and split.dims == ():
        total = x.dims[axis] if x.dims else None
        if not isinstance(total, int) or not 0 < total <= sizes[0] * _MOST_PARTS:
            return None
        sizes = [min(sizes[0], total - start) for start in range(0, total, sizes[0])]
    return sizes if sizes and len(sizes) <= _MOST_PARTS else None


def index_in(position: NodeValue, items: Sequence[object]) -> int | None:
    """A constant position, if `items` has it."""
    listed = integers(position)
    if not listed or not -len(items) <= listed[0] < len(items):
        return None
    return listed[0]


def conv_pads(
    pads: Listed, axes: Listed | None, own: Sequence[int]
) -> list[int] | None:
    """The `pads` of a Conv that also does the work of a Pad."""
    amounts, rank = integers(pads), len(own) // 2 + 2
    places = _places(range(rank) if axes is None else axes, rank)
    if amounts is None or places is None or len(amounts) != 2 * len(places):
        return None
    before = dict(zip(places, amounts, strict=False))
    after = dict(zip(places, amounts[len(places) :], strict=True))
    pads_batch_or_channels = any(s.get(i) for s in (before, after) for i in (0, 1))
    if min(amounts, default=0) < 0 or pads_batch_or_channels:
        return None
    added = [side.get(axis, 0) for side in (before, after) for axis in range(2, rank)]
    return [a + b for a, b in zip(own, added, strict=True)]


def first_of_last(x: NodeValue, *axes: Listed | None) -> int | None:
    """The first axis, from the back, if each list names the same last dims of `x`.

    Those dims must be numbers, and not 0.
    """
    if x.dims is None:
        return None
    rank = len(x.dims)
    found = [sorted(_places(listed, rank) or ()) for listed in axes]
    last = list(range(rank - len(found[0]), rank))
    if not last or any(places != last for places in found):
        return None
    is_fixed = all(isinstance(x.dims[axis], int) and x.dims[axis] for axis in last)
    return -len(last) if is_fixed else None
