"""Writes model files and their external data.

The model is replaced last, so a failure leaves the old one whole. A data file that
exists is never changed, so every model that names it stays loadable.
"""

from __future__ import annotations

import filecmp
import hashlib
import os
import shutil
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import count
from os import PathLike
from pathlib import Path

import onnx
from google.protobuf import json_format, text_format
from google.protobuf.message import EncodeError, Message
from onnx import ModelProto, TensorProto, ValueInfoProto, numpy_helper

from .._files import Stage
from .._folders import real_path
from ..graph import Function, GraphError, Module, nested_functions
from ..graph._internal import function_of
from ._external import (
    Extent,
    Seen,
    drop_origin,
    extent,
    has_origin,
    inline,
    is_external,
    is_reachable,
    least_bytes,
    origin,
    point_at,
    set_origin,
)
from ._protos import ONNX_SYNTAX, all_tensors, file_format, one_line
from ._residue import ModelResidue, data_files, is_whole, residue_of
from ._spans import Span, Spliced, has_token, inline_span, span_of
from ._tensors import chunks_of
from ._validate import export

INLINE_LIMIT = 2**31 - 2**26  # protobuf's 2 GiB, less room for the graph
_SMALLEST_SPILLED = 1024
_ALIGNMENT = 4096
_LARGEST_PADDING = 2**16  # that onnx's own writer puts before a tensor


def save(
    x: Function | Module, path: str | PathLike[str], *, functions: bool = False
) -> None:
    """Writes a function, or a module's `main`, to an ONNX file.

    The extension chooses between binary and text. A new or edited custom node with an
    expansion gets a local function. With `functions`, so does one that was loaded from
    a file without it.

    Raises GraphError, and changes no file, if the model would not be valid.
    """
    function = function_of(x)
    model, is_edited, new_spans = export(function, functions)
    try:
        write_file(model, function, Path(path), new_spans)
    except GraphError as error:
        raise GraphError(f"cannot write {path}: {error}") from None
    if functions:
        _warn_of_missing_functions(function, model)
    if is_edited:
        _warn_of_open_ranks(model, path)


def to_proto(x: Function | Module, *, functions: bool = False) -> ModelProto:
    """Returns a function, or a module's `main`, as a `ModelProto` that holds all its data.

    `functions` is as for `save`. Raises GraphError if the model would not be valid, or
    would pass 2 GB.
    """
    model = export(function_of(x), functions).model
    tensors, seen = list(all_tensors(model)), Seen()
    external = external_tensors(tensors)
    if sum(extent(tensor, seen).length for tensor in external) > INLINE_LIMIT:
        raise GraphError(
            "the model's weights pass protobuf's limit of 2 GB; use save()"
        )
    for tensor in external:
        inline(tensor)
    for tensor in tensors:
        inline_span(tensor)
    return model


def inline_spans(model: ModelProto) -> None:
    """Gives each tensor that has a token its data, for whatever reads the proto itself."""
    for tensor in all_tensors(model):
        inline_span(tensor)


def external_tensors(tensors: Iterable[TensorProto]) -> list[TensorProto]:
    """The tensors whose data lies in a file that is known."""
    return [t for t in tensors if is_external(t) and has_origin(t)]


