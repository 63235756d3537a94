"""Runs graphs. onnxruntime, PyTorch and the nodes' references do the arithmetic."""

from ._compare import Difference, compare
from ._run import Session, capture, run

__all__ = ["Difference", "Session", "capture", "compare", "run"]
