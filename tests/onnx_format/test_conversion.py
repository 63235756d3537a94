"""`load(opset=)` keeps what a model computes and carries, or says why it cannot."""

import numpy
import onnx as reference
import pytest
from onnx import helper, numpy_helper, parser

from nodegen import onnx
from nodegen.graph import ElemKind, GraphError, Module, TensorType
from nodegen_ops import glow
from nodegen_ops import onnx as ops
from opset_sweep import by_runtime, is_valid, node_cases, same, sweep

X = numpy.random.default_rng(0).normal(size=(2, 4, 3, 5)).astype("float32")
SIGNATURE = "g (float[n, 4, 3, w] x) => (float[?, ?, ?, ?] y)"


def parse(text, opset, ir=10, imports=""):
    header = f'<ir_version: {ir}, opset_import: ["": {opset}{imports}]>'
    return parser.parse_model(f"{header} {text}")


def model_with(nodes, opset, constants="", functions=""):
    text = f"{SIGNATURE} <{constants}> {{ {nodes} }} {functions}"
    return parse(text, opset, imports=', "local": 1')


def function(text, opset=13):
    return f'<domain: "local", opset_import: ["": {opset}, "local": 1]> {text}\n'


def convert(model, opset):
    return onnx.to_proto(onnx.load(model, opset=opset))


def assert_same_values(model, opset):
    converted = convert(model, opset)
    assert converted.opset_import[0].version == opset
    reference.checker.check_model(converted, full_check=True)
    assert same(by_runtime(converted, {"x": X}), by_runtime(model, {"x": X}))
    return converted


def op_types(model):
    return [node.op_type for node in model.graph.node]


@pytest.mark.slow
def test_one_node_case_of_each_operator():
    by_op = {case.model.graph.node[-1].op_type: case for case in node_cases()}
    counts, wrong = sweep(by_op.values())
    assert wrong == []
    assert counts["converted"] > 2 * counts["refused"]


@pytest.mark.models
def test_every_node_case():
    counts, wrong = sweep(node_cases())
    assert wrong == []
    assert counts["converted"] > 2 * counts["refused"]


CHANGED = [
    (11, 13, "y = Softmax(x)", ""),
    (11, 21, "y = Hardmax <axis = 2> (x)", ""),
    (13, 7, "y = LogSoftmax <axis = -3> (x)", ""),
    (13, 11, "y = Hardmax <axis = 0> (x)", ""),
    (9, 21, "y = Upsample(x, s)", "float[4] s = {1, 1, 1.7, 2.5}"),
    (10, 13, "y = Resize(x, s)", "float[4] s = {1, 1, 1.7, 0.7}"),
    (10, 18, 'y = Resize <mode = "linear"> (x, s)', "float[4] s = {1, 1, 2, 0.5}"),
    (9, 18, "y = Slice <starts = [1], ends = [3], axes = [1]> (x)", ""),
    (10, 11, "y = Clip <max = 0.25> (x)", ""),
    (13, 10, 'y = Clip(x, "", top)', "float top = {0.25}"),
    (10, 19, "y = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 3.0> (x)", ""),
    (9, 13, "y, mask = Dropout <ratio = 0.3> (x)", ""),
    (18, 13, "a, y = Split <axis = -1, num_outputs = 2> (x)", ""),
    (18, 17, "y = ReduceMax <noop_with_empty_axes = 1> (x)", ""),
    (18, 9, "y = ReduceMean(x, axes)", "int64[1] axes = {-2}"),
    (13, 8, "s = Constant <value_ints = [1, 2, 3, -1]> () y = Reshape(x, s)", ""),
    (
        18,
        21,
        "y = GroupNormalization <num_groups = 2> (x, s, b)",
        "float[2] s = {2, 3}, float[2] b = {-1, 1}",
    ),
    (
        21,
        13,
        "y = GroupNormalization <num_groups = 2> (x, s, s)",
        "float[4] s = {2, 3, 4, 5}",
    ),
]


@pytest.mark.parametrize(("source", "target", "nodes", "constants"), CHANGED)
def test_an_operator_that_changed(source, target, nodes, constants):
    assert_same_values(model_with(nodes, source, constants), target)


@pytest.mark.parametrize(("source", "target"), [(11, 18), (18, 11)])
def test_bodies_use_the_types_and_constants_around_them(source, target):
    squeeze = {11: "Unsqueeze <axes = [0]> (s)", 18: "Unsqueeze(s, axes)"}[source]
    nodes = f"""y = If(yes) <
        then_branch = a () => (float[?, ?, ?, ?] t) {{
            s = Softmax <axis = 1> (x)  u = {squeeze}  t = Add(s, x)
        }},
        else_branch = b () => (float[?, ?, ?, ?] t) {{ t = Softmax <axis = 2> (x) }}
    >"""
    model = model_with(nodes, source, "bool yes = {1}, int64[1] axes = {0}")
    assert_same_values(model, target)


