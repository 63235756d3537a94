"""`fold_constants`, and `simplify` where it meets bodies, files and other dialects."""

import os

import numpy
import onnx as reference
import pytest
from onnx import TensorProto

from kit import python
from nodegen import onnx
from nodegen.graph import GraphError, Module
from nodegen.graph.helpers import constant_value, tensor
from nodegen.passes import fold_constants, simplify
from nodegen_ops import onnx as ops
from opset_sweep import by_runtime
from simplify_kit import assert_same, checked, feeds_for, model, noise, operators

SIGNATURE = "g (float[n,2] x) => (float[n,2] y)"
CHIP = """
dialect: {name: chip, domain: chip, uses: [onnx]}
nodes:
  Twice: {inputs: [X], results: {Y: x.type}, reference: x * 2}
  Thrice: {inputs: [X], results: {Y: x.type}, expand: "onnx.Mul(x, 3)"}
  Bump:
    inputs: {X: {}}
    results: {Y: {type: x.type, aliases: X}}
    overwrites: [X]
    reference: numpy.add(x, 1, out=x)
  Copy: {inputs: [X], results: {Y: x.type}}
rules:
  DropCopy: {group: simplify, match: Copy(x), replace: x}
  Other: {match: Twice(x), replace: x}
"""


def folded(made):
    module = onnx.load(made)
    fold_constants(module)
    assert fold_constants(module) == 0
    return onnx.to_proto(module.main)


def test_constants_are_computed_and_merged():
    made = model(SIGNATURE + """{ a = Constant<value_floats=[1.0, 2.0]>()  b = Add(a, a)
        c = Constant<value_floats=[2.0, 4.0]>()  d = Add(x, b)  y = Mul(d, c) }""")
    result = folded(made)
    assert [node.op_type for node in result.graph.node] == ["Add", "Mul"]
    assert len(result.graph.initializer) == 1
    feeds = feeds_for(made)
    assert_same(by_runtime(made, feeds), by_runtime(result, feeds))


def test_constants_that_only_compare_equal_stay_apart():
    made = model(
        "g (float[1] x) => (float[1] y, float[1] z) { y = Div(x, a)  z = Div(x, b) }",
        a=numpy.float32([0.0]),
        b=numpy.float32([-0.0]),
    )
    assert len(checked(made).graph.initializer) == 2


@pytest.mark.parametrize(
    ("nodes", "left"),
    [
        ("r = RandomNormalLike(w)  y = Add(x, r)", "RandomNormalLike Add"),
        ("d = DequantizeLinear(q, s)  y = Add(x, d)", "DequantizeLinear Add"),
        ("c = Cast<to=1>(q)  d = Mul(c, s)  y = Add(x, d)", "Cast Mul Add"),
        (
            "t = Identity(q)  d = DequantizeLinear(t, s)  y = Add(x, d)",
            "DequantizeLinear Add",
        ),
        ("g = Gather(w, far)  y = Add(x, g)", "Gather Add"),
    ],
    ids=["random", "dequantised", "cast and scaled", "moved in 8 bits", "out of range"],
)
def test_what_is_not_folded(nodes, left):
    weights = {"q": numpy.int8([1, 2]), "s": numpy.float32(0.5), "far": numpy.int64(7)}
    weights = {name: numpy.asarray(array) for name, array in weights.items()}
    made = model(f"{SIGNATURE} {{ {nodes} }}", w=(2,), **weights)
    assert operators(folded(made).graph) == left.split()


def test_an_inputs_default_can_still_be_fed():
    text = "g (float[2] x, float[2] w) => (float[2] y) { a = Neg(w)  y = Add(x, a) }"
    made = model(text, w=numpy.zeros(2, "float32"))
    result = checked(made, {"x": noise(2)}, {"x": noise(2), "w": noise(2, seed=1)})
    assert operators(result.graph) == ["Neg", "Add"]


def test_a_model_does_not_grow():
    made = model(
        """g (float[300,300] x) => (float[300,300] y, float z) <int64[2] s = {300,300}>
        { e = Expand(w, s)  y = Add(x, e)  z = ReduceMax<keepdims=0>(e) }""",
        w=(300,),
    )
    result = checked(made)
    assert operators(result.graph) == ["Expand", "Add"]
    assert result.ByteSize() < 1.05 * made.ByteSize()


def test_the_parts_of_one_weight_are_folded_together():
    made = model(
        """g (float[n,40] x) => (float[n,40] y) <int64[1] a = {0}, int64[1] b = {40},
        int64[1] c = {80}> { u = Slice(w, a, b)  v = Slice(w, b, c)  h = MatMul(x, u)
        y = MatMul(h, v) }""",
        w=(80, 40),
    )
    result = checked(made)
    assert operators(result.graph) == ["MatMul", "MatMul"]
    assert result.ByteSize() < 1.05 * made.ByteSize()


