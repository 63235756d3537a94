"""`nodegen simplify`, and `rewrite --simplify`."""

import onnx as reference
import pytest

from kit import cli
from simplify_kit import model, operators

TEXT = """g (float[batch,6] x) => (float[batch,6] y) <int64 i = {0}>
    { s = Shape(x)  n = Gather(s, i)  f = Cast<to=1>(n)  c = Cast<to=1>(x)  y = Div(c, f) }"""


@pytest.fixture
def files(tmp_path):
    reference.save(model(TEXT), tmp_path / "m.onnx")
    return tmp_path / "m.onnx", tmp_path / "out.onnx"


def test_operators_are_counted(files, capsys):
    assert cli("simplify", files[0], "-o", files[1], "--verify") == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[0] == ["DropCast:", "fired", "1", "time"]
    assert rows[1:3] == [["Operator", "Before", "After"], ["Cast", "2", "1"]]
    assert ["Total", "5", "4"] in rows
    assert rows[-1] == ["Both", "models", "agree."]


def test_a_folded_value_may_have_been_declared_with_an_open_dim(files):
    text = """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}, float[k] c>
        { c = Neg(w)  y = Add(x, c) }"""
    reference.save(model(text), files[0])
    assert cli("simplify", files[0], "-o", files[1], "--verify") == 0
    reference.checker.check_model(files[1], full_check=True)


def test_a_dim_is_fixed(files):
    fixing = "--fix-dim", "batch=4"
    assert cli("simplify", files[0], "-o", files[1], *fixing, "--verify") == 0
    graph = reference.load(files[1]).graph
    assert operators(graph) == ["Div"]
    for info in (*graph.input, *graph.output):
        assert [dim.dim_value for dim in info.type.tensor_type.shape.dim] == [4, 6]


def test_an_unknown_dim_is_refused(files, capsys):
    assert cli("simplify", files[0], "-o", files[1], "--fix-dim", "bacth=1") == 2
    assert "did you mean 'batch'" in capsys.readouterr().err
    assert not files[1].exists()


def test_rules_see_the_simplified_model(files, defs):
    rules = defs("""
        dialect: {uses: [onnx]}
        rules:
          Invert:
            match: onnx.Div(x, y)
            where: x.name == "x"
            replace: onnx.Mul(x, onnx.Reciprocal(y))
        """)
    for options, expected in ([], "Div"), (["--simplify"], "Mul"):
        assert cli("rewrite", files[0], "--rules", rules, "-o", files[1], *options) == 0
        assert operators(reference.load(files[1]).graph)[-1] == expected


def test_what_is_declared_after_an_opaque_node_is_fixed_too(files):
    text = "g (float[n,m] x) => (float[n,m] y) <float[n,m] a> { a = own.Odd(x)  y = Neg(a) }"
    reference.save(model(text), files[0])
    assert cli("simplify", files[0], "-o", files[1], "--fix-dim", "n=2") == 0
    [output] = reference.load(files[1]).graph.output
    dims = output.type.tensor_type.shape.dim
    assert [dim.dim_value or dim.dim_param for dim in dims] == [2, "m"]
