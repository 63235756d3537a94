"""How compiled patterns compare members and constants."""

from __future__ import annotations

from typing import Any

from .._ir._constants import constant_value, is_constant
from .._ir._layout import member_value
from .._ir._node import Node
from .._ir._value import NodeValue
from .._schema._definition import MemberDef
from .._schema._members import COMPUTABLE
from .._typesystem._partial import NotKnown
from .._typesystem._payload import Array


def _member(node: Node, python_name: str) -> tuple[MemberDef, object]:
    members = node.definition.members
    index = next(
        i for i, member in enumerate(members) if member.python_name == python_name
    )
    return members[index], member_value(node, index)


def _implied(node: Node, member: MemberDef) -> object:
    """None if the member implies nothing, or nothing that is known to the last number."""
    implied = getattr(node, f"_implied_{member.python_name}", None)
    if implied is None:
        return None
    try:
        value = implied()
        return None if value is None else member.convert(value)
    except (NotKnown, TypeError, ValueError):
        return None


def _effective(node: Node, python_name: str) -> tuple[MemberDef, object]:
    member, actual = _member(node, python_name)
    if actual is None:
        return member, _implied(node, member)
    return member, actual


def _equals(member: MemberDef, actual: object, value: object) -> bool:
    try:
        expected = None if value is None else member.convert(value)
    except (TypeError, ValueError):
        return False
    # 1 and 1.0 are one number.
    if member.type in COMPUTABLE:
        return bool(actual == expected)
    return bool(member.key(actual) == member.key(expected))


def member_is(node: Node, python_name: str, value: object) -> bool:
    """Whether a member equals `value`. As in `is_equal`, floats match by 32 bits."""
    return _equals(*_member(node, python_name), value)


def has_default(node: Node, python_name: str) -> bool:
    """Whether a member is at its default."""
    member, actual = _member(node, python_name)
    return _equals(member, actual, member.default)


def member_means(node: Node, python_name: str, value: object) -> bool:
    """Whether a member is `value`, or is omitted and implies it."""
    if value is None:
        return member_is(node, python_name, None)
    return _equals(*_effective(node, python_name), value)


def means_default(node: Node, python_name: str) -> bool:
    """Whether the node would mean the same with the member at its default."""
    member, actual = _member(node, python_name)
    if member.default is not None:
        return member_means(node, python_name, member.default)
    return actual is None or _equals(member, actual, _implied(node, member))


def knows_member(node: Node, python_name: str) -> bool:
    """Whether a member is given, or implies a value that is known."""
    return _effective(node, python_name)[1] is not None


def _has_fractions(array: Array) -> bool:
    """numpy's letter does not tell bfloat16 from int4."""
    import numpy

    if array.dtype.kind not in "fcV":
        return False
    return bool(numpy.asarray(0.5).astype(array.dtype) != 0)


def _rounded_like(array: Array, data: object) -> Array:
    """`data` as a float of that kind would hold it. Nothing is rounded to an integer."""
    import numpy

    if not _has_fractions(array):
        return numpy.asarray(data)
    with numpy.errstate(over="ignore"):
        return numpy.asarray(data).astype(array.dtype)


def _constant_like(value: NodeValue, data: object) -> Array | None:
    """Its array, if that has the shape of `data`. A weight is not read to find out."""
    import numpy

    shape = numpy.asarray(data).shape
    if not is_constant(value) or value.dims not in (None, shape):
        return None
    array: Array = constant_value(value)
    return array if array.shape == shape else None


def is_literal(value: NodeValue, data: object) -> bool:
    """Whether `value` is a constant of the same shape as `data`, and equal in its dtype."""
    array = _constant_like(value, data)
    return array is not None and bool((array == _rounded_like(array, data)).all())


def _lies_between(array: Array, low: object, high: object) -> bool:
    import numpy

    if array.dtype.kind not in "iufV" or array.shape != numpy.asarray(low).shape:
        return False
    least, most = (_rounded_like(array, end).astype(float) for end in (low, high))
    numbers = array.astype(float)
    return bool(
        (numpy.isfinite(numbers) & (least <= numbers) & (numbers <= most)).all()
    )


def is_between(value: NodeValue, low: object, high: object) -> bool:
    """Whether `value` is a constant of the bounds' shape, and within them in its dtype."""
    array = _constant_like(value, low)
    return array is not None and _lies_between(array, low, high)


def member_is_between(node: Node, python_name: str, low: object, high: object) -> bool:
    """Whether a member is within the bounds, or is omitted and implies such a value."""
    import numpy

    member, actual = _effective(node, python_name)
    items = actual if isinstance(actual, tuple) else [actual]
    if not all(isinstance(item, int | float) for item in items):
        return False
    is_narrow = member.type in ("float", "floats")
    return _lies_between(numpy.array(actual, "f" if is_narrow else "d"), low, high)


def by_name(case: object) -> Any:
    """Returns an enum case unchanged, typed so that it may be compared with text."""
    return case
