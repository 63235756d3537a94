"""ONNX files as modules of typed nodes, and back, without loss."""

from ._codec import Codec, Layout
from ._inline_functions import inline_functions
from ._load import infer_types, load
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
