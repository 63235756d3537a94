"""Questions about nodes, values and types, for passes and a dialect's own Python."""

from __future__ import annotations

from typing import Any

from ._inference._access import declared_type, held_content
from ._inference._dependencies import is_written
from ._ir._access import (
    conditions,
    enclosing,
    home,
    operations,
    payload_of,
    written_inputs,
)
from ._ir._bodies import captures, operands, read_outside
from ._ir._function import values_by_name
from ._ir._layout import (
    FieldValue,
    field_inputs,
    field_results,
    input_field_at,
    input_lengths,
    member_value,
    result_field_at,
    result_lengths,
)
from ._ir._node import Node
from ._ir._opaque import unknown_meaning
from ._ir._shapes import bound_size, shape_problems
from ._ir._storage import Constant, uniform_value
from ._ir._value import NodeValue
from ._memory import aliased, may_write, views_of, written_values
from ._order import required_order
from ._typesystem._partial import as_content
from ._typesystem._payload import (
    Array,
    Payload,
    byte_size,
    dtype_of,
    elem_kind_of,
)
from ._typesystem._types import dims_agree, merged, types_agree

__all__ = [
    "FieldValue",
    "aliased",
    "as_content",
    "bound_size",
    "byte_size",
    "captures",
    "conditions",
    "declared_type",
    "dims_agree",
    "dtype_of",
    "elem_kind_of",
    "enclosing",
    "field_inputs",
    "field_results",
    "held_content",
    "home",
    "input_field_at",
    "input_lengths",
    "is_result_of",
    "is_weight",
    "is_written",
    "may_write",
    "member_value",
    "merged",
    "operands",
    "operations",
    "peek_members",
    "read_outside",
    "required_order",
    "result_field_at",
    "result_lengths",
    "shape_problems",
    "small_array",
    "types_agree",
    "unknown_meaning",
    "values_by_name",
    "views_of",
    "weight_fill",
    "written_inputs",
    "written_values",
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
    if payload is None or payload.is_heavy:
        return None
    try:
        return payload.array
    except (OSError, ValueError):
        return None


def weight_fill(value: NodeValue | None) -> Any:
    """Returns the one number that fills a weight, if `small_array` would read the weight."""
    payload = _fixed_payload(value)
    if payload is None or payload.is_heavy:
        return None
    try:
        return uniform_value(value)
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
