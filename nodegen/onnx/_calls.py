"""The types that a call of a function gives: those of a model that is only that call."""

from __future__ import annotations

from functools import lru_cache

from onnx import IR_VERSION, FunctionProto, GraphProto, ModelProto

from ..graph import GraphError, Type
from ._load import load
from ._protos import Functions, callee, reachable, with_bodies
from ._question import Question
from ._versions import opset_versions


def _forget_types(function: FunctionProto) -> None:
    """What a function declares may be true of another call only."""
    for graph in with_bodies([function]):
        del graph.value_info[:]
        if isinstance(graph, GraphProto):
            for info in (*graph.input, *graph.output):
                info.ClearField("type")


def _model(question: Question, functions: Functions) -> ModelProto:
    call = question.proto
    called = reachable([callee(call)], functions)
    model = ModelProto(ir_version=IR_VERSION, functions=called.values())
    model.opset_import.extend(model.functions[0].opset_import)
    for function in model.functions:
        _forget_types(function)
    graph, tensors = model.graph, question.tensors()
    graph.node.append(call)
    for name, value in zip(call.input, question.inputs, strict=False):
        if name in tensors:
            graph.initializer.append(tensors[name])
            graph.initializer[-1].name = name
        elif value is not None:
            graph.input.add(name=name, type=question.type_proto(value.type))
    for name in filter(None, call.output):
        graph.output.add(name=name)
    return model


@lru_cache(maxsize=64)
def _output_types(serialized: bytes) -> dict[str, Type]:
    model = ModelProto.FromString(serialized)
    # Asking for an opset has the functions inlined.
    opset = opset_versions(model.opset_import).get("", 1)
    try:
        saves = load(model, opset=opset).main.saves
    except GraphError:
        return {}
    return {save.placeholder.name: save.input.type for save in saves}


def call_types(question: Question, functions: Functions) -> dict[str, Type]:
    """By the names of the call's outputs. Nothing, if the call cannot be inlined."""
    if any(a.HasField("g") or a.graphs for a in question.proto.attribute):
        return {}
    return _output_types(_model(question, functions).SerializeToString())
