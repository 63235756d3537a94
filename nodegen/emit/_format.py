"""Runs black over pieces of code: each once, and on all cores if there are many."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..defs._internal import global_names
from . import _workers
from ._cache import digest

_PARALLEL_FROM = 20_000  # characters; below that, starting workers costs more
_BATCH = 4_000
_MOST_WORKERS = 16


class Piece(NamedTuple):
    """Formatted code and the global names that it reads, or else an error."""

    text: str
    names: list[str]
    error: str | None = None


# A batch of sources, and a piece for each.
_Done = tuple[list[str], list[Piece]]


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


def _worker_count(sources: list[str]) -> int:
    wanted = sum(map(len, sources)) // _PARALLEL_FROM + 1
    return min(wanted, _workers.core_count(), _MOST_WORKERS)


def _with_progress(results: Iterable[_Done], total: int) -> Iterable[_Done]:
    if not (sys.stderr and sys.stderr.isatty()):
        return results
    from tqdm import tqdm

    tqdm.monitor_interval = 0
    return tqdm(results, "Formatting", total, leave=False, delay=1, unit="batch")


class Formatter:
    """`known` holds earlier results; `used` gathers those that this build needed."""

    def __init__(self, known: dict[str, Piece], may_spawn: bool = False) -> None:
        self._known, self._may_spawn = known, may_spawn
        self.used: dict[str, Piece] = {}

    def format(self, sources: Iterable[str]) -> dict[str, Piece]:
        keys = {source: digest(source) for source in sources}
        missing = [source for source, key in keys.items() if key not in self._known]
        batches = list(_batches(missing))
        if batches:
            # Forked workers inherit it.
            import black  # noqa: F401
        results = _workers.results(
            _format_batch, batches, _worker_count(missing), self._may_spawn
        )
        for batch, pieces in _with_progress(results, len(batches)):
            for source, piece in zip(batch, pieces, strict=True):
                self._known[keys[source]] = piece
        # One from the cache is a plain list.
        self.used |= {key: Piece(*self._known[key]) for key in keys.values()}
        return {source: self.used[key] for source, key in keys.items()}
