"""Reductions and running totals."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING, TypeAlias

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.helpers import constant_value, literal, with_dims
from nodegen_ops import onnx

from .cast import DOUBLE
from .elementwise import Operation, Real, element
from .operands import (
    IntList,
    as_ints,
    dims_of,
    fixed_dims,
    flat_indices,
    integers_of,
    normalize_axis,
)
from .opsets import Rules, count_axes_from_front, for_each, ints_to_inputs, take_ints
from .terms import (
    cast_like,
    div,
    equal,
    expand_like,
    filled,
    ints,
    masked,
    mul,
    rank,
    ratio_or_zero,
    reshape_like,
    where,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

    _Extremum: TypeAlias = onnx.ReduceMaxNode | onnx.ReduceMinNode
    Reduction: TypeAlias = (
        _Extremum
        | onnx.ReduceL1Node
        | onnx.ReduceL2Node
        | onnx.ReduceLogSumExpNode
        | onnx.ReduceLogSumNode
        | onnx.ReduceMeanNode
        | onnx.ReduceProdNode
        | onnx.ReduceSumNode
        | onnx.ReduceSumSquareNode
    )

# ReduceSum is not here: its axes became an input five opsets earlier.
_REDUCTIONS = (
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ReduceMax",
    "ReduceMean",
    "ReduceMin",
    "ReduceProd",
    "ReduceSumSquare",
)
# With no axes, these give their input back. The others still square it, or the like.
_PLAIN_REDUCTIONS = {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"}


# Types


def reduce_type(
    data: NodeValue, axes: IntList | None, keepdims: int, noop_with_empty_axes: int = 0
) -> Type:
    """The result of a reduction."""
    # As in onnx and onnxruntime, only 1 keeps them.
    keepdims = keepdims == 1
    listed = () if axes is None else integers_of(axes)
    if not listed and noop_with_empty_axes:
        return data.type
    if not listed and not keepdims:
        return with_dims(data, [])
    dims = dims_of(data)
    if listed and not dims:
        raise GraphError("a scalar has no axis to reduce")
    numbers = as_ints(listed or range(len(dims)))
    if numbers is None and keepdims:
        return with_dims(data, [1 if dim == 1 else None for dim in dims])
    if numbers is None:
        return with_dims(data, [None] * (len(dims) - len(listed)))
    gone = {normalize_axis(axis, len(dims)) for axis in numbers}
    if keepdims:
        return with_dims(data, [1 if i in gone else d for i, d in enumerate(dims)])
    return with_dims(data, [dim for i, dim in enumerate(dims) if i not in gone])


def reduce_content(
    operation: Operation,
    result: NodeValue,
    data: NodeValue,
    axes: IntList | None,
    noop_with_empty_axes: int = 0,
) -> list[Real | None] | None:
    """The elements after a reduction, whose operation takes two elements."""
    dims, items = fixed_dims(data), integers_of(data)
    listed = as_ints(() if axes is None else integers_of(axes))
    if listed is None or not items:
        return None
    gone = {axis % len(dims) for axis in listed}
    if not gone and not noop_with_empty_axes:
        gone = set(range(len(dims)))
    kept = [range(1 if axis in gone else dim) for axis, dim in enumerate(dims)]
    group = [range(dim if axis in gone else 1) for axis, dim in enumerate(dims)]
    offsets = flat_indices(dims, group)
    return [
        element(reduce, [operation, [items[first + i] for i in offsets]], result)
        for first in flat_indices(dims, kept)
    ]


# Derivatives


def with_reduced_axes(node: Reduction, x: Operand) -> Operand:
    """`x`, in the shape of a reduction's result, made to broadcast against its input."""
    fixed = constant_value(node.axes)
    if node.keepdims or node.axes is None or (fixed is not None and fixed.size == 0):
        return x
    count = rank(node.data)
    if fixed is not None and (count or fixed.min() >= 0 or fixed.max() < 0):
        places = fixed % count if count else fixed
        return onnx.UnsqueezeNode(x, ints(sorted(set(places.ravel().tolist()))))
    # An axis may be named twice, which an Unsqueeze would add twice.
    return reshape_like(x, sums(node, node.data))


def sums(node: Reduction, x: Operand) -> NodeValue:
    """The sums of `x` over the node's axes, which are kept with size 1."""
    return onnx.ReduceSumNode(
        x, node.axes, noop_with_empty_axes=node.noop_with_empty_axes
    ).reduced


