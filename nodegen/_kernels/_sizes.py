"""The sizes that named dims have in one run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy

from ..graph import TensorType, Type
from ..graph._internal import NAMELESS, Dim, substituted

# None for a name that stands for several sizes, and so says nothing.
Sizes: TypeAlias = Mapping[str, int | None]


def sizes_in(pairs: Iterable[tuple[Type, object]]) -> Sizes:
    """What arrays say of the names in their types."""
    sizes: dict[str, int | None] = {}
    for type, array in pairs:
        if not isinstance(array, numpy.ndarray) or type.rank != array.ndim:
            continue
        for dim, size in zip(type.dims, array.shape, strict=True):
            is_named = isinstance(dim, str) and dim != NAMELESS
            if is_named and sizes.setdefault(dim, size) != size:
                sizes[dim] = None
    return sizes


def _sized_dim(dim: Dim, sizes: Sizes) -> Dim:
    size = substituted(dim, sizes)
    if isinstance(size, int) and size >= 0:
        return size
    return None


def sized(type: Type, sizes: Sizes) -> Type:
    """`type` with a number, or else None, for each name."""
    if not isinstance(type, TensorType) or type.dims is None:
        return type
    return replace(type, dims=[_sized_dim(dim, sizes) for dim in type.dims])
