"""Takes large weights out of protobuf's wire format as spans, and puts them back.

A message is a row of fields. Each starts with a tag, and one that holds bytes or another
message goes on with its length. So the weights can be found without reading them.
"""

from __future__ import annotations

import os
import re
import stat
import sys
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from google.protobuf.message import Message
from onnx import TensorProto

from ._external import is_external, is_weight, least_bytes
from ._spans import MARK, SMALLEST_SPAN, OpenFile, Span, span_for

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
        for field in _fields(self._file, start, end, SMALLEST_SPAN):
            inner = _ROUTES[kind].get(field.number)
            if inner is not None and depth < _DEEPEST:
                data = self.message(inner, field.start, field.end, depth + 1)
                head = _head(field.number, len(data))
                parts += self._read(start, field.head), head, data
                start = field.end
        return b"".join([*parts, self._read(start, end)])

    def _tensor(self, start: int, end: int) -> bytes:
        for field in _fields(self._file, start, end, SMALLEST_SPAN):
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
                parts.append(span := span_for(key))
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
