"""`nodegen diff` on ONNX files."""

import tracemalloc

import demo_ops
import numpy
import onnx as reference
import pytest
from onnx import TensorProto, helper, numpy_helper, parser

from kit import FLOAT4, cli, floats, model_of, start
from nodegen._diff import changes, report_lines
from nodegen.graph import OpaqueNode
from nodegen.onnx import load, to_proto
from nodegen.passes import partition
from nodegen_ops import glow
from partition_kit import group


@pytest.fixture
def diff(tmp_path, capsys):
    def diff(a, b, *options, external=()):
        for name, model in (("a", a), ("b", b)):
            reference.save(
                reference.ModelProto.FromString(model.SerializeToString()),
                tmp_path / f"{name}.onnx",
                save_as_external_data=name in external,
                location=f"{name}.data",
                size_threshold=0,
                convert_attribute=True,
            )
        code = cli("diff", tmp_path / "a.onnx", tmp_path / "b.onnx", *options)
        out, errors = capsys.readouterr()
        assert code == bool(out), errors
        return out.replace(": float32[2, 2]", "").splitlines()

    return diff


MODEL = """<ir_version: 10, opset_import: ["": 21, "my": 1]>
g (float[2] x, bool c, float[2] d = {1, 2}) => (float[2] y, float[2] z)
    <float[2] w = {3, 0}> {
  a = LeakyRelu<alpha = 0.5>(x)
  b = Sub(a, w)
  o = my.Unknown<mode = "fast">(b)
  i = If(c) <then_branch = yes () => (float[2] t) { t = Sin(o) },
             else_branch = no () => (float[2] e) { e = Cos(a) }>
  y = my.Scale<by = 2.0>(i)
  z = Neg(d)
}
<domain: "my", opset_import: ["": 20]>
Scale <by, shift: float = 1.0> (p) => (q) {
  k = Constant<value_float: float = @by>()
  q = Mul(p, k)
}"""


def edited(*replacements):
    text = MODEL
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return parser.parse_model(text)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("k =", "j =", "(p, k)", "(r, j)", "(p)", "(r)", "yes", "sure"), []),
        (("0.5", "0.25"), ["~ LeakyRelu %a: alpha: 0.5 -> 0.25"]),
        (("{3, 0}", "{3, -0.0}"), ["~ constant w: data: [3.0, 0.0] -> [3.0, -0.0]"]),
        (("{1, 2}", "{1, 4}"), ["~ input d: default: [1.0, 2.0] -> [1.0, 4.0]"]),
        (("(a, w)", "(w, a)"), ["~ Sub %b: A: %a -> %w; B: %w -> %a"]),
        (("(a, w)", "(x, w)"), ["~ Sub %b: A: %a -> %x"]),
        (("fast", "slow"), ["~ my.Unknown %o: mode: 'fast' -> 'slow'"]),
        (('"my": 1', '"my": 2'), ["~ opset my: 1 -> 2"]),
        (("[2] x", "[n] x"), ["~ input x: type: float32[2] -> float32[n]"]),
        (("[2] z", "[n] z"), ["~ output z: type: float32[2] -> float32[n]"]),
        ((" d ", " f ", "(d)", "(f)"), ["~ input d: name: 'd' -> 'f'"]),
        ((" z", " v"), ["~ output z: name: 'z' -> 'v'"]),
        (
            ("float[2] x, bool c", "bool c, float[2] x"),
            ["~ order of inputs: x, c -> c, x"],
        ),
        (("y, float[2] z", "z, float[2] y"), ["~ order of outputs: y, z -> z, y"]),
        (("{3, 0}", "{3, 0}, int64 u = {7}"), ["+ constant u: <int64[]: 7>"]),
        (
            ("z = Neg(d)", "n = Abs(d) z = Neg(n)"),
            ["+ %n: float32[2] = Abs(%d)", "~ Neg %z: X: %d -> %n"],
        ),
        (("Sin(o)", "Sin(b)"), ["~ Sin %t in then_branch of If %i: input: %o -> %b"]),
        (
            ("{ e = Cos(a) }", "{ e = Cos(s) }", "o = my", "s = Abs(a) o = my"),
            [
                "+ %s: float32[2] = Abs(%a)",
                "~ Cos %e in else_branch of If %i: input: %a -> %s",
            ],
        ),
        (
            ("@by", "@shift"),
            ["~ Constant %k in function my.Scale: value_float: '@by' -> '@shift'"],
        ),
        (("= 1.0", "= 3.0"), ["~ function my.Scale: shift: 1.0 -> 3.0"]),
        (('"": 20', '"": 19'), ["~ function my.Scale: (opset ai.onnx): 20 -> 19"]),
    ],
)
def test_one_edit(diff, edit, expected):
    assert diff(edited(), edited(*edit)) == expected


