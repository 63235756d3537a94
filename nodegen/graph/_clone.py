"""Copies nodes, functions and modules, and inlines bodies."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from .._resources import few_collections
from ._inference._access import prepare_to_copy
from ._ir._bodies import Inlined, current_inlined
from ._ir._function import Function
from ._ir._module import Module
from ._ir._node import Node, Operand, ValueMap, shell
from ._ir._node_list import Link
from ._ir._opaque import OpaqueNode
from ._ir._storage import Constant, Placeholder, SaveNode, Storage
from ._ir._value import NodeValue, checked_value, link_inputs
from ._memory import may_write
from ._order import execution_order
from ._typesystem._errors import GraphError

N = TypeVar("N", bound=Node)
S = TypeVar("S", bound=Storage)


def _mapped(value: NodeValue | None, values: ValueMap) -> NodeValue | None:
    if value is None:
        return None
    return values.get(value, value)


def _redirect(copy: Node, values: ValueMap, module: Module | None) -> None:
    """Points a shell at the copies of its operands, and gives it bodies of its own."""
    copy._inputs = tuple([_mapped(value, values) for value in copy._inputs])
    extra = copy._extra
    if extra is None:
        return
    extra.predicate = _mapped(extra.predicate, values)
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


def copy_storage(storage: S, values: ValueMap) -> S:
    """A copy that belongs to nothing yet."""
    copy = shell(storage, values)
    copy._table = None
    return copy


def copy_nodes(
    nodes: Sequence[Node],
    target: Function,
    values: ValueMap,
    before: Node | None = None,
) -> list[Node]:
    """Adds copies of `nodes` to `target`. `values` gains each result's copy."""
    source = next((node._ledger for node in nodes), None)
    if source is not None and (values or source.module is not target._module):
        prepare_to_copy(source.module, target._module)
    copies = [shell(node, values) for node in nodes]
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
    copies = [shell(node, values) for node in source]
    by_name, end = target._nodes.by_name, target._end
    last: Link = end
    for copy in copies:
        by_name[copy._name] = last._next = copy
        copy._prev, copy._function, last = last, target, copy
    last._next, end._prev, target._listing = end, last, copies
    _connect_all(copies, target, values)
    twins = (by_name[save._name] for save in source._saves)
    target._saves = {save: None for save in twins if isinstance(save, SaveNode)}
    target._nodes.counters = dict(source._nodes.counters)
    target._residue = source._residue
    declared = source.inputs if source._is_listed else source._declared
    inputs = (values.get(p.result, p.result).node for p in declared)
    target._declared = [p for p in inputs if isinstance(p, Placeholder)]


def _connect_all(copies: Sequence[Node], target: Function, values: ValueMap) -> None:
    for copy in copies:
        if copy._extra is None and _redirect_within(copy, target, values):
            link_inputs(copy)
        else:
            _redirect(copy, values, target._module)
            target._connect(copy)


def _redirect_within(copy: Node, target: Function, values: ValueMap) -> bool:
    """The quick way for a node that reads only its neighbours. False for any other."""
    operands = []
    for value in copy._inputs:
        twin = values.get(value)  # type: ignore[arg-type]
        if twin is None or twin.node._function is not target:
            return False
        operands.append(twin)
    copy._inputs = tuple(operands)
    return True


def clone_node(
    node: N, values: ValueMap | None = None, module: Module | None = None
) -> N:
    """A detached copy that reads what `values` gives. Its bodies belong to `module`."""
    ledger = node._ledger
    if ledger is not None and (values is None or module is not None):
        prepare_to_copy(ledger.module, module or ledger.module)
    if values is None:
        values = {}
    if isinstance(node, Storage):
        return copy_storage(node, values)
    copy = shell(node, values)
    for result in filter(None, copy._results):
        result._name = None  # the original keeps its place in a saved file
    _redirect(copy, values, module)
    return copy


@few_collections()
def clone_function(
    source: Function, name: str, values: ValueMap | None = None
) -> Function:
    """A copy in the same module. `values` gains each result's copy."""
    if source._is_listed:
        # Fixes the source's inputs, so that those which nothing reads yet stay its own.
        source.inputs = source.inputs
        target = source._module.create_function(name)
    else:
        target = Function(source._module, name)
    _fill(target, source, {} if values is None else values)
    return target


@few_collections()
def clone_module(source: Module, only: Function | None = None) -> Module:
    """A copy of the whole module, or of its storage and one function."""
    module = Module()
    module.opsets = dict(source.opsets)
    module._residue = source._residue
    module._ledger = source._ledger.copy_for(module)
    module._counters = dict(source._counters)
    module._storage.counters = dict(source._storage.counters)
    values: ValueMap = {}
    for storage in source._storage.in_order():
        copy = copy_storage(storage, values)
        if only is not None:
            # What no function has read is the source's main's, not the new one's.
            copy._is_used = True
        module._storage.enter(copy)
    functions = source.functions if only is None else (only,)
    for function in functions:
        _fill(module.create_function(function.name), function, values)
    return module


def _bound_parameters(body: Function, args: Iterable[Operand]) -> ValueMap:
    values, parameters = list(map(checked_value, args)), body.inputs
    if len(values) != len(parameters):
        raise GraphError(
            f"the body '{body.name}' has {len(parameters)} parameters, "
            f"but is given {len(values)} arguments"
        )
    return {p.result: value for p, value in zip(parameters, values, strict=True)}


def _named_clone(node: Node, values: ValueMap) -> Node:
    clone = clone_node(node, values)
    for result in filter(None, node._results):
        values[result]._name = result._name
    return clone


def _check_edges_suffice(body: Function, copied: Inlined) -> None:
    has_effects = may_write(body) or any(n.has_side_effects for n in copied.nodes)
    if has_effects or copied.constants:
        raise GraphError(
            f"the body '{body.name}' has writes, side effects or constants of its own, "
            "so only an `expand` or `passes.inline` can inline it"
        )


def inline_body(body: Function, args: Iterable[Operand]) -> list[NodeValue]:
    """Copies a body's nodes so that they read `args`, and returns the outputs.

    This is the `expand` of a node that only holds a body. Raises GraphError unless there
    is one argument for each parameter.
    """
    values = _bound_parameters(body, args)
    own = [s for s in body._locals.in_order() if isinstance(s, Constant)]
    constants = [copy_storage(constant, values) for constant in own]
    nodes = [n for n in execution_order(body) if not isinstance(n, SaveNode)]
    copied = Inlined([_named_clone(node, values) for node in nodes], constants)
    inlined = current_inlined.get()
    if inlined is None:
        _check_edges_suffice(body, copied)
    else:
        inlined.nodes.extend(copied.nodes)
        inlined.constants.extend(copied.constants)
    return [values.get(save.input, save.input) for save in body.saves]
