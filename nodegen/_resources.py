"""How a large job uses the machine: its cores, and the garbage collector."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


def core_count() -> int:
    """Returns the number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def few_collections(threshold: int = 100_000) -> Iterator[None]:
    """Collects only after so many new objects, in a job whose objects mostly last.

    Only a block that raises the threshold restores it, so blocks may nest or overlap.
    """
    usual = gc.get_threshold()[0]
    if not 0 < usual < threshold:
        yield
        return
    gc.set_threshold(threshold)
    try:
        yield
    finally:
        gc.set_threshold(usual)
