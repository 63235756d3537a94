"""Simplifying takes no more memory than the job needs."""

import tracemalloc

import numpy
import onnx as reference
import pytest
from onnx import TensorProto, helper, numpy_helper

from nodegen import onnx
from nodegen.cli import main
from nodegen.execute import compare
from nodegen.passes import fold_constants, simplify
from simplify_kit import checked, model, noise, operators

MB = 2**20
ONES = "ConstantOfShape<value = float[1] {1}>"


def peak_and_result(module, change=simplify):
    """tracemalloc sees numpy's arrays, and bytes that are read from a file."""
    tracemalloc.start()
    try:
        change(module)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return peak, onnx.to_proto(module.main)


def chain(step, length):
    return " ".join(f"v{i + 1} = {step.format(f'v{i}')}" for i in range(length))


@pytest.mark.parametrize("change", [simplify, fold_constants])
def test_steps_towards_a_small_result_are_freed(change):
    made = model(f"""g () => (float[1,1] y) <int64[2] shape = {{2048, 2048}}> {{
        v0 = {ONES}(shape) {chain("Neg({})", 31)} y = ReduceMax(v31) }}""")
    peak, result = peak_and_result(onnx.load(made), change)
    assert peak < 160 * MB
    assert numpy_helper.to_array(*result.graph.initializer).item() == -1


@pytest.mark.parametrize("change", [simplify, fold_constants])
@pytest.mark.parametrize(
    "step",
    [
        "v{j} = Add(v{i}, v{i})",
        "e{i} = Expand(v{i}, two)  v{j} = ReduceSum<keepdims=0>(e{i}, first)",
    ],
    ids=["directly", "by a larger step"],
)
def test_a_folded_weight_is_freed_when_it_is_folded_again(change, step):
    nodes = [step.format(i=i, j=i + 1) for i in range(40)]
    made = model(
        f"""g (float[n,1] x) => (float[n,262144] y)
        <int64[2] two = {{2, 1}}, int64[1] first = {{0}}> {{
        {" ".join(nodes)} y = Mul(x, v40) }}""",
        v0=(2**18,),
    )
    module = onnx.load(made)
    [weight] = [c for c in module.constants if c.name == "v0"]
    peak, result = peak_and_result(module, change)
    assert peak < 25 * MB
    [folded] = [t for t in result.graph.initializer if t.name == "v40"]
    assert numpy.array_equal(numpy_helper.to_array(folded), noise(2**18) * 2.0**40)
    assert numpy.array_equal(weight.payload, noise(2**18))


def test_a_weight_that_a_rule_made_is_freed_when_the_next_match_replaces_it():
    made = model(
        f"""g (float[1,512,1,1] x) => (float[1,512,1,1] v40) <float k = {{1.5}}> {{
        v0 = Conv(x, w) {chain("Mul({}, k)", 40)} }}""",
        w=(512, 512, 1, 1),
    )
    peak, result = peak_and_result(onnx.load(made))
    assert operators(result.graph) == ["Conv"]
    assert peak < 25 * MB


def test_a_clone_that_is_made_on_a_report_keeps_its_weights():
    made = model(
        """g (float[32,64] x) => (float[32,64] y)
        <int64[1] top = {0}, int64[1] middle = {32}, int64[1] bottom = {64}> {
        v = Neg(w)  a = Slice(v, top, middle)  b = Slice(v, middle, bottom)
        c = Max(x, a)  y = Min(c, b) }""",
        w=(64, 64),
    )
    module, clones = onnx.load(made), []
    simplify(module, on_report=lambda _: clones.append(module.clone()))
    assert clones
    assert [compare(module, clone) for clone in clones] == [None] * len(clones)


