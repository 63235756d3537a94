"""The provider of the `onnx` dialect: what to fold, and how to run bodies in Python.

onnx's evaluator computes what is folded. It departs from the runtimes in places, so only
operators that the tests hold against onnxruntime are listed, without their disputed cases.
"""

from __future__ import annotations

import itertools
import os
import pkgutil
from collections.abc import Callable, Sequence
from importlib import import_module
from math import prod
from typing import Any, TypeAlias

import numpy

from nodegen.graph import (
    ElemKind,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    Operand,
    Placeholder,
    Type,
)
from nodegen.graph.abi import Array
from nodegen.graph.queries import declared_type, dtype_of, merged
from nodegen.onnx import Conversions, SchemaProvider

from .operands import HALVES, number
from .opsets import Rules
from .terms import as_float32, cast_like, rebuild

Arrays: TypeAlias = Sequence[Array | None]
# Takes a body and its arguments, and gives its outputs.
RunBody: TypeAlias = Callable[[Function, Sequence[object]], list[Any]]
Flow: TypeAlias = Callable[[Any, list[Any], RunBody], list[Any]]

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
FOLDED = frozenset(
    " ".join(
        [_BASIC, _ELEMENT_WISE, _CASTING, _MOVING, _CHOOSING, _SUMMING, _OTHERS]
    ).split()
)
# The evaluator goes through their elements one by one.
_SLOW = "Erf Gelu GatherND Resize ScatterElements ScatterND"
# No type tells the size of their results, but their inputs bound it.
_SIZED_BY_DATA = "Compress NonZero"
_MOST_SLOW_ELEMENTS, _MOST_PLACES = 2**16, 2**23
# onnxruntime cannot be asked about anything older.
_OLDEST_OPSET = 7
# The evaluator gives these their newer meaning.
_MISREAD = ("SoftmaxV1", "LogSoftmaxV1")
# The squares of larger numbers may overflow, which runtimes avoid in different ways.
_MOST_SUMMED = 2.0**50

# Their derivatives add an epsilon, count elements, or square or magnify a number on the way.
_NEEDING_32_BITS = """
    Acosh Asinh Atan AveragePool BatchNormalization CumProd Div Elu Gelu GlobalAveragePool
    GlobalLpPool GroupNormalization InstanceNormalization LayerNormalization LpPool LRN
    MeanVarianceNormalization Mod NegativeLogLikelihoodLoss Pow Reciprocal ReduceL2
    ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd RMSNormalization
    Selu SoftmaxCrossEntropyLoss Softsign
"""

# Runtimes still have these for old models, although onnx has no schemas for them.
_EXPERIMENTAL = """
    Affine ConstantFill Crop DynamicSlice GivenTensorFill GRUUnit ImageScaler
    ParametricSoftplus Scale ScaledTanh
"""
_EARLY = ("LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu")


