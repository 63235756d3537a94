"""`inline_functions`, against onnxruntime on the model with its calls."""

import io
import pickle
import warnings

import numpy
import onnx as reference
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from kit import floats, opaque_nodes, start
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import GraphError, OpaqueNode, nested_functions
from nodegen_ops import onnx as ops

X = numpy.array([[1, -2, 3], [-4, 5, 0.5]], "float32")
SWISH = "Swish (a) => (b) { s = Sigmoid(a)  b = Mul(a, s) }"
LEAK = "Leak <k: float = 0.5> (a) => (b) { b = LeakyRelu<alpha: float = @k>(a) }"
PICK = """Pick (a) => (b) {
    c = Constant<value = bool {1}>()
    b = If(c) <then_branch = t () => (float[n, 3] p) { p = own.Swish(a) },
               else_branch = e () => (float[n, 3] q) { q = Neg(a) }>
}"""
ACME = """\
dialect: {name: acme, domain: own, uses: [onnx]}
nodes:
  Twice:
    inputs: [X]
    results: {Y: x.type}
    expand: onnx.Add(x, x)
  Bump:
    inputs: [X]
    overwrites: [X]
    results: {Y: {type: x.type, aliases: X}}
    reference: x + 1
"""


def model(nodes, *functions, opset=21, inner=None, declared=""):
    imports = f'opset_import: ["": {inner or opset}, "own": 1]'
    return reference.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>'
        f"g (float[n, 3] x) => (float[n, 3] y) {declared} {{ {nodes} }}"
        + "".join(f'\n<domain: "own", {imports}> {text}' for text in functions)
    )


def values(source, x=X):
    if isinstance(source, reference.ModelProto):
        source = source.SerializeToString()
    return onnxruntime.InferenceSession(source).run(None, {"x": x})[0]


def assert_inlined(module, expected, x=X):
    module.main.verify()
    assert not opaque_nodes(module)
    written = onnx.to_proto(module)
    reference.checker.check_model(written, full_check=True)
    assert not written.functions
    assert "own" not in [entry.domain for entry in written.opset_import]
    numpy.testing.assert_allclose(values(written, x), expected, rtol=1e-6)
    return written


CASES = {
    "a chain": (2, "t = own.Swish(x)  y = own.Swish(t)", SWISH),
    "nested calls": (
        3,
        "y = own.Two(x)",
        "Two (a) => (b) { s = own.Swish(a)  b = own.Swish(s) }",
        SWISH,
    ),
    "attributes and defaults": (2, "t = own.Leak<k = 0.25>(x)  y = own.Leak(t)", LEAK),
    "an attribute that is passed on": (
        2,
        "y = own.Outer<j = 0.125>(x)",
        "Outer <j> (a) => (b) { b = own.Leak<k: float = @j>(a) }",
        LEAK,
    ),
    "an attribute without a value": (
        1,
        "y = own.F(x)",
        "F <k> (a) => (b) { b = LeakyRelu<alpha: float = @k>(a) }",
    ),
    "omitted inputs": (
        2,
        "m = Constant<value = float {2}>()  t = own.F(x, , m)  y = own.F(t)",
        "F (a, lo, hi) => (b) { b = Clip(a, lo, hi) }",
    ),
    "a body in a function": (2, "y = own.Pick(x)", PICK, SWISH),
    "a call in a body that reads a call": (
        2,
        """t = own.Swish(x)  n = Constant<value = int64 {3}>()
        y = Loop(n, , x) <body = b (int64 i, bool c, float[n, 3] v) => (bool d, float[n, 3] w) {
            d = Identity(c)  u = own.Swish(t)  w = Add(u, v) }>""",
        SWISH,
    ),
    "a function that nothing calls": (0, "y = Neg(x)", SWISH),
}


@pytest.mark.parametrize("case", CASES)
def test_the_values_stay(case):
    count, *texts = CASES[case]
    source = model(*texts)
    module = onnx.load(source)
    twin = module.clone()
    assert onnx.inline_functions(module) == count
    assert_inlined(module, values(source))
    assert onnx.inline_functions(module) == 0
    assert onnx.to_proto(twin) == source


def test_overloads():
    source = model("t = own.F(x)  y = own.F(t)", *["F (a) => (b) { b = Neg(a) }"] * 2)
    source.functions[1].node[0].op_type = "Exp"
    source.functions[1].overload = source.graph.node[1].overload = "exp"
    module = onnx.load(source)
    onnx.inline_functions(module)
    assert_inlined(module, numpy.exp(-X))


def test_omitted_outputs():
    function = "F (a) => (b, c) { b = Neg(a)  c = Exp(b) }"
    module = onnx.load(model('"", t = own.F(x)  y = own.F(t)', function))
    onnx.inline_functions(module)
    assert_inlined(module, -numpy.exp(-X))


def test_a_function_that_gives_its_input_and_one_value_twice():
    function = "F (a) => (a, b, b) { b = Exp(a) }"
    module = onnx.load(model("p, q, r = own.F(x)  y = Sum(p, q, r)", function))
    onnx.inline_functions(module)
    assert_inlined(module, X + 2 * numpy.exp(X))


