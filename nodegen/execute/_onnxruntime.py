"""ONNX files, and onnxruntime as their runner."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .. import onnx
from ..graph import Function, GraphError, Module, Node, OpaqueNode, Storage
from ..graph._internal import functions_in, home, stored_attributes
from ..onnx._internal import (
    ModelResidue,
    ModelWriter,
    drop_origin,
    extent,
    external_tensors,
    import_onnxruntime,
    residue_of,
    spilled_tensors,
    write_file,
)
from ._backends import Feeds
from ._ort_values import run_session

if TYPE_CHECKING:
    from onnx import TensorProto
    from onnxruntime import InferenceSession, SessionOptions


def _names(module: Module) -> Iterator[object]:
    """Every name that came from the file."""
    yield from module.opsets
    for function in functions_in(module.functions):
        yield function.name
        for node in function:
            yield from (value._name for value in node.results if value)
            if isinstance(node, OpaqueNode):
                yield from (node.op, node.domain, *stored_attributes(node))


def load(path: Path, dialects: Iterable[ModuleType | str], opset: int | None) -> Module:
    """Reads a model, and refuses one whose names could not be printed."""
    module = onnx.load(path, dialects, opset)
    for name in _names(module):
        # protobuf hands over as bytes what it cannot decode.
        if isinstance(name, bytes):
            raise GraphError(f"{path}: the name {name!r} is not UTF-8")
    return module


def save(function: Function, path: Path, feeds: Callable[[], Feeds]) -> None:
    """Writes a model. The format needs no example inputs."""
    onnx.save(function, path)


def can_run(node: Node) -> bool:
    """Whether onnxruntime may know the operator, or the model has a function for it."""
    if isinstance(node, OpaqueNode):
        return True
    definition = node.definition
    if definition.dialect is not None and definition.dialect.has_kernels:
        return True
    model = residue_of(home(node).module, ModelResidue)
    if model is None:
        return False
    operator = (definition.domain, definition.op)
    return any((f.domain, f.name) == operator for f in model.proto.functions)


def _options(runtime: ModuleType) -> SessionOptions:
    options = runtime.SessionOptions()
    # Fusions would change the very values that are being looked at.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # It would take two dims of one name for equal, but exporters write "?" for any size.
    options.enable_mem_reuse = False
    # Its errors come back as exceptions.
    options.log_severity_level = 4
    return options


def _point_at(tensor: TensorProto, file: Path) -> None:
    """Makes an external tensor name its file from within that file's folder."""
    drop_origin(tensor)
    location = next(entry for entry in tensor.external_data if entry.key == "location")
    location.value = file.name


def _source(function: Function, options: SessionOptions, scratch: Path) -> str | bytes:
    """The model's bytes, with its weights left where they lie; or else a copy's path."""
    model = ModelWriter(function).write()
    external = external_tensors(model)
    files = [extent(tensor).file.resolve() for tensor in external]
    if len({file.parent for file in files}) > 1 or spilled_tensors(model):
        copy = scratch / "model.onnx"
        write_file(model, function, copy)
        return str(copy)
    for tensor, file in zip(external, files, strict=True):
        _point_at(tensor, file)
    if files:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(files[0].parent))
    return model.SerializeToString()


def _session(
    runtime: ModuleType, function: Function, scratch: Path
) -> InferenceSession:
    options = _options(runtime)
    source = _source(function, options, scratch)
    return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _reason(error: Exception) -> str:
    reason = " ".join(str(error).split())
    if "is not a registered function/op" in reason:
        reason += (
            "; to run a custom node, give it an expansion and load it with its dialect"
        )
    return reason


def run(function: Function, feeds: Feeds) -> list[object]:
    """The outputs in order. Raises GraphError for whatever onnxruntime refuses."""
    runtime = import_onnxruntime()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            outputs = run_session(_session(runtime, function, Path(scratch)), feeds)
        except (GraphError, MemoryError):
            raise
        # Its exceptions have no common base.
        except Exception as error:
            raise GraphError(f"onnxruntime: {_reason(error)}") from None
    results = []
    for save, output in zip(function.saves, outputs, strict=True):
        # An input that goes straight to an output comes back as the caller's own memory.
        if isinstance(save.input.node, Storage) and hasattr(output, "copy"):
            output = output.copy()
        results.append(output)
    return results
