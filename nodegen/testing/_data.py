"""Draws the elements of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from random import Random

import numpy

from ..graph import ElemKind
from ..graph._internal import Array, dtype_of

# Each draws one number, given those that the definition or the instance mentions.
Style = Callable[[Random, Sequence[float]], float]


def _sign(rng: Random) -> int:
    return rng.choice((1, -1))


def _mentioned(rng: Random, numbers: Sequence[float]) -> float:
    """Thresholds are met exactly, and just missed."""
    number = rng.choice(numbers or [0]) * rng.choice((1, 1, -1))
    return number + rng.choice((0, 0, 0, 0.25, -0.25, 0.5, -0.5, 1, -1))


def _mixed(rng: Random, numbers: Sequence[float]) -> float:
    return STYLES[rng.choice(_PLAIN)](rng, numbers)


STYLES: dict[str, Style] = {
    "normal": lambda rng, _: round(rng.gauss(0, 1.5), 3),
    "halves": lambda rng, _: rng.randint(-7, 7) / 2,
    "ties": lambda rng, _: rng.choice((-1, 0, 0, 1, 1, 2)),
    "positive": lambda rng, _: round(rng.uniform(0.1, 4), 3),
    "fractions": lambda rng, _: round(rng.uniform(0.05, 0.95), 3),
    "wide": lambda rng, _: round(rng.gauss(0, 12), 2),
    "small": lambda rng, _: round(rng.gauss(0, 0.003), 6),
    "large": lambda rng, _: _sign(rng) * round(10 ** rng.uniform(1.5, 3.7), 1),
    "mentioned": _mentioned,
    "mixed": _mixed,
}
_PLAIN = [name for name in STYLES if name != "mixed"]


def _extreme(rng: Random, dtype: numpy.dtype[numpy.integer]) -> int:
    """Near the ends of the range, but for the one number that has no negative."""
    # Beyond these, int64 has nothing new to show.
    highest = min(int(numpy.iinfo(dtype).max), 2**40 + 1)
    number = rng.choice((highest, highest - 1, highest // 2 + 1, highest // 3, 1, 2))
    return number * _sign(rng)


def _integer(
    rng: Random, dtype: numpy.dtype[numpy.integer], style: str, numbers: Sequence[float]
) -> int:
    if style == "large":
        number = _extreme(rng, dtype)
    elif style in ("positive", "fractions"):
        number = rng.randint(1, 7)
    elif style in ("normal", "halves", "small"):
        number = rng.randint(-7, 7)
    else:
        number = round(STYLES[style](rng, numbers))
    if dtype.kind == "u":
        number = abs(number)
    highest = int(numpy.iinfo(dtype).max)
    return max(-highest, min(number, highest))


def draw_data(
    rng: Random,
    kind: ElemKind,
    shape: Sequence[int],
    style: str,
    numbers: Sequence[float] = (),
) -> Array:
    """An array in one of the STYLES. Nothing in it is infinite."""
    dtype, count = dtype_of(kind), range(prod(shape))
    items: list[object]
    if kind is ElemKind.STRING:
        items = [rng.choice(("a", "b", "", "a b")) for _ in count]
    elif kind is ElemKind.BOOL:
        items = [rng.random() < 0.5 for _ in count]
    elif dtype.kind in "iu":
        items = [_integer(rng, dtype, style, numbers) for _ in count]
    else:
        # The largest that float16 holds.
        limit = 65504 if dtype.itemsize < 4 else numpy.inf
        drawn = (STYLES[style](rng, numbers) for _ in count)
        items = [max(-limit, min(number, limit)) for number in drawn]
    return numpy.array(items).astype(dtype).reshape(shape)
