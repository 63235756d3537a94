"""The dialect of onnxruntime's own operators, beside what `nodegen test` checks of it."""

import pickle
from pathlib import Path

import numpy
import onnxruntime
import pytest
from onnx import checker, parser
from onnx.reference import ReferenceEvaluator

from kit import assert_lossless, opaque_nodes, python
from nodegen import Builder, execute, onnx, passes
from nodegen.graph import GraphError, Module
from nodegen.graph.helpers import tensor
from nodegen_ops import onnxruntime as ort

STORED = Path(__file__).parents[1] / "fixtures" / "with_onnxruntime"

BLOCK = """g (float[n, s, 4] x, int32[n, s] mask, float[4, 12] w, float[12] b, float[4] g)
    => (float[n, s, 4] y) {
    a = com.microsoft.Attention<num_heads = 2>(x, w, b, mask)
    h, "", "", sum = com.microsoft.SkipLayerNormalization(a, x, g, g)
    z = com.microsoft.BiasGelu(h, g)
    r = SimplifiedLayerNormalization(z, g)
    y = Add(r, sum)
}"""

STEP = """g (float[n, s, 32] q, float[n, s, 16] k, float[n, 1, p, 16] past, int32[n] ends,
             int32 total, float[9, 8] angles) => (y, keys, values) {
    y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1, %s>(
        q, k, k, past, past, ends, total, angles, angles)
}"""


def parse(text, opset=17):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1]>'
    return parser.parse_model(header + text)


def random_feeds(**dims):
    rng = numpy.random.default_rng(0)
    return {name: rng.standard_normal(d, "float32") for name, d in dims.items()}


