"""Simplifying PyTorch graphs."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

from kit import cli
from nodegen import fx
from nodegen.passes import simplify


class Masked(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 4)

    def forward(self, x):
        mask = torch.ones(4, 4).tril() * torch.arange(4)
        return (self.linear(x) @ mask).reshape(x.shape[0], x.shape[1] // 2, 2)


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("count", torch.zeros(4))
        self.register_buffer("zeros", torch.zeros(4))

    def forward(self, x):
        before = self.count * 2
        self.count.add_(1)
        return x + before + self.count * 2 + self.zeros


class Scratch(torch.nn.Module):
    def forward(self, x):
        a, b = torch.zeros(4), torch.zeros(4)
        a[:2].add_(x[0, :2])
        return x + a, b + x


class Noisy(torch.nn.Module):
    def forward(self, x):
        return x + torch.rand(4) - torch.rand(4)


class Fresh(torch.nn.Module):
    def forward(self, x):
        return x + 1, torch.zeros(4)


class Turned(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(2, 2))

    def forward(self, x):
        y = self.weight.t().contiguous() + x[0, :2]
        y.reshape(4).add_(1)
        return y


class Converting(torch.nn.Module):
    def forward(self, x):
        return x + torch.arange(4).to(torch.float32)


class Branching(torch.nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda x: x + torch.ones(4), lambda x: -x, (x,))


class Selecting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("kept", torch.tensor([1, 0, 1, 1]))

    def forward(self, x):
        return x[:, self.kept > 0] + x[:, self.kept.nonzero()[:, 0]]


class Widening(torch.nn.Module):
    def forward(self, x):
        return x @ torch.ones(4, 4000)


def exported(module):
    dims = [{0: torch.export.Dim("batch")}]
    return torch.export.export(module, (torch.randn(3, 4),), dynamic_shapes=dims)


def loaded(module):
    return fx.load(exported(module)).main


@pytest.mark.parametrize("make", [Masked, Counting, Scratch, Noisy, Fresh, Turned])
def test_three_calls_give_the_same(make):
    torch.manual_seed(0)
    f = loaded(make())
    simplify(f)
    assert simplify(f) == 0
    f.verify()
    torch.manual_seed(0)
    modules = make(), fx.to_graph_module(f)
    for batch in (2, 5, 5):
        x, results = torch.randn(batch, 4), []
        for module in modules:
            torch.manual_seed(batch)
            with torch.no_grad():
                results.append(tree_leaves(module(x)))
        torch.testing.assert_close(*results)
        # The caller may write to what it is given.
        for tensor in tree_leaves(results):
            tensor.add_(1)


def test_a_mask_is_folded():
    f = loaded(Masked())
    simplify(f)
    left = {node.definition.op for node in f}
    assert "linear" in left
    assert not left & {"ones", "tril", "arange", "mul"}


@pytest.mark.parametrize("make", [Converting, Branching, Selecting, Widening])
@pytest.mark.parametrize("is_fixed", [False, True])
def test_the_program_is_saved(make, is_fixed, tmp_path):
    source, out = tmp_path / "source.pt2", tmp_path / "out.pt2"
    torch.export.save(program := exported(make()), source)
    batch = fx.load(program).main.inputs[0].type.dims[0]
    fixing = ["--fix-dim", f"{batch}=2"] if is_fixed else []
    assert cli("simplify", source, "-o", out, *fixing) == 0
    x = torch.rand(2, 4)
    torch.testing.assert_close(torch.export.load(out).module()(x), make()(x))


class Twins(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.idle = (torch.nn.LayerNorm(4) for _ in range(3))
        self.register_buffer("shift", torch.ones(4))

    def forward(self, x):
        self.idle(x)
        return self.b(self.a(x) * self.a.weight.exp()) + self.shift * 2


def test_a_checkpoint_still_fits_unless_parameters_are_folded(tmp_path):
    model, x = Twins(), torch.randn(2, 4)
    source, kept, folded = (tmp_path / f"{name}.pt2" for name in "abc")
    torch.export.save(torch.export.export(model, (x,)), source)
    assert cli("simplify", source, "-o", kept) == 0
    assert cli("simplify", source, "-o", folded, "--fold-parameters") == 0
    small = torch.export.load(folded)
    torch.testing.assert_close(small.module()(x), model(x))
    assert not small.state_dict.keys() & model.state_dict().keys()
    trained = {name: torch.randn(4) for name in model.state_dict()}
    again = torch.export.load(kept).module()
    for each in (model, again):
        each.load_state_dict(trained)
    torch.testing.assert_close(again(x), model(x))
