"""PyTorch's names only count calls, so `compare` cannot take them at their word."""

import numpy
import pytest
import torch

from kit import cli
from nodegen import fx, onnx
from nodegen.execute import compare, run
from nodegen_ops import onnx as ops

X = torch.arange(-3.0, 3.0).reshape(2, 3)
FEEDS = {"x": X.numpy()}


def exported(forward):
    class Model(torch.nn.Module):
        def forward(self, x):
            return forward(x)

    return torch.export.export(Model(), (X.clone(),))


def program(forward):
    return fx.load(exported(forward)).main


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (lambda x: (x + 1) * 2, lambda x: x * 2 + 2),
        (lambda x: x + 1 + 2, lambda x: x + 2 + 1),
        (lambda x: x * 2 + x * 3, lambda x: x * 3 + x * 2),
        (lambda x: x.neg().neg() + torch.rand(3), lambda x: x + torch.rand(3)),
    ],
)
def test_equal_programs_agree(a, b):
    state = torch.get_rng_state()
    assert compare(program(a), program(b), FEEDS) is None
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("a", "b", "name"),
    [
        (lambda x: x.relu().sin(), lambda x: x.relu().cos(), "sin"),
        (lambda x: (x.sin(), x.cos()), lambda x: (x.cos(), x.sin()), "sin"),
        (lambda x: (x * 2).sin().abs(), lambda x: (x * 3).sin().relu(), "mul"),
        (lambda x: x.softmax(0) * 0, lambda x: x.softmax(1) * 0, "softmax"),
    ],
)
def test_other_programs_differ(a, b, name):
    assert compare(program(a), program(b), FEEDS).name == name


def test_a_write_to_an_input_counts_as_an_output():
    def adding(step):
        return exported(lambda x: (x.sin(), x.add_(step))[0])

    one = fx.load(adding(1))
    assert compare(one, fx.load(adding(1).run_decompositions()), FEEDS) is None
    assert compare(one, fx.load(adding(2)), FEEDS).name == "add_"


def test_an_edit_that_drops_the_last_node_is_no_cut():
    whole = program(lambda x: x.sin().relu())
    edited = whole.module.clone().main
    edited.saves[0].input = edited.node("sin")
    edited.erase(edited.node("relu"))
    assert compare(whole, edited, FEEDS).name == "relu"


def test_a_cut_agrees_though_its_names_have_shifted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.export.save(exported(lambda x: x * 2 + x * 3), "whole.pt2")
    assert cli("hook", "whole.pt2", "mul_1", "-o", "cut.pt2") == 0
    assert cli("compare", "whole.pt2", "cut.pt2") == 0
    assert cli("compare", "cut.pt2", "whole.pt2") == 0


def test_the_nodes_choose_the_runtime():
    original = program(torch.relu)
    f = original.module.clone().main
    old = f.node("relu")
    f.saves[0].input = f.add(ops.ReluNode(f.inputs[0]))
    f.erase(old)
    assert compare(original, f, FEEDS) is None
    assert compare(original, onnx.load(onnx.to_proto(f)), FEEDS) is None


def test_a_feed_in_the_other_byte_order():
    found = run(program(torch.neg), {"x": X.numpy().astype(">f4")})
    assert numpy.array_equal(found["neg"], -X)


def test_random_inputs_keep_to_the_ranges_of_dims(tmp_path, capsys):
    dims = [torch.export.Dim("n", min=5), torch.export.Dim("m", max=2, min=1)]
    saved = torch.export.export(
        torch.nn.ReLU(), (torch.ones(6, 2),), dynamic_shapes=[dims]
    )
    torch.export.save(saved, tmp_path / "m.pt2")
    assert cli("hook", tmp_path / "m.pt2", "relu") == 0
    assert "relu: float32[5, 2]" in capsys.readouterr().out
