"""From a folder of definitions to its model."""

from __future__ import annotations

from pathlib import Path

from .._folders import real_path
from ._checks._close import close
from ._model._dialect import Dialect
from ._model._source import Position, fail
from ._reading._collector import Collector
from ._reading._reader import read_definitions


class Loader:
    """Loads dialects together with those that they use, each once."""

    def __init__(self) -> None:
        self._done: dict[Path, Dialect] = {}
        self._open: list[Path] = []

    def close(self, builder: Collector) -> Dialect:
        return close(builder, self._load_used)

    def load(self, path: Path, default_name: str | None = None) -> Dialect:
        builder = Collector()
        builder._folder_name = default_name
        read_definitions(builder, path)
        self._open.append(real_path(path))
        try:
            return self.close(builder)
        finally:
            self._open.pop()

    def load_used(self, folder: Path) -> Dialect:
        return self.load(folder)

    def _load_used(self, folder: Path, at: Position) -> Dialect:
        key = real_path(folder)
        if key in self._open:
            names = [path.name for path in (*self._open[self._open.index(key) :], key)]
            raise fail(at, f"'uses' forms a cycle: {' -> '.join(names)}")
        if key not in self._done:
            self._done[key] = self.load_used(folder)
        return self._done[key]


def load_dialect(path: Path, default_name: str | None = None) -> Dialect:
    return Loader().load(path, default_name)


def used_folders(dialect: Dialect) -> list[Path]:
    """The folders of the dialects that this one uses, at any remove."""
    return [f for use in dialect.uses for f in (use.folder, *used_folders(use.dialect))]
