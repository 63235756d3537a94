import computed_ops as own
import numpy
import onnxruntime
import pytest

from computed_kit import assert_same, numbers
from kit import floats, start
from nodegen.execute import Session, capture, run
from nodegen.graph import GraphError, OpaqueNode
from nodegen_ops import onnx as ops


def chain(middle):
    module, f, x = start(floats("n", 2))
    w = module.create_constant("w", numbers(2))
    scaled = f.add(ops.MulNode(x, w, name="scaled"))
    f.create_save("y", f.add(ops.AddNode(f.add(middle(scaled, name="middle")), w)))
    f.create_save("w", w)
    f.create_save("k", f.add(ops.ConstantNode(value_floats=[1.0])))
    return f, w


@pytest.mark.parametrize("middle", [ops.NegNode, own.NegNode])
def test_a_session_is_prepared_once_and_ignores_later_edits(middle, monkeypatch):
    f, w = chain(middle)
    feeds = {"x": numbers(3, 2)}
    outputs, captured = run(f, feeds), capture(f, feeds, ["middle"])
    assert_same(captured, {"middle": [-numbers(3, 2) * numbers(2)]})
    session = Session(f, capture=["middle"])
    w.payload = numpy.zeros(2, "float32")
    f.node("middle").x = f.inputs[0]
    f.node("middle").name = "renamed"
    for array in session.run({"x": numbers(1, 2)}).values():
        array[...] = 7
    monkeypatch.delattr(onnxruntime, "InferenceSession")
    assert_same(session.run(feeds), outputs)
    assert_same(session.capture(feeds), captured)


@pytest.mark.parametrize("feeds", [[numbers(3, 2)], numbers(3, 2), None])
def test_feeds_without_names_are_refused(feeds):
    with pytest.raises(GraphError, match="a dict from input names to arrays"):
        Session(chain(ops.NegNode)[0]).run(feeds)


def test_a_session_checks_every_feed():
    session = Session(chain(ops.NegNode)[0])
    expected = session.run({"x": numbers(3, 2)})
    for feed in (numbers(3, 2).astype(">f4"), numbers(3, 2).tolist()):
        assert_same(session.run({"x": feed, "other": 1}), expected)
    for feed in (numbers(3, 3), numbers(2), numbers(3, 2).astype("float64")):
        with pytest.raises(GraphError, match="the feed 'x' is"):
            session.run({"x": feed})
    with pytest.raises(GraphError, match="is missing"):
        session.run({})
    assert session.capture({}) == {}


def test_capturing_needs_only_the_nodes_before():
    f, _ = chain(ops.NegNode)
    unknown = OpaqueNode("Unknown", [f.node("middle")], result_types=[floats(2)])
    f.create_save("z", f.add(unknown))
    session = Session(f, capture="scaled")
    assert session.capture({"x": numbers(3, 2)})["scaled"][0].shape == (3, 2)
    with pytest.raises(GraphError, match="Unknown"):
        Session(f)
    with pytest.raises(GraphError, match="has no node or value 'absent'"):
        Session(f, capture=["absent"])
