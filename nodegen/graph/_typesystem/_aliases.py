"""Lends the names of dims to a library, and takes back only what it made of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ._dims import NAMELESS, substituted
from ._types import Dim, MapType, OptionalType, SequenceType, Type

_PREFIX = "nodegen_dim"


def _map_dims(type: Type, change: Callable[[Dim], Dim]) -> Type:
    if isinstance(type, SequenceType | OptionalType | MapType):
        return replace(type, element=_map_dims(type.element, change))
    if type.dims is None:
        return type
    return replace(type, dims=tuple(map(change, type.dims)))  # type: ignore[type-var]


class Aliases:
    """A plain identifier for each dim that is a name or an expression."""

    def __init__(self) -> None:
        self._aliases: dict[str, str] = {}
        self._dims: dict[str, Dim] = {}

    def _hide(self, dim: Dim) -> Dim:
        if not isinstance(dim, str):
            return dim
        if dim == NAMELESS:
            return None
        alias = self._aliases.setdefault(dim, f"{_PREFIX}{len(self._aliases)}")
        self._dims[alias] = dim
        return alias

    def hidden(self, type: Type) -> Type:
        """The type in terms of aliases."""
        return _map_dims(type, self._hide)

    def restored(self, type: Type) -> Type:
        """The inverse of `hidden`. A dim with any other name in it is unknown."""
        return _map_dims(type, lambda dim: substituted(dim, self._dims))
