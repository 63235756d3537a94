"""The functions that need PyTorch, which they import when called."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..graph import Function, Module
from ..graph._internal import Array, function_of
from ._optional import require_torch

if TYPE_CHECKING:
    import torch


def load(
    exported_program_or_pt2_path: torch.export.ExportedProgram | str | PathLike[str],
    dialects: Iterable[ModuleType | str] = (),
) -> Module:
    """Loads an exported program. Its weights are shared, not copied."""
    require_torch()
    from ._read._program import read_program

    return read_program(exported_program_or_pt2_path, dialects)


def register(package: ModuleType | str) -> ModuleType:
    """Defines `torch.ops.<dialect>.<node>` for each node of a package that can be one.

    Gives a namespace with a function for each node, in snake case. It takes inputs by
    position, members by keyword, and enum cases as text. That of a node which cannot be
    an operator raises GraphError, and says why. Registering again gives the same namespace.
    """
    require_torch()
    from .._operators import register_package

    return register_package(package)


def to_graph_module(function: Function | Module) -> torch.fx.GraphModule:
    """A module that takes the function's inputs in order, and returns a tuple."""
    require_torch()
    from ._write._function import write_function

    return write_function(function_of(function))


def serialize(
    graph_module: torch.fx.GraphModule | torch.export.ExportedProgram,
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The graph as JSON data, and its weights by name. See `FXIRWrapper`."""
    require_torch()
    from ._serialize import serialize_module

    return serialize_module(graph_module)
