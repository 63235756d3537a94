"""Saves a function as a .pt2 file that is known to load."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import torch

from ..._files import Stage
from ...graph import Function, GraphError
from .._logging import silenced
from ._program import Feeds, write_program


def _reason(error: BaseException) -> str:
    """PyTorch wraps the error that says what is wrong in ones that quote a traceback."""
    while error.__cause__ is not None:
        error = error.__cause__
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def _write(function: Function, path: Path, feeds: Feeds) -> None:
    buffer = io.BytesIO()
    try:
        torch.export.save(write_program(function, feeds), buffer)
    except (GraphError, OSError):
        raise
    except Exception as error:
        raise GraphError(f"PyTorch cannot store it ({_reason(error)})") from None
    path.write_bytes(buffer.getbuffer())


def _load_again(path: Path) -> None:
    try:
        with path.open("rb") as file, silenced("torch.export"):
            torch.export.load(file).module()
    except Exception as error:
        raise GraphError(f"it would not load again ({_reason(error)})") from None


def save_program(function: Function, path: Path, feeds: Feeds) -> None:
    """Raises GraphError, and leaves `path` alone, if PyTorch cannot hold the function."""
    # The warnings are about PyTorch's own internals.
    with (
        Stage() as stage,
        warnings.catch_warnings(action="ignore"),
        silenced("torch._export.serde.serialize"),
    ):
        temporary = stage.path_for(path)
        try:
            _write(function, temporary, feeds)
            _load_again(temporary)
        except GraphError as error:
            raise GraphError(f"cannot save {path}: {error}") from None
