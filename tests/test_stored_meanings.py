"""What users have stored since definitions carry their meaning: types, references, groups
and operators. It is still format 1. Never regenerate these fixtures."""

import importlib
import pickle
import re
import shutil

import numpy
import onnx as reference
import pytest
import torch

from kit import ROOT, assert_lossless, cli, floats, opaque_nodes, python, start
from nodegen import Builder, fx, onnx, testing
from nodegen.execute import run
from nodegen.graph import GraphError, abi
from nodegen.passes import apply_rules, differentiate, inline, lower, migrate
from partition_kit import stock_run
from running_kit import loaded

FIXTURE = ROOT / "tests/fixtures/format_1_with_meaning"
STORED = FIXTURE / "stored"
X = numpy.float32([[-4, 4] * 20] * 3)


@pytest.fixture
def ops(monkeypatch):
    monkeypatch.syspath_prepend(FIXTURE)
    return importlib.import_module("meant_ops")


def unpickled(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


def test_the_frozen_packages_use_all_of_the_contract():
    paths = (ROOT / "tests/fixtures").glob("format_1*/*/*.py")
    words = {word for path in paths for word in re.findall(r"\w+", path.read_text())}
    assert set(abi.__all__) - words == {"FORMAT_VERSION"}


def test_a_package_whose_rule_has_several_results(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/fixtures/format_1_with_siblings")
    package = importlib.import_module("paired_ops")
    _, f, x = start()
    for node in (package.LeftNode(x), package.RightNode(x)):
        f.create_save(node.definition.name, f.add(node))
    assert apply_rules(f, package).count == 1
    assert [save.input.index for save in f.saves] == [0, 1]


def test_a_package_with_shapes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/fixtures/format_1_with_shapes")
    fold = importlib.import_module("shaped_ops").FoldNode
    module, f, x = start(floats("n", 6))
    bias = module.create_placeholder("bias", floats(None))
    f.create_save("y", f.add(fold(x, bias, parts=2)))
    assert f.outputs[0].type == floats("n", 3)
    feeds = {"x": numpy.ones((1, 6), "f"), "bias": numpy.float32([0, 1, 2])}
    assert run(f, feeds)["y"].tolist() == [[2, 3, 4]]
    with pytest.raises(GraphError, match="dim 0 is 1, but c // parts is 3"):
        run(f, feeds | {"bias": numpy.float32([0])})


def test_a_package_with_kernels(monkeypatch):
    import torch

    from nodegen import fx

    monkeypatch.syspath_prepend(ROOT / "tests/fixtures/format_1_with_kernels")
    assert fx.register("fast_ops").scale(torch.ones(2), factor=3).tolist() == [3, 3]
    assert importlib.import_module("fast_ops.helpers.fast").CALLS == [3]


def test_the_definitions_build_with_their_template_and_pass_their_checks(tmp_path):
    Builder().load(FIXTURE / "defs").write(tmp_path, FIXTURE / "templates")
    assert (tmp_path / "opcodes.txt").read_text().endswith("revision 3\nLeaky 16 1\n")
    cases = {case.name: case for case in testing.cases(FIXTURE / "defs")}
    for name in ("Leaky.expand", "Select.rule", "Halve.rule"):
        assert cases[name].run(trials=1) > 0


def test_the_generated_package(ops):
    f = loaded("""g (float[1, 1, 4] x) => (float[1, 1, 2] y) <float s = {0.25}> {
        m = Mul(x, s)  a = Max(x, m)  b = LeakyRelu<alpha = 0.25>(a)
        y = MaxPool<kernel_shape = [1], strides = [2]>(b) }""")
    assert apply_rules(f, ops.RULES, "select").fired == {"Select": 2, "Halve": 1}
    feeds = {"x": [[[-16, 0, 3, 0]]]}
    assert run(f, feeds)["y"].tolist() == [[[-1, 3]]]
    f.saves[0].input = f.value("b")
    f.outputs[0].result.set_type_unsafe(floats(1, 1, 4))
    assert run(differentiate(f, "y", ["x"]), feeds)["grad_x"][0, 0, 0] == 1 / 16
    assert ops.LeakyNode.definition.annotations == {"opcode": 16, "units": ("vector",)}


def test_a_model_with_groups(ops):
    model = reference.load(STORED / "grouped.onnx")
    expected = [[1, -1] * 20] * 3
    assert stock_run(model, {"x": X})["y"].tolist() == expected
    for module in (assert_lossless(model, [ops]), unpickled("grouped")):
        assert not opaque_nodes(module)
        assert run(module, {"x": X})["y"].tolist() == expected
        inline(module.main.value("y").node)
        module.main.value("y").node.alpha = 0.5
        found = stock_run(onnx.to_proto(module), {"x": X})
        assert found["y"].tolist() == [[1, -2] * 20] * 3
    assert unpickled("grouped").main.value("y").type == floats(3, 40)


def test_derived_types_follow_an_edit(ops):
    model = reference.load(STORED / "typed.onnx")
    for module in (assert_lossless(model, [ops]), unpickled("typed")):
        module.main.value("x").set_type_unsafe(floats(5, 8))
        assert module.main.value("z").type == floats(3, 4)


def test_captured_values_feed_a_cut(ops, capsys):
    back, values = STORED / "back.onnx", STORED / "values.npz"
    assert cli("hook", back, "y", "--dialect", "meant_ops", "--inputs", values) == 0
    assert "y: float32[1, 40]" in capsys.readouterr().out


def test_programs_with_an_operator(ops):
    namespace = fx.register(ops)
    assert unpickled("functions") == (namespace, namespace.leaky)
    x, expected = torch.tensor([[-2.0, 2.0]] * 5), [[-1, 4]] * 5
    for module in (fx.load(STORED / "operator.pt2"), unpickled("operator")):
        assert module.main.node("leaky").alpha == 0.5
        assert fx.to_graph_module(module)(x)[0].tolist() == expected
    exported = onnx.load(STORED / "exported.onnx", [ops])
    found = stock_run(onnx.to_proto(exported, functions=True), {"x": x.numpy()})
    assert found["y"].tolist() == expected
    assert len(lower(exported)) == 1


def test_a_package_with_its_own_python_still_types_and_runs(monkeypatch):
    fixture = ROOT / "tests/fixtures/format_1_with_helpers"
    monkeypatch.syspath_prepend(fixture)
    function = pickle.loads((fixture / "halved.pickle").read_bytes()).main
    x = function.module.placeholders[0]
    again = importlib.import_module("helped_ops.helpers.halving").halved(x)
    assert again.y.type == floats(2) and again.is_equal(next(iter(function)))
    assert run(function, {"x": numpy.float32([1, 2, 3, 4])})["y"].tolist() == [1, 2]


def test_a_package_with_a_history(monkeypatch, tmp_path):
    folder = ROOT / "tests/fixtures/format_1_with_history"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.syspath_prepend(tmp_path)
    # The frozen copies must also build as they are.
    assert cli("build", folder / "defs", "-o", tmp_path / "rebuilt_ops") == 0
    cases = [
        (onnx.load(folder / "stored/first.onnx", [name]), name)
        for name in ("aged_ops", "rebuilt_ops")
    ]
    for name in ("first", "converted"):
        stored = (folder / f"stored/{name}.pickle").read_bytes()
        cases.append((pickle.loads(stored), "aged_ops"))
    for module, package in cases:
        for version in (1, 3, 2):
            migrate(module, package, version)
            results = stock_run(onnx.to_proto(module), {"x": numpy.float32([1, -9])})
            assert [y.tolist() for y in results.values()] == [[0.5, 1.5]] * 3
    assert onnx.to_proto(module).graph.node[0].doc_string == "Moves it down."


def test_a_pickle_from_before_the_history_opens_as_its_first_version(tmp_path):
    defs = shutil.copytree(STORED.parent / "defs", tmp_path / "defs")
    text = (defs / "nodes.yaml").read_text()
    for version in (1, 2):
        keys = f"dialect:\n  version: {version}\n  history: ../history\n"
        (defs / "nodes.yaml").write_text(text.replace("dialect:\n", keys))
        assert cli("freeze", defs) == 0
    assert cli("build", defs, "-o", tmp_path / "meant_ops") == 0
    code = (
        "import nodegen.graph, pickle, sys\n"
        "module = pickle.load(open(sys.argv[1], 'rb'))\n"
        "print(type(module.main.value('y').node).__module__)"
    )
    done = python("-c", code, STORED / "grouped.pickle", cwd=tmp_path, check=True)
    assert done.stdout.strip() == "meant_ops.v1.nodes"
