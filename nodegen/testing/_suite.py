"""Lists the checks that follow from a dialect, and has workers run them.

Nothing here runs users' code, or imports numpy or a runtime.
"""

from __future__ import annotations

import atexit
import gc
import linecache
import os
import threading
from collections.abc import Generator, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, NamedTuple

from .._folders import PACKAGE_FOLDER, real_files
from .._resources import core_count
from .._spec import KERNEL_KINDS
from .._wording import printable
from ._library import Library
from ._reads import Reads, Recorder
from ._worker import Crash, Worker, environment, unguarded

if TYPE_CHECKING:
    from ..defs._internal import DefinitionError, Dialect, Node, Rule

DEFAULT_TRIALS = 50
# The kind of an entry that checks nothing, and gives test vectors.
VECTORS = "vectors"
# The kind of an entry that is about a node of the previous version, such as `v1.Clamp`.
UPGRADE = "upgrade"

# A worker takes about as long to start as these take to run.
_CASES_FOR_A_WORKER = 8
_MOST_WORKERS = 8
_SHOWN_FRAMES = 3


class ModelFile(NamedTuple):
    """An ONNX or `.pt2` file. `dims` has sizes for its open dims, and `trust` is `load`'s."""

    path: Path
    dims: tuple[tuple[str, int], ...] = ()
    trust: bool = False


class ModelError(ValueError):
    """The model that instances should come from does not load, or does not run."""


class Settings(NamedTuple):
    """All that a run chooses of its search."""

    seed: int = 0
    trials: int = DEFAULT_TRIALS
    model: ModelFile | None = None
    libraries: tuple[str, ...] = ()


class Vector(NamedTuple):
    """The files of a test vector, by their paths in its folder."""

    is_valid: bool
    files: dict[str, bytes]


class Result(NamedTuple):
    """A case passed on `instances`, unless it has a `report` or a reason to be `skipped`.

    A `remark` counts the instances that it could not judge, and those from a model.
    """

    instances: int = 0
    report: str = ""
    skipped: str = ""
    remark: str = ""
    vectors: tuple[Vector, ...] = ()


class Entry(NamedTuple):
    """The check of a `kind` of the node or rule that it is `about`.

    Each alternative of a rule's pattern has its own `number`.
    """

    about: str
    kind: str
    number: int = 1

    @property
    def check(self) -> str:
        """The check's name among those of its node or rule."""
        return self.kind if self.number == 1 else f"{self.kind}_{self.number}"

    @property
    def name(self) -> str:
        """The full name, such as `Softmax.derivative`."""
        return f"{self.about}.{self.check}"

    def item(self, dialect: Dialect) -> Node | Rule:
        """Returns the node, or the rule's alternative."""
        if self.kind == UPGRADE:
            return old_nodes(dialect)[self.about]
        if self.kind != "rule":
            return next(node for node in dialect.nodes if node.name == self.about)
        rule = next(r for r in dialect.rewrites.all_rules if r.name == self.about)
        return rule.alternatives[self.number - 1]


def old_nodes(dialect: Dialect) -> dict[str, Node]:
    """Returns the nodes that a file of the previous version may hold, by names such as `v1.Clamp`."""
    if dialect.previous is None:
        return {}
    old, name = dialect.previous.dialect, dialect.previous.package
    return {f"{name}.{n.name}": n for n in old.current_nodes() if n.serialize}


def has_own_meaning(node: Node, dialect: Dialect) -> bool:
    """Whether the node has a reference or an expansion."""
    return node.name in dialect.references or node.name in dialect.rewrites.expansions


def _states_types(node: Node) -> bool:
    expressions = (e for r in node.results for e in (r.rule, r.infer, r.content) if e)
    return any(expression.text != "unknown()" for expression in expressions)


def _checks_of(node: Node, dialect: Dialect) -> Iterator[str]:
    yield "copies"
    has_own = has_own_meaning(node, dialect)
    if not (has_own or dialect.standard):
        return
    if has_own or _states_types(node):
        yield "types"
    is_computed = dialect.native or node.name in dialect.references
    if is_computed and node.name in dialect.rewrites.expansions:
        yield "expand"
    if "commutative" in node.flags:
        yield "commutative"
    if node.name in dialect.rewrites.derivatives:
        yield "derivative"
    yield from node.kernels


