"""The frozen model of a checked dialect, with its rewrites, references and examples."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from .._spec import NO_ANNOTATIONS, Annotations
from ._model_nodes import Declared, Enum, Named, Node, UserType
from ._model_notation import Body, Condition, EqualTo, Pattern, Variable
from ._names import field_name
from ._source import Position, Source

# Scalars stay text, to be read once the field's type is known.
Plain: TypeAlias = "str | list[Plain] | dict[str, Plain] | None"

# The keys of a tolerance.
TOLERANT = ("values", "derivative", "absolute")


class Example(NamedTuple):
    """A partial instance. Fields go by their Python names."""

    position: Position
    values: Mapping[str, Plain]


@dataclass(frozen=True)
class Trials:
    """The examples and tolerance of a node or a rule, which only `nodegen test` reads.

    `tolerance` goes by the names in TOLERANT. `places` says where each key was written, and
    `entries` where the node or rule is named: at its definition, and at each amendment.
    """

    examples: tuple[Example, ...] = ()
    tolerance: Mapping[str, float] = field(default_factory=dict)
    places: Mapping[str, Position] = field(default_factory=dict)
    entries: tuple[Position, ...] = ()
    # How many of the examples, at the end, come from a node's bases or a rule's named patterns.
    inherited: int = 0


class ResultGradient(NamedTuple):
    """A name for the gradient of the result field with the index `result`."""

    variable: Variable
    result: int
    is_read: bool


@dataclass(frozen=True)
class Derivative:
    """The gradient of the input field at index `input`. Without `body`, none flows."""

    input: int
    body: Body | None = None
    gradients: tuple[ResultGradient, ...] = ()

    @property
    def reads(self) -> tuple[int, ...]:
        """The indices of the result fields whose gradients it needs."""
        return tuple(sorted({g.result for g in self.gradients if g.is_read}))


@dataclass(frozen=True)
class GradientFunction:
    """An entry under `gradients`, such as `add`."""

    parameters: tuple[Variable, ...]
    body: Body


@dataclass(frozen=True, kw_only=True)
class Rule(Named):
    """A rule, which puts `replacement` where `pattern` matches and `conditions` hold.

    Where `match` or a named pattern has alternatives, this is the first, and `others` has
    a rule of the same name for each further one. `text` is the entry of `match`, and
    `replace_text` the replacement. A migration that `is_reversed` follows from another.
    """

    doc: str
    text: str
    replace_text: str
    pattern: Pattern
    conditions: tuple[Condition, ...]
    replacement: Body
    trials: Trials = field(default_factory=Trials, compare=False)
    priority: int = 0
    group: str | None = None
    verify: bool = False
    is_reversed: bool = False
    others: tuple[Rule, ...] = ()

    @property
    def alternatives(self) -> tuple[Rule, ...]:
        """The rules for all alternatives, this one first."""
        return self, *self.others

    def expressions(self) -> list[ast.expr]:
        """Returns all that the rule computes, once its pattern has bound the names."""
        members = (m for node in self.pattern.walk() for m in node.members.values())
        return [
            *(member.value for member in members if isinstance(member, EqualTo)),
            *(condition.tree for condition in self.conditions),
            *self.replacement.expressions(),
        ]


class NamedPattern(NamedTuple):
    """The text of an entry of `patterns`, for documents. Rules have it inlined."""

    name: str
    args: tuple[str, ...]
    doc: str
    alternatives: tuple[str, ...]
    conditions: tuple[str, ...]


@dataclass(frozen=True)
class Rewrites:
    """The checked notation. Expansions and derivatives go by node name.

    `up` and `down` are the migrations from the previous version, and back to it.
    """

    expansions: Mapping[str, Body] = field(default_factory=dict)
    derivatives: Mapping[str, tuple[Derivative, ...]] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    gradients: Mapping[str, GradientFunction] = field(default_factory=dict)
    gradients_since: int = 1
    patterns: tuple[NamedPattern, ...] = ()
    up: tuple[Rule, ...] = ()
    down: tuple[Rule, ...] = ()

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules, and then the migrations."""
        return self.rules + self.up + self.down


@dataclass(frozen=True, eq=False)
class Reference:
    """Plain Python that computes a node. The last of `statements` is an expression.

    `reads` has those of its names that stand for the node or a part of it.
    """

    text: str
    position: Position
    statements: tuple[ast.stmt, ...]
    reads: frozenset[str]


class HelperModule(NamedTuple):
    """A file of the dialect's own Python, and its decoded text."""

    source: Source
    text: str


@dataclass(frozen=True)
class Use:
    """Another dialect, with the import path of its package.

    A frozen version's package lies within today's, and goes by its last name, such as `v1`.
    """

    dialect: Dialect
    package: str
    folder: Path


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    """A checked dialect.

    `nodes` are the concrete ones, Grad nodes included, and `bases` the abstract ones.
    `imports` maps each name that expressions may use to the statements that bind it.

    `history` is the folder of its frozen versions. `previous` is the last of those before
    its own, and `released` the one with its own number.
    """

    name: str
    domain: str
    version: int
    versions: Mapping[str, int]
    op_prefix: str
    standard: bool
    native: bool
    verification: str | None
    codec: str | None
    provider: str | None
    imports: Mapping[str, tuple[str, ...]]
    annotations: Annotations = NO_ANNOTATIONS
    uses: tuple[Use, ...] = ()
    history: Path | None = None
    previous: Use | None = None
    released: Use | None = None
    # Whether it is generated as an earlier version, within today's package.
    is_frozen: bool = False
    enums: tuple[Enum, ...] = ()
    types: tuple[UserType, ...] = ()
    bases: tuple[Node, ...] = ()
    nodes: tuple[Node, ...] = ()
    declared: tuple[Declared, ...] = ()
    rewrites: Rewrites = field(default_factory=Rewrites)
    # By file name, relative to the dialect's folder.
    helper_modules: Mapping[str, HelperModule] = field(default_factory=dict)
    # Files that were looked for in vain, and would change the package if they appeared.
    absent_modules: frozenset[Path] = frozenset()
    # By node name.
    references: Mapping[str, Reference] = field(default_factory=dict)
    trials: Mapping[str, Trials] = field(default_factory=dict)

    @property
    def qualifier(self) -> str:
        """The name before the dot, where the notation names one of its nodes."""
        return field_name(self.name)

    def used_folders(self) -> list[Path]:
        """Returns the folders of its history and of the dialects that it uses, at any remove."""
        folders = [] if self.history is None else [self.history]
        for use in self.uses:
            folders += [use.folder, *use.dialect.used_folders()]
        if self.previous is not None:
            folders += self.previous.dialect.used_folders()
        return list(dict.fromkeys(folders))

    def current_nodes(self) -> list[Node]:
        """Returns the nodes that its own version of its own domain has."""
        own = (node for node in self.nodes if node.domain == self.domain)
        return [node for node in own if node.until is None or self.version < node.until]

    def earlier(self) -> list[Use]:
        """Returns the frozen versions before this one, the oldest first."""
        if self.previous is None:
            return []
        return [*self.previous.dialect.earlier(), self.previous]

    @cached_property
    def modules(self) -> dict[str, list[Node]]:
        """The concrete nodes, by the module that holds their classes."""
        modules: dict[str, list[Node]] = {}
        for node in self.nodes:
            modules.setdefault(node.module, []).append(node)
        return dict(sorted(modules.items()))

    @cached_property
    def modes(self) -> list[Enum]:
        """The nodes' own `Mode` enums."""
        found = {n.mode.python_name: n.mode for n in self.bases + self.nodes if n.mode}
        return [found[name] for name in sorted(found)]
