"""Follows the elements of small tensors through the ONNX nodes that only move them.

Elements are listed flat, in row-major order.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence

from ..graph import NodeValue
from ..graph._internal import Array, Dim, NotKnown
from . import onnx_index_types as indexing
from .onnx_operand_types import Listed, all_numbers, content_of, entries, fixed_dims


def _strides(dims: Sequence[int]) -> list[int]:
    return [math.prod(dims[axis + 1 :]) for axis in range(len(dims))]


def places(dims: Sequence[int], indices: Sequence[Iterable[int]]) -> list[int]:
    """The flat position of each combination of one index per axis."""
    offsets = [
        [index * stride for index in along]
        for along, stride in zip(indices, _strides(dims), strict=True)
    ]
    return [sum(combination) for combination in itertools.product(*offsets)]


def _picked(value: NodeValue, indices: Sequence[Iterable[int]]) -> list[Dim]:
    content = content_of(value)
    return [content[place] for place in places(fixed_dims(value), indices)]


def _picked_along(value: NodeValue, axis: int, chosen: Iterable[int]) -> list[Dim]:
    indices: list[Iterable[int]] = [range(dim) for dim in fixed_dims(value)]
    indices[axis] = chosen
    return _picked(value, indices)


def repeats(value: NodeValue, result: NodeValue) -> Sequence[int]:
    """For each element of `result`, the one of `value` that is broadcast or tiled to it."""
    dims, wanted = fixed_dims(value), fixed_dims(result)
    if dims == wanted:
        return range(math.prod(dims))
    dims = (1,) * (len(wanted) - len(dims)) + dims
    pairs = zip(dims, wanted, strict=True)
    return places(dims, [[i % dim for i in range(count)] for dim, count in pairs])


def repeated(input: NodeValue, result: NodeValue) -> list[Dim]:
    """The elements after Expand or Tile."""
    content = content_of(input)
    return [content[place] for place in repeats(input, result)]


def gathered(data: NodeValue, indices: NodeValue, axis: int) -> list[Dim] | None:
    """The elements after Gather."""
    size, chosen = fixed_dims(data)[axis], all_numbers(entries(indices))
    if chosen is None or not all(-size <= index < size for index in chosen):
        return None
    return _picked_along(data, axis, [index % size for index in chosen])


def sliced(
    data: NodeValue,
    starts: Listed,
    ends: Listed,
    axes: Listed | None,
    steps: Listed | None = None,
) -> list[Dim]:
    """The elements after Slice."""
    indices = []
    for span in indexing.spans(data, starts, ends, axes, steps):
        numbers = all_numbers(span)
        if numbers is None:
            raise NotKnown
        first, length, step = numbers
        indices.append(range(first, first + length * step, step))
    return _picked(data, indices)


def joined(inputs: Sequence[NodeValue], axis: int) -> list[Dim]:
    """The elements after Concat."""
    rows = math.prod(fixed_dims(inputs[0])[:axis])
    contents = [content_of(value) for value in inputs]
    found: list[Dim] = []
    for row in range(rows):
        for content in contents:
            width = len(content) // rows
            found += content[row * width : (row + 1) * width]
    return found


def parts(input: NodeValue, axis: int, results: Sequence[NodeValue]) -> list[list[Dim]]:
    """The elements of each result of Split."""
    edges = itertools.accumulate((fixed_dims(r)[axis] for r in results), initial=0)
    return [
        _picked_along(input, axis, range(*ends)) for ends in itertools.pairwise(edges)
    ]


def transposed(data: NodeValue, perm: Sequence[int]) -> list[Dim]:
    """The elements after Transpose."""
    content, dims = content_of(data), fixed_dims(data)
    strides = _strides(dims)
    offsets = [[i * strides[axis] for i in range(dims[axis])] for axis in perm]
    return [content[sum(combination)] for combination in itertools.product(*offsets)]


def filled(value: Array, result: NodeValue) -> list[int] | None:
    """The elements of ConstantOfShape."""
    if value.dtype.kind not in "biuf" or not float(value.item()).is_integer():
        return None
    return [int(value.item())] * math.prod(fixed_dims(result))


def zero() -> Array:
    """What ConstantOfShape fills with, unless it is told."""
    # Importing a dialect does not import numpy.
    import numpy

    return numpy.zeros(1, "float32")
