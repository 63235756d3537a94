"""A model's training info, which reads values of its graph and updates its weights.

It is held by an opaque node with those reads and writes, so every pass respects them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnx import GraphProto, ModelProto, TrainingInfoProto

from ..graph import GraphError, Node, NodeValue, OpaqueNode
from ._external import with_bodies
from ._protos import free_names
from ._residue import TrainingResidue


def defined_names(infos: Sequence[TrainingInfoProto]) -> set[str]:
    """The names that training graphs give, which share a scope with the model's."""
    names: set[str] = set()
    for graph in with_bodies(info.algorithm for info in infos):
        assert isinstance(graph, GraphProto)
        names.update(info.name for info in graph.input)
        names.update(tensor.name for tensor in graph.initializer)
        names.update(name for node in graph.node for name in node.output)
    return names


def _updated_names(info: TrainingInfoProto) -> set[str]:
    return {entry.key for entry in (*info.initialization_binding, *info.update_binding)}


def read_training(model: ModelProto, scope: Mapping[str, NodeValue]) -> Node:
    """Takes the training info out of `model`. `scope` has the values of its graph."""
    infos = tuple(model.training_info)
    model.ClearField("training_info")
    updated = set().union(*map(_updated_names, infos))
    read = updated.union(*(free_names(info.algorithm) for info in infos))
    read.update(entry.value for info in infos for entry in info.update_binding)
    names = sorted(name for name in read if name and name in scope)
    node = OpaqueNode(
        "TrainingInfo",
        [scope[name] for name in names],
        domain="nodegen",
        overwrites=[index for index, name in enumerate(names) if name in updated],
        name="training_info",
    )
    node._ensure_extra().residue = TrainingResidue(infos, tuple(names))
    return node


def _rename(info: TrainingInfoProto, new_names: Mapping[str, str]) -> None:
    for entry in (*info.initialization_binding, *info.update_binding):
        entry.key = new_names.get(entry.key, entry.key)
    for entry in info.update_binding:
        entry.value = new_names.get(entry.value, entry.value)
    for graph in with_bodies([info.algorithm]):
        assert isinstance(graph, GraphProto)
        for node in graph.node:
            node.input[:] = [new_names.get(name, name) for name in node.input]
        for output in graph.output:
            output.name = new_names.get(output.name, output.name)


def write_training(
    node: Node, residue: TrainingResidue, names: Sequence[str], model: ModelProto
) -> None:
    """`names` are those that the node's inputs have in `model`."""
    if "" in names or not all(v.node._is_storage for v in node._written_inputs()):
        raise GraphError("a value that training reads or updates is no longer there")
    pairs = zip(residue.inputs, names, strict=True)
    new_names = {old: new for old, new in pairs if old != new}
    for name in sorted(defined_names(residue.infos) & set(new_names.values())):
        raise GraphError(f"a training graph also has a value called '{name}'")
    for info in residue.infos:
        model.training_info.append(info)
        if new_names:
            _rename(model.training_info[-1], new_names)
