"""What an author writes is always judged: examples, known answers, ranges and expressions."""

import re
import textwrap

import pytest

from kit import cli
from nodegen import DefinitionError, testing

OFFSET = """
inputs: {X: {elem_kinds: [int8]}}
results: {Y: x.type}
reference: (x + 3).astype("int8")
"""


@pytest.fixture
def failure(defs):
    """Runs one check of a node, or of a rule, and gives its report if it fails."""

    def run(body, check, trials=2):
        section = "rules" if check == "rule" else "nodes"
        body = textwrap.indent(textwrap.dedent(body), "    ")
        folder = defs(f"dialect: {{name: acme, uses: [onnx]}}\n{section}:\n  It:{body}")
        [case] = [case for case in testing.cases(folder) if case.name == f"It.{check}"]
        try:
            case.run(trials=trials, in_process=True)
        except AssertionError as error:
            return str(error)
        return ""

    return run


@pytest.mark.parametrize(
    "answer, is_right",
    [
        ('"int8[2] = [3, 4]"', True),
        ("[3, 4]", True),
        ('"int8[2] = [3, 5]"', False),
        ('"int32[2] = [3, 4]"', False),
        ("[259, 4]", False),
        ("[3]", False),
    ],
)
def test_a_known_answer_checks_a_lone_reference(failure, answer, is_right):
    example = f'examples: [{{x: "int8[2] = [0, 1]", y: {answer}}}]'
    report = failure(OFFSET + example, "types")
    assert ("is not the known answer" in report) != is_right
    assert bool(report) != is_right


def test_a_known_answer_needs_the_inputs_data(failure):
    with pytest.raises(DefinitionError, match="'x' needs its data too"):
        failure(OFFSET + 'examples: [{x: "int8[2]", y: [3, 4]}]', "types")


def test_a_bases_examples_do_not_bind_a_node_that_differs(defs):
    folder = defs("""
        nodes:
          Base:
            abstract: true
            inputs: [X]
            results: {Y: x.type}
            reference: x
            examples: [{x: [1.5], y: [1.5]}, {x: "float32[2, 2]"}]
          Negated: {extends: Base, reference: -x, verify: [x.type.rank == 1]}
        """)
    assert all(case.run(trials=1, in_process=True) for case in testing.cases(folder))


def test_a_range_reaches_what_the_search_does_not(failure):
    node = """
        inputs: {X: {elem_kinds: [int64]}}
        results: {Y: x.type}
        reference: numpy.where((x > 2**50) & (x < 2**51), 0, x)
        expand: onnx.Identity(x)
        """
    assert not failure(node, "expand")
    example = f'examples: [{{x: "int64[n] in {2**50}..{2**51}"}}]'
    assert "different values" in failure(node + example, "expand")


@pytest.mark.parametrize("range", ["5..1", "0..300", "0.5..2", "7"])
def test_a_range_must_fit_its_kind(failure, range):
    with pytest.raises(DefinitionError, match="range"):
        failure(OFFSET + f'examples: [{{x: "int8[2] in {range}"}}]', "types")


@pytest.mark.parametrize(
    "tolerance, factor, passes",
    [("{absolute: 1}", 0.5, True), ("0", 0.5, False)]
    + [(tolerance, 0, False) for tolerance in ("{absolute: 1}", "1", "0.999")],
)
def test_a_tolerance_of_one_step_lets_no_zeros_pass(failure, tolerance, factor, passes):
    node = f"""
        inputs: {{X: {{elem_kinds: [int8]}}}}
        results: {{Y: x.type}}
        reference: (x // 2).astype("int8")
        expand: onnx.Cast(onnx.Round(onnx.Mul(onnx.Cast(x, to=1), {factor})), to=3)
        tolerance: {tolerance}
        """
    assert bool(failure(node, "expand")) != passes


def test_an_example_that_is_refused_fails_and_says_why(failure):
    lines = 'verify: [x.type.rank == 1]\nexamples:\n  - {x: "int8[2, 2]"}'
    report = failure(OFFSET + lines, "types")
    assert "an example cannot be checked" in report
    assert '9 | - {x: "int8[2, 2]"}' in report
    assert "`x.type.rank == 1` does not hold" in report


def test_an_example_at_which_a_rule_does_not_fire_fails(failure):
    rule = """
        match: onnx.Neg(onnx.Neg(x))
        where: x.type.rank == 1
        replace: x
        examples: [{x: "float32[2, 2]"}]
        """
    assert "the rule did not fire" in failure(rule, "rule")


@pytest.mark.parametrize(
    "check, body",
    [
        ("types", "results:\n  Y: with_dims(x, dict(up=[1])['revrsed'])"),
        ("types", "results:\n  Y:\n    infer: with_dims(x, dict(up=[1])['revrsed'])"),
        (
            "types",
            "results: {Y: x.type}\nverify:\n  - x.dims is not None\n  - dict(up=[1])['revrsed']",
        ),
        (
            "types",
            "results: {Y: x.type}\nreference: |\n  f = {'up': abs}\n  g = f['revrsed']\n  g(x)",
        ),
        (
            "types",
            "results: {Y: x.type}\nexpand: |\n  y = onnx.Neg(x)\n  onnx.Reshape(y, dict(up=[1])['revrsed'])",
        ),
        (
            "rule",
            "match: onnx.Identity(x)\nreplace: x\nwhere:\n  - x.dims is not None\n  - dict(up=[1])['revrsed']",
        ),
    ],
    ids=["type", "infer", "verify", "reference", "expand", "where"],
)
def test_an_error_in_an_expression_shows_its_line(failure, check, body):
    if check != "rule":
        body += "\ninputs: [X]" + "\nreference: x" * (
            not re.search("reference|expand", body)
        )
    first, line, *_ = failure(f"\n{body}", check).splitlines()
    assert first.endswith("raises an error")
    assert "revrsed" in line


def test_a_check_counts_what_it_skips(defs, capsys):
    folder = defs("""
        nodes:
          Fussy:
            inputs: [X]
            results: {Y: x.type}
            reference: |
              assert x.ndim != 2, "no matrices"
              x
        """)
    assert cli("test", folder, "--trials", 10, "--in-process") == 0
    remark = r"Fussy.types: skipped \d+ of \d+, mostly: .*no matrices"
    assert re.search(remark, capsys.readouterr().out)
