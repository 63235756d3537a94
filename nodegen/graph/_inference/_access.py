"""What formats and passes ask about types, and say of them."""

from __future__ import annotations

from .._ir._function import Function
from .._ir._layout import result_field_at
from .._ir._ledger import Declared, note_change
from .._ir._module import Module
from .._ir._node import Node
from .._ir._value import NodeValue, move_uses
from .._typesystem._partial import Quotient
from .._typesystem._types import (
    UNKNOWN,
    Dim,
    SequenceType,
    Type,
    is_precise,
    merged,
    refines,
)
from ._declared_types import ANY_PART, change_at, is_chosen, take_snapshot, text_holds
from ._derive import facts_of, forget_all, is_same_to_users, record_of


def held_content(value: NodeValue) -> tuple[Dim, ...] | None:
    """Returns a small tensor's elements, fractions too, or the dims of a sequence's items."""
    return facts_of(value).content


def whole_content(value: NodeValue) -> tuple[Dim, ...] | None:
    """Returns a small tensor's elements, if none is a fraction."""
    facts = facts_of(value)
    if facts.content is None or isinstance(facts.type, SequenceType):
        return None
    return None if Quotient in map(type, facts.content) else facts.content


def declared_type(value: NodeValue) -> Type:
    """Returns what the caller, a file or a pass said of the value, right or not."""
    declaration = value._declaration
    return (
        declaration.type
        if isinstance(declaration, Declared)
        else declaration or UNKNOWN
    )


def is_declared(value: NodeValue) -> bool:
    """Whether anyone has said what its type is, or asked for that to be saved."""
    return value._declaration is not None


def mark_for_saving(value: NodeValue) -> None:
    """Has a file declare the value's type, whatever that is by then."""
    if value._declaration is None:
        value._declaration = Declared(UNKNOWN)


def adds_to_definition(value: NodeValue) -> bool:
    """Whether its type was chosen, and the definition alone would give another."""
    if not is_chosen(value):
        return False
    derived = record_of(value.node).derived_types
    needs_type = result_field_at(value.node, value.index).needs_type
    return needs_type or derived[value.index] != value.type


def is_edited(module: Module) -> bool:
    """Whether the user or a pass has changed an operand, a member or a type."""
    return module._ledger.is_edited


def mark_edited(module: Module) -> None:
    """Marks a module as edited, since it was converted on the way from its file."""
    module._ledger.is_edited = True


def has_changed(node: Node) -> bool:
    """Whether edits may have changed the types of the node's operands or results."""
    ledger = node._ledger
    if ledger is None or not ledger.is_edited:
        return False
    record_of(node)
    return bool(change_at(node) & ANY_PART)


def type_to_declare(value: NodeValue, declared: Type) -> Type:
    """Returns what an edited file should declare: what it did, unless that is outdated."""
    type = facts_of(value).type
    if declared == UNKNOWN or not text_holds(value, declared):
        return type
    if isinstance(value._declaration, Type) and not refines(declared, type):
        return merged(type, declared)  # the caller has said more
    return declared


def declare(value: NodeValue, is_trusted: bool = False) -> None:
    """Takes the type that a new value was constructed with for a file's, not the caller's."""
    if isinstance(value._declaration, Type):
        value._declaration = Declared(value._declaration, is_trusted)
        value.node._derived = None


def trust_parameters(node: Node) -> None:
    """Trusts the types of the body parameters that the definition does not derive."""
    for field, body in zip(node.definition.members, node._members, strict=True):
        if isinstance(body, Function) and not hasattr(
            node, f"_parameters_of_{field.python_name}"
        ):
            for parameter in body._declared:
                value = parameter.result
                value._declaration = Declared(declared_type(value), is_trusted=True)


def has_type_expressions(node: Node) -> bool:
    """Whether each result has an `infer` expression."""
    return node._infers


def take_as_loaded(module: Module) -> None:
    """Ends a load. Whatever an importer changed on the way was no edit."""
    ledger = module._ledger
    ledger.has_declared, ledger.is_edited, ledger.has_user_edits = True, False, False
    if ledger.opsets is not None:
        forget_all(module)


def set_provider(module: Module, path: str) -> None:
    """Names the provider for the nodes whose dialect has none."""
    ledger = module._ledger
    if ledger.provider != path:
        ledger.provider = path
        if ledger.opsets is not None:
            forget_all(module)


def forget_declared(node: Node) -> None:
    """Takes back all that was said of the node's types."""
    for value in filter(None, node._results):
        value._declaration = None
    node._ensure_extra().snapshot = None
    note_change(node, node._ledger)


def renew_snapshot(node: Node) -> None:
    """Has the node's declared types rest on the graph as a pass has left it."""
    if has_changed(node):
        take_snapshot(node, record_of(node).derived_types)
        note_change(node, node._ledger)


def keep_type(value: NodeValue, known: Type) -> None:
    """Adds what a pass knows beyond the value's type, until an edit outdates it."""
    node, ledger, type = value.node, value.node._ledger, merged(value.type, known)
    if refines(value.type, known) or type == value.type:
        return
    assert ledger is not None
    ledger.has_declared = True
    # A new snapshot must not revive the outdated type of another result.
    others = [v for v in node._results if v and v is not value and is_declared(v)]
    if ledger.has_snapshots and not (others and has_changed(node)):
        take_snapshot(node, record_of(node).derived_types)
    value._declaration = Declared(type, is_trusted=True)
    note_change(node, ledger)


def _is_unseen_swap(old: NodeValue, new: NodeValue) -> bool:
    """Whether no type rests on `old` yet, and nothing was said of it that `new` lacks."""
    ledger = old.node._ledger
    if ledger is None or ledger.has_snapshots:
        return False
    is_unread = ledger.opsets is None or old.node._derived is None
    return is_unread and declared_type(old) in (UNKNOWN, new._type)


def substitute(
    old: NodeValue, new: NodeValue, adopts: bool = False, same_data: bool = False
) -> None:
    """Makes the users of `old` read `new`, which a pass holds to be the same value.

    With `adopts`, what cannot be derived of the type of `new` is taken from `old`. With
    `same_data`, they are sure to be equal, as after folding or merging. That outdates no
    declared type, so the snapshots are left to a later edit.
    """
    if (same_data and _is_unseen_swap(old, new)) or is_same_to_users(old, new):
        move_uses(old, new, by_user=False, keeps_types=True)
        return
    known = old.type if adopts and not is_precise(new.type) else UNKNOWN
    if not same_data and (ledger := old.node._ledger):
        ledger.prepare_for_edit()
    move_uses(old, new, by_user=False)
    if known is not UNKNOWN and not isinstance(new._declaration, Type):
        keep_type(new, known)


def prepare_to_copy(source: Module, target: Module) -> None:
    """Takes snapshots before nodes are copied to where they may have other operands."""
    ours, theirs = target._ledger, source._ledger
    theirs.prepare_for_edit()
    if theirs.has_declared and ours is not theirs:
        ours.has_declared = ours.is_edited = True
        ours.prepare_for_edit()
        if theirs.has_user_edits:
            ours.note_user_edit()
