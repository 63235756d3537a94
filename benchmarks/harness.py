"""Timing and tables, shared by the benchmarks."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    """Seconds for one call, with the garbage collector on and freshly run."""
    gc.collect()
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def best_of(count: int, *jobs: Callable[[], Any]) -> list[float]:
    """The least time of each job. They take turns, so that noise hits all alike."""
    rounds = [[timed(job)[0] for job in jobs] for _ in range(count)]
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
