"""Members to and from attributes. Bodies are the graph reader's and writer's to handle."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy
from onnx import AttributeProto as Attribute
from onnx import TensorProto

from .._kernels import shortest_float32
from ..graph import ElemKind, MemberDef, NodeValue, Type
from ..graph._internal import Payload, as_payload
from ..graph.abi import UserType
from ._tensors import (
    DensePayload,
    SparsePayload,
    as_bytes,
    as_text,
    dense_proto,
    sparse_proto,
)
from ._types import read_type, type_proto

AttributeType: TypeAlias = "Attribute.AttributeType"
# What it takes depends on the member type.
Conversion: TypeAlias = Callable[[Any], object]


def _same(value: object) -> object:
    return value


def _fixed(value: object) -> object:
    if isinstance(value, NodeValue):
        raise ValueError(f"an attribute cannot hold the computed value {value!r}")
    return value


def _as_tensor(dtype: str | None) -> Callable[[object], TensorProto]:
    return lambda value: dense_proto(as_payload(numpy.array(_fixed(value), dtype)))


def _from_tensor(proto: TensorProto) -> object:
    return DensePayload(proto).array.tolist()


class _Wire(NamedTuple):
    """An attribute type and its field, with the conversions of one item."""

    type: AttributeType
    field: str
    read: Conversion = _same
    write: Conversion = _same
    is_list: bool = False

    def decode(self, attribute: Attribute) -> object:
        """Returns the value of an attribute of this type. A list gives a tuple."""
        stored = getattr(attribute, self.field)
        if self.is_list:
            return tuple(map(self.read, stored))
        return self.read(stored)

    def encode(self, name: str, value: Any) -> Attribute:
        """A new attribute of this type."""
        if self.is_list:
            fields: dict[str, Any] = {self.field: list(map(self.write, value))}
        else:
            fields = {self.field: self.write(value)}
        return Attribute(name=name, type=self.type, **fields)


_WIRES = {
    "bool": _Wire(Attribute.INT, "i", bool, int),
    "int": _Wire(Attribute.INT, "i"),
    "uint": _Wire(Attribute.INT, "i"),
    "size": _Wire(Attribute.INT, "i", write=_fixed),
    "float": _Wire(Attribute.FLOAT, "f", shortest_float32),
    "str": _Wire(Attribute.STRING, "s", as_text, as_bytes),
    "bytes": _Wire(Attribute.STRING, "s"),
    "elem_kind": _Wire(
        Attribute.STRING,
        "s",
        lambda s: ElemKind(as_text(s)),
        lambda k: as_bytes(k.value),
    ),
    "type": _Wire(Attribute.TYPE_PROTO, "tp", read_type, type_proto),
    "tensor": _Wire(
        Attribute.TENSOR, "t", DensePayload, lambda v: dense_proto(as_payload(v))
    ),
    "sparse_tensor": _Wire(
        Attribute.SPARSE_TENSOR, "sparse_tensor", SparsePayload, sparse_proto
    ),
    # ONNX has no attribute for 64-bit floats, but it has tensors of them.
    "double": _Wire(Attribute.TENSOR, "t", _from_tensor, _as_tensor("float64")),
    "doubles": _Wire(Attribute.TENSOR, "t", _from_tensor, _as_tensor("float64")),
    "scalar": _Wire(Attribute.TENSOR, "t", _from_tensor, _as_tensor(None)),
}
for _name, _type, _field in (
    *((name, Attribute.INTS, "ints") for name in ("bool", "int", "uint", "size")),
    ("float", Attribute.FLOATS, "floats"),
    ("str", Attribute.STRINGS, "strings"),
    ("type", Attribute.TYPE_PROTOS, "type_protos"),
    ("tensor", Attribute.TENSORS, "tensors"),
    ("scalar", Attribute.TENSORS, "tensors"),
    ("sparse_tensor", Attribute.SPARSE_TENSORS, "sparse_tensors"),
):
    _WIRES[f"{_name}s"] = _WIRES[_name]._replace(type=_type, field=_field, is_list=True)

_PLAIN = ("int", "float", "str", "type", "tensor", "sparse_tensor")
_NATURAL: dict[int, _Wire] = {
    _WIRES[name].type: _WIRES[name] for one in _PLAIN for name in (one, f"{one}s")
}
# Other writers use these for a member of the key's type.
_ALSO_READ = {
    "float": (Attribute.INT,),
    "floats": (Attribute.INTS,),
    "double": (Attribute.FLOAT, Attribute.INT),
    "doubles": (Attribute.FLOATS, Attribute.INTS),
    "scalar": (Attribute.FLOAT, Attribute.INT),
    "scalars": (Attribute.FLOATS, Attribute.INTS),
}


def attribute_type(attribute: Attribute) -> int:
    """Returns the attribute's type. Before IR version 2, only the field that is set shows it."""
    if attribute.type:
        return attribute.type
    fields = {field.name for field, _ in attribute.ListFields()}
    for type, wire in _NATURAL.items():
        if wire.field in fields:
            return type
    if "g" in fields:
        return Attribute.GRAPH
    if "graphs" in fields:
        return Attribute.GRAPHS
    return Attribute.UNDEFINED


