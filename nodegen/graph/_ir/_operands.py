"""Reads and changes a node's operand slots. These are methods of Node."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._typesystem._errors import GraphError
from ._ledger import note_edit
from ._value import PREDICATE, NodeValue, unlink

if TYPE_CHECKING:
    from ._node import Node

_WIDE = 32  # more operands than this are edited in a list, not copied per edit


def operand(node: Node, index: int) -> NodeValue | None:
    """What one slot reads."""
    if index == PREDICATE:
        return node.predicate
    return node._inputs[index]


def slots(node: Node) -> list[tuple[int, NodeValue]]:
    """Each operand that is present, the predicate included, with its index."""
    slots = [(i, value) for i, value in enumerate(node._inputs) if value is not None]
    if node._extra is not None and node._extra.predicate is not None:
        slots.append((PREDICATE, node._extra.predicate))
    return slots


def edit(node: Node, index: int, value: NodeValue | None, by_user: bool = True) -> None:
    """Changes one operand slot. A pass, unlike a user, keeps the operand's meaning."""
    node._refuse_if_erased()
    if node._is_storage or node._is_output_slot(index):
        raise GraphError(f"this operand of {node._label} cannot be changed")
    if value is not None:
        value.node._refuse_if_erased()
    old = node._operand(index)
    note_edit(node, by_user and index != PREDICATE)
    node._store(index, value)
    if node._function is not None:
        if old is not None:
            unlink(old, node, index)
        if value is not None:
            node._function._link(value, node, index)


def store(node: Node, index: int, value: NodeValue | None) -> None:
    """Writes the slot, and leaves the use lists to the caller."""
    inputs = node._inputs
    if index == PREDICATE:
        node._ensure_extra().predicate = value
    elif type(inputs) is list:
        inputs[index] = value
    elif len(inputs) == 2:
        node._inputs = (inputs[0], value) if index else (value, inputs[1])
    else:
        edited = list(inputs)
        edited[index] = value
        is_wide = len(edited) > _WIDE and node.definition.has_variadic_inputs
        node._inputs = edited if is_wide else tuple(edited)