def test_sizes_that_a_file_declares_wrongly_are_not_believed():
    made = model("""g (float[n,2] x) => (int64[2] s) <float[1,2] e>
        { e = Exp(x)  s = Shape(e) }""")
    assert "Shape" in operators(checked(made).graph)


def test_a_constant_if_is_inlined_with_its_constants():
    made = model(SIGNATURE + """<int64 i = {1}, int64 two = {2}> {
        s = Shape(x)  k = Gather(s, i)  c = Equal(k, two)
        h = If(c) <then_branch = t () => (float[n,2] p) <float[2] w = {1,2}>
                       { a = Mul(x, w)  p = Exp(a) },
                   else_branch = e () => (float[n,2] q) { q = Neg(x) }>
        a = Sin(h)  y = Add(a, h) }""")
    assert operators(checked(made).graph) == ["Mul", "Exp", "Sin", "Add"]


def test_a_loops_body_is_simplified_but_what_it_carries_stays_open():
    made = model(
        """g (float[1] x) => (float[?] y, int64[3,1] sizes) <int64 turns = {3}> {
        y, sizes = Loop(turns, "", x) <body = b (int64 i, bool go, float[?] v)
            => (bool on, float[?] longer, int64[1] size) {
            on = Identity(go)  one = Constant<value_float=1.0>()  two = Add(one, one)
            same = Cast<to=1>(v)  more = Mul(same, two)  longer = Concat<axis=0>(v, more)
            size = Shape(v) }> }"""
    )
    left = operators(checked(made).graph)
    assert sorted(left) == ["Concat", "Identity", "Loop", "Mul", "Shape"]


def test_a_branch_may_end_in_a_constant():
    made = model(
        """g (bool c) => (float y) <float a = {1}> { y = If(c) <
        then_branch = t () => (p) { p = Neg(a) }, else_branch = e () => (q) { q = Exp(a) }> }"""
    )
    result = checked(made, {"c": numpy.array(True)}, {"c": numpy.array(False)})
    assert operators(result.graph) == ["If"]


def graph_of_chip():
    module = Module()
    f = module.create_function("main")
    x = f.create_input("x", tensor("float32", [2]))
    return f, x, module.create_constant("w", numpy.float32([1, 2]))


def test_references_and_expansions_are_folded(build):
    chip, (f, _, w) = build(CHIP), graph_of_chip()
    f.create_save("y", f.add(chip.ThriceNode(f.add(chip.TwiceNode(w)))))
    assert fold_constants(f) == 2
    assert constant_value(f.saves[0].input).tolist() == [6, 12]


def test_a_constant_that_is_written_to_is_no_constant(build):
    chip, (f, x, w) = build(CHIP), graph_of_chip()
    zeros = f.module.create_constant("zeros", numpy.float32([0, 0]))
    for constant in (w, zeros):
        f.add(chip.BumpNode(constant))
    f.create_save("y", f.add(ops.NegNode(w)))
    f.create_save("z", f.add(ops.AddNode(x, zeros)))
    assert simplify(f) == 0


def test_a_dialects_own_group_is_applied(build):
    chip, (f, x, _) = build(CHIP), graph_of_chip()
    twice = f.add(chip.TwiceNode(f.add(ops.IdentityNode(f.add(chip.CopyNode(x))))))
    f.create_save("y", twice)
    simplify(f)
    assert list(f) == [twice, *f.saves]
    assert twice.x is x.result


def test_rules_that_folding_undoes_are_an_error(build):
    chip = build("""
        dialect: {name: chip, uses: [onnx]}
        nodes: {Copy: {inputs: [X], results: {Y: x.type}}}
        rules:
          Again:
            group: simplify
            match: Copy(x)
            where: is_constant(x)
            replace: Copy(onnx.Neg(x))
        """)
    f, _, w = graph_of_chip()
    f.create_save("y", f.add(chip.CopyNode(w)))
    with pytest.raises(GraphError, match="a cycle"):
        simplify(f)


def test_external_weights_are_folded_and_the_source_stays(tmp_path):
    text = "g (float[n,64] x) => (float[n,64] y) { t = Transpose(w)  a = MatMul(x, t)  y = MatMul(a, u) }"
    made = model(text, w=(64, 64), u=(64, 64))
    feeds = feeds_for(made)
    expected = by_runtime(made, feeds)
    reference.save(made, tmp_path / "m.onnx", save_as_external_data=True, location="w")
    source = (tmp_path / "w").read_bytes()
    module = onnx.load(tmp_path / "m.onnx")
    simplify(module)
    onnx.save(module, tmp_path / "out.onnx")
    result = reference.load(tmp_path / "out.onnx")
    assert operators(result.graph) == ["MatMul", "MatMul"]
    assert_same(expected, by_runtime(result, feeds))
    assert (tmp_path / "w").read_bytes() == source


