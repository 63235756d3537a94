"""Helpers for ONNX's messages: the graphs, tensors, names and functions within them.

It also makes a model's *outline*: the model without its weights, which is all that
onnx's checker needs, and is cheap to keep and to compare.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence
from pathlib import Path
from typing import TypeAlias, TypeVar

import onnx
from google.protobuf.message import DecodeError, EncodeError
from onnx import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorAnnotation,
    TensorProto,
    TrainingInfoProto,
    checker,
    shape_inference,
)

from .._collections import unique_name
from ..graph import GraphError
from ._attributes import attribute_type
from ._external import is_external, is_weight
from ._opsets import canonical

Graph = GraphProto | FunctionProto
G = TypeVar("G", bound=Graph)
T = TypeVar("T")
# A domain, a name and an overload.
Callee: TypeAlias = tuple[str, str, str]
Functions: TypeAlias = Mapping[Callee, FunctionProto]

ONNX_SYNTAX = "onnxtxt"

_LARGEST_UNSEARCHED = 2**23  # bytes
# The checker does not look for a file whose name starts with this.
_NO_FILE = "#"

# onnx's checker and its inference are C++, whose failures surface under several classes.
OBJECTIONS = (
    checker.ValidationError,
    shape_inference.InferenceError,
    RuntimeError,
    ValueError,
)


def one_line(error: Exception) -> str:
    """The message of an error, without its line breaks."""
    return " ".join(str(error).split())


def file_format(path: Path) -> str:
    """onnx's name for the encoding that goes with a file's extension."""
    return (
        onnx.serialization.registry.get_format_from_file_extension(path.suffix)
        or "protobuf"
    )


def remove_where(items: MutableSequence[T], is_unwanted: Callable[[T], bool]) -> None:
    """Deletes items of a repeated field in place, since assigning would copy the rest."""
    for index in reversed(range(len(items))):
        if is_unwanted(items[index]):
            del items[index]


def holds_graphs(attribute: AttributeProto) -> bool:
    """Whether the attribute is a body, or a list of them."""
    return attribute_type(attribute) in (AttributeProto.GRAPH, AttributeProto.GRAPHS)


def _graphs_of(attribute: AttributeProto) -> Iterable[GraphProto]:
    if attribute.HasField("g"):
        return [attribute.g]
    return attribute.graphs


def graphs_in(attributes: Iterable[AttributeProto]) -> list[GraphProto]:
    """The bodies that a node with these attributes has."""
    holders = filter(holds_graphs, attributes)
    return [graph for attribute in holders for graph in _graphs_of(attribute)]


def _attributes(graph: Graph) -> list[AttributeProto]:
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    if isinstance(graph, FunctionProto):
        attributes += graph.attribute_proto
    return attributes


def with_bodies(roots: Iterable[G]) -> list[G | GraphProto]:
    """Returns `roots` and the graphs within them, outer ones first."""
    graphs: list[G | GraphProto] = list(roots)
    for graph in graphs:
        for attribute in _attributes(graph):
            graphs += _graphs_of(attribute)
    return graphs


def training_graphs(model: ModelProto) -> Iterator[GraphProto]:
    """The initialization and algorithm graphs that a model has."""
    for info in model.training_info:
        if info.HasField("initialization"):
            yield info.initialization
        if info.HasField("algorithm"):
            yield info.algorithm


def all_graphs(model: ModelProto) -> list[Graph]:
    """The model's graph, functions and training graphs, then the bodies within them."""
    roots: list[Graph] = [model.graph, *model.functions, *training_graphs(model)]
    return with_bodies(roots)


def _parts(sparse_tensors: Iterable[SparseTensorProto]) -> list[TensorProto]:
    return [
        part for sparse in sparse_tensors for part in (sparse.values, sparse.indices)
    ]


def initializer_tensors(graph: GraphProto) -> list[TensorProto]:
    """The dense initializers, and the two parts of each sparse one."""
    return [*graph.initializer, *_parts(graph.sparse_initializer)]


def attribute_tensors(attribute: AttributeProto) -> list[TensorProto]:
    """Returns the tensors that an attribute holds itself, and not in its graphs."""
    match attribute.type or (attribute.HasField("t") and AttributeProto.TENSOR):
        case AttributeProto.TENSOR:
            return [attribute.t]
        case AttributeProto.SPARSE_TENSOR:
            return _parts([attribute.sparse_tensor])
        case AttributeProto.TENSORS | AttributeProto.SPARSE_TENSORS:
            return [*attribute.tensors, *_parts(attribute.sparse_tensors)]
    return []


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Every tensor of a model: initializers and attributes, in bodies and functions too."""
    graphs: list[Graph] = [model.graph, *model.functions, *training_graphs(model)]
    for graph in graphs:
        if isinstance(graph, GraphProto):
            yield from initializer_tensors(graph)
        for attribute in _attributes(graph):
            yield from attribute_tensors(attribute)
            graphs += _graphs_of(attribute)


def defined_names(graph: GraphProto) -> set[str]:
    """The names of a graph's own inputs, initializers and results."""
    names = {info.name for info in graph.input}
    names.update(tensor.name for tensor in graph.initializer)
    names.update(sparse.values.name for sparse in graph.sparse_initializer)
    names.update(name for node in graph.node for name in node.output)
    return names


