"""Pickles of graphs that were loaded and then edited. Never regenerate these fixtures."""

import importlib
import pickle

import numpy
import pytest
import torch

from kit import ROOT, floats
from nodegen import fx, onnx
from nodegen.execute import run
from nodegen.graph import ElemKind, TensorType

STORED = ROOT / "tests/fixtures/format_1_edited"


@pytest.fixture
def ops(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/fixtures/format_1_with_meaning")
    return importlib.import_module("meant_ops")


def unpickled(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize(
    ("name", "rows"),
    [("inferred", "n"), ("retyped", 3), ("grouped", "k"), ("lowered", "n")],
)
def test_an_onnx_model_runs_saves_and_follows_edits(ops, name, rows):
    module = unpickled(name)
    if name == "lowered":
        module, value, detached = module
        assert value.node.function is module.main and detached.function is None
    source = onnx.load(STORED / "source.onnx", [ops]).main
    if name == "retyped":
        source.value("b").node.alpha = 0.25
    f = module.main
    f.verify()
    assert f.value("x").type == floats(rows, 4)
    assert f.value("z").type == floats("past + 1")

    feeds = {"x": numpy.float32([[-1, 2, -3, 4]] * 3), "side": [1.0], "turns": 2}
    saved = onnx.load(onnx.to_proto(module), [ops]).main
    for output, expected in run(source, feeds).items():
        numpy.testing.assert_allclose(run(saved, feeds)[output], expected, rtol=1e-6)

    f.value("side").set_type_unsafe(floats(5))
    assert f.value("z").dims in (None, (None,))


def test_a_scale_that_was_chosen():
    output = unpickled("quantised").main.outputs[0]
    assert output.type == TensorType(ElemKind.QINT8, (5, 4), 0.5, 1)


@pytest.mark.parametrize("name", ["program", "retyped_program"])
def test_a_pytorch_program(name):
    f = unpickled(name).main
    rows = f.inputs[0].type.dims[0]
    assert f.outputs[0].type == floats(10 if rows == 5 else f"2*{rows}", 2)
    flat, _ = fx.to_graph_module(f)(torch.ones(5, 4))
    assert flat.shape == (10, 2)


def test_a_pickle_of_a_lazy_model_has_its_large_weights(tmp_path):
    stored = ROOT / "tests/fixtures/with_spans/model.pickle"
    onnx.save(pickle.loads(stored.read_bytes()), tmp_path / "out.onnx")
    feeds = {"x": numpy.ones(4096, "float32")}
    assert run(onnx.load(tmp_path / "out.onnx").main, feeds)["y"].tolist() == [9] * 4096
