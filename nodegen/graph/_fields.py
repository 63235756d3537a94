"""The one-line field declarations of generated classes.

Each is a plain `property` at run time; `Field` tells type checkers what it reads as
and what it accepts.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, Self, TypeVar, overload

from . import _layout
from ._node import Node, Operand
from ._payload import Payload
from ._value import NodeValue

Get = TypeVar("Get", covariant=True)
Set = TypeVar("Set", contravariant=True)


class Field(Protocol[Get, Set]):
    @overload
    def __get__(self, node: None, owner: Any = None, /) -> Self: ...
    @overload
    def __get__(self, node: Node, owner: Any = None, /) -> Get: ...
    def __set__(self, node: Node, value: Set, /) -> None: ...


class ReadOnly(Protocol[Get]):
    @overload
    def __get__(self, node: None, owner: Any = None, /) -> Self: ...
    @overload
    def __get__(self, node: Node, owner: Any = None, /) -> Get: ...


def _single_input(field: int) -> Any:
    def get(node: Node) -> Any:
        if node._extra is None or node._extra.input_lengths is None:
            return node._inputs[field]
        return node._inputs[_layout.input_span(node, field).start]

    def set(node: Node, value: Any) -> None:
        node.set_input(_layout.input_span(node, field).start, value)

    return property(get if field else lambda node: node._inputs[0], set)


def _variadic_input(field: int) -> Any:
    def get(node: Node) -> Any:
        return node.inputs[_layout.input_span(node, field)]

    def set(node: Node, values: Any) -> None:
        inputs = _layout.field_inputs(node)
        inputs[field] = values
        members = [_layout.member_value(node, i) for i in range(len(node._members))]
        _layout.reassign(node, inputs, members)

    return property(get, set)


def _single_result(field: int) -> Any:
    def get(node: Node) -> Any:
        if node._extra is None or node._extra.result_lengths is None:
            return node._results[field]
        return node._results[_layout.result_span(node, field).start]

    return property(get if field else lambda node: node._results[0])


def _variadic_result(field: int) -> Any:
    return property(lambda node: node._results[_layout.result_span(node, field)])


def input_field(field: int) -> Field[NodeValue, Operand]:
    return _single_input(field)  # type: ignore[no-any-return]


def optional_input_field(field: int) -> Field[NodeValue | None, Operand | None]:
    return _single_input(field)  # type: ignore[no-any-return]


def variadic_input_field(field: int) -> Field[tuple[NodeValue, ...], Sequence[Operand]]:
    return _variadic_input(field)  # type: ignore[no-any-return]


def sparse_input_field(
    field: int,
) -> Field[tuple[NodeValue | None, ...], Sequence[Operand | None]]:
    """A variadic input in which any place may be empty."""
    return _variadic_input(field)  # type: ignore[no-any-return]


def result_field(field: int) -> ReadOnly[NodeValue]:
    return _single_result(field)  # type: ignore[no-any-return]


def optional_result_field(field: int) -> ReadOnly[NodeValue | None]:
    return _single_result(field)  # type: ignore[no-any-return]


def variadic_result_field(field: int) -> ReadOnly[tuple[NodeValue, ...]]:
    return _variadic_result(field)  # type: ignore[no-any-return]


def sparse_result_field(field: int) -> ReadOnly[tuple[NodeValue | None, ...]]:
    return _variadic_result(field)  # type: ignore[no-any-return]


def member_field(field: int, *, setter: bool = False) -> Any:
    def get(node: Node) -> Any:
        value = node._members[field]
        if value is None:
            return None
        if node.definition.computable:
            value = _layout.member_value(node, field)
        return value.array if isinstance(value, Payload) else value

    def set(node: Node, value: Any) -> None:
        _layout.set_member(node, field, value)

    return property(get, set if setter else None)


def stored_member(node: Node, field: int) -> Any:
    """A tensor member without reading its data."""
    return node._members[field]
