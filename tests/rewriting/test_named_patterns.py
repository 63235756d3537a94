"""Named patterns. More of them are files in tests/cases."""

import pytest

from kit import cli, floats, start
from nodegen import Builder
from nodegen.passes import apply_rules
from nodegen_ops import onnx as ops

SQUARES = """
dialect: {name: squares, uses: [onnx]}
patterns:
  Square:
    doc: A value times itself.
    args: [x]
    match: ["onnx.Mul(x, x)", "onnx.Pow(x, 2)"]
    where: x.dims == (7, 11, 13)
    examples: [{x: "float32[7, 11, 13]"}]
rules:
  Root: {match: onnx.Sqrt(Square(v)), replace: onnx.Abs(v)}
"""


def root_of(make_square):
    _, f, x = start(floats(7, 11, 13))
    f.create_save("y", f.add(ops.SqrtNode(make_square(f, x))))
    return f


def squared_negative(f, x):
    negative = f.add(ops.NegNode(x))
    return f.add(ops.NegNode(f.add(ops.MulNode(negative, x))))


def test_an_amendment_adds_an_alternative(build):
    more = "amend: {Square: {match: 'onnx.Neg(onnx.Mul(onnx.Neg(x), x))'}}"
    assert apply_rules(root_of(squared_negative), build(SQUARES)).count == 0
    amended = build({"a.yaml": more, "b.yaml": SQUARES})
    assert apply_rules(root_of(squared_negative), amended).count == 1
    assert apply_rules(root_of(lambda f, x: f.add(ops.MulNode(x, x))), amended).count


def test_a_wrong_amendment_is_located(errors):
    more = "amend:\n  Sqare: {match: x}\n  Square: {where: x, inputs: [Y]}"
    message = errors({"a.yaml": more, "b.yaml": SQUARES})
    assert "a.yaml:2:3: error: unknown pattern 'Sqare'; did you mean" in message
    assert "a.yaml:3:22: error: a pattern has no 'inputs'" in message


def test_a_pattern_may_hand_out_an_inner_value(build):
    builder = Builder("mine", uses=["onnx"])
    match = "inner = onnx.Neg(x); onnx.Relu(inner)"
    builder.new_pattern("Below", args=["x", "inner"], match=match)
    replace = "y = onnx.Mul(v, -1); onnx.Max(y, 0), y"
    builder.new_rule("R", match="Below(v, n), n", replace=replace)
    _, f, x = start()
    negative = f.add(ops.NegNode(x))
    f.create_save("n", negative)
    f.create_save("y", f.add(ops.ReluNode(negative)))
    assert apply_rules(f, build(builder)).count == 1
    assert [save.input.node.definition.name for save in f.saves] == ["Mul", "Max"]


def test_docs_show_a_pattern_and_each_rule_once(defs, capsys):
    assert cli("docs", defs(SQUARES)) == 0
    text = capsys.readouterr().out
    assert "### Square(x)\n\nA value times itself." in text
    assert text.count("onnx.Sqrt(Square(v))") == text.count("Where:") == 1


def test_to_rename_a_pattern_breaks_nothing(defs):
    renamed = defs(SQUARES.replace("Square", "Squared"), "new")
    assert cli("compat", defs(SQUARES), renamed) == 0


@pytest.mark.slow
def test_its_examples_serve_each_alternative_of_a_rule(defs, capsys):
    assert cli("test", defs(SQUARES)) == 0
    assert "2 checks passed" in capsys.readouterr().out
