"""Judges whether two values of a run agree, and measures how close they are."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy

from .._kernels import DType, as_double, distance, is_float, widened
from ..graph import GraphError
from ..graph.abi import Array

# However small a tensor's values are, this share of the largest may be rounding.
_LEAST_SHARE = 1e-3

# Elements that are widened at a time, so that a large value is never copied whole.
_CHUNK = 1 << 16
# The typical size of a larger value is taken from about this many of its elements.
_SAMPLE = 1 << 20
# Attention masks add -10000 or less, beside which any error would vanish.
_MASK = -5e3
_MASK_RATIO = 100


class _Mismatch(NamedTuple):
    """How two values disagree. `error` is their largest distance."""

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


@dataclass(frozen=True)
class Tolerance:
    """How far apart two floats may be. `rtol` and `atol` are None to suit the values.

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


def _described(value: object) -> str:
    if value is None:
        return "no value"
    if isinstance(value, list | tuple | dict):
        return f"{len(value)} items"
    array = numpy.asarray(value)
    return f"{array.dtype}{list(array.shape)}"


class _Incomparable(Exception):
    """Two values differ in kind, shape or structure. The text says how."""


def _unlike(a: object, b: object) -> _Incomparable:
    return _Incomparable(f"{_described(a)} against {_described(b)}")


def _are_comparable(a: Array, b: Array, mixes_floats: bool) -> bool:
    if a.shape != b.shape:
        return False
    if a.dtype.kind in "OU" and b.dtype.kind in "OU":
        return True
    if is_float(a.dtype) and is_float(b.dtype) and mixes_floats:
        return True
    return a.dtype == b.dtype


def _array_pairs(
    a: object, b: object, mixes_floats: bool
) -> Iterator[tuple[Array, Array]]:
    """Yields the arrays in two tensors, sequences, maps or optionals, if they are alike."""
    if isinstance(a, dict) and isinstance(b, dict):
        if a.keys() != b.keys():
            raise _Incomparable("the keys differ")
        a, b = list(a.values()), [b[key] for key in a]
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        if len(a) != len(b):
            raise _unlike(a, b)
        for x, y in zip(a, b, strict=True):
            yield from _array_pairs(x, y, mixes_floats)
    elif a is not None or b is not None:
        if any(x is None or isinstance(x, list | tuple | dict) for x in (a, b)):
            raise _unlike(a, b)
        x, y = numpy.asarray(a), numpy.asarray(b)
        if not _are_comparable(x, y, mixes_floats):
            raise _unlike(a, b)
        yield x, y


def _pieces(array: Array) -> Iterator[Array]:
    """Yields an array's elements in chunks, in one of numpy's own dtypes."""
    array = array.reshape(-1)
    for start in range(0, array.size, _CHUNK):
        yield widened(array[start : start + _CHUNK])


def _unequal(a: Array, b: Array) -> Iterator[tuple[Array, Array]]:
    for x, y in zip(_pieces(a), _pieces(b), strict=True):
        if (is_unequal := x != y).any():
            yield x[is_unequal], y[is_unequal]


def _bounds(a: Array, b: Array, tolerance: Tolerance, scale: Scale) -> _Precision:
    """Chooses tolerances by the unequal elements, so that a mask of -1e9 does not count."""
    dtypes = {a.dtype, b.dtype, *scale.dtypes}
    rtol, atol = max(_PRECISIONS.get(dtype.name, _SINGLE) for dtype in dtypes)
    step = a.size // _SAMPLE | 1  # odd, so that it seldom keeps to some columns
    parts = [abs(as_double(x[::step])) for x, _ in _unequal(a, b)]
    sample = numpy.concatenate([[], *parts])
    finite = sample[numpy.isfinite(sample)]
    typical = float(numpy.median(finite)) if finite.size else 0.0
    atol = max(atol * typical, min(atol, max(rtol, _LEAST_SHARE) * scale.peak))
    return _Precision(
        rtol if tolerance.rtol is None else tolerance.rtol,
        atol if tolerance.atol is None else tolerance.atol,
    )


def _errors(a: Array, b: Array, tolerance: Tolerance, scale: Scale) -> Iterator[Array]:
    """Yields, in chunks, the distances between the elements that do not agree."""
    bounds = None
    for x, y in _unequal(a, b):
        if x.dtype.kind in "biu":
            yield distance(x, y)
            continue
        rtol, atol = bounds = bounds or _bounds(a, b, tolerance, scale)
        x, y = as_double(x), as_double(y)
        is_wrong = ~numpy.isclose(y, x, rtol, atol, equal_nan=True)
        distances = distance(x[is_wrong], y[is_wrong])
        yield numpy.where(numpy.isnan(distances), math.inf, distances)


def _array_mismatch(
    a: Array, b: Array, tolerance: Tolerance, scale: Scale
) -> _Mismatch | None:
    if a.dtype.kind in "OSU":
        if (a == b).all():
            return None
        return _Mismatch(math.inf, "the texts differ")
    count, error = 0, 0.0
    with numpy.errstate(all="ignore"):
        for errors in _errors(a, b, tolerance, scale):
            count += errors.size
            error = max(error, float(errors.max(initial=0)))
    if not count:
        return None
    return _Mismatch(error, f"{count} of {a.size} elements, by up to {error:.6g}")


def mismatch(
    a: object, b: object, tolerance: Tolerance, scale: Scale
) -> _Mismatch | None:
    """Says how two tensors, sequences, maps or optionals disagree, if they do."""
    try:
        for x, y in _array_pairs(a, b, tolerance.mixes_floats):
            if found := _array_mismatch(x, y, tolerance, scale):
                return found
    except _Incomparable as error:
        return _Mismatch(math.inf, str(error))
    return None


