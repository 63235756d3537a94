"""Short ways to build detached ONNX nodes, for derivatives, rules and expansions.

Shapes are computed in the graph where the types do not tell them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from nodegen.graph import ElemKind, Node, NodeValue, Operand
from nodegen.graph.abi import value_of
from nodegen.graph.helpers import literal, unknown
from nodegen_ops import onnx

from .operands import HALVES

# Numbers become literals.
Term: TypeAlias = Operand | float | Sequence[int]


def ints(numbers: Term) -> NodeValue:
    """Numbers as an int64 literal. A value is passed through."""
    return literal(numbers, ElemKind.INT64)


def rank(x: Operand) -> int | None:
    """The rank of `x`, if its type says."""
    return value_of(x).type.rank


def rebuild(like: NodeValue, *inputs: object, **changes: object) -> Node:
    """A node such as gives `like`, with these inputs, and its members but for `changes`."""
    node = like.node
    members = {
        m.python_name: getattr(node, m.python_name) for m in node.definition.members
    }
    make: Callable[..., Node] = type(node)
    return make(*map(literal, inputs), **(members | changes))


# Arithmetic


def add(a: Term, b: Term) -> NodeValue:
    """`a + b`."""
    return onnx.AddNode(literal(a), literal(b)).c


def sub(a: Term, b: Term) -> NodeValue:
    """`a - b`."""
    return onnx.SubNode(literal(a), literal(b)).c


def mul(a: Term, b: Term) -> NodeValue:
    """`a * b`."""
    return onnx.MulNode(literal(a), literal(b)).c


def div(a: Term, b: Term) -> NodeValue:
    """`a / b`."""
    return onnx.DivNode(literal(a), literal(b)).c


def ratio_or_zero(a: Term, b: Operand) -> NodeValue:
    """`a / b`, and 0 where `b` is 0."""
    is_zero = onnx.EqualNode(b, literal(0.0, b))
    # Dividing by 0 in the unused branch would spoil a second derivative.
    divisor = onnx.WhereNode(is_zero, literal(1.0, b), b)
    return onnx.WhereNode(is_zero, literal(0.0, b), div(a, divisor)).output


def equal(a: Operand, b: Term) -> NodeValue:
    """`a == b`."""
    return onnx.EqualNode(a, literal(b)).c


def where(condition: Operand, a: Term, b: Term) -> NodeValue:
    """`a` where `condition` holds, and `b` elsewhere."""
    return onnx.WhereNode(condition, literal(a), literal(b)).output


def masked(grad: Operand, mask: Operand) -> NodeValue:
    """`grad` where `mask` holds, and 0 elsewhere."""
    return onnx.WhereNode(mask, grad, literal(0.0, grad)).output


def cast_like(x: Operand, like: Operand) -> NodeValue:
    """`x` in the element kind of `like`."""
    return onnx.CastLikeNode(x, like).output


def as_float32(x: Operand) -> NodeValue:
    """`x` as float32."""
    return cast_like(x, literal(0.0, ElemKind.FLOAT32))


def sum_over(x: Operand, axes: Term, keepdims: bool = True) -> NodeValue:
    """The sum over `axes`. With none, `x` itself."""
    return onnx.ReduceSumNode(
        x, ints(axes), keepdims=int(keepdims), noop_with_empty_axes=1
    ).reduced


def mean(x: Operand, axes: Term) -> NodeValue:
    """The mean over `axes`, which are kept with size 1."""
    return onnx.ReduceMeanNode(x, ints(axes)).reduced


def all_but_channels(x: Operand) -> NodeValue:
    """Every axis of `x` but axis 1."""
    return concat_ints([0], axes_from(2, x))


def channel_sums(x: Operand) -> NodeValue:
    """The sum over all axes but axis 1."""
    return reshape(sum_over(x, all_but_channels(x)), [-1])


# Shapes


def shape(x: Operand, start: int = 0, end: int | None = None) -> NodeValue:
    """The dims of `x` from `start` up to `end`."""
    return onnx.ShapeNode(x, start=start, end=end).shape


def concat_ints(*parts: Term) -> NodeValue:
    """One list of ints from several."""
    return onnx.ConcatNode(list(map(ints, parts)), axis=0).concat_result


def product(dims: Term) -> NodeValue:
    """The product of `dims`, as a list of one int."""
    return onnx.ReduceProdNode(concat_ints([1], dims)).reduced


def axes_from(first: int, x: Operand) -> Term:
    """The axes of `x` from `first` on."""
    if first < 0:
        return list(range(first, 0))
    # Not Size: onnxruntime infers the Size of a fixed shape as the product of its dims.
    count = onnx.SqueezeNode(shape(shape(x)))
    return onnx.RangeNode(ints(first), count, ints(1))


def reshape(x: Operand, *dims: Term) -> NodeValue:
    """`x` in these dims, of which a 0 keeps that dim of `x`."""
    if len(dims) == 1:
        return onnx.ReshapeNode(x, ints(dims[0])).reshaped
    return onnx.ReshapeNode(x, concat_ints(*dims)).reshaped


def reshape_exactly(x: Operand, *dims: Term) -> NodeValue:
    """`x` in these dims, of which a 0 is a size. This is safe for an empty `x`."""
    return onnx.ReshapeNode(x, concat_ints(*dims), allowzero=1).reshaped


def reshape_like(x: Operand, like: Operand) -> NodeValue:
    """`x` in the shape of `like`."""
    return onnx.ReshapeNode(x, shape(like), allowzero=1).reshaped


def transpose(x: Operand, order: Sequence[int]) -> NodeValue:
    """`x` with its axes in this order."""
    return onnx.TransposeNode(x, perm=order).transposed


def split(x: Operand, sizes: Sequence[int], axis: int) -> Sequence[NodeValue]:
    """The parts of `x` that have these sizes along `axis`."""
    types = [unknown()] * len(sizes)
    return onnx.SplitNode(x, ints(sizes), axis=axis, outputs_types=types).outputs


def filled(value: float, like: Operand, dims: Term | None = None) -> NodeValue:
    """`value` in the element kind of `like`, and by default in its shape."""
    if dims is None:
        dims = shape(like)
    return onnx.ExpandNode(literal(value, like), ints(dims)).output


def expand_like(x: Operand, like: Operand) -> NodeValue:
    """`x`, broadcast to the shape of `like`."""
    return onnx.ExpandNode(x, shape(like)).output


# Undoing a broadcast or a gather


def is_definite(dim: int | str | None) -> bool:
    """Whether two such dims are equal. Exporters write "?" or "None" for any size."""
    if isinstance(dim, str):
        return dim.isidentifier() and dim != "None"
    return dim is not None


def _broadcast_axes(x: NodeValue, result: NodeValue) -> list[int] | None:
    """The axes of `result` along which `x` is repeated, if the types tell at every size."""
    if x.dims is None or result.dims is None or len(x.dims) > len(result.dims):
        return None
    axes = list(range(len(result.dims) - len(x.dims)))
    for axis, dim in enumerate(x.dims, start=len(axes)):
        if dim == result.dims[axis] and is_definite(dim):
            continue
        if dim == 1:
            axes.append(axis)
        elif not isinstance(dim, int):
            return None
    return axes


def unbroadcast(
    grad: Operand, x: NodeValue, result: NodeValue | None = None
) -> NodeValue:
    """Sums `grad` over the axes along which `x` was broadcast to `result`."""
    result = result or value_of(grad)
    known = _broadcast_axes(x, result)
    if known is not None:
        added = len(result.dims) - len(x.dims)
        if known[added:]:
            grad = sum_over(grad, known[added:])
        if added:
            grad = sum_over(grad, known[:added], keepdims=False)
        return value_of(grad)
    have, want = shape(grad), shape(x)
    padded = concat_ints(
        onnx.ExpandNode(ints([1]), sub(shape(have), shape(want))), want
    )
    axes = reshape(onnx.NonZeroNode(sub(have, padded)), [-1])
    return reshape_like(sum_over(grad, axes), x)


def positions(x: Operand) -> NodeValue:
    """Each element's place in the flattened `x`."""
    return reshape_like(onnx.RangeNode(ints(0), onnx.SizeNode(x), ints(1)), x)


