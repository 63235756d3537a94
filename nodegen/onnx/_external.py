"""Where a tensor's external data lies."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeAlias

from onnx import TensorProto

from .._folders import real_path
from ..graph import GraphError

# While a tensor is in memory, its external_data has two more entries, which never reach
# a file: the model that its location is relative to, and its data file's state at load.
_ORIGIN, _STAMP = "nodegen.origin", "nodegen.stamp"
_MOST_KEPT = 1024  # elements; shapes are computed from small tensors alone
# The data files that one load or save has looked up, by origin and location.
Seen: TypeAlias = dict[tuple[str, str], tuple[Path, os.stat_result]]


class Extent(NamedTuple):
    """The bytes of a file that hold one tensor. `location` is the model's name for the file."""

    location: str
    file: Path
    offset: int
    length: int

    def chunks(self, size: int = 2**24) -> Iterator[bytes]:
        with self.file.open("rb") as stream:
            stream.seek(self.offset)
            for start in range(0, self.length, size):
                wanted = min(size, self.length - start)
                if len(chunk := stream.read(wanted)) < wanted:
                    raise GraphError(f"{self.file} was cut short while it was read")
                yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks(max(self.length, 1)))


def is_external(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def has_origin(tensor: TensorProto) -> bool:
    """Whether the tensor is tied to the model's file that its location is relative to."""
    return any(entry.key == _ORIGIN for entry in tensor.external_data)


def drop_origin(tensor: TensorProto) -> None:
    """Removes the entries that must not reach a file."""
    for index in reversed(range(len(tensor.external_data))):
        if tensor.external_data[index].key in (_ORIGIN, _STAMP):
            del tensor.external_data[index]


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def set_origin(
    tensor: TensorProto, model: Path | None, seen: Seen | None = None
) -> None:
    """Ties an external tensor to its model's file. Checks its data file."""
    drop_origin(tensor)
    if model is None:
        return
    name = os.fsencode(model).hex()
    tensor.external_data.add(key=_ORIGIN, value=name)
    seen = {} if seen is None else seen
    _, status = seen[name, extent(tensor, seen).location]
    tensor.external_data.add(key=_STAMP, value=_stamp(status))


def origin(tensor: TensorProto) -> Path:
    """The model that an external tensor was loaded from."""
    entry = next(entry for entry in tensor.external_data if entry.key == _ORIGIN)
    return Path(os.fsdecode(bytes.fromhex(entry.value)))


def is_reachable(location: str, model: Path) -> bool:
    """Whether `model` may name this location: it must stay in the model's folder.

    Links may also lead to the folder that the model links to, as in a hub's cache.
    """
    if PureWindowsPath(location).anchor or "\0" in location:
        return False
    if os.path.normpath(location).startswith(os.pardir + os.sep):
        return False
    homes = (real_path(model.parent), real_path(model).parent)
    return any(map(real_path(model.parent / location).is_relative_to, homes))


def _inside(location: str, model: Path, tensor: str) -> Path:
    file = model.parent / location
    if not is_reachable(location, model):
        raise GraphError(
            f"{tensor}: its external data {location!r} leaves the model's folder"
        )
    if not file.is_file():
        raise GraphError(f"{tensor}: its external data file {file} is missing")
    return file


def extent(tensor: TensorProto, seen: Seen | None = None) -> Extent:
    """Returns where an external tensor's data lies. Raises GraphError if it cannot be read."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    label, location = f"tensor '{tensor.name}'", entries.get("location", "")
    if _ORIGIN not in entries:
        raise GraphError(
            f"{label} is in {location!r}; load the model by its path to read it"
        )
    if not isinstance(location, str):
        raise GraphError(f"{label}: the name of its external data file is not UTF-8")
    seen = {} if seen is None else seen
    key = entries[_ORIGIN], location
    if key not in seen:
        file = _inside(location, origin(tensor), label)
        seen[key] = file, file.stat()
    file, status = seen[key]
    numbers = entries.get("offset", "0"), entries.get("length", "0")
    if not all(number.isascii() and number.isdigit() for number in numbers):
        raise GraphError(f"{label}: its external data has a bad offset or length")
    offset, length = int(numbers[0]), int(numbers[1]) or least_bytes(tensor)
    if entries.get(_STAMP) not in (None, _stamp(status)):
        raise GraphError(
            f"{label}: its external data file {file} has changed since the model was "
            "loaded; load the model again"
        )
    if offset + length > status.st_size:
        raise GraphError(f"{label}: its external data file {file} is truncated")
    return Extent(location, file, offset, length)


@cache
def bits_per_element(data_type: int) -> int:
    if data_type not in TensorProto.DataType.values():
        return 8
    name = TensorProto.DataType.Name(data_type)
    if bits := re.search(r"\d+", name):
        return int(bits[0])
    return {"FLOAT": 32, "DOUBLE": 64}.get(name, 8)


def least_bytes(tensor: TensorProto) -> int:
    """The size of a tensor's data, from its type and dims alone."""
    width = bits_per_element(tensor.data_type)
    return (math.prod(tensor.dims) * width + 7) // 8


def is_weight(tensor: TensorProto) -> bool:
    """Whether a tensor's data can be set aside: no type depends on it, and it is not text."""
    if tensor.data_type == TensorProto.STRING:
        return False
    if tensor.data_type == TensorProto.INT64 and len(tensor.dims) < 2:
        return False
    return math.prod(tensor.dims) > _MOST_KEPT


def point_at(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    """Makes a tensor external data, in the place of its own bytes or its token."""
    for field in ("raw_data", "uint64_data", "external_data"):
        tensor.ClearField(field)
    tensor.data_location = TensorProto.EXTERNAL
    entries = {"location": location, "offset": offset, "length": length}
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))


def inline(tensor: TensorProto) -> None:
    """Moves external data into the tensor, as `onnx.load` does."""
    tensor.raw_data = extent(tensor).read()
    tensor.data_location = TensorProto.DEFAULT
    del tensor.external_data[:]
