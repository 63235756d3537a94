"""Writes one node as a NodeProto, through its generated exporter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias, cast

from onnx import GraphProto, NodeProto

from ...graph import GraphError, Node, NodeDef, NodeValue, OpaqueNode, SaveNode
from ...graph._internal import (
    FieldValue,
    ValueDef,
    exported_fields,
    metadata_of,
    result_lengths,
)
from .._codec import Layout
from .._protos import callee
from .._residue import (
    NodeResidue,
    StoredAttribute,
    TrainingResidue,
    is_as_loaded,
    residue_of,
)
from .._versions import IDENTITY, Shape
from ._context import Context
from ._custom import (
    refuse_predicate,
    variadic_lengths,
    without_layout,
    write_capture_count,
    write_layout,
    write_names,
)
from ._members import MemberWriter, WriteBody, no_such_field, write_opaque_attributes
from ._references import follow_sharding
from ._training import write_training

# The inputs or the outputs of a node, in their order on the wire.
Values: TypeAlias = Sequence[NodeValue | None]
Fields: TypeAlias = Mapping[str, FieldValue]


def _flatten(fields: Sequence[ValueDef], given: Fields, shape: Shape) -> Values:
    flat: list[NodeValue | None] = []
    for field in fields:
        value = given.get(field.name)
        if field.since is not None or field.until is not None:
            if not field.exists_at(shape.version):
                if value:
                    raise no_such_field(field.name, shape)
                continue
            if value is None and not field.optional:
                raise GraphError(f"{field.name} is required at version {shape.version}")
        if field.variadic:
            flat += cast(Values, value or ())
        else:
            flat.append(cast("NodeValue | None", value))
    return flat


def wire_values(
    node: Node, shape: Shape, inputs: Fields, results: Fields
) -> tuple[Values, Values]:
    """The operands and the results, each in their order on the wire."""
    definition = node.definition
    if shape.is_flat:
        # No field is variadic, so none holds a tuple.
        operands = cast(Values, list(map(inputs.get, shape.input_names)))
        outputs = cast(Values, list(map(results.get, shape.result_names)))
    else:
        operands = _flatten(definition.inputs, inputs, shape)
        outputs = _flatten(definition.results, results, shape)
    if definition.extra_results:
        outputs = [*outputs, *node._results[sum(result_lengths(node)) :]]
    return operands, outputs


def _fit(names: list[str], count: int) -> None:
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
        _fit(names, 0)
    if trimmable and not inputs and not outputs:
        # The checker wants an input or an output, and a blank one will do.
        trimmable[0].append("")


def _restore_blanks(
    definition: NodeDef, residue: NodeResidue, inputs: list[str], outputs: list[str]
) -> None:
    """Blanks at the end of a variadic input count; others stay as the file had them."""
    if len(inputs) != residue.input_count and not definition.has_variadic_inputs:
        _fit(inputs, residue.input_count)
    if len(outputs) != residue.output_count:
        _fit(outputs, residue.output_count)


def _blank_unread(outputs: list[str], results: Values, residue: NodeResidue) -> None:
    """A result that the file left blank stays so while nothing reads or names it."""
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
    elif domain:
        proto.domain = domain
    if name:
        proto.name = name
    metadata = metadata_of(node)
    if metadata != loaded_metadata:
        del proto.metadata_props[:]
        for key, value in (metadata or {}).items():
            proto.metadata_props.add(key=str(key), value=str(value))


class NodeWriter:
    """Appends nodes to one graph."""

    def __init__(
        self, context: Context, graph: GraphProto, write_body: WriteBody
    ) -> None:
        self._context, self._names = context, context.names
        self._add_proto = graph.node.add
        self._write_body = write_body
        self._members = MemberWriter(write_body)

    def write(self, node: Node) -> None:
        """Writes any node but a save. Raises GraphError for what ONNX cannot hold."""
        residue = residue_of(node, NodeResidue)
        if residue is None and (training := residue_of(node, TrainingResidue)):
            names = [self._names[value] for value in node.inputs]
            write_training(node, training, names, self._context.proto)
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
            _fit(inputs, len(operands))
            inputs += map(name_of, passed)
            write_capture_count(len(passed), proto)
        proto.input.extend(inputs)
        proto.output.extend(outputs)
        if residue is not None and residue.outputs and residue.rest:
            follow_sharding(proto, residue)

    def write_save(self, save: SaveNode, output: str) -> None:
        """A save needs a node only if its value has another name than `output`."""
        source = self._names[save.input]
        refuse_predicate(save)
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
        refuse_predicate(node)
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
        shape = self._context.shape_of(definition)
        proto.op_type = definition.op
        _write_header(node, residue, proto, definition.domain)
        if (overload := self._context.overloads.get(node)) is not None:
            proto.ClearField("overload")
            proto.MergeFrom(NodeProto(overload=overload or None))
        operands, outputs = wire_values(node, shape, inputs, results)
        stored: Sequence[StoredAttribute] | None = None
        if residue is not None:
            stored = residue.attributes
        is_changed = shape.is_custom and not is_as_loaded(node)
        if is_changed and stored:
            stored = without_layout(node, shape, stored)
        if stored or members:
            self._members.write(shape, members, stored, proto)
        if is_changed:
            layout = Layout(
                variadic_lengths(shape.inputs, inputs),
                variadic_lengths(shape.results, results),
                [None if value is None else value.type for value in outputs],
            )
            write_layout(node, layout, proto)
        if shape.is_custom:
            write_names(node, self._names, operands, is_changed, proto)
        else:
            refuse_predicate(node)
        return operands, outputs
