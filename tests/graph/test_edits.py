"""Functions, values and uses."""

import demo_ops as ops
import numpy
import pytest

from kit import FLOAT4, floats, if_reading, start
from nodegen.graph import (
    ElemKind,
    GraphError,
    MapType,
    Module,
    NodeUse,
    OpaqueNode,
    SequenceType,
    TensorType,
    UnknownType,
    helpers,
    max_dim_other_than_batch,
    uniform_value,
)


def test_types():
    t = TensorType(ElemKind.QINT8, ["n", None, numpy.int64(3)], scale=0.5, offset=1)
    assert (t.rank, t.dims, str(t)) == (
        3,
        ("n", None, 3),
        "qint8[n, ?, 3]{scale=0.5, offset=1}",
    )
    assert len({t, TensorType(ElemKind.QINT8, ("n", None, 3), 0.5, 1), floats()}) == 2
    for other in (UnknownType(), SequenceType(t), MapType(ElemKind.INT64, t)):
        assert other.rank is other.dims is other.elem_kind is None
    with pytest.raises(AttributeError):
        t.dims = ()
    for bad in ([-1], [1.5], [True], "ab", 3):
        with pytest.raises(GraphError):
            TensorType(ElemKind.BOOL, bad)


def test_values():
    _, f, x = start()
    first = f.add(ops.ReluNode(x, name="z"))
    parts = f.add(
        ops.ZipNode([], x, [], firsts_types=[FLOAT4] * 2, seconds_types=[], name="a")
    ).results
    assert [v.output_name() for v in parts] == ["a:0", "a:1"]
    assert (
        [v.name for v in parts]
        == [parts[0].output_name(strip_zero=True), "a:1"]
        == ["a", "a:1"]
    )
    assert sorted([parts[1], parts[0], first.result]) == [first.result, *parts]
    first.result.set_type(TensorType(ElemKind.INT8, ("n",)))
    with pytest.raises(GraphError, match="dims"):
        first.result.set_type(floats(2, 2))
    first.result.set_type_unsafe(floats(2, 2))
    assert first.result.dims == (2, 2)


def test_a_node_is_a_user_from_add_until_erase():
    _, f, x = start()
    add = ops.AddNode(x, x)
    assert x.result.num_uses == 0
    f.add(add)
    assert x.result.uses == (NodeUse(add, 0), NodeUse(add, 1)) and x.users == (add,)
    add.predicate = x
    assert x.result.num_uses == 3 and len(add.inputs) == 2
    f.erase(add)
    assert x.result.num_uses == 0 and add.function is None


def test_replace():
    _, f, x = start()
    v = f.add(ops.ReluNode(x)).result
    twice, spared = f.add(ops.AddNode(v, v)), f.add(ops.ReluNode(v))
    v.replace_all_uses_with(v)
    assert v.num_uses == 3
    relu = f.add(ops.ReluNode(v))
    v.replace_all_uses_with(relu, skip=spared)
    assert (
        twice.inputs == (relu.result, relu.result) and relu.input is spared.input is v
    )


def test_replace_within_one_function():
    module, f, x = start()
    y = module.create_placeholder("y", FLOAT4)
    here, there = f.add(ops.ReluNode(x)), module.create_function("g").add(
        ops.ReluNode(x)
    )
    x.result.replace_all_uses_with(y, function=f)
    assert (here.input, there.input) == (y.result, x.result)


def test_refused_edits_change_nothing():
    module, f, x = start()
    relu, gone = f.add(ops.ReluNode(x)), f.add(ops.ReluNode(x))
    save, late = f.create_save("out", relu), ops.AddNode(relu, gone)
    f.erase(gone)
    other = module.create_placeholder("other", floats(5))
    before = str(f), x.result.uses, relu.result.uses
    for edit in (
        lambda: f.erase(relu),
        lambda: f.erase(gone),
        lambda: f.erase(x),
        lambda: f.add(gone),
        lambda: f.add(late),
        lambda: f.add(relu),
        lambda: f.add(x),
        lambda: f.add("relu"),
        lambda: f.add(ops.ReluNode(x), before=gone),
        lambda: f.create_save("out", x),
        lambda: f.create_save("out2", gone),
        lambda: gone.set_input(0, x),
        lambda: relu.set_input(0, gone),
        lambda: relu.set_input(0, None),
        lambda: relu.set_input(1, x),
        lambda: save.set_input(1, relu),
        lambda: relu.result.replace_all_uses_with(gone),
        lambda: relu.result.replace_all_uses_with(other),
        lambda: save.output.replace_all_uses_with(relu),
        lambda: module.erase(x),
        lambda: module.create_placeholder("x", FLOAT4),
    ):
        with pytest.raises(GraphError):
            edit()
        assert (str(f), x.result.uses, relu.result.uses) == before


def test_erasing_and_adding_during_a_walk():
    _, f, x = start()
    nodes = [f.add(ops.ReluNode(x)) for _ in range(6)]
    seen = []
    for node in f:
        seen.append(node)
        if node is nodes[2]:
            for neighbour in nodes[1:4]:
                f.erase(neighbour)
        f.add(ops.ReluNode(x))
    assert seen == [*nodes[:3], *nodes[4:]] and len(f) == len(list(f)) == 8
    assert f.add(ops.ReluNode(x), before=nodes[0]) is next(iter(f))


