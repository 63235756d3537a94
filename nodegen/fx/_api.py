"""The functions that need PyTorch, which they import when called."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..graph import Function, Module, nested_functions
from ..graph._internal import clone_module, find_dialects, function_of
from ..graph.abi import Array

if TYPE_CHECKING:
    import torch


def require_torch() -> None:
    """Raises an ImportError that says what to install, if PyTorch is missing."""
    try:
        import torch  # noqa: F401
    except ImportError:
        raise ImportError(
            "this needs PyTorch: install nodegen's `torch` extra, or `pip install torch`"
        ) from None


def load(
    exported_program_or_pt2_path: torch.export.ExportedProgram | str | PathLike[str],
    dialects: Iterable[ModuleType | str] = (),
    *,
    trust: bool = False,
) -> Module:
    """Loads a program from `torch.export`, or its `.pt2` file, as a module.

    The weights are shared, not copied. `dialects` are further generated packages, which
    are registered if the file needs their operators. Raises GraphError for a bad file.
    Without `trust`, that includes any file which could run code as it is opened.
    """
    require_torch()
    from ._archive import UnknownOperator
    from ._read_program import read_program

    packages = list(dialects)
    newest = find_dialects(packages, installed=False)[: len(packages)]
    earlier = [dialect.at(v).package for dialect in newest for v in dialect.history]
    rounds: list[Sequence[ModuleType | str]] = [packages, earlier]
    for needed in filter(None, rounds):
        with suppress(UnknownOperator):
            return read_program(exported_program_or_pt2_path, packages, trust)
        for package in needed:
            register(package)
    return read_program(exported_program_or_pt2_path, packages, trust)


def save(
    module: Function | Module,
    path: str | PathLike[str],
    *,
    feeds: Mapping[str, object] | None = None,
) -> None:
    """Writes a function, or a module's `main`, to a `.pt2` file.

    Your own nodes are saved as operators, for which their packages are registered. One
    that cannot be an operator is saved as its expansion. An input that is new, or has a
    new type, gets its example from `feeds`, or else a random one.

    Raises GraphError, and changes no file, if PyTorch cannot store or load the graph.
    """
    require_torch()
    from ..execute._internal import TORCH, Program, RandomFeeds, backend

    function = function_of(module)

    def copy() -> Function:
        return clone_module(function.module, only=function).main

    def examples() -> Mapping[str, object]:
        if feeds is not None:
            return Program(copy()).check(feeds)
        return RandomFeeds([function], function, given={}, seed=0).make()

    register_dialects(function)
    backend(TORCH).save(copy(), Path(path), examples)


def register_dialects(function: Function) -> None:
    """Registers the packages of the user's nodes that PyTorch has no operator for."""
    from ._calls import target_of

    nodes = (node for scope in nested_functions(function) for node in scope)
    for dialect in {n.definition.dialect: None for n in nodes if not target_of(n)}:
        if dialect is not None and not dialect.standard:
            register(dialect.package)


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

    That takes the function's inputs in order, and returns a tuple of its outputs. It raises
    AssertionError for inputs that the function's program was not exported for.
    """
    require_torch()
    from ._write_graph import write_function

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
