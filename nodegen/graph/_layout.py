"""How a node's fields map onto its flat tuples of operands and results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._spec import as_sequence, mismatch
from ._definition import FieldDef, InputDef, MemberDef, ResultDef, ValueDef
from ._errors import ArgumentError, GraphError
from ._members import COMPUTABLE, Computed
from ._partial import NotKnown
from ._types import UNKNOWN, Type
from ._value import NodeValue, as_value, new_value, unlink

if TYPE_CHECKING:
    from ._function import Function
    from ._node import Node

ABSENT = Type()  # as a result's type: leave it out, although it has a type rule
_EXTRA_RESULT = ResultDef("ExtraResults", "extra_results", variadic=True)


class Extra:
    """The state that most nodes lack, kept apart to keep them small."""

    __slots__ = (
        "bodies",
        "input_lengths",
        "metadata",
        "predicate",
        "residue",
        "result_lengths",
    )

    def __init__(self) -> None:
        self.bodies: tuple[Function, ...] = ()
        self.input_lengths: tuple[int, ...] | None = None  # per field, if any varies
        self.result_lengths: tuple[int, ...] | None = None
        self.metadata: dict[str, Any] | None = None
        self.predicate: NodeValue | None = None
        self.residue: Any = None  # a format's immutable record of what is not modelled

    def copy(self) -> Extra:
        copy = object.__new__(Extra)
        copy.bodies = self.bodies
        copy.input_lengths = self.input_lengths
        copy.result_lengths = self.result_lengths
        copy.metadata = dict(self.metadata) if self.metadata else None
        copy.predicate = self.predicate
        copy.residue = self.residue
        return copy


def input_lengths(node: Node) -> tuple[int, ...]:
    stored = node._extra and node._extra.input_lengths
    return stored or (1,) * len(node.definition.inputs)


def result_lengths(node: Node) -> tuple[int, ...]:
    stored = node._extra and node._extra.result_lengths
    return stored or (1,) * len(node.definition.results)


def _span(lengths: tuple[int, ...], field: int) -> slice:
    start = sum(lengths[:field])
    return slice(start, start + lengths[field])


def input_span(node: Node, field: int) -> slice:
    return _span(input_lengths(node), field)


def result_span(node: Node, field: int) -> slice:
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
    _check_index(node, "result", index, len(node._results))
    for field, length in zip(
        node.definition.results, result_lengths(node), strict=True
    ):
        if index < length:
            return field
        index -= length
    return _EXTRA_RESULT


def allows_none(field: FieldDef) -> bool:
    """Whether one slot of `field` may be empty."""
    if not isinstance(field, ValueDef):
        return False
    return field.optional if field.variadic else field.may_be_none


def items(content: Any) -> tuple[Any, ...]:
    """What a field holds, whether that is one thing or several."""
    return content if type(content) is tuple else (content,)


def map_items(content: Any, change: Any) -> Any:
    return tuple(map(change, content)) if type(content) is tuple else change(content)


def member_value(node: Node, field: int) -> Any:
    """A member as it was given, with values in the places that are computed."""
    value = node._members[field]
    if node.definition.members[field].type not in COMPUTABLE:
        return value
    start = sum(input_lengths(node))
    return map_items(
        value,
        lambda item: (
            node._inputs[start + item.position] if type(item) is Computed else item
        ),
    )


def field_inputs(node: Node) -> list[Any]:
    """One item per input field: a value or None, or a tuple if it is variadic."""
    return _by_field(node.definition.inputs, input_lengths(node), node._inputs)


def field_results(node: Node) -> list[Any]:
    return _by_field(node.definition.results, result_lengths(node), node._results)


def _by_field(
    fields: Sequence[ValueDef], lengths: Sequence[int], flat: Sequence[Any]
) -> list[Any]:
    grouped, at = [], 0
    for field, length in zip(fields, lengths, strict=True):
        grouped.append(tuple(flat[at : at + length]) if field.variadic else flat[at])
        at += length
    return grouped


def _variadic_input(node: Node, field: InputDef, operands: Any) -> list[Any]:
    try:
        return [
            None if operand is None and field.optional else as_value(operand)
            for operand in as_sequence(operands)
        ]
    except TypeError as error:
        raise node._bad_argument(field.name, error) from None


def _arrange(
    node: Node, inputs: Sequence[Any], members: Sequence[Any]
) -> tuple[tuple[Any, ...], tuple[Any, ...], tuple[int, ...] | None]:
    """Checks the inputs; gives the flat operands, the stored members and the lengths."""
    definition = node.definition
    operands: list[Any] = []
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
    varies = definition.has_variadic_inputs
    return tuple(operands), tuple(members), tuple(lengths) if varies else None


def _hoist_computed(
    fields: Sequence[MemberDef], members: Sequence[Any], operands: list[Any]
) -> list[Any]:
    """Moves the values in `members` to `operands`, where they are real uses."""
    start = len(operands)

    def hoist(item: Any) -> Any:
        if type(item) is not NodeValue:
            return item
        operands.append(item)
        return Computed(len(operands) - 1 - start)

    return [
        map_items(value, hoist) if field.type in COMPUTABLE else value
        for field, value in zip(fields, members, strict=True)
    ]


def construct(
    node: Node, inputs: Sequence[Any], members: Sequence[Any], types: Sequence[Any]
) -> None:
    """The general constructor: checks and stores one item for each field."""
    definition = node.definition
    expected = len(definition.inputs), len(definition.members), len(definition.results)
    if (len(inputs), len(members), len(types)) != expected:
        raise ArgumentError(
            "{} takes {} inputs, {} members and {} result types".format(
                type(node).__name__, *expected
            )
        )
    members = [node._member(index, value) for index, value in enumerate(members)]
    node._inputs, node._members, lengths = _arrange(node, inputs, members)
    if lengths is not None or definition.overwrites:
        node._ensure_extra().input_lengths = lengths
    _create_results(node, types)
    if members and (bodies := _bodies_among(node, members)):
        adopt_bodies(node, bodies)


def reassign(node: Node, inputs: Sequence[Any], members: Sequence[Any]) -> None:
    """Replaces all operands at once, for an edit that may change their number."""
    node._refuse_if_erased()
    operands, stored, lengths = _arrange(node, inputs, members)
    for value in filter(None, operands):
        value.node._refuse_if_erased()
    for index, value in node._slots():
        unlink(value, node, index)
    node._inputs, node._members = operands, stored
    if lengths is not None:
        node._ensure_extra().input_lengths = lengths
    if node._function is not None:
        for index, value in node._slots():
            node._function._link(value, node, index)


def set_member(node: Node, field: int, value: Any) -> None:
    node._refuse_if_erased()
    definition = node.definition
    members = [member_value(node, index) for index in range(len(node._members))]
    members[field] = node._member(field, value)
    if definition.members[field].type == "function":
        adopt_bodies(node, _bodies_among(node, members))
    if definition.computable:
        reassign(node, field_inputs(node), members)
    else:
        node._members = tuple(members)


def _bodies_among(node: Node, members: Sequence[Any]) -> list[Function]:
    return [
        value
        for field, value in zip(node.definition.members, members, strict=True)
        if field.type == "function" and value is not None
    ]


def adopt_bodies(node: Node, bodies: Sequence[Function]) -> None:
    from ._bodies import set_bodies

    set_bodies(node, bodies)


def _create_results(node: Node, types: Sequence[Any]) -> None:
    fields = node.definition.results
    lengths = [1] * len(fields)
    node._results = ()
    for index, field in enumerate(fields):
        given = types[index]
        if given is None:
            given = rule_type(node, index)
        if field.variadic:
            field_types = _variadic_result_types(node, field, given)
            lengths[index] = len(field_types)
            node._ensure_extra().result_lengths = tuple(lengths)
        elif field.may_be_none and (given is None or given is ABSENT):
            field_types = [None]
        else:
            field_types = [plain_result_type(node, index, given)]
        start = len(node._results)
        node._results += tuple(
            [
                None if type is None else new_value(node, start + offset, type)
                for offset, type in enumerate(field_types)
            ]
        )


def rule_type(node: Node, field: int) -> Any:
    """What the type rule of a result field gives now; None if there is no rule."""
    rule = node._type_rules[field]
    if rule is None:
        return None
    try:
        return rule(node)
    except Exception as error:
        return type_after_failure(node, field, error)


def type_after_failure(node: Node, field: int, error: Exception) -> Type:
    if isinstance(error, NotKnown):
        return UNKNOWN
    result = node.definition.results[field]
    raise _bad_type(node, result, f"its type rule failed: {error}") from error


def _bad_type(node: Node, field: ResultDef, reason: object) -> ArgumentError:
    keyword = field.python_name.rstrip("_") + ("_types" if field.variadic else "_type")
    return node._bad_argument(f"{field.name} ({keyword})", reason)


def plain_result_type(node: Node, field: int, given: Any) -> Type:
    result = node.definition.results[field]
    if given is None and not result.needs_type:
        return UNKNOWN
    if not isinstance(given, Type):
        raise _bad_type(node, result, mismatch("a Type", given))
    return given


def _variadic_result_types(node: Node, field: ResultDef, given: Any) -> list[Any]:
    if given is None and not field.needs_type:
        return []
    try:
        types = [None if type is ABSENT else type for type in as_sequence(given)]
        for type in types:
            if not isinstance(type, Type) and not (type is None and field.optional):
                raise mismatch("a Type", type)
    except TypeError as error:
        raise _bad_type(node, field, error) from None
    return types


def append_result(node: Node, type: Type) -> NodeValue:
    node._refuse_if_erased()
    if not isinstance(type, Type):
        raise node._bad_argument(_EXTRA_RESULT.name, mismatch("a Type", type))
    value = new_value(node, len(node._results), type)
    node._results += (value,)
    return value
