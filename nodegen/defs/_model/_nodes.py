"""The frozen model of a checked dialect. This is what templates are given."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ._source import Position

FLAGS = (
    "side_effects",
    "data_parallel",
    "commutative",
    "random",
    "extra_results",
    "backend_specific",
)


@dataclass(frozen=True)
class Expression:
    """`text` as it was written, and `code` with its names resolved."""

    text: str
    code: str


@dataclass(frozen=True, kw_only=True)
class Named:
    """`name` is the name as defined, and `python_name` the one in generated code."""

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

    @property
    def may_be_none(self) -> bool:
        return self.optional or self.since is not None or self.until is not None


@dataclass(frozen=True, kw_only=True)
class Value(Field):
    variadic: bool = False
    type_var: str | None = None


@dataclass(frozen=True, kw_only=True)
class Input(Value):
    elem_kinds: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Member(Field):
    """`type` is a built-in type's name, an enum or a user's type."""

    type: str | Enum | UserType
    default: Any = None  # for an enum, the case
    setter: bool = False
    by_number: bool = False

    @property
    def may_be_none(self) -> bool:
        return self.optional or (self.default is None and super().may_be_none)

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.may_be_none

    @property
    def type_name(self) -> str:
        return self.type if isinstance(self.type, str) else self.type.name


@dataclass(frozen=True, kw_only=True)
class Result(Value):
    """`rule` is None if nothing computes the type."""

    rule: Expression | None = None
    needs_type: bool = False
    aliases: str | None = None

    @property
    def keyword(self) -> str:
        return self.python_name.rstrip("_") + ("_types" if self.variadic else "_type")


@dataclass(frozen=True, kw_only=True, eq=False)
class Node(Named):
    """The fields and flags include those of `base`; `methods` and `verify` do not."""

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
    side_effects: bool = False
    data_parallel: bool = False
    commutative: bool = False
    random: bool = False
    extra_results: bool = False
    backend_specific: bool = False
    serialize: bool = True
    fused_activation: bool = False
    gradient: bool = False
    role: str | None = None
    grad_of: Node | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        return (*self.inputs, *self.members, *self.results)

    @property
    def stem(self) -> str:
        """The class name without `Node`."""
        return self.python_name.removesuffix("Node") or self.python_name

    @property
    def mode(self) -> Enum | None:
        types = (member.type for member in self.members)
        return next((t for t in types if isinstance(t, Enum) and t.is_mode), None)

    def lineage(self) -> Iterator[Node]:
        """This node, then its bases from the nearest."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.base


@dataclass(frozen=True, kw_only=True)
class Declared(Named):
    """A hand-written class; `python_name` is its dotted path."""

    kind: str


class Code(NamedTuple):
    """The body of a generated function, and the node classes that it names."""

    lines: tuple[str, ...]
    classes: tuple[str, ...]
    parameters: tuple[str, ...] = ()


class Derivative(NamedTuple):
    """For one input field; `reads` are result fields. Without `code`, no gradient flows."""

    input: int
    code: Code | None
    reads: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Rule(Named):
    """`root` is the class of the pattern's last node, and `size` counts its nodes."""

    doc: str
    root: str
    parameter: str
    size: int
    code: Code


@dataclass(frozen=True)
class Rewrites:
    """The compiled notation. Expansions and derivatives go by node name."""

    expansions: Mapping[str, Code] = field(default_factory=dict)
    derivatives: Mapping[str, tuple[Derivative, ...]] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    gradients: Mapping[str, Code] = field(default_factory=dict)
    gradients_since: int = 1


@dataclass(frozen=True)
class Use:
    """Another dialect, with the import path of its package."""

    dialect: Dialect
    package: str
    folder: Path


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    """`nodes` are the concrete ones, Grad nodes included; `bases` the abstract ones.

    `imports` maps each name that expressions may use to the statements that bind it.
    """

    name: str
    domain: str
    version: int
    versions: Mapping[str, int]
    op_prefix: str
    standard: bool
    verification: str | None
    codec: str | None
    imports: Mapping[str, tuple[str, ...]]
    uses: tuple[Use, ...] = ()
    enums: tuple[Enum, ...] = ()
    types: tuple[UserType, ...] = ()
    bases: tuple[Node, ...] = ()
    nodes: tuple[Node, ...] = ()
    declared: tuple[Declared, ...] = ()
    rewrites: Rewrites = field(default_factory=Rewrites)

    @cached_property
    def modules(self) -> dict[str, list[Node]]:
        """The concrete nodes, by the module that holds their classes."""
        modules: dict[str, list[Node]] = {}
        for node in self.nodes:
            modules.setdefault(node.module, []).append(node)
        return dict(sorted(modules.items()))

    @cached_property
    def modes(self) -> list[Enum]:
        found = {n.mode.python_name: n.mode for n in self.bases + self.nodes if n.mode}
        return [found[name] for name in sorted(found)]
