"""One node as onnx can be asked about it: without its graph, and without weights."""

from __future__ import annotations

import math
from dataclasses import dataclass

from onnx import GraphProto, NodeProto, TensorProto, TypeProto

from .._kernels import known_array
from ..graph import Constant, Function, Node, NodeValue, OpaqueNode, Type
from ..graph._internal import (
    Aliases,
    Array,
    Payload,
    as_payload,
    exported_fields,
    payload_of,
    stored_attributes,
)
from ..graph.helpers import constant_value, is_constant
from ._attributes import write_plain
from ._outline import stand_in
from ._residue import NodeResidue, residue_of
from ._tensors import DensePayload, dense_proto
from ._types import data_type, write_type
from ._versions import canonical, shape_at
from ._write._members import MemberWriter, write_opaque_attributes
from ._write._node import Values, wire_values

_MOST_ELEMENTS = 1024  # no type depends on the data of a larger tensor


def _is_heavy(item: object) -> bool:
    if not isinstance(item, Payload):
        return False
    return item.is_external or math.prod(item.type.dims or ()) > _MOST_ELEMENTS


def _light(item: object) -> object:
    """A member, with only the type of any weight in it."""
    if not isinstance(item, Payload) or not _is_heavy(item):
        return item
    kind, dims = data_type(item.type.elem_kind), item.type.dims
    return DensePayload(stand_in(TensorProto(data_type=kind, dims=dims)))


def _data(value: NodeValue | None) -> Array | None:
    """The elements of a small operand, if they are all known numbers."""
    if value is None:
        return None
    if is_constant(value):
        held = value.node._members
        if isinstance(value.node, Constant):
            held = (payload_of(value.node),)
        if any(map(_is_heavy, held)):
            return None
        array: Array = constant_value(value)
        return array
    return known_array(value)


def _names(prefix: str, values: Values) -> list[str]:
    """Blanks at the end are left off, since onnx takes some of them for values."""
    names = [f"{prefix}{i}" if value else "" for i, value in enumerate(values)]
    while names and not names[-1]:
        names.pop()
    return names


@dataclass
class Question:
    """`inputs` and `results` are in their order on the wire, as in `proto`."""

    proto: NodeProto
    version: int
    inputs: Values
    results: Values
    aliases: Aliases

    def type_proto(self, type: Type) -> TypeProto:
        """With aliases for the names of its dims."""
        proto = TypeProto()
        write_type(self.aliases.hidden(type), proto)
        return proto

    def tensors(self) -> dict[str, TensorProto]:
        """The inputs whose elements are known, by name."""
        arrays = dict(zip(self.proto.input, map(_data, self.inputs), strict=False))
        return {
            name: dense_proto(as_payload(array))
            for name, array in arrays.items()
            if array is not None
        }

    def _write_body(self, body: Function, graph: GraphProto) -> None:
        """A graph without nodes, which declares what the body gives."""
        graph.name = "body"
        for index in range(len(body.inputs)):
            graph.input.add(name=f"parameter{index}")
        for index, output in enumerate(body.outputs):
            graph.output.add(name=f"result{index}", type=self.type_proto(output.type))

    def _write_opaque(self, node: OpaqueNode) -> None:
        self.proto.op_type, self.proto.domain = node.op, canonical(node.domain)
        self.inputs, self.results = node._inputs, node._results
        attributes = stored_attributes(node)
        if any(map(_is_heavy, attributes.values())):
            self.proto.attribute.extend(
                write_plain(name, _light(value)) for name, value in attributes.items()
            )
        else:
            residue = residue_of(node, NodeResidue)
            write_opaque_attributes(node, residue, self.proto, self._write_body)

    def _write_typed(self, node: Node) -> None:
        definition = node.definition
        self.proto.op_type = definition.op
        self.proto.domain = canonical(definition.domain or "")
        shape = shape_at(definition, self.version)
        inputs, members, results = exported_fields(node)
        self.inputs, self.results = wire_values(node, shape, inputs, results)
        light = {name: _light(value) for name, value in members.items()}
        # As for a loaded node, so that a default stays omitted.
        MemberWriter(self._write_body).write(shape, light, (), self.proto)

    @classmethod
    def about(cls, node: Node, version: int) -> Question:
        """Raises GraphError or ValueError if that version cannot express the node."""
        question = cls(NodeProto(), version, (), (), Aliases())
        if isinstance(node, OpaqueNode):
            question._write_opaque(node)
        else:
            question._write_typed(node)
        question.proto.input.extend(_names("input", question.inputs))
        question.proto.output.extend(_names("output", question.results))
        if (residue := residue_of(node, NodeResidue)) and residue.rest:
            question.proto.overload = NodeProto.FromString(residue.rest).overload
        return question
