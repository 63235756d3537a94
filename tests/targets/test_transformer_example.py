"""examples/transformer, on small models and on MiniLM."""

from collections import Counter

import numpy
import onnx
import pytest

import real_models
from exported_models import example_feeds, exported, exported_step, step_feeds
from nodegen import testing
from partition_kit import stock_run
from running_kit import saved
from transformer_kit import EXAMPLE, fuse


def fused_operators(model, feeds, folder):
    """Fuses a model, checks its values, and counts its operators of onnxruntime."""
    onnx.save(model, folder / "model.onnx")
    assert fuse(folder / "model.onnx", folder / "fused.onnx") == 0
    fused = onnx.load(folder / "fused.onnx")
    found = stock_run(fused, feeds)
    for name, expected in stock_run(model, feeds).items():
        numpy.testing.assert_allclose(found[name], expected, atol=1e-4)
    return Counter(node.op_type for node in fused.graph.node if node.domain)


def llama_operators(layers):
    return {
        "MultiHeadAttention": layers,
        "RotaryEmbedding": 2 * layers,
        "SkipSimplifiedLayerNormalization": 2 * layers,
    }


@pytest.mark.slow
def test_a_llama_with_a_cache_is_fused(tmp_path):
    feeds = step_feeds(batch=3, seq=2, past=5)
    feeds["mask"][0, :2] = 0
    found = fused_operators(exported_step("llama"), feeds, tmp_path)
    assert found == llama_operators(1)


@pytest.mark.slow
@pytest.mark.parametrize("exporter", ["legacy", "dynamo"])
def test_a_llama_is_fused(tmp_path, exporter):
    model, feeds = exported("llama", exporter), example_feeds("llama", 3, 5)
    assert fused_operators(model, feeds, tmp_path) == llama_operators(4)


@pytest.mark.models
def test_minilm_is_fused(tmp_path):
    model, feeds = onnx.load(real_models.minilm()), real_models.minilm_feeds()
    found = fused_operators(model, feeds, tmp_path)
    assert found == {"Attention": 6, "BiasGelu": 6, "SkipLayerNormalization": 12}


@pytest.mark.slow
def test_a_softmax_that_is_left_stops_the_command(tmp_path, capsys):
    text = "g (float[n, 3] x) => (float[n, 3] y) { [alone] y = Softmax(x) }"
    saved(tmp_path / "model.onnx", text)
    assert fuse(tmp_path / "model.onnx", tmp_path / "fused.onnx") == 1
    assert "Softmax 'alone' is not legal" in "".join(capsys.readouterr())
    assert not (tmp_path / "fused.onnx").exists()


@pytest.mark.slow
@pytest.mark.parametrize("case", testing.cases(EXAMPLE / "defs"), ids=str)
def test_rule(case):
    assert case.run(trials=5) > 0