def test_a_body_that_is_passed_in_and_used_twice():
    function = """F <g> (a) => (b) {
        c = Constant<value = bool {1}>()
        r = If(c) <then_branch: graph = @g, else_branch: graph = @g>  b = Add(a, r) }"""
    nodes = """t = own.Leak(x)
        y = own.F<g = g () => (float[n, 3] p) { p = own.Leak(t) }>(x)"""
    module = onnx.load(model(nodes, function, LEAK))
    assert onnx.inline_functions(module) == 4
    assert_inlined(module, X + numpy.maximum(X, X / 4))


@pytest.mark.parametrize(
    ("inner", "opset", "nodes"),
    [
        (11, 21, "m = ReduceSum<axes = [1]>(a)"),
        (18, 11, "i = Constant<value = int64[1] {1}>()  m = ReduceSum(a, i)"),
        (
            11,
            21,
            "s = Softmax<axis = 0>(a)  t = ReduceSum(s)  u = ReduceSum<axes = [1]>(a)  m = Mul(t, u)",
        ),
    ],
)
def test_a_function_at_another_opset(inner, opset, nodes):
    function = f"F (a) => (b) {{ {nodes}  b = Sub(a, m) }}"
    module = onnx.load(model("y = own.F(x)", function, opset=opset, inner=inner))
    onnx.inline_functions(module)
    assert module.opsets == {"": opset}
    assert_inlined(module, X - X.sum(1, keepdims=True))


def test_a_domain_that_only_a_function_imports():
    source = model("y = own.F(x)", "F (a) => (b) { b = ai.onnx.ml.Binarizer(a) }")
    source.functions[0].opset_import.add(domain="ai.onnx.ml", version=1)
    module = onnx.load(source)
    onnx.inline_functions(module)
    assert module.opsets == {"": 21, "ai.onnx.ml": 1}
    assert_inlined(module, X > 0)


def test_names_notes_types_and_handles():
    nodes = "[first] p = Neg(x)  [call] t = own.Swish(p)  [last] y = Exp(t)"
    source = model(nodes, SWISH, declared="<float[n, 3] t>")
    source.graph.value_info[0].doc_string = "About t."
    source.graph.quantization_annotation.add(tensor_name="t")
    source.functions[0].value_info.append(helper.make_tensor_value_info("s", 1, [7, 3]))
    module = onnx.load(source)
    f = module.main
    first, last = f.node("first"), f.node("last")
    f.node("call").metadata["layer"] = "1"
    f.value("t").name = "renamed"
    onnx.inline_functions(module)
    assert (f.node("first"), f.node("last")) == (first, last)
    product, sigmoid = last.input.node, f.value("call/s").node
    assert isinstance(product, ops.MulNode)
    assert (product.name, product.inputs[0].node) == ("call", first)
    assert product.metadata == sigmoid.metadata == {"layer": "1"}
    assert f.value("call/s").type == f.value("renamed").type == floats("n", 3)
    graph = assert_inlined(module, values(model(nodes, SWISH))).graph
    assert [(i.name, i.doc_string) for i in graph.value_info] == [
        ("renamed", "About t.")
    ]
    assert graph.quantization_annotation[0].tensor_name == "renamed"


def test_a_result_keeps_the_type_that_only_the_file_knows():
    function = "F (a) => (b) { b = own.Unknown(a) }"
    source = model("t = own.F(x)  y = Neg(t)", function, declared="<float[n, 3] t>")
    module = onnx.load(source)
    onnx.inline_functions(module)
    assert [node.op for node in opaque_nodes(module)] == ["Unknown"]
    assert module.main.value("t").type == floats("n", 3)
    assert onnx.to_proto(module).graph.value_info == source.graph.value_info


@pytest.mark.parametrize("reads_types", [False, True])
def test_after_edits(reads_types):
    nodes = "[call] t = own.Swish(x)  y = own.Leak(t)"
    module = onnx.load(model(nodes, SWISH, LEAK, declared="<float[n, 3] t>"))
    f = module.main
    call = f.node("call")
    added = OpaqueNode(
        "Leak",
        [f.add(ops.TransposeNode(f.inputs[0]), before=call)],
        domain="own",
        attributes={"k": 2.0},
        result_types=[floats(3, "n")],
    )
    call.set_input(0, f.add(added, before=call))
    expected = values(onnx.to_proto(module.clone()))
    if reads_types:
        onnx.infer_types(module)
    assert onnx.inline_functions(module) == 3
    assert f.value("t").type == f.outputs[0].type == floats(3, "n")
    assert_inlined(module, expected)


def test_every_function_of_a_pickled_module():
    module = onnx.load(model("y = own.Pick(x)", PICK, SWISH))
    module.main.clone("second")
    module = pickle.loads(pickle.dumps(module))
    assert onnx.inline_functions(module) == 4
    first, second = (values(onnx.to_proto(f)) for f in module.functions)
    numpy.testing.assert_array_equal(first, second)


