"""Pools. Their windows are those of convolutions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import Symbol, is_at_least, maximum, minimum, require_positive
from nodegen.graph.helpers import literal, unknown, with_dims
from nodegen_ops import onnx

from .conv import Axis, Window, WindowTerms, covered_sizes
from .operands import Number, integers_of, product_of
from .opsets import Rules
from .terms import (
    add,
    concat_ints,
    div,
    filled,
    mul,
    product,
    reshape_exactly,
    reshape_like,
    scatter_back,
    shape,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

# Types


def _with_overhang(count: Number, size: Number, axis: Axis) -> Number:
    """onnxruntime also counts a first window that is too large by less than a stride."""
    if isinstance(size, int) or (not isinstance(count, int) and count.name is None):
        return count
    room = size + axis.before + axis.after - axis.reach
    exact: Number = maximum(count, minimum(maximum(room + axis.stride, 0), 1))
    return exact


def pool_type(x: NodeValue, window: Window, ceil_mode: int = 0) -> Type:
    """The result of a pool."""
    batch, channels, *sizes = window.sizes_of(x)
    if is_at_least(batch, 1):
        require_positive(product_of(sizes))
    counts = window.counts(sizes, ceil_mode)
    if not (ceil_mode or window.is_same):
        counts = list(map(_with_overhang, counts, sizes, window.axes))
    if window.is_same:
        # onnxruntime pads as if there were no dilation, and the spec does not.
        pairs = zip(counts, window.dilations, strict=True)
        counts = [count if dilation == 1 else Symbol() for count, dilation in pairs]
    return with_dims(x, [batch, channels, *counts])


def unpool_type(x: NodeValue, window: Window, output_shape: NodeValue | None) -> Type:
    """The result of MaxUnpool."""
    batch, channels, *sizes = window.sizes_of(x)
    if output_shape is not None:
        return with_dims(x, integers_of(output_shape))
    return with_dims(
        x, [batch, channels, *covered_sizes(sizes, window, [0] * len(sizes))]
    )


# Derivatives


def max_pool_grad(node: onnx.MaxPoolNode, grad: NodeValue) -> Operand:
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
    return scatter_back(grad, again.indices, node.x)


def average_pool_grad(node: onnx.AveragePoolNode, grad: NodeValue) -> Operand:
    """Shares each window's gradient among the pixels that it counted."""
    windows = WindowTerms(node)
    zeros = [0] * windows.count
    inside = filled(1.0, node.x, concat_ints([1, 1], windows.size))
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


def lp_pool_grad(node: onnx.LpPoolNode, grad: NodeValue) -> Operand:
    """The gradient of LpPool's input."""
    x, power = node.x, literal(node.p - 1.0)
    # Where the result is 0, so is `x`, and any divisor will do.
    is_zero = onnx.CastLikeNode(onnx.EqualNode(node.y, literal(0.0)), x)
    divisor = onnx.PowNode(add(node.y, is_zero), power)
    shares = WindowTerms(node).spread_evenly(div(grad, divisor), x)
    return mul(shares, mul(onnx.SignNode(x), onnx.PowNode(onnx.AbsNode(x), power)))


def global_max_pool_grad(node: onnx.GlobalMaxPoolNode, grad: NodeValue) -> Operand:
    """The first maximum of each plane gets its gradient."""
    planes = reshape_exactly(node.x, shape(node.x, 0, 2), product(shape(node.x, 2)))
    best = onnx.ArgMaxNode(planes, axis=2)
    zeros = filled(0.0, planes)
    placed = onnx.ScatterElementsNode(zeros, best, reshape_like(grad, best), axis=2)
    return reshape_like(placed, node.x)


# Opset changes


def _drop_unit_dilations(site: Site) -> None:
    """Dilations of 1 need no attribute."""
    if set(site.get("dilations").ints) <= {1}:
        site.drop("dilations")


def _upgrade_roi_align_16(site: Site) -> None:
    """The new attribute's default is not the old behaviour."""
    site.set("coordinate_transformation_mode", "output_half_pixel")


def _downgrade_roi_align_16(site: Site) -> None:
    """Coordinates were not shifted by half a pixel."""
    if site.text("coordinate_transformation_mode") != "output_half_pixel":
        raise GraphError("opset 15 has no 'half_pixel' coordinates")
    site.drop("coordinate_transformation_mode")


UPGRADES: Rules = {("RoiAlign", 16): _upgrade_roi_align_16}
DOWNGRADES: Rules = {
    ("AveragePool", 19): _drop_unit_dilations,
    ("LpPool", 18): _drop_unit_dilations,
    ("MaxPool", 10): _drop_unit_dilations,
    ("RoiAlign", 16): _downgrade_roi_align_16,
}
