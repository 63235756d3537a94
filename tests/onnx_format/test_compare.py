"""`compare` passes only on evidence, and fails only on a real difference."""

import logging

import numpy
import pytest

from kit import cli
from nodegen import onnx
from nodegen.execute import compare
from nodegen.execute._input_sizes import OpenDims
from nodegen.graph import GraphError
from running_kit import loaded, saved

FEEDS = {"x": numpy.float32([1, -2, 3])}


def first_sizes(shapes, given):
    dims = OpenDims(shapes, given, {})
    return dims.sizes(dims.small_choices()[0])


def graph(nodes, outputs="float[3] y"):
    return loaded(f"g (float[3] x) => ({outputs}) {{ {nodes} }}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("nodes", "outputs"),
    [
        ("a = Exp(x) b = Neg(a) y = Sqrt(b)", "float[3] y"),
        ("a = Exp(x) b = Neg(a) y = Sqrt(b)", "float[3] y, float[3] x"),
        ("a = Exp(x) b = Neg(a) c = Log(b) y = Cast<to=16>(c)", "bfloat16[3] y"),
        ("a = Sub(x, x) y = NonZero(a)", "int64[1, ?] y"),
        ("a = Abs(x) y = SequenceEmpty()", "seq(float[3]) y"),
        ("a = Abs(x) y = Optional<type=float[3]>()", "optional(float[3]) y"),
    ],
)
def test_outputs_that_hold_nothing_are_no_agreement(nodes, outputs):
    f = graph(nodes, outputs)
    with pytest.raises(GraphError, match="only NaN or no elements for 'y'"):
        compare(f, f, FEEDS)


def test_an_output_must_be_compared():
    whole = graph("a = Abs(x) y = Neg(a)")
    with pytest.raises(GraphError, match="no output was compared"):
        compare(whole, graph("a = Abs(x) z = Exp(a)", "float[3] z"), FEEDS)
    part = graph("a = Abs(x)", "float[3] a")
    assert compare(whole, part, FEEDS) is None
    assert compare(part, whole, FEEDS) is None


def test_the_count_is_logged(caplog):
    f = graph("a = Exp(x) b = Neg(a) z = Log(b) y = Abs(b)", "float[3] y, float[3] z")
    with caplog.at_level(logging.INFO, "nodegen.execute"):
        assert compare(f, f, FEEDS) is None
    assert caplog.messages == [
        "Compared 4 values, with 2 outputs: all agree, but with only NaN or nothing in 1."
    ]


def test_a_tolerance_must_be_a_number():
    f = graph("y = Abs(x)")
    with pytest.raises(GraphError, match="atol is a number from 0 up, not nan"):
        compare(f, f, FEEDS, atol=numpy.nan)


@pytest.mark.parametrize(("kind", "to"), [("int4", 22), ("int64", 7)])
def test_integers_must_be_equal(kind, to):
    a = graph(f"y = Cast<to={to}>(x)", f"{kind}[3] y")
    b = graph(f"n = Neg(x) y = Cast<to={to}>(n)", f"{kind}[3] y")
    assert compare(a, b, FEEDS, atol=100).error == 6


def test_a_model_of_half_precision_takes_the_same_feeds():
    full = graph("y = Tanh(x)")
    half = loaded("g (float16[3] x) => (float16[3] y) { y = Tanh(x) }")
    assert compare(full, half, FEEDS, atol=1e-2) is None
    assert compare(half, full, FEEDS, atol=1e-2) is None
    assert 0 < compare(full, half, FEEDS, rtol=0, atol=0).error < 1e-2


