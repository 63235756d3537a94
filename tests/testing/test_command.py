"""What `nodegen test` prints, what it exits with, and what it does without its extras."""

import re
import sys

import pytest

from kit import cli, nodegen, python
from nodegen import testing

DIALECT = "dialect: {name: acme, uses: [onnx]}\n"
NODES = """
nodes:
  Twice:
    inputs: [X]
    results: {Y: x.type}
    reference: x + x
    expand: onnx.Mul(x, 2)
  Mystery:
    inputs: [X]
    results: {Y: x.type}
"""
RULE = """
rules:
  Root:
    match: onnx.Sqrt(onnx.Mul(x, x))
    replace: x
"""
PICKY = """
nodes:
  Picky:
    inputs: [X]
    members: {Code: int}
    verify: [code > 20000000]
    results: {Y: x.type}
    reference: x
"""


def in_workers(*arguments):
    return cli("test", *arguments)


def run(*arguments):
    """Spares the start of a worker, which takes longer than these checks."""
    return cli("test", *arguments, "--in-process")


def output(capsys, *arguments, code, command=run):
    assert command(*arguments) == code
    return re.sub(r", [\d.]+ s\)", ")", capsys.readouterr().out)


def test_a_run_shows_progress_and_lists_what_has_no_meaning(defs, capsys):
    assert output(capsys, defs(DIALECT + NODES), "--trials", 3, code=0).startswith(
        "acme: 2 nodes and 0 rules\n"
        "  1/2  ok    Mystery  copies\n"
        "  2/2  ok    Twice    copies, types, expand\n"
        "\n"
        "No meaning to check, since it has neither `reference` nor `expand` (1):\n"
        "  Mystery\n"
        "\n"
        "4 checks passed on "
    )


def test_what_needs_a_node_without_meaning_is_listed(defs, capsys):
    rule = "rules: {Hide: {match: onnx.Relu(x), replace: Mystery(x)}}"
    folder = defs(DIALECT + NODES + rule)
    assert output(capsys, folder, "-k", "Hide", "--trials", 3, code=0) == (
        "acme: 0 nodes and 1 rule\n"
        "  1/1  -     Hide  rule not checked\n"
        "\n"
        "No meaning to check, since Mystery has neither `reference` nor `expand` (1):\n"
        "  Hide.rule\n"
        "\n"
        "1 with no meaning to check (seed 0)\n"
    )


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("x.reshape(-1, 2)", 1),
        ("assert x.size % 2 == 0", 0),
        ("if x.size % 2: raise ValueError('an odd size')", 0),
    ],
)
def test_a_reference_may_refuse_only_on_purpose(defs, line, code):
    text = NODES.replace("x + x", f"|\n      {line}\n      x + x")
    assert run(defs(DIALECT + text), "-k", "expand", "--trials", 8) == code


@pytest.mark.slow
def test_a_failure_in_full(defs, capsys):
    folder = defs(DIALECT + RULE)
    assert output(capsys, folder, code=1, command=in_workers).endswith(f"""\
{folder}/nodes.yaml:4:3: error: Root: the rule changes the values
    4 | Root:
    5 |   match: onnx.Sqrt(onnx.Mul(x, x))
    6 |   replace: x

  The smallest instance found:
    x         float32[] = -1

    before    %mul: float32[] = Mul(%x, %x)
              %sqrt: float32[] = Sqrt(%mul)
    after     x
    expected  float32[] = 1    before the rule
    got       float32[] = -1   after it

  If the rule is not meant for such an instance, add a `where`.
  To repeat it, add this to Root:
    examples: [{{x: "float32[] = -1"}}]

1 check failed (seed 0)
""")


@pytest.mark.slow
def test_a_seed_repeats_a_run_in_any_process(defs):
    more = re.sub(r"(Twice|Mystery)", r"\1Again", NODES.removeprefix("\nnodes:"))
    folder = defs(DIALECT + NODES + more + RULE)
    arguments = ("test", folder, "--trials", 6, "--seed", 5, "--no-cache")
    runs = [nodegen(*arguments, PYTHONHASHSEED=n).stdout for n in (1, 2)]
    assert "1 check failed, 8 checks passed" in runs[0]
    assert runs[0].rpartition(",")[0] == runs[1].rpartition(",")[0]


