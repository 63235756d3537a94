"""Runs graphs in a process of their own.

A search gives a runtime inputs that nobody has tried, and some of them crash it. That
must cost one instance, and not the whole run.
"""

from __future__ import annotations

import atexit
import faulthandler
import importlib
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ..execute import Session
from ..graph import GraphError

Feeds = Mapping[str, object]
Outputs = list[object]

TOO_LARGE = "a result would be too large"

_KEPT_SESSIONS = 16
_PATIENCE = 30  # seconds for one request
_MOST_NEW_BYTES = 2**28
_MOST_ELEMENTS = 100_000
_START = f"""\
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
from {__name__} import serve
serve()
"""


class Crash(Exception):
    """The process ended, or hung, before it answered."""


class _Request(NamedTuple):
    """A pickled `function` to run on `feeds`. `path` finds the packages that it names."""

    path: list[str]
    function: bytes
    feeds: Sequence[Feeds]


@contextmanager
def _little_memory() -> Iterator[None]:
    """Caps new memory, since a size from drawn data may be anything.

    Only Linux tells what is in use.
    """
    if sys.platform != "linux":
        yield
        return
    import resource

    with open("/proc/self/statm") as usage:
        in_use = int(usage.read().split()[5]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (in_use + _MOST_NEW_BYTES, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def _answer(request: _Request, sessions: dict[bytes, Session]) -> list[Outputs] | str:
    if sys.path != request.path:
        sys.path[:] = request.path
        importlib.invalidate_caches()
    try:
        if request.function not in sessions:
            if len(sessions) == _KEPT_SESSIONS:
                del sessions[next(iter(sessions))]
            sessions[request.function] = Session(pickle.loads(request.function))
        session = sessions[request.function]
        with _little_memory():
            runs = [list(session.run(feeds).values()) for feeds in request.feeds]
        if any(getattr(data, "size", 0) > _MOST_ELEMENTS for r in runs for data in r):
            return TOO_LARGE
        return runs
    except Exception as error:
        return str(error) or type(error).__name__


def serve() -> None:
    """Answers requests from standard input, until that is closed."""
    answers = os.fdopen(os.dup(1), "wb")
    # What a reference prints must not end up among the answers.
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    sessions: dict[bytes, Session] = {}
    with open(os.devnull, "w") as nowhere, suppress(EOFError, KeyboardInterrupt):
        while True:
            request = pickle.load(sys.stdin.buffer)
            faulthandler.dump_traceback_later(_PATIENCE, exit=True, file=nowhere)
            answer = _answer(request, sessions)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(answer, answers)
            answers.flush()


class _Worker:
    """The process, which starts when it is first asked, and again after a crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        """Drops the process in a fork, which must not talk to its parent's worker."""
        self._process, self._lock = None, threading.Lock()

    def _exchange(self, request: _Request) -> list[Outputs] | str:
        message = pickle.dumps(request)
        if self._process is None:
            # The tensors are tiny, so a pool of threads costs more than it gives.
            variables = {"ORT_INTRA_OP_NUM_THREADS": "1", **os.environ}
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # A runtime's last words would only confuse.
                stderr=subprocess.DEVNULL,
                env=variables,
            )
            message = pickle.dumps(request.path) + message
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._process.stdin.write(message)
        self._process.stdin.flush()
        answer: list[Outputs] | str = pickle.load(self._process.stdout)
        return answer

    def _stop(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process:
                self._process.kill()
            self._process = None

    def run(self, function: bytes, feeds: Sequence[Feeds]) -> list[Outputs]:
        """Returns the outputs for each of `feeds`.

        Raises GraphError as a session does, or Crash.
        """
        path = [entry or os.getcwd() for entry in sys.path]
        with self._lock:
            try:
                answer = self._exchange(_Request(path, function, feeds))
            except (EOFError, OSError, pickle.UnpicklingError):
                self._stop()
                raise Crash from None
            except BaseException:
                # Its answer would be taken for that of the next request.
                self._stop()
                raise
        if isinstance(answer, str):
            raise GraphError(answer)
        return answer


WORKER = _Worker()
