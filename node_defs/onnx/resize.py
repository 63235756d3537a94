"""The nodes that resample an image: Resize, Upsample and GridSample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nodegen.graph import ElemKind, GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import NotKnown, Symbol
from nodegen.graph.helpers import constant_value, literal, with_dims
from nodegen_ops import onnx

from .operands import (
    Number,
    as_ints,
    check_count,
    elements_of,
    integers_of,
    normalize_axes,
    round_to_float32,
    sizes_of,
)
from .opsets import Rules, only_rank, rename_to, without_case
from .terms import (
    Term,
    add,
    as_float32,
    cast_like,
    concat_ints,
    div,
    equal,
    expand_like,
    filled,
    ints,
    is_definite,
    masked,
    mul,
    positions,
    product,
    rank,
    ratio_or_zero,
    reshape,
    reshape_exactly,
    scatter,
    scatter_back_padded,
    shape,
    sub,
    sum_over,
    where,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

# How many pixels each filter reaches to either side.
_RADIUS = {"linear": 1.0, "cubic": 2.0}


def _given(operand: NodeValue | None) -> NodeValue | None:
    """The operand, or None for the empty tensor with which opset 11 omits it."""
    if operand is None or operand.dims == (0,):
        return None
    return operand


# Types


def _scaled(size: Number, scale: Number | float) -> Number:
    if isinstance(scale, Symbol):
        return size * scale
    if scale <= 0:
        raise GraphError(f"a scale must be positive, not {scale}")
    if scale == 1:
        return size
    if isinstance(size, Symbol):
        return math.floor(size * scale)
    exact = size * round_to_float32(scale)
    # Runtimes differ on whether the product is rounded to 32 bits first.
    if math.floor(exact) != math.floor(round_to_float32(exact)):
        return Symbol()
    return math.floor(exact)


def _in_proportion(
    sizes: Sequence[Number], wanted: Sequence[Number], policy: str
) -> Sequence[Number]:
    """All the sizes, by the one scale that keeps them within `wanted`, or around it."""
    old, new = as_ints(sizes), as_ints(wanted)
    if old is None or new is None or 0 in old:
        return [Symbol() for _ in sizes]
    pick = min if policy == "not_larger" else max
    scale = pick(after / before for before, after in zip(old, new, strict=True))
    found: list[Number] = []
    for size in old:
        exact = math.floor(size * scale + 0.5)
        rounded = math.floor(round_to_float32(size * round_to_float32(scale)) + 0.5)
        found.append(exact if exact == rounded else Symbol())
    return found


def _new_sizes(
    old: Sequence[Number],
    scales: NodeValue | None,
    sizes: NodeValue | None,
    policy: str,
) -> Sequence[Number]:
    if given := _given(sizes):
        wanted = integers_of(given)
        check_count("sizes", wanted, len(old))
        if policy == "stretch":
            return wanted
        return _in_proportion(old, wanted, policy)
    if scales is None or not _given(scales):
        raise GraphError("either scales or sizes must be given")
    factors = elements_of(scales)
    check_count("scales", factors, len(old))
    return list(map(_scaled, old, factors))


def resize_type(
    x: NodeValue,
    scales: NodeValue | None,
    sizes: NodeValue | None = None,
    axes: Sequence[int] | None = None,
    policy: str = "stretch",
    mode: str = "",
) -> Type:
    """The result of Resize. `mode` is its `coordinate_transformation_mode`."""
    dims = sizes_of(x)
    chosen = normalize_axes(range(len(dims)) if axes is None else axes, len(dims))
    try:
        new = _new_sizes([dims[axis] for axis in chosen], scales, sizes, policy)
    except NotKnown:
        new = [Symbol() for _ in chosen]
    # The spec scales the region of interest, and onnxruntime the whole input.
    if mode == "tf_crop_and_resize" and not _given(sizes):
        new = [Symbol() for _ in chosen]
    for axis, size in zip(chosen, new, strict=True):
        dims[axis] = size
    return with_dims(x, dims)


def upsample_type(x: NodeValue, scales: Sequence[float]) -> Type:
    """The result of an Upsample whose scales are members."""
    return with_dims(x, list(map(_scaled, sizes_of(x, len(scales)), scales)))


# Derivative of Resize, which interpolates along one axis after another


def _nearest_grad(node: onnx.ResizeNode, grad: NodeValue) -> NodeValue:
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
    return scatter_back_padded(grad, places, node.x)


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
    """The scale of each of `axes`."""
    sizes = _given(node.sizes)
    if sizes is None:
        assert node.scales is not None
        ratios = node.scales
    else:
        old = onnx.GatherNode(shape(node.x), ints(list(axes)))
        ratios = where(equal(old, 0), 1, div(as_float32(sizes), as_float32(old)))
        if node.keep_aspect_ratio_policy == "not_larger":
            ratios = expand_like(onnx.ReduceMinNode(ratios), ratios)
        elif node.keep_aspect_ratio_policy == "not_smaller":
            ratios = expand_like(onnx.ReduceMaxNode(ratios), ratios)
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
    """Evaluates a polynomial. The highest power's coefficient is first."""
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
    return cast_like(inside, ints(0)), ratio_or_zero(weights, sum_over(weights, [1]))


