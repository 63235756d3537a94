"""Keeps Python's garbage collector from walking a growing graph again and again."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
