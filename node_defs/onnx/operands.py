"""Reads operands and axes, for the types and the rules of every family.

A type rule raises NotKnown where it cannot tell, and GraphError only for a node that is
surely invalid. The content of a small tensor is its elements, flat and in row-major order.
"""

from __future__ import annotations

import itertools
import math
import operator
import struct
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, TypeAlias

from nodegen.graph import ElemKind, GraphError, NodeValue, Type
from nodegen.graph.abi import known_values
from nodegen.graph.dims import (
    Dim,
    NotKnown,
    Symbol,
    is_at_least,
    is_same_dim,
    known,
    maximum,
)
from nodegen.graph.helpers import constant_value, is_constant, shape_value
from nodegen.graph.queries import (
    as_content,
    held_content,
    is_result_of,
    small_array,
    weight_fill,
)

Number: TypeAlias = int | Symbol
# A list of integers, as a member in older opsets and as an input in newer ones.
IntList: TypeAlias = NodeValue | Sequence[int]

FLOATS = (ElemKind.FLOAT16, ElemKind.FLOAT32, ElemKind.FLOAT64)
HALVES = (ElemKind.FLOAT16, ElemKind.BFLOAT16)
_MOST_ELEMENTS = 4096


# Dims and elements


def dims_of(value: NodeValue) -> tuple[Dim, ...]:
    """The dims as they are stored, to copy or to compare."""
    dims: tuple[Dim, ...] | None = value.dims
    if dims is None:
        raise NotKnown
    return dims


def sizes_of(value: NodeValue, rank: int | None = None) -> list[Number]:
    """The dims, to compute with. With `rank`, the value must have that many."""
    dims = value.dims
    if rank is not None:
        if dims is None:
            dims = (None,) * rank
        if len(dims) != rank:
            raise GraphError(f"expected an operand of rank {rank}, not {value.type}")
    return list(known(dims))


def fixed_dims(value: NodeValue) -> tuple[int, ...]:
    """The dims, if all are numbers."""
    dims: tuple[int, ...] = value.dims
    if dims is None or not all(type(dim) is int for dim in dims):
        raise NotKnown
    return dims


def _constant_items(value: NodeValue) -> list[int | float] | None:
    if not is_constant(value):
        return None
    try:
        array = constant_value(value)
    except (OSError, ValueError):
        # The file with its data is gone, which is no fault of the node.
        return None
    if array.dtype.kind not in "biuf":
        return None
    return [int_if_whole(item) for item in array.ravel().tolist()]


def content_of(value: NodeValue) -> tuple[Dim, ...]:
    """The elements of a small tensor, with None for each that is not known."""
    dims = fixed_dims(value)
    content = held_content(value)
    if content is not None:
        return content
    # Rules walk along each axis, even of an empty tensor.
    if math.prod(filter(None, dims)) > _MOST_ELEMENTS:
        raise NotKnown
    return as_content(_constant_items(value) or [None] * math.prod(dims))


def elements_of(value: NodeValue) -> Sequence[Number | float]:
    """The elements of a small tensor, to compute with."""
    return known_values(content_of(value))


def integers_of(listed: IntList) -> Sequence[Number]:
    """The integers in a list, to compute with."""
    if not isinstance(listed, NodeValue):
        return listed
    return [
        Symbol() if isinstance(item, float) else item for item in elements_of(listed)
    ]


def scalar_of(value: NodeValue) -> Number | float:
    """The one element of a tensor."""
    if value.dims is None or not all(type(dim) is int for dim in value.dims):
        return Symbol()
    if math.prod(value.dims) != 1:
        raise GraphError(f"expected one element, not {value.type}")
    return elements_of(value)[0]


def count_of(value: NodeValue) -> Number:
    """The count that a tensor of one element holds."""
    count = scalar_of(value)
    if isinstance(count, float):
        return int(count)
    return count


def as_ints(items: Sequence[Number]) -> list[int] | None:
    """The items, if none is named or unknown."""
    numbers = [item for item in items if isinstance(item, int)]
    if len(numbers) != len(items):
        return None
    return numbers


def int_if_whole(number: float) -> float:
    """The number as an int, if it is one."""
    if isinstance(number, int) or number.is_integer():
        return int(number)
    return number


def round_to_float32(number: float) -> float:
    """The nearest number that 32 bits hold."""
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded


# Checks


def normalize_axis(axis: int, rank: int) -> int:
    """An axis, counted from the front."""
    if not -rank <= axis < rank:
        raise GraphError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def normalize_axes(axes: Iterable[int], rank: int) -> list[int]:
    """As `normalize_axis`, for axes that must differ."""
    found = [normalize_axis(axis, rank) for axis in axes]
    if len(set(found)) != len(found):
        raise GraphError(f"an axis is repeated in {found}")
    return found


def check_axis(value: NodeValue, axis: int) -> Type:
    """The type of a value that must have this axis."""
    if value.dims is not None:
        normalize_axis(axis, len(value.dims))
    return value.type


def check_rank(value: NodeValue, least: int, most: float = math.inf) -> Type:
    """The type of a value whose rank must lie within these bounds."""
    if value.dims is not None and not least <= len(value.dims) <= most:
        raise GraphError(f"an operand of rank {len(value.dims)} does not fit here")
    return value.type


def check_count(name: str, items: Sequence[object], count: int) -> None:
    """Raises GraphError unless there are `count` items."""
    if len(items) != count:
        raise GraphError(f"expected {count} {name}, not {len(items)}")


def unify(a: Number, b: Number) -> Number:
    """The better known of two sizes that are equal in any valid graph."""
    if isinstance(a, int) and isinstance(b, int) and a != b:
        raise GraphError(f"the dims {a} and {b} must be equal")
    if isinstance(a, int) or isinstance(b, int):
        return a if isinstance(a, int) else b
    return b if a.name is None or (b.name and len(b.name) < len(a.name)) else a


