"""Adds the detached nodes that a rule, an expansion or a derivative has built."""

from __future__ import annotations

from collections.abc import Sequence

from ..graph import Function, Module, Node
from ..graph._internal import (
    Literal,
    default_name,
    home,
    metadata_of,
    substitute,
)
from ._built import Values, new_nodes
from ._literals import Literals
from ._replacement import Replacement


def merge_metadata(target: Node, source: Node) -> None:
    """What `target` says stands; `source` fills in the rest."""
    if metadata_of(source):
        target.metadata.update(source.metadata | target.metadata)


def _hand_over_notes(change: Replacement) -> None:
    predicate = change.root.predicate
    for source in change.matched:
        if source._extra is None or not (metadata_of(source) or source.predicate):
            continue
        for node in change.nodes:
            merge_metadata(node, source)
            if predicate is not None:
                node.predicate = predicate


class Splicer:
    """With `generic`, literals are cast in the graph, so it serves every element kind."""

    def __init__(self, module: Module, generic: bool = False) -> None:
        self.module = module
        self.literals = Literals(module, generic)

    def settle(
        self,
        values: Values,
        likes: Values,
        source: Node | None,
        first: Sequence[Node] = (),
    ) -> tuple[Values, list[Node]]:
        """Resolves the literals. Gives the values, and the nodes to add for them.

        A value that is itself a literal takes its element kind from its like. The nodes
        in `first` are added in that order, whether or not the values need them.
        """
        settled = list(values)
        for index, (value, like) in enumerate(zip(values, likes, strict=True)):
            if value is not None and isinstance(value.node, Literal):
                settled[index] = self.literals.like(value.node, like, source)
        nodes = new_nodes(settled, first)
        if not any(isinstance(node, Literal) for node in nodes):
            return settled, nodes
        for node in nodes:
            if not isinstance(node, Literal):
                self.literals.resolve_inputs(node)
        return settled, new_nodes(settled, first)

    def settled(self, change: Replacement, first: Sequence[Node] = ()) -> Replacement:
        """`change`, with its literals resolved."""
        root, count = change.root, len(change.values)
        likes = (*root._results, *[None] * count)[:count]
        values, nodes = self.settle(change.values, likes, root, first)
        return Replacement(change.matched, values, nodes)

    def add(
        self,
        nodes: Sequence[Node],
        function: Function,
        prefix: str,
        before: Node | None = None,
    ) -> None:
        """The name of a node that has none starts with `prefix`."""
        for node in nodes:
            if not node._name:
                node.name = f"{prefix}_{default_name(node)}"
            function.add(node, before)

    def replace(self, change: Replacement) -> None:
        """Puts the new nodes in the place of the root, whose names pass to them."""
        root, values = change.root, change.values
        function, name, added = home(root), root._name, set(change.nodes)
        self.add(change.nodes, function, name, before=root)
        _hand_over_notes(change)
        for old, new in change.pairs:
            if new.node in added and old._name and not new._name:
                new.name = old._name
            substitute(old, new, adopts=new.node in added)
        function.erase(root)
        if values and values[0] is not None and values[0].node in added:
            values[0].node.name = name
