""".pt2 files, and PyTorch as their runner."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

import numpy

from .. import fx
from ..fx._internal import (
    argument_lists,
    save_program,
    target_of,
    to_numpy,
)
from ..graph import Function, GraphError, Module, Node
from ..passes import lower
from ._backends import Feeds

# isort: split
# After `fx._internal`, which says what to install if this is missing.
import torch


def load(path: Path, dialects: Iterable[ModuleType | str], opset: int | None) -> Module:
    if opset is not None:
        raise ValueError(f"{path}: only ONNX models have an opset")
    return fx.load(path, dialects)


def save(function: Function, path: Path, feeds: Callable[[], Feeds]) -> None:
    # PyTorch's files have no place for other nodes.
    lower(function)
    save_program(function, path, feeds)


def can_run(node: Node) -> bool:
    return target_of(node) is not None


def _copied(output: object) -> object:
    if isinstance(output, torch.Tensor):
        # numpy has no such dtype, and would be given the bits.
        if output.dtype is torch.complex32:
            output = output.to(torch.complex64)
        return to_numpy(output).copy()
    if isinstance(output, list | tuple):
        return list(map(_copied, output))
    if isinstance(output, int | float | complex):
        return numpy.array(output)
    return output


def run(function: Function, feeds: Feeds) -> list[object]:
    for arguments in argument_lists(function, feeds):
        # The interpreter's errors name the node, and it prints nothing.
        interpreter = torch.fx.Interpreter(fx.to_graph_module(function))
        try:
            with torch.no_grad():
                outputs = interpreter.run(*arguments)
        # An operator may be anyone's Python code, and raise anything.
        except Exception as error:
            reason = str(error).partition("\nOriginal traceback")[0]
        else:
            return list(map(_copied, outputs))
    raise GraphError(f"PyTorch: {' '.join(reason.split())}")
