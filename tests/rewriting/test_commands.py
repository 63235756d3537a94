"""The gates and reports of `rewrite`, `simplify` and `verify`, and declared types."""

from pathlib import Path

import onnx as reference
import pytest
from onnx import parser

from nodegen import onnx
from nodegen.cli import main
from nodegen.graph import ElemKind, GraphError, TensorType
from nodegen.passes import simplify

HEADER = '<ir_version: 10, opset_import: ["": 21, "com.other": 1]>'
RULES = """
dialect: {name: chip, uses: [onnx]}
nodes:
  Rectify: {inputs: [X], results: {Y: x.type}, expand: onnx.Relu(x)}
rules:
  Select: {match: onnx.Relu(x), where: x.type.rank == 1, replace: Rectify(x)}
  Later: {group: later, match: onnx.Sin(x), replace: onnx.Sin(x), where: "False"}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("defs").mkdir()
    Path("defs/nodes.yaml").write_text(RULES)

    def run(text, command):
        reference.save(parser.parse_model(HEADER + text), "model.onnx")
        code = main(command.split())
        captured = capsys.readouterr()
        return code, captured.out + captured.err

    return run


REWRITE = "rewrite model.onnx --rules defs -o out.onnx --legal "
IN_A_BRANCH = """g (float[2] x, float[2,2] m, bool c) => (float[2] y, float[2,2] z) {
    y = Relu(x)
    z = If<then_branch = a () => (float[2,2] r) { [inner] r = Relu(m) },
           else_branch = b () => (float[2,2] s) { s = com.other.Odd(m) }>(c) }"""


def test_an_illegal_node_is_explained_and_nothing_is_written(run):
    code, text = run(IN_A_BRANCH, REWRITE + "chip If")
    assert code == 1 and not Path("out.onnx").exists()
    [odd, relu] = sorted(line for line in text.splitlines() if "is not legal" in line)
    assert "'inner'" in relu and "Select: `x.type.rank == 1` does not hold" in relu
    assert "no rule's pattern ends in com.other.Odd" in odd


@pytest.mark.parametrize(
    "names", ["chip onnx Odd", "Rectify onnx.If Relu com.other.Odd chip.Rectify"]
)
def test_dialects_and_operators_may_be_legal(run, names):
    assert run(IN_A_BRANCH, REWRITE + names)[0] == 0
    assert reference.load("out.onnx").graph.node[0].op_type == "Rectify"


def test_a_misspelt_legal_name_is_refused(run):
    code, text = run(IN_A_BRANCH, REWRITE + "chip Rleu")
    assert code == 2 and "Relu" in text


CASTS = "g (float[2] x) => (float[2] y) { a = Cast<to=1>(x)  y = Neg(a) }"


def test_simplify_names_the_rules_that_fired_and_skips_one(run):
    _, text = run(CASTS, "simplify model.onnx -o out.onnx")
    [rule] = [line.split(":")[0] for line in text.splitlines() if "fired" in line]
    assert len(reference.load("out.onnx").graph.node) == 1
    _, text = run(CASTS, f"simplify model.onnx -o out.onnx --skip {rule}")
    assert f"{rule}:" not in text
    assert len(reference.load("out.onnx").graph.node) == 2
    with pytest.raises(GraphError, match=f"did you mean '{rule}'"):
        simplify(onnx.load("model.onnx"), skip=[rule + "s"])


def test_verify_lists_every_problem(run):
    text = """g (float[2] x, float[3] w) => (float[2] y, float[2] z, float[2] o) {
        [first] y = Add(x, w)  [second] z = Mul(x, w)  o = com.other.Odd(x) }"""
    code, text = run(text, "verify model.onnx")
    assert code == 1 and "'first'" in text and "'second'" in text
    assert "2 problems\nNot checked: com.other.Odd" in text
    assert run(CASTS, "verify model.onnx") == (0, "model.onnx: 0 problems\n")


@pytest.mark.parametrize("command", ["simplify model.onnx", "cut model.onnx"])
def test_types_declares_what_is_derived(run, command):
    text = """g (float[n,2] x) => (float[?,?] y) <float[?,?] a, float[1,2] b> {
        a = Tanh(x)  b = Sin(a)  c = Concat<axis=1>(a, b)  y = Cos(c) }"""
    assert run(text, f"{command} -o out.onnx --types")[0] == 0
    model = reference.load("out.onnx")
    reference.checker.check_model(model, full_check=True)
    dims = {
        info.name: [d.dim_param or d.dim_value for d in info.type.tensor_type.shape.dim]
        for info in model.graph.value_info
    }
    assert dims == {"a": ["n", 2], "b": ["n", 2], "c": ["n", 4]}


def test_a_type_that_the_caller_sharpened_is_saved():
    text = """g (float[2] x) => (float[?] y) <float[?] a> {
        a = com.other.Odd(x)  y = Neg(a) }"""
    f = onnx.load(parser.parse_model(HEADER + text)).main
    f.value("a").set_type(TensorType(ElemKind.FLOAT32, [7]))
    [info] = onnx.to_proto(f).graph.value_info
    assert info.type.tensor_type.shape.dim[0].dim_value == 7
