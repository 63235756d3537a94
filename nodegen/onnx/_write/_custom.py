"""Writes the attributes that a codec adds to a custom node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from typing import cast

from onnx import NodeProto

from ...graph import GraphError, Node, NodeValue
from ...graph._internal import FieldValue, ValueDef, adds_to_definition
from .._attributes import read_plain, write_plain
from .._codec import CAPTURES, DEFAULT_CODEC, Codec, Layout, codec_of
from .._residue import NodeResidue, StoredAttribute, residue_of
from .._versions import Shape
from ._value_names import ValueNames


def _codec(node: Node) -> Codec:
    dialect = node.definition.dialect
    if dialect is None:
        return DEFAULT_CODEC
    return codec_of(dialect)


def refuse_predicate(node: Node) -> None:
    """For a node whose format has no place for one."""
    if node.predicate is not None:
        raise GraphError("ONNX has no way to store its predicate")


def without_layout(
    node: Node, shape: Shape, stored: Sequence[StoredAttribute]
) -> list[StoredAttribute]:
    """The loaded attributes that stay when the layout is written anew."""
    codec = _codec(node)
    return [
        old
        for old in stored
        if old.name in shape.members or not codec.owns(node.definition, old.name)
    ]


def variadic_lengths(
    fields: Sequence[ValueDef], given: Mapping[str, FieldValue]
) -> dict[str, int]:
    """The length of each variadic field among `fields`, by its name."""
    return {f.name: len(cast(Sized, given[f.name])) for f in fields if f.variadic}


def write_layout(node: Node, layout: Layout, proto: NodeProto) -> None:
    """Adds the attributes from which `layout` can be read back."""
    needs_types = any(adds_to_definition(v) for v in node._results if v is not None)
    plain = _codec(node).write_layout(node, layout, needs_types)
    proto.attribute.extend([write_plain(name, value) for name, value in plain.items()])


def _set_attribute(proto: NodeProto, name: str, value: object, may_add: bool) -> None:
    """An attribute keeps its place, and its bytes if its value is the same."""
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


def write_capture_count(count: int, proto: NodeProto) -> None:
    """Says how many of the last inputs are not the node's own."""
    _set_attribute(proto, CAPTURES, count or None, may_add=True)


def write_names(
    node: Node,
    names: ValueNames,
    operands: Sequence[NodeValue | None],
    is_changed: bool,
    proto: NodeProto,
) -> None:
    """Writes the attributes in which a codec names values."""
    codec, residue = _codec(node), residue_of(node, NodeResidue)
    is_rewired = residue is None or residue.inputs != tuple(names[v] for v in operands)
    if is_changed or is_rewired:
        for name, value in codec.write_names(node, names.__getitem__).items():
            _set_attribute(proto, name, value, may_add=is_changed)
    if codec.predicate_attribute is None:
        refuse_predicate(node)
    elif node.predicate is not None or (residue and residue.has_predicate):
        predicate = names[node.predicate] or None
        _set_attribute(proto, codec.predicate_attribute, predicate, may_add=True)
