"""The derivatives of convolutions and pools."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from nodegen_ops import onnx

from ..graph import GraphError, NodeValue, Operand
from ..graph._internal import NotKnown
from ..graph.helpers import literal, unknown
from .onnx_gradients import unpick
from .onnx_terms import (
    Term,
    add,
    div,
    filled,
    ints,
    joined,
    mul,
    product,
    rank,
    reshape,
    reshape_exactly,
    reshape_like,
    shape,
    sub,
    transpose,
)

if TYPE_CHECKING:
    _Windowed: TypeAlias = (
        onnx.ConvNode | onnx.ConvTransposeNode | onnx.AveragePoolNode | onnx.LpPoolNode
    )


def _spatial_rank(node: _Windowed, weights: NodeValue | None) -> int:
    """From the node's members if they tell, and else from its operands' types."""
    for listed in (node.kernel_shape, node.strides, node.dilations):
        if listed:
            return len(listed)
    for operand in (weights, node.x):
        if operand is not None and (count := rank(operand)):
            return count - 2
    raise NotKnown


class Windows:
    """Where a node's windows lie. `begin` and `end` are its padding, as lists of ints."""

    def __init__(self, node: _Windowed, weights: NodeValue | None = None) -> None:
        self.count = _spatial_rank(node, weights)
        self.axes = list(range(2, 2 + self.count))
        self.strides = node.strides or (1,) * self.count
        self.dilations = node.dilations or (1,) * self.count
        if weights is None:
            self.kernel = ints(node.kernel_shape or ())
        else:
            self.kernel = shape(weights, 2)
        self.size = shape(node.x, 2)
        if node.auto_pad.startswith("SAME"):
            self.begin, self.end = self._same_padding(node)
        else:
            self.begin, self.end = self._given_padding(node)

    def _given_padding(self, node: _Windowed) -> tuple[NodeValue, NodeValue]:
        pads = node.pads
        if not pads or node.auto_pad == "VALID":
            pads = (0,) * (2 * self.count)
        return ints(pads[: self.count]), ints(pads[self.count :])

    def _same_padding(self, node: _Windowed) -> tuple[NodeValue, NodeValue]:
        """As much as the windows reach past the input, in two halves."""
        is_pool = isinstance(node, onnx.AveragePoolNode | onnx.LpPoolNode)
        if is_pool and max(self.dilations, default=1) > 1:
            raise GraphError("runtimes differ on auto_pad with dilations; give pads")
        return self.halves(node, sub(self.covered(node.y), self.size))

    def covered(self, x: Operand) -> NodeValue:
        """How far the windows reach, if there is one for each pixel of `x`."""
        reach = add(mul(sub(self.kernel, ints(1)), ints(self.dilations)), ints(1))
        return add(mul(sub(shape(x, 2), ints(1)), ints(self.strides)), reach)

    def halves(self, node: _Windowed, excess: Operand) -> tuple[NodeValue, NodeValue]:
        """The padding before and after, which is `excess` in all if that is positive."""
        both = onnx.MaxNode([excess, ints(0)])
        less = div(both, ints(2))
        more = sub(both, less)
        if node.auto_pad == "SAME_UPPER":
            return less, more
        return more, less

    def pad(self, x: Operand, begin: Term, end: Term, value: float = 0.0) -> NodeValue:
        pads = joined([0, 0], begin, [0, 0], end)
        return onnx.PadNode(x, pads, literal(value, x)).output

    def crop(self, x: Operand, start: Term, size: Term) -> NodeValue:
        end = add(ints(start), size)
        return onnx.SliceNode(x, ints(start), end, ints(self.axes)).output

    def spread(self, grad: Operand, weights: Operand, group: int = 1) -> NodeValue:
        """Adds each window's gradient onto its pixels. Those in no window get zero."""
        full = onnx.ConvTransposeNode(
            grad, weights, strides=self.strides, dilations=self.dilations, group=group
        )
        needed = add(self.begin, self.size)
        missing = onnx.MaxNode([sub(needed, shape(full, 2)), ints(0)])
        padded = self.pad(full, [0] * self.count, missing)
        return self.crop(padded, self.begin, self.size)

    def ones(self, like: Operand) -> NodeValue:
        """A kernel of ones, in the element kind of `like`."""
        return filled(1.0, like, joined([1, 1], self.kernel))

    def spread_evenly(self, grad: Operand, x: NodeValue) -> NodeValue:
        """Adds each window's gradient onto all its pixels, channel by channel."""
        planes = reshape_exactly(grad, product(shape(grad, 0, 2)), [1], shape(grad, 2))
        return reshape_like(self.spread(planes, self.ones(x)), x)


def conv_input(node: onnx.ConvNode, grad: NodeValue) -> Operand:
    """The gradient of a convolution's input."""
    return Windows(node, node.w).spread(grad, node.w, node.group)


