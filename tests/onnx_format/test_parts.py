"""What moves to another graph takes along all that it needs, and nothing else."""

from pathlib import Path

import numpy
import onnx as reference
import pytest
from onnx import numpy_helper, parser

from kit import cli
from nodegen import onnx
from nodegen.execute import run
from nodegen.graph import GraphError, Module, extract, hook_node, recursive_clone
from nodegen.passes import (
    differentiate,
    eliminate_dead_code,
    inline,
    merge_duplicates,
    partition,
    simplify,
)
from partition_kit import group, stock_run

SECRET = numpy.float32(4321.5).tobytes()
X = {"x": numpy.float32([1, 2])}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parse(text):
    header = '<ir_version: 10, opset_import: ["": 21, "local": 1, "com.microsoft": 1]>'
    return parser.parse_model(f"{header} {text}")


def function(name, nodes):
    imports = '<domain: "local", opset_import: ["": 21, "local": 1]>'
    return f"{imports} {name} (a) => (b) {{ {nodes} }}"


def save_with_data():
    model = parse("g (float[2] x) => (float[2] y) { a = Add(x, v)  y = Mul(a, w) }")
    for name, number in ("v", 1), ("w", 4321.5):
        array = numpy.full(2, number, "float32")
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    options = {"location": "all.data", "size_threshold": 0}
    reference.save(model, "all.onnx", save_as_external_data=True, **options)
    Path("out").mkdir()


def bytes_needed_by(path):
    model = reference.load(path, load_external_data=False)
    entries = [e for t in model.graph.initializer for e in t.external_data]
    files = [Path(path).with_name(e.value) for e in entries if e.key == "location"]
    return b"".join(file.read_bytes() for file in [Path(path), *files])


@pytest.mark.parametrize("out", ["part.onnx", "out/part.onnx"])
@pytest.mark.parametrize("command", [["cut", "--to", "a"], ["hook", "a"]])
def test_a_part_needs_no_file_with_other_weights(command, out):
    save_with_data()
    assert cli(command[0], "all.onnx", *command[1:], "-o", out) == 0
    assert SECRET not in bytes_needed_by(out)
    assert stock_run(out, X)["a"].tolist() == [2, 3]


def test_a_data_file_is_copied_only_if_all_of_it_is_needed():
    save_with_data()
    module = onnx.load("all.onnx")
    onnx.save(module, "out/same.onnx")
    assert Path("out/all.data").read_bytes() == Path("all.data").read_bytes()
    module.main.value("y").node.b = module.main.value("v")
    onnx.save(module, "out/less.onnx")
    assert SECRET not in bytes_needed_by("out/less.onnx")


CALLS = " ".join(
    [
        "g (float[2] x) => (float[2] y) { a = local.Outer(x)  y = local.Secret(a) }",
        function("Outer", "b = local.Flip(a)"),
        function("Flip", "b = Neg(a)"),
        function("Secret", "w = Constant<value_float = 4321.5>()  b = Mul(a, w)"),
        function("Idle", "b = local.Flip(a)"),
    ]
)


def names(model):
    return [function.name for function in model.functions]


def test_a_local_function_goes_with_its_last_call():
    module = onnx.load(parse(CALLS))
    f = module.main
    for part in (extract(f, outputs="a"), hook_node(f, "a").function):
        assert names(onnx.to_proto(part)) == ["Outer", "Flip"]
    call = f.value("y").node
    f.saves[0].input = f.value("a")
    f.erase(call)
    assert names(onnx.to_proto(f)) == ["Outer", "Flip", "Idle"]


def test_a_cloned_call_brings_its_local_functions():
    target = onnx.load(parse("g (float[2] x) => (float[2] y) { y = Abs(x) }")).main
    call = onnx.load(parse(CALLS)).main.value("a").node
    for f in (Module().create_function("new"), target):
        f.create_save("z", recursive_clone(f, call))
        assert stock_run(onnx.to_proto(f), X)["z"].tolist() == [-1, -2]
    other = onnx.load(parse(CALLS.replace("Neg", "Abs"))).main.value("a").node
    target.create_save("other", recursive_clone(target, other))
    with pytest.raises(GraphError, match="local functions 'Flip' differ"):
        onnx.to_proto(target)


def test_a_bodys_weight_goes_with_its_last_reader():
    module = onnx.load(parse("""g (float[2] x, bool c) => (float[2] y) { y = If(c) <
            then_branch = t () => (float[2] a) <float w = {4321.5}> { a = Mul(x, w) },
            else_branch = e () => (float[2] b) { b = Neg(x) }> }"""))
    product = module.main.value("y").node.then_branch.value("a").node
    product.b = product.a
    eliminate_dead_code(module)
    assert SECRET not in onnx.to_proto(module).SerializeToString()


def test_a_part_whose_input_has_no_element_kind_is_refused():
    text = "g (float[2] x) => (float[2] y) { a = com.microsoft.Odd(x)  y = Neg(a) }"
    with pytest.raises(GraphError, match="element kind of the input 'a'"):
        onnx.save(extract(onnx.load(parse(text)), "a"), "part.onnx")


def annotations(graph):
    found = {
        note.tensor_name: note.quant_parameter_tensor_names[0].value
        for note in graph.quantization_annotation
    }
    for attribute in (a for node in graph.node for a in node.attribute):
        found |= annotations(attribute.g)
    return found


def test_annotations_follow_their_values_to_other_graphs():
    import target_ops

    model = parse("""g (float[2] x) => (float[2] y)
        <float w = {2}, float of_w = {0.1}, float of_a = {0.2}, float of_y = {0.3}>
        { a = Mul(x, w)  y = Relu(a) }""")
    for name in "way":
        note = model.graph.quantization_annotation.add(tensor_name=name)
        note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=f"of_{name}")
    everything = annotations(model.graph)
    part = onnx.to_proto(extract(onnx.load(model), outputs="a")).graph
    assert annotations(part) == {"w": "of_w", "a": "of_a"}
    assert {tensor.name for tensor in part.initializer} == {"w", "of_w", "of_a"}
    f = onnx.load(model).main
    partition(f, lambda node: True, group)
    grouped = onnx.to_proto(f)
    assert annotations(grouped.graph).items() >= everything.items()
    again = onnx.load(grouped, [target_ops]).main
    inline(next(iter(again)))
    assert annotations(onnx.to_proto(again).graph) == everything


@pytest.mark.parametrize(
    ("weights", "nodes", "change"),
    [
        ("<float[2] v = {1, 2}, float[2] w = {1, 2}>", "", simplify),
        ("<float[2] v = {1, 2}, float[2] u = {-1, -2}>", "w = Neg(u)", simplify),
        (
            "",
            "v = Constant<value_floats = [1.0, 2.0]>() "
            "w = Constant<value_floats = [1.0, 2.0]>()",
            merge_duplicates,
        ),
    ],
)
def test_a_merged_constant_has_none_of_its_sources_names(weights, nodes, change):
    text = f"{weights} {{ {nodes} a = Add(x, v)  y = Mul(a, w) }}"
    module = onnx.load(parse(f"g (float[2] x) => (float[2] y) {text}"))
    assert change(module)
    assert run(module, X)["y"].tolist() == [2, 8]
    for name in "vw":
        with pytest.raises(GraphError, match=f"'{name}'"):
            differentiate(module.main, "y", [name])
