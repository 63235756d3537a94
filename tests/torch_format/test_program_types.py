"""The types of a loaded program, through edits, against what PyTorch computes."""

import importlib

import numpy
import pytest
import torch

from kit import floats
from nodegen import Builder, fx
from nodegen.execute import _torch, capture, run
from nodegen.graph import SaveNode, VerificationError, nested_functions
from nodegen.graph._inference import _derive
from nodegen.graph.helpers import shape_value, tensor, unknown
from nodegen.passes import apply_rules
from nodegen_ops import aten
from torch_models import MODELS, exported

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

AUTO = torch.export.Dim.AUTO


class Model(torch.nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step = step

    def forward(self, x):
        return self.step(x)


def load(step, *shape, dynamic=()):
    shapes = [dict.fromkeys(dynamic, AUTO)]
    program = torch.export.export(
        Model(step), (torch.ones(shape),), dynamic_shapes=shapes
    )
    return fx.load(program).main


def results(function):
    return [value for node in function for value in node.results if value]


def forget_types(function):
    for inner in nested_functions(function):
        for value in results(inner):
            value.set_type_unsafe(unknown())


def retype(function, type):
    function.inputs[0].result.set_type_unsafe(type)


def open_values(function, x):
    """Holds each type against a run on `x`, and gives the values with an unknown dim."""
    [input] = function.inputs
    sizes = dict(zip(map(str, input.type.dims), x.shape, strict=True))
    nodes = [n.name for n in function if n.results and not isinstance(n, SaveNode)]
    found = capture(function, {input.name: x.numpy()}, nodes)
    left = []
    for value in results(function):
        array, type = numpy.asarray(found[value.node.name][value.index]), value.type
        assert type.elem_kind is None or type.elem_kind.value == array.dtype.name
        claims = list(zip(shape_value(value) or (), array.flat, strict=False))
        if type.dims is not None:
            claims += zip(type.dims, array.shape, strict=True)
        for dim, size in claims:
            assert dim is None or eval(str(dim), {}, sizes) == size, value
        if type.dims is None or None in type.dims:
            left.append(value.name)
    function.verify()
    return left


def assert_examples_fit(graph_module, x):
    """Each example value that is left has the shape that a run gives."""

    class Check(torch.fx.Interpreter):
        def run_node(self, node):
            value, example = super().run_node(node), node.meta.get("val")
            if torch.is_tensor(example):
                assert (example.shape, example.dtype) == (value.shape, value.dtype)
            return value

    Check(graph_module).run(x)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_an_architecture_without_its_types(name):
    _, program, example = exported(name, small=True)
    function = fx.load(program).main
    forget_types(function)
    for batch in (1, 3):
        assert open_values(function, example(batch)) == []


@pytest.mark.slow
def test_an_image_model_with_every_dim_named():
    _, program, _ = exported("resnet50", small=True)
    function = fx.load(program).main
    retype(function, floats("n", 3, "h", "w"))
    for shape in [(1, 3, 33, 20), (2, 3, 9, 64)]:
        assert open_values(function, torch.ones(shape)) == []
    assert function.node("conv2d").result.dims == ("n", 4, "(h + 1)//2", "(w + 1)//2")


def test_an_unedited_program_derives_nothing(monkeypatch, tmp_path):
    program = torch.export.export(Model(branch), (torch.ones(2, 3),))
    made = []
    monkeypatch.setattr(_derive, "derive_types", lambda *args: made.append(args))
    function = fx.load(program).main
    fx.to_graph_module(function)
    _torch.save(function, tmp_path / "same.pt2", dict)
    assert not made


def sizes(x):
    rows, columns = x.shape
    flat = x.reshape(rows * columns) + torch.arange(rows * columns)
    return flat.expand(rows + 1, -1), x[:, : (columns + 1) // 2], x * columns


def test_arithmetic_on_sizes():
    function = load(sizes, 4, 6, dynamic=(0, 1))
    retype(function, floats("r", "c"))
    assert [output.type.dims for output in function.outputs] == [
        ("r + 1", "c*r"),
        ("r", "(c + 1)//2"),
        ("r", "c"),
    ]
    for shape in [(1, 3), (3, 5)]:
        assert open_values(function, torch.ones(shape)) == []
    retype(function, floats(2, 7))
    assert function.outputs[0].type == floats(3, 14)


def test_loaded_dims_are_spelt_as_derived_ones():
    function = load(lambda x: torch.outer(x, x).flatten()[::2], 5, dynamic=(0,))
    [n] = function.inputs[0].type.dims
    assert function.outputs[0].type.dims == (f"({n}*{n} + 1)//2",)


def test_a_member_and_an_operand(tmp_path):
    function = load(lambda x: (x.sum(0) + 1, x.t())[0].relu(), 2, 3)
    total, x = function.node("sum_1"), torch.ones(2, 3)
    total.dim = [1]
    assert function.outputs[0].type == floats(2)
    assert_examples_fit(fx.to_graph_module(function), x)
    function.node("add").set_input(1, function.inputs[0])
    assert function.outputs[0].type.dims is None
    with pytest.raises(VerificationError, match="add"):
        function.verify()
    total.keepdim = True
    assert function.outputs[0].type == floats(2, 3)
    assert open_values(function, x) == []
    assert_examples_fit(fx.to_graph_module(function), x)
    _torch.save(function, tmp_path / "edited.pt2", dict)
    assert fx.load(tmp_path / "edited.pt2").main.outputs[0].type == floats(2, 3)


@pytest.mark.parametrize("rows", [5, "n"])
def test_a_new_input_type_is_run_and_saved(rows, tmp_path):
    function = load(lambda x: torch.cat([x, x]).relu(), 2, 3)
    retype(function, tensor("float64", [rows, 3]))
    x = torch.ones(5, 3, dtype=torch.float64)
    assert open_values(function, x) == []
    assert_examples_fit(fx.to_graph_module(function), x)
    [y] = run(function, {"x": x.numpy()}).values()
    _torch.save(function, tmp_path / "new.pt2", lambda: {"x": x.numpy()})
    program = torch.export.load(tmp_path / "new.pt2")
    assert numpy.array_equal(program.module()(x), y)
    assert program.example_inputs[0][0].shape == x.shape
    if rows == "n":
        assert program.module()(x[:3]).shape == (6, 3)


RULES = """
dialect: {name: spelt_out, uses: [aten]}
rules:
  Silu: {match: aten.Silu(x), replace: "aten.MulTensor(x, aten.Sigmoid(x))"}
"""


def test_the_nodes_of_a_rule(tmp_path, monkeypatch):
    (tmp_path / "nodes.yaml").write_text(RULES)
    Builder().load(tmp_path / "nodes.yaml").write(tmp_path / "spelt_out")
    monkeypatch.syspath_prepend(tmp_path)
    function = load(lambda x: torch.nn.functional.silu(x).t(), 4, 3, dynamic=(0,))
    apply_rules(function, importlib.import_module("spelt_out"))
    assert any(isinstance(node, aten.SigmoidNode) for node in function)
    assert open_values(function, torch.ones(5, 3)) == []
    retype(function, floats(2, "m"))
    assert open_values(function, torch.ones(2, 7)) == []


def branch(x):
    return torch.cond(x.sum() > 0, lambda x: x.sin().t(), lambda x: x.t() + 1, (x,))


def loop(x):
    start = torch.zeros((), dtype=torch.int64), x * 2
    step = lambda i, y: (i + 1, y + x.sum(0))  # noqa: E731
    return torch.while_loop(lambda i, y: i < 3, step, start)[1]


def mapped(x):
    return torch._higher_order_ops.map(lambda row: torch.cat([row, row]), x)


def frozen(x):
    with torch.no_grad():
        y = x.t()
    return y + 1


@pytest.mark.parametrize(
    ("step", "dims"),
    [(branch, (5, "n")), (loop, ("n", 5)), (mapped, ("n", 10)), (frozen, (5, "n"))],
)
def test_types_follow_into_bodies(step, dims):
    function = load(step, 2, 3)
    retype(function, floats("n", 5))
    assert function.outputs[0].type == floats(*dims)
    bodies = nested_functions(function)[1:]
    inner = [value.dims for body in bodies for value in results(body)]
    assert inner
    assert all(dim in ("n", 5, 10) for dims in inner for dim in dims)
    assert open_values(function, torch.ones(4, 5)) == []


def test_an_edit_in_a_branch():
    function = load(branch, 2, 3)
    body = function.node("cond").bodies[0]
    [save] = body.saves
    longer = body.add(aten.CatNode([save.input, save.input]), before=save)
    save.input.type_unsafe_replace_all_uses_with(longer)
    assert function.outputs[0].type == floats(None, 2)
    for sign in (1, -1):
        open_values(function, sign * torch.ones(2, 3))


def test_a_loop_that_changes_what_it_carries_is_a_misfit():
    function = load(loop, 2, 3)
    body = function.node("while_loop").bodies[1]
    save = body.saves[1]
    longer = body.add(aten.CatNode([save.input, save.input]), before=save)
    save.input.type_unsafe_replace_all_uses_with(longer)
    with pytest.raises(VerificationError, match=r"carries a float32\[2, 3\]"):
        function.verify()


def writes(x):
    y = x.clone()
    y[0].add_(1)
    y.mul_(2).unsqueeze_(0)
    return y + 1, x.nonzero().t()


def test_beside_writes_and_sizes_from_data():
    function = load(writes, 2, 3)
    retype(function, floats(4, "n"))
    assert function.outputs[0].type == floats(1, 4, "n")
    assert open_values(function, torch.ones(4, 5)) == ["nonzero", "t"]


def second_name(x):
    y = x + 1
    same, flat = torch.nn.functional.dropout(y, training=False), y.view(6)
    y.t_()
    return same * 2, same, y * 2, flat * 2


def second_name_in_a_body(x):
    y = x + 1
    same, flat = torch.nn.functional.dropout(y, training=False), y.view(6)
    with torch.no_grad():
        y.t_()
    return same * 2, same, y * 2, flat * 2


@pytest.mark.parametrize("step", [second_name, second_name_in_a_body])
def test_a_tensor_that_was_reshaped_under_another_name_gets_no_wrong_dim(
    step, tmp_path
):
    function, x = load(step, 2, 3), torch.arange(6.0).view(2, 3)
    dims = [output.type.dims for output in function.outputs]
    assert dims == [None, None, (3, 2), (6,)]
    function.verify()
    fx.save(function, tmp_path / "model.pt2")
    for each in function, fx.load(tmp_path / "model.pt2").main:
        outputs = run(each, {"x": x.numpy()}).values()
        assert [y.tolist() for y in outputs] == [y.tolist() for y in step(x)]


def lowered(x):
    with torch.autocast("cpu", torch.bfloat16):
        return x @ x.t()


def test_a_body_with_autocast_gets_no_wrong_kind():
    function = load(lowered, 2, 3)
    assert function.outputs[0].type == tensor("bfloat16", [2, 2])
    retype(function, floats(4, 3))
    open_values(function, torch.ones(4, 3))
