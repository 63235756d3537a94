"""A loaded program keeps its state, effects, `meta`, signature and memory layout."""

import collections
import dataclasses
import pickle

import numpy
import pytest
import torch
from torch.export import Dim

from kit import cli
from nodegen import fx
from nodegen.execute import _torch, capture, run
from nodegen.fx._tensors import DTYPES
from nodegen.graph import ElemKind, GraphError, OpaqueNode, TensorType, hook_node
from nodegen.graph.queries import dtype_of
from nodegen.passes import eliminate_dead_code, merge_duplicates
from nodegen_ops import aten

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
X = torch.arange(6.0).reshape(2, 3)
LOG = []


@torch.library.custom_op("fidelity::log", mutates_args=())
def log(x: torch.Tensor) -> torch.Tensor:
    LOG.append(x.sum().item())
    return x.clone()


log.register_fake(torch.empty_like)
log.register_effect(torch._library.effects.EffectType.ORDERED)


class Model(torch.nn.Module):
    def __init__(self, function, **buffers):
        super().__init__()
        self.function = function
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor)

    def forward(self, x, y=None):
        return self.function(self, x, y)


def export(function, *inputs, **buffers):
    return torch.export.export(Model(function, **buffers), inputs or (X.clone(),))


def optimised(program):
    module = fx.load(program)
    merge_duplicates(module.main)
    eliminate_dead_code(module.main)
    return pickle.loads(pickle.dumps(module))


def saved(function, folder):
    _torch.save(function, folder / "out.pt2", dict)
    return torch.export.load(folder / "out.pt2")


def only_output(function, **feeds):
    [output] = run(function, feeds).values()
    return output


def views_of_a_tensor():
    whole = torch.zeros(4)
    return {"a": whole[:3], "b": whole[1:]}


def views_of_an_array():
    whole = numpy.zeros(4, "float32")
    return {"a": torch.from_numpy(whole[:3]), "b": torch.from_numpy(whole[1:])}


def conjugates():
    a = torch.tensor([1j, 2j, 3j])
    return {"a": a, "b": a.conj()}


def a_negated_view():
    whole = torch.tensor([1j, 2j, 3j])
    return {"a": whole.imag, "b": whole.conj().imag}


def read_write_read(m, x, y):
    before = x + m.b
    m.a.add_(1)
    return before, x + m.b


@pytest.mark.parametrize(
    "buffers", [views_of_a_tensor, views_of_an_array, conjugates, a_negated_view]
)
def test_a_write_reaches_the_buffers_that_overlap(buffers):
    module = optimised(export(read_write_read, **buffers()))
    again, eager = fx.to_graph_module(module), Model(read_write_read, **buffers())
    torch.testing.assert_close([again(X), again(X)], [eager(X), eager(X)])
    hooked = hook_node(module.main, module.main.saves[1].input.node).function
    expected = Model(read_write_read, **buffers())(X)[1]
    assert only_output(hooked, x=X).tolist() == expected.tolist()


def test_overlapping_buffers_still_overlap_in_a_file(tmp_path):
    program = export(read_write_read, **views_of_a_tensor())
    again = saved(fx.load(program).main, tmp_path).module()
    eager = Model(read_write_read, **views_of_a_tensor())
    torch.testing.assert_close([again(X), again(X)], [eager(X), eager(X)])


def test_inputs_that_overlap_see_each_others_writes():
    def function(m, x, y):
        before = y * 2
        x.add_(1)
        return y * 2 - before

    example, feed = torch.zeros(3), numpy.zeros(3, "float32")
    module = optimised(export(function, example[:2], example[1:]))
    assert only_output(module, x=feed[:2], y=feed[1:]).tolist() == [2, 0]
    assert not feed.any()


def test_the_mutations_of_a_functional_graph_happen_at_once(tmp_path):
    def swap(m, x, y):
        old = m.x.clone()
        m.x.copy_(m.b + x)
        m.b.copy_(old)
        return (old,)

    def buffers():
        return {"x": torch.zeros(3), "b": torch.ones(3)}

    program = export(swap, X[1], **buffers()).run_decompositions()
    # A functional graph needs none of its copies.
    with program.graph_module._set_replace_hook(
        program.graph_signature.get_replace_hook()
    ):
        for node in list(program.graph.nodes):
            if node.name.startswith(("clone", "copy")):
                node.replace_all_uses_with(node.args[-1])
    in_a_file = saved(fx.load(program).main, tmp_path)
    assert set(in_a_file.graph_signature.buffers_to_mutate.values()) == {"x", "b"}
    again = fx.to_graph_module(optimised(program))
    assert set(again.state_dict()) == {"x", "b"}
    for module in (again, in_a_file.module()):
        eager = Model(swap, **buffers())
        for _ in range(3):
            torch.testing.assert_close(module(X[1]), eager(X[1]))


