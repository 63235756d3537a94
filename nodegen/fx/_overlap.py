"""Tracks which values share memory, so that edits neither part nor join them.

Loading joins the weights and inputs that overlap, and records which outputs had memory of
their own. Writing copies the outputs that have lost it. The graph's `Regions` know only of
written memory, whereas an output's matters even if nothing writes to it.

Stored graphs name `overlap` by this module's path, so it cannot move.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.utils._pytree import tree_leaves

from ..graph import (
    Constant,
    Function,
    Node,
    NodeUse,
    NodeValue,
    OpaqueNode,
    SaveNode,
    Storage,
    TensorType,
    Type,
    nested_functions,
)
from ..graph._internal import Region, declare, payload_of, set_residue, write_order
from ..graph.queries import aliased, declared_type, home, may_write, written_inputs
from ._calls import target_of
from ._memory import Group, by_memory
from ._residue import CallResidue, Origin, OutputResidue, Target, residue_of
from ._schema import (
    CLONE,
    find_target,
    is_operator,
    may_give_view,
    may_reshape_in_place,
    wire_name,
)
from ._tensors import TensorPayload, example_of, unguarded

# The attribute of an `overlap` node whose operand may have got another shape in place.
IS_RESHAPED = "is_reshaped"


def overlap(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Stands for a node each of whose results may share memory with any operand."""
    return tensors


def is_overlap(node: Node) -> TypeGuard[OpaqueNode]:
    """Whether loading added the node, which hands its operands on as they are."""
    return isinstance(node, OpaqueNode) and (node.domain, node.op) == wire_name(overlap)


def _add_overlap(
    name: str, values: list[NodeValue], types: list[Type], before: Node, **notes: bool
) -> OpaqueNode:
    domain, op = wire_name(overlap)
    node = OpaqueNode(
        op,
        values,
        domain=domain,
        attributes=notes,
        result_types=types,
        aliases=range(len(values)),
        name=name,
    )
    return home(before).add(node, before=before)


def sources_of(value: NodeValue) -> list[NodeValue]:
    """Returns the values that `value` may be a view of."""
    call = residue_of(value.node, CallResidue)
    if call is not None and call.copies:
        return []
    return aliased(value)


def memory_of(
    value: NodeValue, sources: Callable[[NodeValue], list[NodeValue]] = sources_of
) -> set[NodeValue]:
    """Returns `value` and all that is behind it. Values may overlap if these sets meet."""
    found, pending = {value}, [value]
    while pending:
        new = set(sources(pending.pop())) - found
        found |= new
        pending += new
    return found


def outlives_the_call(value: NodeValue) -> bool:
    """Whether this is an input or a weight, or the new value of one.

    PyTorch gives a mutated buffer itself for an output that is its new value.
    """
    if isinstance(value.node, Storage):
        return True
    calls = (residue_of(user, CallResidue) for user, _ in value.uses)
    return any(call is not None and call.is_update for call in calls)


def _bind_payloads(values: list[NodeValue]) -> None:
    """Has the constants among `values` pickled together, so that they still overlap."""
    found = [payload_of(v.node) for v in values if isinstance(v.node, Constant)]
    payloads = [payload for payload in found if isinstance(payload, TensorPayload)]
    group = Group([payload.tensor for payload in payloads])
    for index, payload in enumerate(payloads):
        payload.place = group, index


def join_overlapping(
    function: Function, tensors: Mapping[NodeValue, torch.Tensor]
) -> None:
    """Leads values that share written memory through one node, which orders their uses."""
    if not may_write(function):
        return
    read = {value: tensor for value, tensor in tensors.items() if value._uses}
    groups = [group for group in by_memory(read) if len(group) > 1]
    if not groups:
        return
    writes = write_order(function)
    for group in list(filter(writes.is_ever_written, groups)):
        types = list(map(declared_type, group))
        node = _add_overlap("overlap", group, types, next(iter(function)))
        for value, result in zip(group, node.results, strict=True):
            declare(result, is_trusted=True)
            value.type_unsafe_replace_all_uses_with(result)
        _bind_payloads(group)


def _reshapes(node: Node) -> bool:
    inner = [n for body in node.bodies for f in nested_functions(body) for n in f]
    return any(may_reshape_in_place(target_of(n)) for n in (node, *inner))


def _reads_after_reshaping(function: Function) -> list[NodeUse]:
    """Finds the operands whose shape an earlier write may have changed.

    Export has later calls read the write's result, but it misses a second name for the
    same tensor, such as an idle `dropout` gives. That has the same memory and type.
    """
    reshapers = {node for node in function if written_inputs(node) and _reshapes(node)}
    if not reshapers:
        return []
    regions = write_order(function).regions
    made_at: dict[Node, int] = {}
    # The latest such write, by region and type. None stands for any type.
    reshaped_at: dict[tuple[Region | None, Type | None], int] = {}

    def is_stale(value: NodeValue) -> bool:
        keys = [(regions.of(value), type) for type in (declared_type(value), None)]
        return any(reshaped_at.get(k, -1) > made_at.get(value.node, -1) for k in keys)

    reads = []
    for position, node in enumerate(function):
        made_at[node] = position
        if reshaped_at:
            reads += [
                NodeUse(node, i) for i, v in enumerate(node.inputs) if v and is_stale(v)
            ]
        if node in reshapers:
            for value in written_inputs(node):
                type = None if is_stale(value) else declared_type(value)
                reshaped_at[regions.of(value), type] = position
    return reads


