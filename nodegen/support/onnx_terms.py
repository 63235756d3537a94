"""Short ways to build detached ONNX nodes, for derivatives and expansions in Python.

Shapes are computed in the graph, so that none of this needs to know them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nodegen_ops import onnx

from ..graph import ElemKind, NodeValue
from ..graph.abi import value_of
from ..graph.helpers import literal

Term = Any  # a value, a node with one result, a number or a list of numbers


def ints(numbers: Term) -> NodeValue:
    return literal(numbers, ElemKind.INT64)


def add(a: Term, b: Term) -> NodeValue:
    return onnx.AddNode(literal(a), literal(b)).c


def sub(a: Term, b: Term) -> NodeValue:
    return onnx.SubNode(literal(a), literal(b)).c


def mul(a: Term, b: Term) -> NodeValue:
    return onnx.MulNode(literal(a), literal(b)).c


def div(a: Term, b: Term) -> NodeValue:
    return onnx.DivNode(literal(a), literal(b)).c


def shape(x: Term, start: int = 0, end: int | None = None) -> NodeValue:
    return onnx.ShapeNode(x, start=start, end=end).shape


def joined(*parts: Term) -> NodeValue:
    """One list of ints from several."""
    return onnx.ConcatNode(list(map(ints, parts)), axis=0).concat_result


def reshape(x: Term, *dims: Term) -> NodeValue:
    """A 0 in `dims` keeps that dim of `x`."""
    return onnx.ReshapeNode(
        x, joined(*dims) if len(dims) > 1 else ints(dims[0])
    ).reshaped


def reshape_exactly(x: Term, *dims: Term) -> NodeValue:
    """Safe for an empty `x`: a 0 in `dims` is a size, and no dim is left to infer."""
    return onnx.ReshapeNode(x, joined(*dims), allowzero=1).reshaped


def product(dims: Term) -> NodeValue:
    """A list of one int."""
    return onnx.ReduceProdNode(joined([1], dims)).reduced


def reshape_like(x: Term, like: Term) -> NodeValue:
    return onnx.ReshapeNode(x, shape(like), allowzero=1).reshaped


def transpose(x: Term, order: Sequence[int]) -> NodeValue:
    return onnx.TransposeNode(x, perm=order).transposed


def filled(value: float, like: Term, dims: Term = None) -> NodeValue:
    """In the element kind of `like`, and by default in its shape."""
    return onnx.ExpandNode(
        literal(value, like), shape(like) if dims is None else ints(dims)
    ).output


def total(x: Term, axes: Term, keepdims: bool = True) -> NodeValue:
    return onnx.ReduceSumNode(
        x, ints(axes), keepdims=int(keepdims), noop_with_empty_axes=1
    ).reduced


def mean(x: Term, axes: Term) -> NodeValue:
    return onnx.ReduceMeanNode(x, ints(axes)).reduced


def ratio_or_zero(a: Term, b: Term) -> NodeValue:
    """`a / b`, and 0 where `b` is 0."""
    is_zero = onnx.EqualNode(b, literal(0.0, b))
    # Dividing by 0 in the unused branch would spoil a second derivative.
    divisor = onnx.WhereNode(is_zero, literal(1.0, b), b)
    return onnx.WhereNode(is_zero, literal(0.0, b), div(a, divisor)).output


def axes_from(first: int, x: Term) -> Term:
    """The axes of `x` from `first` on."""
    if first < 0:
        return list(range(first, 0))
    # Not Size: onnxruntime infers the Size of a fixed shape as the product of its dims.
    count = onnx.SqueezeNode(shape(shape(x)))
    return onnx.RangeNode(ints(first), count, ints(1))


def positions(x: Term) -> NodeValue:
    """Each element's place in the flattened `x`."""
    return reshape_like(onnx.RangeNode(ints(0), onnx.SizeNode(x), ints(1)), x)


def rank(x: Term) -> int | None:
    return value_of(x).type.rank
