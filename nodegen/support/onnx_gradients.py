"""The derivatives of broadcasting, products, reductions and shape operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from nodegen_ops import onnx

from ..graph import GraphError, Node, NodeValue, Operand
from ..graph.abi import value_of
from ..graph.helpers import constant_value, literal, unknown
from .onnx_rule_facts import HALVES
from .onnx_terms import (
    add,
    as_float32,
    cast_like,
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
    rewired,
    scattered,
    shape,
    sub,
    total,
    transpose,
)

if TYPE_CHECKING:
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

# TensorProto's numbers for the bool, string and integer types.
_NOT_REAL = frozenset({2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 21, 22, 25, 26})
_DOUBLE = 11
# Their derivatives add an epsilon, count elements, or square or magnify a number on the way.
_NEEDING_32_BITS = """
    Acosh Asinh Atan AveragePool BatchNormalization CumProd Div Elu Gelu GlobalAveragePool
    GlobalLpPool GroupNormalization InstanceNormalization LayerNormalization LpPool LRN
    MeanVarianceNormalization Mod NegativeLogLikelihoodLoss Pow Reciprocal ReduceL2
    ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd RMSNormalization
    Selu SoftmaxCrossEntropyLoss Softsign
"""


def _is_half(value: object) -> bool:
    return isinstance(value, NodeValue) and value.elem_kind in HALVES


def _wide(value: object) -> object:
    return (
        as_float32(value) if isinstance(value, NodeValue) and _is_half(value) else value
    )


def widened(node: Node, grads: Sequence[object]) -> Callable[..., object] | None:
    """A function that applies a derivative of `node` to its twin in float32.

    It takes the derivative and its one input, and gives a gradient of that input's kind.
    """
    if node.definition.op not in _NEEDING_32_BITS.split():
        return None
    if not any(map(_is_half, node.inputs)):
        return None
    twin = rewired(node.results[0], *map(_wide, node.inputs))
    wide_grads = list(map(_wide, grads))

    def apply(
        derivative: Callable[..., Operand | None], inputs: Sequence[NodeValue]
    ) -> Operand | None:
        gradient = derivative(twin, wide_grads)
        return None if gradient is None else cast_like(gradient, inputs[0])

    return apply


def is_definite(dim: int | str | None) -> bool:
    """Whether two such dims are equal. Exporters write "?" or "None" for any size."""
    if isinstance(dim, str):
        return dim.isidentifier() and dim != "None"
    return dim is not None


def _have_same_shape(a: NodeValue, b: NodeValue) -> bool:
    if a.dims is None or a.dims != b.dims:
        return False
    return all(map(is_definite, a.dims))


def unbroadcast(
    grad: Operand, x: NodeValue, result: NodeValue | None = None
) -> NodeValue:
    """Sums `grad` over the axes along which `x` was broadcast to `result`."""
    if result is not None and _have_same_shape(x, result):
        return value_of(grad)
    have, want = shape(grad), shape(x)
    padded = joined(onnx.ExpandNode(ints([1]), sub(shape(have), shape(want))), want)
    axes = reshape(onnx.NonZeroNode(sub(have, padded)), [-1])
    return reshape_like(total(grad, axes), x)


def _swapped(x: Operand) -> Operand:
    """The last two axes exchanged."""
    count = rank(x)
    if count is None:
        return onnx.EinsumNode([x], equation="...ij->...ji")
    return transpose(x, [*range(count - 2), count - 1, count - 2])


def _is_matrix(x: NodeValue) -> bool:
    """Whether `x` is known to have two axes or more."""
    count = rank(x)
    return count is not None and count > 1


def _lacking_axes(x: NodeValue) -> Operand:
    """[1] for a vector, and [0] for a matrix."""
    return onnx.MaxNode([sub(ints([2]), shape(shape(x))), ints(0)])


def _as_matrices(
    node: onnx.MatMulNode, grad: NodeValue
) -> tuple[NodeValue, NodeValue, NodeValue]:
    """Both operands and the gradient, with the axes that a vector lacks put in."""
    a, b = node.a, node.b
    if _is_matrix(a) and _is_matrix(b):
        return a, b, grad
    lacks_a, lacks_b = _lacking_axes(a), _lacking_axes(b)
    dims_a = joined(onnx.ExpandNode(ints([1]), lacks_a), shape(a))
    dims_b = joined(shape(b), onnx.ExpandNode(ints([1]), lacks_b))
    batch_rank = add(shape(shape(grad)), sub(add(lacks_a, lacks_b), ints([2])))
    batch = onnx.SliceNode(shape(grad), ints([0]), batch_rank)
    rows = onnx.GatherNode(dims_a, ints([-2]))
    columns = onnx.GatherNode(dims_b, ints([-1]))
    return (
        onnx.ReshapeNode(a, dims_a, allowzero=1).reshaped,
        onnx.ReshapeNode(b, dims_b, allowzero=1).reshaped,
        reshape_exactly(grad, batch, rows, columns),
    )


def matmul_a(node: onnx.MatMulNode, grad: NodeValue) -> Operand:
    """The gradient of the left operand."""
    if rank(node.b) == 2:
        return onnx.MatMulNode(grad, _swapped(node.b))
    _, b, grad = _as_matrices(node, grad)
    return unbroadcast(onnx.MatMulNode(grad, _swapped(b)), node.a)


def matmul_b(node: onnx.MatMulNode, grad: NodeValue) -> Operand:
    """The gradient of the right operand."""
    if rank(node.b) == 2:
        # One product sums over the batch too.
        a_rows = onnx.FlattenNode(node.a, axis=-1)
        grad_rows = onnx.FlattenNode(grad, axis=-1)
        return onnx.GemmNode(a_rows, grad_rows, trans_a=1)
    a, b, grad = _as_matrices(node, grad)
    return reshape_like(unbroadcast(onnx.MatMulNode(_swapped(a), grad), b), node.b)


def _turned(x: NodeValue) -> Operand:
    """What Gemm's `transA` makes of `x`. A vector becomes one row."""
    if _is_matrix(x):
        return _swapped(x)
    ones = onnx.ExpandNode(ints([1]), _lacking_axes(x))
    return _swapped(reshape_exactly(x, shape(x), ones))


