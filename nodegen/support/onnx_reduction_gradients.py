"""The derivatives of products, norms and running totals."""

from __future__ import annotations

from nodegen_ops import onnx

from ..graph import NodeValue, Operand
from ..graph.helpers import literal
from .onnx_gradients import masked, sums, with_reduced_axes
from .onnx_terms import cast_like, div, equal, filled, mul, ratio_or_zero, where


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


def product(node: onnx.ReduceProdNode, grad: NodeValue) -> Operand:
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


def running_product(node: onnx.CumProdNode, grad: NodeValue) -> Operand:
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
