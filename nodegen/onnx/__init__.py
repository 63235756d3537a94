"""ONNX files as modules of typed nodes, and back, without loss."""

from ._codec import Codec, Layout
from ._infer import infer_types
from ._load import load
from ._save import save, to_proto

__all__ = ["Codec", "Layout", "infer_types", "load", "save", "to_proto"]