def test_what_a_file_tells_its_users(diff):
    labelled = edited()
    labelled.metadata_props.add(key="labels", value="cat, dog")
    assert diff(edited(), labelled) == ["~ metadata labels: None -> 'cat, dog'"]
    newer = ("ir_version: 10", "ir_version: 11")
    assert diff(edited(), edited(*newer)) == ["~ IR version: 10 -> 11"]
    assert len(diff(edited(), edited(*newer, "0.5", "0.25"))) == 1


def test_a_change_in_a_group_is_not_listed_again_in_its_expansion(diff):
    def grouped(alpha):
        f = load(model_of(f"y = Elu<alpha = {alpha}>(x)")).main
        partition(f, lambda node: True, group)
        return to_proto(f)

    a, b = grouped(0.5), grouped(0.25)
    [line] = diff(a, b, "--dialect", "target_ops")
    assert "in Body of Group" in line
    # The expansion is what a runtime computes, so a change in it alone still shows.
    a_with_b = grouped(0.5)
    a_with_b.functions[0].CopyFrom(b.functions[0])
    [line] = diff(a, a_with_b, "--dialect", "target_ops")
    assert "in function" in line


def test_swapped_branches_and_a_hoisted_node(diff):
    assert diff(edited(), edited("then_", "?", "else_", "then_", "?", "else_"))
    inside = edited("e = Cos(a)", "s = Abs(a) e = Cos(s)")
    outside = edited("Cos(a)", "Cos(s)", "o = my", "s = Abs(a) o = my")
    [line] = diff(inside, outside)
    assert line.endswith("else_branch of If %i -> the main graph")


def test_overloads_and_undefined_attributes(diff):
    other = edited("Sub(", "Sub<extra = 1>(")
    other.graph.node[2].overload = "v2"
    lines = diff(edited(), other)
    assert lines == [
        "~ Sub %b: extra: None -> 1",
        "~ my.Unknown %o: (overload): None -> 'v2'",
    ]


def test_training_info(diff):
    a, b = edited(), edited()
    for model, op in ((a, "Neg"), (b, "Abs")):
        algorithm = model.training_info.add().algorithm
        algorithm.node.append(helper.make_node(op, ["w"], ["new"]))
    assert diff(a, a) == []
    assert "(training)" in diff(a, b)[0]


def test_opset_option(diff):
    old, new = (model_of("y = Relu(x)", opset) for opset in (13, 21))
    assert diff(old, new) == ["~ opset ai.onnx: 13 -> 21"]
    assert diff(old, new, "--opset", 21) == []


def test_dialect_option(diff):
    row = demo_ops.ReluNode.definition
    a, b = model_of("y = Neg(x)"), model_of("y = Neg(x)")
    b.graph.node[0].op_type, b.graph.node[0].domain = row.op, row.domain
    for model in (a, b):
        model.opset_import.add(domain=row.domain, version=1)
    assert f"+ %y = {row.domain}.{row.op}(%x)" in diff(a, b)
    assert "+ %y = Relu(%x)" in diff(a, b, "--dialect", "demo_ops")


def with_weight(tensor):
    model = model_of("y = Add(x, w)")
    if isinstance(tensor, numpy.ndarray):
        tensor = numpy_helper.from_array(tensor, "w")
    model.graph.initializer.append(tensor)
    return model


@pytest.mark.parametrize("external", ["", "a", "ab"])
@pytest.mark.parametrize(
    "kind", [TensorProto.FLOAT, TensorProto.BFLOAT16, TensorProto.INT4]
)
def test_weights_however_they_are_stored(diff, kind, external):
    array = numpy.ones(11, helper.tensor_dtype_to_np_dtype(kind))
    listed = helper.make_tensor("w", kind, [11], array)
    assert diff(with_weight(array), with_weight(listed), external=external) == []
    other = array.copy()
    other[-1] = 3
    [line] = diff(with_weight(array), with_weight(other), external=external)
    counted = "1 of 11 elements differ, by up to 2"
    assert line.endswith("the elements differ" if kind == TensorProto.INT4 else counted)


def test_nan_text_and_sparse_weights(diff):
    for array in (numpy.float32([numpy.nan] * 9), numpy.array(["a", "b"], object)):
        assert diff(with_weight(array), with_weight(array)) == []
    assert diff(with_weight(array), with_weight(numpy.array(["ab", ""], object)))
    a, b = model_of("y = Add(x, w)"), model_of("y = Add(x, w)")
    values = numpy_helper.from_array(numpy.float32([1]), "w")
    for index, model in enumerate((a, b)):
        indices = numpy_helper.from_array(numpy.int64([index]))
        sparse = helper.make_sparse_tensor(values, indices, [2**20, 2**20])
        model.graph.sparse_initializer.append(sparse)
    assert diff(a, a) == []
    assert diff(a, b) == ["~ constant w: data: the elements differ"]


