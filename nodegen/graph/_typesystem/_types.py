"""The types of values, and how two of them compare. All are immutable and hashable."""

from __future__ import annotations

import keyword
import operator
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from ..._spec import ElemKind
from ._errors import ArgumentError

Dim: TypeAlias = int | str | None
"""The size of one axis: a number, a name, or None if it is unknown."""


class Type:
    """The base of all types.

    The properties are None where they are unknown or do not apply. They are
    annotated with `| Any`, so that code which knows better need not narrow.
    """

    __slots__ = ()

    @property
    def elem_kind(self) -> ElemKind | Any:
        """The kind of a tensor's elements."""
        return None

    @property
    def dims(self) -> tuple[Any, ...] | Any:
        """A tensor's sizes. Each is an int, a name, or None if it is unknown."""
        return None

    @property
    def rank(self) -> int | Any:
        """The number of dims."""
        if self.dims is None:
            return None
        return len(self.dims)

    @property
    def scale(self) -> float | Any:
        """The step between the values of a quantised tensor."""
        return None

    @property
    def offset(self) -> int | Any:
        """The number that stands for zero in a quantised tensor."""
        return None

    @property
    def _has_details(self) -> bool:
        return self.scale is not None or getattr(self, "strides", None) is not None


@dataclass(frozen=True, slots=True)
class UnknownType(Type):
    """The type of a value of which nothing is known."""

    def __str__(self) -> str:
        return "?"


UNKNOWN = UnknownType()
"""The type of a value of which nothing is known."""


NAMELESS = "?"
"""The name that some exporters give to every open dim, so it equals no other."""
_QUOTES = frozenset("'\"")


def is_identifier(name: str) -> bool:
    """Whether `name` can stand in an expression."""
    if keyword.iskeyword(name) or name in ("min", "max"):
        return False
    return name.isidentifier() and reads_as_written(name)


def reads_as_written(text: str) -> bool:
    """Python's parser respells some letters, and may warn of what is in quotes."""
    return unicodedata.is_normalized("NFKC", text) and not _QUOTES.intersection(text)


class _Text(str):
    """A dim that equals its plain text, but not a dim of the other sort with that text."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if isinstance(other, _Text) and (type(self) is Label) != (type(other) is Label):
            return False
        return str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class Label(_Text):
    """The name of an input's dim that is no identifier. It is never an expression."""

    __slots__ = ()


class Formula(_Text):
    """A dim that is computed from names: the text of its expression."""

    __slots__ = ()


class Size(Formula):
    """An expression that cannot be negative, as it is a dim, although it looks as if it could."""

    __slots__ = ()


class OpenDim:
    """The base of objects that stand for a dim which is not a number."""

    __slots__ = ("name",)

    def __init__(self, name: str | None = None) -> None:
        self.name = name


def _dim(dim: object) -> Dim:
    if (type(dim) is int and dim >= 0) or dim is None:
        return dim
    if isinstance(dim, OpenDim):
        return _dim(dim.name)
    if isinstance(dim, Size):
        return Formula(dim)
    if isinstance(dim, str):
        return dim
    if hasattr(dim, "__index__") and not isinstance(dim, bool):
        size = operator.index(dim)
        if size >= 0:
            return size
    raise ArgumentError(f"a dim is an int from 0 up, a name or None, not {dim!r}")


def _dims(dims: Iterable[Dim | OpenDim] | None) -> tuple[Dim, ...] | None:
    if dims is None:
        return None
    if isinstance(dims, str) or not isinstance(dims, Iterable):
        raise ArgumentError(f"dims are a sequence or None, not {dims!r}")
    return tuple(map(_dim, dims))


def _elem_kind(kind: ElemKind | None) -> ElemKind | None:
    if kind is not None and not isinstance(kind, ElemKind):
        raise ArgumentError(f"expected an ElemKind, not {kind!r}")
    return kind


def _shape_text(type: Type) -> str:
    kind = "?" if type.elem_kind is None else type.elem_kind.value
    if type.dims is None:
        return f"{kind}[*]"
    return f"{kind}[{', '.join('?' if d is None else str(d) for d in type.dims)}]"


