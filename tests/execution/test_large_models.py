"""Runs and comparisons hold neither copies of the weights nor all the values at once."""

import gc
import os
import sys
import tracemalloc
from pathlib import Path

import numpy
import onnx as reference
import pytest
from onnx import TensorProto, helper, numpy_helper

from kit import cli, python
from nodegen import onnx
from nodegen.execute import Session, _compare, _stream, compare, run
from nodegen.execute._internal import RandomFeeds
from nodegen.graph import GraphError
from running_kit import loaded, proto, saved

WIDTH = 512
X = {"x": numpy.ones((1, WIDTH), "float32")}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pair_of_files(text, right, wrong):
    saved("a.onnx", text.replace("OP", right))
    saved("b.onnx", text.replace("OP", wrong))


def test_the_command_looks_inside_only_if_it_must(capsys):
    text = "g (float[3] x) => (float[3] y) { v = OP(x)  w = Abs(v)  y = Exp(w) }"
    pair_of_files(text, "Neg", "Identity")
    assert cli("compare", "a.onnx", "b.onnx") == 0
    assert "Compared 1 value," in capsys.readouterr().out
    assert cli("compare", "a.onnx", "b.onnx", "--all") == 1
    assert compare(onnx.load("a.onnx"), onnx.load("b.onnx")).name == "v"
    pair_of_files(text, "Neg", "Sin")
    capsys.readouterr()
    assert cli("compare", "a.onnx", "b.onnx") == 1
    assert "differs first, in 'v'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("outputs", "ends"),
    [
        ("int64[1] y", "y = ArgMax(v)"),
        ("float[3] y, float[3] by_OP", "y = Neg(x)  by_OP = Neg(v)"),
        ("float[3] y, float[3] z", "y = Neg(x)  n = Sub(v, v)  z = Div(n, n)"),
    ],
    ids=["a label", "an output without a counterpart", "an output of NaN"],
)
def test_outputs_that_would_hide_a_difference_do_not_decide(outputs, ends, capsys):
    text = f"g (float[3] x) => ({outputs}) {{ v = OP(x)  {ends} }}"
    pair_of_files(text, "Identity", "Sinh")
    assert cli("compare", "a.onnx", "a.onnx") == 0
    assert cli("compare", "a.onnx", "b.onnx") == 1
    assert "differs first, in 'v'" in capsys.readouterr().out


@pytest.mark.slow
def test_outputs_too_large_to_hold_are_compared_run_by_run(monkeypatch):
    monkeypatch.setattr(_compare, "_HELD_OUTPUT_BYTES", 1)
    text = """g (float[64] x) => (float[64] y) <float top = {6}> {
        r = RandomUniformLike(x)  v = OP  y = Add(v, r) }"""
    pair_of_files(text, "Min(x, top)", "Identity(x)")
    assert cli("compare", "a.onnx", "a.onnx") == 0
    assert cli("compare", "a.onnx", "b.onnx") == 1


def test_stages_change_neither_the_table_nor_the_first_difference(monkeypatch, capsys):
    text = """g (float[n] x) => (float[n] y) {{ {} y = Add(late, noisy) }}"""
    left = "early = {0}(x)  r = RandomNormalLike(x)  noisy = Mul(early, r)"
    right = "other = Sin(x)  late = {0}(other)"
    saved("a.onnx", text.format(f"{left} {right}".format("Relu")))
    saved("b.onnx", text.format(f"{right} {left}".format("Abs")))
    assert cli("compare", "a.onnx", "b.onnx", "--all", "--dim=n=50") == 1
    at_once = capsys.readouterr().out
    assert "differs first, in 'early'" in at_once
    monkeypatch.setattr(_stream, "_STAGE_BYTES", 1)
    assert cli("compare", "a.onnx", "b.onnx", "--all", "--dim=n=50") == 1
    assert capsys.readouterr().out == at_once


def test_every_element_of_a_large_value_counts():
    text = "g (float[n] x) => (float[n] y) {{ y = {}(x) }}"
    x = numpy.ones(3_000_000, "float32")
    x[[5, -1]] = -2, -3
    found = compare(*(loaded(text.format(op)) for op in ("Abs", "Relu")), {"x": x})
    assert found.reason == "2 of 3000000 elements, by up to 3"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("shape", ["Identity(size)", "Max(size, x)"])
def test_values_of_over_a_gigabyte_are_compared_in_far_less(shape):
    """Each value has 16 MB, which the types tell only for the first shape."""
    steps = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(80))
    text = f"""g (int64[2] x) => (float[1, 1] y) <int64[2] size = {{2000, 2000}}> {{
        shape = {shape}  v0 = ConstantOfShape<value = float[1] {{2}}>(shape)
        {steps}  last = OP(v80)  y = ReduceMax(last) }}"""
    pair_of_files(text, "Relu", "Sqrt")
    numpy.savez("in.npz", x=numpy.ones(2, "int64"))
    code = """
from nodegen.cli import main
main("compare a.onnx b.onnx --inputs in.npz".split())
print(*[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])"""
    shown = python("-c", code, check=True).stdout
    assert "differs first, in 'last'" in shown
    # The values have 2.6 GB. A stage of each model holds up to 16 of unknown size.
    assert int(shown.split()[-1]) < (600_000 if "Identity" in shape else 900_000)