def _with_a_sample(batch: Operand) -> NodeValue:
    """An empty batch gets one sample of zeros."""
    missing = onnx.MaxNode([sub(ints([1]), shape(batch, 0, 1)), ints(0)])
    return onnx.PadNode(batch, joined([0], missing), None, ints([0])).output


def conv_weights(node: onnx.ConvNode, grad: NodeValue) -> Operand:
    """The gradient of a convolution's weights."""
    windows = Windows(node, node.w)
    padded = windows.pad(node.x, windows.begin, windows.end)
    return correlated(padded, grad, windows, node.group)


def correlated(
    image: Operand, per_window: Operand, windows: Windows, group: int
) -> NodeValue:
    """Convolves one with the other, the batch taking the place of the channels."""
    # A convolution needs at least one channel.
    padded = _with_a_sample(image)
    size = shape(padded, 2)
    swap = [1, 0, *windows.axes]
    grouped = reshape(padded, [0, group, -1], size)
    order = [2, 1, 0, *(axis + 1 for axis in windows.axes)]
    regrouped = reshape(transpose(grouped, order), [0, -1], size)
    full = onnx.ConvNode(
        regrouped,
        transpose(_with_a_sample(per_window), swap),
        strides=windows.dilations,
        dilations=windows.strides,
        group=group,
    )
    return transpose(windows.crop(full, [0] * windows.count, windows.kernel), swap)


def max_pool(node: onnx.MaxPoolNode, grad: NodeValue) -> Operand:
    """Pools again for the indices, which the node itself may not give."""
    again = onnx.MaxPoolNode(
        node.x,
        auto_pad=node.auto_pad,
        ceil_mode=node.ceil_mode,
        dilations=node.dilations,
        kernel_shape=node.kernel_shape,
        pads=node.pads,
        strides=node.strides,
        indices_type=unknown(),
    )
    assert again.indices is not None
    return unpick(grad, again.indices, node.x)


def average_pool(node: onnx.AveragePoolNode, grad: NodeValue) -> Operand:
    """Shares each window's gradient among the pixels that it counted."""
    windows = Windows(node)
    zeros = [0] * windows.count
    inside = filled(1.0, node.x, joined([1, 1], windows.size))
    counted = windows.pad(
        inside, windows.begin, windows.end, float(node.count_include_pad)
    )
    # With ceil_mode, a last window may reach past the padding.
    counts = onnx.ConvNode(
        windows.pad(counted, zeros, windows.strides),
        windows.ones(node.x),
        strides=windows.strides,
        dilations=windows.dilations,
    )
    shares = div(grad, windows.crop(counts, zeros, shape(grad, 2)))
    return windows.spread_evenly(shares, node.x)


def lp_pool(node: onnx.LpPoolNode, grad: NodeValue) -> Operand:
    """The gradient of LpPool's input."""
    x, power = node.x, literal(node.p - 1.0)
    # Where the result is 0, so is `x`, and any divisor will do.
    is_zero = onnx.CastLikeNode(onnx.EqualNode(node.y, literal(0.0)), x)
    divisor = onnx.PowNode(add(node.y, is_zero), power)
    shares = Windows(node).spread_evenly(div(grad, divisor), x)
    return mul(shares, mul(onnx.SignNode(x), onnx.PowNode(onnx.AbsNode(x), power)))


def global_max_pool(node: onnx.GlobalMaxPoolNode, grad: NodeValue) -> Operand:
    """The first maximum of each plane gets its gradient."""
    planes = reshape_exactly(node.x, shape(node.x, 0, 2), product(shape(node.x, 2)))
    best = onnx.ArgMaxNode(planes, axis=2)
    zeros = filled(0.0, planes)
    placed = onnx.ScatterElementsNode(zeros, best, reshape_like(grad, best), axis=2)
    return reshape_like(placed, node.x)


def _channel_means(x: Operand, size: int, before: int) -> NodeValue:
    """Over `size` neighbouring channels. A pool would refuse an empty `x`."""
    axes, channels = ints([1]), shape(x, 1, 2)
    padded = onnx.PadNode(x, ints([before, size - 1 - before]), None, axes)
    shifted = [
        onnx.SliceNode(padded, ints([start]), add(channels, ints(start)), axes)
        for start in range(size)
    ]
    return div(onnx.SumNode(shifted), size)


def lrn(node: onnx.LRNNode, grad: NodeValue) -> Operand:
    """An element acts directly, and through the scales of its neighbours."""
    x, size = node.x, node.size
    squares = _channel_means(mul(x, x), size, (size - 1) // 2)
    scale = add(mul(squares, node.alpha), node.bias)
    others = _channel_means(div(mul(grad, node.y), scale), size, size // 2)
    direct = mul(grad, onnx.PowNode(scale, literal(-node.beta, x)))
    return sub(direct, mul(mul(x, others), 2 * node.alpha * node.beta))
