"""Fills in types, by onnx's shape inference and the dialects' type rules."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onnx import GraphProto, shape_inference

from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    TensorType,
    Type,
    UnknownType,
    execution_order,
    nested_functions,
)
from ..graph._internal import field_results, rule_type, types_agree
from ._residue import InfoResidue, NodeResidue, residue_of
from ._types import read_type
from ._write._model import ModelWriter

_MADE_UP = "unk__"  # onnx names each dim that it cannot work out


def _better_dim(old: Any, new: Any) -> Any:
    if isinstance(new, str) and new.startswith(_MADE_UP):
        return old
    return new if old is None or isinstance(new, int) else old


def _refined(old: Type, new: Type) -> Type:
    """All that `old` says, and what `new` adds to it."""
    if not isinstance(new, TensorType):
        return new if isinstance(old, UnknownType) else old
    if not types_agree(old, new):
        return old
    dims = old.dims
    if new.dims is not None:
        dims = tuple(map(_better_dim, old.dims or (None,) * len(new.dims), new.dims))
    like = old if isinstance(old, TensorType) and old.elem_kind else new
    return TensorType(like.elem_kind, dims, like.scale, like.offset, like.strides)


def _refine(value: NodeValue, type: Type) -> bool:
    """Gives whether the type changed. Inferring is no edit: saved bytes stay the same."""
    old, new = value._type, _refined(value._type, type)
    if new == old:
        return False
    value._type = new
    extra, index = value.node._ensure_extra(), value.index
    if (node := residue_of(value.node, NodeResidue)) and node.types[
        index : index + 1
    ] == (old,):
        extra.residue = node._replace(
            types=(*node.types[:index], new, *node.types[index + 1 :])
        )
    elif (info := residue_of(value.node, InfoResidue)) and info.type == old:
        extra.residue = info._replace(type=new)
    return True


def _body_pairs(
    function: Function, graph: GraphProto, names: Any
) -> Iterator[tuple[Function, GraphProto]]:
    owners = {names[r]: node for node in function._writers for r in node._results if r}
    for proto in graph.node if owners else ():
        owner = next((owners[name] for name in proto.output if name in owners), None)
        for attribute in proto.attribute if owner else ():
            if attribute.HasField("g") and owner:
                yield _body_named(owner, attribute.name), attribute.g


def _body_named(node: Node, name: str) -> Function:
    if isinstance(node, OpaqueNode):
        members: dict[str, Any] = node._attributes
    else:
        members = dict(
            zip((m.name for m in node.definition.members), node._members, strict=True)
        )
    body: Function = members[name]
    return body


def inferred_types(function: Function) -> dict[NodeValue, Type]:
    """What onnx makes of the values of a function and its bodies."""
    writer = ModelWriter(function, is_sketch=True)
    try:
        model = shape_inference.infer_shapes(writer.write(), data_prop=True)
    except (shape_inference.InferenceError, RuntimeError) as error:
        raise GraphError(f"onnx cannot infer the types: {error}") from None
    found, pairs = {}, [(function, model.graph)]
    for current, graph in pairs:
        infos = {
            info.name: info for info in (*graph.input, *graph.output, *graph.value_info)
        }
        parameters = current.inputs if current.owner else ()
        for node in (*parameters, *current, *current.outputs):
            for value in filter(None, node._results):
                if (info := infos.get(writer.names[value])) is not None:
                    found[value] = _refined(value.type, read_type(info.type))
        pairs += _body_pairs(current, graph, writer.names)
    return found


def _apply_rules(node: Node) -> bool:
    changed = False
    for index, group in enumerate(field_results(node) if any(node._type_rules) else ()):
        try:
            types = rule_type(node, index)
        except GraphError:
            continue
        if types is None or group is None or isinstance(types, UnknownType):
            continue
        pairs = (
            zip(group, types, strict=False)
            if isinstance(group, tuple)
            else [(group, types)]
        )
        for value, type in pairs:
            changed |= bool(value and type) and _refine(value, type)
    return changed


def infer_types(module: Module) -> None:
    """Gives results the types that onnx, or their own type rules, can work out."""
    for function in module.functions:
        nodes = [
            node for f in nested_functions(function) for node in execution_order(f)
        ]
        while True:  # each side may unblock the other
            for value, type in inferred_types(function).items():
                _refine(value, type)
            if not [node for node in nodes if _apply_rules(node)]:
                break
