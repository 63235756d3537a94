"""The checked tree of a rule's `match`.

It is read from the root, depth first. Within a node come its results, its members, the
variadic inputs that have one name, and then its operands. In that order, the first
mention of a name is a `Bind`, and each later one a `SameAs`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ._expressions import Callee, Variable
from ._nodes import Input

# The most operands that a commutative node may have, and still match in any order.
MOST_REORDERED = 4


@dataclass(frozen=True)
class Wildcard:
    """`_`: anything, even an omitted input."""


@dataclass(frozen=True)
class Bind:
    """A new name for what is there. An operand must be present.

    With `is_optional` it may be omitted, and an omitted member gives its implied value.
    """

    variable: Variable
    is_optional: bool = False


@dataclass(frozen=True)
class SameAs:
    """What an earlier name stands for. With `is_optional`, both may be omitted."""

    variable: Variable
    is_optional: bool = False


@dataclass(frozen=True)
class Omitted:
    """`None`: an optional input that the node lacks."""


class Bounds(NamedTuple):
    """What `approx` allows. Each is a number, or lists of the value's shape."""

    low: object
    high: object


@dataclass(frozen=True)
class Literal:
    """A constant that holds this number or these numbers, or any within `bounds`."""

    value: object
    bounds: Bounds | None = None


@dataclass(frozen=True)
class ResultOf:
    """The result at `index` of a node that matches."""

    node: NodePattern
    index: int


@dataclass(frozen=True)
class Items:
    """A variadic input with exactly these operands."""

    items: tuple[OperandPattern, ...]


@dataclass(frozen=True)
class Unlisted:
    """An input after the last one written: omitted, unless the pattern is open."""


@dataclass(frozen=True)
class Default:
    """A member that is not written, and so must mean what it would if it were omitted."""


@dataclass(frozen=True)
class EqualTo:
    """A member that has or implies this value, or one within `bounds`.

    The value may read any name of the pattern, even a later one.
    """

    value: ast.expr
    text: str
    bounds: Bounds | None = None


OperandPattern: TypeAlias = Wildcard | Bind | SameAs | Omitted | Literal | ResultOf
# A variadic input has `Items`, or else a wildcard or a name for all of its operands.
InputPattern: TypeAlias = OperandPattern | Items | Unlisted
MemberPattern: TypeAlias = Wildcard | Bind | Default | EqualTo


def may_be_omitted(field: Input) -> bool:
    """Whether one operand of the field may be None."""
    if field.variadic:
        return field.optional
    return field.may_be_none


class Slot(NamedTuple):
    """One operand that has a pattern. `item` is its place in a variadic field."""

    field: Input
    item: int | None
    pattern: OperandPattern

    @property
    def may_be_none(self) -> bool:
        return may_be_omitted(self.field)


@dataclass(frozen=True, eq=False)
class NodePattern:
    """A node of one class. `inputs` and `members` have every field, by its Python name.

    `results` are those that were assigned to names. An open pattern ends in `...`.
    """

    callee: Callee
    results: tuple[Bind | Wildcard, ...]
    inputs: Mapping[str, InputPattern]
    members: Mapping[str, MemberPattern]
    is_open: bool

    def slots(self) -> list[Slot]:
        """The operands that have a pattern of their own, in order."""
        slots = []
        for field in self.callee.node.inputs:
            pattern = self.inputs[field.python_name]
            if isinstance(pattern, Items):
                slots += [Slot(field, i, item) for i, item in enumerate(pattern.items)]
            elif not (field.variadic or isinstance(pattern, Unlisted)):
                slots.append(Slot(field, None, pattern))
        return slots

    def walk(self) -> Iterator[NodePattern]:
        """This node, and all below it."""
        yield self
        for slot in self.slots():
            if isinstance(slot.pattern, ResultOf):
                yield from slot.pattern.node.walk()


def is_reordered(callee: Callee, slot_count: int) -> bool:
    """Whether the slots of a node match its operands in any order."""
    return "commutative" in callee.node.flags and 2 <= slot_count <= MOST_REORDERED
