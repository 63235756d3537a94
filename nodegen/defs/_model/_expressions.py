"""Checked expressions: Python's `ast`, with further nodes for what names resolve to.

An `ast.Name` is left only for the variable of a lambda or a comprehension. `ast.walk`
sees every part. Trees are shared, so nothing may change one after the checks.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

from ._nodes import Enum, Field, Named, Node, Result


class Callee(NamedTuple):
    """A node that the notation names. `qualifier` is None for the dialect's own."""

    node: Node
    qualifier: str | None


@dataclass(frozen=True, eq=False)
class Resolved(ast.expr):
    """The base of the nodes that Python's `ast` lacks. They compare by identity."""

    def __reduce__(self) -> tuple[type[Resolved], tuple[object, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True, eq=False)
class Global(Resolved):
    """A builtin, a helper, an import or a dialect, by the name that was written."""

    name: str


@dataclass(frozen=True, eq=False)
class Builtin(Global):
    """One of Python's, which nothing in the dialect hides."""


@dataclass(frozen=True, eq=False)
class QualifiedHelper(Resolved):
    """A helper that generated code reaches through its module, to reserve no name."""

    name: str


@dataclass(frozen=True, eq=False)
class HelpersModule(Resolved):
    """`helpers`."""


@dataclass(frozen=True, eq=False)
class EnumClass(Resolved):
    """One of the dialect's enums."""

    enum: Enum


@dataclass(frozen=True, eq=False)
class OwnNode(Resolved):
    """`self`: the node whose definition holds the expression."""

    node: Node


@dataclass(frozen=True, eq=False)
class OwnMode(Resolved):
    """`Mode`: that node's nested enum."""


@dataclass(frozen=True, eq=False)
class OwnField(Resolved):
    """An input, a member or a result of that node."""

    field: Field


@dataclass(frozen=True, eq=False)
class MemberOrImplied(OwnField):
    """A member of that node or, where it is None, what its `implied` gives."""


@dataclass(frozen=True, eq=False)
class Variable(Resolved):
    """One binding of a name. Every use of it is this same object.

    It holds one value of the graph if `is_value`, or what `field` holds, or else
    something that is only known when the code runs.
    """

    name: str
    is_value: bool = False
    field: Field | None = None


@dataclass(frozen=True, eq=False)
class EnumCase(Resolved):
    """A case that was given by its name, for a member of `callee`."""

    callee: Callee
    enum: Enum
    case: Named


@dataclass(frozen=True, eq=False)
class KindCase(Resolved):
    """An element kind that was given by its name."""

    name: str


@dataclass(frozen=True, eq=False)
class AsOperand(Resolved):
    """An operand that may be plain data, which then becomes a literal."""

    _fields = ("value",)

    value: ast.expr


@dataclass(frozen=True, eq=False)
class OpenType(Resolved):
    """An unknown type that makes `result` exist: `count` times, if it is variadic."""

    result: Result
    count: int = 1


@dataclass(frozen=True, eq=False)
class Construct(Resolved):
    """A new, detached node. `operands` has one entry for each input field that is given.

    `keywords` are members and result types, by their names in the constructor.
    """

    _fields = ("parts",)

    callee: Callee
    operands: tuple[ast.expr, ...]
    keywords: Mapping[str, ast.expr]

    @property
    def parts(self) -> list[ast.expr]:
        return [*self.operands, *self.keywords.values()]


@dataclass(frozen=True)
class Assignment:
    """`a = value`, or `a, b = value` if `is_unpacked`. A node assigns its results."""

    targets: tuple[Variable, ...]
    value: ast.expr
    is_unpacked: bool


@dataclass(frozen=True)
class Condition:
    """An entry of `where`. One that gives `variable` its value holds unless that is None."""

    text: str
    tree: ast.expr
    variable: Variable | None = None


@dataclass(frozen=True)
class Body:
    """A piece of graph to build: assignments, then the expression for its results."""

    assignments: tuple[Assignment, ...]
    result: ast.expr

    def expressions(self) -> list[ast.expr]:
        return [*(assignment.value for assignment in self.assignments), self.result]


def callees_in(*trees: ast.expr) -> Iterator[Callee]:
    """The nodes that the expressions construct."""
    for tree in trees:
        for part in ast.walk(tree):
            if isinstance(part, Construct):
                yield part.callee


def variables_in(*trees: ast.expr) -> set[Variable]:
    """The variables that the expressions read."""
    parts = (part for tree in trees for part in ast.walk(tree))
    return {part for part in parts if isinstance(part, Variable)}
