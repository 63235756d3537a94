"""Reads a model's training info, which reads values of its graph and updates its weights.

It is held by an opaque node with those reads and writes, so every pass respects them.
"""

from __future__ import annotations

from onnx import ModelProto

from ...graph import Node, OpaqueNode
from ...graph._internal import set_residue
from .._protos import free_names, trained_names
from .._residue import TrainingResidue
from ._scope import Scope


def read_training(model: ModelProto, scope: Scope) -> Node:
    """Takes the training info out of `model`. `scope` has the values of its graph."""
    infos = tuple(model.training_info)
    model.ClearField("training_info")
    updated = trained_names(infos)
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
    set_residue(node, TrainingResidue(infos, tuple(names)))
    return node
