"""The elements of small integer tensors, which types are computed from."""

from __future__ import annotations

from collections.abc import Iterable

from ..._spec import ElemKind
from ._partial import as_content
from ._payload import Array
from ._types import Dim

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


def is_integer(kind: ElemKind | None) -> bool:
    """Whether the elements are plain integers or bools."""
    return kind in _INTEGERS


def array_content(array: Array | None) -> tuple[int, ...] | None:
    """The elements of a small integer array."""
    if array is None or array.dtype.kind not in "biu" or array.size > MOST_ELEMENTS:
        return None
    return tuple(map(int, array.ravel().tolist()))


def _fitted(item: Dim, kind: ElemKind | None) -> Dim:
    fits = item in _RANGES[kind] if isinstance(item, int) else kind in _WIDE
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
