"""What real files declare, beside what is derived."""

import numpy
import onnx as reference
import onnxruntime
import pytest
from onnx import numpy_helper, parser

from kit import floats, start
from nodegen import onnx
from nodegen.graph import ElemKind, TensorType, extract
from nodegen.passes import differentiate, replace, simplify
from nodegen_ops import glow
from nodegen_ops import onnx as ops

HEADER = '<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>'


def loaded(text, **initializers):
    model = parser.parse_model(HEADER + text)
    for name, array in initializers.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return onnx.load(model).main


def stock_run(f, **feeds):
    model = onnx.to_proto(f)
    reference.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def test_a_size_that_rested_on_a_large_constant_goes_with_its_data():
    f = loaded(
        """g (float[100] x) => (int64[1] size) <float[10] picked> {
            flipped = Not(mask)  picked = Compress(x, flipped)  size = Shape(picked)
        }""",
        mask=numpy.arange(100) >= 10,
    )
    assert stock_run(f, x=numpy.ones(100, "float32")) == [10]
    f.module.constants[0].payload = numpy.arange(100) >= 20
    assert stock_run(f, x=numpy.ones(100, "float32")) == [20]


def test_an_unknown_operator_keeps_its_type_with_new_weights():
    f = loaded(
        "g (float[n,10] x) => (float[n,10] y) { y = com.microsoft.TransposeMatMul(x, w) }",
        w=numpy.ones((10, 10), "float32"),
    )
    f.module.constants[0].payload = numpy.eye(10, dtype="float32")
    assert f.outputs[0].type == floats("n", 10)


def test_only_an_output_shows_a_declared_name():
    f = loaded("""g (float[n,4] x) => (float[rows,4] y) <float[unk,4] r> {
            r = Relu(x)  sum = Add(r, x)  y = Concat<axis=0>(sum, r)
        }""")
    assert [node.results[0].dims[0] for node in list(f)[:3]] == ["n", "n", "2*n"]
    assert f.outputs[0].type == floats("rows", 4)


def test_a_pass_that_changes_a_dim_is_noticed_under_any_name():
    f = loaded("g (float[n,4] x) => (float[o,4] y) { r = Relu(x)  y = Neg(r) }")
    replace(f.node("relu"), ops.ConcatNode([f.inputs[0]] * 2, axis=0))
    assert f.outputs[0].type == floats("2*n", 4)


@pytest.mark.parametrize("edit", [replace, lambda n, v: n.users[0].set_input(0, v)])
def test_a_declared_type_outlasts_folding_and_merging_but_not_a_later_edit(edit):
    f = loaded("""g (float[n,4] x, float[m,4] z) => (float[o,4] y) <float[n,4] g> {
        one = Constant<value_float=1.0>()  two = Add(one, one)
        a = Mul(x, two)  b = Mul(x, two)  [sum] s = Add(a, b)
        g = com.other.Odd(s)  y = Neg(g) }""")
    assert simplify(f) >= 3
    assert f.value("g").type == floats("n", 4)
    edit(f.node("sum"), f.inputs[1])
    assert "n" not in f.value("g").dims


def test_a_gradient_declares_no_type_that_was_only_derived():
    f = loaded("""g (float[2,4] x) => (float[2,4] y) {
            a = Tanh(x)  b = Exp(a)  y = Sin(b)
        }""")
    model = onnx.to_proto(differentiate(f, "y", ["x"]))
    assert len(model.graph.value_info) <= 1
    assert model.graph.output[1].type == model.graph.input[0].type


