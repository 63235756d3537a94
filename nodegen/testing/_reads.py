"""Records what a worker's checks read, beyond the definitions: files, variables and nodes."""

from __future__ import annotations

import functools
import os
import sys
import time
import zlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from ..graph import Node, NodeDef

# None stands for what does not exist.
Stamp: TypeAlias = tuple[int, ...] | None

# With this before its name, an environment variable is listed among the files.
_VARIABLE = "$"

_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/")
# What another program reads cannot be known.
_SPAWNS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork"}


def stamp_of(path: str) -> Stamp:
    """Returns what changes whenever a file, a folder's listing or a variable does."""
    if path.startswith(_VARIABLE):
        value = os.environ.get(path.removeprefix(_VARIABLE))
        return None if value is None else (zlib.crc32(os.fsencode(value)),)
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


class Reads(NamedTuple):
    """The `nodes` that a check constructed, and the `files` that were new to its worker.

    `variables` are those of the environment that the worker has read, for `stamp_of`.
    If it `is_doubtful`, the worker may have read more, or something else.
    """

    nodes: frozenset[str]
    files: dict[str, Stamp]
    variables: frozenset[str]
    is_doubtful: bool


class Recorder:
    """Watches this process from now on. As a finder of modules, it finds none."""

    def __init__(self) -> None:
        self._start = time.time_ns()
        self._paths: set[str] = set()
        self._reported: set[str] = set()
        self._modules: set[str] = set()
        self._nodes: set[str] = set()
        self._variables: set[str] = set()
        self._is_doubtful = False
        sys.meta_path.insert(0, self)

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: object = None
    ) -> None:
        """Notes where a module may lie, since one that appears there changes the import."""
        if fullname.partition(".")[0] not in sys.stdlib_module_names:
            for folder in sys.path if path is None else path:
                stem = os.path.join(folder, fullname.rpartition(".")[2])
                self._paths |= {f"{stem}.py", os.path.join(stem, "__init__.py")}

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if isinstance(path, int) or flags & os.O_WRONLY:
                return
        elif event == "ctypes.dlopen" and arguments[0]:
            path = arguments[0]
        elif event in ("os.listdir", "os.scandir"):
            path, caller = arguments[0] or ".", sys._getframe(1).f_globals
            # `find_spec` covers imports more finely.
            if isinstance(path, int) or "importlib" in caller.get("__name__", ""):
                return
        else:
            self._is_doubtful |= event in _SPAWNS
            return
        path = os.path.abspath(os.fsdecode(path))
        # A module's own file stands for its bytecode.
        is_bytecode = ".pyc" in os.path.basename(path) or "__pycache__" in path
        if not (is_bytecode or path.startswith(_SYSTEM_FOLDERS)):
            self._paths.add(path)

    def watch_files(self) -> None:
        """Notes each file that is opened, such as a table that a reference loads."""
        sys.addaudithook(self._audit)

    def watch_variables(self) -> None:
        """Notes each environment variable that is read. That raises no audit event."""
        variables = self._variables

        class Watched(os._Environ[str]):
            def __getitem__(self, name: str) -> str:
                variables.add(f"{_VARIABLE}{name}")
                return super().__getitem__(name)

        os.environ.__class__ = Watched

    def watch_nodes(self, definitions: Iterable[NodeDef]) -> None:
        """Notes when one of these is constructed, as a dialect's own Python may do."""

        def noting(construct: Any) -> Any:
            @functools.wraps(construct)
            def noted(node: Node, /, *arguments: object, **keywords: object) -> None:
                self._nodes.add(node.definition.name)
                construct(node, *arguments, **keywords)

            return noted

        for definition in definitions:
            node_class: Any = definition.node_class
            node_class.__init__ = noting(node_class.__init__)

    def take(self) -> Reads:
        """Returns what was read since the last call."""
        for name in sys.modules.keys() - self._modules:
            self._modules.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str):
                self._paths.add(os.path.abspath(file))
        files = {path: stamp_of(path) for path in self._paths - self._reported}
        self._reported.update(files)
        # One that changed while this process ran may have been read before that.
        changes = (max(stamp[:2]) for stamp in files.values() if stamp)
        self._is_doubtful |= max(changes, default=0) >= self._start
        nodes, self._nodes = frozenset(self._nodes), set()
        return Reads(nodes, files, frozenset(self._variables), self._is_doubtful)
