"""Turns one NodeProto into a node, through its generated importer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

from onnx import AttributeProto

from ...graph import Function, GraphError, Node, NodeDef, Type
from ...graph._internal import (
    ABSENT,
    UNKNOWN,
    Dialect,
    FieldReader,
    UndefinedAttribute,
    ValueDef,
    append_result,
    result_field_at,
)
from .._attributes import read_member, read_plain
from .._codec import CAPTURES, Layout, codec_of
from .._protos import holds_graphs
from .._residue import StoredAttribute
from .._versions import shape_at
from ._node import Inputs, OutputTypes, ReadBody, Results, take_bodies
from ._wire_node import Form, WireNode

T = TypeVar("T")


def _spread(
    fields: Sequence[ValueDef], items: list[T], lengths: Mapping[str, int]
) -> tuple[dict[str, T | list[T]], list[T]]:
    """The items by field, and those left over. A field past the last item has no entry."""
    unsized = [f.name for f in fields if f.variadic and f.name not in lengths]
    if len(unsized) > 1:
        raise GraphError(f"the lengths of {' and '.join(unsized)} are not stored")
    spare = len(items) - sum(not field.variadic for field in fields)
    spare -= sum(lengths.get(field.name, 0) for field in fields if field.variadic)
    by_field: dict[str, T | list[T]] = {}
    at = 0
    for field in fields:
        if field.variadic:
            length = lengths.get(field.name, max(spare, 0))
            if length != 0 and not 0 < length <= len(items) - at:
                raise GraphError(f"the stored length of {field.name} does not fit")
            by_field[field.name] = items[at : at + length]
            at += length
        elif at < len(items):
            by_field[field.name] = items[at]
            at += 1
    return by_field, items[at:]


def _apply_stored_types(types: OutputTypes, layout: Layout) -> None:
    """What a codec has stored says more than a declaration does."""
    for index, type in enumerate(layout.result_types[: len(types)]):
        if type is not None and types[index] is not ABSENT:
            types[index] = type


def _item_type(field: ValueDef, type: Type | None) -> Type:
    """The type for one result of a variadic field."""
    if type is None or (type is ABSENT and not field.optional):
        return UNKNOWN
    return type


def _has_one_plain_result(definition: NodeDef) -> bool:
    if len(definition.results) != 1 or definition.extra_results:
        return False
    [result] = definition.results
    return not result.variadic and not result.may_be_none


class TypedImport:
    """Imports the nodes of one operator at one version."""

    def __init__(self, dialect: Dialect, row: NodeDef, version: int) -> None:
        self.importer = dialect.importers[row.kind]
        # A declared class has a definition of its own.
        self.definition = definition = row.node_class.definition
        self.shape = shape_at(definition, version)
        self.codec = codec_of(dialect)
        self.has_one_plain_result = _has_one_plain_result(definition)
        self.has_every_result = len(self.shape.results) == len(definition.results)
        self.missing_lists = [
            field.name
            for field in definition.inputs
            if field.variadic and not field.exists_at(version)
        ]
        self.indices = {member.name: i for i, member in enumerate(definition.members)}

    def __call__(
        self, wire: WireNode, inputs: Inputs, types: OutputTypes, read_body: ReadBody
    ) -> tuple[Node, Results]:
        """The node and its results. Raises GraphError if it misfits its definition."""
        form = wire.form
        if form.values is None:
            form.values = self._decode(form, read_body)
        if form.layout.result_types:
            _apply_stored_types(types, form.layout)
        if form.capture_count:
            inputs = inputs[: -form.capture_count]
        operands = self._inputs(inputs, form.layout)
        by_field, extra = self._result_types(types, form.layout)
        reader = FieldReader(wire.name, operands.get, form.values.get, by_field.get)
        node = self.importer(reader)
        for type in extra:
            append_result(node, type or UNKNOWN)
        if form.stored is None:
            form.stored = tuple([self._stored(node, a) for a in form.attributes])
        if self.has_every_result:
            return node, node._results
        return node, self._wire_results(node)

    def _decode(self, form: Form, read_body: ReadBody) -> dict[str, object]:
        """Gives the members, and notes on `form` what the other attributes say."""
        members, others = self._members(form, read_body)
        self._note_others(form, others)
        if self.shape.is_custom:
            form.layout = self._layout(others)
        return members

    def _note_others(self, form: Form, attributes: list[AttributeProto]) -> None:
        """Sorts out the attributes that are no members."""
        codec, undefined = self.codec, []
        for attribute in attributes:
            name = attribute.name
            if name == codec.predicate_attribute:
                form.predicate = attribute.s.decode(errors="replace")
            elif name == CAPTURES and form.graphs:
                form.capture_count = max(attribute.i, 0)
            elif not codec.owns(self.definition, name):
                is_note = name.startswith(codec.note_prefixes)
                content = attribute.SerializeToString()
                undefined.append(UndefinedAttribute(name, content, is_note))
        # Only nodegen's own overloads follow from the members.
        if form.overload and not self.definition.expands:
            content = form.overload.encode()
            undefined.append(UndefinedAttribute("overload", content, is_note=False))
        form.undefined = tuple(sorted(undefined))

    def _members(
        self, form: Form, read_body: ReadBody
    ) -> tuple[dict[str, object], list[AttributeProto]]:
        """The value of each member, and the attributes that are no members."""
        members, others = self.shape.defaults.copy(), []
        for attribute in form.attributes:
            member = self.shape.members.get(attribute.name)
            if form.graphs and holds_graphs(attribute):
                if member is None or member.type != "function":
                    raise GraphError(f"its definition has no body '{attribute.name}'")
                members[member.name] = take_bodies(attribute, read_body)
            elif member is None:
                others.append(attribute)
            else:
                try:
                    members[member.name] = read_member(member, attribute)
                except (ValueError, TypeError) as error:
                    raise GraphError(f"attribute {member.name}: {error}") from None
        for name in self.shape.required:
            if members[name] is None:
                raise GraphError(f"the attribute {name} is missing")
        return members, others

    def _layout(self, attributes: list[AttributeProto]) -> Layout:
        plain = {attribute.name: read_plain(attribute) for attribute in attributes}
        try:
            return self.codec.read_layout(self.definition, plain)
        except (ValueError, TypeError, LookupError) as error:
            raise GraphError(
                f"its stored types or lengths cannot be read: {error}"
            ) from None

    def _stored(self, node: Node, attribute: AttributeProto) -> StoredAttribute:
        name = attribute.name
        if name in self.shape.members:
            value = node._members[self.indices[name]]
            if not isinstance(value, Function):
                return StoredAttribute(name, value, attribute)
        return StoredAttribute(name, None, attribute)

    def _inputs(self, values: Inputs, layout: Layout) -> Mapping[str, object]:
        """The constructor's argument for each input field."""
        names = self.shape.input_names
        if self.definition.has_variadic_inputs:
            by_field, extra = _spread(self.shape.inputs, values, layout.input_lengths)
            for name in self.missing_lists:
                by_field[name] = []
        else:
            # Either may be the longer, and passing `strict` makes the call slower.
            by_field = dict(zip(names, values))  # noqa: B905
            extra = values[len(names) :]
        if extra and any(extra):
            raise GraphError(f"it has {len(values)} inputs, but takes {len(names)}")
        return by_field

    def _result_types(
        self, types: OutputTypes, layout: Layout
    ) -> tuple[Mapping[str, object], OutputTypes]:
        """The constructor's argument for each result field, and the types of extra results."""
        fields = self.definition.results
        if self.has_one_plain_result and len(types) == 1 and types[0] is not ABSENT:
            return {fields[0].name: types[0] or UNKNOWN}, []
        found, extra = _spread(self.shape.results, types, layout.result_lengths)
        arguments = {
            f.name: self._argument(f, found.get(f.name, ABSENT)) for f in fields
        }
        if self.definition.extra_results:
            return arguments, extra
        if any(type is not ABSENT for type in extra):
            count = len(self.shape.results)
            raise GraphError(f"it has {len(types)} outputs, but gives {count}")
        return arguments, []

    def _argument(
        self, field: ValueDef, given: Type | OutputTypes | None
    ) -> Type | list[Type]:
        if isinstance(given, list):
            return [_item_type(field, type) for type in given]
        if field.variadic:
            return []
        if given is ABSENT and field.may_be_none:
            return ABSENT
        if given is not None and given is not ABSENT:
            return given
        # Not None, for which the constructor would derive a type.
        return UNKNOWN

    def _wire_results(self, node: Node) -> Results:
        return [
            value
            for index, value in enumerate(node._results)
            if result_field_at(node, index).exists_at(self.shape.version)
        ]
