"""Normalisations: `scale * (x - mean) / deviation + bias`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import Dim, Symbol
from nodegen.graph.helpers import literal
from nodegen.graph.queries import dtype_of, elem_kind_of
from nodegen_ops import onnx

from .cast import DOUBLE, FLOAT, NUMBERS, kind_of_number
from .elementwise import upgrade_is_test_7
from .operands import (
    IntList,
    Number,
    dims_of,
    exact_div,
    fits_into,
    known_axes,
    normalize_axis,
    number,
    sizes_of,
    unify,
)
from .opsets import Rules
from .terms import (
    Term,
    add,
    all_but_channels,
    div,
    ints,
    mean,
    mul,
    product,
    ratio_or_zero,
    reshape_exactly,
    reshape_like,
    shape,
    sub,
    sum_over,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

# What PyTorch's `normalize` divides by in the place of a zero norm.
_LEAST_NORM = 1e-12
_MEAN_VARIANCE_AXES = (0, 2, 3)


# Types


def per_channel_type(x: NodeValue, *parameters: NodeValue, groups: int = 1) -> Type:
    """The result of a normalisation whose parameters have an element for each channel."""
    channels: Number = Symbol()
    if x.dims is not None and len(x.dims) > 1:
        channels = sizes_of(x)[1]
    for parameter in parameters:
        channels = unify(channels, *sizes_of(parameter, 1))
    exact_div(channels, groups)
    return x.type


def statistics_dims(x: NodeValue, axis: int) -> list[Dim]:
    """The dims of a mean over the axes from `axis` on."""
    dims = dims_of(x)
    kept = dims[: normalize_axis(axis, len(dims))]
    return [*kept, *[1] * (len(dims) - len(kept))]


# Derivatives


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


def standardised_grad(
    grad: Operand, x: Operand, axes: Term, epsilon: float, centred: bool = True
) -> NodeValue:
    """The gradient of `x`, from that of `standardised(x)`."""
    unit, deviation = _standardised(x, axes, epsilon, centred)
    along = mul(unit, mean(mul(grad, unit), axes))
    if centred:
        grad = sub(grad, mean(grad, axes))
    return div(sub(grad, along), deviation)


def per_channel(values: Operand, x: Operand) -> NodeValue:
    """One value per channel, made to broadcast along axis 1 of `x`."""
    ones = onnx.ExpandNode(ints([1]), shape(shape(x, 2)))
    return reshape_exactly(values, shape(values), ones)


def batch_deviation(node: onnx.BatchNormalizationNode) -> Operand:
    """The deviation of each channel, from the stored variance."""
    return onnx.SqrtNode(add(node.input_var, node.epsilon))


def batch_standardised(node: onnx.BatchNormalizationNode) -> NodeValue:
    """The result before its scale and bias."""
    x = node.x
    if node.training_mode:
        return standardised(x, all_but_channels(x), node.epsilon)
    offset = sub(x, per_channel(node.input_mean, x))
    return div(offset, per_channel(batch_deviation(node), x))


def batch_input_grad(node: onnx.BatchNormalizationNode, grad: NodeValue) -> Operand:
    """The gradient of BatchNormalization's input."""
    x = node.x
    if node.training_mode:
        scaled = mul(grad, per_channel(node.scale, x))
        return standardised_grad(scaled, x, all_but_channels(x), node.epsilon)
    return mul(grad, per_channel(div(node.scale, batch_deviation(node)), x))


def _grouped(x: Operand, count: int) -> NodeValue:
    size = div(product(shape(x, 1)), ints(count))
    return reshape_exactly(x, shape(x, 0, 1), [count], size)


def group_standardised(node: onnx.GroupNormalizationNode) -> NodeValue:
    """The result before its scale and bias."""
    groups = _grouped(node.x, node.num_groups)
    return reshape_like(standardised(groups, [2], node.epsilon), node.x)


def group_input_grad(node: onnx.GroupNormalizationNode, grad: NodeValue) -> Operand:
    """The gradient of GroupNormalization's input."""
    groups = _grouped(node.x, node.num_groups)
    scaled = reshape_like(mul(grad, per_channel(node.scale, node.x)), groups)
    return reshape_like(standardised_grad(scaled, groups, [2], node.epsilon), node.x)


