"""A PyTorch program has no ONNX opset, so its nodes' expansions may choose one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from .._rewrite import expansion_of, new_nodes, version_for
from ..graph import GraphError, Node
from ..graph._internal import home


def expanded(node: Node) -> Iterator[Node]:
    """Yields the nodes of a node's expansion, and those of their own expansions."""
    for inner in new_nodes(expansion_of(node)):
        yield inner
        if inner.definition.expands and type(inner) is not type(node):
            yield from expanded(inner)


def allow_expansion(node: Node) -> None:
    """Raises the module's opsets to what the node's expansion needs."""
    if not node.definition.expands:
        return
    module = home(node).module
    for inner in expanded(node):
        row = inner.definition
        if row.domain is not None and (row.since or 0) > version_for(module, row):
            module.opsets[row.domain] = row.since or 0


def allow_expansions(nodes: list[Node]) -> None:
    """An expansion that fails is reported when something needs it."""
    for node in nodes:
        with suppress(GraphError):
            allow_expansion(node)
