"""Partitions and cuts of seeded random graphs. NODEGEN_SEEDS sets how many."""

import itertools
import os
import random

import pytest
import target_ops

from computed_kit import assert_same
from kit import floats, sampled
from nodegen import onnx
from nodegen.execute import capture, run
from nodegen.graph import GraphError, SaveNode, extract
from nodegen.passes import inline, partition
from partition_kit import (
    FEEDS,
    RandomGraph,
    group,
    has_cycle,
    stock_run,
    structure,
    untyped,
)

SEEDS = range(int(os.environ.get("NODEGEN_SEEDS", 60)))


def operations(function):
    return [node for node in function if not isinstance(node, SaveNode)]


def partition_randomly(rng, function):
    share = rng.choice([0.3, 0.6, 0.85, 1])
    chosen = {node.name for node in operations(function) if rng.random() < share}
    wrap = rng.choice([group, untyped])
    return chosen, partition(function, lambda node: node.name in chosen, wrap)


def assert_no_merge_is_possible(report, order):
    units = {node.name: g.name for g in report.groups for node in operations(g.body)}
    assert not has_cycle(order, units)
    for a, b in itertools.combinations(report.groups, 2):
        merged = units | {node.name: a.name for node in operations(b.body)}
        assert has_cycle(order, merged)


@pytest.mark.parametrize("writes", [False, True])
@pytest.mark.parametrize("seed", sampled(SEEDS, 5))
def test_a_partition_keeps_the_meaning_and_can_be_undone(seed, writes):
    rng = random.Random(seed)
    graph = RandomGraph(rng, writes)
    f, order = graph.function, graph.must_precede()
    expected, before = run(f, FEEDS), structure(f)
    names = {node.name for node in operations(f)}

    chosen, report = partition_randomly(rng, f)

    f.verify()
    assert_same(run(f, FEEDS), expected)
    assert {n.name for g in report.groups for n in operations(g.body)} == chosen
    assert {n.name for nodes in report.left.values() for n in nodes} == names - chosen
    assert_no_merge_is_possible(report, order)

    for node in rng.sample(report.groups, len(report.groups)):
        inline(node)
    f.verify()
    assert structure(f) == before
    assert_same(run(f, FEEDS), expected)


@pytest.mark.parametrize("seed", sampled(SEEDS, 5))
def test_a_partitioned_onnx_model_runs_on_a_stock_runtime(seed):
    rng = random.Random(seed)
    source = onnx.to_proto(RandomGraph(rng, writes=False).function)
    expected, f = stock_run(source, FEEDS), onnx.load(source).main
    for _ in range(rng.randint(1, 2)):
        partition_randomly(rng, f)

    model = onnx.to_proto(f)
    assert_same(stock_run(model, FEEDS), expected)

    loaded = onnx.load(model, [target_ops]).main
    assert onnx.to_proto(loaded) == model
    while groups := [n for n in loaded if n.definition.domain == "org.target"]:
        inline(groups[0])
    assert_same(stock_run(onnx.to_proto(loaded), FEEDS), expected)


@pytest.mark.parametrize("seed", sampled(SEEDS, 5))
def test_a_cut_gives_the_same_outputs_from_captured_values(seed):
    rng = random.Random(seed)
    graph = RandomGraph(rng, writes=seed % 3 > 0)
    f = graph.function
    made = [node.name for node in f if node.results]
    names = rng.sample(made, min(len(made), rng.randint(1, 3)))
    captured = {name: found[0] for name, found in capture(f, FEEDS, names).items()}

    assert_same(run(extract(f, [], names), FEEDS), captured)
    try:
        back = extract(f, names).main
    except GraphError as error:
        assert "may share memory" in str(error)
        assert any(f.value(name) in graph.memory for name in names)
        return
    back.verify()
    assert [input.type for input in back.inputs[: len(names)]] == [floats(2, 2)] * len(
        names
    )
    assert_same(run(back, FEEDS | captured), run(f, FEEDS))
