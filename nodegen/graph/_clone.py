"""Copies of nodes, functions and modules."""

from __future__ import annotations

import copyreg
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from ._function import Function
from ._module import Module
from ._node import Node, next_serial
from ._opaque import OpaqueNode
from ._storage import Placeholder, SaveNode, Storage
from ._value import NodeValue, link_inputs

N = TypeVar("N", bound=Node)
ValueMap = dict[Any, Any]

_new = object.__new__
_OWN_SLOTS: dict[type, tuple[str, ...]] = {}


def own_slots(cls: type) -> tuple[str, ...]:
    """The slots that a hand-written node class adds to those of Node."""
    if cls not in _OWN_SLOTS:
        slots = copyreg._slotnames(cls)  # type: ignore[attr-defined]
        _OWN_SLOTS[cls] = tuple(slot for slot in slots if slot not in Node.__slots__)
    return _OWN_SLOTS[cls]


def _copy_own_state(node: Node, copy: Node) -> None:
    for slot in own_slots(type(node)):
        if hasattr(node, slot):
            setattr(copy, slot, getattr(node, slot))
    if hasattr(node, "__dict__"):
        vars(copy).update(vars(node))


def _shell(node: N, values: ValueMap) -> N:
    """A detached copy that still reads the original's operands and holds its bodies."""
    copy = _new(type(node))
    copy._name = node._name
    copy._function = copy._next = None
    copy._serial = next_serial()
    copy._inputs = node._inputs
    copy._members = node._members
    copy._extra = node._extra and node._extra.copy()
    if node._has_own_state:
        _copy_own_state(node, copy)
    results = node._results
    if len(results) == 1 and (result := results[0]) is not None:
        copy._results = (_twin(result, copy, values),)
    else:
        copy._results = tuple([r and _twin(r, copy, values) for r in results])
    return copy


def _twin(result: NodeValue, node: Node, values: ValueMap) -> NodeValue:
    twin = values[result] = _new(NodeValue)
    twin.node = node
    twin.index = result.index
    twin._type = result._type
    twin._name = result._name
    twin._uses = ()
    return twin


def _redirect(copy: Node, values: ValueMap, module: Module | None) -> None:
    """Points a shell at the copies of its operands, and gives it bodies of its own."""
    copy._inputs = tuple(map(values.get, copy._inputs, copy._inputs))
    extra = copy._extra
    if extra is None:
        return
    extra.predicate = values.get(extra.predicate, extra.predicate)
    if not extra.bodies:
        return
    copies = {}
    for body in extra.bodies:
        twin = copies[body] = Function(module or body._module, body._name)
        twin._owner = copy
        _fill(twin, body, values)
    extra.bodies = tuple(copies.values())
    copy._members = tuple(
        copies[m] if isinstance(m, Function) else m for m in copy._members
    )
    if isinstance(copy, OpaqueNode):
        copy._swap_bodies(copies)


def copy_storage(storage: Storage, values: ValueMap) -> Any:
    copy = _shell(storage, values)
    copy._table = None
    return copy


def copy_nodes(
    nodes: Iterable[Node],
    target: Function,
    values: ValueMap,
    before: Node | None = None,
) -> list[Node]:
    """Adds copies of `nodes` to `target`. `values` gains each result's copy."""
    copies = [_shell(node, values) for node in nodes]
    for copy in copies:
        if isinstance(copy, SaveNode) and copy.output not in values:
            _copy_output(copy.placeholder, target, values)
        _redirect(copy, values, target._module)
    return [target.add(copy, before) for copy in copies]


def _copy_output(output: Placeholder, target: Function, values: ValueMap) -> None:
    if output._function is not None:
        copy = copy_storage(output, values)
        # A file may list one output twice; the table has the first.
        if copy._name not in target._outputs.by_name:
            target._outputs.enter(copy)
        copy._function = target


def _fill(target: Function, source: Function, values: ValueMap) -> None:
    """Copies all of `source` into the empty `target`, without the checks of `add`."""
    for storage in source._locals.in_order():
        local = copy_storage(storage, values)
        target._locals.enter(local)
        local._function = target
    for output in source.outputs:
        if output.result not in values:
            _copy_output(output, target, values)
    copies = [_shell(node, values) for node in source]
    by_name, end = target._nodes.by_name, target._end
    last: Any = end
    for copy in copies:
        by_name[copy._name] = last._next = copy
        copy._prev, copy._function, last = last, target, copy
    last._next, end._prev, target._listing = end, last, copies
    _connect_all(copies, target, values)
    target._saves = {by_name[save._name]: None for save in source._saves}  # type: ignore[misc]
    target._nodes.counters = dict(source._nodes.counters)
    target._residue = source._residue
    declared = source.inputs if source._is_listed else source._declared
    target._declared = [values.get(p.result, p.result).node for p in declared]


def _connect_all(copies: Sequence[Node], target: Function, values: ValueMap) -> None:
    for copy in copies:
        if copy._extra is not None:
            _redirect(copy, values, target._module)
            target._connect(copy)
            continue
        inputs = copy._inputs
        try:  # most operands are values of the same function
            if len(inputs) == 2:
                copy._inputs = inputs = values[inputs[0]], values[inputs[1]]
            else:
                copy._inputs = inputs = tuple([values[value] for value in inputs])
        except KeyError:
            copy._inputs = inputs = tuple(map(values.get, inputs, inputs))
        for value in inputs:
            if value is None or value.node._function is not target:
                target._connect(copy)
                break
        else:
            link_inputs(copy)


def clone_node(
    node: N, values: ValueMap | None = None, module: Module | None = None
) -> N:
    """A detached copy that reads what `values` gives. Its bodies belong to `module`."""
    values = {} if values is None else values
    if isinstance(node, Storage):
        return copy_storage(node, values)  # type: ignore[no-any-return]
    copy = _shell(node, values)
    for result in filter(None, copy._results):
        result._name = None  # the original keeps its place in a saved file
    _redirect(copy, values, module)
    return copy


def clone_function(
    source: Function, name: str, values: ValueMap | None = None
) -> Function:
    module = source._module
    if source._is_listed:
        source.inputs = (
            source.inputs
        )  # those that nothing reads yet stay the source's too
    target = (
        module.create_function(name) if source._is_listed else Function(module, name)
    )
    _fill(target, source, {} if values is None else values)
    return target


def clone_module(source: Module, only: Function | None = None) -> Module:
    module = Module()
    module.opsets = dict(source.opsets)
    module._residue = source._residue
    module._counters = dict(source._counters)
    module._storage.counters = dict(source._storage.counters)
    values: ValueMap = {}
    for storage in source._storage.in_order():
        copy = copy_storage(storage, values)
        copy._claimed |= only is not None  # what none has read is not the new main's
        module._storage.enter(copy)
    for function in source.functions if only is None else [only]:
        _fill(module.create_function(function.name), function, values)
    return module
