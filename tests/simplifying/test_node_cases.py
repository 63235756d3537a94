"""onnx's node cases keep their values: as they are, and with their inputs constant."""

import numpy
import onnx as reference
import pytest
from onnx import numpy_helper

from kit import sampled
from nodegen import onnx
from nodegen.passes import simplify
from nodegen_ops.onnx.helpers.provider import FOLDED
from opset_sweep import (
    RANDOM,
    all_node_cases,
    attempt,
    by_reference,
    by_runtime,
    is_valid,
    plain,
    same,
)
from simplify_kit import operators

PARTS = 8


def with_constant_inputs(model, feeds):
    copy = reference.ModelProto()
    copy.CopyFrom(model)
    rest = dict(feeds)
    for info in list(copy.graph.input):
        if info.type.HasField("tensor_type") and isinstance(
            rest[info.name], numpy.ndarray
        ):
            tensor = numpy_helper.from_array(rest.pop(info.name), info.name)
            copy.graph.initializer.append(tensor)
            copy.graph.input.remove(info)
    copy.ir_version = max(copy.ir_version, 4)
    return copy, rest


def keeps_values(model, feeds):
    """By the first judge that can run the model. A constant has no need of a kernel."""
    module = onnx.load(model)
    if not simplify(module):
        return True
    result = onnx.to_proto(module.main)
    for judge in (by_runtime, by_reference):
        if (expected := attempt(judge, model, feeds)) is not None:
            got = attempt(judge, result, feeds)
            return is_valid(result) and got is not None and same(expected, got)
    return is_valid(result)


def variants(case):
    names = [info.name for info in case.model.graph.input]
    feeds = dict(zip(names, map(plain, case.data_sets[0][0]), strict=True))
    both = (case.model, feeds), with_constant_inputs(case.model, feeds)
    return [(model, feeds) for model, feeds in both if is_valid(model)]


def cases():
    return [c for c in all_node_cases() if not any(w in c.name for w in RANDOM)]


@pytest.mark.parametrize("part", sampled(range(PARTS), PARTS))
@pytest.mark.slow
def test_values_are_kept(part):
    chosen = cases()[part::PARTS]
    wrong = [c.name for c in chosen if not all(keeps_values(*v) for v in variants(c))]
    assert chosen
    assert wrong == []


@pytest.mark.slow
def test_each_listed_operator_is_folded():
    left = set(FOLDED)
    for case in cases():
        if len(case.model.graph.node) == 1 and case.model.graph.node[0].op_type in left:
            module = onnx.load(variants(case)[-1][0])
            simplify(module)
            if not operators(onnx.to_proto(module.main).graph):
                left.remove(case.model.graph.node[0].op_type)
    assert left == set()
