"""Makes the record of one node, whose sources have theirs."""

from __future__ import annotations

from collections.abc import Sequence

from .._ir._access import home
from .._ir._edits import origin_of
from .._ir._function import Function
from .._ir._ledger import Ledger, Record, clock
from .._ir._module import Module
from .._ir._node import Node
from .._ir._storage import SaveNode
from .._ir._value import NodeValue
from .._typesystem._merge import with_names_of
from .._typesystem._types import Type
from ._evaluation import Evaluation, Holding, Parameters
from ._facts import complete
from ._feedback import is_declared_parameter
from ._holding import (
    EditedClaims,
    EditedParameter,
    fault,
    has_same_form,
    may_override,
    unedited_claim,
)
from ._past import past_of
from ._sameness import rests_on_the_same
from ._sources import body_outputs, operands_of, subject_of
from ._stand_ins import facts_now, record_at, unedited


def _is_attached(function: Function | None) -> bool:
    """Only then are its reads of outer values among their uses."""
    while function is not None and function._owner is not None:
        function = function._owner._function
    return function is not None and function._is_listed


def _watching_ledger(node: Node, records: Sequence[Record]) -> Ledger | None:
    """The ledger that hears of every edit that the node's types depend on, if one does."""
    ledger = node._ledger
    is_module_storage = node._is_storage and node._function is None
    if not is_module_storage and not _is_attached(node._function):
        return None
    for record in records:
        if record.ledger is not ledger:
            return None
    return ledger


def _module_of(node: Node, records: Sequence[Record]) -> Module | None:
    ledger = node._ledger
    if ledger is not None:
        return ledger.module
    return next((r.module for r in records if r.module is not None), None)


class Grounds:
    """What a node's types are derived from. The parameters of a body share theirs."""

    __slots__ = ("is_changed", "ledger", "module", "operands", "parameters", "subject")

    def __init__(self, node: Node) -> None:
        self.subject = subject_of(node)
        values: list[NodeValue] = list(filter(None, operands_of(self.subject)))
        records = list(map(record_at, values))
        if node.bodies:
            records += map(record_at, body_outputs(node))
        self.operands = list(map(facts_now, values))
        self.module = _module_of(node, records)
        self.ledger = _watching_ledger(node, records)
        self.is_changed = any(record.facts is not record.before for record in records)
        self.parameters = Parameters()


def _evaluate(node: Node, grounds: Grounds, holding: Holding) -> Evaluation:
    evaluation = Evaluation(node, holding, grounds.module)
    if grounds.subject is not node:
        evaluation.follow(grounds.subject, node, grounds.parameters)
    elif not node._is_storage:
        evaluation.derive_results()
    return evaluation


def _has_claim(node: Node) -> bool:
    for value in node._results:
        if value is not None and value._claim is not None:
            return True
    return False


def _unedited_record(node: Node, grounds: Grounds) -> Record:
    subject, operands = grounds.subject, grounds.operands
    evaluation = _evaluate(node, grounds, unedited_claim)
    facts = complete(evaluation, node, subject, operands, is_changed=False)
    record = Record(facts, grounds.module)
    if not _has_claim(node):
        if evaluation.misfit is not None:
            record.misfit = fault(evaluation)
        return record
    record.claims = evaluation.claims
    if not may_override(node):
        record.misfit = fault(evaluation)
    return record


def _edited_record(node: Node, grounds: Grounds) -> Record:
    subject, operands, module = grounds.subject, grounds.operands, grounds.module
    past = past_of(node, module)
    is_same_form = has_same_form(subject, unedited(subject))
    if is_same_form and rests_on_the_same(node, subject, operands, past, module):
        return _unedited_record(node, grounds)
    kind = EditedParameter if is_declared_parameter(node) else EditedClaims
    claims = kind(operands, past, is_same_form and not node.bodies)
    evaluation = _evaluate(node, grounds, claims.holding)
    facts = complete(evaluation, node, subject, operands, is_changed=True)
    record = Record(facts, module)
    if facts != past.evaluation.facts:
        record.before = past.evaluation.facts
    record.claims = evaluation.claims
    was_meant = _has_claim(node) and may_override(node) and fault(past.evaluation)
    if not was_meant:
        record.misfit = fault(evaluation)
    return record


def _may_be_edited(node: Node, grounds: Grounds) -> bool:
    if grounds.is_changed:
        return True
    if origin_of(node) is not None or origin_of(grounds.subject) is not None:
        return True
    return is_declared_parameter(node) and home(node)._module._ledger.is_edited


def _with_declared_names(
    node: Node, subject: Node, record: Record
) -> Sequence[Type] | None:
    derived = [facts.type for facts in record.facts]
    types = derived
    if subject is not node and isinstance(subject, SaveNode):
        saved = subject.input
        types = [with_names_of(derived[0], record_at(saved).type_shown(saved.index))]
    shown = types
    if record.claims:
        shown = list(map(with_names_of, types, record.claims))
    if shown == derived:
        return None
    return shown


def derive(node: Node, grounds: Grounds) -> Record:
    """Gives the node a new record."""
    subject = grounds.subject
    try:
        if _may_be_edited(node, grounds):
            record = _edited_record(node, grounds)
        else:
            record = _unedited_record(node, grounds)
    except BaseException:
        node._derived = None
        raise
    if subject is not node or _has_claim(node):
        record.shown = _with_declared_names(node, subject, record)
    record.function, record.stamp = node._function, clock.time
    record.ledger = grounds.ledger
    node._derived = record
    return record
