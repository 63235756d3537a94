"""Glow's convolutions and pools: their types, and what they mean in ONNX operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import Dim, Symbol, known
from nodegen.graph.helpers import literal, tensor, unknown, with_dims
from nodegen_ops import onnx
from nodegen_ops.onnx.helpers.terms import (
    ints,
    positions,
    reshape,
    scatter_back,
    transpose,
)

if TYPE_CHECKING:
    from nodegen_ops import glow

    _Windowed: TypeAlias = glow.ConvolutionNode | glow.PoolNode


Layout = Any  # a case of ConvolutionLayout, or None for channels last
_BEFORE_THE_START = -(2**63)


# Types


def _channels_first(layout: Layout) -> bool:
    return layout is not None and layout.name.startswith("NC")


def _first_dim(value: NodeValue) -> Dim:
    return value.dims[0] if value.dims else None


def _spatial(input: NodeValue, layout: Layout) -> Sequence[Any]:
    dims: Sequence[Any] = known(input.dims)
    return dims[2:] if _channels_first(layout) else dims[1:-1]


def _image(input: NodeValue, channels: Any, spatial: list[Any], layout: Layout) -> Type:
    rest = [channels, *spatial] if _channels_first(layout) else [*spatial, channels]
    return with_dims(input, [input.dims[0], *rest])


def _pad_pairs(pads: Sequence[int]) -> list[tuple[int, int]]:
    """Before and after, per axis. Glow lists 2-D pads by side, and 3-D pads by axis."""
    if len(pads) == 6:
        return list(zip(pads[::2], pads[1::2], strict=True))
    return list(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=False))


def _windows(
    input: NodeValue, node: Any, layout: Layout
) -> list[tuple[Any, int, int, int]] | None:
    """Per spatial axis: its size, the window's reach, the stride and the padding."""
    dilation = getattr(node, "dilation", (1,) * len(node.kernels))
    axes = [node.kernels, node.strides, dilation, _pad_pairs(node.pads)]
    if input.dims is None or any(len(axis) != len(input.dims) - 2 for axis in axes):
        return None
    return [
        (size, (kernel - 1) * spacing + 1, stride, sum(pads))
        for size, kernel, stride, spacing, pads in zip(
            _spatial(input, layout), *axes, strict=True
        )
    ]


def _can_step(size: int | Symbol, stride: int) -> bool:
    """A constructor takes a stride of 0 along an open dim, and leaves it to `verify`."""
    return isinstance(size, int) or stride > 0


def result_type(node: Any, filter: NodeValue | None = None) -> Type:
    """The result of a pool or, with its filter, of a convolution."""
    input, layout = node.input, getattr(node, "layout", None)
    windows = _windows(input, node, layout)
    if windows is None:
        return with_dims(input, None)
    spatial = [
        (size + pads - reach) // stride + 1 if _can_step(size, stride) else None
        for size, reach, stride, pads in windows
    ]
    channels = (
        _first_dim(filter)
        if filter
        else input.dims[1 if _channels_first(layout) else -1]
    )
    return _image(input, channels, spatial, layout)


def windows_fit(node: Any) -> bool:
    """Whether no window reaches beyond the padded input."""
    windows = _windows(node.input, node, node.layout) or ()
    return all(size + pads >= reach for size, reach, _, pads in windows)


def transposed_type(node: Any) -> Type:
    """The result of ConvTranspose."""
    windows = _windows(node.input, node, None)
    if windows is None:
        return with_dims(node.input, None)
    spatial = [
        (size - 1) * stride + reach - pads if _can_step(size, stride) else None
        for size, reach, stride, pads in windows
    ]
    return _image(node.input, _first_dim(node.bias), spatial, None)


def adaptive_pool_type(input: NodeValue, chosen: Sequence[Dim] | None) -> Type:
    """The batch and the channels of `input`, and the chosen size between them."""
    if input.dims is None or chosen is None:
        return tensor(None, chosen)
    return tensor(None, [input.dims[0], *chosen[1:-1], input.dims[-1]])


# Expansions and derivatives


class _Window(TypedDict):
    """The members that ONNX's convolutions and pools share."""

    kernel_shape: Sequence[int]
    strides: Sequence[int]
    pads: Sequence[int]


def _to_onnx(node: _Windowed, image: Operand) -> Operand:
    """ONNX has the channels first, in images and in filters."""
    if _channels_first(node.layout):
        return image
    last = len(node.kernels) + 1
    return transpose(image, [0, last, *range(1, last)])


def _from_onnx(node: _Windowed, image: Operand) -> Operand:
    if _channels_first(node.layout):
        return image
    return transpose(image, [0, *range(2, len(node.kernels) + 2), 1])


def _window(node: _Windowed) -> _Window:
    before, after = zip(*_pad_pairs(node.pads), strict=True)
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


def expand_convolution(node: glow.ConvolutionNode) -> Operand:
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
    before, after = zip(*_pad_pairs(node.pads), strict=True)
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


def expand_max_pool(node: glow.MaxPoolNode) -> tuple[Operand, Operand]:
    """The maxima, and where they lie."""
    image = _to_onnx(node, node.input)
    pool = onnx.MaxPoolNode(image, **_window(node))
    return _from_onnx(node, pool.y), _from_onnx(node, _last_maxima(node, image))


def max_pool_grad(node: glow.MaxPoolNode, grad: NodeValue) -> NodeValue:
    """Each window's gradient goes to its maximum."""
    return scatter_back(grad, node.argmax, node.input)


def expand_average_pool(node: glow.AvgPoolNode) -> Operand:
    """ONNX's pool, in the node's layout."""
    counts_pads = int(node.count_include_pads)
    image = _to_onnx(node, node.input)
    pool = onnx.AveragePoolNode(image, count_include_pad=counts_pads, **_window(node))
    return _from_onnx(node, pool)