def test_external_weights_are_read_in_pieces(diff, tmp_path, capsys):
    array = numpy.zeros(2**23, "float32")
    a = with_weight(array)
    array[-1] = 0.5
    diff(a, with_weight(array), external="ab")
    tracemalloc.start()
    cli("diff", tmp_path / "a.onnx", tmp_path / "b.onnx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"1 of {2**23} elements differ, by up to 0.5" in capsys.readouterr().out
    assert peak < array.nbytes / 4


def test_an_external_tensor_in_a_function(diff):
    a, b = edited(), edited()
    for model, number in ((a, 1), (b, 2)):
        tensor = numpy_helper.from_array(numpy.float32([number]))
        attribute = helper.make_attribute("value", tensor)
        model.functions[0].node[0].attribute[0].CopyFrom(attribute)
    assert diff(a, a, external="a") == []
    assert "by up to 1" in diff(a, b, external="ab")[0]


def layers(linear="m{n} = MatMul(h{n}, w{n}) s{n} = Add(m{n}, w{n})", same=True):
    rest = " e{n} = Elu(s{n}) r{n} = Add(e{n}, s{n}) h{next} = Tanh(r{n}) "
    texts = [(linear + rest).format(n=n, next=n + 1) for n in range(12)]
    model = model_of(f"h0 = Neg(x) {''.join(texts)} y = Neg(h12)")
    for n in range(12):
        array = numpy.full((2, 2), 1 if same else n, "float32")
        model.graph.initializer.append(numpy_helper.from_array(array, f"w{n}"))
    return model


@pytest.mark.parametrize("same", [True, False], ids=["equal weights", "own weights"])
def test_repeated_layers(diff, same):
    before, after = layers(same=same), layers(same=same)
    after.graph.node[8].attribute.append(helper.make_attribute("alpha", 2.0))
    assert diff(before, after) == ["~ Elu %e1: alpha: 1.0 -> 2.0"]
    fused = layers("s{n} = Gemm(h{n}, w{n}, w{n})", same)
    summary = "12 MatMul, 12 Add removed; 12 Gemm added"
    assert diff(before, fused) == [summary]
    assert len(diff(before, fused, "--list")) == 36 + 24
    fused.graph.node[6].attribute.append(helper.make_attribute("alpha", 2.0))
    assert diff(before, fused) == [summary, "~ Elu %e1: alpha: 1.0 -> 2.0"]


def test_retrained_weights(diff):
    before, after = layers(same=False), layers(same=False)
    for tensor in after.graph.initializer:
        tensor.raw_data = (numpy_helper.to_array(tensor) + 0.5).tobytes()
    assert diff(before, after) == ["12 constants changed"]


def test_names_cannot_steer_the_terminal(diff):
    other = model_of("y = Neg(x)")
    other.graph.node[0].op_type = "N\x1b[2J\nforged"
    other.opset_import.add(domain="d\x1b[2J\n", version=1)
    lines = diff(model_of("y = Neg(x)"), other)
    assert len(lines) == 4
    assert "".join(lines).isprintable()


def lines_of(a, b):
    return list(report_lines(changes(a, b)))


def test_the_order_of_a_write():
    def function(order):
        _, f, x = start()
        nodes = {
            "w": OpaqueNode("Write", [x], overwrites=[0], name="write"),
            "a": OpaqueNode("A", [x], name="a"),
            "b": OpaqueNode("B", [x], name="b"),
        }
        for letter in order:
            f.add(nodes[letter])
        return f

    assert lines_of(function("abw"), function("baw")) == []
    assert lines_of(function("abw"), function("awb")) == [
        "~ B b: (after the write to Inputs[0]): none -> Write write"
    ]


def test_a_predicate_and_a_result_type():
    def function(type, has_predicate=False):
        _, f, x = start()
        node = f.add(glow.ConvertToNode(x, result_type=type, name="n"))
        if has_predicate:
            node.predicate = x
        return f

    assert lines_of(function(FLOAT4), function(FLOAT4, True)) == [
        "~ ConvertTo %n: (predicate): none -> %x"
    ]
    assert lines_of(function(FLOAT4), function(floats("n"))) == [
        "~ ConvertTo %n: type: float32[4] -> float32[n]"
    ]
