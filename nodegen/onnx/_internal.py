"""What nodegen's other packages may use of this one, beyond its public names."""

import os
from types import ModuleType

from ._attributes import attribute_type, read_plain
from ._external import extent, least_bytes, point_at
from ._load import load_file
from ._local_functions import bare_graph
from ._protos import all_tensors, with_bodies
from ._residue import ModelResidue, NodeResidue, TrainingResidue, data_files, residue_of
from ._save import external_tensors, inline_spans, spilled_tensors, write_file
from ._spans import OpenFile, Span, span_of
from ._types import TENSOR_KINDS
from ._unmodelled import function_holders, model_settings, unmodelled_parts
from ._write_model import ModelWriter

__all__ = [
    "TENSOR_KINDS",
    "ModelResidue",
    "ModelWriter",
    "NodeResidue",
    "OpenFile",
    "Span",
    "TrainingResidue",
    "all_tensors",
    "attribute_type",
    "bare_graph",
    "data_files",
    "extent",
    "external_tensors",
    "function_holders",
    "import_onnxruntime",
    "inline_spans",
    "least_bytes",
    "load_file",
    "model_settings",
    "point_at",
    "read_plain",
    "residue_of",
    "span_of",
    "spilled_tensors",
    "unmodelled_parts",
    "with_bodies",
    "write_file",
]


def import_onnxruntime() -> ModuleType:
    """Imports onnxruntime, with its telemetry off unless the user has set the variable."""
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
    runtime: ModuleType = onnxruntime
    return runtime
