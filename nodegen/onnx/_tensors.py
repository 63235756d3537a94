"""Payloads that keep a tensor as the file encoded it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from copy import deepcopy
from math import prod

import numpy
from onnx import SparseTensorProto, TensorProto, helper, numpy_helper

from ..graph import GraphError, TensorType
from ..graph._internal import CHUNK, Payload
from ..graph.abi import Array
from ._external import extent, inline, is_external
from ._spans import OpenFile, Span, inline_span, span_of
from ._types import KINDS


def as_text(data: bytes) -> str:
    """Decodes bytes. Those that are not UTF-8 come back unchanged from `as_bytes`."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str | bytes) -> bytes:
    """The inverse of `as_text`. Bytes stay as they are."""
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    return text


def _span_array(proto: TensorProto, span: Span) -> Array:
    """Returns a view of the span's bytes, unless its elements are packed."""
    dtype = helper.tensor_dtype_to_np_dtype(proto.data_type)
    if prod(proto.dims) * dtype.itemsize == span.length and sys.byteorder == "little":
        return numpy.frombuffer(span.read(), dtype).reshape(proto.dims)
    proto = deepcopy(proto)
    inline_span(proto)
    return numpy_helper.to_array(proto)


def _decode(proto: TensorProto) -> Array:
    if is_external(proto):
        proto = deepcopy(proto)
        inline(proto)
    try:
        if span := span_of(proto):
            return _span_array(proto, span)
        if proto.data_type != TensorProto.STRING:
            return numpy_helper.to_array(proto)
        texts = [as_text(item) for item in proto.string_data]
        return numpy.array(texts, dtype=object).reshape(proto.dims)
    except (ValueError, TypeError, KeyError) as error:
        raise GraphError(f"tensor '{proto.name}' cannot be read: {error}") from None


def _encode(array: Array) -> TensorProto:
    if array.dtype.kind != "O":
        return numpy_helper.from_array(array)
    items = [as_bytes(item) for item in array.flat]
    return TensorProto(
        data_type=TensorProto.STRING, dims=array.shape, string_data=items
    )


def _chunks(proto: TensorProto) -> Iterator[bytes]:
    """The bytes of `raw_data`, however the tensor is stored."""
    if proto.data_type == TensorProto.STRING:
        yield repr(_decode(proto).ravel().tolist()).encode()
    elif is_external(proto):
        yield from extent(proto).chunks(CHUNK)
    elif span := span_of(proto):
        yield from span.chunks()
    else:
        data = proto.raw_data or _encode(_decode(proto)).raw_data
        for start in range(0, len(data), CHUNK):
            yield data[start : start + CHUNK]


class DensePayload(Payload):
    """Decodes its tensor when the array is first read, or each time if it is lazy."""

    __slots__ = ("_span", "proto")

    def __init__(self, proto: TensorProto) -> None:
        self.proto = proto
        self.type = TensorType(KINDS.get(proto.data_type), proto.dims[:])
        self._array = None
        self._span = span_of(proto)

    @property
    def is_external(self) -> bool:
        """Whether the data lies in a file of its own."""
        return is_external(self.proto)

    @property
    def array(self) -> Array:
        """The data, read-only."""
        span = getattr(self, "_span", None)  # a pickle of format 1 has none
        if span is None or not isinstance(span.source, OpenFile):
            return super().array
        array = self._read()
        array.flags.writeable = False
        return array

    def _read(self) -> Array:
        return _decode(self.proto)

    def chunks(self) -> Iterator[bytes]:
        """Yields the bytes as the file has them: elements of less than a byte are packed."""
        return _chunks(self.proto)


class SparsePayload(Payload):
    """A sparse tensor, which reads as the dense array."""

    __slots__ = ("proto",)

    def __init__(self, proto: SparseTensorProto) -> None:
        super().__init__(TensorType(KINDS.get(proto.values.data_type), proto.dims))
        self.proto = proto

    @property
    def is_dense(self) -> bool:
        """Whether every element is stored, which is never so."""
        return False

    @property
    def is_external(self) -> bool:
        """Whether the values or the indices lie in a file of their own."""
        return is_external(self.proto.values) or is_external(self.proto.indices)

    def chunks(self) -> Iterator[bytes]:
        """The values and then the indices, since the dense array may be huge."""
        yield from _chunks(self.proto.values)
        yield from _chunks(self.proto.indices)

    def _read(self) -> Array:
        values, indices = _decode(self.proto.values), _decode(self.proto.indices)
        zero = "" if values.dtype.kind == "O" else 0
        dense = numpy.full(self.proto.dims, zero, values.dtype)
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
    if isinstance(payload, DensePayload):
        return payload.proto
    return _encode(payload.array)


def _nonzero_indices(array: Array) -> Array:
    if array.dtype.kind == "O":
        return numpy.flatnonzero(array)
    # By bits, so that -0.0 survives.
    return numpy.flatnonzero(array.reshape(-1, 1).view("u1").any(axis=1))


def sparse_proto(payload: Payload) -> SparseTensorProto:
    """Returns the payload as a sparse tensor. That may be its own proto, as for `dense_proto`."""
    if isinstance(payload, SparsePayload):
        return payload.proto
    array = payload.array
    indices = _nonzero_indices(array).astype("int64")
    values = _encode(array.reshape(-1)[indices])
    return SparseTensorProto(values=values, indices=_encode(indices), dims=array.shape)
