"""What compiled rules and expansions call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

from .._ir._node import Node
from .._ir._value import NodeValue
from .._typesystem._partial import NotKnown

Matches: TypeAlias = Iterator[tuple[list[Node], object]]
"""The ways in which a pattern matches: its nodes, root first, and the new results."""


T = TypeVar("T")


class Attempt(Protocol):
    """Receives a compiled rule's reports while the rule tries to match."""

    def miss(
        self, step: int, reason: str, subject: Node | NodeValue | None = None
    ) -> None:
        """Notes that the match failed its nth check. `subject` fills the `{}` in `reason`."""

    def omitted(self, variable: str, node: Node, implied: str | None) -> None:
        """Notes that a name is None, since `node` omits the field that it stands for.

        `implied` names the field if it is a member that has an implied value.
        """

    def orders(
        self, operands: Sequence[T], places: Sequence[int]
    ) -> Iterable[tuple[T, ...]]:
        """Yields each distinct choice of operands for `places`, followed by the others.

        The first choice leaves each operand at its own place.
        """

    def joint_orders(
        self, *choices: tuple[Sequence[T], Sequence[int]]
    ) -> Iterable[tuple[tuple[T, ...], ...]]:
        """Yields each combination of the `orders` of several nodes."""


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """A compiled rewrite rule.

    `classes` are the node classes that it names, and `size` counts the nodes of its
    pattern. `others` are its further alternatives, which go by this one's priority and
    group.
    """

    name: str
    root: type[Node]
    match: Callable[[Any, Attempt], Matches]
    size: int
    classes: Sequence[type[Node]]
    priority: int = 0
    group: str | None = None
    others: Sequence[Rule] = ()
    verify: bool = False

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


def results_of(node: Node) -> tuple[NodeValue, ...]:
    """Returns a node's results, up to the last one that is present."""
    results = list(node.results)
    while results and results[-1] is None:
        results.pop()
    return tuple(results)


def holds(condition: Callable[[], object]) -> bool:
    """Evaluates a condition, which is false if it depends on an unknown type."""
    try:
        return bool(condition())
    except NotKnown:
        return False


def if_known(compute: Callable[[], T]) -> T | None:
    """Returns what `compute` gives, or None if that depends on an unknown type."""
    try:
        return compute()
    except NotKnown:
        return None
