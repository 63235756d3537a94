"""Calls functions in a process of their own, under limits of time and memory.

Users' code may loop, eat memory or crash, and so may a runtime on inputs that nobody has
tried. That must cost one call, and not the whole run.
"""

from __future__ import annotations

import faulthandler
import gc
import itertools
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import IO, NamedTuple, NoReturn, TypeVar, TypeVarTuple

Feeds = Mapping[str, object]
Outputs = list[object]

TOO_LARGE = "a result would be too large"

Ts = TypeVarTuple("Ts")
T = TypeVar("T")

_SECONDS, _MEGABYTES = "NODEGEN_TEST_SECONDS", "NODEGEN_TEST_MEGABYTES"
_DEFAULT_LIMITS = {_SECONDS: 30, _MEGABYTES: 768}
_POLL_SECONDS = 0.02
_LAST_WORDS_SECONDS = 10
_PR_SET_PDEATHSIG = 1
# The tensors are tiny, so a pool of threads costs more than it gives.
_ONE_THREAD = {"ORT_INTRA_OP_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# Ctrl-C is the caller's to handle.
_START = f"""\
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:], blocked = pickle.load(sys.stdin.buffer)
sys.modules.update(dict.fromkeys(blocked))
from {__name__} import serve
serve()
"""
_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*?)\r?$', re.MULTILINE)


class Frame(NamedTuple):
    """A line of Python that was running."""

    file: str
    line: int
    function: str


class Crash(BaseException):
    """A call ended without a result. `what` continues "it ...", and `stack` is innermost first.

    It is no Exception, so that nothing takes it for a refusal of an instance.
    """

    def __init__(self, what: str, stack: list[Frame], is_timeout: bool = False) -> None:
        super().__init__(what, stack, is_timeout)
        self.what, self.stack, self.is_timeout = what, stack, is_timeout

    @property
    def is_in_runtime(self) -> bool:
        """Whether onnxruntime was at work."""
        return bool(self.stack) and "onnxruntime" in os.path.basename(
            self.stack[0].file
        )


def limits() -> tuple[int, int]:
    """Returns the seconds that one instance may take, and the megabytes of a worker."""
    found = []
    for name, default in _DEFAULT_LIMITS.items():
        text = os.environ.get(name) or str(default)
        if not text.isdecimal() or not 1 <= int(text) <= 10**6:
            raise ValueError(f"{name} must be from 1 to 1000000, not '{text}'")
        found.append(int(text))
    return found[0], found[1]


def environment() -> dict[str, str]:
    """Returns the environment variables of a worker."""
    return _ONE_THREAD | dict(os.environ)


