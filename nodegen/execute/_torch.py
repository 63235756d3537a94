""".pt2 files, and PyTorch as their runner."""

from __future__ import annotations

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy

from .. import fx
from .._files import replace_file
from ..fx._api import require_torch
from ..fx._residue import PYTHON_NUMBER
from ..graph import Function, GraphError, Module, Node, Placeholder
from ..graph._payload import NumberPayload
from ..passes import lower

require_torch()

import torch  # noqa: E402

from ..fx._tensors import to_numpy, to_tensor  # noqa: E402
from ..fx._write import target_of  # noqa: E402


def load(path: Path, dialects: Iterable[Any], opset: int | None) -> Module:
    if opset is not None:
        raise ValueError(f"{path}: only ONNX models have an opset")
    return fx.load(path, dialects)


def _argument(placeholder: Placeholder, feeds: Mapping[str, Any]) -> Any:
    """A copy, since the program may write to its inputs."""
    if placeholder.name not in feeds and isinstance(
        placeholder._default, NumberPayload
    ):
        return placeholder._default.value
    feed = feeds.get(placeholder.name, placeholder.default)
    if not isinstance(feed, numpy.ndarray):
        return feed
    is_number = placeholder._ensure_extra().residue == PYTHON_NUMBER
    return feed.item() if is_number else to_tensor(feed.copy())


def save(function: Function, path: Path, feeds: Any) -> None:
    given = feeds()
    lower(function)  # PyTorch's files have no place for other nodes
    arguments = tuple(_argument(placeholder, given) for placeholder in function.inputs)
    dynamic = [
        {
            i: torch.export.Dim.AUTO
            for i, dim in enumerate(p.type.dims or ())
            if not isinstance(dim, int)
        }
        or None
        for p in function.inputs
    ]
    program = torch.export.export(
        fx.to_graph_module(function), arguments, dynamic_shapes=tuple(dynamic)
    )
    buffer = io.BytesIO()
    torch.export.save(program, buffer)
    replace_file(path, buffer.getvalue())


def can_run(node: Node) -> bool:
    return target_of(node) is not None


def _copied(output: Any) -> Any:
    if isinstance(output, torch.Tensor):
        return to_numpy(output).copy()
    return numpy.array(output) if isinstance(output, int | float | complex) else output


def run(function: Function, feeds: Mapping[str, Any]) -> list[Any]:
    # The interpreter's errors name the node, and it prints nothing.
    interpreter = torch.fx.Interpreter(fx.to_graph_module(function))
    arguments = [_argument(placeholder, feeds) for placeholder in function.inputs]
    try:
        with torch.no_grad():
            return list(map(_copied, interpreter.run(*arguments)))
    except (RuntimeError, IndexError, AssertionError, TypeError) as error:
        reason = str(error).partition("\nOriginal traceback")[0]
        raise GraphError(f"PyTorch: {' '.join(reason.split())}") from None
