"""The frozen model of expressions, and of the patterns under `match`.

An expression is Python's `ast`, with further nodes for what names resolve to. An
`ast.Name` is left only for the variable of a lambda or a comprehension. `ast.walk` sees
every part. Trees are shared, so nothing may change one after the checks.

A pattern is read part by part, depth first. Within a node come its results, its members,
the variadic inputs that have one name, and then its operands. In that order, the first
mention of a name is a `Bind`, and each later one a `SameAs`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple, TypeAlias

from ._model_nodes import Enum, Field, Input, Named, Node, Result
from ._trees import walk

# The most operands that a commutative node may have, and still match in any order.
_MOST_REORDERED = 4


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
    """A builtin of Python's, which nothing in the dialect hides."""


@dataclass(frozen=True, eq=False)
class QualifiedHelper(Resolved):
    """A helper that generated code reaches through its module, to reserve no name."""

    name: str


@dataclass(frozen=True, eq=False)
class HelpersModule(Resolved):
    """The name `helpers`."""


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

    enum: Enum


@dataclass(frozen=True, eq=False)
class OwnField(Resolved):
    """An input, a member or a result of that node."""

    field: Field


@dataclass(frozen=True, eq=False)
class MemberOrImplied(OwnField):
    """A member of that node or, where it is None, what its `implied` gives."""


@dataclass(frozen=True, eq=False)
class OwnDim(Resolved):
    """A name that the shapes of that node's inputs bind: a size, or a tuple if `is_many`."""

    name: str
    is_many: bool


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
    """An entry of `where`. One that gives `variable` its value holds unless that is None.

    `owner` is the named pattern that it comes from.
    """

    text: str
    tree: ast.expr
    variable: Variable | None = None
    owner: str | None = None


@dataclass(frozen=True)
class Body:
    """A piece of graph to build: assignments, then the expression for its results."""

    assignments: tuple[Assignment, ...]
    result: ast.expr
    text: str

    def expressions(self) -> list[ast.expr]:
        return [*(assignment.value for assignment in self.assignments), self.result]


def callees_in(*trees: ast.expr) -> Iterator[Callee]:
    """The nodes that the expressions construct."""
    return (part.callee for part in walk(trees) if isinstance(part, Construct))


def variables_in(*trees: ast.expr) -> set[Variable]:
    """The variables that the expressions read."""
    return {part for part in walk(trees) if isinstance(part, Variable)}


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
    """A name that was bound earlier. With `is_optional`, both places may be omitted."""

    variable: Variable
    is_optional: bool = False


@dataclass(frozen=True)
class Omitted:
    """`None`: an optional input that the node lacks. `variable` is as in `Literal`."""

    variable: Variable | None = None


class Bounds(NamedTuple):
    """The range that `approx` allows. Each end is a number, or lists of them."""

    low: object
    high: object


@dataclass(frozen=True)
class Literal:
    """A constant that holds this number or these numbers, or any within `bounds`.

    If it is the argument of a named pattern, that knows it as `variable`.
    """

    value: object
    bounds: Bounds | None = None
    variable: Variable | None = None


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
        """Yields this node, and all below it."""
        yield self
        for slot in self.slots():
            if isinstance(slot.pattern, ResultOf):
                yield from slot.pattern.node.walk()

    def leaves(self) -> list[InputPattern | MemberPattern]:
        """The patterns of its own members and operands."""
        whole = [f.python_name for f in self.callee.node.inputs if f.variadic]
        return [
            *self.members.values(),
            *(self.inputs[name] for name in whole),
            *(slot.pattern for slot in self.slots()),
        ]

    def variables(self) -> list[Variable]:
        """The variables that this node and all below it bind."""
        patterns = (p for node in self.walk() for p in (*node.results, *node.leaves()))
        binders = (p for p in patterns if isinstance(p, Bind | Literal | Omitted))
        return [binder.variable for binder in binders if binder.variable]

    def repeats(self) -> Iterator[tuple[SameAs, list[Callee]]]:
        """Yields each name that was bound earlier, with the nodes from there up to this."""
        for pattern in self.leaves():
            if isinstance(pattern, SameAs):
                yield pattern, [self.callee]
            elif isinstance(pattern, ResultOf):
                for repeat, path in pattern.node.repeats():
                    yield repeat, [*path, self.callee]

    def shared(self) -> list[tuple[SameAs, list[Callee]]]:
        """The repeats of names that another part of the pattern binds."""
        own = self.variables()
        return [pair for pair in self.repeats() if pair[0].variable not in own]


@dataclass(frozen=True)
class Pattern:
    """A whole `match`. Each of `parts` after the root shares a value with an earlier one.

    `listed` are the results to replace. If there are none, all those of the root are.
    """

    parts: tuple[NodePattern, ...]
    listed: tuple[Variable, ...] = ()

    @property
    def root(self) -> NodePattern:
        return self.parts[0]

    def walk(self) -> Iterator[NodePattern]:
        """Yields every node, the root first."""
        for part in self.parts:
            yield from part.walk()

    def variables(self) -> list[Variable]:
        """The variables that it binds."""
        return [variable for part in self.parts for variable in part.variables()]

    def producers(self) -> dict[Variable, NodePattern]:
        """The node behind each variable that stands for a result."""
        pairs = ((result, node) for node in self.walk() for result in node.results)
        return {bind.variable: node for bind, node in pairs if isinstance(bind, Bind)}


def is_reordered(callee: Callee, slot_count: int) -> bool:
    """Whether the slots of a node match its operands in any order."""
    return "commutative" in callee.node.flags and 2 <= slot_count <= _MOST_REORDERED
