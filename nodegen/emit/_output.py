"""Brings an output folder up to date. Checking and writing share one plan."""

from __future__ import annotations

import contextlib
import glob
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .._files import Stage, clear_leftovers, is_temporary
from .._folders import HELPERS_PACKAGE, real_path
from ._banner import is_owned
from ._cache import digest

Owns = Callable[[Path], bool]


class OutputError(OSError):
    """The output cannot be written without losing something."""


class Change(NamedTuple):
    """`old` is None for a missing file, and `new` for an orphan."""

    path: Path
    old: str | None
    new: str | None

    @property
    def state(self) -> str:
        if self.old is None:
            return "missing"
        if self.new is None:
            return "orphaned"
        return "stale"

    def diff(self) -> str:
        import difflib

        old = (self.old or "").splitlines()
        new = (self.new or "").splitlines()
        labels = f"{self.path} ({self.state})", f"{self.path} (generated)"
        return "\n".join(difflib.unified_diff(old, new, *labels, lineterm=""))


def read(path: Path) -> str:
    """Line ends do not count, since git may convert them."""
    return path.read_text(encoding="utf-8", errors="replace")


def owned_files(out: Path, is_owned: Owns = is_owned) -> list[Path]:
    """The files in `out` that nodegen may replace or delete."""
    if not out.is_dir():
        return []
    files = sorted([*out.iterdir(), *(out / HELPERS_PACKAGE).rglob("*.py")])
    return [p for p in files if p.is_file() and not is_temporary(p) and is_owned(p)]


def name_in(out: Path, path: Path) -> str:
    """Returns the name under which a build lists a file of `out`."""
    return path.relative_to(out).as_posix()


def link_chain(path: Path) -> list[Path]:
    """`path`, and each place to which it leads in turn, all in their real folders."""
    chain: list[Path] = []
    while (place := real_path(path.parent) / path.name) not in chain:
        chain.append(place)
        if place.is_symlink():
            path = place.parent / place.readlink()
    return chain


def _needed_places(out: Path, names: Iterable[str]) -> set[Path]:
    """The files that will be written, and the links that lead to them."""
    places: set[Path] = set()
    writers: dict[Path, str] = {}
    for name in sorted(names):
        chain = link_chain(out / name)
        first = writers.setdefault(chain[-1], name)
        if first != name:
            raise OutputError(
                f"{out / first} and {out / name} are one file; remove the link"
            )
        places.update(chain)
    return places


def _check_folder(out: Path) -> None:
    # `stat` names a loop of links, where `exists` would only say no.
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISDIR(out.stat().st_mode):
            raise NotADirectoryError(f"the output {out} is a file, not a folder")


def plan(
    out: Path, files: Mapping[str, str], is_owned: Owns = is_owned
) -> list[Change]:
    """What must change for `out` to hold `files`. Nothing is written."""
    _check_folder(out)
    needed = _needed_places(out, files)
    changes = [
        Change(path, read(path), None)
        for path in owned_files(out, is_owned)
        if real_path(path.parent) / path.name not in needed
    ]
    orphans = {name_in(out, change.path).casefold(): change.path for change in changes}
    for name, new in sorted(files.items()):
        old = None
        if (out / name).exists():
            # Windows and macOS find a file under its old name in another case.
            twin = orphans.get(name.casefold())
            if twin is None or not twin.samefile(out / name):
                old = read(out / name)
        if old != new:
            changes.append(Change(out / name, old, new))
    return changes


@contextlib.contextmanager
def locked(out: Path) -> Iterator[None]:
    """Makes builds into one folder take turns."""
    import tempfile

    import filelock

    key = digest(str(real_path(out)), os.path.expanduser("~"))
    with filelock.FileLock(Path(tempfile.gettempdir(), f"nodegen-{key}.lock")):
        yield


def apply(out: Path, changes: list[Change], is_owned: Owns = is_owned) -> None:
    """Stages every file before it replaces any, so a failure leaves the old ones whole."""
    foreign = [str(c.path) for c in changes if c.old and not is_owned(c.path)]
    if foreign:
        raise OutputError(
            f"will not replace {', '.join(foreign)}: no nodegen banner marks it as "
            "generated; move it away, or choose another output folder"
        )
    real_path(out).mkdir(parents=True, exist_ok=True)
    clear_leftovers(out)
    with Stage() as stage:
        for path, _, new in changes:
            _drop_bytecode(path)
            if new is not None:
                if path.parent != out:
                    path.parent.mkdir(parents=True, exist_ok=True)
                stage.path_for(path).write_text(new, encoding="utf-8", newline="\n")
        # Before the new files move in, since one may be an orphan's name in another case.
        for path, _, new in changes:
            if new is None:
                path.unlink()
    for path, _, new in changes:
        if new is None:
            _remove_empty_folders(path.parent, out)


def _remove_empty_folders(folder: Path, out: Path) -> None:
    """Python would import a folder that is left over, as a namespace package."""
    while folder != out:
        for path in (folder / "__pycache__", folder):
            with contextlib.suppress(OSError):
                path.rmdir()
        folder = folder.parent


def _drop_bytecode(path: Path) -> None:
    """Python would trust it, if the new file had the old one's size and second."""
    for cached in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
        with contextlib.suppress(OSError):
            cached.unlink()
