"""How a node's fields map onto its flat tuples of operands and results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ..._collections import items, map_items
from .._node_def import COMPUTABLE, Computed, FieldDef, ResultDef, ValueDef
from .._typesystem._errors import GraphError
from ._ledger import note_edit
from ._value import PREDICATE, NodeValue, unlink

if TYPE_CHECKING:
    from ._function import Function
    from ._ledger import Snapshot
    from ._node import Node


FieldValue: TypeAlias = NodeValue | tuple[NodeValue | None, ...] | None
"""What an input or a result field holds: a tuple if it is variadic."""

EXTRA_RESULT = ResultDef("ExtraResults", "extra_results", variadic=True)


class Extra:
    """The state that most nodes lack, kept apart to keep them small."""

    __slots__ = (
        "bodies",
        "input_lengths",
        "metadata",
        "predicate",
        "residue",
        "result_lengths",
        "snapshot",
    )

    def __init__(self) -> None:
        self.bodies: tuple[Function, ...] = ()
        # For each field, if any of them is variadic.
        self.input_lengths: tuple[int, ...] | None = None
        self.result_lengths: tuple[int, ...] | None = None
        self.metadata: dict[str, Any] | None = None
        self.snapshot: Snapshot | None = None
        self.predicate: NodeValue | None = None
        # A format's immutable record of what is not modelled.
        self.residue: object = None

    def copy(self) -> Extra:
        """Returns a copy that has metadata of its own, and shares the rest."""
        copy = object.__new__(Extra)
        copy.bodies = self.bodies
        copy.input_lengths = self.input_lengths
        copy.result_lengths = self.result_lengths
        copy.metadata = dict(self.metadata) if self.metadata else None
        copy.snapshot = self.snapshot
        copy.predicate = self.predicate
        copy.residue = self.residue
        return copy


def input_lengths(node: Node) -> tuple[int, ...]:
    """Returns the number of operands in each input field."""
    if node._extra is not None and node._extra.input_lengths:
        return node._extra.input_lengths
    return (1,) * len(node.definition.inputs)


def result_lengths(node: Node) -> tuple[int, ...]:
    """Returns the number of results in each result field."""
    if node._extra is not None and node._extra.result_lengths:
        return node._extra.result_lengths
    return (1,) * len(node.definition.results)


def _span(lengths: tuple[int, ...], field: int) -> slice:
    start = sum(lengths[:field])
    return slice(start, start + lengths[field])


def input_span(node: Node, field: int) -> slice:
    """Returns the place of an input field among the operands."""
    return _span(input_lengths(node), field)


def result_span(node: Node, field: int) -> slice:
    """Returns the place of a result field among the results."""
    return _span(result_lengths(node), field)


def _check_index(node: Node, what: str, index: int, count: int) -> None:
    if not 0 <= index < count:
        raise GraphError(f"{node._label} has no {what} {index}: it has {count}")


def input_field_at(node: Node, index: int) -> FieldDef:
    """The input that holds operand `index`, or the member that is computed from it."""
    _check_index(node, "input", index, len(node._inputs))
    for field, length in zip(node.definition.inputs, input_lengths(node), strict=True):
        if index < length:
            return field
        index -= length
    return next(
        member
        for member, value in zip(node.definition.members, node._members, strict=True)
        if member.type in COMPUTABLE and Computed(index) in items(value)
    )


def result_field_at(node: Node, index: int) -> ResultDef:
    """The field that holds result `index`."""
    _check_index(node, "result", index, len(node._results))
    fields = node.definition.results
    for field, length in zip(fields, result_lengths(node), strict=True):
        if index < length:
            return field
        index -= length
    return EXTRA_RESULT


def allows_none(field: FieldDef) -> bool:
    """Whether one slot of `field` may be empty."""
    if not isinstance(field, ValueDef):
        return False
    if field.variadic:
        return field.optional
    return field.may_be_none


def member_value(node: Node, field: int) -> Any:
    """A member as it was given, with values in the places that are computed."""
    value = node._members[field]
    if node.definition.members[field].type not in COMPUTABLE:
        return value
    start = sum(input_lengths(node))

    def restore(item: object) -> object:
        if type(item) is Computed:
            return node._inputs[start + item.position]
        return item

    return map_items(value, restore)


def member_values(node: Node) -> list[object]:
    """Returns all members as they were given."""
    return [member_value(node, field) for field in range(len(node._members))]


def field_inputs(node: Node) -> list[FieldValue]:
    """Returns the content of each input field."""
    return _by_field(node.definition.inputs, input_lengths(node), node._inputs)


def field_results(node: Node) -> list[FieldValue]:
    """Returns the content of each result field."""
    return _by_field(node.definition.results, result_lengths(node), node._results)


def _by_field(
    fields: Sequence[ValueDef], lengths: Sequence[int], flat: Sequence[NodeValue | None]
) -> list[FieldValue]:
    grouped: list[FieldValue] = []
    at = 0
    for field, length in zip(fields, lengths, strict=True):
        if field.variadic:
            grouped.append(tuple(flat[at : at + length]))
        else:
            grouped.append(flat[at])
        at += length
    return grouped


_WIDE = 32  # more operands than this are edited in a list, not copied per edit


def operand(node: Node, index: int) -> NodeValue | None:
    """Returns the value that one slot reads."""
    if index == PREDICATE:
        return node.predicate
    return node._inputs[index]


def slots(node: Node) -> list[tuple[int, NodeValue]]:
    """Returns each operand that is present, the predicate included, with its index."""
    slots = [(i, value) for i, value in enumerate(node._inputs) if value is not None]
    if node._extra is not None and node._extra.predicate is not None:
        slots.append((PREDICATE, node._extra.predicate))
    return slots


def edit(node: Node, index: int, value: NodeValue | None, by_user: bool = True) -> None:
    """Changes one operand slot. A pass, unlike a user, keeps the operand's meaning."""
    node._refuse_if_erased()
    if node._is_storage or node._is_output_slot(index):
        raise GraphError(f"this operand of {node._label} cannot be changed")
    if value is not None:
        value.node._refuse_if_erased()
    old = node._operand(index)
    note_edit(node, by_user and index != PREDICATE)
    node._store(index, value)
    if node._function is not None:
        if old is not None:
            unlink(old, node, index)
        if value is not None:
            node._function._link(value, node, index)


def store(node: Node, index: int, value: NodeValue | None) -> None:
    """Writes the slot, and leaves the use lists to the caller."""
    inputs = node._inputs
    if index == PREDICATE:
        node._ensure_extra().predicate = value
    elif type(inputs) is list:
        inputs[index] = value
    elif len(inputs) == 2:
        node._inputs = (inputs[0], value) if index else (value, inputs[1])
    else:
        edited = list(inputs)
        edited[index] = value
        is_wide = len(edited) > _WIDE and node.definition.has_variadic_inputs
        node._inputs = edited if is_wide else tuple(edited)
