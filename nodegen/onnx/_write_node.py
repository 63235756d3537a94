"""Writes one node as a NodeProto, through its generated exporter."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import TypeAlias, cast

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TrainingInfoProto

from ..graph import (
    Function,
    GraphError,
    MemberDef,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    SaveNode,
    Storage,
    ValueDef,
)
from ..graph._internal import (
    adds_to_definition,
    exported_fields,
    metadata_of,
    stored_attributes,
)
from ..graph.queries import FieldValue, result_lengths, written_inputs
from ._attributes import read_plain, write_member, write_plain
from ._codec import CAPTURES, Layout, codec_of
from ._opsets import IDENTITY, VersionedDef
from ._protos import callee, names_of_training, with_bodies
from ._residue import (
    DocResidue,
    NodeResidue,
    StoredAttribute,
    TrainingResidue,
    is_as_loaded,
    residue_of,
)
from ._write_context import ValueNames, WriteContext

# The inputs or the outputs of a node, in their order on the wire.
Values: TypeAlias = Sequence[NodeValue | None]
Fields: TypeAlias = Mapping[str, FieldValue]
WriteBody: TypeAlias = Callable[[Function, GraphProto], None]


class NodeWriter:
    """Appends nodes to one graph."""

    def __init__(
        self, context: WriteContext, graph: GraphProto, write_body: WriteBody
    ) -> None:
        self._context, self._names = context, context.names
        self._add_proto = graph.node.add
        self._write_body = write_body

    def write(self, node: Node) -> None:
        """Writes any node but a save. Raises GraphError for what ONNX cannot hold."""
        residue = residue_of(node, NodeResidue)
        if residue is None and (training := residue_of(node, TrainingResidue)):
            names = [self._names[value] for value in node.inputs]
            _write_training(node, training, names, self._context.proto)
            return
        proto = self._add_proto()
        if type(node) is OpaqueNode:
            operands, results = self._write_opaque(node, residue, proto)
        else:
            operands, results = self._write_typed(node, residue, proto)
        name_of = self._names.__getitem__
        inputs, outputs = list(map(name_of, operands)), list(map(name_of, results))
        if residue is None:
            _trim_blanks(node.definition, inputs, outputs)
        else:
            if residue.blank_results:
                _blank_unread(outputs, results, residue)
            _restore_blanks(node.definition, residue, inputs, outputs)
            if residue.functions and node not in self._context.overloads:
                key = callee(proto), id(residue.functions)
                self._context.callees[key] = residue.functions
        if (passed := self._context.passed.get(node)) is not None:
            _fit_blanks(inputs, len(operands))
            inputs += map(name_of, passed)
            _set_attribute(proto, CAPTURES, len(passed) or None, may_add=True)
        proto.input.extend(inputs)
        proto.output.extend(outputs)
        if residue is not None and residue.outputs and residue.rest:
            _follow_sharding(proto, residue)

    def write_save(self, save: SaveNode, output: str) -> None:
        """Writes an Identity node, if the saved value has another name than `output`."""
        source = self._names[save.input]
        _refuse_predicate(save)
        if source == output:
            return
        residue = residue_of(save, NodeResidue)
        proto = self._add_proto(op_type=IDENTITY, input=[source], output=[output])
        _write_header(save, residue, proto, "")
        if residue is None:
            self._context.require("", None)
        else:
            proto.attribute.extend(attribute.proto for attribute in residue.attributes)

    def _write_opaque(
        self, node: OpaqueNode, residue: NodeResidue | None, proto: NodeProto
    ) -> tuple[Values, Values]:
        _refuse_predicate(node)
        proto.op_type = node.op
        _write_header(node, residue, proto, node.domain)
        self._context.version_for(node.domain, node.op, None)
        write_opaque_attributes(node, residue, proto, self._write_body)
        return node._inputs, node._results

    def _write_typed(
        self, node: Node, residue: NodeResidue | None, proto: NodeProto
    ) -> tuple[Values, Values]:
        inputs, members, results = exported_fields(node)
        definition = node.definition
        versioned = self._context.versioned(definition)
        proto.op_type = definition.op
        _write_header(node, residue, proto, definition.domain)
        if (overload := self._context.overloads.get(node)) is not None:
            proto.ClearField("overload")
            proto.MergeFrom(NodeProto(overload=overload or None))
        operands, outputs = wire_values(node, versioned, inputs, results)
        stored = None if residue is None else residue.attributes
        is_changed = versioned.is_custom and not is_as_loaded(node)
        if is_changed and stored:
            stored = _without_layout(versioned, stored)
        if stored or members:
            write_members(versioned, members, stored, proto, self._write_body)
        if is_changed:
            layout = Layout(
                _variadic_lengths(versioned.inputs, inputs),
                _variadic_lengths(versioned.results, results),
                [None if value is None else value.type for value in outputs],
            )
            _write_layout(node, layout, proto)
        if versioned.is_custom:
            _write_names(node, self._names, operands, is_changed, proto)
        else:
            _refuse_predicate(node)
        return operands, outputs


def _flatten(
    fields: Sequence[ValueDef], given: Fields, versioned: VersionedDef
) -> Values:
    flat: list[NodeValue | None] = []
    for field in fields:
        value = given.get(field.name)
        if field.since is not None or field.until is not None:
            if not field.exists_at(versioned.version):
                if value:
                    raise _no_such_field(field.name, versioned)
                continue
            if value is None and not field.optional:
                raise GraphError(
                    f"{field.name} is required at version {versioned.version}"
                )
        if field.variadic:
            flat += cast(Values, value or ())
        else:
            flat.append(cast("NodeValue | None", value))
    return flat


def wire_values(
    node: Node, versioned: VersionedDef, inputs: Fields, results: Fields
) -> tuple[Values, Values]:
    """The operands and the results, each in their order on the wire."""
    definition = node.definition
    if versioned.is_flat:
        # No field is variadic, so none holds a tuple.
        operands = cast(Values, list(map(inputs.get, versioned.input_names)))
        outputs = cast(Values, list(map(results.get, versioned.result_names)))
    else:
        operands = _flatten(definition.inputs, inputs, versioned)
        outputs = _flatten(definition.results, results, versioned)
    if definition.extra_results:
        outputs = [*outputs, *node._results[sum(result_lengths(node)) :]]
    return operands, outputs


def _fit_blanks(names: list[str], count: int) -> None:
    """Adds or drops blank names at the end, to come as near to `count` as may be."""
    while len(names) > count and not names[-1]:
        names.pop()
    names += [""] * (count - len(names))


def _trim_blanks(definition: NodeDef, inputs: list[str], outputs: list[str]) -> None:
    """Drops a new node's last blank names, but for those of a variadic field."""
    trimmable = []
    if not definition.has_variadic_inputs:
        trimmable.append(inputs)
    if not definition.has_variadic_results:
        trimmable.append(outputs)
    for names in trimmable:
        _fit_blanks(names, 0)
    if trimmable and not inputs and not outputs:
        # The checker wants an input or an output, and a blank one will do.
        trimmable[0].append("")


