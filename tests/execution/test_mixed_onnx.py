"""Graphs of ONNX and reference nodes, held to what onnxruntime gives for the whole."""

import computed_ops as own
import ml_dtypes
import numpy
import onnxruntime
import pytest
from onnx import save_model

from computed_kit import assert_same, numbers, swap
from kit import cli, floats, nodegen, python, start
from nodegen import onnx
from nodegen.execute import capture, compare, run
from nodegen.graph import GraphError
from nodegen.passes import differentiate
from nodegen_ops import onnx as ops
from running_kit import loaded, saved

ATTENTION = """
g (float[n, 4] x) => (float[n, 4] y) <float[4] w = {1, 2, 3, 4}> {
    q = Mul(x, w) t = Transpose(x) s = MatMul(q, t)
    p = Softmax<axis = 1>(s) v = MatMul(p, x) r = Softmax<axis = 0>(v) y = Add(r, w)
}"""
IF = """
g (bool c, float[n] x) => (float[n] y) {
    r = Relu(x)
    y = If(c) <
        then_branch = a () => (float[n] o) <float[1] k = {3}> { t = Mul(r, k) o = Neg(t) },
        else_branch = b () => (float[n] o) { o = Abs(x) }>
}"""
LOOP = """
g (int64 m, bool c, float[2] x) => (float[2] y, float[?, 2] all) {
    y, all = Loop(%s, x) <body =
        b (int64 i, bool go, float[2] v) => (bool on, float[2] w, float[2] row) {
            f = Cast<to = 1>(i) n = Neg(v) w = Add(n, f)
            two = Constant<value_int = 2>() on = Less(i, two)
            row = If(on) <
                then_branch = t () => (float[2] o) { o = Neg(x) },
                else_branch = e () => (float[2] o) { o = Mul(w, v) }>
        }>
}"""
STEP = """body = b (float[2] s, float[2] u) => (float[2] t, float[2] row) {
    n = Neg(s) t = Add(n, u) row = Mul(t, u)
}"""
SCAN = f"""
g (float[2] s0, float[2, 3] x) => (float[2] y, float[2, 3] all) {{
    y, all = Scan(s0, x) <num_scan_inputs = 1, scan_input_axes = [-1],
        scan_input_directions = [%d], scan_output_axes = [1],
        scan_output_directions = [%d], {STEP}>
}}"""
BATCHED_SCAN = f"""
g (int64[2] l, float[2, 2] s0, float[2, 3, 2] x) => (float[2, 2] y, float[2, 3, 2] all) {{
    y, all = Scan(l, s0, x) <num_scan_inputs = 1, directions = [1], {STEP}>
}}"""
MAP = """
g (seq(float[?]) s, float[1] k) => (seq(float[?]) y) {
    y = SequenceMap(s, k) <body = b (float[?] u, float[1] v) => (float[?] w) {
        n = Neg(u) w = Add(n, v)
    }>
}"""


@pytest.fixture
def sessions(monkeypatch):
    """One entry for each session that onnxruntime is asked to make."""
    made, original = [], onnxruntime.InferenceSession

    def make(*arguments, **options):
        made.append(original(*arguments, **options))
        return made[-1]

    monkeypatch.setattr(onnxruntime, "InferenceSession", make)
    return made


def with_softmaxes(f):
    return swap(f, "Softmax", lambda n: own.SoftmaxNode(n.input, axis=n.axis))


def test_softmaxes_as_references_match(sessions):
    f, feeds = loaded(ATTENTION), {"x": numbers(3, 4)}
    mixed = with_softmaxes(f)
    found = run(mixed, feeds)
    assert len(sessions) == 3
    assert_same(found, run(f, feeds))
    assert compare(f, mixed, feeds) is None
    wrong = swap(f, "Softmax", lambda node: own.SoftmaxNode(node.input))
    assert compare(f, wrong, feeds).name == "r"


def test_branches_side_by_side_share_their_stretches(sessions):
    _, f, x = start()
    for index in range(5):
        inner = f.add(own.NegNode(f.add(ops.ReluNode(x))))
        f.create_save(f"y{index}", f.add(ops.ExpNode(inner)))
    found = run(f, {"x": numbers(4)})
    assert len(sessions) == 2
    numpy.testing.assert_allclose(found["y4"], numpy.exp(-numbers(4).clip(0)), 1e-6)


