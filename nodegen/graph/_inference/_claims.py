"""What formats, passes and copies do with claimed types."""

from __future__ import annotations

from collections.abc import Iterable

from .._ir._bodies import functions_in
from .._ir._edits import note_change, origin_of
from .._ir._ledger import Basis, Claim, Declared, Facts, Ledger, Substitution
from .._ir._module import Module
from .._ir._node import Node
from .._ir._shell import ValueMap
from .._ir._value import NodeValue, move_uses, use_slots
from .._typesystem._merge import is_precise, merged, refines, with_unknown_dims
from .._typesystem._types import UNKNOWN, Type
from ._derive import catch_up, forget_all, record_of
from ._facts import Changed
from ._sources import operands_of, subject_of


def facts_of(value: NodeValue) -> Facts:
    """The value's present type, with its content."""
    node = value.node
    record = node._derived
    if record is None or not record.is_current(node):
        record = record_of(node)
    return record.facts[value.index]


def settle_claims(ledger: Ledger) -> None:
    """Has the replacements of passes checked, which may add claims or outdate them."""
    if ledger.substitutions:
        catch_up(ledger)


def _may_be_stale(ledger: Ledger | None) -> bool:
    if ledger is None:
        return True
    settle_claims(ledger)
    return ledger.is_edited


def is_changed(value: NodeValue) -> bool:
    """Whether an edit has, or may have, changed the value's type or content."""
    if not _may_be_stale(value.node._ledger):
        return False
    record = record_of(value.node)
    return record.facts[value.index] != record.before[value.index]


def is_given(value: NodeValue) -> bool:
    """Whether the caller gave it a type."""
    return isinstance(value._claim, Type)


def stated_type(value: NodeValue) -> Type:
    """The type that it was given or made with, or its present one if that is outdated."""
    stated = value._type
    if stated is UNKNOWN or is_given(value) or not _may_be_stale(value.node._ledger):
        return stated
    record = record_of(value.node)
    present = record.type_shown(value.index)
    if stated in record.claims[value.index : value.index + 1]:
        return stated
    if refines(present, stated):
        return stated
    return present


def state(value: NodeValue, type: Type) -> None:
    """Changes the stated type alone: what is refused and saved, but not what is derived."""
    value._type = type


def declare(value: NodeValue) -> None:
    """Takes the type that the value was constructed with for a file's, not the caller's."""
    if isinstance(value._claim, Type):
        value._claim = Declared(value._claim)
        ledger = value.node._ledger
        if ledger is not None:
            ledger.has_claims = True
        note_change(value.node, ledger)


def take_as_loaded(module: Module) -> None:
    """Ends a load. Whatever an importer changed on the way was no edit."""
    ledger = module._ledger
    ledger.has_claims = True
    if not ledger.is_edited:
        return
    ledger.is_edited = False
    forget_all(module)
    for function in functions_in(module.functions):
        for node in (*function.inputs, *function, *function.outputs):
            if node._extra is not None:
                node._extra.origin = None


def set_provider(module: Module, path: str) -> None:
    """Names the provider for the nodes whose dialect has none."""
    ledger = module._ledger
    if ledger.provider != path:
        ledger.provider = path
        if ledger.opsets is not None:
            forget_all(module)


def _operands(node: Node) -> list[NodeValue]:
    return list(filter(None, operands_of(subject_of(node))))


def _as_of_now(type: Type, node: Node) -> Declared:
    """A claim that rests on the node as it is, not as it was before the edits."""
    operands = tuple(map(facts_of, _operands(node)))
    # A second change to an unknown dim would not show.
    vague = (facts for facts in operands if not is_precise(facts.type))
    if any(isinstance(facts.mark, Changed) for facts in vague):
        type = with_unknown_dims(type)
    return Declared(type, Basis(subject_of(node)._members, operands))


def copy_type(value: NodeValue, type: Type) -> None:
    """Says what a pass knows of a value in a graph. It holds until an edit outdates it."""
    node, ledger = value.node, value.node._ledger
    assert ledger is not None
    claim = Declared(type)
    if origin_of(subject_of(node)) or any(map(is_changed, _operands(node))):
        claim = _as_of_now(type, node)
    value._claim = claim
    ledger.has_claims = True
    note_change(node, ledger)


def substitute(old: NodeValue, new: NodeValue, adopts: bool) -> None:
    """Makes the users of `old` read `new`, which a pass holds to be the same value.

    With `adopts`, what cannot be derived of the type of `new` is taken from `old`.
    """
    ledger = old.node._ledger
    if ledger is None or not (adopts or old._uses):
        move_uses(old, new, is_edit=False)
        return
    if ledger.is_edited and is_changed(old):
        if adopts and new._claim is None and not is_precise(new.type):
            type = merged(new.type, old.type)
            if type != new.type:
                copy_type(new, type)
        move_uses(old, new)
        return
    ledger.substitutions.append(Substitution(old, new, list(use_slots(old)), adopts))
    ledger.has_claims, ledger.is_settled = True, False
    move_uses(old, new, is_edit=False)


def substitute_equal(old: NodeValue, new: NodeValue, adopts: bool = False) -> None:
    """As `substitute`, where the two are equal by construction, so no audit is needed."""
    ledger = old.node._ledger
    if ledger is None or ledger.is_edited or old._claim is not None:
        substitute(old, new, adopts)
    else:
        move_uses(old, new, is_edit=False)


def lasting_claim(value: NodeValue) -> Claim:
    """The value's claim, for a copy that will not know of the edits so far."""
    may_be_stale = _may_be_stale(value.node._ledger)
    if not may_be_stale or not isinstance(value._claim, Declared):
        return value._claim
    held = record_of(value.node).claims[value.index : value.index + 1]
    if not held or held[0] is UNKNOWN:
        return None
    return Declared(held[0])


def has_claim(value: NodeValue) -> bool:
    """Whether a type that was given or declared for the value holds."""
    return lasting_claim(value) is not None


def _claim_for_sibling(value: NodeValue) -> Claim:
    """A copy in the same module still sees the edits upstream of it."""
    claim = lasting_claim(value)
    if isinstance(claim, Declared) and any(map(is_changed, _operands(value.node))):
        return _as_of_now(claim.type, value.node)
    return claim


def pass_claims_on(
    nodes: Iterable[Node], copies: ValueMap, target: Module | None
) -> None:
    """Gives the copies of `nodes` the claims that hold now. No `target` is their own module."""
    ledger = next((node._ledger for node in nodes), None)
    was_audited = ledger is not None and bool(ledger.substitutions)
    is_sibling = target is None or target._ledger is ledger
    if _may_be_stale(ledger) or was_audited:
        claim_for = _claim_for_sibling if is_sibling else lasting_claim
        for node in nodes:
            for value in filter(None, node._results):
                copies[value]._claim = claim_for(value)
    if ledger is not None and target is not None:
        target._ledger.has_claims |= ledger.has_claims
        target._ledger.is_edited |= ledger.is_edited
