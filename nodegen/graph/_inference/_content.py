"""What is known of what a value holds."""

from __future__ import annotations

from .._ir._constants import constant_value
from .._ir._ledger import view
from .._ir._value import NodeValue
from .._typesystem._contents import Quotient, array_content
from .._typesystem._types import Dim, SequenceType
from ._claims import facts_of


def held_content(value: NodeValue) -> tuple[Dim, ...] | None:
    """A small tensor's elements, fractions too; or the dims of each tensor in a sequence."""
    if view.is_stated:
        return array_content(constant_value(value))
    return facts_of(value).content


def whole_content(value: NodeValue) -> tuple[Dim, ...] | None:
    """A small tensor's elements, if none is a fraction."""
    content = held_content(value)
    if content is None or Quotient in map(type, content):
        return None
    if isinstance(value.type, SequenceType):
        return None
    return content
