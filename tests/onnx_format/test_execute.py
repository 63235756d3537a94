"""run, capture, compare, and the commands built on them."""

import shutil
import sys

import demo_ops
import numpy
import onnx as reference
import pytest

from kit import cli, model_of, start
from nodegen import onnx
from nodegen.execute import capture, compare, run
from nodegen.graph import GraphError
from nodegen.passes import differentiate
from running_kit import proto

X = numpy.float32([[1, -2], [3, -4]])
NODES = "[first] a = Abs(x)  [leaky] b = LeakyRelu <alpha = {}> (x)  y = Add(a, b)"


def module(alpha=0.5):
    return onnx.load(model_of(NODES.format(alpha)))


def test_capture_leaves_the_module_alone():
    m = module()
    before = str(m)
    found = capture(m.main, {"x": X}, ["leaky", "first"])
    assert (
        found["leaky"][0].tolist() == [[1, -1], [3, -2]]
        and (found["first"][0] == abs(X)).all()
    )
    assert str(m) == before


def test_compare():
    assert compare(module(), module(), {"x": X * numpy.float32([1, numpy.nan])}) is None
    found = compare(module(), module(0.75), {"x": X})
    assert (found.node.name, found.name, found.error) == ("leaky", "b", 1.0)
    assert compare(module(), module(0.75), {"x": X}, atol=1.0) is None
    rewired = module()
    rewired.main.saves[0].input = rewired.main.node("first")
    assert compare(module(), rewired, {"x": X}).name == "y"


@pytest.mark.parametrize(
    ("feeds", "expected"),
    [
        ({}, "the feed 'x' .* is missing"),
        (
            {"x": X[0]},
            r"the feed 'x' is float32\[2\], but the input is float32\[2, 2\]",
        ),
        ({"x": X.astype("float64")}, "the feed 'x' is float64"),
        ({"x": "text"}, "the feed 'x' cannot be read"),
    ],
)
def test_a_bad_feed_is_named(feeds, expected):
    with pytest.raises(GraphError, match=expected):
        run(module(), feeds)


def test_what_cannot_run_is_named():
    _, f, x = start()
    relu = f.add(demo_ops.ReluNode(x, name="mine"))
    f.create_save("y", relu)
    with pytest.raises(GraphError, match="Relu 'mine': it has no expansion"):
        run(f, {"x": X.ravel()})
    relu.input = relu
    with pytest.raises(GraphError, match="cycle: Relu 'mine'"):
        run(f, {"x": X.ravel()})


def test_without_onnxruntime(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match="`run` extra"):
        run(module(), {"x": X})


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, alpha in (("a", 0.5), ("b", 0.75)):
        reference.save(model_of(NODES.format(alpha)), f"{name}.onnx")
    numpy.savez("feeds.npz", x=X)


@pytest.mark.parametrize(
    ("command", "code", "expected"),
    [
        ("show a.onnx", 0, "input  x: float32[2, 2]"),
        ("show a.onnx --list", 0, "%b: float32[2, 2] = LeakyRelu(%x, alpha=0.5)"),
        ("show a.onnx --around b --depth 1", 0, "Add(%a, %b)"),
        ("show missing.onnx", 2, "missing.onnx: No such file"),
        (
            "hook a.onnx leaky --inputs feeds.npz",
            0,
            "b: float32[2, 2], min -2, mean 0.25, max 3",
        ),
        ("hook a.onnx leeky", 2, "did you mean 'leaky'"),
        ("hook a.onnx x", 2, "'x' is an input or a constant"),
        ("hook a.onnx leaky -o values.npy", 2, "must have the format of a.onnx"),
        ("show a.onnx --dialect ./nowhere", 2, "No such file"),
        pytest.param(
            f"show a.onnx --dialect {demo_ops.__path__[0]}/",
            0,
            "LeakyRelu",
            id="folder",
        ),
        ("hook a.onnx leaky --inputs a.onnx", 2, "not a .npz file"),
        ("hook a.onnx leaky --dim n=3", 2, "no input has a dim called 'n'"),
        ("compare a.onnx a.onnx", 0, "agree"),
        (
            "compare a.onnx b.onnx --inputs feeds.npz",
            1,
            "'leaky' differs first, in 'b': 2 of 4 elements, by up to 1",
        ),
    ],
)
def test_commands(files, capsys, command, code, expected):
    assert cli(*command.split()) == code and expected in "".join(capsys.readouterr())


def test_hook_writes_a_cut_or_the_values(files):
    assert cli("hook", "a.onnx", "leaky", "-o", "cut.onnx") == 0
    reference.checker.check_model("cut.onnx", full_check=True)
    assert [node.name for node in reference.load("cut.onnx").graph.node] == ["leaky"]
    assert (
        cli("hook", "a.onnx", "leaky", "--hook-inputs", "--seed", 3, "-o", "values.npz")
        == 0
    )
    values = numpy.load("values.npz")
    assert (values["b"] == numpy.maximum(values["x"], values["x"] / 2)).all()


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_show_draws_around_a_node(files, tmp_path):
    assert cli("show", "a.onnx", "--around", "leaky", "--depth", 1, "-o", "a.svg") == 0
    picture = (tmp_path / "a.svg").read_text()
    assert ">LeakyRelu<" in picture and ">Abs<" not in picture


@pytest.mark.parametrize("name", ["?", "None", "-1"])
def test_dims_of_one_name_may_differ(name):
    model = proto("g (float[n] a, float[n] b) => (float[n] y) { y = Pow(a, b) }")
    for info in (*model.graph.input, *model.graph.output):
        info.type.tensor_type.shape.dim[0].dim_param = name
    gradient = differentiate(onnx.load(model), "y", ["a", "b"])
    a = numpy.float32([1, 2, 3])
    _, grad_a, grad_b = run(gradient, {"a": a, "b": numpy.float32([2])}).values()
    assert grad_a == pytest.approx(2 * a)
    assert grad_b == pytest.approx([(a * a * numpy.log(a)).sum()])


def test_an_attribute_that_prevents_an_expansion_is_named(build):
    own = build("""
        dialect: {name: own, uses: [onnx]}
        nodes:
          Twice: {inputs: [X], results: {Y: x.type}, expand: "onnx.Add(x, x)"}
    """)
    model = proto("g (float[2, 2] x) => (float[2, 2] y) { y = own.Twice<by = 3>(x) }")
    with pytest.raises(GraphError, match="attribute 'by', which its definition lacks"):
        run(onnx.load(model, [own]), {"x": X})