def test_choosing_by_name(defs, capsys):
    folder = defs(DIALECT + NODES + RULE)
    assert "Twice  expand\n" in output(capsys, folder, "-k", "EXPAND", code=0)
    assert cli("test", folder, "-k", "Twise") == 2
    assert "did you mean 'Twice'?" in capsys.readouterr().err


def test_nothing_passes_untried(defs, capsys, monkeypatch):
    monkeypatch.setattr("nodegen.testing._search._FIRST_DRAWS", 200)
    printed = output(capsys, defs(PICKY), code=1)
    assert "3:3: error: Picky: found no instance for the check 'types'" in printed
    assert "`code > 20000000` does not hold" in printed
    assert 'examples: [{x: "float32[2, 3]", code: ...}]' in printed
    given = defs(PICKY + "    examples: [{code: 30000000}]\n", "given")
    assert run(given, "--trials", 3) == 0


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ('{x: "flot32[2]"}', "unknown element kind 'flot32'; did you mean 'float32'?"),
        ('{x: "float32[2 + 1]"}', "a dim is a size, a name or '?'"),
        ('{x: "float32[2] = [1, 2, 3]"}', "the example's 'x': cannot reshape"),
        ("{x: many}", "expected a type such as"),
        ("{code: 1.5}", "the example's 'code'"),
        ('{y: "float32[2]"}', "an example cannot choose 'y'"),
    ],
)
def test_an_example_that_cannot_be_read(defs, capsys, example, expected):
    command = in_workers if "flot32" in example else run
    assert command(defs(f"{PICKY}    examples: [{example}]\n")) == 2
    printed = capsys.readouterr().err
    assert "nodes.yaml:9:16: error: " in printed
    assert expected in printed


@pytest.mark.parametrize(("tolerance", "code"), [(0.001, 1), (0.02, 0)])
def test_a_tolerance_loosens_only_so_far(defs, tolerance, code):
    text = NODES.replace("2)", f"2.02)\n    tolerance: {tolerance}")
    assert run(defs(DIALECT + text), "-k", "expand", "--trials", 5) == code


@pytest.mark.parametrize(
    ("module", "extra", "source"),
    [
        ("onnxruntime", "run", DIALECT + NODES),
        (
            "torch",
            "torch",
            "dialect: {uses: [aten]}"
            + NODES.replace("onnx.Mul(x, 2)", "aten.AddTensor(x, x)"),
        ),
    ],
    ids=["onnxruntime", "torch"],
)
@pytest.mark.slow
def test_a_missing_extra_fails_and_is_named(defs, module, extra, source):
    program = f"""\
import sys
sys.modules[{module!r}] = None
from nodegen.cli import main
sys.exit(main(["test", {str(defs(source))!r}, "--trials", "2"]))
"""
    done = python("-c", program)
    assert done.returncode == 1
    assert "Twice    copies, types, expand FAILED" in done.stdout
    assert f"install nodegen's `{extra}` extra" in done.stdout


def test_a_folder_of_models_does_not_hide_a_shipped_name(tmp_path, monkeypatch):
    (tmp_path / "onnx").mkdir()
    monkeypatch.chdir(tmp_path)
    assert "Relu.derivative" in [case.name for case in testing.cases("onnx")]


@pytest.mark.slow
def test_a_project_uses_a_dialect_that_is_not_built(
    defs, tmp_path, monkeypatch, capsys
):
    defs(DIALECT + NODES, "low")
    uses = "dialect: {name: high, uses: [{defs: ../low, package: unbuilt.low}]}"
    rule = "rules: {R: {match: 'acme.Twice(acme.Twice(x))', replace: acme.Twice(x)}}"
    defs(f"{uses}\n{rule}", "high")
    table = '[[tool.nodegen.dialects]]\ndefs = "high"\nout = "src/high_ops"\n'
    (tmp_path / "pyproject.toml").write_text(table)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert "error: R: the rule changes the values" in output(
        capsys, code=1, command=in_workers
    )
    assert not (tmp_path / "src").exists()
