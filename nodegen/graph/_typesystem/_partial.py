"""Lets an expression be written as if every type were known.

Generated code wraps each read of a rank, of dims or of an element kind in `known`.
If the answer depends on something unknown, `NotKnown` ends the evaluation: a type
rule then gives an unknown type, and a condition is skipped.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import reduce
from typing import Any, NoReturn, TypeVar, cast

from ..._spec import ElemKind, is_bool
from ._dims import (
    LeastSizes,
    compute,
    divides,
    exceeds,
    least_for_positive,
    vanishes_with,
)
from ._payload import Array
from ._types import (
    NAMELESS,
    Dim,
    Formula,
    Label,
    OpenDim,
    Size,
    TensorType,
    UnknownType,
)

T = TypeVar("T")

_LARGEST_POWER = 8
# A product with a float is exact only if that has few binary places.
_FINEST_FRACTION = 1024


# While a node's types are derived: how small each name can be in a run that gets past it.
least_sizes: ContextVar[LeastSizes | None] = ContextVar("least_sizes", default=None)


class NotKnown(Exception):
    """An expression needs a part of a type that is not known."""


class Symbol(OpenDim):
    """A named or unknown integer. A comparison that could go either way gives up.

    With `is_size`, it is known not to be negative.
    """

    __slots__ = ("is_size",)

    def __init__(self, name: str | None = None, is_size: bool = False) -> None:
        self.name = None if name == NAMELESS else name
        self.is_size = is_size

    def __add__(self, other: object) -> int | Symbol:
        return _combined("+", self, other)

    def __sub__(self, other: object) -> int | Symbol:
        return _combined("-", self, other)

    def __rsub__(self, other: object) -> int | Symbol:
        return _combined("-", other, self)

    def __mul__(self, other: object) -> int | Symbol:
        if isinstance(other, float):
            return _scaled(self, other)
        return _combined("*", self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __floordiv__(self, other: object) -> int | Symbol:
        return _combined("//", self, other)

    def __rfloordiv__(self, other: object) -> int | Symbol:
        return _combined("//", other, self)

    def __mod__(self, other: object) -> int | Symbol:
        return _combined("%", self, other)

    def __rmod__(self, other: object) -> int | Symbol:
        return _combined("%", other, self)

    def __truediv__(self, other: object) -> int | Symbol:
        return Ratio(self, other)

    def __rtruediv__(self, other: object) -> int | Symbol:
        return Ratio(other, self)

    def __pow__(self, other: object) -> int | Symbol:
        if isinstance(other, int) and 0 <= other <= _LARGEST_POWER:
            return math.prod([cast(int, self)] * other)
        return Symbol()

    def __neg__(self) -> int | Symbol:
        return _combined("-", 0, self)

    def __abs__(self) -> Any:
        return maximum(self, -self)

    def __floor__(self) -> int | Symbol:
        return self

    __ceil__ = __floor__

    def __eq__(self, other: object) -> bool:
        if is_at_least(self, other) and is_at_least(other, self):
            return True
        if self.name is not None and self.name == other:
            return True
        if is_at_least(self, other, by=1) or is_at_least(other, self, by=1):
            return False
        raise NotKnown

    def __ge__(self, other: object) -> bool:
        return _decided(self, other)

    def __le__(self, other: object) -> bool:
        return _decided(other, self)

    def __gt__(self, other: object) -> bool:
        return not _decided(other, self)

    def __lt__(self, other: object) -> bool:
        return not _decided(self, other)

    def __bool__(self) -> bool:
        return self != 0

    def _give_up(self) -> NoReturn:
        raise NotKnown

    __index__ = __hash__ = _give_up

    def __repr__(self) -> str:
        return self.name or NAMELESS


class Ratio(Symbol):
    """The result of `/`. It is of use once it is rounded."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: object, bottom: object) -> None:
        super().__init__()
        self.top, self.bottom = top, bottom

    def __floor__(self) -> int | Symbol:
        return _combined("//", self.top, self.bottom)

    def __ceil__(self) -> int | Symbol:
        return -_combined("//", _combined("-", 0, self.top), self.bottom)


def _scaled(size: Symbol, scale: float) -> Symbol:
    if not (scale * _FINEST_FRACTION).is_integer():
        return Symbol()
    top, bottom = scale.as_integer_ratio()
    return Ratio(size * top, bottom)


def as_dim(item: object) -> Dim:
    """The number or the name of an integer."""
    if isinstance(item, Symbol):
        return item.name
    if isinstance(item, numbers.Integral) or is_bool(item):
        return int(cast(int, item))
    return None


