"""Applying rules, lowering, and expansions as local functions."""

import importlib
import sys

import demo_ops
import numpy
import onnx as reference
import onnxruntime
import pytest
import torch

from kit import ROOT, assert_lossless, cli, floats, model_of, start
from nodegen import Builder, fx, onnx
from nodegen.execute import capture, compare, run
from nodegen.graph import ElemKind, GraphError, TensorType, UnknownType, recursive_clone
from nodegen.passes import NodeNameAndKind, apply_rules, differentiate, lower
from nodegen_ops import onnx as ops

X = numpy.float32([[1, -2], [3, 4]])
WEIGHTS = "w = Constant <value = float[2, 2] {1, 2, 3, 4}> ()  b = Constant <value = float[2] {5, 6}> ()  "
DEFS = ROOT / "tests/fixtures/rules"


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    Builder().load(DEFS).write(folder / "fused_ops")
    sys.path.append(str(folder))
    return importlib.import_module("fused_ops")


def kinds(function):
    return " ".join(
        n.definition.name
        for n in function
        if n.definition.name not in ("Save", "Constant")
    )


def stock_run(model, x=X):
    reference.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (WEIGHTS + "m = MatMul(x, w)  y = Add(b, m)", "Linear"),
        (
            WEIGHTS + "m = MatMul(x, w)  a = Add(m, b)  y = Sub(a, m)",
            "MatMul Linear Sub",
        ),
        (
            WEIGHTS + "m = MatMul(x, w)  a = Add(m, b)  y = MatMul(a, w)",
            "Linear MatMul",
        ),
        ("n = Neg(x)  a = Mul(x, n)  y = Mul(a, a)", "Neg Mul Square"),
        ("k = Constant <value_float = 1.0> ()  a = Mul(k, x)  y = Mul(a, x)", "Square"),
        ("k = Constant <value_float = 1.0> ()  y = Mul(x, k)", ""),
        ("k = Constant <value_float = 1.5> ()  y = Mul(x, k)", "Mul"),
        (
            "a = Transpose <perm = [1, 0]> (x)  b = Transpose <perm = [1, 0]> (a)  y = Transpose <perm = [1, 0]> (b)",
            "Transpose",
        ),
        ("s = Softmax(x)  y = Log(s)", "LogSoftmax"),
        ("s = Softmax <axis = -1> (x)  y = Log(s)", "LogSoftmax"),
        ("s = Softmax <axis = 0> (x)  y = Log(s)", "Softmax Log"),
        ("a, b = Split <num_outputs = 2> (x)  y = Concat <axis = 0> (a, b)", ""),
        (
            "a, b = Split <num_outputs = 2> (x)  y = Concat <axis = 0> (b, a)",
            "Split Concat",
        ),
    ],
)
def test_rewrites_keep_the_meaning(fused, nodes, expected):
    model = model_of(nodes)
    module = onnx.load(model)
    apply_rules(module.main, fused.RULES)
    module.main.verify()
    assert kinds(module.main) == expected and module.main.outputs[0].name == "y"
    saved = onnx.to_proto(module)
    numpy.testing.assert_allclose(stock_run(saved), stock_run(model), atol=1e-5)
    assert kinds(assert_lossless(saved, [fused]).main) == (expected or "Identity")


def test_a_rule_fires_in_a_body_and_merges_metadata(fused):
    branch = "g () => (float[2, 2] r) { [m] m = MatMul(x, w)  [a] r = Add(m, b) }"
    model = model_of(
        WEIGHTS
        + f"c = Constant <value = bool {{1}}> ()  y = If <then_branch = {branch}, else_branch = {branch}> (c)"
    )
    module = onnx.load(model)
    body = list(module.main)[-2].then_branch
    body.node("m").metadata["from"], body.node("a").metadata["root"] = "m", "a"
    assert apply_rules(module.main, fused.RULES).count == 2
    assert body.node("a").metadata == {"from": "m", "root": "a"}
    numpy.testing.assert_allclose(stock_run(onnx.to_proto(module)), stock_run(model))


