"""Large inline weights, kept outside protobuf, which would copy them at every step.

Such a tensor has no `raw_data`, but a *token*: a mark and the key of a `Span`. A span lives
as long as a payload or a residue holds it, and no token reaches a file or a user.

The token is the tensor's `uint64_data`. That field is written next after `raw_data`, so
one can take the other's place, and looking at it copies nothing.
"""

from __future__ import annotations

import gc
import itertools
import os
import re
import stat
import sys
import weakref
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from google.protobuf.message import Message
from onnx import TensorProto

from ..graph import GraphError
from ..graph._internal import CHUNK
from ..graph.abi import Array
from ._external import is_external, is_weight, least_bytes

_SMALLEST_SPAN = 2**14  # bytes
# With their top bits set, the two numbers of every token are equally long on the wire.
MARK, _TOP_BIT = 0xD3A7_51C9_0E6B_F248, 2**63
_SPANS: weakref.WeakValueDictionary[int, Span] = weakref.WeakValueDictionary()
_MANY_FILES = 64
_OPENED = itertools.count(1)

_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_HEAD = 20  # bytes of a tag and a length
_DEEPEST = 100  # protobuf's own limit
# The fields that lead to weights, by their numbers in onnx.proto.
_ROUTES = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph"},
}
_RAW_DATA, _UINT64_DATA = 9, 11
_TOKEN_SIZE = 20


class OpenFile:
    """A model's file. It is kept open, so its data outlives a deletion or a replacement."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self._descriptor = path.absolute(), os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)
        self._loaded = os.fstat(self._descriptor)
        # A module has cycles, and descriptors may run out before it is collected.
        if self._descriptor > _MANY_FILES and next(_OPENED) % _MANY_FILES == 0:
            gc.collect()

    def is_at_path(self) -> bool:
        """Whether its path still leads to it."""
        try:
            return os.path.samestat(self.path.stat(), self._loaded)
        except OSError:
            return False

    def check(self) -> None:
        """Raises GraphError if something has written to the file."""
        now, old = os.fstat(self._descriptor), self._loaded
        is_same = (now.st_size, now.st_mtime_ns) == (old.st_size, old.st_mtime_ns)
        # `cp -p` sets the time back. It cannot set ctime, but links and moves do.
        is_touched = now.st_ctime_ns != old.st_ctime_ns and now.st_nlink == old.st_nlink
        if not is_same or (is_touched and self.is_at_path()):
            raise GraphError(
                f"{self.path} has changed since it was loaded lazily; load it again"
            )

    def read(self, offset: int, length: int) -> bytes:
        """Returns bytes as they were at the load, or raises GraphError."""
        data: bytes = os.pread(self._descriptor, length, offset)  # type: ignore[attr-defined, unused-ignore]
        self.check()
        if 0 < len(data) < length:
            return data + self.read(offset + len(data), length - len(data))
        return data


class Span:
    """The bytes of one tensor, at an offset within a file or else in memory."""

    def __init__(
        self,
        source: OpenFile | bytes | Array,
        length: int,
        offset: int = 0,
        key: int | None = None,
    ) -> None:
        self.source, self.offset, self.length = source, offset, length
        self.key = key or int.from_bytes(os.urandom(8)) | _TOP_BIT
        _SPANS[self.key] = self

    def read(self) -> bytes | memoryview:
        """Returns all the bytes, without a copy if they are in memory and in order."""
        if isinstance(self.source, OpenFile):
            return self.source.read(self.offset, self.length)
        if isinstance(self.source, bytes):
            return self.source
        return self.source.ravel().view("u1").data

    def chunks(self) -> Iterator[bytes]:
        """Yields the bytes, a CHUNK at a time."""
        starts = range(0, self.length, CHUNK)
        if isinstance(self.source, OpenFile):
            for start in starts:
                size = min(CHUNK, self.length - start)
                yield self.source.read(self.offset + start, size)
        else:
            data = self.read()
            for start in starts:
                yield bytes(data[start : start + CHUNK])

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return unpickled_span, (self.key, bytes(self.read()))


def unpickled_span(key: int, data: bytes) -> Span:
    """Returns the one span with this key, which now needs no file."""
    span = _SPANS.get(key) or Span(data, len(data), key=key)
    span.source, span.offset = data, 0
    return span


def _span_for(key: int) -> Span:
    """The span that a token with this key stands for."""
    span = _SPANS.get(key)
    if span is None:
        raise GraphError("a tensor refers to weights that are no longer loaded")
    return span


def has_token(tensor: TensorProto) -> bool:
    """Whether a token stands for the tensor's data."""
    numbers = tensor.uint64_data
    return len(numbers) == 2 and numbers[0] == MARK


def span_of(tensor: TensorProto) -> Span | None:
    """The span that has a tensor's data, if the tensor does not have that itself."""
    return _span_for(tensor.uint64_data[1]) if has_token(tensor) else None


def inline_span(tensor: TensorProto) -> None:
    """Gives a tensor its data in the place of a token, if it has one."""
    if span := span_of(tensor):
        tensor.raw_data = bytes(span.read())
        tensor.ClearField("uint64_data")


# On the wire, a message is a row of fields. Each starts with a tag, and one that holds bytes
# or another message goes on with its length. So the weights can be found without reading them.


class _Field(NamedTuple):
    """A field with a length: where its tag starts, and where its content starts and ends."""

    number: int
    head: int
    start: int
    end: int


