"""The derivative of Resize, which interpolates along one axis after another."""

from __future__ import annotations

from collections.abc import Sequence

from nodegen_ops import onnx

from ..graph import ElemKind, GraphError, NodeValue, Operand
from ..graph._internal import NotKnown
from ..graph.helpers import constant_value, literal
from .onnx_gradients import is_definite, masked, spread, unpick_padded
from .onnx_terms import (
    Term,
    add,
    as_float32,
    cast_like,
    div,
    equal,
    filled,
    ints,
    joined,
    mul,
    positions,
    product,
    rank,
    ratio_or_zero,
    reshape,
    reshape_exactly,
    scattered,
    shape,
    sub,
    total,
    where,
)

# How many pixels each filter reaches to either side.
_RADIUS = {"linear": 1.0, "cubic": 2.0}


def _nearest(node: onnx.ResizeNode, grad: NodeValue) -> NodeValue:
    """Resizes the elements' places, so that the runtime's own rounding picks them."""
    # onnxruntime resizes no int64.
    numbered = cast_like(add(positions(node.x), 1), literal(0, ElemKind.INT32))
    places = onnx.ResizeNode(
        numbered,
        node.roi,
        node.scales,
        node.sizes,
        axes=node.axes,
        coordinate_transformation_mode=node.coordinate_transformation_mode,
        keep_aspect_ratio_policy=node.keep_aspect_ratio_policy,
        nearest_mode=node.nearest_mode,
    )
    return unpick_padded(grad, places, node.x)


def _given(operand: NodeValue | None) -> NodeValue | None:
    """Older opsets write an empty tensor for an omitted one."""
    if operand is None or operand.dims == (0,):
        return None
    return operand


def _axes(node: onnx.ResizeNode) -> Sequence[int]:
    """The axes that the scales or the sizes are for."""
    if node.axes is not None:
        return node.axes
    if (count := rank(node.x)) is not None:
        return range(count)
    listed = _given(node.sizes) or node.scales
    if listed is not None and listed.dims and isinstance(listed.dims[0], int):
        return range(listed.dims[0])
    raise NotKnown


def _is_unchanged(node: onnx.ResizeNode, entry: int, axis: int) -> bool:
    """Whether this axis is known to have a scale of 1."""
    if _given(node.sizes) is None:
        scales = constant_value(node.scales)
        return scales is not None and bool(scales[entry] == 1)
    old, new = node.x.dims, node.y.dims
    if node.keep_aspect_ratio_policy != "stretch" or old is None or new is None:
        return False
    return old[axis] == new[axis] and is_definite(old[axis])


def _scales(node: onnx.ResizeNode, axes: Sequence[int]) -> Operand:
    """One for each of `axes`."""
    sizes = _given(node.sizes)
    if sizes is None:
        assert node.scales is not None
        ratios = node.scales
    else:
        old = onnx.GatherNode(shape(node.x), ints(list(axes)))
        ratios = where(equal(old, 0), 1, div(as_float32(sizes), as_float32(old)))
        if node.keep_aspect_ratio_policy == "not_larger":
            ratios = spread(onnx.ReduceMinNode(ratios), ratios)
        elif node.keep_aspect_ratio_policy == "not_smaller":
            ratios = spread(onnx.ReduceMaxNode(ratios), ratios)
    # onnxruntime and PyTorch copy an input that keeps its shape, whatever the scales.
    growth = onnx.ReduceL1Node(sub(shape(node.y), shape(node.x)))
    return where(equal(growth, 0), 1, ratios)


def _centres(mode: str, old: Operand, new: Operand, scale: Operand) -> Operand:
    """A column with the coordinate in the input of each pixel of the result."""
    steps = onnx.RangeNode(literal(0.0), new, literal(1.0))
    pixels = onnx.UnsqueezeNode(steps, ints([1]))
    if mode == "asymmetric":
        return div(pixels, scale)
    if mode == "align_corners":
        return ratio_or_zero(mul(pixels, sub(old, 1)), sub(new, 1))
    centres = sub(div(add(pixels, 0.5), scale), 0.5)
    if mode == "half_pixel":
        return centres
    if mode == "pytorch_half_pixel":
        return where(equal(new, 1), 0, centres)
    if mode == "half_pixel_symmetric":
        return add(centres, div(sub(old, div(new, scale)), 2))
    raise GraphError(f"there is none for the coordinates '{mode}'")