def _rows(x: Operand) -> Operand:
    """All axes but the last as one. Since opset 29, Gemm's `A` may have any rank but 0."""
    return x if rank(x) == 2 else onnx.FlattenNode(x, axis=-1)


def gemm_a(node: onnx.GemmNode, grad: NodeValue) -> Operand:
    """The gradient of the left operand."""
    a = node.a
    rows = onnx.GemmNode(
        _rows(grad), node.b, alpha=node.alpha, trans_b=int(not node.trans_b)
    )
    if rank(a) == 2:
        return transpose(rows, [1, 0]) if node.trans_a else rows
    if node.trans_a:
        return reshape_like(_swapped(reshape_like(rows, _turned(a))), a)
    return reshape_like(rows, a)


def gemm_b(node: onnx.GemmNode, grad: NodeValue) -> Operand:
    """The gradient of the right operand. One product sums over the batch too."""
    a: Operand = node.a
    is_turned = bool(node.trans_a)
    if is_turned and rank(a) != 2:
        a, is_turned = _turned(node.a), False
    straight = onnx.GemmNode(
        _rows(a), _rows(grad), alpha=node.alpha, trans_a=int(not is_turned)
    )
    return transpose(straight, [1, 0]) if node.trans_b else straight


def masked(grad: Operand, mask: Operand) -> NodeValue:
    """`grad` where `mask` holds, and 0 elsewhere."""
    return onnx.WhereNode(mask, grad, literal(0.0, grad)).output


def extremum(
    inputs: tuple[NodeValue, ...], result: NodeValue, grad: NodeValue
) -> list[Operand]:
    """Of Max and Min: inputs that tie share the gradient."""
    hits = [onnx.EqualNode(x, result) for x in inputs]
    share = div(grad, onnx.SumNode([onnx.CastLikeNode(hit, grad) for hit in hits]))
    return [
        unbroadcast(masked(share, hit), x, result)
        for hit, x in zip(hits, inputs, strict=True)
    ]


def clip_input(node: onnx.ClipNode, grad: Operand) -> Operand:
    """The gradient passes between the bounds, and at them."""
    if node.min is not None:
        grad = masked(grad, onnx.GreaterOrEqualNode(node.input, node.min))
    if node.max is not None:
        grad = masked(grad, onnx.LessOrEqualNode(node.input, node.max))
    if rank(node.input) == 0:
        # Runtimes take a bound of one element for a scalar, whatever its rank.
        return reshape_like(grad, node.input)
    return grad


def clip_min(node: onnx.ClipNode, grad: Operand) -> Operand | None:
    """Where the bounds meet or cross, the upper one decides."""
    if node.min is None:
        return None
    grad = masked(grad, onnx.LessNode(node.input, node.min))
    if node.max is not None:
        grad = masked(grad, onnx.LessNode(node.min, node.max))
    return unbroadcast(grad, node.min)


