"""`extract` and `nodegen cut`."""

import computed_ops
import numpy
import onnx as reference
import pytest
import torch

from computed_kit import assert_same, numbers
from kit import cli, floats, start
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import GraphError, extract
from nodegen.passes import partition
from nodegen_ops import onnx as ops
from partition_kit import group, stock_run
from running_kit import loaded, proto, saved

MODEL = """g (float[n, 4] x, float[4] mask) => (float[n, 4] y)
    <float[4] w = {1, 2, 3, 4}, float[4] v = {4, 3, 2, 1}> {
    a = Mul(x, w)  b = Relu(a)  c = Add(b, mask)  y = Mul(c, v) }"""
FEEDS = {"x": numbers(3, 4), "mask": numbers(4)}


def names(items):
    return [item.name for item in items]


def test_two_halves_give_the_whole():
    f = loaded(MODEL)
    front, back = extract(f, [], ["b"]), extract(f, ["b"], ["y"])

    assert names(front.main.inputs) == ["x"]
    assert names(back.main.inputs) == ["b", "mask"]
    assert (names(front.constants), names(back.constants)) == (["w"], ["v"])
    assert front.main.outputs[0].type == back.main.inputs[0].type == floats("n", 4)
    middle = stock_run(onnx.to_proto(front), FEEDS)
    found = stock_run(onnx.to_proto(back), FEEDS | middle)
    assert_same(found, stock_run(proto(MODEL), FEEDS))
    assert onnx.to_proto(f) == proto(MODEL)
    assert len(f.module.functions) == 1


def test_ends_may_be_values_nodes_or_names():
    f = loaded(MODEL)
    a, c = f.value("a"), f.value("c")
    expected = str(extract(f, ["a"], ["c", "y"]))
    assert str(extract(f, a, [c, f.outputs[0]])) == expected
    assert str(extract(f.module, [a.node], [c.node.name, f.saves[0]])) == expected


def test_a_constant_may_become_an_input_and_an_input_an_output():
    part = extract(loaded(MODEL), ["w"], ["a", "x"])
    found = stock_run(onnx.to_proto(part), FEEDS | {"w": numpy.ones(4, "float32")})
    assert_same(found, {"a": FEEDS["x"], "x": FEEDS["x"]})


def test_one_result_of_a_node_is_given_while_another_is_computed():
    f = loaded("""g (float[4] x) => (float[2] y) {
        a, b = Split<num_outputs = 2>(x)  y = Sub(a, b) }""")
    feeds = {"x": numpy.float32([1, 2, 3, 4]), "a": numpy.float32([10, 10])}
    assert stock_run(onnx.to_proto(extract(f, "a")), feeds)["y"].tolist() == [7, 6]


def test_a_part_that_is_given_a_shape_promises_no_size():
    f = loaded("""g (float[n, 4] x) => (float[n, 4] y) {
        shape = Shape(x)  zeros = ConstantOfShape(shape)  y = Add(x, zeros) }""")
    part = extract(f, "shape", "zeros")
    assert onnx.load(onnx.to_proto(part)).main.saves[0].input.type == floats(None, None)


def test_the_types_are_those_after_an_edit():
    f = loaded(MODEL.replace("{\n", ", float[n, 4] c> {").replace("> ,", ","))
    f.value("x").set_type_unsafe(floats(5, 4))
    part = onnx.load(onnx.to_proto(extract(f, "a"))).main
    assert part.inputs[0].type == part.outputs[0].type == floats(5, 4)
    assert part.value("c").type == floats(5, 4)


BRANCHES = """g (float[4] x, bool c) => (float[4] y) { a = Neg(x)  y = If(c) <
    then_branch = t () => (float[4] inner) { inner = Abs(a) },
    else_branch = e () => (float[4] other) { other = Relu(a) }> }"""


def test_a_body_reads_the_new_input():
    part = extract(loaded(BRANCHES), "a")
    feeds = {"a": numbers(4), "c": numpy.array(True)}
    assert_same(stock_run(onnx.to_proto(part), feeds), {"y": abs(feeds["a"])})


def test_the_body_of_a_group_becomes_a_model():
    f = loaded(MODEL)
    [node] = partition(f, lambda node: True, group).groups
    found = stock_run(onnx.to_proto(extract(node.body)), FEEDS)
    assert_same(found, stock_run(proto(MODEL), FEEDS))


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        ([], ["yy"], "has no value or node 'yy'; did you mean 'y'"),
        (["inner"], None, "'inner' lies in a body of If"),
        ([], [], "needs at least one output"),
        ([3], None, "a value, a node or a name"),
        ([loaded(MODEL).value("x")], None, "is not in function 'g'"),
    ],
)
def test_bad_ends_are_refused(inputs, outputs, message):
    with pytest.raises(GraphError, match=message):
        extract(loaded(BRANCHES), inputs, outputs)


