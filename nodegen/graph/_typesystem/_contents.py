"""The elements of small integer tensors, which types are computed from."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from ..._spec import ElemKind
from ._dims import NAMELESS, exceeds
from ._partial import NotKnown, Ratio, Symbol, as_dim, is_multiple, is_size
from ._payload import Array
from ._types import Dim, Formula, Label, Size

MOST_ELEMENTS = 64

_INTEGERS: dict[ElemKind | None, range] = {ElemKind.BOOL: range(2)}
for _bits in (8, 16, 32, 64):
    _INTEGERS[ElemKind(f"int{_bits}")] = range(-(1 << _bits - 1), 1 << _bits - 1)
    _INTEGERS[ElemKind(f"uint{_bits}")] = range(1 << _bits)

# The integers that each kind holds exactly. A literal has no kind yet.
_RANGES: dict[ElemKind | None, range] = {
    **_INTEGERS,
    ElemKind.FLOAT32: range(-(1 << 24), 1 << 24),
    ElemKind.FLOAT64: range(-(1 << 53), 1 << 53),
    None: _INTEGERS[ElemKind.INT64],
}
# The kinds that are taken to hold any size.
_WIDE = {ElemKind.INT32, ElemKind.INT64, ElemKind.FLOAT32, ElemKind.FLOAT64, None}


class Quotient(str):
    """An element of a float tensor that need not be whole, kept until it is rounded."""

    top: int | str
    bottom: int | str


def _quotient(top: Dim, bottom: Dim) -> Quotient | None:
    if top is None or bottom is None:
        return None
    quotient = Quotient(f"({top})/({bottom})")
    quotient.top, quotient.bottom = top, bottom
    return quotient


def known_values(content: tuple[Dim, ...] | None) -> tuple[Any, ...]:
    """Does what `known` does for the elements of a tensor, which may be negative."""
    if content is None:
        raise NotKnown
    return tuple([item if type(item) is int else _element(item) for item in content])


def _element(item: Dim) -> float | Symbol:
    if isinstance(item, int):
        return item
    if isinstance(item, Quotient):
        return _element(item.top) / _element(item.bottom)
    return Symbol(item, is_size=isinstance(item, Size | Label))


def as_content(items: Iterable[object]) -> tuple[Dim, ...]:
    """The inverse of `known_values`. It takes dims too."""
    return tuple([item if type(item) is int else _stored(item) for item in items])


def _stored(item: object) -> Dim:
    if isinstance(item, str):
        return None if item == NAMELESS else item
    if isinstance(item, float) and math.isfinite(item):
        return _quotient(*item.as_integer_ratio())
    if isinstance(item, Ratio):
        if not is_multiple(item.top, item.bottom):
            return _quotient(as_dim(item.top), as_dim(item.bottom))
        item = math.floor(item)
    dim = as_dim(item)
    if isinstance(dim, Formula) and is_size(item) and not exceeds(dim, 0):
        return Size(dim)
    return dim


def is_integer(kind: ElemKind | None) -> bool:
    """Whether the elements are plain integers or bools."""
    return kind in _INTEGERS


def array_content(array: Array | None) -> tuple[int, ...] | None:
    """The elements of a small integer array."""
    if array is None or array.dtype.kind not in "biu" or array.size > MOST_ELEMENTS:
        return None
    return tuple(map(int, array.ravel().tolist()))


def _fitted(item: Dim, kind: ElemKind | None) -> Dim:
    if isinstance(item, int):
        fits = item in _RANGES[kind]
    elif isinstance(item, Quotient):
        fits = kind in (ElemKind.FLOAT32, ElemKind.FLOAT64)
    else:
        fits = kind in _WIDE
    if not fits:
        return None
    return item


def fitted(
    items: Iterable[object], kind: ElemKind | None, size: int
) -> tuple[Dim, ...] | None:
    """`items` as the content of a tensor, with None for each that it could not hold."""
    content = as_content(items)
    if kind not in _RANGES or len(content) != size:
        return None
    content = tuple([_fitted(item, kind) for item in content])
    if size and content.count(None) == size:
        return None
    return content
