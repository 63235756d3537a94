"""Gives onnxruntime a stretch whose inputs may show their types only when it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy

from .._kernels import sized
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
)
from ..graph._internal import UNKNOWN, Array, dims_agree, elem_kind_of
from ._backends import Runner
from ._data import as_numpy


def _without_names(type: Type) -> Type:
    """The items of a sequence may have any shapes."""
    if isinstance(type, OptionalType):
        return OptionalType(_without_names(type.element))
    if isinstance(type, SequenceType):
        return SequenceType(_without_dims(type.element))
    if isinstance(type, TensorType):
        return TensorType(type.elem_kind, sized(type, {}).dims)
    return type


def _without_dims(type: Type) -> Type:
    if isinstance(type, TensorType):
        return TensorType(type.elem_kind, None)
    return type


def _tensor_type(array: Array, declared: Type) -> Type:
    """Some operators need their operands' dims, but a file's inner dims may be wrong."""
    found = TensorType(elem_kind_of(array.dtype), array.shape)
    if declared.dims is not None and dims_agree(declared, found):
        return TensorType(found.elem_kind, declared.dims)
    return TensorType(found.elem_kind, [None] * array.ndim)


def _is_known(type: Type) -> bool:
    if isinstance(type, SequenceType | OptionalType):
        return _is_known(type.element)
    if isinstance(type, TensorType):
        return type.elem_kind is not None
    return type != UNKNOWN


def _type_of(data: object, declared: Type) -> Type:
    """What the data does not show comes from `declared`."""
    element = getattr(declared, "element", UNKNOWN)
    if isinstance(declared, OptionalType) or data is None:
        return OptionalType(_shown_or_declared(data, element))
    return _shown_or_declared(data, declared)


def _shown_or_declared(data: object, declared: Type) -> Type:
    if isinstance(data, numpy.ndarray):
        return _tensor_type(data, declared)
    if isinstance(data, list):
        element = getattr(declared, "element", UNKNOWN)
        first = _shown_or_declared(next(iter(data), None), element)
        return _without_names(SequenceType(first))
    if _is_known(declared):
        return declared
    # It holds nothing, so any kind serves.
    return TensorType(ElemKind.FLOAT32, None)


class OpenSession:
    """Prepares `function` once for each set of input types that it meets."""

    def __init__(self, function: Function, prepare: Callable[[Function], Runner]):
        self._function, self._prepare = function, prepare
        self._names = [input.name for input in function.inputs]
        self._declared = tuple(_without_names(input.type) for input in function.inputs)
        self._runners: dict[tuple[Type, ...], Runner] = {}
        tensors = (type for type in self._declared if isinstance(type, TensorType))
        has_ranks = all(type.dims is not None for type in tensors)
        if has_ranks and all(map(_is_known, self._declared)):
            self._runner(self._declared)

    def _prepared_for(self, types: Iterable[Type]) -> Runner:
        typed = self._function.module.clone().main
        for input, type in zip(typed.inputs, types, strict=True):
            input.result.set_type_unsafe(type)
        return self._prepare(typed)

    def _runner(self, types: tuple[Type, ...]) -> Runner:
        if types not in self._runners:
            try:
                self._runners[types] = self._prepared_for(types)
            except GraphError:
                # Its inference objects to some valid nodes whose dims it knows in part.
                self._runners[types] = self._prepared_for(map(_without_dims, types))
        return self._runners[types]

    def run(self, inputs: Sequence[object]) -> list[object]:
        """The outputs in order."""
        data = list(map(as_numpy, inputs))
        runner = self._runner(tuple(map(_type_of, data, self._declared)))
        return runner(dict(zip(self._names, data, strict=True)))
