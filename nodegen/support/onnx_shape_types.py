"""Types of the ONNX nodes that give a tensor other dims, or make one from a shape."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import reduce

from ..graph import GraphError, NodeValue, Type
from ..graph._internal import NotKnown, Symbol, is_at_least, is_multiple
from ..graph.helpers import broadcast, tensor, with_dims
from .onnx_operand_types import (
    Listed,
    Number,
    all_numbers,
    dims_of,
    entries,
    is_counted_up,
    only,
    position,
    positions,
    sizes_of,
    steps_over,
)


def product(sizes: Sequence[Number]) -> Number:
    """The product. A lone size is kept as it is, whatever its name."""
    factors = [size for size in sizes if isinstance(size, Symbol) or size != 1]
    if not factors:
        return 1
    return reduce(operator.mul, factors)


def _is_same(a: Number, b: Number) -> bool:
    if isinstance(a, Symbol) and isinstance(b, Symbol):
        return a is b or (a.name is not None and a.name == b.name)
    return isinstance(a, int) and isinstance(b, int) and a == b


def _left_over(sizes: Sequence[Number], taken: Sequence[Number]) -> Number:
    """The dim that gives `taken` as many elements as `sizes` has."""
    top, bottom = list(sizes), []
    for size in taken:
        if isinstance(size, int) and size == 0:
            return Symbol()
        # Cancelling first spares names that have no part in arithmetic.
        twins = [i for i, other in enumerate(top) if _is_same(size, other)]
        if twins:
            del top[twins[0]]
        else:
            bottom.append(size)
    total, divisor = product(top), product(bottom)
    if isinstance(divisor, int) and divisor == 1:
        return total
    return total // divisor


def _is_literal(entry: Symbol, sizes: Sequence[Number], has_rest: bool) -> bool:
    """Whether a computed entry of a shape is the dim itself, rather than 0 or -1."""
    if is_at_least(entry, 1, least=1):
        return True
    if has_rest:
        # It cannot be a second -1, and is 0 only for an empty input.
        return is_multiple(product(sizes), entry)
    return is_counted_up(entry)


def _target(
    sizes: Sequence[Number] | None, shape: Sequence[Number], allowzero: int
) -> list[Number | None]:
    """The dims that a shape states. None is a dim that only the element count gives."""
    numbers = [entry for entry in shape if isinstance(entry, int)]
    if numbers.count(-1) > 1 or min(numbers, default=0) < -1:
        raise GraphError(f"{list(shape)} is not a shape")
    has_rest = -1 in numbers
    target: list[Number | None] = []
    for index, entry in enumerate(shape):
        if isinstance(entry, Symbol):
            may_copy = not allowzero and (sizes is None or index < len(sizes))
            if not may_copy:
                is_literal = has_rest or is_counted_up(entry)
            elif sizes is not None and _is_same(entry, sizes[index]):
                is_literal = True
            else:
                is_literal = _is_literal(entry, sizes or [Symbol()], has_rest)
            target.append(entry if is_literal and entry.name else None)
        elif entry == 0 and not allowzero:
            target.append(_copied(sizes, index))
        else:
            target.append(None if entry == -1 else entry)
    return target


def _copied(sizes: Sequence[Number] | None, index: int) -> Number:
    if sizes is None:
        return Symbol()
    if index >= len(sizes):
        raise GraphError(f"the shape copies dim {index}, which the input lacks")
    return sizes[index]


def reshaped(data: NodeValue, shape: Listed, allowzero: int = 0) -> Type:
    """The result of Reshape."""
    sizes = None if data.dims is None else sizes_of(data)
    target = _target(sizes, entries(shape), allowzero)
    stated = [size for size in target if size is not None]
    if sizes is None or len(target) - len(stated) > 1:
        return with_dims(data, target)
    dims = stated
    if len(stated) < len(target):
        rest = _left_over(sizes, stated)
        dims = [rest if size is None else size for size in target]
    is_fixed = all_numbers([*sizes, *dims]) is not None
    if is_fixed and product(sizes) != product(dims):
        raise GraphError(f"cannot reshape {data.type} to {list(entries(shape))}")
    return with_dims(data, dims)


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
    listed = () if axes is None else entries(axes)
    if not listed and noop_with_empty_axes:
        return data.type
    if not listed and not keepdims:
        return with_dims(data, [])
    dims = dims_of(data)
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
    return with_dims(input, [batch, depth // block**2, height * block, width * block])


def to_depth(input: NodeValue, block: int) -> Type:
    """The result of SpaceToDepth."""
    batch, depth, height, width = sizes_of(input, 4)
    return with_dims(input, [batch, depth * block**2, height // block, width // block])
