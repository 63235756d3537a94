"""Walks folders that have links in them. It imports little, as the quick check does."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Branch(NamedTuple):
    """A folder, and what lies below it without a link to a folder on the way."""

    folder: Path
    files: list[Path]
    links: list[Path]


def real_path(path: Path) -> Path:
    """Where links lead. Unlike `Path.resolve`, this leaves a loop for `open` to report."""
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
    return Branch(top, sorted(branch.files), sorted(branch.links))


def branches(root: Path, with_hidden: bool) -> Iterator[Branch]:
    """`root`, then each linked folder below it.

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
