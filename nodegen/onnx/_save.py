"""Writes model files, with their external data.

A data file that exists is never changed, and the model is replaced last, in one step.
So whatever happens, each model in the folder stays loadable.
"""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import shutil
import warnings
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import onnx
from onnx import ModelProto, TensorProto

from .._files import Stage, replace_file
from ..graph import Function, GraphError, Module
from ..graph._module import function_of
from ._external import (
    all_tensors,
    drop_origin,
    extent,
    has_origin,
    inline,
    is_external,
    least_bytes,
)
from ._infer import inferred_types
from ._load import ONNX_SYNTAX, file_format
from ._residue import InfoResidue, ModelResidue, residue_of
from ._types import is_complete, write_type
from ._write_model import ModelWriter

INLINE_LIMIT = 2**31 - 2**26  # protobuf's 2 GiB, less room for the graph
_SMALLEST_SPILLED = 1024
_ALIGNMENT = 4096


def _export(function: Function) -> ModelProto:
    """The model, with inferred types for new outputs: onnx's checker insists on them."""
    model = ModelWriter(function).write()
    open_outputs = [
        (save, info)
        for save, info in zip(function.saves, model.graph.output, strict=True)
        if not info.HasField("type")
        and residue_of(save.placeholder, InfoResidue) is None
    ]
    if open_outputs:
        with contextlib.suppress(GraphError):
            types = inferred_types(function)
            for save, info in open_outputs:
                if save.output in types and is_complete(types[save.output]):
                    write_type(types[save.output], info.type)
    return model


def external_tensors(model: ModelProto, function: Function) -> list[TensorProto]:
    residue = residue_of(function.module, ModelResidue)
    tensors = (
        all_tensors(model)
        if not residue or residue.has_external_data
        else model.graph.initializer
    )
    return [tensor for tensor in tensors if is_external(tensor) and has_origin(tensor)]


def to_proto(x: Function | Module) -> ModelProto:
    """The model of a function, or of a module's `main`, with external data read in."""
    model = _export(function_of(x))
    external = external_tensors(model, function_of(x))
    if sum(extent(tensor).length for tensor in external) > INLINE_LIMIT:
        raise GraphError(
            "the model's weights pass protobuf's limit of 2 GB; use save()"
        )
    for tensor in external:
        inline(tensor)
    return model


def _publish(source: Path, model: Path, location: str, is_staged: bool) -> str:
    """Puts a data file beside `model`, under another name if other data has this one."""
    target = model.parent / location
    if target == model or (target.exists() and not _is_same(source, target)):
        with source.open("rb") as file:
            location += "." + hashlib.file_digest(file, "sha256").hexdigest()[:16]
        target = model.parent / location
    if not (target.exists() and _is_same(source, target)):
        target.parent.mkdir(parents=True, exist_ok=True)
        with Stage() as stage:
            copy = stage.path_for(target)
            source.replace(copy) if is_staged else shutil.copyfile(source, copy)
    return location


def _is_same(a: Path, b: Path) -> bool:
    filecmp.clear_cache()
    return a.samefile(b) or filecmp.cmp(a, b, shallow=False)


def _set_entries(tensor: TensorProto, **entries: object) -> None:
    for entry in tensor.external_data:
        if entry.key in entries:
            entry.value = str(entries.pop(entry.key))
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))


def _pack(tensors: Sequence[TensorProto], model: Path) -> None:
    """Writes the data of `tensors` to one new file, a chunk at a time."""
    with Stage() as stage:
        packed = stage.temporary_for(model)
        spans = []
        with packed.open("wb") as file:
            for tensor in tensors:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                start = file.tell()
                file.writelines(
                    extent(tensor).chunks()
                    if is_external(tensor)
                    else [tensor.raw_data]
                )
                spans.append((start, file.tell() - start))
        location = _publish(packed, model, f"{model.name}.data", is_staged=True)
    for tensor, (offset, length) in zip(tensors, spans, strict=True):
        tensor.ClearField("raw_data")
        del tensor.external_data[:]
        tensor.data_location = TensorProto.EXTERNAL
        _set_entries(tensor, location=location, offset=offset, length=length)


def _place_data(
    proto: ModelProto, external: Sequence[TensorProto], model: Path
) -> None:
    """Data files keep their names and layout, unless most of one is no longer needed."""
    by_file = defaultdict(list)
    for tensor in external:
        by_file[extent(tensor)[:2]].append(tensor)
    to_pack = []
    for (location, file), tensors in by_file.items():
        target = model.parent / location
        is_in_place = target.exists() and target.samefile(file)
        needed = sum(
            extent(tensor).length + 2**16 for tensor in tensors
        )  # with padding
        if not is_in_place and 2 * needed < file.stat().st_size:
            to_pack += tensors
            continue
        location = _publish(file, model, location, is_staged=False)
        for tensor in tensors:
            drop_origin(tensor)
            _set_entries(tensor, location=location)
    if to_pack := to_pack + spilled_tensors(proto):
        _pack(to_pack, model)


def spilled_tensors(proto: ModelProto) -> list[TensorProto]:
    """The inline tensors that must go to a file, for protobuf to hold the rest."""
    raw = [tensor for tensor in all_tensors(proto) if tensor.HasField("raw_data")]
    if sum(map(least_bytes, raw)) <= INLINE_LIMIT:
        return []
    return [tensor for tensor in raw if least_bytes(tensor) >= _SMALLEST_SPILLED]


def _encoded(proto: ModelProto, path: Path, function: Function) -> bytes:
    format, residue = file_format(path), residue_of(function.module, ModelResidue)
    if format == ONNX_SYNTAX and not (residue and residue.is_onnx_syntax):
        format = "textproto"  # onnx's own syntax cannot hold everything
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return bytes(onnx.serialization.registry.get(format).serialize_proto(proto))


def write_file(proto: ModelProto, function: Function, path: Path) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    _place_data(proto, external_tensors(proto, function), path)
    replace_file(path, _encoded(proto, path, function))


def save(x: Function | Module, path: str | PathLike[str]) -> None:
    """Writes a function, or a module's `main`. The extension chooses binary or text."""
    write_file(_export(function_of(x)), function_of(x), Path(path))