def test_three_gigabytes_stay_on_disk(tmp_path):
    made = model(
        """g (float[67108864,4] x) => (float[67108864,4] y) {
        i = Identity(w0)  a = Add(x, i)  c = Cast<to=1>(a)  b = Mul(c, w1)  y = Add(b, w2) }"""
    )
    for index in range(3):
        weight = made.graph.initializer.add(name=f"w{index}", dims=[2**26, 4])
        weight.data_type, weight.data_location = TensorProto.FLOAT, TensorProto.EXTERNAL
        place = {"location": "w.bin", "offset": index * 2**30, "length": 2**30}
        for key, value in place.items():
            weight.external_data.add(key=key, value=str(value))
    (tmp_path / "m.onnx").write_bytes(made.SerializeToString())
    (tmp_path / "w.bin").touch()
    os.truncate(tmp_path / "w.bin", 3 * 2**30)
    code = """
from nodegen.cli import main
assert main(["simplify", "m.onnx", "-o", "out.onnx"]) == 0
print(*[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])"""
    printed = python("-c", code, cwd=tmp_path, check=True).stdout
    assert int(printed.split()[-1]) < 500_000
    result = reference.load(tmp_path / "out.onnx", load_external_data=False)
    assert operators(result.graph) == ["Add", "Mul", "Add"]


def test_folding_needs_no_runtime(tmp_path):
    reference.save(
        model(SIGNATURE + "{ e = Exp(w)  y = Add(x, e) }", w=(2,)), tmp_path / "m.onnx"
    )
    code = """
import sys
sys.modules["onnxruntime"] = sys.modules["torch"] = None
from nodegen import onnx, passes
print(passes.fold_constants(onnx.load("m.onnx")))"""
    assert python("-c", code, cwd=tmp_path, check=True).stdout == "1\n"


@pytest.mark.parametrize(
    ("node", "result", "weight", "opset"),
    [
        ("Softmax<axis=1>", "float[2,3,4]", (2, 3, 4), 11),
        ("LogSoftmax<axis=1>", "float[2,3,4]", (2, 3, 4), 11),
        ("Cast<to=8>", "string[1]", numpy.float32([1]), 21),
        ("Cast<to=9>", "bool[1]", numpy.array(["0"], object), 21),
        ("ReduceL2", "int32[1]", numpy.int32([60000]), 21),
        ("ReduceMean", "int32[1]", numpy.int32([2**30] * 3), 21),
        ("ReduceMean", "float[1]", (0,), 21),
        ("ReduceProd", "int32[1]", numpy.int32([2000] * 3), 21),
        ("NonZero", "int64[?,?]", numpy.array(1, "float32"), 21),
        ("ArgMax", "int64[1]", numpy.float32([1, 2, numpy.nan]), 21),
    ],
)
def test_where_the_evaluator_departs_from_the_runtime(node, result, weight, opset):
    made = model(f"g () => ({result} y) {{ y = {node}(w) }}", opset, w=weight)
    assert len(checked(made, {}).graph.node) == 1


@pytest.mark.parametrize("name", ["?", "None", "-1", "*"])
def test_a_stand_in_for_a_name_makes_no_dims_equal(name):
    made = model(
        "g (float[n] x, float[n] u) => (float[?] y) { s = Shape(u)  y = Expand(x, s) }"
    )
    for info in made.graph.input:
        info.type.tensor_type.shape.dim[0].dim_param = name
    result = checked(made, {"x": noise(1), "u": noise(3)})
    assert operators(result.graph) == ["Shape", "Expand"]


def test_the_items_of_a_sequence_may_differ():
    made = model(
        """g (seq(float[n]) s) => (int64[1] y) <int64 i = {0}, int64 j = {1}> {
        a = SequenceAt(s, i)  b = SequenceAt(s, j)  c = Shape(a)  d = Shape(b)  y = Sub(c, d) }"""
    )
    assert "Sub" in operators(checked(made, {"s": [noise(2), noise(5)]}).graph)


def test_what_is_declared_of_a_local_functions_result_is_not_believed():
    made = model(
        """g (float[n,3] x) => (int64[2] s) <float[1,3] y> { y = own.f(x)  s = Shape(y) }
        <domain: "own", opset_import: ["": 21]> f (p) => (q) { q = Relu(p) }"""
    )
    assert "Shape" in operators(checked(made).graph)


def test_the_bodies_of_an_old_file_stay_valid():
    made = model(
        """g (bool c, float[1] x) => (float[1] y) { y = If(c) <
        then_branch = t () => (float[1] p) { p = Constant<value=float[1] {1}>() },
        else_branch = e () => (float[1] q) { q = Neg(x) }> }""",
        8,
    )
    made.ir_version = 3
    del made.opset_import[1:]
    feeds = ({"c": numpy.array(c), "x": noise(1)} for c in (True, False))
    assert operators(checked(made, *feeds).graph) == ["If", "Neg"]
