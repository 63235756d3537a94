"""A pass can be written with public names alone."""

import ast
import inspect

import numpy
import pytest

from kit import floats, model_of, start
from nodegen import graph, onnx
from nodegen._rewrite import _unused
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, TensorType, helpers
from nodegen.passes import insert, lower, replace
from nodegen_ops import onnx as ops


def test_dead_code_removal_uses_only_public_names():
    tree = ast.parse(inspect.getsource(_unused))
    imports = [n for n in ast.walk(tree) if isinstance(n, ast.ImportFrom) and n.level]
    assert [node.module for node in imports] == ["graph"]
    assert {alias.name for alias in imports[0].names} <= set(graph.__all__)
    attributes = {n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute)}
    assert not [name for name in attributes if name.startswith("_")]


def test_insert_adds_what_is_behind_the_values_and_settles_literals():
    _, f, x = start(TensorType(ElemKind.FLOAT64, (2,)))
    last = f.add(ops.NegNode(x))
    doubled = ops.MulNode(ops.AbsNode(x), helpers.literal(2))
    [y] = insert(f, doubled, before=last)
    assert [node.name for node in f] == ["abs", "mul", "neg"]
    assert doubled.b.node.payload.dtype == "float64"
    assert insert(f, [y, x]) == [y, x.result]
    f.create_save("y", y)
    assert run(f, {"x": [1, -2]})["y"].tolist() == [2, 4]


def test_replace_hands_over_names_and_metadata_in_a_body():
    branch = "g () => (float[2, 2] r) { [twice] t = Add(x, x)  r = Neg(t) }"
    text = f"c = Constant <value = bool {{1}}> ()  [if] y = If <then_branch = {branch}, else_branch = {branch}> (c)"
    f = onnx.load(model_of(text)).main
    _, *bodies = graph.nested_functions(f)
    for body in bodies:
        old = graph.execution_order(body)[0]
        old.metadata["note"] = "kept"
        [new] = replace(old, ops.MulNode(old.a, helpers.literal(2)))
        assert (new.name, new.node.name) == ("t", "twice")
        assert (new.node.metadata, old.function) == ({"note": "kept"}, None)
    assert (
        run(onnx.load(onnx.to_proto(f)), {"x": numpy.ones((2, 2), "f")})["y"] == -2
    ).all()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda old, gone: ops.NegNode(old), "reads the node that it replaces"),
        (lambda old, gone: [old.x, old.x], "gives 2 results"),
        (lambda old, gone: [], "gives nothing for the result Y"),
        (lambda old, gone: ops.NegNode(old.x, y_type=floats(9)), r"is float32\[9\]"),
        (lambda old, gone: ops.SoftmaxV1Node(old.x), "opset=12 or earlier"),
        (lambda old, gone: ops.AddNode(ops.NegNode(old.x), gone), "was erased"),
    ],
)
def test_a_refused_replacement_changes_nothing(make, reason):
    _, f, x = start()
    old, gone = f.add(ops.ReluNode(x, y_type=x.type)), f.add(ops.AbsNode(x))
    f.create_save("y", old)
    f.erase(gone)
    before = str(f)
    with pytest.raises(GraphError, match=reason):
        replace(old, make(old, gone))
    assert str(f) == before


def test_a_grad_node_does_not_draw_its_forward_nodes_numbers_again(build):
    mine = build("""
        dialect: {uses: [onnx]}
        nodes:
          Jitter:
            inputs: [X]
            results: {Y: x.type}
            gradient: true
            expand: onnx.Mul(x, onnx.RandomUniform(shape=[4]))
        """)
    _, f, x = start()
    f.create_save("y", f.add(mine.JitterGradNode(x, x, x)))
    with pytest.raises(GraphError, match="would draw random numbers again"):
        lower(f)
    assert len(f) == 2
