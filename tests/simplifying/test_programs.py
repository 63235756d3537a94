"""Simplifying PyTorch graphs."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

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


def loaded(module):
    batch = torch.export.Dim("batch")
    example = (torch.randn(3, 4),)
    return fx.load(
        torch.export.export(module, example, dynamic_shapes=[{0: batch}])
    ).main


@pytest.mark.parametrize("make", [Masked, Counting, Scratch, Noisy, Fresh])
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
