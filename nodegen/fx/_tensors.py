"""Tensors and their types, between PyTorch and the graph. Memory is shared."""

from __future__ import annotations

import warnings
from typing import Any

import numpy
import torch
from torch.fx.node import Argument

from ..graph import Constant, ElemKind, GraphError, TensorType, Type
from ..graph._internal import (
    UNKNOWN,
    Array,
    NumberPayload,
    Payload,
    dtype_of,
    elem_kind_of,
)
from ._memory import Group

DTYPES = {
    kind: dtype
    for kind in ElemKind
    if isinstance(dtype := getattr(torch, kind.value, None), torch.dtype)
}
KINDS = {dtype: kind for kind, dtype in DTYPES.items()}
_NUMBER_TYPES: dict[type, Type] = {
    cls: TensorType(kind, ())
    for kind, classes in {
        ElemKind.BOOL: (bool, torch.SymBool),
        ElemKind.INT64: (int, torch.SymInt),
        ElemKind.FLOAT64: (float, torch.SymFloat),
        ElemKind.COMPLEX128: (complex,),
    }.items()
    for cls in classes
}
_BY_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32}


def to_numpy(tensor: torch.Tensor) -> Array:
    """The tensor's numbers, with its strides."""
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    if tensor.is_quantized:
        tensor = tensor.int_repr()
    if tensor.layout is not torch.strided:
        tensor = tensor.to_dense()
    try:
        return tensor.numpy()
    except TypeError:  # numpy has the dtype only through ml_dtypes
        bits = tensor.view(_BY_WIDTH[tensor.element_size()])
        array: Array = bits.numpy().view(dtype_of(KINDS[tensor.dtype]))
        return array


def _is_numpys_own(dtype: numpy.dtype[Any]) -> bool:
    """The others come from ml_dtypes, and reach PyTorch as bits."""
    return bool(dtype.type.__module__ == "numpy")


def _can_share(array: Array) -> bool:
    """Whether a tensor can describe the array's memory."""
    steps_fit = all(step >= 0 and step % array.itemsize == 0 for step in array.strides)
    return steps_fit and array.dtype.isnative and array.flags.aligned


def to_tensor(array: Array) -> torch.Tensor:
    """The array's numbers, with its strides; failing that, with its order of dims."""
    kind = elem_kind_of(array.dtype)
    if kind not in DTYPES:
        raise GraphError(f"PyTorch has no dtype for {kind.value}")
    if not _can_share(array):
        array = array.astype(dtype_of(kind), order="K")
    with warnings.catch_warnings():
        # It may be read-only; what is written is copied first.
        warnings.simplefilter("ignore")
        if _is_numpys_own(array.dtype):
            return torch.from_numpy(array)
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(DTYPES[kind])


class TensorPayload(Payload):
    __slots__ = ("tensor",)

    def __init__(self, tensor: torch.Tensor) -> None:
        super().__init__(TensorType(KINDS.get(tensor.dtype), tensor.shape))
        self.tensor = tensor

    def _read(self) -> Array:
        return to_numpy(self.tensor)

    def __reduce__(self) -> tuple[object, ...]:
        return GroupPayload, (Group([self.tensor]), 0)


class GroupPayload(TensorPayload):
    """One tensor of a group, with which it is pickled."""

    __slots__ = ("group", "index")

    def __init__(self, group: Group, index: int) -> None:
        super().__init__(group.tensors[index])
        self.group, self.index = group, index

    def __reduce__(self) -> tuple[object, ...]:
        return GroupPayload, (self.group, self.index)


def literal_payload(value: Any) -> NumberPayload:
    """For a number in a tensor's place, or for None or text among the outputs."""
    return NumberPayload(value, _NUMBER_TYPES.get(type(value), UNKNOWN))


def constant_content(constant: Constant) -> Any:
    """A tensor, or for a literal its Python value."""
    payload = constant._payload
    if isinstance(payload, NumberPayload):
        return payload.value
    return (
        payload.tensor
        if isinstance(payload, TensorPayload)
        else to_tensor(payload.array)
    )


def example_of(node: torch.fx.Node) -> Argument:
    """The node's example value, or None."""
    return node.meta.get("val")


class Types:
    """The types of example values. Printing a symbolic size is slow, so they are cached."""

    def __init__(self) -> None:
        self._known: dict[object, Type] = {}

    def of(self, example: Any) -> Type:
        if not isinstance(example, torch.Tensor):
            return _NUMBER_TYPES.get(type(example), UNKNOWN)
        shape = example.shape
        key = example.dtype, *[dim if type(dim) is int else dim.node._expr for dim in shape]  # type: ignore[attr-defined]
        if key not in self._known:
            self._known[key] = TensorType(
                KINDS.get(example.dtype), map(plain_dim, shape)
            )
        return self._known[key]


def plain_dim(dim: Any) -> int | str:
    text = str(dim)
    return int(text) if text.isdecimal() else text
