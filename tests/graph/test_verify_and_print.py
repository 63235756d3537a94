"""verify, the listing and the picture."""

import shutil
from xml.etree import ElementTree

import demo_ops as ops
import numpy
import pytest

from kit import FLOAT4, floats, if_reading, start
from nodegen import onnx
from nodegen.graph import (
    ElemKind,
    GraphError,
    TensorType,
    UnknownType,
    VerificationError,
    post_order,
)


def pool(input, name=""):
    types = {"values_type": FLOAT4, "indices_type": FLOAT4}
    return ops.PoolNode(
        input, mode=ops.PoolNode.Mode.MAX, kernels=[2, 2], name=name, **types
    )


def problems(item):
    with pytest.raises(VerificationError) as caught:
        item.verify()
    return caught.value.problems


def test_every_problem_is_reported_with_its_node_and_field():
    module, f, x = start()
    ints = module.create_placeholder("ints", TensorType(ElemKind.INT32, (4,)))
    g, doomed = module.create_function("g"), module.create_function("doomed")
    first = f.add(ops.ReluNode(x, name="first"))
    first.input = f.add(ops.ReluNode(first, name="second"))
    f.add(ops.ReluNode(g.add(ops.ReluNode(x)), name="foreign"))
    f.add(ops.SubNode(x, doomed.add(ops.ReluNode(x)), name="orphan"))
    module.erase(doomed)
    f.add(ops.ReluNode(ops.ReluNode(x), name="early"))
    f.add(ops.ReluNode(start()[2], name="abroad"))
    f.add(pool(ints, "pool"))
    f.add(ops.AddNode(x, ints, name="mixed"))
    f.add(ops.TileNode(x, count=3, name="tile"))
    assert list(map(str, problems(f))) == [
        "Relu 'second', field Input: a cycle: Relu 'second' -> Relu 'first' -> Relu 'second'",
        "Relu 'foreign', field Input: reads Relu 'relu', which is in another function, 'g'",
        "Sub 'orphan', field RHS: reads Relu 'relu', which was erased",
        "Relu 'early', field Input: reads an unnamed Relu, which was never added to a function",
        "Relu 'abroad', field Input: reads Placeholder 'x', which is not in this module",
        "Pool 'pool', field Input: is int32; expected one of float32, float16",
        "Pool 'pool', field Kernels: `len(kernels) == input.type.rank - 2` does not hold",
        "Add 'mixed', field RHS: is int32, but LHS is float32",
        "Tile 'tile': the count must be a multiple of 8",
    ]


def test_a_condition_is_skipped_only_if_it_needs_something_unknown():
    for type in (
        UnknownType(),
        TensorType(ElemKind.FLOAT32, None),
        floats("n", 1, None, 2),
    ):
        pool(start(type)[2]).verify()
    assert len(problems(pool(start(floats("n", 1))[2]))) == 1
    assert "input.dims[0] > 0" in str(problems(pool(start(floats(0, 1, 1, 1))[2]))[0])


def test_a_cycle_through_a_body_is_named_and_hangs_nothing():
    module, f, x = start()
    relu = f.add(ops.ReluNode(x, name="inner"))
    relu.input = f.add(if_reading(module, x, relu))
    f.create_save("out", relu)
    assert len(post_order(f)) == 5 and str(f) and f.to_dot() and len(f.clone()) == 3
    for job in (f.verify, lambda: onnx.to_proto(f)):
        with pytest.raises(GraphError, match=r"cycle: If 'if' -> Relu 'inner'"):
            job()


def test_a_body_value_is_not_visible_outside():
    module, f, x = start()
    branch = f.add(if_reading(module, x, x))
    f.create_save("out", branch.then.node("relu"))
    assert "another function, 'then'" in str(problems(f)[0])


def test_listing():
    module, f, x = start()
    w = module.create_constant("w", numpy.ones(4, "float32"))
    add = f.add(ops.AddNode(x, w, name="the sum"))
    f.add(pool(add)).predicate = x
    f.create_save("out", f.add(if_reading(module, x, add)))
    assert str(f).splitlines() == [
        "function @main(%x: float32[4]) {",
        "  %w: float32[4] = Constant([1.0, 1.0, 1.0, 1.0])",
        "  %'the sum': float32[4] = Add(%x, %w)",
        "  %pool: float32[4], %pool:1: float32[4] = Pool(%'the sum', _, Mode=MAX, Kernels=[2, 2], Rounding=DOWN) if %x",
        "  %if: float32[4] = If(%x, Then=@then)",
        "    function @then() {",
        "      %relu: float32[4] = Relu(%'the sum')",
        "      save %relu as out",
        "    }",
        "  save %if as out",
        "}",
    ]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_names_stay_text_in_the_picture():
    module, f, x = start()
    name = '"]; <b>&amp; \\N {a|b} é\\'
    f.create_save(
        "out", f.add(if_reading(module, x, f.add(ops.ReluNode(x, name=name))))
    )
    texts = ElementTree.fromstring(f._repr_svg_()).iter(
        "{http://www.w3.org/2000/svg}text"
    )
    assert name in [text.text for text in texts]


def test_without_graphviz_a_notebook_shows_text(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert start()[1]._repr_svg_() is None
