"""Measures how close one value of a run is to another."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy

from .._kernels import as_double, distance, widened
from ..graph._internal import Array
from ._mismatch import Incomparable, array_pairs, is_blank

# Elements that are widened at a time, so that a large value is never copied whole.
_CHUNK = 1 << 16
# Attention masks add -10000 or less, beside which any error would vanish.
_MASK = -5e3
_MASK_RATIO = 100


class Accuracy(NamedTuple):
    """`snr` is in decibels, and infinite for equal values. An undefined figure is None."""

    error: float | None = None
    cosine: float | None = None
    snr: float | None = None
    note: str = ""


class _Chunk(NamedTuple):
    """Wide numbers, without those which say nothing of accuracy."""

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
    """Leaves out the floats below `mask` that are nearly equal."""
    for a, b in pairs:
        for start in range(0, a.size, _CHUNK):
            x, y = (widened(array.flat[start : start + _CHUNK]) for array in (a, b))
            if x.dtype.kind in "biu":
                yield _Chunk(as_double(x), as_double(y), distance(x, y))
            else:
                yield _float_chunk(x, y, mask)


def _peaks(pairs: Sequence[tuple[Array, Array]], mask: float) -> Array:
    """The largest magnitude in each field of the chunks, or NaN if it holds one."""
    peaks = numpy.zeros(len(_Chunk._fields))
    for chunk in _chunks(pairs, mask):
        peaks = numpy.maximum(peaks, [abs(part).max(initial=0) for part in chunk])
    return peaks


def _mask_bound(pairs: Sequence[tuple[Array, Array]]) -> float:
    """The number below which elements are a mask: they dwarf the others, which differ."""
    largest, _, error = _peaks(pairs, _MASK)
    if not error:
        return -math.inf
    return min(_MASK, -_MASK_RATIO * float(largest))


def _cosine_and_snr(
    pairs: Sequence[tuple[Array, Array]], peaks: Array, mask: float
) -> tuple[float | None, float]:
    """Each sum is of numbers scaled by their peak, so it cannot overflow or vanish."""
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
    """`ours` is the signal. The items of a sequence or a map count as one tensor."""
    try:
        pairs = list(array_pairs(ours, theirs, mixes_floats=True))
    except Incomparable as error:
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
