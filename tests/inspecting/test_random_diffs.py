"""Names and listing order never show in a diff, and one edit shows in a few lines."""

import itertools
import random

import onnx as reference
import pytest
from onnx import helper

from kit import sampled
from nodegen import onnx
from nodegen._diff import changes
from nodegen.graph import nested_functions
from random_models import random_model

UNARY, BINARY = ["Neg", "Tanh"], ["Add", "Sub"]


def bodies(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def graphs(graph):
    yield graph
    for node in graph.node:
        for body in bodies(node):
            yield from graphs(body)


def disguised(model, rng):
    """With new inner names, and its nodes in any order: loading sorts them."""
    model = reference.ModelProto.FromString(model.SerializeToString())
    fresh = (f"n{number}" for number in itertools.count(rng.randrange(1000)))

    def rename(graph, names, kept=()):
        def define(name):
            names[name] = name if name in kept else next(fresh)
            return names[name]

        for storage in (*graph.input, *graph.initializer):
            storage.name = define(storage.name)
        for node in graph.node:
            node.name = next(fresh)
            node.input[:] = [names[name] for name in node.input]
            for body in bodies(node):
                rename(body, dict(names))
            node.output[:] = list(map(define, node.output))
        for output in graph.output:
            output.name = names[output.name]
        graph.name = next(fresh)
        del graph.value_info[:], graph.quantization_annotation[:]
        graph.node.sort(key=lambda node: rng.random())

    interface = [info.name for info in (*model.graph.input, *model.graph.output)]
    rename(model.graph, {"": ""}, interface)
    return model


def repetitive_model(rng):
    """Few kinds and near operands make many equal nodes, and most are unused."""
    model = random_model(rng)
    names = ["x", "w", model.graph.output[0].name]
    for number in range(rng.choice([0, 10, 60])):
        op = rng.choice(["Neg", "Add"])
        operands = rng.choices(names[-rng.choice([2, 8]) :], k=1 + (op == "Add"))
        model.graph.node.append(helper.make_node(op, operands, [f"r{number}"]))
        names.append(f"r{number}")
    if len(names) > 3 and rng.random() < 0.5:
        model.graph.output.add().CopyFrom(model.graph.output[0])
        model.graph.output[1].name = names[-1]
    return model


def edit(model, rng):
    """Each edit changes a count, so that the result cannot be the same graph."""
    plain = [
        (graph, index, node)
        for graph in graphs(model.graph)
        for index, node in enumerate(graph.node)
        if node.op_type in UNARY + BINARY
    ]
    graph, index, node = rng.choice(plain)
    slot = rng.randrange(len(node.input))
    match rng.choice(["weight", "insert", "replace", "rewire", "swap"]):
        case "weight":
            model.graph.initializer[0].raw_data = bytes(8)
        case "replace":
            node.op_type = "Abs" if node.op_type in UNARY else "Mul"
        case "rewire":
            node.input[slot] = "w" if node.input[slot] == "x" else "x"
        case "swap" if node.op_type in BINARY and list(node.input).count("x") == 1:
            node.input.reverse()
        case _:
            new = helper.make_node(rng.choice(UNARY), [node.input[slot]], ["new"])
            node.input[slot] = "new"
            graph.node.insert(index, new)


def diff(a, b):
    return changes(onnx.load(a).main, onnx.load(b).main)


@pytest.mark.parametrize("seed", sampled(range(150), 5))
def test_only_an_edit_shows(seed):
    rng = random.Random(seed)
    model = repetitive_model(rng)
    before = disguised(model, rng)
    assert diff(model, before) == []
    edit(model, rng)
    after = disguised(model, rng)
    # Backwards, an insertion is a removal.
    for found in (diff(before, after), diff(after, before)):
        lines = [change.text() for change in found]
        # Besides, each user of an added or removed node is rewired.
        assert 1 <= sum(not change.follows for change in found) <= 2, lines
        assert len(found) <= 2 + most_users(model), lines


def most_users(model):
    nodes = [n for f in nested_functions(onnx.load(model).main) for n in f]
    return max(len(node.users) for node in nodes)
