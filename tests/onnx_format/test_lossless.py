"""A model that is loaded and not edited is written back byte for byte."""

import warnings
from pathlib import Path

import numpy
import onnx as reference
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper, parser

from kit import assert_lossless, model_of, opaque_nodes
from nodegen import onnx
from nodegen.graph import (
    Constant,
    ElemKind,
    GraphError,
    MapType,
    OpaqueNode,
    SequenceType,
    TensorType,
)
from nodegen.graph.queries import dtype_of
from nodegen.passes import merge_duplicates
from nodegen_ops import onnx as ops
from nodegen_ops.onnx._defs import DIALECT


def is_described(model):
    """A newer onnx has operators that the shipped definitions cannot know."""
    return all(o.version <= DIALECT.version_of(o.domain) for o in model.opset_import)


@pytest.mark.slow
def test_every_node_case_and_light_model():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        models = [case.model for case in collect_testcases(None)]
    light = list(Path(reference.__file__).parent.glob("backend/test/data/light/*.onnx"))
    assert len(models) > 1000 and light
    for model in (*models, *map(reference.load, light)):
        module = assert_lossless(model)
        module.main.verify()
        assert not (is_described(model) and opaque_nodes(module)), model.graph.name


def test_editing_a_member_changes_just_that_attribute():
    model = model_of("y = Gemm <transB = 1, alpha = 2.0> (x, x)")
    module = onnx.load(model)
    [gemm] = [node for node in module.main if isinstance(node, ops.GemmNode)]
    assert (gemm.beta, gemm.c) == (1.0, None)
    gemm.trans_b = 0
    model.graph.node[0].attribute[0].i = 0
    assert onnx.to_proto(module) == model
    gemm.beta = 0.1
    model.graph.node[0].attribute.append(helper.make_attribute("beta", 0.1))
    assert onnx.to_proto(module) == model
    assert next(iter(onnx.load(model).main)).beta == 0.1


def test_blank_inputs_and_outputs():
    model = model_of(
        'r = Resize(x, "", x, "")  y, "", i = LayerNormalization(r, x)  m, "" = Dropout(x)'
    )
    resize, norm, dropout, _ = assert_lossless(model).main
    assert resize.roi is resize.sizes is None and resize.scales is resize.inputs[2]
    assert norm.mean is None and norm.inv_std_dev.index == 2 and dropout.mask is None


@pytest.mark.parametrize("ir_version", [3, 4])
def test_an_initializer_that_is_also_an_input(ir_version):
    model = parser.parse_model(
        f'<ir_version: {ir_version}, opset_import: ["": 8]>'
        "g (float[2] w = {1, 2}, float[2] x) => (float[2] y) { y = Add(x, w) }"
    )
    module = assert_lossless(model)
    add = next(iter(module.main))
    if ir_version == 4:
        assert not module.constants and add.b.node.default.tolist() == [1, 2]
    else:
        assert isinstance(add.b.node, Constant)
    add.b = module.create_constant("new", numpy.ones(2, "float32"))
    saved = onnx.to_proto(module)
    reference.checker.check_model(saved, full_check=True)
    assert [i.name for i in saved.graph.input] == (
        ["x", "new"] if ir_version == 3 else ["w", "x"]
    )


@pytest.mark.parametrize(
    "data_type", sorted(onnx._types.KINDS), ids=TensorProto.DataType.Name
)
def test_every_dtype_keeps_its_tag_and_encoding(data_type):
    kind = onnx._types.KINDS[data_type]
    array = numpy.array(
        ["a", "é", ""] if kind is ElemKind.STRING else [1, 1, 1]
    ).astype(dtype_of(kind))
    model = model_of("y = Identity(x)")
    model.graph.initializer.extend(
        [
            numpy_helper.from_array(array, "raw"),
            helper.make_tensor("typed", data_type, [3], array),
        ]
    )
    module = onnx.load(model)
    for constant in module.constants:
        assert (
            constant.type == TensorType(kind, (3,))
            and constant.payload.tolist() == array.tolist()
        )
    assert onnx.to_proto(module) == model
    module.create_constant("new", module.constants[0].payload)
    written = onnx.to_proto(module).graph.initializer[-1]
    written.name = "raw"
    assert written == model.graph.initializer[0]


def test_attributes_are_written_in_their_declared_type():
    module = onnx.load(model_of("y = Identity(x)"))
    x = module.placeholders[0]
    module.main.add(ops.LeakyReluNode(x, alpha=1))
    module.main.add(ops.ConstantNode(value_floats=[]))
    module.main.add(
        ops.ConstantNode(value_string=b"\xff\0".decode(errors="surrogateescape"))
    )
    saved = onnx.to_proto(module)
    alpha, empty, text = (node.attribute[0] for node in saved.graph.node[1:])
    assert (alpha.type, alpha.f, empty.type, text.s) == (
        AttributeProto.FLOAT,
        1,
        AttributeProto.FLOATS,
        b"\xff\0",
    )
    assert_lossless(saved)


