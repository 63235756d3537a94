"""The one writer of files. It replaces each in one step, so a failure harms none."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Self

# A writer's lock and temporary files share their first part, the stem.
_TEMPORARY = re.compile(r"(\.nodegen-[0-9a-f]{32})\.(?:lock|(?:\d+\.)?tmp)")


def _temporaries(folder: Path) -> dict[str, list[Path]]:
    by_stem: dict[str, list[Path]] = {}
    for name in os.listdir(folder):
        if match := _TEMPORARY.fullmatch(name):
            by_stem.setdefault(match[1], []).append(folder / name)
    return by_stem


@contextlib.contextmanager
def _held(folder: Path, stem: str) -> Iterator[None]:
    """Marks a stem's files as in use, until this ends or the process dies."""
    import filelock

    path = folder / f"{stem}.lock"
    with filelock.FileLock(path, timeout=0):
        yield
    with contextlib.suppress(OSError):
        path.unlink()


def is_temporary(path: Path) -> bool:
    """Whether this is a file of a write that is under way, or was killed."""
    return _TEMPORARY.fullmatch(path.name) is not None


def clear_leftovers(folder: Path) -> None:
    """Deletes what killed writers left in `folder`. Those at work keep theirs."""
    with contextlib.suppress(OSError):  # a folder may be writable, yet not be listed
        for stem, paths in _temporaries(folder).items():
            with contextlib.suppress(OSError), _held(folder, stem):
                for path in paths:
                    if path.suffix == ".tmp":
                        path.unlink()


def _is_stream(path: Path) -> bool:
    """Whether `path` is a pipe or a device, which must be written to, not replaced."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    return not stat.S_ISREG(mode)


def _move(temporary: Path, target: Path) -> None:
    if _is_stream(target):
        with temporary.open("rb") as source, target.open("wb") as sink:
            shutil.copyfileobj(source, sink)
        return
    if target.exists():
        shutil.copymode(target, temporary)
    temporary.replace(Path(os.path.realpath(target)))


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


class Stage:
    """Gathers new files under temporary names, and moves them into place at its end.

    They move in the order in which they were scheduled, and only if nothing failed.
    A link is written through. An error names the file that was meant.
    """

    def __init__(self) -> None:
        self._stem = f".nodegen-{os.urandom(16).hex()}"
        self._locks = contextlib.ExitStack()
        self._folders: set[Path] = set()
        self._temporaries: list[Path] = []
        self._moves: list[tuple[Path, Path]] = []
        self._current: Path | None = None

    def temporary_for(self, target: Path) -> Path:
        """A free path from which a file can be moved to `target`, or to a sibling."""
        self._current = target
        if _is_stream(target):
            folder = Path(tempfile.gettempdir())
        else:
            folder = Path(os.path.realpath(target)).parent
        if folder not in self._folders:
            self._enter(folder)
        self._temporaries.append(folder / f"{self._stem}.{len(self._temporaries)}.tmp")
        return self._temporaries[-1]

    def schedule(self, temporary: Path, target: Path) -> None:
        """Makes the file at `temporary` take the place of `target` at the end."""
        self._moves.append((temporary, target))

    def path_for(self, target: Path) -> Path:
        """The path to write the new content of `target` to."""
        temporary = self.temporary_for(target)
        self.schedule(temporary, target)
        return temporary

    def _enter(self, folder: Path) -> None:
        if not folder.is_dir():
            raise FileNotFoundError(errno.ENOENT, "its folder does not exist")
        clear_leftovers(folder)
        self._locks.enter_context(_held(folder, self._stem))
        self._folders.add(folder)

    def _commit(self) -> None:
        for temporary, target in self._moves:
            self._current = target
            _flush(temporary)
        for temporary, target in self._moves:
            self._current = target
            _move(temporary, target)

    def _name_the_target(self, error: BaseException | None) -> None:
        if not isinstance(error, OSError) or not error.strerror or not self._current:
            return
        paths = [Path(name) for name in (error.filename, error.filename2) if name]
        if not paths or any(map(is_temporary, paths)):
            raise OSError(error.errno, error.strerror, str(self._current)) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            if error is None:
                self._commit()
        except OSError as failure:
            self._name_the_target(failure)
            raise
        finally:
            for temporary in self._temporaries:
                temporary.unlink(missing_ok=True)
            self._locks.close()
        self._name_the_target(error)


def replace_file(path: Path, data: bytes) -> None:
    """Makes `path` hold `data`, or leaves it as it was."""
    with Stage() as stage:
        stage.path_for(path).write_bytes(data)
