"""Which of ONNX's operators are folded.

onnx's evaluator computes them. It departs from the runtimes in places, so only operators
that the tests hold against onnxruntime are listed.
"""

from __future__ import annotations

from math import prod

from ..graph import ElemKind, Function, Node
from .onnx_rule_facts import number

_ELEMENT_WISE = """
    Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr
    BitwiseXor Cast CastLike Ceil Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater
    GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual
    Log Max Mean Min Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Sigmoid Sign Sin
    Sinh Softplus Softsign Sqrt Sub Sum Tan Tanh Where Xor
"""
_MOVING = """
    Concat ConstantOfShape DepthToSpace Expand EyeLike Flatten Gather GatherElements GatherND
    OneHot Pad Range Reshape Shape Size Slice SpaceToDepth Split Squeeze Tile Transpose Trilu
    Unsqueeze
"""
_SUMMING = """
    ArgMax ArgMin CumSum Einsum Gemm LayerNormalization LogSoftmax MatMul ReduceL1 ReduceL2
    ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Softmax
"""
# The evaluator goes through their elements one by one.
_SLOW = "Erf Gelu GatherND Resize ScatterElements ScatterND"
# Their results are about as large as their inputs at most, whatever the types know.
_SIZED_BY_DATA = "Compress NonZero"

_MOST_SLOW_ELEMENTS = 2**16
# onnxruntime cannot be asked about anything older.
_OLDEST_OPSET = 7
_HALVES = (ElemKind.FLOAT16, ElemKind.BFLOAT16)

FOLDED = frozenset(
    " ".join((_ELEMENT_WISE, _MOVING, _SUMMING, _SLOW, _SIZED_BY_DATA)).split()
)


def _element_count(node: Node) -> int | None:
    shapes = [value.dims for value in (*node.inputs, *node.results) if value]
    if any(
        dims is None or not all(type(dim) is int for dim in dims) for dims in shapes
    ):
        return None
    return sum(map(prod, shapes))


def is_folded(node: Node) -> bool:
    """Whether the evaluator is known to be right about the node, and to end soon."""
    op, count = node.definition.op, _element_count(node)
    if op not in FOLDED or node.definition.domain != "":
        return False
    if node.definition.until is not None and node.definition.until <= _OLDEST_OPSET:
        return False
    # Runtimes go on with a wider sum than 16 bits hold.
    if op in _SUMMING.split() and any(
        v.elem_kind in _HALVES for v in node.results if v
    ):
        return False
    if count is None:
        return op in _SIZED_BY_DATA.split()
    return count <= _MOST_SLOW_ELEMENTS or op not in _SLOW.split()


def chosen_branch(node: Node) -> Function | None:
    """That of an If whose condition is constant."""
    if (node.definition.domain, node.definition.op) != ("", "If"):
        return None
    condition = number(node.inputs[0])
    if condition is None:
        return None
    branch: Function = getattr(node, "then_branch" if condition else "else_branch")
    return branch