def write_file(
    proto: ModelProto, function: Function, path: Path, new_spans: Sequence[Span] = ()
) -> None:
    """Writes what `ModelWriter` made of `function`, with its external data."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    residue = residue_of(function.module, ModelResidue)
    tensors, seen = list(all_tensors(proto)), Seen()
    spilled = spilled_tensors(tensors)
    if residue is not None and residue.has_external_data:
        # The data of a proto that was loaded without its path must lie beside this one.
        for tensor in tensors:
            if is_external(tensor) and not has_origin(tensor):
                set_origin(tensor, path.absolute(), seen)
        if not spilled and _is_regular(path):
            new = set(new_spans)
            spilled = [tensor for tensor in tensors if span_of(tensor) in new]
    external = [(tensor, extent(tensor, seen)) for tensor in external_tensors(tensors)]
    needed = {real_path(file) for file, _ in seen.values()}
    if real_path(path) in needed | data_files(function.module):
        raise GraphError("it holds the model's weights; choose another name")
    with Stage() as stage:
        _DataPlacer(path, stage, is_whole(function)).place(external, spilled)
        was_onnx_syntax = residue is not None and residue.is_onnx_syntax
        with stage.path_for(path).open("wb") as file:
            if (format := file_format(path)) == "protobuf":
                file.writelines(_serialised(proto).chunks())
            else:
                file.write(_as_text(proto, format, was_onnx_syntax))


def _lacks_rank(info: ValueInfoProto) -> bool:
    """Whether the checker would refuse this as an input or output of a model."""
    if info.type.HasField("tensor_type"):
        return not info.type.tensor_type.HasField("shape")
    return info.type.WhichOneof("value") is None


def _warn_of_open_ranks(model: ModelProto, path: str | PathLike[str]) -> None:
    infos = filter(_lacks_rank, (*model.graph.input, *model.graph.output))
    if names := ", ".join(repr(info.name) for info in infos):
        warnings.warn(
            f"{path} does not give the type and rank of {names}, since they are not "
            "known. onnxruntime accepts that, but onnx's checker does not",
            stacklevel=3,
        )


def _warn_of_missing_functions(function: Function, model: ModelProto) -> None:
    """Warns of custom nodes that only have a reference. A runtime may know any other."""
    defined = {(local.domain, local.name) for local in model.functions}
    names = []
    for definition in {n.definition for f in nested_functions(function) for n in f}:
        is_defined = (definition.domain, definition.op) in defined
        if definition.has_reference and definition.domain and not is_defined:
            names.append(definition.name)
    if names:
        warnings.warn(
            "a stock runtime needs a local function for each custom node, but these "
            f"have no `expand` to make one of: {', '.join(sorted(names))}",
            stacklevel=3,
        )


def _is_regular(path: Path) -> bool:
    """Whether the path is, or will be, a file beside which others can lie."""
    return path.is_file() or not path.exists()


def spilled_tensors(tensors: Iterable[TensorProto]) -> list[TensorProto]:
    """The inline tensors that must go to a file, for protobuf to hold the rest."""
    raw = [t for t in tensors if t.HasField("raw_data") or has_token(t)]
    if sum(map(least_bytes, raw)) <= INLINE_LIMIT:
        return []
    return [tensor for tensor in raw if least_bytes(tensor) >= _SMALLEST_SPILLED]


def _has_same_bytes(a: Path, b: Path) -> bool:
    filecmp.clear_cache()
    return a.samefile(b) or filecmp.cmp(a, b, shallow=False)


def _holds_only(file: Path, extents: Sequence[Extent]) -> bool:
    """Whether the file has nothing but these extents, and zeros that align them."""
    spans = sorted((extent.offset, extent.length) for extent in extents)
    reached = 0
    with file.open("rb") as stream:
        for offset, length in [*spans, (file.stat().st_size, 0)]:
            gap = max(offset - reached, 0)
            stream.seek(reached)
            if gap > _LARGEST_PADDING or stream.read(gap) != bytes(gap):
                return False
            reached = max(reached, offset + length)
    return True


class _DataPlacer:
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

    def place(
        self, external: list[tuple[TensorProto, Extent]], spilled: list[TensorProto]
    ) -> None:
        """Points the tensors at files, which keep their layout unless they hold other data too."""
        by_file = defaultdict(list)
        for tensor, place in external:
            by_file[place.location, place.file].append((tensor, place))
        to_pack: list[TensorProto] = []
        for (location, file), group in by_file.items():
            tensors, extents = zip(*group, strict=True)
            is_in_place = self._is_in_place(location, file, origin(tensors[0]))
            if not ((is_in_place and self._is_whole) or _holds_only(file, extents)):
                to_pack += tensors
            elif is_in_place:
                self._point(tensors, location)
            else:
                self._point(tensors, self._publish(file, location))
        if to_pack or spilled:
            self._pack(to_pack + spilled)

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
            for entry in tensor.external_data:
                if entry.key == "location":
                    entry.value = location

    def _is_usable(self, location: str, source: Path) -> bool:
        """Whether, beside each of the model's names, the location is free or has this data."""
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
        """Stages a data file. Returns its location, with a suffix if other data has its name."""
        if not _is_regular(self._path):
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
                file.writelines(chunks_of(tensor))
                spans.append((start, file.tell() - start))
        location = self._publish(packed, f"{self._path.name}.data", is_staged=True)
        for tensor, (offset, length) in zip(tensors, spans, strict=True):
            point_at(tensor, location, offset, length)


# onnx's printer and parser are C++, whose failures surface under several classes.
_FAILURES = (
    json_format.Error,
    text_format.Error,
    onnx.parser.ParseError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _drop_defaults(message: Message) -> None:
    """Clears fields at their defaults, which text does not tell from those that are not set."""
    for field, value in message.ListFields():
        if isinstance(value, Message):
            _drop_defaults(value)
        elif field.message_type is not None:
            for item in value:
                _drop_defaults(item)
        elif field.containing_oneof is None and not value:
            message.ClearField(field.name)


def _content(model: ModelProto) -> ModelProto:
    """A copy in which equal content has one spelling."""
    copy = deepcopy(model)
    for tensor in all_tensors(copy):
        if not is_external(tensor) and tensor.data_type != tensor.STRING:
            data = numpy_helper.from_array(numpy_helper.to_array(tensor)).raw_data
            tensor.ClearField(onnx.helper.tensor_dtype_to_field(tensor.data_type))
            tensor.raw_data = data
    _drop_defaults(copy)
    return copy


def _round_trip(model: ModelProto, format: str) -> tuple[bytes, ModelProto]:
    """The text, and the model that it loads as."""
    serializer = onnx.serialization.registry.get(format)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # onnx calls its own syntax experimental
        text = bytes(serializer.serialize_proto(model))
        return text, serializer.deserialize_proto(text, ModelProto())


def _in_text(model: ModelProto, format: str) -> bytes:
    try:
        text, reloaded = _round_trip(model, format)
    except _FAILURES as error:
        reason = one_line(error)[:200]
        raise GraphError(f"{format} cannot hold it ({reason}); use .onnx") from None
    if reloaded.ByteSize() != model.ByteSize():
        raise GraphError(
            f"{format} cannot hold the fields in it that this onnx does not know; "
            "use .onnx"
        )
    return text


def _serialised(model: ModelProto) -> Spliced:
    try:
        data = model.SerializeToString()
    except (EncodeError, ValueError) as error:
        raise GraphError(f"protobuf cannot hold it: {error}") from None
    spliced = Spliced(data)
    if spliced.size > onnx.checker.MAXIMUM_PROTOBUF:
        raise GraphError("protobuf cannot hold it: it passes 2 GB")
    return spliced


def _as_text(model: ModelProto, format: str, was_onnx_syntax: bool) -> bytes:
    """Text that loads as `model`. Raises GraphError if the format has none."""
    inline_spans(model)
    if format != ONNX_SYNTAX:
        return _in_text(model, format)
    if was_onnx_syntax:
        # onnx's own syntax cannot hold every model.
        with suppress(*_FAILURES, KeyError):
            text, reloaded = _round_trip(model, ONNX_SYNTAX)
            if _content(reloaded) == _content(model):
                return text
    return _in_text(model, "textproto")
