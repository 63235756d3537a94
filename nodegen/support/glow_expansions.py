"""Glow's nodes in ONNX operators, where the notation alone cannot say it."""

from __future__ import annotations

from typing import Any

from nodegen_ops import onnx

from ..graph import GraphError, NodeValue
from ..graph.abi import known
from ..graph.helpers import literal, unknown
from .glow_types import channels_first, pad_pairs
from .onnx_terms import Term, add, div, mul, positions, reshape, sub, transpose


def _to_onnx(node: Any, image: Term) -> Term:
    """ONNX has the channels first, in images and in filters."""
    last = len(node.kernels) + 1
    return (
        image
        if channels_first(node.layout)
        else transpose(image, [0, last, *range(1, last)])
    )


def _from_onnx(node: Any, image: Term) -> Term:
    return (
        image
        if channels_first(node.layout)
        else transpose(image, [0, *range(2, len(node.kernels) + 2), 1])
    )


def _window(node: Any) -> dict[str, Any]:
    before, after = zip(*pad_pairs(node.pads), strict=True)
    return {
        "kernel_shape": node.kernels,
        "strides": node.strides,
        "pads": before + after,
    }


def _activated(node: Any, x: Term) -> Term:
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


def convolution(node: Any) -> Term:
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


def max_pool(node: Any) -> tuple[Term, Term]:
    """Argmax counts the elements in the input's own layout."""
    pool = onnx.MaxPoolNode(
        _to_onnx(node, node.input), indices_type=unknown(), **_window(node)
    )
    assert pool.indices is not None
    argmax = onnx.GatherNode(
        reshape(_to_onnx(node, positions(node.input)), [-1]), pool.indices
    )
    return _from_onnx(node, pool.y), _from_onnx(node, argmax)


def average_pool(node: Any) -> Term:
    counts_pads = int(node.count_include_pads)
    return _from_onnx(
        node,
        onnx.AveragePoolNode(
            _to_onnx(node, node.input), count_include_pad=counts_pads, **_window(node)
        ),
    )


def batch_normalization(node: Any) -> Term:
    dims = [-1] + [1] * (known(node.input.type.rank) - 1 - node.channel_idx)
    factor = div(node.scale, onnx.SqrtNode(add(node.var, node.epsilon)))
    shift = sub(node.bias, mul(node.mean, factor))
    return add(mul(node.input, reshape(factor, dims)), reshape(shift, dims))


def sgd(node: Any) -> NodeValue:
    """The decays are added before the division by the batch size."""
    if node.momentum:
        raise GraphError(
            "momentum needs state between steps, which the node has no input for"
        )
    step = node.gradient
    if node.l1_decay:
        step = add(step, mul(onnx.SignNode(node.weight), node.l1_decay))
    if node.l2_decay:
        step = add(step, mul(node.weight, node.l2_decay))
    return sub(node.weight, mul(step, node.learning_rate / max(node.batch_size, 1)))
