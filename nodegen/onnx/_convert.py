"""Brings a model to another opset."""

from __future__ import annotations

from pathlib import Path

import onnx
from onnx import ModelProto

from ..graph import GraphError
from ._versions import canonical


def at_opset(model: ModelProto, opset: int, path: Path | None) -> ModelProto:
    if any(
        canonical(o.domain) == "" and o.version == opset for o in model.opset_import
    ):
        return model
    from onnx import inliner, version_converter

    try:
        # The converter would drop local functions without a word.
        inlined = (
            inliner.inline_local_functions(model, convert_version=True)
            if model.functions
            else model
        )
        converted = version_converter.convert_version(inlined, opset)
    except Exception as error:  # its C++ assertions surface under several classes
        reason = " ".join(str(error).rpartition("failed: ")[2].split())
        raise GraphError(f"onnx cannot convert it to opset {opset}: {reason}") from None
    least = onnx.helper.find_min_ir_version_for(
        list(converted.opset_import), ignore_unknown=True
    )
    if converted.ir_version >= 4:  # below that, inputs would change their meaning
        converted.ir_version = max(converted.ir_version, least)
    return converted