def _peak_bytes() -> int:
    """Returns the most memory that this process has held."""
    if sys.platform == "linux":
        # `getrusage` would count the parent's peak too.
        with open("/proc/self/status", "rb") as status:
            return int(status.read().partition(b"VmHWM:")[2].split()[0]) * 1024
    elif sys.platform == "win32":
        import ctypes

        # PROCESS_MEMORY_COUNTERS, in which PeakWorkingSetSize follows two DWORDs.
        counters = (ctypes.c_size_t * 10)()
        this, size = ctypes.c_void_p(-1), ctypes.sizeof(counters)
        ctypes.windll.kernel32.K32GetProcessMemoryInfo(this, counters, size)
        return int(counters[8 // ctypes.sizeof(ctypes.c_size_t)])
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _own_seconds() -> float:
    """Reads a clock that stands still while the main thread waits for a core, on Linux."""
    with suppress(OSError), open("/proc/self/schedstat", "rb") as times:
        return time.monotonic() - int(times.read().split()[1]) / 1e9
    return time.monotonic()


@contextmanager
def capped_memory(new_bytes: int) -> Iterator[None]:
    """Makes allocations beyond `new_bytes` fail. Only Linux can."""
    if sys.platform != "linux":
        yield
        return
    import resource

    with open("/proc/self/statm", "rb", buffering=0) as usage:
        in_use = int(usage.read().split()[5]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_DATA)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (in_use + new_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


class _Guard:
    """Ends the worker when it passes a limit. Its last words go where an answer would."""

    def __init__(self, answers: IO[bytes]) -> None:
        self.answers = answers
        self.seconds, self.megabytes = limits()
        self.most_bytes = _peak_bytes() + self.megabytes * 2**20
        # When the time began to count, unless the guard is off.
        self.since: float | None = None
        # Whether work on another instance has begun since then.
        self.has_progressed = False
        self._lock = threading.Lock()

    def _set_alarm(self, seconds: float) -> None:
        # Unlike a thread of Python's, this needs no GIL.
        faulthandler.dump_traceback_later(seconds, exit=True, file=self.answers)

    def arm(self) -> None:
        with self._lock:
            self.since = _own_seconds()
            self._set_alarm(self.seconds)

    def disarm(self) -> None:
        with self._lock:
            self.since = None
            faulthandler.cancel_dump_traceback_later()

    def _postpone_alarm(self) -> None:
        """Counts only this instance's time, and none that other processes took."""
        with self._lock:
            if self.since is None:
                return
            now = _own_seconds()
            if self.has_progressed:
                self.since, self.has_progressed = now, False
            self._set_alarm(max(self.since + self.seconds - now, 0.001))

    def check_memory(self) -> None:
        if self.since is not None and _peak_bytes() > self.most_bytes:
            os.write(self.answers.fileno(), b"Memory\n")
            faulthandler.dump_traceback(self.answers)
            os._exit(1)

    def watch(self) -> None:
        for poll in itertools.count():
            time.sleep(_POLL_SECONDS)
            with suppress(MemoryError):
                self.check_memory()
                if poll % 10 == 0:
                    self._postpone_alarm()


# Only a worker has one.
_guard: _Guard | None = None


def note_progress() -> None:
    """Starts the time limit anew, as work on another instance begins."""
    if _guard is not None:
        _guard.has_progressed = True


@contextmanager
def unguarded() -> Iterator[None]:
    """Leaves the time and the memory of trusted work out of the limits."""
    if _guard is None:
        yield
        return
    _guard.disarm()
    before = _peak_bytes()
    try:
        yield
    finally:
        _guard.most_bytes += _peak_bytes() - before
        _guard.arm()


def _receive(pipe: IO[bytes], requests: SimpleQueue[bytes]) -> NoReturn:
    """Passes requests on, and ends the worker once its caller is gone."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _answer(request: bytes, guard: _Guard) -> bytes:
    guard.arm()
    try:
        with unguarded():
            function, arguments = pickle.loads(request)
        # The cap stops what grows faster than the guard looks.
        with capped_memory(guard.megabytes * 2**21 + 2**30):
            return pickle.dumps(function(*arguments))
    except Crash as crash:
        return pickle.dumps(crash)
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)[::-1]
        stack = [Frame(f.filename, f.lineno or 0, f.name) for f in frames]
        what = f"raised {type(error).__name__}: {error}".removesuffix(": ")
        return pickle.dumps(Crash(what, stack))
    finally:
        guard.check_memory()
        guard.disarm()


def serve() -> NoReturn:
    """Answers requests from standard input, until that is closed."""
    global _guard
    if sys.platform == "linux":
        import ctypes

        # It holds even while native code keeps the GIL from `_receive`.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    pipe, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a reference prints is shown, but a runtime's last words would only confuse.
    sys.stdout = sys.stderr = os.fdopen(os.dup(2), "w", 1, errors="backslashreplace")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(nowhere, standard)
    if hasattr(os, "register_at_fork"):
        # A fork that kept the pipe open would hide the worker's end.
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, answers.fileno()))
    faulthandler.enable(answers, all_threads=False)
    # Imports and searches make many objects, and few of them hold much memory.
    gc.set_threshold(20_000)
    _guard = _Guard(answers)
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(pipe, requests), daemon=True).start()
    threading.Thread(target=_guard.watch, daemon=True).start()
    answer = pickle.dumps(None)
    while True:
        answers.write(answer)
        answers.flush()
        answer = _answer(requests.get(), _guard)


def _crash_from(last_words: str, code: int) -> Crash:
    """Reads what faulthandler or the guard wrote. The main thread comes last there."""
    main = last_words.rpartition("(most recent call first)")[2]
    stack = [Frame(file, int(line), name) for file, line, name in _FRAME.findall(main)]
    seconds, megabytes = limits()
    if last_words.startswith("Timeout"):
        return Crash(f"ran for over {seconds} s ({_SECONDS})", stack, is_timeout=True)
    if last_words.startswith("Memory"):
        return Crash(f"took over {megabytes} MB of memory ({_MEGABYTES})", stack)
    if code < 0:
        return Crash(f"crashed ({signal.strsignal(-code)})", stack)
    return Crash(f"ended its process with the exit code {code}", stack)


class Worker:
    """A guarded process, which starts when it is called, and again after a crash.

    It has the caller's import path, folder and environment, and ends when the caller does.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    @property
    def is_running(self) -> bool:
        """Whether the process still has what earlier calls left in it."""
        return self._process is not None and self._process.poll() is None

    def _exchange(self, message: object) -> object:
        process = self._process
        assert process and process.stdin and process.stdout
        with suppress(OSError):
            pickle.dump(message, process.stdin)
            process.stdin.flush()
        if process.stdout.peek(1).startswith(pickle.PROTO):  # type: ignore[attr-defined]
            with suppress(EOFError, pickle.UnpicklingError):
                return pickle.load(process.stdout)
        # It is about to end, unless something else wrote there.
        with suppress(subprocess.TimeoutExpired):
            process.wait(_LAST_WORDS_SECONDS)
        process.kill()
        last_words = process.stdout.read().decode(errors="replace")
        raise _crash_from(last_words, process.wait())

    def _start(self) -> None:
        self.stop()
        limits()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
        )
        if self._is_closed:
            raise ValueError("the worker is closed")
        path = [os.path.abspath(entry) for entry in sys.path]
        blocked = [name for name, module in sys.modules.copy().items() if not module]
        self._exchange((path, blocked))

    def call(self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Returns what a module's function returns in the worker. All travels by pickle.

        Raises Crash if it raises, passes a limit or ends the process.
        """
        request = pickle.dumps((function, arguments))
        try:
            # If the caller is a worker too, this one's limits stand in for its own.
            with unguarded():
                if not self.is_running:
                    self._start()
                answer = self._exchange(request)
            if isinstance(answer, Crash):
                raise answer
        except BaseException:
            self.stop()
            raise
        return answer  # type: ignore[return-value]

    def stop(self) -> None:
        """Ends the process, if there is one."""
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()

    def close(self) -> None:
        """Ends a call from another thread, and refuses later ones."""
        self._is_closed = True
        if process := self._process:
            process.kill()
