"""Finds definition files. The quick up-to-date check uses this, so it imports little."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ._links import branches, real_path

MAX_FILE_BYTES = 16 * 2**20


def shipped(folder: str) -> Path:
    """`templates` or `node_defs`: inside the package if installed, else beside it."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def _named(files: list[Path], root: Path) -> dict[str, Path]:
    return dict(sorted((file.relative_to(root).as_posix(), file) for file in files))


def definition_groups(path: Path) -> Iterator[tuple[Path, dict[str, Path]]]:
    """`path`, then each linked folder below it, with its YAML files by relative name.

    Hidden files do not count, nor those that an earlier group has.
    """
    if not path.is_dir():
        yield path, {path.name: path}
        return
    earlier: list[Path] = []
    for branch in branches(path, with_hidden=False):
        seen = set(map(real_path, earlier))
        files = [f for f in branch.files if f.suffix.lower() in (".yaml", ".yml")]
        if seen:
            files = [file for file in files if real_path(file) not in seen]
        earlier += files
        yield branch.folder, _named(files, path)


def definition_files(path: Path) -> dict[str, Path]:
    """Every YAML file that a dialect at `path` may read, by its relative name."""
    found: dict[str, Path] = {}
    for _, files in definition_groups(path):
        found |= files
    return found
