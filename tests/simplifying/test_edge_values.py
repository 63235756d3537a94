"""At the edges of the number formats, simplifying gives onnxruntime's values."""

import itertools

import numpy
import onnx as reference
import pytest
from numpy import float16, float32, inf, nan
from onnx import TensorProto

from nodegen import onnx
from nodegen.passes import fold_constants, simplify
from opset_sweep import by_runtime
from simplify_kit import checked, model, noise, operators

EDGES = [0, 0.5, -2.5, 6.7, 300, 6e4, 1e-4, inf, -inf, nan]


def kept(made, **feeds):
    """The operators that are left. Even the smallest results must agree."""
    module = onnx.load(made)
    simplify(module)
    result = onnx.to_proto(module)
    for pair in zip(by_runtime(result, feeds), by_runtime(made, feeds), strict=True):
        numpy.testing.assert_allclose(*pair, rtol=2e-3, strict=True)
    return operators(result.graph)


def for_each(node, rows, kind):
    """A model that applies `node` to each row of scalars, and casts to float."""
    nodes, weights = [], {}
    for i, row in enumerate(rows):
        own = {f"w{i}_{j}": numpy.array(number, kind) for j, number in enumerate(row)}
        nodes.append(f"r{i} = {node.format(*own)}  y{i} = Cast<to=1>(r{i})")
        weights |= own
    outputs = ", ".join(f"float y{i}" for i in range(len(nodes)))
    return model(f"g () => ({outputs}) {{ {'  '.join(nodes)} }}", **weights)


@pytest.mark.parametrize("kind", [float16, float32])
@pytest.mark.parametrize(
    "node", ["Mul({}, {})", "Mean({}, {})", "PRelu({}, {})", "Clip({}, , {})"]
)
def test_pairs_of_numbers(node, kind):
    rows = list(itertools.product(EDGES, repeat=2))
    assert len(kept(for_each(node, rows, kind))) < 2 * len(rows)


@pytest.mark.parametrize("to", ["INT4", "UINT4", "UINT8", "FLOAT16", "FLOAT8E5M2"])
def test_casts(to):
    node = f"Cast<to={getattr(TensorProto, to)}>({{}})"
    rows = [[number] for number in (*EDGES, 3, 1e5, 1e-9)]
    assert len(kept(for_each(node, rows, float32))) < 2 * len(rows)


def test_the_sign_of_a_zero_survives():
    assert kept(
        model("g () => (float y) <float z = {0}> { n = Neg(z)  y = Reciprocal(n) }")
    )


@pytest.mark.parametrize(
    ("nodes", "a", "b", "left"),
    [
        ("c = Mul(a, a)  d = Div(c, b)", 400, 800, "Mul Div Mul"),
        ("c = Mul(a, a)  d = Div(c, b)", 1e-4, 1e-4, "Mul Div Mul"),
        ("c = Add(a, b)  d = Sub(c, a)", 4096, 1, "Add Sub Mul"),
        ("c = Add(a, b)  d = Sqrt(c)", 3, 4, "Mul"),
    ],
    ids=["overflow", "underflow", "cancellation", "only the last step rounds"],
)
def test_steps_in_16_bits(nodes, a, b, left):
    text = f"g (float16[1] x) => (float16[1] y) {{ {nodes}  y = Mul(x, d) }}"
    made = model(text, a=float16([a]), b=float16([b]))
    assert kept(made, x=float16([3])) == left.split()


@pytest.mark.parametrize(
    ("members", "scales", "left"),
    [
        ('mode="linear"', [2, 2], []),
        ('mode="cubic", antialias=1', [0.5, 1.1], ["Resize"]),
        ('mode="linear"', [1, 2.45], ["Resize"]),
    ],
)
def test_resizing(members, scales, left):
    text = f"g () => (float[?,?] y) {{ y = Resize<{members}>(w, , s) }}"
    assert kept(model(text, w=noise(4, 7) + 9, s=float32(scales))) == left


