"""Values inside the groups of a partitioned graph, held to those of the original."""

import random

import numpy
import pytest

from computed_kit import assert_same
from kit import cli
from nodegen import onnx
from nodegen.execute import capture, compare
from nodegen.graph import nested_functions
from nodegen.passes import partition
from partition_kit import FEEDS, RandomGraph, group
from running_kit import loaded

MODEL = """
g (float[2] x) => (float[2] y) <float k = {%s}> {
    a = Abs(x) s = Mul(a, k) n = Neg(s) e = Exp(n) r = Relu(e) y = Add(r, x)
}"""


def partitioned(function, supports=lambda node: node.definition.op != "Exp"):
    function = function.module.clone().main
    partition(function, supports, group)
    return function


@pytest.mark.parametrize("seed", range(14))
def test_every_value_of_a_random_graph_is_as_it_was(seed):
    rng = random.Random(seed)
    f = RandomGraph(rng, writes=True).function
    values = [v for body in nested_functions(f) for node in body for v in node.results]
    for number, value in enumerate(values):
        value.name = f"value {number}"
    chosen = {node.name for node in f if rng.random() < 0.8}
    grouped = partitioned(f, lambda node: node.name in chosen)
    names = [value.name for value in values]
    assert_same(capture(grouped, FEEDS, names), capture(f, FEEDS, names))
    assert compare(f, grouped, FEEDS) is None


def test_compare_names_the_first_difference_inside_a_group():
    f, feeds = loaded(MODEL % 1), {"x": numpy.float32([1, -2])}
    assert compare(f, partitioned(f), feeds) is None
    changed = partitioned(loaded(MODEL % 2))
    assert compare(f, changed, feeds).name == "s"
    assert compare(changed, f, feeds).node.definition.op == "Mul"


def test_groups_leave_the_table_as_it_was(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(loaded(MODEL % 1), "a.onnx")
    onnx.save(partitioned(loaded(MODEL % 1)), "grouped.onnx")
    onnx.save(loaded(MODEL % 1.1), "b.onnx")
    tables = []
    for first in ("a.onnx", "grouped.onnx"):
        assert cli("compare", first, "b.onnx", "--all", "--dialect", "target_ops") == 1
        tables.append(capsys.readouterr().out.split("\n\n")[0].split())
    assert tables[0] == tables[1]
