"""Types are derived when read, follow edits, and cost only what changed."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy
import pytest

from kit import floats, start
from nodegen import onnx
from nodegen.graph import (
    ElemKind,
    GraphError,
    Module,
    TensorType,
    UnknownType,
    VerificationError,
    helpers,
    queries,
)
from nodegen.passes import apply_rules, lower, merge_duplicates

DEFINITIONS = """
dialect: {name: t, imports: [type_counter.counted]}
nodes:
  Same: {inputs: [X], results: {Y: {type: unknown(), infer: counted(x.type)}}}
  Eager: {inputs: [X], results: {Y: x.type}}
  Add: {inputs: [A, B], results: {Y: "broadcast(a, b)"}}
  Mystery:
    inputs: [X]
    members: {Level: {type: int, default: 0, setter: true}}
    results: {Y: unknown()}
  Sized: {inputs: [X], results: [Y]}
  Pool:
    inputs: [X]
    members:
      Stride: {type: uint, setter: true}
      Alpha: {type: float, default: 1, setter: true}
    results:
      Y: with_dims(x, [(x.dims[0] + stride - 1) // stride, *x.dims[1:]])
  Flat: {inputs: [X], results: {Y: "with_dims(x, [x.dims[0] * x.dims[1]])"}}
  Twice: {inputs: [X], results: {Y: unknown()}, expand: "Flat(Add(x, 1.0))"}
  Shape:
    inputs: [X]
    results: {Y: {type: "tensor('int64', [x.type.rank])", content: x.dims}}
  Fill:
    inputs: [Shape]
    results: {Y: {type: unknown(), infer: "tensor('float32', shape_value(shape))"}}
  Rows:
    inputs: [X]
    results: {Parts: {variadic: true, type: "[with_dims(x, x.dims[1:])] * x.dims[0]"}}
  Map:
    inputs: [X]
    members: {Body: {type: function, parameters: "[with_dims(x, x.dims[1:])]"}}
    results:
      Y:
        type: unknown()
        infer: with_dims(x, [x.dims[0], *body.outputs[0].type.dims])
  Bump:
    inputs: [X]
    results: {Y: {type: x.type, aliases: X}}
    overwrites: [X]
rules:
  Hide: {match: Eager(x), replace: Mystery(x)}
  OnMatrices: {match: Same(x), where: [x.type.rank == 2], replace: Eager(x)}
"""


@pytest.fixture
def calls(monkeypatch):
    """One entry for each time that the type of a Same is worked out."""
    made = []
    counter = ModuleType("type_counter")
    counter.counted = lambda type: made.append(type) or type
    monkeypatch.setitem(sys.modules, "type_counter", counter)
    return made


@pytest.fixture
def ops(build, calls):
    return build(DEFINITIONS)


def chain(f, make, value, length):
    nodes = []
    for _ in range(length):
        value = f.add(make(value))
        nodes.append(value)
    return nodes


def rule(ops, name):
    return [rule for rule in ops.RULES if rule.name == name]


def reloaded(f, ops):
    return onnx.load(onnx.to_proto(f), [ops]).main


def test_a_type_follows_an_input_a_member_and_an_operand(ops):
    module, f, x = start(floats(8, 3))
    pool = f.add(ops.PoolNode(x, stride=2))
    output = f.create_save("y", f.add(ops.SameNode(pool))).placeholder
    assert output.type == floats(4, 3)
    pool.stride = 4
    assert output.type == floats(2, 3)
    x.result.set_type_unsafe(floats("h", 3))
    assert output.type == floats("(h + 3)//4", 3)
    pool.x = module.create_placeholder("other", floats(12))
    assert output.type == floats(3)


@pytest.mark.parametrize(
    ("dims", "size"),
    [
        (("batch", "seq"), "batch*seq"),
        (("a + b", 2), None),
        (("batch size", 2), None),
        ((None, 2), None),
    ],
)
def test_arithmetic_on_the_names_of_an_input(ops, dims, size):
    _, f, x = start(floats(*dims))
    assert f.add(ops.FlatNode(x)).y.dims == (size,)
    assert x.type == floats(*dims)


def test_an_input_name_is_not_the_expression_that_it_looks_like(ops):
    module, f, x = start(floats("a", "b"))
    other = module.create_placeholder("other", floats("a*b"))
    assert f.add(ops.AddNode(f.add(ops.FlatNode(x)), other)).y.dims == (None,)
    assert f.add(ops.AddNode(f.add(ops.SameNode(other)), other)).y.dims == ("a*b",)


def test_what_the_caller_gave_stays_and_the_rest_is_derived(ops):
    _, f, x = start(floats("n", "m", 3))
    same = f.add(ops.SameNode(x, y_type=floats("rows", None, "three")))
    assert same.y.dims == ("rows", "m", 3)
    x.result.set_type_unsafe(floats("k", 5, 3))
    assert same.y.dims == ("rows", 5, 3)


def test_a_given_type_outlasts_an_edit(ops):
    _, f, x = start(floats(4))
    same = f.add(ops.SameNode(x, y_type=floats(4)))
    x.result.set_type_unsafe(floats(5))
    assert same.y.type == floats(4)


def test_a_constructor_sees_the_type_that_verify_does(ops):
    module, f, x = start(floats(4))
    other = module.create_placeholder("other", floats(5))
    same = f.add(ops.SameNode(x))
    with pytest.raises(GraphError, match="cannot broadcast"):
        ops.AddNode(same, other)
    add = f.add(ops.AddNode(same, x))
    add.b = other
    assert add.y.type == UnknownType()
    with pytest.raises(VerificationError, match="cannot broadcast"):
        f.verify()


def test_nothing_is_refused_for_a_type_that_an_edit_outdated(ops):
    module, f, x = start(floats(8))
    other = module.create_placeholder("other", floats(2))
    pool = f.add(ops.PoolNode(x, stride=2))
    pool.stride = 4
    assert f.add(ops.AddNode(pool, other)).y.type == floats(2)
    pool.y.replace_all_uses_with(other)
    pool.y.set_type(floats(2))
    with pytest.raises(GraphError):
        pool.y.set_type(floats(3))


def test_the_number_of_results_comes_from_the_derived_type(ops):
    _, f, x = start(floats(3, 2))
    assert len(ops.RowsNode(f.add(ops.SameNode(x))).parts) == 3


def test_an_expansion_gives_the_type_and_leaves_no_trace(ops):
    module, f, x = start(floats("n", 3))
    twice = f.add(ops.TwiceNode(x))
    assert twice.y.type == floats("3*n")
    assert (len(f), module.constants, x.result.num_uses) == (1, (), 1)


def test_contents_follow_edits(ops):
    module, f, x = start(floats("n", 3))
    shape = f.add(ops.ShapeNode(x))
    fill = f.add(ops.FillNode(shape))
    assert (helpers.shape_value(shape), fill.y.dims) == (("n", 3), ("n", 3))
    assert helpers.shape_value(x) is None
    fill.shape = constant = module.create_constant("c", numpy.array([2, 5]))
    assert fill.y.dims == (2, 5)
    constant.payload = numpy.array([7, 1])
    assert fill.y.dims == (7, 1)


def test_a_tensor_that_is_written_to_has_no_content(ops):
    _, f, x = start(floats(2, 3))
    shape = f.add(ops.ShapeNode(x))
    fill = f.add(ops.FillNode(shape))
    assert fill.y.dims == (2, 3)
    bump = f.add(ops.BumpNode(shape), before=fill)
    assert fill.y.dims is None
    f.erase(bump)
    assert fill.y.dims == (2, 3)


def test_types_flow_into_a_body_and_out_of_it(ops):
    module, f, x = start(floats("n", 8))
    outer = f.add(ops.PoolNode(module.create_placeholder("w", floats(2)), stride=2))
    body = module.create_body("body")
    row = body.create_input("row", UnknownType())
    pool = body.add(ops.PoolNode(row, stride=2))
    save = body.create_save("out", body.add(ops.AddNode(outer, pool)))
    assert pool.y.dims is None
    mapped = f.add(ops.MapNode(x, body=body))
    assert mapped.y.type == floats("n", 4)
    pool.stride = 8
    assert mapped.y.type == floats("n", 1)
    outer.stride = 1
    assert mapped.y.type == floats("n", 2)
    body.erase(save)
    body.create_save("out", row)
    x.result.set_type_unsafe(floats(5, 6))
    assert mapped.y.type == floats(5, 6)


def test_a_detached_node_follows_edits_too(ops):
    _, f, x = start(floats(8))
    pool = f.add(ops.PoolNode(x, stride=2))
    detached = ops.SameNode(ops.SameNode(pool))
    assert detached.y.dims == (4,)
    pool.stride = 1
    assert detached.y.dims == (8,)


def test_a_cycle_has_unknown_types_until_it_is_broken(ops):
    _, f, x = start()
    first, _, last = chain(f, ops.SameNode, x, 3)
    first.x = last
    assert last.y.type == UnknownType()
    first.x = x
    assert last.y.type == x.type


def test_rules_with_type_conditions_chain(ops):
    _, f, x = start(floats(2, 3))
    save = f.create_save("y", f.add(ops.SameNode(f.add(ops.MysteryNode(x)))))
    assert apply_rules(f, rule(ops, "OnMatrices")).count == 0
    save.input.node.x = f.add(ops.AddNode(f.add(ops.SameNode(x)), x))
    assert apply_rules(f, rule(ops, "OnMatrices")).count >= 1


class TestCost:
    def test_nothing_is_derived_until_it_is_read_and_then_once(self, ops, calls):
        _, f, x = start()
        f.create_save("y", chain(f, ops.SameNode, x, 10)[-1])
        proto = onnx.to_proto(f)
        calls.clear()
        module = onnx.load(proto, [ops])
        assert onnx.to_proto(module.clone()) == proto
        nodes = list(module.main)
        assert calls == []
        assert nodes[3].y.dims == nodes[2].y.dims == (4,)
        assert len(calls) == 4

    def test_an_edit_that_changes_no_type_costs_no_other_node(self, ops, calls):
        _, f, x = start(floats(8))
        pool = f.add(ops.PoolNode(chain(f, ops.SameNode, x, 1000)[-1], stride=2))
        last = chain(f, ops.SameNode, pool, 1000)[-1]
        assert last.y.dims == (4,)
        calls.clear()
        pool.alpha = 2
        assert calls == []
        assert last.y.dims == (4,)
        assert calls == []

    def test_a_sweep_of_edits_that_each_change_all_after_is_linear(self, ops, calls):
        _, f, x = start(floats(2**62))
        pairs = chain(
            f, lambda v: ops.SameNode(f.add(ops.PoolNode(v, stride=1))), x, 3000
        )
        assert pairs[-1].y.dims == (2**62,)
        calls.clear()
        for count, same in enumerate(pairs[:60], 1):
            same.x.node.stride = 2
            assert same.y.dims == (2 ** (62 - count),)
        assert len(calls) < 3 * len(pairs)

    def test_a_long_chain_does_not_recurse(self, ops):
        _, f, x = start(floats(4))
        last = chain(f, ops.SameNode, x, 5 * sys.getrecursionlimit())[-1]
        x.result.set_type_unsafe(floats(5))
        assert last.y.dims == (5,)
        x.result.set_type_unsafe(floats(6))
        assert last.y.dims == (6,)


def test_threads_may_read_at_once(ops):
    _, f, x = start(floats(1))
    nodes = chain(f, ops.SameNode, x, 2000)
    with ThreadPoolExecutor(4) as pool:
        for size in (2, 3):
            x.result.set_type_unsafe(floats(size))
            assert set(pool.map(lambda n: n.y.dims, nodes[::-1])) == {(size,)}


COPIES = {
    "itself": lambda f: f,
    "clone": lambda f: f.clone(),
    "module": lambda f: f.module.clone().main,
    "pickle": lambda f: pickle.loads(pickle.dumps(f)),
}


@pytest.mark.parametrize("copied", COPIES.values(), ids=COPIES)
class TestDeclaredTypes:
    """The file alone knows the type of the Mystery, which comes after a Pool."""

    def loaded(self, ops, columns):
        _, f, x = start(floats(8, columns))
        pool = f.add(ops.PoolNode(f.add(ops.EagerNode(x)), stride=2, name="pool"))
        mystery = f.add(ops.MysteryNode(pool, y_type=floats("k"), name="mystery"))
        f.create_save("y", f.add(ops.SameNode(mystery)))
        return reloaded(f, ops)

    @pytest.fixture
    def f(self, ops):
        return self.loaded(ops, None)

    @pytest.fixture
    def fixed(self, ops):
        return self.loaded(ops, 3)

    def test_hold_without_an_edit(self, f, copied):
        assert copied(f).outputs[0].type == floats("k")

    def test_go_with_what_they_rested_on(self, f, copied):
        f.node("pool").stride = 4
        f = copied(f)
        assert f.outputs[0].type == TensorType(ElemKind.FLOAT32, None)
        assert not onnx.to_proto(f).graph.output[0].type.tensor_type.HasField("shape")

    def test_go_with_an_edit_of_the_copy(self, f, copied):
        f = copied(f)
        f.node("mystery").level = 1
        assert f.node("mystery").y.dims is None

    def test_go_if_a_dim_that_is_not_known_may_have_changed(self, f, copied):
        f.node("pool").alpha = 2
        assert copied(f).outputs[0].type.dims is None

    def test_hold_past_a_node_that_passes_its_type_on(self, fixed, copied, ops):
        pool = fixed.node("pool").y
        pool.replace_all_uses_with(fixed.add(ops.SameNode(pool)))
        assert copied(fixed).outputs[0].type == floats("k")

    def test_come_back_when_the_edit_is_undone(self, fixed, copied):
        fixed.node("pool").stride = 4
        assert fixed.outputs[0].type.dims is None
        fixed.node("pool").stride = 2
        assert copied(fixed).outputs[0].type == floats("k")

    def test_hold_through_a_pass(self, f, copied, ops):
        assert apply_rules(f, rule(ops, "Hide")).count == 1
        f = copied(f)
        assert f.node("pool").y.type == floats(4, None)
        assert f.outputs[0].type == floats("k")


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_type_that_a_pass_copied_holds_until_an_edit(ops, is_edited):
    _, f, x = start(floats(4))
    save = f.create_save("y", f.add(ops.EagerNode(x)))
    if is_edited:
        x.result.set_type_unsafe(floats(6))
    apply_rules(f, rule(ops, "Hide"))
    assert save.input.type == x.type
    x.result.set_type_unsafe(floats(5))
    assert save.input.dims is None
    assert save.placeholder.type.dims is None


def test_lowering_and_merging_keep_what_was_declared(ops):
    _, f, x = start(floats(None, 3))
    for name in "ab":
        twice = f.add(ops.TwiceNode(x))
        f.create_save(name, f.add(ops.MysteryNode(twice, y_type=floats(7))))
    f = reloaded(f, ops)
    lower(f)
    assert merge_duplicates(f) == 3
    assert [output.type for output in f.outputs] == [floats(7)] * 2


def test_a_loaded_type_that_was_chosen_stays(ops):
    _, f, x = start(floats(8))
    quantised = TensorType(ElemKind.QINT8, (4,), 0.5, 3)
    f.create_save("a", f.add(ops.PoolNode(x, stride=2, y_type=quantised)))
    f.create_save("b", f.add(ops.SizedNode(x, y_type=floats(3))))
    f = reloaded(f, ops)
    f.inputs[0].result.set_type_unsafe(floats(16))
    assert f.outputs[0].type == TensorType(ElemKind.QINT8, (8,), 0.5, 3)
    assert f.outputs[1].type == TensorType(ElemKind.FLOAT32, None)
    f.verify()


def test_derived_inner_types_are_saved_only_after_infer_types(ops):
    module, f, x = start()
    f.create_save("y", chain(f, ops.SameNode, x, 2)[-1])
    unread = onnx.to_proto(module.clone())
    assert str(f).count("float32[4]") >= 3
    assert onnx.to_proto(module) == unread
    assert len(unread.graph.value_info) == 0
    onnx.infer_types(module)
    assert len(onnx.to_proto(module).graph.value_info) == 1
    x.result.set_type_unsafe(floats(9))
    [info] = onnx.to_proto(module).graph.value_info
    assert info.type.tensor_type.shape.dim[0].dim_value == 9


def test_infer_types_is_no_edit_of_a_custom_node(ops):
    _, f, x = start(floats(2, 3))
    f.create_save("y", f.add(ops.SameNode(f.add(ops.SameNode(x)))))
    proto = onnx.to_proto(f)
    module = onnx.load(proto, [ops])
    onnx.infer_types(module)
    assert onnx.to_proto(module) == proto


def test_a_write_that_an_edit_adds_to_a_node_is_seen(build):
    made = build("""
        nodes:
          Count:
            inputs: {X: {}, Counter: {optional: true}}
            results: {Y: x.type}
            overwrites: [Counter]
        """)
    module = Module()
    f = module.create_function("main")
    counter = module.create_constant("counter", numpy.zeros(1, "int64"))
    count = f.add(made.CountNode(counter))
    assert not queries.is_written(counter.result) and not queries.may_write(f)
    count.counter = counter
    assert queries.is_written(counter.result) and queries.may_write(f)
    assert helpers.shape_value(counter) is None