class OnnxProvider(SchemaProvider):
    """Adds what is particular to ONNX's operators to what onnx says of them."""

    def conversions(self) -> Conversions:
        """Returns every family's rules between opsets."""
        up: Rules = {}
        down: Rules = {}
        for sibling in pkgutil.iter_modules([os.path.dirname(__file__)]):
            family = import_module(f".{sibling.name}", __package__)
            up |= getattr(family, "UPGRADES", {})
            down |= getattr(family, "DOWNGRADES", {})
        return Conversions(
            newest=29,
            up=up,
            down=down,
            hints=frozenset({"consumed_inputs", "output_sequence", "sorted"}),
            early=frozenset(_EARLY),
            removed=dict.fromkeys(_EXPERIMENTAL.split(), 10),
        )

    def evaluate(
        self, node: Node, arrays: Arrays, module: Module | None
    ) -> Arrays | None:
        """Returns the results by onnx's evaluator, if onnxruntime would give the same."""
        operands = [array for array in arrays if array is not None]
        with numpy.errstate(all="ignore"):
            if not _may_evaluate(node, operands):
                return None
            arrays = list(arrays)
            if node.definition.op not in f"{_CASTING} {_MOVING}".split():
                for index, array in enumerate(arrays):
                    if array is not None and _is_half(node.inputs[index]):
                        arrays[index] = array.astype("float32")
            results = self.ask_evaluator(node, module, arrays)
            return [
                None if result is None else _stored(value, result, operands)
                for value, result in zip(node.results, results, strict=False)
            ]

    def chosen_body(self, node: Node) -> Function | None:
        """Returns the branch of an If whose condition is constant."""
        if self.flow_of(node) is not _run_if:
            return None
        condition = number(node.inputs[0])
        if condition is None:
            return None
        branch: Function = getattr(node, "then_branch" if condition else "else_branch")
        return branch

    def runs_once(self, node: Node) -> bool:
        """Whether the node is an If."""
        return self.flow_of(node) is _run_if

    def flow_of(self, node: Node) -> Flow | None:
        """Returns the function that runs an If, a Loop, a Scan or a SequenceMap."""
        if node.definition.domain != "":
            return None
        return _FLOWS.get(node.definition.op)

    def widened(self, node: Node, grads: Sequence[Any]) -> Callable[..., Any] | None:
        """Applies derivatives to a twin in float32, if 16 bits are too few for them."""
        if node.definition.op not in _NEEDING_32_BITS.split():
            return None
        if not any(map(_is_half, node.inputs)):
            return None
        twin = rebuild(node.results[0], *map(_as_wide, node.inputs))
        wide_grads = [_as_wide(grad) for grad in grads]

        def apply(
            derivative: Callable[..., Operand | None], inputs: Sequence[NodeValue]
        ) -> Operand | None:
            gradient = derivative(twin, wide_grads)
            return None if gradient is None else cast_like(gradient, inputs[0])

        return apply


def _is_half(value: object) -> bool:
    return isinstance(value, NodeValue) and value.elem_kind in HALVES


def _as_wide(value: object) -> object:
    return (
        as_float32(value) if isinstance(value, NodeValue) and _is_half(value) else value
    )


# Folding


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


def _may_list_places(node: Node, operands: Sequence[Array]) -> bool:
    """Each element that is not 0 takes 8 bytes per axis, which no type tells."""
    [data] = operands
    return data.ndim > 0 and data.ndim * int(numpy.count_nonzero(data)) <= _MOST_PLACES


