"""Writes a node's members and bodies as attributes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias, cast

from onnx import AttributeProto, GraphProto, NodeProto

from ...graph import Function, GraphError, MemberDef, OpaqueNode
from ...graph._internal import stored_attributes
from .._attributes import write_member, write_plain
from .._residue import NodeResidue, StoredAttribute
from .._versions import Shape

WriteBody: TypeAlias = Callable[[Function, GraphProto], None]


def no_such_field(name: str, shape: Shape) -> GraphError:
    """The error for a field that has a value, in a version that lacks the field."""
    return GraphError(
        f"{name} does not exist at version {shape.version} "
        f"of the domain '{shape.definition.domain}'"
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
    """One for bodies is still empty."""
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
    """Those of a loaded node keep their bytes, but for the bodies."""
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
    if a is None or b is None:
        return a is b
    return a is b or member.key(a) == member.key(b)


def _attribute(
    member: MemberDef, value: object, old: StoredAttribute | None
) -> AttributeProto:
    """`old` is what the file had. An attribute for a body is still empty."""
    if member.type == "function":
        if old is None:
            return AttributeProto(name=member.name, type=AttributeProto.GRAPH)
        return old.proto
    if old is not None and _is_same(member, value, old.value):
        return old.proto
    try:
        attribute = write_member(member, value)
    except (ValueError, TypeError) as error:
        raise GraphError(f"{member.name}: {error}") from None
    if old is not None and old.proto.doc_string and isinstance(member.type, str):
        attribute.doc_string = old.proto.doc_string
    return attribute


def _needs_attribute(
    member: MemberDef, value: object, shape: Shape, was_loaded: bool
) -> bool:
    """For a member that the file did not spell out: a loaded default stays omitted."""
    if value is None:
        raise GraphError(f"{member.name} is None, which would load as its default")
    is_default = _is_same(member, value, member.default)
    if member.name in shape.members:
        return not (was_loaded and is_default)
    if not is_default:
        raise no_such_field(member.name, shape)
    return False


class MemberWriter:
    """Writes the members of typed nodes."""

    def __init__(self, write_body: WriteBody) -> None:
        self._write_body = write_body

    def write(
        self,
        shape: Shape,
        values: Mapping[str, object],
        stored: Sequence[StoredAttribute] | None,
        proto: NodeProto,
    ) -> None:
        """`stored` is None for a new node. Attributes that were loaded keep their places."""
        for name in shape.required:
            if values.get(name) is None:
                raise GraphError(f"{name} is required at version {shape.version}")
        written = self._write_loaded(shape, values, stored or (), proto)
        was_loaded = stored is not None
        for member in shape.definition.members:
            value = values.get(member.name, member.default)
            is_untouched = value is member.default and (was_loaded or value is None)
            if is_untouched or member.name in written:
                continue
            if _needs_attribute(member, value, shape, was_loaded):
                self._write_one(member, value, None, proto)

    def _write_loaded(
        self,
        shape: Shape,
        values: Mapping[str, object],
        stored: Sequence[StoredAttribute],
        proto: NodeProto,
    ) -> set[str]:
        """Gives the names of the members that it wrote."""
        written = set()
        for old in stored:
            member = shape.members.get(old.name)
            if member is None:
                if old.value is None:  # it was no member when it was loaded, either
                    proto.attribute.append(old.proto)
            elif (value := values.get(old.name)) is not None:
                if value is old.value:
                    proto.attribute.append(old.proto)
                else:
                    self._write_one(member, value, old, proto)
                written.add(old.name)
        return written

    def _write_one(
        self,
        member: MemberDef,
        value: object,
        old: StoredAttribute | None,
        proto: NodeProto,
    ) -> None:
        proto.attribute.append(_attribute(member, value, old))
        if member.type == "function":
            _write_bodies(proto.attribute[-1], value, self._write_body)