@dataclass(frozen=True, slots=True, init=False, repr=False)
class TensorType(Type):
    """The type of a dense tensor.

    Each dim is an int, a name or None, and `dims=None` means that the rank is unknown.
    A quantised tensor has a `scale` and an `offset`.
    """

    elem_kind: ElemKind | Any
    dims: tuple[Any, ...] | Any
    scale: float | Any
    offset: int | Any
    strides: tuple[int, ...] | Any

    def __init__(
        self,
        elem_kind: ElemKind | None,
        dims: Iterable[Dim | OpenDim] | None,
        scale: float | None = None,
        offset: int | None = None,
        strides: Iterable[int] | None = None,
    ) -> None:
        assign = object.__setattr__
        assign(self, "elem_kind", _elem_kind(elem_kind))
        assign(self, "dims", _dims(dims))
        assign(self, "scale", None if scale is None else float(scale))
        assign(self, "offset", None if offset is None else operator.index(offset))
        assign(self, "strides", _dims(strides))

    def __hash__(self) -> int:
        # An element kind is slow to hash, and a model has few.
        return hash((self.dims, self.scale, self.offset))

    def _details(self) -> list[str]:
        details = {"scale": self.scale, "offset": self.offset, "strides": self.strides}
        return [f"{key}={value}" for key, value in details.items() if value is not None]

    def __repr__(self) -> str:
        parts = [repr(self.elem_kind), repr(self.dims), *self._details()]
        return f"TensorType({', '.join(parts)})"

    def __str__(self) -> str:
        if details := ", ".join(self._details()):
            return f"{_shape_text(self)}{{{details}}}"
        return _shape_text(self)


@dataclass(frozen=True, slots=True, init=False)
class SparseTensorType(Type):
    """The type of a sparse tensor, with the dims of its dense form."""

    elem_kind: ElemKind | Any
    dims: tuple[Any, ...] | Any

    def __init__(self, elem_kind: ElemKind | None, dims: Iterable[Dim] | None) -> None:
        object.__setattr__(self, "elem_kind", _elem_kind(elem_kind))
        object.__setattr__(self, "dims", _dims(dims))

    def __str__(self) -> str:
        return f"sparse<{_shape_text(self)}>"


@dataclass(frozen=True, slots=True)
class SequenceType(Type):
    """The type of a sequence of any number of values of one type."""

    element: Type

    def __str__(self) -> str:
        return f"sequence<{self.element}>"


@dataclass(frozen=True, slots=True)
class OptionalType(Type):
    """The type of a value that may be missing when the graph runs."""

    element: Type

    def __str__(self) -> str:
        return f"optional<{self.element}>"


@dataclass(frozen=True, slots=True)
class MapType(Type):
    """The type of a map from scalars to values of one type."""

    key: ElemKind
    element: Type

    def __str__(self) -> str:
        return f"map<{self.key.value}, {self.element}>"


def dims_agree(a: Type, b: Type) -> bool:
    """Whether no known rank or number in the dims of `a` contradicts `b`."""
    if a.dims is None or b.dims is None:
        return True
    return len(a.dims) == len(b.dims) and all(
        x == y or not isinstance(x, int) or not isinstance(y, int)
        for x, y in zip(a.dims, b.dims, strict=True)
    )


def types_agree(a: Type, b: Type) -> bool:
    """Whether nothing that is known of `a` contradicts `b`."""
    if a is b or a == b or isinstance(a, UnknownType) or isinstance(b, UnknownType):
        return True
    if type(a) is not type(b):
        return False
    for facet in ("elem_kind", "scale", "offset", "key"):
        x, y = getattr(a, facet, None), getattr(b, facet, None)
        if x is not None and y is not None and x != y:
            return False
    elements = getattr(a, "element", UNKNOWN), getattr(b, "element", UNKNOWN)
    return dims_agree(a, b) and types_agree(*elements)


_Container = SequenceType | OptionalType | MapType
_Tensor = TensorType | SparseTensorType

# What exporters write for a dim of which they know nothing.
_STAND_INS = (NAMELESS, "None", "-1", "*")


def has_rank(type: Type) -> bool:
    """Whether the rank of a tensor, or of a container's elements, is known."""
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
    """Returns all that `first` says, and what `second` adds. A number wins over a name."""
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
    """Returns only what the type says of the elements."""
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
    if not isinstance(dim, str):
        return dim
    if dim in _STAND_INS:
        return None
    if not is_identifier(dim) and type(dim) is not Label:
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
