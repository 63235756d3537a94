"""What an instance has so far, from which the rest of it is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from random import Random
from typing import TypeVar

from ..graph import ElemKind
from ._clues import Clues

T = TypeVar("T")
Shape = tuple[int, ...]

_RANKS = (0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5)
_SIZES = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6)
_MOST_ELEMENTS = 400


@dataclass
class Pool:
    """`shapes` and `kinds` are those of the node's operands so far, and `earlier` the
    shapes of the rest of the instance.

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
        """True that often."""
        return self.rng.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        """One of them."""
        return self.rng.choice(choices)

    @property
    def lead(self) -> Shape:
        """The shape that axes and windows most likely refer to."""
        if self.shapes and self.chance(0.85):
            return self.shapes[0]
        return self.pick(self.shapes + self.earlier or [(2, 3)])

    def mentioned_count(self) -> int:
        """A size near one that the definition mentions, or a multiple of it."""
        numbers = [int(n) for n in self.clues.numbers if n == int(n) and 0 < n <= 256]
        number = self.pick(numbers or _SIZES)
        return self.pick((number, number, number + 1, 2 * number, max(number - 1, 1)))

    def new_size(self) -> int:
        """Mostly small; now and then 0, or past any small block."""
        if self.chance(0.025):
            return 0
        if self.chance(0.06):
            return self.pick((7, 8, 9, 12, 16, 17))
        if self.chance(0.1):
            return self.mentioned_count()
        return self.pick(_SIZES)

    def size(self) -> int:
        """Mostly one that the instance has."""
        sizes = [size for shape in self.shapes + self.earlier for size in shape]
        if sizes and self.chance(0.75):
            return self.pick(sizes)
        return self.new_size()

    def new_shape(self) -> Shape:
        """Its sizes are sometimes alike, as those of a square matrix are."""
        rank = self.pick(_RANKS)
        while True:
            sizes = [self.new_size() for _ in range(rank)]
            if self.chance(0.2):
                sizes = [self.pick(sizes[:2]) for _ in sizes]
            if prod(sizes) <= _MOST_ELEMENTS:
                return tuple(sizes)

    def broadcastable(self, shape: Shape) -> Shape:
        """A shape that broadcasts with `shape`: mostly smaller, but not always."""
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
        """One for the next operand."""
        known = self.shapes or self.earlier
        if not known:
            return self.new_shape()
        if self.chance(self.plainness):
            return known[-1]
        if self.chance(0.15):
            return self.pick(self.shapes + self.earlier)
        shape = self._related(self.pick(known))
        return shape if prod(shape) <= 2 * _MOST_ELEMENTS else known[-1]