def free_names(graph: GraphProto) -> set[str]:
    """The names that a graph and its bodies read from outside."""
    read = {info.name for info in graph.output}
    for node in graph.node:
        read.update(node.input, *map(free_names, graphs_in(node.attribute)))
    return read - defined_names(graph)


def parameter_names(note: TensorAnnotation) -> list[str]:
    """The tensors that hold the scale and such of a quantisation annotation."""
    return [entry.value for entry in note.quant_parameter_tensor_names]


def annotated_names(graph: GraphProto) -> set[str]:
    """The tensors that a graph's quantisation annotations are about, or refer to."""
    names: set[str] = set()
    for note in graph.quantization_annotation:
        names.update([note.tensor_name], parameter_names(note))
    return names


def trained_names(infos: Iterable[TrainingInfoProto]) -> set[str]:
    """The initializers that training assigns to."""
    names: set[str] = set()
    for info in infos:
        bindings = (*info.initialization_binding, *info.update_binding)
        names.update(binding.key for binding in bindings)
    return names


def names_of_training(infos: Iterable[TrainingInfoProto]) -> set[str]:
    """The names that training graphs give, which share a scope with the model's."""
    graphs = with_bodies(info.algorithm for info in infos)
    return {name for graph in graphs for name in defined_names(graph)}


def by_callee(functions: Iterable[FunctionProto]) -> Functions:
    """Indexes functions by domain, name and overload."""
    return {(canonical(f.domain), f.name, f.overload): f for f in functions}


def callee(node: NodeProto) -> Callee:
    """The key of the function that a node would call."""
    return canonical(node.domain), node.op_type, node.overload


def callees(graphs: Iterable[Graph]) -> list[Callee]:
    """The `callee` of each node in `graphs` and their bodies."""
    return [callee(node) for graph in with_bodies(graphs) for node in graph.node]


def reachable(calls: Iterable[Callee], functions: Functions) -> Functions:
    """The functions that `calls` lead to, the directly called ones first."""
    found: dict[Callee, FunctionProto] = {}
    pending = list(calls)
    for key in pending:
        if key in functions and key not in found:
            found[key] = functions[key]
            pending += callees([functions[key]])
    return found


def label(node: NodeProto) -> str:
    """Returns the words by which an error names a node."""
    return f"{node.op_type} '{node.name or ', '.join(node.output)}'"


def own_graphs(model: ModelProto) -> list[GraphProto]:
    """Every graph outside the model's local functions."""
    return with_bodies([model.graph, *training_graphs(model)])


def set_nodes(graph: GraphProto, nodes: list[NodeProto]) -> None:
    """Replaces a graph's nodes. Protobuf copies them, so finish editing them first."""
    del graph.node[:]
    graph.node.extend(nodes)


class FreshNames:
    """Hands out names that no value or node of a model has, and are not `taken`."""

    def __init__(self, model: ModelProto, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counters: dict[str, int] = {}
        for graph in own_graphs(model):
            self._taken |= defined_names(graph)
            self._taken.update(info.name for info in (*graph.output, *graph.value_info))
            for node in graph.node:
                self._taken.update((node.name, *node.input))

    def make(self, stem: str) -> str:
        """`stem`, with a number after it if it is taken."""
        name = unique_name(stem, self._taken, self._counters)
        self._taken.add(name)
        return name


def stand_in(tensor: TensorProto) -> TensorProto:
    """A tensor of the same name and type, whose data is elsewhere."""
    empty = TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims)
    empty.data_location = TensorProto.EXTERNAL
    empty.external_data.add(key="location", value=_NO_FILE)
    return empty


def _too_deep() -> GraphError:
    return GraphError(
        "it nests deeper than protobuf can read; an ONNX file holds at most 31 levels "
        "of bodies"
    )


def parsed(outline: bytes) -> ModelProto:
    """Parses an outline. Raises GraphError if its bodies nest too deeply."""
    try:
        return ModelProto.FromString(outline)
    except DecodeError:
        raise _too_deep() from None


def outline(model: ModelProto) -> bytes:
    """Returns the bytes of a model without weights, which is valid exactly if `model` is."""
    try:
        return _outline(model)
    except (DecodeError, EncodeError):
        raise _too_deep() from None


def _outline(model: ModelProto) -> bytes:
    light = ModelProto(ir_version=model.ir_version)
    light.opset_import.extend(model.opset_import)
    light.functions.extend(model.functions)
    light.configuration.extend(model.configuration)
    graph = model.graph
    light.graph.name = "graph" if graph.name else ""
    for field in ("node", "input", "output", "value_info", "sparse_initializer"):
        getattr(light.graph, field).extend(getattr(graph, field))
    for tensor in graph.initializer:
        kept = stand_in(tensor) if is_weight(tensor) else tensor
        light.graph.initializer.append(kept)
    data: bytes = light.SerializeToString()
    if len(data) <= _LARGEST_UNSEARCHED:
        return data
    # Searching every node takes longer than copying them, unless they hold weights.
    for tensor in all_tensors(light):
        if is_weight(tensor) and not is_external(tensor):
            tensor.CopyFrom(stand_in(tensor))
    return bytes(light.SerializeToString())
