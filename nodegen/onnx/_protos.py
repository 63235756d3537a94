"""Finds the graphs, tensors and names within ONNX's messages."""

from __future__ import annotations

from typing import Any

from onnx import AttributeProto

from ._attributes import attribute_type


def holds_graphs(attribute: AttributeProto) -> bool:
    return attribute_type(attribute) in (AttributeProto.GRAPH, AttributeProto.GRAPHS)


def graphs_in(attributes: Any) -> list[Any]:
    found = filter(holds_graphs, attributes)
    return [g for a in found for g in ([a.g] if a.HasField("g") else a.graphs)]


def free_names(graph: Any) -> set[str]:
    """The names that a graph and its bodies read from outside."""
    read = {info.name for info in graph.output}
    defined = {t.name for t in (*graph.input, *graph.initializer)}
    defined.update(sparse.values.name for sparse in graph.sparse_initializer)
    for node in graph.node:
        read.update(node.input, *map(free_names, graphs_in(node.attribute)))
        defined.update(node.output)
    return read - defined
