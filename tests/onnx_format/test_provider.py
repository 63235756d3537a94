"""The types of single nodes, against what onnx's cases expect and onnxruntime computes."""

import numpy
import onnx as reference
import pytest

from kit import floats
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import (
    OpaqueNode,
    SaveNode,
    SequenceType,
    VerificationError,
)
from nodegen.graph._typesystem._payload import Payload
from nodegen.graph.dims import substituted
from nodegen.graph.helpers import tensor, unknown
from nodegen_ops import onnx as ops
from opset_sweep import node_cases
from running_kit import loaded, proto


def asked(function):
    return [save.input.type for save in function.saves]


def assert_fits(type, array, sizes):
    if isinstance(array, list) and isinstance(type, SequenceType):
        for item in array:
            assert_fits(type.element, item, sizes)
    elif type.dims is not None:
        shape = array.dims if hasattr(array, "dims") else numpy.shape(array)
        for dim, size in zip(type.dims, shape, strict=True):
            assert dim is None or substituted(dim, sizes) == size


def opened(case, how):
    """The case's function with named or missing input dims, and the names' sizes."""
    model, sizes = reference.ModelProto(), {}
    model.CopyFrom(case.model)
    for index, info in enumerate(model.graph.input):
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            if how == "named":
                sizes[f"d{index}_{axis}"] = dim.dim_value
                dim.dim_param = f"d{index}_{axis}"
        if how == "rankless" and index % 2 and info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
    return onnx.load(model).main, sizes


@pytest.mark.parametrize(
    ("how", "share"), [("fixed", 0.75), ("named", 0.5), ("rankless", 0.3)]
)
@pytest.mark.slow
def test_no_node_case_is_contradicted(how, share):
    cases = [case for case in node_cases() if len(case.model.graph.node) == 1]
    known = 0
    for case in cases:
        function, sizes = opened(case, how)
        if all(isinstance(node, SaveNode) or node.bodies for node in function):
            continue
        types = asked(function)
        for type, expected in zip(types, case.data_sets[0][1], strict=True):
            try:
                assert_fits(type, expected, sizes)
            except (AssertionError, ValueError):
                pytest.fail(f"{case.name}: {type}")
        known += all(t.dims is not None and None not in t.dims for t in types)
    assert known > share * len(cases)


# Those of which onnx alone claims what onnxruntime does not compute, or objects to.
DISPUTED = [
    (21, "float[1, 2, 3] x, float[5, 3, 4] w", '<equation="bij,bjk->bik"> (x, w)', "Einsum"),
    (21, "float[a, 2] x, float[b, 2] w", '<equation="ij,ij->ij"> (x, w)', "Einsum"),
    (21, "float[1, 1, 2] x", "<kernel_shape=[1], strides=[2], ceil_mode=1> (x)", "MaxPool"),
    (22, "float[1, 1, 6] x", '<kernel_shape=[3], dilations=[2], auto_pad="SAME_UPPER"> (x)', "AveragePool"),
    (21, "float[1, 1, 3] x, float[1, 1, 3] w", '<strides=[3], output_padding=[1], auto_pad="SAME_UPPER"> (x, w)', "ConvTranspose"),
    (10, "float[b] x", "(x, zero, one)", "Slice"),
    (21, "float[1, 2] x", "(x, none)", "Squeeze"),
    (21, "float[10] x", '(x, "", scale)', "Resize"),
    (23, "float[1, 2, 8] x, float[1, 2, c] w", "<q_num_heads=2, kv_num_heads=2> (x, x, w)", "Attention"),
]  # fmt: skip
CONSTANTS = (
    "int64[1] zero={0}, int64[1] one={1}, int64[0] none={}, float[1] scale={0.7}"
)


@pytest.mark.parametrize(("opset", "inputs", "call", "op"), DISPUTED)
def test_where_onnx_errs(opset, inputs, call, op):
    text = f"g ({inputs}) => (y) <{CONSTANTS}> {{ y = {op} {call} }}"
    function, sizes = loaded(text, opset=opset), {"a": 1, "b": 3, "c": 8}
    [type] = asked(function)
    assert type.elem_kind is not None
    feeds = {
        p.name: numpy.ones([sizes.get(d, d) for d in p.type.dims], "float32")
        for p in function.inputs
    }
    assert_fits(type, run(function, feeds)["y"], sizes)


