import numpy
import onnx as reference
import onnxruntime
import pytest
import torch
import transformers

from kit import ROOT, assert_lossless, python
from nodegen import onnx
from nodegen.passes import apply_rules, differentiate
from real_models import EMBEDDINGS, minilm, minilm_feeds

pytestmark = pytest.mark.models


def stock_run(model):
    reference.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(
        None, minilm_feeds()
    )


@pytest.mark.parametrize("opset", [None, 21])
def test_fusing_linear_layers(build, opset):
    fused, module = build(ROOT / "tests/fixtures/rules"), onnx.load(
        minilm(), opset=opset
    )
    assert (
        apply_rules(
            module.main, [r for r in fused.RULES if r.name == "FuseLinear"]
        ).count
        == 36
    )
    model = onnx.to_proto(module)
    assert len(model.functions) == 1 and model.opset_import[0].version == (opset or 11)
    numpy.testing.assert_allclose(
        stock_run(model), stock_run(reference.load(minilm())), atol=1e-4
    )
    assert (
        sum(
            isinstance(n, fused.LinearNode)
            for n in assert_lossless(model, [fused]).main
        )
        == 36
    )


def test_the_worked_example(tmp_path):
    output = python(
        ROOT / "examples/fuse_linear/fuse_minilm.py", cwd=tmp_path, check=True
    ).stdout
    assert "fired 36 times" in output and float(output.split()[-1]) < 1e-4


def test_gradients_match_autograd():
    table = "embeddings.word_embeddings.weight"
    model = onnx.to_proto(
        differentiate(
            onnx.load(minilm(), opset=21).main, "last_hidden_state", [EMBEDDINGS, table]
        )
    )
    assert {node.domain for node in model.graph.node} == {""} and not model.functions
    twin = transformers.AutoModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2"
    ).eval()
    embedded = []
    twin.embeddings.register_forward_hook(
        lambda module, inputs, output: embedded.append(output)
    )
    output = twin(
        **{name: torch.tensor(feed) for name, feed in minilm_feeds().items()}
    )[0]
    expected = torch.autograd.grad(output.sum(), [*embedded, twin.get_parameter(table)])
    for found, wanted in zip(
        stock_run(model), (output.detach(), *expected), strict=True
    ):
        numpy.testing.assert_allclose(
            found, wanted, atol=1e-3 * wanted.abs().max().item()
        )
