"""Groups: how they are chosen, typed, saved, run and undone."""

import pickle

import computed_ops
import numpy
import onnx as reference
import pytest
import target_ops
import torch

from computed_kit import assert_same, numbers
from kit import floats, start
from nodegen import fx, onnx
from nodegen.execute import run
from nodegen.graph import GraphError, Module, OpaqueNode, SaveNode, helpers
from nodegen.passes import (
    eliminate_dead_code,
    fold_constants,
    inline,
    insert,
    lower,
    merge_duplicates,
    partition,
    replace,
    simplify,
)
from nodegen_ops import aten
from nodegen_ops import onnx as ops
from partition_kit import bare, group, stock_run, structure, untyped
from running_kit import loaded, proto

LAYERS = """g (float[n, 4] x) => (float[n, 4] y) <float[4] w = {1, 2, 3, 4}> {
    a = Mul(x, w)  b = Relu(a)  c = Softmax(b)  d = Add(c, a)  y = Tanh(d) }"""
RESHAPES = """g (float[n, 4] x, float[p, q] like) => (float[?, ?] y) {
    shape = Shape(like)  a = Softmax(x)  b = Reshape<allowzero = 1>(a, shape)  y = Relu(b) }"""


def all_but(*ops):
    return lambda node: node.definition.op not in ops


def op_names(function):
    return [n.definition.op for n in function if not isinstance(n, SaveNode)]


def test_the_report_has_the_groups_and_what_is_left():
    f = loaded(LAYERS)
    report = partition(f, all_but("Softmax"), group)

    first, second = report.groups
    assert op_names(f) == ["Group", "Softmax", "Group"]
    assert op_names(first.body) == ["Mul", "Relu"]
    assert [arg.name for arg in second.args] == ["c", "a"]
    assert report.left == {ops.Kind.SOFTMAX: [f.value("c").node]}
    assert (
        str(report) == "group0: 1 Mul, 1 Relu\ngroup1: 1 Add, 1 Tanh\nleft: 1 Softmax"
    )


def test_nothing_supported_changes_no_byte():
    f = loaded(LAYERS)
    assert partition(f, lambda node: False, group).groups == []
    assert onnx.to_proto(f) == proto(LAYERS)


def test_a_body_still_sees_its_constants():
    module, f, x = start()
    w = module.create_constant("w", numpy.ones(4, "float32"))
    f.create_save("y", f.add(target_ops.ScaleNode(x, w)))
    [node] = partition(f, all_but(), group).groups
    assert node.args == (x.result,)
    f.verify()


def test_what_prepares_a_weight_goes_with_its_reader():
    f = loaded("""g (float[4] x) => (float[4] y) <float[4] w = {1, 2, 3, 4}> {
        n = Neg(w)  m = Abs(n)  a = Relu(x)  b = Softmax(a)  y = Mul(b, m) }""")
    first, second = partition(f, all_but("Softmax"), group).groups
    assert op_names(first.body) == ["Relu"]
    assert op_names(second.body) == ["Neg", "Abs", "Mul"]


def test_side_effects_keep_their_order():
    _, f, x = start()
    for name in ("first", "second", "third"):
        f.add(OpaqueNode("Print", [x], name=name))
    report = partition(f, lambda node: node.name != "second", group)
    assert [node.name for node in f] == ["group0", "second", "group1"]
    assert eliminate_dead_code(f) == 0
    assert [group.results for group in report.groups] == [(), ()]
    lower(f)
    assert [node.name for node in f] == ["first", "second", "third"]


def test_a_write_to_an_outer_value_stays_in_sight():
    _, f, x = start()
    a = f.add(ops.NegNode(x))
    before = f.add(ops.ReluNode(a))
    f.add(computed_ops.ClearNode(a))
    f.create_save("y", f.add(ops.SubNode(before, f.add(ops.ReluNode(a)))))
    feeds = {"x": numbers(4)}
    expected = run(f, feeds)

    partition(f, lambda node: node.definition.op == "Clear", group)
    assert eliminate_dead_code(f) == merge_duplicates(f) == 0
    assert_same(run(f, feeds), expected)


