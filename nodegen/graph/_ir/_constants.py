"""Tells which values are constant, and what they hold."""

from __future__ import annotations

from typing import Any

from .._typesystem._payload import Array, Payload
from ._node import Operand
from ._storage import Constant
from ._value import NodeValue, checked_value


def _content(value: Operand | None) -> object:
    """A payload, the plain data in a member, or None."""
    if value is None:
        return None
    if type(value) is not NodeValue:
        value = checked_value(value)
    node = value.node
    if isinstance(node, Constant):
        return node._payload
    if node.definition.role == "constant":
        return next((member for member in node._members if member is not None), None)
    return None


def constant_payload(value: NodeValue) -> Payload | None:
    """Returns the tensor that a constant holds, without reading its data."""
    content = _content(value)
    return content if isinstance(content, Payload) else None


def is_constant(value: Operand | None) -> bool:
    """Whether `value` is a constant, or the result of a node with the role `constant`."""
    return _content(value) is not None


def constant_value(value: Operand | None) -> Array | Any:
    """Returns the array that a constant holds, or None for any other value."""
    content = _content(value)
    if content is None:
        return None
    if isinstance(content, Payload):
        return content.array
    import numpy

    array = numpy.array(content)
    if array.dtype.kind == "f":
        return array.astype("float32")
    return array


def uniform_value(constant: Operand | None) -> Any:
    """Returns the one value that fills a constant.

    Returns None if the elements differ, or if the argument is not a constant.
    """
    array = constant_value(constant)
    if array is None or array.size == 0:
        return None
    first = array.flat[0]
    is_nan = first != first
    is_same = array != array if is_nan else array == first
    if not is_same.all():
        return None
    return array.item(0)
