"""Types of the ONNX nodes that pick, join, divide or pad along axes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from ..graph import GraphError, NodeValue, Type
from ..graph._internal import NotKnown, Symbol
from ..graph.abi import maximum, minimum
from ..graph.helpers import with_dims
from .onnx_operand_types import (
    Listed,
    Number,
    all_numbers,
    counted,
    dims_of,
    divided_evenly,
    divided_up,
    entries,
    is_counted_back,
    is_counted_up,
    only,
    position,
    positions,
    ranked,
    shared,
    sizes_of,
    steps_over,
)

# Exporters write the largest int32 or int64 for "to the end".
_ENDLESS = 2**31 - 1


class Span(NamedTuple):
    """What Slice takes along one axis."""

    first: Number
    length: Number
    step: Number


def _from_front(index: Number, size: Number) -> Number:
    """An index as an offset from the front. It may still lie outside the axis."""
    if isinstance(index, int) and isinstance(size, Symbol):
        if index >= _ENDLESS:
            return size
        if index <= -_ENDLESS:
            return -1
    if is_counted_up(index):
        return index
    if is_counted_back(index):
        return index + size
    is_negative: Number = minimum(maximum(-index, 0), 1)
    return index + size * is_negative


def _span(size: Number, start: Number, end: Number, step: Number) -> Span:
    if isinstance(step, int) and step == 0:
        raise GraphError("a slice's step is 0")
    first, last = _from_front(start, size), _from_front(end, size)
    if not is_counted_up(start):
        first = maximum(first, 0)
    if is_counted_up(step):
        if last is size and all_numbers([first, step]) == [0, 1]:
            return Span(0, size, 1)
        return Span(first, steps_over(minimum(last, size) - first, step), step)
    # Going backwards to the largest integer, onnxruntime takes all and the spec nothing.
    if not is_counted_back(step) or (isinstance(end, int) and end >= _ENDLESS):
        return Span(first, Symbol(), step)
    first = minimum(first, size - 1)
    return Span(first, steps_over(first - maximum(last, -1), -step), step)


def spans(
    data: NodeValue,
    starts: Listed,
    ends: Listed,
    axes: Listed | None,
    steps: Listed | None,
) -> list[Span]:
    """What Slice takes along each axis of `data`."""
    sizes, firsts, lasts = sizes_of(data), entries(starts), entries(ends)
    listed = range(len(firsts)) if axes is None else entries(axes)
    strides = [1] * len(firsts) if steps is None else entries(steps)
    for name, items in (("ends", lasts), ("axes", listed), ("steps", strides)):
        counted(name, items, len(firsts))
    numbers = all_numbers(listed)
    if numbers is None:
        raise NotKnown
    found = [Span(0, size, 1) for size in sizes]
    for index, axis in enumerate(positions(numbers, len(sizes))):
        found[axis] = _span(sizes[axis], firsts[index], lasts[index], strides[index])
    return found


def sliced(
    data: NodeValue,
    starts: Listed,
    ends: Listed,
    axes: Listed | None,
    steps: Listed | None = None,
) -> Type:
    """The result of Slice."""
    try:
        lengths = [span.length for span in spans(data, starts, ends, axes, steps)]
    except NotKnown:
        return with_dims(data, [None] * len(dims_of(data)))
    return with_dims(data, lengths)


def gathered(data: NodeValue, indices: NodeValue, axis: int) -> Type:
    """The result of Gather."""
    dims = dims_of(data)
    axis = position(axis, len(dims))
    return with_dims(data, dims[:axis] + dims_of(indices) + dims[axis + 1 :])


def gathered_nd(data: NodeValue, indices: NodeValue, batch_dims: int) -> Type:
    """The result of GatherND."""
    dims, outer = dims_of(data), dims_of(indices)
    if not dims or not outer:
        raise GraphError("the data and the indices must each have an axis")
    if not isinstance(outer[-1], int):
        raise NotKnown
    if not 0 <= batch_dims < len(outer) or batch_dims + outer[-1] > len(dims):
        raise GraphError(f"cannot index {data.type} with {indices.type}")
    return with_dims(data, outer[:-1] + dims[batch_dims + outer[-1] :])


def joined(inputs: Sequence[NodeValue], axis: int) -> Type:
    """The result of Concat."""
    ranks = [len(value.dims) for value in inputs if value.dims is not None]
    if not ranks:
        raise NotKnown
    axis = position(axis, ranks[0])
    columns = list(zip(*[sizes_of(value, ranks[0]) for value in inputs], strict=True))
    dims = [reduce(shared, column) for column in columns[:axis] + columns[axis + 1 :]]
    dims.insert(axis, sum(columns[axis][1:], start=columns[axis][0]))
    return with_dims(inputs[0], dims)


def equal_parts(input: NodeValue, axis: int, count: int) -> list[Number]:
    """The lengths of `count` parts of one size."""
    sizes = sizes_of(input)
    return [divided_evenly(sizes[position(axis, len(sizes))], count)] * count


def _lengths(
    input: NodeValue, axis: int, count: int, split: Listed | None, parts: int | None
) -> Sequence[Number]:
    if split is not None and parts is not None:
        raise GraphError("both split and num_outputs are given")
    if split is not None:
        try:
            return entries(split)
        except NotKnown:
            return [Symbol()] * count
    if parts is None:
        return equal_parts(input, axis, count)
    size = sizes_of(input)[axis]
    length = divided_up(size, parts)
    return [length] * (parts - 1) + [size - length * (parts - 1)]


def parts(
    input: NodeValue,
    axis: int,
    count: int,
    split: Listed | None,
    num_outputs: int | None = None,
) -> list[Type]:
    """The `count` results of Split."""
    if input.dims is None:
        return [input.type] * count
    sizes = sizes_of(input)
    axis = position(axis, len(sizes))
    lengths = _lengths(input, axis, count, split, num_outputs)
    counted("parts", lengths, count)
    shared(sizes[axis], sum(lengths))
    return [with_dims(input, [*sizes[:axis], n, *sizes[axis + 1 :]]) for n in lengths]


def padded(data: NodeValue, pads: Listed, axes: NodeValue | None = None) -> Type:
    """The result of Pad."""
    sizes = sizes_of(data)
    if isinstance(pads, NodeValue):
        ranked(pads, 1, 1)
    try:
        amounts = entries(pads)
        listed = all_numbers(range(len(sizes)) if axes is None else entries(axes))
    except NotKnown:
        listed = None
    if listed is None:
        return with_dims(data, [None] * len(sizes))
    counted("pads", amounts, 2 * len(listed))
    for index, axis in enumerate(positions(listed, len(sizes))):
        added = amounts[index] + amounts[index + len(listed)]
        if isinstance(added, Symbol) or added:
            sizes[axis] += added
    return with_dims(data, sizes)


def count_in(value: NodeValue) -> Number:
    """The count that a tensor of one element holds."""
    count = only(value)
    if isinstance(count, float):
        return int(count)
    return count


def top(x: NodeValue, axis: int, k: NodeValue | Number) -> Type:
    """The values that TopK gives."""
    if isinstance(k, NodeValue):
        ranked(k, 1, 1)
        k = count_in(k)
    sizes = sizes_of(x)
    axis = position(axis, len(sizes))
    size = sizes[axis]
    if isinstance(size, int) and isinstance(k, int) and k > size:
        raise GraphError(f"cannot take {k} of {size} elements")
    sizes[axis] = k
    return with_dims(x, sizes)


def one_hot(indices: NodeValue, depth: NodeValue, values: NodeValue, axis: int) -> Type:
    """The result of OneHot."""
    shared(sizes_of(values, 1)[0], 2)
    sizes = sizes_of(indices)
    sizes.insert(position(axis, len(sizes) + 1), count_in(depth))
    return with_dims(values, sizes)
