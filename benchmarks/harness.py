"""Timing and tables, shared by the benchmarks."""

import gc
import os
import resource
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def keep_bytecode(folder: str) -> None:
    """Has new processes cache their bytecode, as an installed package has it."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"


def cpu_clock() -> float:
    """The CPU seconds of this process, and of its children that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(
    job: Callable[[], Any], clock: Callable[[], float] = cpu_clock
) -> tuple[float, Any]:
    """Seconds for one call, with the garbage collector on and freshly run."""
    gc.collect()
    start = clock()
    result = job()
    return clock() - start, result


def best_of(
    count: int, *jobs: Callable[[], Any], clock: Callable[[], float] = cpu_clock
) -> list[float]:
    """The least time of each job. They take turns, so that noise hits all alike."""
    rounds = [[timed(job, clock)[0] for job in jobs] for _ in range(count)]
    return [min(times) for times in zip(*rounds, strict=True)]


def verdict(ratio: float, target: float, at_most: bool = False) -> str:
    is_met = ratio <= target if at_most else ratio >= target
    bound = "at most" if at_most else "at least"
    return f"{ratio:.2f}x ({bound} {target:g}x{'' if is_met else ': MISSED'})"


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]]
) -> None:
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |", flush=True)