def read_plain(attribute: Attribute) -> Any:
    """The value of an attribute that no definition describes."""
    wire = _NATURAL.get(attribute_type(attribute))
    if wire is None:
        return None
    return wire.decode(attribute)


def _plain_name(value: object) -> str:
    if isinstance(value, list | tuple):
        names = set(map(_plain_name, value)) or {"int"}
        if names == {"int", "float"}:
            return "floats"
        return f"{names.pop()}s"
    for classes, name in (
        (int | numpy.integer, "int"),
        (float | numpy.floating, "float"),
        (str | bytes, "str"),
        (Type, "type"),
        (SparsePayload, "sparse_tensor"),
        (Payload | numpy.ndarray, "tensor"),
    ):
        if isinstance(value, classes):
            return name
    raise ValueError(f"no attribute can hold {value!r}")


def write_plain(name: str, value: object) -> Attribute:
    """An attribute whose type follows from the value. Raises ValueError if none does."""
    if isinstance(value, bool):
        value = int(value)
    return _WIRES[_plain_name(value)].encode(name, value)


def _wrong_type(attribute: Attribute, expected: int) -> ValueError:
    found = Attribute.AttributeType.Name(attribute_type(attribute))
    wanted = Attribute.AttributeType.Name(expected)
    return ValueError(f"expected an attribute of type {wanted}, not {found}")


def _read_enum(member: MemberDef, attribute: Attribute) -> object:
    cases = list(member.type)
    value = read_plain(attribute)
    for number, case in enumerate(cases):
        if value == case.value or (type(value) is int and value == number):
            return case
    raise ValueError(f"{value!r} is none of {', '.join(case.value for case in cases)}")


def _user_function(type: UserType, role: str) -> Conversion:
    if role not in type.functions:
        raise ValueError(f"the type {type.name} has no '{role}' function")
    return type.functions[role]


def _read_user_type(type: UserType, attribute: Attribute) -> object:
    decode = _user_function(type, "decode")
    if attribute.doc_string == "bytes":
        return decode(attribute.s)
    value = read_plain(attribute)
    if attribute.doc_string == "json":
        value = json.loads(value)
    return decode(value)


def _write_user_type(type: UserType, name: str, value: object) -> Attribute:
    """Encodes a value. The doc string says which form `decode` must be given back."""
    encoded = _user_function(type, "encode")(value)
    if isinstance(encoded, str):
        return write_plain(name, encoded)
    if isinstance(encoded, bytes):
        attribute = write_plain(name, encoded)
        attribute.doc_string = "bytes"
    else:
        attribute = write_plain(name, json.dumps(encoded))
        attribute.doc_string = "json"
    return attribute


def read_member(member: MemberDef, attribute: Attribute) -> object:
    """Returns the member's value. Raises ValueError or TypeError if the attribute misfits."""
    if isinstance(member.type, UserType):
        return _read_user_type(member.type, attribute)
    if member.is_enum:
        return _read_enum(member, attribute)
    if member.type == "function":
        raise _wrong_type(attribute, Attribute.GRAPH)
    wire, found = _WIRES[member.type], attribute_type(attribute)
    if found == wire.type:
        return wire.decode(attribute)
    if found in _ALSO_READ.get(member.type, ()):
        return read_plain(attribute)
    raise _wrong_type(attribute, wire.type)


def write_member(member: MemberDef, value: object) -> Attribute:
    """Returns the member's attribute. Raises ValueError or TypeError if none can hold it."""
    if isinstance(member.type, UserType):
        return _write_user_type(member.type, member.name, value)
    if member.is_enum and member.by_number:
        return write_plain(member.name, list(member.type).index(value))
    if member.is_enum:
        return write_plain(member.name, member.type(value).value)
    return _WIRES[member.type].encode(member.name, value)
