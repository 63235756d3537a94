"""The simplifier on whole models."""

import math

import numpy
import onnx as reference
import pytest

from exported_models import example_feeds, exported
from kit import ROOT, cli
from opset_sweep import by_runtime
from real_models import minilm, minilm_feeds, piper, quantised_minilm
from simplify_kit import assert_same, checked, operators, simplified

pytestmark = pytest.mark.models

# The fewest nodes that onnxsim, onnxslim or onnxscript leaves, with the same values.
BEST_PEER = {
    "MiniLM": 466,
    "Piper": 2613,
    "dino legacy": 173,
    "llama legacy": 378,
    "llama dynamo": 284,
    "resnet dynamo": 46,
}


def piper_feeds(length):
    """Without noise, so that two runs agree."""
    return {
        "input": numpy.arange(1, length + 1)[None],
        "input_lengths": numpy.int64([length]),
        "scales": numpy.float32([0, 1, 0]),
    }


def model_and_feeds(name):
    if name == "MiniLM":
        return reference.load(minilm()), [minilm_feeds(), minilm_feeds(3, 5)]
    if name == "Piper":
        return reference.load(piper()), [piper_feeds(9), piper_feeds(20)]
    kind, exporter = name.split()
    return exported(kind, exporter), [example_feeds(kind), example_feeds(kind, 3, 4)]


def test_fewer_nodes_are_left_than_by_any_peer():
    ratios = []
    for name, best in BEST_PEER.items():
        model, all_feeds = model_and_feeds(name)
        result = simplified(model)
        for feeds in all_feeds:
            assert_same(by_runtime(model, feeds), by_runtime(result, feeds), 1e-4)
        assert result.ByteSize() < 1.05 * model.ByteSize()
        ratios.append(len(operators(result.graph)) / best)
    assert max(ratios) <= 1
    assert math.prod(ratios) ** (1 / len(ratios)) <= 0.85


def test_a_newer_opset_has_fused_operators():
    model, all_feeds = model_and_feeds("MiniLM")
    left = operators(checked(model, *all_feeds, opset=21).graph)
    assert (left.count("LayerNormalization"), left.count("Gelu")) == (13, 6)
    assert len(left) <= 220


def test_quantised_weights_stay_quantised():
    model = reference.load(quantised_minilm())
    result = checked(model, minilm_feeds())
    assert result.ByteSize() < model.ByteSize()
    for op in ("MatMulInteger", "DequantizeLinear"):
        assert operators(result.graph).count(op) == operators(model.graph).count(op) > 0


@pytest.mark.parametrize(
    ("name", "layers"), [("MiniLM", 6), ("bert legacy", 4), ("bert dynamo", 4)]
)
def test_one_rule_serves_every_exporter(name, layers, tmp_path):
    source, out = tmp_path / "model.onnx", tmp_path / "out.onnx"
    model, [feeds, _] = model_and_feeds(name)
    reference.save(model, source)
    rules = "--rules", ROOT / "tests/fixtures/transformer"
    assert cli("rewrite", source, *rules, "--opset", 21, "--simplify", "-o", out) == 0
    result = reference.load(out)
    left = operators(result.graph)
    assert (left.count("Norm"), left.count("Attention")) == (2 * layers + 1, layers)
    assert_same(by_runtime(model, feeds), by_runtime(result, feeds), 1e-4)
