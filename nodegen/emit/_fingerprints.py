"""Digests of what a build's output depends on."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from .._folders import (
    MAX_FILE_BYTES,
    PACKAGE_FOLDER,
    branches,
    definition_groups,
    leads_above,
    real_path,
)
from ._cache import digest

if TYPE_CHECKING:
    from ..defs._internal import Dialect

_GENERATOR_CODE = ("_folders.py", "_spec/**/*.py", "defs/**/*.py", "emit/**/*.py")


def _contents(files: Iterable[tuple[str, Path]]) -> str:
    parts: list[str | bytes] = []
    for name, path in files:
        # Past the reader's limit, more bytes change nothing.
        with path.open("rb") as file:
            parts += [name, file.read(MAX_FILE_BYTES + 1)]
    return digest(*parts)


def _code_digest() -> str:
    paths = [path for part in _GENERATOR_CODE for path in PACKAGE_FOLDER.glob(part)]
    return _contents((path.name, path) for path in sorted(paths))


def templates_digest(folder: Path) -> str | None:
    """Covers all that a template can include. None if a link puts no bound on that."""
    parts: list[str | bytes] = []
    for branch in branches(folder, with_hidden=True):
        for link in branch.links:
            if leads_above(link, folder):
                return None
            parts += [str(link.relative_to(folder)), str(real_path(link))]
        for path in filter(Path.is_file, branch.files):
            parts += [str(path.relative_to(folder)), path.read_bytes()]
    return digest(*parts)


def definitions_digest(folders: Iterable[Path]) -> str:
    """A folder's place counts too: it gives the default name, and finds what it uses."""
    parts = []
    for folder in folders:
        parts.append(str(real_path(folder)))
        for place, files in definition_groups(folder):
            parts += [str(real_path(place)), _contents(files.items())]
    return digest(*parts)


def is_unchanged(digests: Mapping[str, str]) -> bool:
    """Tells whether the files at these paths still have these digests."""
    try:
        return all(digest(Path(p).read_bytes()) == old for p, old in digests.items())
    except OSError:
        return False


def helper_digests(dialect: Dialect) -> dict[str, str]:
    """Returns the digest of each of the dialect's own modules as it was read, by path."""
    return {
        os.path.abspath(source.path): digest(source.content or b"")
        for source, _ in dialect.helper_modules.values()
    }


@cache
def tools_digest() -> str:
    """Changes with the generator's code, and with the release of black or of Python."""
    # The module that holds black's version is read, since importing black is slow.
    spec = find_spec("_black_version")
    if spec is None or spec.origin is None:
        from importlib.metadata import version

        black = version("black")
    else:
        black = _contents([("", Path(spec.origin))])
    return digest(black, sys.version, _code_digest())
