"""The element kinds that ONNX's members give: by number, by name or by their data."""

from __future__ import annotations

from ..graph import ElemKind, GraphError, Node, NodeValue, Type
from ..graph._internal import Array, NotKnown, Payload, elem_kind_of
from ..graph.helpers import tensor

# In the order of TensorProto.DataType, from 1.
_NAMES = """
    float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
    complex64 complex128 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2
    float8_e5m2fnuz uint4 int4 float4_e2m1fn float8_e8m0fnu uint2 int2 float6_e2m3fn
    float6_e3m2fn
"""
_KINDS = dict(enumerate(map(ElemKind, _NAMES.split()), start=1))
_NUMBERS = {kind: number for number, kind in _KINDS.items()}
_PLAIN_KINDS = {
    "value_float": "float32",
    "value_int": "int64",
    "value_string": "string",
}


def numbered(number: int) -> ElemKind | None:
    """The kind with this number; None for one that a later ONNX may have."""
    if number < 1:
        raise GraphError(f"{number} is not the number of an element kind")
    return _KINDS.get(number)


def named(name: str) -> ElemKind | None:
    """The kind that the first Cast calls `name`, such as FLOAT."""
    spellings = {kind.name: kind for kind in _NUMBERS}
    return (spellings | {"FLOAT": _KINDS[1], "DOUBLE": _KINDS[11]}).get(name)


def number_of(value: NodeValue) -> int:
    """The number of a value's kind."""
    if value.elem_kind not in _NUMBERS:
        raise NotKnown
    return _NUMBERS[value.elem_kind]


def of_array(array: Array) -> ElemKind:
    """The kind of a member's array."""
    return elem_kind_of(array.dtype)


def constant(node: Node) -> Type:
    """The type of a Constant node's one member. A tensor's data is not read."""
    members = zip(node.definition.members, node._members, strict=True)
    given = [(field, data) for field, data in members if data is not None]
    if len(given) != 1:
        raise GraphError(f"a constant has one value, not {len(given)}")
    [(field, data)] = given
    if isinstance(data, Payload):
        return tensor(data.type.elem_kind, data.type.dims)
    kind = _PLAIN_KINDS[field.name.removesuffix("s")]
    if isinstance(data, tuple):
        return tensor(kind, [len(data)])
    return tensor(kind, [])


def quantised(zero_point: NodeValue | None, output_dtype: int) -> ElemKind | None:
    """The kind that QuantizeLinear gives."""
    if output_dtype:
        return numbered(output_dtype)
    if zero_point is None:
        return ElemKind.UINT8
    return zero_point.elem_kind
