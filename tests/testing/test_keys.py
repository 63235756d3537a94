"""The keys `examples` and `tolerance`, wherever a key must work."""

import numpy
import pytest

from kit import cli, contents
from nodegen import Builder
from nodegen.defs._internal import load_dialect
from nodegen.emit._internal import checked_dialect
from nodegen.graph import ElemKind, TensorType

PLAIN = """
    dialect: {name: acme}
    nodes:
      Base: {abstract: true, inputs: [X]}
      Scale:
        extends: Base
        members: {ByHowMuch: floats}
        results: {Y: x.type}
    rules:
      Twice:
        match: Scale(Scale(a))
        replace: a
    """
AMENDED = """
    amend:
      Base:
        examples: {X: [1, 2]}
        tolerance: 1e-3
      Scale:
        examples:
          - {x: "float32[n, 2]", ByHowMuch: [0.5], y: null}
    """
RULE_KEYS = """\
        examples: [{a: "float32[2]", by_how_much_2: [1]}]
        tolerance: {values: .inf}
    """


def with_keys(defs):
    rules = PLAIN.rstrip(" ") + RULE_KEYS
    return defs({"nodes.yaml": rules, "more.yaml": AMENDED}, "with")


def test_bases_and_amendments_add_theirs(defs):
    dialect = load_dialect(with_keys(defs))
    trials = dialect.trials["Scale"]
    assert [example.values for example in trials.examples] == [
        {"x": "float32[n, 2]", "by_how_much": ["0.5"], "y": None},
        {"x": ["1", "2"]},
    ]
    assert trials.tolerance == {"values": 1e-3, "derivative": 1e-3}
    assert dialect.rewrites.rules[0].trials.tolerance == {"values": numpy.inf}


def test_they_change_no_code_and_break_nothing(defs, tmp_path, capsys):
    without, given = defs(PLAIN, "without"), with_keys(defs)
    Builder().load(without).write(tmp_path / "a")
    Builder().load(given).write(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert cli("compat", without, given) == 0
    assert cli("compat", given, without) == 0
    assert cli("docs", given) == 0
    printed = capsys.readouterr().out.replace("\\", "")
    assert "Example: {x: float32[n, 2], by_how_much: [0.5], y: null}" in printed
    assert "Tolerance for its derivative: 0.001" in printed


def test_the_builder_takes_python_values():
    builder = Builder("acme")
    node = builder.new_node("A").add_input("X").add_result("x.type").tolerance(0.5)
    node.add_example({"x": numpy.int64([1])})
    node.examples([{"x": TensorType(ElemKind.INT8, ["n"])}])
    builder.new_rule("R", match="A(v)", replace="v", examples=[{"v": 2}], tolerance=1)
    dialect = checked_dialect(builder)
    examples = dialect.trials["A"].examples + dialect.rewrites.rules[0].trials.examples
    assert [e.values for e in examples] == [{"x": ["1"]}, {"x": "int8[n]"}, {"v": "2"}]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("examples: [{inptu: 1}]", "4:17: error: unknown field 'inptu'; did you mean"),
        ("examples: [3]", "expected a mapping from names, found '3'"),
        ("tolerance: -1", "4:16: error: a tolerance is a number from 0 up, not '-1'"),
        ("tolerance: .nan", "a tolerance is a number from 0 up"),
        ("tolerance: {value: 1}", "unknown key 'value'; did you mean 'values'?"),
    ],
)
def test_faults(errors, keys, expected):
    assert expected in errors(f"nodes:\n  A:\n    inputs: [Input]\n    {keys}\n")


def test_an_unknown_variable(errors):
    text = PLAIN.rstrip(" ") + "        examples: [{b: 1}]\n"
    assert "unknown variable 'b'" in errors(text)


@pytest.mark.parametrize(("factor", "code"), [("1e-9", 0), ("2e-9", 1)])
def test_tiny_results_are_not_all_alike(defs, factor, code):
    folder = defs(f"""
        dialect: {{uses: [onnx]}}
        nodes:
          Shrink:
            inputs: [X]
            results: {{Y: x.type}}
            reference: x * 1e-9
            expand: onnx.Mul(x, {factor})
        """)
    assert (
        cli("test", folder, "-k", "Shrink.expand", "--trials", 5, "--in-process")
        == code
    )
