"""Versions, new graphs, custom nodes, Glow's files and scaffolding."""

import demo_ops
import numpy
import onnx as reference
import pytest
from google.protobuf import text_format
from onnx import parser

from kit import (
    FLOAT4,
    ROOT,
    assert_lossless,
    assert_round_trips,
    cli,
    contents,
    floats,
    model_of,
    opaque_nodes,
    start,
)
from kit import reference as reference_data
from nodegen import onnx
from nodegen._scaffold import _onnx
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, TensorType, register_serialization
from nodegen_ops import glow
from nodegen_ops import onnx as ops
from nodegen_ops.onnx._defs import DIALECT


def test_a_new_graph_passes_the_checker_and_runs():
    module, f, x = start(floats("n", 1, 4, 4))
    w = module.create_constant("x_w", numpy.ones((2, 1, 2, 2), "float32"))
    conv = f.add(ops.ConvNode(x, w, strides=[2, 2]))
    f.create_save("y", f.add(ops.MaxPoolNode(conv, kernel_shape=[2, 2])))
    saved = onnx.to_proto(module)
    reference.checker.check_model(saved, full_check=True)
    assert (saved.opset_import[0].version, saved.ir_version) == (21, 10)
    assert [a.name for a in saved.graph.node[0].attribute] == [
        "auto_pad",
        "group",
        "strides",
    ]
    assert run(f, {"x": numpy.ones((1, 1, 4, 4), "float32")})["y"].ravel().tolist() == [
        4,
        4,
    ]


def test_a_new_body_runs():
    module, f, x = start()
    cond = module.create_placeholder("cond", TensorType(ElemKind.BOOL, ()))
    outer = f.add(ops.NegNode(x))
    bodies = {name: module.create_body(name) for name in ("then_branch", "else_branch")}
    bodies["then_branch"].create_save(
        "x", bodies["then_branch"].add(ops.NegNode(outer))
    )
    bodies["else_branch"].create_save("x", outer)
    f.create_save("y", f.add(ops.IfNode(cond, **bodies, outputs_types=[FLOAT4])))
    reference.checker.check_model(onnx.to_proto(f), full_check=True)
    assert [run(f, {"x": [1, 2, 3, 4], "cond": c})["y"][0] for c in (True, False)] == [
        1,
        -1,
    ]


def test_the_opset_chooses_the_class():
    old, new = (
        next(iter(onnx.load(model_of("y = Softmax(x)", v)).main)) for v in (11, 13)
    )
    assert (type(old), old.axis, type(new), new.axis) == (
        ops.SoftmaxV1Node,
        1,
        ops.SoftmaxNode,
        -1,
    )


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (ops.SoftmaxNode, "does not exist at opset 11.*use SoftmaxV1Node"),
        (
            lambda x: ops.ReshapeNode(x, x, allowzero=1),
            "allowzero does not exist at version 11",
        ),
        (lambda x: ops.DropoutNode(x, x), "does not exist"),
    ],
)
def test_what_the_opset_lacks_is_an_error(make, expected):
    module, f, x = start()
    module.opsets[""] = 11
    dims = module.create_constant("dims", numpy.int64([2, 2]))
    f.create_save("y", f.add(ops.ReshapeNode(x, dims)))
    assert not onnx.to_proto(f).graph.node[0].attribute
    f.add(make(x))
    with pytest.raises(GraphError, match=expected):
        onnx.to_proto(f)


def test_versions_newer_than_the_definitions_are_opaque(monkeypatch):
    monkeypatch.setattr(DIALECT, "version", 13)
    module = assert_lossless(model_of("a = Relu(x)  y = Sqrt(a)", 14))
    assert [node.op for node in opaque_nodes(module)] == ["Relu"]


