"""The type of ONNX's Reshape, in whose shape 0 copies a dim and -1 takes the rest.

A computed entry may be 0 for an empty input, and then it too copies a dim.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import GraphError, NodeValue, Type
from ..graph._internal import Symbol, is_at_least, is_zero_with, require_positive
from ..graph.abi import minimum
from ..graph.helpers import with_dims
from .onnx_operand_types import (
    Listed,
    Number,
    all_numbers,
    entries,
    is_counted_up,
    product,
    sizes_of,
)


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


def _copied(sizes: Sequence[Number] | None, index: int) -> Number:
    if sizes is None:
        return Symbol()
    if index >= len(sizes):
        raise GraphError(f"the shape copies dim {index}, which the input lacks")
    return sizes[index]


def _computed(entry: Symbol, sizes: Sequence[Number] | None, index: int) -> Number:
    """The dim for an entry that is not negative."""
    if is_at_least(entry, 1) or (sizes is not None and index >= len(sizes)):
        return entry
    copied = _copied(sizes, index)
    if _is_same(entry, copied) or is_zero_with(copied, entry):
        return entry
    dim: Number = entry + copied * (1 - minimum(entry, 1))
    return dim


def _stated(
    sizes: Sequence[Number] | None, shape: Sequence[Number], allowzero: int
) -> list[Number | None]:
    """The dims that a shape is sure to state, with None for an entry that may be -1."""
    numbers = [entry for entry in shape if isinstance(entry, int)]
    if numbers.count(-1) > 1 or min(numbers, default=0) < -1:
        raise GraphError(f"{list(shape)} is not a shape")
    dims: list[Number | None] = []
    for index, entry in enumerate(shape):
        if isinstance(entry, int):
            if entry == 0 and not allowzero:
                entry = _copied(sizes, index)
            dims.append(None if isinstance(entry, int) and entry == -1 else entry)
        # There cannot be a second -1.
        elif entry.name and (-1 in numbers or is_counted_up(entry)):
            dims.append(entry if allowzero else _computed(entry, sizes, index))
        else:
            dims.append(None)
    return dims


def reshaped(data: NodeValue, shape: Listed, allowzero: int = 0) -> Type:
    """The result of Reshape."""
    sizes = None if data.dims is None else sizes_of(data)
    listed = entries(shape)
    stated = _stated(sizes, listed, allowzero)
    if not allowzero and any(_is_same(entry, -1) for entry in listed):
        # Beside a dim that is 0, -1 is an error. That may settle the other entries.
        for size in stated:
            require_positive(size)
        stated = _stated(sizes, listed, allowzero)
    dims = [size for size in stated if size is not None]
    if sizes is None or len(stated) - len(dims) > 1:
        return with_dims(data, stated)
    if len(dims) < len(stated):
        # Beside a dim that is 0, an entry that is not known could be anything.
        is_rest = isinstance(listed[[size is None for size in stated].index(True)], int)
        if not (is_rest or all(is_at_least(size, 1) for size in dims)):
            return with_dims(data, stated)
        rest = _left_over(sizes, dims)
        dims = [rest if size is None else size for size in stated]
    is_fixed = all_numbers([*sizes, *dims]) is not None
    if is_fixed and product(sizes) != product(dims):
        raise GraphError(f"cannot reshape {data.type} to {list(listed)}")
    return with_dims(data, dims)
