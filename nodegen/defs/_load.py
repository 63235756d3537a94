"""From a folder of definitions to its model."""

from __future__ import annotations

from pathlib import Path

from ._close import close
from ._collector import Collector
from ._model import Dialect
from ._reader import load


def load_dialect(path: Path, default_name: str | None = None) -> Dialect:
    builder = Collector()
    builder._folder_name = default_name
    load(builder, path)
    return close(builder)


def used_folders(dialect: Dialect) -> list[Path]:
    """The folders of the dialects that this one uses, at any remove."""
    return [f for use in dialect.uses for f in (use.folder, *used_folders(use.dialect))]