def entries_of(dialect: Dialect) -> list[Entry]:
    """Returns the checks of a dialect's nodes, of its previous version's, and then those of its rules."""
    found: list[Entry] = []
    for node in dialect.nodes:
        found += [Entry(node.name, kind) for kind in _checks_of(node, dialect)]
    found += [Entry(name, UPGRADE) for name in old_nodes(dialect)]
    for rule in dialect.rewrites.all_rules:
        numbers = range(1, len(rule.alternatives) + 1)
        found += [Entry(rule.name, "rule", number) for number in numbers]
    return found


def vector_entries(dialect: Dialect) -> list[Entry]:
    """Returns an entry for the vectors of each node that can be computed."""
    nodes = (
        n for n in dialect.nodes if dialect.standard or has_own_meaning(n, dialect)
    )
    return [Entry(node.name, VECTORS) for node in nodes]


def without_meaning(dialect: Dialect) -> list[str]:
    """Names the nodes of which no more can be checked than that they are copied rightly."""
    own = (node for node in dialect.nodes if node.grad_of is None)
    return [node.name for node in own if len(list(_checks_of(node, dialect))) == 1]


# In a worker, the dialect that it serves and the record of what its checks read.
_served: tuple[Library, Recorder]


def _load(library: Library) -> None:
    """Imports a dialect in a worker."""
    global _served
    with unguarded():
        recorder = Recorder()
        from ._reports import import_libraries

        import_libraries(library)
    recorder.watch_files()
    recorder.watch_variables()
    recorder.watch_nodes(library.definitions())
    _served = library, recorder
    # What is loaded stays, so the collector need not walk it.
    gc.freeze()


def _check(
    entry: Entry, settings: Settings, is_apart: bool
) -> tuple[Result, Reads] | DefinitionError | ModelError:
    """Runs a check in a worker."""
    from ..defs._internal import DefinitionError
    from ._reports import run_check
    from ._running import runtimes_apart

    library, recorder = _served
    try:
        with runtimes_apart(is_apart):
            return run_check(library, entry, settings), recorder.take()
    except (DefinitionError, ModelError) as error:
        return error


def _users_lines(crash: Crash) -> list[str]:
    """Shows the innermost calls that nodegen led to."""
    own = f"{PACKAGE_FOLDER}{os.sep}"
    frames = takewhile(lambda frame: not frame.file.startswith(own), crash.stack)
    lines = []
    for file, line, function in list(frames)[:_SHOWN_FRAMES] or crash.stack[:1]:
        lines.append(f"    in {function} ({file}:{line})")
        if text := linecache.getline(file, line).strip():
            lines.append(f"      {text}")
    return lines


def _crash_report(library: Library, entry: Entry, crash: Crash) -> str:
    at = entry.item(library.dialect).position
    lines = [f"{at}: error: {entry.about}: the check '{entry.check}' {crash.what}"]
    lines += _users_lines(crash)
    lines += ["", "  To use a debugger, add --in-process, or in_process=True to `run`."]
    return "\n".join(map(printable, lines))


class _Runner:
    """Runs one dialect's checks in a worker, one at a time."""

    def __init__(self, library: Library) -> None:
        self.library, self.worker = library, Worker()
        library.build()

    def _attempt(
        self, entry: Entry, settings: Settings, is_apart: bool
    ) -> tuple[Result, Reads]:
        try:
            if not self.worker.is_running:
                self.worker.call(_load, self.library)
        except Crash as crash:
            name = self.library.dialect.name
            raise ValueError(f"importing the dialect {name} {crash.what}") from None
        answer = self.worker.call(_check, entry, settings, is_apart)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def run(self, entry: Entry, settings: Settings) -> tuple[Result, Reads | None]:
        """Runs a check. If that ends the worker, it is run again with the runtimes apart.

        That is slower, but there a runtime's own crash costs only its instance.
        """
        try:
            try:
                return self._attempt(entry, settings, is_apart=False)
            except Crash as crash:
                may_hang_apart = crash.is_in_runtime or entry.kind in KERNEL_KINDS
                if crash.is_timeout and not may_hang_apart:
                    raise
            outcome = self._attempt(entry, settings, is_apart=True)
            # Having started another process, it can no longer tell what a check reads.
            self.worker.stop()
            return outcome
        except Crash as crash:
            return Result(report=_crash_report(self.library, entry, crash)), None


