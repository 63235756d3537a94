import computed_ops as own
import numpy
import onnx as reference
import onnxruntime
import pytest

from computed_kit import swap
from kit import opaque_nodes
from nodegen import onnx
from nodegen.execute import compare, run
from nodegen.graph import hook_node
from nodegen_ops import onnx as ops
from real_models import minilm, minilm_feeds, piper

pytestmark = pytest.mark.models


@pytest.mark.parametrize("download", [minilm, piper])
def test_saved_byte_equal(tmp_path, download):
    module = onnx.load(download())
    onnx.save(module.clone(), tmp_path / "m.onnx")
    assert (
        not opaque_nodes(module)
        and (tmp_path / "m.onnx").read_bytes() == download().read_bytes()
    )


def test_a_hook_at_each_softmax_equals_onnxruntimes_value():
    f, model, feeds = onnx.load(minilm()).main, reference.load(minilm()), minilm_feeds()
    softmaxes = [node for node in f if isinstance(node, ops.SoftmaxV1Node)]
    names = [node.output.name for node in softmaxes]
    model.graph.output.extend(reference.ValueInfoProto(name=name) for name in names)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(names, feeds)
    assert len(softmaxes) == 6
    for node, value in zip(softmaxes, expected, strict=True):
        [found] = run(hook_node(f, node).function, feeds).values()
        numpy.testing.assert_allclose(found, value, atol=1e-5)


def test_compare_finds_a_weight_changed_in_layer_3():
    module = onnx.load(minilm())
    changed = module.clone()
    name = "/encoder/layer.3/intermediate/dense/MatMul"
    weight = changed.main.node(name).b.node
    weight.payload = weight.payload * numpy.float32(1.01)
    assert compare(module, module.clone(), minilm_feeds()) is None
    assert compare(module, changed, minilm_feeds()).node.name == name


def test_softmaxes_as_reference_nodes_match():
    f, feeds = onnx.load(minilm()).main, minilm_feeds()
    mixed = swap(f, "Softmax", lambda n: own.SoftmaxNode(n.input, axis=n.axis))
    assert sum(isinstance(node, own.SoftmaxNode) for node in mixed) == 6
    [expected] = onnxruntime.InferenceSession(minilm()).run(None, feeds)
    [found] = run(mixed, feeds).values()
    numpy.testing.assert_allclose(found, expected, atol=1e-5)
    assert compare(f, mixed, feeds, atol=1e-4) is None
