"""Patterns that list several values: what they join, and what they must leave alone."""

import re

import numpy
import onnxruntime
import pytest
from onnx import checker, parser

from kit import ROOT, cli, floats, start
from nodegen import onnx
from nodegen.graph import execution_order
from nodegen.passes import apply_rules
from nodegen_ops import onnx as ops

JOINED = ROOT / "tests/fixtures/joined"
WEIGHTS = """<float[2, 2] a = {1, 2, 3, 4}, float[2, 1] b = {5, 6},
    float[2, 2] c = {7, 8, 9, 1}, float[2] s = {2, 3}>"""


@pytest.fixture
def joined(build):
    return build(JOINED)


def model_of(outputs, body):
    head = '<ir_version: 10, opset_import: ["": 21]>'
    results = ", ".join(f"float[?, ?] {name}" for name in outputs.split())
    text = (
        f"{head} g (float[2, 2] x, float[2, 2] w) => ({results}) {WEIGHTS} {{{body}}}"
    )
    return parser.parse_model(text)


def values_of(model):
    checker.check_model(model)
    x, w = numpy.random.default_rng(0).standard_normal((2, 2, 2), "float32")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": x, "w": w})


def rewritten(model, rules, group):
    """Applies the rules, and checks that the order is valid and the values stay."""
    f = onnx.load(model).main
    report = apply_rules(f, rules, group)
    f.verify()
    assert list(f) == execution_order(f)
    for old, new in zip(values_of(model), values_of(onnx.to_proto(f)), strict=True):
        numpy.testing.assert_allclose(new, old, rtol=1e-4, atol=1e-5)
    return f, report


def kinds(f):
    return [node.definition.name for node in f if node not in f.saves]


def test_a_sum_that_others_read_is_not_computed_twice(joined):
    body = "t = Add(x, w) early = Neg(t) n = LayerNormalization(t, s) y = Mul(n, early)"
    f, report = rewritten(model_of("y t", body), joined, "norm")
    assert report.count == 1 and kinds(f) == ["SkipNorm", "Neg", "Mul"]
    assert [output.name for output in f.outputs] == ["y", "t"]
    assert f.value("n").node is f.value("t").node


def test_siblings_are_joined_in_their_order_and_keep_their_names(joined):
    body = "q = MatMul(x, a) r = Relu(q) u = MatMul(x, w) k = MatMul(x, b) v = MatMul(x, c)"
    model = model_of("r u k v", body)
    for node in model.graph.node:
        node.name = f"node {node.output[0]}"
        node.metadata_props.add(key=node.output[0], value="here")
    f, _ = rewritten(model, joined, "project")
    node = f.node("node q")
    assert kinds(f) == ["Project3", "Relu", "MatMul"]
    assert [value.name for value in node.inputs] == ["x", "a", "b", "c"]
    assert [value.name for value in node.results] == ["q", "k", "v"]
    assert node.metadata.keys() == {"q", "k", "v"}


def test_values_without_names_keep_those_of_their_nodes(joined):
    _, f, x = start(floats(2, 2))
    for node in (ops.SinNode(x, name="s"), ops.CosNode(x, name="c")):
        f.create_save(f"{node.name}_out", f.add(node))
    assert apply_rules(f, joined, "trig").count == 1
    assert [save.input.name for save in f.saves] == ["s", "c"]


def test_the_types_of_all_new_results_follow_a_later_edit(joined):
    _, f, x = start(floats(2, 2))
    node = f.add(joined.SinCosNode(x))
    assert [value.dims for value in node.results] == [(2, 2), (2, 2)]
    x.result.set_type_unsafe(floats(3))
    assert [value.dims for value in node.results] == [(3,), (3,)]


def test_what_the_replacement_reads_moves_up_with_it(joined):
    body = "p = Add(x, w) r = Relu(p) e = Exp(w) n = Neg(e) m = Mul(x, n)"
    f, _ = rewritten(model_of("r m", body), joined, "pair")
    assert kinds(f) == ["Exp", "Neg", "AddMul", "Relu"]


@pytest.mark.parametrize(
    "link",
    [
        "n = Neg(p)",
        """yes = Constant<value = bool {1}>() n = If(yes) <
            then_branch = g1 () => (float[2, 2] i) { i = Neg(p) },
            else_branch = g2 () => (float[2, 2] j) { j = Neg(w) }>""",
    ],
)
def test_a_cycle_is_a_miss_at_each_listed_node(joined, link):
    model = model_of("m", f"p = Add(x, w) {link} m = Mul(x, n)")
    f, report = rewritten(model, joined, "pair")
    assert report.count == 0
    for name in "pm":
        assert "it would make a cycle" in report.why(f.value(name).node)


def test_another_sibling_is_tried_after_a_cycle(joined):
    model = model_of("m o", "p = Add(x, w) m = Mul(x, p) o = Mul(x, a)")
    f, _ = rewritten(model, joined, "pair")
    assert f.value("o").node is f.value("p").node


def test_why_says_that_a_sibling_is_lacking(joined):
    model = model_of("q k", "q = MatMul(x, a) k = MatMul(x, b)")
    f, report = rewritten(model, joined, "project")
    assert "no other MatMul that fits" in report.why(f.value("q").node)
    f, report = rewritten(model_of("y", "y = Cos(x)"), joined, "trig")
    assert "tried at each Sin" in report.why(f.value("y").node)


