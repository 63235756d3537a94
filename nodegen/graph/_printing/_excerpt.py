"""The part of a function around one node, and the edges that leave it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from .._ir._access import home
from .._ir._bodies import operands
from .._ir._function import Function
from .._ir._node import Node
from .._ir._storage import SaveNode
from .._ir._value import NodeValue, use_slots
from ._labels import kind_text

_MOST_KINDS = 3
# A node with more clipped operands has them counted, not named.
MOST_CLIPPED = 4


def contents(body: Function) -> list[Node]:
    """Its own storage, then its nodes."""
    return [*body._locals.in_order(), *body]


def with_bodies(nodes: Iterable[Node]) -> Iterator[Node]:
    """Each node, and after it all that its bodies hold."""
    for node in nodes:
        yield node
        for body in node.bodies:
            yield from with_bodies(contents(body))


def kinds_text(nodes: Iterable[Node]) -> str:
    """Counts them by kind, in a few words however many they are."""
    kinds = Counter(
        "output" if isinstance(n, SaveNode) else kind_text(n) for n in nodes
    )
    if kinds.total() == 1:
        return next(iter(kinds))
    common = kinds.most_common(_MOST_KINDS)
    parts = [f"{count} {kind}" for kind, count in common]
    if rest := kinds.total() - sum(count for _, count in common):
        parts.append(f"{rest} more")
    return ", ".join(parts)


class Excerpt:
    """The `nodes` within `depth` edges upstream or downstream of `centre`, in its function.

    A node counts as reading what its bodies read, and is shown with them.
    """

    def __init__(self, centre: Node, depth: int) -> None:
        self.centre = centre
        self.function = home(centre)
        near = self._reach(self._producers, depth) | self._reach(self._users, depth)
        self.nodes = [node for node in self.function if node in near]
        self._shown = set(with_bodies(self.nodes))

    def _reach(self, step: Callable[[Node], Iterable[Node]], depth: int) -> set[Node]:
        near, front = {self.centre}, {self.centre}
        for _ in range(min(depth, len(self.function))):
            beside = {other for node in front for other in step(node)}
            front = {node for node in beside if node in self.function} - near
            near |= front
        return near

    def _producers(self, node: Node) -> Iterator[Node]:
        return (value.node for value in operands(node))

    def _users(self, node: Node) -> Iterator[Node]:
        return (outer for user in node.users for outer in user._enclosing())

    def clipped_operands(self, node: Node) -> list[NodeValue]:
        """What `node` itself reads from nodes that are left out, each once."""
        values = dict.fromkeys(value for _, value in node._slots())
        return [v for v in values if not (v.node._is_storage or v.node in self._shown)]

    def clipped_users(self, value: NodeValue) -> list[Node]:
        """The nodes that read `value` and are left out, each once."""
        users = dict.fromkeys(user for user, _ in use_slots(value))
        return [user for user in users if user not in self._shown]

    @property
    def place(self) -> str | None:
        """Which body it lies in, if any."""
        owner = self.function.owner
        if owner is None:
            return None
        return f"in {self.function.name}, a body of {owner._label}"
