"""Checks that the values which passes put in the place of others have the same types.

A pass is meant to keep a graph's meaning, so its replacements count as no edit, and the
declared types after them stay. Checking that is put off until a type is read.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from .._ir._edits import keep_origin
from .._ir._ledger import Declared, Ledger, Substitution
from .._ir._module import Module
from .._ir._node import Node
from .._ir._value import NodeValue
from .._typesystem._dims import names_in
from .._typesystem._merge import is_precise, merged
from .._typesystem._types import Dim, Type, types_agree
from ._stand_ins import facts_before


def _is_determined(dim: Dim, input_dims: Container[Dim]) -> bool:
    """Whether the inputs' dims say what it is. Any other name may be a second one for it."""
    if dim is None:
        return False
    if isinstance(dim, int) or dim in input_dims:
        return True
    names = names_in(dim)
    return bool(names) and all(name in input_dims for name in names)


def _input_dims(module: Module) -> set[Dim]:
    inputs = (p for f in module.functions for p in (*f._declared, *f._claims))
    return {dim for input in inputs for dim in input.result._type.dims or ()}


def _differ(old: Type, new: Type, module: Module) -> bool:
    if not types_agree(old, new):
        return True
    if old.dims is None or new.dims is None:
        return False
    pairs = zip(old.dims, new.dims, strict=True)
    unlike = [(a, b) for a, b in pairs if a != b and None not in (a, b)]
    if not unlike:
        return False
    input_dims = _input_dims(module)
    return any(all(_is_determined(dim, input_dims) for dim in pair) for pair in unlike)


def _changes_type(change: Substitution, module: Module) -> bool:
    old, new = facts_before(change.old), facts_before(change.new)
    if old.content is not None and new.content is not None:
        pairs = zip(old.content, new.content, strict=False)
        if any(a != b and None not in (a, b) for a, b in pairs):
            return True
    return _differ(old.type, new.type, module)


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


def audit(ledger: Ledger, derive: Callable[[Node], list[Node]]) -> None:
    """If one replacement has changed a type, all since the last read count as edits.

    `derive` gives a node a record, and returns all the nodes that got one.
    """
    changes, ledger.substitutions = ledger.substitutions, []
    derived: list[Node] = []
    for change in changes:
        for node in (change.old.node, change.new.node):
            if node._derived is None:
                derived += derive(node)
    if not any(_changes_type(change, ledger.module) for change in changes):
        _hand_over_types(changes, ledger)
        return
    for node in derived:
        node._derived = None
    _count_as_edits(changes, ledger)
