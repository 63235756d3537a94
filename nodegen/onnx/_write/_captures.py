"""Passes what a node's bodies read from around it to the node's local function.

A function sees only its inputs. So these values follow the node's own inputs, and an
attribute counts them. Weights are passed too, or each would be in the file twice.
"""

from __future__ import annotations

import math
from collections.abc import Container

from ...graph import Constant, Function, Node, NodeValue, OpaqueNode, nested_functions
from ...graph._internal import captures, home, payload_of
from ...graph.helpers import is_constant
from .._codec import CAPTURES
from .._residue import NodeResidue, residue_of
from .._tensors import SparsePayload

# A smaller constant is copied into the function, where a size may depend on it.
_MOST_COPIED = 1024  # elements
# Before this opset, a function can hold only constants that are floats.
_OPSET_WITH_ANY_CONSTANT = 9


def is_copied(value: NodeValue, node: Node) -> bool:
    """Whether the node's function holds this captured value itself."""
    opset = home(node).module.opsets.get("", _OPSET_WITH_ANY_CONSTANT)
    if opset < _OPSET_WITH_ANY_CONSTANT or not is_constant(value):
        return False
    # onnxruntime crashes on a sparse Constant in a function.
    data = payload_of(value.node) if isinstance(value.node, Constant) else None
    if isinstance(data, SparsePayload):
        return False
    dims = value.dims
    return dims is not None and math.prod(dims) <= _MOST_COPIED


def _passed_captures(node: Node) -> list[NodeValue]:
    """In the order of the function's last inputs."""
    return [value for value in captures(node.bodies) if not is_copied(value, node)]


def _passed_in_its_file(node: Node) -> bool:
    residue = residue_of(node, NodeResidue)
    if residue is None or isinstance(node, OpaqueNode):
        return False
    return any(attribute.name == CAPTURES for attribute in residue.attributes)


def captures_to_pass(
    root: Function, renewed: Container[Node]
) -> dict[Node, list[NodeValue]]:
    """By node. `renewed` are those whose functions are written anew."""
    owners = {body.owner for body in nested_functions(root)[1:]}
    return {
        node: _passed_captures(node)
        for node in filter(None, owners)
        if node in renewed or _passed_in_its_file(node)
    }
