"""Registered operators in models that train, are traced, and are loaded."""

import numpy
import onnx as reference
import pytest
import torch
from torch.export import Dim
from torch.testing import assert_close

from kit import ROOT, cli, nodegen, opaque_nodes, python
from nodegen import fx, onnx
from nodegen.execute import run
from nodegen.graph import GraphError
from nodegen.passes import eliminate_dead_code, lower
from partition_kit import stock_run

BATCH = ({0: Dim("batch", min=2)},)


class Model(torch.nn.Module):
    def __init__(self, code):
        super().__init__()
        self.linear, self.code = torch.nn.Linear(4, 4), code

    def forward(self, x):
        return self.code(self.linear(x))


def calls(graph_module):
    return [
        str(n.target) for n in graph_module.graph.nodes if "kernels" in str(n.target)
    ]


def expanding(ops):
    def code(x):
        mean, signs, doubled = ops.summary(ops.soft_clip(x, limit=0.7), axes=[1])
        rounded = ops.round(doubled, rounding="HalfUp", step=3)
        joined = ops.joined([rounded, x], [signs * x], axis=0)
        return ops.affine(joined, None, mean.sum()), ops.swish(ops.by_width(x))

    return Model(code).eval()


def by_reference(ops):
    def code(x):
        left, right = ops.halves(ops.cube(x))
        total = ops.product(left, right.exp()).clone()
        y, summed = ops.add_into(total[:, :1], x[:, 1:2])
        return ops.relu_into(total) + y + summed, ops.tiled(x, count=x.shape[0] + 1)

    return Model(code).requires_grad_(False)


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_a_model_trains(ops, backend):
    def losses(clip, cube):
        torch.manual_seed(0)
        model = Model(lambda x: cube(clip(x)))
        optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
        if backend:
            model = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
        for step in range(30):
            x = torch.randn(20 + step % 3, 4)
            loss = (model(x) - x.tanh()).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            yield loss.item()

    found = list(losses(ops.soft_clip, ops.cube))
    assert found[-1] < found[0] * 0.7
    assert_close(
        found,
        list(losses(lambda x: 1.5 * (x / 1.5).tanh(), lambda x: x**3)),
        atol=1e-5,
        rtol=1e-4,
    )


@pytest.mark.parametrize("make", [expanding, by_reference])
def test_compiling(ops, make):
    model, x = make(ops), torch.randn(3, 4)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    assert_close(compiled(x), model(x))


@pytest.mark.parametrize("make", [expanding, by_reference])
def test_a_program_loads_typed_and_gives_its_calls_back(ops, package, make):
    model, x = make(ops), torch.randn(7, 4)
    program = torch.export.export(model, (torch.randn(3, 4),), dynamic_shapes=BATCH)
    assert_close(program.module()(x), model(x))

    module = fx.load(program)
    assert all("kernels" not in node.domain for node in opaque_nodes(module))
    eliminate_dead_code(module)
    back = fx.to_graph_module(module)
    assert calls(back) == calls(program.graph_module)
    assert_close(back(x), model(x))
    outputs = run(module, {"x": x}).values()
    assert_close(tuple(map(torch.from_numpy, outputs)), model(x))


def test_a_loaded_node_has_its_members_and_a_new_one_is_called(ops, package):
    program = torch.export.export(expanding(ops), (torch.randn(3, 4),))
    f = fx.load(program).main
    node = next(n for n in f if isinstance(n, package.RoundNode))
    assert (node.rounding, node.shift, node.step) == (package.Rounding.HALF_UP, 0.1, 3)

    written = f.add(
        package.AddIntoNode(f.add(package.CubeNode(f.inputs[0])), f.inputs[0])
    )
    f.create_save("new", written.y)
    x = torch.randn(3, 4)
    assert_close(fx.to_graph_module(f)(x)[-1], x**3 + x)


def test_sizes_stay_open_unless_a_type_rests_on_them(ops):
    class Product(torch.nn.Module):
        def forward(self, a, b):
            return ops.product(a, b)

    shapes = [{0: Dim.AUTO, 1: Dim.AUTO}] * 2
    args = torch.ones(3, 3), torch.ones(3, 3)
    program = torch.export.export(Product(), args, dynamic_shapes=shapes)
    assert program.module()(torch.ones(5, 2), torch.ones(5, 2)).shape == (5, 2)


def test_a_size_that_depends_on_the_data_and_an_unknown_type(ops):
    x = torch.randn(3, 4)
    model = Model(lambda x: ops.cube(ops.positive(x)))
    assert_close(torch.export.export(model, (x * 2,)).module()(x), model(x))
    assert_close(ops.untyped(x), x + 1)
    with pytest.raises(GraphError, match="cannot be traced: the type of its result Y"):
        torch.export.export(Model(ops.untyped), (x,))


def test_a_side_effect_survives_compiling(ops, capsys):
    def code(x):
        ops.logged(x)
        return x + 1

    torch.compile(code, backend="aot_eager", fullgraph=True)(torch.ones(5))
    assert capsys.readouterr().out == "seen 5\n"


