"""Gathers the nodes that a target supports into groups.

It chooses the groups, copies each into a body that the caller wraps in a node, and only
then puts those nodes in place, so that a refusal changes nothing.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._collections import unique_name
from .._rewrite import outermost
from .._wording import printable
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    Placeholder,
    SaveNode,
    Type,
)
from ..graph._internal import (
    Regions,
    check_addable,
    copy_nodes,
    depth_first,
    forget_declared,
    function_of,
    has_changed,
    keep_type,
    kind_text,
    relist,
    renew_snapshot,
    substitute,
    write_order,
)
from ..graph.helpers import is_constant
from ..graph.queries import (
    home,
    operands,
    operations,
    read_outside,
    required_order,
    written_values,
)

Predecessors = Mapping[Node, Sequence[Node]]


Wrap = Callable[[list[NodeValue], Function], Node]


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
    groups = [
        _copy_group(members, f"group{index}", wrap, memory)
        for index, members in enumerate(_choose_groups(predecessors, supported))
    ]
    if groups:
        types = _known_types(function, groups)
        edited = _edited_nodes(function, groups)
        _put_in_place(function, groups)
        relist(function, _new_order(predecessors, groups))
        _keep_types(function, groups, types, edited)
    left = defaultdict(list)
    for node in nodes:
        if node not in supported:
            left[node.kind].append(node)
    return PartitionReport([group.holder for group in groups], dict(left))


def _choose_groups(
    predecessors: Predecessors, supported: Container[Node]
) -> list[list[Node]]:
    """Chooses the fewest groups of supported nodes that can run one after the other.

    Each node gets a stage. Odd stages are groups; even ones hold the nodes between them. A
    node takes the earliest stage that it can, so each group waits for a node that waits
    for the group before it, and no two could be one. `predecessors` lists the nodes in a
    valid order, which each group keeps.
    """
    stages = _earliest_stages(predecessors, supported)
    _delay_constants(stages, predecessors)
    groups = defaultdict(list)
    for node, stage in stages.items():
        if node in supported:
            groups[stage].append(node)
    return [groups[stage] for stage in sorted(groups)]


def _earliest_stages(
    predecessors: Predecessors, supported: Container[Node]
) -> dict[Node, int]:
    stages: dict[Node, int] = {}
    for node, earlier in predecessors.items():
        stage = max((stages[other] for other in earlier), default=0)
        is_group = stage % 2 == 1
        stages[node] = stage if is_group == (node in supported) else stage + 1
    return stages


def _made_of_constants(nodes: Predecessors) -> set[Node]:
    found: set[Node] = set()
    for node in nodes:
        if all(value.node in found or is_constant(value) for value in operands(node)):
            found.add(node)
    return found


def _delay_constants(stages: dict[Node, int], predecessors: Predecessors) -> None:
    """Moves what prepares a weight to its first reader, so that it crosses no border."""
    movable = _made_of_constants(predecessors)
    needed_at: dict[Node, int] = {}
    for node in reversed(stages):
        if node in movable and node in needed_at:
            latest = needed_at[node]
            stages[node] = latest - (latest - stages[node]) % 2
        for other in predecessors[node]:
            needed_at[other] = min(stages[node], needed_at.get(other, stages[node]))


class _Group(NamedTuple):
    """A group's copy in a body. The results of the detached `holder` will replace `outputs`."""

    nodes: Sequence[Node]
    holder: Node
    body: Function
    outputs: list[NodeValue]
    copies: dict[NodeValue, NodeValue]


def _copy_group(
    nodes: Sequence[Node], name: str, wrap: Wrap, memory: Regions
) -> _Group:
    """Copies nodes into a body, and has `wrap` hold it. `memory` is all that is written to."""
    function, outputs = home(nodes[0]), read_outside(nodes)
    args = _arguments(nodes, outputs, memory)
    if not args and not outputs:
        # Nothing needs these nodes, but ONNX cannot hold a node without any edge.
        outputs = list(filter(None, nodes[-1].results))
    body = function.module.create_body(name)
    copies = {
        value: body.create_input(name, value.type).result
        for value, name in zip(args, _unique_names(args), strict=True)
    }
    copy_nodes(nodes, body, copies)
    for value, name in zip(outputs, _unique_names(outputs), strict=True):
        output = Placeholder(name, value.type)
        body.add(SaveNode(copies[value], output, name=f"{name}_save"))
    holder = _checked_holder(wrap(list(args), body), body, function)
    return _Group(nodes, holder, body, outputs, copies)


