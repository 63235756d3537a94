"""Rules with several results, on PyTorch programs."""

import pytest
import torch

from nodegen import fx
from nodegen.passes import apply_rules

RULES = """
dialect: {uses: [aten]}
rules:
  Join:
    match: aten.Linear(x, a), aten.Linear(x, b)
    replace: |
      both = aten.Linear(x, aten.Cat([a, b]))
      aten.SplitWithSizes(both, split_sizes=[a.dims[0], b.dims[0]], dim=-1)
"""


class Two(torch.nn.Module):
    def __init__(self, between):
        super().__init__()
        self.a, self.b = (torch.nn.Parameter(torch.randn(n, 4)) for n in (3, 4))
        self.between = between

    def forward(self, x):
        x = x.sin()
        q = torch.nn.functional.linear(x, self.a)
        early = self.between(x, q)
        return early, q, torch.nn.functional.linear(x, self.b * 2)


@pytest.mark.parametrize(
    ("between", "miss"),
    [
        (lambda x, q: q.relu(), None),
        (lambda x, q: q.cos().mul_(2), None),
        (lambda x, q: x.view(-1).mul_(2), "crosses the write"),
        (lambda x, q: q.mul_(2), "crosses the write"),
    ],
)
def test_projections_are_joined_unless_a_write_would_show_it(build, between, miss):
    model, x = Two(between), torch.randn(2, 4)
    f = fx.load(torch.export.export(model, (x,))).main
    report = apply_rules(f, build(RULES))
    assert miss in report.misses["Join"] if miss else report.count == 1
    f.verify()
    torch.testing.assert_close(fx.to_graph_module(f)(x), model(x))
