"""Finds definition files. The quick up-to-date check uses this, so it imports little."""

from __future__ import annotations

import os
from pathlib import Path

MAX_FILE_BYTES = 16 * 2**20


def shipped(folder: str) -> Path:
    """`templates` or `node_defs`: inside the package if installed, else beside it."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def _raise(error: OSError) -> None:
    raise error


def definition_files(path: Path) -> dict[str, Path]:
    """Every YAML file at or below `path`, by its relative name. Hidden ones do not count."""
    if not path.is_dir():
        return {path.name: path}
    found = {}
    for folder, subfolders, names in os.walk(path, onerror=_raise):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        for name in names:
            if name.lower().endswith((".yaml", ".yml")) and not name.startswith("."):
                file = Path(folder, name)
                found[file.relative_to(path).as_posix()] = file
    return dict(sorted(found.items()))
