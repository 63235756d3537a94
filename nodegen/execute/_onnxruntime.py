"""ONNX files, and onnxruntime as their runner."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import onnx
from ..graph import Function, GraphError, Module, Node, OpaqueNode
from ..graph._internal import functions_in
from ..onnx._external import drop_origin, extent
from ..onnx._residue import ModelResidue, residue_of
from ..onnx._save import external_tensors, spilled_tensors, write_file
from ..onnx._write_model import ModelWriter
from ._ort_values import run_session


def import_onnxruntime() -> Any:
    """The package, with its telemetry off unless the user has set the variable."""
    setting = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError:
        raise ImportError(
            "this needs onnxruntime: install nodegen's `run` extra, or `pip install onnxruntime`"
        ) from None
    if setting == "1":
        # The variable comes too late if the caller has started the runtime already.
        onnxruntime.disable_telemetry_events()
    return onnxruntime


def _names(module: Module) -> Iterator[object]:
    yield from module.opsets
    for function in functions_in(module.functions):
        yield function.name
        for node in function:
            yield from (value._name for value in node.results if value)
            if isinstance(node, OpaqueNode):
                yield from (node.op, node.domain, *node._attributes)


def load(path: Path, dialects: Iterable[Any], opset: int | None) -> Module:
    module = onnx.load(path, dialects, opset)
    for name in _names(module):
        # protobuf hands over as bytes what it cannot decode.
        if isinstance(name, bytes):
            raise GraphError(f"{path}: the name {name!r} is not UTF-8")
    return module


def save(function: Function, path: Path, feeds: Any) -> None:
    onnx.save(function, path)


def can_run(node: Node) -> bool:
    definition = node.definition
    if isinstance(node, OpaqueNode) or (
        definition.dialect and definition.dialect.standard
    ):
        return True
    model = residue_of(node._function.module, ModelResidue)
    functions = model.proto.functions if model else ()
    return any(
        (f.domain, f.name) == (definition.domain, definition.op) for f in functions
    )


def _session(runtime: Any, function: Function, scratch: Path) -> Any:
    options = runtime.SessionOptions()
    # Fusions would change the very values that are being looked at.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # It would take two dims of one name for equal, but exporters write "?" for any size.
    options.enable_mem_reuse = False
    options.log_severity_level = 4  # its errors come back as exceptions
    model = ModelWriter(function).write()
    external = external_tensors(model, function)
    files = [extent(tensor).file.resolve() for tensor in external]
    if len({file.parent for file in files}) > 1 or spilled_tensors(model):
        write_file(model, function, scratch / "model.onnx")
        source: Any = str(scratch / "model.onnx")
    else:
        for tensor, file in zip(external, files, strict=True):  # read where they lie
            drop_origin(tensor)
            next(e for e in tensor.external_data if e.key == "location").value = (
                file.name
            )
        if files:
            key = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(key, str(files[0].parent))
        source = model.SerializeToString()
    return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run(function: Function, feeds: Mapping[str, Any]) -> list[Any]:
    runtime = import_onnxruntime()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            outputs = run_session(_session(runtime, function, Path(scratch)), feeds)
        except (GraphError, MemoryError):
            raise
        except Exception as error:  # its classes have no common base
            reason = " ".join(str(error).split())
            if "is not a registered function/op" in reason:
                reason += "; to run a custom node, give it an expansion and load it with its dialect"
            raise GraphError(f"onnxruntime: {reason}") from None
    # An input that goes straight to an output comes back as the caller's own memory.
    return [
        (
            output.copy()
            if save.input.node._is_storage and hasattr(output, "copy")
            else output
        )
        for save, output in zip(function.saves, outputs, strict=True)
    ]