@pytest.mark.parametrize(
    "text, opset, feeds",
    [
        (IF, 21, {"c": True, "x": numbers(3)}),
        (IF, 21, {"c": False, "x": numbers(3)}),
        (LOOP % "m, c", 21, {"m": 2, "c": True, "x": numbers(2)}),
        (LOOP % "m, c", 21, {"m": 9, "c": False, "x": numbers(2)}),
        (LOOP % 'm, ""', 21, {"m": 9, "x": numbers(2)}),
        (LOOP % '"", c', 21, {"c": True, "x": numbers(2)}),
        (SCAN % (0, 1), 21, {"s0": numbers(2), "x": numbers(2, 3)}),
        (SCAN % (1, 0), 21, {"s0": numbers(2), "x": numbers(2, 3)}),
        (BATCHED_SCAN, 8, {"l": [3, 2], "s0": numbers(2, 2), "x": numbers(2, 3, 2)}),
        (MAP, 21, {"s": [numbers(2), numbers(3)], "k": numbers(1)}),
    ],
    ids=range(10),
)
def test_references_inside_bodies(text, opset, feeds):
    f = loaded(text, opset=opset)
    mixed = swap(f, "Neg", lambda node: own.NegNode(node.x))
    assert_same(run(mixed, feeds), run(f, feeds))


@pytest.mark.parametrize("cls", [own.SameNode, own.UntypedNode])
def test_onnxruntime_learns_the_ranks_that_a_scan_needs(cls):
    f = loaded("""g (float s0, float[3] x) => (float y, float[3] all) {
        y, all = Scan(s0, x) <num_scan_inputs = 1,
            body = b (s, u) => (t, row) { t = Add(s, u) row = Identity(t) }>
    }""")
    scan, *_ = f
    for index, value in enumerate(scan.inputs):
        scan.set_input(index, f.add(cls(value), before=scan))
    assert run(f, {"s0": 1, "x": [1, 2, 3]})["all"].tolist() == [2, 4, 7]


@pytest.mark.parametrize("cls", [own.SameNode, own.UntypedNode])
@pytest.mark.parametrize(
    "type, feed",
    [
        ("bfloat16[2]", numpy.array([1.5, -3], ml_dtypes.bfloat16)),
        ("float8e4m3fn[2]", numpy.array([1.5, -3], ml_dtypes.float8_e4m3fn)),
        ("string[2]", ["täxt", b"b"]),
        ("bool", True),
        ("int8[0]", []),
        ("seq(int64[?])", [[1], [2, 3]]),
    ],
)
def test_every_kind_of_value_crosses_a_border(cls, type, feed):
    f = loaded(f"g ({type} x) => ({type} y) {{ a = Identity(x) y = Identity(a) }}")
    _, last, _ = f
    expected = run(f, {"x": feed})
    last.input = f.add(cls(last.input), before=last)
    assert_same(run(f, {"x": feed}), expected)


@pytest.mark.parametrize("feed", [None, numbers(2)])
def test_an_optional_crosses_a_border(feed):
    f = loaded("g (optional(float[2]) x) => (bool y) { y = OptionalHasElement(x) }")
    test, _ = f
    test.input = f.add(own.SameNode(test.input), before=test)
    assert run(f, {"x": feed})["y"] == (feed is not None)


def test_a_reference_goes_before_an_expansion_except_in_a_file():
    _, f, x = start()
    f.create_save("y", f.add(own.DisputedNode(x)))
    feeds = {"x": numpy.zeros(4, "float32")}
    assert run(f, feeds)["y"].tolist() == [1] * 4
    saved = onnxruntime.InferenceSession(onnx.to_proto(f).SerializeToString())
    assert saved.run(None, feeds)[0].tolist() == [2] * 4


def test_references_come_out_of_expansions_and_derivatives():
    _, f, x = start()
    f.create_save("y", f.add(own.NegReluNode(x)))
    feeds = {"x": numpy.array([-1, 2, -3, 4], "float32")}
    assert run(f, feeds)["y"].tolist() == [1, 0, 3, 0]
    _, f, x = start()
    f.create_save("y", f.add(ops.ReluNode(f.add(own.NegNode(x)))))
    *_, gradient = run(differentiate(f, "y", [x]), feeds).values()
    assert gradient.tolist() == [-1, 0, -1, 0]


def test_optional_results_defaults_and_capture():
    module, f, x = start()
    k = module.create_placeholder("k", floats(), numpy.float32(10))
    shifted = f.add(own.AddNode(f.add(ops.AbsNode(x)), k))
    ends = f.add(own.ExtremesNode(shifted, name="ends"))
    f.create_save("y", f.add(ops.NegNode(ends.greatest)))
    feeds = {"x": [1, -5, 2, 0]}
    assert run(f, feeds) == {"y": -15}
    assert run(f, feeds | {"k": 0}) == {"y": -5}
    assert capture(f, feeds, ["ends"]) == {"ends": [None, 15]}


def test_external_weights_and_the_commands(tmp_path):
    module, f, x = start(floats("n", 600))
    w = module.create_constant("w", numbers(600))
    product = f.add(ops.MulNode(x, w))
    f.create_save("y", f.add(own.AddNode(product, w, name="sum")))
    save_model(onnx.to_proto(f), tmp_path / "m.onnx", save_as_external_data=True)
    assert len(list(tmp_path.iterdir())) == 2
    found = run(onnx.load(tmp_path / "m.onnx", [own]), {"x": numbers(1, 600)})
    assert_same(found, {"y": numbers(1, 600) ** 2 + numbers(600)})
    options = ["--dialect", "computed_ops"]
    assert cli("compare", tmp_path / "m.onnx", tmp_path / "m.onnx", *options) == 0
    assert cli("hook", tmp_path / "m.onnx", "sum", *options) == 0