def test_weights_may_be_named_like_the_parts_of_a_graph_module():
    def function(m, x, y):
        x = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))
        return (m.graph(m.body(x)) + m.code,)

    model = Model(function, code=torch.ones(3))
    model.body, model.graph = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3)
    again = fx.to_graph_module(fx.load(torch.export.export(model, (X,))))
    torch.testing.assert_close(again(X), model(X))
    assert "body.weight" in again.state_dict()


@torch.compiler.nested_compile_region
def region(x):
    return log(x) + 1


def test_effects_keep_their_order_without_tokens(capfd, tmp_path):
    def function(m, x, y):
        log(x)
        torch._higher_order_ops.print("sum {total}", total=x.sum())
        return (log(region(x * 2)),)

    program = torch.export.export(Model(function), (X,), strict=True)
    module = fx.load(program.run_decompositions())
    eliminate_dead_code(module.main)
    assert [p.name for p in module.main.inputs] == ["x"]
    for again in (fx.to_graph_module(module), saved(module.main, tmp_path).module()):
        LOG.clear()
        torch.testing.assert_close(again(X), (X * 2 + 1,))
        assert LOG == [15, 30, 36]
        assert capfd.readouterr().out == "sum 15.0\n"


def test_an_opaque_write_that_no_schema_declares_is_ordered():
    def function(m, x, y):
        before = m.mean * 2
        torch.batch_norm_update_stats(x, m.mean, m.var, 1.0)
        return m.mean * 2 - before

    program = export(function, mean=torch.zeros(3), var=torch.ones(3))
    assert only_output(optimised(program), x=X).tolist() == [3, 5, 7]


def test_a_scaffold_has_the_aliases_that_no_schema_declares(build, tmp_path):
    assert cli("scaffold", "aten", "--ops", "atleast_2d", "-o", tmp_path / "defs") == 0
    ops = build(tmp_path / "defs")
    assert ops.Atleast2dNode.definition.results[0].aliases == 0


def metas(graph_module):
    return [
        node.meta
        for owner in graph_module.modules()
        for node in owner.graph.nodes
        if node.op in ("placeholder", "call_function")
    ]


def branching(m, x, y):
    top = x.sum(0, keepdim=True).max(0).values
    return (torch.cond(x.sum() > 0, torch.sin, torch.cos, (x.sum(0) + top,)),)


def test_meta_survives_in_every_kind_of_node():
    program = export(branching)
    program.graph.eliminate_dead_code()
    for meta in metas(program.graph_module):
        meta["custom"] = {"mark": id(meta), "unpicklable": lambda: None}
    module = fx.load(program)
    pairs = zip(
        metas(program.graph_module),
        metas(fx.to_graph_module(module.clone())),
        strict=True,
    )
    for before, after in pairs:
        assert after.keys() == before.keys()
        assert after["val"] is before["val"]
        assert after["custom"] == before["custom"]
        assert after["custom"] is not before["custom"]
    restored = metas(fx.to_graph_module(pickle.loads(pickle.dumps(module))))
    assert [m.get("stack_trace") for m in restored] == [
        m.get("stack_trace") for m in metas(program.graph_module)
    ]


def test_example_values_follow_an_edit_into_bodies(tmp_path):
    module = fx.load(export(branching))
    module.main.node("sum_3").dtype = ElemKind.FLOAT64
    again = fx.to_graph_module(module)
    nodes = {node.name: node for node in again.graph.nodes}
    assert nodes["sum_1"].meta["val"].dtype is torch.float32
    assert nodes["cond"].meta["val"][0].dtype is torch.float64
    assert "tensor_meta" not in nodes["add"].meta
    for body in again.children():
        assert {meta["val"].dtype for meta in metas(body)} == {torch.float64}
    torch.testing.assert_close(saved(module.main, tmp_path).module()(X), again(X))


def test_an_input_of_another_type_leaves_no_old_example_values():
    module = fx.load(export(lambda m, x, y: x.relu() + 1))
    module.main.inputs[0].result.set_type_unsafe(TensorType(ElemKind.INT32, (5,)))
    assert not [meta for meta in metas(fx.to_graph_module(module)) if "val" in meta]