def stock_run(model, feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def assert_lowers(model, feeds):
    module = onnx.load(model)
    passes.lower(module)
    lowered = onnx.to_proto(module)
    checker.check_model(lowered, full_check=True)
    assert [entry.domain for entry in lowered.opset_import] == [""]
    pairs = zip(stock_run(lowered, feeds), stock_run(model, feeds), strict=True)
    for got, expected in pairs:
        numpy.testing.assert_allclose(got, expected, atol=1e-4)
    return module


def test_a_block_has_types_and_is_saved_as_it_was():
    module = assert_lossless(parse(BLOCK))
    assert not opaque_nodes(module)
    for name in ("a", "h", "sum", "z", "r"):
        assert module.main.value(name).type == tensor("float32", ["n", "s", 4])


@pytest.mark.parametrize("opset", [11, 13, 18, 23])
def test_a_block_is_lowered_in_its_own_opset(opset):
    feeds = random_feeds(x=(2, 3, 4), w=(4, 12), b=12, g=4)
    feeds["mask"] = numpy.int32([[1, 1, 0], [0, 1, 1]])
    module = assert_lowers(parse(BLOCK, opset), feeds)
    assert all(
        any(v and v.num_uses for v in n.results) for n in module.main if n.results
    )


@pytest.mark.parametrize(
    ("length", "past", "ends", "total"),
    [
        pytest.param(3, 0, [2, 2], 3, id="a prompt"),
        pytest.param(1, 4, [4, 2], 5, id="pasts of two lengths"),
        pytest.param(2, 3, [4], 5, id="a further prompt"),
        pytest.param(1, 8, [3], 4, id="a buffer with room"),
    ],
)
def test_grouped_attention_is_lowered_with_its_cache(length, past, ends, total):
    n = len(ends)
    dims = {"q": (n, length, 32), "k": (n, length, 16), "past": (n, 1, past, 16)}
    feeds = random_feeds(**dims, angles=(9, 8))
    feeds |= {"ends": numpy.int32(ends), "total": numpy.array(total, "int32")}
    assert_lowers(parse(STEP % "do_rotary = 1"), feeds)


def test_large_halves_do_not_overflow_when_lowered():
    text = """g (float16[1, 2, 4] x, float16[4] g) => (float16[1, 2, 4] y) {
        a = com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(x, x, x)
        y = SimplifiedLayerNormalization(a, g) }"""
    f = onnx.load(parse(text)).main
    passes.lower(f)
    feeds = {"x": numpy.full((1, 2, 4), 500, "float16"), "g": numpy.ones(4, "float16")}
    # A runtime may widen the arithmetic itself, and onnx's evaluator does not.
    [y] = ReferenceEvaluator(onnx.to_proto(f)).run(None, feeds)
    assert y.dtype == "float16" and (y == 1).all()


def test_an_option_without_a_model_is_refused_by_lower_alone():
    model = parse(STEP % "local_window_size = 2")
    f = onnx.load(model).main
    with pytest.raises(GraphError, match="does not model the option local_window_size"):
        passes.lower(f)
    passes.simplify(f)
    feeds = random_feeds(q=(1, 1, 32), k=(1, 1, 16), past=(1, 1, 4, 16), angles=(9, 8))
    feeds |= {"ends": numpy.int32([4]), "total": numpy.array(5, "int32")}
    assert (execute.run(f, feeds)["y"] == stock_run(model, feeds)[0]).all()


def test_a_node_in_a_body_is_lowered():
    text = """g (bool c, float[2] x) => (float[2] y) {
        y = If(c) <then_branch = a () => (float[2] t) { t = com.microsoft.QuickGelu(x) },
                   else_branch = b () => (float[2] e) { e = Neg(x) }> }"""
    assert_lowers(parse(text), random_feeds(x=2) | {"c": numpy.array(True)})


def test_a_new_node_is_saved_without_a_function_or_a_later_attribute():
    module = Module()
    f = module.create_function("main")
    x = module.create_placeholder("x", tensor("float32", [1, 2, 4]))
    f.create_save("y", f.add(ort.MultiHeadAttentionNode(x, x, x, num_heads=2)))
    model = onnx.to_proto(f)
    [node] = model.graph.node
    assert not model.functions and [a.name for a in node.attribute] == ["num_heads"]
    assert stock_run(model, random_feeds(x=(1, 2, 4)))[0].shape == (1, 2, 4)


@pytest.mark.parametrize(
    "node",
    [
        "y = com.microsoft.Inverse(x)",
        "y = com.microsoft.Gelu<novel = 1>(x)",
        "y = com.microsoft.Gelu(x, x)",
        "y, more = com.microsoft.Gelu(x)",
        "y = com.microsoft.BiasGelu(x)",
        "y = com.microsoft.MultiHeadAttention(x)",
        'y = com.microsoft.QuickGelu<alpha = "one">(x)',
    ],
)
def test_what_no_definition_describes_stays_opaque(node):
    gelus = "a = com.microsoft.Gelu(x)", "b = com.microsoft.Gelu(a)"
    text = f"g (float[2, 2] x) => (y, b) {{ {node.join(f' {g} ' for g in gelus)} }}"
    f = assert_lossless(parse(text)).main
    assert opaque_nodes(f.module) == [f.value("y").node]


def test_an_operator_that_the_file_defines_is_a_call():
    text = """g (float[2] x) => (float[2] y) { y = com.microsoft.Gelu(x) }
        <domain: "com.microsoft", opset_import: ["": 17]> Gelu (a) => (b) { b = Neg(a) }"""
    assert len(opaque_nodes(assert_lossless(parse(text)))) == 1


def test_an_operator_is_not_folded_as_its_namesake_in_onnx():
    text = """g () => (y) <uint8[2] q = {1, 2}, float s = {0.5}>
        { y = com.microsoft.DequantizeLinear(q, s) }"""
    f = onnx.load(parse(text)).main
    passes.simplify(f)
    assert isinstance(f.value("y").node, ort.DequantizeLinearNode)


def test_a_dialect_of_ones_own_comes_first(tmp_path, monkeypatch):
    builder = Builder("own", domain="com.microsoft")
    builder.new_node("BiasGelu").add_input("A").add_input("B").add_result("a.type", "C")
    builder.write(tmp_path / "own_microsoft_ops")
    monkeypatch.syspath_prepend(tmp_path)
    f = onnx.load(parse(BLOCK), ["own_microsoft_ops"]).main
    assert f.value("z").node.definition.dialect.name == "own"
    assert isinstance(f.value("a").node, ort.AttentionNode)


def test_a_standard_model_does_not_import_the_dialect():
    code = """if True:
        import sys, onnx, nodegen.onnx, nodegen.passes
        text = '<opset_import: ["": 21]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
        module = nodegen.onnx.load(onnx.parser.parse_model(text))
        nodegen.passes.simplify(module)
        nodegen.onnx.to_proto(module)
        print([name for name in sys.modules if "onnxruntime" in name.split(".")])"""
    assert python("-c", code, check=True).stdout == "[]\n"


@pytest.mark.parametrize(("name", "count"), [("opaque", 4), ("typed", 0)])
def test_a_stored_pickle_opens_and_saves(name, count):
    module = pickle.loads((STORED / f"{name}.pickle").read_bytes())
    assert len(opaque_nodes(module)) == count
    assert onnx.to_proto(module) == parse(BLOCK)
