"""A node as it is in one run, where its operands have sizes."""

from __future__ import annotations

from collections.abc import Mapping

from .._ir._ledger import Facts
from .._ir._node import Node
from .._ir._shell import shell
from .._ir._value import NodeValue
from .._typesystem._types import UNKNOWN, Type
from ._evaluation import Evaluation
from ._stand_ins import as_if_given


def as_in_a_run(
    node: Node, operands: Mapping[NodeValue, Facts], results: Mapping[NodeValue, Type]
) -> Node:
    """A detached copy whose types are derived from `operands`, and refine `results`."""
    twin = as_if_given(node, operands)
    known = {value.index: type for value, type in results.items()}
    for value in filter(None, twin._results):
        value._type = value._claim = known.get(value.index, UNKNOWN)
    module = None
    if node._function is not None:
        module = node._function._module
    Evaluation(twin, lambda value, _: known[value.index], module).derive_results()
    return twin


def with_open_sizes(node: Node, members: Mapping[int, object]) -> Node:
    """A detached copy with other members, by position, in which a Symbol may be a size."""
    twin = shell(node, {})
    twin._members = tuple(members.get(i, old) for i, old in enumerate(node._members))
    return twin
