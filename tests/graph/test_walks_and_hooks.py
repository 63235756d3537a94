"""Walks, clones and hooks, with bodies and in-place writes."""

import copy
import pickle

import demo_ops as ops
import numpy
import pytest

from kit import FLOAT4, if_reading, start
from nodegen.graph import (
    GraphError,
    Module,
    NodeWalker,
    PostOrderVisitor,
    hook_node,
    post_order,
    pre_order,
    recursive_clone,
)
from nodegen.passes import eliminate_dead_code, merge_duplicates


def names(nodes):
    return " ".join(node.name for node in nodes)


def diamond():
    module, f, x = start()
    w = module.create_constant("w", numpy.ones(4, "float32"))
    a = f.add(ops.AddNode(x, w, name="a"))
    b, c = f.add(ops.ReluNode(a, name="b")), f.add(ops.ReluNode(a, name="c"))
    f.create_save("out", f.add(ops.SubNode(b, c, name="d")))
    return f


def test_orders():
    f = diamond()
    assert names(post_order(f)) == "w x a b c d out out_save"
    assert names(pre_order(f)) == "w out_save d b a x c out"
    visitor = PostOrderVisitor()
    for name in "bc":
        f.node(name).visit(visitor)
    assert names(visitor.order) == "x w a b c"


def test_a_walker_sees_parents_and_prunes():
    class Walker(NodeWalker):
        def should_visit(self, parent, node):
            return node.name != "a"

        def post(self, parent, node):
            seen.append((parent and parent.name, node.name))

    seen = []
    diamond().node("d").visit(Walker())
    assert seen == [("d", "b"), ("d", "c"), (None, "d")]


def test_hook():
    f = diamond()
    f.module.create_placeholder("unused", FLOAT4)
    before = str(f)
    hooked = hook_node(f, "b", hook_inputs=True)
    assert (
        names(hooked.function) == "a a_save b b_save"
        and names(hooked.function.inputs) == "x"
    )
    assert (names(hooked.outputs), names(hooked.inputs)) == ("b", "a")
    assert hooked.output_saves[0].input.node.name == "b" and str(f) == before
    assert f.module.functions == (f, hooked.function)
    hooked.function.verify()


def test_recursive_clone_to_another_module_with_a_stand_in():
    f = diamond()
    _, target, y = start()
    mapping = {f.node("b"): y}
    clone = recursive_clone(target, f.node("d"), mapping)
    assert (
        names(target) == "a c d"
        and clone.lhs is y.result
        and mapping[f.node("d")] is clone
    )
    assert names(target.module.constants) == "w"
    target.verify()


def test_a_value_read_only_two_bodies_deep():
    module, f, x = start()
    v = f.add(ops.ReluNode(x, name="v"))
    outer = f.add(if_reading(module, x, v, depth=2))
    f.create_save("out", outer)
    assert eliminate_dead_code(f) == 0 and v in post_order(f)
    for twin in (
        hook_node(f, outer).function,
        f.clone(),
        module.clone().main,
        pickle.loads(pickle.dumps(f)),
    ):
        assert twin.node("v").result.has_one_use and twin.node("v") is not v
        twin.verify()
    assert v.result.has_one_use
    f.erase(f.saves[0])
    assert eliminate_dead_code(f) == 2 and len(f) == 0


@pytest.mark.parametrize("through_a_view", [False, True])
def test_an_in_place_write_orders_nodes(through_a_view):
    _, f, x = start()
    t = f.add(ops.ReluNode(x, name="t"))
    early = f.add(ops.ReluNode(t, name="early"))
    target = f.add(ops.ViewNode(t, name="view")) if through_a_view else t
    write = f.add(ops.MulInplaceNode(target, x, name="write"))
    late = f.add(ops.ReluNode(t, name="late"))
    f.create_save("out", f.add(ops.SubNode(late, early)))
    assert eliminate_dead_code(f) == merge_duplicates(f) == 0
    order = post_order(f)
    assert order.index(early) < order.index(write) < order.index(late)
    assert "write late" in names(hook_node(f, late).function)
    assert "write" not in names(hook_node(f, early).function)


def test_a_write_inside_a_body_counts():
    module, f, x = start()
    t = f.add(ops.ReluNode(x))
    body = module.create_body("then")
    body.create_save("out", body.add(ops.MulInplaceNode(t, x)))
    f.add(ops.IfNode(x, then=body, name="branch"))
    late = f.add(ops.ReluNode(t))
    f.create_save("out", late)
    assert eliminate_dead_code(f) == 0 and "branch" in names(
        hook_node(f, late).function
    )


