"""Keeps the notes that name a value pointing at it, whatever it is called by now."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from onnx import GraphProto, NodeProto

from ...graph import Constant, NodeValue
from ...graph._internal import payload_of
from .._protos import parameter_names
from .._residue import InfoResidue, NodeResidue, residue_of
from .._tensors import DensePayload


def _loaded_name(value: NodeValue) -> str | None:
    """Empty for a loaded value that no note named, and None for a new one."""
    node = value.node
    if residue := residue_of(node, NodeResidue):
        if residue.outputs is None:
            return None
        return "".join(residue.outputs[value.index : value.index + 1])
    if info := residue_of(node, InfoResidue):
        return str(info.proto.name)
    if isinstance(node, Constant):
        payload = payload_of(node)
        if isinstance(payload, DensePayload):
            return str(payload.proto.name)
    return None


def by_loaded_name(values: Iterable[NodeValue]) -> dict[str, NodeValue]:
    """The value that each name of the file now stands for.

    That is the value which was loaded under it, or else a new one that took it over.
    """
    found: dict[str, NodeValue] = {}
    successors: dict[str, NodeValue] = {}
    for value in values:
        name = _loaded_name(value)
        if name is None:
            successors.setdefault(value.name, value)
        elif name not in found or value.name == name != found[name].name:
            found[name] = value
    return successors | found


def follow_annotations(graph: GraphProto, new_names: Mapping[str, str | None]) -> None:
    """`new_names` has None for a tensor that is gone, whose annotations go too."""
    for index in reversed(range(len(graph.quantization_annotation))):
        note = graph.quantization_annotation[index]
        names = (note.tensor_name, *parameter_names(note))
        if any(new_names.get(name, name) is None for name in names):
            del graph.quantization_annotation[index]
            continue
        if name := new_names.get(note.tensor_name):
            note.tensor_name = name
        for entry in note.quant_parameter_tensor_names:
            if name := new_names.get(entry.value):
                entry.value = name


def follow_sharding(node: NodeProto, residue: NodeResidue) -> None:
    """A sharding spec names an input or output of its node, and stays with that slot."""
    slots = [
        *zip(residue.inputs, node.input, strict=False),
        *zip(residue.outputs or (), node.output, strict=False),
    ]
    new_names = dict.fromkeys([*residue.inputs, *(residue.outputs or ())], "")
    new_names.update(reversed(slots))
    for configuration in node.device_configurations:
        specs = configuration.sharding_spec
        for index in reversed(range(len(specs))):
            name = new_names.get(specs[index].tensor_name)
            if name:
                specs[index].tensor_name = name
            elif name is not None:
                del specs[index]