KITCHEN_SINK = """
<ir_version: 10, opset_import: ["local": 1, "ai.onnx": 21, "unused": 7], producer_name: "",
 model_version: 0, metadata_props: ["b": "1", "a": "2"]>
g (float[N, ?] x, seq(map(int64, float[])) s, optional(float) o, bool c) => (float[] y, float[] y, bool c)
<float[N, 3] t, int8[1] gone> {
    t = local.Scale <factor = 2.0> (x)
    y = If (c) <
        then_branch = a () => (float[] r) <float[1] k = {1}> { r = Add(t, k) },
        else_branch = b () => (float[] r) { r = local.Loop <body = c () => (float[] y) { y = Relu(t) }> () }
    >
}
<domain: "local", opset_import: ["": 21]>
Scale <factor> (v) => (w) { f = Constant <value_float: float = @factor> ()  w = Mul(v, f) }
"""


def test_all_that_is_not_modelled_survives():
    model = parser.parse_model(KITCHEN_SINK)
    graph = model.graph
    values, indices = numpy_helper.from_array(
        numpy.float32([5]), "sparse"
    ), numpy_helper.from_array(numpy.int64([3]))
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 2]))
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.quantization_annotation.add(tensor_name="t")
    for message in (graph, graph.input[0], graph.value_info[0], *graph.node):
        message.doc_string = ""
        message.metadata_props.add(key="k", value="v")
    for node in graph.node:
        node.name = "twice"
        node.attribute[0].doc_string = "about"
    graph.node[1].attribute.append(helper.make_attribute("unheard_of", [1.5]))
    for message in (model, graph, graph.node[0]):
        message.MergeFromString(b"\xf8\x7f\x01")  # a field from the future
    module = assert_lossless(model)
    call = module.main.node("twice")
    assert isinstance(call, OpaqueNode) and (call.attributes, call.metadata) == (
        {"factor": 2.0},
        {"k": "v"},
    )
    assert module.constants[0].payload.tolist() == [[0, 0], [0, 5]]
    assert module.placeholders[1].type == SequenceType(
        MapType(ElemKind.INT64, TensorType(ElemKind.FLOAT32, None))
    )
    assert call.results[0].num_uses == 2
    call.metadata["new"] = "note"
    graph.node[0].metadata_props.add(key="new", value="note")
    assert onnx.to_proto(module) == model


def test_outputs_survive_merging_and_replacing():
    module = onnx.load(model_of("y = Relu(x)  z = Relu(x)  w = Neg(x)", outputs="zyw"))
    assert merge_duplicates(module.main) == 1
    module.main.saves[2].input = module.placeholders[0]
    saved = onnx.to_proto(module)
    reference.checker.check_model(saved, full_check=True)
    assert [output.name for output in saved.graph.output] == ["z", "y", "w"]


def test_inference_is_no_edit_but_setting_a_type_is():
    model = model_of("a = Shape(x)  b = Reshape(x, a)  y = Relu(b)")
    module = onnx.load(model)
    shape, reshape, *_ = module.main
    onnx.infer_types(module)
    assert (shape.shape.dims, reshape.reshaped.dims) == ((2,), (2, 2))
    assert onnx.to_proto(module) == model
    reshape.reshaped.set_type(TensorType(ElemKind.FLOAT32, ("rows", 2)))
    assert [info.name for info in onnx.to_proto(module).graph.value_info] == ["b"]


def test_later_changes_to_the_proto_do_not_reach_the_module():
    model = model_of("y = Relu(x)")
    model.graph.initializer.append(numpy_helper.from_array(numpy.zeros(1), "w"))
    module = onnx.load(model)
    model.graph.initializer[0].raw_data = numpy.ones(1).tobytes()
    assert module.constants[0].payload == 0


def test_nodes_listed_out_of_order_are_sorted():
    module = onnx.load(model_of("y = Relu(a)  a = Neg(x)"))
    assert [node.op_type for node in onnx.to_proto(module).graph.node] == [
        "Neg",
        "Relu",
    ]


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("a = Relu(y)  y = Neg(a)", "cycle: Neg 'y' -> Relu 'a'"),
        ("y = Relu(nothing)", "Relu 'y': nothing defines the value 'nothing'"),
        ("y = Relu(x)  y = Neg(x)", "'y' is defined twice"),
        ("y = Relu(x, x)", "has 2 inputs, but takes 1"),
        ("y, z = Relu(x)", "has 2 outputs"),
        ("y = Add(x)", "field B"),
        ("y = Concat(x)", "attribute axis is missing"),
        (
            'y = Softmax <axis = "1"> (x)',
            "attribute axis: expected an attribute of type INT, not STRING",
        ),
    ],
)
def test_a_broken_graph(nodes, expected):
    with pytest.raises(GraphError, match=expected):
        onnx.load(model_of(nodes))


def test_a_new_name_does_not_clash_with_a_loaded_body():
    branch = "g () => (float[2, 2] r) { t = Neg(x)  r = Neg(t) }"
    module = onnx.load(
        model_of(
            f"c = Constant <value = bool {{1}}> ()  y = If <then_branch = {branch}, else_branch = {branch}> (c)"
        )
    )
    module.main.add(ops.NegNode(module.create_constant("t", numpy.float32(1))))
    reference.checker.check_model(onnx.to_proto(module), full_check=True)


def test_equal_nodes_merge_whether_or_not_their_types_are_recorded():
    assert merge_duplicates(onnx.load(model_of("a = Relu(x)  y = Relu(x)")).main) == 1
