"""Types of the ONNX nodes that give a tensor other dims, or make one from a shape."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..graph import GraphError, NodeValue, Type
from ..graph._internal import NotKnown, Symbol, is_at_least
from ..graph.helpers import broadcast, tensor, with_dims
from .onnx_operand_types import (
    Listed,
    Number,
    all_numbers,
    dims_of,
    divided_evenly,
    entries,
    only,
    position,
    positions,
    product,
    ranked,
    sizes_of,
    steps_over,
)


def flattened(input: NodeValue, axis: int) -> Type:
    """The result of Flatten."""
    if input.dims is None:
        return with_dims(input, [None, None])
    sizes = sizes_of(input)
    if axis != len(sizes):
        axis = position(axis, len(sizes))
    return with_dims(input, [product(sizes[:axis]), product(sizes[axis:])])


def unit_axes(data: NodeValue) -> list[int]:
    """The axes of size 1."""
    return [axis for axis, size in enumerate(sizes_of(data)) if size == 1]


def squeezed(data: NodeValue, axes: Listed | None) -> Type:
    """The result of Squeeze."""
    dims = dims_of(data)
    listed = unit_axes(data) if axes is None else entries(axes)
    if axes is not None and not listed and unit_axes(data):
        # Runtimes differ on whether an empty list means every axis or none.
        raise NotKnown
    numbers = all_numbers(listed)
    if numbers is None:
        return with_dims(data, [None] * (len(dims) - len(listed)))
    gone = {position(axis, len(dims)) for axis in numbers}
    for axis in gone:
        if isinstance(dims[axis], int) and dims[axis] != 1:
            raise GraphError(f"cannot squeeze axis {axis} of {data.type}")
    return with_dims(data, [dim for axis, dim in enumerate(dims) if axis not in gone])


def unsqueezed(data: NodeValue, axes: Listed) -> Type:
    """The result of Unsqueeze."""
    dims, listed = list(dims_of(data)), entries(axes)
    rank = len(dims) + len(listed)
    numbers = all_numbers(listed)
    if numbers is None:
        return with_dims(data, [None if dims else 1] * rank)
    for axis in sorted(positions(numbers, rank)):
        dims.insert(axis, 1)
    return with_dims(data, dims)


def transposed(data: NodeValue, perm: Sequence[int]) -> Type:
    """The result of Transpose."""
    if sorted(perm) != list(range(len(perm))):
        raise GraphError(f"{list(perm)} is not a permutation")
    sizes = sizes_of(data, len(perm))
    return with_dims(data, [sizes[axis] for axis in perm])


def reduced(
    data: NodeValue, axes: Listed | None, keepdims: int, noop_with_empty_axes: int = 0
) -> Type:
    """The result of a reduction."""
    # As in onnx and onnxruntime, only 1 keeps them.
    keepdims = keepdims == 1
    listed = () if axes is None else entries(axes)
    if not listed and noop_with_empty_axes:
        return data.type
    if not listed and not keepdims:
        return with_dims(data, [])
    dims = dims_of(data)
    if listed and not dims:
        raise GraphError("a scalar has no axis to reduce")
    numbers = all_numbers(listed or range(len(dims)))
    if numbers is None and keepdims:
        return with_dims(data, [1 if dim == 1 else None for dim in dims])
    if numbers is None:
        return with_dims(data, [None] * (len(dims) - len(listed)))
    gone = {position(axis, len(dims)) for axis in numbers}
    if keepdims:
        return with_dims(data, [1 if i in gone else d for i, d in enumerate(dims)])
    return with_dims(data, [dim for i, dim in enumerate(dims) if i not in gone])


def expanded(input: NodeValue, shape: NodeValue) -> Type:
    """The result of Expand."""
    return broadcast(input, tensor(None, entries(shape)))


def tiled(input: NodeValue, repeats: NodeValue) -> Type:
    """The result of Tile."""
    ranked(repeats, 1, 1)
    counts = entries(repeats)
    pairs = zip(sizes_of(input, len(counts)), counts, strict=True)
    return with_dims(input, [product(pair) for pair in pairs])


def range_length(start: NodeValue, limit: NodeValue, delta: NodeValue) -> Number:
    """How many elements Range gives."""
    first, last, step = only(start), only(limit), only(delta)
    if isinstance(first, float) or isinstance(last, float) or isinstance(step, float):
        return _fractional_length(first, last, step)
    if is_at_least(step, 0) and not is_at_least(0, step):
        return steps_over(last - first, step)
    if is_at_least(-1, step):
        return steps_over(first - last, -step)
    return Symbol()


def _fractional_length(*bounds: Number | float) -> Number:
    numbers = [bound for bound in bounds if not isinstance(bound, Symbol)]
    if len(numbers) < 3 or not all(map(math.isfinite, numbers)) or not numbers[2]:
        return Symbol()
    first, last, step = numbers
    steps = (last - first) / step
    # So near a whole number, the answer depends on the precision that a runtime uses.
    if steps != round(steps) and math.isclose(steps, round(steps), rel_tol=1e-6):
        return Symbol()
    return max(math.ceil(steps), 0)


def to_space(input: NodeValue, block: int) -> Type:
    """The result of DepthToSpace."""
    batch, depth, height, width = sizes_of(input, 4)
    depth = divided_evenly(divided_evenly(depth, block), block)
    return with_dims(input, [batch, depth, height * block, width * block])


def to_depth(input: NodeValue, block: int) -> Type:
    """The result of SpaceToDepth."""
    batch, depth, height, width = sizes_of(input, 4)
    height, width = divided_evenly(height, block), divided_evenly(width, block)
    return with_dims(input, [batch, depth * block**2, height, width])
