"""Runs the checks of `nodegen test` on the shipped dialects, with its default search."""

import pytest

from nodegen import testing

# These few nodes and rules reach every kind of check that the shipped dialects have.
QUICK = ("Mul", "Relu", "DropCast")


def shipped_cases():
    for dialect in ("onnx", "glow", "aten", "onnxruntime"):
        for case in testing.cases(dialect):
            marks = [] if case._about in QUICK else [pytest.mark.slow]
            name = f"{dialect}.{case.name}"
            yield pytest.param(case, id=name, marks=marks)


@pytest.mark.parametrize("case", list(shipped_cases()))
def test_definition(case):
    # The quick ones crash no runtime, and a worker would import PyTorch anew.
    assert case.run(in_process=case._about in QUICK) > 0
