"""What listings and pictures show of constants, dialects and members."""

import re

import demo_ops
import numpy
import pytest
from onnx import numpy_helper, save_model

from kit import FLOAT4, floats, if_reading, model_of, start
from nodegen import onnx
from nodegen.graph import GraphError, OpaqueNode
from nodegen_ops import glow
from nodegen_ops import onnx as ops


def both_forms(function):
    return str(function), function.to_dot()


@pytest.mark.parametrize(
    ("data", "numbers"),
    [
        (numpy.float32(0.1), "0.1"),
        (2, "2"),
        (numpy.array([[1, -2], [3, 4]]), "[[1, -2], [3, 4]]"),
        (numpy.array([True, False]), "[True, False]"),
        (numpy.array([numpy.nan, -numpy.inf], "float16"), "[nan, -inf]"),
        (numpy.arange(8), "[0, 1, 2, 3, 4, 5, 6, 7]"),
        (numpy.zeros(0), "[]"),
        (numpy.arange(9), ""),
        (numpy.zeros((10**9, 0)), ""),
        (numpy.array(["text"]), ""),
    ],
)
def test_a_constant_shows_a_few_numbers(data, numbers):
    module, f, _ = start()
    f.create_save("out", module.create_constant("c", data))
    assert f"= Constant({numbers})\n" in str(f)
    label = re.search(r'label="c(?:\\n(.*))?",', f.to_dot())
    assert (label[1] or "") == numbers


def test_tensor_members_show_their_numbers():
    _, f, _ = start()
    shape = f.add(ops.ConstantNode(value=numpy.array([2, 3])))
    f.add(ops.ConstantOfShapeNode(shape, value=numpy.array([0.5], "float32")))
    f.add(ops.ConstantNode(value=numpy.zeros(9, "int32")))
    f.add(OpaqueNode("Mine", attributes={"table": numpy.array([7], "uint8")}))
    for text in both_forms(f):
        assert "value=[2, 3]" in text
        assert "value=<float32[1]: [0.5]>" in text
        assert "value=<int32[9]>" in text
        assert "table=<uint8[1]: [7]>" in text


def model_with_weight():
    model = model_of("y = Add(x, w)")
    weight = numpy_helper.from_array(numpy.array([1.5, 2.5], "float32"), "w")
    model.graph.initializer.append(weight)
    return model


def test_external_data_is_not_read(tmp_path):
    path, data = tmp_path / "model.onnx", tmp_path / "weights"
    options = {"location": data.name, "size_threshold": 0}
    save_model(model_with_weight(), path, save_as_external_data=True, **options)
    f = onnx.load(path).main
    before = both_forms(f)
    assert "%w: float32[2] = Constant()" in before[0]
    data.unlink()
    assert both_forms(f) == before


def test_a_damaged_constant_still_prints():
    model = model_with_weight()
    model.graph.initializer[0].raw_data = b"\0"
    assert "%w: float32[2] = Constant()" in str(onnx.load(model).main)


def test_only_an_ambiguous_name_has_its_dialect():
    module, f, x = start()
    f.add(glow.ReluNode(x))
    add = f.add(glow.AddNode(x, x))
    assert "glow." not in "".join(both_forms(f))
    f.add(ops.AddNode(x, x))
    f.add(if_reading(module, x, x))
    for text in both_forms(f):
        qualified = set(re.findall(r"\b(?:glow|onnx|demo)\.\w+", text))
        assert qualified == {"glow.Add", "onnx.Add", "glow.Relu", "demo.Relu"}
    assert "= Add(" in repr(add)


def test_an_opaque_node_makes_a_name_ambiguous_but_storage_does_not():
    module, f, x = start()
    f.add(
        ops.AddNode(
            module.create_constant("c", 1.0), f.add(ops.ConstantNode(value_float=1))
        )
    )
    f.add(OpaqueNode("Add", [x, x], result_types=[FLOAT4]))
    assert re.findall(r"= ([\w.]+)\(", str(f)) == [
        "Constant",
        "Constant",
        "onnx.Add",
        "Add",
    ]


@pytest.mark.parametrize(("opset", "is_shown"), [(13, False), (14, True)])
def test_a_member_is_shown_where_the_opset_has_it(opset, is_shown):
    nodes = "s = Constant<value_ints = [2, 2]>() y = Reshape(x, s)"
    f = onnx.load(model_of(nodes, opset)).main
    for text in (*both_forms(f), repr(list(f)[1])):
        assert ("allowzero=0" in text) == is_shown


def test_a_member_that_a_save_would_refuse_is_shown():
    nodes = "s = Constant<value_ints = [2, 2]>() y = Reshape(x, s)"
    f = onnx.load(model_of(nodes, 13)).main
    list(f)[1].allowzero = 1
    with pytest.raises(GraphError, match="allowzero"):
        onnx.to_proto(f)
    for text in both_forms(f):
        assert "allowzero=1" in text


@pytest.mark.parametrize(("domain", "shown"), [("''", "Old=1"), ("mine", "New=2")])
def test_an_unlisted_domain_is_at_the_version_that_a_save_writes(build, domain, shown):
    own = build(f"""
        dialect: {{domain: {domain}, version: 25}}
        nodes:
          Step:
            members:
              Old: {{type: int, default: 1, until: 22}}
              New: {{type: int, default: 2, since: 22}}
        """)
    node = own.StepNode()
    assert repr(node) == "Step(Old=1, New=2)"
    assert repr(start()[1].add(node)) == f"Step({shown})  # step"


def test_a_picture_has_the_types_that_no_edge_shows():
    module, f, x = start(floats("n", 3))
    f.inputs = [x, module.create_placeholder("unread", floats(5))]
    f.add(demo_ops.ReluNode(x))
    picture = f.to_dot()
    assert 'label="x"' in picture
    assert r'label="unread\n-> float32[5]"' in picture
    assert r'label="Relu\nrelu\n-> float32[n, 3]"' in picture
