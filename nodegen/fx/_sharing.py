"""Which values may share memory, by their definitions and what loading found out."""

from __future__ import annotations

from collections.abc import Callable

from ..graph import NodeValue, Storage
from ..graph._internal import aliased, use_slots
from ._residue import CallResidue, residue_of


def sources_of(value: NodeValue) -> list[NodeValue]:
    """The values that `value` may be a view of."""
    call = residue_of(value.node, CallResidue)
    if call is not None and call.copies:
        return []
    return aliased(value)


def memory_of(
    value: NodeValue, sources: Callable[[NodeValue], list[NodeValue]] = sources_of
) -> set[NodeValue]:
    """`value` and all that is behind it. Values may share memory if these sets meet."""
    found, pending = {value}, [value]
    while pending:
        new = set(sources(pending.pop())) - found
        found |= new
        pending += new
    return found


def outlives_the_call(value: NodeValue) -> bool:
    """Whether this is an input or a weight, or the new value of one.

    PyTorch gives a mutated buffer itself for an output that is its new value.
    """
    if isinstance(value.node, Storage):
        return True
    calls = (residue_of(user, CallResidue) for user, _ in use_slots(value))
    return any(call is not None and call.is_update for call in calls)
