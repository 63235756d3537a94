"""Every ONNX operator that has a derivative, with its twin in PyTorch."""

import functools

import numpy
import torch
import torch.nn.functional as F

from degenerate_kit import Case
from nodegen.graph import UnknownType

NO_INTS = numpy.zeros(0, "int64")

UNARY = [
    ("Neg", torch.neg, {}),
    ("Abs", torch.abs, {}),
    ("Reciprocal", torch.reciprocal, {}),
    ("Sqrt", torch.sqrt, {}),
    ("Exp", torch.exp, {}),
    ("Log", torch.log, {}),
    ("Erf", torch.erf, {}),
    ("Sin", torch.sin, {}),
    ("Cos", torch.cos, {}),
    ("Tan", torch.tan, {}),
    ("Asin", torch.asin, {}),
    ("Acos", torch.acos, {}),
    ("Atan", torch.atan, {}),
    ("Sinh", torch.sinh, {}),
    ("Cosh", torch.cosh, {}),
    ("Asinh", torch.asinh, {}),
    ("Acosh", torch.acosh, {}),
    ("Atanh", torch.atanh, {}),
    ("Shrink", F.softshrink, {"bias": 0.5}),
    ("Relu", torch.relu, {}),
    ("Sigmoid", torch.sigmoid, {}),
    ("Tanh", torch.tanh, {}),
    ("Selu", F.selu, {}),
    ("HardSwish", F.hardswish, {}),
    ("HardSigmoid", F.hardsigmoid, {"alpha": 1 / 6}),
    ("Softplus", F.softplus, {}),
    ("Softsign", F.softsign, {}),
    ("Mish", F.mish, {}),
    ("Swish", F.silu, {}),
    ("Gelu", F.gelu, {}),
    ("Gelu", lambda x: F.gelu(x, approximate="tanh"), {"approximate": "tanh"}),
    ("LeakyRelu", lambda x: F.leaky_relu(x, 0.3), {"alpha": 0.3}),
    ("ThresholdedRelu", lambda x: F.threshold(x, 0.5, 0), {"alpha": 0.5}),
    ("Elu", lambda x: F.elu(x, 0.7), {"alpha": 0.7}),
    ("Celu", lambda x: F.celu(x, 0.7), {"alpha": 0.7}),
    ("Identity", torch.clone, {}),
    ("Dropout", torch.clone, {}),
    ("Cast", torch.clone, {"to": 1}),
]
BINARY = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "Pow": torch.pow,
    "Sum": torch.add,
    "Mean": lambda a, b: (a + b) / 2,
    "Max": torch.maximum,
    "Min": torch.minimum,
}
REDUCTIONS = {
    "ReduceSum": torch.sum,
    "ReduceMean": torch.mean,
    "ReduceMax": torch.amax,
    "ReduceMin": torch.amin,
    "ReduceL2": torch.linalg.vector_norm,
    "ReduceL1": functools.partial(torch.linalg.vector_norm, ord=1),
    "ReduceSumSquare": lambda x, **how: x.square().sum(**how),
    "ReduceLogSum": lambda x, **how: x.sum(**how).log(),
}


def reductions(op, reduce):
    over = functools.partial
    return [
        Case(op, ["nch", [-1, 0]], over(reduce, dim=[-1, 0]), {"keepdims": 0}),
        Case(op, ["nc", [1]], over(reduce, dim=1, keepdim=True)),
        Case(op, ["nc"], reduce, {"keepdims": 0}),
        Case(op, ["."], reduce),
    ]


def standardised(x):
    """As ONNX defines MeanVarianceNormalization."""
    deviation, mean = torch.std_mean(x, (0, 2, 3), correction=0, keepdim=True)
    return (x - mean) / (deviation + 1e-9)


def batch_norm(x, scale, bias, mean, var):
    return ((x.mT - mean) / (var + 1e-5).sqrt() * scale + bias).mT


def resize(sizes, mode, coordinates, twin_mode, antialias=0, **how):
    members = {"mode": mode, "coordinate_transformation_mode": coordinates}
    members |= {"axes": [2, 3], "nearest_mode": "floor", "antialias": antialias}
    members["exclude_outside"] = antialias
    twin = functools.partial(
        F.interpolate, size=sizes, mode=twin_mode, antialias=bool(antialias), **how
    )
    return Case("Resize", ["nchw", None, None, sizes], twin, members)


def einsum(equation, *words):
    twin = functools.partial(torch.einsum, equation)
    return Case("Einsum", list(words), twin, {"equation": equation})


def losses(op, loss):
    """The last ignores every label, and so is a mean of nothing."""
    weights = numpy.float32([0.5, 0, 2, 1])
    cases = []
    for labels, reduction in [(LABELS, "mean"), (LABELS, "none"), ([-9] * 3, "mean")]:
        members = {"reduction": reduction, "ignore_index": -9}
        twin = functools.partial(
            loss, target=torch.tensor(labels), weight=torch.tensor(weights), **members
        )
        cases.append(Case(op, ["34", labels, weights], twin, members))
    return cases