def _restore_blanks(
    definition: NodeDef, residue: NodeResidue, inputs: list[str], outputs: list[str]
) -> None:
    """Ends the lists with the blanks that the file had, but for a variadic input's."""
    if len(inputs) != residue.input_count and not definition.has_variadic_inputs:
        _fit_blanks(inputs, residue.input_count)
    if len(outputs) != residue.output_count:
        _fit_blanks(outputs, residue.output_count)


def _blank_unread(outputs: list[str], results: Values, residue: NodeResidue) -> None:
    """Blanks the results that the file left blank, while nothing reads or names them."""
    for position, value in enumerate(results):
        if value is None or value._name is not None or value._uses:
            continue
        if value.index in residue.blank_results:
            outputs[position] = ""


def _write_header(
    node: Node, residue: NodeResidue | None, proto: NodeProto, domain: str | None
) -> None:
    """Writes what every node has besides its operands and attributes."""
    name, loaded_metadata = node._name, None
    if residue is not None:
        loaded_metadata = residue.metadata
        if residue.rest:
            proto.MergeFromString(residue.rest)
        if residue.renamed and name == residue.renamed[1]:
            name = residue.renamed[0]
    else:
        if domain:
            proto.domain = domain
        if doc := residue_of(node, DocResidue):
            proto.doc_string = doc.text
    if name:
        proto.name = name
    metadata = metadata_of(node)
    if metadata != loaded_metadata:
        del proto.metadata_props[:]
        for key, value in (metadata or {}).items():
            proto.metadata_props.add(key=str(key), value=str(value))


