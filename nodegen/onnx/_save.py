"""Writes model files. The model is replaced last, so a failure leaves the old one whole."""

from __future__ import annotations

import contextlib
from os import PathLike
from pathlib import Path

from onnx import ModelProto, TensorProto

from .._files import Stage
from ..graph import Function, GraphError, Module
from ..graph._module import function_of
from ._encode import encoded
from ._external import (
    all_tensors,
    data_files,
    extent,
    has_origin,
    inline,
    is_external,
    real_path,
    set_origin,
)
from ._infer import inferred_types
from ._load import file_format
from ._place_data import INLINE_LIMIT, DataPlacer
from ._place_data import spilled_tensors as spilled_tensors
from ._residue import InfoResidue, ModelResidue, residue_of
from ._types import is_complete, write_type
from ._write_model import ModelWriter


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


def _adopt_data_beside(path: Path, model: ModelProto) -> None:
    """The data of a proto that was loaded without its path must lie beside `path`."""
    for tensor in all_tensors(model):
        if is_external(tensor) and not has_origin(tensor):
            set_origin(tensor, path.absolute())


def write_file(proto: ModelProto, function: Function, path: Path) -> None:
    """Writes what `ModelWriter` made of `function`, with its external data."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    residue = residue_of(function.module, ModelResidue)
    if residue is not None and residue.has_external_data:
        _adopt_data_beside(path, proto)
    external = external_tensors(proto, function)
    needed = {real_path(extent(tensor).file) for tensor in external}
    if real_path(path) in needed | data_files(function.module):
        raise GraphError("it holds the model's weights; choose another name")
    with Stage() as stage:
        DataPlacer(path, stage).place(proto, external)
        was_onnx_syntax = residue is not None and residue.is_onnx_syntax
        data = encoded(proto, file_format(path), was_onnx_syntax)
        stage.path_for(path).write_bytes(data)


def save(x: Function | Module, path: str | PathLike[str]) -> None:
    """Writes a function, or a module's `main`. The extension chooses binary or text.

    Raises GraphError, and changes no file, if the model would not be valid.
    """
    function = function_of(x)
    model = _export(function)
    try:
        write_file(model, function, Path(path))
    except GraphError as error:
        raise GraphError(f"cannot write {path}: {error}") from None
