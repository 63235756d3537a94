"""Values inside bodies, held to what the same steps give in numpy."""

import computed_ops as own
import numpy
import pytest
import torch

from computed_kit import assert_same, numbers, swap
from kit import cli
from nodegen import fx
from nodegen.execute import Session, capture
from nodegen.graph import GraphError
from running_kit import loaded, saved

IF = """
g (bool c, float[n] x) => (float[n] y) {
    r = Relu(x)
    y = If(c) <
        then_branch = a () => (float[n] o) <float[1] k = {3}> { t = Mul(r, k) o = Neg(t) },
        else_branch = b () => (float[n] o) { o = Abs(x) }>
}"""
# Each turn doubles the length. Only the first takes the branch, which has a loop too.
LOOP = """
g (int64 m, float[?] x) => (float[?] y) {
    y = Loop(m, , x) <body = b (int64 i, bool go, float[?] v) => (bool on, float[?] w) {
        on = Identity(go) minus = Neg(v) w = Concat<axis = 0>(v, minus)
        counted = Loop(i, , v) <body = c (int64 j, bool p, float[?] s) => (bool q, float[?] u) {
            q = Identity(p) u = Add(s, v)
        }>
        is_later = Cast<to = 9>(i)
        chosen = If(is_later) <
            then_branch = t () => (float[?] late) { late = Abs(v) },
            else_branch = e () => (float[?] early) {
                two = Constant<value_int = 2>()
                early = Loop(two, , v) <body = d (int64 l, bool g, float[?] z) => (bool h, float[?] square) {
                    h = Identity(g) square = Mul(z, z)
                }>
            }>
    }>
}"""
SCAN = """
g (float[2] s0, float[3, 2] x) => (float[2] y) {
    y = Scan(s0, x) <num_scan_inputs = 1, scan_input_directions = [1],
        body = b (float[2] s, float[2] u) => (float[2] t) { n = Neg(s) t = Add(n, u) }>
}"""
MAP = """
g (seq(float[?]) s) => (seq(float[?]) y) {
    y = SequenceMap(s) <body = b (float[?] u) => (float[?] w) { n = Neg(u) w = Abs(n) }>
}"""
X = numpy.array([2, -3], "float32")
W = numpy.concatenate([X, -X])


def check(function, feeds, **expected):
    found = capture(function, feeds, list(expected))
    assert_same(found, {name: [value] for name, value in expected.items()})


def test_a_values_name_gives_that_value_and_a_nodes_name_wins():
    f = loaded(
        "g (float[2] x) => (float[1] y) { a, b = Split<num_outputs = 2>(x) y = Neg(b) }"
    )
    f.value("a").node.name = "halves"
    check(f, {"x": X}, a=X[:1], b=X[1:], y=-X[1:])
    f.node("halves").name = "b"
    assert_same(capture(f, {"x": X}, "b"), {"b": [X[:1], X[1:]]})


def test_a_branch_that_did_not_run_gives_none():
    r = numpy.maximum(X, 0)
    k = numpy.array([3], "float32")
    check(loaded(IF), {"c": True, "x": X}, t=r * 3, k=k, r=r, y=r * -3)
    check(loaded(IF), {"c": False, "x": X}, t=None, k=None, r=r, y=abs(X))


def test_nested_bodies_give_nested_lists():
    check(
        loaded(LOOP),
        {"m": 2, "x": X},
        i=[numpy.array(0), numpy.array(1)],
        v=[X, W],
        minus=[-X, -W],
        two=[numpy.array(2), None],
        late=[None, abs(W)],
        u=[[], [2 * W]],
        square=[[X**2, X**4], None],
    )


def test_a_session_starts_each_run_afresh():
    session = Session(loaded(LOOP), capture=["minus"])
    for turns in (2, 0, 1):
        found = session.capture({"m": turns, "x": X})
        assert_same(found, {"minus": [[-X, -W][:turns]]})
    assert_same(session.run({"m": 1, "x": X}), {"y": W})


def test_scan_and_sequence_map():
    rows = numbers(3, 2)
    feeds = {"s0": X, "x": rows}
    states = [X, rows[2] - X, rows[1] - rows[2] + X]
    check(loaded(SCAN), feeds, u=list(rows[::-1]), n=[-state for state in states])
    check(loaded(MAP), {"s": [X, W]}, n=[-X, -W], u=[X, W])


def test_references_and_writes_in_a_body():
    f = swap(loaded(LOOP), "Neg", lambda node: own.NegNode(node.x))
    body = f.value("y").node.body
    minus = body.value("minus")
    body.add(own.AddIntoNode(minus, minus, name="twice"), body.value("w").node)
    body.add(own.ClearNode(body.value("v")), body.saves[0])
    tail = numpy.concatenate([X, -2 * X])
    check(
        f, {"m": 2, "x": X}, v=[X, tail], minus=[-X, -tail], twice=[-2 * X, -2 * tail]
    )


