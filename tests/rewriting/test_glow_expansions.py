"""Glow's nodes run, and their Grad nodes lower, as PyTorch computes them."""

import re

import numpy
import pytest
import torch
import torch.nn.functional as F

from gradient_kit import Graph
from kit import ROOT, cli, floats, python, start
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, TensorType
from nodegen.passes import lower
from nodegen_ops import glow

Layout, Activation = glow.ConvolutionLayout, glow.FusedActivation
ACTIVATIONS = {
    Activation.NONE: ([], torch.clone),
    Activation.RELU: ([], torch.relu),
    Activation.CLIP: ([-1, 2], lambda x: x.clamp(-1, 2)),
    Activation.TANH: ([], torch.tanh),
    Activation.SIGMOID: ([], torch.sigmoid),
    Activation.LEAKY_RELU: ([0.2], lambda x: F.leaky_relu(x, 0.2)),
}


def inputs(g, *shapes):
    return zip(
        *(g.input(dims, positive=len(dims) == 1, hidden=False) for dims in shapes),
        strict=True,
    )


def check(g, node, expected):
    gradient = g.check(g.add(node).results[0], expected)
    assert any(n.definition.grad_of for n in gradient) == hasattr(node, "get_grad")
    lower(gradient)
    gradient.verify()
    assert not [n for n in gradient if type(n).__module__.startswith(glow.__name__)]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("layout", [Layout.NHWC, Layout.NCHW])
def test_convolution(layout, activation):
    g, axis, (arguments, activate) = (
        Graph(0),
        3 if layout is Layout.NHWC else 1,
        ACTIVATIONS[activation],
    )
    shapes = ([2, 6, 7, 4], [6, 3, 2, 2]) if axis == 3 else ([2, 4, 6, 7], [6, 2, 3, 2])
    values, (x, w, b) = inputs(g, *shapes, [6])
    node = glow.ConvolutionNode(
        *values,
        kernels=[3, 2],
        strides=[2, 1],
        pads=[1, 0, 2, 1],
        group=2,
        dilation=[1, 2],
        layout=layout,
        fused_activation=activation,
        fused_activation_args=arguments,
    )
    expected = F.conv2d(
        F.pad(x.movedim(axis, 1), [0, 1, 1, 2]),
        w.movedim(axis, 1),
        b,
        [2, 1],
        0,
        [1, 2],
        2,
    ).movedim(1, axis)
    assert node.result.dims == expected.shape
    check(g, node, activate(expected))


WINDOW = {"kernels": [3, 3], "strides": [2, 2], "pads": [1] * 4, "layout": Layout.NHWC}


def channels_last(pool):
    return lambda x: pool(x.movedim(3, 1)).movedim(1, 3)


CASES = {
    **{
        n: ([[2, 3], [3]], {}, getattr(torch, n.lower()))
        for n in ("Add", "Sub", "Mul", "Div")
    },
    **{
        n: ([[2, 3]], {}, getattr(torch, n.lower()))
        for n in ("Relu", "Sigmoid", "Tanh")
    },
    "MatMul": ([[2, 3], [3, 4]], {}, torch.matmul),
    "FullyConnected": (
        [[2, 3, 2], [6, 4], [4]],
        {},
        lambda x, w, b: x.flatten(1) @ w + b,
    ),
    "SoftMax": ([[2, 3], [2]], {}, lambda x, _: x.softmax(1)),
    "LogSoftMax": ([[2, 3], [2]], {}, lambda x, _: x.log_softmax(1)),
    "MaxPool": (
        [[2, 5, 6, 3]],
        WINDOW,
        channels_last(lambda x: F.max_pool2d(x, 3, 2, 1)),
    ),
    "AvgPool": (
        [[2, 5, 6, 3]],
        {**WINDOW, "count_include_pads": False},
        channels_last(lambda x: F.avg_pool2d(x, 3, 2, 1, False, False)),
    ),
    "BatchNormalization": (
        [[2, 3, 4], *[[3]] * 4],
        {"channel_idx": 1, "epsilon": 0.1, "momentum": 0.9},
        lambda x, s, b, m, v: ((x.mT - m) / (v + 0.1).sqrt() * s + b).mT,
    ),
    "Reshape": ([[2, 3]], {"dims": [3, 2]}, lambda x: x.reshape(3, 2)),
    "Transpose": ([[2, 3, 4]], {"shuffle": [2, 0, 1]}, lambda x: x.permute(2, 0, 1)),
    "SGD": (
        [[2, 3], [2, 3]],
        {
            "l1_decay": 0.0,
            "l2_decay": 0.1,
            "learning_rate": 0.5,
            "momentum": 0,
            "batch_size": 4,
        },
        lambda gradient, w: w - 0.5 * (gradient + 0.1 * w) / 4,
    ),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", CASES)
def test_against_autograd(name, seed):
    g, (shapes, members, function) = Graph(seed), CASES[name]
    values, tensors = inputs(g, *shapes)
    check(g, getattr(glow, f"{name}Node")(*values, **members), function(*tensors))


def test_a_value_used_twice_a_splat_and_a_concat():
    g = Graph(0)
    [x], [t] = inputs(g, [2, 3])
    splat = g.add(glow.SplatNode(value=1.5, result_type=floats(1, 3)))
    joined = g.add(glow.ConcatNode([x, splat, x], dim=0))
    check(
        g, glow.MulNode(joined, joined), torch.cat([t, torch.full((1, 3), 1.5), t]) ** 2
    )


@pytest.mark.parametrize("labels", [[2, 0], [[2], [0]]])
def test_cross_entropy(labels):
    g = Graph(0)
    p, t = g.input([2, 3], positive=True)
    check(
        g,
        glow.CrossEntropyLossNode(p, g.ints(labels)),
        -(t[0, 2].log() + t[1, 0].log())[None],
    )


def test_regression_passes_its_input_on_and_trains_on_the_squared_error():
    g = Graph(0)
    values, (x, expected) = inputs(g, [2, 3], [2, 3])
    error = ((x - expected.detach()) ** 2) / 2
    check(g, glow.RegressionNode(*values), error + (x - error).detach())


def test_argmax_counts_in_the_inputs_layout():
    g = Graph(0)
    [x], [t] = inputs(g, [2, 5, 6, 3])
    for name, value in zip(
        "va", g.add(glow.MaxPoolNode(x, **WINDOW)).results, strict=True
    ):
        g.f.create_save(name, value)
    found = g.run(g.f)
    assert (t.detach().numpy().ravel()[found["a"]] == found["v"]).all()


def test_quantised_inputs_are_refused():
    _, f, x = start(TensorType(ElemKind.QINT8, (2,), 0.5, 1))
    f.create_save("y", f.add(glow.AddNode(x, x)))
    with pytest.raises(GraphError, match=r"expansion of Add 'add' does not fit.*qint8"):
        run(f, {"x": numpy.int8([1, 2])})


def test_the_reference_shows_expansions_and_derivatives(capsys):
    assert cli("docs", "glow") == 0
    rows = dict(
        re.findall(
            r"^\| (\w+) \| \[.*?\) (\|.*)$", capsys.readouterr().out, re.MULTILINE
        )
    )
    assert (rows["Regression"], rows["Relu"], rows["TopK"]) == (
        "| yes | yes |",
        "| yes |  |",
        "|  |  |",
    )


def test_the_digits_example_learns(tmp_path):
    output = python(ROOT / "examples/train_digits.py", cwd=tmp_path, check=True).stdout
    assert float(re.search(r"accuracy: ([\d.]+)%", output)[1]) >= 90
    assert (tmp_path / "loss.png").stat().st_size > 1000
