"""Results of earlier builds, in the user's cache folder. They only ever save time."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._files import replace_file
from .._folders import real_path

_UNUSED_SECONDS = 30 * 24 * 3600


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
        data: dict[str, Any] = json.loads(self.read_bytes() or "{}")
        return data

    def write(self, data: Mapping[str, object]) -> None:
        self.write_bytes(json.dumps(data).encode())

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