def test_operands_that_lined_up_at_an_axis():
    nodes = "a = Add <broadcast = 1, axis = 1> (x, c)  y = PRelu(a, c)"
    converted = convert(model_with(nodes, 6, "float[4] c = {1, 2, 3, 4}"), 13)
    c = numpy.float32([1, 2, 3, 4]).reshape(4, 1, 1)
    expected = numpy.where(X + c < 0, (X + c) * c, X + c)
    assert same(by_runtime(converted, {"x": X}), [expected])


@pytest.mark.parametrize(
    ("source", "target", "nodes", "reason"),
    [
        (20, 19, "y = Gelu(x)", "first appears in opset 20"),
        (19, 20, "y = Gelu(x)", "not ONNX's operator at opset 19"),
        (13, 12, "a = Shape(x)  y = ReduceSum(x, a)", "'a' to be a constant"),
        (13, 11, "a = local.F(x)  y = Softmax <axis = 1> (a)", "rank of 'a'"),
        (14, 13, "a = Cast <to = 6> (x)  y = Relu(a)", r"tensor\(int32\)"),
        (12, 11, "y = ArgMax <select_last_index = 1> (x)", "'select_last_index'"),
        (11, 12, "y, m = Dropout(x)  n = Not(m)", "mask 'm'"),
        (13, 11, "y = Softmax <axis = -9> (x)", "malformed"),
    ],
)
def test_a_refusal_names_the_node_and_the_reason(source, target, nodes, reason):
    message = f"cannot convert \\w+ 'y.*' from opset {source} to {target}: .*{reason}"
    with pytest.raises(GraphError, match=message):
        convert(model_with(nodes, source), target)


@pytest.mark.parametrize("opset", [0, 1000, "21"])
def test_an_opset_that_does_not_exist(opset):
    with pytest.raises(GraphError, match="the installed onnx has opsets 1 to"):
        convert(model_with("y = Relu(x)", 13), opset)


def test_an_initializer_that_can_be_fed_is_no_constant():
    text = "g (float[2] x, int64[1] a = {0}) => (float[1] y) { y = ReduceSum(x, a) }"
    with pytest.raises(GraphError, match="'a' to be a constant"):
        convert(parse(text, 13), 11)


def test_a_constant_that_became_an_attribute_stays_only_if_it_is_read():
    nodes = "s = ReduceSum(x, a)  t = ReduceSum(s, b)  y = Expand(t, b)"
    model = model_with(nodes, 13, "int64[1] a = {0}, int64[1] b = {1}")
    assert [t.name for t in assert_same_values(model, 11).graph.initializer] == ["b"]


def test_all_that_a_model_carries_stays():
    nodes = "[first] a = Relu(x)  b = local.Own <k = 2> (a)  y = Glow_Own <k = 3> (b)"
    model = model_with(nodes, 13, "float[1] w = {1}, float[n, 4, 3, w] a")
    model.ir_version = 11
    graph = model.graph
    model.opset_import[0].domain = graph.node[0].domain = "ai.onnx"
    values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
    for part in (model, graph, *graph.node, *values):
        part.doc_string = "doc"
        part.metadata_props.add(key="key", value="value")
    graph.input[0].type.denotation = "IMAGE"
    graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.quantization_annotation.add(tensor_name="a")
    graph.sparse_initializer.append(
        helper.make_sparse_tensor(
            numpy_helper.from_array(numpy.float32([1]), "sparse"),
            numpy_helper.from_array(numpy.int64([2])),
            [4],
        )
    )
    model.configuration.add(name="pair", num_devices=2)
    placement = graph.node[0].device_configurations.add(configuration_id="pair")
    placement.sharding_spec.add(tensor_name="x")
    converted = convert(model, 21)
    model.opset_import[0].version = 21
    assert converted == model


def test_a_sharded_value_is_not_rewired():
    model = model_with("y = Softmax(x)", 11)
    model.graph.node[0].device_configurations.add().sharding_spec.add(tensor_name="x")
    with pytest.raises(GraphError, match="it shards 'x'"):
        convert(model, 13)


def test_quantised_types_and_glow_nodes_stay():
    type = TensorType(ElemKind.QINT8, (2,), 0.25, -1)
    module = Module()
    f = module.create_function("main")
    copy = f.add(ops.IdentityNode(module.create_placeholder("x", type)))
    f.create_save("y", f.add(glow.ReluNode(copy, result_type=type)))
    converted = onnx.load(onnx.to_proto(module), opset=17).main
    assert converted.inputs[0].type == type
    [relu] = [node for node in converted if isinstance(node, glow.ReluNode)]
    assert relu.result.type == type


