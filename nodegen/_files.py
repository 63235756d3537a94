"""Replaces files in one step, so that a failure leaves the old one whole."""

from __future__ import annotations

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A temporary path, which is gone afterwards."""
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write to {folder}: there is no such folder")
    path = folder / f".nodegen-{uuid.uuid4().hex}.tmp"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def commit(temporary: Path, target: Path) -> None:
    with temporary.open("rb+") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, temporary)
    temporary.replace(target)


def replace_file(path: Path, data: bytes) -> None:
    with staged(path.parent) as temporary:
        temporary.write_bytes(data)
        commit(temporary, path)
