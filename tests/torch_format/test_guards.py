"""A loaded program takes the inputs that PyTorch's own module takes, and no others."""

import copy
import pickle

import pytest
import torch
from torch.export import Dim

from kit import cli
from nodegen import fx
from nodegen.execute import capture, run
from nodegen.graph import GraphError, extract
from nodegen.graph.helpers import tensor

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
N = Dim("n", min=3, max=20)
AUTO = {0: Dim.AUTO}


class Model(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


def add_sums(x, y):
    return x.sum() + y.sum() / y.shape[0]


def by_parity(x, y):
    return x.sum() * 2 if x.shape[0] % 2 == 0 else y.sum()


def by_order(x, y):
    is_short = torch.sym_max(x.shape[0], 5) < y.shape[0]
    return x.sum() if is_short | (x.shape[0] == 7) else y.sum()


PROGRAMS = {
    "fixed": (add_sums, None),
    "range": (add_sums, [{0: N}, None]),
    "derived": (add_sums, [{0: N}, {0: 2 * N}]),
    "only derived": (add_sums, [{0: 2 * Dim("h")}, {0: Dim("k", min=5) + 1}]),
    "parity": (by_parity, [AUTO, AUTO]),
    "order": (by_order, [AUTO, AUTO]),
}


def exported(name):
    function, shapes = PROGRAMS[name]
    examples = torch.ones(4), torch.ones(8)
    return torch.export.export(Model(function), examples, dynamic_shapes=shapes)


def outcome(call, *arguments):
    try:
        found = call(*arguments)
    except (AssertionError, GraphError, RuntimeError):
        return None
    return float(found if torch.is_tensor(found) else next(iter(found)))


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_way_to_run_refuses_what_pytorch_refuses(name, tmp_path):
    program = exported(name)
    module = fx.load(program)
    unpickled = pickle.loads(pickle.dumps(module))
    fx.save(unpickled, tmp_path / "a.pt2", feeds={"x": [1] * 4, "y": [1] * 8})
    graph_module = fx.to_graph_module(module)
    ways = [
        graph_module,
        copy.deepcopy(graph_module),
        pickle.loads(pickle.dumps(graph_module)),
        torch.export.load(tmp_path / "a.pt2").module(),
        fx.to_graph_module(fx.load(tmp_path / "a.pt2")),
        lambda x, y: run(unpickled, {"x": x, "y": y}).values(),
    ]
    reference, seen = program.module(), set()
    for sizes in [(4, 8), (2, 4), (6, 12), (6, 8), (4, 5), (22, 44), (5, 10), (8, 6)]:
        inputs = [torch.ones(size) for size in sizes]
        expected = outcome(reference, *inputs)
        if name == "only derived" and sizes[0] % 2:
            expected = None  # PyTorch does not check this
        assert [outcome(way, *inputs) for way in ways] == [expected] * 6, sizes
        seen.add(expected is None)
    assert seen == {True, False}


def test_a_part_keeps_the_guards_on_its_own_inputs(tmp_path):
    def doubled(x, y):
        return x.neg() * (2 if x.shape[0] % 2 == 0 else 3)

    examples = torch.ones(4), torch.ones(8)
    program = torch.export.export(Model(doubled), examples, dynamic_shapes=[AUTO, None])
    part = extract(fx.load(program), "neg")
    fx.save(part, tmp_path / "part.pt2")
    saved = torch.export.load(tmp_path / "part.pt2").module()
    reloaded = fx.load(tmp_path / "part.pt2")
    for way in (saved, fx.to_graph_module(part), fx.to_graph_module(reloaded)):
        assert way(torch.ones(6))[0].tolist() == [2] * 6
        with pytest.raises(AssertionError, match="% 2 == 0"):
            way(torch.ones(5))


@pytest.mark.parametrize("value", [3, 0.5, float("inf"), True, None, "it's {0}"])
def test_a_constant_argument_must_be_the_exported_one(value):
    x = torch.ones(2)
    module = fx.load(torch.export.export(Model(lambda x, y: x.neg()), (x, value)))
    other = "so" if isinstance(value, str) else type(value or 1)(0)
    assert fx.to_graph_module(module)(x, value)[0].tolist() == [-1, -1]
    with pytest.raises(AssertionError, match="exported only for y =="):
        fx.to_graph_module(module)(x, other)
    with pytest.raises(GraphError, match="exported only for y =="):
        capture(module, {"x": x, "y": other}, ["neg"])


@pytest.mark.parametrize("strict", [False, True])
def test_guards_on_nested_and_starred_arguments(strict):
    class Starred(torch.nn.Module):
        def forward(self, batch, *rest):
            sizes = (batch["x"], *rest)
            return sum(t.sum() for t in sizes if t.shape[0] % 2 == 0)

    x, y, z = torch.ones(4), torch.ones(6), torch.ones(8)
    shapes = torch.export.ShapesCollection()
    for each in (x, y, z):
        shapes[each] = AUTO
    program = torch.export.export(
        Starred(), ({"x": x}, y, z), dynamic_shapes=shapes, strict=strict
    )
    module = fx.to_graph_module(fx.load(program))
    assert module(z, x, y)[0] == 18
    for odd in range(3):
        with pytest.raises(AssertionError, match="% 2 == 0"):
            module(*(torch.ones(5 if index == odd else 4) for index in range(3)))


def test_a_size_is_fixed_only_within_the_guards(tmp_path, capsys):
    source, out = tmp_path / "a.pt2", tmp_path / "b.pt2"
    torch.export.save(exported("order"), source)
    (x,), (y,) = (input.type.dims for input in fx.load(source).main.inputs)
    both = ["--fix-dim", f"{x}=9", "--fix-dim", f"{y}=8"]
    assert cli("simplify", source, "-o", out, *both) == 2
    assert "exported only for" in capsys.readouterr().err and not out.exists()
    assert cli("simplify", source, "-o", out, "--fix-dim", f"{y}=8") == 0
    saved = torch.export.load(out).module()
    assert saved(torch.ones(6), torch.ones(8)) == 6
    with pytest.raises(AssertionError):
        saved(torch.ones(9), torch.ones(8))


def test_a_retyped_input_keeps_its_range():
    module = fx.load(exported("range"))
    module.main.inputs[0].result.set_type_unsafe(tensor("float32", ["rows"]))
    assert run(module, {"x": [1] * 3, "y": [1] * 8})
    with pytest.raises(GraphError, match=r"x.shape\[0\] >= 3"):
        run(module, {"x": [1] * 2, "y": [1] * 8})
