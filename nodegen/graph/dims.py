"""Arithmetic on dims that may be named or unknown, for a dialect's own Python.

`known(value.dims)` gives ints and `Symbol`s, which compute as numbers do. A comparison
that could go either way raises `NotKnown`, and the type being derived is then unknown.
"""

from ._typesystem._dims import broadcast_dim, exceeds, names_in, substituted
from ._typesystem._partial import (
    NotKnown,
    Ratio,
    Symbol,
    is_at_least,
    is_multiple,
    is_zero_with,
    known,
    maximum,
    minimum,
    require_positive,
)
from ._typesystem._types import NAMELESS, Dim, Size

__all__ = [
    "NAMELESS",
    "Dim",
    "NotKnown",
    "Ratio",
    "Size",
    "Symbol",
    "broadcast_dim",
    "exceeds",
    "is_at_least",
    "is_multiple",
    "is_same_dim",
    "is_zero_with",
    "known",
    "maximum",
    "minimum",
    "names_in",
    "require_positive",
    "substituted",
]


def is_same_dim(a: Dim, b: Dim) -> bool:
    """Whether two dims of a type are sure to be one size."""
    return a is not None and a != NAMELESS and a == b and type(a) is type(b)
