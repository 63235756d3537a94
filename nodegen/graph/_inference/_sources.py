"""Which values a node's types are derived from, and the reverse."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from .._ir._node import Node
from .._ir._storage import Placeholder, SaveNode
from .._ir._value import NodeValue, use_slots


def subject_of(node: Node) -> Node:
    """The node whose operands and members decide the types of `node`.

    That is the node itself, the save of an output, or the owner of a parameter.
    """
    function = node._function
    if type(node) is not Placeholder or function is None:
        return node
    if node._table is function._locals:
        return function._owner or node
    for user, index in use_slots(node.result):
        if user._is_output_slot(index):
            return user
    return node


def operands_of(subject: Node) -> Sequence[NodeValue | None]:
    """Those that types can depend on. A save's own output is not among them."""
    if isinstance(subject, SaveNode):
        return subject._inputs[:1]
    return subject._inputs


def body_outputs(node: Node) -> list[NodeValue]:
    """The outputs of all the node's bodies."""
    return [save.output for body in node.bodies for save in body._saves]


def sources(node: Node) -> list[Node]:
    """The nodes whose types must be derived first."""
    operands = operands_of(subject_of(node)) if node._is_storage else node._inputs
    found = [value.node for value in operands if value is not None]
    if node._extra is not None and node._extra.bodies:
        found += [value.node for value in body_outputs(node)]
    return found


def followers(subject: Node) -> list[Node]:
    """The nodes whose subject this is."""
    if isinstance(subject, SaveNode):
        return [subject.placeholder]
    return [subject, *(p for body in subject.bodies for p in body._declared)]


def siblings(node: Node) -> list[Node]:
    """For a parameter, the others of its body. All rest on the same operands."""
    body = node._function
    if body is None or not node._is_storage or subject_of(node) is not body._owner:
        return []
    return [parameter for parameter in body._declared if parameter is not node]


def resting_on_bodies(node: Node) -> list[Node]:
    """The nodes whose types rest on all that is in a body in which `node` lies.

    What was declared of its parameters does, and so does the expansion of its owner.
    """
    found: list[Node] = []
    for inner in node._enclosing():
        body = inner._function
        if body is not None and body._owner is not None:
            found += body._declared
            if body._owner.definition.expands:
                found.append(body._owner)
    return found


def dependents(node: Node) -> list[Node]:
    """The nodes whose types may rest directly on those of `node`."""
    found = []
    for value in filter(None, node._results):
        for user, index in use_slots(value):
            if not user._is_output_slot(index):
                found += followers(user)
                if user._function is not node._function:
                    found += resting_on_bodies(user)
            elif user._function is not None and user._function._owner is not None:
                found.append(user._function._owner)
    return found


def sources_first(
    roots: Sequence[Node],
    sources: Callable[[Node], list[Node]],
    is_ready: Callable[[Node], bool],
    break_cycle: Callable[[Node], None],
) -> Iterator[Node]:
    """`roots` and all they need that is not ready. The caller makes each ready in its turn.

    `break_cycle` must make ready a node that turns out to need itself.
    """
    stack = [(root, False) for root in reversed(roots)]
    path: set[Node] = set()
    while stack:
        node, has_sources = stack.pop()
        if has_sources:
            path.remove(node)
        if is_ready(node):
            continue
        if has_sources:
            yield node
        elif node in path:
            break_cycle(node)
        else:
            missing = [(other, False) for other in sources(node) if not is_ready(other)]
            if missing:
                path.add(node)
                stack.append((node, True))
                stack += missing
            else:
                yield node
