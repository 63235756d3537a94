"""Finds the sizes that a call gives for every value of its variables.

PyTorch answers for one example, and notes as guards what it assumed on the way. So the call
is tried again on the other side of each guard, and at the sizes 0 and 1, and traced anew
wherever no answer so far explains the outcome. A size is known if one expression gives it
at all those points. A point at which the call fails says nothing.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, permutations
from typing import Any, NamedTuple, TypeAlias

import sympy
from sympy.core.relational import Relational

from ..graph import ElemKind
from ..graph._internal import compute
from ..graph.dims import Dim
from ._infer_fake import (
    Call,
    Point,
    Result,
    Runner,
    Space,
    TooCostly,
    Trace,
    isolated,
    variable_name,
)
from ._schema import gives_list
from ._tensors import as_dim, evaluate_dim

_MOST_TRACES = 8
_LONGEST_LIST = 1024
# PyTorch's own subclasses of these say that it cannot tell, and not that the call is wrong.
_REFUSALS = (RuntimeError, IndexError, ValueError, AssertionError)
_SMALL = (2, 3, 5, 67)
_LARGEST = 2**24
_MOST_CANDIDATES = 64
_CLAMPS: dict[str, Callable[[Any, Any], int]] = {"min": min, "max": max}

# The dims that broadcast to a size; most often, that is one. None of them: unknown.
Fit: TypeAlias = tuple[Dim, ...]
# What a dim comes to at each of the points.
_Values: TypeAlias = tuple[Dim, ...]


class InferredType(NamedTuple):
    """A `Result` that is true at every point."""

    kind: ElemKind | None
    sizes: tuple[Fit, ...] | None = None
    is_number: bool = False


class Outcome(NamedTuple):
    """A type for each result, or PyTorch's message if it takes the call at no size."""

    types: tuple[InferredType, ...] = ()
    refusal: str | None = None


def _with(point: Point, indices: Iterable[int], value: int) -> Point:
    changed = set(indices)
    return tuple(value if i in changed else old for i, old in enumerate(point))


def _edge_points(space: Space, point: Point) -> Iterator[Point]:
    """Yields the points that no guard covers: PyTorch takes a symbol to be at least 2."""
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
    """Finds the least value of `symbol` at which `gap` has another sign than at 2."""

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


def _guard_points(space: Space, point: Point, trace: Trace) -> Iterator[Point]:
    """Yields points on both sides of each guard, and for variables without a symbol."""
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


def _value_at(dim: Dim, point: Point) -> int | None:
    return evaluate_dim(dim, {variable_name(i): value for i, value in enumerate(point)})


def _broadcasts(points: Sequence[Point]) -> Iterator[tuple[Fit, _Values]]:
    """Yields each set of up to three variables that broadcast, with its values."""
    for count in (1, 2, 3):
        for indices in combinations(range(len(points[0])), count):
            sizes = [[point[index] for index in indices] for point in points]
            # Where they do not broadcast, the call must have been refused.
            if all(len(set(row) - {1}) <= 1 for row in sizes):
                values = tuple(max(set(row) - {1}, default=1) for row in sizes)
                yield tuple(map(variable_name, indices)), values


def _clamps(known: dict[_Values, Dim]) -> dict[_Values, Dim]:
    """Returns `known`, and the `min` and `max` of each two of its dims."""
    found = dict(known)
    whole = [(values, dim) for values, dim in known.items() if None not in values]
    for (left, a), (right, b) in combinations(whole[:_MOST_CANDIDATES], 2):
        for sign, choose in _CLAMPS.items():
            values = tuple(map(choose, left, right))
            if values not in found:
                found[values] = compute(sign, a, b)
    return found


def _fit(answers: Sequence[Dim], points: Sequence[Point], seen: Sequence[Dim]) -> Fit:
    """Finds the expression that gives the `seen` size at each of the points.

    `answers` are what PyTorch gave for the size, each under some guards. The expression is
    one of them, a broadcast of variables, or a `min` or `max` of those.
    """
    wanted = tuple(seen)
    if not all(isinstance(size, int) for size in wanted) or answers[0] is None:
        return ()
    known: dict[_Values, Dim] = {}
    for answer in answers:
        known.setdefault(tuple(_value_at(answer, point) for point in points), answer)
    if wanted in known:
        return (known[wanted],)
    for dims, values in _broadcasts(points):
        if values == wanted:
            return dims
        if len(dims) == 1:
            known.setdefault(values, dims[0])
    for _ in range(2):
        known = _clamps(known)
        if wanted in known:
            return (known[wanted],)
    return ()


def _number_flag_and_rank(result: Result) -> tuple[bool, int | None]:
    return result.is_number, None if result.sizes is None else len(result.sizes)


