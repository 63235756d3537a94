"""ONNX files as modules of typed nodes, and back, without loss."""

from ._codec import Codec, Layout
from ._infer import infer_types
from ._inline_functions import inline_functions
from ._load import load
from ._save import save, to_proto

__all__ = [
    "Codec",
    "Layout",
    "infer_types",
    "inline_functions",
    "load",
    "save",
    "to_proto",
]
