"""Removes what no output, side effect or write depends on."""

from __future__ import annotations

from .._rewrite import erase_unused
from ..graph import Function, Module, nested_functions
from ..graph._internal import function_of


def eliminate_dead_code(function: Function | Module) -> int:
    """Erases unused nodes, in bodies too, and returns how many it erased."""
    functions = nested_functions(function_of(function))
    # Outer nodes come off first, so a dead node counts once, without its bodies.
    return erase_unused(
        (node for f in reversed(functions) for node in f), set(functions)
    )