WIDE = " ".join(f"w{i} = Add(v0, k{i})" for i in range(40))
TOO_COSTLY = {
    "doubling": f"""<float[1] v0 = {{1}}> {{
        {chain("Concat<axis=0>({0}, {0})", 40)} y = ReduceMax(v40) }}""",
    "many at once": f"""<int64[1] shape = {{4194304}},
        {", ".join(f"float k{i} = {{{i + 1}}}" for i in range(40))}> {{
        v0 = {ONES}(shape) {WIDE}
        all = Max({", ".join(f"w{i}" for i in range(40))}) y = ReduceMax(all) }}""",
    "places": f"""<int64[24] shape = {{{", ".join("2" * 24)}}}> {{
        v0 = {ONES}(shape) places = NonZero(v0) y = Cast<to=1>(places) }}""",
}


@pytest.mark.slow
@pytest.mark.parametrize("text", TOO_COSTLY.values(), ids=TOO_COSTLY)
def test_what_exceeds_the_budget_is_left_to_the_runtime(text):
    made = model(f"g () => (float[] y) {text}")
    peak, result = peak_and_result(onnx.load(made))
    assert peak < 400 * MB
    assert operators(result.graph)[-2:] == operators(made.graph)[-2:]


def test_many_small_reads_of_one_large_step_are_folded():
    reads = " ".join(f"r{i} = Gather(big, k{i})" for i in range(20))
    places = ", ".join(f"int64 k{i} = {{{i}}}" for i in range(20))
    made = model(
        f"""g (float[n] x) => (float[n] y)
        <float a = {{0}}, float b = {{5000}}, float c = {{1}}, {places}> {{
        big = Range(a, b, c) {reads} y = Sum(x, {", ".join(f"r{i}" for i in range(20))}) }}"""
    )
    assert operators(checked(made).graph) == ["Sum"]


@pytest.mark.parametrize(
    ("node", "kind"),
    [
        ("Concat<axis=1>(e, e)", TensorProto.INT64),
        ("Concat<axis=1>(e, e)", TensorProto.STRING),
        ("Add(e, e)", TensorProto.INT64),
        ("Transpose(e)", TensorProto.INT64),
        ("Trilu(e)", TensorProto.FLOAT),
        ("Gather(e, zero)", TensorProto.INT64),
    ],
)
def test_an_empty_tensor_with_a_huge_dim_costs_nothing(node, kind, tmp_path, capsys):
    made = model(f"g () => (float[] y) <int64[1] zero = {{0}}> {{ y = {node} }}")
    made.graph.output[0].type.CopyFrom(helper.make_tensor_type_proto(kind, [None] * 2))
    made.graph.initializer.append(
        TensorProto(name="e", data_type=kind, dims=[2**32, 0])
    )
    source, out = str(tmp_path / "m.onnx"), str(tmp_path / "out.onnx")
    reference.save(made, source)
    assert main(["show", source, "--list"]) == 0
    assert str(2**32) in capsys.readouterr().out
    assert main(["diff", source, source]) == 0
    assert main(["simplify", source, "-o", out]) == 0


def test_a_lazy_model_simplifies_to_the_same_and_is_hardly_read(tmp_path):
    shape = (1024, 4096)
    twin, late = noise(*shape), noise(*shape)
    late[-1, -1] += 1
    made = model(
        """g (float[1024,4096] x, float[n,300] z) => (float[1024,4096] y, float[n,300] w) {
        same = Identity(a)  p = Mul(x, same)  q = Add(p, b)  r = Add(q, c)  y = Mul(r, d)
        t = Transpose(small)  u = MatMul(z, t)  v = Relu(u)  w = Add(v, zeros) }""",
        a=twin,
        b=twin,
        c=late,
        d=shape,
        small=(300, 300),
        zeros=numpy.zeros(300, "float32"),
    )
    reference.save(made, tmp_path / "m.onnx")
    _, expected = peak_and_result(onnx.load(tmp_path / "m.onnx"))
    peak, result = peak_and_result(onnx.load(tmp_path / "m.onnx", lazy=True))
    assert peak < twin.nbytes / 2
    assert result == expected
    assert {t.name for t in result.graph.initializer} == {"merged", "c", "d", "t"}
