"""What the derivatives of your own nodes may call, under `imports: [nodegen.support]`."""

from __future__ import annotations

from nodegen.graph import NodeValue, Operand

__all__ = ["unbroadcast"]


def unbroadcast(gradient: Operand, input: NodeValue) -> NodeValue:
    """Sums `gradient`, with ONNX nodes, over the axes along which `input` was broadcast."""
    # Importing a dialect that names this module must not import the ONNX dialect.
    from nodegen_ops.onnx.helpers import terms

    return terms.unbroadcast(gradient, input)
