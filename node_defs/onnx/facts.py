"""What the simplifying rules of every family ask about values. In doubt, the answer is no."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nodegen.graph import ElemKind, NodeValue
from nodegen.graph.dims import is_same_dim
from nodegen.graph.helpers import shape_value
from nodegen.graph.queries import is_result_of, small_array, weight_fill

from .operands import IntList

FLOATS = (ElemKind.FLOAT16, ElemKind.FLOAT32, ElemKind.FLOAT64)
HALVES = (ElemKind.FLOAT16, ElemKind.BFLOAT16)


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