@pytest.mark.parametrize(
    ("make", "dims"),
    [
        (lambda x, type: glow.QuantizeNode(x, result_type=type), (5, 6, 6, 3)),
        (lambda x, type: glow.AdaptiveAvgPoolNode(x, result_type=type), (5, 4, 4, 3)),
        (
            lambda x, type: glow.SliceNode(x, start=[0] * 4, result_type=type),
            (2, 4, 4, 3),
        ),
    ],
)
def test_a_loaded_glow_node_keeps_what_was_chosen_for_it(make, dims):
    _, f, x = start(floats(2, 4, 4, 3))
    f.create_save("y", f.add(make(x, TensorType(ElemKind.QINT8, x.type.dims, 0.5, 1))))
    f = onnx.load(onnx.to_proto(f)).main
    f.inputs[0].result.set_type_unsafe(floats(5, 6, 6, 3))
    expected = TensorType(ElemKind.QINT8, dims, 0.5, 1)
    assert f.outputs[0].type == expected
    assert onnx.load(onnx.to_proto(f)).main.saves[0].input.type == expected


@pytest.mark.parametrize(
    ("text", "dims"),
    [
        ("g (float[a, b, 3] x) => (y) <float[b, 3] y> { y = Squeeze(x) }", None),
        (
            "g (float[4, 3] x) => (y) <float[1, 3] y> { y = com.microsoft.Inverse(x) }",
            (None, None),
        ),
        (
            "g (float[4, 3] x) => (y) <float[4, 3] y> { y = com.microsoft.Inverse(x) }",
            (4, 3),
        ),
    ],
)
def test_a_type_that_may_be_of_another_run_is_not_believed(text, dims):
    assert loaded(text).saves[0].input.dims == dims


@pytest.mark.parametrize(
    "nodes",
    [
        "=> (int64[2] y, float[1, 3] u) { u = Add(x, z)  y = Shape(u) }",
        "=> (int64[?] y) <float[3] r> { u = Squeeze(x)  r = Relu(u)  y = Shape(r) }",
    ],
)
def test_an_edited_file_gives_onnxruntime_no_stale_size_to_fold(nodes):
    model = parser.parse_model(f"{HEADER} g (float[a, 3] x, float[b, 3] z) {nodes}")
    x = numpy.ones((2, 3), "float32")
    assert stock_run(onnx.load(model, opset=22), x=x, z=x)[0].tolist() == [2, 3]


def test_a_pool_of_a_slice_that_is_shorter_than_its_window():
    f = loaded("""g (float[1, 1, n] x) => (float[1, 1, ?] y)
        <int64[1] start = {0}, int64[1] end = {1}, int64[1] axis = {2}> {
            first = Slice(x, start, end, axis)
            y = MaxPool<kernel_shape = [2], strides = [2]>(first) }""")
    [y] = stock_run(f, x=numpy.ones((1, 1, 3), "float32"))
    assert f.saves[0].input.dims == y.shape == (1, 1, 1)


def test_a_part_that_is_cut_at_a_shape_takes_other_shapes():
    f = loaded("""g (float[2, 3] x) => (int64[2] y) {
        shape = Shape(x)  zeros = ConstantOfShape(shape)  y = Shape(zeros) }""")
    part = extract(f, "shape", ["y", "zeros"])
    simplify(part)
    assert stock_run(part, shape=numpy.array([4, 5]))[0].tolist() == [4, 5]


def test_a_pass_leaves_an_output_the_rank_that_cannot_be_derived():
    f = loaded("""g (float[a, 3] x) => (float[3] y) {
        same = Identity(x)  row = Squeeze(same)  y = Relu(row) }""")
    simplify(f)
    assert stock_run(f, x=numpy.ones((1, 3), "float32"))[0].shape == (3,)


def test_types_follow_an_edit_after_a_pass_that_changed_none():
    f = loaded("""g (float[n,4] x) => (float[n,4] y) <float[n,4] g> {
            r = Relu(x)  t = Tanh(r)  g = com.microsoft.Unheard(t)  y = Neg(g)
        }""")
    x = f.inputs[0]
    replace(f.node("relu"), ops.AbsNode(x))
    assert f.value("g").type == floats("n", 4)
    x.result.set_type_unsafe(floats("n", 5))
    assert f.value("r").type == f.value("t").type == floats("n", 5)
    assert f.value("g").dims != ("n", 4)