def _explains(trace: Trace, point: Point, seen: list[Result]) -> bool:
    for answer, result in zip(trace.results, seen, strict=False):
        if _number_flag_and_rank(answer) != _number_flag_and_rank(result):
            return True  # Nothing could make the sizes known.
        for dim, size in zip(answer.sizes or (), result.sizes or (), strict=True):
            if dim is not None and _value_at(dim, point) != size:
                return False
    return True


def _cost_of_tracing(point: Point) -> tuple[int, int]:
    """Ranks points. A value below 2 gets no symbol, and a large one may be slow."""
    return sum(value < 2 for value in point), sum(point)


def _spellings(dim: Dim, trace: Trace) -> Iterator[Dim]:
    """Yields anything shorter that a guard equates `dim` with, and then `dim`."""
    for guard in trace.guards:
        if isinstance(dim, str) and isinstance(guard, sympy.Eq):
            sides = [as_dim(side, trace.names) for side in guard.args]
            if dim in sides and not dim.isidentifier():
                yield from (s for s in sides if s and len(str(s)) < len(dim))
    yield dim


class _Exploration:
    """The runs of one call. `seen` and `errors` have the outcome at each point."""

    def __init__(self, call: Call, space: Space) -> None:
        self.call, self.space = call, space
        self.runner = Runner(call)
        self.traces: list[Trace] = []
        self.seen: dict[Point, list[Result]] = {}
        self.errors: dict[Point, Exception] = {}

    def _observe(self, points: Iterable[Point]) -> None:
        for point in points:
            if point in self.seen or point in self.errors:
                continue
            if gives_list(self.call.target) and max(point, default=0) > _LONGEST_LIST:
                continue
            try:
                self.seen[point] = self.runner.observe(point)
            # An operator may be anyone's Python code, and raise anything.
            except Exception as error:
                self.errors[point] = error

    def _trace(self, point: Point) -> None:
        try:
            trace = self.runner.trace(point, self.space.floats)
        except Exception:
            # It takes numbers only, which is as if it had fixed each symbol.
            trace = Trace(self.seen[point], [], {})
        self.traces.append(trace)
        self._observe(_guard_points(self.space, point, trace))

    def _unexplained(self) -> Iterator[Point]:
        for point, seen in self.seen.items():
            if not any(_explains(trace, point, seen) for trace in self.traces):
                yield point

    def _start(self) -> Point | None:
        for point in self.space.starts:
            self._observe([point])
            if point in self.seen:
                return point
        self._observe(_edge_points(self.space, self.space.starts[0]))
        return next(iter(self.seen), None)

    def outcome(self) -> Outcome:
        point = self._start()
        if point is None:
            return Outcome(refusal=self._refusal())
        self._observe(_edge_points(self.space, point))
        while point is not None and len(self.traces) < _MOST_TRACES:
            self._trace(point)
            point = min(self._unexplained(), key=_cost_of_tracing, default=None)
        return Outcome(tuple(map(self._inferred_type, range(self.call.count))))

    def _inferred_type(self, index: int) -> InferredType:
        seen = {p: rs[index] for p, rs in self.seen.items() if index < len(rs)}
        traces = [trace for trace in self.traces if index < len(trace.results)]
        kinds = {result.kind for result in seen.values()}
        if len(kinds) != 1 or not traces:
            return InferredType(None)
        first = traces[0].results[index]
        results = [*seen.values(), *(trace.results[index] for trace in traces)]
        if first.sizes is None or len(set(map(_number_flag_and_rank, results))) > 1:
            return InferredType(kinds.pop())
        fits = []
        for axis in range(len(first.sizes)):
            answers: list[Dim] = []
            for trace in traces:
                answers += _spellings((trace.results[index].sizes or ())[axis], trace)
            sizes = [(result.sizes or ())[axis] for result in seen.values()]
            fits.append(_fit(answers, list(seen), sizes))
        return InferredType(kinds.pop(), tuple(fits), first.is_number)

    def _refusal(self) -> str | None:
        """Returns PyTorch's message, unless the call may be valid at an untried point."""
        start = self.space.starts[0]
        error = self.errors.get(start)
        if self.space.floats or type(error) not in _REFUSALS:
            return None
        if start:
            try:
                self.runner.run_without_examples(len(start))
                return None
            except Exception as general:
                error = general
        if type(error) not in _REFUSALS:
            return None
        return re.sub(r"\bu(\d+)\b", r"v\1", " ".join(str(error).split()))[:300]


@lru_cache(maxsize=4096)
def explore(call: Call, space: Space) -> Outcome:
    """Infers a type for each result, or none if PyTorch cannot tell."""
    try:
        with isolated():
            return _Exploration(call, space).outcome()
    except TooCostly:
        return Outcome()
