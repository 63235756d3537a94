"""The derivatives of convolutions and pools."""

from __future__ import annotations

from typing import Any

from nodegen_ops import onnx

from ..graph import NodeValue
from ..graph.abi import known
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


class _Windows:
    """Where a node's windows lie. `begin` and `end` are its padding, as lists of ints."""

    def __init__(self, node: Any, weights: NodeValue | None = None) -> None:
        ranks = (rank(value) for value in (weights, node.x) if value is not None)
        listed = node.kernel_shape or node.strides or node.dilations
        self.count = len(listed) if listed else known(next(filter(None, ranks), None)) - 2  # type: ignore[operator]
        self.axes = list(range(2, 2 + self.count))
        self.strides = node.strides or (1,) * self.count
        self.dilations = node.dilations or (1,) * self.count
        self.kernel = ints(node.kernel_shape) if weights is None else shape(weights, 2)
        self.size = shape(node.x, 2)
        self.begin, self.end = self._padding(node)

    def _padding(self, node: Any) -> tuple[Term, Term]:
        if not node.auto_pad.startswith("SAME"):
            pads = (
                node.pads
                if node.pads and node.auto_pad != "VALID"
                else (0,) * 2 * self.count
            )
            return ints(pads[: self.count]), ints(pads[self.count :])
        reach = add(mul(sub(self.kernel, ints(1)), ints(self.dilations)), ints(1))
        covered = add(mul(sub(shape(node.y, 2), ints(1)), ints(self.strides)), reach)
        both = onnx.MaxNode([sub(covered, self.size), ints(0)])
        less = div(both, ints(2))
        return (
            (less, sub(both, less))
            if node.auto_pad == "SAME_UPPER"
            else (sub(both, less), less)
        )

    def pad(self, x: Term, begin: Term, end: Term, value: float = 0.0) -> NodeValue:
        return onnx.PadNode(
            x, joined([0, 0], begin, [0, 0], end), literal(value, x)
        ).output

    def crop(self, x: Term, start: Term, size: Term) -> NodeValue:
        return onnx.SliceNode(
            x, ints(start), add(ints(start), size), ints(self.axes)
        ).output

    def spread(self, grad: Term, weights: Term, group: int = 1) -> NodeValue:
        """Adds each window's gradient onto its pixels. Those in no window get zero."""
        full = onnx.ConvTransposeNode(
            grad, weights, strides=self.strides, dilations=self.dilations, group=group
        )
        missing = onnx.MaxNode(
            [sub(add(self.begin, self.size), shape(full, 2)), ints(0)]
        )
        return self.crop(
            self.pad(full, [0] * self.count, missing), self.begin, self.size
        )

    def ones(self, like: Term) -> NodeValue:
        return filled(1.0, like, joined([1, 1], self.kernel))

    def spread_evenly(self, grad: Term, x: NodeValue) -> NodeValue:
        planes = reshape_exactly(grad, product(shape(grad, 0, 2)), [1], shape(grad, 2))
        return reshape_like(self.spread(planes, self.ones(x)), x)


def conv_input(node: onnx.ConvNode, grad: NodeValue) -> Term:
    return _Windows(node, node.w).spread(grad, node.w, node.group)


def _with_a_sample(batch: Term) -> NodeValue:
    """An empty batch gets one sample of zeros."""
    missing = onnx.MaxNode([sub(ints([1]), shape(batch, 0, 1)), ints(0)])
    return onnx.PadNode(batch, joined([0], missing), None, ints([0])).output


def conv_weights(node: onnx.ConvNode, grad: NodeValue) -> Term:
    """Convolves the input with the gradient, the batch taking the place of the channels."""
    windows = _Windows(node, node.w)
    # A convolution needs at least one channel.
    padded = windows.pad(_with_a_sample(node.x), windows.begin, windows.end)
    size, swap = shape(padded, 2), [1, 0, *windows.axes]
    grouped = reshape(padded, [0, node.group, -1], size)
    regrouped = reshape(
        transpose(grouped, [2, 1, 0, *(axis + 1 for axis in windows.axes)]),
        [0, -1],
        size,
    )
    full = onnx.ConvNode(
        regrouped,
        transpose(_with_a_sample(grad), swap),
        strides=windows.dilations,
        dilations=windows.strides,
        group=node.group,
    )
    return transpose(windows.crop(full, [0] * windows.count, windows.kernel), swap)


def max_pool(node: onnx.MaxPoolNode, grad: NodeValue) -> Term:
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
    return unpick(grad, again.indices, node.x)


def average_pool(node: onnx.AveragePoolNode, grad: NodeValue) -> Term:
    windows = _Windows(node)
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
    return windows.spread_evenly(
        div(grad, windows.crop(counts, zeros, shape(grad, 2))), node.x
    )


def lp_pool(node: onnx.LpPoolNode, grad: NodeValue) -> Term:
    x, power = node.x, literal(node.p - 1.0)
    is_zero = onnx.CastLikeNode(
        onnx.EqualNode(node.y, literal(0.0)), x
    )  # then x is too
    shares = _Windows(node).spread_evenly(
        div(grad, onnx.PowNode(add(node.y, is_zero), power)), x
    )
    return mul(shares, mul(onnx.SignNode(x), onnx.PowNode(onnx.AbsNode(x), power)))


def global_max_pool(node: onnx.GlobalMaxPoolNode, grad: NodeValue) -> Term:
    planes = reshape_exactly(node.x, shape(node.x, 0, 2), product(shape(node.x, 2)))
    best = onnx.ArgMaxNode(planes, axis=2)
    return reshape_like(
        onnx.ScatterElementsNode(
            filled(0.0, planes), best, reshape_like(grad, best), axis=2
        ),
        node.x,
    )


def _channel_means(x: Term, size: int, before: int) -> NodeValue:
    """Over `size` neighbouring channels. A pool would refuse an empty `x`."""
    axes, channels = ints([1]), shape(x, 1, 2)
    padded = onnx.PadNode(x, ints([before, size - 1 - before]), None, axes)
    shifted = [
        onnx.SliceNode(padded, ints([start]), add(channels, ints(start)), axes)
        for start in range(size)
    ]
    return div(onnx.SumNode(shifted), size)


def lrn(node: onnx.LRNNode, grad: NodeValue) -> Term:
    x, size = node.x, node.size
    squares = _channel_means(mul(x, x), size, (size - 1) // 2)
    scale = add(mul(squares, node.alpha), node.bias)
    others = _channel_means(div(mul(grad, node.y), scale), size, size // 2)
    direct = mul(grad, onnx.PowNode(scale, literal(-node.beta, x)))
    return sub(direct, mul(mul(x, others), 2 * node.alpha * node.beta))
