"""Copies of nodes whose operands have fixed facts, for asking what would be."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from .._ir._edits import origin_of
from .._ir._ledger import Facts, Record
from .._ir._module import Module
from .._ir._node import Node
from .._ir._shell import shell
from .._ir._value import NodeValue

# The stamp of a record that is read as it is: a stand-in's, or one that is being filled.
FIXED = -1


def record_at(value: NodeValue) -> Record:
    """For a value whose node is known to have one."""
    record = value.node._derived
    assert record is not None
    return record


def facts_now(value: NodeValue) -> Facts:
    """For a value whose types are derived."""
    return record_at(value).facts[value.index]


def facts_before(value: NodeValue) -> Facts:
    """As they were before any edit."""
    return record_at(value).before[value.index]


def unedited(node: Node) -> Node:
    """The node's origin, or the node if it has none."""
    return origin_of(node) or node


def _frozen(
    value: NodeValue, producer: Node, facts: Facts, module: Module | None
) -> NodeValue:
    copy = shell(producer, {})
    record = copy._derived = Record([facts] * len(copy._results), module)
    record.stamp = FIXED
    twin: NodeValue = copy.results[value.index]
    twin._type = facts.type
    return twin


def _stand_in(node: Node, freeze: Callable[[NodeValue], NodeValue]) -> Node:
    twin = shell(node, {})
    inputs = list(twin._inputs)
    for index, value in enumerate(inputs):
        if value is not None and not node._is_output_slot(index):
            inputs[index] = freeze(value)
    twin._inputs = tuple(inputs)
    return twin


def as_it_is(node: Node, module: Module | None) -> Node:
    """A copy through which nothing in the graph can be reached and changed."""
    return _stand_in(node, lambda v: _frozen(v, v.node, facts_now(v), module))


def as_it_was(node: Node, module: Module | None) -> Node:
    """A copy with the members and the operands that the node had before any edit."""
    return _stand_in(
        unedited(node), lambda v: _frozen(v, unedited(v.node), facts_before(v), module)
    )


def as_if_given(node: Node, facts: Mapping[NodeValue, Facts]) -> Node:
    """A copy whose operands have these facts."""
    return _stand_in(node, lambda v: _frozen(v, v.node, facts[v], None))
