"""The table of element kinds."""

from __future__ import annotations

from enum import Enum
from typing import Self


class ElemKind(Enum):
    """The element types of tensors, covering ONNX, PyTorch and Glow.

    Each case's value is its name in lower case. A case equals its name, and hashes as
    its value does.
    """

    _value_: str
    _stored_as: str

    def __new__(cls, name: object, stored_as: object = None) -> Self:
        kind = object.__new__(cls)
        kind._value_, kind._stored_as = str(name), str(stored_as or name)
        return kind

    # A second name is the kind whose arrays hold one that numpy and ONNX lack.
    BOOL = "bool"
    STRING = "string"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    FLOAT8_E4M3FN = "float8_e4m3fn"
    FLOAT8_E4M3FNUZ = "float8_e4m3fnuz"
    FLOAT8_E5M2 = "float8_e5m2"
    FLOAT8_E5M2FNUZ = "float8_e5m2fnuz"
    FLOAT8_E8M0FNU = "float8_e8m0fnu"
    FLOAT6_E2M3FN = "float6_e2m3fn"
    FLOAT6_E3M2FN = "float6_e3m2fn"
    FLOAT4_E2M1FN = "float4_e2m1fn"
    FLOAT4_E2M1FN_X2 = "float4_e2m1fn_x2", "uint8"
    COMPLEX32 = "complex32", "uint32"
    COMPLEX64 = "complex64"
    COMPLEX128 = "complex128"
    INT1 = "int1", "int8"
    INT2 = "int2"
    INT3 = "int3", "int8"
    INT4 = "int4"
    INT5 = "int5", "int8"
    INT6 = "int6", "int8"
    INT7 = "int7", "int8"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    UINT1 = "uint1", "uint8"
    UINT2 = "uint2"
    UINT3 = "uint3", "uint8"
    UINT4 = "uint4"
    UINT5 = "uint5", "uint8"
    UINT6 = "uint6", "uint8"
    UINT7 = "uint7", "uint8"
    UINT8 = "uint8"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"
    BITS1X8 = "bits1x8", "uint8"
    BITS2X4 = "bits2x4", "uint8"
    BITS4X2 = "bits4x2", "uint8"
    BITS8 = "bits8", "uint8"
    BITS16 = "bits16", "uint16"
    # Quantised: the tensor's type has the scale and offset.
    QINT8 = "qint8", "int8"
    QINT16 = "qint16", "int16"
    QINT32 = "qint32", "int32"
    QINT64 = "qint64", "int64"
    QUINT8 = "quint8", "uint8"
    QUINT4X2 = "quint4x2", "uint8"
    QUINT2X4 = "quint2x4", "uint8"
    # Row-wise fused: each row ends in its own scale and offset.
    UINT8_FUSED = "uint8_fused", "uint8"
    UINT8_FUSED_FP16 = "uint8_fused_fp16", "uint8"
    UINT4_FUSED = "uint4_fused", "uint8"
    UINT4_FUSED_FP16 = "uint4_fused_fp16", "uint8"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return other.lower() == self._value_
        return self is other

    def __hash__(self) -> int:
        return hash(self._value_)

    def __repr__(self) -> str:
        return f"ElemKind.{self.name}"


_STORAGE_KINDS = {kind: ElemKind(kind._stored_as) for kind in ElemKind}


def storage_kind(kind: ElemKind) -> ElemKind:
    """The kind whose arrays hold `kind`: itself, if numpy and ONNX can express it."""
    return _STORAGE_KINDS.get(kind, kind)


def is_real(kind: ElemKind) -> bool:
    """Whether `kind` is a floating-point kind."""
    return "float" in kind._value_
