"""Follows the elements of small tensors through the ONNX nodes that compute with them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias, cast

from ..graph import ElemKind, NodeValue
from ..graph._internal import NotKnown, Ratio, Symbol, is_multiple
from ..graph.abi import maximum, minimum
from .onnx_content_types import places, repeats
from .onnx_operand_types import (
    Listed,
    Number,
    all_numbers,
    as_float32,
    divided_up,
    entries,
    fixed_dims,
    is_counted_back,
    is_counted_up,
    only,
    reals,
    whole,
)

Real: TypeAlias = Number | float
Operation: TypeAlias = Callable[..., object]

_LARGEST_POWER = 64


def _element(
    operation: Operation, arguments: Sequence[object], result: NodeValue
) -> Real | None:
    try:
        found = operation(*arguments)
        if isinstance(found, float) and result.elem_kind is ElemKind.FLOAT32:
            found = as_float32(found)
    except (NotKnown, ArithmeticError, ValueError):
        return None
    if isinstance(found, int | float):
        return whole(found)
    if isinstance(found, Symbol):
        return found
    return None


def each(
    operation: Operation, result: NodeValue, *operands: NodeValue
) -> list[Real | None]:
    """The elements of `result`, each from those of the operands that broadcast to it."""
    columns = []
    for operand in operands:
        items = reals(operand)
        columns.append([items[place] for place in repeats(operand, result)])
    return [_element(operation, row, result) for row in zip(*columns, strict=True)]


def folded(
    operation: Operation,
    result: NodeValue,
    data: NodeValue,
    axes: Listed | None,
    noop_with_empty_axes: int = 0,
) -> list[Real | None] | None:
    """The elements after a reduction, whose operation takes two elements."""
    dims, items = fixed_dims(data), entries(data)
    listed = all_numbers(() if axes is None else entries(axes))
    if listed is None or not items:
        return None
    gone = {axis % len(dims) for axis in listed}
    if not gone and not noop_with_empty_axes:
        gone = set(range(len(dims)))
    kept = [range(1 if axis in gone else dim) for axis, dim in enumerate(dims)]
    group = [range(dim if axis in gone else 1) for axis, dim in enumerate(dims)]
    offsets = places(dims, group)
    return [
        _element(reduce, [operation, [items[first + i] for i in offsets]], result)
        for first in places(dims, kept)
    ]


def counted_from(
    start: NodeValue, delta: NodeValue, result: NodeValue
) -> list[Number] | None:
    """The elements of Range."""
    first, step = only(start), only(delta)
    if isinstance(first, float) or isinstance(step, float):
        return None
    return [first + step * index for index in range(fixed_dims(result)[0])]


def _is_real(value: NodeValue) -> bool:
    if value.elem_kind is None:
        raise NotKnown
    return "float" in value.elem_kind.value


def converted(input: NodeValue, result: NodeValue) -> list[Real | None]:
    """The elements after Cast."""
    if result.elem_kind is ElemKind.BOOL:
        return each(bool, result, input)
    if _is_real(result):
        return each(lambda item: item, result, input)
    return each(_toward_zero, result, input)


def _toward_zero(item: Real) -> Number:
    if isinstance(item, Ratio):
        return _truncated(cast(Number, item.top), cast(Number, item.bottom))
    if isinstance(item, float):
        return int(item)
    return item


def _truncated(a: Number, b: Number) -> Number:
    """`a / b`, rounded toward zero."""
    if is_multiple(a, b):
        return a // b
    if is_counted_back(b):
        return -_truncated(a, -b)
    if not is_counted_up(b):
        raise NotKnown
    if is_counted_up(a):
        return a // b
    ceiling = 0 if is_counted_up(a + b - 1) else minimum(divided_up(a, b), 0)
    quotient: Number = maximum(a // b, ceiling)
    return quotient


def quotients(result: NodeValue, a: NodeValue, b: NodeValue) -> list[Real | None]:
    """The elements after Div."""
    return each(operator.truediv if _is_real(result) else _truncated, result, a, b)


def truncated_remainder(a: Real, b: Real) -> Real:
    """The remainder with the sign of `a`."""
    if isinstance(a, float) or isinstance(b, float):
        raise NotKnown
    return a - b * _truncated(a, b)


def power(base: Real, exponent: Real) -> Real:
    """`base ** exponent`, unless that would be huge, or rounded in a runtime's own way."""
    if isinstance(exponent, Symbol) or abs(exponent) > _LARGEST_POWER:
        raise NotKnown
    found = base**exponent
    if isinstance(found, float) and not found.is_integer():
        raise NotKnown
    return found


def root(item: Real) -> Real:
    """An element of Sqrt."""
    if isinstance(item, Symbol):
        raise NotKnown
    return math.sqrt(item)


def rounded(item: Real) -> Real:
    """An element of Round."""
    if isinstance(item, Ratio):
        raise NotKnown
    if isinstance(item, Symbol):
        return item
    return round(item)


def rectified(item: Real) -> object:
    """An element of Relu."""
    return maximum(item, 0)


def chosen(condition: Number, a: Real, b: Real) -> Real:
    """An element of Where."""
    if isinstance(condition, Symbol) and a == b:
        return a
    return a if condition else b


def least(*items: Real) -> object:
    """An element of Min."""
    return reduce(minimum, items)


def greatest(*items: Real) -> object:
    """An element of Max."""
    return reduce(maximum, items)


def clipped(
    result: NodeValue, input: NodeValue, low: NodeValue | None, high: NodeValue | None
) -> list[Real | None]:
    """The elements after Clip."""

    def clip(item: Real) -> Real:
        if low is not None:
            item = maximum(item, only(low))
        if high is not None:
            item = minimum(item, only(high))
        return item

    return each(clip, result, input)
