"""Which rule converts which ONNX operator, for `load(opset=)`.

A key is an operator and the opset that changed it. A version needs no rule if it only
adds types, optional values, or attributes whose defaults are the old behaviour.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..graph import GraphError
from ..onnx import Conversions, Site
from . import onnx_downgrades as down
from . import onnx_rebuilds as rebuilt
from . import onnx_upgrades as up
from .onnx_upgrades import Rule

_ARITHMETIC = ("Add", "Div", "Mul", "Pow", "Sub")
_LOGIC = ("And", "Equal", "Greater", "Less", "Or", "Xor")
_SOFTMAXES = ("Hardmax", "LogSoftmax", "Softmax")
# ReduceSum is not here: its axes became an input five opsets earlier.
_REDUCTIONS = (
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ReduceMax",
    "ReduceMean",
    "ReduceMin",
    "ReduceProd",
    "ReduceSumSquare",
)
_WITH_AXES = (
    *_REDUCTIONS,
    *_SOFTMAXES,
    "ArgMax",
    "ArgMin",
    "Compress",
    "Concat",
    "Flatten",
    "Gather",
    "ReduceSum",
    "Scan",
    "Split",
    "Squeeze",
    "TopK",
)
# Runtimes still have these for old models, although onnx has no schemas for them.
_EXPERIMENTAL = """
    Affine ConstantFill Crop DynamicSlice GivenTensorFill GRUUnit ImageScaler
    ParametricSoftplus Scale ScaledTanh
