"""Finds definition files, and walks folders that have links in them.

A build with nothing to do needs this, so it imports little.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 16 * 2**20
PACKAGE_FOLDER = Path(__file__).parent
# The folder of a generated package that holds the copies of the dialect's own Python.
HELPERS_PACKAGE = "helpers"
# The file that marks a folder as a frozen version of a dialect.
MANIFEST = "frozen.json"


class Branch(NamedTuple):
    """A folder, and what lies below it without a link to a folder on the way."""

    folder: Path
    files: list[Path]
    links: list[Path]


def real_path(path: Path) -> Path:
    """Follows links. Unlike `Path.resolve`, this leaves a loop for `open` to report."""
    return Path(os.path.realpath(path))


def leads_above(link: Path, root: Path) -> bool:
    """Whether `link` leads to a folder that has `root` in it."""
    return real_path(link) in real_path(root).parents


def _branch(top: Path, with_hidden: bool) -> Branch:
    branch = Branch(top, [], [])
    folders = [top]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.name.startswith(".") and not with_hidden:
                    continue
                path = Path(entry.path)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path)
                elif entry.is_symlink() and os.path.isdir(path):
                    branch.links.append(path)
                else:
                    branch.files.append(path)
    return Branch(top, sorted(branch.files, key=str), sorted(branch.links))


def branches(root: Path, with_hidden: bool) -> Iterator[Branch]:
    """Yields `root`, then each linked folder below it.

    The links in a folder are followed once, so a loop ends. A link that leads above
    `root`, or to what this user may not list, is not followed.
    """
    first = _branch(root, with_hidden)
    yield first
    followed = {real_path(root)}
    links = list(first.links)
    for link in links:
        if leads_above(link, root):
            continue
        try:
            branch = _branch(link, with_hidden)
        except PermissionError:
            continue
        yield branch
        if real_path(link) not in followed:
            followed.add(real_path(link))
            links.extend(branch.links)


def shipped(folder: str) -> Path:
    """Finds `templates` or `node_defs`: inside the package if installed, else beside it."""
    if (PACKAGE_FOLDER / folder).is_dir():
        return PACKAGE_FOLDER / folder
    return PACKAGE_FOLDER.parent / folder


def shipped_dialect(name: str | os.PathLike[str]) -> Path | None:
    """The definitions that `name` stands for, unless it is a folder that has its own."""
    folder = shipped("node_defs") / name
    is_shipped = str(name).isidentifier() and folder.is_dir()
    # A folder of models may well be called `onnx`.
    if is_shipped and not any(Path(name).rglob("*.y*ml")):
        return folder
    return None


def _named(files: list[Path], root: Path) -> dict[str, Path]:
    return dict(sorted((file.relative_to(root).as_posix(), file) for file in files))


def definition_groups(path: Path) -> Iterator[tuple[Path, dict[str, Path]]]:
    """Yields `path`, then each linked folder below it, with its YAML files by name.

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
    """Returns every YAML file that a dialect at `path` may read, by its relative name."""
    found: dict[str, Path] = {}
    for _, files in definition_groups(path):
        found |= files
    return found


def real_files(paths: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    """Returns absolute paths, since a loader would search the system for a bare name.

    Raises OSError for a file that is missing.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return tuple(dict.fromkeys(os.path.realpath(path, strict=True) for path in listed))
