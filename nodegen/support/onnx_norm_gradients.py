"""The derivatives of the normalisations: `scale * (x - mean) / deviation + bias`."""

from __future__ import annotations

from typing import Any

from nodegen_ops import onnx

from ..graph import NodeValue
from .onnx_terms import (
    Term,
    add,
    axes_from,
    div,
    ints,
    joined,
    mean,
    mul,
    reshape,
    reshape_like,
    shape,
    sub,
    total,
)


def _standardised(
    x: Term, axes: Term, epsilon: float, centred: bool
) -> tuple[NodeValue, Term]:
    offset = sub(x, mean(x, axes)) if centred else x
    deviation = onnx.SqrtNode(add(mean(mul(offset, offset), axes), epsilon))
    return div(offset, deviation), deviation


def standardised(
    x: Term, axes: Term, epsilon: float, centred: bool = True
) -> NodeValue:
    return _standardised(x, axes, epsilon, centred)[0]


def through(
    grad: Term, x: Term, axes: Term, epsilon: float, centred: bool = True
) -> NodeValue:
    """The gradient of `x`, from that of `standardised(x)`."""
    unit, deviation = _standardised(x, axes, epsilon, centred)
    along = mul(unit, mean(mul(grad, unit), axes))
    return div(sub(sub(grad, mean(grad, axes)) if centred else grad, along), deviation)


def per_channel(values: Term, x: Term) -> NodeValue:
    """One value per channel, made to broadcast along axis 1 of `x`."""
    return reshape(
        values, [-1], onnx.ExpandNode(ints([1]), sub(shape(shape(x)), ints([2])))
    )


def channel_sums(x: Term) -> NodeValue:
    return total(reshape(x, [0, 0, -1]), [0, 2], keepdims=False)


def batch_deviation(node: onnx.BatchNormalizationNode) -> Term:
    return onnx.SqrtNode(add(node.input_var, node.epsilon))


def batch_unit(node: onnx.BatchNormalizationNode) -> NodeValue:
    x = node.x
    if node.training_mode:
        return standardised(x, joined([0], axes_from(2, x)), node.epsilon)
    return div(
        sub(x, per_channel(node.input_mean, x)), per_channel(batch_deviation(node), x)
    )


def batch_input(node: onnx.BatchNormalizationNode, grad: NodeValue) -> Term:
    x = node.x
    if node.training_mode:
        return through(
            mul(grad, per_channel(node.scale, x)),
            x,
            joined([0], axes_from(2, x)),
            node.epsilon,
        )
    return mul(grad, per_channel(div(node.scale, batch_deviation(node)), x))


def group_unit(node: Any) -> NodeValue:
    groups = reshape(node.x, [0, node.num_groups, -1])
    return reshape_like(standardised(groups, [2], node.epsilon), node.x)


def group_input(node: Any, grad: NodeValue) -> Term:
    dims = [0, node.num_groups, -1]
    scaled = reshape(mul(grad, per_channel(node.scale, node.x)), dims)
    return reshape_like(
        through(scaled, reshape(node.x, dims), [2], node.epsilon), node.x
    )
