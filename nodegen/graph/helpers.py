"""The functions that expressions in definitions may call without an import.

Each takes values, nodes or types alike, and gives up gracefully: what cannot be known
comes out as an unknown dim, rank or type.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache

from .._spec import ElemKind
from ._clone import inline_body
from ._inference._access import whole_content
from ._ir._ledger import clock
from ._ir._node import Operand
from ._ir._storage import constant_value, is_constant, uniform_value
from ._ir._value import NodeValue, checked_value
from ._rules import literal
from ._typesystem._dims import broadcast_dim
from ._typesystem._errors import GraphError
from ._typesystem._types import UNKNOWN, Dim, OpenDim, TensorType, Type

__all__ = [
    "ElemKind",
    "broadcast",
    "constant_value",
    "inline_body",
    "is_constant",
    "literal",
    "matmul",
    "max_dim_other_than_batch",
    "shape_value",
    "tensor",
    "uniform_value",
    "unknown",
    "with_dims",
]


def _type_of(item: Operand | Type) -> Type:
    if type(item) is NodeValue:
        return item.type
    if isinstance(item, Type):
        return item
    return checked_value(item).type


def unknown() -> Type:
    """Returns the type of a value of which nothing is known."""
    return UNKNOWN


def tensor(
    elem_kind: ElemKind | str | None,
    dims: Iterable[Dim | OpenDim] | None = None,
    scale: float | None = None,
    offset: int | None = None,
) -> Type:
    """Makes a tensor type. The element kind may be given by name, as in `"float32"`."""
    if elem_kind is None and dims is None:
        return UNKNOWN
    kind = None if elem_kind is None else ElemKind(elem_kind)
    return TensorType(kind, dims, scale, offset)


def with_dims(like: Operand | Type, dims: Iterable[Dim | OpenDim] | None) -> Type:
    """Returns a type with these dims, and the element kind, scale and offset of `like`."""
    type = _type_of(like)
    return tensor(type.elem_kind, dims, type.scale, type.offset)


def _broadcast_dims(a: Sequence[Dim], b: Sequence[Dim]) -> tuple[Dim, ...]:
    rank = max(len(a), len(b))
    padded = [(1,) * (rank - len(dims)) + tuple(dims) for dims in (a, b)]
    try:
        return tuple(map(broadcast_dim, *padded))
    except ValueError:
        raise GraphError(f"cannot broadcast {list(a)} with {list(b)}") from None


def _broadcast_types(a: Type, b: Type) -> Type:
    dims = None
    if a.dims is not None and b.dims is not None:
        is_suffix = a.dims[len(a.dims) - len(b.dims) :] == b.dims  # as a bias is
        dims = a.dims if is_suffix else _broadcast_dims(a.dims, b.dims)
    if a.elem_kind is None:
        return with_dims(b, dims)
    if dims == a.dims:
        return a
    return with_dims(a, dims)


def broadcast(first: Operand | Type, *others: Operand | Type | None) -> Type:
    """Returns the type of an element-wise result, by numpy's broadcasting rule.

    It has the element kind of the first argument.
    """
    # Constructors call this for most nodes, so it spares the calls of `type` there.
    now = clock.now
    is_fresh = type(first) is NodeValue and first.node._derived is now
    result = first._type if is_fresh else _type_of(first)  # type: ignore[union-attr]
    for other in others:
        if (
            type(other) is NodeValue
            and other._type is result
            and other.node._derived is now
        ):
            continue
        if other is not None and (theirs := _type_of(other)) is not result:
            result = _broadcast_types(result, theirs)
    return result


def matmul(lhs: Operand | Type, rhs: Operand | Type) -> Type:
    """Returns the type of a matrix product, by numpy's rule."""
    return _product_type(_type_of(lhs), _type_of(rhs))


@lru_cache(maxsize=1024)
def _product_type(a: Type, b: Type) -> Type:
    like = b if a.elem_kind is None else a
    if a.dims is None or b.dims is None:
        return with_dims(like, None)
    inner = a.dims[-1:] + (b.dims[-2:-1] or b.dims)
    if len(inner) != 2 or (
        all(isinstance(d, int) for d in inner) and inner[0] != inner[1]
    ):
        raise GraphError(f"cannot multiply {a} by {b}")
    columns = b.dims[-1:] if len(b.dims) > 1 else ()
    batch = _broadcast_dims(a.dims[:-2], b.dims[:-2])
    return with_dims(like, batch + a.dims[-2:-1] + columns)


def shape_value(value: Operand | None) -> tuple[Dim, ...] | None:
    """Returns the elements of a small integer tensor as dims, or None if unknown."""
    if value is None:
        return None
    return whole_content(checked_value(value))


def max_dim_other_than_batch(dims: Sequence[int]) -> int:
    """Returns the index of the largest dim after dim 0; of several, the first."""
    if len(dims) < 2 or not all(isinstance(dim, int) for dim in dims[1:]):
        raise GraphError(
            f"expected a batch dim and then at least one number, not {dims}"
        )
    return max(range(1, len(dims)), key=dims.__getitem__)
