"""A pattern of commutative nodes finds what trying every order would, and no more."""

import itertools
import random

import pytest

from kit import ROOT, python, start
from nodegen.passes._report import Tally

NODES = """\
nodes:
  Neg: {inputs: [X], results: {Y: x.type}}
  Max:
    inputs: {Xs: {variadic: true, optional: true}}
    results: {Y: unknown()}
    commutative: true
  Min: {inputs: {Xs: {variadic: true}}, results: {Y: unknown()}, commutative: true}
  Pack: {inputs: {Xs: {variadic: true}}, results: {Y: unknown()}}
rules:
"""


def rule(name, match, where, read):
    """The replacement's operands show what the names in `read` were bound to."""
    replace = f"Pack([{', '.join(read)}])"
    return f"  {name}: {{match: '{match}', where: {where}, replace: '{replace}'}}\n"


def matches(rule, node):
    found = rule.match(node, Tally(rule.name))
    return [(tuple(nodes), tuple(pack.xs)) for nodes, pack in found]


def random_pattern(rng, depth):
    """A name, or the name of a node with the patterns of its operands."""
    if depth == 0:
        return rng.choice("abcdefgh_")
    kind = rng.choice(["Min", "Min", "Min", "Max", "Neg"])
    count = 1 if kind == "Neg" else rng.choice([2, 3, 3, 4])
    depths = [rng.choice([0, 0, depth - 1]) for _ in range(count)]
    return kind, [random_pattern(rng, below) for below in depths]


def text_of(pattern):
    if isinstance(pattern, str):
        return pattern
    kind, operands = pattern
    inner = ", ".join(map(text_of, operands))
    return f"Neg({inner})" if kind == "Neg" else f"{kind}([{inner}])"


def shape_of(pattern):
    kind, operands = pattern
    return kind, len(operands)


def names_in(pattern):
    if isinstance(pattern, str):
        return {pattern} - {"_"}
    return set().union(*map(names_in, pattern[1]))


def random_instance(rng, ops, pattern, leaves):
    """A value of the pattern's shape, whose operands are shuffled."""
    if isinstance(pattern, str):
        return rng.choice(leaves)
    kind, operands = pattern
    values = [random_instance(rng, ops, operand, leaves) for operand in operands]
    if kind == "Neg":
        return ops.NegNode(values[0]).y
    if kind == "Max" and rng.random() < 0.3:
        values[0] = None
    rng.shuffle(values)
    return getattr(ops, f"{kind}Node")(values).y


def brute_force(pairs, nodes, bound):
    """The matched nodes and the names, for each way to match all (pattern, value)."""
    if not pairs:
        yield nodes, bound
        return
    (pattern, value), *rest = pairs
    if pattern == "_":
        yield from brute_force(rest, nodes, bound)
    elif value is None:
        return
    elif isinstance(pattern, str):
        if bound.get(pattern, value) == value:
            yield from brute_force(rest, nodes, {**bound, pattern: value})
    elif (value.node.definition.name, len(value.node.inputs)) == shape_of(pattern):
        for order in itertools.permutations(value.node.inputs):
            inner = zip(pattern[1], order, strict=True)
            yield from brute_force([*inner, *rest], (*nodes, value.node), bound)


@pytest.mark.parametrize("seed", range(3))
def test_the_matches_are_those_of_every_order(build, seed):
    rng = random.Random(seed)
    cases, text = {}, NODES
    for number in range(40):
        pattern = random_pattern(rng, 2)
        names = sorted(names_in(pattern))
        unequal = [rng.sample(names, 2) for _ in range(len(names) // 2)]
        read = rng.sample(names, rng.randint(0, len(names)))
        where = [f"{one} != {other}" for one, other in unequal]
        text += rule(f"R{number}", text_of(pattern), where, read)
        cases[f"R{number}"] = pattern, unequal, read
    ops = build(text)
    module, _, x = start()
    leaves = [module.create_placeholder(name, x.result.type).result for name in "pqr"]
    match_count = 0
    for built, _ in itertools.product(ops.RULES, range(3)):
        pattern, unequal, read = cases[built.name]
        value = random_instance(rng, ops, pattern, leaves)
        expected = {
            (nodes, tuple(bound[name] for name in read))
            for nodes, bound in brute_force([(pattern, value)], (), {})
            if all(bound[one] != bound[other] for one, other in unequal)
        }
        assert set(matches(built, value.node)) == expected, text_of(pattern)
        match_count += bool(expected)
    assert match_count > 50


def test_the_order_as_written_comes_first(build):
    ops = build(NODES + rule("R", "Min([a, b, c, d])", [], ["d", "b"]))
    module, _, x = start()
    p, q, r, s = (module.create_placeholder(n, x.result.type).result for n in "pqrs")
    found = matches(ops.RULES[0], ops.MinNode([p, q, r, s]))
    assert found[0][1] == (s, q)
    assert len(found) == 12


def test_sixteen_nodes_with_a_condition_each(build, tmp_path):
    match = "x"
    for level in range(16):
        match = f"Min([{match}, a{level}, b{level}, c{level}])"
    where = [f"a{level} != x" for level in range(16)]
    ops = build(NODES + rule("R", match, where, ["b0", "c15"]))
    module, _, x = start()
    y = module.create_placeholder("y", x.result.type).result
    value = x.result
    for _ in range(16):
        value = ops.MinNode([y, value, y, y]).y
    assert [read for _, read in matches(ops.RULES[0], value.node)] == [(y, y)]
    package = tmp_path / ops.__name__
    cache = ("--cache-dir", ROOT / ".mypy_cache")
    python("-m", "mypy", "--strict", *cache, package, cwd=ROOT, check=True)
