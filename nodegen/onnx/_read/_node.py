"""Reads a node that has no definition, and keeps what any node's proto held."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import TypeAlias

from onnx import AttributeProto, GraphProto

from ...graph import Function, Node, NodeValue, OpaqueNode, Type
from ...graph._internal import ABSENT, UNKNOWN, is_declared, set_residue
from .._attributes import read_plain
from .._protos import holds_graphs
from .._residue import NodeResidue, StoredAttribute, declared_types, signature
from ._wire_node import WireNode

ReadBody: TypeAlias = Callable[[GraphProto], Function]
Inputs: TypeAlias = list[NodeValue | None]
# ABSENT for a blank output, and None where the file gives no type.
OutputTypes: TypeAlias = list[Type | None]
# In their order on the wire.
Results: TypeAlias = Sequence[NodeValue | None]


def take_bodies(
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
        return take_bodies(attribute, read_body)
    return read_plain(attribute)


def _opaque_type(type: Type | None) -> Type | None:
    if type is ABSENT:
        return None
    return type or UNKNOWN


def import_opaque(
    wire: WireNode, inputs: Inputs, types: OutputTypes, read_body: ReadBody
) -> tuple[Node, Results]:
    """The node for an operator that no dialect defines, and its results."""
    form = wire.form
    domain, op = form.op
    if form.values is None:
        form.values = {a.name: _opaque_value(a, read_body) for a in form.attributes}
    node = OpaqueNode(
        op,
        inputs,
        domain=domain,
        attributes=form.values,
        result_types=[_opaque_type(type) for type in types],
        name=wire.name or op.lower(),
    )
    return node, node._results


def _residue(node: Node, wire: WireNode, is_custom: bool) -> NodeResidue:
    form = wire.form
    renamed = None
    if node._name != wire.name:
        renamed = wire.name, node._name
    blank = [r.index for r in node._results if r is not None and r._name is None]
    attributes = form.stored
    if attributes is None:
        attributes = tuple(StoredAttribute(a.name, None, a) for a in form.attributes)
    return NodeResidue(
        rest=form.rest,
        renamed=renamed,
        input_count=len(wire.inputs),
        output_count=len(wire.outputs),
        blank_results=tuple(blank),
        attributes=attributes,
        types=declared_types(node),
        metadata=form.metadata,
        signature=signature(node) if is_custom else None,
        inputs=tuple(wire.inputs),
        outputs=tuple(wire.outputs),
        undefined=form.undefined,
        functions=form.functions,
    )


def _is_usual(node: Node, wire: WireNode) -> bool:
    """Whether only its input count tells a node's residue from others of its form."""
    results = node._results
    return (
        len(results) == len(wire.outputs) == 1
        and node._name == wire.name
        and wire.outputs[0] != ""
        and results[0] is not None
        and not is_declared(results[0])
        and not wire.form.is_sharded
    )


def keep_residue(
    node: Node, wire: WireNode, is_custom: bool, noted: Container[str] = ()
) -> None:
    """`noted` has the names of the values that other parts of the file refer to."""
    form = wire.form
    if form.metadata:
        node.metadata.update(form.metadata)
    if is_custom or not _is_usual(node, wire) or wire.outputs[0] in noted:
        set_residue(node, _residue(node, wire, is_custom))
        return
    count = len(wire.inputs)
    if count not in form.residues:
        residue = _residue(node, wire, is_custom)
        form.residues[count] = residue._replace(inputs=(), outputs=())
    set_residue(node, form.residues[count])
