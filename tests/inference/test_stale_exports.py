"""Real exports that declare the inner sizes of one run, as a model made dynamic by hand does."""

import numpy
import onnx as reference
import pytest

from exported_models import example_feeds, exported, exported_step, step_feeds
from nodegen import onnx
from nodegen.passes import simplify
from partition_kit import stock_run
from type_kit import computed, is_known, sizes_in, watcher, wrong_claims

pytestmark = pytest.mark.slow

STEPS = [step_feeds(*sizes) for sizes in [(2, 3, 4), (1, 1, 5), (3, 4, 0), (1, 1, 0)]]
CASES = [("llama", "step"), ("gpt2", "step"), ("llama", "dynamo"), ("bert", "legacy")]
CASES += [("dino", "legacy"), ("resnet", "dynamo")]


@pytest.fixture(params=CASES, ids="-".join)
def case(request):
    """The model with the sizes of its first feeds declared, the model without, and feeds."""
    name, exporter = request.param
    if exporter == "step":
        model, runs = exported_step(name), STEPS
    else:
        model = exported(name, exporter)
        runs = [example_feeds(name, *sizes) for sizes in [(2, 7), (1, 1), (3, 4)]]
    stale = reference.ModelProto.FromString(model.SerializeToString())
    del stale.graph.value_info[:]
    outputs = {info.name for info in model.graph.output}
    for value, array in watcher(model)(runs[0]).items():
        if value not in outputs and isinstance(array, numpy.ndarray):
            kind = reference.helper.np_dtype_to_tensor_dtype(array.dtype)
            info = reference.helper.make_tensor_value_info(value, kind, array.shape)
            stale.graph.value_info.append(info)
    return stale, model, runs


def test_every_dim_holds_at_other_sizes(case):
    stale, model, runs = case
    module, watch = onnx.load(stale), watcher(model)
    values = computed(module)
    assert sum(is_known(value.type) for value in values.values()) > 0.97 * len(values)
    for feeds in runs:
        assert not wrong_claims(values, watch(feeds), sizes_in(model, feeds))
    assert onnx.to_proto(module) == stale


@pytest.mark.parametrize("edit", ["simplify", "convert"])
def test_an_edited_model_runs_at_other_sizes(case, edit):
    stale, model, runs = case
    module = onnx.load(stale, opset=21 if edit == "convert" else None)
    if edit == "simplify":
        simplify(module)
    edited = onnx.to_proto(module)
    for feeds in runs:
        found = stock_run(edited, feeds)
        for name, expected in stock_run(model, feeds).items():
            numpy.testing.assert_allclose(found[name], expected, atol=1e-4, strict=True)