def scatter(
    x: Operand, places: Operand, updates: Operand, axis: int = 0, reduction: str = "add"
) -> NodeValue:
    """ScatterElements. onnxruntime's does no arithmetic in 16 bits, so those are widened."""
    if value_of(updates).elem_kind not in HALVES:
        return onnx.ScatterElementsNode(
            x, places, updates, axis=axis, reduction=reduction
        ).output
    wide = onnx.ScatterElementsNode(
        as_float32(x), places, as_float32(updates), axis=axis, reduction=reduction
    )
    return cast_like(wide, x)


def _scatter_add(grad: Operand, places: Operand, size: Operand) -> NodeValue:
    """A flat tensor of `size`. A plain scatter would lose the places that repeat."""
    zeros = filled(0.0, grad, reshape(size, [1]))
    return scatter(zeros, reshape(places, [-1]), reshape(grad, [-1]))


def scatter_back(grad: Operand, places: Operand, x: NodeValue) -> NodeValue:
    """The gradient of `x` through an operator that copies elements of `x`.

    Applied to `positions(x)`, the operator gave `places`.
    """
    return reshape_like(_scatter_add(grad, places, onnx.SizeNode(x)), x)


def scatter_back_padded(grad: Operand, places: Operand, x: NodeValue) -> NodeValue:
    """As `scatter_back`, with places counted from 1. A 0 stands for padding."""
    size = add(reshape(onnx.SizeNode(x), [1]), ints([1]))
    summed = _scatter_add(grad, places, size)
    return reshape_like(onnx.SliceNode(summed, ints([1]), size), x)
