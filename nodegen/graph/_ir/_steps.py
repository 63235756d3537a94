"""The steps of a generated constructor. They are methods of Node, and kept quick."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from ..._spec import mismatch
from .._typesystem._types import UNKNOWN, TensorType, Type
from ._construct import plain_result_type, type_after_failure
from ._ledger import clock
from ._ring import DETACHED
from ._value import NodeValue, as_claim, as_value

if TYPE_CHECKING:
    from ._node import Node

next_serial = itertools.count().__next__
_new = object.__new__


def checked_input(node: Node, field: int, operand: object) -> NodeValue | None:
    """The value for an input field that is not variadic."""
    if type(operand) is NodeValue:
        return operand
    outcome = getattr(operand, "_outcome", None)
    if type(outcome) is NodeValue:
        return outcome
    definition = node.definition.inputs[field]
    if operand is None and definition.may_be_none:
        return None
    try:
        return as_value(operand)
    except TypeError as error:
        raise node._bad_argument(definition.name, error) from None


def checked_member(node: Node, field: int, value: object) -> object:
    """`value` in the form in which the member is stored."""
    definition = node.definition.members[field]
    if value is None and definition.may_be_none:
        return None
    try:
        return definition.convert(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise node._bad_argument(definition.name, error) from None


def finish(node: Node, name: str, result_type: object) -> None:
    """Completes a node that has one plain result."""
    if type(name) is not str and not isinstance(name, str):
        raise node._bad_argument("name", mismatch("a str", name))
    node._name = name
    node._function = node._extra = node._derived = None
    node._next = DETACHED
    node._serial = next_serial()
    claim = None
    if result_type is None and (rule := node._type_rules[0]):
        try:
            result_type = rule(node)
        except Exception as error:
            result_type = type_after_failure(node, 0, error)
        # Then there is no more to derive, and the next constructor reads it at no cost.
        if (
            type(result_type) is TensorType
            and not node._infers
            and result_type.dims is not None
            and result_type.elem_kind is not None
        ):
            node._derived = clock.now
    elif result_type is not UNKNOWN:
        claim = as_claim(result_type)
    if not isinstance(result_type, Type):
        result_type = plain_result_type(node, 0, result_type)
    value = _new(NodeValue)
    value.node = node
    value.index = 0
    value._type = result_type
    value._claim = claim
    value._name = None
    value._uses = ()
    node._outcome = value
