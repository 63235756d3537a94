"""Simplifies a model, and holds the result to all that a simplifier promises."""

import numpy
import onnx as reference
from onnx import numpy_helper

from nodegen import onnx
from nodegen.passes import simplify
from opset_sweep import by_runtime
from running_kit import proto


def noise(*shape, seed=0):
    return numpy.random.default_rng(seed).standard_normal(shape).astype("float32")


def model(text, opset=21, **weights):
    """A weight is an array, or the shape of a random one."""
    made = proto(text, opset)
    for seed, (name, weight) in enumerate(weights.items()):
        array = noise(*weight, seed=seed) if isinstance(weight, tuple) else weight
        made.graph.initializer.append(numpy_helper.from_array(array, name))
    return made


def operators(graph):
    """In order, those of a body after its node, and without Constant nodes."""
    found = []
    for node in graph.node:
        found += [node.op_type] if node.op_type != "Constant" else []
        for attribute in node.attribute:
            found += operators(attribute.g)
    return found


def feeds_for(made, seed=0, **sizes):
    """An open dim is 3 unless `sizes` says otherwise."""
    rng, feeds = numpy.random.default_rng(seed), {}
    for info in made.graph.input:
        tensor = info.type.tensor_type
        shape = [
            dim.dim_value if dim.HasField("dim_value") else sizes.get(dim.dim_param, 3)
            for dim in tensor.shape.dim
        ]
        kind = reference.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        data = numpy.asarray(rng.standard_normal(shape) * 2)
        feeds[info.name] = numpy.asarray(data > 0 if kind.kind == "b" else data, kind)
    return feeds


def assert_same(expected, got, tolerance=1e-5):
    if isinstance(expected, list):
        assert len(expected) == len(got)
        for pair in zip(expected, got, strict=True):
            assert_same(*pair, tolerance)
        return
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind != "f":
        numpy.testing.assert_array_equal(got, expected)
        return
    tolerance = max(tolerance, 4 * numpy.finfo(expected.dtype).eps)
    scale = numpy.abs(expected[numpy.isfinite(expected)]).max(initial=1)
    numpy.testing.assert_allclose(got, expected, tolerance, tolerance * scale)


def simplified(made, opset=None):
    """The result is valid, has the same inputs and outputs, and cannot be simplified."""
    module = onnx.load(made, opset=opset)
    simplify(module)
    assert simplify(module) == 0
    result = onnx.to_proto(module.main)
    reference.checker.check_model(result, full_check=True)
    for side in ("input", "output"):
        ours, theirs = getattr(result.graph, side), getattr(made.graph, side)
        assert [info.name for info in ours] == [info.name for info in theirs]
    again = onnx.load(result)
    assert simplify(again) == 0
    assert onnx.to_proto(again.main) == result
    return result


def checked(made, *all_feeds, opset=None):
    """As `simplified`; and onnxruntime gives the same, by default at two sizes."""
    result = simplified(made, opset)
    for feeds in all_feeds or [feeds_for(made), feeds_for(made, 1, n=1, m=5)]:
        assert_same(by_runtime(made, feeds), by_runtime(result, feeds))
    return result
