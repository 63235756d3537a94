"""The derivatives of broadcasting, products, reductions and shape operators."""

from __future__ import annotations

from typing import Any

from nodegen_ops import onnx

from ..graph import GraphError, NodeValue
from ..graph.abi import value_of
from ..graph.helpers import constant_value, literal, unknown
from .onnx_terms import (
    Term,
    add,
    div,
    filled,
    ints,
    joined,
    mul,
    positions,
    product,
    rank,
    reshape,
    reshape_exactly,
    reshape_like,
    shape,
    sub,
    total,
    transpose,
)

# TensorProto's numbers for the bool, string and integer types.
_NOT_REAL = frozenset({2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 21, 22, 25, 26})
_DOUBLE = 11


def _is_definite(dim: int | str | None) -> bool:
    """Whether two such dims are equal. Exporters write "?" or "None" for any size."""
    if isinstance(dim, str):
        return dim.isidentifier() and dim != "None"
    return dim is not None


def _have_same_shape(a: NodeValue, b: NodeValue) -> bool:
    if a.dims is None or a.dims != b.dims:
        return False
    return all(map(_is_definite, a.dims))


def unbroadcast(grad: Term, x: NodeValue, result: NodeValue | None = None) -> NodeValue:
    """Sums `grad` over the axes along which `x` was broadcast to `result`."""
    if result is not None and _have_same_shape(x, result):
        return value_of(grad)
    have, want = shape(grad), shape(x)
    padded = joined(onnx.ExpandNode(ints([1]), sub(shape(have), shape(want))), want)
    axes = reshape(onnx.NonZeroNode(sub(have, padded)), [-1])
    return reshape_like(total(grad, axes), x)


def _swapped(x: Term) -> Term:
    """The last two axes exchanged."""
    count = rank(x)
    if count is None:
        return onnx.EinsumNode([x], equation="...ij->...ji")
    return transpose(x, [*range(count - 2), count - 1, count - 2])


def _as_matrices(node: onnx.MatMulNode, grad: NodeValue) -> tuple[Term, Term, Term]:
    """Both operands and the gradient, with the axes that a vector lacks put in."""
    a, b = node.a, node.b
    if min(rank(a) or 0, rank(b) or 0) > 1:
        return a, b, grad
    lacks_a, lacks_b = (
        onnx.MaxNode([sub(ints([2]), shape(shape(x))), ints(0)]) for x in (a, b)
    )
    dims_a = joined(onnx.ExpandNode(ints([1]), lacks_a), shape(a))
    dims_b = joined(shape(b), onnx.ExpandNode(ints([1]), lacks_b))
    batch = onnx.SliceNode(
        shape(grad),
        ints([0]),
        add(shape(shape(grad)), sub(add(lacks_a, lacks_b), ints([2]))),
    )
    dims = joined(
        batch, onnx.GatherNode(dims_a, ints([-2])), onnx.GatherNode(dims_b, ints([-1]))
    )
    a_, b_, grad_ = (
        onnx.ReshapeNode(x, d, allowzero=1).reshaped
        for x, d in ((a, dims_a), (b, dims_b), (grad, dims))
    )
    return a_, b_, grad_


def matmul_a(node: onnx.MatMulNode, grad: NodeValue) -> Term:
    if rank(node.b) == 2:
        return onnx.MatMulNode(grad, _swapped(node.b))
    _, b, grad = _as_matrices(node, grad)
    return unbroadcast(onnx.MatMulNode(grad, _swapped(b)), node.a)


def matmul_b(node: onnx.MatMulNode, grad: NodeValue) -> Term:
    if rank(node.b) == 2:  # one product sums over the batch too
        rows = (onnx.FlattenNode(x, axis=-1) for x in (node.a, grad))
        return onnx.GemmNode(*rows, trans_a=1)
    a, b, grad = _as_matrices(node, grad)
    return reshape_like(unbroadcast(onnx.MatMulNode(_swapped(a), grad), b), node.b)


def masked(grad: Term, mask: Term) -> NodeValue:
    return onnx.WhereNode(mask, grad, literal(0.0, grad)).output


def extremum(
    inputs: tuple[NodeValue, ...], result: NodeValue, grad: NodeValue
) -> list[Term]:
    """Of Max and Min: inputs that tie share the gradient."""
    hits = [onnx.EqualNode(x, result) for x in inputs]
    share = div(grad, onnx.SumNode([onnx.CastLikeNode(hit, grad) for hit in hits]))
    return [
        unbroadcast(masked(share, hit), x, result)
        for hit, x in zip(hits, inputs, strict=True)
    ]


def clip_input(node: onnx.ClipNode, grad: Term) -> Term:
    if node.min is not None:
        grad = masked(grad, onnx.GreaterOrEqualNode(node.input, node.min))
    return (
        grad
        if node.max is None
        else masked(grad, onnx.LessOrEqualNode(node.input, node.max))
    )


