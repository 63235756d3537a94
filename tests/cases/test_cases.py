"""Each NAME.yaml below this folder is one test. What it must give stands beside it.

rejected/   NAME.error has the message with which the definition is refused.
accepted/   NAME.rewrites has the generated expansions, derivatives and rules.
rewritten/  NAME.listing has what the rules make of the graph in NAME.onnxtxt.

With NODEGEN_UPDATE_CASES=1, the expected files are written anew. Read the diff.
"""

import os
from pathlib import Path

import pytest
from onnx import parser

from nodegen import Builder, onnx
from nodegen.passes import apply_rules


def each_case_in(folder):
    cases = sorted((Path(__file__).parent / folder).glob("*.yaml"))
    return pytest.mark.parametrize("case", cases, ids=lambda path: path.stem)


def assert_holds(expected, text):
    text = text.rstrip("\n") + "\n"
    if os.environ.get("NODEGEN_UPDATE_CASES"):
        expected.write_text(text, encoding="utf-8")
    assert text == expected.read_text(encoding="utf-8")


@each_case_in("rejected")
def test_rejected(case, errors):
    message = errors({case.name: case.read_bytes()})
    assert_holds(case.with_suffix(".error"), message)


@each_case_in("accepted")
def test_accepted(case, tmp_path):
    Builder().load(case).write(tmp_path)
    generated = (tmp_path / "_rewrites.py").read_text(encoding="utf-8")
    # The banner and the imports would only hide what a case is about.
    _, _, functions = generated.partition("GRADIENTS = Table()\n")
    assert_holds(case.with_suffix(".rewrites"), functions.lstrip("\n"))


@each_case_in("rewritten")
def test_rewritten(case, build):
    ops = build(case)
    model = parser.parse_model(case.with_suffix(".onnxtxt").read_text())
    module = onnx.load(model)
    verified = module.clone()
    report = apply_rules(module.main, ops.RULES)
    module.main.verify()
    assert_holds(case.with_suffix(".listing"), f"{report}\n\n{module.main}")
    assert apply_rules(verified, ops.RULES, verify=True) == report
    assert str(verified.main) == str(module.main)
