"""Judges whether two values of a run agree."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy

from .._kernels import is_float, widened
from ..graph import GraphError
from ..graph._internal import Array


class Mismatch(NamedTuple):
    error: float
    reason: str


@dataclass(frozen=True)
class Tolerance:
    """With `mixes_floats`, floats of two widths are compared by their numbers."""

    rtol: float
    atol: float
    mixes_floats: bool = True

    def __post_init__(self) -> None:
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if math.isnan(value) or value < 0:
                raise GraphError(f"{name} is a number from 0 up, not {value}")


def _summary(value: object) -> str:
    if value is None:
        return "no value"
    if isinstance(value, list | tuple | dict):
        return f"{len(value)} items"
    array = numpy.asarray(value)
    return f"{array.dtype}{list(array.shape)}"


class Incomparable(Exception):
    """Two values differ in kind, shape or structure. The text says how."""


def _unlike(a: object, b: object) -> Incomparable:
    return Incomparable(f"{_summary(a)} against {_summary(b)}")


def _are_comparable(a: Array, b: Array, mixes_floats: bool) -> bool:
    if a.shape != b.shape:
        return False
    if a.dtype.kind in "OU" and b.dtype.kind in "OU":
        return True
    if is_float(a.dtype) and is_float(b.dtype) and mixes_floats:
        return True
    return a.dtype == b.dtype


def array_pairs(
    a: object, b: object, mixes_floats: bool
) -> Iterator[tuple[Array, Array]]:
    """The arrays in two tensors, sequences, maps or optionals. Raises Incomparable."""
    if isinstance(a, dict) and isinstance(b, dict):
        if a.keys() != b.keys():
            raise Incomparable("the keys differ")
        a, b = list(a.values()), [b[key] for key in a]
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        if len(a) != len(b):
            raise _unlike(a, b)
        for x, y in zip(a, b, strict=True):
            yield from array_pairs(x, y, mixes_floats)
    elif a is not None or b is not None:
        if any(x is None or isinstance(x, list | tuple | dict) for x in (a, b)):
            raise _unlike(a, b)
        x, y = numpy.asarray(a), numpy.asarray(b)
        if not _are_comparable(x, y, mixes_floats):
            raise _unlike(a, b)
        yield x, y


def _errors(a: Array, b: Array, tolerance: Tolerance) -> Array:
    """How far apart the elements are that do not agree."""
    if a.dtype.kind in "biu":
        is_wrong = a != b
        # Python's integers neither overflow nor round.
        distances = abs(a[is_wrong].astype(object) - b[is_wrong].astype(object))
        return numpy.array(distances, "float64")
    wide = numpy.promote_types(a.dtype, "float64")
    a, b = a.astype(wide), b.astype(wide)
    with numpy.errstate(all="ignore"):
        is_wrong = ~numpy.isclose(b, a, tolerance.rtol, tolerance.atol, equal_nan=True)
        distances = abs(a[is_wrong] - b[is_wrong])
    return numpy.where(numpy.isnan(distances), math.inf, distances)


def _array_mismatch(a: Array, b: Array, tolerance: Tolerance) -> Mismatch | None:
    if a.dtype.kind in "OSU":
        if (a == b).all():
            return None
        return Mismatch(math.inf, "the texts differ")
    errors = _errors(widened(a), widened(b), tolerance)
    if not errors.size:
        return None
    error = float(errors.max())
    return Mismatch(error, f"{errors.size} of {a.size} elements, by up to {error:.6g}")


def mismatch(a: object, b: object, tolerance: Tolerance) -> Mismatch | None:
    """How two tensors, sequences, maps or optionals disagree, if they do."""
    try:
        for x, y in array_pairs(a, b, tolerance.mixes_floats):
            if found := _array_mismatch(x, y, tolerance):
                return found
    except Incomparable as error:
        return Mismatch(math.inf, str(error))
    return None


def is_blank(value: object) -> bool:
    """Whether a value is empty or all NaN, so that its agreement proves nothing."""
    if value is None:
        return True
    if isinstance(value, dict):
        return is_blank(list(value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_blank, value))
    array = widened(numpy.asarray(value))
    if array.dtype.kind in "fc":
        return bool(numpy.isnan(array).all())
    return array.size == 0
