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
    """Loads a program from `torch.export`, or its `.pt2` file, as a module.

    The weights are shared, not copied. `dialects` are further generated packages.
    """
    require_torch()
    from ._read._program import read_program

    return read_program(exported_program_or_pt2_path, dialects)


def register(package: ModuleType | str) -> ModuleType:
    """Defines `torch.ops.<dialect>.<node>` for each node of a package that can be one.

    Returns a namespace with a function for each node, named in snake case. A function
    takes inputs by position, members by keyword, and enum cases as text. If its node
    cannot be an operator, it raises GraphError and says why. Registering again returns
    the same namespace.
    """
    require_torch()
    from .._operators import register_package

    return register_package(package)


def to_graph_module(function: Function | Module) -> torch.fx.GraphModule:
    """Converts a function, or a module's `main`, to a `torch.fx.GraphModule`.

    That takes the function's inputs in order, and returns a tuple of its outputs.
    """
    require_torch()
    from ._write._function import write_function

    return write_function(function_of(function))


def serialize(
    graph_module: torch.fx.GraphModule | torch.export.ExportedProgram,
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Returns an FX graph as JSON data, and its weights by name.

    `FXIRWrapper` reads the result.
    """
    require_torch()
    from ._serialize import serialize_module

    return serialize_module(graph_module)
