"""Questions about values and types, for a dialect's own Python."""

from __future__ import annotations

from typing import Any

from ._inference._access import declared_type, held_content
from ._inference._dependencies import is_written
from ._ir._access import payload_of
from ._ir._node import Node
from ._ir._opaque import unknown_meaning
from ._ir._storage import Constant
from ._ir._value import NodeValue
from ._typesystem._partial import as_content
from ._typesystem._payload import Array, Payload, dtype_of, elem_kind_of, is_heavy
from ._typesystem._types import merged, types_agree

__all__ = [
    "as_content",
    "declared_type",
    "dtype_of",
    "elem_kind_of",
    "held_content",
    "is_result_of",
    "is_weight",
    "merged",
    "peek_members",
    "small_array",
    "types_agree",
]


def _fixed_payload(value: NodeValue | None) -> Payload | None:
    if value is None or not isinstance(value.node, Constant):
        return None
    payload = payload_of(value.node)
    if payload is None or not payload.is_dense or is_written(value):
        return None
    return payload


def is_weight(value: NodeValue | None) -> bool:
    """Whether `value` is a dense constant to which nothing writes. Its data is not read."""
    return _fixed_payload(value) is not None


def small_array(value: NodeValue | None) -> Array | None:
    """Returns the data of a weight, or None if it is unreadable, or large and in a file."""
    payload = _fixed_payload(value)
    if payload is None or is_heavy(payload):
        return None
    try:
        return payload.array
    except (OSError, ValueError):
        return None


def is_result_of(value: NodeValue, op: str, domain: str = "") -> bool:
    """Whether `value` holds what this operator gives, in any of the operator's versions.

    It does not if something writes to it, or if its node has an unknown attribute.
    """
    definition = value.node.definition
    if definition.op != op or definition.domain != domain:
        return False
    return not (is_written(value) or unknown_meaning(value.node))


def peek_members(node: Node) -> dict[str, Any]:
    """Returns the members that are set, by name, with each tensor's type in its place.

    Unlike reading a member, this never loads a tensor's data.
    """
    members = {}
    for field, member in zip(node.definition.members, node._members, strict=True):
        if member is not None:
            members[field.name] = member.type if isinstance(member, Payload) else member
    return members
