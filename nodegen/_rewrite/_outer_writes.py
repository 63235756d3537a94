"""Finds the writes that lie around a body, for a pass that is given only the body."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..graph import Function, NodeValue
from ..graph._internal import Regions, aliased, captures, is_written, write_order


def outermost(function: Function) -> Function:
    """The function that holds this one at any depth, or else itself."""
    while function.owner is not None and function.owner.function is not None:
        function = function.owner.function
    return function


def _bases(values: Iterable[NodeValue]) -> Iterator[NodeValue]:
    """The values that own the memory behind `values`."""
    pending, seen = list(values), set()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            sources = aliased(value)
            pending += sources
            if not sources:
                yield value


def write_scope(function: Function) -> Function:
    """The function that has all the writes to the memory of this one.

    Only a body that shares written memory pays for a look at the whole graph.
    """
    if function.owner is None:
        return function
    border = [*captures([function]), *(save.input for save in function.saves)]
    if any(map(is_written, _bases(border))):
        return outermost(function)
    return function


def outer_writes(function: Function) -> Regions:
    """The written memory that a pass on `function` must know of from the start."""
    scope = write_scope(function)
    return Regions() if scope is function else write_order(scope).regions