def test_external_weights_stay_on_disk(tmp_path, monkeypatch):
    function = """F <t> (a) => (b) {
        u = Constant<value = float {0}>()  v = Constant<value: tensor = @t>()
        b = Sum(a, u, v) }"""
    source = model("y = own.F<t = float {0}>(x)", function)
    weight = numpy_helper.from_array(numpy.arange(3, dtype="float32"))
    source.graph.node[0].attribute[0].t.CopyFrom(weight)
    source.functions[0].node[0].attribute[0].t.CopyFrom(weight)
    external = {"size_threshold": 0, "convert_attribute": True, "location": "w.bin"}
    reference.save(source, tmp_path / "a.onnx", save_as_external_data=True, **external)
    assert (tmp_path / "w.bin").stat().st_size == 24
    module = onnx.load(tmp_path / "a.onnx")
    with monkeypatch.context() as patch:
        patch.delattr("nodegen.onnx._external.Extent.chunks")
        onnx.inline_functions(module)
    (tmp_path / "out").mkdir()
    onnx.save(module, tmp_path / "out/b.onnx")
    assert (tmp_path / "out/w.bin").stat().st_size == 24
    expected = X + 2 * numpy.arange(3)
    assert_inlined(onnx.load(tmp_path / "out/b.onnx"), expected)


def test_typed_custom_nodes_stay_with_their_functions(build):
    acme = build(ACME)
    source = model(
        "y = own.F(x)",
        "F (a) => (b) { t = own.Twice(a)  b = own.Swish(t) }",
        "Twice (a) => (b) { b = own.Plus(a, a) }",
        "Plus (a, b) => (c) { c = Add(a, b) }",
        SWISH,
    )
    module = pickle.loads(pickle.dumps(onnx.load(source, [acme])))
    assert onnx.inline_functions(module) == 2
    assert isinstance(next(iter(module.main)), acme.TwiceNode)
    written = onnx.to_proto(module)
    assert [function.name for function in written.functions] == ["Twice", "Plus"]
    numpy.testing.assert_array_equal(values(written), values(source))


def test_a_call_keeps_its_place_among_writes(build):
    nodes = (
        "t = Neg(x)  p = own.Leak(t)  u = own.Bump(t)  q = own.Leak(t)  y = Sub(q, p)"
    )
    module = onnx.load(model(nodes, LEAK), [build(ACME)])
    onnx.inline_functions(module)
    expected = numpy.maximum(1 - X, (1 - X) / 2) - numpy.maximum(-X, -X / 2)
    numpy.testing.assert_array_equal(run(module.main, {"x": X})["y"], expected)


def test_training_keeps_the_functions_that_it_calls():
    source = model("t = own.Leak(x)  y = own.Swish(t)", SWISH, LEAK)
    algorithm = "step () => (float[n, 3] z) { z = own.Leak(y) }"
    source.training_info.add(algorithm=reference.parser.parse_graph(algorithm))
    module = onnx.load(source)
    assert onnx.inline_functions(module) == 2
    written = onnx.to_proto(module)
    assert [function.name for function in written.functions] == ["Leak"]
    assert written.training_info == source.training_info


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (["F (a) => (b) { b = own.F(a) }"], "F 'b': its function calls itself"),
        (
            ["F (a) => (b) { b = own.G(a) }", "G (a) => (b) { b = own.F(a) }"],
            "its function calls itself",
        ),
        (["F () => (b) { b = RandomNormal<shape = [1]>() }"], "more inputs than"),
        (["F (a) => (b) { c = Neg(a) }"], "F 'f': nothing defines the value 'y'"),
        (["F <k> (a) => (b) { b = Cast<to: int = @k>(a) }"], "F 'f': Cast .* missing"),
    ],
)
def test_a_call_that_cannot_be_inlined_changes_nothing(functions, message):
    source = model("t = own.Pick(x)  y = own.F(t)", PICK, SWISH, *functions)
    source.functions[0].opset_import.add(domain="ai.onnx.ml", version=1)
    module = onnx.load(source)
    nodes = list(module.main)
    with pytest.raises(GraphError, match=message):
        onnx.inline_functions(module)
    assert list(module.main) == nodes
    assert module.main.inputs[0].users == (nodes[0],)
    assert onnx.to_proto(module) == source


def test_it_takes_any_module_but_no_function():
    module, f, _ = start()
    assert onnx.inline_functions(module) == 0
    with pytest.raises(TypeError, match="expected a Module"):
        onnx.inline_functions(f)


def test_modules_that_pytorch_exported_as_functions():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    torch.manual_seed(0)
    blocks = [nn.Sequential(nn.Linear(3, 3), nn.LayerNorm(3), nn.GELU()) for _ in "ab"]
    network, file = nn.Sequential(*blocks).eval(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (torch.from_numpy(X),),
            file,
            input_names=["x"],
            dynamic_axes={"x": {0: "n"}},
            export_modules_as_functions=True,
            dynamo=False,
        )
    module = onnx.load(reference.load_from_string(file.getvalue()))
    assert onnx.inline_functions(module) == 9
    kinds = [type(node) for f in nested_functions(module.main) for node in f]
    assert kinds.count(ops.LayerNormalizationNode) == 2
    assert_inlined(module, values(file.getvalue(), X[:1]), X[:1])
