"""Finds where two functions first disagree."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy

from ..graph import Function, GraphError, Module, Node, NodeValue
from ..graph._order import execution_order
from ..graph._writes import may_write
from ._run import as_function, capture_values, run


@dataclass(frozen=True)
class Difference:
    """The value called `name`, a result of `node` in the first function, disagrees.

    `error` is the largest absolute difference; infinite if the two cannot be subtracted.
    """

    name: str
    node: Node
    error: float
    reason: str

    def __str__(self) -> str:
        return f"{self.node._label} differs first, in '{self.name}': {self.reason}"


def _array_mismatch(
    a: Any, b: Any, rtol: float, atol: float
) -> tuple[float, str] | None:
    if a.shape != b.shape or (a.dtype != b.dtype and a.dtype.kind != "U"):
        return math.inf, f"{a.dtype}{list(a.shape)} against {b.dtype}{list(b.shape)}"
    if a.dtype.kind in "OSU":
        return None if (a == b).all() else (math.inf, "the texts differ")
    is_exact = a.dtype.kind in "biu"
    x, y = (
        v.astype("complex128" if a.dtype.kind == "c" else "float64") for v in (a, b)
    )
    wrong = a != b if is_exact else ~numpy.isclose(y, x, rtol, atol, equal_nan=True)
    if not wrong.any():
        return None
    error = float(
        numpy.nan_to_num(abs(x[wrong] - y[wrong]), nan=math.inf, posinf=math.inf).max()
    )
    return error, f"{wrong.sum()} of {wrong.size} elements, by up to {error:.6g}"


def _mismatch(a: Any, b: Any, rtol: float, atol: float) -> tuple[float, str] | None:
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        a, b = list(a.values()), [b[key] for key in a]
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        if len(a) != len(b):
            return math.inf, f"{len(a)} items against {len(b)}"
        return next(
            filter(
                None, (_mismatch(x, y, rtol, atol) for x, y in zip(a, b, strict=True))
            ),
            None,
        )
    return _array_mismatch(numpy.asarray(a), numpy.asarray(b), rtol, atol)


def _by_name(function: Function) -> dict[str, NodeValue]:
    return {v.name: v for node in execution_order(function) for v in node.results if v}


def compare_outputs(
    a: Function, b: Function, feeds: Mapping[str, Any], rtol: float, atol: float
) -> Difference | None:
    ours, theirs = run(a, feeds), run(b, feeds)
    for save in a.saves:
        name = save.placeholder.name
        if name in theirs and (
            found := _mismatch(ours[name], theirs[name], rtol, atol)
        ):
            return Difference(name, save.input.node, *found)
    return None


def compare(
    a: Function | Module,
    b: Function | Module,
    feeds: Mapping[str, Any],
    *,
    rtol: float = 1e-4,
    atol: float = 1e-5,
) -> Difference | None:
    """The first value, in the order of `a`, whose namesake in `b` disagrees; else None.

    Floats agree if |a - b| <= atol + rtol * |a|, or both are NaN. Others must be equal.
    """
    a, b = as_function(a), as_function(b)
    ours, theirs = _by_name(a), _by_name(b)
    names = [name for name in ours if name in theirs]
    outputs = [{save.placeholder.name: save.input for save in f.saves} for f in (a, b)]
    shared_outputs = outputs[0].keys() & outputs[1].keys()
    if not names and not shared_outputs:
        raise GraphError("the two graphs have no value or output name in common")
    results = (
        capture_values(f, feeds, [table[n] for n in names])
        for f, table in ((a, ours), (b, theirs))
    )
    for name, x, y in zip(names, *results, strict=True):
        if found := _mismatch(x, y, rtol, atol):
            return Difference(name, ours[name].node, *found)
    are_covered = all(
        ours.get(n) is outputs[0][n] and theirs.get(n) is outputs[1][n]
        for n in shared_outputs
    )
    return (
        None
        if are_covered and not may_write(a) and not may_write(b)
        else compare_outputs(a, b, feeds, rtol, atol)
    )