def test_merge_duplicates():
    module, f, x = start()
    y = module.create_placeholder("y", FLOAT4)
    for index, (a, b) in enumerate([(x, y), (y, x)]):
        total = f.add(ops.ReluNode(f.add(ops.AddNode(a, b))))
        total.metadata[f"key{index}"] = "value"
        f.create_save(f"sum{index}", total)
        f.create_save(f"difference{index}", f.add(ops.SubNode(a, b)))
        f.create_save(f"noise{index}", f.add(ops.NoiseNode(x)))
    assert merge_duplicates(f) == 2
    assert (
        f.saves[0].input is f.saves[3].input
        and len(f.saves[0].input.node.metadata) == 2
    )
    f.erase(f.saves[-1])
    assert eliminate_dead_code(f) == 1


def test_equal_results_that_are_written_to_stay_apart():
    _, f, x = start()
    a, b = f.add(ops.ReluNode(x)), f.add(ops.ReluNode(x))
    f.add(ops.MulInplaceNode(a, x))
    f.create_save("out", b)
    assert merge_duplicates(f) == 0


def chain(backwards):
    _, f, x = start()
    nodes = [x]
    for _ in range(100_000):
        nodes.append(ops.ReluNode(nodes[-1]))
    for node in nodes[:0:-1] if backwards else nodes[1:]:
        f.add(node)
    return f, nodes[-1]


def ladder():
    _, f, node = start()
    for _ in range(40):
        node = f.add(ops.AddNode(f.add(ops.ReluNode(node)), f.add(ops.NoiseNode(node))))
    return f, node


# Recursion would overflow on these, and anything worse than linear would not end.
@pytest.mark.slow
@pytest.mark.parametrize("make", [lambda: chain(backwards=True), ladder])
def test_large_graphs(make):
    f, last = make()
    size = len(f)
    last.visit(NodeWalker())
    assert len(post_order(f)) == size + 1 and str(f).count("\n") == size + 1
    f_again, last_again = pickle.loads(pickle.dumps((f, last)))
    assert (
        last_again.function is f_again and len(f_again) == len(copy.deepcopy(f)) == size
    )
    assert len(hook_node(f, last).function) == size + 1 and len(f.clone()) == size
    assert eliminate_dead_code(f) == size


@pytest.mark.slow
def test_many_users_and_many_inputs():
    _, f, x = start()
    users = [f.add(ops.ReluNode(x)) for _ in range(100_000)]
    wide = f.add(ops.ZipNode(users, x, [], firsts_types=[], seconds_types=[]))
    for user in users:
        user.result.replace_all_uses_with(x)
        f.erase(user)
    assert wide.inputs == (x.result,) * 100_001 and x.users == (wide,)


def test_a_module_clone_is_independent():
    f = diamond()
    f.node("a").metadata["k"] = "v"
    twin = f.module.clone()
    assert isinstance(twin, Module) and str(twin) == str(f.module)
    twin.main.node("a").metadata["k"] = "other"
    twin.placeholders[0].name = "renamed"
    assert f.node("a").metadata == {"k": "v"} and names(f.inputs) == "x"


def test_hooked_outputs_avoid_the_names_of_other_inputs():
    module, f, x = start()
    node = f.add(
        ops.ZipNode(
            [x, x],
            module.create_placeholder("x_1", FLOAT4),
            [],
            firsts_types=[],
            seconds_types=[],
        )
    )
    hooked = hook_node(f, node, hook_inputs=True)
    assert names(hooked.inputs) == "x x_2 x_1"
    hooked.function.verify()


def test_body_results_that_are_written_to_outside_stay_apart():
    module, f, x = start()
    body = module.create_body("then")
    for name in "ab":
        body.create_save(name, body.add(ops.ReluNode(x)))
    f.add(ops.MulInplaceNode(f.add(ops.IfNode(x, then=body)), x))
    assert merge_duplicates(f) == 0


def test_values_are_found_by_name():
    f = diamond()
    f.node("a").result.name = "sum"
    assert f.value("sum") is f.node("a").result
    assert f.value("b") is f.node("b").result
    assert f.value("out") is f.node("d").result
    assert f.value("x") is f.inputs[0].result
    assert f.value("w") is f.module.constants[0].result
    with pytest.raises(GraphError, match="has no value 'sun'; did you mean 'sum'"):
        f.value("sun")


def test_a_hook_takes_a_value_name_but_prefers_a_node():
    f = diamond()
    f.node("a").result.name = "b"
    f.node("c").result.name = "rectified"
    assert hook_node(f, "rectified").output_saves[0].input.node.name == "c"
    assert hook_node(f, "b").output_saves[0].input.node.name == "b"
    with pytest.raises(GraphError, match="'x' is an input or a constant"):
        hook_node(f, "x")
