"""The derivatives with many attributes against PyTorch's autograd, at the oldest opset.

tests/testing/test_shipped.py holds every derivative against finite differences.
"""

import functools
import random

import numpy
import onnx as reference
import pytest
import torch
import torch.nn.functional as F

from gradient_kit import Graph
from kit import floats, model_of
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import GraphError, Module, UnknownType
from nodegen.passes import differentiate
from nodegen_ops import onnx as ops

CASES = {}  # operator -> function(graph, rng) that gives (node, the same in torch)


def case(*names):
    return lambda function: CASES.update(
        {name: functools.partial(function, name) for name in names}
    )


def cls(name):
    return getattr(ops, f"{name}Node")


def dims(rng, least=0, most=4):
    return [rng.randint(2, 4) for _ in range(rng.randint(least, most))]


@case("MatMul")
def _(name, g, rng):
    shapes = [
        ([3], [3]),
        ([2, 3], [3]),
        ([3], [2, 3, 4]),
        ([5, 2, 3], [3, 4]),
        ([5, 1, 2, 3], [4, 3, 2]),
        ([2, 3], [4, 3, 2]),
    ]
    (a, s), (b, t) = map(g.input, shapes[g.seed // 3])
    return (
        ops.MatMulNode(a, b),
        s @ t,
    )


def window(rng, sizes, may_dilate=True):
    """ONNX's members for a random window, and its padding as torch's `pad` takes it."""
    kernel, strides = ([rng.randint(low, 3) for _ in sizes] for low in (2, 1))
    auto_pad = rng.choice(["NOTSET", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"])
    dilations = [
        rng.randint(1, 2 if may_dilate and auto_pad == "NOTSET" else 1) for _ in sizes
    ]
    strides = [
        min(s, k) if auto_pad[0] == "S" else s
        for s, k in zip(strides, kernel, strict=True)
    ]
    pairs = [
        (rng.randint(0, 1), rng.randint(0, 1)) if auto_pad == "NOTSET" else (0, 0)
        for _ in sizes
    ]
    if auto_pad[0] == "S":
        totals = [
            (-(-n // s) - 1) * s + k - n
            for n, s, k in zip(sizes, strides, kernel, strict=True)
        ]
        pairs = [
            (t // 2, t - t // 2)[:: 1 if auto_pad == "SAME_UPPER" else -1]
            for t in totals
        ]
    pads = [p[side] for side in (0, 1) for p in pairs] if auto_pad == "NOTSET" else None
    members = {
        "kernel_shape": kernel,
        "strides": strides,
        "dilations": dilations,
        "auto_pad": auto_pad,
        "pads": pads,
    }
    return members, [p for pair in pairs[::-1] for p in pair]


@case("Conv")
def _(name, g, rng):
    sizes, group = [rng.randint(5, 8) for _ in range(1 + g.seed % 3)], rng.randint(1, 3)
    m, padding = window(rng, sizes)
    (x, s), (w, t), (b, u) = (
        g.input([2, 2 * group, *sizes]),
        g.input([3 * group, 2, *m["kernel_shape"]]),
        g.input([3 * group]),
    )
    convolve = getattr(F, f"conv{len(sizes)}d")
    return ops.ConvNode(x, w, b, group=group, **m), convolve(
        F.pad(s, padding), t, u, m["strides"], 0, m["dilations"], group
    )


@case("MaxPool", "AveragePool", "LpPool")
def _(name, g, rng):
    sizes = [rng.randint(5, 8) for _ in range(2)]
    (x, t), (m, padding) = g.input([2, 3, *sizes]), window(
        rng, sizes, name == "MaxPool"
    )
    kernel, strides, counts = m["kernel_shape"], m["strides"], rng.randint(0, 1)
    if name == "MaxPool":
        return cls(name)(x, **m), F.max_pool2d(
            F.pad(t, padding, value=-99), kernel, strides, 0, m["dilations"]
        )
    if name == "LpPool":
        return cls(name)(x, p=2, **m), F.lp_pool2d(
            F.pad(t, padding), 2, kernel, strides
        )
    if g.seed % 2:
        node = cls(name)(
            x,
            kernel_shape=[3, 3],
            strides=[2, 2],
            pads=[1] * 4,
            ceil_mode=1,
            count_include_pad=counts,
        )
        return node, F.avg_pool2d(t, 3, 2, 1, True, bool(counts))
    sums, weights = (
        F.avg_pool2d(F.pad(v, padding, value=p), kernel, strides)
        for v, p in ((t, 0), (torch.ones_like(t), counts))
    )
    return cls(name)(x, count_include_pad=counts, **m), sums / weights


@case("GlobalAveragePool", "GlobalMaxPool")
def _(name, g, rng):
    x, t = g.input(dims(rng, 3))
    return cls(name)(x), (t.mean if "Average" in name else t.amax)(
        tuple(range(2, t.dim())), keepdim=True
    )


@case("BatchNormalization", "InstanceNormalization", "GroupNormalization")
def _(name, g, rng):
    (x, t), (scale, s), (bias, b) = (
        g.input([3, 4, *dims(rng, 1, 2)]),
        g.input([4]),
        g.input([4]),
    )
    if name == "InstanceNormalization":
        return cls(name)(x, scale, bias, epsilon=0.1), F.instance_norm(
            t, weight=s, bias=b, eps=0.1
        )
    if name == "GroupNormalization":
        return cls(name)(x, scale, bias, num_groups=2), F.group_norm(t, 2, s, b)
    (mean, m), (var, v) = g.input([4]), g.input([4], positive=True)
    if g.seed % 2:
        types = dict.fromkeys(["running_mean_type", "running_var_type"], UnknownType())
        return cls(name)(
            x, scale, bias, mean, var, training_mode=1, **types
        ), F.batch_norm(t, None, None, s, b, True)
    return cls(name)(x, scale, bias, mean, var), (
        (t.movedim(1, -1) - m) / (v + 1e-5).sqrt() * s + b
    ).movedim(-1, 1)


@case("LayerNormalization", "RMSNormalization")
def _(name, g, rng):
    x, t = g.input([*dims(rng, 1, 2), 5])
    axis = rng.randrange(-t.dim(), t.dim())
    (scale, s), (bias, b) = g.input(t.shape[axis:]), g.input(t.shape[axis:])
    if name == "RMSNormalization":
        return cls(name)(x, scale, axis=axis), F.rms_norm(t, s.shape, s, 1e-5)
    return cls(name)(x, scale, bias, axis=axis), F.layer_norm(t, s.shape, s, b)


@case("LRN", "MeanVarianceNormalization")
def _(name, g, rng):
    x, t = g.input([2, 6, *dims(rng, 2, 2)])
    if name == "LRN":
        return cls(name)(x, size=3, alpha=0.5), F.local_response_norm(t, 3, 0.5)
    return cls(name)(x), F.batch_norm(t, None, None, training=True, eps=1e-12)


@case("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2")
def _(name, g, rng):
    (x, t), keep = g.input(dims(rng, 1)), rng.randint(0, 1)
    axes = [
        a - rng.choice([0, t.dim()])
        for a in rng.sample(range(t.dim()), rng.randint(0, t.dim()))
    ]
    reduce = {
        "Sum": torch.sum,
        "Mean": torch.mean,
        "Max": torch.amax,
        "Min": torch.amin,
        "L2": torch.linalg.vector_norm,
    }[name[6:]]
    return cls(name)(x, g.ints(axes) if axes else None, keepdims=keep), reduce(
        t, dim=axes or list(range(t.dim())), keepdim=bool(keep)
    )


@case("Slice")
def _(name, g, rng):
    (x, t), step = g.input([4, 7]), rng.randint(1, 3)
    if g.seed % 2:
        return (
            ops.SliceNode(x, *map(g.ints, ([-2], [-99], [-1], [-step]))),
            t.flip(1)[:, 1::step],
        )
    return (
        ops.SliceNode(x, *map(g.ints, ([1, 0], [99, -1], [0, 1], [1, step]))),
        t[1:, :-1:step],
    )


@case("Pad")
def _(name, g, rng):
    (x, t), mode = (
        g.input([2, 3, 5]),
        ["constant", "reflect", "edge", "wrap"][g.seed % 4],
    )
    if mode == "constant":
        value, v = g.input([])
        return (
            ops.PadNode(x, g.ints([1, -1, 2, 0, 0, 1]), value),
            F.pad(t - v, [2, 1, -1, 0, 1, 0]) + v,
        )
    return ops.PadNode(x, g.ints([2, 1]), None, g.ints([-1]), mode=mode), F.pad(
        t, [2, 1], {"edge": "replicate", "wrap": "circular"}.get(mode, mode)
    )


@case("Gather", "GatherElements")
def _(name, g, rng):
    (x, t), axis = g.input([3, 4, 3]), g.seed % 6 - 3
    if name == "GatherElements":
        indices = torch.randint(0, 3, (2, 2, 2))
        return cls(name)(x, g.ints(indices), axis=axis), t.gather(axis, indices)
    indices = rng.choice([1, [[0, -1], [2, 0]]])
    return (
        cls(name)(x, g.ints(indices), axis=axis),
        t[(slice(None),) * (axis % 3) + (torch.tensor(indices),)],
    )


@pytest.mark.parametrize("name", CASES)
def test_against_autograd(name):
    for seed in range(
        18 if name in ("Conv", "AveragePool", "MaxPool", "MatMul") else 6
    ):
        graph = Graph(
            seed,
            opset=max(
                cls(name).definition.since or 1,
                19 if name in ("Pad", "AveragePool") else 18,
            ),
        )
        node, expected = CASES[name](graph, random.Random(seed))
        gradient = graph.check(graph.add(node).results[0], expected)
    reference.checker.check_model(onnx.to_proto(gradient), full_check=True)


def test_sizes_and_integers_carry_no_gradient():
    g = Graph(0)
    x, t = g.input([5])
    size = g.add(ops.CastNode(g.add(ops.SizeNode(x)), to=1))
    whole = g.add(ops.CastNode(g.add(ops.CastNode(x, to=7)), to=1))
    g.input([2])  # nothing reads it, so its gradient is zero
    g.check(g.add(ops.MulNode(g.add(ops.MulNode(x, size)), whole)).c, t * 5 * t.long())


def test_the_gradient_of_a_constant_and_of_a_value():
    g = Graph(0)
    x, t = g.input([3])
    w = g.module.create_constant("w", numpy.float32([1, 2, 3]))
    g.f.create_save("y", g.add(ops.MulNode(g.add(ops.AddNode(x, w, name="sum")), w)))
    before = str(g.f)
    found = g.run(differentiate(g.f, "y", ["w", "sum"]))
    assert list(found) == ["y", "grad_w", "grad_sum"] and str(g.f) == before
    numpy.testing.assert_allclose(
        [found["grad_w"], found["grad_sum"]],
        [t.detach() + 2 * torch.tensor([1, 2, 3]), [1, 2, 3]],
        1e-6,
    )


@pytest.mark.parametrize(
    ("opset", "of", "wrt", "expected"),
    [
        (18, "y", "x0", "Det 'det' has no derivative"),
        (13, "y", "x0", "need opset 18.*opset=18"),
        (18, "z", "x0", "no output 'z'"),
        (18, "y", "x00", "did you mean 'x0'"),
    ],
)
def test_errors(opset, of, wrt, expected):
    g = Graph(0, opset)
    g.f.create_save("y", g.add(ops.DetNode(g.input([2, 2])[0])))
    with pytest.raises(GraphError, match=expected):
        differentiate(g.f, of, [wrt])
    assert g.module.functions == (g.f,)


def test_no_gradient_flows_through_an_integer_cast_like():
    g = Graph(0)
    x, t = g.input([3])
    whole = g.add(ops.CastNode(g.add(ops.CastLikeNode(x, g.ints(0))), to=1))
    g.check(g.add(ops.MulNode(x, whole)).c, t * t.long())


def test_a_second_derivative():
    g = Graph(0)
    x, t = g.input([3])
    g.f.create_save("y", g.add(ops.MulNode(g.add(ops.MulNode(x, x)), x)))
    second = differentiate(differentiate(g.f, "y", ["x0"]), "grad_x0", ["x0"])
    numpy.testing.assert_allclose(g.run(second)["grad_x0_1"], 6 * t.detach(), 1e-5)


def test_the_source_keeps_what_it_does_not_read():
    model = model_of("y = Relu(x)")
    model.graph.initializer.append(
        reference.numpy_helper.from_array(numpy.float32([1]), "w")
    )
    module = onnx.load(model)
    differentiate(module.main, "y", ["w"])
    assert onnx.to_proto(module) == model
    unread = module.create_placeholder("u", module.placeholders[0].type)
    differentiate(module.main, "y", ["u"])
    assert unread in module.main.inputs


@pytest.mark.parametrize("rows", [0, 1, 4])
@pytest.mark.parametrize("dims", [(), (3,), (1, 3), ("n", 1, 1), (1, 2, 1)])
def test_a_broadcast_that_the_types_show_needs_no_computed_axes(dims, rows):
    f = Module().create_function("main")
    x, b = f.create_input("x", floats("n", 2, 3)), f.create_input("b", floats(*dims))
    f.create_save("y", f.add(ops.MulNode(x, b)))
    gradient = differentiate(f, "y", ["b"])
    assert not any(isinstance(node, ops.NonZeroNode) for node in gradient)
    sizes = [rows if dim == "n" else dim for dim in dims]
    feeds = {"x": torch.randn(rows, 2, 3), "b": torch.randn(sizes, requires_grad=True)}
    [wanted] = torch.autograd.grad((feeds["x"] * feeds["b"]).sum(), feeds["b"])
    found = run(gradient, feeds)["grad_b"]
    assert found.shape == wanted.shape
    numpy.testing.assert_allclose(found, wanted, atol=1e-5)
