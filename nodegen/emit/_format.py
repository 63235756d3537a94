"""Runs black over pieces of code: each once, and on all cores if there are many."""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from ..defs._python import global_names
from ._cache import digest

_PARALLEL_FROM = 20_000  # characters; below that, starting workers costs more
_BATCH = 4_000


class Piece(NamedTuple):
    """Formatted code and the global names that it reads, or else an error."""

    text: str
    names: list[str]
    error: str | None = None


def _format(source: str) -> Piece:
    import black

    mode = black.Mode(target_versions={black.mode.TargetVersion.PY311})
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # black accepts some code that Python does not.
            compile(source, "<generated>", "exec", dont_inherit=True)
            names = sorted(global_names(source))
        return Piece(black.format_str(source, mode=mode), names)
    except (SyntaxError, ValueError, RecursionError) as error:
        line = (getattr(error, "text", None) or "").strip()
        return Piece(
            "", [], f"{getattr(error, 'msg', error)}: {line}".removesuffix(": ")
        )


def _format_batch(sources: list[str]) -> list[Piece]:
    return [_format(source) for source in sources]


def _batches(sources: list[str]) -> Iterator[list[str]]:
    """The longest come first, so that no worker is left alone with one at the end."""
    batch, size = [], 0
    for source in sorted(sources, key=len, reverse=True):
        batch.append(source)
        size += len(source)
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _start_worker() -> None:
    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    gc.freeze()
    gc.set_threshold(50_000)  # black makes many short-lived cycles


def _pool(size: int, may_spawn: bool) -> ProcessPoolExecutor | None:
    """Spawning imports the main module again, which a user's script may not survive."""
    cores = (
        len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    )
    workers = min(cores, size // _PARALLEL_FROM + 1, 16)
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if (
        workers < 2
        or multiprocessing.current_process().daemon
        or not (can_fork or may_spawn)
    ):
        return None
    import black  # noqa: F401 - forked workers inherit it

    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    return ProcessPoolExecutor(workers, context, _start_worker)


def _with_progress(results: Iterable[list[Piece]], total: int) -> Iterable[list[Piece]]:
    if not (sys.stderr and sys.stderr.isatty()):
        return results
    from tqdm import tqdm

    tqdm.monitor_interval = 0
    return tqdm(results, "Formatting", total, leave=False, delay=1, unit="batch")


class Formatter:
    """`known` holds earlier results; `used` gathers those that this build needed."""

    def __init__(self, known: dict[str, Any], may_spawn: bool = False) -> None:
        self._known, self._may_spawn = known, may_spawn
        self.used: dict[str, Piece] = {}

    def format(self, sources: Iterable[str]) -> dict[str, Piece]:
        keys = {source: digest(source) for source in sources}
        missing = [source for source, key in keys.items() if key not in self._known]
        batches = list(_batches(missing))
        with contextlib.ExitStack() as stack:
            pool = _pool(sum(map(len, missing)), self._may_spawn)
            if pool is not None:
                stack.callback(pool.shutdown, cancel_futures=True)
            results = (
                pool.map(_format_batch, batches)
                if pool
                else map(_format_batch, batches)
            )
            for pieces, batch in zip(
                _with_progress(results, len(batches)), batches, strict=True
            ):
                self._known.update(
                    zip((keys[source] for source in batch), pieces, strict=True)
                )
        self.used |= {key: Piece(*self._known[key]) for key in keys.values()}
        return {source: self.used[key] for source, key in keys.items()}
