"""Runs many cases, on all cores where that is safe."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_all_start_methods, get_context
from typing import NamedTuple
from unittest import SkipTest

from ._cases import Case, Failure

# Fewer than these run in this process, where a debugger can stop in a reference.
_LEAST_CASES = 8
_MOST_PROCESSES = 8

# What the forked processes work on.
_shared: list[tuple[Case, int, int]] = []


class Result(NamedTuple):
    """A case passed on `instances`, unless it has a `report` or a reason to be `skipped`."""

    instances: int = 0
    report: str = ""
    skipped: str = ""


def _result(case: Case, seed: int, trials: int) -> Result:
    try:
        return Result(case.run(seed, trials))
    except Failure as failure:
        return Result(report=str(failure))
    except SkipTest as skip:
        return Result(skipped=str(skip))


def _shared_result(index: int) -> Result:
    return _result(*_shared[index])


def _process_count(cases: Sequence[Case]) -> int:
    """A fork has the built package and all that it imports, but is not safe everywhere."""
    if sys.platform != "linux" or len(cases) < _LEAST_CASES:
        return 1
    if threading.active_count() > 1 or "torch" in sys.modules:
        return 1
    if "fork" not in get_all_start_methods():
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def results(cases: Sequence[Case], seed: int, trials: int) -> Iterator[Result]:
    """One for each case, in order. They do not depend on which process ran it."""
    count = _process_count(cases)
    if count == 1:
        yield from (_result(case, seed, trials) for case in cases)
        return
    _shared[:] = [(case, seed, trials) for case in cases]
    pool = ProcessPoolExecutor(count, get_context("fork"))
    try:
        yield from pool.map(_shared_result, range(len(cases)))
    finally:
        pool.shutdown(cancel_futures=True)
        _shared.clear()
