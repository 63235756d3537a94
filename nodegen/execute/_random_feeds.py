"""Makes up the inputs of a run."""

from __future__ import annotations

from collections.abc import Sequence

import numpy

from .._kernels import is_float
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
)
from ..graph._internal import Array, dtype_of, payload_of, residue, suggestion
from ._backends import is_from_torch
from ._open_dims import Ranges, Sizes, size_choices, sized, with_names
from ._run import run

_SEQUENCE_LENGTH = 2


def _tensor_type(name: str, type: Type) -> TensorType:
    """The type of the tensors that an input holds."""
    inner = type
    while isinstance(inner, SequenceType | OptionalType):
        inner = inner.element
    if not isinstance(inner, TensorType) or None in (inner.dims, inner.elem_kind):
        raise GraphError(
            f"cannot make up the input '{name}' of type {type}; give the inputs yourself, as with --inputs"
        )
    return inner


def _numbers(
    kind: ElemKind, shape: list[int], generator: numpy.random.Generator
) -> Array:
    """Normal floats, and zeros and ones for the rest, which suit most indices and masks."""
    dtype = dtype_of(kind)
    data: Array
    if dtype.kind == "c":
        data = generator.standard_normal(shape) + 1j * generator.standard_normal(shape)
    elif is_float(dtype):
        data = generator.standard_normal(shape)
    else:
        data = generator.integers(0, 2, shape)
    if kind is ElemKind.STRING:
        return numpy.asarray(data).astype(str)
    if kind is ElemKind.FLOAT8_E8M0FNU:  # it has no sign
        data = abs(data)
    return numpy.asarray(data).astype(dtype)


def _value(type: Type, shape: list[int], generator: numpy.random.Generator) -> object:
    if isinstance(type, OptionalType):
        return _value(type.element, shape, generator)
    if isinstance(type, SequenceType):
        return [_value(type.element, shape, generator) for _ in range(_SEQUENCE_LENGTH)]
    return _numbers(type.elem_kind, shape, generator)


def _dim_ranges(function: Function) -> Ranges:
    """Only a program that PyTorch loaded has any, and only then is PyTorch imported."""
    if residue(function.module) is None or not is_from_torch(function):
        return {}
    from ._torch_ranges import dim_ranges

    return dim_ranges(function.module)


class RandomFeeds:
    """Inputs for some functions. The first to have an input decides its type."""

    def __init__(self, functions: Sequence[Function], seed: int) -> None:
        self._seed = seed
        self._inputs = [p for f in functions for p in f.inputs if payload_of(p) is None]
        self._types: dict[str, Type] = {}
        for placeholder in self._inputs:
            self._types.setdefault(placeholder.name, placeholder.type)
        self._shapes = {
            name: with_names(name, _tensor_type(name, type).dims)
            for name, type in self._types.items()
        }

    def _fixed_elsewhere(self) -> Sizes:
        """The open dims for which another of the functions has a number."""
        sizes = {}
        for placeholder in self._inputs:
            theirs = placeholder.type.dims or ()
            for dim, size in zip(self._shapes[placeholder.name], theirs, strict=False):
                if isinstance(dim, str) and isinstance(size, int):
                    sizes[dim] = size
        return sizes

    def choose_sizes(self, given: Sizes, trial: Function) -> Sizes:
        """The most telling sizes of the open dims at which `trial` runs."""
        names = {
            d for dims in self._shapes.values() for d in dims if isinstance(d, str)
        }
        for name in given:
            if name not in names:
                raise GraphError(
                    f"no input has a dim called '{name}'{suggestion(name, names)}"
                )
        fixed = self._fixed_elsewhere() | given
        *earlier, last = size_choices(self._shapes, fixed, _dim_ranges(trial))
        for sizes in earlier:
            try:
                run(trial, self.make(sizes))
            except GraphError:
                continue
            return sizes
        return last

    def make(self, sizes: Sizes) -> dict[str, object]:
        """The feeds, by name. The same sizes always give the same numbers."""
        generator = numpy.random.default_rng(self._seed)
        return {
            name: _value(type, sized(self._shapes[name], sizes), generator)
            for name, type in self._types.items()
        }
