"""Checks pieces of code and runs black over them: each once, and on all cores if many.

A process pool needs semaphores and threads, and hangs at exit if only some of its workers
could start. One pipe to each worker needs neither, and whatever the workers leave undone
is done here.
"""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.context import DefaultContext
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from .._resources import core_count
from ..defs._internal import global_names
from ._cache import digest
from ._ruff import ruff_format

_PARALLEL_FROM = 20_000  # characters; below that, starting workers costs more
_BATCH = 4_000
_MOST_WORKERS = 16

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

Task = TypeVar("Task")
Result = TypeVar("Result")


class Piece(NamedTuple):
    """Formatted code and the global names that it reads, or else an error."""

    text: str
    names: list[str]
    error: str | None = None


# A batch of sources, and a piece for each.
_Done = tuple[list[str], list[Piece]]


def _run_black(source: str) -> str:
    import black

    mode = black.Mode(target_versions={black.mode.TargetVersion.PY311})
    return black.format_str(source, mode=mode)


def _format(source: str, with_black: bool) -> Piece:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # The formatters accept some code that Python does not.
            compile(source, "<generated>", "exec", dont_inherit=True)
            names = sorted(global_names(source))
        return Piece(_run_black(source) if with_black else source, names)
    except (SyntaxError, ValueError, RecursionError) as error:
        line = (getattr(error, "text", None) or "").strip()
        return Piece(
            "", [], f"{getattr(error, 'msg', error)}: {line}".removesuffix(": ")
        )


def _format_batch(sources: list[str], with_black: bool) -> list[Piece]:
    return [_format(source, with_black) for source in sources]


def _batches(sources: list[str]) -> Iterator[list[str]]:
    """Groups the sources, longest first, so that no worker ends alone with a long one."""
    batch, size = [], 0
    for source in sorted(sources, key=len, reverse=True):
        batch.append(source)
        size += len(source)
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _can_fork() -> bool:
    """Tells whether to fork. Windows cannot, and macOS's libraries do not survive it."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    return "fork" in multiprocessing.get_all_start_methods()


def _can_spawn() -> bool:
    """Tells whether the main script may run again, as it does in a spawned process."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    if script is None:
        return True
    return Path(script).name in ("nodegen", "__main__.py")


def _start_method(may_spawn: bool) -> str | None:
    if multiprocessing.current_process().daemon:
        return None
    if _can_fork():
        return "fork"
    if may_spawn and _can_spawn():
        return "spawn"
    return None


def _serve(
    function: Callable[[Task], Result], pipe: Connection, parents_end: Connection
) -> None:
    # While this copy is open, the pipe would not tell that the parent has died.
    parents_end.close()
    gc.freeze()
    # The work makes many short-lived cycles.
    gc.set_threshold(50_000)
    # The parent repeats a task that fails here, and so meets the error itself.
    with contextlib.suppress(Exception, KeyboardInterrupt):
        while True:
            pipe.send(function(pipe.recv()))


def _start(
    function: Callable[[Task], Result],
    count: int,
    may_spawn: bool,
    cleanup: contextlib.ExitStack,
) -> list[Connection]:
    """The pipes to as many of `count` workers as the system lets start."""
    method = _start_method(may_spawn)
    if count < 2 or method is None:
        return []
    # Every context has the default one's interface.
    context = cast(DefaultContext, multiprocessing.get_context(method))
    pipes: list[Connection] = []
    with contextlib.suppress(OSError):
        for _ in range(count):
            ours, theirs = context.Pipe()
            cleanup.enter_context(ours)
            with theirs:
                worker = context.Process(
                    target=_serve, args=(function, theirs, ours), daemon=True
                )
                worker.start()
            cleanup.callback(worker.join)
            cleanup.callback(worker.kill)
            pipes.append(ours)
    return pipes


def _from_workers(
    idle: list[Connection], tasks: deque[Task]
) -> Iterator[tuple[Task, object]]:
    """Takes tasks until none is left, or no worker. A dead one's task is put back."""
    busy: dict[Connection, Task] = {}
    while busy or (idle and tasks):
        while idle and tasks:
            pipe = idle.pop()
            with contextlib.suppress(OSError):
                pipe.send(tasks[0])
                busy[pipe] = tasks.popleft()
        if not busy:
            return
        ready = wait(list(busy))
        for pipe in [pipe for pipe in busy if pipe in ready]:
            task = busy.pop(pipe)
            try:
                result = pipe.recv()
            except (EOFError, OSError):
                tasks.append(task)
            else:
                idle.append(pipe)
                yield task, result


def run_in_workers(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    workers: int,
    may_spawn: bool = False,
) -> Iterator[tuple[Task, Result]]:
    """Yields each task with its result, in any order, from at most `workers` processes."""
    left = deque(tasks)
    with contextlib.ExitStack() as cleanup:
        pipes = _start(function, workers, may_spawn, cleanup)
        for task, result in _from_workers(pipes, left):
            yield task, cast(Result, result)
    for task in left:
        yield task, function(task)


def _worker_count(sources: list[str]) -> int:
    wanted = sum(map(len, sources)) // _PARALLEL_FROM + 1
    return min(wanted, core_count(), _MOST_WORKERS)


def _with_progress(results: Iterable[_Done], total: int) -> Iterable[_Done]:
    if not (sys.stderr and sys.stderr.isatty()):
        return results
    from tqdm import tqdm

    tqdm.monitor_interval = 0
    return tqdm(results, "Formatting", total, leave=False, delay=1, unit="batch")


class Formatter:
    """Formats code. `known` holds earlier results, and `used` those that this build needed.

    black is slow, so it gets single pieces. ruff is quick but slow to start for each, so
    it gets whole modules.
    """

    def __init__(self, tool: str, known: dict[str, Piece], may_spawn: bool) -> None:
        self._with_black = tool == "black"
        self._known, self._may_spawn = known, may_spawn
        self.used: dict[str, Piece] = {}

    def pieces(self, sources: Iterable[str]) -> dict[str, Piece]:
        """Returns the piece for each source."""
        keys = {source: digest(source) for source in sources}
        missing = [source for source, key in keys.items() if key not in self._known]
        batches = list(_batches(missing))
        if batches and self._with_black:
            # Forked workers inherit it.
            import black  # noqa: F401
        work = partial(_format_batch, with_black=self._with_black)
        results = run_in_workers(work, batches, _worker_count(missing), self._may_spawn)
        for batch, pieces in _with_progress(results, len(batches)):
            for source, piece in zip(batch, pieces, strict=True):
                self._known[keys[source]] = piece
        return self._use(keys)

    def modules(self, files: Mapping[str, str]) -> Mapping[str, str]:
        """Returns the final text of modules that were joined from pieces, by file name."""
        if self._with_black:
            return files
        keys = {name: digest("module", text) for name, text in files.items()}
        missing = {n: files[n] for n, key in keys.items() if key not in self._known}
        if missing:
            for name, text in ruff_format(missing).items():
                self._known[keys[name]] = Piece(text, [])
        return {name: piece.text for name, piece in self._use(keys).items()}

    def _use(self, keys: dict[str, str]) -> dict[str, Piece]:
        # One from the cache is a plain tuple.
        self.used |= {key: Piece(*self._known[key]) for key in keys.values()}
        return {name: self.used[key] for name, key in keys.items()}
