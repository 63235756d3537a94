"""Real models, cut and compiled for a target."""

import numpy
import onnx as reference
import pytest

from kit import cli, python
from nodegen import onnx
from nodegen.passes import inline, partition
from npu_kit import assert_typed, built_example, compiled
from partition_kit import group, stock_run, structure
from real_models import minilm, minilm_feeds

pytestmark = pytest.mark.models

LAYER = "/encoder/layer.2/output/LayerNorm/Add_1_output_0"


def assert_as_minilm(outputs, tolerance):
    expected = stock_run(minilm(), minilm_feeds())["last_hidden_state"]
    numpy.testing.assert_allclose(
        outputs["last_hidden_state"], expected, atol=tolerance
    )


def test_minilm_is_cut_in_two_at_a_layer(tmp_path):
    front, back = tmp_path / "front.onnx", tmp_path / "back.onnx"
    assert cli("cut", minilm(), "--to", LAYER, "-o", front) == 0
    assert cli("cut", minilm(), "--from", LAYER, "-o", back) == 0

    for path in (front, back):
        reference.checker.check_model(path, full_check=True)
        f = onnx.load(path).main
        types = [value.type for node in f for value in node.results]
        assert all(type.dims is not None and None not in type.dims for type in types)
    inputs = onnx.load(back).main.inputs
    assert [input.name for input in inputs] == [LAYER, "attention_mask"]
    assert inputs[0].type.dims == ("batch_size", "sequence_length", 384)
    assert front.stat().st_size + back.stat().st_size < 1.01 * minilm().stat().st_size
    feeds = minilm_feeds()
    assert_as_minilm(stock_run(back, feeds | stock_run(front, feeds)), 1e-5)


def test_minilm_is_partitioned_and_put_together_again():
    f = onnx.load(minilm()).main
    before = structure(f)
    report = partition(f, lambda n: n.definition.op not in ("Softmax", "Shape"), group)
    inner = {
        name: row for g in report.groups for name, row in structure(g.body).items()
    }
    assert all(inner[name][2] == before[name][2] for name in inner.keys() & before)
    assert_as_minilm(stock_run(onnx.to_proto(f), minilm_feeds()), 1e-5)
    for node in report.groups:
        inline(node)
    assert structure(f) == before


def test_the_accelerator_example(tmp_path):
    project = built_example(tmp_path)
    assert_typed(project / "fetch_models.py")
    python("fetch_models.py", cwd=project, check=True)

    assert compiled(project, "resnet.onnx")[:2] == [
        "group0: 53 Conv, 16 Add, 1 MaxPool, 1 GlobalPool, 1 Dense, 1 Softmax",
        "left: 1 Transpose",
    ]
    assert compiled(project, "minilm.onnx")[:2] == [
        "group0: 36 Dense, 14 Add, 13 LayerNorm, 6 Attention, 1 Mul",
        "left: 3 Gather, 1 Unsqueeze, 1 Cast, 1 Sub, 1 Shape, 1 Slice",
    ]
    assert_as_minilm(stock_run(project / "compiled.onnx", minilm_feeds()), 1e-4)
