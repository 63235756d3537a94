"""Residual sums are fused with their norms, and projections joined, in real exports."""

from collections import Counter

import numpy
import onnx as reference
import onnxruntime
import pytest

from exported_models import example_feeds, exported, exported_step, step_feeds
from kit import ROOT
from nodegen import onnx
from nodegen.passes import apply_rules, simplify
from real_models import minilm, minilm_feeds

EXPORTERS = ["legacy", "dynamo"]


def stock_run(model, feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def kinds(function):
    return Counter(node.definition.name for node in function)


def assert_fused(package, model, feeds, layers, norms):
    f = onnx.load(model, opset=21).main
    simplify(f)
    before = kinds(f)
    report = apply_rules(f, package)
    after = kinds(f)
    assert after["SkipNorm"] + after["SkipRms"] == norms, report
    assert before["MatMul"] - after["MatMul"] == 2 * layers, report
    sums = Counter(
        frozenset(node.inputs[:2])
        for node in f
        if node.definition.name in ("Add", "SkipNorm", "SkipRms")
    )
    assert max(sums.values()) == 1
    fused = onnx.to_proto(f)
    reference.checker.check_model(fused, full_check=True)
    for old, new in zip(stock_run(model, feeds), stock_run(fused, feeds), strict=True):
        numpy.testing.assert_allclose(new, old, atol=1e-4)


@pytest.fixture
def blocks(build):
    return build(ROOT / "tests/fixtures/blocks")


@pytest.mark.slow
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_a_llama_with_a_cache(blocks, exporter):
    model = exported_step("llama", exporter)
    assert_fused(blocks, model, step_feeds(3, 2, 5), layers=1, norms=2)


@pytest.mark.slow
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_an_export_of_minilms_architecture(blocks, exporter):
    model = exported("minilm", exporter)
    assert_fused(blocks, model, example_feeds("minilm", 3, 5), layers=6, norms=13)


@pytest.mark.models
def test_the_published_minilm(blocks):
    assert_fused(blocks, reference.load(minilm()), minilm_feeds(), layers=6, norms=13)
