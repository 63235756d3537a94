"""Chooses sizes for the dims that the inputs' types leave open."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping

from ..graph._internal import Dim, substituted

Shapes = Mapping[str, tuple[Dim, ...]]  # by the name of the input
Sizes = dict[str, int]  # by the name of the dim
Ranges = Mapping[str, tuple[int, int]]  # the least and the greatest size of some dims

_SMALLEST = 2  # 0 and 1 are special cases to most runtimes
_MOST_ELEMENTS = 1 << 26


def with_names(input: str, dims: Iterable[Dim]) -> tuple[int | str, ...]:
    """The dims of an input, where one that had no name is called as in `x[0]`."""
    named: list[int | str] = []
    for axis, dim in enumerate(dims):
        if dim is None:
            named.append(f"{input}[{axis}]")
        else:
            named.append(dim)
    return tuple(named)


def _axes(shapes: Shapes) -> dict[str, int]:
    """Each open dim, with the axis at which it first appears."""
    axes: dict[str, int] = {}
    for dims in shapes.values():
        for axis, dim in enumerate(dims):
            if isinstance(dim, str):
                axes.setdefault(dim, axis)
    return axes


def _with_formulas(sizes: Sizes) -> Sizes:
    """Works out each dim whose name is a formula of other dims, as `2*n + 1`."""
    result = dict(sizes)
    plain = {name: size for name, size in sizes.items() if name.isidentifier()}
    for name in sizes:
        # An input's dim may be a Label, which is never read as a formula.
        size = substituted(str(name), plain)
        if isinstance(size, int) and size > 0:
            result[name] = size
    return result


def _within(ranges: Ranges, sizes: Sizes) -> Sizes:
    """Counts each dim that has a range from its least size, so that sizes still differ."""
    result = dict(sizes)
    for name in sizes.keys() & ranges.keys():
        least, greatest = ranges[name]
        result[name] = min(sizes[name] + max(least - _SMALLEST, 0), greatest)
    return result


def _element_count(shapes: Shapes, sizes: Sizes) -> int:
    return sum(math.prod(sized(dims, sizes)) for dims in shapes.values())


def sized(dims: Iterable[Dim], sizes: Sizes) -> list[int]:
    """The dims as numbers."""
    shape = []
    for dim in dims:
        if isinstance(dim, int):
            shape.append(dim)
        else:
            shape.append(sizes[str(dim)])
    return shape


def _free_sizes(shapes: Shapes, given: Sizes) -> Iterator[int]:
    taken = {*given.values(), *itertools.chain(*shapes.values())}
    return (size for size in itertools.count(_SMALLEST) if size not in taken)


def size_choices(
    shapes: Shapes, given: Sizes, ranges: Ranges | None = None
) -> list[Sizes]:
    """Sizes for every open dim, the most telling choice first.

    A size of its own for each dim shows up code that mistakes one for another. But a
    model may need two dims to be equal without saying so, so in the second choice the
    dims at one axis share a size, and in the last all do.
    """
    axes = {name: axis for name, axis in _axes(shapes).items() if name not in given}
    open_axes = sorted(set(axes.values()))
    by_axis = dict(zip(open_axes, _free_sizes(shapes, given), strict=False))
    plans = [
        dict(zip(axes, _free_sizes(shapes, given), strict=False)),
        {name: by_axis[axis] for name, axis in axes.items()},
        dict.fromkeys(axes, _SMALLEST),
    ]
    if ranges:
        plans = [_within(ranges, plan) for plan in plans]
    *telling, last = [_with_formulas(plan | given) | given for plan in plans]
    # With very many open dims, the sizes would outgrow the memory.
    limit = max(_MOST_ELEMENTS, 16 * _element_count(shapes, last))
    choices: list[Sizes] = []
    for sizes in (*telling, last):
        if sizes not in choices and _element_count(shapes, sizes) <= limit:
            choices.append(sizes)
    return choices
