"""The shallow copy of a node, from which clones and stand-ins are made."""

from __future__ import annotations

from typing import TypeVar

from ._node import Node
from ._own_state import own_state
from ._ring import DETACHED
from ._steps import next_serial
from ._value import NodeValue

N = TypeVar("N", bound=Node)
ValueMap = dict[NodeValue, NodeValue]

_new = object.__new__


def shell(node: N, values: ValueMap) -> N:
    """A detached copy that still reads the original's operands and holds its bodies."""
    copy = _new(type(node))
    copy._name = node._name
    copy._function = copy._derived = None
    copy._next = DETACHED
    copy._serial = next_serial()
    copy._inputs = tuple(node._inputs)
    copy._members = node._members
    copy._extra = None if node._extra is None else node._extra.copy()
    if node._has_own_state:
        for name, value in own_state(node).items():
            object.__setattr__(copy, name, value)
    outcome = node._outcome
    if isinstance(outcome, NodeValue):
        copy._outcome = _twin(outcome, copy, values)
    else:
        copy._outcome = tuple([r and _twin(r, copy, values) for r in outcome])
    return copy


def _twin(result: NodeValue, node: Node, values: ValueMap) -> NodeValue:
    twin = values[result] = _new(NodeValue)
    twin.node = node
    twin.index = result.index
    twin._type = result._type
    twin._claim = result._claim
    twin._name = result._name
    twin._uses = ()
    return twin
