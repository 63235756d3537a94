"""Records how the outputs lie in memory, so that writing can keep it so after edits."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._pytree import tree_leaves

from ...graph import Function, Node, NodeValue, OpaqueNode, SaveNode
from ...graph._internal import set_residue, written_inputs
from .._logging import silenced
from .._residue import CallResidue, Origin, OutputResidue, Target, residue_of
from .._schema import find_target, is_operator, schema_of
from .._sharing import memory_of, outlives_the_call, sources_of
from .._tensors import example_of


def _is_view_among(example: torch.Tensor, arguments: object) -> bool:
    tensors = [item for item in tree_leaves(arguments) if torch.is_tensor(item)]
    storage = example.untyped_storage()._cdata
    return any(tensor.untyped_storage()._cdata == storage for tensor in tensors)


def _copies_again(target: Target, example: FakeTensor, call: object) -> bool:
    """Runs the call anew, since the examples in a file all have memory of their own."""
    assert isinstance(call, tuple)
    args, kwargs = call
    mode = example.fake_mode
    with contextlib.ExitStack() as stack:
        stack.enter_context(silenced("torch._subclasses.fake_tensor"))
        if mode.shape_env is not None:
            stack.enter_context(mode.shape_env.suppress_guards())
        with mode, torch.no_grad():
            result = target(*args, **kwargs)
    return isinstance(result, torch.Tensor) and not _is_view_among(result, call)


def _copies(node: Node, origin: Origin) -> bool:
    """Whether a node that may give a view, as a reshape may, is known to have made none."""
    if isinstance(node, OpaqueNode):
        target = find_target(node.domain, node.op)
        if not is_operator(target):
            return False
        return not any(result.aliases for result in schema_of(target).returns)
    example = origin.meta.get("val")
    if written_inputs(node) or not isinstance(example, FakeTensor):
        return False
    target = find_target(node.definition.domain or "", node.definition.op)
    try:
        if target is None or _is_view_among(example, origin.call):
            return False
        return _copies_again(target, example, origin.call)
    # An operator may be anyone's Python code, and raise anything.
    except Exception:
        return False


class _Sources:
    """As `sources_of`, but first finds out whether the value's node has copied."""

    def __init__(self) -> None:
        self._seen: set[Node] = set()

    def __call__(self, value: NodeValue) -> list[NodeValue]:
        node = value.node
        if node not in self._seen and sources_of(value):
            self._seen.add(node)
            call = residue_of(node, CallResidue)
            if call and call.origin and _copies(node, call.origin):
                set_residue(node, call._replace(copies=True))
        return sources_of(value)


def _groups(saves: Sequence[SaveNode]) -> list[tuple[list[SaveNode], set[NodeValue]]]:
    """The saves that may share memory, each group with that memory."""
    sources = _Sources()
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
