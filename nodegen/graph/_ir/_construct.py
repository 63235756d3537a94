"""Constructs a node: checks the argument for each field, and makes the results."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..._collections import map_items
from ..._spec import as_sequence, mismatch
from .._node_def import COMPUTABLE, Computed, InputDef, MemberDef, ResultDef
from .._typesystem._errors import ArgumentError
from .._typesystem._partial import NotKnown
from .._typesystem._types import UNKNOWN, TensorType, Type
from ._bodies import set_bodies
from ._layout import EXTRA_RESULT, field_inputs, member_values
from ._ledger import Facts, Record, clock, note_edit
from ._node_list import DETACHED
from ._value import NodeValue, as_declaration, as_value, new_value, unlink

if TYPE_CHECKING:
    from ._function import Function
    from ._node import Node

ABSENT = Type()  # as a result's type: leave it out, although it has a type rule


class _Arranged(NamedTuple):
    """A node's flat operands and members. `lengths` is None unless an input is variadic."""

    operands: tuple[NodeValue | None, ...]
    members: tuple[object, ...]
    lengths: tuple[int, ...] | None


def _variadic_input(
    node: Node, field: InputDef, given: object
) -> list[NodeValue | None]:
    try:
        return [
            None if operand is None and field.optional else as_value(operand)
            for operand in as_sequence(given)
        ]
    except TypeError as error:
        raise node._bad_argument(field.name, error) from None


def _hoist_computed(
    fields: Sequence[MemberDef],
    members: Sequence[object],
    operands: list[NodeValue | None],
) -> list[object]:
    """Moves the values in `members` to `operands`, where they are real uses."""
    start = len(operands)

    def hoist(item: object) -> object:
        if type(item) is not NodeValue:
            return item
        operands.append(item)
        return Computed(len(operands) - 1 - start)

    stored = list(members)
    for index, field in enumerate(fields):
        if field.type in COMPUTABLE:
            stored[index] = map_items(members[index], hoist)
    return stored


def _arrange(
    node: Node, inputs: Sequence[object], members: Sequence[object]
) -> _Arranged:
    """Checks the inputs. The members have been checked already."""
    definition = node.definition
    operands: list[NodeValue | None] = []
    lengths = []
    for index, field in enumerate(definition.inputs):
        before = len(operands)
        if field.variadic:
            operands += _variadic_input(node, field, inputs[index])
        else:
            operands.append(node._input(index, inputs[index]))
        lengths.append(len(operands) - before)
    if definition.computable:
        members = _hoist_computed(definition.members, members, operands)
    if definition.has_variadic_inputs:
        return _Arranged(tuple(operands), tuple(members), tuple(lengths))
    return _Arranged(tuple(operands), tuple(members), None)


def construct(
    node: Node,
    inputs: Sequence[object],
    members: Sequence[object],
    types: Sequence[object],
) -> None:
    """The general constructor: checks and stores one item for each field."""
    definition = node.definition
    expected = len(definition.inputs), len(definition.members), len(definition.results)
    if (len(inputs), len(members), len(types)) != expected:
        counts = "{} inputs, {} members and {} result types".format(*expected)
        raise ArgumentError(f"{type(node).__name__} takes {counts}")
    members = [node._member(index, value) for index, value in enumerate(members)]
    node._inputs, node._members, lengths = _arrange(node, inputs, members)
    # A node that writes needs the slow path of `Function.add`, which `_extra` selects.
    if lengths is not None or definition.overwrites:
        node._ensure_extra().input_lengths = lengths
    _create_results(node, types)
    if members and (bodies := _bodies_among(node, members)):
        set_bodies(node, bodies)
    # As in `finish`: its type expressions may have left nothing to derive.
    is_plain = node._extra is None and not (node._infers or node._has_own_state)
    if is_plain and all(map(_has_whole_rule_type, node._results)):
        node._derived = clock.now


def _has_whole_rule_type(value: NodeValue | None) -> bool:
    if value is None or value._declaration is not None:
        return False
    found = value._type
    return type(found) is TensorType and None not in (found.dims, found.elem_kind)


def reassign(node: Node, inputs: Sequence[object], members: Sequence[object]) -> None:
    """Replaces all operands at once, for an edit that may change their number."""
    node._refuse_if_erased()
    operands, stored, lengths = _arrange(node, inputs, members)
    for value in filter(None, operands):
        value.node._refuse_if_erased()
    note_edit(node)
    for index, value in node._slots():
        unlink(value, node, index)
    node._inputs, node._members = operands, stored
    if lengths is not None:
        node._ensure_extra().input_lengths = lengths
    if node._function is not None:
        for index, value in node._slots():
            node._function._link(value, node, index)