def test_an_output_from_around_its_branch_is_seen_only_if_that_runs():
    f = loaded(IF)
    f.value("y").node.else_branch.saves[0].set_input(0, f.value("x"))
    path = f"{f.value('y').node.name}/b/o"
    check(f, {"c": False, "x": X}, **{path: X})
    check(f, {"c": True, "x": X}, **{path: None})


def test_a_name_in_two_bodies_needs_its_path():
    f, feeds = loaded(IF), {"c": False, "x": X}
    f.value("y").node.name = "if"
    with pytest.raises(GraphError, match=r"in 2 bodies; .*: 'if/b/o', 'if/a/o'"):
        capture(f, feeds, ["o"])
    check(f, feeds, **{"if/a/o": None, "if/b/o": abs(X)})
    with pytest.raises(GraphError, match="did you mean 'minus'"):
        capture(loaded(LOOP), feeds, ["minis"])


def test_an_outer_name_wins():
    f = loaded(LOOP)
    body = f.value("y").node.body
    body.value("counted").node.body.value("u").name = "minus"
    check(f, {"m": 1, "x": X}, minus=[-X])
    f.value("y").name = "minus"
    check(f, {"m": 1, "x": X}, minus=W)


def program(forward, *example):
    model = type("Model", (torch.nn.Module,), {"forward": forward})()
    return torch.export.export(model, tuple(map(torch.from_numpy, example)))


def branches(self, x):
    def negative(v):
        return v.neg().mul_(2).cos()

    return torch.cond(x.sum() < 0, negative, lambda v: v.exp() + 1, [x])


def test_pytorchs_cond():
    f = fx.load(program(branches, X)).main
    check(f, {"x": X}, neg=-X, mul_=-2 * X, exp=None)
    check(f, {"x": -X}, neg=None, exp=numpy.exp(-X))
    with pytest.raises(GraphError, match=r"an input.*namesake in a body: 'cond/"):
        capture(f, {"x": X}, ["x"])


@pytest.mark.parametrize("turns", [0, 2])
def test_pytorchs_while_loop(turns):
    def forward(self, x, n):
        start = (torch.tensor(0), x)
        return torch.while_loop(lambda i, v: i < n, lambda i, v: (i + 1, -v * 2), start)

    f = fx.load(program(forward, X, numpy.array(3))).main
    tests = [numpy.array(turn < turns) for turn in range(turns + 1)]
    check(f, {"x": X, "n": turns}, neg=[-X, 2 * X][:turns], lt=tests)


def test_pytorchs_map():
    def forward(self, x):
        return torch._higher_order_ops.map(lambda row: row.neg().exp(), x)

    rows = numbers(3, 2)
    check(fx.load(program(forward, rows)).main, {"x": rows}, neg=list(-rows))


def test_a_block_without_gradients_runs_once():
    def forward(self, x):
        with torch.no_grad():
            y = x.neg().exp()
        return y + 1

    f = fx.load(program(forward, X)).main
    assert any(node.bodies for node in f)
    check(f, {"x": X}, neg=-X)


def test_a_body_that_only_onnxruntime_can_run_is_refused():
    search = """g (float[2] x) => (float[2] y) {
        y = own.Search(x) <step = b (float[2] v) => (float[2] w) { w = Neg(v) }>
    }"""
    with pytest.raises(GraphError, match=r"only onnxruntime.*values to capture"):
        capture(loaded(search), {"x": X}, ["w"])


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("loop.onnx", LOOP)
    numpy.savez("in.npz", m=2, x=X)


def test_hook_prints_and_stores_each_iteration(files, capsys):
    command = "hook loop.onnx late --hook-inputs --inputs in.npz -o out.npz"
    assert cli(*command.split()) == 0
    assert capsys.readouterr().out.splitlines() == [
        "late: 2 items",
        "  0: no value",
        "  1: float32[4], min 2, mean 2.5, max 3",
        "v: 2 items",
        "  0: no value",
        "  1: float32[4], min -3, mean 0, max 3",
    ]
    assert_same(dict(numpy.load("out.npz")), {"late:1": abs(W), "v:1": W})


def test_hook_shortens_a_long_loop(files, capsys):
    numpy.savez("in.npz", m=11, x=X)
    assert cli("hook", "loop.onnx", "i", "--inputs", "in.npz") == 0
    labels = [
        line.split(":")[0].strip() for line in capsys.readouterr().out.splitlines()
    ]
    assert labels == ["i", *"0123", "... 3 more", *"789", "10"]


def test_hook_writes_no_model_that_ends_in_a_body(files, capsys, tmp_path):
    assert cli("hook", "loop.onnx", "late", "-o", "cut.onnx") == 2
    assert "'late' is in a body of Loop" in capsys.readouterr().err
    assert not (tmp_path / "cut.onnx").exists()


def test_hook_in_a_program(files, capsys):
    torch.export.save(program(branches, X), "p.pt2")
    numpy.savez("in.npz", x=X)
    command = "hook p.pt2 mul_ --hook-inputs --inputs in.npz -o out.npz"
    assert cli(*command.split()) == 0
    values = numpy.load("out.npz")
    assert_same(values, {**values, "mul_": -2 * X, "neg": -X})
