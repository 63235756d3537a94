"""Chooses the sizes at which to try a call: those where its answer could change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

import sympy
from sympy.core.relational import Relational

from ._fake import Point, Trace, variable_name

_SMALL = (2, 3, 5, 67)
_LARGEST = 2**24


@dataclass(frozen=True)
class Space:
    """The values that the variables of a call can have.

    `starts` are points at which the call may be valid, the most general first. `related`
    are others at which the dims keep the relations that their expressions give them.
    """

    starts: tuple[Point, ...]
    related: tuple[Point, ...] = ()
    signed: frozenset[int] = frozenset()  # the variables that may be negative
    floats: frozenset[int] = frozenset()  # and those that get no symbol
    # The integers among the call's arguments, where its behaviour may turn.
    numbers: tuple[int, ...] = ()


def _with(point: Point, indices: Iterable[int], value: int) -> Point:
    changed = set(indices)
    return tuple(value if i in changed else old for i, old in enumerate(point))


def edge_points(space: Space, point: Point) -> Iterator[Point]:
    """Where no guard speaks: PyTorch takes every symbol to be at least 2."""
    indices = range(len(point))
    for value in (1, 0):
        for index in indices:
            yield _with(point, [index], value)
        for pair in combinations(indices, 2):
            if value or point[pair[0]] == point[pair[1]]:
                yield _with(point, pair, value)
        yield _with(point, indices, value)
    for index in space.signed:
        yield from (_with(point, [index], value) for value in (-1, -2, -67))
    yield from space.related


def _turning_point(gap: sympy.Expr, symbol: sympy.Basic) -> int | None:
    """The least value of `symbol` at which `gap` has another sign than at 2."""

    def sign(value: int) -> object:
        return sympy.sign(gap.xreplace({symbol: sympy.Integer(value)}))

    low, high, first = 2, _LARGEST, sign(2)
    if sign(high) == first:
        return None
    while high - low > 1:
        middle = (low + high) // 2
        if sign(middle) == first:
            low = middle
        else:
            high = middle
    return high


def _turning_points(
    guard: sympy.Basic, symbol: sympy.Basic, examples: dict[sympy.Basic, sympy.Integer]
) -> Iterator[int]:
    others = {other: value for other, value in examples.items() if other != symbol}
    for relation in guard.atoms(Relational):
        try:
            gap = (relation.lhs - relation.rhs).xreplace(others)
            found = _turning_point(gap, symbol)
        except (ZeroDivisionError, TypeError, AssertionError):
            continue
        if found is not None:
            yield from (found - 1, found, found + 1, 2 * found + 1)


def guard_points(space: Space, point: Point, trace: Trace) -> Iterator[Point]:
    """Points on both sides of each guard, and others for each variable without a symbol."""
    by_name = {variable_name(index): index for index in range(len(point))}
    indices = {symbol: by_name[name] for symbol, name in trace.names.items()}
    examples = {symbol: sympy.Integer(point[i]) for symbol, i in indices.items()}
    doubted = set(range(len(point))).difference(indices.values())
    for guard in trace.guards:
        for symbol in sorted(guard.free_symbols & indices.keys(), key=str):
            doubted.add(indices[symbol])
            for value in _turning_points(guard, symbol, examples):
                yield _with(point, [indices[symbol]], value)
    for index in sorted(doubted):
        near = (point[index] + 1, point[index] + 2)
        for value in (*_SMALL, *near, *(number + 1 for number in space.numbers)):
            yield _with(point, [index], value)
    for index, other in permutations(sorted(doubted), 2):
        yield _with(point, [index], point[other])
        if point[index] == point[other]:
            yield from (_with(point, [index, other], value) for value in _SMALL)
    if doubted:
        yield tuple(2 * value for value in point)
        yield from (_with(point, doubted, value) for value in _SMALL)
