"""Which of ONNX's nodes are folded.

onnx's evaluator computes them. It departs from the runtimes in places, so only operators
that the tests hold against onnxruntime are listed, and their disputed cases are left out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeAlias

import numpy

from ..graph import ElemKind, Function, Node, NodeValue, Placeholder
from ..graph._internal import Array, dtype_of
from .onnx_rule_facts import HALVES, number

Arrays: TypeAlias = Sequence[Array | None]

# IEEE 754 says what these make of infinities and NaN.
_BASIC = """
    Abs Add Div Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Max Min Mul Neg Sub
"""
_ELEMENT_WISE = """
    Acos Acosh And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor
    Ceil Clip Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Log Mean Mod
    Not Or Pow PRelu Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sum
    Tan Tanh Xor
"""
_CASTING = "Cast CastLike"
_MOVING = """
    Compress Concat ConstantOfShape DepthToSpace Expand EyeLike Flatten Gather GatherElements
    GatherND Identity OneHot Pad Reshape Shape Size Slice SpaceToDepth Split Squeeze Tile
    Transpose Trilu Unsqueeze Where
"""
_CHOOSING = "ArgMax ArgMin ReduceMax ReduceMin"
_SUMMING = """
    CumSum Einsum Gemm LayerNormalization LogSoftmax MatMul ReduceL1 ReduceL2 ReduceMean
    ReduceProd ReduceSum ReduceSumSquare Softmax
