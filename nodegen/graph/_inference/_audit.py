"""Checks that the values which passes put in the place of others have the same types.

A pass is meant to keep a graph's meaning, so its replacements count as no edit, and the
declared types after them stay. Checking that is put off until a type is read.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from .._ir._edits import keep_origin
from .._ir._ledger import Declared, Ledger, Substitution
from .._ir._node import Node
from .._ir._value import NodeValue
from .._typesystem._dims import names_in
from .._typesystem._merge import is_precise, merged
from .._typesystem._types import Dim, Type, types_agree
from ._past import recall
from ._stand_ins import facts_before


def _is_determined(dim: Dim, input_dims: Container[Dim]) -> bool:
    """Whether the inputs' dims say what it is. Any other name may be a second one for it."""
    if dim is None:
        return False
    if isinstance(dim, int) or dim in input_dims:
        return True
    names = names_in(dim)
    return bool(names) and all(name in input_dims for name in names)


def _differ(old: Type, new: Type, input_dims: Container[Dim]) -> bool:
    if not types_agree(old, new):
        return True
    if old.dims is None or new.dims is None:
        return False
    return any(
        a != b and _is_determined(a, input_dims) and _is_determined(b, input_dims)
        for a, b in zip(old.dims, new.dims, strict=True)
    )


def _changes_type(change: Substitution, ledger: Ledger) -> bool:
    old, new = facts_before(change.old), facts_before(change.new)
    if None not in (old.content, new.content) and old.content != new.content:
        return True
    if old.type == new.type:
        return False
    inputs = (p.result._type for p in ledger.module.placeholders)
    input_dims = {dim for type in inputs for dim in type.dims or ()}
    return _differ(old.type, new.type, input_dims)


def _count_as_edits(changes: Sequence[Substitution], ledger: Ledger) -> None:
    ledger.is_edited = True
    for change in reversed(changes):
        for user, index in change.slots:
            origin = keep_origin(user)
            if index >= 0 and origin._inputs[index : index + 1] == (change.new,):
                origin._store(index, change.old)


def _adopt(value: NodeValue, type: Type, ledger: Ledger) -> None:
    value._claim = Declared(type)
    record = value.node._derived
    if record is not None and record.ledger is not None:
        ledger.edited.add(value.node)
    else:
        value.node._derived = None


def _hand_over_types(changes: Sequence[Substitution], ledger: Ledger) -> None:
    """What cannot be derived of a new value is taken from the one that it replaces."""
    adopted: dict[NodeValue, Type] = {}
    for old, new, _, adopts in changes:
        own = facts_before(new).type
        if not adopts or is_precise(own) or new._claim is not None:
            continue
        type = merged(own, adopted.get(old) or facts_before(old).type)
        if type != own:
            adopted[new] = type
    for value, type in adopted.items():
        _adopt(value, type, ledger)


def audit(ledger: Ledger) -> None:
    """If one replacement has changed a type, all since the last read count as edits."""
    changes, ledger.substitutions = ledger.substitutions, []
    recalled: list[Node] = []
    for change in changes:
        recalled += recall(change.old.node, ledger.module)
        recalled += recall(change.new.node, ledger.module)
    if not any(_changes_type(change, ledger) for change in changes):
        _hand_over_types(changes, ledger)
        return
    for node in recalled:
        node._derived = None
    _count_as_edits(changes, ledger)
