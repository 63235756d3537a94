"""Gathers the nodes that a target supports into groups."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._rewrite import outermost
from ..graph import Function, Module, Node, NodeValue, SaveNode, Type
from ..graph._internal import (
    depth_first,
    forget_declared,
    function_of,
    keep_type,
    kind_text,
    move_uses,
    operations,
    printable,
    relist,
    required_order,
    write_order,
)
from ._grouping import Predecessors, choose_groups
from ._outlining import Outline, Wrap, outline


def _counted(nodes: Iterable[Node]) -> str:
    counts = Counter(map(kind_text, nodes)).most_common()
    return ", ".join(f"{count} {kind}" for kind, count in counts)


@dataclass(frozen=True)
class PartitionReport:
    """What `partition` did.

    `groups` has the new nodes, in order. `left` has the nodes outside any group, by
    kind.
    """

    groups: list[Node]
    left: dict[Any, list[Node]]

    def __str__(self) -> str:
        lines = [
            f"{group.name}: {_counted(n for b in group.bodies for n in operations(b))}"
            for group in self.groups
        ]
        left = _counted(node for nodes in self.left.values() for node in nodes)
        return "\n".join(map(printable, [*lines, f"left: {left or 'nothing'}"]))


def _typed_in_order(nodes: Iterable[Node]) -> Iterator[Node]:
    """Each comes after those that its types are derived from."""
    for node in nodes:
        for body in node.bodies:
            yield from (*body.inputs, *_typed_in_order(body), *body.outputs)
        yield node


def _new_order(predecessors: Predecessors, outlines: Sequence[Outline]) -> list[Node]:
    """The old one, as far as the groups allow."""
    holders = {node: each.holder for each in outlines for node in each.nodes}
    edges: dict[Node, list[Node]] = defaultdict(list)
    for node, earlier in predecessors.items():
        unit = holders.get(node, node)
        edges[unit] += (holders.get(other, other) for other in earlier)
    return depth_first(edges, lambda unit: (e for e in edges[unit] if e is not unit))


def _put_in_place(function: Function, outlines: Sequence[Outline]) -> None:
    for each in outlines:
        each.holder.name = each.holder.name or each.body.name
        function.add(each.holder)
    for each in outlines:
        for old, new in zip(each.outputs, each.holder.results, strict=True):
            new.name = old.name
            move_uses(old, new, by_user=False)
        for node in reversed(each.nodes):
            function.erase(node)


def _known_types(
    function: Function, outlines: Sequence[Outline]
) -> dict[NodeValue, Type]:
    """For the values that there are, and for those that will stand for them."""
    types = {v: v.type for node in _typed_in_order(function) for v in node.results if v}
    for each in outlines:
        types |= {copy: old.type for old, copy in each.copies.items()}
        pairs = zip(each.holder.results, each.outputs, strict=True)
        types |= {result: old.type for result, old in pairs}
    return types


def _keep_types(
    function: Function, outlines: Sequence[Outline], types: Mapping[NodeValue, Type]
) -> None:
    """A border hides the sizes that a value holds, and with them some types.

    Those are kept as a pass's word, which unlike the caller's gives way to later edits.
    """
    holders = {each.holder for each in outlines}
    for each in outlines:
        for end in (*each.body.inputs, *each.body.outputs):
            forget_declared(end)
    for node in _typed_in_order(function):
        if node in holders:
            forget_declared(node)
        for value in node.results:
            if value in types:
                keep_type(value, types[value])


def partition(
    function: Function | Module, supports: Callable[[Node], bool], wrap: Wrap
) -> PartitionReport:
    """Gathers the nodes that `supports` accepts into as few groups as can be.

    Each group becomes a body, and `wrap(args, body)` gives a detached node that holds it,
    with one result for each of the body's outputs. A node takes its own bodies along;
    those of the nodes that are left are not entered. Raises GraphError, and changes
    nothing, if the graph has a cycle or `wrap` gives anything else.
    """
    function = function_of(function)
    predecessors = required_order(function)
    nodes = [node for node in predecessors if not isinstance(node, SaveNode)]
    supported = set(filter(supports, nodes))
    memory = write_order(outermost(function)).regions
    outlines = [
        outline(group, f"group{index}", wrap, memory)
        for index, group in enumerate(choose_groups(predecessors, supported))
    ]
    if outlines:
        types = _known_types(function, outlines)
        _put_in_place(function, outlines)
        relist(function, _new_order(predecessors, outlines))
        _keep_types(function, outlines, types)
    left = defaultdict(list)
    for node in nodes:
        if node not in supported:
            left[node.kind].append(node)
    return PartitionReport([each.holder for each in outlines], dict(left))