def forget_stale_shapes(main: Function) -> None:
    """Has each call that may read a reshaped tensor do so through a node without dims."""
    reads = [read for f in nested_functions(main) for read in _reads_after_reshaping(f)]
    for read in reads:
        type, note = TensorType(read.value.elem_kind, None), {IS_RESHAPED: True}
        node = _add_overlap("reshaped", [read.value], [type], read.user, **note)
        read.set(node.results[0])


def _is_view_among(example: Any, arguments: object) -> bool:
    tensors = [item for item in tree_leaves(arguments) if torch.is_tensor(item)]
    storage = example.untyped_storage()._cdata
    return any(tensor.untyped_storage()._cdata == storage for tensor in tensors)


def gives_view(target: Target, call: Any, mode: FakeTensorMode | None = None) -> bool:
    """Whether a call on the examples `(args, kwargs)` shares the memory of one of them.

    It runs in `mode`, or else in that of its first argument.
    """
    args, kwargs = call
    mode = mode or args[0].fake_mode
    with unguarded(mode), mode, torch.no_grad():
        result = target(*args, **kwargs)
    return _is_view_among(result, call)


def _copies(node: Node, origin: Origin) -> bool:
    """Whether a node that may give a view, as a reshape may, is known to have made none."""
    if isinstance(node, OpaqueNode):
        target = find_target(node.domain, node.op)
        return is_operator(target) and not may_give_view(target)
    example = origin.meta.get("val")
    if written_inputs(node) or not isinstance(example, FakeTensor):
        return False
    target = find_target(node.definition.domain or "", node.definition.op)
    try:
        if target is None or _is_view_among(example, origin.call):
            return False
        # The examples in a file all have memory of their own, so only a call can tell.
        return not gives_view(target, origin.call, example.fake_mode)
    # An operator may be anyone's Python code, and raise anything.
    except Exception:
        return False


def _groups(saves: Sequence[SaveNode]) -> list[tuple[list[SaveNode], set[NodeValue]]]:
    """Groups the saves that may share memory, and gives each group with that memory."""
    checked: set[Node] = set()

    def sources(value: NodeValue) -> list[NodeValue]:
        """As `sources_of`, but first notes whether the value's node has copied."""
        node = value.node
        if node not in checked and sources_of(value):
            checked.add(node)
            call = residue_of(node, CallResidue)
            if call and call.origin and _copies(node, call.origin):
                set_residue(node, call._replace(copies=True))
        return sources_of(value)

    groups: list[tuple[list[SaveNode], set[NodeValue]]] = []
    for save in saves:
        members, memory = [save], memory_of(save.input, sources)
        apart = []
        for others, theirs in groups:
            if memory.isdisjoint(theirs):
                apart.append((others, theirs))
            else:
                members += others
                memory |= theirs
        groups = [*apart, (members, memory)]
    return groups


def record_outputs(function: Function, results: Sequence[object]) -> None:
    """Gives each save of a tensor its residue. `results` are the saves' FX nodes."""
    examples = {
        save: example_of(result)
        for save, result in zip(function.saves, results, strict=True)
        if isinstance(result, torch.fx.Node) and torch.is_tensor(example_of(result))
    }
    for group, (saves, memory) in enumerate(_groups(list(examples))):
        is_private = not any(map(outlives_the_call, memory))
        for save in saves:
            origin = Origin({"val": examples[save]})
            set_residue(save, OutputResidue(group, is_private, origin))


def _newly_shared(saves: Iterable[SaveNode]) -> list[list[SaveNode]]:
    """Returns the groups of saves that had memory of their own, and have lost it."""
    taken: set[NodeValue] = set()
    private: dict[int, list[SaveNode]] = defaultdict(list)
    for save in saves:
        loaded = residue_of(save, OutputResidue)
        if loaded is None:
            continue
        if loaded.is_private:
            private[loaded.group].append(save)
        else:
            taken |= memory_of(save.input)
    shared = []
    for group in private.values():
        memory = {value for save in group for value in memory_of(save.input)}
        if memory & taken or any(map(outlives_the_call, memory)):
            shared.append(group)
        else:
            taken |= memory
    return shared


def _view_chain(value: NodeValue) -> list[NodeValue]:
    """Follows `value` back to what it is a view of, while the views can be taken again."""
    chain = [value]
    while len(sources := sources_of(chain[-1])) == 1:
        node = chain[-1].node
        if isinstance(node, OpaqueNode) or written_inputs(node):
            break
        chain += sources
    return chain


def _repeat(view: torch.fx.Node, copies: dict[torch.fx.Node, torch.fx.Node]) -> None:
    """Takes a view again, of the copy of its operand, and adds it to `copies`."""
    if view not in copies:
        if view.target is operator.getitem:
            _repeat(view.all_input_nodes[0], copies)
        copies[view] = view.graph.node_copy(view, lambda node: copies.get(node, node))


def independent_outputs(
    saves: Iterable[SaveNode], values: Mapping[NodeValue, Any]
) -> dict[NodeValue, torch.fx.Node]:
    """Appends the copies that are needed, and gives them by the saves' outputs.

    It copies what a group's outputs are all views of, and takes the views of the copy.
    """
    outputs = {}
    for group in _newly_shared(saves):
        chains = [_view_chain(save.input) for save in group]
        common = set(chains[0]).intersection(*chains)
        copies: dict[torch.fx.Node, torch.fx.Node] = {}
        for save, chain in zip(group, chains, strict=True):
            depth = next((i for i, value in enumerate(chain) if value in common), 0)
            base, *views = (values[value] for value in chain[depth::-1])
            if not isinstance(base, torch.fx.Node):
                continue
            if base not in copies:
                copies[base] = base.graph.call_function(CLONE, (base,))
            for view in views:
                _repeat(view, copies)
            outputs[save.output] = copies[values[save.input]]
    return outputs