def _follow_sharding(node: NodeProto, residue: NodeResidue) -> None:
    """Renames the values in sharding specs, which stay with their slots of the node."""
    slots = [
        *zip(residue.inputs, node.input, strict=False),
        *zip(residue.outputs or (), node.output, strict=False),
    ]
    new_names = dict.fromkeys([*residue.inputs, *(residue.outputs or ())], "")
    new_names.update(reversed(slots))
    for configuration in node.device_configurations:
        specs = configuration.sharding_spec
        for index in reversed(range(len(specs))):
            name = new_names.get(specs[index].tensor_name)
            if name:
                specs[index].tensor_name = name
            elif name is not None:
                del specs[index]


def _no_such_field(name: str, versioned: VersionedDef) -> GraphError:
    """The error for a field that has a value, in a version that lacks the field."""
    return GraphError(
        f"{name} does not exist at version {versioned.version} "
        f"of the domain '{versioned.definition.domain}'"
    )


def _holds_bodies(value: object) -> bool:
    if isinstance(value, list | tuple) and value:
        return isinstance(value[0], Function)
    return isinstance(value, Function)


def _write_bodies(
    attribute: AttributeProto, bodies: object, write_body: WriteBody
) -> None:
    if isinstance(bodies, Function):
        write_body(bodies, attribute.g)
        return
    for body in cast(Iterable[Function], bodies):
        write_body(body, attribute.graphs.add())


def _new_attribute(name: str, value: object) -> AttributeProto:
    """Returns an attribute for a value. One for bodies is still empty."""
    if isinstance(value, Function):
        return AttributeProto(name=name, type=AttributeProto.GRAPH)
    if _holds_bodies(value):
        return AttributeProto(name=name, type=AttributeProto.GRAPHS)
    return write_plain(name, value)


def write_opaque_attributes(
    node: OpaqueNode,
    residue: NodeResidue | None,
    proto: NodeProto,
    write_body: WriteBody,
) -> None:
    """Writes an opaque node's attributes. Loaded ones keep their bytes, but for bodies."""
    values = stored_attributes(node)
    if residue is None:
        proto.attribute.extend([_new_attribute(*item) for item in values.items()])
    else:
        proto.attribute.extend([stored.proto for stored in residue.attributes])
    if not node.bodies:
        return
    for attribute in proto.attribute:
        if _holds_bodies(values[attribute.name]):
            _write_bodies(attribute, values[attribute.name], write_body)


def _is_same(member: MemberDef, a: object, b: object) -> bool:
    if a is b or a is None or b is None:
        return a is b
    return member.key(a) == member.key(b)


def _member_attribute(
    member: MemberDef, value: object, old: StoredAttribute | None
) -> AttributeProto:
    """Returns a member's attribute: `old`, if that still holds. One for a body is empty."""
    is_body = member.type == "function"
    if old is not None and (is_body or _is_same(member, value, old.value)):
        return old.proto
    if is_body:
        return AttributeProto(name=member.name, type=AttributeProto.GRAPH)
    try:
        attribute = write_member(member, value)
    except (ValueError, TypeError) as error:
        raise GraphError(f"{member.name}: {error}") from None
    if old is not None and old.proto.doc_string and isinstance(member.type, str):
        attribute.doc_string = old.proto.doc_string
    return attribute


def _needs_attribute(
    member: MemberDef, value: object, versioned: VersionedDef, was_loaded: bool
) -> bool:
    """Whether to write a member that the file omitted. A loaded default stays omitted."""
    if value is None:
        raise GraphError(f"{member.name} is None, which would load as its default")
    is_default = _is_same(member, value, member.default)
    if member.name in versioned.members:
        return not (was_loaded and is_default)
    if not is_default:
        raise _no_such_field(member.name, versioned)
    return False


def write_members(
    versioned: VersionedDef,
    values: Mapping[str, object],
    stored: Sequence[StoredAttribute] | None,
    proto: NodeProto,
    write_body: WriteBody,
) -> None:
    """`stored` is None for a new node. Attributes that were loaded keep their places."""

    def write(member: MemberDef, value: object, old: StoredAttribute | None) -> None:
        proto.attribute.append(_member_attribute(member, value, old))
        if member.type == "function":
            _write_bodies(proto.attribute[-1], value, write_body)

    for name in versioned.required:
        if values.get(name) is None:
            raise GraphError(f"{name} is required at version {versioned.version}")
    written, was_loaded = set(), stored is not None
    for old in stored or ():
        if old.name not in versioned.members:
            if old.value is None:  # it was no member when it was loaded, either
                proto.attribute.append(old.proto)
        elif (value := values.get(old.name)) is not None:
            write(versioned.members[old.name], value, old)
            written.add(old.name)
    for member in versioned.definition.members:
        value = values.get(member.name, member.default)
        is_untouched = value is member.default and (was_loaded or value is None)
        if is_untouched or member.name in written:
            continue
        if _needs_attribute(member, value, versioned, was_loaded):
            write(member, value, None)


