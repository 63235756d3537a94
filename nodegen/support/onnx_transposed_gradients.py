"""The derivatives of ConvTranspose: a convolution with its input and result exchanged."""

from __future__ import annotations

from nodegen_ops import onnx

from ..graph import NodeValue, Operand
from .onnx_terms import add, ints, shape, sub
from .onnx_window_gradients import Windows, correlated


def _uncropped(
    node: onnx.ConvTransposeNode, grad: NodeValue, windows: Windows
) -> NodeValue:
    """The gradient of every pixel that the windows cover, and of no other."""
    zeros = [0] * windows.count
    covered, size = windows.covered(node.x), shape(grad, 2)
    begin = windows.begin
    if node.output_shape is not None or node.auto_pad.startswith("SAME"):
        whole = add(covered, ints(node.output_padding or zeros))
        begin, _ = windows.halves(node, sub(whole, size))
    end = onnx.MaxNode([sub(covered, add(begin, size)), ints(0)])
    return windows.crop(windows.pad(grad, begin, end), zeros, covered)


def of_input(node: onnx.ConvTransposeNode, grad: NodeValue) -> Operand:
    """Convolves the gradient with the same weights."""
    windows = Windows(node, node.w)
    return onnx.ConvNode(
        _uncropped(node, grad, windows),
        node.w,
        strides=windows.strides,
        dilations=windows.dilations,
        group=node.group,
    )


def of_weights(node: onnx.ConvTransposeNode, grad: NodeValue) -> Operand:
    """Convolves the gradient with the input."""
    windows = Windows(node, node.w)
    return correlated(_uncropped(node, grad, windows), node.x, windows, node.group)