def test_names_are_kept_and_none_is_made_up():
    function = loaded("g (float[n, 8, 2, 2] x) => (y) { y = NonZero(x) }")
    assert asked(function) == [tensor("int64", [4, None])]
    function.inputs[0].result.set_type_unsafe(floats("my batch", 8, "?", 2))
    node = OpaqueNode(
        "DepthToSpace",
        function.inputs,
        attributes={"blocksize": 2},
        result_types=[unknown()],
    )
    assert function.add(node).results[0].type == floats("my batch", 2, None, 4)


def test_followed_contents_are_data():
    function = loaded(
        "g (float[2, 3] x, float[2, 3] w) => (y) { s = Shape(x)  y = Tile(w, s) }"
    )
    assert asked(function) == [floats(4, 9)]


def test_no_weight_is_read(tmp_path, monkeypatch):
    model = proto("g (float[n, 2, 3] x) => (y) { y = Einsum<equation='abc,cd->abd'>(x, w) }".replace("'", '"'))  # fmt: skip
    weight = reference.numpy_helper.from_array(numpy.ones((3, 4), "float32"), "w")
    model.graph.initializer.append(weight)
    path = tmp_path / "model.onnx"
    reference.save(model, path, save_as_external_data=True, size_threshold=0)
    function = onnx.load(path).main
    large = ops.ConstantNode(value=numpy.ones((40, 40), "float32"))
    monkeypatch.delattr(Payload, "array")
    assert asked(function) == [floats("n", 2, 4)]
    assert large.output.type == floats(40, 40)


def test_an_opaque_node_at_the_modules_opset():
    function = loaded("g (float[2, 3] x) => (y) { y = Relu(x) }", opset=11)
    module = function.module
    module.opsets["ai.onnx"] = module.opsets.pop("")
    node = OpaqueNode(
        "Unsqueeze",
        function.inputs,
        domain="ai.onnx",
        attributes={"axes": [0]},
        result_types=[unknown()],
    )
    assert function.add(node).results[0].type == floats(1, 2, 3)


def test_only_a_sure_misfit_is_reported():
    function = loaded("g (float[2, 3, 4] x) => (y) { y = Det(x) }")
    with pytest.raises(VerificationError, match="same size"):
        function.verify()
    for type in (unknown(), tensor("float32"), floats(2, "n", 4)):
        function.inputs[0].result.set_type_unsafe(type)
        function.verify()
    assert function.outputs[0].type == floats(2)


def test_an_unknown_kind_is_not_guessed():
    function = loaded("g (float[2, 4, 4] x) => (y) { y = Det(x) }")
    function.inputs[0].result.set_type_unsafe(tensor(None, [2, 4, 4]))
    assert asked(function) == [tensor(None, [2])]


FUNCTIONS = """
<domain: "own", opset_import: ["": 21, "own": 1]>
Outer <axis> (a, s) => (b, c) { b = own.Twice <along: int = @axis> (a)  c = Reshape(b, s) }
<domain: "own", opset_import: ["": 21]>
Twice <along> (a) => (b) <float[7, 7] r> { r = Relu(a)  b = Concat <axis: int = @along> (r, a) }
<domain: "own", opset_import: ["own": 1]>
Endless (a) => (b) { b = own.Endless(a) }
"""


def test_a_call_of_a_local_function():
    function = loaded(
        "g (float[n, 4] x) => (y, z) <int64[2] s = {-1, 2}>"
        "{ d = Concat <axis=0> (x, x)  y, z = own.Outer <axis=0> (d, s) }" + FUNCTIONS
    )
    assert [o.type for o in function.outputs] == [floats("4*n", 4), floats("8*n", 2)]
    function.inputs[0].result.set_type_unsafe(floats(3, 6))
    assert [o.type for o in function.outputs] == [floats(12, 6), floats(36, 2)]


def test_a_function_that_calls_itself():
    function = loaded("g (float[2] x) => (y) { y = own.Endless(x) }" + FUNCTIONS)
    assert function.outputs[0].type == unknown()
