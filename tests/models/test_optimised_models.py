"""Models as onnxruntime's transformer optimiser and quantisers leave them."""

import numpy
import onnxruntime
import pytest
from onnx import checker
from onnx import load as load_proto

import real_models
from kit import assert_lossless, opaque_nodes
from nodegen import onnx, passes
from nodegen.graph import nested_functions
from transformer_kit import optimised


@pytest.fixture(scope="module")
def minilm():
    return optimised(load_proto(real_models.minilm()), "bert", 12, 384)


def values_of(module):
    nodes = [node for f in nested_functions(module.main) for node in f]
    return [value for node in nodes for value in node.results if value]


def is_full(value):
    return value.elem_kind and value.dims is not None and None not in value.dims


def assert_typed(model, *operators):
    assert {node.op_type for node in model.graph.node} >= set(operators)
    module = assert_lossless(model)
    assert not opaque_nodes(module)
    assert [v.name for v in values_of(module) if v.num_uses and not is_full(v)] == []
    module.main.verify()


def assert_lowers(model, *all_feeds):
    module = onnx.load(model)
    passes.lower(module)
    lowered = onnx.to_proto(module)
    checker.check_model(lowered)
    assert [entry.domain for entry in lowered.opset_import] == [""]
    before, after = (
        onnxruntime.InferenceSession(m.SerializeToString()) for m in (model, lowered)
    )
    for feeds in all_feeds:
        expected = before.run(None, feeds)[0]
        numpy.testing.assert_allclose(after.run(None, feeds)[0], expected, atol=1e-4)


@pytest.mark.models
def test_the_optimised_minilm_has_its_types(minilm):
    assert_typed(minilm, "Attention", "EmbedLayerNormalization", "BiasGelu")


@pytest.mark.models
def test_the_optimised_minilm_is_lowered(minilm):
    assert_lowers(minilm, real_models.minilm_feeds(), real_models.minilm_feeds(3, 20))


@pytest.mark.models
@pytest.mark.parametrize(
    ("opset", "operator", "written"),
    [(None, "MatMul", "MatMulNBits"), (21, "Gather", "GatherBlockQuantized")],
)
def test_minilm_in_four_bits_has_its_types(opset, operator, written):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.to_proto(onnx.load(real_models.minilm(), opset=opset))
    quantiser = MatMulNBitsQuantizer(model, op_types_to_quantize=(operator,))
    quantiser.process()
    assert_typed(quantiser.model.model, written)


@pytest.mark.models
def test_the_quantised_kokoro_has_most_of_its_types():
    module = onnx.load(real_models.quantised_kokoro(), lazy=True)
    # The other sizes depend on the durations that the model predicts.
    assert sum(map(bool, map(is_full, values_of(module)))) > 2700
    assert all(value.dims is not None for value in values_of(module))


@pytest.mark.slow
def test_an_optimised_llama_has_its_types_and_is_lowered():
    from exported_models import example_feeds, exported

    model = optimised(exported("llama", "legacy"), "gpt2", 4, 64)
    assert_typed(model, "SkipSimplifiedLayerNormalization")
    assert_lowers(model, example_feeds("llama", 3, 5))
