"""What a conversion knows of a graph's values: their types, and which are constant."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from pathlib import Path
from typing import TypeAlias

from onnx import (
    AttributeProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
    helper,
)

from ...graph import Function, Module, nested_functions
from .._external import inline, is_external, set_origin
from .._protos import trained_names, with_bodies
from .._types import is_complete, write_type
from .._versions import CONSTANT, IR_WITH_DEFAULTS, canonical, opset_versions

Reader: TypeAlias = Callable[[ModelProto], Module]

# In elements. Axes, shapes and bounds are smaller; weights are never read.
_LARGEST_READ = 256

_PLAIN_VALUES: dict[int, int] = {
    AttributeProto.INT: TensorProto.INT64,
    AttributeProto.INTS: TensorProto.INT64,
    AttributeProto.FLOAT: TensorProto.FLOAT,
    AttributeProto.FLOATS: TensorProto.FLOAT,
    AttributeProto.STRING: TensorProto.STRING,
    AttributeProto.STRINGS: TensorProto.STRING,
}


def constant_tensor(node: NodeProto) -> TensorProto | None:
    """The dense tensor that a node holds, if it is the format's constant."""
    if node.op_type != CONSTANT or canonical(node.domain) or len(node.attribute) != 1:
        return None
    attribute: AttributeProto = node.attribute[0]
    if attribute.HasField("t"):
        return attribute.t
    if attribute.type not in _PLAIN_VALUES:
        return None
    kind, value = _PLAIN_VALUES[attribute.type], helper.get_attribute_value(attribute)
    if isinstance(value, list):
        return helper.make_tensor("", kind, [len(value)], value)
    return helper.make_tensor("", kind, [], [value])


def _small_copy(tensor: TensorProto, path: Path | None) -> TensorProto | None:
    """A copy with its data in memory, unless it is large or its file is unknown."""
    if math.prod(tensor.dims) > _LARGEST_READ:
        return None
    copy = deepcopy(tensor)
    if is_external(copy):
        if path is None:
            return None
        set_origin(copy, path)
        inline(copy)
    return copy


class Scope:
    """The values that one graph's nodes can read."""

    def __init__(self, graph: GraphProto, outer: Scope | None) -> None:
        self.graph = graph
        self.types: ChainMap[str, TypeProto | None] = ChainMap()
        self.constants: ChainMap[str, TensorProto | None] = ChainMap()
        if outer is not None:
            self.types = outer.types.new_child()
            self.constants = outer.constants.new_child()
        # A body may reuse a name that the outer graph defines further down.
        own = [info.name for info in graph.input]
        own.extend(name for node in graph.node for name in node.output)
        own.extend(sparse.values.name for sparse in graph.sparse_initializer)
        self.types.update(dict.fromkeys(own))
        self.constants.update(dict.fromkeys(own))

    def learn_types(self, typed: GraphProto) -> None:
        """`typed` is this graph after inference."""
        for info in (*typed.output, *typed.value_info):
            self._declare(info)
        for tensor in typed.initializer:
            self._learn_type_of(tensor)
        for info in typed.input:
            self._declare(info)

    def _declare(self, info: ValueInfoProto) -> None:
        if info.type.WhichOneof("value") not in (None, "sparse_tensor_type"):
            self.types[info.name] = info.type

    def learn_constants(self, variables: Collection[str], path: Path | None) -> None:
        """An initializer in `variables` can be fed or trained, so it is no constant."""
        for tensor in self.graph.initializer:
            self.constants[tensor.name] = _small_copy(tensor, path)
        for name in variables:
            self.constants[name] = None
        for node in self.graph.node:
            held = constant_tensor(node)
            if held is not None and node.output:
                self.constants[node.output[0]] = _small_copy(held, path)

    def add_initializer(self, tensor: TensorProto) -> None:
        """Stores a named tensor in the graph."""
        self.graph.initializer.append(tensor)
        self.constants[tensor.name] = _small_copy(tensor, None)
        self._learn_type_of(tensor)

    def _learn_type_of(self, tensor: TensorProto) -> None:
        type = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        self.types[tensor.name] = type


def variable_names(model: ModelProto, graph: GraphProto) -> set[str]:
    """The names in a graph whose values can differ from their initializers."""
    names = trained_names(model.training_info) | {info.name for info in graph.input}
    if model.ir_version < IR_WITH_DEFAULTS:
        # There, every initializer is listed as an input, and is constant all the same.
        names -= {tensor.name for tensor in graph.initializer}
    return names


def _add_storage(
    sketch: GraphProto, graph: GraphProto, variables: set[str], path: Path | None
) -> None:
    """Small constants keep their data. The other initializers become inputs."""
    inputs = {info.name: info for info in graph.input}

    def declare(tensor: TensorProto, dims: Sequence[int]) -> None:
        info = helper.make_tensor_value_info(tensor.name, tensor.data_type, dims)
        inputs.setdefault(tensor.name, info)

    for tensor in graph.initializer:
        small = _small_copy(tensor, path)
        if small is None or tensor.name in variables:
            declare(tensor, tensor.dims)
        else:
            sketch.initializer.append(small)
    for sparse in graph.sparse_initializer:
        declare(sparse.values, sparse.dims)
    sketch.input.extend(inputs.values())


def _declare_derived(graph: GraphProto, function: Function) -> None:
    """Replaces what the graph declares of the values that it takes, computes and gives."""
    del graph.value_info[:]
    pairs = [
        (graph.value_info.add(name=value.name), value.type)
        for node in function
        for value in filter(None, node.results)
    ]
    if function.owner is not None:
        pairs += zip(graph.input, [p.type for p in function.inputs], strict=False)
    pairs += zip(graph.output, [o.type for o in function.outputs], strict=True)
    for info, type in pairs:
        info.ClearField("type")
        if is_complete(type):
            write_type(type, info.type)


def inferred(
    model: ModelProto,
    graphs: Sequence[GraphProto],
    opset: int,
    path: Path | None,
    read: Reader,
) -> GraphProto:
    """A copy of `graphs`, joined and without weights, with the types that `load` derives."""
    sketch = ModelProto(ir_version=max(model.ir_version, IR_WITH_DEFAULTS))
    for graph in graphs:
        _add_storage(sketch.graph, graph, variable_names(model, graph), path)
        sketch.graph.node.extend(graph.node)
        sketch.graph.value_info.extend((*graph.value_info, *graph.output))
    for domain, version in (opset_versions(model.opset_import) | {"": opset}).items():
        sketch.opset_import.add(domain=domain, version=version)
    typed = list(with_bodies([sketch.graph]))
    for index, graph in enumerate(typed):
        graph.name = f"graph{index}"
    for function in nested_functions(read(deepcopy(sketch)).main):
        _declare_derived(typed[int(function.name.removeprefix("graph"))], function)
    return sketch.graph
