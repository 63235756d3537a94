"""The encodings that a model's file can have."""

from __future__ import annotations

from pathlib import Path

import onnx

ONNX_SYNTAX = "onnxtxt"


def file_format(path: Path) -> str:
    """onnx's name for the encoding that goes with a file's extension."""
    return (
        onnx.serialization.registry.get_format_from_file_extension(path.suffix)
        or "protobuf"
    )