def test_training_graphs_are_converted_too():
    model = model_with("y = Relu(x)", 13, "int64[1] axes = {1}")
    step = parser.parse_graph(
        "step () => (float[?, ?, ?, ?] z) { z = ReduceSum(y, axes) }"
    )
    model.training_info.add(algorithm=step)
    [node] = convert(model, 11).training_info[0].algorithm.node
    assert (node.input, node.attribute[0].ints) == (["y"], [1])
    model.training_info[0].update_binding.add(key="axes", value="z")
    with pytest.raises(GraphError, match="'axes' to be a constant"):
        convert(model, 11)


def test_the_initializers_of_an_old_model_stay_constant():
    text = "g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { a = Add(x, w)  y = Clip <min = 0.0> (a) }"
    module = onnx.load(parse(text, 8, ir=3), opset=21)
    assert [placeholder.name for placeholder in module.main.inputs] == ["x"]
    converted = onnx.to_proto(module)
    assert converted.ir_version == 10
    reference.checker.check_model(converted, full_check=True)


def test_external_weights_stay_on_disk(tmp_path, monkeypatch):
    model = model_with("s = ReduceSum(x, axes)  y = MatMul(s, w)", 13)
    for name, array in ("axes", numpy.int64([1])), ("w", numpy.ones((5, 99), "f")):
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    expected = by_runtime(model, {"x": X})
    reference.save(
        model, tmp_path / "a.onnx", save_as_external_data=True, size_threshold=0
    )
    lengths, chunks = [], onnx._external.Extent.chunks

    def counted(extent, *arguments):
        lengths.append(extent.length)
        return chunks(extent, *arguments)

    monkeypatch.setattr(onnx._external.Extent, "chunks", counted)
    module = onnx.load(tmp_path / "a.onnx", opset=11)
    assert set(lengths) == {8}
    onnx.save(module, tmp_path / "b.onnx")
    assert same(by_runtime(reference.load(tmp_path / "b.onnx"), {"x": X}), expected)


@pytest.mark.parametrize("opset", [11, 13, 21])
def test_nested_calls_take_given_and_default_attributes(opset):
    functions = function(
        "Outer <k> (p) => (q) { t = local.Inner <slope: float = @k> (p)  q = Neg(t) }"
    ) + function(
        "Inner <slope: float = 0.5> (p) => (q) { q = LeakyRelu <alpha: float = @slope> (p) }"
    )
    nodes = "t = local.Outer(x)  y = local.Outer <k = 3.0> (t)"
    converted = convert(model_with(nodes, 13, functions=functions), opset)
    assert not converted.functions
    slopes = [a.f for node in converted.graph.node for a in node.attribute]
    assert slopes == [0.5, 3.0]


def test_overloads_omitted_inputs_and_calls_in_bodies():
    functions = function("F (p, low) => (q) { q = Clip(p, low) }") + function(
        """F (p) => (q) {
            c = Constant <value = bool {1}> ()
            q = If(c) <
                then_branch = a () => (float[?, ?, ?, ?] x) { x = local.F(p) },
                else_branch = b () => (float[?, ?, ?, ?] x) { x = Neg(p) }
            >
        }"""
    )
    nodes = "a = local.F(x, zero)  y = local.F(a)"
    model = model_with(nodes, 13, "float zero = {0}", functions)
    model.functions[1].overload = model.graph.node[1].overload = "branching"
    converted = convert(model, 18)
    reference.checker.check_model(converted, full_check=True)
    assert op_types(converted) == ["Clip", "Constant", "If"]
    assert same(by_runtime(converted, {"x": X}), [X.clip(0)])


def test_a_function_that_gives_its_input_back():
    model = model_with("y = local.F(x)", 13, functions=function("F (p) => (p) {}"))
    assert same(by_runtime(convert(model, 13), {"x": X}), [X])


def test_a_function_with_an_opset_of_its_own():
    functions = function("F (p) => (q) { q = Softmax(p) }", opset=11)
    converted = convert(model_with("y = local.F(x)", 13, functions=functions), 18)
    expected = by_runtime(model_with("y = Softmax(x)", 11), {"x": X})
    assert same(by_runtime(converted, {"x": X}), expected)


