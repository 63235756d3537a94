"""A body may be run on its own outputs, so what a file says of its parameters rests on them."""

from __future__ import annotations

from .._ir._bodies import captures, nested_functions
from .._ir._edits import origin_of
from .._ir._function import Function
from .._ir._ledger import Declared, Record
from .._ir._module import Module
from .._ir._node import Node
from .._ir._shell import ValueMap, shell
from .._ir._value import NodeValue
from .._typesystem._types import Type
from ._past import recall
from ._sources import operands_of
from ._stand_ins import FIXED, facts_before, record_at, unedited


def is_declared_parameter(node: Node) -> bool:
    """Whether this is an input of a body, with a type from a file."""
    function = node._function
    if not node._is_storage or function is None or function._owner is None:
        return False
    return isinstance(node.results[0]._claim, Declared) and node in function._declared


def _has_new_type(value: NodeValue) -> bool:
    record = value.node._derive()
    return record.facts[value.index] != record.before[value.index]


def _is_touched(body: Function) -> bool:
    nodes = (node for function in nested_functions(body) for node in function)
    return any(map(origin_of, nodes)) or any(map(_has_new_type, captures([body])))


def _type_before(value: NodeValue, module: Module | None) -> Type:
    recall(value.node, module)
    return facts_before(value).type


def _trial_copy(body: Function, module: Module | None) -> ValueMap:
    """Detached copies of the body's values, for parameters that are as they were."""
    values: ValueMap = {}
    for parameter in body._declared:
        recall(parameter, module)
        record = Record(record_at(parameter.result).before, module)
        record.stamp = FIXED
        shell(parameter, values)._derived = record
    copies = {node: shell(node, values) for node in body._operations()}
    for node, copy in copies.items():
        copy._inputs = tuple([values.get(v, v) if v else None for v in copy._inputs])
        if origin_of(node) is not None:
            copy._ensure_extra().origin = origin_of(node)
    return values


def is_steady(body: Function, module: Module | None) -> bool:
    """Whether parameters of the old types still give outputs of the old types."""
    if not _is_touched(body):
        return True
    if any(node.bodies for node in body._writers):
        return False
    values = _trial_copy(body, module)
    for save in body._saves:
        [old] = filter(None, operands_of(unedited(save)))
        if values.get(save.input, save.input).type != _type_before(old, module):
            return False
    return True
