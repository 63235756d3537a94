"""What a call gives for every value of its variables.

PyTorch answers for one example, and notes as guards what it assumed on the way. So the call
is tried again on the other side of each guard, and at the sizes 0 and 1, and traced anew
wherever no answer so far explains the outcome. A size is known if one expression gives it
at all those points. A point at which the call fails says nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy

from ...graph import ElemKind
from ...graph._internal import Dim
from .._schema import gives_list
from .._symbolic import as_dim
from ._fake import Call, Point, Result, Runner, TooCostly, Trace, isolated
from ._fit import Fit, fit, value_at
from ._probes import Space, edge_points, guard_points

_MOST_TRACES = 8
_LONGEST_LIST = 1024
# PyTorch's own subclasses of these say that it cannot tell, and not that the call is wrong.
_REFUSALS = (RuntimeError, IndexError, ValueError, AssertionError)


class Finding(NamedTuple):
    """As a `Result`, but true at every point."""

    kind: ElemKind | None
    sizes: tuple[Fit, ...] | None = None
    is_number: bool = False


class Outcome(NamedTuple):
    """`refusal` is PyTorch's message, if it takes the call at no size."""

    findings: tuple[Finding, ...] = ()
    refusal: str | None = None


def _form(result: Result) -> tuple[bool, int | None]:
    return result.is_number, None if result.sizes is None else len(result.sizes)


def _explains(trace: Trace, point: Point, seen: list[Result]) -> bool:
    for answer, result in zip(trace.results, seen, strict=False):
        if _form(answer) != _form(result):
            return True  # Nothing could make the sizes known.
        for dim, size in zip(answer.sizes or (), result.sizes or (), strict=True):
            if dim is not None and value_at(dim, point) != size:
                return False
    return True


def _cost_of_tracing(point: Point) -> tuple[int, int]:
    """A value below 2 gets no symbol, and so explains less. A large one may be slow."""
    return sum(value < 2 for value in point), sum(point)


def _spellings(dim: Dim, trace: Trace) -> Iterator[Dim]:
    """`dim`, after anything shorter that a guard equates it with."""
    for guard in trace.guards:
        if isinstance(dim, str) and isinstance(guard, sympy.Eq):
            sides = [as_dim(side, trace.names) for side in guard.args]
            if dim in sides and not dim.isidentifier():
                yield from (s for s in sides if s and len(str(s)) < len(dim))
    yield dim


class _Exploration:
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
        self._observe(guard_points(self.space, point, trace))

    def _unexplained(self) -> Iterator[Point]:
        for point, seen in self.seen.items():
            if not any(_explains(trace, point, seen) for trace in self.traces):
                yield point

    def _start(self) -> Point | None:
        for point in self.space.starts:
            self._observe([point])
            if point in self.seen:
                return point
        self._observe(edge_points(self.space, self.space.starts[0]))
        return next(iter(self.seen), None)

    def outcome(self) -> Outcome:
        point = self._start()
        if point is None:
            return Outcome(refusal=self._refusal())
        self._observe(edge_points(self.space, point))
        while point is not None and len(self.traces) < _MOST_TRACES:
            self._trace(point)
            point = min(self._unexplained(), key=_cost_of_tracing, default=None)
        return Outcome(tuple(map(self._finding, range(self.call.count))))

    def _finding(self, index: int) -> Finding:
        seen = {p: rs[index] for p, rs in self.seen.items() if index < len(rs)}
        traces = [trace for trace in self.traces if index < len(trace.results)]
        kinds = {result.kind for result in seen.values()}
        if len(kinds) != 1 or not traces:
            return Finding(None)
        first = traces[0].results[index]
        results = [*seen.values(), *(trace.results[index] for trace in traces)]
        if first.sizes is None or len(set(map(_form, results))) > 1:
            return Finding(kinds.pop())
        fits = []
        for axis in range(len(first.sizes)):
            answers = [
                dim
                for trace in traces
                for dim in _spellings((trace.results[index].sizes or ())[axis], trace)
            ]
            sizes = [(result.sizes or ())[axis] for result in seen.values()]
            fits.append(fit(answers, list(seen), sizes))
        return Finding(kinds.pop(), tuple(fits), first.is_number)

    def _refusal(self) -> str | None:
        """A call that failed at each point may still be valid at some other."""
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
    """One finding for each result, or none if PyTorch cannot tell."""
    try:
        with isolated():
            return _Exploration(call, space).outcome()
    except TooCostly:
        return Outcome()
