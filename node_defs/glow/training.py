"""Glow's batch normalisation and SGD step, in ONNX operators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodegen.graph import GraphError, NodeValue, Operand
from nodegen.graph.dims import known
from nodegen.graph.helpers import literal
from nodegen_ops import onnx
from nodegen_ops.onnx.helpers.operands import HALVES
from nodegen_ops.onnx.helpers.terms import (
    add,
    as_float32,
    cast_like,
    div,
    ints,
    mul,
    reshape,
    sub,
    sum_over,
)

if TYPE_CHECKING:
    from nodegen_ops import glow


def _per_channel(node: glow.BatchNormalizationNode, values: Operand) -> NodeValue:
    later_axes = known(node.input.type.rank) - 1 - node.channel_idx
    return reshape(values, [-1] + [1] * later_axes)


def _all_but_channels(node: glow.BatchNormalizationNode) -> list[int]:
    axes = range(known(node.input.type.rank))
    return [axis for axis in axes if axis != node.channel_idx]


def _channel_means(node: glow.BatchNormalizationNode, x: Operand) -> Operand:
    axes = ints(_all_but_channels(node))
    return onnx.ReduceMeanNode(x, axes, noop_with_empty_axes=1)


def channel_sums(node: glow.BatchNormalizationNode, x: Operand) -> NodeValue:
    """The sum over all axes but the node's channel axis."""
    return sum_over(x, _all_but_channels(node), keepdims=False)


def _offset(node: glow.BatchNormalizationNode) -> NodeValue:
    return sub(node.input, _per_channel(node, node.mean))


def _deviation(node: glow.BatchNormalizationNode) -> Operand:
    if node.var.elem_kind not in HALVES:
        return onnx.SqrtNode(add(node.var, node.epsilon))
    # A small epsilon is 0 in 16 bits.
    return cast_like(onnx.SqrtNode(add(as_float32(node.var), node.epsilon)), node.var)


def expand_batch_norm(node: glow.BatchNormalizationNode) -> Operand:
    """Normalises with the mean and variance that the node is given."""
    factor = _per_channel(node, div(node.scale, _deviation(node)))
    return add(mul(_offset(node), factor), _per_channel(node, node.bias))


def batch_norm_input_grad(
    node: glow.BatchNormalizationNode, grad: NodeValue
) -> NodeValue:
    """The input's gradient, as if the mean and variance were those of the batch."""
    deviation = _deviation(node)
    unit = div(_offset(node), _per_channel(node, deviation))
    through_mean = _channel_means(node, grad)
    through_var = mul(unit, _channel_means(node, mul(grad, unit)))
    factor = _per_channel(node, div(node.scale, deviation))
    return mul(sub(sub(grad, through_mean), through_var), factor)


def batch_norm_scale_grad(
    node: glow.BatchNormalizationNode, grad: NodeValue
) -> NodeValue:
    """The scale's gradient."""
    return div(channel_sums(node, mul(grad, _offset(node))), _deviation(node))


def expand_sgd(node: glow.SGDNode) -> NodeValue:
    """The decays are added before the division by the batch size."""
    if node.momentum:
        raise GraphError(
            "momentum needs state between steps, which the node has no input for"
        )
    step = node.gradient
    if node.l1_decay:
        # Glow counts a weight of 0 as positive.
        is_positive = onnx.GreaterOrEqualNode(node.weight, literal(0.0))
        decay = literal(node.l1_decay, node.weight)
        step = onnx.WhereNode(is_positive, add(step, decay), sub(step, decay)).output
    if node.l2_decay:
        step = add(step, mul(node.weight, node.l2_decay))
    return sub(node.weight, mul(step, node.learning_rate / max(node.batch_size, 1)))