"""
_OTHERS = "NonZero Range Resize ScatterElements ScatterND"
# The evaluator goes through their elements one by one.
_SLOW = "Erf Gelu GatherND Resize ScatterElements ScatterND"
# Their results are about as large as their inputs at most, whatever the types know.
_SIZED_BY_DATA = "Compress NonZero"

_MOST_SLOW_ELEMENTS = 2**16
# onnxruntime cannot be asked about anything older.
_OLDEST_OPSET = 7
# The evaluator gives these their newer meaning.
_MISREAD = ("SoftmaxV1", "LogSoftmaxV1")

# The squares of larger numbers may overflow, which runtimes avoid in different ways.
_MOST_SUMMED = 2.0**50

FOLDED = frozenset(
    " ".join(
        [_BASIC, _ELEMENT_WISE, _CASTING, _MOVING, _CHOOSING, _SUMMING, _OTHERS]
    ).split()
)


def _is_finite(array: Array) -> bool:
    return bool(numpy.isfinite(array).all())


def _is_wide_float(array: Array) -> bool:
    return array.dtype in (numpy.float32, numpy.float64)


def _may_sum(node: Node, operands: Sequence[Array]) -> bool:
    """Runtimes keep a wider sum than 16 bits, and some saturate an integer one."""
    data = operands[0]
    if not data.size:
        return False
    if _is_wide_float(data):
        return bool(numpy.abs(data).max() < _MOST_SUMMED)
    if data.dtype.kind not in "iu":
        return False
    sizes = numpy.abs(data.astype("float64"))
    most = sizes.prod(where=sizes > 1) if "Prod" in node.definition.op else sizes.sum()
    return bool(most < 2**15 if data.dtype.itemsize < 8 else most < 2**31)


def _may_cast(node: Node, operands: Sequence[Array]) -> bool:
    """Runtimes differ on numbers out of range, and on rounding to fewer than 8 bits."""
    data, kind = operands[0], node.results[0].elem_kind
    if kind is None or not data.size:
        return kind is not None
    target = dtype_of(kind)
    if target.kind in "iu" and data.dtype.kind not in "biu":
        limits = numpy.iinfo(target)
        return limits.min <= float(data.min()) and float(data.max()) <= limits.max
    is_float8 = kind.value.startswith(("float8_e4", "float8_e5"))
    if target.kind in "biu" or target.itemsize > 1 or is_float8:
        return True
    return bool((data.astype(target).astype("float64") == data.astype("float64")).all())


def _may_resize(node: Node, operands: Sequence[Array]) -> bool:
    """onnxruntime truncates integers, and may copy an axis whose size stays.

    A rounded ratio of the sizes can put a place on the other side of an element.
    """
    before, after = operands[0].shape, node.results[0].dims
    if not _is_wide_float(operands[0]) or 0 in before:
        return False
    if getattr(node, "coordinate_transformation_mode", None) == "tf_crop_and_resize":
        return False
    if getattr(node, "keep_aspect_ratio_policy", "stretch") != "stretch":
        return False
    ratios = numpy.divide(after, before)
    given = [
        scales for scales in operands[1:] if _is_wide_float(scales) and scales.size
    ]
    return all(numpy.array_equal(ratios, s) for s in [ratios.astype("float32"), *given])


def _may_raise(node: Node, operands: Sequence[Array]) -> bool:
    """onnxruntime takes the power of an integer as a float."""
    base, exponent = (array.astype("float64") for array in operands)
    is_exact = ((numpy.abs(base**exponent) < 2**31) & (exponent < 2**31)).all()
    return operands[0].dtype.kind not in "iu" or bool(is_exact)


_CONDITIONS: dict[str, Callable[[Node, Sequence[Array]], bool]] = {
    **dict.fromkeys(_SUMMING.split(), _may_sum),
    **dict.fromkeys(_CASTING.split(), _may_cast),
    "Compress": lambda node, operands: operands[0].size > 0,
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


def _may_evaluate(node: Node, operands: Sequence[Array]) -> bool:
    """Whether the evaluator is known to be right about the node, and to end soon."""
    values = filter(None, (*node.inputs, *node.results))
    # Numbers are spelt in many ways, and no type tells how much room a text takes.
    if any(value.elem_kind in (ElemKind.STRING, None) for value in values):
        return False
    if not (_is_listed(node) and _ends_soon(node)):
        return False
    op = node.definition.op
    takes_any_number = op in f"{_BASIC} {_CASTING} {_MOVING}".split()
    if not (takes_any_number or all(map(_is_finite, operands))):
        return False
    return op not in _CONDITIONS or _CONDITIONS[op](node, operands)


def _depends_on_an_input(node: Node) -> bool:
    pending, seen = [node], {node}
    while pending:
        source = pending.pop()
        if isinstance(source, Placeholder):
            return True
        fresh = {value.node for value in source.inputs if value} - seen
        seen |= fresh
        pending += fresh
    return False


def _may_round(value: NodeValue, exact: Array, rounded: Array) -> bool:
    """onnxruntime keeps 32 bits from one 16-bit step to the next.

    So only the last step of a constant expression may lose digits, and only its last ones.
    """
    if numpy.array_equal(exact, rounded, equal_nan=True):
        return True
    is_close = numpy.allclose(rounded, exact, rtol=2**-8, atol=0, equal_nan=True)
    return is_close and all(_depends_on_an_input(use.user) for use in value.uses)


def _keeps_range(data: Array, result: Array) -> bool:
    """Whether a cast to a float leaves each number finite, and apart from zero."""
    if result.dtype.kind in "biu":
        return True
    is_same = numpy.isfinite(data) == numpy.isfinite(result)
    return bool((is_same & (data.astype(bool) == result.astype(bool))).all())


def _stored(value: NodeValue, result: Array, operands: Sequence[Array]) -> Array | None:
    """The result in the kind of `value`, unless a runtime may have a better one."""
    assert value.elem_kind is not None
    op = value.node.definition.op
    stored = result.astype(dtype_of(value.elem_kind), copy=False)
    if op in _MOVING.split():
        return stored
    if op in _CASTING.split():
        return stored if _keeps_range(operands[0], stored) else None
    if not _is_finite(stored) and all(map(_is_finite, operands)):
        return None
    if value.elem_kind in HALVES:
        return stored if _may_round(value, result, stored.astype("float32")) else None
    return stored


def folded(
    node: Node, arrays: Arrays, evaluate: Callable[[Arrays], Arrays]
) -> Arrays | None:
    """The node's results by `evaluate`, if onnxruntime would give the same."""
    operands = [array for array in arrays if array is not None]
    with numpy.errstate(all="ignore"):
        if not _may_evaluate(node, operands):
            return None
        arrays = list(arrays)
        if node.definition.op not in f"{_CASTING} {_MOVING}".split():
            for index, (value, array) in enumerate(
                zip(node.inputs, arrays, strict=True)
            ):
                if value and array is not None and value.elem_kind in HALVES:
                    arrays[index] = array.astype("float32")
        return [
            None if result is None else _stored(value, result, operands)
            for value, result in zip(node.results, evaluate(arrays), strict=False)
        ]


def chosen_branch(node: Node) -> Function | None:
    """That of an If whose condition is constant."""
    if (node.definition.domain, node.definition.op) != ("", "If"):
        return None
    condition = number(node.inputs[0])
    if condition is None:
        return None
    branch: Function = getattr(node, "then_branch" if condition else "else_branch")
    return branch
