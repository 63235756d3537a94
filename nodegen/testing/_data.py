"""Draws the elements of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from random import Random

import numpy

from ..graph import ElemKind
from ..graph._internal import Array, DType, dtype_of

# Each turns two rows of uniform numbers into elements. It is also given the numbers
# that the definition or the instance mentions.
Style = Callable[[Array, Array, Sequence[float]], Array]


def _uniform(rng: Random, count: int) -> Array:
    """From Python's generator, whose numbers stay the same from release to release."""
    bits = numpy.frombuffer(rng.randbytes(2 * count), "<u2")
    return numpy.asarray((bits + 0.5) / 2**16)


def _among(choices: Sequence[object], u: Array) -> Array:
    return numpy.asarray(numpy.array(choices)[(u * len(choices)).astype(int)])


def _bell(u: Array, scale: float, digits: int) -> Array:
    return numpy.asarray(numpy.round(scale * numpy.log(u / (1 - u)), digits))


def _mentioned(u: Array, v: Array, numbers: Sequence[float]) -> Array:
    """Thresholds are met exactly, and just missed."""
    signed = [*numbers, *numbers, *(-number for number in numbers)] or [0]
    offsets = (0, 0, 0, 0, 0.25, -0.25, 0.5, -0.5, 1, -1)
    return numpy.asarray(_among(signed, u) + _among(offsets, v))


def _mixed(u: Array, v: Array, numbers: Sequence[float]) -> Array:
    # The low bits of `v` are as good as a third row.
    names = ("normal", "halves", "ties", "wide", "small", "large")
    rows = [STYLES[name](u, v, numbers) for name in names]
    return numpy.asarray(numpy.choose((v * 2**16).astype(int) % len(rows), rows))


STYLES: dict[str, Style] = {
    "normal": lambda u, v, _: _bell(u, 0.9, 3),
    "halves": lambda u, v, _: numpy.floor(u * 15 - 7) / 2,
    "ties": lambda u, v, _: _among((-1, 0, 0, 1, 1, 2), u),
    "positive": lambda u, v, _: numpy.round(0.1 + 3.9 * u, 3),
    "fractions": lambda u, v, _: numpy.round(0.05 + 0.9 * u, 3),
    "wide": lambda u, v, _: _bell(u, 7, 2),
    "small": lambda u, v, _: _bell(u, 0.002, 6),
    "large": lambda u, v, _: _among((1, -1), v) * numpy.round(10 ** (1.5 + 2.2 * u), 1),
    "mentioned": _mentioned,
    "mixed": _mixed,
}


def _integers(
    dtype: DType, u: Array, v: Array, style: str, numbers: Sequence[float]
) -> Array:
    """They reach the ends of the range, but for the one number that has no negative."""
    # Beyond this, 64 bits have nothing new to show.
    highest = min(int(numpy.iinfo(dtype).max), 2**40 + 1)
    if style == "large":
        ends = (highest, highest - 1, highest // 2 + 1, highest // 3, 1, 2)
        data = _among(ends, u) * _among((1, -1), v)
    elif style in ("positive", "fractions"):
        data = _among(range(1, 8), u)
    elif style in ("normal", "halves", "small"):
        data = _among(range(-7, 8), u)
    else:
        data = numpy.round(STYLES[style](u, v, numbers))
    if dtype.kind == "u":
        data = abs(data)
    return numpy.asarray(data.clip(-highest, highest))


def draw_data(
    rng: Random,
    kind: ElemKind,
    shape: Sequence[int],
    style: str,
    numbers: Sequence[float] = (),
) -> Array:
    """An array in one of the STYLES. Nothing in it is infinite."""
    dtype = dtype_of(kind)
    u, v = _uniform(rng, 2 * prod(shape)).reshape(2, -1)
    if kind is ElemKind.STRING:
        data = _among(("a", "b", "", "a b"), u)
    elif kind is ElemKind.BOOL:
        data = u < 0.5
    elif dtype.kind in "iu":
        data = _integers(dtype, u, v, style, numbers)
    else:
        # Adding 0 turns -0.0 into 0.0.
        data = STYLES[style](u, v, numbers) + 0.0
        if dtype.itemsize < 4:
            data = data.clip(-65504, 65504)
    return data.astype(dtype).reshape(shape)
