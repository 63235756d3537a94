"""Products: MatMul, Gemm and Einsum."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import Dim
from nodegen.graph.helpers import broadcast, tensor, with_dims
from nodegen.graph.queries import types_agree
from nodegen_ops import onnx

from .elementwise import upgrade_broadcast_7
from .operands import check_count, dims_of, sizes_of, unify
from .opsets import Rules, only_rank
from .terms import (
    add,
    concat_ints,
    expand_like,
    ints,
    positions,
    product,
    rank,
    reshape,
    reshape_exactly,
    reshape_like,
    scatter_back,
    shape,
    sub,
    transpose,
    unbroadcast,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

# One character, so that an ellipsis is a label like any other.
_ELLIPSIS = "."


# Types


def gemm_type(
    a: NodeValue, b: NodeValue, c: NodeValue | None, trans_a: int, trans_b: int
) -> Type:
    """The result of Gemm."""
    # Since opset 29, `a` may have any rank but 0.
    left, right = sizes_of(a), sizes_of(b, 2)
    if not left:
        raise GraphError(f"cannot multiply {a.type} by {b.type}")
    if trans_a:
        left[-2:] = reversed(left[-2:])
    if trans_b:
        right.reverse()
    unify(left[-1], right[0])
    result = with_dims(a, [*left[:-1], right[1]])
    if not types_agree(broadcast(result, c), result):
        raise GraphError(f"the bias is larger than the product, {result}")
    return result


def _parse_equation(equation: str) -> tuple[list[str], str]:
    """The labels of each operand, and those of the result."""
    compact = equation.replace(" ", "").replace("...", _ELLIPSIS)
    left, arrow, result = compact.partition("->")
    if not arrow:
        once = [c for c in sorted(left) if c.isalpha() and left.count(c) == 1]
        result = _ELLIPSIS * (_ELLIPSIS in left) + "".join(once)
    return left.split(","), result


def _labelled(term: str, value: NodeValue) -> list[tuple[str, tuple[Dim, ...]]]:
    """The dims that each letter of an Einsum's term stands for."""
    dims = dims_of(value)
    spare = len(dims) - len(term.replace(_ELLIPSIS, ""))
    if spare < 0 or (spare and _ELLIPSIS not in term):
        raise GraphError(
            f"'{term.replace(_ELLIPSIS, '...')}' does not fit {value.type}"
        )
    found, start = [], 0
    for letter in term:
        end = start + (spare if letter == _ELLIPSIS else 1)
        found.append((letter, dims[start:end]))
        start = end
    return found


def einsum_type(inputs: Sequence[NodeValue], equation: str) -> Type:
    """The result of Einsum."""
    terms, right = _parse_equation(equation)
    check_count("terms", terms, len(inputs))
    types = {_ELLIPSIS: tensor(None, [])}
    for term, value in zip(terms, inputs, strict=True):
        for letter, dims in _labelled(term, value):
            own = tensor(None, dims)
            types[letter] = broadcast(types.get(letter, own), own)
    if not set(right) <= set(types):
        raise GraphError(f"the result of '{equation}' has a letter that no input has")
    return with_dims(inputs[0], [dim for c in right for dim in types[c].dims])


# Derivatives of MatMul and Gemm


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
    dims_a = concat_ints(onnx.ExpandNode(ints([1]), lacks_a), shape(a))
    dims_b = concat_ints(shape(b), onnx.ExpandNode(ints([1]), lacks_b))
    batch_rank = add(shape(shape(grad)), sub(add(lacks_a, lacks_b), ints([2])))
    batch = onnx.SliceNode(shape(grad), ints([0]), batch_rank)
    rows = onnx.GatherNode(dims_a, ints([-2]))
    columns = onnx.GatherNode(dims_b, ints([-1]))
    return (
        onnx.ReshapeNode(a, dims_a, allowzero=1).reshaped,
        onnx.ReshapeNode(b, dims_b, allowzero=1).reshaped,
        reshape_exactly(grad, batch, rows, columns),
    )


def matmul_a_grad(node: onnx.MatMulNode, grad: NodeValue) -> Operand:
    """The gradient of the left operand."""
    if rank(node.b) == 2:
        return onnx.MatMulNode(grad, _swapped(node.b))
    _, b, grad = _as_matrices(node, grad)
    return unbroadcast(onnx.MatMulNode(grad, _swapped(b)), node.a)


def matmul_b_grad(node: onnx.MatMulNode, grad: NodeValue) -> Operand:
    """The gradient of the right operand."""
    if rank(node.b) == 2:
        # One product sums over the batch too.
        a_rows = onnx.FlattenNode(node.a, axis=-1)
        grad_rows = onnx.FlattenNode(grad, axis=-1)
        return onnx.GemmNode(a_rows, grad_rows, trans_a=1)
    a, b, grad = _as_matrices(node, grad)
    summed = unbroadcast(onnx.MatMulNode(_swapped(a), grad), b)
    return summed if b is node.b else reshape_like(summed, node.b)