def _arguments(
    nodes: Sequence[Node], outputs: Sequence[NodeValue], memory: Regions
) -> list[NodeValue]:
    """Returns the values that become parameters. The body reads any other where it is.

    A parameter would hide that a value is constant. It would also hide, from the nodes
    around, a write to the value or a view of it.
    """
    inside = set(nodes)
    written = (value for node in nodes for value in written_values(node))
    shared = set(memory.of_all([*written, *outputs]))
    read = dict.fromkeys(value for node in nodes for value in operands(node))
    return [
        value
        for value in read
        if value.node not in inside
        and not is_constant(value)
        and memory.of(value) not in shared
    ]


def _unique_names(values: Sequence[NodeValue]) -> list[str]:
    names: dict[str, None] = {}
    counters: dict[str, int] = {}
    for value in values:
        names[unique_name(value.name, names, counters)] = None
    return list(names)


def _checked_holder(holder: object, body: Function, function: Function) -> Node:
    if not isinstance(holder, Node) or body not in holder.bodies:
        raise GraphError(f"`wrap` must give a node that holds the body, not {holder!r}")
    if holder.function is not None:
        raise GraphError(f"`wrap` must not add {holder._label} to a function")
    count = len(body.outputs)
    if len(holder.results) != count or None in holder.results:
        raise GraphError(
            f"`wrap` gave {holder._label} with {len(holder.results)} results, "
            f"but its body has {count} outputs"
        )
    check_addable(holder, function)
    return holder


def _typed_in_order(nodes: Iterable[Node]) -> Iterator[Node]:
    """Yields each node, in bodies too, after those that its types are derived from."""
    for node in nodes:
        for body in node.bodies:
            yield from (*body.inputs, *_typed_in_order(body), *body.outputs)
        yield node


def _new_order(predecessors: Predecessors, groups: Sequence[_Group]) -> list[Node]:
    """Returns the nodes in their old order, as far as the groups allow."""
    holders = {node: group.holder for group in groups for node in group.nodes}
    edges: dict[Node, list[Node]] = defaultdict(list)
    for node, earlier in predecessors.items():
        unit = holders.get(node, node)
        edges[unit] += (holders.get(other, other) for other in earlier)
    return depth_first(edges, lambda unit: (e for e in edges[unit] if e is not unit))


def _put_in_place(function: Function, groups: Sequence[_Group]) -> None:
    for group in groups:
        group.holder.name = group.holder.name or group.body.name
        function.add(group.holder)
    for group in groups:
        for old, new in zip(group.outputs, group.holder.results, strict=True):
            new.name = old.name
            substitute(old, new)
        for node in reversed(group.nodes):
            function.erase(node)


def _known_types(function: Function, groups: Sequence[_Group]) -> dict[NodeValue, Type]:
    """Returns the types of the present values, and of those that will stand for them."""
    types = {v: v.type for node in _typed_in_order(function) for v in node.results if v}
    for group in groups:
        types |= {copy: old.type for old, copy in group.copies.items()}
        pairs = zip(group.holder.results, group.outputs, strict=True)
        types |= {result: old.type for result, old in pairs}
    return types


def _edited_nodes(function: Function, groups: Sequence[_Group]) -> set[Node]:
    """Returns the nodes whose declared types are already outdated, with their copies."""
    edited = {node for node in _typed_in_order(function) if has_changed(node)}
    for group in groups:
        edited |= {new.node for old, new in group.copies.items() if old.node in edited}
    return edited


def _keep_types(
    function: Function,
    groups: Sequence[_Group],
    types: Mapping[NodeValue, Type],
    edited: set[Node],
) -> None:
    """Keeps the types that a border would hide, with the sizes that a value holds.

    Unlike a type that the user sets, these give way to later edits.
    """
    holders = {group.holder for group in groups}
    for group in groups:
        for end in (*group.body.inputs, *group.body.outputs):
            forget_declared(end)
    for node in _typed_in_order(function):
        if node in holders:
            forget_declared(node)
        elif node not in edited:
            renew_snapshot(node)
        for value in node.results:
            if value in types:
                keep_type(value, types[value])
