"""Cuts out the part of a function that one node depends on."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Container, Iterable, MutableMapping, Sequence
from dataclasses import dataclass

from .._collections import unique_name
from ._clone import copy_nodes, copy_storage
from ._ir._access import home
from ._ir._bodies import operands
from ._ir._function import Function, node_named
from ._ir._module import Module
from ._ir._node import Node, ValueMap
from ._ir._storage import Placeholder, SaveNode, Storage
from ._ir._value import NodeValue
from ._order import depth_first, execution_order, producers, write_order
from ._typesystem._errors import GraphError


@dataclass(frozen=True)
class HookedFunction:
    """What `hook_node` returns: the new function, and the nodes that save its values.

    `outputs` and `inputs` are the placeholders that those nodes write to.
    """

    function: Function
    output_saves: list[SaveNode]
    outputs: list[Placeholder]
    input_saves: list[SaveNode]
    inputs: list[Placeholder]


def _dependencies(
    roots: Sequence[Node], mapped: Container[Node], keep_order: bool
) -> list[Node]:
    """Returns `roots` and what they need, earlier writes included, up to the mapped nodes."""
    function = roots[0]._function
    writes = write_order(function)

    def edges(node: Node) -> list[Node]:
        needed = producers(node) + writes.writes_seen.get(node, [])
        return [other for other in needed if other not in mapped]

    found = depth_first(roots, edges)
    if function is None or not (keep_order or writes.last_write):
        return found
    position = {node: index for index, node in enumerate(execution_order(function))}
    return sorted(found, key=lambda node: position.get(node, -1))


def _clone_into(
    target: Function, nodes: Sequence[Node], mapping: MutableMapping[Node, Node]
) -> None:
    """Copies `nodes` into `target`, reading what `mapping` gives for their producers."""
    for node in nodes:
        node._refuse_if_erased()
    values: ValueMap = {
        value: mapping[value.node].results[value.index]
        for node in nodes
        for value in operands(node)
        if value.node in mapping
    }
    _carry_opsets(nodes, target._module)
    for storage in nodes:
        if isinstance(storage, Storage) and not _is_output(storage):
            mapping[storage] = _share_or_copy(storage, target, values)
    originals = [node for node in nodes if not node._is_storage]
    mapping.update(zip(originals, copy_nodes(originals, target, values), strict=True))


def _carry_opsets(nodes: Sequence[Node], module: Module) -> None:
    """A node means what its module's opsets say, so an empty module takes them over."""
    source = next((node._function._module for node in nodes if node._function), module)
    if source is not module and not any(map(len, module.functions)):
        module.opsets = source.opsets | module.opsets


def _is_output(storage: Storage) -> bool:
    return (
        storage._function is not None
        and storage._table is not storage._function._locals
    )


def _share_or_copy(storage: Storage, target: Function, values: ValueMap) -> Storage:
    if storage._table is target._module._storage:
        return storage
    twin = target._module._storage.by_name.get(storage.name)
    if (
        isinstance(storage, Placeholder)
        and isinstance(twin, Placeholder)
        and twin.type == storage.type
    ):
        values[storage.result] = twin.result
        return twin
    copy = copy_storage(storage, values)
    target._module._storage.enter(copy)
    return copy


def recursive_clone(
    target: Function, node: Node, mapping: MutableMapping[Node, Node] | None = None
) -> Node:
    """Clones `node` and all that it depends on into `target`; returns its clone.

    `mapping` gains each original and its clone. A node that is already in it is not
    cloned, so an entry can stand in for a part of the graph. Storage is shared within
    a module and copied between modules, where an input of the same name and type serves.
    """
    if mapping is None:
        mapping = {}
    if node not in mapping:
        _clone_into(target, _dependencies([node], mapping, keep_order=False), mapping)
    return mapping[node]


def save_values(
    function: Function, values: Iterable[NodeValue | None], before: Node | None = None
) -> list[SaveNode]:
    """Saves each value that is present, under its own name if that is free."""
    counters: dict[str, int] = {}
    outputs, storage = function._outputs.by_name, function._module._storage.by_name
    taken = ChainMap(outputs, storage)
    saves = []
    for value in filter(None, values):
        # Only an input that is saved as it is may give an output its name.
        name = value.name
        if not isinstance(value.node, Placeholder) or name in outputs:
            name = unique_name(name, taken, counters)
        saves.append(function.create_save(name, value, before))
    return saves


def cut(function: Function, roots: Sequence[Node], name: str) -> dict[Node, Node]:
    """Adds a function with clones of `roots` and what they need; maps each to its clone."""
    nodes = _dependencies(roots, {}, keep_order=True)
    mapping: dict[Node, Node] = {}
    module = function.module
    target = module.create_function(name)
    try:
        _clone_into(target, nodes, mapping)
    except GraphError:
        module.erase(target)
        raise
    order = {placeholder: index for index, placeholder in enumerate(function.inputs)}
    target._declared = sorted(target.inputs, key=lambda p: order.get(p, len(order)))
    return mapping


def hook_node(
    function: Function, node_or_name: Node | str, hook_inputs: bool = False
) -> HookedFunction:
    """Adds a function to the module that computes one node and saves its results.

    A name is a node's, or else that of one of its results or of an output.
    With `hook_inputs`, the node's inputs are saved too, as they are before it runs.
    `function` is unchanged.
    """
    node = node_or_name
    if isinstance(node, str):
        node = node_named(function, node)
    if node not in function:
        raise GraphError(f"{node!r} is not in function '{function.name}'")
    if function.owner is not None:
        raise GraphError(
            f"'{function.name}' is a body; hook {function.owner._label} instead"
        )
    clone = cut(function, [node], f"{function.name}_hook")[node]
    hooked = home(clone)
    if isinstance(clone, SaveNode):
        output_saves, inputs = [clone], clone.inputs[:1]
    else:
        output_saves, inputs = save_values(hooked, clone.results), clone.inputs
    input_saves = save_values(hooked, inputs, before=clone) if hook_inputs else []
    return HookedFunction(
        hooked,
        output_saves,
        [save.placeholder for save in output_saves],
        input_saves,
        [save.placeholder for save in input_saves],
    )
