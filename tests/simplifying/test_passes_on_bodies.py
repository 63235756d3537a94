"""A pass that is given a body heeds the writes of the functions around it."""

import random

import numpy
import pytest

from computed_kit import assert_same
from kit import floats
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, Module, TensorType, nested_functions
from nodegen.passes import (
    apply_rules,
    fold_constants,
    lower,
    merge_duplicates,
    partition,
    simplify,
)
from nodegen_ops import onnx as ops
from partition_kit import FEEDS, RandomGraph, group

CHIP = """
dialect: {name: chip, domain: chip, uses: [onnx]}
nodes:
  Bump: {inputs: [X], overwrites: [X]}
  View: {inputs: [X], results: {Y: {type: x.type, aliases: X}}}
  Copy: {inputs: [X], results: {Y: x.type}, expand: x}
rules:
  DropCopy: {match: Copy(x), replace: x}
"""


class Nest:
    """A body that lies `depth` levels inside the main function."""

    def __init__(self, depth):
        self.depth, self.module = depth, Module()
        self.main = self.module.create_function("main")
        self.x = self.main.create_input("x", floats(2))
        self.flag = self.main.create_input("flag", TensorType(ElemKind.BOOL, ()))
        self.zeros = self.module.create_constant("zeros", numpy.float32([0, 0]))
        self.body = self.module.create_body("inner")

    def close(self, *nodes):
        """Makes the body give the results of `nodes`. Gives the outermost If."""
        values = [self.body.add(node) for node in nodes]
        body = self.body
        for level in reversed(range(self.depth)):
            other = self.module.create_body("other")
            for index, value in enumerate(values):
                body.create_save(f"then{level}{index}", value)
                other.create_save(f"else{level}{index}", other.add(ops.AbsNode(self.x)))
            types = [floats(2)] * len(values)
            branch = ops.IfNode(
                self.flag, then_branch=body, else_branch=other, outputs_types=types
            )
            body = self.module.create_body("outer") if level else self.main
            values = body.add(branch).results
        for index, value in enumerate(values):
            self.main.create_save(f"y{index}", value)
        return branch


@pytest.fixture
def chip(build):
    return build(CHIP)


@pytest.fixture(params=[1, 2])
def nest(request):
    return Nest(request.param)


either_way = pytest.mark.parametrize("is_written", [False, True])


@either_way
@pytest.mark.parametrize("change", [fold_constants, simplify])
def test_a_constant_that_is_written_outside_is_not_folded(
    chip, nest, change, is_written
):
    if is_written:
        nest.main.add(chip.BumpNode(nest.zeros))
    nest.close(ops.ExpNode(nest.zeros))
    assert bool(change(nest.body)) != is_written


@either_way
def test_a_rule_does_not_trust_such_a_constant(chip, nest, is_written):
    if is_written:
        nest.main.add(chip.BumpNode(nest.main.add(chip.ViewNode(nest.zeros))))
    nest.close(ops.ExpNode(nest.body.add(ops.AddNode(nest.x, nest.zeros))))
    assert bool(simplify(nest.body)) != is_written


@either_way
@pytest.mark.parametrize("change", [merge_duplicates, simplify])
def test_a_result_that_is_written_outside_stays_apart(chip, nest, change, is_written):
    first, second = (nest.body.add(ops.ExpNode(nest.x)) for _ in range(2))
    branch = nest.close(chip.ViewNode(first), ops.SinNode(second))
    if is_written:
        nest.main.add(chip.BumpNode(branch.results[0]))
    assert bool(change(nest.body)) != is_written


@either_way
def test_a_copy_stays_if_its_source_is_written_outside(chip, nest, is_written):
    nest.close(chip.CopyNode(nest.main.add(chip.ViewNode(nest.x))))
    if is_written:
        nest.main.add(chip.BumpNode(nest.x))
    assert apply_rules(nest.body, chip).count == (0 if is_written else 1)


def test_an_expansion_may_not_redirect_a_write_outside(chip, nest):
    branch = nest.close(chip.CopyNode(nest.x))
    nest.main.add(chip.BumpNode(branch.results[0]))
    with pytest.raises(GraphError, match=r"would change what .* overwrites"):
        lower(nest.body)


@pytest.mark.parametrize("seed", range(30))
def test_simplifying_each_body_of_a_random_graph_keeps_its_values(seed):
    rng = random.Random(seed)
    f = RandomGraph(rng, writes=True).function
    expected = run(f, FEEDS)
    partition(f, lambda node: rng.random() < 0.6, group)
    for body in reversed(nested_functions(f)[1:]):
        simplify(body)
    f.verify()
    assert_same(run(f, FEEDS), expected)
