"""Replaces nodes by what they mean in other nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .._rewrite import Splicer, lower_with
from ..graph import Function, Module, Node
from ..graph._internal import function_of


class NodeNameAndKind(NamedTuple):
    """A node that was lowered, and which of its results is meant."""

    name: str
    kind: Any
    result: int = 0


def lower(
    function: Function | Module, keep: Callable[[Node], bool] | None = None
) -> dict[str, set[NodeNameAndKind]]:
    """Expands every node that can be, in bodies too, and then what that gave.

    The nodes that `keep` accepts stay. Gives, for the `output_name()` of each value that
    took a result's place, the nodes whose result it was.
    """
    function = function_of(function)
    origins = lower_with(function, Splicer(function.module), keep)
    return {
        value.output_name(): {
            NodeNameAndKind(old.node.name, old.node.kind, old.index) for old in replaced
        }
        for value, replaced in origins.items()
    }
