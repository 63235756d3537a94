"""Saves a function as a .pt2 file that is known to load."""

from __future__ import annotations

import inspect
import io
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path

import torch

from ..._files import Stage
from ...graph import Function, GraphError
from .._archive import read_archive
from .._guards import Guards
from .._logging import silenced
from .._residue import plain_residue
from ._program import Feeds, write_program
from ._signature import is_whole


def _reason(error: BaseException) -> str:
    """PyTorch wraps the error that says what is wrong in ones that quote a traceback."""
    while error.__cause__ is not None:
        error = error.__cause__
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def _other_files(function: Function) -> Mapping[str, bytes]:
    """Returns what the program's archive held beside it."""
    plain = plain_residue(function.module)
    if plain is None:
        return {}
    if plain.archive.unwritable and is_whole(function):
        raise GraphError(
            f"its source also has {' and '.join(plain.archive.unwritable)}, which would "
            "be lost; save the program alone with torch.export.save first"
        )
    return plain.archive.files


def _write(function: Function, path: Path, feeds: Feeds) -> None:
    Guards(function).check_types()
    files, buffer = _other_files(function), io.BytesIO()
    try:
        torch.export.save(write_program(function, feeds), buffer)
    except (GraphError, OSError):
        raise
    except Exception as error:
        raise GraphError(f"PyTorch cannot store it ({_reason(error)})") from None
    with zipfile.ZipFile(buffer, "a") as archive:
        folder = archive.namelist()[0].partition("/")[0]
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(f"{folder}/{name}"), data)
    path.write_bytes(buffer.getbuffer())


def _load_again(path: Path) -> None:
    try:
        with path.open("rb") as file, silenced("torch.export"):
            program, _ = read_archive(file, trust=True)
        # Building its guards would paste the file's text into Python code.
        forward = program.module(check_guards=False).forward
        if program.example_inputs:
            args, kwargs = program.example_inputs
            inspect.signature(forward).bind(*args, **kwargs)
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
