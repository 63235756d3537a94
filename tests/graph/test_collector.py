"""Long jobs collect garbage seldom, and leave the collector as the program set it."""

import gc

import pytest
from onnx import parser

from nodegen import onnx
from nodegen.graph import GraphError
from nodegen.passes import simplify

MODEL = """<ir_version: 10, opset_import: ["": 21]>
    g (float[2] x) => (float[2] y) { y = Neg(x) }"""


@pytest.mark.parametrize(("first", "inside"), [(0, 0), (500, 100_000), (10**6, 10**6)])
def test_the_threshold_is_only_raised_and_comes_back(first, inside):
    usual, seen = gc.get_threshold(), []
    gc.set_threshold(first, 7, 8)
    try:
        f = onnx.load(parser.parse_model(MODEL)).main.clone()
        simplify(f, on_report=lambda _: seen.append(gc.get_threshold()))
        with pytest.raises(GraphError):
            simplify(f, skip=["NoSuchRule"])
        assert set(seen) == {(inside, 7, 8)}
        assert gc.get_threshold() == (first, 7, 8)
    finally:
        gc.set_threshold(*usual)