"""


def _each(ops: Iterable[str], opset: int, rule: Rule) -> dict[tuple[str, int], Rule]:
    return {(op, opset): rule for op in ops}


def _renamed(op: str) -> Rule:
    def rule(site: Site) -> None:
        site.node.op_type = op

    return rule


def _refused(reason: str) -> Rule:
    def rule(site: Site) -> None:
        raise GraphError(reason)

    return rule


_BOTH_WAYS: dict[tuple[str, int], Rule] = {
    ("Scan", 9): _refused("opset 9 took the batch axis from its values"),
    ("Dropout", 10): up.dropout_10,
    **_each(("Cast", "CastLike"), 24, up.cast_24),
}

_UP: dict[tuple[str, int], Rule] = {
    **_BOTH_WAYS,
    ("GRU", 3): up.gru_3,
    ("Concat", 4): up.concat_4,
    ("Reshape", 5): up.reshape_5,
    ("Cast", 6): up.cast_6,
    **_each((*_ARITHMETIC, *_LOGIC, "Gemm"), 7, up.broadcast_7),
    **_each(("BatchNormalization", "Dropout"), 7, up.is_test_7),
    ("PRelu", 7): up.prelu_7,
    ("Upsample", 7): up.upsample_7,
    ("MeanVarianceNormalization", 9): up.mean_variance_9,
    ("Upsample", 9): up.upsample_9,
    ("Slice", 10): up.ints_to_inputs("starts", "ends", "axes"),
    ("TopK", 10): up.top_k_10,
    ("Upsample", 10): _renamed("Resize"),
    ("Clip", 11): up.clip_11,
    ("Pad", 11): up.pad_11,
    ("Resize", 11): up.resize_11,
    ("Scatter", 11): _renamed("ScatterElements"),
    ("Dropout", 12): up.dropout_12,
    **_each(("ReduceSum", "Squeeze", "Unsqueeze"), 13, up.ints_to_inputs("axes")),
    **_each(_SOFTMAXES, 13, up.softmax_13),
    ("MeanVarianceNormalization", 13): up.mean_variance_13,
    ("Resize", 13): up.resize_13,
    ("Split", 13): up.ints_to_inputs("split"),
    ("BatchNormalization", 14): up.batch_normalization_14,
    ("RoiAlign", 16): up.roi_align_16,
    **_each(_REDUCTIONS, 18, up.ints_to_inputs("axes")),
    ("Split", 18): up.split_18,
    ("DFT", 20): up.dft_20,
    ("GridSample", 20): up.grid_sample_20,
    ("GroupNormalization", 21): up.group_normalization_21,
    ("HammingWindow", 29): up.hamming_window_29,
}

_DOWN: dict[tuple[str, int], Rule] = {
    **_BOTH_WAYS,
    ("Reshape", 5): down.inputs_to_ints("shape"),
    ("Cast", 6): down.cast_6,
    **_each((*_ARITHMETIC, *_LOGIC), 7, down.broadcast_7),
    ("BatchNormalization", 7): down.batch_normalization_7,
    ("Dropout", 7): lambda site: site.set("is_test", 1),
    ("Gemm", 7): lambda site: site.set("broadcast", 1),
    ("PRelu", 7): down.prelu_7,
    **_each(("Max", "Mean", "Min", "Sum"), 8, down.broadcast_8),
    ("Constant", 9): down.constant_9,
    ("Upsample", 9): down.upsample_9,
    ("MaxPool", 10): down.undilated,
    ("Slice", 10): down.slice_10,
    ("TopK", 10): down.top_k_10,
    **_each(_WITH_AXES, 11, down.axes_11),
    ("Clip", 11): down.clip_11,
    ("Gemm", 11): down.gemm_11,
    ("If", 11): down.if_11,
    ("OneHot", 11): down.one_hot_11,
    ("Pad", 11): down.pad_11,
    ("Resize", 11): down.resize_11,
    ("ScatterElements", 11): down.scatter_elements_11,
    ("Slice", 11): down.slice_11,
    ("Unsqueeze", 11): down.unsqueeze_11,
    ("Constant", 12): down.constant_12,
    ("Dropout", 12): down.dropout_12,
    **_each(("DequantizeLinear", "QuantizeLinear"), 13, down.quantization_13),
    **_each(("Squeeze", "Unsqueeze"), 13, down.inputs_to_ints("axes")),
    **_each(_SOFTMAXES, 13, rebuilt.softmax_13),
    ("ReduceSum", 13): down.reduction_axes,
    ("Resize", 13): down.resize_13,
    ("Split", 13): down.inputs_to_ints("split"),
    ("Reshape", 14): down.reshape_14,
    ("Shape", 15): rebuilt.shape_15,
    ("RoiAlign", 16): down.roi_align_16,
    **_each(_REDUCTIONS, 18, down.reduction_axes),
    **_each(
        ("ScatterElements", "ScatterND"),
        18,
        down.without_case("reduction", "max", "min"),
    ),
    ("LpPool", 18): down.undilated,
    ("Split", 18): rebuilt.split_18,
    ("AveragePool", 19): down.undilated,
    ("Pad", 19): down.without_case("mode", "wrap"),
    ("Resize", 19): down.without_case(
        "coordinate_transformation_mode", "half_pixel_symmetric"
    ),
    ("DFT", 20): down.dft_20,
    ("GridSample", 20): down.grid_sample_20,
    ("GroupNormalization", 21): rebuilt.group_normalization_21,
    ("QuantizeLinear", 21): down.quantize_21,
    ("Mod", 28): down.mod_28,
    **_each(("GatherND", "ScatterND"), 29, down.indices_29),
    ("Gemm", 29): down.only_rank(2),
    ("HammingWindow", 29): down.hamming_window_29,
    ("MeanVarianceNormalization", 29): rebuilt.mean_variance_29,
    ("ScatterElements", 29): down.without_case("reduction", "mean"),
}

CONVERSIONS = Conversions(
    newest=29,
    up=_UP,
    down=_DOWN,
    hints=frozenset({"consumed_inputs", "output_sequence", "sorted"}),
    early=frozenset(
        {"LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu"}
    ),
    removed=dict.fromkeys(_EXPERIMENTAL.split(), 10),
)