def _varint(number: int) -> bytes:
    data = bytearray()
    while number > 127:
        data.append(number & 127 | 128)
        number >>= 7
    data.append(number)
    return bytes(data)


def _head(number: int, length: int) -> bytes:
    """The tag and the length that start a field."""
    return _varint(number << 3 | _SIZED) + _varint(length)


def _read_varint(data: bytes | memoryview, at: int) -> tuple[int, int]:
    """Returns a number, and the position after it."""
    number = shift = 0
    while (byte := data[at]) > 127:
        number |= (byte & 127) << shift
        shift += 7
        at += 1
    return number | byte << shift, at + 1


def _fields(file: BinaryIO, at: int, end: int, least: int) -> Iterator[_Field]:
    """Yields a message's fields of `least` bytes or more.

    It stops at whatever it cannot read, and leaves that for protobuf to judge.
    """
    with suppress(IndexError, KeyError):
        while end - at > least:
            file.seek(at)
            head = file.read(_LONGEST_HEAD)
            tag, used = _read_varint(head, 0)
            if tag & 7 == _SIZED:
                length, used = _read_varint(head, used)
                if least <= length <= end - at - used:
                    yield _Field(tag >> 3, at, at + used, at + used + length)
                at += used + length
            elif tag & 7 == _VARINT:
                at += _read_varint(head, used)[1]
            else:
                at += used + _FIXED_SIZES[tag & 7]


class _Scanner:
    """Reads a model's file with tokens for its weights. With a `source`, those stay there."""

    def __init__(self, file: BinaryIO, source: OpenFile | None) -> None:
        self._file, self._source = file, source
        self.spans: list[Span] = []

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        data = self._file.read(end - start)
        if len(data) < end - start:
            raise ValueError("it was cut short while it was read")
        return data

    def message(self, kind: str, start: int, end: int, depth: int = 0) -> bytes:
        if kind == "tensor":
            return self._tensor(start, end)
        parts: list[bytes] = []
        for field in _fields(self._file, start, end, _SMALLEST_SPAN):
            inner = _ROUTES[kind].get(field.number)
            if inner is not None and depth < _DEEPEST:
                data = self.message(inner, field.start, field.end, depth + 1)
                head = _head(field.number, len(data))
                parts += self._read(start, field.head), head, data
                start = field.end
        return b"".join([*parts, self._read(start, end)])

    def _tensor(self, start: int, end: int) -> bytes:
        for field in _fields(self._file, start, end, _SMALLEST_SPAN):
            if field.number != _RAW_DATA:
                continue
            before, after = self._read(start, field.head), self._read(field.end, end)
            length = field.end - field.start
            if not _is_plain_weight(TensorProto.FromString(before + after), length):
                break
            if self._source is None:
                span = Span(self._read(field.start, field.end), length)
            else:
                span = Span(self._source, length, field.start)
            self.spans.append(span)
            token = _varint(MARK) + _varint(span.key)
            return before + _head(_UINT64_DATA, _TOKEN_SIZE) + token + after
        return self._read(start, end)


def _is_plain_weight(rest: TensorProto, length: int) -> bool:
    """Whether a tensor with `length` bytes of raw data is sound, and no type depends on it."""
    if rest.HasField("raw_data") or rest.double_data or rest.uint64_data:
        return False
    return is_weight(rest) and not is_external(rest) and least_bytes(rest) == length


def read_with_tokens(path: Path, lazy: bool) -> tuple[bytes, list[Span]]:
    """Returns a model's bytes with tokens for its weights, and the spans of those tokens."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return file.read(), []
        # Windows cannot replace a file that is open.
        is_kept_open = lazy and sys.platform != "win32"
        scanner = _Scanner(
            file, OpenFile(path, file.fileno()) if is_kept_open else None
        )
        return scanner.message("model", 0, status.st_size), scanner.spans


class Spliced:
    """A serialised message in which each token gives way to its span."""

    def __init__(self, data: bytes) -> None:
        self._data, self._file = memoryview(data), BytesIO(data)
        self._tokens = [m.start() for m in re.finditer(re.escape(_varint(MARK)), data)]
        self._parts: list[bytes | memoryview | Span] = []
        self.size = self._add(0, len(data))

    def _has_token(self, start: int, end: int) -> bool:
        return bisect_left(self._tokens, start) < bisect_left(self._tokens, end)

    def _add(self, start: int, end: int) -> int:
        """Adds the parts of a message. Returns their size."""
        parts, size = self._parts, 0
        for field in _fields(self._file, start, end, _TOKEN_SIZE):
            if not self._has_token(start, end):
                break
            if not self._has_token(field.start, field.end):
                continue
            parts += self._data[start : field.head], b""
            index = len(parts) - 1
            if field.end - field.start == _TOKEN_SIZE:
                key, _ = _read_varint(self._data, field.start + _TOKEN_SIZE // 2)
                parts.append(span := _span_for(key))
                number, length = _RAW_DATA, span.length
            else:
                number, length = field.number, self._add(field.start, field.end)
            head = parts[index] = _head(number, length)
            size += field.head - start + len(head) + length
            start = field.end
        parts.append(self._data[start:end])
        return size + end - start

    def chunks(self) -> Iterator[bytes | memoryview]:
        """Yields the message's bytes, and reads one span at a time."""
        for part in self._parts:
            if isinstance(part, Span):
                yield from part.chunks()
            else:
                yield part


def content_of(message: Message) -> bytes:
    """Returns a message's bytes with its weights, since equal ones have different tokens."""
    return b"".join(Spliced(message.SerializeToString()).chunks())