def test_names():
    module, f, _ = start()
    biases = [
        module.create_constant("bias", numpy.ones(4, "float32")) for _ in range(2)
    ]
    assert [c.name for c in biases] == ["bias", "bias_1"]
    assert module.create_placeholder("bias", FLOAT4).name == "bias"
    assert [c.name for c in module.constants] == ["bias_2", "bias_1"]
    nodes = [
        f.add(ops.ReluNode(biases[0], name=name)) for name in ("", "relu_1", "", "relu")
    ]
    assert [node.name for node in nodes] == ["relu", "relu_1", "relu_2", "relu_3"]
    nodes[0].name = "first"
    assert f.node("first") is nodes[0]
    with pytest.raises(GraphError, match="did you mean 'first'"):
        f.node("frist")
    for function in (f, module.create_function("g")):
        assert function.create_save("out", biases[0]).placeholder.name == "out"


def test_inputs_keep_their_order_and_unused_ones():
    module = Module()
    f, g = module.create_function("f"), module.create_function("g")
    a, unused, b, c = (module.create_placeholder(name, FLOAT4) for name in "aubc")
    sub = f.add(ops.SubNode(b, a))
    g.add(ops.ReluNode(c))
    f.erase(sub)
    assert (f.inputs, g.inputs, f.clone().inputs) == (
        (a, unused, b),
        (c,),
        (a, unused, b),
    )
    f.inputs = [b, a]
    assert f.inputs == (b, a)


def test_a_constant_is_a_read_only_copy_shared_by_clones():
    module, array = Module(), numpy.ones(3)
    constant = module.create_constant("w", array)
    array[0] = 5
    assert module.clone().constants[0].payload is constant.payload
    assert uniform_value(constant) == 1.0 and not constant.payload.flags.writeable


def test_equality_is_by_bits():
    _, _, x = start()
    zero, minus, nan = (
        ops.LeakyReluNode(x, alpha=a) for a in (0.0, -0.0, float("nan"))
    )
    assert not zero.is_equal(minus) and nan.is_equal(nan.clone()) and nan != nan.clone()
    assert nan.structural_hash() == nan.clone().structural_hash()
    assert ops.LeakyReluNode(x, alpha=0.1).is_equal(
        ops.LeakyReluNode(x, alpha=numpy.float32(0.1))
    )
    one, other = (OpaqueNode("Op", [x], attributes={"a": a}) for a in (1, 1.0))
    assert (
        one.is_equal(one.clone()) and not one.is_equal(other) and one.has_side_effects
    )


def test_a_read_in_a_body_is_a_use_while_its_node_is_in_a_function():
    module, f, x = start()
    v, w = (f.add(ops.ReluNode(x)).result for _ in range(2))
    outer = if_reading(module, x, v, depth=2)
    assert v.num_uses == 0
    f.add(outer)
    twin = outer.clone()
    assert v.has_one_use and twin.is_equal(outer) and twin.then is not outer.then
    with pytest.raises(GraphError, match="used by"):
        f.erase(v.node)
    v.replace_all_uses_with(w, function=f)
    assert (v.num_uses, w.num_uses) == (0, 1) and not twin.is_equal(outer)
    with pytest.raises(GraphError, match="pass a clone"):
        ops.IfNode(x, then=outer.then)
    f.erase(outer)
    assert w.num_uses == 0 and module.functions == (f,)


def test_a_body_cannot_hold_its_own_node():
    module, _, x = start()
    node = if_reading(module, x, x)
    with pytest.raises(GraphError, match="contain itself"):
        node.then.add(node)


def test_helpers():
    module = Module()
    assert helpers.broadcast(floats("n", 1, 3), floats(5, 1), floats(None)) == floats(
        "n", 5, 3
    )
    assert helpers.broadcast(UnknownType(), floats(2)) == TensorType(
        ElemKind.FLOAT32, None
    )
    assert helpers.matmul(floats("n", 1, 2, 3), floats(7, 3, 4)) == floats("n", 7, 2, 4)
    assert helpers.matmul(floats(3), floats(3)) == floats()
    assert max_dim_other_than_batch([9, 2, 5, 5]) == 2
    arrays = ([1, 2], [], [numpy.nan] * 2, [0, 0])
    mixed, empty, nans, zeros = (
        uniform_value(module.create_constant("c", a)) for a in arrays
    )
    assert mixed is empty is None and numpy.isnan(nans) and zeros == 0


def test_create_input_appends_and_makes_a_functions_parameter():
    module, f, x = start()
    y = f.create_input("y", FLOAT4)
    body = module.create_function("body")
    parameter = body.create_input("p", FLOAT4)
    body.create_save("out", body.add(ops.AddNode(parameter, x)))
    f.add(ops.IfNode(y, then=body))
    assert (f.inputs, body.inputs, module.functions) == ((x, y), (parameter,), (f,))


def test_a_save_can_be_made_by_hand_or_cloned():
    _, f, x = start()
    save = f.create_save("out", x)
    clone = save.clone()
    f.erase(save)
    f.add(clone)
    f.verify()
    f.create_save("x", f.add(ops.ReluNode(x)))
    with pytest.raises(GraphError, match="has the name of an input"):
        f.verify()
