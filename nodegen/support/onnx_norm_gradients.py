"""The derivatives of the normalisations: `scale * (x - mean) / deviation + bias`."""

from __future__ import annotations

from nodegen_ops import onnx

from ..graph import NodeValue, Operand
from ..graph.helpers import literal
from .onnx_terms import (
    Term,
    add,
    axes_from,
    div,
    ints,
    joined,
    mean,
    mul,
    product,
    ratio_or_zero,
    reshape,
    reshape_exactly,
    reshape_like,
    shape,
    sub,
    total,
)

# What PyTorch's `normalize` divides by in the place of a zero norm.
_LEAST_NORM = 1e-12


def _centred(x: Operand, axes: Term) -> NodeValue:
    """The second pass removes the mean's rounding error, which a small deviation magnifies."""
    offset = sub(x, mean(x, axes))
    return sub(offset, mean(offset, axes))


def _standardised(
    x: Operand, axes: Term, epsilon: float, centred: bool
) -> tuple[NodeValue, Operand]:
    offset = x
    if centred:
        offset = _centred(x, axes)
    deviation = onnx.SqrtNode(add(mean(mul(offset, offset), axes), epsilon))
    return div(offset, deviation), deviation


def standardised(
    x: Operand, axes: Term, epsilon: float, centred: bool = True
) -> NodeValue:
    """`(x - mean) / deviation` over `axes`. Unless `centred`, the mean counts as 0."""
    unit, _ = _standardised(x, axes, epsilon, centred)
    return unit


def through(
    grad: Operand, x: Operand, axes: Term, epsilon: float, centred: bool = True
) -> NodeValue:
    """The gradient of `x`, from that of `standardised(x)`."""
    unit, deviation = _standardised(x, axes, epsilon, centred)
    along = mul(unit, mean(mul(grad, unit), axes))
    if centred:
        grad = sub(grad, mean(grad, axes))
    return div(sub(grad, along), deviation)


def mean_variance_input(
    node: onnx.MeanVarianceNormalizationNode, grad: NodeValue
) -> NodeValue:
    """Unlike the other normalisations, it adds its epsilon outside the root."""
    offset = _centred(node.x, node.axes)
    deviation = onnx.SqrtNode(mean(mul(offset, offset), node.axes))
    divisor = add(deviation, node.epsilon)
    along = mean(mul(grad, ratio_or_zero(offset, divisor)), node.axes)
    through_deviation = mul(ratio_or_zero(offset, deviation), along)
    return ratio_or_zero(sub(_centred(grad, node.axes), through_deviation), divisor)


def lp_input(node: onnx.LpNormalizationNode, grad: NodeValue) -> NodeValue:
    """The gradient of LpNormalization's input."""
    x, axes = node.input, ints([node.axis])
    if node.p == 1:
        norm = onnx.ReduceL1Node(x, axes).reduced
        slope = onnx.SignNode(x).output
    else:
        norm = onnx.ReduceL2Node(x, axes).reduced
        slope = node.output
    is_zero = onnx.EqualNode(norm, literal(0.0, x))
    divisor = onnx.WhereNode(is_zero, literal(_LEAST_NORM, x), norm)
    across = sub(grad, mul(slope, total(mul(grad, node.output), axes)))
    # In float16 the least norm is 0 too.
    return ratio_or_zero(across, divisor)


def per_channel(values: Operand, x: Operand) -> NodeValue:
    """One value per channel, made to broadcast along axis 1 of `x`."""
    ones = onnx.ExpandNode(ints([1]), shape(shape(x, 2)))
    return reshape_exactly(values, shape(values), ones)


def _all_but_channels(x: Operand) -> NodeValue:
    return joined([0], axes_from(2, x))


def channel_sums(x: Operand) -> NodeValue:
    """The sum over all axes but axis 1."""
    return reshape(total(x, _all_but_channels(x)), [-1])


def batch_deviation(node: onnx.BatchNormalizationNode) -> Operand:
    """The deviation of each channel, from the stored variance."""
    return onnx.SqrtNode(add(node.input_var, node.epsilon))


def batch_unit(node: onnx.BatchNormalizationNode) -> NodeValue:
    """The result before its scale and bias."""
    x = node.x
    if node.training_mode:
        return standardised(x, _all_but_channels(x), node.epsilon)
    offset = sub(x, per_channel(node.input_mean, x))
    return div(offset, per_channel(batch_deviation(node), x))


def batch_input(node: onnx.BatchNormalizationNode, grad: NodeValue) -> Operand:
    """The gradient of BatchNormalization's input."""
    x = node.x
    if node.training_mode:
        scaled = mul(grad, per_channel(node.scale, x))
        return through(scaled, x, _all_but_channels(x), node.epsilon)
    return mul(grad, per_channel(div(node.scale, batch_deviation(node)), x))


def _grouped(x: Operand, count: int) -> NodeValue:
    size = div(product(shape(x, 1)), ints(count))
    return reshape_exactly(x, shape(x, 0, 1), [count], size)


def group_unit(node: onnx.GroupNormalizationNode) -> NodeValue:
    """The result before its scale and bias."""
    groups = _grouped(node.x, node.num_groups)
    return reshape_like(standardised(groups, [2], node.epsilon), node.x)


def group_input(node: onnx.GroupNormalizationNode, grad: NodeValue) -> Operand:
    """The gradient of GroupNormalization's input."""
    groups = _grouped(node.x, node.num_groups)
    scaled = reshape_like(mul(grad, per_channel(node.scale, node.x)), groups)
    return reshape_like(through(scaled, groups, [2], node.epsilon), node.x)