def test_a_wrong_size_inside_a_body_names_the_node():
    mixed = swap(loaded(IF), "Neg", lambda node: own.ShortNode(node.x, name="mine"))
    with pytest.raises(GraphError, match=r"reference of Short \(nodes.yaml:10\)"):
        run(mixed, {"c": True, "x": numbers(3)})


def test_a_name_has_the_size_that_any_input_gives_it():
    module, f, x = start(floats(None))
    module.create_placeholder("other", floats("n"))
    f.create_save("y", f.add(own.UntypedNode(x, y_type=floats("n + 1"))))
    assert run(f, {"x": numbers(3), "other": numbers(2)})["y"].shape == (3,)
    with pytest.raises(GraphError, match=r"float32\[n \+ 1\], here float32\[4\]"):
        run(f, {"x": numbers(3), "other": numbers(3)})


def test_a_predicate_is_refused():
    _, f, x = start()
    node = f.add(own.NegNode(x))
    node.predicate = x
    f.create_save("y", node)
    with pytest.raises(GraphError, match="it has a predicate"):
        run(f, {"x": numbers(4)})


def test_random_references_draw_alike_in_a_comparison():
    module, f, x = start()
    f.create_save("y", f.add(own.NoiseNode(x)))
    assert compare(f, module.clone(), {"x": numbers(4)}) is None
    assert (run(f, {"x": numbers(4)})["y"] != run(f, {"x": numbers(4)})["y"]).any()


def test_writes_reach_later_readers_and_never_the_caller():
    module, f, x = start(floats(2))
    state = module.create_constant("state", numpy.ones(2, "float32"))
    view = f.add(own.TransposedNode(x))
    f.create_save("copy", f.add(ops.NegNode(copy := f.add(own.SameNode(x)))))
    f.create_save("before", x)
    f.add(own.AddIntoNode(view, state))
    f.create_save("after", f.add(ops.NegNode(x)))
    f.create_save("unchanged", copy)
    f.add(own.ClearNode(state))
    f.create_save("state", f.add(ops.AbsNode(state)))
    feed = numpy.array([1, 2], "float32")
    found = {name: array.tolist() for name, array in run(f, {"x": feed}).items()}
    assert found == {
        "copy": [-1, -2],
        "before": [1, 2],
        "after": [-2, -3],
        "unchanged": [1, 2],
        "state": [0, 0],
    }
    assert feed.tolist() == [1, 2]
    assert state.payload.tolist() == [1, 1]


def test_a_body_that_writes_to_its_parameter_spares_the_feed():
    f, feeds = loaded(SCAN % (0, 0)), {"s0": numbers(2), "x": numbers(2, 3)}
    mixed = f.module.clone().main
    scan, *_ = mixed
    step = scan.body.inputs[1]
    scan.body.add(own.ClearNode(step))
    assert_same(run(mixed, feeds), run(f, feeds))
    assert (feeds["x"] == numbers(2, 3)).all()


def test_references_alone_need_no_runtime():
    code = """if True:
        import sys
        sys.modules["onnxruntime"] = sys.modules["torch"] = None
        import computed_ops as own
        from nodegen.execute import compare, run
        from nodegen.graph import Module
        from nodegen.graph.helpers import tensor
        from nodegen_ops.onnx import ConstantNode

        f = Module().create_function("main")
        x = f.create_input("x", tensor("float32", ["n"]))
        one = f.add(ConstantNode(value_float=1.0))
        f.create_save("y", f.add(own.NegNode(f.add(own.AddNode(x, one)))))
        assert run(f, {"x": [1, 2]})["y"].tolist() == [-2, -3]
        assert compare(f, f.module.clone(), {"x": [1]}) is None
    """
    python("-c", code, cwd=own.__path__[0] + "/..", check=True)


@pytest.mark.parametrize("reference, code", [("numpy.maximum(x, 0)", 0), ("x", 1)])
@pytest.mark.slow
def test_rewrite_verifies_by_the_reference(defs, tmp_path, reference, code):
    rules = defs(f"""
        dialect: {{uses: [onnx]}}
        nodes:
          Mine: {{inputs: [X], results: {{Y: x.type}}, reference: "{reference}"}}
        rules:
          Use: {{match: onnx.Relu(x), replace: Mine(x)}}
        """)
    saved(tmp_path / "m.onnx", "g (float[9] x) => (float[9] y) { y = Relu(x) }")
    options = ["--rules", rules, "-o", tmp_path / "out.onnx", "--verify"]
    assert nodegen("rewrite", tmp_path / "m.onnx", *options).returncode == code
