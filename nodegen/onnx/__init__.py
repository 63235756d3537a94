"""ONNX files as modules of typed nodes, and back, without loss."""

from ._codec import Codec, Layout
from ._convert_node import Conversions, Site
from ._inline_functions import inline_functions
from ._load import infer_types, load
from ._provider import SchemaProvider
from ._save import save, to_proto

__all__ = [
    "Codec",
    "Conversions",
    "Layout",
    "SchemaProvider",
    "Site",
    "infer_types",
    "inline_functions",
    "load",
    "save",
    "to_proto",
]
