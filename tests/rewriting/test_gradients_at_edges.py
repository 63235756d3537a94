"""Gradients in 16 bits, with axes that repeat, and of nodes whose meaning is unknown."""

import numpy
import pytest

from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import GraphError, Module
from nodegen.graph.helpers import tensor
from nodegen.passes import differentiate
from nodegen_ops import glow
from opset_sweep import by_runtime
from running_kit import loaded

ROWS = numpy.array([[[1, 3], [0, 0]]])


def gradients(text, wrt, **feeds):
    gradient = differentiate(loaded(text, opset=23), "y", wrt)
    return by_runtime(onnx.to_proto(gradient), feeds)[1:]


@pytest.mark.parametrize(
    ("nodes", "x"),
    [
        ("y = LayerNormalization<epsilon=1e-8>(x, s)", ROWS),
        ("y = RMSNormalization<epsilon=1e-8>(x, s)", ROWS),
        ("y = RMSNormalization(x, s)", ROWS * 300 + 1),
        ("y = InstanceNormalization<epsilon=1e-8>(x, s, s)", ROWS),
        ("z = Sub(s, s)  y = BatchNormalization<epsilon=1e-8>(x, s, s, z, z)", ROWS),
        ('y = Gelu<approximate="tanh">(x)', ROWS * 2e4),
        ("y = ReduceLogSumExp(x)", ROWS + 2000),
        ("y = ReduceMax(x)", numpy.ones((20000, 2, 2))),
    ],
)
def test_16_bits_give_the_gradient_of_32(nodes, x):
    def in_kind(name, kind):
        text = f"g ({name}[n,2,2] x, {name}[2] s) => ({name}[?,?,?] y) {{ {nodes} }}"
        return gradients(
            text, ["x", "s"], x=x.astype(kind), s=numpy.array([1, 2], kind)
        )

    pairs = zip(in_kind("float16", "float16"), in_kind("float", "float32"), strict=True)
    for half, single in pairs:
        assert half.dtype == numpy.float16
        numpy.testing.assert_allclose(half, single, 1e-2, 1e-7, equal_nan=False)


@pytest.mark.parametrize("op", ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2"])
def test_an_axis_that_is_named_twice_counts_once(op):
    nodes = f"r = {op}<keepdims=0>(x, axes)  y = Exp(r)"
    x = numpy.float32([[1, 2, 0], [0.5, -1, 1]])

    def with_constant(axes):
        text = f"g (float[2,3] x) => (float[2] y) <{axes}> {{ {nodes} }}"
        return gradients(text, ["x"], x=x)

    expected = with_constant("int64[1] axes = {1}")
    text = f"g (float[2,3] x, int64[2] axes) => (float[?] y) {{ {nodes} }}"
    fed = gradients(text, ["x"], x=x, axes=numpy.int64([-1, 1]))
    for found in fed, with_constant("int64[2] axes = {-1, 1}"):
        numpy.testing.assert_allclose(found, expected, 1e-6, strict=True)


@pytest.mark.parametrize("op", ["Exp", "Floor"])
def test_an_unknown_attribute_is_refused(op):
    f = loaded(f"g (float[2] x) => (float[2] y) {{ y = {op}<base=2.0>(x) }}")
    with pytest.raises(GraphError, match="attribute base, which its definition lacks"):
        differentiate(f, "y", ["x"])


def test_glows_normalisation_keeps_a_small_epsilon_in_16_bits():
    f = Module().create_function("main")
    x = f.create_input("x", tensor("float16", [1, 1]))
    one = f.module.create_constant("one", numpy.float16([1]))
    zero = f.module.create_constant("zero", numpy.float16([0]))
    members = {"channel_idx": 1, "epsilon": 1e-8, "momentum": 0.9}
    norm = glow.BatchNormalizationNode(x, one, zero, zero, zero, **members)
    f.create_save("y", f.add(norm))
    found = run(differentiate(f, "y", ["one"]), {"x": numpy.float16([[1]])})
    numpy.testing.assert_allclose(found["grad_one"], [1e4], 1e-2)
