"""Rules with several results, on random graphs with bodies, views and in-place writes."""

from collections import Counter
from random import Random

import numpy
import pytest

from kit import floats, start
from nodegen.graph import ElemKind, TensorType
from nodegen.passes import apply_rules
from nodegen_ops import onnx as ops

DEFINITIONS = """
dialect: {name: memory, uses: [onnx]}
nodes:
  View: {inputs: [X], results: {Y: {type: x.type, aliases: X}}}
  Bump: {inputs: [X], results: {Y: {type: x.type, aliases: X}}, overwrites: [X]}
  Next: {inputs: [X], results: {Y: x.type}}
  AddMul: {inputs: [X, A, B], results: {Sum: x.type, Product: x.type}}
  SubMul: {inputs: [X, A, B], results: {Product: x.type, Gap: x.type}}
rules:
  Siblings:
    match: onnx.Add(x, a), onnx.Mul(x, b)
    replace: AddMul(x, a, b)
  Inner:
    match: gap = onnx.Sub(x, a); onnx.Mul(gap, b), gap
    replace: SubMul(x, a, b)
  Deep:
    match: onnx.Add(onnx.Neg(x), a), onnx.Sub(x, b)
    replace: gap, _ = AddMul(x, onnx.Neg(b), b); onnx.Sub(a, x), gap
  Merged:
    match: onnx.Neg(x), onnx.Neg(x)
    replace: y = onnx.Neg(x); y, View(y)
  Unwrapped:
    match: View(x), onnx.Sub(x, a)
    replace: x, onnx.Add(onnx.Neg(a), x)
  InPlace: {match: Next(x), replace: Bump(x)}
  Cancelled: {match: onnx.Neg(onnx.Neg(x)), replace: x}
"""
MEANINGS = {
    "Add": lambda a, b: [a + b],
    "Sub": lambda a, b: [a - b],
    "Mul": lambda a, b: [a * b],
    "Neg": lambda x: [-x],
    "View": lambda x: [x],
    "Next": lambda x: [x + 1],
    "Bump": lambda x: [numpy.add(x, 1, out=x)],
    "AddMul": lambda x, a, b: [x + a, x * b],
    "SubMul": lambda x, a, b: [(x - a) * b, x - a],
}


def fill(function, visible, rng, package, depth):
    """Adds random nodes that read `visible`, and returns those with the new values."""
    module, visible = function.module, list(visible)
    unary = [ops.NegNode, ops.NegNode, package.ViewNode, package.NextNode]
    unary += [package.BumpNode] * rng.choice([0, 1, 2])
    for _ in range(rng.randint(4, 24 >> depth)):
        a, b = rng.choice(visible[-4:]), rng.choice(visible)
        draw = rng.random()
        if draw < 0.08 and depth < 2:
            bodies = {k: module.create_body(k) for k in ("then_branch", "else_branch")}
            for body in bodies.values():
                inner = fill(body, visible, rng, package, depth + 1)
                body.create_save("out", rng.choice(inner[-6:]))
            node = ops.IfNode(
                module.placeholders[1], **bodies, outputs_types=[floats(2)]
            )
        elif draw < 0.45:
            node = rng.choice(unary)(rng.choice([a, b]))
        else:
            node = rng.choice([ops.AddNode, ops.SubNode, ops.MulNode])(b, a)
        visible += function.add(node).results
    return visible


def random_graph(rng, package):
    module, f, _ = start(floats(2))
    module.create_placeholder("flag", TensorType(ElemKind.BOOL, ()))
    values = fill(f, [module.placeholders[0].result], rng, package, 0)
    for index, value in enumerate(values[1:]):
        if not value.num_uses or rng.random() < 0.1:
            f.create_save(f"y{index}", value)
    return f


def outputs(function, data):
    """Runs the nodes as they are listed, in integers. A body runs twice, as in a loop."""
    for node in function:
        if node.bodies:
            *_, results = (outputs(body, data) for body in node.bodies * 2)
        elif node not in function.saves:
            results = MEANINGS[node.definition.name](*(data[v] for v in node.inputs))
        else:
            continue
        data.update(zip(node.results, results, strict=True))
    return [data[save.input] for save in function.saves]


def observed(function):
    x = numpy.array([3, 1_000_003])
    results = outputs(function, {function.module.placeholders[0].result: x})
    return [array.tolist() for array in (x, *results)]


@pytest.mark.parametrize("count", [200, pytest.param(1500, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_no_cycle_and_no_changed_value(build, count):
    package, fired, misses = build(DEFINITIONS), Counter(), ""
    for seed in range(count):
        f = random_graph(Random(seed), package)
        before = observed(f)
        report = apply_rules(f, package)
        f.verify()
        assert observed(f) == before, seed
        fired.update(report.fired)
        misses += " ".join(report.misses.values())
    assert min(fired.values()) > 0, fired
    assert "make a cycle" in misses and "crosses the write" in misses
