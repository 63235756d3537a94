"""Draws shapes, the elements of tensors, and integers for members and indices."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from random import Random
from typing import TypeVar

import numpy

from .._kernels import DType
from ..graph import ElemKind
from ..graph.abi import Array
from ..graph.queries import dtype_of
from ._instances import Tensor
from ._subjects import Clues

T = TypeVar("T")
Shape = tuple[int, ...]

_RANKS = (0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5)
_SIZES = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6)
_MOST_ELEMENTS = 400

# A style turns two rows of uniform numbers into elements. It is also given the numbers
# that the definition or the instance mentions.
_Style = Callable[[Array, Array, Sequence[float]], Array]

# A definition does not say what its integers mean, so a field's name is taken as a hint.
_AXIS = re.compile(r"axis|(^|_)dim\d?$|channel_idx")
_FLAG = re.compile(
    r"keep_?dim|allow|^trans(pose)?_?[a-z]$|^(is|use|has|with|do)_|noop|_mode$|reverse"
    r"|exclusive|upper|largest|sorted|select_|include|^fmod|saturate|broadcast|_order$"
    r"|interleaved|detect_|forget|before_|flip|inverse|align_|antialias|exclude_"
)
_COUNT = re.compile(
    r"stride|size|count|kernel|dilation|group|factor|repeat|block|window|num_|^[nkp]$"
    r"|parts|times|step|width|height|length|bits|levels|heads|chunks|depth"
)
_ARRANGED = re.compile(r"perm|shuffle|order")


@dataclass
class Pool:
    """What an instance has so far, from which the rest of it is drawn.

    `shapes` and `kinds` are those of the node's operands, and `earlier` the other shapes.
    A cautious draw leaves more at its default, and a plain one repeats more shapes.
    """

    rng: Random
    clues: Clues
    style: str
    caution: float
    plainness: float
    # Whether the node has an input that takes more than integers.
    has_data: bool = False
    shapes: list[Shape] = field(default_factory=list)
    earlier: list[Shape] = field(default_factory=list)
    kinds: list[ElemKind] = field(default_factory=list)
    by_type_var: dict[str, ElemKind] = field(default_factory=dict)
    # Integers and lists of them that the instance already has.
    counts: list[int] = field(default_factory=list)
    lists: list[tuple[int, ...]] = field(default_factory=list)

    def chance(self, probability: float) -> bool:
        """Returns True with this probability."""
        return self.rng.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        """Returns one of the choices."""
        return self.rng.choice(choices)

    @property
    def lead(self) -> Shape:
        """The shape that axes and windows most likely refer to."""
        if self.shapes and self.chance(0.85):
            return self.shapes[0]
        return self.pick(self.shapes + self.earlier or [(2, 3)])

    def mentioned_count(self) -> int:
        """Draws a size near one that the definition mentions, or a multiple of it."""
        numbers = [int(n) for n in self.clues.numbers if n == int(n) and 0 < n <= 256]
        number = self.pick(numbers or _SIZES)
        return self.pick((number, number, number + 1, 2 * number, max(number - 1, 1)))

    def new_size(self) -> int:
        """Draws a size that is mostly small, and now and then 0 or past any small block."""
        if self.chance(0.025):
            return 0
        if self.chance(0.06):
            return self.pick((7, 8, 9, 12, 16, 17))
        if self.chance(0.1):
            return self.mentioned_count()
        return self.pick(_SIZES)

    def size(self) -> int:
        """Draws a size, mostly one that the instance has."""
        sizes = [size for shape in self.shapes + self.earlier for size in shape]
        if sizes and self.chance(0.75):
            return self.pick(sizes)
        return self.new_size()

    def new_shape(self) -> Shape:
        """Draws a shape, whose sizes are sometimes alike, as those of a square matrix are."""
        rank = self.pick(_RANKS)
        while True:
            sizes = [self.new_size() for _ in range(rank)]
            if self.chance(0.2):
                sizes = [self.pick(sizes[:2]) for _ in sizes]
            if prod(sizes) <= _MOST_ELEMENTS:
                return tuple(sizes)

    def broadcastable(self, shape: Shape) -> Shape:
        """Draws a shape that broadcasts with `shape`: mostly smaller, but not always."""
        sizes = [1 if self.chance(0.3) else size for size in shape]
        if self.chance(0.25):
            sizes = [self.new_size() if size == 1 else size for size in shape]
            return (*[self.pick((1, 2, 3))] * self.pick((0, 1, 1)), *sizes)
        return tuple(sizes[self.rng.randint(0, len(sizes)) :])

    def _related(self, shape: Shape) -> Shape:
        rng, roll = self.rng, self.rng.random()
        if roll < 0.3:
            return self.broadcastable(shape)
        if roll < 0.38:
            return self.pick(((), (), (1,)))
        if roll < 0.5 and shape:
            return (self.pick((shape[-1], self.pick(shape))),)
        if roll < 0.68 and shape:
            # The other side of a product, either way round.
            pair = (shape[-1], self.new_size())[:: self.pick((1, 1, -1))]
            return (*shape[:-2], *pair) if self.chance(0.4) else pair
        if roll < 0.78 and shape:
            axis = rng.randrange(len(shape))
            return (*shape[:axis], self.new_size(), *shape[axis + 1 :])
        if roll < 0.83:
            return tuple(rng.sample(shape, len(shape)))
        rank = self.pick((len(shape), len(shape), self.pick(_RANKS)))
        return tuple(self.size() for _ in range(rank))

    def shape(self) -> Shape:
        """Draws the shape of the next operand."""
        known = self.shapes or self.earlier
        if not known:
            return self.new_shape()
        if self.chance(self.plainness):
            return known[-1]
        if self.chance(0.15):
            return self.pick(self.shapes + self.earlier)
        shape = self._related(self.pick(known))
        return shape if prod(shape) <= 2 * _MOST_ELEMENTS else known[-1]


def _uniform(rng: Random, count: int) -> Array:
    """Draws from Python's generator, whose numbers stay the same from release to release."""
    bits = numpy.frombuffer(rng.randbytes(2 * count), "<u2")
    return numpy.asarray((bits + 0.5) / 2**16)


