"""Payloads that keep a tensor as the file encoded it."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import numpy
from onnx import SparseTensorProto, TensorProto, helper, numpy_helper

from ..graph import GraphError, TensorType
from ..graph._internal import CHUNK, Payload
from ..graph.abi import Array
from ..graph.queries import elem_kind_of
from ._external import bits_per_element, extent, is_external, is_weight, least_bytes
from ._spans import MARK, OpenFile, Span, span_of
from ._types import KINDS, data_type


def as_text(data: bytes) -> str:
    """Decodes bytes. Those that are not UTF-8 come back unchanged from `as_bytes`."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str | bytes) -> bytes:
    """The inverse of `as_text`. Bytes stay as they are."""
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    return text


def _is_stored_as_in_memory(proto: TensorProto) -> bool:
    """Whether `raw_data` is just the bytes of the array, as it is not for packed kinds."""
    dtype = helper.tensor_dtype_to_np_dtype(proto.data_type)
    bits = bits_per_element(proto.data_type)
    return sys.byteorder == "little" and bits == 8 * dtype.itemsize


def _from_bytes(proto: TensorProto, data: bytes | memoryview) -> Array:
    """Decodes the data that a tensor has elsewhere, if possible without a copy."""
    if _is_stored_as_in_memory(proto):
        dtype = helper.tensor_dtype_to_np_dtype(proto.data_type)
        return numpy.frombuffer(data, dtype).reshape(proto.dims)
    whole = TensorProto(
        data_type=proto.data_type, dims=proto.dims, raw_data=bytes(data)
    )
    return numpy_helper.to_array(whole)


def _decode(proto: TensorProto) -> Array:
    elsewhere = extent(proto) if is_external(proto) else span_of(proto)
    data = None if elsewhere is None else elsewhere.read()
    try:
        if data is not None:
            return _from_bytes(proto, data)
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


def chunks_of(proto: TensorProto) -> Iterator[bytes]:
    """The bytes of `raw_data`, however the tensor is stored."""
    if is_external(proto):
        yield from extent(proto).chunks(CHUNK)
    elif proto.data_type == TensorProto.STRING:
        yield repr(_decode(proto).ravel().tolist()).encode()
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
        return chunks_of(self.proto)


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
        yield from chunks_of(self.proto.values)
        yield from chunks_of(self.proto.indices)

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


def dense_proto(payload: Payload, spans: list[Span] | None = None) -> TensorProto:
    """The payload's own proto if it has one, so copy it before any change.

    With `spans`, a new weight gets a token, whose span is added to them.
    """
    if isinstance(payload, DensePayload):
        return payload.proto
    array = payload.array
    if spans is None:
        return _encode(array)
    kind = data_type(elem_kind_of(array.dtype))
    proto = TensorProto(data_type=kind, dims=array.shape)
    if not is_weight(proto):
        return _encode(array)
    source = array if _is_stored_as_in_memory(proto) else _encode(array).raw_data
    spans.append(Span(source, least_bytes(proto)))
    proto.uint64_data.extend([MARK, spans[-1].key])
    return proto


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
