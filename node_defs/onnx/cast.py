"""Casts and quantisation, and the numbers by which ONNX names element kinds."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from nodegen.graph import ElemKind, GraphError, NodeValue, Operand
from nodegen.graph.dims import NotKnown, Ratio
from nodegen.graph.queries import dtype_of
from nodegen_ops import onnx

from .elementwise import Real, each, is_real, truncated_div
from .operands import FLOATS, Number
from .opsets import Rules, for_each, has_one_element

if TYPE_CHECKING:
    import torch

    from nodegen.onnx import Site

# In the order of TensorProto.DataType, from 1.
_NAMES = """
    float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
    complex64 complex128 bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2
    float8_e5m2fnuz uint4 int4 float4_e2m1fn float8_e8m0fnu uint2 int2 float6_e2m3fn
    float6_e3m2fn
"""
_KINDS = dict(enumerate(map(ElemKind, _NAMES.split()), start=1))
NUMBERS = {kind: number for number, kind in _KINDS.items()}
FLOAT, UINT8, INT64, FLOAT16, DOUBLE = 1, 2, 7, 10, 11
# TensorProto's numbers for the bool, string and integer types.
_NOT_REAL = frozenset({2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 21, 22, 25, 26})
# Casts between these mean the same in every runtime.
_PLAIN_KINDS = {
    *(ElemKind(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    ElemKind.BOOL,
    *FLOATS,
}


# Types


def kind_of_number(number: int) -> ElemKind | None:
    """The kind with this number; None for one that a later ONNX may have."""
    if number < 1:
        raise GraphError(f"{number} is not the number of an element kind")
    return _KINDS.get(number)


def kind_of_name(name: str) -> ElemKind | None:
    """The kind that the first Cast calls `name`, such as FLOAT."""
    spellings = {kind.name: kind for kind in NUMBERS}
    return (spellings | {"FLOAT": _KINDS[FLOAT], "DOUBLE": _KINDS[DOUBLE]}).get(name)


def number_of(value: NodeValue) -> int:
    """The number of a value's kind."""
    if value.elem_kind not in NUMBERS:
        raise NotKnown
    return NUMBERS[value.elem_kind]


def quantised_kind(zero_point: NodeValue | None, output_dtype: int) -> ElemKind | None:
    """The kind that QuantizeLinear gives."""
    if output_dtype:
        return kind_of_number(output_dtype)
    if zero_point is None:
        return ElemKind.UINT8
    return zero_point.elem_kind


def cast_content(input: NodeValue, result: NodeValue) -> list[Real | None]:
    """The elements after Cast."""
    if result.elem_kind is ElemKind.BOOL:
        return each(bool, result, input)
    if is_real(result):
        return each(lambda item: item, result, input)
    return each(_toward_zero, result, input)


def _toward_zero(item: Real) -> Number:
    if isinstance(item, Ratio):
        return truncated_div(cast(Number, item.top), cast(Number, item.bottom))
    if isinstance(item, float):
        return int(item)
    return item


# Derivatives


def cast_grad(node: onnx.CastNode, grad: NodeValue) -> Operand | None:
    """No gradient passes a cast to a kind that is no real number."""
    if node.to in _NOT_REAL:
        return None
    return onnx.CastLikeNode(grad, node.input)


# Rules


def _holds(wide: ElemKind, narrow: ElemKind) -> bool:
    import numpy

    source, target = dtype_of(narrow), dtype_of(wide)
    # numpy calls int64 to float64 safe.
    if source.kind in "iu" and target.kind == "f" and source.itemsize == 8:
        return False
    return bool(numpy.can_cast(source, target, "safe"))


def may_skip_cast(first: NodeValue, middle: NodeValue, last: NodeValue) -> bool:
    """Whether casting `first` straight to the kind of `last` gives the same."""
    a, b, c = first.elem_kind, middle.elem_kind, last.elem_kind
    if a is None or b is None or c is None or not _PLAIN_KINDS.issuperset((a, b, c)):
        return False
    # An integer wraps round where a float is out of range.
    is_alike = a in FLOATS or b not in FLOATS or c in FLOATS or _holds(c, a)
    return _holds(b, a) and is_alike


# Kernels


def _torch_converted(input: torch.Tensor, dtype: torch.dtype | None) -> torch.Tensor:
    # ONNX has rules of its own for the floats of 8 bits and fewer.
    if dtype is None or "_" in str(dtype) or "int4" in str(dtype):
        raise NotImplementedError(f"Cast is not implemented for '{dtype}'")
    return input.to(dtype)


def torch_cast(input: torch.Tensor, *, to: int, **rounding: object) -> torch.Tensor:
    """Converts to the element kind with the number `to`."""
    import torch

    kind = kind_of_number(to)
    return _torch_converted(input, getattr(torch, kind.value, None) if kind else None)


def torch_cast_like(
    input: torch.Tensor, like: torch.Tensor, **rounding: object
) -> torch.Tensor:
    """Converts to the element kind of another tensor."""
    return _torch_converted(input, like.dtype)


# Opset changes


def _upgrade_cast_6(site: Site) -> None:
    """The type goes by its number now."""
    from onnx import TensorProto

    site.set("to", TensorProto.DataType.Value(site.text("to").upper()))


def _downgrade_cast_6(site: Site) -> None:
    """The type went by its name."""
    from onnx import TensorProto

    site.set("to", TensorProto.DataType.Name(site.get("to").i))


def _convert_cast_24(site: Site) -> None:
    """Infinity saturated to NaN in the FNUZ types; now it gives their largest number."""
    dtype = site.dtype(site.node.output[0])
    if (
        dtype is not None
        and dtype.name.endswith("fnuz")
        and site.integer("saturate", 1)
    ):
        raise GraphError(f"opset 24 changed how infinity saturates to {dtype}")


def _downgrade_quantization_13(site: Site) -> None:
    """There was one scale for the whole tensor."""
    if not has_one_element(site, 1):
        raise GraphError("opset 12 needs a scale that is known to be one number")
    site.drop("axis")


def _downgrade_quantize_21(site: Site) -> None:
    """Only the zero point could give the type."""
    if site.input(2) or site.integer("output_dtype", 0) == UINT8:
        site.drop("output_dtype")


UPGRADES: Rules = {
    ("Cast", 6): _upgrade_cast_6,
    **for_each(("Cast", "CastLike"), 24, _convert_cast_24),
}
DOWNGRADES: Rules = {
    ("Cast", 6): _downgrade_cast_6,
    **for_each(("Cast", "CastLike"), 24, _convert_cast_24),
    **for_each(("DequantizeLinear", "QuantizeLinear"), 13, _downgrade_quantization_13),
    ("QuantizeLinear", 21): _downgrade_quantize_21,
}
