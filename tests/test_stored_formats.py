"""What users stored in format 1 keeps working. Never regenerate these fixtures."""

import importlib
import pickle

import onnx as reference
import pytest
import torch

from kit import ROOT, assert_lossless, assert_round_trips, model_of, opaque_nodes
from nodegen import fx, onnx
from nodegen.execute import run
from nodegen.graph import SaveNode
from nodegen.passes import apply_rules, differentiate, lower

STORED = ROOT / "tests/fixtures/format_1"


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(STORED)


def test_a_generated_package_and_a_saved_model():
    ops = importlib.import_module("old_ops")
    for row in ops.NODE_DEFS.values():
        if row.serialize:
            assert_round_trips(row, [ops])
    module = assert_lossless(reference.load(STORED / "model.onnx"), [ops])
    assert not opaque_nodes(module) and module.main.node("pool").values.scale == 0.25
    assert (
        len(module.main.node("zip").right) == 2
        and module.main.node("scale").by * 3 == 1
    )


def test_compiled_rules_and_expansions():
    constants = "w = Constant <value = float[2, 2] {1, 2, 3, 4}> ()  b = Constant <value = float[2] {5, 6}> ()"
    module = onnx.load(model_of(f"{constants}  m = MatMul(x, w)  y = Add(m, b)"))
    onnx.infer_types(module)
    assert (
        apply_rules(module.main, importlib.import_module("old_rules").RULES).count == 1
    )
    assert len(lower(module.main)) == 1


def test_every_kind_of_field():
    old = importlib.import_module("old_full")
    for cls in (old.CubeNode, old.CubeGradNode, old.GateNode, old.BundleNode):
        assert_round_trips(cls.definition, [old])
    assert old.NODE_DEFS[old.Kind.SAVE].node_class is SaveNode


@pytest.mark.parametrize("built_now", [False, True], ids=["frozen", "rebuilt"])
def test_literals_members_and_derivatives(build, built_now):
    if built_now:
        old = build(STORED / "old_full_defs")
    else:
        old = importlib.import_module("old_full")
    module = onnx.load(
        model_of(
            "two = Constant <value = float {2}> ()  square = Pow(x, two)"
            "cube = Mul(x, square)  a, b = Split <num_outputs = 2> (cube)"
            "c = Concat <axis = 0> (a, b)  y = LeakyRelu <alpha = 0.0> (c)"
        )
    )
    f = module.main
    assert set(apply_rules(f, old.RULES).fired.values()) == {1}
    f.saves[0].input = f.add(old.GateNode(f.saves[0].input))
    f.verify()
    found = run(differentiate(f, "y", ["x"]), {"x": [[1, 2], [-1, 3]]})
    assert found["y"].tolist() == [[1, 8], [0, 27]]
    assert found["grad_x"].tolist() == [[3, 12], [0, 27]]


def unpickled(name):
    return pickle.loads((STORED / "pickles" / f"{name}.pickle").read_bytes())


def test_the_pickle_of_a_built_module():
    parts = unpickled("built")
    module, other = parts["module"], parts["function"]
    main = module.main
    assert module.functions == (main, other)
    assert parts["node"] is main.node("cube")
    assert parts["node"].metadata == {"k": "v"}
    assert parts["node"].result.num_uses == 9
    assert parts["value"] is main.node("sum").sum
    assert parts["body"] is main.node("branch").then_branch
    assert parts["use"].value is parts["constant"].result
    assert parts["output"] is main.outputs[0]
    assert parts["kind"] == SaveNode.kind
    assert parts["detached"].x.name == "alone"
    first, repeat, bundle, vendor = other
    assert first.name == "first"
    assert repeat.body.inputs == (parts["parameter"],)
    assert (repeat.times.name, repeat.predicate.name) == ("times", "c")
    assert (bundle.by * 3, bundle.table.tolist()) == (1, [0, 1, 2])
    assert str(bundle.pieces[1].type) == "optional<map<int64, ?>>"
    assert vendor.is_overwritten_input(0)
    assert vendor.results[0].scale == 0.5
    main.erase(main.saves[0])
    main.create_save("z", main.node("relu"))
    for copy in (module, module.clone(), pickle.loads(pickle.dumps(module))):
        copy.main.verify()
        assert run(copy, {"x": [[-1, -1]]})["z"].tolist() == [[8, 7]]


def test_the_pickle_of_an_onnx_module():
    module = unpickled("onnx")
    assert onnx.to_proto(module) == reference.load(STORED / "pickles/onnx.onnx")
    assert module.constants[-1].payload.tolist() == [[0, 0], [0, 5]]
    module.main.erase(module.main.node("bundle"))
    found = run(module, {"x": [[1, 2]], "c": True})
    assert (found["y"].tolist(), found["z"].tolist()) == ([[1, 8]], [[3, 6]])


def test_the_pickle_of_a_pytorch_module():
    program = fx.to_graph_module(unpickled("torch"))
    x = torch.tensor([[0, 1.5], [0.75, 1.5]])
    for calls in (1, 2):
        lengths, products = program(x, 2)
        assert (lengths - calls).tolist() == [3, 6, 3.5, 6]
        assert products.tolist() == [[0], [1.125]]
