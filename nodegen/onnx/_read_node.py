"""Turns one NodeProto into a node.

An operator with a definition goes through its generated importer, and any other becomes
an `OpaqueNode`. What the node does not model is kept as its residue.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import TypeAlias, TypeVar

from onnx import AttributeProto, GraphProto, NodeProto

from ..graph import (
    UNKNOWN,
    Function,
    GraphError,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    Type,
    ValueDef,
)
from ..graph._internal import (
    ABSENT,
    FieldReader,
    UndefinedAttribute,
    is_declared,
    set_residue,
)
from ..graph.abi import Dialect
from ..graph.queries import result_field_at
from ._attributes import read_member, read_plain
from ._codec import CAPTURES, Layout, codec_of
from ._opsets import canonical, versioned_def
from ._protos import Functions, attribute_tensors, graphs_in, holds_graphs
from ._residue import NodeResidue, StoredAttribute, declared_types, signature
from ._spans import content_of, span_of

ReadBody: TypeAlias = Callable[[GraphProto], Function]
Inputs: TypeAlias = list[NodeValue | None]
# ABSENT for a blank output, and None where the file gives no type.
OutputTypes: TypeAlias = list[Type | None]
# In their order on the wire.
Results: TypeAlias = Sequence[NodeValue | None]


T = TypeVar("T")


_LARGEST_SHARED = 4096  # bytes
_NO_LAYOUT = Layout({}, {}, ())


class NodeTemplate:
    """All of a node but its name and edges. Most nodes of a model share theirs."""

    def __init__(self, proto: NodeProto) -> None:
        self.op = canonical(proto.domain), proto.op_type
        self.attributes = proto.attribute[:]
        self.graphs = graphs_in(self.attributes)
        tensors = [tensor for a in self.attributes for tensor in attribute_tensors(a)]
        self.spans = tuple(filter(None, map(span_of, tensors)))
        self.metadata = {
            entry.key: entry.value for entry in proto.metadata_props
        } or None
        self.overload = proto.overload
        self.is_sharded = bool(proto.device_configurations)
        proto.ClearField("op_type")
        proto.ClearField("attribute")
        self.rest = proto.SerializeToString()
        # What importing its first node worked out, for the others.
        self.values: dict[str, object] | None = None
        self.layout = _NO_LAYOUT
        self.functions: Functions | None = None
        self.stored: tuple[StoredAttribute, ...] | None = None
        self.capture_count = 0
        self.predicate: str | None = None
        self.undefined: tuple[UndefinedAttribute, ...] = ()
        # By the number of inputs.
        self.residues: dict[int, NodeResidue] = {}

    def for_opaque(self) -> NodeTemplate:
        """Returns a copy without what importing a typed node has worked out."""
        twin = copy(self)
        twin.values, twin.stored, twin.residues = None, None, {}
        twin.undefined = ()
        return twin


class WireNode:
    """A NodeProto, taken apart once, since each read of a field is slow. It empties the proto."""

    __slots__ = ("inputs", "name", "outputs", "template")

    def __init__(self, proto: NodeProto, templates: dict[bytes, NodeTemplate]) -> None:
        self.inputs = proto.input[:]
        self.outputs = proto.output[:]
        self.name = proto.name
        clear = proto.ClearField
        clear("input")
        clear("output")
        if self.name:
            clear("name")
        key = proto.SerializeToString()
        template = templates.get(key)
        if template is None:
            template = NodeTemplate(proto)
            if not template.graphs and len(key) <= _LARGEST_SHARED:
                templates[key] = template
        self.template = template

    @property
    def _label(self) -> str:
        return f"{self.template.op[1]} '{self.name or ', '.join(self.outputs)}'"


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
    """Puts the types that a codec has stored in the place of the declared ones."""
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


class TypedImporter:
    """Imports the nodes of one operator at one version."""

    def __init__(self, dialect: Dialect, row: NodeDef, version: int) -> None:
        self.importer = dialect.importers[row.kind]
        # A declared class has a definition of its own.
        self.definition = definition = row.node_class.definition
        self.versioned = versioned_def(definition, version)
        self.codec = codec_of(dialect)
        self.is_native = dialect.native
        self.has_one_plain_result = _has_one_plain_result(definition)
        self.has_every_result = len(self.versioned.results) == len(definition.results)
        self.missing_lists = [
            field.name
            for field in definition.inputs
            if field.variadic and not field.exists_at(version)
        ]
        self.indices = {member.name: i for i, member in enumerate(definition.members)}

    def attempt(
        self, wire: WireNode, inputs: Inputs, types: OutputTypes, read_body: ReadBody
    ) -> tuple[Node, Results] | None:
        """Imports the node. A native one that its definition does not describe gives None.

        A runtime's operators gain attributes, inputs and outputs within one version.
        """
        if not self.is_native:
            return self(wire, inputs, types, read_body)
        template = wire.template
        if not (template.functions or template.overload or template.graphs):
            with suppress(GraphError):
                imported = self(wire, inputs, types, read_body)
                if not template.undefined:
                    return imported
        wire.template = template.for_opaque()
        return None

    def __call__(
        self, wire: WireNode, inputs: Inputs, types: OutputTypes, read_body: ReadBody
    ) -> tuple[Node, Results]:
        """The node and its results. Raises GraphError if it misfits its definition."""
        template = wire.template
        if template.values is None:
            template.values = self._decode(template, read_body)
        if template.layout.result_types:
            _apply_stored_types(types, template.layout)
        if template.capture_count:
            inputs = inputs[: -template.capture_count]
        operands = self._inputs(inputs, template.layout)
        by_field, extra = self._result_types(types, template.layout)
        reader = FieldReader(wire.name, operands.get, template.values.get, by_field.get)
        node = self.importer(reader)
        for type in extra:
            node.add_extra_result(type or UNKNOWN)  # type: ignore[attr-defined]
        if template.stored is None:
            template.stored = tuple(
                [self._stored(node, a) for a in template.attributes]
            )
        if self.has_every_result:
            return node, node._results
        return node, self._wire_results(node)

    def _decode(self, template: NodeTemplate, read_body: ReadBody) -> dict[str, object]:
        """Gives the members, and notes on `template` what the other attributes say."""
        members, others = self._members(template, read_body)
        self._note_others(template, others)
        if self.versioned.is_custom:
            template.layout = self._layout(others)
        return members

    def _note_others(
        self, template: NodeTemplate, attributes: list[AttributeProto]
    ) -> None:
        """Sorts out the attributes that are no members."""
        codec, undefined = self.codec, []
        for attribute in attributes:
            name = attribute.name
            if name == codec.predicate_attribute:
                template.predicate = attribute.s.decode(errors="replace")
            elif name == CAPTURES and template.graphs:
                template.capture_count = max(attribute.i, 0)
            elif not codec.owns(self.definition, name):
                is_note = name.startswith(codec.note_prefixes)
                content = content_of(attribute)
                undefined.append(UndefinedAttribute(name, content, is_note))
        # Only nodegen's own overloads follow from the members.
        if template.overload and not self.definition.expands:
            content = template.overload.encode()
            undefined.append(UndefinedAttribute("overload", content, is_note=False))
        template.undefined = tuple(sorted(undefined))

    def _members(
        self, template: NodeTemplate, read_body: ReadBody
    ) -> tuple[dict[str, object], list[AttributeProto]]:
        """The value of each member, and the attributes that are no members."""
        members, others = self.versioned.defaults.copy(), []
        for attribute in template.attributes:
            member = self.versioned.members.get(attribute.name)
            if template.graphs and holds_graphs(attribute):
                if member is None or member.type != "function":
                    raise GraphError(f"its definition has no body '{attribute.name}'")
                members[member.name] = _take_bodies(attribute, read_body)
            elif member is None:
                others.append(attribute)
            else:
                try:
                    members[member.name] = read_member(member, attribute)
                except (ValueError, TypeError) as error:
                    raise GraphError(f"attribute {member.name}: {error}") from None
        for name in self.versioned.required:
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
        if name in self.versioned.members:
            value = node._members[self.indices[name]]
            if not isinstance(value, Function):
                return StoredAttribute(name, value, attribute)
        return StoredAttribute(name, None, attribute)

    def _inputs(self, values: Inputs, layout: Layout) -> Mapping[str, object]:
        """The constructor's argument for each input field."""
        names = self.versioned.input_names
        if self.definition.has_variadic_inputs:
            by_field, extra = _spread(
                self.versioned.inputs, values, layout.input_lengths
            )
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
        found, extra = _spread(self.versioned.results, types, layout.result_lengths)
        arguments = {
            f.name: self._argument(f, found.get(f.name, ABSENT)) for f in fields
        }
        if self.definition.extra_results:
            return arguments, extra
        if any(type is not ABSENT for type in extra):
            count = len(self.versioned.results)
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
            if result_field_at(node, index).exists_at(self.versioned.version)
        ]


