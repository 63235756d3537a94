"""Gives onnxruntime a stretch whose inputs may show their types only when it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy

from ..graph import ElemKind, Function, OptionalType, SequenceType, TensorType, Type
from ..graph._internal import UNKNOWN, elem_kind_of
from ._backends import Runner
from ._data import as_numpy


def _without_dims(type: Type) -> Type:
    """A file's inner dims may be wrong, and onnxruntime holds only inputs to theirs."""
    if isinstance(type, SequenceType | OptionalType):
        return type.__class__(_without_dims(type.element))
    if isinstance(type, TensorType):
        return TensorType(type.elem_kind, None)
    return type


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
        return TensorType(elem_kind_of(data.dtype), None)
    if isinstance(data, list):
        element = getattr(declared, "element", UNKNOWN)
        return SequenceType(_shown_or_declared(next(iter(data), None), element))
    if _is_known(declared):
        return declared
    # It holds nothing, so any kind serves.
    return TensorType(ElemKind.FLOAT32, None)


class OpenSession:
    """Prepares `function` once for each set of input types that it meets."""

    def __init__(self, function: Function, prepare: Callable[[Function], Runner]):
        self._function, self._prepare = function, prepare
        self._names = [input.name for input in function.inputs]
        self._declared = tuple(_without_dims(input.type) for input in function.inputs)
        self._runners: dict[tuple[Type, ...], Runner] = {}
        if all(map(_is_known, self._declared)):
            self._runner(self._declared)

    def _runner(self, types: tuple[Type, ...]) -> Runner:
        if types not in self._runners:
            typed = self._function.module.clone().main
            for input, type in zip(typed.inputs, types, strict=True):
                input.result.set_type_unsafe(type)
            self._runners[types] = self._prepare(typed)
        return self._runners[types]

    def run(self, inputs: Sequence[object]) -> list[object]:
        """The outputs in order."""
        data = list(map(as_numpy, inputs))
        runner = self._runner(tuple(map(_type_of, data, self._declared)))
        return runner(dict(zip(self._names, data, strict=True)))
