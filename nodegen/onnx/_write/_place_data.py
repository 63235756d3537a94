"""Puts a model's external data where its file will find it.

A data file that exists is never changed, so every model that names it stays loadable.
"""

from __future__ import annotations

import filecmp
import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from onnx import ModelProto, TensorProto

from ..._files import Stage
from ..._folders import real_path
from ...graph import GraphError
from .._external import (
    drop_origin,
    extent,
    is_external,
    is_reachable,
    least_bytes,
    origin,
)
from .._protos import all_tensors

INLINE_LIMIT = 2**31 - 2**26  # protobuf's 2 GiB, less room for the graph
_SMALLEST_SPILLED = 1024
_ALIGNMENT = 4096
_LARGEST_PADDING = 2**16  # that onnx's own writer puts before a tensor


def spilled_tensors(proto: ModelProto) -> list[TensorProto]:
    """The inline tensors that must go to a file, for protobuf to hold the rest."""
    raw = [tensor for tensor in all_tensors(proto) if tensor.HasField("raw_data")]
    if sum(map(least_bytes, raw)) <= INLINE_LIMIT:
        return []
    return [tensor for tensor in raw if least_bytes(tensor) >= _SMALLEST_SPILLED]


def _has_same_bytes(a: Path, b: Path) -> bool:
    filecmp.clear_cache()
    return a.samefile(b) or filecmp.cmp(a, b, shallow=False)


def _set_entries(tensor: TensorProto, **entries: object) -> None:
    for entry in tensor.external_data:
        if entry.key in entries:
            entry.value = str(entries.pop(entry.key))
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))


def _holds_only(file: Path, tensors: Sequence[TensorProto]) -> bool:
    """Whether the file has nothing but these tensors, and zeros that align them."""
    spans = sorted(extent(tensor)[2:] for tensor in tensors)
    reached = 0
    with file.open("rb") as stream:
        for offset, length in [*spans, (file.stat().st_size, 0)]:
            gap = max(offset - reached, 0)
            stream.seek(reached)
            if gap > _LARGEST_PADDING or stream.read(gap) != bytes(gap):
                return False
            reached = max(reached, offset + length)
    return True


class DataPlacer:
    """Stages the data files of the model that is about to be written to `path`.

    A whole model may go on naming a file of which it no longer needs all. A part must
    not, since it could be handed over only with the rest of the weights.
    """

    def __init__(self, path: Path, stage: Stage, is_whole: bool) -> None:
        self._path, self._stage, self._is_whole = path, stage, is_whole
        # Written through a link, the model has two names, and must load by both.
        self._names = [real_path(path)]
        if real_path(path.parent) != self._names[0].parent:
            self._names.append(path)
        self._taken = {real_path(path)}

    def place(self, proto: ModelProto, external: Sequence[TensorProto]) -> None:
        """Data files keep their names and layout, unless they hold other data too."""
        by_file = defaultdict(list)
        for tensor in external:
            location, file, _, _ = extent(tensor)
            by_file[location, file].append(tensor)
        to_pack = []
        for (location, file), tensors in by_file.items():
            is_in_place = self._is_in_place(location, file, origin(tensors[0]))
            if not ((is_in_place and self._is_whole) or _holds_only(file, tensors)):
                to_pack += tensors
            elif is_in_place:
                self._point(tensors, location)
            else:
                self._point(tensors, self._publish(file, location))
        to_pack += spilled_tensors(proto)
        if to_pack:
            self._pack(to_pack)

    def _is_in_place(self, location: str, file: Path, source: Path) -> bool:
        names = self._names
        if real_path(source) == names[0]:
            # The name behind a link in a hub's cache has never been loadable.
            names = [self._path]
        return all(
            is_reachable(location, name)
            and real_path(name.parent / location) == real_path(file)
            for name in names
        )

    @staticmethod
    def _point(tensors: Sequence[TensorProto], location: str) -> None:
        for tensor in tensors:
            drop_origin(tensor)
            _set_entries(tensor, location=location)

    def _is_usable(self, location: str, source: Path) -> bool:
        """Whether, for each of the model's names, it is free or has this very data."""
        for name in self._names:
            file = name.parent / location
            if real_path(file) in self._taken or not is_reachable(location, name):
                return False
            if os.path.lexists(file):
                if not (file.is_file() and _has_same_bytes(source, file)):
                    return False
            elif any(p.exists() and not p.is_dir() for p in file.parents):
                return False
        return True

    def _location_for(self, source: Path, wanted: str) -> str:
        if self._is_usable(wanted, source):
            return wanted
        with source.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        location = f"{Path(wanted).name}.{digest}"
        numbers = count(1)
        while not self._is_usable(location, source):
            location = f"{Path(wanted).name}.{digest}.{next(numbers)}"
        return location

    def _publish(self, source: Path, wanted: str, is_staged: bool = False) -> str:
        """Gives the file's location, which has a suffix if other data has its name."""
        if self._path.exists() and not self._path.is_file():
            raise GraphError("a model with external data needs a regular file")
        location = self._location_for(source, wanted)
        for name in self._names:
            target = name.parent / location
            if target.exists():
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            self._taken.add(real_path(target))
            if is_staged and name is self._names[0]:
                self._stage.schedule(source, target)
            else:
                shutil.copyfile(source, self._stage.path_for(target))
        return location

    def _pack(self, tensors: Sequence[TensorProto]) -> None:
        """Writes the data of `tensors` to one new file, a chunk at a time."""
        packed, spans = self._stage.temporary_for(self._path), []
        with packed.open("wb") as file:
            for tensor in tensors:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                start = file.tell()
                if is_external(tensor):
                    file.writelines(extent(tensor).chunks())
                else:
                    file.write(tensor.raw_data)
                spans.append((start, file.tell() - start))
        location = self._publish(packed, f"{self._path.name}.data", is_staged=True)
        for tensor, (offset, length) in zip(tensors, spans, strict=True):
            tensor.ClearField("raw_data")
            del tensor.external_data[:]
            tensor.data_location = TensorProto.EXTERNAL
            _set_entries(tensor, location=location, offset=offset, length=length)
