"""Builds detached ONNX nodes for expansions, in any opset from 11 on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from nodegen.graph import ElemKind, GraphError, Node, NodeValue, Operand
from nodegen.graph.abi import value_of
from nodegen.graph.dims import NotKnown
from nodegen.graph.helpers import literal
from nodegen_ops import onnx
from nodegen_ops.onnx.helpers.cast import NUMBERS
from nodegen_ops.onnx.helpers.operands import HALVES
from nodegen_ops.onnx.helpers.terms import Term, add, div, ints, mul, sub

END = 2**63 - 1


def refuse(**options: object) -> None:
    """Raises GraphError if one of these options is set."""
    for name, value in options.items():
        if value:
            raise GraphError(f"it does not model the option {name}")


def _is_older(node: Node, opset: int) -> bool:
    """Whether the node's module is at an earlier opset. One that names none has a late one."""
    function = node.function
    return function is not None and function.module.opsets.get("", opset) < opset


def plus(x: Operand, *others: Operand | None) -> NodeValue:
    """The sum of `x` and the others that are given."""
    for other in others:
        if other is not None:
            x = add(x, other)
    return value_of(x)


def cast(x: Operand, kind: ElemKind) -> NodeValue:
    """`x` in this element kind."""
    return onnx.CastNode(x, to=NUMBERS[kind]).output


def widened(x: NodeValue) -> NodeValue:
    """`x` in at least 32 bits, in which the kernels hold their squares and scores."""
    return cast(x, ElemKind.FLOAT32) if x.elem_kind in HALVES else x


def narrowed(x: NodeValue, like: NodeValue) -> NodeValue:
    """`x` in the element kind of `like`, if that is known."""
    kind = like.elem_kind
    return x if kind is None or kind == x.elem_kind else cast(x, kind)


def size(x: Operand, axis: int) -> NodeValue:
    """One dim of `x`, as a scalar."""
    return onnx.GatherNode(onnx.ShapeNode(x), ints(axis)).output


def count_to(end: Term) -> NodeValue:
    """The integers from 0 up to `end`."""
    return onnx.RangeNode(ints(0), ints(end), ints(1)).output


def part(x: Operand, start: int, end: int = END) -> NodeValue:
    """A slice of the last axis."""
    return onnx.SliceNode(x, ints([start]), ints([end]), ints([-1])).output


def softmax(node: Node, x: Operand) -> NodeValue:
    """The softmax over the last axis."""
    if _is_older(node, 13):
        return onnx.SoftmaxV1Node(x, axis=-1).output
    return onnx.SoftmaxNode(x, axis=-1).output


def row_sums(node: Node, x: Operand) -> NodeValue:
    """The sum of each row of a matrix."""
    if _is_older(node, 13):
        return onnx.ReduceSumV1Node(x, axes=[1], keepdims=0).reduced
    return onnx.ReduceSumNode(x, ints([1]), keepdims=0).reduced


def _mean(node: Node, x: Operand, axes: Sequence[int]) -> NodeValue:
    if _is_older(node, 18):
        return onnx.ReduceMeanV1Node(x, axes=axes).reduced
    return onnx.ReduceMeanNode(x, ints(axes)).reduced


class Norm(NamedTuple):
    """A norm's result, the mean that it took away, and the inverse of what it divided by."""

    output: Operand
    mean: Operand
    inverse: Operand


def normalised(
    node: Node,
    x: Operand,
    scale: NodeValue,
    epsilon: float,
    centres: bool,
    axis: int = -1,
) -> Norm:
    """`x` over its root mean square from `axis` on, times `scale`. It may be centred first."""
    x = value_of(x)
    if axis >= 0:
        if x.type.rank is None:
            raise GraphError("the rank of its input is not known")
        axis -= x.type.rank
    axes, x = range(axis, 0), widened(x)
    mean = _mean(node, x, axes)
    if centres:
        x = sub(x, mean)
    else:
        mean = onnx.ExpandNode(literal(0.0, x), onnx.ShapeNode(mean)).output
    variance = _mean(node, onnx.PowNode(x, literal(2.0, x)), axes)
    deviation = onnx.SqrtNode(add(variance, epsilon))
    x = narrowed(div(x, deviation), scale)
    return Norm(mul(x, scale), mean, onnx.ReciprocalNode(deviation))


def factor_axes(x: NodeValue, swaps: int, moves_batch: int) -> list[int]:
    """The order in which FusedMatMul reads the axes of a factor."""
    if x.type.rank is None:
        raise NotKnown
    axes = list(range(x.type.rank))
    if moves_batch:
        axes.insert(-1, axes.pop(0))
    if swaps:
        axes[-2:] = reversed(axes[-2:])
    return axes


def factor(x: NodeValue, swaps: int, moves_batch: int) -> Operand:
    """A factor of FusedMatMul, as MatMul takes it."""
    if not (swaps or moves_batch):
        return x
    return onnx.TransposeNode(x, perm=factor_axes(x, swaps, moves_batch))
