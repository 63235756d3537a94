"""Element types."""

from __future__ import annotations

from enum import Enum, auto


class ElemKind(Enum):
    """Every element type of ONNX, PyTorch and Glow. The value is the lower-case name."""

    @staticmethod
    def _generate_next_value_(
        name: str, start: int, count: int, last_values: list[str]
    ) -> str:
        return name.lower()

    BOOL = auto()
    STRING = auto()
    FLOAT16 = auto()
    BFLOAT16 = auto()
    FLOAT32 = auto()
    FLOAT64 = auto()
    FLOAT8_E4M3FN = auto()
    FLOAT8_E4M3FNUZ = auto()
    FLOAT8_E5M2 = auto()
    FLOAT8_E5M2FNUZ = auto()
    FLOAT8_E8M0FNU = auto()
    FLOAT6_E2M3FN = auto()
    FLOAT6_E3M2FN = auto()
    FLOAT4_E2M1FN = auto()
    FLOAT4_E2M1FN_X2 = auto()
    COMPLEX32 = auto()
    COMPLEX64 = auto()
    COMPLEX128 = auto()
    INT1 = auto()
    INT2 = auto()
    INT3 = auto()
    INT4 = auto()
    INT5 = auto()
    INT6 = auto()
    INT7 = auto()
    INT8 = auto()
    INT16 = auto()
    INT32 = auto()
    INT64 = auto()
    UINT1 = auto()
    UINT2 = auto()
    UINT3 = auto()
    UINT4 = auto()
    UINT5 = auto()
    UINT6 = auto()
    UINT7 = auto()
    UINT8 = auto()
    UINT16 = auto()
    UINT32 = auto()
    UINT64 = auto()
    BITS1X8 = auto()
    BITS2X4 = auto()
    BITS4X2 = auto()
    BITS8 = auto()
    BITS16 = auto()
    # Quantised: the tensor's type has the scale and offset.
    QINT8 = auto()
    QINT16 = auto()
    QINT32 = auto()
    QINT64 = auto()
    QUINT8 = auto()
    QUINT4X2 = auto()
    QUINT2X4 = auto()
    # Row-wise fused: each row ends in its own scale and offset.
    UINT8_FUSED = auto()
    UINT8_FUSED_FP16 = auto()
    UINT4_FUSED = auto()
    UINT4_FUSED_FP16 = auto()

    __hash__ = object.__hash__  # Enum's own is a slow call

    def __repr__(self) -> str:
        return f"ElemKind.{self.name}"


_BYTE_PACKED = (
    "float4_e2m1fn_x2 bits1x8 bits2x4 bits4x2 bits8 quint8 quint4x2 quint2x4 "
    "uint8_fused uint8_fused_fp16 uint4_fused uint4_fused_fp16"
)
_STORED_AS = {
    **{ElemKind(name): ElemKind.UINT8 for name in _BYTE_PACKED.split()},
    **{ElemKind(f"int{bits}"): ElemKind.INT8 for bits in (1, 3, 5, 6, 7)},
    **{ElemKind(f"uint{bits}"): ElemKind.UINT8 for bits in (1, 3, 5, 6, 7)},
    **{ElemKind(f"qint{bits}"): ElemKind(f"int{bits}") for bits in (8, 16, 32, 64)},
    ElemKind.BITS16: ElemKind.UINT16,
    ElemKind.COMPLEX32: ElemKind.UINT32,
}


def storage_kind(kind: ElemKind) -> ElemKind:
    """The kind whose arrays hold `kind`: itself, if numpy and ONNX can express it."""
    return _STORED_AS.get(kind, kind)


def is_real(kind: ElemKind) -> bool:
    """Whether `kind` is a floating-point kind."""
    return "float" in kind.value
