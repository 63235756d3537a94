"""Glow's nodes in ONNX operators, where the notation alone cannot say it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from nodegen_ops import onnx

from ..graph import GraphError, NodeValue, Operand
from ..graph.abi import known
from ..graph.helpers import literal, unknown
from .glow_types import channels_first, pad_pairs
from .onnx_gradients import unpick
from .onnx_rule_facts import HALVES
from .onnx_terms import (
    add,
    as_float32,
    cast_like,
    div,
    ints,
    mul,
    positions,
    reshape,
    sub,
    total,
    transpose,
)

if TYPE_CHECKING:
    from nodegen_ops import glow

    _Windowed: TypeAlias = glow.ConvolutionNode | glow.PoolNode

_BEFORE_THE_START = -(2**63)


class _Window(TypedDict):
    """The members that ONNX's convolutions and pools share."""

    kernel_shape: Sequence[int]
    strides: Sequence[int]
    pads: Sequence[int]


def _to_onnx(node: _Windowed, image: Operand) -> Operand:
    """ONNX has the channels first, in images and in filters."""
    if channels_first(node.layout):
        return image
    last = len(node.kernels) + 1
    return transpose(image, [0, last, *range(1, last)])


def _from_onnx(node: _Windowed, image: Operand) -> Operand:
    if channels_first(node.layout):
        return image
    return transpose(image, [0, *range(2, len(node.kernels) + 2), 1])


def _window(node: _Windowed) -> _Window:
    before, after = zip(*pad_pairs(node.pads), strict=True)
    return {
        "kernel_shape": node.kernels,
        "strides": node.strides,
        "pads": before + after,
    }


def _activated(node: glow.ConvolutionNode, x: Operand) -> Operand:
    arguments = node.fused_activation_args
    match node.fused_activation.name, len(arguments):
        case "NONE", _:
            return x
        case "RELU", _:
            return onnx.ReluNode(x)
        case "TANH", _:
            return onnx.TanhNode(x)
        case "SIGMOID", _:
            return onnx.SigmoidNode(x)
        case "CLIP", 2:
            return onnx.ClipNode(x, *map(literal, arguments))
        case "LEAKY_RELU", 1:
            return onnx.LeakyReluNode(x, alpha=arguments[0])
    raise GraphError(
        f"{node.fused_activation.name} cannot take the arguments {list(arguments)}"
    )


def convolution(node: glow.ConvolutionNode) -> Operand:
    """The convolution, followed by its fused activation."""
    image, filter = _to_onnx(node, node.input), _to_onnx(node, node.filter)
    result = onnx.ConvNode(
        image,
        filter,
        node.bias,
        dilations=node.dilation,
        group=node.group,
        **_window(node),
    )
    return _activated(node, _from_onnx(node, result))


def _backwards(image: Operand, steps: Sequence[int]) -> NodeValue:
    """Walks each spatial axis from its end."""
    count = len(steps)
    return onnx.SliceNode(
        image,
        ints([-1] * count),
        ints([_BEFORE_THE_START] * count),
        ints(list(range(2, 2 + count))),
        ints([-step for step in steps]),
    ).output


def _last_maxima(node: glow.MaxPoolNode, image: Operand) -> Operand:
    """Where each window's last maximum lies, counted in the input's own layout.

    ONNX finds the first, so this pools the mirrored image. It does so at every offset,
    because strides from the far end would not meet the same windows.
    """
    ones = [1] * len(node.kernels)
    before, after = zip(*pad_pairs(node.pads), strict=True)
    pool = onnx.MaxPoolNode(
        _backwards(image, ones),
        kernel_shape=node.kernels,
        pads=after + before,
        indices_type=unknown(),
    )
    places = _backwards(_to_onnx(node, positions(node.input)), ones)
    assert pool.indices is not None
    chosen = _backwards(pool.indices, node.strides)
    return onnx.GatherNode(reshape(places, [-1]), chosen)


def max_pool(node: glow.MaxPoolNode) -> tuple[Operand, Operand]:
    """The maxima, and where they lie."""
    image = _to_onnx(node, node.input)
    pool = onnx.MaxPoolNode(image, **_window(node))
    return _from_onnx(node, pool.y), _from_onnx(node, _last_maxima(node, image))


def max_pool_input(node: glow.MaxPoolNode, grad: NodeValue) -> NodeValue:
    """Each window's gradient goes to its maximum."""
    return unpick(grad, node.argmax, node.input)


def average_pool(node: glow.AvgPoolNode) -> Operand:
    """ONNX's pool, in the node's layout."""
    counts_pads = int(node.count_include_pads)
    image = _to_onnx(node, node.input)
    pool = onnx.AveragePoolNode(image, count_include_pad=counts_pads, **_window(node))
    return _from_onnx(node, pool)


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
    return total(x, _all_but_channels(node), keepdims=False)


def _offset(node: glow.BatchNormalizationNode) -> NodeValue:
    return sub(node.input, _per_channel(node, node.mean))


def _deviation(node: glow.BatchNormalizationNode) -> Operand:
    if node.var.elem_kind not in HALVES:
        return onnx.SqrtNode(add(node.var, node.epsilon))
    # A small epsilon is 0 in 16 bits.
    return cast_like(onnx.SqrtNode(add(as_float32(node.var), node.epsilon)), node.var)


def batch_normalization(node: glow.BatchNormalizationNode) -> Operand:
    """Normalises with the mean and variance that the node is given."""
    factor = _per_channel(node, div(node.scale, _deviation(node)))
    return add(mul(_offset(node), factor), _per_channel(node, node.bias))


def batch_normalization_input(
    node: glow.BatchNormalizationNode, grad: NodeValue
) -> NodeValue:
    """The input's gradient, as if the mean and variance were those of the batch."""
    deviation = _deviation(node)
    unit = div(_offset(node), _per_channel(node, deviation))
    through_mean = _channel_means(node, grad)
    through_var = mul(unit, _channel_means(node, mul(grad, unit)))
    factor = _per_channel(node, div(node.scale, deviation))
    return mul(sub(sub(grad, through_mean), through_var), factor)


def batch_normalization_scale(
    node: glow.BatchNormalizationNode, grad: NodeValue
) -> NodeValue:
    """The scale's gradient."""
    return div(channel_sums(node, mul(grad, _offset(node))), _deviation(node))


def sgd(node: glow.SGDNode) -> NodeValue:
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