def test_inlined_nodes_take_the_name_and_notes_of_their_call():
    functions = function("F (p) => (q) { [inner] q = Neg(p) }")
    model = model_with("[outer] y = local.F(x)", 13, functions=functions)
    model.graph.node[0].doc_string = "doc"
    model.graph.node[0].metadata_props.add(key="key", value="value")
    [node] = convert(model, 13).graph.node
    assert (node.name, node.doc_string) == ("outer/inner", "doc")
    assert node.metadata_props == model.graph.node[0].metadata_props


def test_functions_that_never_end_are_refused():
    functions = function("F (p) => (q) { q = local.F(p) }")
    with pytest.raises(GraphError, match="calls itself"):
        convert(model_with("y = local.F(x)", 13, functions=functions), 13)
    doubling = "".join(
        function(f"F{i} (p) => (q) {{ t = local.F{i + 1}(p)  q = local.F{i + 1}(t) }}")
        for i in range(40)
    )
    with pytest.raises(GraphError, match="would give over"):
        convert(model_with("y = local.F0(x)", 13, functions=doubling), 13)


@pytest.mark.models
@pytest.mark.parametrize("opset", [18, 21])
def test_real_models(opset):
    import real_models

    piper_feeds = {
        "input": numpy.arange(1, 12)[None],
        "input_lengths": numpy.int64([11]),
        # No noise, so that two runs agree.
        "scales": numpy.float32([0, 1, 0]),
    }
    for path, feeds in (
        (real_models.minilm(), real_models.minilm_feeds()),
        (real_models.piper(), piper_feeds),
    ):
        converted = convert(path, opset)
        assert is_valid(converted)
        expected = by_runtime(reference.load(path), feeds)
        assert same(by_runtime(converted, feeds), expected)


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_flattened_softmax_keeps_the_shape_of_an_empty_input(op, axis):
    text = f"g (float[a,b,c,d] x) => (float[?,?,?,?] y) {{ y = {op}<axis={axis}>(x) }}"
    model = parse(text, 11)
    converted = convert(model, 13)
    for x in X, X[:0], X[:, :0], X[:, :, :0], X[:0, :, :, :0]:
        assert same(by_runtime(converted, {"x": x}), by_runtime(model, {"x": x}))


def test_an_experimental_operator_goes_no_further_than_opset_9():
    model = model_with("y = Affine<alpha=2.0, beta=1.0>(x)", 7)
    assert same(by_runtime(convert(model, 9), {"x": X}), [2 * X + 1])
    with pytest.raises(GraphError, match=r"Affine.*opset 10 removed"):
        convert(model, 10)


@pytest.mark.parametrize("switches", ["", "<across_channels=1, normalize_variance=1>"])
def test_an_experimental_operator_becomes_the_standard_one(switches):
    assert_same_values(model_with(f"y = MeanVarianceNormalization{switches}(x)", 8), 13)


@pytest.mark.parametrize(
    ("nodes", "source", "target", "reason"),
    [
        ("y = MeanVarianceNormalization<normalize_variance=0>(x)", 8, 9, "variance"),
        ("y = Softmax<axis=1, heat=2.0>(x)", 11, 13, "no attribute 'heat'"),
        ("y = Clip(x, two, one)", 13, 10, "lower bound"),
    ],
)
def test_a_meaning_that_the_opset_lacks_is_refused(nodes, source, target, reason):
    model = model_with(nodes, source, "float one = {1}, float two = {2}")
    with pytest.raises(GraphError, match=reason):
        convert(model, target)


def test_the_branches_of_an_old_if_have_one_shape():
    def branching(other):
        nodes = f"""y = If(c) <then_branch = t () => (p) {{ p = Abs(x) }},
            else_branch = e () => (q) {{ q = {other}(x) }}>"""
        return model_with(nodes, 13, "bool c = {0}")

    assert_same_values(branching("Neg"), 10)
    with pytest.raises(GraphError, match="different shapes"):
        convert(branching("ReduceMax"), 10)


@pytest.mark.parametrize(
    ("source", "target", "nodes", "reason"),
    [
        (14, 13, "b = Relu(x)  a = Cast <to = 6> (x)  y = Relu(a)", "int32"),
        (12, 11, "a = ArgMax(x)  y = ArgMax <select_last_index = 1> (x)", "last"),
        (11, 12, "a, k = Dropout(x)  y, m = Dropout(x)  n = Not(m)", "mask 'm'"),
    ],
)
def test_a_node_is_refused_after_a_like_one_has_passed(source, target, nodes, reason):
    with pytest.raises(GraphError, match=f"cannot convert \\w+ 'y.*{reason}"):
        convert(model_with(nodes, source), target)


def test_equal_nodes_are_each_converted():
    nodes = "a = Softmax(x)  b = Softmax(x)  y = Add(a, b)"
    assert_same_values(model_with(nodes, 11), 13)
