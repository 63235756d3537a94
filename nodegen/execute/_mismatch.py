"""Judges whether two values of a run agree."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy

from .._kernels import as_double, distance, is_float, widened
from ..graph import GraphError
from ..graph._internal import Array, DType


class Mismatch(NamedTuple):
    error: float
    reason: str


class _Precision(NamedTuple):
    """How far rounding may move an element: by its own size, and by its tensor's."""

    rtol: float
    atol: float


_SINGLE = _Precision(1e-4, 1e-5)
_PRECISIONS = {
    "float64": _Precision(1e-7, 1e-7),
    "complex128": _Precision(1e-7, 1e-7),
    "float16": _Precision(4e-3, 8e-3),
    "bfloat16": _Precision(3e-2, 6e-2),
}
# However small a tensor's values are, this share of the largest may be rounding.
_LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class Tolerance:
    """`rtol` and `atol` are None where they are to suit the values.

    With `mixes_floats`, floats of two widths are compared by their numbers.
    """

    rtol: float | None = None
    atol: float | None = None
    mixes_floats: bool = True

    def __post_init__(self) -> None:
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if value is not None and (math.isnan(value) or value < 0):
                raise GraphError(f"{name} is a number from 0 up, not {value}")


class Scale(NamedTuple):
    """What is known of a value beyond its elements.

    `dtypes` are the floats that it was computed in, and `peak` its largest magnitude.
    """

    dtypes: frozenset[DType]
    peak: float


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


def _bounds(
    dtypes: Iterable[DType], unequal: Array, tolerance: Tolerance, peak: float
) -> _Precision:
    """`unequal` has the elements that differ at all, so a mask of -1e9 does not count."""
    rtol, atol = max(_PRECISIONS.get(dtype.name, _SINGLE) for dtype in dtypes)
    finite = abs(unequal[numpy.isfinite(unequal)])
    typical = float(numpy.median(finite)) if finite.size else 0.0
    atol = max(atol * typical, min(atol, max(rtol, _LEAST_SHARE) * peak))
    return _Precision(
        rtol if tolerance.rtol is None else tolerance.rtol,
        atol if tolerance.atol is None else tolerance.atol,
    )


def _errors(a: Array, b: Array, tolerance: Tolerance, scale: Scale) -> Array:
    """How far apart the elements are that do not agree."""
    dtypes = {a.dtype, b.dtype, *scale.dtypes}
    a, b = widened(a), widened(b)
    is_unequal = a != b
    a, b = a[is_unequal], b[is_unequal]
    if a.dtype.kind in "biu":
        return distance(a, b)
    a, b = as_double(a), as_double(b)
    with numpy.errstate(all="ignore"):
        rtol, atol = _bounds(dtypes, a, tolerance, scale.peak)
        is_wrong = ~numpy.isclose(b, a, rtol, atol, equal_nan=True)
        distances = distance(a[is_wrong], b[is_wrong])
    return numpy.where(numpy.isnan(distances), math.inf, distances)


def _array_mismatch(
    a: Array, b: Array, tolerance: Tolerance, scale: Scale
) -> Mismatch | None:
    if a.dtype.kind in "OSU":
        if (a == b).all():
            return None
        return Mismatch(math.inf, "the texts differ")
    errors = _errors(a, b, tolerance, scale)
    if not errors.size:
        return None
    error = float(errors.max())
    return Mismatch(error, f"{errors.size} of {a.size} elements, by up to {error:.6g}")


def mismatch(
    a: object, b: object, tolerance: Tolerance, scale: Scale
) -> Mismatch | None:
    """How two tensors, sequences, maps or optionals disagree, if they do."""
    try:
        for x, y in array_pairs(a, b, tolerance.mixes_floats):
            if found := _array_mismatch(x, y, tolerance, scale):
                return found
    except Incomparable as error:
        return Mismatch(math.inf, str(error))
    return None


def _arrays(value: object) -> Iterator[Array]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _arrays(item)
    elif value is not None:
        yield widened(numpy.asarray(value))


def _floats(value: object) -> Iterator[Array]:
    return (array for array in _arrays(value) if array.dtype.kind in "fc")


def is_blank(value: object) -> bool:
    """Whether a value is empty or all NaN, so that its agreement proves nothing."""
    return all(
        numpy.isnan(array).all() if array.dtype.kind in "fc" else not array.size
        for array in _arrays(value)
    )


def is_finite(value: object) -> bool:
    """Whether a value holds no NaN and no infinity."""
    return all(numpy.isfinite(array).all() for array in _floats(value))


def peak_of(value: object) -> float:
    """The largest finite magnitude among a value's floats."""
    peaks = (abs(a).max(initial=0, where=numpy.isfinite(a)) for a in _floats(value))
    return float(max(peaks, default=0))