def set_member(node: Node, field: int, value: object) -> None:
    """Changes a member, whether or not it has a setter."""
    node._refuse_if_erased()
    definition = node.definition
    members = member_values(node)
    members[field] = node._member(field, value)
    note_edit(node)
    if definition.members[field].type == "function":
        set_bodies(node, _bodies_among(node, members))
    if definition.computable:
        reassign(node, field_inputs(node), members)
    else:
        node._members = tuple(members)


def _bodies_among(node: Node, members: Sequence[object]) -> list[Function]:
    pairs = zip(node.definition.members, members, strict=True)
    bodies = [value for field, value in pairs if field.type == "function" and value]
    return bodies  # type: ignore[return-value]


def _create_results(node: Node, types: Sequence[object]) -> None:
    fields = node.definition.results
    lengths = [1] * len(fields)
    node._results = ()
    for index, field in enumerate(fields):
        given = types[index]
        is_given = given is not None
        if not is_given:
            given = rule_type(node, index)
        if field.variadic:
            field_types = _variadic_result_types(node, field, given)
            lengths[index] = len(field_types)
            node._ensure_extra().result_lengths = tuple(lengths)
        elif field.may_be_none and (given is None or given is ABSENT):
            field_types = [None]
        else:
            field_types = [plain_result_type(node, index, given)]
        node._results += _new_results(node, field_types, is_given)
        if index + 1 < len(fields):
            # The rule of a later result may read this one.
            made = [Facts(value._type if value else UNKNOWN) for value in node._results]
            record = node._derived = Record(made)
            record.stamp = record
    node._derived = None


def _new_results(
    node: Node, types: Sequence[Type | None], is_given: bool
) -> tuple[NodeValue | None, ...]:
    results: list[NodeValue | None] = []
    for index, type in enumerate(types, len(node._results)):
        if type is None:
            results.append(None)
        else:
            declaration = as_declaration(type) if is_given else None
            results.append(new_value(node, index, type, declaration))
    return tuple(results)


def rule_type(node: Node, field: int) -> object:
    """Evaluates the type expression of a new node's result field, or returns None."""
    rule = node._type_rules[field]
    if rule is None:
        return None
    try:
        return rule(node)
    except Exception as error:
        return type_after_failure(node, field, error)


def type_after_failure(node: Node, field: int, error: Exception) -> object:
    """Raises, unless the rule only lacked a type."""
    if isinstance(error, NotKnown):
        return UNKNOWN
    result = node.definition.results[field]
    raise _bad_type(node, result, f"its type rule failed: {error}") from error


def _bad_type(node: Node, field: ResultDef, reason: object) -> ArgumentError:
    return node._bad_argument(f"{field.name} ({field.keyword})", reason)


def plain_result_type(node: Node, field: int, given: object) -> Type:
    """The type of a result that is neither variadic nor omitted."""
    result = node.definition.results[field]
    if given is None and not result.needs_type:
        return UNKNOWN
    if not isinstance(given, Type):
        raise _bad_type(node, result, mismatch("a Type", given))
    return given


def _variadic_result_type(field: ResultDef, given: object) -> Type | None:
    if given is ABSENT:
        given = None
    if isinstance(given, Type) or (given is None and field.optional):
        return given
    raise mismatch("a Type", given)


def _variadic_result_types(
    node: Node, field: ResultDef, given: object
) -> list[Type | None]:
    if given is None and not field.needs_type:
        return []
    try:
        return [_variadic_result_type(field, item) for item in as_sequence(given)]
    except TypeError as error:
        raise _bad_type(node, field, error) from None


def append_result(node: Node, type: Type) -> NodeValue:
    """Adds a result beyond those of the node's fields."""
    node._refuse_if_erased()
    if not isinstance(type, Type):
        raise node._bad_argument(EXTRA_RESULT.name, mismatch("a Type", type))
    note_edit(node)
    value = new_value(node, len(node._results), type, as_declaration(type))
    node._results += (value,)
    if node._derived is not None:
        # Its users may go on reading the other results, until the edit is carried.
        old, node._derived = node._derived, copy.copy(node._derived)
        node._derived.facts = [*old.facts, Facts(type)]
    return value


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
    """Returns `value` in the form in which the member is stored."""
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
    declaration = None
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
        declaration = as_declaration(result_type)
    if not isinstance(result_type, Type):
        result_type = plain_result_type(node, 0, result_type)
    value = _new(NodeValue)
    value.node = node
    value.index = 0
    value._type = result_type
    value._declaration = declaration
    value._name = None
    value._uses = ()
    node._outcome = value