_CONDITIONS: dict[str, Callable[[Node, Sequence[Array]], bool]] = {
    **dict.fromkeys(_SUMMING.split(), _may_sum),
    **dict.fromkeys(_CASTING.split(), _may_cast),
    "Compress": lambda node, operands: operands[0].size > 0,
    "NonZero": _may_list_places,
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


# Running bodies that no one runtime can, or whose values are captured


def _stacked(rows: Sequence[Array], type: Type, axis: int = 0) -> Array:
    """Without rows, the shape comes from their `type`, with 0 for each open dim."""
    if rows:
        return numpy.stack(rows, axis)
    if type.elem_kind is None:
        raise GraphError("its body never ran, and gives an unknown element kind")
    dims = [dim if isinstance(dim, int) else 0 for dim in type.dims or ()]
    return numpy.moveaxis(numpy.empty([0, *dims], dtype_of(type.elem_kind)), 0, axis)


def _row_type(output: Placeholder) -> Type:
    """Where no row shows its dims, onnxruntime takes those that the file declares."""
    return merged(output.type, declared_type(output.result))


def _run_if(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    if inputs[0].item():
        return run(node.then_branch, [])
    return run(node.else_branch, [])


def _run_loop(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    limit, going, *state = inputs
    types = list(map(_row_type, node.body.outputs[1 + len(state) :]))
    columns: list[list[Array]] = [[] for _ in types]
    # Each is a scalar, unless the body declares a dim for it.
    counter, condition = ([1] * (p.type.rank or 0) for p in node.body.inputs[:2])
    if going is None:
        going = numpy.array(True)
    turns = itertools.count() if limit is None else range(limit.item())
    for turn in turns:
        if not going.item():
            break
        arguments = [
            numpy.full(counter, turn, "int64"),
            going.reshape(condition),
            *state,
        ]
        going, *outputs = run(node.body, arguments)
        state = outputs[: len(state)]
        for column, row in zip(columns, outputs[len(state) :], strict=True):
            column.append(row.copy())
    return [*state, *map(_stacked, columns, types)]


def _scanned(
    body: Function, state: list[Any], sequences: Sequence[Array], run: RunBody
) -> tuple[list[Any], list[list[Array]]]:
    """Goes along the first axis. Gives the last state, and the rows of each other output."""
    if len({len(sequence) for sequence in sequences}) > 1:
        raise GraphError("its scanned inputs differ in length")
    columns: list[list[Array]] = [[] for _ in body.outputs[len(state) :]]
    for turn in range(len(sequences[0])):
        outputs = run(body, [*state, *(sequence[turn, ...] for sequence in sequences)])
        state = outputs[: len(state)]
        for column, row in zip(columns, outputs[len(state) :], strict=True):
            column.append(row.copy())
    return state, columns


def _or_zeros(numbers: Sequence[int] | None, count: int) -> Sequence[int]:
    return numbers or [0] * count


def _directed(sequences: Sequence[Any], backwards: Sequence[int] | None) -> list[Any]:
    pairs = zip(sequences, _or_zeros(backwards, len(sequences)), strict=True)
    return [items[::-1] if is_backwards else items for items, is_backwards in pairs]


def _run_scan(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    if not hasattr(node, "scan_input_axes"):
        return _run_batched_scan(node, inputs, run)
    count = len(inputs) - node.num_scan_inputs
    axes = _or_zeros(node.scan_input_axes, node.num_scan_inputs)
    pairs = zip(inputs[count:], axes, strict=True)
    sequences = [numpy.moveaxis(array, axis, 0) for array, axis in pairs]
    sequences = _directed(sequences, node.scan_input_directions)
    state, columns = _scanned(node.body, inputs[:count], sequences, run)
    columns = _directed(columns, node.scan_output_directions)
    types = [output.type for output in node.body.outputs[count:]]
    axes = _or_zeros(node.scan_output_axes, len(columns))
    return [*state, *map(_stacked, columns, types, axes)]


def _run_batched_scan(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    """Opset 8 scans each item of a batch by itself, and pads what it gives with zeros."""
    lengths, *arrays = inputs
    count = len(arrays) - node.num_scan_inputs
    batch, longest = arrays[count].shape[:2]
    types = [output.type for output in node.body.outputs]
    results: list[list[Array]] = [[] for _ in types]
    for item in range(batch):
        length = longest if lengths is None else int(lengths[item])
        sequences = _directed(
            [a[item, :length] for a in arrays[count:]], node.directions
        )
        first = [array[item, ...] for array in arrays[:count]]
        outputs, columns = _scanned(node.body, first, sequences, run)
        for rows in map(_stacked, columns, types[count:]):
            padding = numpy.zeros((longest - length, *rows.shape[1:]), rows.dtype)
            outputs.append(numpy.concatenate([rows, padding]))
        for result, output in zip(results, outputs, strict=True):
            result.append(output)
    return list(map(_stacked, results, types))


def _run_sequence_map(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    length = len(inputs[0])
    lists = [data if isinstance(data, list) else [data] * length for data in inputs]
    rows = [run(node.body, arguments) for arguments in zip(*lists, strict=True)]
    return [[row[index] for row in rows] for index in range(len(node.body.outputs))]


_FLOWS: dict[str, Flow] = {
    "If": _run_if,
    "Loop": _run_loop,
    "Scan": _run_scan,
    "SequenceMap": _run_sequence_map,
}