def results(
    library: Library, entries: Sequence[Entry], settings: Settings, in_process: bool
) -> Generator[tuple[Result, Reads | None], None, None]:
    """Yields each check's result in order, with what it read if that is known.

    Raises ValueError if the dialect cannot be imported, and DefinitionError for a bad example.
    """
    if in_process:
        from unittest.mock import patch

        from ._reports import run_check

        for entry in entries:
            with patch.dict(os.environ, environment()):
                result = run_check(library, entry, settings)
            yield result, None
        return
    from concurrent.futures import ThreadPoolExecutor

    count = max(
        min(len(entries) // _CASES_FOR_A_WORKER, core_count(), _MOST_WORKERS), 1
    )
    runners = [_Runner(library) for _ in range(count)]
    idle: SimpleQueue[_Runner] = SimpleQueue()
    for runner in runners:
        idle.put(runner)

    def run(entry: Entry) -> tuple[Result, Reads | None]:
        runner = idle.get()
        try:
            return runner.run(entry, settings)
        finally:
            idle.put(runner)

    pool = ThreadPoolExecutor(count)
    try:
        yield from pool.map(run, entries)
    finally:
        for runner in runners:
            runner.worker.close()
        pool.shutdown(cancel_futures=True)
        for runner in runners:
            runner.worker.stop()


class _Shared:
    """The runner of the last case, which the next one of its dialect uses too."""

    def __init__(self) -> None:
        self._forget()
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._runner: _Runner | None = None
        self._lock = threading.Lock()

    def _stop(self) -> None:
        if self._runner is not None:
            self._runner.worker.stop()

    def run(self, library: Library, entry: Entry, settings: Settings) -> Result:
        with self._lock:
            if self._runner is None or self._runner.library is not library:
                self._stop()
                self._runner = _Runner(library)
            return self._runner.run(entry, settings)[0]


_SHARED = _Shared()


class Case:
    """One check of one node or rule, with a `name` such as `Softmax.derivative`."""

    def __init__(self, library: Library, entry: Entry) -> None:
        self._library, self._entry, self._about = library, entry, entry.about
        # pytest takes a parameter's id from `__name__`.
        self.name = self.__name__ = entry.name

    def __repr__(self) -> str:
        return self.name

    def run(
        self,
        seed: int = 0,
        trials: int = DEFAULT_TRIALS,
        *,
        model: str | os.PathLike[str] | None = None,
        libraries: Sequence[str | os.PathLike[str]] = (),
        in_process: bool = False,
    ) -> int:
        """Runs the check on random instances, and returns how many passed.

        `model` is a file that gives more instances, as with `--from`. The check of a
        C++ kernel needs `libraries`, as with `--library`, and is skipped without.

        It runs in a worker, under limits of time and memory. `in_process` runs it here
        without any, where a debugger can stop in it.

        Raises AssertionError with a report if an instance fails, if none is found, if a
        limit is passed, or if a runtime is missing. Raises `unittest.SkipTest` if the
        check needs a node that nothing can compute, DefinitionError for an example that
        cannot be read, and ValueError if the dialect or the model cannot be loaded.
        """
        __tracebackhide__ = True
        from unittest import SkipTest

        file = ModelFile(Path(model).absolute()) if model else None
        settings = Settings(seed, trials, file, real_files(libraries))
        if in_process:
            [(result, _)] = results(self._library, [self._entry], settings, True)
        else:
            result = _SHARED.run(self._library, self._entry, settings)
        if result.report:
            raise AssertionError(result.report)
        if result.skipped:
            raise SkipTest(result.skipped)
        return result.instances
