"""Writes model files. The model is replaced last, so a failure leaves the old one whole."""

from __future__ import annotations

import warnings
from os import PathLike
from pathlib import Path

from onnx import ModelProto, TensorProto

from .._files import Stage
from .._folders import real_path
from ..graph import Function, GraphError, Module, nested_functions
from ..graph._internal import function_of
from ._encodings import file_format
from ._export import export, lacks_rank
from ._external import data_files, extent, has_origin, inline, is_external, set_origin
from ._protos import all_tensors
from ._residue import ModelResidue, is_whole, residue_of
from ._write._encode import encoded
from ._write._place_data import INLINE_LIMIT, DataPlacer


def external_tensors(model: ModelProto) -> list[TensorProto]:
    """The tensors whose data lies in a file that is known."""
    return [t for t in all_tensors(model) if is_external(t) and has_origin(t)]


def to_proto(x: Function | Module, *, functions: bool = False) -> ModelProto:
    """Returns a function, or a module's `main`, as a `ModelProto` that holds all its data.

    `functions` is as for `save`. Raises GraphError if the model would not be valid, or
    would pass 2 GB.
    """
    function = function_of(x)
    model, is_edited = export(function, functions)
    if not is_edited and not data_files(function.module):
        return model
    external = external_tensors(model)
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
    external = external_tensors(proto)
    needed = {real_path(extent(tensor).file) for tensor in external}
    if real_path(path) in needed | data_files(function.module):
        raise GraphError("it holds the model's weights; choose another name")
    with Stage() as stage:
        DataPlacer(path, stage, is_whole(function)).place(proto, external)
        was_onnx_syntax = residue is not None and residue.is_onnx_syntax
        data = encoded(proto, file_format(path), was_onnx_syntax)
        stage.path_for(path).write_bytes(data)


def _warn_of_open_ranks(model: ModelProto, path: str | PathLike[str]) -> None:
    infos = filter(lacks_rank, (*model.graph.input, *model.graph.output))
    if names := ", ".join(repr(info.name) for info in infos):
        warnings.warn(
            f"{path} does not give the type and rank of {names}, since they are not "
            "known. onnxruntime accepts that, but onnx's checker does not",
            stacklevel=3,
        )


def _warn_of_missing_functions(function: Function, model: ModelProto) -> None:
    """Only of nodes with a reference: a runtime may have a kernel for any other."""
    defined = {(local.domain, local.name) for local in model.functions}
    rows = {node.definition for f in nested_functions(function) for node in f}
    lacking = (row for row in rows if (row.domain, row.op) not in defined)
    if names := sorted(row.name for row in lacking if row.has_reference and row.domain):
        warnings.warn(
            "a stock runtime needs a local function for each custom node, but these "
            f"have no `expand` to make one of: {', '.join(names)}",
            stacklevel=3,
        )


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
    model, is_edited = export(function, functions)
    try:
        write_file(model, function, Path(path))
    except GraphError as error:
        raise GraphError(f"cannot write {path}: {error}") from None
    if functions:
        _warn_of_missing_functions(function, model)
    if is_edited:
        _warn_of_open_ranks(model, path)
