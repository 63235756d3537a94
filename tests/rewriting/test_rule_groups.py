"""Choosing rules by group, and verifying their replacements."""

import dataclasses
import pickle

import onnx as reference
import pytest

from kit import cli, model_of
from nodegen import Builder, DefinitionError, onnx
from nodegen.graph import GraphError, VerificationError
from nodegen.passes import apply_rules
from running_kit import loaded

GROUPS = """
dialect: {uses: [onnx]}
rules:
  Plain: {match: onnx.Neg(x), replace: onnx.Abs(x)}
  ToSin: {match: onnx.Neg(x), replace: onnx.Sin(x), group: early}
  ToCos: {match: onnx.Sin(x), replace: onnx.Cos(x), group: late}
"""
CHIP = """
dialect: {name: chip, uses: [onnx]}
nodes:
  Scale:
    inputs: {X: {type_var: T}, By: {type_var: T}}
    results: {Y: x.type}
    verify:
      - is_constant(by) and abs(uniform_value(by)) < 8
rules:
  Fast:
    match: onnx.LeakyRelu(x, alpha=a)
    replace: onnx.Max(x, Scale(x, a))
    priority: 1
  Slow:
    match: onnx.LeakyRelu(x, alpha=a)
    replace: onnx.PRelu(x, a)
"""


def op_types(model):
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize(
    ("group", "fired", "op"),
    [
        (None, {"Plain": 1}, "Abs"),
        ("early", {"ToSin": 1}, "Sin"),
        ("late", {"ToCos": 0}, "Neg"),
    ],
)
def test_only_the_group_is_applied(build, group, fired, op):
    module = onnx.load(model_of("y = Neg(x)"))
    assert apply_rules(module, build(GROUPS).RULES, group).fired == fired
    assert op_types(onnx.to_proto(module)) == [op]


def test_a_misspelt_group_is_refused(build):
    with pytest.raises(GraphError, match="'erly'; the groups are: early, late"):
        apply_rules(onnx.load(model_of("y = Neg(x)")), build(GROUPS), "erly")


@pytest.mark.parametrize(
    ("groups", "op"),
    [([], "Abs"), (["early", "late"], "Cos"), (["late", "early"], "Sin")],
)
def test_the_command_runs_groups_in_order(defs, tmp_path, groups, op):
    model, out = tmp_path / "m.onnx", tmp_path / "out.onnx"
    reference.save(model_of("y = Neg(x)"), model)
    options = [f"--group={group}" for group in groups]
    assert cli("rewrite", model, "--rules", defs(GROUPS), "-o", out, *options) == 0
    assert op_types(reference.load(out)) == [op]


def test_the_command_names_the_groups(defs, tmp_path, capsys):
    folder = defs(GROUPS.replace("Abs(x)}", "Abs(x), group: late}"))
    command = (
        "rewrite",
        tmp_path / "m.onnx",
        "--rules",
        folder,
        "-o",
        tmp_path / "o.onnx",
    )
    assert cli(*command) == 2
    assert "give --group: early, late" in capsys.readouterr().err
    assert cli(*command, "--group", "early", "--group", "lat") == 2
    assert "'lat'; the groups are: early, late" in capsys.readouterr().err


def test_with_verify_a_refused_replacement_leaves_the_node_to_the_next_rule(build):
    rules = build(CHIP).RULES
    model = model_of("a = LeakyRelu<alpha=0.5>(x)  y = LeakyRelu<alpha=9.0>(a)")
    unchecked, checked = onnx.load(model), onnx.load(model)
    assert apply_rules(unchecked, rules).fired == {"Fast": 2, "Slow": 0}
    with pytest.raises(VerificationError):
        unchecked.main.verify()
    report = apply_rules(checked, rules, verify=True)
    assert report.fired == {"Fast": 1, "Slow": 1}
    assert "is not valid: an unnamed Scale, field By" in report.misses["Fast"]
    checked.main.verify()


def test_a_refused_replacement_leaves_no_trace(build):
    model = model_of("y = LeakyRelu<alpha=9.0>(x)")
    module = onnx.load(model)
    assert apply_rules(module, build(CHIP).RULES[:1], verify=True).count == 0
    assert not module.constants
    assert onnx.to_proto(module) == model


def test_the_builder_takes_the_keys(build):
    builder = Builder("mine", uses=["onnx"])
    alternatives = ["onnx.Neg(x)", "onnx.Sin(x)"]
    builder.new_rule("R", match=alternatives, replace="x", priority=3, group="g")
    [rule] = build(builder).RULES
    assert (rule.priority, rule.group) == (3, "g")
    module = onnx.load(model_of("a = Neg(x)  b = Sin(a)  y = Cos(b)"))
    assert apply_rules(module, [rule], "g").fired == {"R": 2}


@pytest.mark.parametrize(
    "wrong",
    [{"priority": 1.5}, {"priority": True}, {"group": 3}, {"match": 3}, {"match": [3]}],
)
def test_the_builder_refuses_other_values(build, wrong):
    keys = {"match": "onnx.Neg(x)", "replace": "x", **wrong}
    with pytest.raises(DefinitionError):
        build(Builder("mine", uses=["onnx"]).new_rule("R", **keys))


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("Abs(x)}", "Abs(x), group: late}", "from no group to the group 'late'"),
        ("  ToCos", "  # ToCos", "removed, and with it the group 'late'"),
        ("group: late", "group: late, priority: 2", None),
    ],
)
def test_compat_follows_groups(defs, capsys, old, new, finding):
    code = cli("compat", defs(GROUPS, "old"), defs(GROUPS.replace(old, new), "new"))
    assert code == bool(finding)
    assert (finding or "") in capsys.readouterr().out


def test_the_reference_lists_the_rules(defs, tmp_path):
    text = GROUPS.replace(
        "match: onnx.Sin(x)", "match: [onnx.Sin(x), onnx.Tan(x)], priority: 2"
    )
    assert cli("docs", defs(text), "-o", tmp_path / "out.md") == 0
    page = (tmp_path / "out.md").read_text()
    assert "| ToCos | late | 2 |" in page
    assert "Or:\n\n    onnx.Tan(x)\n\nGives:\n\n    onnx.Cos(x)\n" in page


LIMITED = """
    dialect: {uses: [onnx]}
    nodes:
      Narrow: {inputs: [X], results: {Y: x.type}, verify: "x.dims[0] <= 2"}
    rules:
      Select: {match: onnx.Neg(x), replace: Narrow(x), verify: true}
      Square: {match: "onnx.Mul(x, x)", replace: "onnx.Pow(x, 2)"}
    """


def test_a_rule_may_ask_to_be_verified_and_the_report_says_why_a_node_stayed(build):
    f = loaded("""g (float[2] a, float[3] b) => (float[2] p, float[3] q, float[3] r) {
        p = Neg(a)  [wide] q = Neg(b)  [mul] m = Mul(b, q)  [sin] r = Sin(m) }""")
    report = apply_rules(f, build(LIMITED).RULES)

    assert report.fired == {"Select": 1, "Square": 0}
    assert report.why(f.node("wide")).startswith("Select: its replacement is not valid")
    assert report.why(f.node("mul")).startswith("Square: ")
    assert report.why(f.node("sin")) == "no rule's pattern ends in Sin"
    assert report.has_miss(f.node("mul")) and not report.has_miss(f.node("sin"))
    assert pickle.loads(pickle.dumps(report)) == report
    assert list(dataclasses.asdict(report)) == ["fired", "misses"]
