"""Passes keep state, random draws, strides and attributes that no definition has."""

import importlib

import numpy
import pytest
import torch

from kit import model_of, start
from nodegen import Builder, fx, onnx
from nodegen.execute import run
from nodegen.graph import GraphError
from nodegen.passes import apply_rules, lower, merge_duplicates
from nodegen_ops import aten

ATEN = """
dialect: {name: mine, uses: [aten]}
nodes:
  Same: {inputs: [X], results: {Y: x.type}, expand: x}
  Sneaky: {inputs: [X], results: {Y: x.type}, expand: aten.ReluInplace(x)}
rules:
  Pure: {match: "aten.AddInplaceTensor(a, b)", replace: "aten.AddTensor(a, b)"}
  InPlace: {match: aten.Relu(x), replace: aten.ReluInplace(x)}
  Accumulate:
    match: aten.CopyInplace(a, aten.AddTensor(a, b))
    replace: aten.AddInplaceTensor(a, b)
  Through:
    match: aten.Tanh(aten.Neg(aten.ReluInplace(x)))
    replace: aten.Neg(aten.Tanh(aten.Relu(x)))
"""
ONNX = """
dialect: {name: acme, uses: [onnx]}
nodes:
  Noisy:
    inputs: [X]
    results: {Y: x.type}
    expand: onnx.Add(x, onnx.RandomUniformLike(x))
  Louder: {inputs: [X], results: {Y: x.type}, expand: Noisy(Noisy(x))}
  Twice: {inputs: [X], results: {Y: x.type}, expand: "onnx.Add(x, x)"}
rules:
  Fuse: {match: "onnx.Add(x, onnx.RandomUniformLike(x))", replace: Noisy(x)}
  Spread:
    match: onnx.Sub(onnx.RandomUniformLike(x), onnx.RandomUniformLike(x))
    replace: onnx.Sub(Noisy(x), Noisy(x))
  Halve: {match: onnx.Neg(Twice(x)), replace: Twice(onnx.Neg(x))}
  Diamond:
    match: |
      d = onnx.Neg(x)
      onnx.Max(d, onnx.Abs(d))
    replace: onnx.Abs(x)
"""


def built(tmp_path_factory, name, text):
    folder = tmp_path_factory.mktemp(name)
    (folder / "nodes.yaml").write_text(text)
    Builder().load(folder / "nodes.yaml").write(folder / name)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module(name)


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    return built(tmp_path_factory, "kept_aten", ATEN)


@pytest.fixture(scope="module")
def acme(tmp_path_factory):
    return built(tmp_path_factory, "kept_onnx", ONNX)


class Stateful(torch.nn.Module):
    def __init__(self, step):
        super().__init__()
        self.register_buffer("state", torch.zeros(2))
        self.step = step

    def forward(self, x):
        return self.step(self.state, x)


def three_calls(model):
    """All that a caller can see: each call's outputs, and its input afterwards."""
    seen = []
    for _ in range(3):
        x = torch.tensor([1.0, -2.0])
        seen.append([value.tolist() for value in (*model(x), x)])
    return seen


def read_before_and_after(state, x):
    y = x.neg()
    early = y.sin()
    return early, y.add_(x).cos()


def view_read_later(state, x):
    y = x.neg()
    view = y[:1]
    return y.add_(x).cos(), view * 2


def relu_of_what_is_read_later(state, x):
    y = x.neg()
    return y.relu(), y * 2


def inner_node_stays(state, x):
    y = x.neg().relu_().neg()
    return y.tanh(), y


