"""Walks the graphs of a ModelProto, and makes names that none of them has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from onnx import GraphProto, ModelProto, NodeProto

from .._protos import graphs_in


def label(node: NodeProto) -> str:
    """How an error names a node."""
    return f"{node.op_type} '{node.name or ', '.join(node.output)}'"


def with_bodies(roots: Iterable[GraphProto]) -> list[GraphProto]:
    """These graphs, and those in their nodes at any depth."""
    graphs = list(roots)
    for graph in graphs:
        for node in graph.node:
            graphs.extend(graphs_in(node.attribute))
    return graphs


def training_graphs(model: ModelProto) -> Iterator[GraphProto]:
    """The initialization and algorithm graphs that a model has."""
    for info in model.training_info:
        if info.HasField("initialization"):
            yield info.initialization
        if info.HasField("algorithm"):
            yield info.algorithm


def all_graphs(model: ModelProto) -> list[GraphProto]:
    """Every graph outside the model's local functions."""
    return with_bodies([model.graph, *training_graphs(model)])


def trained_names(model: ModelProto) -> set[str]:
    """The initializers that training assigns to."""
    names: set[str] = set()
    for info in model.training_info:
        bindings = (*info.initialization_binding, *info.update_binding)
        names.update(binding.key for binding in bindings)
    return names


def needed_names(model: ModelProto) -> set[str]:
    """The values that a node, an output, an annotation or training refers to."""
    names = trained_names(model)
    for graph in all_graphs(model):
        names.update(info.name for info in graph.output)
        for node in graph.node:
            names.update(node.input)
        for note in graph.quantization_annotation:
            names.add(note.tensor_name)
            names.update(entry.value for entry in note.quant_parameter_tensor_names)
    return names


def set_nodes(graph: GraphProto, nodes: list[NodeProto]) -> None:
    """Replaces a graph's nodes. Protobuf copies them, so finish editing them first."""
    del graph.node[:]
    graph.node.extend(nodes)


class FreshNames:
    """Hands out names that no value or node of a model has."""

    def __init__(self, model: ModelProto) -> None:
        self._taken: set[str] = set()
        self._counts: Counter[str] = Counter()
        for graph in all_graphs(model):
            infos = (*graph.input, *graph.output, *graph.value_info)
            self._taken.update(info.name for info in infos)
            self._taken.update(tensor.name for tensor in graph.initializer)
            self._taken.update(s.values.name for s in graph.sparse_initializer)
            for node in graph.node:
                self._taken.update((node.name, *node.input, *node.output))

    def make(self, stem: str) -> str:
        """`stem`, with a number after it if it is taken."""
        name = stem
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name
