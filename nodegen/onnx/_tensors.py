"""Payloads that keep a tensor as the file encoded it."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy
from onnx import SparseTensorProto, TensorProto, numpy_helper

from ..graph import GraphError, TensorType, Type
from ..graph._internal import Array, Payload
from ._external import inline, is_external
from ._types import KINDS


def _decode(proto: TensorProto) -> Array:
    if is_external(proto):
        proto = deepcopy(proto)
        inline(proto)
    try:
        if proto.data_type != TensorProto.STRING:
            return numpy_helper.to_array(proto)
        texts = [item.decode(errors="surrogateescape") for item in proto.string_data]
        return numpy.array(texts, dtype=object).reshape(proto.dims)
    except (ValueError, TypeError, KeyError) as error:
        raise GraphError(f"tensor '{proto.name}' cannot be read: {error}") from None


def _encode(array: Array) -> TensorProto:
    if array.dtype.kind != "O":
        return numpy_helper.from_array(array)
    items = [
        s.encode(errors="surrogateescape") if isinstance(s, str) else s
        for s in array.flat
    ]
    return TensorProto(
        data_type=TensorProto.STRING, dims=array.shape, string_data=items
    )


class DensePayload(Payload):
    __slots__ = ("proto",)

    def __init__(self, proto: TensorProto, type: Type | None = None) -> None:
        self.proto = proto
        self.type = type or TensorType(KINDS.get(proto.data_type), proto.dims[:])
        self._array = None

    def _read(self) -> Array:
        return _decode(self.proto)


class SparsePayload(Payload):
    """Reads as the dense array."""

    __slots__ = ("proto",)

    def __init__(self, proto: SparseTensorProto) -> None:
        super().__init__(TensorType(KINDS.get(proto.values.data_type), proto.dims))
        self.proto = proto

    def _read(self) -> Array:
        values, indices = _decode(self.proto.values), _decode(self.proto.indices)
        dense = numpy.full(
            self.proto.dims, "" if values.dtype.kind == "O" else 0, values.dtype
        )
        try:
            if indices.ndim == 1:
                dense.flat[indices] = values
            else:
                dense[tuple(indices.T)] = values
        except (IndexError, ValueError) as error:
            raise GraphError(
                f"tensor '{self.proto.values.name}' cannot be read: {error}"
            ) from None
        return dense


def dense_proto(payload: Payload) -> TensorProto:
    """The payload's own proto if it has one, so copy it before any change."""
    return (
        payload.proto if isinstance(payload, DensePayload) else _encode(payload.array)
    )


def sparse_proto(payload: Payload) -> SparseTensorProto:
    if isinstance(payload, SparsePayload):
        return payload.proto
    array: Any = payload.array
    # By bits, so that -0.0 survives.
    bits = (
        array
        if array.dtype.kind == "O"
        else array.reshape(-1, 1).view("u1").any(axis=1)
    )
    indices = numpy.flatnonzero(bits).astype("int64")
    values = _encode(array.reshape(-1)[indices])
    return SparseTensorProto(values=values, indices=_encode(indices), dims=array.shape)