def _take_bodies(
    attribute: AttributeProto, read_body: ReadBody
) -> Function | tuple[Function, ...]:
    """Reads the graphs of an attribute, and leaves it without them."""
    if attribute.HasField("g"):
        body = read_body(attribute.g)
        attribute.ClearField("g")
        return body
    bodies = tuple(map(read_body, attribute.graphs))
    attribute.ClearField("graphs")
    return bodies


def _opaque_value(attribute: AttributeProto, read_body: ReadBody) -> object:
    if holds_graphs(attribute):
        return _take_bodies(attribute, read_body)
    return read_plain(attribute)


def _opaque_type(type: Type | None) -> Type | None:
    if type is ABSENT:
        return None
    return type or UNKNOWN


def import_opaque(
    wire: WireNode, inputs: Inputs, types: OutputTypes, read_body: ReadBody
) -> tuple[Node, Results]:
    """The node for an operator that no dialect defines, and its results."""
    template = wire.template
    domain, op = template.op
    if template.values is None:
        template.values = {
            a.name: _opaque_value(a, read_body) for a in template.attributes
        }
    node = OpaqueNode(
        op,
        inputs,
        domain=domain,
        attributes=template.values,
        result_types=[_opaque_type(type) for type in types],
        name=wire.name or op.lower(),
    )
    return node, node._results