def mean_variance_grad(
    node: onnx.MeanVarianceNormalizationNode, grad: NodeValue
) -> NodeValue:
    """The input's gradient. Unlike the others, this operator adds epsilon outside the root."""
    offset = _centred(node.x, node.axes)
    deviation = onnx.SqrtNode(mean(mul(offset, offset), node.axes))
    divisor = add(deviation, node.epsilon)
    along = mean(mul(grad, ratio_or_zero(offset, divisor)), node.axes)
    through_deviation = mul(ratio_or_zero(offset, deviation), along)
    return ratio_or_zero(sub(_centred(grad, node.axes), through_deviation), divisor)


def lp_grad(node: onnx.LpNormalizationNode, grad: NodeValue) -> NodeValue:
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
    across = sub(grad, mul(slope, sum_over(mul(grad, node.output), axes)))
    # In float16 the least norm is 0 too.
    return ratio_or_zero(across, divisor)


def _channel_means(x: Operand, size: int, before: int) -> NodeValue:
    """Means over `size` neighbouring channels. A pool would refuse an empty `x`."""
    axes, channels = ints([1]), shape(x, 1, 2)
    padded = onnx.PadNode(x, ints([before, size - 1 - before]), None, axes)
    shifted = [
        onnx.SliceNode(padded, ints([start]), add(channels, ints(start)), axes)
        for start in range(size)
    ]
    return div(onnx.SumNode(shifted), size)


