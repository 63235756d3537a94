"""Writes definitions from operator schemas. A source's library is imported only for it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ._files import Scaffold, existing, write

__all__ = ["from_source", "write"]


def _check_holds_aten(out: Path) -> None:
    _, nodes = existing(out)
    for name, node in nodes.items():
        if "op" not in node:
            raise ValueError(
                f"{out} holds another scaffold: its node '{name}' names no ATen "
                "operator under 'op'; choose another folder"
            )


def from_source(
    source: str, out: Path, ops: Sequence[str], everything: bool
) -> Scaffold:
    """The definitions for the folder `out`, from a library's name or a model's path.

    `ops` and `everything` choose among aten's operators. An item may list several.
    """
    if source == "aten":
        from ._aten import from_aten

        _check_holds_aten(out)
        listed = [op for item in ops for op in item.split(",") if op]
        return from_aten(out, listed, everything)
    if ops or everything:
        raise ValueError("--ops and --all are for the source 'aten'")
    from ._onnx import from_model, from_onnx, from_onnxruntime

    if source == "onnx":
        return from_onnx(out)
    if source == "onnxruntime":
        return from_onnxruntime(out)
    if not Path(source).is_file():
        raise ValueError(f"'{source}' is neither onnx, onnxruntime, aten nor a file")
    return from_model(Path(source), out)