def test_random_inputs_do_not_make_an_output_huge():
    text = """g (float[n] x, float[1] rate) => (float[?] y) {{
        steps = Exp(rate)  count = Cast<to = 7>(steps)  y = {} }}"""

    def rates(nodes):
        f = loaded(text.format(nodes))
        return [feeds["rate"][0] for feeds in RandomFeeds([f], f, {}, seed=0)]

    moderate = rates("Tile(x, count)")
    assert -2 <= min(moderate) < 0 < max(moderate) <= 2
    assert max(rates("Mul(x, steps)")) > 5


def write_weighty(path, fill):
    """onnxruntime copies the weight of a MatMul, and maps that of an Add."""
    model = proto(f"""g (float[1, {WIDTH}] x) => (float[{WIDTH}, {WIDTH}] y) {{
        product = MatMul(x, w)  y = Add(product, b) }}""")
    for name in "wb":
        weight = numpy.full((WIDTH, WIDTH), fill, "float32")
        model.graph.initializer.append(numpy_helper.from_array(weight, name))
    reference.save(model, path)


def is_right(outputs, fill):
    return (outputs["y"] == fill * (WIDTH + 1)).all()


@pytest.mark.parametrize("link", [os.rename, os.symlink, os.link])
def test_a_lazy_models_weights_are_not_copied_for_a_run(link):
    write_weighty("blob", 1)
    Path("models").mkdir()
    link(Path("blob").absolute(), "models/m.onnx")
    model = onnx.load("models/m.onnx", lazy=True)
    Session(model)
    tracemalloc.start()
    session = Session(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < WIDTH * WIDTH
    assert is_right(session.run(X), 1)


def test_a_lazy_model_runs_as_it_was_after_its_file_is_replaced():
    write_weighty("m.onnx", 1)
    model = onnx.load("m.onnx", lazy=True)
    session = Session(model)
    write_weighty("new.onnx", 2)
    os.replace("new.onnx", "m.onnx")
    assert is_right(session.run(X), 1) and is_right(run(model, X), 1)
    os.remove("m.onnx")
    assert is_right(session.run(X), 1) and is_right(run(model, X), 1)


def test_a_session_refuses_to_run_on_a_file_that_was_overwritten():
    write_weighty("m.onnx", 1)
    model = onnx.load("m.onnx", lazy=True)
    session = Session(model)
    Path("m.onnx").write_bytes(b"short")
    for job in (lambda: session.run(X), lambda: Session(model)):
        with pytest.raises(GraphError, match="has changed since it was loaded"):
            job()


@pytest.mark.slow
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("kind", ["INT4", "BFLOAT16", "BOOL", "DOUBLE"])
def test_large_weights_of_any_kind_arrive_whole(kind, lazy):
    """One is a default, and one is also an output."""
    dtype = helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind))
    bits = numpy.random.default_rng(0).integers(2, size=40_001)
    model = proto(
        f"""g ({kind.lower()}[40001] v) => (float[?] y, {kind.lower()}[?] w) {{
        a = Cast<to = 1>(v)  b = Cast<to = 1>(w)  y = Add(a, b) }}"""
    )
    for name in ("unread", "v", "w"):
        weight = numpy_helper.from_array(bits.astype(dtype), name)
        model.graph.initializer.append(weight)
    reference.save(model, "m.onnx")
    session = Session(onnx.load("m.onnx", lazy=lazy))
    gc.collect()
    outputs = session.run({})
    assert (outputs["y"] == 2 * bits).all()
    assert (outputs["w"].astype(int) == bits).all()


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("kind", ["int32", "int64"])
def test_shape_inference_can_read_a_long_list(lazy, kind):
    count = 4200
    model = proto(f"""g (float[{count}] x) => (float[1] p7) <int64 at = {{7}}> {{
        parts = SplitToSequence(x, sizes)  p7 = SequenceAt(parts, at) }}""")
    sizes = numpy_helper.from_array(numpy.ones(count, kind), "sizes")
    model.graph.initializer.append(sizes)
    reference.save(model, "m.onnx")
    x = numpy.arange(count, dtype="float32")
    assert run(onnx.load("m.onnx", lazy=lazy), {"x": x})["p7"] == 7


def test_shape_inference_can_read_a_table_of_indices():
    model = proto("""g (float[2] x) => (float[64,64,3] y) <int64 depth = {3}> {
        y = OneHot(indices, depth, x) }""")
    model.opset_import[0].version = 9
    indices = numpy_helper.from_array(numpy.ones((64, 64), "int64"), "indices")
    model.graph.initializer.append(indices)
    reference.save(model, "m.onnx")
    found = run(onnx.load("m.onnx"), {"x": numpy.array([0, 5], "float32")})
    assert (found["y"] == [0, 5, 0]).all()