def is_size(item: object) -> bool:
    """Whether it is an integer that is known not to be negative."""
    if isinstance(item, Symbol):
        return item.is_size
    return isinstance(item, numbers.Integral) and int(item) >= 0


def _combined(sign: str, a: object, b: object) -> int | Symbol:
    result = compute(sign, as_dim(a), as_dim(b))
    if isinstance(result, int):
        return result
    if sign == "max":
        return Symbol(result, is_size(a) or is_size(b))
    return Symbol(result, sign != "-" and is_size(a) and is_size(b))


def is_at_least(a: object, b: object, by: int = 0) -> bool:
    """Whether `a >= b + by` is sure."""
    left, right = as_dim(a), as_dim(b)
    if left is not None and left == right:
        return by == 0
    if isinstance(right, int):
        if is_size(a) and right + by <= 0:
            return True
        if isinstance(left, Label):
            return right + by <= 0
    return exceeds(left, right, by, least_sizes.get() or ())


def require_positive(size: object) -> None:
    """Notes that the node fails unless `size` is at least 1. Later types may rely on that."""
    least = least_sizes.get()
    if least is not None and isinstance(size, Symbol):
        least_sizes.set(least_for_positive(size.name, least))


def is_zero_with(a: object, b: object) -> bool:
    """Whether `a` is sure to be 0 wherever `b` is."""
    return vanishes_with(as_dim(a), as_dim(b))


def is_multiple(a: object, b: object) -> bool:
    """Whether `a` is sure to be a multiple of `b`."""
    return divides(as_dim(b), as_dim(a))


def _decided(a: object, b: object) -> bool:
    """Whether `a >= b`. Raises NotKnown if that could go either way."""
    if is_at_least(a, b):
        return True
    if is_at_least(b, a, by=1):
        return False
    raise NotKnown


def _smaller(a: object, b: object) -> object:
    if is_at_least(b, a):
        return a
    if is_at_least(a, b):
        return b
    return _combined("min", a, b)


def _larger(a: object, b: object) -> object:
    if is_at_least(a, b):
        return a
    if is_at_least(b, a):
        return b
    return _combined("max", a, b)


def _extreme(
    builtin: Callable[..., object],
    pick: Callable[[object, object], object],
    arguments: tuple[Any, ...],
    options: dict[str, object],
) -> object:
    if len(arguments) == 1:
        arguments = tuple(arguments[0])
    elif "default" in options or not arguments:
        return builtin(*arguments, **options)
    if "key" in options or not any(isinstance(item, Symbol) for item in arguments):
        return builtin(arguments, **options)
    return reduce(pick, arguments)


def minimum(*arguments: Any, **options: object) -> Any:
    """Works as `min`, but returns an expression if the answer depends on a named dim."""
    return _extreme(min, _smaller, arguments, options)


def maximum(*arguments: Any, **options: object) -> Any:
    """Works as `max`, but returns an expression if the answer depends on a named dim."""
    return _extreme(max, _larger, arguments, options)


class _OpenDims(tuple[Any, ...]):
    """Dims that are unequal if their ranks or any two of them are, whatever the others."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, tuple) or len(self) != len(other):
            return False
        is_known = True
        for ours, theirs in zip(self, other, strict=True):
            try:
                if ours != theirs:
                    return False
            except NotKnown:
                is_known = False
        if not is_known:
            raise NotKnown
        return True

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _OpenDims(found) if isinstance(index, slice) else found

    def __add__(self, other: Any) -> Any:
        return _OpenDims(super().__add__(other))

    __hash__ = tuple.__hash__


def known(facet: T) -> T:
    """Returns `facet`, a part of a type, in a form that is safe to compute with."""
    if isinstance(facet, tuple):
        if all(isinstance(dim, int) for dim in facet):
            return facet
        dims = [d if isinstance(d, int) else Symbol(d, is_size=True) for d in facet]
        return cast(T, _OpenDims(dims))
    if facet is None or isinstance(facet, UnknownType):
        raise NotKnown
    if isinstance(facet, TensorType):
        known(facet.elem_kind)
        if facet.dims is None or None in facet.dims or NAMELESS in facet.dims:
            raise NotKnown
    return facet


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
    """Returns `items` as a tensor's content, with None for each that it could not hold."""
    content = as_content(items)
    if kind not in _RANGES or len(content) != size:
        return None
    content = tuple([_fitted(item, kind) for item in content])
    if size and content.count(None) == size:
        return None
    return content