# Arithmetic on sizes


def is_nonnegative(index: Number) -> bool:
    """Whether a computed index is surely not negative."""
    return is_at_least(index, 0)


def is_negative(index: Number) -> bool:
    """Whether a computed index is surely negative."""
    return is_at_least(-1, index)


def ceil_div(size: Number, divisor: Number) -> Number:
    """The quotient, rounded up. The divisor is positive."""
    return (size + divisor - 1) // divisor


def exact_div(size: Number, parts: int) -> Number:
    """The size of each of that many equal parts."""
    if parts < 1 or (isinstance(size, int) and size % parts):
        raise GraphError(f"cannot divide {size} into {parts} equal parts")
    return size // parts


def count_steps(distance: Number, step: Number) -> Number:
    """How many positive steps start within `distance`, which may be negative."""
    count: Number = maximum(ceil_div(distance, step), 0)
    return count


def product_of(sizes: Sequence[Number]) -> Number:
    """The product of sizes. A lone size is kept as it is, whatever its name."""
    factors = [size for size in sizes if isinstance(size, Symbol) or size != 1]
    if not factors:
        return 1
    return reduce(operator.mul, factors)


# Places in a content


def strides_of(dims: Sequence[int]) -> list[int]:
    """How far apart neighbours lie along each axis."""
    return [math.prod(dims[axis + 1 :]) for axis in range(len(dims))]


def flat_indices(dims: Sequence[int], indices: Sequence[Iterable[int]]) -> list[int]:
    """The flat position of each combination of one index per axis."""
    offsets = [
        [index * stride for index in along]
        for along, stride in zip(indices, strides_of(dims), strict=True)
    ]
    return [sum(combination) for combination in itertools.product(*offsets)]


def broadcast_indices(value: NodeValue, result: NodeValue) -> Sequence[int]:
    """For each element of `result`, the one of `value` that is broadcast or tiled to it."""
    dims, wanted = fixed_dims(value), fixed_dims(result)
    if dims == wanted:
        return range(math.prod(dims))
    dims = (1,) * (len(wanted) - len(dims)) + dims
    pairs = zip(dims, wanted, strict=True)
    return flat_indices(dims, [[i % dim for i in range(count)] for dim, count in pairs])


def take(value: NodeValue, indices: Sequence[Iterable[int]]) -> list[Dim]:
    """The elements at each combination of one index per axis."""
    content = content_of(value)
    return [content[place] for place in flat_indices(fixed_dims(value), indices)]


def take_along(value: NodeValue, axis: int, chosen: Iterable[int]) -> list[Dim]:
    """The elements at these indices along one axis."""
    indices: list[Iterable[int]] = [range(dim) for dim in fixed_dims(value)]
    indices[axis] = chosen
    return take(value, indices)


# What simplifying rules ask. In doubt, the answer is no, or None


def number(value: NodeValue | None) -> float | None:
    """The one element of a constant."""
    if value is None or value.dims is None or any(dim != 1 for dim in value.dims):
        return None
    array = small_array(value)
    return None if array is None else array.item()


def integers(value: NodeValue | Sequence[int] | None) -> list[int] | None:
    """A member's list, or an input's if each of its elements is a known number."""
    if not isinstance(value, NodeValue):
        return None if value is None else list(value)
    content = shape_value(value)
    if content is None or not all(type(item) is int for item in content):
        return None
    return [item for item in content if isinstance(item, int)]


def known_axes(axes: IntList | None, rank: int | None) -> list[int] | None:
    """The axes, counted from the front, if all are known and in range."""
    numbers = integers(axes)
    if numbers is None or rank is None:
        return numbers if numbers and min(numbers) >= 0 else None
    if not all(-rank <= axis < rank for axis in numbers):
        return None
    return [axis % rank for axis in numbers]


def fill_value(value: NodeValue) -> Any:
    """The one number that fills a value, also if it was too large to be folded."""
    while is_result_of(value, "Expand") and (source := value.node.inputs[0]):
        value = source
    if is_result_of(value, "ConstantOfShape"):
        array = value.node.value  # type: ignore[attr-defined]
        return 0 if array is None else array.item()
    return weight_fill(value)


def same_dims(a: NodeValue, b: NodeValue) -> bool:
    """Whether two values are sure to have one shape."""
    ours, theirs = a.dims, b.dims
    return ours is not None and ours == theirs and all(map(is_same_dim, ours, theirs))


def fits_into(small: NodeValue, large: NodeValue) -> bool:
    """Whether broadcasting the two surely gives the shape of `large`."""
    if small.dims == ():
        return True
    if small.dims is None or large.dims is None or len(small.dims) > len(large.dims):
        return False
    pairs = zip(reversed(small.dims), reversed(large.dims), strict=False)
    return all(a == 1 or is_same_dim(a, b) for a, b in pairs)


def is_empty(value: NodeValue) -> bool:
    """Whether the value surely has no elements."""
    return 0 in (value.dims or ())


def is_read_once(*values: NodeValue) -> bool:
    """Whether each value goes when its one reader does."""
    return all(value.num_uses == 1 for value in values)


def is_dequantised(value: NodeValue) -> bool:
    """Whether it is dequantised, so that runtimes round its reader's bias to an integer."""
    return is_result_of(value, "DequantizeLinear")


def is_sole_result(value: NodeValue) -> bool:
    """Whether the value's node omits all its other results."""
    return sum(result is not None for result in value.node.results) == 1


def is_only_use(value: NodeValue) -> bool:
    """Whether one reader of this result is all that its node runs for."""
    return sum(result.num_uses for result in value.node.results if result) == 1
