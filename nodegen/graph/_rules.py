"""What compiled rules and expansions call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from ._layout import member_value
from ._node import Node
from ._partial import NotKnown
from ._value import NodeValue
from .helpers import constant_value

# For each way that a pattern matches: its nodes, root first, and the root's new results.
Matches: TypeAlias = Iterator[tuple[list[Node], object]]


class Attempt(Protocol):
    def miss(
        self, step: int, reason: str, subject: Node | NodeValue | None = None
    ) -> None:
        """Notes that the match failed its nth check. `subject` fills the `{}` in `reason`."""


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """`classes` are all that it names; `size` counts the nodes of its pattern."""

    name: str
    root: type[Node]
    match: Callable[[Any, Attempt], Matches]
    size: int
    classes: Sequence[type[Node]]

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


def results_of(node: Node) -> tuple[NodeValue, ...]:
    """The results, up to the last one that is present."""
    results = list(node._results)
    while results and results[-1] is None:
        results.pop()
    return tuple(results)


def _member(node: Node, python_name: str) -> tuple[Any, Any]:
    members = node.definition.members
    index = next(
        i for i, member in enumerate(members) if member.python_name == python_name
    )
    return members[index], member_value(node, index)


def member_is(node: Node, python_name: str, value: Any) -> bool:
    """Compares as `is_equal` does, so a float matches by its 32 bits."""
    member, actual = _member(node, python_name)
    try:
        expected = None if value is None else member.convert(value)
    except (TypeError, ValueError):
        return False
    if member.type in ("scalar", "scalars"):  # 1 and 1.0 are one number
        return bool(actual == expected)
    return bool(member.key(actual) == member.key(expected))


def has_default(node: Node, python_name: str) -> bool:
    return member_is(node, python_name, _member(node, python_name)[0].default)


def is_literal(value: NodeValue, data: Any) -> bool:
    """Whether `value` is a constant of the same shape as `data`, and equal in its dtype."""
    import numpy

    array, wanted = constant_value(value), numpy.asarray(data)
    if array is None or array.shape != wanted.shape:
        return False
    return bool(
        (
            array
            == (wanted if array.dtype.kind in "biuO" else wanted.astype(array.dtype))
        ).all()
    )


def holds(condition: Callable[[], object]) -> bool:
    """False if it depends on a type that is not known."""
    try:
        return bool(condition())
    except NotKnown:
        return False
