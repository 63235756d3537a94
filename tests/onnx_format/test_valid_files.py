"""A save passes onnx's full checker, or is refused with the reason."""

import pickle
import random

import ml_dtypes
import numpy
import onnx as reference
import onnxruntime
import pytest
from onnx import helper, numpy_helper, parser

from kit import assert_lossless, floats, model_of, sampled, start
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, OpaqueNode, TensorType, hook_node
from nodegen.passes import eliminate_dead_code, merge_duplicates
from nodegen_ops import glow
from nodegen_ops import onnx as ops
from random_models import FEEDS, Editor, evaluate, random_model


def checked(x):
    model = onnx.to_proto(x)
    reference.checker.check_model(model, full_check=True)
    return model


def stock_run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, feeds)


def names_resolve(graph, outer=frozenset()):
    given = {item.name for item in (*graph.input, *graph.initializer)}
    defined = outer | given | {name for node in graph.node for name in node.output}
    bodies = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    noted = {note.tensor_name for note in graph.quantization_annotation}
    return noted <= defined and all(names_resolve(body, defined) for body in bodies)


@pytest.mark.parametrize("seed", sampled(range(100), 5))
def test_random_edits_of_random_graphs(seed):
    rng = random.Random(seed)
    module = assert_lossless(random_model(rng))
    editor = Editor(rng, module)
    for _ in range(8):
        editor.edit()
        model = checked(module)
        assert names_resolve(model.graph)
    expected = evaluate(module.main, {module.placeholders[0].result: FEEDS["x"]})
    numpy.testing.assert_allclose(stock_run(model, FEEDS), expected, atol=1e-5)
    assert_lossless(model)


@pytest.mark.parametrize(
    ("dtype", "version"),
    [
        ("float32", 7),
        (ml_dtypes.float8_e5m2, 9),
        (ml_dtypes.uint4, 10),
        (ml_dtypes.float4_e2m1fn, 11),
        (ml_dtypes.int2, 13),
    ],
)
def test_the_ir_version_rises_for_an_element_kind(dtype, version):
    model = model_of("y = Relu(x)", opset=13)
    model.ir_version = 7
    module = onnx.load(model)
    module.create_constant("new", numpy.ones(2, dtype))
    assert checked(module).ir_version == version


def test_constants_do_not_become_inputs_when_the_ir_version_passes_3():
    module = onnx.load(
        parser.parse_model(
            '<ir_version: 3, opset_import: ["": 8]>'
            "g (float[2] w = {1, 2}, float[2] x) => (float[2] y) { y = Add(x, w) }"
        )
    )
    raised = module.clone()
    raised.opsets[""] = 13
    module.create_constant("half", numpy.ones(2, ml_dtypes.bfloat16))
    for saved, version in ((checked(raised), 7), (checked(module), 4)):
        assert saved.ir_version == version
        assert [info.name for info in saved.graph.input] == ["x"]


@pytest.mark.parametrize(
    ("nodes", "old", "new", "reason"),
    [
        (
            "s = Constant <value = float[2] {1, 1}> () y = Upsample(x, s)",
            9,
            10,
            "depre",
        ),
        ("a, b = Split(x)  y = Concat <axis = 0> (a, b)", 13, 18, "num_outputs"),
        ("i = Cast <to = 3> (x)  a = Add(i, i)  y = Cast <to = 1> (a)", 14, 13, "int8"),
    ],
)
def test_a_node_that_breaks_the_rules_of_its_opset_is_refused(nodes, old, new, reason):
    module = onnx.load(model_of(nodes, old))
    checked(module)
    module.opsets[""] = new
    with pytest.raises(GraphError, match=f"would not pass onnx's checker.*{reason}"):
        onnx.to_proto(module)