def _refuse_predicate(node: Node) -> None:
    """Raises GraphError if the node has a predicate, for which its format has no place."""
    if node.predicate is not None:
        raise GraphError("ONNX has no way to store its predicate")


def _without_layout(
    versioned: VersionedDef, stored: Sequence[StoredAttribute]
) -> tuple[StoredAttribute, ...]:
    """The loaded attributes that stay when the layout is written anew."""
    definition, members = versioned.definition, versioned.members
    owns = codec_of(definition.dialect).owns
    return tuple(a for a in stored if a.name in members or not owns(definition, a.name))


def _variadic_lengths(
    fields: Sequence[ValueDef], given: Mapping[str, FieldValue]
) -> dict[str, int]:
    """The length of each variadic field among `fields`, by its name."""
    return {f.name: len(cast(Sized, given[f.name])) for f in fields if f.variadic}


def _write_layout(node: Node, layout: Layout, proto: NodeProto) -> None:
    """Adds the attributes from which `layout` can be read back."""
    needs_types = any(adds_to_definition(v) for v in node._results if v is not None)
    plain = codec_of(node.definition.dialect).write_layout(node, layout, needs_types)
    proto.attribute.extend([write_plain(name, value) for name, value in plain.items()])


def _set_attribute(proto: NodeProto, name: str, value: object, may_add: bool) -> None:
    """Sets or removes an attribute. It keeps its place, and its bytes if it is unchanged."""
    for index, attribute in enumerate(proto.attribute):
        if attribute.name != name:
            continue
        if value is None:
            del proto.attribute[index]
        elif read_plain(attribute) != value:
            attribute.CopyFrom(write_plain(name, value))
        return
    if may_add and value is not None:
        proto.attribute.append(write_plain(name, value))


def _write_names(
    node: Node,
    names: ValueNames,
    operands: Sequence[NodeValue | None],
    is_changed: bool,
    proto: NodeProto,
) -> None:
    """Writes the attributes in which a codec names values."""
    codec, residue = codec_of(node.definition.dialect), residue_of(node, NodeResidue)
    is_rewired = residue is None or residue.inputs != tuple(names[v] for v in operands)
    if is_changed or is_rewired:
        for name, value in codec.write_names(node, names.__getitem__).items():
            _set_attribute(proto, name, value, may_add=is_changed)
    if codec.predicate_attribute is None:
        _refuse_predicate(node)
    elif node.predicate is not None or (residue and residue.has_predicate):
        predicate = names[node.predicate] or None
        _set_attribute(proto, codec.predicate_attribute, predicate, may_add=True)


def _rename_in_training(info: TrainingInfoProto, new_names: Mapping[str, str]) -> None:
    for entry in (*info.initialization_binding, *info.update_binding):
        entry.key = new_names.get(entry.key, entry.key)
    for entry in info.update_binding:
        entry.value = new_names.get(entry.value, entry.value)
    for graph in with_bodies([info.algorithm]):
        for node in graph.node:
            node.input[:] = [new_names.get(name, name) for name in node.input]
        for output in graph.output:
            output.name = new_names.get(output.name, output.name)


def _write_training(
    node: Node, residue: TrainingResidue, names: Sequence[str], model: ModelProto
) -> None:
    """Writes back the training info that the node holds, with its inputs' new `names`."""
    updates_storage = all(isinstance(v.node, Storage) for v in written_inputs(node))
    if "" in names or not updates_storage:
        raise GraphError("a value that training reads or updates is no longer there")
    pairs = zip(residue.inputs, names, strict=True)
    new_names = {old: new for old, new in pairs if old != new}
    if clashes := names_of_training(residue.infos) & set(new_names.values()):
        raise GraphError(f"a training graph also has a value called '{min(clashes)}'")
    for info in residue.infos:
        model.training_info.append(info)
        if new_names:
            _rename_in_training(model.training_info[-1], new_names)
