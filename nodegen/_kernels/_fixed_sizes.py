"""Calls a reference with little overhead, where every call has the same sizes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import Any

import numpy

from ..graph import Node, TensorType
from ..graph._internal import NotKnown, dtype_of, field_inputs, items
from ._reference import Kernel, member_of, read_only

Compute = Callable[[Sequence[object]], list[Any]]
# Takes the arrays of all inputs.
_Argument = Callable[[Sequence[object]], object]


def _is_fixed(node: Node) -> bool:
    types = [value.type for value in (*node.inputs, *node.results) if value]
    return all(
        isinstance(type, TensorType)
        and None not in (type.elem_kind, type.dims)
        and all(isinstance(dim, int) for dim in type.dims)
        for type in types
    )


def _arguments(node: Node, reads: Sequence[str]) -> list[_Argument]:
    """Raises NotKnown if what a member implies depends on an input's data."""
    found: dict[str, _Argument] = {}
    start = 0
    for field, group in zip(node.definition.inputs, field_inputs(node), strict=True):
        span = slice(start, start + len(items(group)) if field.variadic else start + 1)
        found[field.python_name] = itemgetter(span if field.variadic else start)
        start = span.stop
    for name in reads:
        if name not in found:
            found[name] = partial(_first, member_of(node, node, name, {}))
    return [found[name] for name in reads]


def _first(member: object, arrays: object) -> object:
    return member


class _FixedKernel:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, node = kernel, kernel.node
        self._arguments = _arguments(node, kernel.reference.reads)
        # The dtype and shape of a lone result, which are quick to check.
        self._expected: object = None
        if len(node.results) == 1 and (result := node.results[0]):
            self._expected = dtype_of(result.elem_kind), result.dims

    def __call__(self, arrays: Sequence[object]) -> list[Any]:
        kernel, views = self._kernel, tuple(map(read_only, arrays))
        given = kernel.compute(kernel.node, [pick(views) for pick in self._arguments])
        if (
            type(given) is numpy.ndarray
            and (given.dtype, given.shape) == self._expected
        ):
            return [given]
        return kernel.results_from(given, kernel.node, is_checked=True)


def kernel_for_fixed_sizes(node: Node) -> Compute:
    """For a node whose operands have the very types of the arrays that it will be given.

    It takes an array or None for each input, and changes those that the node overwrites.
    """
    kernel = Kernel(node)
    if _is_fixed(node) and not node.definition.overwrites:
        with suppress(NotKnown):
            return _FixedKernel(kernel)
    return lambda arrays: kernel(arrays, {})