def _among(choices: Sequence[object], u: Array) -> Array:
    return numpy.asarray(numpy.array(choices)[(u * len(choices)).astype(int)])


def _bell(u: Array, scale: float, digits: int) -> Array:
    return numpy.asarray(numpy.round(scale * numpy.log(u / (1 - u)), digits))


def _mentioned(u: Array, v: Array, numbers: Sequence[float]) -> Array:
    """Draws numbers that meet thresholds exactly, or just miss them."""
    signed = [*numbers, *numbers, *(-number for number in numbers)] or [0]
    offsets = (0, 0, 0, 0, 0.25, -0.25, 0.5, -0.5, 1, -1)
    return numpy.asarray(_among(signed, u) + _among(offsets, v))


def _mixed(u: Array, v: Array, numbers: Sequence[float]) -> Array:
    # The low bits of `v` are as good as a third row.
    names = ("normal", "halves", "ties", "wide", "small", "large")
    rows = [STYLES[name](u, v, numbers) for name in names]
    return numpy.asarray(numpy.choose((v * 2**16).astype(int) % len(rows), rows))


STYLES: dict[str, _Style] = {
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


def _integer_data(
    dtype: DType, u: Array, v: Array, style: str, numbers: Sequence[float]
) -> Array:
    """Draws integers up to the ends of the range, but for the one that has no negative."""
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
    """Draws an array in one of the STYLES. Nothing in it is infinite."""
    dtype = dtype_of(kind)
    u, v = _uniform(rng, 2 * prod(shape)).reshape(2, -1)
    if kind is ElemKind.STRING:
        data = _among(("a", "b", "", "a b"), u)
    elif kind is ElemKind.BOOL:
        data = u < 0.5
    elif dtype.kind in "iu":
        data = _integer_data(dtype, u, v, style, numbers)
    else:
        # Adding 0 turns -0.0 into 0.0.
        data = STYLES[style](u, v, numbers) + 0.0
        if dtype.itemsize < 4:
            data = data.clip(-65504, 65504)
    return data.astype(dtype).reshape(shape)


def redrawn(
    rng: Random, tensor: Tensor, style: str, numbers: Sequence[float] = ()
) -> Tensor:
    """Gives a tensor new data: in the style, or else all over its bounds, ends included."""
    shape, dtype = tensor.array.shape, tensor.array.dtype
    if tensor.bounds is None:
        return tensor.holding(draw_data(rng, tensor.kind, shape, style, numbers))
    low, high = tensor.bounds
    draw: Callable[..., float] = rng.uniform if dtype.kind == "f" else rng.randint
    data = [
        rng.choice(tensor.bounds) if rng.random() < 0.2 else draw(low, high)
        for _ in range(prod(shape))
    ]
    return tensor.holding(numpy.array(data, dtype).reshape(shape))


def spread_data(rng: Random, like: Array) -> Array:
    """Draws numbers of every order of magnitude: for integers, up to 32 bits of their range."""
    u, v = _uniform(rng, 2 * like.size).reshape(2, -1)
    if like.dtype.kind == "f":
        data = _among((1, -1), v) * numpy.round(10 ** (8 * u - 4), 6)
        return numpy.asarray(data, like.dtype).reshape(like.shape)
    limits = numpy.iinfo(like.dtype)
    highest = min(int(limits.max), 2**32 - 1)
    # Few bits are drawn evenly, so that any one of their numbers comes up.
    data = numpy.floor(highest * u if highest < 256 else (highest + 1.0) ** u)
    if limits.min:
        data *= _among((1, -1), v)
    return numpy.asarray(data, like.dtype).reshape(like.shape)


def _axis(pool: Pool) -> int:
    rank = len(pool.lead)
    return pool.rng.randint(-rank, max(rank - pool.pick((1, 1, 1, 0)), 0))


def _count(pool: Pool) -> int:
    if pool.counts and pool.chance(0.3):
        return max(pool.pick(pool.counts), 1)
    if pool.chance(0.3):
        return max(pool.size(), 1)
    if pool.chance(0.15):
        return pool.mentioned_count()
    return pool.pick((1, 2, 2, 3, 3, 4))


def is_count(name: str) -> bool:
    """Whether a field of this name seems to hold strides, sizes or the like."""
    return bool(_COUNT.search(name)) and not _FLAG.search(name)


def is_amount(name: str) -> bool:
    """Whether an integer field of this name seems to be neither a flag nor an axis."""
    return not _FLAG.search(name) and not _AXIS.search(name)


def draw_integer(pool: Pool, name: str) -> int:
    """Draws an integer for a field of this name."""
    if _FLAG.search(name):
        return pool.pick((0, 1))
    if _AXIS.search(name):
        return _axis(pool)
    if _COUNT.search(name):
        return _count(pool)
    if pool.chance(0.3):
        return pool.pick((_axis, _count))(pool)
    if pool.clues.numbers and pool.chance(0.3):
        return round(pool.pick(pool.clues.numbers)) + pool.pick((0, 0, 0, 1, -1))
    return pool.pick((0, 0, 1, 1, 2, 2, 3, 4, -1, -2))


def _length(pool: Pool) -> int:
    rank = len(pool.lead)
    spatial = max(rank - 2, 1)
    if pool.lists and pool.chance(0.6):
        return len(pool.pick(pool.lists))
    return pool.pick((1, 1, 2, rank, rank, spatial, spatial))


def _permutation(pool: Pool) -> list[int]:
    rank = len(pool.lead)
    known = [order for order in pool.lists if sorted(order) == list(range(rank))]
    if known and pool.chance(0.4):
        order = pool.pick(known)
        return sorted(range(rank), key=order.__getitem__)
    if rank > 1 and pool.chance(0.2):
        return [*range(rank - 2), rank - 1, rank - 2]
    return pool.rng.sample(range(rank), rank)


def _axes(pool: Pool) -> list[int]:
    rank = len(pool.lead) + pool.pick((0, 0, 0, 1, 2))
    count = pool.pick((1, 1, 1, 2, 2, rank, 0))
    if pool.lists and pool.chance(0.4):
        count = len(pool.pick(pool.lists))
    axes = pool.rng.sample(range(rank), min(count, rank))
    if pool.chance(0.2):
        axes = [axis for axis, size in enumerate(pool.lead) if size == 1][:count]
    if pool.chance(0.5):
        return axes
    return [axis - rank * pool.pick((0, 1)) for axis in axes]


def _factors(pool: Pool) -> list[int]:
    """Draws a shape with as many elements, in which 0 and -1 may stand for a size."""
    lead = pool.lead
    sizes, rest = [], prod(lead)
    kept = pool.pick((0, 0, 1, 2))
    for axis in range(pool.pick((0, 1, 1, 2, 2, 3))):
        divisors = [n for n in range(1, min(rest, 64) + 1) if rest % n == 0]
        is_kept = axis < min(kept, len(lead))
        sizes.append(lead[axis] if is_kept else pool.pick(divisors or range(4)))
        rest //= sizes[-1] or 1
    sizes.append(rest)
    if pool.chance(0.6):
        pairs = zip(sizes, (*lead, *[None] * len(sizes)), strict=False)
        sizes = [0 if a == b and pool.chance(0.7) else a for a, b in pairs]
    if pool.chance(0.35):
        sizes[pool.rng.randrange(len(sizes))] = -1
    return sizes


def _shape(pool: Pool) -> list[int]:
    if pool.chance(0.6):
        return _factors(pool)
    if pool.chance(0.4):
        return list(pool.pick([pool.lead, *pool.earlier]))
    return list(pool.broadcastable(pool.lead))


def _split_sizes(pool: Pool) -> list[int]:
    """Draws sizes that add up to one of the instance's."""
    size, count = pool.pick(pool.lead or (2,)), pool.pick(pool.counts or [2])
    cuts = sorted(pool.rng.randint(0, size) for _ in range(min(count, 4) - 1))
    return [end - start for start, end in zip([0, *cuts], [*cuts, size], strict=True)]


def _counts(pool: Pool) -> list[int]:
    return [pool.pick((1, 1, 2, 2, 3)) for _ in range(_length(pool))]


def _margins(pool: Pool) -> list[int]:
    length = _length(pool) * pool.pick((1, 2, 2, 2))
    return [pool.pick((0, 0, 1, 1, 2)) for _ in range(length)]


def _bounds(pool: Pool) -> list[int]:
    return [pool.rng.randint(-4, 6) for _ in range(_length(pool))]


def _steps(pool: Pool) -> list[int]:
    return [pool.pick((1, 1, 2, 3, -1, -2)) for _ in range(_length(pool))]


_Lister = Callable[[Pool], list[int]]
_BY_NAME: tuple[tuple[re.Pattern[str], _Lister], ...] = (
    (_ARRANGED, _permutation),
    (re.compile("axes"), _axes),
    (re.compile("pad"), _margins),
    (re.compile("steps"), _steps),
    (re.compile("start|end"), _bounds),
    (re.compile("split"), _split_sizes),
    (_COUNT, _counts),
    (re.compile("shape"), _shape),
)
_ANY = (
    _permutation,
    _axes,
    _axes,
    _shape,
    _shape,
    _counts,
    _margins,
    _bounds,
    _split_sizes,
)


def draw_integers(pool: Pool, name: str) -> tuple[int, ...]:
    """Draws a list of integers for a field of this name."""
    hinted = next((lister for hint, lister in _BY_NAME if hint.search(name)), None)
    # A stride or a window of 0 would stall a runtime, rather than test a definition.
    if hinted is _counts:
        return tuple(_counts(pool))
    if pool.clues.lists and pool.chance(0.25):
        return pool.pick(pool.clues.lists)
    if pool.lists and pool.chance(0.15):
        return pool.pick(pool.lists)
    if hinted is not None and pool.chance(0.9):
        return tuple(hinted(pool))
    return tuple(pool.pick(_ANY)(pool))