def test_a_size_that_depends_on_data_survives_an_edit(tmp_path):
    module = fx.load(export(lambda m, x, y: x.sum(0).nonzero().sum(1)))
    module.main.node("sum_1").dim = [1]
    assert saved(module.main, tmp_path).module()(X).tolist() == [0, 1]


Pair = collections.namedtuple("Pair", "low high")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="fidelity.Pair")


@dataclasses.dataclass
class Result:
    pair: Pair
    extra: dict


torch.export.register_dataclass(Result, serialized_type_name="fidelity.Result")


class Rich(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.unused = torch.nn.Linear(3, 3), torch.nn.Linear(1, 1)
        self.tied = self.linear.weight
        self.linear.bias.requires_grad_(False)
        self.register_buffer("calls", torch.zeros(1))
        self.register_buffer("scale", torch.full((3,), 2.0), persistent=False)
        self.shift = torch.ones(3)

    def forward(self, input, nested, times, *, mask):
        self.calls.add_(1)
        hidden = self.linear(input.relu()) * self.scale + self.shift + self.calls
        masked = nested["a"][0] * mask
        return Result(Pair(hidden, masked * times), {"none": None, "n": input.shape[0]})


def rich_arguments(batch):
    nested = {"a": [torch.ones(2 * batch)], "b": torch.ones(1)}
    return (torch.ones(3, batch).t(), nested, 3), {"mask": torch.ones(2 * batch)}


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    batch = Dim("batch", min=2, max=8)
    shapes = [{0: batch}, {"a": [{0: 2 * batch}], "b": None}, None, {0: 2 * batch}]
    program = torch.export.export(Rich(), *rich_arguments(4), dynamic_shapes=shapes)
    path = tmp_path_factory.mktemp("rich") / "rich.pt2"
    torch.export.save(program, path)
    return path


def described(program):
    tensors = program.state_dict | program.constants
    return (
        program.call_spec,
        sorted(map(str, program.graph_signature.input_specs)),
        program.range_constraints,
        {name: (type(t), t.requires_grad) for name, t in tensors.items()},
        program.example_inputs[0][0].stride(),
        [(n.name, n.meta.get("stack_trace")) for n in program.graph.nodes][-7:],
    )


def test_rewrite_keeps_how_a_program_is_called(rich, tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/rules.yaml").write_text(
        "dialect: {uses: [aten]}\n"
        "rules: {ToAbs: {match: aten.Relu(x), replace: aten.Abs(x)}}"
    )
    out = tmp_path / "out.pt2"
    assert cli("rewrite", rich, "--rules", tmp_path / "rules", "-o", out) == 0
    before, after = torch.export.load(rich), torch.export.load(out)
    assert described(after) == described(before)
    assert after.graph.find_nodes(op="call_function", target=torch.ops.aten.abs.default)
    torch.export.unflatten(after)
    old, new = before.module(), after.module()
    for batch in (2, 7):
        args, kwargs = rich_arguments(batch)
        got, expected = new(*args, **kwargs), old(*args, **kwargs)
        assert type(got.pair) is Pair
        assert got.extra == {"none": None, "n": batch}
        torch.testing.assert_close(got.pair, expected.pair)
    args, kwargs = rich_arguments(9)
    with pytest.raises(AssertionError, match="<= 8"):
        new(*args, **kwargs)


def test_a_hook_takes_the_arguments_that_it_reads(rich, tmp_path):
    assert cli("hook", rich, "mul_1", "-o", tmp_path / "cut.pt2") == 0
    cut = torch.export.load(tmp_path / "cut.pt2")
    (_, nested, _), kwargs = rich_arguments(3)
    assert cut.module()(nested, **kwargs)[0].tolist() == [1] * 6
    assert not cut.state_dict


def test_another_value_for_a_constant_argument_is_refused():
    module = fx.load(export(lambda m, x, y: x * y, X, 3))
    assert only_output(module, x=X, y=3).tolist() == (X * 3).tolist()
    with pytest.raises(GraphError, match="exported only for y == 3"):
        run(module, {"x": X, "y": 4})


def test_a_function_without_example_values_is_saved_from_feeds(tmp_path):
    model = Model(lambda m, x, y: x + m.a, a=torch.ones(3))
    program = torch.export.export(model, (X,), dynamic_shapes=[{0: Dim("n")}])
    _torch.save(optimised(program).main, tmp_path / "a.pt2", lambda: {"x": X.numpy()})
    [got] = torch.export.load(tmp_path / "a.pt2").module()(torch.ones(5, 3))
    assert got.tolist() == [[2] * 3] * 5


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda x: aten.ViewNode(x, size=[5], name="bad"), "refuses 'bad'.*invalid"),
        (
            lambda x: OpaqueNode(
                "torch.relu", [x], domain="python", result_types=[x.type]
            ),
            "relu",
        ),
    ],
)
def test_what_pytorch_cannot_hold_is_refused(make, reason, tmp_path, capfd):
    f = fx.load(export(lambda m, x, y: x + 1)).main
    f.create_save("z", f.add(make(f.inputs[0].result)))
    (tmp_path / "out.pt2").write_text("earlier")
    with pytest.raises(GraphError, match=f"cannot save.*{reason}"):
        saved(f, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    assert not capfd.readouterr().err


def test_a_file_that_would_not_load_is_not_written(tmp_path):
    program = export(lambda m, x, y: (x + 1,))
    program._example_inputs = ((X, X, X), {})
    with pytest.raises(GraphError, match="would not load again"):
        saved(fx.load(program).main, tmp_path)
    assert not list(tmp_path.iterdir())


CUBE = torch.arange(24.0).reshape(1, 2, 3, 4)
LAYOUTS = {
    "channels last": CUBE.contiguous(memory_format=torch.channels_last),
    "transposed": CUBE.mT,
    "with gaps": CUBE[..., 1::2],
    "expanded": CUBE[..., :1].expand(1, 2, 3, 4),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_feed_keeps_its_layout(layout):
    x = LAYOUTS[layout]
    f = fx.load(export(lambda m, x, y: x.as_strided([5], [1]) * 1, x)).main
    read_only = x.numpy()
    read_only.flags.writeable = False
    expected = x.as_strided([5], [1]).tolist()
    assert only_output(f, x=x).tolist() == expected
    assert capture(f, {"x": read_only}, "mul")["mul"][0].tolist() == expected


@pytest.mark.parametrize("decompose", [False, True])
@pytest.mark.parametrize(
    "example", [X, X.t().contiguous().t()], ids=["rows", "columns"]
)
def test_a_feed_may_lie_otherwise_than_the_example(example, decompose):
    def function(m, x, y):
        return (
            x.contiguous().view(-1) + x.t().contiguous().view(-1) + x.diagonal().sum()
        )

    program = export(function, example)
    module = fx.load(program.run_decompositions() if decompose else program)
    array = X.numpy()
    for feed in (
        array,
        numpy.asfortranarray(array),
        array[::-1, ::-1],
        numpy.broadcast_to(array[1], (2, 3)),
    ):
        expected = function(None, torch.tensor(feed.tolist()), None)
        assert only_output(module, x=feed).tolist() == expected.tolist()


def test_an_expanded_feed_may_be_written_to():
    module = fx.load(export(lambda m, x, y: x.add_(1)))
    feed = numpy.broadcast_to(numpy.float32(1), (2, 3))
    assert only_output(module, x=feed).tolist() == [[2] * 3] * 2


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "uint16", "complex128", "bool"]
)
def test_element_kinds_go_in_and_come_out_as_their_numbers(name):
    kind = ElemKind(name)
    x = torch.tensor([0, 1]).to(DTYPES[kind])
    f = fx.load(export(lambda m, x, y: x.to(torch.complex64), x)).main
    unknown = f.outputs[0].type
    pieces = OpaqueNode("unbind.int", f.inputs, domain="aten", result_types=[unknown])
    f.create_save("pieces", f.add(pieces))
    weighted = fx.load(export(lambda m, x, y: m.a.to(torch.complex64), a=x))
    assert only_output(pickle.loads(pickle.dumps(weighted)), x=X).tolist() == [0, 1]
    for feed in (x, pickle.loads(pickle.dumps(numpy.array([0, 1], dtype_of(kind))))):
        wide, items = run(f, {"x": feed}).values()
        assert wide.tolist() == [0, 1]
        assert [(a.dtype, a.item()) for a in items] == [
            (dtype_of(kind), n) for n in (0, 1)
        ]


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_half_precision_complex_numbers_go_in_and_come_out():
    x = torch.tensor([1 + 2j]).to(torch.complex32)
    module = fx.load(export(lambda m, x, y: x.conj(), x))
    assert only_output(module, x=x).tolist() == [1 - 2j]
