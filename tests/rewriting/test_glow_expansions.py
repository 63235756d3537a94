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
from nodegen.passes import differentiate, lower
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


def last_maxima(image, kernels, strides, pads):
    """For a channels-last image: the place of the last maximum in each window."""
    margins = [(0, 0), pads[0::2], pads[1::2], (0, 0)]
    places = numpy.arange(image.size).reshape(image.shape)
    places = numpy.pad(places, margins, constant_values=-1)
    windows = numpy.lib.stride_tricks.sliding_window_view(places, kernels, (1, 2))
    windows = windows[:, :: strides[0], :: strides[1]]
    found = numpy.zeros(windows.shape[:4], "int64")
    for index in numpy.ndindex(found.shape):
        inside = [place for place in windows[index].flat if place >= 0]
        found[index] = max(inside, key=lambda place: (image.flat[place], place))
    return found


@pytest.mark.parametrize("batch", [0, 2])
@pytest.mark.parametrize("dims", [(5, 6, 2), ("h", "w", "c")])
@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [2, 0, 1, 1]])
def test_max_pool_takes_the_last_of_equal_elements(pads, dims, batch):
    window = {"kernels": [3, 2], "strides": [2, 3], "pads": pads}
    _, f, x = start(floats("n", *dims))
    pool = f.add(glow.MaxPoolNode(x, layout=Layout.NHWC, **window))
    f.create_save("y", pool.result)
    f.create_save("argmax", pool.argmax)
    generator = numpy.random.default_rng(0)
    image = generator.choice(
        numpy.float32([-numpy.inf, -numpy.inf, 0, 1]), (batch, 5, 6, 2)
    )
    found = run(differentiate(f, "y", ["x"]), {"x": image})
    expected = last_maxima(image, **window)
    numpy.testing.assert_array_equal(found["argmax"], expected)
    counts = numpy.bincount(expected.ravel(), minlength=image.size)
    numpy.testing.assert_array_equal(found["grad_x"], counts.reshape(image.shape))


def test_a_max_pool_grad_node_follows_its_argmax_input():
    _, f, x = start(floats(1, 1, 2, 1))
    result = f.module.create_constant("result", numpy.ones((1, 1, 1, 1), "float32"))
    argmax = f.module.create_constant("argmax", numpy.zeros((1, 1, 1, 1), "int64"))
    window = {"kernels": [1, 2], "strides": [1, 1], "pads": [0] * 4}
    grad = glow.MaxPoolGradNode(
        x, result, result, argmax, argmax, layout=Layout.NHWC, **window
    )
    f.create_save("y", f.add(grad))
    found = run(f, {"x": numpy.ones((1, 1, 2, 1), "float32")})
    assert found["y"].ravel().tolist() == [1, 0]


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("dims", "axis"), [([2, 3, 4], 1), ([2, 4, 3], 2), ([5, 3], 1)]
)
def test_batch_normalization_trains_through_the_batch_statistics(dims, axis, seed):
    g = Graph(seed)
    values, (x, scale, bias, mean, var) = inputs(g, dims, [3], [3], [3], [3])
    rows = x.movedim(axis, -1).reshape(-1, 3)
    mean.data, var.data = rows.mean(0), rows.var(0, correction=0)
    node = glow.BatchNormalizationNode(
        *values, channel_idx=axis, epsilon=0.1, momentum=0.9
    )
    expected = F.batch_norm(x.movedim(axis, 1), None, None, scale, bias, True, eps=0.1)
    check(g, node, expected.movedim(1, axis))


def test_batch_normalization_uses_the_statistics_that_it_is_given():
    _, f, x = start(floats(2, 1))
    scale, bias, mean, var = (
        f.module.create_constant("c", numpy.float32([number]))
        for number in (0.3, 1, 1e7, 9)
    )
    node = glow.BatchNormalizationNode(
        x, scale, bias, mean, var, channel_idx=1, epsilon=0, momentum=0
    )
    f.create_save("y", f.add(node))
    found = run(f, {"x": numpy.float32([[1e7 + 1], [1e7 + 3]])})
    numpy.testing.assert_allclose(found["y"], [[1.1], [1.3]], rtol=1e-6)


def test_sgd_counts_a_weight_of_zero_as_positive():
    _, f, x = start(floats(4))
    gradient = f.module.create_constant("gradient", numpy.zeros(4, "float32"))
    node = glow.SGDNode(
        gradient, x, l1_decay=0.5, l2_decay=0, learning_rate=1, momentum=0, batch_size=1
    )
    f.create_save("y", f.add(node))
    found = run(f, {"x": numpy.float32([-2, -0.0, 0, 2])})
    assert found["y"].tolist() == [-1.5, -0.5, -0.5, 1.5]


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


@pytest.mark.slow
def test_the_digits_example_learns(tmp_path):
    output = python(ROOT / "examples/train_digits.py", cwd=tmp_path, check=True).stdout
    assert float(re.search(r"accuracy: ([\d.]+)%", output)[1]) >= 90
    assert (tmp_path / "loss.png").stat().st_size > 1000
