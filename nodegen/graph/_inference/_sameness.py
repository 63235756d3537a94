"""Whether a node that an edit has reached still rests on what it did."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._ir._access import home, payload_of
from .._ir._ledger import Facts
from .._ir._module import Module
from .._ir._node import Node
from .._ir._storage import Storage
from .._typesystem._contents import is_integer
from .._typesystem._merge import has_rank, is_precise
from ._facts import small_size
from ._feedback import is_declared_parameter, is_steady
from ._holding import Past
from ._sources import body_outputs
from ._stand_ins import facts_before, facts_now, unedited


def _without_weights(facts: Facts) -> Facts:
    if is_precise(facts.type) and small_size(facts.type) is None:
        return Facts(facts.type)
    return facts


def _without_floats(facts: Facts) -> Facts:
    """Of the data that goes in and out of a body, only integers can count for a type."""
    if is_precise(facts.type) and not is_integer(facts.type.elem_kind):
        return Facts(facts.type)
    return _without_weights(facts)


def _are_alike(
    now: Sequence[Facts], before: Sequence[Facts], part: Callable[[Facts], Facts]
) -> bool:
    return list(map(part, now)) == list(map(part, before))


def _has_same_results(node: Node) -> bool:
    """Whether the node's own claims, data and bodies are as they were."""
    origin = unedited(node)
    claims = [[value and value._claim for value in n._results] for n in (node, origin)]
    if claims[0] != claims[1] or node.bodies != origin.bodies:
        return False
    if isinstance(node, Storage) and isinstance(origin, Storage):
        return payload_of(node) is payload_of(origin)
    now = list(map(facts_now, body_outputs(node)))
    before = list(map(facts_before, body_outputs(node)))
    return _are_alike(now, before, _without_floats)


def rests_on_the_same(
    node: Node,
    subject: Node,
    operands: Sequence[Facts],
    past: Past,
    module: Module | None,
) -> bool:
    """For a node whose members are as they were."""
    if not _has_same_results(node):
        return False
    if subject.bodies:
        if not _are_alike(operands, past.operands, _without_floats):
            return False
        return not is_declared_parameter(node) or is_steady(home(node), module)
    if any(map(has_rank, past.evaluation.derived)):
        return operands == past.operands
    # Nothing says that the types of such a node depend on its weights, and few do.
    return _are_alike(operands, past.operands, _without_weights)
