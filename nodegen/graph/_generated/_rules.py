"""What compiled rules and expansions call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

from .._ir._constants import constant_value
from .._ir._layout import member_value
from .._ir._node import Node
from .._ir._value import NodeValue
from .._schema._definition import MemberDef
from .._schema._members import COMPUTABLE
from .._typesystem._partial import NotKnown

# For each way that a pattern matches: its nodes, root first, and the root's new results.
Matches: TypeAlias = Iterator[tuple[list[Node], object]]


T = TypeVar("T")


class Attempt(Protocol):
    """What a compiled rule reports to."""

    def miss(
        self, step: int, reason: str, subject: Node | NodeValue | None = None
    ) -> None:
        """Notes that the match failed its nth check. `subject` fills the `{}` in `reason`."""

    def orders(
        self, operands: Sequence[T], places: Sequence[int]
    ) -> Iterable[tuple[T, ...]]:
        """Each distinct choice of operands for `places`, followed by the other operands.

        The first choice leaves each operand at its own place.
        """

    def joint_orders(
        self, *choices: tuple[Sequence[T], Sequence[int]]
    ) -> Iterable[tuple[tuple[T, ...], ...]]:
        """Each combination of the `orders` for several nodes."""


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """`classes` are all that it names; `size` counts the nodes of its pattern.

    `others` are its further alternatives, which go by this one's priority and group.
    """

    name: str
    root: type[Node]
    match: Callable[[Any, Attempt], Matches]
    size: int
    classes: Sequence[type[Node]]
    priority: int = 0
    group: str | None = None
    others: Sequence[Rule] = ()

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


def results_of(node: Node) -> tuple[NodeValue, ...]:
    """The results, up to the last one that is present."""
    results = list(node.results)
    while results and results[-1] is None:
        results.pop()
    return tuple(results)


def _member(node: Node, python_name: str) -> tuple[MemberDef, object]:
    members = node.definition.members
    index = next(
        i for i, member in enumerate(members) if member.python_name == python_name
    )
    return members[index], member_value(node, index)


def member_is(node: Node, python_name: str, value: object) -> bool:
    """Compares as `is_equal` does, so a float matches by its 32 bits."""
    member, actual = _member(node, python_name)
    try:
        expected = None if value is None else member.convert(value)
    except (TypeError, ValueError):
        return False
    # 1 and 1.0 are one number.
    if member.type in COMPUTABLE:
        return bool(actual == expected)
    return bool(member.key(actual) == member.key(expected))


def has_default(node: Node, python_name: str) -> bool:
    """Whether a member is at its default."""
    return member_is(node, python_name, _member(node, python_name)[0].default)


def is_literal(value: NodeValue, data: object) -> bool:
    """Whether `value` is a constant of the same shape as `data`, and equal in its dtype."""
    import numpy

    array, wanted = constant_value(value), numpy.asarray(data)
    if array is None or array.shape != wanted.shape:
        return False
    if array.dtype.kind not in "biuO":
        wanted = wanted.astype(array.dtype)
    return bool((array == wanted).all())


def holds(condition: Callable[[], object]) -> bool:
    """False if it depends on a type that is not known."""
    try:
        return bool(condition())
    except NotKnown:
        return False
