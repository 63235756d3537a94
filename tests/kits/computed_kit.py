"""Puts the nodes of `computed_ops`, which have references, into graphs."""

import numpy

from nodegen.graph import nested_functions
from nodegen.passes import replace


def swap(function, op, make):
    """A clone in which `make(node)` stands for each node of that operator."""
    function = function.module.clone().main
    scopes = nested_functions(function)
    nodes = [n for f in scopes for n in f if n.definition.op == op]
    assert nodes
    for node in nodes:
        replace(node, make(node).results)
    return function


def assert_same(found, expected):
    """Outputs by name: kinds, shapes and numbers."""
    assert list(found) == list(expected)
    for name, value in expected.items():
        _assert_same(found[name], value)


def _assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, list):
        for item, other in zip(found, expected, strict=True):
            _assert_same(item, other)
    elif expected is not None:
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if expected.dtype == "float32":
            numpy.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
        else:
            assert found.tolist() == expected.tolist()


def numbers(*shape):
    return numpy.random.default_rng(0).standard_normal(shape).astype("float32")