def _gemm_transposed(x: NodeValue) -> Operand:
    """What Gemm's `transA` makes of `x`. A vector becomes one row."""
    if _is_matrix(x):
        return _swapped(x)
    ones = onnx.ExpandNode(ints([1]), _lacking_axes(x))
    return _swapped(reshape_exactly(x, shape(x), ones))


def _rows(x: Operand) -> Operand:
    """All axes but the last as one. Since opset 29, Gemm's `A` may have any rank but 0."""
    return x if rank(x) == 2 else onnx.FlattenNode(x, axis=-1)


def gemm_a_grad(node: onnx.GemmNode, grad: NodeValue) -> Operand:
    """The gradient of the left operand."""
    a = node.a
    rows = onnx.GemmNode(
        _rows(grad), node.b, alpha=node.alpha, trans_b=int(not node.trans_b)
    )
    if rank(a) == 2:
        return transpose(rows, [1, 0]) if node.trans_a else rows
    if node.trans_a:
        return reshape_like(_swapped(reshape_like(rows, _gemm_transposed(a))), a)
    return reshape_like(rows, a)


def gemm_b_grad(node: onnx.GemmNode, grad: NodeValue) -> Operand:
    """The gradient of the right operand. One product sums over the batch too."""
    a: Operand = node.a
    is_turned = bool(node.trans_a)
    if is_turned and rank(a) != 2:
        a, is_turned = _gemm_transposed(node.a), False
    straight = onnx.GemmNode(
        _rows(a), _rows(grad), alpha=node.alpha, trans_a=int(not is_turned)
    )
    return transpose(straight, [1, 0]) if node.trans_b else straight


# Derivative of Einsum


class _Factor(NamedTuple):
    value: NodeValue
    labels: str


def _contracted(factors: Sequence[_Factor], labels: str) -> NodeValue:
    terms = ",".join(factor.labels for factor in factors)
    if terms == labels:
        return factors[0].value
    equation = f"{terms}->{labels}".replace(_ELLIPSIS, "...")
    values = [factor.value for factor in factors]
    return onnx.EinsumNode(values, equation=equation).output


def _factor_grad(x: _Factor, others: Sequence[_Factor]) -> NodeValue:
    """The gradient of `x`. `others` are the result's gradient and the other operands."""
    available = "".join(factor.labels for factor in others)
    letters = "".join(dict.fromkeys(x.labels.replace(_ELLIPSIS, "")))
    # With the ellipsis in front, the gradient and the operand broadcast together.
    kept = "".join(label for label in _ELLIPSIS + letters if label in available)
    gradient = _contracted(others, kept)
    if summed := [i - len(letters) for i, c in enumerate(letters) if c not in kept]:
        gradient = onnx.UnsqueezeNode(gradient, ints(summed)).expanded

    plain = _ELLIPSIS * (_ELLIPSIS in x.labels) + letters
    if plain == x.labels:
        return unbroadcast(expand_like(gradient, x.value), x.value)
    # The places of a diagonal, or of elements in another order.
    places = _contracted([_Factor(positions(x.value), x.labels)], plain)
    return scatter_back(
        unbroadcast(expand_like(gradient, places), places), places, x.value
    )


def _refitted(x: NodeValue, dims: Operand) -> NodeValue:
    """`x` in these dims, filled up with zeros or cut short."""
    missing = sub(product(dims), product(shape(x)))
    return reshape_exactly(
        onnx.PadNode(reshape(x, [-1]), concat_ints([0], missing)), dims
    )


def _may_be_empty(x: NodeValue) -> bool:
    return x.dims is None or not all(isinstance(d, int) and d > 0 for d in x.dims)


def _never_empty(x: NodeValue) -> NodeValue:
    """Zeros stand in for an empty `x`, on which onnxruntime's Einsum can crash."""
    if not _may_be_empty(x):
        return x
    return _refitted(x, onnx.MaxNode([shape(x), ints(1)]))


def einsum_grads(node: onnx.EinsumNode, grad: NodeValue) -> list[NodeValue]:
    """Each operand's gradient is the result's, contracted with the other operands."""
    terms, result = _parse_equation(node.equation)
    values = map(_never_empty, node.inputs_)
    factors = [_Factor(*pair) for pair in zip(values, terms, strict=True)]
    arriving = _Factor(_never_empty(grad), result)
    gradients = []
    for i, x in enumerate(node.inputs_):
        gradient = _factor_grad(factors[i], [arriving, *factors[:i], *factors[i + 1 :]])
        if _may_be_empty(x):
            gradient = _refitted(gradient, shape(x))
        gradients.append(gradient)
    return gradients


# Opset changes


def _downgrade_gemm_11(site: Site) -> None:
    """The addend was required."""
    dtype = site.dtype(site.input(0))
    if not site.input(2) and dtype is not None:
        site.set_input(2, site.constant([0], dtype))


UPGRADES: Rules = {("Gemm", 7): upgrade_broadcast_7}
DOWNGRADES: Rules = {
    ("Gemm", 7): lambda site: site.set("broadcast", 1),
    ("Gemm", 11): _downgrade_gemm_11,
    ("Gemm", 29): only_rank(2),
}