@pytest.mark.slow
def test_the_commands_open_and_write_a_program(ops, package, tmp_path):
    model, x = expanding(ops), torch.randn(3, 4)
    source, out = tmp_path / "model.pt2", tmp_path / "out.pt2"
    torch.export.save(torch.export.export(model, (x,)), source)
    shown = nodegen("show", source, "--dialect", package.__path__[0], check=True)
    assert "1 SoftClip" in shown.stdout
    assert cli("simplify", source, "-o", out, "--verify") == 0
    assert_close(torch.export.load(out).module()(x), model(x))


def to_onnx(model, path, **options):
    args = (torch.randn(3, 4),)
    torch.onnx.export(model, args, path, dynamic_shapes=BATCH, verbose=False, **options)


@pytest.mark.parametrize("is_exported_first", [False, True])
@pytest.mark.slow
def test_the_onnx_file_runs_on_a_stock_runtime(
    ops, package, tmp_path, is_exported_first
):
    source = model = expanding(ops)
    if is_exported_first:
        source = torch.export.export(model, (torch.randn(3, 4),), dynamic_shapes=BATCH)
    to_onnx(source, tmp_path / "model.onnx")

    module = onnx.load(tmp_path / "model.onnx", [package])
    own = [
        n.definition.name for n in module.main if n.definition.domain == "org.kernels"
    ]
    assert own == ["SoftClip", "Summary", "Round", "Joined", "Affine", "ByWidth"]
    onnx.save(module, tmp_path / "stock.onnx", functions=True)

    reference.checker.check_model(tmp_path / "stock.onnx", full_check=True)
    x = torch.randn(7, 4)
    found = stock_run(tmp_path / "stock.onnx", {"x": x.numpy()})
    for array, expected in zip(found.values(), model(x), strict=True):
        numpy.testing.assert_allclose(array, expected.detach(), atol=1e-5)


def test_a_reference_node_is_exported_but_gets_no_function(ops, package, tmp_path):
    model, x = Model(lambda x: ops.halves(ops.cube(x))[1]).eval(), torch.randn(5, 4)
    to_onnx(model, tmp_path / "model.onnx")
    module = onnx.load(tmp_path / "model.onnx", [package])
    [y] = run(module, {"x": x}).values()
    assert_close(torch.from_numpy(y), model(x))
    with pytest.warns(UserWarning, match="no `expand` to make one of: Cube, Halves"):
        onnx.save(module, tmp_path / "stock.onnx", functions=True)


def test_a_write_is_not_exported_to_onnx(ops, tmp_path):
    model = Model(ops.relu_into).requires_grad_(False).eval()
    with pytest.raises(Exception, match="overwrites an input, which ONNX cannot"):
        to_onnx(model, tmp_path / "model.onnx")


@pytest.mark.slow
def test_the_example(tmp_path):
    script = ROOT / "examples/torch_operator.py"
    assert len(script.read_text().splitlines()) < 60
    lines = python(script, cwd=tmp_path, check=True).stdout.splitlines()
    loss, difference = (float(line.split(": ")[1]) for line in (lines[0], lines[-1]))
    assert loss < 0.05
    assert difference < 1e-5


@pytest.mark.parametrize("how", ["eager", "compiled", "exported"])
def test_autocast_gives_an_operator_float32(ops, how):
    def code(x):
        with torch.autocast("cpu"):
            narrow = x @ torch.eye(4)
            ops.relu_into(written := narrow.detach().clone())
            return ops.soft_clip(ops.affine(narrow, x), limit=2.0), written

    model, x = Model(code), torch.randn(3, 4)
    hidden = model.linear(x)
    expected = 2 * (hidden.bfloat16() * hidden / 2).tanh(), hidden.bfloat16().relu()
    if how == "compiled":
        model = torch.compile(model, backend="aot_eager", fullgraph=True)
    elif how == "exported":
        model = torch.export.export(model, (x,)).module()
    found = model(x)
    assert_close(found, expected)
    found[0].sum().backward()


def test_a_loaded_program_has_the_opset_that_its_expansions_need(build):
    ops = fx.register(build("""
        dialect: {name: newer, uses: [onnx]}
        nodes:
          Norm: {inputs: [X, W], results: {Y: x.type}, expand: "onnx.RMSNormalization(x, w)"}
        """))
    model, x = Model(lambda x: ops.norm(x, x[0])), torch.randn(3, 4)
    module = fx.load(torch.export.export(model, (x,)))
    [y] = run(module, {"x": x}).values()
    assert_close(torch.from_numpy(y), model(x))


def test_a_node_in_onnxs_own_domain_is_exported(build, tmp_path):
    package = build("""
        dialect: {name: guest, domain: "", op_prefix: Guest_, uses: [onnx]}
        nodes:
          Twice: {inputs: [X], results: {Y: x.type}, expand: "onnx.Add(x, x)"}
        """)
    model, x = Model(fx.register(package).twice).eval(), torch.randn(5, 4)
    to_onnx(model, tmp_path / "model.onnx")
    module = onnx.load(tmp_path / "model.onnx", [package])
    assert any(isinstance(node, package.TwiceNode) for node in module.main)
    lower(module.main)
    onnx.save(module, tmp_path / "stock.onnx")
    [y] = stock_run(tmp_path / "stock.onnx", {"x": x.numpy()}).values()
    assert_close(torch.from_numpy(y), model(x))
