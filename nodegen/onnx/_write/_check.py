"""Holds the outline of a model to onnx's full checker."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy

from onnx import ModelProto, TensorProto, checker, defs, shape_inference

from .._external import has_origin, inline, is_external
from .._failures import OBJECTIONS, one_line
from .._outline import is_weight, parsed, stand_in
from .._protos import all_graphs, all_tensors
from .._versions import canonical

_ONNX_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.training", "ai.onnx.preview.training")
_UNCHECKED_DOMAIN = "nodegen.unchecked"


def _fill_in_data(model: ModelProto) -> None:
    for tensor in filter(is_external, all_tensors(model)):
        if has_origin(tensor) and not is_weight(tensor):
            inline(tensor)
        else:
            tensor.CopyFrom(stand_in(tensor))


def _set_foreign_nodes_apart(model: ModelProto) -> None:
    """Some tools put operators of their own in ONNX's domain, where onnx refuses them."""
    local = {(function.domain, function.name) for function in model.functions}
    for graph in all_graphs(model):
        for node in graph.node:
            domain = canonical(node.domain)
            if domain not in _ONNX_DOMAINS or (domain, node.op_type) in local:
                continue
            if not defs.has(node.op_type, domain):
                node.domain = _UNCHECKED_DOMAIN
    for opsets in (model.opset_import, *(f.opset_import for f in model.functions)):
        opsets.add(domain=_UNCHECKED_DOMAIN, version=1)


def checkable(outline: bytes) -> ModelProto:
    """The model of an outline, without what onnx cannot judge."""
    model = parsed(outline)
    _fill_in_data(model)
    _set_foreign_nodes_apart(model)
    return model


def _objection(check: Callable[[], object]) -> str | None:
    try:
        check()
    except OBJECTIONS as error:
        return one_line(error)[:600]
    return None


def structure_problem(model: ModelProto) -> str | None:
    """What the checker says of names, operators and attributes.

    It also wants the type and rank of each input and output, which may not be known.
    """
    typed = deepcopy(model)
    for info in (*typed.graph.input, *typed.graph.output):
        if info.type.WhichOneof("value") in (None, "tensor_type"):
            tensor = info.type.tensor_type
            tensor.elem_type = tensor.elem_type or TensorProto.FLOAT
            tensor.shape.SetInParent()
    return _objection(lambda: checker.check_model(typed))


def strictly_inferred(model: ModelProto) -> ModelProto:
    """Raises what onnx does, if a type does not fit."""
    return shape_inference.infer_shapes(model, check_type=True, strict_mode=True)


def type_problem(model: ModelProto) -> str | None:
    """What the full checker says beyond `structure_problem`."""
    return _objection(lambda: strictly_inferred(model))