def _axis_grad(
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
    places = expand_like(reshape(pixels, [1, -1, 1]), updates)
    zeros = filled(0.0, grad, concat_ints(outer, length, inner))
    sums = scatter(zeros, places, updates, axis=1)
    return reshape_exactly(sums, before, length, after)


def resize_grad(node: onnx.ResizeNode, grad: NodeValue) -> Operand:
    """The gradient of the input. Raises GraphError for an interpolated crop."""
    if node.mode == "nearest":
        return _nearest_grad(node, grad)
    if node.mode not in _RADIUS:
        raise GraphError(f"there is none for the mode '{node.mode}'")
    if node.coordinate_transformation_mode == "tf_crop_and_resize":
        raise GraphError("there is none for tf_crop_and_resize, except with 'nearest'")
    axes = _axes(node)
    scales = _scales(node, axes)
    for entry, axis in enumerate(axes):
        if not _is_unchanged(node, entry, axis):
            grad = _axis_grad(node, grad, axis, onnx.GatherNode(scales, ints(entry)))
    return grad


# Opset changes


def _upgrade_upsample_7(site: Site) -> None:
    """There is a scale for every axis now."""
    height, width = site.real("height_scale", 1), site.real("width_scale", 1)
    site.set("scales", [1.0, 1.0, float(height), float(width)])
    site.drop("height_scale", "width_scale")
    if site.text("mode") == "bilinear":
        site.set("mode", "linear")


def _upgrade_upsample_9(site: Site) -> None:
    """The scales are an input now."""
    site.set_input(1, site.constant(list(site.get("scales").floats), "float32"))
    site.drop("scales")


def _downgrade_upsample_9(site: Site) -> None:
    """The scales were an attribute."""
    site.set("scales", site.take_input(1).tolist())


def _upgrade_resize_11(site: Site) -> None:
    """Coordinates were asymmetric, and rounded down to enlarge but up to shrink."""
    scales = site.input(1)
    roi = site.constant([], "float32")
    site.set("coordinate_transformation_mode", "asymmetric")
    if site.text("mode") != "linear":
        site.set("nearest_mode", "floor")
        if not _only_enlarges(site):
            scales = _shrink_first(site, roi, scales)
    site.set_input(1, roi)
    site.set_input(2, scales)


def _downgrade_resize_11(site: Site) -> None:
    """There were only scales, asymmetric coordinates, and one way to round."""
    if site.text("coordinate_transformation_mode") != "asymmetric":
        raise GraphError("opset 10 has only asymmetric coordinates")
    if site.input(3) or site.text("mode") == "cubic":
        raise GraphError("opset 10 has neither sizes nor a cubic mode")
    if site.text("mode") != "linear":
        scales = site.known(2)
        enlarges = scales is not None and (scales >= 1).all()
        if not enlarges or site.text("nearest_mode") != "floor":
            raise GraphError("opset 10 rounds to the nearest element in another way")
    site.set_input(1, site.input(2))
    site.set_input(2, "")
    site.drop("coordinate_transformation_mode", "nearest_mode", "cubic_coeff_a")


def _only_enlarges(site: Site) -> bool:
    scales = site.known(1)
    if scales is None:
        return site.first_op == "Upsample"
    return bool((scales >= 1).all())


def _shrink_first(site: Site, roi: str, scales: str) -> str:
    """Shrinks in a node of its own, and gives the scales that are left."""
    one = site.constant(1, "float32")
    shrunk = site.before(
        "Resize",
        [site.input(0), roi, site.before("Min", [scales, one])],
        coordinate_transformation_mode="asymmetric",
        nearest_mode="ceil",
    )
    site.set_input(0, shrunk)
    return site.before("Max", [scales, one])


def _upgrade_resize_13(site: Site) -> None:
    """Unused inputs are omitted now, where they were empty."""
    mode = site.text("coordinate_transformation_mode")
    if mode == "tf_half_pixel_for_nn":
        raise GraphError(f"opset 13 has no coordinate transformation '{mode}'")
    if site.dims(1) == (0,):
        site.set_input(1, "")
    if site.input(3) and site.dims(3) != (0,):
        site.set_input(2, "")
    else:
        site.set_input(3, "")


def _downgrade_resize_13(site: Site) -> None:
    """Unused inputs were empty, not omitted."""
    for index in 1, 2:
        if not site.input(index):
            site.set_input(index, site.constant([], "float32"))


def _upgrade_grid_sample_20(site: Site) -> None:
    """The modes lose their `bi`."""
    site.set("mode", site.text("mode").removeprefix("bi"))


def _downgrade_grid_sample_20(site: Site) -> None:
    """GridSample sampled only images, and its modes said so."""
    only_rank(4)(site)
    if site.text("mode") != "nearest":
        site.set("mode", "bi" + site.text("mode"))


UPGRADES: Rules = {
    ("GridSample", 20): _upgrade_grid_sample_20,
    ("Resize", 11): _upgrade_resize_11,
    ("Resize", 13): _upgrade_resize_13,
    ("Upsample", 7): _upgrade_upsample_7,
    ("Upsample", 9): _upgrade_upsample_9,
    ("Upsample", 10): rename_to("Resize"),
}
DOWNGRADES: Rules = {
    ("GridSample", 20): _downgrade_grid_sample_20,
    ("Resize", 11): _downgrade_resize_11,
    ("Resize", 13): _downgrade_resize_13,
    ("Resize", 19): without_case(
        "coordinate_transformation_mode", "half_pixel_symmetric"
    ),
    ("Upsample", 9): _downgrade_upsample_9,
}
