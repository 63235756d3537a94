"""The type of ONNX's Reshape, in whose shape 0 copies a dim and -1 takes the rest.

To tell a computed entry from those two, each name counts as at least 1.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import GraphError, NodeValue, Type
from ..graph._internal import Symbol, is_at_least, is_multiple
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

_LARGE = 1 << 16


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


def _is_literal(entry: Symbol, sizes: Sequence[Number] | None, index: int) -> bool:
    """Whether an entry that is not negative is the dim, although 0 would copy one."""
    if is_at_least(entry, 1, least=1):
        return True
    if sizes is None:
        return False
    if index >= len(sizes) or _is_same(entry, sizes[index]):
        return True
    # Then it is 0 only for an empty input.
    return is_multiple(product(sizes), entry)


def _copied(sizes: Sequence[Number] | None, index: int) -> Number:
    if sizes is None:
        return Symbol()
    if index >= len(sizes):
        raise GraphError(f"the shape copies dim {index}, which the input lacks")
    return sizes[index]


def _stated(
    sizes: Sequence[Number] | None, shape: Sequence[Number], allowzero: int
) -> list[Number | None]:
    """The dims that a shape is sure to state, with None for the others."""
    numbers = [entry for entry in shape if isinstance(entry, int)]
    if numbers.count(-1) > 1 or min(numbers, default=0) < -1:
        raise GraphError(f"{list(shape)} is not a shape")
    dims: list[Number | None] = []
    for index, entry in enumerate(shape):
        if isinstance(entry, Symbol):
            # There cannot be a second -1.
            is_size = entry.name and (-1 in numbers or is_counted_up(entry))
            is_dim = is_size and (allowzero or _is_literal(entry, sizes, index))
            dims.append(entry if is_dim else None)
        elif entry == 0 and not allowzero:
            dims.append(_copied(sizes, index))
        else:
            dims.append(None if entry == -1 else entry)
    return dims


def _grows(entry: Number) -> bool:
    """Whether it is 0 only for small inputs, as `h//7` is."""
    return is_counted_up(entry) and is_at_least(entry, 1, least=_LARGE)


def reshaped(data: NodeValue, shape: Listed, allowzero: int = 0) -> Type:
    """The result of Reshape."""
    sizes = None if data.dims is None else sizes_of(data)
    listed = entries(shape)
    stated = _stated(sizes, listed, allowzero)
    dims = [size for size in stated if size is not None]
    if sizes is None or len(stated) - len(dims) > 1:
        # With no -1 to make up for it, copying a dim would change the element count.
        if all(map(_grows, listed)):
            return with_dims(data, listed)
        return with_dims(data, stated)
    if len(dims) < len(stated):
        rest = _left_over(sizes, dims)
        dims = [rest if size is None else size for size in stated]
    is_fixed = all_numbers([*sizes, *dims]) is not None
    if is_fixed and product(sizes) != product(dims):
        raise GraphError(f"cannot reshape {data.type} to {list(listed)}")
    return with_dims(data, dims)
