"""Hand-written helpers that the shipped definitions call."""

from __future__ import annotations

from ..graph import NodeValue, Operand

__all__ = ["unbroadcast"]


def unbroadcast(gradient: Operand, input: NodeValue) -> NodeValue:
    """Sums `gradient`, with ONNX nodes, over the axes along which `input` was broadcast."""
    # Not every dialect that imports this package uses ONNX's nodes.
    from . import onnx_gradients

    return onnx_gradients.unbroadcast(gradient, input)
