"""A Loop's carried value has the rank that its file declares, and sizes that may change."""

import numpy
import onnx as reference
import onnxruntime
import pytest
from onnx import parser

from kit import floats
from nodegen import onnx
from nodegen.graph import VerificationError
from nodegen_ops import onnx as ops

TEXT = """
<ir_version: 10, opset_import: ["": 21]>
g (float[1] x, float[1] step) => (float[1] y, int64[1] last)
<int64 trips = {3}, int64[1] none = {0}> {
    [loop] y, last = Loop(trips, "", x, none) <body = body
        (int64 i, bool going, float[1] carried, int64[1] old)
        => (bool going_on, float[1] next, int64[1] size) {
            going_on = Identity(going)
            size = Shape(carried)
            [add] sum = Add(carried, step)
            [leak] next = LeakyRelu(sum)
        }>
}"""


@pytest.fixture(params=["unread", "read"])
def f(request):
    function = onnx.load(parser.parse_model(TEXT)).main
    if request.param == "read":
        assert "float32[1]" in str(function)
    return function


def carried(f):
    return f.node("loop").body.inputs[2].type


def outputs(f, x=1, step=1):
    model = onnx.to_proto(f)
    reference.checker.check_model(model, full_check=True)
    feeds = {"x": numpy.ones(x, "float32"), "step": numpy.ones(step, "float32")}
    y, last = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    return y.size, last.item()


def test_an_edit_that_changes_no_type(f):
    f.node("loop").body.node("leak").alpha = 0.5
    assert carried(f) == f.outputs[0].type == floats(None)
    assert outputs(f) == (1, 1)


def test_an_edit_that_makes_the_value_grow(f):
    body = f.node("loop").body
    total = body.node("add")
    body.node("leak").x = body.add(ops.ConcatNode([total, total], axis=0))
    assert carried(f) == floats(None)
    assert outputs(f) == (8, 4)


def test_a_new_type_for_what_the_body_reads_from_outside(f):
    f.inputs[1].result.set_type_unsafe(floats(5))
    assert carried(f) == floats(None)
    assert outputs(f, step=5) == (5, 5)


def test_a_new_type_for_the_first_value(f):
    f.inputs[0].result.set_type_unsafe(floats(4))
    assert carried(f) == floats(None)
    assert outputs(f, x=4) == (4, 4)


def test_another_number_of_trips(f):
    f.module.constants[0].payload = numpy.int64(5)
    assert f.outputs[0].type.rank == 1
    assert outputs(f) == (1, 1)


def test_a_body_that_changes_the_declared_rank_is_reported(f):
    body = f.node("loop").body
    body.node("leak").x = body.add(ops.FlattenNode(body.node("add"), axis=0))
    assert f.outputs[0].type.dims is None
    with pytest.raises(VerificationError, match="gives back float32"):
        f.verify()
