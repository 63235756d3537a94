"""`nodegen test onnx` and `nodegen test glow`, with few trials."""

import pytest

from nodegen import testing


@pytest.mark.parametrize("case", testing.cases("onnx"))
def test_onnx(case):
    case.run(trials=1)


@pytest.mark.parametrize("case", testing.cases("glow"))
def test_glow(case):
    case.run(trials=1)