def test_a_cut_through_written_memory_is_refused():
    _, f, x = start(floats(2, 2))
    base = f.add(ops.NegNode(x, name="base"))
    view = f.add(computed_ops.TransposedNode(base, name="view"))
    f.add(computed_ops.ClearNode(base, name="clear"))
    f.create_save("y", f.add(ops.ExpNode(view)))
    with pytest.raises(GraphError, match="share memory that Clear 'clear' overwrites"):
        extract(f, "view")
    assert (run(extract(f, "base"), {"base": numbers(2, 2)})["y"] == 1).all()


def test_functions_and_weights_come_along_and_unneeded_nodes_do_not(tmp_path, capsys):
    model = proto("""g (float[n, 99] x) => (float[n, 99] y, float[n, 99] z) {
        a = Relu(x)  b = own.Twice(a)  y = MatMul(b, w)  z = own.Mystery(b, v) }
        <domain: "own", opset_import: ["": 21]> Twice (p) => (q) { q = Add(p, p) }""")
    weights = numbers(99, 99)
    for name in "wv":
        model.graph.initializer.append(reference.numpy_helper.from_array(weights, name))
    source, out = tmp_path / "model.onnx", tmp_path / "parts" / "part.onnx"
    reference.save(model, source, save_as_external_data=True, location="weights")
    out.parent.mkdir()

    assert cli("cut", source, "--from", "a", "--to", "y", "-o", out) == 0

    assert capsys.readouterr().out.splitlines()[1:] == [
        "input  a: float32[n, 99]",
        "output y: float32[n, 99]",
    ]
    reference.checker.check_model(out, full_check=True)
    assert out.stat().st_size < 1000
    a = numbers(2, 99)
    numpy.testing.assert_allclose(
        stock_run(out, {"a": a})["y"], 2 * a @ weights, atol=1e-4
    )


def test_the_command_names_a_mistake_and_spares_the_model(tmp_path, capsys):
    path = tmp_path / "model.onnx"
    saved(path, MODEL)
    assert cli("cut", path, "--from", "masks", "-o", tmp_path / "part.onnx") == 2
    assert "did you mean 'mask'" in capsys.readouterr().err
    assert cli("cut", path, "--to", "a", "-o", path) == 2
    assert reference.load(path) == proto(MODEL)


def test_a_pytorch_program_is_cut_in_two(tmp_path):
    layers = torch.nn.Linear(4, 3), torch.nn.ReLU(inplace=True), torch.nn.Linear(3, 2)
    model, shapes = torch.nn.Sequential(*layers), ({0: torch.export.Dim("n")},)
    program = torch.export.export(model, (torch.ones(3, 4),), dynamic_shapes=shapes)
    whole, front, back = (tmp_path / f"{n}.pt2" for n in ("whole", "front", "back"))
    torch.export.save(program, whole)

    assert cli("cut", whole, "--to", "linear", "-o", front) == 0
    assert cli("cut", whole, "--from", "linear", "-o", back) == 0

    x = torch.randn(5, 4)
    [middle] = torch.export.load(front).module()(x)
    assert middle.min() < 0
    [y] = torch.export.load(back).module()(middle.detach())
    torch.testing.assert_close(y, model(x))


class Skipping(torch.nn.Module):
    """Any cut leaves a second path from the input, whose sizes must fit the first's."""

    def forward(self, x):
        half = torch.nn.functional.avg_pool1d(x, 2)
        both = torch.cat([half.sin(), half], 1)
        return both.flatten().exp().view(x.shape[0], -1) + x.sum((1, 2))[:, None]


@pytest.fixture(scope="module")
def skipping(tmp_path_factory):
    path = tmp_path_factory.mktemp("skipping") / "whole.pt2"
    shapes = {0: torch.export.Dim("n", max=9), 2: torch.export.Dim.DYNAMIC}
    example = torch.ones(3, 2, 12)
    program = torch.export.export(Skipping(), (example,), dynamic_shapes=[shapes])
    torch.export.save(program, path)
    return path


@pytest.mark.parametrize("name", ["sin", "cat", "exp", "view"])
def test_a_new_input_shares_its_dims_with_the_old_ones(skipping, name, tmp_path):
    front, back = tmp_path / "front.pt2", tmp_path / "back.pt2"
    assert cli("cut", skipping, "--to", name, "-o", front) == 0
    assert cli("cut", skipping, "--from", name, "-o", back) == 0

    x = torch.randn(5, 2, 19)
    [middle] = torch.export.load(front).module()(x)
    [y] = torch.export.load(back).module()(middle, x)
    torch.testing.assert_close(y, Skipping()(x))


def test_a_part_keeps_the_ranges_of_its_own_dims(skipping, tmp_path):
    path = tmp_path / "part.pt2"
    assert cli("cut", skipping, "--from", "sum_1", "--to", "unsqueeze", "-o", path) == 0

    part = torch.export.load(path)
    assert [bounds.upper for bounds in part.range_constraints.values()] == [9]
    with pytest.raises(AssertionError, match="<= 9"):
        part.module()(torch.ones(10))
