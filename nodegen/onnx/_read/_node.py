"""Turns one NodeProto into a node, through its generated importer."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from onnx import AttributeProto

from ...graph import Function, GraphError, Node, NodeDef, OpaqueNode
from ...graph._internal import (
    ABSENT,
    UNKNOWN,
    Dialect,
    FieldReader,
    UndefinedAttribute,
    ValueDef,
    result_field_at,
)
from .. import _attributes
from .._codec import Layout, codec_of
from .._protos import holds_graphs
from .._residue import NodeResidue, StoredAttribute, result_types, signature
from .._versions import shape_at
from ._wire_node import Form, WireNode

_NO_LAYOUT = Layout({}, {}, ())


ReadBody = Callable[[Any], Function]


def _spread(
    fields: Sequence[ValueDef],
    items: list[Any],
    lengths: Mapping[str, int],
    absent: Any,
) -> tuple[dict[str, Any], list[Any]]:
    """The items by field, and those that are left over."""
    unsized = [f.name for f in fields if f.variadic and f.name not in lengths]
    if len(unsized) > 1:
        raise GraphError(f"the lengths of {' and '.join(unsized)} are not stored")
    fixed = sum(lengths.get(f.name, 0) if f.variadic else 1 for f in fields)
    by_field, at = {}, 0
    for field in fields:
        length = (
            lengths.get(field.name, max(len(items) - fixed, 0)) if field.variadic else 1
        )
        if field.variadic and not (length == 0 or 0 < length <= len(items) - at):
            raise GraphError(f"the stored length of {field.name} does not fit")
        taken, at = items[at : at + length], at + length
        by_field[field.name] = (
            taken if field.variadic else taken[0] if taken else absent
        )
    return by_field, items[at:]


def _take_bodies(attribute: AttributeProto, read_body: ReadBody) -> Any:
    """Reads the graphs of an attribute, and leaves it without them."""
    is_one = attribute.HasField("g")
    bodies = (
        read_body(attribute.g) if is_one else tuple(map(read_body, attribute.graphs))
    )
    attribute.ClearField("g" if is_one else "graphs")
    return bodies


class TypedImport:
    """Imports the nodes of one operator at one version."""

    def __init__(self, dialect: Dialect, definition: NodeDef, version: int) -> None:
        self.importer = dialect.importers[definition.kind]
        self.definition = definition = (
            definition.node_class.definition
        )  # a declared class's own
        self.shape = shape_at(definition, version)
        self.codec = codec_of(dialect)
        self.rules = dict(
            zip(
                (r.name for r in definition.results),
                definition.node_class._type_rules,
                strict=True,
            )
        )
        self.is_plain = len(definition.results) == 1 and not (
            definition.results[0].variadic
            or definition.results[0].may_be_none
            or definition.extra_results
        )
        self.missing: dict[str, Any] = {
            f.name: []
            for f in definition.inputs
            if f.variadic and not f.exists_at(version)
        }
        self.has_every_result = len(self.shape.results) == len(definition.results)
        self.indices = {member.name: i for i, member in enumerate(definition.members)}

    def __call__(
        self, wire: WireNode, inputs: list[Any], types: list[Any], read_body: ReadBody
    ) -> tuple[Node, Sequence[Any]]:
        """The node, and its results in their order on the wire."""
        form = wire.form
        if form.decoded is None:
            members, others = self._members(form, read_body)
            self._note_others(form, others)
            form.decoded = members, (
                self._layout(others) if self.shape.is_custom else _NO_LAYOUT
            )
        members, layout = form.decoded
        if layout.result_types:
            for index, type in enumerate(layout.result_types[: len(types)]):
                if type is not None and types[index] is not ABSENT:
                    types[index] = type
        operands = self._inputs(inputs, layout)
        by_field, extra = self._result_types(types, layout)
        node = self.importer(
            FieldReader(wire.name, operands.get, members.get, by_field.get)
        )
        for type in extra:
            node._append_result(type or UNKNOWN)
        if form.stored is None:
            form.stored = tuple([self._stored(node, a) for a in form.attributes])
        return node, (
            node._results if self.has_every_result else self._wire_results(node)
        )

    def _note_others(self, form: Form, attributes: list[AttributeProto]) -> None:
        """Sorts out the attributes that are no members."""
        codec, undefined = self.codec, []
        for attribute in attributes:
            name = attribute.name
            if name == codec.predicate_attribute:
                form.predicate = attribute.s.decode(errors="replace")
            elif not codec.owns(self.definition, name):
                is_note = name.startswith(codec.note_prefixes)
                content = attribute.SerializeToString()
                undefined.append(UndefinedAttribute(name, content, is_note))
        # Only nodegen's own overloads follow from the members.
        if form.overload and not self.definition.expands:
            content = form.overload.encode()
            undefined.append(UndefinedAttribute("overload", content, is_note=False))
        form.undefined = tuple(sorted(undefined))

    def _stored(self, node: Node, attribute: AttributeProto) -> StoredAttribute:
        name = attribute.name
        value = (
            node._members[self.indices[name]] if name in self.shape.members else None
        )
        return StoredAttribute(
            name, None if isinstance(value, Function) else value, attribute
        )

    def _members(
        self, form: Form, read_body: ReadBody
    ) -> tuple[dict[str, Any], list[Any]]:
        members, others = self.shape.defaults.copy(), []
        for attribute in form.attributes:
            member = self.shape.members.get(attribute.name)
            if form.graphs and holds_graphs(attribute):
                if member is None or member.type != "function":
                    raise GraphError(f"its definition has no body '{attribute.name}'")
                members[member.name] = _take_bodies(attribute, read_body)
            elif member is None:
                others.append(attribute)
            else:
                try:
                    members[member.name] = _attributes.read_member(member, attribute)
                except (ValueError, TypeError) as error:
                    raise GraphError(f"attribute {member.name}: {error}") from None
        for name in self.shape.required:
            if members[name] is None:
                raise GraphError(f"the attribute {name} is missing")
        return members, others

    def _layout(self, attributes: list[AttributeProto]) -> Layout:
        plain = {
            attribute.name: _attributes.read_plain(attribute)
            for attribute in attributes
        }
        try:
            return self.codec.read_layout(self.definition, plain)
        except (ValueError, TypeError, LookupError) as error:
            raise GraphError(
                f"its stored types or lengths cannot be read: {error}"
            ) from None

    def _inputs(self, values: list[Any], layout: Layout) -> dict[str, Any]:
        names = self.shape.input_names
        if self.definition.has_variadic_inputs:
            by_field, extra = _spread(
                self.shape.inputs, values, layout.input_lengths, None
            )
            by_field |= self.missing
        else:
            by_field = dict(zip(names, values))  # noqa: B905 - omitted ones may end it
            extra = values[len(names) :]
        if extra and any(extra):
            raise GraphError(f"it has {len(values)} inputs, but takes {len(names)}")
        return by_field

    def _result_types(
        self, types: list[Any], layout: Layout
    ) -> tuple[dict[str, Any], list[Any]]:
        """`types` has ABSENT for a blank output, and None where the file gives no type."""
        fields = self.definition.results
        if self.is_plain and len(types) == 1 and types[0] is not ABSENT:
            return {
                fields[0].name: types[0] or (UNKNOWN if fields[0].needs_type else None)
            }, []
        found, extra = _spread(self.shape.results, types, layout.result_lengths, ABSENT)
        if not self.definition.extra_results:
            if any(type is not ABSENT for type in extra):
                raise GraphError(
                    f"it has {len(types)} outputs, but gives {len(self.shape.results)}"
                )
            extra = []
        return {
            f.name: self._argument(f, found.get(f.name, ABSENT)) for f in fields
        }, extra

    def _argument(self, field: ValueDef, type: Any) -> Any:
        if field.variadic:
            blank = ABSENT if field.optional else UNKNOWN
            return (
                []
                if type is ABSENT
                else [blank if t is ABSENT else t or UNKNOWN for t in type]
            )
        if type is ABSENT and field.may_be_none:
            return ABSENT
        if type is None or type is ABSENT:
            return None if self.rules[field.name] else UNKNOWN
        return type

    def _wire_results(self, node: Node) -> list[Any]:
        return [
            value
            for index, value in enumerate(node._results)
            if result_field_at(node, index).exists_at(self.shape.version)
        ]


def import_opaque(
    wire: WireNode, inputs: list[Any], types: list[Any], read_body: ReadBody
) -> tuple[Node, Sequence[Any]]:
    form = wire.form
    domain, op = form.op
    if form.decoded is None:
        form.decoded = {
            a.name: (
                _take_bodies(a, read_body)
                if holds_graphs(a)
                else _attributes.read_plain(a)
            )
            for a in form.attributes
        }
    node = OpaqueNode(
        op,
        inputs,
        domain=domain,
        attributes=form.decoded,
        result_types=[None if type is ABSENT else type or UNKNOWN for type in types],
        name=wire.name or op.lower(),
    )
    return node, node._results


def _residue(node: Node, wire: WireNode, is_custom: bool) -> NodeResidue:
    form = wire.form
    return NodeResidue(
        form.rest,
        None if node._name == wire.name else (wire.name, node._name),
        len(wire.inputs),
        len(wire.outputs),
        tuple([r.index for r in node._results if r is not None and r._name is None]),
        form.stored or tuple(StoredAttribute(a.name, None, a) for a in form.attributes),
        result_types(node),
        form.metadata,
        signature(node) if is_custom else None,
        tuple(wire.inputs),
        tuple(wire.outputs),
        form.undefined,
    )


def _is_usual(node: Node, wire: WireNode) -> bool:
    """Whether only its input count tells a node's residue from others of its form."""
    results = node._results
    return (
        len(results) == len(wire.outputs) == 1
        and node._name == wire.name
        and bool(wire.outputs[0])
        and results[0]._type is UNKNOWN
        and not wire.form.is_sharded
    )


def keep_residue(
    node: Node, wire: WireNode, is_custom: bool, noted: Container[str] = ()
) -> None:
    """`noted` has the names of the values that other parts of the file refer to."""
    form, extra = wire.form, node._ensure_extra()
    if form.metadata:
        extra.metadata = dict(form.metadata)
    if is_custom or not _is_usual(node, wire) or wire.outputs[0] in noted:
        extra.residue = _residue(node, wire, is_custom)
        return
    count = len(wire.inputs)
    if count not in form.residues:
        residue = _residue(node, wire, is_custom)
        form.residues[count] = residue._replace(inputs=(), outputs=())
    extra.residue = form.residues[count]