DRAWS = {
    "node": "y = RandomUniformLike(a)",
    "renamed": "{0} = RandomNormalLike(a) y = Neg({0})",
    "dropout": """on = Constant<value = bool {{1}}>()
        y = Dropout(a, , on)""",
    "body": """on = Constant<value = bool {{1}}>()
        y = If(on) <then_branch = t () => (float[64] r) {{ r = RandomNormalLike(a) }},
                    else_branch = e () => (float[64] s) {{ s = Neg(a) }}>""",
    "function": "y = own.Noise(a)",
}
NOISE = """<domain: "own", opset_import: ["": 21]>
    Noise (i) => (o) { o = RandomNormalLike(i) }"""


@pytest.mark.parametrize("draw", DRAWS)
def test_random_nodes_draw_alike_in_both(draw):
    def model(start, name):
        nodes = f"{start} {DRAWS[draw].format(name)}"
        return loaded(f"g (float[64] x) => (float[64] y) {{ {nodes} }} {NOISE}")

    a, b = model("m = Neg(x) n = Neg(m) a = Abs(n)", "p"), model("a = Abs(x)", "q")
    before = onnx.to_proto(a)
    assert compare(a, b, {"x": numpy.ones(64, "float32")}) is None
    assert onnx.to_proto(a) == before


def test_two_draws_are_not_one():
    two = graph("a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)")
    one = graph("a = RandomNormalLike(x) y = Sub(a, a)")
    assert compare(two, one, FEEDS).name == "y"


def test_open_dims_differ_from_each_other_and_from_the_fixed_ones():
    shapes = {"x": ("n", "m", 3), "y": ("n", "k", "2*n + 1")}
    assert first_sizes(shapes, {"k": 4}) == {"n": 2, "m": 5, "k": 4, "2*n + 1": 5}


def test_very_many_open_dims_stay_small():
    shapes = {f"x{i}": tuple(f"d{i}_{axis}" for axis in range(4)) for i in range(60)}
    assert set(first_sizes(shapes, {}).values()) == {2, 3, 4, 5}


def test_dims_without_names_get_their_own_sizes(capsys):
    text = "g (float[?, ?] x) => (int64[1] y) {{ y = Shape<start={}, end={}>(x) }}"
    saved("a.onnx", text.format(0, 1))
    saved("b.onnx", text.format(1, 2))
    assert cli("compare", "a.onnx", "b.onnx") == 1
    assert "x[0]=2, x[1]=3" in capsys.readouterr().out
    assert cli("compare", "a.onnx", "b.onnx", "--dim=x[0]=4", "--dim=x[1]=4") == 0


@pytest.mark.parametrize(
    ("op", "sizes"), [("Add", "a=2, b=3, c=2, d=3"), ("MatMul", "a=2, b=4, c=4, d=5")]
)
def test_dims_that_must_be_equal_share_a_size(capsys, op, sizes):
    inputs = "float[a, b] x, float[c, d] z"
    saved("m.onnx", f"g ({inputs}) => (float[?, ?] y) {{ y = {op}(x, z) }}")
    assert cli("compare", "m.onnx", "m.onnx") == 0
    shown = capsys.readouterr().out
    assert sizes in shown
    assert "Compared 1 value, with 1 output: all agree." in shown


def test_random_inputs_suit_both_models():
    saved("a.onnx", "g (float[n] x) => (float[n] y) { y = Abs(x) }")
    saved("b.onnx", "g (float[7] x, float[1] z) => (float[7] y) { y = Max(x, z) }")
    assert cli("compare", "a.onnx", "b.onnx") == 1


def test_without_feeds_the_inputs_are_random():
    text = "g (float[n, 3] x) => (float[n, 3] y) {{ y = {}(x) }}"
    relu, absolute = (loaded(text.format(op)) for op in ("Relu", "Abs"))
    assert compare(relu, relu.module.clone()) is None
    assert compare(relu, absolute).name == "y"


def test_a_dim_may_be_any_formula_that_types_use():
    shapes = {"x": ("n", "max(n, 9)", "(n + 5)%4", "2*n + 1")}
    sizes = first_sizes(shapes, {"n": 6})
    assert [sizes[dim] for dim in shapes["x"]] == [6, 9, 3, 13]
