"""Mistakes in rules and expansions fail the build, at their place."""

import pytest

from kit import ROOT, cli, python, reference

HEAD = """\
nodes:
  Relu: {inputs: [X], results: {Y: x.type}}
  Top: {inputs: [X], members: {K: uint}, results: [Values, Indices]}
  Mine:
    inputs: [X]
    members: {Scale: float}
    results: {Y: x.type}
"""


def rule(match, replace="x", where="True"):
    return (
        f"rules:\n  R:\n    match: {match}\n    where: {where}\n    replace: {replace}"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            rule("Relu(Reul(x))"),
            "10:17: error: unknown node 'Reul'; did you mean 'Relu'?",
        ),
        (rule("onnx.Relu(x)"), "10:12: error: unknown name 'onnx'"),
        (
            rule("Mine(x, scal=1)"),
            "10:20: error: Mine has no member 'scal'; did you mean 'scale'?",
        ),
        (rule("Relu(x, y)"), "10:12: error: Relu takes 1 inputs (x), not 2"),
        (rule("Relu(x)", "Relu()"), "12:14: error: Relu takes 1 inputs"),
        (
            rule("Mine(x, scale='big')"),
            "10:26: error: the member 'scale' of Mine is of type float",
        ),
        (rule("Relu(x)", "Mine(x, scale=x)"), "12:28: error: the member 'scale'"),
        (rule("Relu(x)", "Mine(x)"), "Mine needs the member 'scale'"),
        (rule("Relu(x)", "Relu(y)"), "12:19: error: unknown name 'y'"),
        (rule("Relu(x)", where="is_constant(w)"), "11:24: error: unknown name 'w'"),
        (
            rule("Relu(x)", "x, x"),
            "12:14: error: this gives 2 results, but Relu has 1 result",
        ),
        (rule("Top(x)", "Relu(x)"), "this gives 1 result, but Top has 2 results"),
        (rule("Relu(Top(x))"), "Top has 2 results; assign them to names"),
        (rule("x"), "a pattern ends with one node"),
        (rule("t = Relu(x); Relu(x)"), "'t' does not lead to the pattern's last node"),
        (rule("Relu(x + 1)"), "put other conditions in 'where'"),
        ("rules: {R: {match: Relu(x)}}", "'R' needs a 'replace'"),
        (
            "    expand: Relu(Top(x, k=1))",
            "8:18: error: Top has 2 results, but 1 is taken here",
        ),
        (
            "    expand: a, b = Top(x, k=scale); a",
            "the member 'k' of Top is of type uint",
        ),
        ("    expand: a, b = Top(x, k=-1); a", "the member 'k' of Top is of type uint"),
        ("    expand: Relu(y)", "cannot read its own result"),
        (
            "    expand: |\n      a = Relu(x)\n      Relu(b)",
            "10:12: error: unknown name 'b'",
        ),
        ("    expand: import os", "must end with an expression"),
        (
            "    expand: Mine(x, scale=1)",
            "8:13: error: the expansion of 'Mine' reaches itself",
        ),
        (
            "    expand: Relu(x)\namend: {Relu: {expand: 'Mine(x, scale=1)'}}",
            "reaches itself: ",
        ),
        ("    derivative: {Z: grad}", "unknown input 'Z'"),
        ("    derivative: {X: grd}", "did you mean 'grad'"),
        ("dialect: {uses: [onxx]}", "did you mean 'onnx'"),
        ("dialect: {uses: [{defs: ., package: me}]}", "'uses' forms a cycle"),
        ("dialect: {uses: [{defs: nowhere, package: me}]}", "there is no folder"),
        ("dialect: {gradients: {add: a}}", "needs exactly"),
    ],
)
def test_refused(errors, text, expected):
    message = errors(HEAD + text)
    assert message.startswith("nodes.yaml:") and expected in message


def test_compiled_rules_pass_mypy(tmp_path):
    assert cli("build", ROOT / "tests/fixtures/rules", "-o", tmp_path / "rule_ops") == 0
    python(
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        ROOT / ".mypy_cache",
        tmp_path / "rule_ops",
        cwd=ROOT,
        check=True,
    )


def test_the_reference_example_builds(build):
    assert [rule.name for rule in build(reference("example/fuse")).RULES] == [
        "FuseLinear"
    ]
