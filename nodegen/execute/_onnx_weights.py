"""Hands a model to onnxruntime without copying its weights on the way."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy
from onnx import ModelProto, TensorProto

from ..graph import Function
from ..onnx._internal import (
    ModelWriter,
    OpenFile,
    Span,
    all_tensors,
    extent,
    external_tensors,
    inline_spans,
    point_at,
    span_of,
    spilled_tensors,
    write_file,
)
from ._libraries import is_in_library

if TYPE_CHECKING:
    from onnxruntime import SessionOptions


class Source(NamedTuple):
    """A model's bytes, or a copy's path. onnxruntime may map the `lazy` files."""

    model: str | bytes
    lazy: Collection[OpenFile] = ()


def _spans(model: ModelProto) -> Iterator[tuple[TensorProto, Span]]:
    """Yields the large inline weights that onnxruntime can take as external data."""
    for tensor in model.graph.initializer:
        # Its shape inference may read sizes or indices, and cannot if they are external.
        is_index = tensor.data_type in (TensorProto.INT32, TensorProto.INT64)
        if not is_index and (span := span_of(tensor)):
            yield tensor, span


def _lazy_paths(model: ModelProto) -> dict[OpenFile, Path]:
    """Finds the files of lazy loads that onnxruntime can open."""
    sources = (span.source for _, span in _spans(model))
    paths = {}
    for file in {source for source in sources if isinstance(source, OpenFile)}:
        file.check()
        if file.is_at_path() and str(path := file.path.resolve()).isprintable():
            paths[file] = path
    return paths


def _lend_memory(model: ModelProto, options: SessionOptions) -> None:
    """Passes the weights that are in memory as files, which a session copies as it is made."""
    lend = getattr(options, "add_external_initializers_from_files_in_memory", None)
    if lend is None:  # an older onnxruntime
        return
    for number, (tensor, span) in enumerate(_spans(model)):
        if not isinstance(span.source, OpenFile):
            point_at(tensor, str(number), 0, span.length)
            data = numpy.frombuffer(span.source, "uint8", span.length, span.offset)
            lend([str(number)], [data], [span.length])


def model_source(
    function: Function, options: SessionOptions, scratch: Callable[[], Path]
) -> Source:
    """Leaves the weights where they lie, if that is one folder, or else writes a copy."""
    model = ModelWriter(function, has_kernel=is_in_library).write()
    lazy, places = _lazy_paths(model), []
    for tensor in external_tensors(all_tensors(model)):
        _, file, offset, length = extent(tensor)
        places.append((tensor, file.resolve(), offset, length))
    for tensor, span in _spans(model):
        if isinstance(span.source, OpenFile) and span.source in lazy:
            places.append((tensor, lazy[span.source], span.offset, span.length))
    for tensor, file, offset, length in places:
        point_at(tensor, file.name, offset, length)
    folders = {file.parent for _, file, _, _ in places}
    if len(folders) > 1 or spilled_tensors(all_tensors(model)):
        copy = scratch() / "model.onnx"
        write_file(
            ModelWriter(function, has_kernel=is_in_library).write(), function, copy
        )
        return Source(str(copy))
    if folders:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(folders.pop()))
    else:
        # It takes external data either from a folder or from memory.
        _lend_memory(model, options)
    inline_spans(model)
    return Source(model.SerializeToString(), lazy)