def lrn_grad(node: onnx.LRNNode, grad: NodeValue) -> Operand:
    """An element acts directly, and through the scales of its neighbours."""
    x, size = node.x, node.size
    squares = _channel_means(mul(x, x), size, (size - 1) // 2)
    scale = add(mul(squares, node.alpha), node.bias)
    others = _channel_means(div(mul(grad, node.y), scale), size, size // 2)
    direct = mul(grad, onnx.PowNode(scale, literal(-node.beta, x)))
    return sub(direct, mul(mul(x, others), 2 * node.alpha * node.beta))


# Rules


def first_trailing_axis(x: NodeValue, *axes: IntList | None) -> int | None:
    """The first axis, from the back, if each list names the same last dims of `x`.

    Those dims must be numbers, and not 0.
    """
    if x.dims is None:
        return None
    rank = len(x.dims)
    found = [sorted(known_axes(listed, rank) or ()) for listed in axes]
    last = list(range(rank - len(found[0]), rank))
    if not last or any(places != last for places in found):
        return None
    is_fixed = all(isinstance(x.dims[axis], int) and x.dims[axis] for axis in last)
    return -len(last) if is_fixed else None


def epsilon_of(value: NodeValue, x: NodeValue) -> float | None:
    """The one positive number in `value`, if it adds no dim to `x`."""
    least = number(value)
    return least if least is not None and least > 0 and fits_into(value, x) else None


# Opset changes


def _downgrade_batch_normalization_7(site: Site) -> None:
    """The mode was an attribute, and training was its default."""
    site.set("is_test", int(not any(site.node.output[1:])))


def _upgrade_batch_normalization_14(site: Site) -> None:
    """The number of outputs chose the mode."""
    if any(site.node.output[1:]):
        raise GraphError("opset 14 changed its outputs in training mode")
    del site.node.output[1:]


def _input_kind(site: Site) -> int:
    """The number of the first input's element kind."""
    dtype = site.dtype(site.input(0))
    if dtype is None:
        raise GraphError(f"the element type of '{site.input(0)}' is unknown")
    return NUMBERS[elem_kind_of(dtype)]


def _cast(site: Site, value: str, source: int, target: int) -> str:
    if source == target:
        return value
    return site.before("Cast", [value], to=target)


def _upgrade_group_normalization_21(site: Site) -> None:
    """Scale and bias were per group; now they are per channel."""
    groups = site.get("num_groups").i
    channels = site.before("Shape", [site.input(0)], start=1, end=2)
    size = site.before("Div", [channels, site.constant([groups])])
    grid = site.before("Concat", [site.constant([groups]), size], axis=0)
    for index in 1, 2:
        column = site.before("Unsqueeze", [site.input(index), site.constant([1])])
        repeated = site.before("Expand", [column, grid])
        site.set_input(index, site.before("Reshape", [repeated, channels]))
    if site.dtype(site.input(0)) == "float64":
        site.set("stash_type", DOUBLE)


def _downgrade_group_normalization_21(site: Site) -> None:
    """The older version is deprecated, so each group is normalized as an instance."""
    x, scale, bias = site.node.input
    groups = site.get("num_groups").i
    own, stash = _input_kind(site), site.integer("stash_type", FLOAT)
    stash_kind = kind_of_number(stash)
    if stash_kind is None:
        raise GraphError(f"its stash_type, {stash}, is unknown")
    dtype = dtype_of(stash_kind)
    by_group = site.constant([0, groups, -1])
    grouped = site.before("Reshape", [_cast(site, x, own, stash), by_group])
    ones, zeros = site.constant([1] * groups, dtype), site.constant([0] * groups, dtype)
    normal = site.before(
        "InstanceNormalization",
        [grouped, ones, zeros],
        epsilon=site.real("epsilon", 1e-5),
    )
    dims = [site.constant([0]), site.before("Shape", [scale]), site.constant([-1])]
    by_channel = site.before("Concat", dims, axis=0)
    y = site.before("Reshape", [_cast(site, normal, stash, own), by_channel])
    for op, operand in ("Mul", scale), ("Add", bias):
        column = site.before("Unsqueeze", [operand, site.constant([1])])
        y = site.before(op, [y, column])
    site.become("Reshape", [y, site.before("Shape", [x])])


def _upgrade_mean_variance_9(site: Site) -> None:
    """The experimental operator had two switches where the standard one has axes."""
    if not site.integer("normalize_variance", 1):
        raise GraphError("opset 9 always normalizes the variance")
    if site.integer("across_channels", 0):
        site.set("axes", [0, 1, 2, 3])
    site.drop("across_channels", "normalize_variance")


def _upgrade_mean_variance_13(site: Site) -> None:
    """onnx's checker rejects this version unless the default axes are spelt out."""
    if not site.has("axes"):
        site.set("axes", _MEAN_VARIANCE_AXES)


def _downgrade_mean_variance_29(site: Site) -> None:
    """The older version has a fixed epsilon and a less exact variance, so it is spelt out."""
    own = wide = _input_kind(site)
    if own != DOUBLE:
        wide = FLOAT
    axes = list(_MEAN_VARIANCE_AXES)
    if site.has("axes"):
        axes = list(site.get("axes").ints)

    def mean(value: str) -> str:
        return site.before("ReduceMean", [value, site.constant(axes)])

    x = _cast(site, site.input(0), own, wide)
    centred = site.before("Sub", [x, mean(x)])
    deviation = site.before("Sqrt", [mean(site.before("Mul", [centred, centred]))])
    dtype = "float64" if wide == DOUBLE else "float32"
    epsilon = site.constant(site.real("epsilon", 1e-9), dtype)
    site.become("Div", [centred, site.before("Add", [deviation, epsilon])])
    if wide != own:
        site.after("Cast", [], to=own)


UPGRADES: Rules = {
    ("BatchNormalization", 7): upgrade_is_test_7,
    ("BatchNormalization", 14): _upgrade_batch_normalization_14,
    ("GroupNormalization", 21): _upgrade_group_normalization_21,
    ("MeanVarianceNormalization", 9): _upgrade_mean_variance_9,
    ("MeanVarianceNormalization", 13): _upgrade_mean_variance_13,
}
DOWNGRADES: Rules = {
    ("BatchNormalization", 7): _downgrade_batch_normalization_7,
    ("GroupNormalization", 21): _downgrade_group_normalization_21,
    ("MeanVarianceNormalization", 29): _downgrade_mean_variance_29,
}
