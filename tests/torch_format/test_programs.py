"""What real exports contain."""

import copy
import math
import pickle

import numpy
import pytest
import torch

from kit import ROOT, cli, contents, opaque_nodes, start
from nodegen import fx
from nodegen.execute import capture, compare, run
from nodegen.graph import ElemKind, GraphError, NodeValue, hook_node
from nodegen.passes import eliminate_dead_code, merge_duplicates
from nodegen_ops import aten

X = torch.tensor([[1.0, -2.0, 3.0], [-4.0, 5.0, -6.0]])


class Model(torch.nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.function = forward
        self.a = self.b = torch.nn.Parameter(torch.arange(3.0))
        self.register_buffer("count", torch.zeros(1))

    def forward(self, *inputs):
        return self.function(self, *inputs)


def export(forward, *inputs, **options):
    return torch.export.export(Model(forward), inputs or (X.clone(),), **options)


def only(module, cls):
    [node] = [node for node in module.main if isinstance(node, cls)]
    return node


def write_through_a_view(m, x):
    y = x + 1
    before = y.relu()
    y[0].mul_(2)
    return before, y.relu()


def write_through_unmarked_views(m, x):
    copies = [x * 2 for _ in range(4)]
    torch.einsum("ij->ji", copies[0]).zero_()
    torch.meshgrid(copies[1][0], indexing="ij")[0].add_(1)
    copies[2].unsafe_chunk(2)[0].mul_(3)
    return tuple(copies)


def without_grad(m, x):
    y = x * 2
    with torch.no_grad():
        z = y.sin()
    return (z + y,)


PROGRAMS = {
    "numbers": lambda m, x: (x + 1, x.long() * 2, x.long() * 2.0, x > 0, x * 1j),
    "non-finite": lambda m, x: (
        x.masked_fill(x > 0, -math.inf),
        x + math.nan,
        x.clamp(max=math.inf),
    ),
    "optional list": lambda m, x: (x[:, torch.tensor([2, 0])],),
    "several results": lambda m, x: (
        *x.max(1),
        x.split(1, 1)[2],
        torch.cat(x.unbind()),
    ),
    "tied": lambda m, x: (x * m.a + m.b,),
    "odd outputs": lambda m, x: (x, None, 3, (y := x.neg()), y),
    "keywords": lambda m, x: (
        torch.ones(2, dtype=torch.bfloat16, device="cpu"),
        x.t().contiguous(),
        x.div(2, rounding_mode="floor"),
    ),
    "cond": lambda m, x: (
        torch.cond(x.sum() > 0, lambda v: v.sin() * m.a, lambda v: v + 1, (x,)),
    ),
    "unknown operators": lambda m, x: (
        x.clone().digamma_(),
        *torch.frexp(x),
        torch.special.i0e(x),
    ),
    "buffer": lambda m, x: (x + m.count.add_(1),),
    "input write": lambda m, x: (x.mul_(2) + 1,),
    "view write": write_through_a_view,
    "no_grad": without_grad,
}


@pytest.mark.parametrize("decompose", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_round_trip(name, decompose):
    program = export(PROGRAMS[name])
    module = fx.load(program.run_decompositions() if decompose else program)
    merge_duplicates(module.main)
    eliminate_dead_code(module.main)
    module.main.verify()
    again, eager = fx.to_graph_module(pickle.loads(pickle.dumps(module))), Model(
        PROGRAMS[name]
    )
    for x in (X, -X):
        ours, theirs = x.clone(), x.clone()
        torch.testing.assert_close(
            (again(ours), ours), (eager(theirs), theirs), equal_nan=True
        )
    feed = X.numpy().copy()
    first, second = (run(module, {"inputs_0": feed}) for _ in range(2))
    assert (feed == X.numpy()).all() and repr(first) == repr(second)


def test_views_that_no_schema_marks_are_not_merged():
    module = fx.load(export(write_through_unmarked_views))
    merge_duplicates(module.main)
    torch.testing.assert_close(
        fx.to_graph_module(module)(X), write_through_unmarked_views(None, X)
    )


def test_calls_are_written_back_as_they_were():
    program = export(lambda m, x: (x.add(1, alpha=2).sum(0).softmax(0),))
    calls = [
        [
            (n.name, n.target, str(n.args), n.kwargs)
            for n in g.nodes
            if n.op == "call_function"
        ]
        for g in (program.graph, fx.to_graph_module(fx.load(program)).graph)
    ]
    assert calls[0] == calls[1]


def test_typed_fields():
    program = export(
        lambda m, x: ((x.view(x.shape[0], 1, 3) * 2 + m.a).to(torch.float16),),
        dynamic_shapes={"inputs": ({0: torch.export.Dim("n")},)},
    )
    module = fx.load(program)
    view = only(module, aten.ViewNode)
    assert (
        isinstance(view.size[0], NodeValue)
        and view.size[1:] == (1, 3)
        and view.size[0].has_one_use
    )
    assert view.result.dims == (module.placeholders[0].type.dims[0], 1, 3)
    assert only(module, aten.MulTensorNode).other.node.payload == 2
    assert only(module, aten.ToDtypeNode).dtype is ElemKind.FLOAT16
    weight = only(module, aten.AddTensorNode).other.node
    assert numpy.shares_memory(weight.payload, program.state_dict["a"].detach().numpy())
    assert [c.name for c in module.constants] == ["a", "count", "literal"]
    [value] = run(
        hook_node(module.main, view).function,
        {"inputs_0": numpy.ones((5, 3), "float32")},
    ).values()
    assert value.shape == (5, 1, 3)


def test_constant_arguments_keep_their_places():
    module = fx.load(export(lambda m, k, x, flag: (x * k,), 3, X, None))
    assert fx.to_graph_module(module)(3, X, None)[0].equal(X * 3)
    assert (
        next(iter(run(module, {"inputs_1": X}).values())).tolist() == (X * 3).tolist()
    )


def test_a_capture_holds_the_value_before_an_in_place_relu():
    f = fx.load(export(lambda m, x: ((x * 1).relu_(),))).main
    found = capture(f, {"inputs_0": X}, ["mul", "relu_"])
    assert found["mul"][0].tolist() == X.tolist() and found["relu_"][0].min() == 0


def test_an_opaque_write_is_ordered():
    module = fx.load(export(lambda m, x: (x.digamma_(), x + 1)[1:]))
    [opaque] = opaque_nodes(module)
    assert (opaque.domain, opaque.op, opaque.is_overwritten_input(0)) == (
        "aten",
        "digamma_",
        True,
    )


def test_a_new_graph_runs():
    module, f, x = start()
    w = module.create_constant("w", numpy.float32([1, 2, 3, 4]))
    total = f.add(aten.AddTensorNode(x, w, alpha=2))
    f.create_save(
        "y", f.add(aten.MulTensorNode(total, module.create_constant("half", 0.5)))
    )
    assert run(f, {"x": [0, 0, 0, 2]})["y"].tolist() == [1, 2, 3, 5]
    f.create_save("z", f.add(aten.ViewNode(x, size=[3], name="bad")))
    with pytest.raises(GraphError, match=r"PyTorch: shape.*%bad"):
        run(f, {"x": [0, 0, 0, 2]})


@pytest.mark.slow
def test_commands_on_pt2_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    dynamic = {"inputs": ({0: torch.export.Dim("n")},)}
    for name, k in (("a", 1), ("b", 2)):
        torch.export.save(
            export(
                lambda m, x, k=k: ((x.relu() * m.a + k).tanh(),), dynamic_shapes=dynamic
            ),
            f"{name}.pt2",
        )
    (tmp_path / "bad.pt2").write_bytes((tmp_path / "a.pt2").read_bytes()[:999])
    assert cli("show", "a.pt2") == cli("hook", "a.pt2", "mul", "-o", "cut.pt2") == 0
    assert (
        cli("hook", "a.pt2", "mul", "-o", "v.npz")
        == cli("compare", "a.pt2", "cut.pt2")
        == 0
    )
    assert (cli("compare", "a.pt2", "b.pt2"), cli("show", "bad.pt2")) == (1, 2)
    shown = capsys.readouterr()
    assert "1 MulTensor" in shown.out and "'add' differs first" in shown.out
    assert len(shown.err.splitlines()) == 1 and numpy.load("v.npz")["mul"].shape == (
        2,
        3,
    )
    assert torch.export.load("cut.pt2").module()(torch.ones(5, 3))[0].shape == (5, 3)
    assert (
        compare(fx.load("a.pt2"), copy.deepcopy(fx.load("a.pt2")), {"inputs_0": X})
        is None
    )


def test_the_shipped_definitions_are_the_scaffold(tmp_path):
    assert cli("scaffold", "aten", "-o", tmp_path) == 0
    fresh = contents(tmp_path)
    assert b"nodegen_ops.aten.helpers.provider." in fresh.pop("dialect.yaml")
    assert fresh.items() <= contents(ROOT / "node_defs/aten").items()
    assert (
        aten.AddInplaceTensorNode.definition.inputs[0].overwritten
        and aten.PrivateSoftmaxNode
    )
    assert aten.SplitTensorNode.definition.results[0].aliases == 0


def test_scaffolding_chosen_operators(build, tmp_path, capsys):
    assert (
        cli(
            "scaffold",
            "aten",
            "--ops",
            "frexp.Tensor,aten::digamma_",
            "special_i0e",
            "-o",
            tmp_path / "defs",
        )
        == 0
    )
    extra = build(tmp_path / "defs")
    assert not opaque_nodes(fx.load(export(PROGRAMS["unknown operators"]), [extra]))
    assert cli("scaffold", "aten", "--ops", "rellu", "-o", tmp_path / "defs") == 2
    assert "did you mean 'relu'" in capsys.readouterr().err