def test_a_body_can_be_partitioned():
    f = loaded("""g (float[4] x, bool c) => (float[4] y) { y = If(c) <
        then_branch = t () => (float[4] r) { a = Neg(x)  b = Softmax(a)  r = Abs(b) },
        else_branch = e () => (float[4] s) { s = Relu(x) }> }""")
    feeds = {"x": numbers(4), "c": numpy.array(True)}
    expected, branch = run(f, feeds), f.value("y").node.then_branch
    assert partition(f, all_but("If", "Softmax"), group).groups == []
    assert len(partition(branch, all_but("Softmax"), group).groups) == 2
    assert_same(stock_run(onnx.to_proto(f), feeds), expected)


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda args, body: None, "must give a node that holds the body, not None"),
        (
            lambda args, body: target_ops.BareNode(args, body=body, results_types=[]),
            "with 0 results, but its body has 2 outputs",
        ),
    ],
)
def test_a_wrong_wrap_changes_nothing(wrap, message):
    f = loaded(LAYERS)
    with pytest.raises(GraphError, match=message):
        partition(f, all_but("Softmax"), wrap)
    assert onnx.to_proto(f) == proto(LAYERS)
    assert f.module.constants[0].result.num_uses == 1


@pytest.mark.parametrize("wrap", [group, untyped, bare])
@pytest.mark.parametrize("left", ["Softmax", "Shape", "Reshape"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_types_stay_known_across_borders_and_never_stale(wrap, left, is_edited):
    f = loaded(RESHAPES)
    like = f.value("like")
    if is_edited:
        like.set_type_unsafe(floats("r", "s"))
    report = partition(f, all_but(left), wrap)
    scopes = [f, *(node.body for node in report.groups)]
    reshaped = next(n for g in scopes for n in g if isinstance(n, ops.ReshapeNode))
    assert f.value("y").type == reshaped.reshaped.type == like.type

    like.set_type_unsafe(floats("u", "v"))
    for value in (f.value("y"), reshaped.reshaped):
        assert value.dims in (None, (None, None), ("u", "v"))


def test_types_follow_an_edit_through_groups():
    f = loaded(LAYERS)
    partition(f, all_but("Softmax"), group)
    f.value("x").set_type_unsafe(floats(7, 4))
    assert f.value("y").type == floats(7, 4)


def test_an_edit_in_a_group_reaches_the_types_after_it():
    f = loaded(RESHAPES)
    [node] = partition(f, all_but("Reshape", "Relu"), group).groups
    shape = node.body.value("shape").node
    shape.set_input(0, node.body.value("x"))
    assert f.value("y").dims in (None, (None, None), ("n", 4))


@pytest.mark.parametrize("wrap", [group, untyped, bare])
def test_inlining_gives_the_graph_back(wrap):
    f = loaded(LAYERS)
    before = structure(f)
    values = [inline(node) for node in partition(f, all_but("Softmax"), wrap).groups]
    assert structure(f) == before
    assert values == [[f.value("a"), f.value("b")], [f.value("y")]]


def test_only_a_group_is_inlined():
    f = loaded("""g (float[2] s, float[3, 2] x) => (float[2] y, float[3, 2] z) {
        y, z = Scan(s, x) <num_scan_inputs = 1, body = b (float[2] p, float[2] q)
            => (float[2] r, float[2] t) { r = Add(p, q)  t = Neg(r) }>
        n = Neg(s) }""")
    with pytest.raises(GraphError, match="it does more than call its body"):
        inline(f.value("y").node)
    with pytest.raises(GraphError, match="it has 0 bodies"):
        inline(f.value("n").node)


def test_a_body_with_constants_of_its_own_is_inlined():
    model = onnx.to_proto(partitioned(LAYERS))
    [weight] = model.graph.initializer
    model.graph.node[0].attribute[0].g.initializer.append(weight)
    del model.graph.initializer[:]
    f = onnx.load(model, [target_ops]).main
    node = next(iter(f))
    with pytest.raises(GraphError, match="only an `expand` or `passes"):
        insert(f, helpers.inline_body(node.body, node.args))
    lower(f)
    feeds = {"x": numbers(3, 4)}
    assert_same(stock_run(onnx.to_proto(f), feeds), stock_run(proto(LAYERS), feeds))


def test_a_body_needs_an_argument_for_each_parameter():
    node = next(iter(partitioned(LAYERS)))
    with pytest.raises(GraphError, match="has 1 parameters, but is given 0 arguments"):
        helpers.inline_body(node.body, [])


def partitioned(text):
    f = loaded(text)
    partition(f, all_but("Softmax"), group)
    return f


def test_lowering_spares_what_is_kept():
    module, f, x = start()
    w = module.create_constant("w", numpy.ones(4, "float32"))
    first = f.add(target_ops.ScaleNode(x, w, name="first"))
    f.create_save("y", f.add(target_ops.ScaleNode(first, w)))
    partition(f, all_but(), group)
    lower(f, keep=lambda node: node.name == "first")
    assert op_names(f) == ["Scale", "Mul"]


def test_groups_are_cloned_pickled_and_simplified():
    f, feeds = partitioned(LAYERS), {"x": numbers(3, 4)}
    expected = stock_run(proto(LAYERS), feeds)
    for copy in (f.module.clone(), pickle.loads(pickle.dumps(f.module))):
        simplify(copy)
        assert copy.main.value("y").type == floats("n", 4)
        assert_same(run(copy, feeds), expected)


def test_an_edit_in_a_loaded_group_reaches_its_function():
    f = onnx.load(onnx.to_proto(partitioned(LAYERS)), [target_ops]).main
    add = next(n for n in f.value("y").node.body if isinstance(n, ops.AddNode))
    add.b = add.a
    feeds = {"x": numbers(3, 4)}
    edited = proto(LAYERS.replace("Add(c, a)", "Add(c, c)"))
    assert_same(stock_run(onnx.to_proto(f), feeds), stock_run(edited, feeds))


def test_external_weights_are_saved_once_and_stay_external(tmp_path):
    model = proto("g (float[n, 99] x) => (float[n, 99] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(
        reference.numpy_helper.from_array(numbers(99, 99), "w")
    )
    source, path = tmp_path / "source.onnx", tmp_path / "grouped.onnx"
    reference.save(model, source, save_as_external_data=True, location="weights")
    f = onnx.load(source).main
    partition(f, all_but(), group)
    onnx.save(f, path)

    assert path.stat().st_size < 1000
    feeds = {"x": numbers(2, 99)}
    assert_same(stock_run(path, feeds), stock_run(source, feeds))
    typed = onnx.load(path, [target_ops]).main
    assert [arg.name for arg in typed.value("y").node.args] == ["x"]
    for module in (typed, onnx.load(path)):
        onnx.save(module, tmp_path / "again.onnx")
        assert (tmp_path / "again.onnx").read_bytes() == path.read_bytes()


class _InPlace(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 4)
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        self.calls += 1
        y = self.linear(x)
        before = torch.softmax(y, -1)
        y.view(x.shape[0], 2, 2).relu_()
        return before + y * self.calls


@pytest.mark.parametrize("left", [aten.LinearNode, aten.SoftmaxIntNode, aten.ViewNode])
def test_a_pytorch_program_with_writes(left):
    shapes = ({0: torch.export.Dim("n")},)
    program = torch.export.export(
        _InPlace(), (torch.ones(3, 4),), dynamic_shapes=shapes
    )
    f, feeds = fx.load(program).main, {"x": numbers(5, 4)}
    expected, type = run(f, feeds), f.outputs[0].type

    report = partition(f, lambda node: not isinstance(node, left), group)
    f.verify()
    assert f.outputs[0].type == type
    assert_same(run(f, feeds), expected)
    for node in report.groups:
        inline(node)
    [y] = fx.to_graph_module(f)(torch.from_numpy(feeds["x"]))
    numpy.testing.assert_allclose(y.detach(), *expected.values(), rtol=1e-5)


def test_loaded_custom_nodes_get_functions_on_request():
    module, f, x = start()
    w = module.create_constant("w", numbers(4))
    f.create_save("y", f.add(target_ops.ScaleNode(x, w)))
    whole = onnx.to_proto(f)
    lacking = reference.ModelProto.FromString(whole.SerializeToString())
    del lacking.functions[:]

    module = onnx.load(lacking, [target_ops])
    assert onnx.to_proto(module) == lacking
    assert onnx.to_proto(module, functions=True) == whole
    assert onnx.to_proto(onnx.load(whole, [target_ops]), functions=True) == whole


def test_a_body_is_asked_once_for_all_its_parameters(monkeypatch):
    _, f, x = start()
    parts = [f.add(ops.SoftmaxNode(x)) for _ in range(50)]
    f.create_save("y", f.add(ops.SumNode(parts)))
    asked, rule = [], target_ops.GroupNode._parameters_of_body

    def counted(node):
        asked.append(node)
        return rule(node)

    monkeypatch.setattr(target_ops.GroupNode, "_parameters_of_body", counted)
    [node] = partition(f, all_but("Softmax"), group).groups
    replace(parts[0], x)
    assert [input.type for input in node.body.inputs] == [x.type] * 50
    assert 0 < len(asked) < 5


def test_an_edit_reaches_types_that_only_the_expansion_gives():
    f = loaded(RESHAPES.replace("Relu", "Transpose"))
    [node] = partition(f, all_but("Shape", "Softmax"), untyped).groups
    transpose = node.body.value("y").node
    f.value("like").set_type_unsafe(floats(2, 6))
    for perm, dims in ([0, 1], (2, 6)), ([1, 0], (6, 2)):
        transpose.perm = perm
        assert f.value("y").dims == dims


def assert_runs_when_grouped(model):
    f, feeds = onnx.load(model).main, {"x": numbers(2, 2)}
    assert partition(f, all_but("Softmax"), group).groups
    assert_same(stock_run(onnx.to_proto(f), feeds), stock_run(model, feeds))


@pytest.mark.parametrize("opset", [7, 9])
def test_a_group_reads_an_integer_constant_at_an_old_opset(opset):
    text = f"""<ir_version: 3, opset_import: ["": {opset}]>
        g (float[2, 2] x, int64[1] s) => (float[4] y) <int64[1] s = {{4}}> {{
        y = Reshape(x, s) }}"""
    assert_runs_when_grouped(reference.parser.parse_model(text))


@pytest.mark.parametrize("rows", [1, 1000])
def test_a_group_reads_a_sparse_weight(rows):
    model = proto("g (float[2, 2] x) => (float[?, 2, 2] y) { y = Mul(x, w) }")
    values = reference.numpy_helper.from_array(numpy.float32([3]), "w")
    indices = reference.numpy_helper.from_array(numpy.int64([1]))
    weight = reference.helper.make_sparse_tensor(values, indices, [rows, 2, 2])
    model.graph.sparse_initializer.append(weight)
    assert_runs_when_grouped(model)


def test_a_group_that_reads_only_constants_and_is_not_needed_is_saved():
    model = proto("""g (float[2, 2] x) => (float[2, 2] y) <float[1] w = {1}> {
        unused = Neg(w)  y = Softmax(x) }""")
    assert_runs_when_grouped(model)


@pytest.mark.parametrize("merge", [merge_duplicates, simplify])
def test_twins_in_a_group_stay_apart_if_one_is_written_outside(merge):
    f = Module().create_function("main")
    x = f.create_input("x", floats(2, 2))
    written, kept = f.add(ops.TanhNode(x)), f.add(ops.TanhNode(x))
    view = f.add(computed_ops.TransposedNode(kept))
    total = f.add(computed_ops.AddIntoNode(written, x))
    f.create_save("y", f.add(ops.SubNode(total, view)))
    feeds = {"x": numbers(2, 2)}
    expected = run(f, feeds)

    partition(f, all_but("AddInto", "Sub"), group)
    merge(f)
    assert_same(run(f, feeds), expected)


@pytest.mark.parametrize("fold", [fold_constants, simplify])
def test_a_value_of_a_group_is_not_folded_if_it_is_written_outside(fold):
    module, f, x = start()
    w = module.create_constant("w", numbers(4))
    f.create_save("y", f.add(computed_ops.AddIntoNode(f.add(ops.TanhNode(w)), x)))
    feeds = {"x": numbers(4)}
    expected = run(f, feeds)

    partition(f, all_but("AddInto"), group)
    assert fold(f) == 0
    assert_same(run(f, feeds), expected)