def clip_min(node: onnx.ClipNode, grad: Term) -> Term:
    """Where the bounds meet or cross, the upper one decides."""
    if node.min is None:
        return None
    grad = masked(grad, onnx.LessNode(node.input, node.min))
    if node.max is not None:
        grad = masked(grad, onnx.LessNode(node.min, node.max))
    return unbroadcast(grad, node.min)


def clip_max(node: onnx.ClipNode, grad: Term) -> Term:
    if node.max is None:
        return None
    decides: Term = onnx.GreaterNode(node.input, node.max)
    if node.min is not None:
        decides = onnx.OrNode(decides, onnx.GreaterNode(node.min, node.max))
    return unbroadcast(masked(grad, decides), node.max)


def cast(node: onnx.CastNode, grad: NodeValue) -> Term:
    return None if node.to in _NOT_REAL else onnx.CastLikeNode(grad, node.input)


def dropout(node: onnx.DropoutNode, grad: NodeValue) -> NodeValue:
    is_training = node.training_mode and constant_value(node.training_mode)
    if node.training_mode is not None and (is_training is None or is_training):
        raise GraphError("it is random in training mode")
    return grad


def with_reduced_axes(node: Any, x: Term) -> Term:
    """`x`, in the shape of a reduction's result, made to broadcast against its input."""
    fixed = constant_value(node.axes)
    if node.keepdims or node.axes is None or (fixed is not None and fixed.size == 0):
        return x
    return onnx.UnsqueezeNode(x, node.axes)


def spread(x: Term, like: Term) -> NodeValue:
    return onnx.ExpandNode(x, shape(like)).output


def spread_mean(x: Term, like: Term) -> NodeValue:
    """Spreads each element evenly over those that it is the mean of."""
    few, many = (onnx.CastNode(onnx.SizeNode(value), to=_DOUBLE) for value in (x, like))
    return spread(mul(x, onnx.CastLikeNode(div(few, many), x)), like)


def reduce_extremum(node: Any, grad: NodeValue) -> Term:
    hits = onnx.EqualNode(node.data, with_reduced_axes(node, node.reduced))
    count = onnx.ReduceSumNode(
        onnx.CastLikeNode(hits, grad),
        node.axes,
        noop_with_empty_axes=node.noop_with_empty_axes,
    )
    return masked(div(with_reduced_axes(node, grad), count), hits)


def concat(node: onnx.ConcatNode, grad: NodeValue) -> Term:
    sizes = joined(
        *(onnx.GatherNode(shape(x), ints([node.axis])) for x in node.inputs_)
    )
    types = [unknown()] * len(node.inputs_)
    return onnx.SplitNode(grad, sizes, axis=node.axis, outputs_types=types).outputs


def scatter_add(grad: Term, places: Term, size: Term) -> NodeValue:
    """A flat tensor of `size`. A plain scatter would lose the places that repeat."""
    zeros = filled(0.0, grad, reshape(size, [1]))
    return onnx.ScatterElementsNode(
        zeros, reshape(places, [-1]), reshape(grad, [-1]), reduction="add"
    ).output


def unpick(grad: Term, places: Term, x: NodeValue) -> NodeValue:
    """Of an operator that copies elements of `x`. Applied to `positions(x)`, it gave `places`."""
    return reshape_like(scatter_add(grad, places, onnx.SizeNode(x)), x)


def _pad_places(node: onnx.PadNode) -> Term:
    """Counted from 1; 0 stands for the constant."""
    return onnx.PadNode(
        add(positions(node.data), ints(1)), node.pads, None, node.axes, mode=node.mode
    )


def pad_data(node: onnx.PadNode, grad: NodeValue) -> Term:
    size = add(reshape(onnx.SizeNode(node.data), [1]), ints([1]))
    sums = scatter_add(grad, _pad_places(node), size)
    return reshape_like(onnx.SliceNode(sums, ints([1]), size), node.data)


def pad_constant(node: onnx.PadNode, grad: NodeValue) -> Term:
    padding = masked(grad, onnx.EqualNode(_pad_places(node), ints(0)))
    return reshape_like(onnx.ReduceSumNode(padding), node.constant_value)


def gather(node: onnx.GatherNode, grad: NodeValue) -> Term:
    """Works on three axes: those before the gathered one, that one, and those after."""
    data, axis = node.data, node.axis
    before = product(shape(data, 0, axis))
    after = ints([1])
    if axis != -1:
        after = product(shape(data, axis + 1))
    count = product(shape(node.indices))
    rows = reshape_exactly(grad, before, count, after)
    zeros = filled(
        0.0, grad, joined(before, onnx.GatherNode(shape(data), ints([axis])), after)
    )
    places = spread(reshape(node.indices, [1, -1, 1]), rows)
    return reshape_like(
        onnx.ScatterElementsNode(zeros, places, rows, axis=1, reduction="add"), data
    )
