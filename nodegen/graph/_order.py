"""Orders and walks a function's nodes by dependency. Nothing here recurses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Protocol, TypeVar

from ._ir._bodies import nested_functions, operands
from ._ir._function import Function
from ._ir._node import Node
from ._ir._storage import SaveNode
from ._memory import Regions, WriteOrder, may_write
from ._typesystem._errors import GraphError

Edges = Callable[[Node], Iterable[Node]]
_NAMED_IN_A_CYCLE = 50


class _Labelled(Protocol):
    @property
    def _label(self) -> str: ...


T = TypeVar("T", bound=_Labelled)


def producers(node: Node) -> list[Node]:
    """The nodes whose results `node` reads, also from within its bodies."""
    return [value.node for value in operands(node)]


def cycle_text(cycle: Sequence[_Labelled]) -> str:
    """Names the nodes of a cycle, for a message."""
    names = [node._label for node in cycle[:_NAMED_IN_A_CYCLE]]
    if len(cycle) > _NAMED_IN_A_CYCLE:
        names.append(f"({len(cycle) - _NAMED_IN_A_CYCLE} more)")
    return "a cycle: " + " -> ".join([*names, names[0]])


def depth_first(
    roots: Iterable[T],
    edges: Callable[[T], Iterable[T]],
    cycles: list[list[T]] | None = None,
) -> list[T]:
    """Every node reached, each after those that it has edges to.

    Cycles are collected in `cycles`, each in the direction of its data; without that
    list the first one is an error.
    """
    done: dict[T, None] = {}
    for root in roots:
        if root in done:
            continue
        path: dict[T, int] = {root: 0}
        stack: list[tuple[T, Iterator[T]]] = [(root, iter(edges(root)))]
        reported = -1  # cycles that overlap on the path are one finding
        while stack:
            node, rest = stack[-1]
            for child in rest:
                if child in done:
                    continue
                if child not in path:
                    path[child] = len(stack)
                    stack.append((child, iter(edges(child))))
                    break
                if path[child] > reported:
                    cycle = [entry[0] for entry in reversed(stack[path[child] :])]
                    if cycles is None:
                        raise GraphError(f"the graph has {cycle_text(cycle)}")
                    cycles.append(cycle)
                    reported = len(stack) - 1
            else:
                stack.pop()
                del path[node]
                done[node] = None
                reported = min(reported, len(stack) - 1)
    return list(done)


def local_producers(node: Node) -> list[Node]:
    """The producers that are listed in the function of `node`."""
    return [
        p
        for p in producers(node)
        if p._function is node._function and not p._is_storage
    ]


def _is_sorted(nodes: Sequence[Node], function: Function) -> bool:
    seen: set[Node] = set()
    for node in nodes:
        for value in node._inputs if node._extra is None else operands(node):
            if value is None or value.node in seen:
                continue
            if value.node._function is function and not value.node._is_storage:
                return False
        seen.add(node)
    return True


def execution_order(function: Function) -> list[Node]:
    """Returns the nodes in an order in which they can run, as near the listed one as is valid.

    A read keeps its place among the in-place writes to its memory. The nodes of bodies
    are not included. Raises GraphError if the function has a cycle.
    """
    nodes = list(function)
    if _is_sorted(nodes, function):
        return nodes
    by_data = depth_first(nodes, local_producers)
    if not may_write(function):
        return by_data
    writes = WriteOrder(nodes)
    conflicts: list[list[Node]] = []
    by_both = depth_first(
        nodes, lambda node: local_producers(node) + writes.predecessors(node), conflicts
    )
    # A node that is listed after a write which it feeds cannot have meant to follow it.
    if conflicts:
        return by_data
    return by_both


def write_order(
    function: Function | None, regions: Regions | None = None
) -> WriteOrder:
    """The hidden edges of `function`. With a cycle, the listed order stands in."""
    if function is None or not may_write(function):
        return WriteOrder((), regions)
    try:
        return WriteOrder(execution_order(function), regions)
    except GraphError:
        return WriteOrder(list(function), regions)


def _keeps_its_turn(node: Node) -> bool:
    """Effects show their order, and so do the draws from one generator."""
    inner = (other for body in nested_functions(*node.bodies) for other in body)
    return any(
        other.definition.random or other.definition.side_effects
        for other in (node, *inner)
        if not isinstance(other, SaveNode)
    )


def required_order(function: Function) -> dict[Node, list[Node]]:
    """The nodes in their order of execution, each with those that must run before it."""
    order, writes = execution_order(function), write_order(function)
    found = {n: [*local_producers(n), *writes.predecessors(n)] for n in order}
    for earlier, later in pairwise(filter(_keeps_its_turn, order)):
        found[later].append(earlier)
    return {
        node: [other for other in dict.fromkeys(others) if other is not node]
        for node, others in found.items()
    }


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
