"""Proposes sizes for the dims that the inputs' types leave open."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping

from ..graph import GraphError
from ..graph._internal import Dim, names_in, substituted, suggestion

Shapes = Mapping[str, tuple[Dim, ...]]  # by the name of the input
Sizes = dict[str, int]  # by the name of the dim
Ranges = Mapping[str, tuple[int, int]]  # the least and the greatest size of some dims

SMALLEST = 2  # 0 and 1 are special cases to most runtimes
_MOST_ELEMENTS = 1 << 26
_MOST_TERMS = 6
_IMAGE_SIDES = (16, 64, 224)
_AUDIO_LENGTH = 1024


def with_names(input: str, dims: Iterable[Dim]) -> tuple[int | str, ...]:
    """The dims of an input, where one that had no name is called as in `x[0]`."""
    named: list[int | str] = []
    for axis, dim in enumerate(dims):
        if dim is None:
            named.append(f"{input}[{axis}]")
        else:
            named.append(dim)
    return tuple(named)


class OpenDims:
    """The open dims of some inputs. Each is given, follows a formula, or is `free`.

    A choice has a size for each free dim. It may also overrule a dim's own formula,
    since exporters write `past + 1` where they mean `past + new`.
    """

    def __init__(
        self, shapes: Shapes, given: Mapping[str, int | str], ranges: Ranges
    ) -> None:
        self.shapes, self.given, self._ranges = shapes, given, ranges
        # Each open dim, with the axis at which it first appears.
        self.axes: dict[str, int] = {}
        for dims in shapes.values():
            for axis, dim in enumerate(dims):
                if isinstance(dim, str):
                    # As a Label, it would never be read as a formula.
                    self.axes.setdefault(str(dim), axis)
                    # A program may have `2*n` in its inputs, but no `n`.
                    for name in sorted(names_in(str(dim)) & ranges.keys()):
                        self.axes.setdefault(name, axis)
        self._check_given()
        self._formulas = [name for name in self.axes if self._is_formula(name)]
        taken = {*given, *self._formulas}
        self.free = [name for name in self.axes if name not in taken]

    def _is_formula(self, name: str) -> bool:
        parts = names_in(name)
        if name in self.given or name in parts:
            return False
        return bool(parts) and parts <= self.axes.keys()

    def _check_given(self) -> None:
        for name, size in self.given.items():
            for part in (name, *sorted(names_in(size))):
                if part not in self.axes:
                    hint = suggestion(part, self.axes)
                    raise GraphError(f"no input has a dim called '{part}'{hint}")

    def completed(self, choice: Mapping[str, Dim]) -> dict[str, Dim]:
        """Every open dim, from a choice of numbers or of other names."""
        dims = dict(choice)
        dims |= {name: n for name, n in self.given.items() if isinstance(n, int)}
        for name, formula in self.given.items():
            if isinstance(formula, str):
                dims[name] = substituted(formula, dims)
        for name in self._formulas:
            if name not in choice:
                size = substituted(name, dims)
                is_void = size is None or (isinstance(size, int) and size < 1)
                dims[name] = SMALLEST if is_void else size
        return dims

    def sizes(self, choice: Sizes) -> Sizes:
        """Every open dim's size. Raises GraphError if a given formula has no value."""
        dims, sizes = self.completed(choice), {}
        for name in self.axes:
            size = dims[name]
            if not isinstance(size, int):
                raise GraphError(f"cannot work out {name}={self.given[name]}")
            sizes[name] = max(size, 0)
        return sizes

    def shape(self, input: str, sizes: Sizes) -> list[int]:
        """The dims of an input, as numbers."""
        dims = self.shapes[input]
        return [dim if isinstance(dim, int) else sizes[str(dim)] for dim in dims]

    def _element_count(self, choice: Sizes) -> int:
        sizes = self.sizes(choice)
        return sum(math.prod(self.shape(input, sizes)) for input in self.shapes)

    def is_affordable(self, choice: Sizes) -> bool:
        """Whether the inputs stay small, or near the least that they can be."""
        least = self._element_count(dict.fromkeys(self.free, SMALLEST))
        return self._element_count(choice) <= max(_MOST_ELEMENTS, 16 * least)

    def _unused_sizes(self) -> Iterator[int]:
        taken = {*self.given.values(), *itertools.chain(*self.shapes.values())}
        return (size for size in itertools.count(SMALLEST) if size not in taken)

    def _in_range(self, choice: Sizes) -> Sizes:
        """Counts a dim that has a range from its least size, so that sizes still differ."""
        result = dict(choice)
        for name in choice.keys() & self._ranges.keys():
            least, greatest = self._ranges[name]
            result[name] = min(choice[name] + max(least - SMALLEST, 0), greatest)
        return result

    def small_choices(self) -> list[Sizes]:
        """The choices to start from, the most telling first.

        A size of its own for each dim shows up code that mistakes one for another. But a
        model may need two dims to be equal without saying so, so in the second choice the
        dims at one axis share a size, and in the last all do.
        """
        axes = sorted({self.axes[name] for name in self.free})
        by_axis = dict(zip(axes, self._unused_sizes(), strict=False))
        choices = [
            dict(zip(self.free, self._unused_sizes(), strict=False)),
            {name: by_axis[self.axes[name]] for name in self.free},
            dict.fromkeys(self.free, SMALLEST),
        ]
        return [self._in_range(c) for c in choices if self.is_affordable(c)]

    def guesses(self) -> Iterator[Sizes]:
        """More choices, for a model whose types do not tell what it needs."""
        start = self.small_choices()[0]
        inner = [name for name in self.axes if self.axes[name]][:_MOST_TERMS]
        sizes = self.sizes(start)
        # A mask covers the cached tokens and the new ones, whose number may be fixed.
        fixed = {d for dims in self.shapes.values() for d in dims if isinstance(d, int)}
        sums = [
            (total, a, sizes[b]) for total, a, b in itertools.permutations(inner, 3)
        ]
        for total, a in itertools.permutations(inner, 2):
            sums += [(total, a, size) for size in sorted(fixed | {1})]
        if self._ranges:
            # A program's guards mostly rule out what is odd, or is 1 after a pool.
            for factor in (2, 8):
                yield self._in_range({name: factor * start[name] for name in start})
        for total, a, size in sums:
            yield start | {total: sizes[a] + size}
        for size in _IMAGE_SIDES:
            for first_axis in (2, 1):
                large = [name for name in self.free if self.axes[name] >= first_axis]
                yield start | dict.fromkeys(large, size)
        for name in self.free[-1:]:
            yield start | {name: _AUDIO_LENGTH}
        yield dict.fromkeys(self.free, 1)
