"""Notes each edit, in constant time, for the types to catch up with when they are read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._ledger import Ledger, clock

if TYPE_CHECKING:
    from ._node import Node


def origin_of(node: Node) -> Node | None:
    """A detached copy of the node as it was before its first edit, if it has had one."""
    if node._extra is None:
        return None
    return node._extra.origin


def keep_origin(node: Node) -> Node:
    """Gives the node's origin, which it makes if there is none."""
    origin = origin_of(node)
    if origin is None:
        origin = node._ensure_extra().origin = node._shell()
    return origin


def note_change(node: Node, ledger: Ledger | None) -> None:
    """Has the node's types, and those after it, derived again."""
    if ledger is not None and ledger.opsets is not None:
        ledger.edited.add(node)
        ledger.is_settled = False
        clock.time += 1
    elif node._derived is not None:
        clock.time += 1


def note_edit(node: Node) -> None:
    """Comes before a change that may outdate a declared type."""
    keep_origin(node)
    ledger = node._ledger
    if ledger is not None:
        ledger.is_edited = True
    note_change(node, ledger)


def note_new_signature(owner: Node | None) -> None:
    """Comes before a change to which inputs or outputs a body of `owner` has."""
    if owner is not None:
        note_edit(owner)
        keep_origin(owner)._ensure_extra().bodies = ()


def note_arrival(node: Node, ledger: Ledger) -> None:
    """A node that is added may bring along an edit, or the types of its file."""
    assert node._extra is not None
    if node._extra.origin is not None:
        ledger.is_edited = True
    if node._extra.residue is not None:
        ledger.has_claims = True
