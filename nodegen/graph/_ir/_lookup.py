"""Finds values and nodes by the names that users see."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._typesystem._errors import GraphError, suggestion
from ._node import Node
from ._value import NodeValue

if TYPE_CHECKING:
    from ._function import Function


def values_by_name(function: Function) -> dict[str, NodeValue]:
    """The function's results and the storage that it may read.

    Value names need not be unique. As in a saved file, an input keeps its name first,
    then an output, then the first result that was given the name.
    """
    results = [v for node in function for v in node._results if v is not None]
    table = function._module._storage if function._is_listed else function._locals
    found = {name: storage.result for name, storage in table.by_name.items()}
    found |= {value.name: value for value in results if not value._name}
    found |= {value.name: value for value in reversed(results) if value._name}
    found |= {save.placeholder.name: save.input for save in function._saves}
    return found | {input.name: input.result for input in function.inputs}


def value_named(function: Function, name: str) -> NodeValue:
    """Raises GraphError, with the nearest name, if there is none."""
    values = values_by_name(function)
    if name not in values:
        hint = suggestion(name, values)
        raise GraphError(f"function '{function.name}' has no value '{name}'{hint}")
    return values[name]


def node_named(function: Function, name: str) -> Node:
    """The node of that name, or else the one that makes the value of that name."""
    nodes = function._nodes.by_name
    if name in nodes:
        return nodes[name]
    values = values_by_name(function)
    if name not in values:
        hint = suggestion(name, [*nodes, *values])
        raise GraphError(
            f"function '{function.name}' has no node or value '{name}'{hint}"
        )
    if values[name].node._is_storage:
        raise GraphError(
            f"'{name}' is an input or a constant; name a node that reads it"
        )
    return values[name].node