def test_the_report_says_what_stopped_a_rule(fused):
    module = onnx.load(
        model_of(
            "[mm] m = MatMul(x, x)  [sum] a = Add(x, m)  [log] y = Log(a)", opset=11
        )
    )
    report = apply_rules(module.main, fused.RULES)
    assert (
        report.count == 0
        and "FuseLinear: never fired; it got furthest at Add 'sum'" in str(report)
    )
    assert (
        "`is_constant(w) and is_constant(b)` does not hold"
        in report.misses["FuseLinear"]
    )
    assert (
        "skipped" in report.misses["SoftmaxLog"]
        and "opset=13" in report.misses["SoftmaxLog"]
    )
    assert report.misses["Square"] == "the graph has no Mul"


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        ("A: {match: P(x), replace: Q(x)}, B: {match: Q(x), replace: P(x)}", "A, B"),
        ("Grow: {match: P(x), replace: P(P(x))}", "Grow"),
        (
            "A: {match: P(P(x)), replace: P(Q(x))}, B: {match: Q(x), replace: P(x)}",
            "A, B",
        ),
    ],
)
def test_a_cycle_names_its_rules(build, rules, names):
    mine = build(
        f"nodes: {{P: &n {{inputs: [X], results: {{Y: x.type}}}}, Q: *n}}\nrules: {{{rules}}}"
    )
    _, f, x = start()
    f.create_save("y", f.add(mine.PNode(f.add(mine.PNode(x)))))
    with pytest.raises(GraphError, match=f"cycle.*: {names}$"):
        apply_rules(f, mine.RULES)
    f.verify()


def test_a_long_chain_of_rewrites_is_no_cycle_and_uses_reach_a_users_dialect(
    build, defs
):
    base = build(
        defs("nodes: {P: &n {inputs: [X], results: {Y: x.type}}, Q: *n}", "base")
    )
    mine = build(
        f"dialect: {{uses: [{{defs: ../base, package: {base.__name__}}}]}}\nrules: {{Up: {{match: base.Q(base.P(x)), replace: base.P(base.Q(x))}}}}"
    )
    _, f, node = start()
    for cls in [base.PNode] * 3000 + [base.QNode]:
        node = f.add(cls(node))
    f.create_save("y", node)
    assert apply_rules(f, mine.RULES).count == 3000 and kinds(f).startswith("Q P")


def linear(fused, f, x, scale=1.0):
    dtype = x.type.elem_kind.value
    w, b = (f.module.create_constant("w", numpy.ones(d, dtype)) for d in ((2, 2), (2,)))
    return f.add(fused.LinearNode(x, w, b, scale=scale))


@pytest.mark.parametrize(("opset", "count"), [(11, 2), (21, 1)])
def test_one_function_serves_every_element_type_once_castlike_exists(
    fused, opset, count
):
    module, f, x = start(floats(2, 2))
    module.opsets[""] = opset
    wide = f.add(
        ops.CastNode(x, to=11, output_type=TensorType(ElemKind.FLOAT64, (2, 2)))
    )
    for index, value in enumerate((x.result, x.result, wide.output)):
        f.create_save(f"y{index}", linear(fused, f, value, 0.5))
    model = onnx.to_proto(f)
    assert (
        len(model.functions) == count
        and [y[1, 0] for y in stock_run(model)] == [4.5] * 3
    )


def test_editing_a_member_rewrites_the_function(fused):
    _, f, x = start(floats(2, 2))
    f.create_save("y", linear(fused, f, x))
    loaded = onnx.load(onnx.to_proto(f), [fused])
    loaded.main.node("linear").scale = 2.0
    model = onnx.to_proto(loaded)
    assert len(model.functions) == 1 and stock_run(model)[0][1, 0] == 15
    loaded.main.create_save(
        "z", linear(fused, loaded.main, loaded.placeholders[0], 3.0)
    )
    assert [y[1, 0] for y in stock_run(onnx.to_proto(loaded))] == [15, 22]


def test_lower_and_its_map(fused):
    module, f, x = start(floats(2, 2))
    twice = f.add(
        fused.TwiceNode(
            x, module.create_constant("w", numpy.eye(2, dtype="float32")), name="t"
        )
    )
    halves = f.add(fused.HalvesNode(twice, name="h"))
    f.create_save("y", halves.second)
    before = capture(f, {"x": X}, ["t"])["t"][0]
    info = lower(f)
    assert (
        kinds(f) == "MatMul Mul Add MatMul Mul Add Split"
        and (before - X == [1, 2]).all()
    )
    assert info["h:1"] == {NodeNameAndKind("h", fused.Kind.HALVES, 1)}
    assert {origin.kind for origin in info["t:0"]} == {
        fused.Kind.TWICE,
        fused.Kind.LINEAR,
    }
    assert run(f, {"x": X})["y"].tolist() == [[4, 6]]


def test_what_an_old_opset_cannot_lower(fused):
    module, f, x = start(UnknownType())
    module.opsets[""] = 11
    f.add(fused.LinearNode(x, x, x))
    with pytest.raises(GraphError, match="needs the element kind"):
        lower(f)
    f.add(fused.HalvesNode(x), before=next(iter(f)))
    with pytest.raises(GraphError, match=r"Halves 'halves' needs SplitNode.*opset=13"):
        lower(f)