def test_a_result_that_is_not_listed_must_not_be_needed(joined):
    body = "l, r = Split<num_outputs = 2>(x) n = Neg(r)"
    f, report = rewritten(model_of("l n", body), joined, "split")
    assert report.count == 1 and "Split" not in kinds(f)
    _, report = rewritten(model_of("l n r", body), joined, "split")
    assert "which the pattern does not list" in report.misses["NegateHalf"]


def test_a_condition_that_is_tested_early_may_rely_on_an_earlier_one(build):
    rules = build("""
        dialect: {uses: [onnx]}
        rules:
          Guarded:
            match: onnx.Add(x, a), onnx.Mul(x, b)
            where: [a.type.rank == b.type.rank == 2, "a.dims[1] == 2"]
            replace: onnx.Sum(x, a), onnx.Neg(onnx.Mul(onnx.Neg(x), b))
        """)
    _, report = rewritten(model_of("p m", "p = Add(x, s) m = Mul(x, w)"), rules, None)
    assert "== 2` does not hold" in report.misses["Guarded"]


def test_the_few_users_that_fit_are_found_among_thousands(joined):
    module, f, x = start(floats(2, 2))
    other = module.create_placeholder("w", floats(2, 2))
    for index in range(3000):
        weights = other
        if index % 500 == 0:
            weights = module.create_constant("w", numpy.ones((2, 2), "float32"))
        f.create_save(f"y{index}", f.add(ops.MatMulNode(x, weights)))
    assert apply_rules(f, joined, "project").count == 2


TRIPLES = """
dialect: {{uses: [onnx]}}
rules:
  Three:
    match: onnx.Gemm(x, a, transB=1), onnx.Gemm(x, b, transB=1), onnx.Gemm(x, c, transB=1)
    where: {}
    replace: y = onnx.Einsum(x, a, equation="ij,kj->ik"); y, y, y
"""


def experts(sizes, transposed=lambda index: True):
    module, f, x = start(floats(2, 2))
    for index, size in enumerate(sizes):
        w = module.create_placeholder(f"w{index}", floats(size, 2))
        node = ops.GemmNode(x, w, trans_b=int(transposed(index)))
        f.create_save(f"y{index}", f.add(node))
    return f


@pytest.mark.parametrize(
    "where", ["a.dims == b.dims == c.dims", "[n = b.dims, a.dims == n, c.dims == n]"]
)
@pytest.mark.slow
def test_equal_siblings_are_found_far_apart_among_hundreds(build, where):
    f = experts([*range(100, 250), *list(range(1, 51)) * 3])
    assert apply_rules(f, build(TRIPLES.format(where))).count == 50


@pytest.mark.slow
def test_roots_that_fail_a_condition_on_all_parts_do_not_starve_the_others(build):
    sizes = [size for index in range(60) for size in (1, 100 + index)]
    rules = build(TRIPLES.format("len({a.dims, b.dims, c.dims}) == 1"))
    assert apply_rules(experts(sizes), rules).count == 20


def test_siblings_with_another_member_are_passed_over(build):
    f = experts([2] * 1500, lambda index: index % 500 == 0)
    assert apply_rules(f, build(TRIPLES.format("a is not b"))).count == 1


def test_a_value_with_many_users_has_siblings_in_each_body(joined):
    def waves(name):
        nodes = (f"{name}s{i} = Sin(x) {name}c{i} = Cos(x)" for i in range(10))
        terms = ", ".join(f"{name}{wave}{i}" for i in range(10) for wave in "sc")
        return f"{' '.join(nodes)} {name} = Sum({terms})"

    body = f"""{waves("p")} yes = Constant<value = bool {{1}}>() q = If(yes) <
        then_branch = g1 () => (float[2, 2] i) {{ {waves("i")} }},
        else_branch = g2 () => (float[2, 2] j) {{ {waves("j")} }}>
        lone = Sin(x)"""
    _, report = rewritten(model_of("p q lone", body), joined, "trig")
    assert report.count == 30


def test_a_search_of_too_many_combinations_says_so(build):
    rules = build("""
        dialect: {uses: [onnx]}
        rules:
          Twins:
            match: onnx.Add(x, a), onnx.Add(x, b)
            where: a is b
            replace: y = onnx.Sum(x, a); y, y
        """)
    module, f, x = start(floats(2))
    for index in range(1500):
        last = f.add(ops.AddNode(x, module.create_placeholder(f"a{index}", floats(2))))
        f.create_save(f"y{index}", last)
    assert "too many siblings" in apply_rules(f, rules).why(last)


@pytest.mark.slow
def test_nodegen_test_needs_no_examples_and_compares_each_value(joined, defs, capsys):
    assert cli("test", JOINED) == 0
    passed = re.findall(r"ok +(\w+) +rule", capsys.readouterr().out)
    assert set(passed) == {rule.name for rule in joined.RULES}
    text = (JOINED / "nodes.yaml").read_text()
    wrong = text.replace("replace: SinCos(x)", "replace: s, c = SinCos(x); s, s")
    assert cli("test", defs(wrong)) == 1
    assert "for value 2 of the 2 listed" in capsys.readouterr().out
