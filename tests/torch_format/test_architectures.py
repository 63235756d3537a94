"""Real architectures: shrunk in `make test`, and at full size in `make test-models`."""

import numpy
import pytest
import torch

from kit import opaque_nodes
from nodegen import fx
from nodegen.execute import capture
from nodegen.passes import eliminate_dead_code, merge_duplicates
from torch_models import MODELS, exported

SIZES = pytest.mark.parametrize(
    "small", [True, pytest.param(False, marks=pytest.mark.models)]
)


@pytest.mark.slow
@SIZES
@pytest.mark.parametrize("name", MODELS)
def test_round_trip_raw_and_decomposed(name, small):
    model, raw, example = exported(name, small)
    for program in (raw, raw.run_decompositions()):
        module = fx.load(program)
        assert not [node.op for node in opaque_nodes(module) if node.domain == "aten"]
        eliminate_dead_code(module.main)
        merge_duplicates(module.main)
        module.main.verify()
        again = fx.to_graph_module(module.clone())
        for x in map(example, (2, 3)):
            with torch.no_grad():
                torch.testing.assert_close(again(x), model(x), rtol=1e-3, atol=1e-4)
        assert {p.data_ptr() for p in again.parameters()} <= {
            p.data_ptr() for p in program.parameters()
        }


class Recorder(torch.fx.Interpreter):
    def __init__(self, module):
        super().__init__(module)
        self.copies, self.references = {}, {}

    def run_node(self, node):
        value = super().run_node(node)
        if node.op == "call_function" and isinstance(value, torch.Tensor):
            self.copies[node.name], self.references[node.name] = value.clone(), value
        return value


@pytest.mark.slow
@SIZES
def test_capturing_every_node_of_a_resnet(small):
    _, program, example = exported("resnet50", small)
    x, recorder = example(2), Recorder(program.module(check_guards=False))
    with torch.no_grad():
        recorder.run(x)
    assert any(
        not value.equal(recorder.copies[name])
        for name, value in recorder.references.items()
    )
    found = capture(fx.load(program).main, {"x": x.numpy()}, recorder.copies)
    for name, value in recorder.copies.items():
        numpy.testing.assert_array_equal(found[name][0], value.numpy())