def test_gradients_through_a_grad_class_and_an_expansion(fused):
    _, f, x = start(floats(2, 2))
    f.create_save("y", f.add(fused.SquareNode(linear(fused, f, x, 2.0))))
    gradient = differentiate(f, "y", ["x"])
    assert "SquareGrad" in kinds(gradient)
    expected = 8 * (2 * X.sum(1, keepdims=True) + 1) * numpy.ones(2)
    assert (run(gradient, {"x": X})["grad_x"] == expected).all()
    assert (stock_run(onnx.to_proto(gradient))[1] == expected).all()


def write_between(x):
    y = x + 1
    r = y.relu()
    y[0].mul_(-1)
    return r * 2, y


def write_after_a_clone(x):
    y = x + 1
    return y.clone().mul_(2), y


def shared_write(x):
    n = x.neg()
    view = n.view(-1)
    return n.relu_(), view + 1


@pytest.mark.parametrize(
    ("forward", "count"),
    [
        (lambda x: (x.relu() * 2,), 1),
        (lambda x: (x.neg().relu_().add_(1),), 1),
        (lambda x: (x.clone() + 1,), 1),
        (write_between, 0),
        (write_after_a_clone, 0),
        (shared_write, 0),
    ],
)
def test_aten_rules_never_cross_a_write(fused, forward, count):
    model = type("Model", (torch.nn.Module,), {"forward": lambda self, x: forward(x)})()
    module = fx.load(torch.export.export(model, (torch.tensor(X),)))
    rewritten = module.clone()
    report = apply_rules(rewritten.main, fused.RULES)
    assert report.count == count and (count or "crosses the write" in str(report))
    assert compare(module, rewritten, {"x": X}) is None


@pytest.mark.slow
def test_the_rewrite_command(tmp_path, defs, capsys):
    reference.save(
        model_of(WEIGHTS + "m = MatMul(x, w)  y = Add(m, b)"), tmp_path / "m.onnx"
    )
    command = (
        "rewrite",
        tmp_path / "m.onnx",
        "--verify",
        "-o",
        tmp_path / "out.onnx",
        "--rules",
    )
    wrong = defs(
        "dialect: {uses: [onnx]}\nrules: {Oops: {match: 'onnx.Add(a, b)', replace: 'onnx.Sub(a, b)'}}"
    )
    assert cli(*command, wrong) == 1 and not (tmp_path / "out.onnx").exists()
    assert (
        cli(*command, DEFS) == 0
        and "FuseLinear: fired 1 time\n" in capsys.readouterr().out
    )
    assert stock_run(reference.load(tmp_path / "out.onnx"))[0].tolist() == [
        [0, 0],
        [20, 28],
    ]


def test_a_constant_that_is_written_to_is_not_folded(fused):
    module, f, x = start(floats())
    one = module.create_constant("one", numpy.float32(1))
    f.add(demo_ops.MulInplaceNode(one, x))
    f.create_save("y", f.add(ops.MulNode(x, one)))
    assert "crosses the write" in apply_rules(f, fused.RULES).misses["TimesOne"]


def test_a_shared_weight_and_a_write_keep_rewriting_linear(fused):
    module, f, x = start(floats(2, 2))
    f.add(demo_ops.MulInplaceNode(f.add(ops.NegNode(x)), x))
    w = module.create_constant("w", X)
    for _ in range(5000):
        x = f.add(ops.AddNode(f.add(ops.MatMulNode(x, w)), w))
    assert apply_rules(f, fused.RULES).count == 5000


def test_a_number_that_does_not_fit_is_refused_on_export_too(fused):
    _, f, x = start(TensorType(ElemKind.INT32, (2, 2)))
    f.create_save("y", linear(fused, f, x, 0.5))
    for job in (onnx.to_proto, lower):
        with pytest.raises(GraphError, match=r"0\.5 does not fit in int32"):
            job(f)


def test_a_loaded_node_cloned_to_another_module_takes_its_function_along(fused):
    _, f, x = start(floats(2, 2))
    f.create_save("y", f.add(fused.SquareNode(x)))
    loaded = onnx.load(onnx.to_proto(f), [fused]).main
    for target in (start(floats(2, 2))[1], onnx.load(model_of("y = Neg(x)")).main):
        target.create_save("z", recursive_clone(target, loaded.node("square")))
        assert (stock_run(onnx.to_proto(target))[-1] == X * X).all()


def test_a_failed_lowering_of_a_grad_node_changes_nothing(build):
    mine = build("""
        nodes:
          Bare: {inputs: [X], results: {Y: x.type}}
          A: {inputs: [X], results: {Y: x.type}, gradient: true, expand: Bare(x)}
        """)
    _, f, x = start()
    f.create_save("y", f.add(mine.AGradNode(x, x, x)))
    before = str(f)
    with pytest.raises(GraphError, match=r"Bare .* has no derivative"):
        lower(f)
    assert str(f) == before and x.result.num_uses == 3
