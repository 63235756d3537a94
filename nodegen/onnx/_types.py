"""Types to and from TypeProto.

What ONNX cannot say of a tensor (quantisation, strides, some element kinds) travels as
JSON in the type's `denotation`, which runtimes ignore.
"""

from __future__ import annotations

import json

from onnx import TensorProto, TensorShapeProto, TypeProto, helper

from .._spec import storage_kind
from ..graph import (
    UNKNOWN,
    ElemKind,
    GraphError,
    MapType,
    OptionalType,
    SequenceType,
    SparseTensorType,
    TensorType,
    Type,
)
from ..graph.dims import Dim

_DETAILS = "nodegen:"
_CONTAINERS = (SequenceType, OptionalType, MapType)


def _kinds() -> dict[int, ElemKind]:
    known = {kind.value: kind for kind in ElemKind} | {"object": ElemKind.STRING}
    names = {
        n: helper.tensor_dtype_to_np_dtype(n).name
        for n in helper.get_all_tensor_dtypes()
    }
    return {number: known[name] for number, name in names.items() if name in known}


KINDS = _kinds()
# By the spelling that schemas and onnxruntime have, such as `tensor(float)`.
TENSOR_KINDS = {
    f"tensor({TensorProto.DataType.Name(number).lower()})": kind
    for number, kind in KINDS.items()
}
_NUMBERS = {kind: number for number, kind in KINDS.items()}


def data_type(kind: ElemKind | None) -> int:
    """ONNX's number for how the kind is stored. Raises GraphError if it has none."""
    if kind is None:
        return TensorProto.UNDEFINED
    if storage_kind(kind) not in _NUMBERS:
        raise GraphError(f"the installed onnx has no element type for {kind.value}")
    return _NUMBERS[storage_kind(kind)]


def _read_dim(dim: TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    return dim.dim_param or None


def _read_dims(tensor: TypeProto.Tensor | TypeProto.SparseTensor) -> list[Dim] | None:
    if not tensor.HasField("shape"):
        return None
    return [_read_dim(dim) for dim in tensor.shape.dim]


def has_details(proto: TypeProto) -> bool:
    """Whether the denotation holds what `details_of` gave."""
    return proto.denotation.startswith(_DETAILS)


def _read_tensor_type(proto: TypeProto) -> TensorType:
    tensor = proto.tensor_type
    kind, dims = KINDS.get(tensor.elem_type), _read_dims(tensor)
    if not has_details(proto):
        return TensorType(kind, dims)
    try:
        details = json.loads(proto.denotation.removeprefix(_DETAILS))
        if "elem_kind" in details:
            kind = ElemKind(details.pop("elem_kind"))
        return TensorType(kind, dims, **details)
    except (ValueError, TypeError, AttributeError) as error:
        raise GraphError(
            f"cannot read the type {proto.denotation!r}: {error}"
        ) from None


def read_type(proto: TypeProto) -> Type:
    """Returns the type that a proto describes, or UNKNOWN if nodegen has no class for it."""
    match proto.WhichOneof("value"):
        case "tensor_type":
            return _read_tensor_type(proto)
        case "sparse_tensor_type":
            sparse = proto.sparse_tensor_type
            return SparseTensorType(KINDS.get(sparse.elem_type), _read_dims(sparse))
        case "sequence_type":
            return SequenceType(read_type(proto.sequence_type.elem_type))
        case "optional_type":
            return OptionalType(read_type(proto.optional_type.elem_type))
        case "map_type" if proto.map_type.key_type in KINDS:
            return MapType(
                KINDS[proto.map_type.key_type], read_type(proto.map_type.value_type)
            )
    return UNKNOWN


class TypeCache:
    """Reads each different type only once, since a file declares the same few many times."""

    def __init__(self) -> None:
        self._types: dict[bytes, Type] = {}

    def read(self, proto: TypeProto) -> Type:
        """Returns what `read_type` does."""
        key = proto.SerializeToString()
        if key not in self._types:
            self._types[key] = read_type(proto)
        return self._types[key]


def _write_shape(type: Type, tensor: TypeProto.Tensor | TypeProto.SparseTensor) -> None:
    tensor.elem_type = data_type(type.elem_kind)
    if type.dims is None:
        return
    tensor.shape.SetInParent()
    for dim in type.dims:
        if isinstance(dim, int):
            tensor.shape.dim.add(dim_value=dim)
        else:
            tensor.shape.dim.add(dim_param=dim)


def details_of(type: Type) -> dict[str, object]:
    """Returns the parts of a type that ONNX has no field for."""
    if not isinstance(type, TensorType):
        return {}
    details: dict[str, object] = {}
    if type.elem_kind and storage_kind(type.elem_kind) is not type.elem_kind:
        details["elem_kind"] = type.elem_kind.value
    details.update(scale=type.scale, offset=type.offset, strides=type.strides)
    return {key: value for key, value in details.items() if value is not None}


def write_type(type: Type, proto: TypeProto) -> None:
    """Writes a type into `proto`. An unknown one leaves it as it is."""
    match type:
        case TensorType():
            _write_shape(type, proto.tensor_type)
            if details := details_of(type):
                proto.denotation = _DETAILS + json.dumps(details)
        case SparseTensorType():
            _write_shape(type, proto.sparse_tensor_type)
        case SequenceType():
            proto.sequence_type.SetInParent()
            write_type(type.element, proto.sequence_type.elem_type)
        case OptionalType():
            proto.optional_type.SetInParent()
            write_type(type.element, proto.optional_type.elem_type)
        case MapType():
            proto.map_type.key_type = data_type(type.key)
            write_type(type.element, proto.map_type.value_type)


def type_proto(type: Type) -> TypeProto:
    """Returns a new proto for a type."""
    proto = TypeProto()
    write_type(type, proto)
    return proto


def is_complete(type: Type) -> bool:
    """Whether a value can be declared with it: ONNX requires an element type."""
    if isinstance(type, _CONTAINERS):
        return is_complete(type.element)
    return type.elem_kind is not None


def is_list_of_sizes(type: Type) -> bool:
    """Whether this is the type of an int64 vector whose length is a number."""
    is_vector = type.elem_kind is ElemKind.INT64 and type.rank == 1
    return is_vector and isinstance(type.dims[0], int)
