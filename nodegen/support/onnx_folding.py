"""Which of ONNX's nodes are folded.

onnx's evaluator computes them. It departs from the runtimes in places, so only operators
that the tests hold against onnxruntime are listed, and their disputed cases are left out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

import numpy

from ..graph import ElemKind, Function, Node
from ..graph._internal import Array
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
_CHOOSING = "ArgMax ArgMin ReduceMax ReduceMin"
_SUMMING = """
    CumSum Einsum Gemm LayerNormalization LogSoftmax MatMul ReduceL1 ReduceL2 ReduceMean
    ReduceProd ReduceSum ReduceSumSquare Softmax
"""
# The evaluator goes through their elements one by one.
_SLOW = "Erf Gelu GatherND Resize ScatterElements ScatterND"
# Their results are about as large as their inputs at most, whatever the types know.
_SIZED_BY_DATA = "Compress NonZero"

_MOST_SLOW_ELEMENTS = 2**16
# onnxruntime cannot be asked about anything older.
_OLDEST_OPSET = 7
# The evaluator gives these their newer meaning.
_MISREAD = ("SoftmaxV1", "LogSoftmaxV1")

FOLDED = frozenset(
    f"{_ELEMENT_WISE} {_MOVING} {_CHOOSING} {_SUMMING} {_SLOW} {_SIZED_BY_DATA}".split()
)


def _is_wide_float(array: Array) -> bool:
    return array.dtype in (numpy.float32, numpy.float64)


def _may_sum(node: Node, operands: Sequence[Array]) -> bool:
    """Runtimes keep a wider sum than 16 bits, and some saturate an integer one."""
    data = operands[0]
    if _is_wide_float(data) or not data.size:
        return bool(data.size)
    if data.dtype.kind not in "iu":
        return False
    with numpy.errstate(over="ignore"):
        sizes = numpy.abs(data.astype("float64"))
        most = (
            sizes.prod(where=sizes > 1) if "Prod" in node.definition.op else sizes.sum()
        )
    return bool(most < 2**15 if data.dtype.itemsize < 8 else most < 2**31)


def _may_choose(node: Node, operands: Sequence[Array]) -> bool:
    """Each runtime has its own idea of whether NaN wins."""
    return bool((operands[0] == operands[0]).all())


def _may_resize(node: Node, operands: Sequence[Array]) -> bool:
    """onnxruntime truncates integers, and copies if scales leave the size as it is."""
    is_copied = operands[0].shape == node.results[0].dims and any(
        _is_wide_float(scales) and (scales != 1).any() for scales in operands[1:]
    )
    return _is_wide_float(operands[0]) and not is_copied


def _may_raise(node: Node, operands: Sequence[Array]) -> bool:
    """onnxruntime takes the power of an integer as a float."""
    base, exponent = (array.astype("float64") for array in operands)
    with numpy.errstate(all="ignore"):
        is_exact = (numpy.abs(base**exponent) < 2**31).all()
    return operands[0].dtype.kind not in "iu" or bool(is_exact)


_CONDITIONS: dict[str, Callable[[Node, Sequence[Array]], bool]] = {
    **dict.fromkeys(_SUMMING.split(), _may_sum),
    **dict.fromkeys(_CHOOSING.split(), _may_choose),
    "NonZero": lambda node, operands: operands[0].ndim > 0,
    "OneHot": lambda node, operands: operands[0].dtype.kind in "iu",
    "Pow": _may_raise,
    "Resize": _may_resize,
}


def _is_listed(node: Node) -> bool:
    definition = node.definition
    if definition.op not in FOLDED or definition.domain != "":
        return False
    is_too_old = definition.until is not None and definition.until <= _OLDEST_OPSET
    return not is_too_old and definition.name not in _MISREAD


def _ends_soon(node: Node) -> bool:
    op = node.definition.op
    shapes = [value.dims for value in (*node.inputs, *node.results) if value]
    if any(dims is None or not all(type(d) is int for d in dims) for dims in shapes):
        return op in _SIZED_BY_DATA.split()
    return op not in _SLOW.split() or sum(map(prod, shapes)) <= _MOST_SLOW_ELEMENTS


def is_folded(node: Node, arrays: Sequence[Array | None]) -> bool:
    """Whether the evaluator is known to be right about the node, and to end soon."""
    values = filter(None, (*node.inputs, *node.results))
    # Numbers are spelt in many ways, and no type tells how much room a text takes.
    if any(value.elem_kind is ElemKind.STRING for value in values):
        return False
    if not (_is_listed(node) and _ends_soon(node)):
        return False
    condition = _CONDITIONS.get(node.definition.op)
    return not condition or condition(node, [a for a in arrays if a is not None])


def chosen_branch(node: Node) -> Function | None:
    """That of an If whose condition is constant."""
    if (node.definition.domain, node.definition.op) != ("", "If"):
        return None
    condition = number(node.inputs[0])
    if condition is None:
        return None
    branch: Function = getattr(node, "then_branch" if condition else "else_branch")
    return branch
