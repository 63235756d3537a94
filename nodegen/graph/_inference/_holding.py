"""Which claimed types hold, and which contradictions are faults."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .._ir._layout import input_lengths, result_field_at
from .._ir._ledger import Basis, Declared, Facts
from .._ir._node import Node
from .._ir._opaque import OpaqueNode
from .._ir._value import NodeValue
from .._typesystem._merge import has_rank, is_precise, with_unknown_dims, without_dims
from .._typesystem._types import UNKNOWN, Type, dims_agree, types_agree
from ._evaluation import Evaluation
from ._facts import passed_through
from ._sources import operands_of, subject_of
from ._stand_ins import facts_now


def may_override(node: Node) -> bool:
    """Whether a result's type is a choice that the node's rules only suggest."""
    if isinstance(node, OpaqueNode):
        return False
    dialect = subject_of(node).definition.dialect
    if dialect is None:
        return not node._is_storage
    return not dialect.fixes_result_types


def _as_declared(type: Type, derived: Type, node: Node) -> Type:
    """A file can be wrong about a node that leaves no choice."""
    if types_agree(type, derived) or may_override(node):
        return type
    return UNKNOWN


def _kind_alone(
    type: Type, derived: Type, now: Sequence[Facts], then: Sequence[Facts]
) -> Type:
    """A result's kind rests on the members and the operands' kinds alone."""
    kinds = [without_dims(facts.type) for facts in now]
    if UNKNOWN in kinds or kinds != [without_dims(facts.type) for facts in then]:
        return UNKNOWN
    if not types_agree(without_dims(type), derived):
        return UNKNOWN
    return without_dims(type)


def _on_its_basis(type: Type, basis: Basis, derived: Type, node: Node) -> Type:
    subject = subject_of(node)
    if not _has_same_members(subject, basis.members):
        return UNKNOWN
    operands = tuple(map(facts_now, filter(None, operands_of(subject))))
    if operands == basis.operands and types_agree(type, derived):
        return type
    return _kind_alone(type, derived, operands, basis.operands)


def unedited_claim(value: NodeValue, derived: Type) -> Type:
    """The claimed type that holds where no edit has reached."""
    claim = value._claim
    if not isinstance(claim, Declared):
        return claim or UNKNOWN
    if claim.basis is not None:
        return _on_its_basis(claim.type, claim.basis, derived, value.node)
    return _as_declared(claim.type, derived, value.node)


def past_claim(real: Node, value: NodeValue, derived: Type) -> Type:
    """The claimed type that held before any edit, for a result of a stand-in for `real`."""
    claim = value._claim
    if not isinstance(claim, Declared):
        return claim or UNKNOWN
    if claim.basis is not None:
        return UNKNOWN
    return _as_declared(claim.type, derived, real)


def _has_same_members(node: Node, members: Sequence[object]) -> bool:
    if node._members is members:
        return True
    triples = zip(node.definition.members, node._members, members, strict=True)
    return all(
        a is b or (field.type != "function" and field.key(a) == field.key(b))
        for field, a, b in triples
    )


def has_same_form(node: Node, origin: Node) -> bool:
    """Whether both have the same members, and operands in the same places."""
    if node is origin:
        return True
    omitted = [[value is None for value in n._inputs] for n in (node, origin)]
    if omitted[0] != omitted[1] or input_lengths(node) != input_lengths(origin):
        return False
    return _has_same_members(node, origin._members)


class Past(NamedTuple):
    """A node's evaluation as it was before any edit, and its operands' facts then."""

    evaluation: Evaluation
    operands: Sequence[Facts]


def _dims(facts: Facts) -> object:
    """Equal for values that are sure to have the same dims."""
    if is_precise(facts.type):
        return facts.type.dims
    return facts.type.dims, facts.mark


class EditedClaims:
    """The claims on a node that an edit has reached."""

    def __init__(
        self, operands: Sequence[Facts], past: Past, is_same_form: bool
    ) -> None:
        self.operands, self.past, self.is_same_form = operands, past, is_same_form

    def holding(self, value: NodeValue, derived: Type) -> Type:
        """The claimed type that holds, or the part of it that does."""
        claim = value._claim
        if not isinstance(claim, Declared) or claim.basis is not None:
            return unedited_claim(value, derived)
        before = self.past.evaluation.derived[value.index]
        if self._is_same_type(derived, before):
            return unedited_claim(value, derived)
        if may_override(value.node):
            chosen = self._chosen_part(value, claim.type, before)
            if chosen is not None:
                return chosen
        if not self.is_same_form:
            return UNKNOWN
        return _kind_alone(claim.type, derived, self.operands, self.past.operands)

    def _chosen_part(
        self, value: NodeValue, claimed: Type, before: Type
    ) -> Type | None:
        """What the author of a file set on purpose, since the node would not have said it."""
        if not dims_agree(claimed, before):
            return claimed
        node = value.node
        if not node._is_storage and result_field_at(node, value.index).needs_type:
            if self._has_same_dims():
                return claimed
            return without_dims(claimed)
        if not types_agree(claimed, before):
            return without_dims(claimed)
        return None

    def _has_same_dims(self) -> bool:
        now, then = self.operands, self.past.operands
        return self.is_same_form and list(map(_dims, now)) == list(map(_dims, then))

    def _is_same_type(self, derived: Type, before: Type) -> bool:
        if derived != before:
            return False
        if is_precise(derived):
            return True
        source = passed_through(derived, self.operands)
        old_source = passed_through(before, self.past.operands)
        return source is not None and source == old_source


class EditedParameter(EditedClaims):
    """The claim on a parameter of a body that an edit has reached."""

    def holding(self, value: NodeValue, derived: Type) -> Type:
        """Its rank rests on the ranks of the owner's operands alone."""
        held = super().holding(value, derived)
        claim = value._claim
        if not isinstance(claim, Declared) or held == UNKNOWN or has_rank(held):
            return held
        ranks = [facts.type.rank for facts in self.operands]
        if ranks != [facts.type.rank for facts in self.past.operands]:
            return held
        blanked = with_unknown_dims(claim.type)
        if not types_agree(blanked, derived):
            return held
        return blanked


def fault(evaluation: Evaluation) -> str | None:
    """Why the node does not fit its operands, or a given type the node."""
    if evaluation.misfit is not None:
        return f"its type cannot be derived: {evaluation.misfit}"
    for claim, derived in zip(evaluation.claims, evaluation.derived, strict=True):
        if not types_agree(claim, derived):
            return f"a result has the type {claim}, but the node gives {derived}"
    return None
