"""Computes nodes from constants, without a runtime and in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import partial
from math import prod
from typing import Any

import numpy

from .._kernels import constant_array, evaluate_reference, fits
from .._rewrite import DEEPEST_EXPANSION, Splicer, expansion_of
from ..graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    SaveNode,
    TensorType,
    execution_order,
)
from ..graph._internal import depth_first, provider_for
from ..graph.abi import Array
from ..graph.helpers import is_constant
from ..graph.queries import byte_size
from ._constants import UNREADABLE, data_of, is_large

Arrays = Sequence[Array | None]
_Known = dict[NodeValue | None, Array | None]

# In bytes. A result may be this large on its way to a smaller one.
_LARGEST_STEP = 2**26
# numpy may walk along the other dims of an empty tensor, or allocate for them.
_MOST_EMPTY_ROWS = 2**20


class NoValue(Exception):
    """The node cannot be computed here, or not with these inputs."""


def readable_array(value: NodeValue) -> Array:
    """What a constant holds. Raises NoValue if that cannot be read."""
    try:
        return constant_array(value)
    except UNREADABLE:
        raise NoValue from None


def results_size(node: Node) -> int | None:
    """Returns the size of the node's results in bytes, if the types tell it."""
    sizes = [byte_size(value.type) for value in node._results if value]
    if None in sizes:
        return None
    return sum(filter(None, sizes))


def largest_step(node: Node) -> int:
    """Returns how many bytes a result may have, if it is computed from the node's inputs."""
    read = sum(byte_size(value.type) or 0 for value in node._inputs if value)
    return max(_LARGEST_STEP, 2 * read)


def _is_vast_but_empty(value: NodeValue) -> bool:
    sizes = [dim for dim in value.dims or () if isinstance(dim, int)]
    return 0 in sizes and prod(filter(None, sizes)) > _MOST_EMPTY_ROWS


def _data(value: NodeValue | None, known: _Known) -> Array | None:
    if value is None or value in known:
        return known.get(value)
    if not is_constant(value):
        raise NoValue
    return readable_array(value)


def _add_results(node: Node, known: _Known, module: Module, depth: int) -> None:
    arrays = evaluate(node, [_data(v, known) for v in node.inputs], module, depth + 1)
    known.update(zip(node.results, arrays, strict=True))


def _by_expansion(node: Node, arrays: Arrays, module: Module, depth: int) -> Arrays:
    known = dict(zip(node.inputs, arrays, strict=True))
    splicer, built = Splicer(module), list(expansion_of(node))
    built += [None] * (len(node.results) - len(built))
    try:
        values, nodes = splicer.settle(built[: len(node.results)], node.results, node)
        for new in nodes:
            if (results_size(new) or 0) > largest_step(node):
                raise NoValue
            if new.definition.role != "constant":
                _add_results(new, known, module, depth)
        return [_data(value, known) for value in values]
    finally:
        splicer.literals.erase_unread()


def _body_outputs(
    module: Module, depth: int, body: Function, arguments: Sequence[Any]
) -> Arrays:
    """Computes a body that a reference calls. All that it reads from around it is constant."""
    parameters = (parameter.result for parameter in body.inputs)
    known: _Known = dict(zip(parameters, arguments, strict=True))
    for node in execution_order(body):
        if isinstance(node, SaveNode) or node.definition.role == "constant":
            continue
        size = results_size(node)
        # A size that only the data tells may be anything.
        if size is None or size > largest_step(node):
            raise NoValue
        _add_results(node, known, module, depth)
    return [_data(save.input, known) for save in body.saves]


def _computed(node: Node, arrays: Arrays, module: Module, depth: int) -> Arrays | None:
    if node.definition.has_reference:
        return evaluate_reference(node, arrays, partial(_body_outputs, module, depth))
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
    if any(_is_vast_but_empty(v) for v in (*node._inputs, *node._results) if v):
        raise NoValue
    if depth < DEEPEST_EXPANSION and (node.definition.has_reference or not node.bodies):
        with suppress(GraphError):
            results = _computed(node, arrays, module, depth) or ()
            pairs = list(zip(node.results, results, strict=False))
            is_whole = len(pairs) == len(node.results)
            if is_whole and all(not v or _is_tensor_for(v, data) for v, data in pairs):
                return results
    raise NoValue


class Scratch:
    """Computes nodes whose operands are constants, or the results of `deferred` nodes.

    All that it holds on the way stays within one budget, which grows with `weights`, the
    size in bytes of the model's own.
    """

    def __init__(self, module: Module, deferred: Container[Node], weights: int) -> None:
        self._module, self._deferred = module, deferred
        self._budget, self._size = 4 * _LARGEST_STEP + 2 * weights, 0
        self._arrays: dict[NodeValue | None, Array] = {}
        # The values that are kept only in case a later call reads them.
        self._spare: set[NodeValue | None] = set()
        self.failed: set[Node] = set()

    def compute(self, root: Node) -> Arrays:
        """Returns the node's results. Raises NoValue."""
        order = depth_first([root], self._missing_sources)
        if not self.failed.isdisjoint(order):
            raise NoValue
        reads_left = Counter(value for node in order for value in node._inputs)
        self._spare.difference_update(reads_left)
        for node in order:
            try:
                results = self._step(node)
            except NoValue:
                self.failed.add(node)
                self._spare.update(self._arrays)
                raise
            if node is not root:
                for value, array in zip(node._results, results, strict=True):
                    if value is not None and array is not None:
                        # A view would keep alive more than it counts for.
                        is_view = array.base is not None
                        self._keep(value, array.copy("K") if is_view else array)
            reads_left.subtract(node._inputs)
            near = (*node._inputs, *node._results)
            self._spare.update(value for value in near if not reads_left[value])
        return results

    def _missing_sources(self, node: Node) -> list[Node]:
        sources = (v.node for v in node._inputs if v and v not in self._arrays)
        return [source for source in sources if source in self._deferred]

    def _step(self, node: Node) -> Arrays:
        while self._spare and self._size > _LARGEST_STEP:
            self.drop(self._spare.pop())
        if self._size + (results_size(node) or 0) > self._budget:
            raise NoValue
        return evaluate(node, list(map(self._data, node._inputs)), self._module)

    def _data(self, value: NodeValue | None) -> Array | None:
        if value is None or value in self._arrays:
            return self._arrays.get(value)
        array = readable_array(value)
        if isinstance(value.node, Constant) and is_large(data_of(value.node)):
            data_of(value.node).release()
            self._keep(value, array)
        return array

    def _keep(self, value: NodeValue, array: Array) -> None:
        self.drop(value)
        self._arrays[value] = array
        self._size += array.nbytes

    def drop(self, value: NodeValue | None) -> None:
        """Frees a value's array, if it is kept."""
        if value in self._arrays:
            self._size -= self._arrays.pop(value).nbytes
