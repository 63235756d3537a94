"""Attributes that a file gave a node, although its definition has no such member."""

from __future__ import annotations

from typing import NamedTuple

from ._node import Node


class UndefinedAttribute(NamedTuple):
    """`is_note`: the format says that it does not change what the node computes."""

    name: str
    content: bytes
    is_note: bool


def undefined_attributes(node: Node) -> tuple[UndefinedAttribute, ...]:
    """A format lists them in the node's residue."""
    if node._extra is None:
        return ()
    return getattr(node._extra.residue, "undefined", ())


def unknown_meaning(node: Node) -> str | None:
    """The name of an attribute that may make `node` differ from its definition."""
    for attribute in undefined_attributes(node):
        if not attribute.is_note:
            return attribute.name
    return None