def clip_max(node: onnx.ClipNode, grad: Operand) -> Operand | None:
    """The upper bound gets the gradient of each element that it decides."""
    if node.max is None:
        return None
    decides: Operand = onnx.GreaterNode(node.input, node.max)
    if node.min is not None:
        decides = onnx.OrNode(decides, onnx.GreaterNode(node.min, node.max))
    return unbroadcast(masked(grad, decides), node.max)


def cast(node: onnx.CastNode, grad: NodeValue) -> Operand | None:
    """No gradient passes a cast to a kind that is no real number."""
    if node.to in _NOT_REAL:
        return None
    return onnx.CastLikeNode(grad, node.input)


def dropout(node: onnx.DropoutNode, grad: NodeValue) -> NodeValue:
    """The identity. Raises GraphError unless training mode is known to be off."""
    if node.training_mode is None:
        return grad
    is_training = constant_value(node.training_mode)
    if is_training is None or is_training:
        raise GraphError("it is random in training mode")
    return grad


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


def spread(x: Operand, like: Operand) -> NodeValue:
    """`x`, broadcast to the shape of `like`."""
    return onnx.ExpandNode(x, shape(like)).output


def spread_mean(x: Operand, like: Operand) -> NodeValue:
    """Spreads each element evenly over those that it is the mean of."""
    few = onnx.CastNode(onnx.SizeNode(x), to=_DOUBLE)
    many = onnx.CastNode(onnx.SizeNode(like), to=_DOUBLE)
    return spread(mul(x, onnx.CastLikeNode(div(few, many), x)), like)


def reduce_extremum(node: _Extremum, grad: NodeValue) -> Operand:
    """Of ReduceMax and ReduceMin: elements that tie share the gradient."""
    hits = onnx.EqualNode(node.data, with_reduced_axes(node, node.reduced))
    count = sums(node, onnx.CastLikeNode(hits, grad))
    return masked(div(with_reduced_axes(node, grad), count), hits)


def concat(node: onnx.ConcatNode, grad: NodeValue) -> Sequence[NodeValue | None]:
    """Splits the gradient into one part for each input."""
    sizes = [onnx.GatherNode(shape(x), ints([node.axis])) for x in node.inputs_]
    types = [unknown()] * len(sizes)
    split = onnx.SplitNode(grad, joined(*sizes), axis=node.axis, outputs_types=types)
    return split.outputs


def scatter_add(grad: Operand, places: Operand, size: Operand) -> NodeValue:
    """A flat tensor of `size`. A plain scatter would lose the places that repeat."""
    zeros = filled(0.0, grad, reshape(size, [1]))
    return scattered(zeros, reshape(places, [-1]), reshape(grad, [-1]))


def unpick(grad: Operand, places: Operand, x: NodeValue) -> NodeValue:
    """Of an operator that copies elements of `x`. Applied to `positions(x)`, it gave `places`."""
    return reshape_like(scatter_add(grad, places, onnx.SizeNode(x)), x)


def unpick_padded(grad: Operand, places: Operand, x: NodeValue) -> NodeValue:
    """As `unpick`, with places counted from 1. A 0 stands for padding."""
    size = add(reshape(onnx.SizeNode(x), [1]), ints([1]))
    summed = scatter_add(grad, places, size)
    return reshape_like(onnx.SliceNode(summed, ints([1]), size), x)


def _pad_places(node: onnx.PadNode) -> Operand:
    """Counted from 1; 0 stands for the constant."""
    return onnx.PadNode(
        add(positions(node.data), ints(1)), node.pads, None, node.axes, mode=node.mode
    )


def pad_data(node: onnx.PadNode, grad: NodeValue) -> Operand:
    """Each element gets the gradients of all its copies."""
    return unpick_padded(grad, _pad_places(node), node.data)


def pad_constant(node: onnx.PadNode, grad: NodeValue) -> Operand | None:
    """The constant gets the gradient of all the padding."""
    if node.constant_value is None:
        return None
    padding = masked(grad, onnx.EqualNode(_pad_places(node), ints(0)))
    return reshape_like(onnx.ReduceSumNode(padding), node.constant_value)


def gather(node: onnx.GatherNode, grad: NodeValue) -> Operand:
    """Works on three axes: those before the gathered one, that one, and those after."""
    data, axis = node.data, node.axis
    before = product(shape(data, 0, axis))
    after = ints([1])
    if axis != -1:
        after = product(shape(data, axis + 1))
    count = product(shape(node.indices))
    rows = reshape_exactly(grad, before, count, after)
    length = onnx.GatherNode(shape(data), ints([axis]))
    zeros = filled(0.0, grad, joined(before, length, after))
    places = spread(reshape(node.indices, [1, -1, 1]), rows)
    return reshape_like(scattered(zeros, places, rows, axis=1), data)
