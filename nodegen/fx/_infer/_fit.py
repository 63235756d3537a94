"""Finds the expression that gives a size at every point where it was observed."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from typing import TypeAlias

from ...graph._internal import Dim, compute, fold_dim
from ._fake import Point, variable_name

# The dims that broadcast to a size; most often, that is one. None of them: unknown.
Fit: TypeAlias = tuple[Dim, ...]
_Values: TypeAlias = tuple[int | None, ...]

_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": min,
    "max": max,
}
_MOST_CANDIDATES = 64


def evaluated(dim: Dim, sizes: dict[str, int]) -> int | None:
    """None for an unknown dim, and where it divides by 0."""

    def leaf(item: int | str) -> int:
        if isinstance(item, str):
            return sizes[item]
        return item

    try:
        return fold_dim(dim, leaf, lambda sign, a, b: _OPERATIONS[sign](a, b))
    except (ValueError, ZeroDivisionError):
        return None


def value_at(dim: Dim, point: Point) -> int | None:
    """As `evaluated`, for a dim in terms of a call's variables."""
    return evaluated(dim, {variable_name(i): value for i, value in enumerate(point)})


def _broadcast(a: int, b: int) -> int:
    if a == 1:
        return b
    return a


def _broadcasts(points: Sequence[Point]) -> Iterator[tuple[Fit, _Values]]:
    for count in (1, 2, 3):
        for indices in combinations(range(len(points[0])), count):
            sizes = [[point[index] for index in indices] for point in points]
            # Where they do not broadcast, the call must have been refused.
            if all(len(set(row) - {1}) <= 1 for row in sizes):
                values = tuple(reduce(_broadcast, row) for row in sizes)
                yield tuple(map(variable_name, indices)), values


def _clamps(known: dict[_Values, Dim]) -> dict[_Values, Dim]:
    """`known`, and the `min` and `max` of each two."""
    found = dict(known)
    whole = [(values, dim) for values, dim in known.items() if None not in values]
    for (left, a), (right, b) in combinations(whole[:_MOST_CANDIDATES], 2):
        for sign in ("min", "max"):
            values = tuple(map(_OPERATIONS[sign], left, right))  # type: ignore[arg-type]
            if values not in found:
                found[values] = compute(sign, a, b)
    return found


def fit(answers: Sequence[Dim], points: Sequence[Point], seen: Sequence[Dim]) -> Fit:
    """`answers` are what PyTorch gave for a size, each under some guards.

    It is one of them, a broadcast of variables, or a `min` or `max` of those.
    """
    wanted = tuple(seen)
    if not all(isinstance(size, int) for size in wanted) or answers[0] is None:
        return ()
    known: dict[_Values, Dim] = {}
    for answer in answers:
        known.setdefault(tuple(value_at(answer, point) for point in points), answer)
    if wanted in known:
        return (known[wanted],)  # type: ignore[index]
    for dims, values in _broadcasts(points):
        if values == wanted:
            return dims
        if len(dims) == 1:
            known.setdefault(values, dims[0])
    for _ in range(2):
        known = _clamps(known)
        if wanted in known:
            return (known[wanted],)  # type: ignore[index]
    return ()