def test_converting_the_opset_inlines_local_functions():
    model = parser.parse_model(
        """
        <ir_version: 8, opset_import: ["": 11, "local": 1]>
        g (float[2, 2] x) => (float[2, 2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["": 11]> F (a) => (b) { b = Softmax <axis = 0> (a) }"""
    )
    module = onnx.load(model, opset=21)
    assert module.opsets[""] == 21 and not opaque_nodes(module)
    assert (run(module, {"x": numpy.ones((2, 2), "float32")})["y"] == 0.25).all()


@pytest.mark.parametrize("name", ["Pool", "PoolGrad", "Zip", "Scale", "If", "Resize"])
def test_custom_nodes(name):
    assert_round_trips(getattr(demo_ops, f"{name}Node").definition, [demo_ops])


def test_a_custom_node_stores_only_what_cannot_be_recomputed():
    _, f, x = start()
    f.add(demo_ops.ReluNode(x))
    f.add(demo_ops.ReluNode(x, result_type=floats(9)))
    model = onnx.to_proto(f)
    assert [len(node.attribute) for node in model.graph.node] == [0, 1]
    assert len(opaque_nodes(assert_lossless(model))) == 2  # without the dialect
    del model.graph.value_info[:]
    assert [n.result.dims for n in onnx.load(model, [demo_ops]).main] == [(4,), (9,)]
    model.opset_import[1].version = 3
    assert len(opaque_nodes(assert_lossless(model, [demo_ops]))) == 2


