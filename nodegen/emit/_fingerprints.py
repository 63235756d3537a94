"""Digests of what a build's output depends on."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ..defs._files import MAX_FILE_BYTES, definition_files
from ._cache import digest


def _contents(files: Iterable[tuple[str, Path]]) -> str:
    parts: list[str | bytes] = []
    for name, path in files:
        with path.open(
            "rb"
        ) as file:  # past the reader's limit, more bytes change nothing
            parts += [name, file.read(MAX_FILE_BYTES + 1)]
    return digest(*parts)


def tree_digest(folder: Path, pattern: str) -> str:
    files = (path for path in sorted(folder.rglob(pattern)) if path.is_file())
    return _contents((path.relative_to(folder).as_posix(), path) for path in files)


def definitions_digest(folders: Iterable[Path]) -> str:
    """A folder's place counts too: it gives the default name, and finds what it uses."""
    return digest(
        *(
            part
            for f in folders
            for part in (str(f.resolve()), _contents(definition_files(f).items()))
        )
    )


@cache
def tools_digest() -> str:
    """Changes with the generator's code, and with the release of black or of Python."""
    package = Path(__file__).parent.parent
    # The module that holds black's version is read, since importing black is slow.
    spec = find_spec("_black_version")
    if spec is None or spec.origin is None:
        from importlib.metadata import version

        black = version("black")
    else:
        black = _contents([("", Path(spec.origin))])
    code = (tree_digest(package / part, "*.py") for part in ("defs", "emit"))
    return digest(black, sys.version, *code)
