"""Combines and compares what two sources say of one value's type."""

from __future__ import annotations

from dataclasses import replace

from ._dims import NAMELESS, is_identifier
from ._types import (
    Dim,
    Label,
    MapType,
    OptionalType,
    SequenceType,
    SparseTensorType,
    TensorType,
    Type,
    UnknownType,
    dims_agree,
)

_Container = SequenceType | OptionalType | MapType
_Tensor = TensorType | SparseTensorType

# What exporters write for a dim of which they know nothing.
_STAND_INS = (NAMELESS, "None", "-1", "*")


def has_rank(type: Type) -> bool:
    """For a container, whether its elements have."""
    if isinstance(type, _Container):
        return has_rank(type.element)
    return type.dims is not None


def is_precise(type: Type) -> bool:
    """Whether this is a tensor with a known kind, and a number or a name for each dim."""
    dims = type.dims
    if dims is None or type.elem_kind is None:
        return False
    return None not in dims and NAMELESS not in dims


def _better_dim(first: Dim, second: Dim) -> Dim:
    if isinstance(first, int):
        return first
    if isinstance(second, int) or first is None:
        return second
    return first


def _merged_dims(first: Type, second: Type) -> tuple[Dim, ...] | None:
    dims: tuple[Dim, ...] | None = first.dims
    if dims is None:
        dims = second.dims
    elif second.dims is not None and dims_agree(first, second):
        dims = tuple(map(_better_dim, dims, second.dims))
    return dims


def merged(first: Type, second: Type) -> Type:
    """All that `first` says, and what `second` adds. A number wins over a name."""
    if isinstance(first, UnknownType) or first == second:
        return second
    if type(first) is not type(second):
        return first
    if isinstance(first, _Container) and isinstance(second, _Container):
        return replace(first, element=merged(first.element, second.element))
    dims = _merged_dims(first, second)
    if isinstance(first, _Tensor) and first.elem_kind is None:
        first = second
    if isinstance(first, _Tensor) and dims != first.dims:
        return replace(first, dims=dims)
    return first


def without_dims(type: Type) -> Type:
    """Only what the type says of the elements."""
    if isinstance(type, _Container):
        return replace(type, element=without_dims(type.element))
    if isinstance(type, TensorType):
        return TensorType(type.elem_kind, None, type.scale, type.offset)
    if isinstance(type, SparseTensorType):
        return SparseTensorType(type.elem_kind, None)
    return type


def with_unknown_dims(type: Type) -> Type:
    """The same type, of whose dims only the number is known."""
    if not isinstance(type, TensorType) or type.dims is None:
        return without_dims(type)
    return TensorType(type.elem_kind, [None] * type.rank, type.scale, type.offset)


def _dims_refine(full: Type, partial: Type) -> bool:
    if partial.dims is None:
        return True
    if full.rank != partial.rank:
        return False
    pairs = zip(full.dims, partial.dims, strict=True)
    return all(part in (None, NAMELESS, dim) for dim, part in pairs)


def refines(full: Type, partial: Type) -> bool:
    """Whether `full` says all that `partial` does."""
    if full is partial or isinstance(partial, UnknownType):
        return True
    if type(full) is not type(partial):
        return False
    for facet in ("elem_kind", "scale", "offset", "strides", "key"):
        if getattr(partial, facet, None) not in (None, getattr(full, facet, None)):
            return False
    if isinstance(full, _Container) and isinstance(partial, _Container):
        return refines(full.element, partial.element)
    return _dims_refine(full, partial)


def _labelled(dim: Dim) -> Dim:
    if dim in _STAND_INS:
        return None
    if isinstance(dim, str) and not is_identifier(dim) and type(dim) is not Label:
        return Label(dim)
    return dim


def as_input(type: Type) -> Type:
    """The same type, in which no name is taken for an expression.

    The items of a sequence may differ in a dim, even if it has a name.
    """
    if isinstance(type, SequenceType) and isinstance(item := type.element, _Tensor):
        dims = item.dims and tuple(d if isinstance(d, int) else None for d in item.dims)
        return replace(type, element=replace(item, dims=dims))
    if isinstance(type, _Container):
        return replace(type, element=as_input(type.element))
    if isinstance(type, _Tensor) and type.dims is not None:
        dims = tuple(map(_labelled, type.dims))
        if any(new is not old for new, old in zip(dims, type.dims, strict=True)):
            return replace(type, dims=dims)
    return type


def without_nameless(type: Type) -> Type:
    """The same type, with None for each dim that is called "?"."""
    if isinstance(type, _Tensor) and type.dims and NAMELESS in type.dims:
        dims = [None if dim == NAMELESS else dim for dim in type.dims]
        return replace(type, dims=dims)
    return type