def test_a_hand_written_importer_and_exporter(build):
    ops = build(
        "nodes: {Tile: {inputs: [X], members: {Count: uint}, serialize: false}}"
    )

    def export(node, writer):
        writer.input("X", node.x)
        writer.member("Count", node.count * 8)

    register_serialization(
        ops.TileNode,
        lambda r: ops.TileNode(r.input("X"), count=r.member("Count") // 8),
        export,
    )
    _, f, x = start()
    f.add(ops.TileNode(x, count=2))
    model = onnx.to_proto(f)
    assert model.graph.node[0].attribute[0].i == 16
    assert next(iter(assert_lossless(model, [ops]).main)).count == 2


@pytest.mark.parametrize(
    ("name", "node", "expected"),
    [
        (
            "op_topk_quantized",
            "TopK",
            "qint8[3, 1, 5]{scale=1.2, offset=5} qint8[3, 1, 3]{scale=1.2, offset=5}",
        ),
        (
            "with_strides",
            "MM",
            "float32[3, 2]{strides=(31, 1)} float32[3, 1]{strides=(96, 1)}",
        ),
        (
            "op_channelwise_quantized_group_conv",
            "dequantize",
            "qint8[1, 1, 3, 4]{scale=1.0, offset=0} float32[1, 1, 3, 4]",
        ),
    ],
)
def test_glows_own_files(tmp_path, name, node, expected):
    path = reference_data(f"data/glow-models/glow_custom_{name}.onnxtxt")
    module = onnx.load(path)
    assert all(n.kind in glow.NODE_DEFS for n in module.main)
    assert (
        f"{module.main.node(node).inputs[0].type} {module.main.node(node).results[0].type}"
        == expected
    )
    onnx.save(module.clone(), tmp_path / path.name)
    saved, original = (
        text_format.Parse(p.read_text(), reference.ModelProto())
        for p in (tmp_path / path.name, path)
    )
    assert saved == original


def test_a_glow_file_runs_whatever_its_opset():
    module, f, x = start(floats(2, 2))
    module.opsets[""] = 9
    f.create_save("y", f.add(glow.ReshapeNode(x, dims=[4])))
    assert run(onnx.load(onnx.to_proto(f)), {"x": [[1, 2], [3, 4]]})["y"].tolist() == [
        1,
        2,
        3,
        4,
    ]


def test_new_glow_graphs_follow_its_convention():
    quantised = TensorType(ElemKind.QINT8, (2,), 0.5, 1)
    module, f, x = start(quantised)
    w = module.create_constant("w", numpy.int8([1, 2]), quantised)
    f.create_save("out", f.add(glow.ConcatNode([x, w], dim=0)))
    model = onnx.to_proto(f)
    concat, save = model.graph.node
    attributes = {
        a.name: reference.helper.get_attribute_value(a) for a in concat.attribute
    }
    assert (concat.op_type, concat.domain, save.op_type) == (
        "Glow_Concat",
        "",
        "Identity",
    )
    assert {
        "Inputs_Index": 0,
        "InputsSize": 2,
        "o0_elemKind": b"i8",
        "o0_shape": [4],
        "i1_qScale": 0.5,
    }.items() <= attributes.items()
    assert attributes["Inputs"] == [b"x", b"w"]
    assert model.graph.initializer[0].doc_string == (
        "$offline:0$static:0$trainable:0$layout:*$elemKind:i8$qScale:0.5$qOffset:1"
    )
    loaded = assert_lossless(model)
    assert loaded.constants[0].type == quantised and len(loaded.main) == 2
    loaded.main.node("concat").result.set_type_unsafe(floats(4))
    assert onnx.load(onnx.to_proto(loaded)).main.node("concat").result.type == floats(4)


@pytest.mark.skipif(
    reference.defs.onnx_opset_version() != DIALECT.version, reason="another onnx"
)
def test_the_shipped_definitions_are_the_scaffold(tmp_path):
    assert cli("scaffold", "onnx", "-o", tmp_path) == 0
    fresh = contents(tmp_path)
    del fresh["dialect.yaml"]
    assert fresh.items() <= contents(ROOT / "node_defs/onnx").items()


def test_a_future_change_gets_a_new_name():
    old = _onnx.read_schema(reference.defs.get_schema("Softmax", 13))
    new = old._replace(
        since=99, attributes={"axis": old.attributes["axis"]._replace(default=0)}
    )
    nodes = _onnx.scaffold_versions(
        [old, new], {"domain": ""}, ROOT / "node_defs/onnx", str
    )
    assert (nodes["Softmax"]["until"], nodes["SoftmaxV99"]["since"]) == (99, 99)


@pytest.mark.slow
def test_scaffolding_onnxruntime(build, tmp_path):
    assert cli("scaffold", "onnxruntime", "-o", tmp_path / "defs") == 0
    contrib = build(tmp_path / "defs")
    _, f, x = start()
    f.create_save("y", f.add(contrib.QuickGeluNode(x, alpha=0.0)))
    assert run(f, {"x": [2, 2, 2, 2]})["y"].tolist() == [1] * 4


def test_scaffolding_a_model_leaves_hand_written_files(build, defs, tmp_path):
    model = model_of(
        "a = my.Foo <k = 1, input0 = [1.5]> (x, x)  y, b = my.Foo <k = 2> (a)"
    )
    model.opset_import.add(domain="my", version=3)
    reference.save(model, tmp_path / "m.onnx")
    folder = defs({"mine.yaml": "amend: {Foo: {doc: Mine.}}"})
    for _ in range(2):
        assert cli("scaffold", tmp_path / "m.onnx", "-o", folder) == 0
    first, second, _ = assert_lossless(model, [build(folder)]).main
    assert (first.k, first.input0_attr, second.input1, type(first).__doc__) == (
        1,
        (1.5,),
        None,
        "Mine.",
    )


def test_scaffolding_does_not_take_training_info_for_an_operator(tmp_path, capsys):
    model = model_of("y = Relu(x)")
    step = reference.parser.parse_graph("step () => (float[?] z) { z = Neg(y) }")
    model.training_info.add(algorithm=step)
    reference.save(model, tmp_path / "m.onnx")
    assert cli("scaffold", tmp_path / "m.onnx", "-o", tmp_path / "defs") != 0
    assert "has no unknown operator" in capsys.readouterr().err
    assert not (tmp_path / "defs").exists()
