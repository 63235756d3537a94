"""Writes the training info that an opaque node has held since the model was loaded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from onnx import ModelProto, TrainingInfoProto

from ...graph import GraphError, Node, Storage
from ...graph._internal import written_inputs
from .._protos import names_of_training, with_bodies
from .._residue import TrainingResidue


def _rename(info: TrainingInfoProto, new_names: Mapping[str, str]) -> None:
    for entry in (*info.initialization_binding, *info.update_binding):
        entry.key = new_names.get(entry.key, entry.key)
    for entry in info.update_binding:
        entry.value = new_names.get(entry.value, entry.value)
    for graph in with_bodies([info.algorithm]):
        for node in graph.node:
            node.input[:] = [new_names.get(name, name) for name in node.input]
        for output in graph.output:
            output.name = new_names.get(output.name, output.name)


def write_training(
    node: Node, residue: TrainingResidue, names: Sequence[str], model: ModelProto
) -> None:
    """`names` are those that the node's inputs have in `model`."""
    updates_storage = all(isinstance(v.node, Storage) for v in written_inputs(node))
    if "" in names or not updates_storage:
        raise GraphError("a value that training reads or updates is no longer there")
    pairs = zip(residue.inputs, names, strict=True)
    new_names = {old: new for old, new in pairs if old != new}
    if clashes := names_of_training(residue.infos) & set(new_names.values()):
        raise GraphError(f"a training graph also has a value called '{min(clashes)}'")
    for info in residue.infos:
        model.training_info.append(info)
        if new_names:
            _rename(model.training_info[-1], new_names)
