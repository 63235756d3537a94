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
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from onnx import TensorProto

from ..graph import GraphError
from ..graph._internal import CHUNK
from ..graph.abi import Array

SMALLEST_SPAN = 2**14  # bytes
# With their top bits set, the two numbers of every token are equally long on the wire.
MARK, _TOP_BIT = 0xD3A7_51C9_0E6B_F248, 2**63
_SPANS: weakref.WeakValueDictionary[int, Span] = weakref.WeakValueDictionary()
_MANY_FILES = 64
_OPENED = itertools.count(1)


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


def span_for(key: int) -> Span:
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
    return span_for(tensor.uint64_data[1]) if has_token(tensor) else None


def inline_span(tensor: TensorProto) -> None:
    """Gives a tensor its data in the place of a token, if it has one."""
    if span := span_of(tensor):
        tensor.raw_data = bytes(span.read())
        tensor.ClearField("uint64_data")
