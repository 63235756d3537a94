"""What a file says beyond its graph, in a form that can be compared with another's."""

from __future__ import annotations

import hashlib

from onnx import (
    IR_VERSION,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TrainingInfoProto,
    helper,
)

from ..graph import Function, Module, Node
from ._external import extent, has_origin, is_external, origin
from ._opsets import canonical, opset_versions
from ._protos import all_tensors, with_bodies
from ._read_graph import read_model
from ._residue import (
    GraphResidue,
    ModelResidue,
    NodeResidue,
    TrainingResidue,
    residue_of,
)


def _spell_out_references(graph: GraphProto) -> None:
    """Turns each attribute that stands for one of the caller's into the text `@name`."""
    for inner in with_bodies([graph]):
        for attribute in (a for node in inner.node for a in node.attribute):
            if attribute.ref_attr_name:
                text = f"@{attribute.ref_attr_name}"
                attribute.CopyFrom(helper.make_attribute(attribute.name, text))


def _holder(function: FunctionProto) -> NodeProto:
    body = GraphProto(node=function.node)
    for name in function.input:
        body.input.add(name=name)
    for name in function.output:
        body.output.add(name=name)
    _spell_out_references(body)
    attributes: dict[str, object] = {"(content)": body}
    attributes |= dict.fromkeys(function.attribute, "(no default)")
    for domain, version in opset_versions(function.opset_import).items():
        attributes[f"(opset {domain or 'ai.onnx'})"] = version
    node = NodeProto(
        op_type=function.name,
        domain=canonical(function.domain),
        overload=function.overload,
        attribute=function.attribute_proto,
    )
    node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
    return node


def function_holders(module: Module) -> list[Node]:
    """Returns an opaque node for each local function, in a module of their own.

    Its attributes are the function's defaults, its opsets and, as a body, its nodes.
    """
    residue = residue_of(module, ModelResidue)
    if residue is None or not residue.proto.functions:
        return []
    graph = GraphProto(node=map(_holder, residue.proto.functions))
    model = ModelProto(ir_version=IR_VERSION, graph=graph)
    external = [tensor for tensor in all_tensors(model) if has_origin(tensor)]
    path = origin(external[0]) if external else None
    return list(read_model(model, (), path, is_onnx_syntax=False).main)


def model_settings(function: Function) -> dict[str, object]:
    """Returns what a file tells the programs that use it, beside its graph and opsets."""
    found: dict[str, object] = {}
    if residue := residue_of(function.module, ModelResidue):
        model = residue.proto
        found["IR version"] = model.ir_version
        found |= {"model domain": model.domain, "model version": model.model_version}
        found |= {f"metadata {e.key}": e.value for e in model.metadata_props}
    if rest := residue_of(function, GraphResidue):
        graph = GraphProto.FromString(rest.rest)
        found |= {f"graph metadata {e.key}": e.value for e in graph.metadata_props}
        for note in graph.quantization_annotation:
            for entry in note.quant_parameter_tensor_names:
                found[f"{entry.key} of {note.tensor_name}"] = entry.value
    return found


def _fingerprint(info: TrainingInfoProto) -> str:
    """Hashes training info. External tensors count by their data, not by where that lies."""
    model, digest = ModelProto(training_info=[info]), hashlib.sha256()
    for tensor in filter(is_external, all_tensors(model)):
        for chunk in extent(tensor).chunks():
            digest.update(chunk)
        del tensor.external_data[:]
    digest.update(model.SerializeToString())
    return digest.hexdigest()[:16]


def unmodelled_parts(node: Node) -> dict[str, object]:
    """Returns what decides an opaque node's meaning, beside its operator and attributes."""
    if training := residue_of(node, TrainingResidue):
        return {"(training)": list(map(_fingerprint, training.infos))}
    residue = residue_of(node, NodeResidue)
    overload = NodeProto.FromString(residue.rest).overload if residue else ""
    return {"(overload)": overload} if overload else {}
