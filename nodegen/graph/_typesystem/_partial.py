"""Lets an expression be written as if every type were known.

Generated code wraps each read of a rank, of dims or of an element kind in `known`.
If the answer depends on something unknown, `NotKnown` ends the evaluation: a type
rule then gives an unknown type, and a condition is skipped.
"""

from __future__ import annotations

from typing import Any, NoReturn, TypeVar, cast

from ._types import OpenDim, TensorType, UnknownType

T = TypeVar("T")


class NotKnown(Exception):
    """An expression needs a part of a type that is not known."""


class _Symbol(OpenDim):
    """A named or unknown dim. Arithmetic gives an unknown one; decisions give up."""

    __slots__ = ()

    def _arithmetic(self, other: object = None) -> _Symbol:
        return _Symbol()

    def _decision(self, other: object = None) -> NoReturn:
        raise NotKnown

    def __eq__(self, other: object) -> bool:
        other_name = other.name if isinstance(other, _Symbol) else other
        if self.name is not None and self.name == other_name:
            return True
        raise NotKnown

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _arithmetic
    __floordiv__ = __rfloordiv__ = __truediv__ = __rtruediv__ = _arithmetic
    __mod__ = __rmod__ = __pow__ = __neg__ = __ceil__ = __floor__ = _arithmetic
    __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __index__ = __hash__ = _decision


def known(facet: T) -> T:
    """`facet`, read from a type, in a form that is safe to compute with."""
    if facet is None or isinstance(facet, UnknownType):
        raise NotKnown
    if isinstance(facet, TensorType):
        known(facet.elem_kind)
        if None in _known_rank(facet.dims):
            raise NotKnown
    elif isinstance(facet, tuple):
        return cast(T, tuple(d if isinstance(d, int) else _Symbol(d) for d in facet))
    return facet


def _known_rank(dims: tuple[Any, ...] | None) -> tuple[Any, ...]:
    if dims is None:
        raise NotKnown
    return dims