def _arrays(value: object) -> Iterator[Array]:
    """Yields all the elements of a value in chunks."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _arrays(item)
    elif value is not None:
        yield from _pieces(numpy.asarray(value))


def _floats(value: object) -> Iterator[Array]:
    return (array for array in _arrays(value) if array.dtype.kind in "fc")


def is_blank(value: object) -> bool:
    """Whether a value is empty or all NaN, so that its agreement proves nothing."""
    return all(a.dtype.kind in "fc" and numpy.isnan(a).all() for a in _arrays(value))


def is_finite(value: object) -> bool:
    """Whether a value holds no NaN and no infinity."""
    return all(numpy.isfinite(array).all() for array in _floats(value))


def peak_of(value: object) -> float:
    """Returns the largest finite magnitude among a value's floats."""
    peak = 0.0
    for array in map(abs, _floats(value)):
        largest = array.max()
        if not numpy.isfinite(largest):
            largest = array.max(initial=0, where=numpy.isfinite(array))
        peak = max(peak, float(largest))
    return peak


class Accuracy(NamedTuple):
    """How close two values are. `snr` is in decibels. An undefined figure is None."""

    error: float | None = None
    cosine: float | None = None
    snr: float | None = None
    note: str = ""


class _Chunk(NamedTuple):
    """A part of two values in double precision, without elements that say nothing of accuracy."""

    ours: Array
    theirs: Array
    distances: Array


def _float_chunk(a: Array, b: Array, mask: float) -> _Chunk:
    a, b = as_double(a), as_double(b)
    is_masked = (a.real < mask) & (abs(a - b) < abs(a) / _MASK_RATIO)
    is_same = ((a == b) & numpy.isinf(a)) | (numpy.isnan(a) & numpy.isnan(b))
    a, b = a[~(is_masked | is_same)], b[~(is_masked | is_same)]
    return _Chunk(a, b, abs(a - b))


def _chunks(pairs: Sequence[tuple[Array, Array]], mask: float) -> Iterator[_Chunk]:
    """Yields the pairs in chunks, without the floats below `mask` that are nearly equal."""
    for a, b in pairs:
        for x, y in zip(_pieces(a), _pieces(b), strict=True):
            if x.dtype.kind in "biu":
                yield _Chunk(as_double(x), as_double(y), distance(x, y))
            else:
                yield _float_chunk(x, y, mask)


def _peaks(pairs: Sequence[tuple[Array, Array]], mask: float) -> Array:
    """Returns the largest magnitude in each field of the chunks, or NaN if it holds one."""
    peaks = numpy.zeros(len(_Chunk._fields))
    for chunk in _chunks(pairs, mask):
        peaks = numpy.maximum(peaks, [abs(part).max(initial=0) for part in chunk])
    return peaks


def _mask_bound(pairs: Sequence[tuple[Array, Array]]) -> float:
    """Returns the number below which elements are a mask, which dwarfs all that differ."""
    largest, _, error = _peaks(pairs, _MASK)
    if not error:
        return -math.inf
    return min(_MASK, -_MASK_RATIO * float(largest))


def _cosine_and_snr(
    pairs: Sequence[tuple[Array, Array]], peaks: Array, mask: float
) -> tuple[float | None, float]:
    """Computes both from numbers scaled by their peak, so no sum can overflow or vanish."""
    sums, scales = numpy.zeros(4), numpy.where(peaks > 0, peaks, 1)
    for chunk in _chunks(pairs, mask):
        a, b, d = (part / scale for part, scale in zip(chunk, scales, strict=True))
        sums += [numpy.vdot(x, y).real for x, y in ((a, a), (b, b), (a, b), (d, d))]
    signal, theirs, product, noise = sums
    if not signal:
        return None, -math.inf
    scale = math.log10(peaks[0]) - math.log10(peaks[2])
    snr = 20 * scale + 10 * math.log10(signal / noise)
    if not theirs:
        return None, snr
    return float(numpy.clip(product / math.sqrt(signal * theirs), -1, 1)), snr


def _of_numbers(pairs: Sequence[tuple[Array, Array]]) -> Accuracy:
    mask = _mask_bound(pairs)
    peaks = _peaks(pairs, mask)
    largest, _, error = map(float, peaks)
    if not math.isfinite(error):
        return Accuracy(math.inf, None, -math.inf, "NaN or infinity in one only")
    if not error:
        return Accuracy(0.0, 1.0 if largest else None, math.inf)
    return Accuracy(error, *_cosine_and_snr(pairs, peaks, mask))


def accuracy(ours: object, theirs: object) -> Accuracy:
    """Measures `theirs` against `ours`.

    The items of a sequence or a map count as one tensor.
    """
    try:
        pairs = list(_array_pairs(ours, theirs, mixes_floats=True))
    except _Incomparable as error:
        return Accuracy(note=str(error))
    if not any(a.size for a, _ in pairs):
        return Accuracy(note="no elements")
    if any(a.dtype.kind in "OSU" for a, _ in pairs):
        is_equal = all((a == b).all() for a, b in pairs)
        return Accuracy(note="equal texts" if is_equal else "the texts differ")
    if all(map(is_blank, (ours, theirs))):
        return Accuracy(note="only NaN")
    with numpy.errstate(all="ignore"):
        return _of_numbers(pairs)
