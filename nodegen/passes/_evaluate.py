"""Computes one node from its inputs' data, without a runtime."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy

from .._kernels import constant_array, evaluate_reference, fits
from .._rewrite import DEEPEST_EXPANSION, Splicer, expansion_of
from ..graph import GraphError, Module, Node, NodeValue, TensorType
from ..graph._internal import provider_for
from ..graph.abi import Array
from ..graph.helpers import is_constant
from ._constants import UNREADABLE

Arrays = Sequence[Array | None]


class NoValue(Exception):
    """The node cannot be computed here, or not with these inputs."""


def readable_array(value: NodeValue) -> Array:
    """What a constant holds. Raises NoValue if that cannot be read."""
    try:
        return constant_array(value)
    except UNREADABLE:
        raise NoValue from None


def _by_expansion(node: Node, arrays: Arrays, module: Module, depth: int) -> Arrays:
    known = dict(zip(node.inputs, arrays, strict=True))

    def data(value: NodeValue | None) -> Array | None:
        if value is None or value in known:
            return known.get(value)
        if not is_constant(value):
            raise NoValue
        return readable_array(value)

    splicer, built = Splicer(module), list(expansion_of(node))
    built += [None] * (len(node.results) - len(built))
    try:
        values, nodes = splicer.settle(built[: len(node.results)], node.results, node)
        for new in nodes:
            if new.definition.role != "constant":
                results = evaluate(new, list(map(data, new.inputs)), module, depth + 1)
                known.update(zip(new.results, results, strict=True))
        return list(map(data, values))
    finally:
        splicer.literals.erase_constants()


def _computed(node: Node, arrays: Arrays, module: Module, depth: int) -> Arrays | None:
    if node.definition.has_reference:
        return evaluate_reference(node, arrays)
    if node.definition.expands:
        return _by_expansion(node, arrays, module, depth)
    return provider_for(node, module).evaluate(node, arrays, module)


def _is_tensor_for(value: NodeValue, result: object) -> bool:
    if not isinstance(result, numpy.ndarray):
        return False
    return fits(result, TensorType(value.elem_kind, value.dims))


def evaluate(node: Node, arrays: Arrays, module: Module, depth: int = 0) -> Arrays:
    """An array for each result that the node has. Raises NoValue.

    A node that fails is left for the run, since its branch may never be taken.
    """
    if depth < DEEPEST_EXPANSION and not node.bodies:
        with suppress(GraphError):
            results = _computed(node, arrays, module, depth) or ()
            pairs = list(zip(node.results, results, strict=False))
            is_whole = len(pairs) == len(node.results)
            if is_whole and all(not v or _is_tensor_for(v, data) for v, data in pairs):
                return results
    raise NoValue
