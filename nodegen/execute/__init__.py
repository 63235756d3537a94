"""Runs graphs. onnxruntime and PyTorch do the arithmetic."""

from ._compare import Difference, compare
from ._run import capture, run

__all__ = ["Difference", "capture", "compare", "run"]
