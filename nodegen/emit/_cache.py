"""Keeps the results of earlier builds, and computes digests of what they depend on.

The results lie in the user's cache folder. They only ever save time.
"""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import os
import sys
import time
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files import replace_file
from .._folders import (
    MANIFEST,
    MAX_FILE_BYTES,
    PACKAGE_FOLDER,
    branches,
    definition_groups,
    leads_above,
    real_path,
    shipped,
)

_UNUSED_SECONDS = 30 * 24 * 3600

if TYPE_CHECKING:
    from ..defs._internal import Dialect

_GENERATOR_CODE = ("_*.py", "_spec/*.py", "defs/*.py", "emit/*.py")


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            part = part.encode(errors="surrogatepass")
        hasher.update(b"%d:%b" % (len(part), part))
    return hasher.hexdigest()[:32]


def _folder() -> Path:
    if chosen := os.environ.get("NODEGEN_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("nodegen")


class Cache:
    """One document, behind a checksum that covers `version` too."""

    def __init__(self, subject: Path, purpose: str, version: str) -> None:
        self._path = _folder() / f"{digest(str(real_path(subject)), purpose)}.nodegen"
        self._version = version

    def read(self) -> dict[str, Any]:
        stored = self.read_bytes()
        data: dict[str, Any] = marshal.loads(stored) if stored else {}
        return data

    def write(self, data: dict[str, Any]) -> None:
        """Stores plain data, which has no subclass of a built-in type."""
        self.write_bytes(marshal.dumps(data))

    def read_bytes(self) -> bytes:
        try:
            checksum, _, content = self._path.read_bytes().partition(b"\n")
        except OSError:
            return b""
        if checksum != digest(self._version, content).encode():
            return b""
        return content

    def write_bytes(self, content: bytes) -> None:
        """Stores `content`, if the cache folder allows."""
        checksum = digest(self._version, content).encode()
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._path, checksum + b"\n" + content)
            for other in self._path.parent.glob("*.nodegen"):
                if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    other.unlink()


def _contents(files: Iterable[tuple[str, Path]]) -> str:
    parts: list[str | bytes] = []
    for name, path in files:
        # Past the reader's limit, more bytes change nothing.
        with path.open("rb") as file:
            parts += [name, file.read(MAX_FILE_BYTES + 1)]
    return digest(*parts)


def _code_digest() -> str:
    paths = [path for part in _GENERATOR_CODE for path in PACKAGE_FOLDER.glob(part)]
    return _contents((path.name, path) for path in sorted(paths, key=str))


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


@cache
def shipped_templates_digest() -> str | None:
    """Covers nodegen's own templates, which like its code are read once in a process."""
    return templates_digest(shipped("templates"))


def definitions_digest(folder: Path) -> str | None:
    """Covers a dialect's YAML. None if that cannot be read, which a build will report.

    The folder's place counts too: it gives the default name, and finds what it uses.
    """
    parts = []
    if not folder.exists():
        return ""  # as a history is, until its first version
    try:
        for place, files in definition_groups(folder):
            parts += [str(real_path(place)), _contents(files.items())]
    except OSError:
        return None
    return digest(*parts)


def helper_digests(dialect: Dialect) -> dict[str, str | None]:
    """Returns the digest of each Python module or manifest that loading the dialect read.

    One that was looked for and not found has None.
    """
    digests: dict[str, str | None] = {}
    for use in dialect.uses:
        digests |= helper_digests(use.dialect)
    if dialect.history is not None:
        frozen = dialect.history.rglob("*.py"), dialect.history.glob(f"*/{MANIFEST}")
        for path in chain(*frozen):
            digests[str(path.absolute())] = _file_digest(str(path))
    for path in dialect.absent_modules:
        digests[str(path.absolute())] = None
    for source, _ in dialect.helper_modules.values():
        digests[str(Path(source.path).absolute())] = digest(source.content or b"")
    return digests


def _file_digest(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            return digest(file.read())
    except OSError:
        return None


def is_unchanged(digests: Mapping[str, str | None]) -> bool:
    """Tells whether the files at these paths still have these digests."""
    return all(_file_digest(path) == old for path, old in digests.items())


@cache
def tools_digest() -> str:
    """Changes with the generator's code and version, and with black's or Python's."""
    # The module that holds black's version is read, since importing black is slow.
    spec = find_spec("_black_version")
    if spec is None or spec.origin is None:
        from importlib.metadata import version

        black = version("black")
    else:
        black = _contents([("", Path(spec.origin))])
    return digest(black, sys.version, _code_digest())
