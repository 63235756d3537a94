"""Keeps types known while nodes move to where less can be derived of them."""

from __future__ import annotations

from .._ir._edits import note_change
from .._ir._module import Module
from .._ir._value import NodeValue, as_claim
from .._typesystem._merge import merged, refines
from .._typesystem._types import Type
from ._claims import copy_type, lasting_claim
from ._derive import all_nodes, forget_all


def forget_edits(module: Module) -> None:
    """Makes the present the state that claims rest on, as it is for a clone.

    A claim on what an edit has already changed could not tell a second change.
    """
    nodes = all_nodes(module)
    values = (value for node in nodes for value in node._results if value)
    for value, claim in [(value, lasting_claim(value)) for value in values]:
        value._claim = claim
    for node in nodes:
        if node._extra is not None:
            node._extra.origin = None
    forget_all(module)


def give_type(value: NodeValue, type: Type) -> None:
    """For a new value that nothing reads yet. Unlike `set_type`, this is no edit."""
    value._type, value._claim = type, as_claim(type)


def drop_claim(value: NodeValue) -> None:
    """Has the value's type derived, whatever was said of it."""
    value._claim = None
    note_change(value.node, value.node._ledger)


def keep_type(value: NodeValue, known: Type) -> None:
    """Adds what `known` says beyond the value's type, until an edit outdates it."""
    if not refines(value.type, known):
        copy_type(value, merged(value.type, known))