def test_a_misfit_is_found_in_a_body_and_beside_large_weights(tmp_path):
    module, f, x = start()
    weights = module.create_constant("w", numpy.ones((600, 5), "float32"))
    bodies = {name: module.create_body(name) for name in ("then_branch", "else_branch")}
    for body in bodies.values():
        body.create_save("out", body.add(ops.MatMulNode(weights, x, name="product")))
    cond = module.create_placeholder("c", TensorType(ElemKind.BOOL, ()))
    f.create_save("y", f.add(ops.IfNode(cond, **bodies, outputs_types=[floats(600)])))
    with pytest.raises(GraphError, match=r"product.*Incompatible dimensions"):
        onnx.save(module, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_types_that_an_edit_made_wrong_are_corrected():
    model = model_of(
        "w = Constant <value = float[2, 2] {1, 0, 0, 1}> ()"
        "[join] j = Concat <axis = 0> (x, w)  s = Shape(j)  y = Relu(j)"
    )
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 4
    module = onnx.load(reference.shape_inference.infer_shapes(model))
    module.main.create_save("shape", module.main.node("shape"))
    module.main.node("join").axis = 1
    y, shape = stock_run(checked(module), {"x": numpy.ones((2, 2), "float32")})
    assert y.shape == tuple(shape) == (2, 4)


def test_a_fault_of_the_source_is_not_held_against_an_edit():
    module = assert_lossless(model_of("n = LayerNormalization(x, x)  y = Neg(n)", 11))
    module.main.create_save("z", module.main.add(ops.AbsNode(module.placeholders[0])))
    assert len(onnx.to_proto(pickle.loads(pickle.dumps(module))).graph.node) == 3


def test_a_node_without_inputs_or_results_is_valid(build):
    sync = build("nodes: {Barrier: {side_effects: true}}")
    _, f, x = start()
    f.add(sync.BarrierNode())
    f.create_save("y", f.add(ops.NegNode(x)))
    assert isinstance(
        next(iter(assert_lossless(checked(f), [sync]).main)), sync.BarrierNode
    )


def nested(depth):
    module, f, x = start()
    cond = module.create_placeholder("c", TensorType(ElemKind.BOOL, ()))
    node = ops.NegNode(x, y_type=x.type)
    for _ in range(depth):
        yes, no = module.create_body("yes"), module.create_body("no")
        yes.create_save("out", yes.add(node))
        no.create_save("out", x)
        node = ops.IfNode(cond, then_branch=yes, else_branch=no, outputs_types=[x.type])
    f.create_save("y", f.add(node))
    return module


@pytest.mark.parametrize("suffix", [".onnx", ".textproto"])
def test_the_limit_on_bodies_in_a_file(tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    onnx.save(nested(31), path)
    with pytest.raises(GraphError, match="at most 31 levels"):
        onnx.save(nested(32), path)
    onnx.load(path)


def test_the_limit_on_bodies_in_memory():
    module = nested(64)
    copy = pickle.loads(pickle.dumps(module.clone()))
    assert str(copy) == str(module)
    assert merge_duplicates(copy) == eliminate_dead_code(copy) == 0
    copy.main.verify()
    with pytest.raises(GraphError, match="at most 31 levels"):
        onnx.to_proto(module)
    with pytest.raises(GraphError, match="limit of 64 levels"):
        nested(65)


def twins():
    model = model_of("[a] a = Mul(x, w)  [b] b = Mul(x, w)  [sum] y = Add(a, b)")
    model.ir_version = 11
    for name in ("w", "scale"):
        weights = numpy.ones((2, 2), "float32")
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model


def test_annotations_and_declared_types_follow_their_values():
    model = twins()
    for name in ("a", "b", "x", "y", "never_there"):
        note = model.graph.quantization_annotation.add(tensor_name=name)
        note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")
    model.graph.value_info.append(helper.make_tensor_value_info("a", 1, [2, 2], "doc"))
    module = assert_lossless(model)
    merge_duplicates(module)
    module.main.node("a").c.name = "b"
    module.placeholders[0].name = "image"
    module.constants[1].name = "step"
    graph = checked(module).graph
    assert [
        (note.tensor_name, note.quant_parameter_tensor_names[0].value)
        for note in graph.quantization_annotation
    ] == [("b", "step"), ("image", "step"), ("y", "step"), ("never_there", "step")]
    assert [(info.name, info.doc_string) for info in graph.value_info] == [("b", "doc")]


def test_a_sharding_spec_stays_with_its_slot():
    model = twins()
    model.configuration.add(name="pair", num_devices=2)
    devices = model.graph.node[2].device_configurations.add(configuration_id="pair")
    devices.sharding_spec.add(tensor_name="b", device=[0, 1])
    module = assert_lossless(model)
    module.main.node("sum").b = module.placeholders[0]
    [devices] = checked(module).graph.node[2].device_configurations
    assert devices.sharding_spec[0].tensor_name == "x"


def test_training_info_keeps_and_follows_what_it_reads():
    model = twins()
    model.graph.node.append(helper.make_node("Neg", ["b"], ["slope"], "slope"))
    step = parser.parse_graph("step () => (float[2, 2] new) { new = Sub(w, slope) }")
    model.training_info.add(algorithm=step).update_binding.add(key="w", value="new")
    module = assert_lossless(model)
    assert (merge_duplicates(module), eliminate_dead_code(module)) == (1, 0)
    module.constants[0].name = "weights"
    module.main.node("slope").y.name = "gradient"
    [training] = checked(module).training_info
    assert training.algorithm.node[0].input == ["weights", "gradient"]
    assert training.update_binding[0].key == "weights"
    assert not onnx.to_proto(hook_node(module.main, "a").function).training_info
    assert (run(module, {"x": numpy.ones((2, 2), "float32")})["y"] == 2).all()


def test_glows_attributes_name_the_values_that_a_node_reads():
    module, f, x = start()
    a, b, when = (f.add(c(x)) for c in (glow.ReluNode, glow.ReluNode, glow.TanhNode))
    concat = f.add(glow.ConcatNode([a, b], dim=0, name="joined"))
    concat.predicate = when
    f.create_save("y", concat)
    module = assert_lossless(onnx.to_proto(module))
    assert (merge_duplicates(module), eliminate_dead_code(module)) == (1, 0)
    module.main.node("joined").predicate.name = "flag"

    def attributes():
        [node] = [n for n in onnx.to_proto(module).graph.node if n.name == "joined"]
        return {a.name: helper.get_attribute_value(a) for a in node.attribute}

    assert attributes()["Inputs"] == [b"relu", b"relu"]
    assert attributes()["Predicate"] == b"flag"
    module.main.node("joined").predicate = None
    assert "Predicate" not in attributes()


GROUPS = """
dialect: {name: groups, uses: [onnx]}
nodes:
  Either:
    inputs: [Condition]
    members: {Yes: function, No: function}
    results: {Result: unknown()}
    expand: onnx.If(condition, then_branch=yes.clone(), else_branch=no.clone())
"""


@pytest.mark.parametrize("reads_an_input", [False, True])
def test_a_node_with_bodies_and_an_expansion(build, reads_an_input):
    groups = build(GROUPS)
    module, f, x = start()
    outer = x if reads_an_input else module.create_constant("w", numpy.ones(4, "f"))
    yes, no = module.create_body("yes"), module.create_body("no")
    yes.create_save("out", yes.add(ops.NegNode(outer)))
    no.create_save("out", outer)
    cond = module.create_placeholder("c", TensorType(ElemKind.BOOL, ()))
    either = groups.EitherNode(cond, yes=yes, no=no, result_type=x.type)
    f.create_save("y", f.add(either))
    feeds = {"x": numpy.ones(4, "f"), "c": numpy.array(True)}
    assert stock_run(checked(module), feeds)[0].tolist() == [-1] * 4
    loaded = assert_lossless(checked(module), [groups])
    assert run(loaded, feeds)["y"].tolist() == [-1] * 4


def test_an_operator_that_onnx_does_not_know_is_let_through():
    _, f, x = start()
    f.create_save("y", f.add(OpaqueNode("Vendor", [x], result_types=[x.type])))
    assert onnx.to_proto(f).graph.node[0].domain == ""
