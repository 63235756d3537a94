"""Walks along a graph's dependencies. None of them recurses."""

from __future__ import annotations

from collections.abc import Iterator

from .._ir._function import Function
from .._ir._node import Node
from ._order import Edges, producers, write_order


class NodeWalker:
    """The callbacks of `Node.visit`. `parent` is None for the node it starts from."""

    def should_visit(self, parent: Node | None, node: Node) -> bool:
        """Whether to walk from `parent` to `node`. It is asked for each edge.

        False leaves out `node` and what lies behind it.
        """
        return True

    def pre(self, parent: Node | None, node: Node) -> None:
        """Called before the dependencies of `node` are walked."""

    def post(self, parent: Node | None, node: Node) -> None:
        """Called after the dependencies of `node` are walked."""


class _OrderVisitor(NodeWalker):
    """Lists each node once, over any number of walks."""

    def __init__(self) -> None:
        self.order: list[Node] = []
        self._seen: set[Node] = set()

    def should_visit(self, parent: Node | None, node: Node) -> bool:
        """Whether `node` has not been listed yet."""
        return node not in self._seen

    def _list(self, node: Node) -> None:
        self._seen.add(node)
        self.order.append(node)


class PostOrderVisitor(_OrderVisitor):
    """A walker that lists each node in `order`, after the nodes that it depends on."""

    def post(self, parent: Node | None, node: Node) -> None:
        """Appends `node` to `order`."""
        self._list(node)


class PreOrderVisitor(_OrderVisitor):
    """A walker that lists each node in `order`, when the walk first meets it."""

    def pre(self, parent: Node | None, node: Node) -> None:
        """Appends `node` to `order`."""
        self._list(node)


def _walk(root: Node, walker: NodeWalker, edges: Edges) -> None:
    entered: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter([root]))]
    while True:
        parent, rest = stack[-1]
        for node in rest:
            if walker.should_visit(parent, node) and node not in entered:
                entered.add(node)
                walker.pre(parent, node)
                stack.append((node, iter(edges(node))))
                break
        else:
            if parent is None:
                return
            stack.pop()
            walker.post(stack[-1][0], parent)


def walk_from(root: Node, walker: NodeWalker) -> None:
    seen = write_order(root._function).writes_seen
    _walk(root, walker, lambda node: producers(node) + seen.get(node, []))


def _walk_function(function: Function, visitor: _OrderVisitor) -> list[Node]:
    writes = write_order(function)
    nodes = list(function)
    roots = [n for n in nodes if not any(r is not None and r._uses for r in n._results)]
    # All nodes come last, because those in a cycle are behind no root.
    for root in (*function.module.constants, *roots, *nodes):
        if root not in visitor._seen:
            _walk(
                root, visitor, lambda node: producers(node) + writes.predecessors(node)
            )
    return visitor.order


def post_order(function: Function) -> list[Node]:
    """Lists the module's constants, then each node after those that it depends on.

    The walk starts from each node that has no users.
    """
    return _walk_function(function, PostOrderVisitor())


def pre_order(function: Function) -> list[Node]:
    """Lists the module's constants, then each node when a walk first meets it.

    The walk starts from each node that has no users, and goes towards the inputs.
    """
    return _walk_function(function, PreOrderVisitor())
