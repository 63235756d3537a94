"""The derivative of Einsum."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nodegen_ops import onnx

from ..graph import NodeValue, Operand
from .onnx_gradients import spread, unbroadcast, unpick
from .onnx_terms import (
    ints,
    joined,
    positions,
    product,
    reshape,
    reshape_exactly,
    shape,
    sub,
)

# One character, so that an ellipsis is a label like any other.
_ELLIPSIS = "."


class _Factor(NamedTuple):
    value: NodeValue
    labels: str


def _parsed(equation: str) -> tuple[list[str], str]:
    """The labels of each operand, and those of the result."""
    left, arrow, result = equation.replace(" ", "").replace("...", ".").partition("->")
    if not arrow:
        once = [c for c in sorted(left) if c.isalpha() and left.count(c) == 1]
        result = _ELLIPSIS * (_ELLIPSIS in left) + "".join(once)
    return left.split(","), result


def _contracted(factors: Sequence[_Factor], labels: str) -> NodeValue:
    terms = ",".join(factor.labels for factor in factors)
    if terms == labels:
        return factors[0].value
    equation = f"{terms}->{labels}".replace(_ELLIPSIS, "...")
    values = [factor.value for factor in factors]
    return onnx.EinsumNode(values, equation=equation).output


def _gradient(x: _Factor, others: Sequence[_Factor]) -> NodeValue:
    """`others` are the result's gradient and the other operands."""
    available = "".join(factor.labels for factor in others)
    letters = "".join(dict.fromkeys(x.labels.replace(_ELLIPSIS, "")))
    # With the ellipsis in front, the gradient and the operand broadcast together.
    kept = "".join(label for label in _ELLIPSIS + letters if label in available)
    gradient = _contracted(others, kept)
    if summed := [i - len(letters) for i, c in enumerate(letters) if c not in kept]:
        gradient = onnx.UnsqueezeNode(gradient, ints(summed)).expanded

    plain = _ELLIPSIS * (_ELLIPSIS in x.labels) + letters
    if plain == x.labels:
        return unbroadcast(spread(gradient, x.value), x.value)
    # The places of a diagonal, or of elements in another order.
    places = _contracted([_Factor(positions(x.value), x.labels)], plain)
    return unpick(unbroadcast(spread(gradient, places), places), places, x.value)


def _refitted(x: NodeValue, dims: Operand) -> NodeValue:
    """`x` in these dims, filled up with zeros or cut short."""
    missing = sub(product(dims), product(shape(x)))
    return reshape_exactly(onnx.PadNode(reshape(x, [-1]), joined([0], missing)), dims)


def _may_be_empty(x: NodeValue) -> bool:
    return x.dims is None or not all(isinstance(d, int) and d > 0 for d in x.dims)


def _never_empty(x: NodeValue) -> NodeValue:
    """Zeros stand in for an empty `x`, on which onnxruntime's Einsum can crash."""
    if not _may_be_empty(x):
        return x
    return _refitted(x, onnx.MaxNode([shape(x), ints(1)]))


def operands(node: onnx.EinsumNode, grad: NodeValue) -> list[NodeValue]:
    """Each operand's gradient is the result's, contracted with the other operands."""
    terms, result = _parsed(node.equation)
    values = map(_never_empty, node.inputs_)
    factors = [_Factor(*pair) for pair in zip(values, terms, strict=True)]
    arriving = _Factor(_never_empty(grad), result)
    gradients = []
    for i, x in enumerate(node.inputs_):
        gradient = _gradient(factors[i], [arriving, *factors[:i], *factors[i + 1 :]])
        if _may_be_empty(x):
            gradient = _refitted(gradient, shape(x))
        gradients.append(gradient)
    return gradients