def scatter(reduction, twin_reduction):
    def twin(x, updates):
        return x.scatter_reduce(0, torch.tensor(PLACES), updates, twin_reduction)

    return Case("ScatterElements", ["42", PLACES, "32"], twin, {"reduction": reduction})


LABELS = [1, -9, 2]
PLACES = [[0, 3], [0, 1], [2, 1]]
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 0]}
TRAINING = {
    "training_mode": 1,
    "running_mean_type": UnknownType(),
    "running_var_type": UnknownType(),
}

CASES = [
    *(Case(op, ["nc"], twin, members) for op, twin, members in UNARY),
    *(Case(op, ["nc", "c"], twin) for op, twin in BINARY.items()),
    *(Case(op, [".", "n1"], twin) for op, twin in BINARY.items()),
    *(case for item in REDUCTIONS.items() for case in reductions(*item)),
    Case("ReduceLogSumExp", ["nc", [1]], lambda x: x.logsumexp(1, True)),
    Case("ReduceProd", ["nc", [1]], lambda x: x.prod(1), {"keepdims": 0}),
    Case("ReduceProd", ["nw"], torch.prod, {"keepdims": 0}),
    Case("CumSum", ["nc", 1], lambda x: x.cumsum(1)),
    Case("CumProd", ["nc", 1], lambda x: x.cumprod(1)),
    Case("Mod", ["nc", "c"], torch.fmod, {"fmod": 1}),
    Case("PRelu", ["nc", "c"], F.prelu),
    Case(
        "Where",
        [[[True], [False]], "c", "."],
        lambda a, b: torch.stack(torch.broadcast_tensors(a, b)),
    ),
    Case("Clip", ["nc", ".", "."], torch.clamp),
    Case("Clip", ["nc", "."], torch.clamp),
    Case("Clip", ["nc", None, "."], lambda x, high: x.clamp(max=high)),
    Case("CastLike", ["nc", "."], lambda x, _: x.clone()),
    Case("Trilu", ["nch"], torch.triu),
    Case("Softmax", ["nc"], lambda x: x.softmax(-1)),
    Case("Softmax", ["nch"], lambda x: x.softmax(1), {"axis": 1}),
    Case("LogSoftmax", ["nc"], lambda x: x.log_softmax(-1)),
    Case("MatMul", ["nk", "km"], torch.matmul),
    Case("MatMul", ["cnk", "km"], torch.matmul),
    Case("MatMul", ["cnk", "ckm"], torch.matmul),
    Case("MatMul", ["nk", "ckm"], torch.matmul),
    Case("MatMul", ["k", "km"], torch.matmul),
    Case("MatMul", ["cnk", "k"], torch.matmul),
    Case("MatMul", ["k", "k"], torch.matmul),
    Case("Gemm", ["nk", "km", "m"], lambda a, b, c: a @ b + c),
    Case("Gemm", ["kn", "mk"], lambda a, b: a.T @ b.T, {"trans_a": 1, "trans_b": 1}),
    einsum("ca,cb->ab", "kn", "k1"),
    einsum("...ii,j,j", "nkk", "m", "m"),
    Case(
        "ConvTranspose",
        ["n4hw", "4332", "6"],
        lambda x, w, b: F.conv_transpose2d(x, w, b, [2, 1], [1, 0], [1, 0], 2),
        {**WINDOW, "group": 2, "output_padding": [1, 0]},
    ),
    resize([2, 7], "nearest", "asymmetric", "nearest"),
    resize([1, 7], "linear", "align_corners", "bilinear", align_corners=True),
    resize([2, 7], "linear", "half_pixel", "bilinear", antialias=1),
    resize([8, 2], "cubic", "half_pixel", "bicubic"),
    *losses("NegativeLogLikelihoodLoss", F.nll_loss),
    *losses("SoftmaxCrossEntropyLoss", F.cross_entropy),
    Case("Conv", ["nch", "mc2", "m"], F.conv1d, {"kernel_shape": [2]}),
    Case(
        "Conv",
        ["n4hw", "6232"],
        lambda x, w: F.conv2d(x, w, None, [2, 1], [1, 0], groups=2),
        {**WINDOW, "group": 2},
    ),
    Case(
        "MaxPool", ["nchw"], lambda x: F.max_pool2d(x, [3, 2], [2, 1], [1, 0]), WINDOW
    ),
    Case(
        "MaxPool",
        ["nch"],
        lambda x: F.max_pool1d(x, 2, 2, 0, 2, True),
        {"kernel_shape": [2], "strides": [2], "dilations": [2], "ceil_mode": 1},
    ),
    Case(
        "AveragePool",
        ["nchw"],
        lambda x: F.avg_pool2d(x, [3, 2], [2, 1], [1, 0], count_include_pad=False),
        WINDOW,
    ),
    Case(
        "LpPool",
        ["nch"],
        lambda x: x.unfold(2, 2, 1).norm(2, -1),
        {"kernel_shape": [2]},
    ),
    Case(
        "LpPool",
        ["nch"],
        lambda x: x.unfold(2, 2, 1).norm(1, -1),
        {"kernel_shape": [2], "p": 1},
    ),
    Case("GlobalAveragePool", ["nch"], lambda x: x.mean(2, keepdim=True)),
    Case("GlobalLpPool", ["nch"], lambda x: x.norm(2, 2, True)),
    Case("GlobalLpPool", ["nch"], lambda x: x.norm(1, 2, True), {"p": 1}),
    Case("GlobalMaxPool", ["nchw"], lambda x: F.adaptive_max_pool2d(x, 1)),
    Case("BatchNormalization", ["nch", *"cccc"], batch_norm),
    Case(
        "BatchNormalization",
        ["nch", *"cccc"],
        lambda x, s, b, *_: F.batch_norm(x, None, None, s, b, True),
        TRAINING,
    ),
    Case(
        "BatchNormalization",
        ["nc", *"cccc"],
        lambda x, *rest: batch_norm(x[..., None], *rest)[..., 0],
    ),
    Case(
        "BatchNormalization",
        ["n", *"1111"],
        lambda x, *rest: batch_norm(x[:, None, None], *rest)[:, 0, 0],
    ),
    Case(
        "InstanceNormalization",
        ["nch", "c", "c"],
        lambda x, s, b: F.group_norm(x, len(s), s, b),
    ),
    Case(
        "GroupNormalization",
        ["n4h", "4", "4"],
        lambda x, s, b: F.group_norm(x, 2, s, b),
        {"num_groups": 2},
    ),
    Case(
        "LayerNormalization",
        ["nch", "h", "h"],
        lambda x, s, b: F.layer_norm(x, s.shape, s, b),
    ),
    Case(
        "LayerNormalization",
        ["nch", "ch"],
        lambda x, s: F.layer_norm(x, s.shape, s),
        {"axis": 1},
    ),
    Case(
        "RMSNormalization", ["nch", "h"], lambda x, s: F.rms_norm(x, s.shape, s, 1e-5)
    ),
    Case("MeanVarianceNormalization", ["nchw"], standardised),
    Case("LpNormalization", ["nw"], F.normalize),
    Case("LpNormalization", ["nw"], lambda x: F.normalize(x, 1), {"p": 1}),
    Case("LRN", ["nchw"], lambda x: F.local_response_norm(x, 3), {"size": 3}),
    Case("Reshape", ["nc", [-1]], torch.flatten),
    Case("Flatten", ["nch"], lambda x: x.flatten(1)),
    Case("Squeeze", ["n1", [1]], lambda x: x[:, 0]),
    Case("Unsqueeze", [".", [0]], lambda x: x[None]),
    Case("Transpose", ["nc"], torch.t),
    Case("Expand", ["n1", [2, 1, 3]], lambda x: x.expand(2, -1, 3)),
    Case("Expand", ["n1", [0]], lambda x: x.expand(-1, 0)),
    Case("Tile", ["nc", [2, 1]], lambda x: x.repeat(2, 1)),
    Case("Tile", ["nc", [2, 0]], lambda x: x.repeat(2, 0)),
    Case("Concat", ["nc", "nh"], lambda *xs: torch.cat(xs, -1), {"axis": -1}),
    Case("Split", ["3c", [3, 0]], torch.clone, {"outputs_types": [UnknownType()] * 2}),
    Case("Slice", ["nc", [1], [9], [1]], lambda x: x[:, 1:]),
    Case(
        "Pad",
        ["nc", [0, 1, 0, 2], "."],
        lambda x, v: torch.cat([v.expand(len(x), 1), x, v.expand(len(x), 2)], 1),
    ),
    Case(
        "Pad",
        ["n2h", [0, 0, 1, 0, 0, 2]],
        lambda x: F.pad(x, [1, 2], "replicate"),
        {"mode": "edge"},
    ),
    Case("Gather", ["nch", [0, -1, 0]], lambda x: x[:, [0, -1, 0]], {"axis": 1}),
    Case("Gather", ["nc", NO_INTS], lambda x: x[:0]),
    Case("Gather", ["n", 0], lambda x: x[0]),
    Case("GatherElements", ["nc", [[0], [0]]], lambda x: x[[0, 0], :1]),
    Case("GatherElements", ["n", NO_INTS], lambda x: x[:0]),
    Case("GatherND", ["3c", [[0], [-1], [0]]], lambda x: x[[0, -1, 0]]),
    Case("Compress", ["n2", [False, True]], lambda x: x[:, 1:], {"axis": 1}),
    Case("TopK", ["nc", [1]], lambda x: x.max(1, True).values),
    scatter("add", "sum"),
    scatter("mul", "prod"),
    scatter("max", "amax"),
    Case("ScatterND", ["2c", [[1]], "1c"], lambda x, new: torch.cat([x[:1], new])),
    Case(
        "DepthToSpace",
        ["n411"],
        lambda x: x.reshape(-1, 1, 2, 2),
        {"blocksize": 2, "mode": "CRD"},
    ),
    Case("SpaceToDepth", ["n122"], lambda x: x.reshape(-1, 4, 1, 1), {"blocksize": 2}),
    Case("CenterCropPad", ["n4", [2]], lambda x: x[:, 1:3], {"axes": [1]}),
    Case("ReverseSequence", ["32c", [3, 3]], lambda x: x.flip(0)),
]
