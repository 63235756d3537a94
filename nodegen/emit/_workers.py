"""Shares work among processes, and does itself whatever they leave undone.

A process pool needs semaphores and threads, and hangs at exit if only some of its
workers could start. One pipe to each worker needs neither.
"""

from __future__ import annotations

import contextlib
import gc
import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import wait
from multiprocessing.context import DefaultContext
from pathlib import Path
from typing import TypeVar, cast

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

Task = TypeVar("Task")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _can_fork() -> bool:
    """Windows has no fork, and macOS's own libraries do not survive one."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    return "fork" in multiprocessing.get_all_start_methods()


def _can_spawn() -> bool:
    """A spawned process runs the main script again, which a user's may not survive."""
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


def results(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    workers: int,
    may_spawn: bool = False,
) -> Iterator[tuple[Task, Result]]:
    """Each task with its result, in any order, from at most `workers` processes."""
    left = deque(tasks)
    with contextlib.ExitStack() as cleanup:
        pipes = _start(function, workers, may_spawn, cleanup)
        for task, result in _from_workers(pipes, left):
            yield task, cast(Result, result)
    for task in left:
        yield task, function(task)