@pytest.mark.parametrize(
    ("kind", "weights", "scale", "x", "left"),
    [
        (float16, [1, 1e-3], 1e-5, [0, 6e4], "Conv Mul"),
        (float16, [1e-3, 1e-3], 1e-4, [6e4, 6e4], "Conv Mul"),
        (float32, [1, 1e-25], 1e-25, [0, 1e30], "Conv Mul"),
        (float32, [1, -1], 1e20, [1e20, 1e20], "Conv Mul"),
        (float16, [1, 1e-5], 0.3, [1, 1], "Conv"),
    ],
)
def test_a_scale_stays_out_of_weights_that_cannot_hold_it(
    kind, weights, scale, x, left
):
    type = "float16" if kind is float16 else "float"
    text = (
        f"g ({type}[1,1,2] x) => ({type}[1,1,1] y) {{ c = Conv(x, w)  y = Mul(c, s) }}"
    )
    made = model(text, w=kind([[weights]]), s=kind([scale]))
    assert kept(made, x=kind([[x]])) == left.split()


@pytest.mark.parametrize(
    ("last", "scale", "x", "left"),
    [
        ("Abs", 0.25, 3e19, "Mul Mul MatMul Abs"),
        ("Softmax", 0.01, 1e20, "Mul Mul MatMul Softmax"),
        ("Softmax", 0.25, 3, "MatMul Mul Softmax"),
    ],
)
def test_only_the_scales_of_attention_are_joined(last, scale, x, left):
    text = f"""g (float[1,1] q, float[1,1] k) => (float[1,1] y)
        {{ a = Mul(q, s)  b = Mul(k, s)  c = MatMul(a, b)  y = {last}(c) }}"""
    made = model(text, s=numpy.array(scale, float32))
    assert kept(made, q=float32([[x]]), k=float32([[x]])) == left.split()


def test_an_infinite_bound_does_not_replace_an_omitted_one():
    text = "g (float[1] x) => (float[1] y) { c = Clip(x, low)  y = Clip(c, , high) }"
    made = model(text, low=numpy.array(0, float32), high=numpy.array(inf, float32))
    assert kept(made, x=float32([inf])) == ["Clip", "Clip"]


@pytest.mark.parametrize("run_pass", [simplify, fold_constants])
@pytest.mark.parametrize(
    "failing",
    [
        "k = Mul(width, width)  p, i = TopK(x, k)",
        "r = Cast<to=1>(width)  e = Exp(r)  k = Cast<to=7>(e)  p, i = TopK(x, k)",
        "s = Shape(x)  a = Expand(one, s)  p = MatMul(a, w)",
        "r = Shape<end=1>(x)  s = Concat<axis=0>(r, width)  a = Reshape(x, s)  p = MatMul(a, w)",
    ],
)
def test_a_branch_that_would_fail_does_not_spoil_the_model(failing, run_pass):
    made = model(
        f"""g (float[n,3] x, bool c) => (float[?,?] y) <float one = {{1}}> {{
        width = Shape<start=1>(x)
        y = If(c) <then_branch = t () => (float[?,?] p) {{ {failing} }},
            else_branch = e () => (float[?,?] q) {{ same = Cast<to=1>(x)  q = Abs(same) }}> }}""",
        w=(5, 2),
    )
    feeds = {"x": noise(2, 3), "c": numpy.array(False)}
    expected = by_runtime(made, feeds)
    module = onnx.load(made)
    run_pass(module)
    result = onnx.to_proto(module)
    reference.checker.check_model(result, full_check=True)
    numpy.testing.assert_array_equal(by_runtime(result, feeds), expected)


def test_sizes_in_a_branch_keep_their_length_when_their_constants_move_out():
    made = model("""g (float[n,m] x, int64[1] width, bool c) => (float[?,?] y) {
        y = If(c) <then_branch = t () => (float[?,?] p) {
            a = Constant<value_ints=[1]>()  b = Constant<value_ints=[2]>()
            dims = Concat<axis=0>(width, width)  rows = Slice(dims, a, b)
            sizes = Concat<axis=0>(rows, width)  p = Resize(x, , , sizes) },
        else_branch = e () => (float[?,?] q) { q = Abs(x) }> }""")
    checked(made, {"x": noise(2, 3), "width": numpy.int64([6]), "c": numpy.array(True)})
