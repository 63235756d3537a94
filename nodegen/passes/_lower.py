"""Replaces nodes by what they mean in other nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .._rewrite import Splicer, lower_with
from ..graph import Function, Module, Node
from ..graph._internal import function_of


class NodeNameAndKind(NamedTuple):
    """Identifies one result of a node that `lower` has replaced."""

    name: str
    kind: Any
    result: int = 0


def lower(
    function: Function | Module, keep: Callable[[Node], bool] | None = None
) -> dict[str, set[NodeNameAndKind]]:
    """Replaces nodes by their expansions, in bodies too, until none is left to expand.

    The nodes for which `keep` is true stay. The result maps the `output_name()` of each
    new value to the results that it replaced.
    """
    function = function_of(function)
    origins = lower_with(function, Splicer(function.module), keep)
    return {
        value.output_name(): {
            NodeNameAndKind(old.node.name, old.node.kind, old.index) for old in replaced
        }
        for value, replaced in origins.items()
    }
