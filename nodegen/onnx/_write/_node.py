"""Writes one node as a NodeProto, through its generated exporter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from onnx import AttributeProto, NodeProto

from ...graph import Function, GraphError, MemberDef, Node, NodeValue, OpaqueNode
from ...graph._internal import (
    UNKNOWN,
    ValueDef,
    exported_fields,
    result_lengths,
    rule_type,
)
from .. import _attributes
from .._codec import Layout, codec_of
from .._residue import NodeResidue, StoredAttribute, residue_of, signature
from .._versions import Shape

if TYPE_CHECKING:
    from ._graph import GraphWriter


def _missing_at(shape: Shape) -> str:
    return f"does not exist at version {shape.version} of the domain '{shape.definition.domain}'"


def _flatten(
    fields: Sequence[ValueDef], given: Mapping[str, Any], shape: Shape
) -> list[Any]:
    flat: list[Any] = []
    for field in fields:
        value = given.get(field.name)
        if field.since is not None or field.until is not None:
            if not field.exists_at(shape.version):
                if value:
                    raise GraphError(f"{field.name} {_missing_at(shape)}")
                continue
            if value is None and not field.optional:
                raise GraphError(f"{field.name} is required at version {shape.version}")
        if field.variadic:
            flat += value or ()
        else:
            flat.append(value)
    return flat


def fit(names: list[str], count: int) -> list[str]:
    """Blank names at the end stay only as far as the file had them."""
    while len(names) > count and not names[-1]:
        names.pop()
    return names if len(names) >= count else names + [""] * (count - len(names))


def refuse_predicate(node: Node) -> None:
    """For a node whose format has no place for one."""
    if node._extra is not None and node._extra.predicate is not None:
        raise GraphError("ONNX has no way to store its predicate")


def start_node(
    node: Node, residue: NodeResidue | None, proto: NodeProto, domain: str | None
) -> None:
    """Writes what every node has besides its operands and attributes."""
    name = node._name
    if residue is None:
        if domain:
            proto.domain = domain
    else:
        if residue.rest:
            proto.MergeFromString(residue.rest)
        if residue.renamed and name == residue.renamed[1]:
            name = residue.renamed[0]
    if name:
        proto.name = name
    extra = node._extra
    if extra is None:
        return
    if (extra.metadata or None) != (residue and residue.metadata):
        del proto.metadata_props[:]
        for key, value in (extra.metadata or {}).items():
            proto.metadata_props.add(key=str(key), value=str(value))


def _write_bodies(graph: GraphWriter, attribute: AttributeProto, bodies: Any) -> None:
    if isinstance(bodies, Function):
        graph.write_body(bodies, attribute.g)
    else:
        for body in bodies:
            graph.write_body(body, attribute.graphs.add())


def _holds_bodies(value: Any) -> bool:
    first = value[0] if isinstance(value, list | tuple) and value else value
    return isinstance(first, Function)


def write_opaque(
    graph: GraphWriter, node: OpaqueNode, residue: NodeResidue | None, proto: NodeProto
) -> tuple[Sequence[Any], Sequence[Any]]:
    refuse_predicate(node)
    proto.op_type = node.op
    start_node(node, residue, proto, node.domain)
    graph.model.version_for(node.domain, node.op, None)
    stored = [a.proto for a in residue.attributes] if residue else []
    for name, value in () if residue else node._attributes.items():
        type = (
            AttributeProto.GRAPH
            if isinstance(value, Function)
            else AttributeProto.GRAPHS
        )
        is_graph = _holds_bodies(value)
        stored.append(
            AttributeProto(name=name, type=type)
            if is_graph
            else _attributes.write_plain(name, value)
        )
    proto.attribute.extend(stored)
    for attribute in proto.attribute if node.bodies else ():
        if _holds_bodies(value := node._attributes[attribute.name]):
            _write_bodies(graph, attribute, value)
    return node._inputs, node._results


def _is_same(member: MemberDef, a: Any, b: Any) -> bool:
    return a is b or (
        a is not None and b is not None and member.key(a) == member.key(b)
    )


def _write_member(
    graph: GraphWriter,
    member: MemberDef,
    value: Any,
    old: StoredAttribute | None,
    proto: NodeProto,
) -> None:
    if member.type == "function":
        proto.attribute.append(
            old.proto
            if old
            else AttributeProto(name=member.name, type=AttributeProto.GRAPH)
        )
        _write_bodies(graph, proto.attribute[-1], value)
    elif old is not None and _is_same(member, value, old.value):
        proto.attribute.append(old.proto)
    else:
        try:
            attribute = _attributes.write_member(member, value)
        except (ValueError, TypeError) as error:
            raise GraphError(f"{member.name}: {error}") from None
        if old is not None and old.proto.doc_string and isinstance(member.type, str):
            attribute.doc_string = old.proto.doc_string
        proto.attribute.append(attribute)


def _write_members(
    graph: GraphWriter,
    shape: Shape,
    values: dict[str, Any],
    stored: Sequence[StoredAttribute] | None,
    proto: NodeProto,
) -> None:
    """Attributes that were loaded keep their places; an omitted default stays omitted."""
    for name in shape.required:
        if values.get(name) is None:
            raise GraphError(f"{name} is required at version {shape.version}")
    written = set()
    for old in stored or ():
        member = shape.members.get(old.name)
        if member is None:
            if old.value is None:  # it was no member when it was loaded, either
                proto.attribute.append(old.proto)
        elif (value := values.get(old.name)) is not None:
            if value is old.value:
                proto.attribute.append(old.proto)
            else:
                _write_member(graph, member, value, old, proto)
            written.add(old.name)
    for member in shape.definition.members:
        value = values.get(member.name, member.default)
        if (
            value is member.default and (value is None or stored is not None)
        ) or member.name in written:
            continue
        if value is None:
            raise GraphError(f"{member.name} is None, which would load as its default")
        is_default = _is_same(member, value, member.default)
        if member.name not in shape.members:
            if not is_default:
                raise GraphError(f"{member.name} {_missing_at(shape)}")
        elif stored is None or not is_default:
            _write_member(graph, member, value, None, proto)


def _rules_give_types(node: Node) -> bool:
    """Whether importing the node without stored types would give it those it has."""
    fields = node.definition.results
    if node.definition.has_variadic_results or len(node._results) != len(fields):
        return all(
            result is None or result._type == UNKNOWN for result in node._results
        )
    try:
        return all(
            result is None or result._type == (rule_type(node, index) or UNKNOWN)
            for index, result in enumerate(node._results)
        )
    except GraphError:
        return False


def _layout_attributes(
    node: Node,
    shape: Shape,
    inputs: Mapping[str, Any],
    results: Mapping[str, Any],
    flat: Sequence[Any],
) -> list[AttributeProto]:
    layout = Layout(
        {
            field.name: len(inputs[field.name])
            for field in shape.inputs
            if field.variadic
        },
        {
            field.name: len(results[field.name])
            for field in shape.results
            if field.variadic
        },
        [value and value.type for value in flat],
    )
    assert shape.definition.dialect is not None
    plain = codec_of(shape.definition.dialect).write_layout(
        node, layout, not _rules_give_types(node)
    )
    return [_attributes.write_plain(name, value) for name, value in plain.items()]


def _set_attribute(proto: NodeProto, name: str, value: object, may_add: bool) -> None:
    """An attribute keeps its place, and its bytes if its value is the same."""
    for index, attribute in enumerate(proto.attribute):
        if attribute.name != name:
            continue
        if value is None:
            del proto.attribute[index]
        elif _attributes.read_plain(attribute) != value:
            attribute.CopyFrom(_attributes.write_plain(name, value))
        return
    if may_add and value is not None:
        proto.attribute.append(_attributes.write_plain(name, value))


def _write_names(
    graph: GraphWriter,
    node: Node,
    operands: Sequence[NodeValue | None],
    is_changed: bool,
    proto: NodeProto,
) -> None:
    """Writes the attributes in which a codec names values."""
    assert node.definition.dialect is not None
    codec, names = codec_of(node.definition.dialect), graph.names
    residue = residue_of(node, NodeResidue)
    is_rewired = residue is None or residue.inputs != tuple(names[v] for v in operands)
    if is_changed or is_rewired:
        for name, value in codec.write_names(node, names.__getitem__).items():
            _set_attribute(proto, name, value, may_add=is_changed)
    if codec.predicate_attribute is None:
        refuse_predicate(node)
    elif node.predicate is not None or (residue and residue.has_predicate):
        predicate = names[node.predicate] or None
        _set_attribute(proto, codec.predicate_attribute, predicate, may_add=True)


def write_typed(
    graph: GraphWriter, node: Node, residue: NodeResidue | None, proto: NodeProto
) -> tuple[Sequence[Any], Sequence[Any]]:
    """Gives the node's inputs and outputs, in their order on the wire."""
    inputs, members, results = exported_fields(node)
    definition = node.definition
    shape = graph.model.shape_of(definition)
    proto.op_type = definition.op
    start_node(node, residue, proto, definition.domain)
    if (overload := graph.model.functions.overloads.get(node)) is not None:
        proto.ClearField("overload")
        proto.MergeFrom(NodeProto(overload=overload or None))
    if shape.is_flat:
        operands = list(map(inputs.get, shape.input_names))
        outputs = list(map(results.get, shape.result_names))
    else:
        operands = _flatten(definition.inputs, inputs, shape)
        outputs = _flatten(definition.results, results, shape)
    if definition.extra_results:
        outputs += node._results[sum(result_lengths(node)) :]
    stored = residue and residue.attributes
    is_changed = shape.is_custom and (
        residue is None or residue.signature != signature(node)
    )
    if is_changed and stored and definition.dialect:
        codec = codec_of(definition.dialect)
        stored = tuple(
            a
            for a in stored
            if a.name in shape.members or not codec.owns(definition, a.name)
        )
    if stored or members:
        _write_members(graph, shape, members, stored, proto)
    if is_changed:
        proto.attribute.extend(
            _layout_attributes(node, shape, inputs, results, outputs)
        )
    if shape.is_custom:
        _write_names(graph, node, operands, is_changed, proto)
    else:
        refuse_predicate(node)
    return operands, outputs