def _polynomial(x: Operand, *coefficients: float) -> Term:
    """The highest power's coefficient is first."""
    value: Term = coefficients[0]
    for coefficient in coefficients[1:]:
        value = add(mul(x, value), coefficient)
    return value


def _filter(node: onnx.ResizeNode, distance: Operand) -> NodeValue:
    """The weight of a pixel at this distance."""
    is_near = onnx.LessNode(distance, literal(1.0))
    if node.mode == "linear":
        return masked(sub(1, distance), is_near)
    a = node.cubic_coeff_a
    near = _polynomial(distance, a + 2, -a - 3, 0, 1)
    far = _polynomial(distance, a, -5 * a, 8 * a, -4 * a)
    return masked(where(is_near, near, far), onnx.LessNode(distance, literal(2.0)))


def _taps(
    node: onnx.ResizeNode, old: Operand, new: Operand, scale: Operand
) -> tuple[NodeValue, NodeValue]:
    """A row for each pixel of the result: the pixels that it reads, and their weights."""
    centres = _centres(node.coordinate_transformation_mode, old, new, scale)
    narrowing: Operand = literal(1.0, ElemKind.FLOAT32)
    if node.antialias:
        narrowing = onnx.MinNode([scale, narrowing])
    reach = onnx.CeilNode(div(_RADIUS[node.mode], narrowing))
    offsets = onnx.RangeNode(sub(1, reach), add(reach, 1), literal(1.0))
    pixels = add(onnx.FloorNode(centres), offsets)
    weights = _filter(node, onnx.AbsNode(mul(sub(pixels, centres), narrowing)))
    inside = onnx.ClipNode(pixels, literal(0.0), sub(old, 1))
    if node.exclude_outside:
        weights = masked(weights, equal(pixels, inside))
    return cast_like(inside, ints(0)), ratio_or_zero(weights, total(weights, [1]))


def _along(
    node: onnx.ResizeNode, grad: NodeValue, axis: int, scale: Operand
) -> NodeValue:
    """Takes `grad` back to the input's size on one axis."""
    old, new = (onnx.GatherNode(shape(x), ints(axis)) for x in (node.x, grad))
    if node.antialias:
        # onnxruntime and PyTorch then copy each axis that keeps its size.
        scale = where(equal(old, new), 1, scale)
    pixels, weights = _taps(node, as_float32(old), as_float32(new), scale)
    before, length = shape(grad, 0, axis), reshape(old, [1])
    after = ints([]) if axis == -1 else shape(grad, axis + 1)
    outer, inner = product(before), product(after)
    rows = reshape_exactly(grad, outer, reshape(new, [1]), [1], inner)
    parts = mul(rows, onnx.UnsqueezeNode(cast_like(weights, grad), ints([2])))
    updates = reshape_exactly(parts, outer, product(shape(pixels)), inner)
    places = spread(reshape(pixels, [1, -1, 1]), updates)
    zeros = filled(0.0, grad, joined(outer, length, inner))
    sums = scattered(zeros, places, updates, axis=1)
    return reshape_exactly(sums, before, length, after)


def resize(node: onnx.ResizeNode, grad: NodeValue) -> Operand:
    """The gradient of the input. Raises GraphError for an interpolated crop."""
    if node.mode == "nearest":
        return _nearest(node, grad)
    if node.mode not in _RADIUS:
        raise GraphError(f"there is none for the mode '{node.mode}'")
    if node.coordinate_transformation_mode == "tf_crop_and_resize":
        raise GraphError("there is none for tf_crop_and_resize, except with 'nearest'")
    axes = _axes(node)
    scales = _scales(node, axes)
    for entry, axis in enumerate(axes):
        if not _is_unchanged(node, entry, axis):
            grad = _along(node, grad, axis, onnx.GatherNode(scales, ints(entry)))
    return grad