def mean_grad(x: Operand, like: Operand) -> NodeValue:
    """Spreads each element evenly over those that it is the mean of."""
    few = onnx.CastNode(onnx.SizeNode(x), to=DOUBLE)
    many = onnx.CastNode(onnx.SizeNode(like), to=DOUBLE)
    return expand_like(mul(x, onnx.CastLikeNode(div(few, many), x)), like)


def extremum_grad(node: _Extremum, grad: NodeValue) -> Operand:
    """The gradient of ReduceMax or ReduceMin. Elements that tie share it."""
    hits = onnx.EqualNode(node.data, with_reduced_axes(node, node.reduced))
    count = sums(node, onnx.CastLikeNode(hits, grad))
    return masked(div(with_reduced_axes(node, grad), count), hits)


class Factors:
    """A product's factors with the zeros set apart, so that each can be divided out."""

    def __init__(self, x: NodeValue) -> None:
        is_zero = equal(x, 0)
        self.zeros = cast_like(is_zero, x)
        self.nonzero = where(is_zero, 1, x)

    def gradient(self, grad: Operand, whole: Operand, zero_count: Operand) -> NodeValue:
        """`whole` is the product of `nonzero`, and `zero_count` the sum of `zeros`."""
        others = div(whole, self.nonzero)
        return masked(mul(grad, others), equal(zero_count, self.zeros))


def product_grad(node: onnx.ReduceProdNode, grad: NodeValue) -> Operand:
    """The gradient of ReduceProd's input."""
    factors = Factors(node.data)
    whole = onnx.ReduceProdNode(
        factors.nonzero, node.axes, noop_with_empty_axes=node.noop_with_empty_axes
    )
    zero_count = sums(node, factors.zeros)
    return factors.gradient(with_reduced_axes(node, grad), whole, zero_count)


def norm_slope(x: NodeValue, norm: NodeValue, p: int) -> Operand:
    """The slope of a p-norm, which is 0 where the element or the norm is."""
    if p == 0:
        return filled(0.0, x)
    if p == 1:
        return onnx.SignNode(x)
    ratio = onnx.AbsNode(ratio_or_zero(x, norm))
    slope = mul(onnx.SignNode(x), onnx.PowNode(ratio, literal(p - 1.0, x)))
    return where(equal(ratio.y, 0), 0, slope)


def sums_backwards(node: onnx.CumSumNode | onnx.CumProdNode, x: Operand) -> NodeValue:
    """For each element, the sum of `x` over the results that it is a part of."""
    return onnx.CumSumNode(
        x, node.axis, exclusive=node.exclusive, reverse=int(not node.reverse)
    ).y


def running_product_grad(node: onnx.CumProdNode, grad: NodeValue) -> Operand:
    """A factor can be divided out unless it is 0. Of the zeros, only the first counts."""
    is_zero = equal(node.x, 0)
    seen = onnx.CumSumNode(cast_like(is_zero, grad), node.axis, reverse=node.reverse)
    is_first = onnx.AndNode(is_zero, equal(seen, 1))
    without = onnx.CumProdNode(
        where(is_first, 1, node.x),
        node.axis,
        exclusive=node.exclusive,
        reverse=node.reverse,
    )
    divided = ratio_or_zero(sums_backwards(node, mul(grad, node.y)), node.x)
    at_first = sums_backwards(node, mul(grad, without))
    return where(is_first, at_first, masked(divided, equal(seen, 0)))


# Opset changes


def _axes_to_attribute(site: Site) -> None:
    """The axes were an attribute, and none meant all."""
    axes = []
    if site.input(1):
        axes = take_ints(site, 1)
    if axes:
        site.set("axes", axes)
    elif site.integer("noop_with_empty_axes", 0):
        if site.node.op_type not in _PLAIN_REDUCTIONS:
            raise GraphError(f"opset {site.opset} cannot reduce over no axes")
        site.become("Identity", [site.input(0)])
    site.drop("noop_with_empty_axes")


UPGRADES: Rules = {
    ("ReduceSum", 13): ints_to_inputs("axes"),
    **for_each(_REDUCTIONS, 18, ints_to_inputs("axes")),
}
DOWNGRADES: Rules = {
    **for_each(("ArgMax", "ArgMin", "ReduceSum"), 11, count_axes_from_front),
    **for_each(_REDUCTIONS, 11, count_axes_from_front),
    ("ReduceSum", 13): _axes_to_attribute,
    **for_each(_REDUCTIONS, 18, _axes_to_attribute),
}
