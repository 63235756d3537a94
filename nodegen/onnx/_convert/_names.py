"""The names that a ModelProto needs, and new ones that it does not have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from onnx import GraphProto, ModelProto, NodeProto

from .._protos import annotated_names, trained_names, training_graphs, with_bodies


def label(node: NodeProto) -> str:
    """How an error names a node."""
    return f"{node.op_type} '{node.name or ', '.join(node.output)}'"


def own_graphs(model: ModelProto) -> list[GraphProto]:
    """Every graph outside the model's local functions."""
    return with_bodies([model.graph, *training_graphs(model)])


def needed_names(model: ModelProto) -> set[str]:
    """The values that a node, an output, an annotation or training refers to."""
    names = trained_names(model.training_info)
    for graph in own_graphs(model):
        names.update(info.name for info in graph.output)
        for node in graph.node:
            names.update(node.input)
        names.update(annotated_names(graph))
    return names


def set_nodes(graph: GraphProto, nodes: list[NodeProto]) -> None:
    """Replaces a graph's nodes. Protobuf copies them, so finish editing them first."""
    del graph.node[:]
    graph.node.extend(nodes)


class FreshNames:
    """Hands out names that no value or node of a model has, and are not `taken`."""

    def __init__(self, model: ModelProto, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: Counter[str] = Counter()
        for graph in own_graphs(model):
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
