"""Programs with reference and ONNX nodes in them, held to the models that they came from."""

import computed_ops as own
import numpy
import pytest
import torch

from computed_kit import assert_same, numbers, swap
from kit import floats, start
from nodegen import fx
from nodegen.execute import Session, compare, run
from nodegen.graph import GraphError
from nodegen_ops import aten
from nodegen_ops import onnx as ops

NEGATIONS = [own.NegNode, ops.NegNode]


class Model(torch.nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.register_buffer("total", torch.ones(3))
        self.linear = torch.nn.Linear(3, 3)
        self.function = forward

    def forward(self, x):
        return self.function(self, x)


def sizes(self, x):
    count = x.shape[0]
    return self.linear(x).neg().view(count * 3), count


def strides(self, x):
    return x.t().neg().t().view(-1)


def writes(self, x):
    row = x[0]
    before = x.neg()
    row.mul_(before[1])
    middle = x.neg()
    middle[1].add_(row)
    self.total.add_(middle[1])
    return before, middle, row, self.total.neg()


def branches(self, x):
    return torch.cond(x.sum() > 0, lambda v: v.neg().cos(), lambda v: v.neg() + 1, [x])


def loop(self, x):
    def step(i, v):
        return i + 1, v.neg() * 2

    return torch.while_loop(lambda i, v: i < 3, step, (torch.tensor(0), x))[1]


def without_grad(self, x):
    with torch.no_grad():
        y = self.linear(x).neg()
    return y + 1


def in_autocast(self, x):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        return self.linear(x.neg())


def narrow(self, x):
    return x.bfloat16().neg().float()


def exported(model):
    dims = [{0: torch.export.Dim("n", min=2)}]
    return torch.export.export(model, (torch.ones(4, 3),), dynamic_shapes=dims)


@pytest.mark.parametrize(
    "forward",
    [sizes, strides, writes, branches, loop, without_grad, in_autocast, narrow],
)
def test_a_program_with_other_nodes_in_it(forward):
    model = Model(forward)
    f = fx.load(exported(model)).main
    # onnxruntime has no Neg for bfloat16.
    for cls in NEGATIONS[: 1 if forward is narrow else 2]:
        session = Session(swap(f, "neg", lambda n, cls=cls: cls(n.inputs[0])))
        for feed in (numbers(4, 3), -numbers(5, 3)):
            original = feed.copy()
            assert_same(session.run({"x": feed}), run(f, {"x": feed}))
            assert (feed == original).all()
    assert model.total.tolist() == [1, 1, 1]


def test_a_reference_writes_to_what_pytorch_has_a_view_of():
    f, feeds = fx.load(exported(Model(writes))).main, {"x": numbers(4, 3)}
    mixed = swap(f, "add_.Tensor", lambda node: own.AddIntoNode(*node.inputs))
    assert_same(run(mixed, feeds), run(f, feeds))
    assert compare(f, mixed, feeds) is None


def test_aten_onnx_and_reference_nodes_in_one_graph():
    _, f, x = start(floats("n", 2))
    flipped = f.add(own.TransposedNode(f.add(ops.ExpNode(f.add(aten.ReluNode(x))))))
    length = f.add(own.LengthNode(x))
    flat = f.add(aten.ViewNode(flipped, size=[length.y, 2]))
    f.create_save("y", f.add(ops.NegNode(flat)))
    expected = -numpy.exp(numbers(3, 2).clip(0)).T.reshape(3, 2)
    assert_same(run(f, {"x": numbers(3, 2)}), {"y": expected})


def test_pytorch_writes_through_a_view_that_a_reference_took():
    _, f, x = start(floats(2, 2))
    made = f.add(ops.NegNode(x))
    f.add(aten.ReluInplaceNode(f.add(own.TransposedNode(made))))
    f.create_save("y", f.add(ops.NegNode(made)))
    assert run(f, {"x": [[1, -2], [-3, 4]]})["y"].tolist() == [[0, -2], [-3, 0]]


def test_a_copy_that_an_edit_dropped_is_made_at_a_border():
    def forward(self, x):
        return x.t().contiguous().view(-1)

    f, feeds = fx.load(exported(Model(forward))).main, {"x": numbers(4, 3)}
    mixed = swap(f, "contiguous", lambda node: aten.AliasNode(node.inputs[0]))
    view = mixed.node("view")
    # The size comes from a reference, so the view begins a later stretch.
    size = mixed.add(
        own.LengthNode(mixed.add(aten.ReshapeNode(mixed.node("t"), shape=[-1])))
    )
    view.size = [size.y]
    assert_same(run(mixed, feeds), run(f, feeds))


def test_a_fault_in_a_branch_names_the_reference():
    f = fx.load(exported(Model(branches))).main
    mixed = swap(f, "neg", lambda node: own.ShortNode(node.inputs[0]))
    with pytest.raises(GraphError, match="the reference of Short"):
        run(mixed, {"x": numbers(4, 3)})


def test_each_run_of_a_program_starts_from_its_own_weights():
    session = Session(fx.load(exported(Model(writes))))
    assert_same(session.run({"x": numbers(4, 3)}), session.run({"x": numbers(4, 3)}))