@pytest.mark.parametrize(
    ("rule", "step", "count"),
    [
        ("Pure", lambda state, x: (state.add_(x) * 1,), 0),
        ("Pure", lambda state, x: (state[:1].add_(x[:1]) * 1,), 0),
        ("Pure", lambda state, x: (x.add_(state) * 1,), 0),
        ("Pure", lambda state, x: (x.neg()[:1].add_(x[1:]).add_(x[1:]) * 1,), 2),
        ("Pure", read_before_and_after, 1),
        ("Pure", view_read_later, 0),
        ("InPlace", lambda state, x: (x.relu(),), 0),
        ("InPlace", lambda state, x: (x.neg().relu().relu(),), 2),
        ("InPlace", relu_of_what_is_read_later, 0),
        ("Accumulate", lambda state, x: (state.copy_(state + x) * 1,), 1),
        ("Through", lambda state, x: (x.neg().relu_().neg().tanh(),), 1),
        ("Through", inner_node_stays, 0),
    ],
)
def test_a_rule_drops_or_adds_only_a_write_that_nothing_sees(mine, rule, step, count):
    f = fx.load(torch.export.export(Stateful(step), (torch.ones(2),))).main
    report = apply_rules(f, [r for r in mine.RULES if r.name == rule])
    assert report.count == count, str(report)
    assert three_calls(fx.to_graph_module(f)) == three_calls(Stateful(step))


@pytest.mark.parametrize("kind", ["Same", "Sneaky"])
def test_lowering_refuses_an_expansion_that_redirects_a_write(mine, kind):
    _, f, x = start()
    node = f.add(getattr(mine, f"{kind}Node")(x))
    f.create_save("y", f.add(aten.ReluInplaceNode(node)) if kind == "Same" else node)
    with pytest.raises(GraphError, match=r"would change what .*Relu.* overwrites"):
        lower(f)


def test_operands_are_swapped_only_where_that_keeps_the_strides():
    def step(state, x):
        square = x.expand(2, 2).clone()
        a, b = square.t(), square.neg()
        return (a * b).neg(), (b * a).view(-1), (a * x).neg(), (x * a).sin()

    f = fx.load(torch.export.export(Stateful(step), (torch.ones(2),))).main
    assert merge_duplicates(f) == 1
    assert three_calls(fx.to_graph_module(f)) == three_calls(Stateful(step))


@pytest.mark.parametrize(
    ("nodes", "outputs", "count"),
    [
        ("r = RandomUniformLike(x)  y = Add(x, r)", "y", 1),
        ("r = RandomUniformLike(x)  y = Add(x, r)", "yr", 0),
        ("r = RandomUniformLike(x)  y = Sub(r, r)", "y", 0),
    ],
)
def test_a_rule_does_not_draw_shared_numbers_again(acme, nodes, outputs, count):
    report = apply_rules(onnx.load(model_of(nodes, outputs=outputs)), acme)
    assert report.count == count
    assert count or "would draw the random numbers" in str(report)


def test_an_expansion_tells_whether_a_node_is_random(acme):
    _, f, x = start()
    for cls in (acme.NoisyNode, acme.LouderNode, acme.TwiceNode) * 2:
        f.add(cls(x))
    assert merge_duplicates(f) == 1
    assert [type(node) for node in f].count(acme.TwiceNode) == 1


def test_inner_nodes_go_whatever_the_order_of_the_pattern(acme):
    f = onnx.load(model_of("d = Neg(x)  a = Abs(d)  y = Max(d, a)")).main
    assert apply_rules(f, acme).count == 1
    assert [node.op_type for node in onnx.to_proto(f).graph.node] == ["Abs"]


def test_an_attribute_that_the_definition_lacks_is_never_dropped(acme):
    model = model_of(
        "a = acme.Twice <by = 2> (x)  b = acme.Twice <by = 3> (x)"
        "c = acme.Twice <by = 3> (x)  y = Neg(a)",
        outputs="ybc",
    )
    model.opset_import.add(domain="acme", version=1)
    f = onnx.load(model, [acme]).main
    assert merge_duplicates(f) == 1
    assert "has the attribute by" in apply_rules(f, acme).misses["Halve"]
    assert not lower(f)
    assert [a.i for node in onnx.to_proto(f).graph.node for a in node.attribute] == [
        2,
        3,
    ]
    with pytest.raises(GraphError, match="cannot run Twice"):
        run(f, {"x": numpy.ones((2, 2), "float32")})