def _residue(node: Node, wire: WireNode, is_custom: bool) -> NodeResidue:
    template = wire.template
    renamed = None
    if node._name != wire.name:
        renamed = wire.name, node._name
    blank = [r.index for r in node._results if r is not None and r._name is None]
    attributes = template.stored
    if attributes is None:
        attributes = tuple(
            StoredAttribute(a.name, None, a) for a in template.attributes
        )
    return NodeResidue(
        rest=template.rest,
        renamed=renamed,
        input_count=len(wire.inputs),
        output_count=len(wire.outputs),
        blank_results=tuple(blank),
        attributes=attributes,
        types=declared_types(node),
        metadata=template.metadata,
        signature=signature(node) if is_custom else None,
        inputs=tuple(wire.inputs),
        outputs=tuple(wire.outputs),
        undefined=template.undefined,
        functions=template.functions,
        spans=template.spans,
    )


def _is_usual(node: Node, wire: WireNode) -> bool:
    """Whether only its input count tells a node's residue from others of its template."""
    results = node._results
    return (
        len(results) == len(wire.outputs) == 1
        and node._name == wire.name
        and wire.outputs[0] != ""
        and results[0] is not None
        and not is_declared(results[0])
        and not wire.template.is_sharded
    )


def keep_residue(
    node: Node, wire: WireNode, is_custom: bool, noted: Container[str] = ()
) -> None:
    """Sets the node's residue. `noted` has the names that other parts of the file refer to."""
    template = wire.template
    if template.metadata:
        node.metadata.update(template.metadata)
    if is_custom or not _is_usual(node, wire) or wire.outputs[0] in noted:
        set_residue(node, _residue(node, wire, is_custom))
        return
    count = len(wire.inputs)
    if count not in template.residues:
        residue = _residue(node, wire, is_custom)
        template.residues[count] = residue._replace(inputs=(), outputs=())
    set_residue(node, template.residues[count])
