"""The one-line field declarations of generated classes.

Each is a plain `property` at run time; `Field` tells type checkers what it reads as
and what it accepts.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, Self, TypeVar, cast, overload

from .._typesystem._payload import Payload
from ._construct import reassign, set_member
from ._layout import field_inputs, input_span, member_value, member_values, result_span
from ._node import Node, Operand
from ._value import NodeValue

Get = TypeVar("Get", covariant=True)
Set = TypeVar("Set", contravariant=True)


class Field(Protocol[Get, Set]):
    """A field that reads as `Get` and accepts `Set`."""

    @overload
    def __get__(self, node: None, owner: object = None, /) -> Self: ...
    @overload
    def __get__(self, node: Node, owner: object = None, /) -> Get: ...
    def __set__(self, node: Node, value: Set, /) -> None: ...


class ReadOnly(Protocol[Get]):
    """A field that reads as `Get` and cannot be assigned."""

    @overload
    def __get__(self, node: None, owner: object = None, /) -> Self: ...
    @overload
    def __get__(self, node: Node, owner: object = None, /) -> Get: ...


def _single_input(field: int) -> Field[Any, Any]:
    def get_first(node: Node) -> NodeValue | None:
        return node._inputs[0]

    def get(node: Node) -> NodeValue | None:
        if node._extra is None or node._extra.input_lengths is None:
            return node._inputs[field]
        start: int = input_span(node, field).start
        return node._inputs[start]

    def set(node: Node, value: Operand | None) -> None:
        node.set_input(input_span(node, field).start, value)

    return cast("Field[Any, Any]", property(get if field else get_first, set))


def _variadic_input(field: int) -> Field[Any, Any]:
    def get(node: Node) -> tuple[NodeValue | None, ...]:
        return node.inputs[input_span(node, field)]

    def set(node: Node, values: Sequence[Operand | None]) -> None:
        inputs: list[object] = list(field_inputs(node))
        inputs[field] = values
        reassign(node, inputs, member_values(node))

    return cast("Field[Any, Any]", property(get, set))


def _single_result(field: int) -> ReadOnly[Any]:
    def get_first(node: Node) -> NodeValue | None:
        outcome = node._outcome
        return outcome if isinstance(outcome, NodeValue) else outcome[0]

    def get(node: Node) -> NodeValue | None:
        if node._extra is None or node._extra.result_lengths is None:
            return node._results[field]
        start: int = result_span(node, field).start
        return node._results[start]

    return cast("ReadOnly[Any]", property(get if field else get_first))


def _variadic_result(field: int) -> ReadOnly[Any]:
    def get(node: Node) -> tuple[NodeValue | None, ...]:
        return node._results[result_span(node, field)]

    return cast("ReadOnly[Any]", property(get))


def input_field(field: int) -> Field[NodeValue, Operand]:
    """Makes the property for the input at this position among a definition's inputs."""
    return _single_input(field)


def optional_input_field(field: int) -> Field[NodeValue | None, Operand | None]:
    """Makes the property for an input that may be omitted."""
    return _single_input(field)


def variadic_input_field(field: int) -> Field[tuple[NodeValue, ...], Sequence[Operand]]:
    """Makes the property for an input that holds any number of values."""
    return _variadic_input(field)


def sparse_input_field(
    field: int,
) -> Field[tuple[NodeValue | None, ...], Sequence[Operand | None]]:
    """Makes the property for a variadic input in which any place may be empty."""
    return _variadic_input(field)


def result_field(field: int) -> ReadOnly[NodeValue]:
    """Makes the property for the result at this position among a definition's results."""
    return _single_result(field)


def optional_result_field(field: int) -> ReadOnly[NodeValue | None]:
    """Makes the property for a result that may be omitted."""
    return _single_result(field)


def variadic_result_field(field: int) -> ReadOnly[tuple[NodeValue, ...]]:
    """Makes the property for a result that holds any number of values."""
    return _variadic_result(field)


def sparse_result_field(field: int) -> ReadOnly[tuple[NodeValue | None, ...]]:
    """Makes the property for a variadic result in which any place may be empty."""
    return _variadic_result(field)


def member_field(field: int, *, setter: bool = False) -> Any:
    """Makes the property for the member at this position.

    The annotation in the class gives its type.
    """

    def get(node: Node) -> object:
        value = node._members[field]
        if value is None:
            return None
        if node.definition.computable:
            value = member_value(node, field)
        if isinstance(value, Payload):
            return value.array
        return value

    def set(node: Node, value: object) -> None:
        set_member(node, field, value)

    return property(get, set if setter else None)


def stored_member(node: Node, field: int) -> Any:
    """Returns a tensor member as it is stored, without reading its data."""
    return node._members[field]
