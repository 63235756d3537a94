"""The frozen model of checked nodes and their types. Templates are given these."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from .._spec import FLAGS, MEMBER_ROWS, NO_ANNOTATIONS, Annotations, ElemKind
from ._source import Position

# What a definition can write as an item, and generated code can spell.
PlainItem: TypeAlias = bool | int | float | str | bytes


@dataclass(frozen=True)
class Expression:
    """An expression: its `text` as written, and its `tree` with the names resolved."""

    text: str
    tree: ast.expr = field(compare=False)


@dataclass(frozen=True, kw_only=True)
class Named:
    """A definition, with its `name` as written and its name in generated code."""

    name: str
    python_name: str
    position: Position = field(compare=False)


@dataclass(frozen=True, kw_only=True)
class Enum(Named):
    cases: tuple[Named, ...]
    is_mode: bool = False


@dataclass(frozen=True, kw_only=True)
class UserType(Named):
    python: str
    functions: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Field(Named):
    doc: str = ""
    optional: bool = False
    since: int | None = None
    until: int | None = None
    annotations: Annotations = field(default=NO_ANNOTATIONS, compare=False)

    @property
    def may_be_none(self) -> bool:
        return self.optional or self.since is not None or self.until is not None


@dataclass(frozen=True, kw_only=True)
class Value(Field):
    variadic: bool = False
    type_var: str | None = None


@dataclass(frozen=True)
class ShapeItem:
    """One item of an input's `shape`. It stands for any number of dims if `is_many`.

    `size` is a number, a name that it binds, an expression, or None for any size.
    """

    size: int | str | Expression | None
    is_many: bool = False

    def __str__(self) -> str:
        if self.size is None:
            return "..." if self.is_many else "_"
        text = self.size.text if isinstance(self.size, Expression) else str(self.size)
        return f"{text}..." if self.is_many else text


@dataclass(frozen=True, kw_only=True)
class Input(Value):
    """A value that a node reads. `shape` is None if any will do."""

    elem_kinds: tuple[str, ...] = ()
    shape: tuple[ShapeItem, ...] | None = None

    @property
    def shape_text(self) -> str:
        return f"[{', '.join(map(str, self.shape or ()))}]"


@dataclass(frozen=True, kw_only=True)
class Member(Field):
    """A node's setting, whose `type` is a built-in type's name, an enum or a user's type.

    `default` is plain data, or for an enum its case.
    """

    type: str | Enum | UserType
    default: Any = None
    setter: bool = False
    by_number: bool = False
    implied: Expression | None = None
    parameters: Expression | None = None

    @property
    def may_be_none(self) -> bool:
        return self.optional or (self.default is None and super().may_be_none)

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.may_be_none

    @property
    def type_name(self) -> str:
        if isinstance(self.type, str):
            return self.type
        return self.type.name


@dataclass(frozen=True, kw_only=True)
class Result(Value):
    """A node's result. `rule` is the key `type`, or None if no type is computed."""

    rule: Expression | None = None
    infer: Expression | None = None
    content: Expression | None = None
    needs_type: bool = False
    aliases: str | None = None

    @property
    def keyword(self) -> str:
        """The constructor's parameter for the type."""
        suffix = "_types" if self.variadic else "_type"
        return self.python_name.rstrip("_") + suffix


@dataclass(frozen=True, kw_only=True, eq=False)
class Node(Named):
    """A checked node. `flags` has the names of the flags that are set.

    Its fields, flags and annotations include those of `base`; `methods` and `verify` do not.
    """

    kind: str
    module: str
    op: str = ""
    domain: str = ""
    since: int | None = None
    until: int | None = None
    doc: str = ""
    base: Node | None = None
    inputs: tuple[Input, ...] = ()
    members: tuple[Member, ...] = ()
    results: tuple[Result, ...] = ()
    overwrites: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    verify: tuple[Expression, ...] = ()
    abstract: bool = False
    flags: frozenset[str] = frozenset()
    serialize: bool = True
    fused_activation: bool = False
    gradient: bool = False
    kernels: Mapping[str, str | bool] = field(default_factory=dict)
    role: str | None = None
    grad_of: Node | None = None
    annotations: Annotations = NO_ANNOTATIONS

    # Hidden from type checkers, which would take any misspelt name for a flag.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> bool:
            """Templates read each flag by its name."""
            if name not in FLAGS:
                raise AttributeError(f"a node has no attribute '{name}'")
            return name in self.flags

    @property
    def extra_results(self) -> bool:
        return "extra_results" in self.flags

    @property
    def fields(self) -> tuple[Field, ...]:
        return (*self.inputs, *self.members, *self.results)

    @property
    def dims(self) -> dict[str, ShapeItem]:
        """The names that the inputs' shapes bind, each with an item that binds it."""
        items = (item for field in self.inputs for item in field.shape or ())
        return {item.size: item for item in items if isinstance(item.size, str)}

    @property
    def least_inputs(self) -> int:
        """How many input fields a call must give: up to the last required one."""
        required = [
            n for n, field in enumerate(self.inputs, 1) if not field.may_be_none
        ]
        return max(required, default=0)

    @property
    def stem(self) -> str:
        """The class name without `Node`."""
        return self.python_name.removesuffix("Node") or self.python_name

    @property
    def mode(self) -> Enum | None:
        types = (member.type for member in self.members)
        return next((t for t in types if isinstance(t, Enum) and t.is_mode), None)

    def lineage(self) -> Iterator[Node]:
        """Yields this node, then its bases from the nearest."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.base


@dataclass(frozen=True, kw_only=True)
class Declared(Named):
    """A hand-written class; `python_name` is its dotted path."""

    kind: str


def item_type(type: str) -> str:
    """The type of one item of a list type. Any other type is its own item."""
    if not MEMBER_ROWS[type].is_list:
        return type
    wanted = MEMBER_ROWS[type]._replace(is_list=False)
    return next((name for name, row in MEMBER_ROWS.items() if row == wanted), type)


def plain_item(type: str, value: object) -> PlainItem:
    """Converts one item of a member for the model. An element kind is its name.

    Raises ValueError if `value` is no such item, or if a definition cannot write one.
    """
    row = MEMBER_ROWS[type]
    if row.item == "ElemKind":
        return str(ElemKind(getattr(value, "value", value)).value)
    if row.convert is None:
        raise ValueError(type)
    try:
        converted = row.convert(value)
    except (TypeError, OverflowError) as error:
        raise ValueError(value) from error
    # The repr of a subclass, such as an enum's case, may not be a literal.
    match converted:
        case bool():
            return converted
        case int():
            return int(converted)
        case float():
            return float(converted)
        case str():
            return str(converted)
        case bytes():
            return bytes(converted)
    raise ValueError(value)
