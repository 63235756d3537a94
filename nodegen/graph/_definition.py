"""The rows of a def table: what is known of a node kind without an instance."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from .._spec import ElemKind, Flags
from ._members import COMPUTABLE, UserType, member_codec, resolve

if TYPE_CHECKING:
    from ._node import Node
    from ._wire import Exporter, Importer

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(eq=False)
class _Versioned:
    name: str
    _: KW_ONLY
    since: int | None = None
    until: int | None = None

    def exists_at(self, version: int) -> bool:
        """Whether this is valid in that version of its domain."""
        if self.since is not None and version < self.since:
            return False
        return self.until is None or version < self.until


@dataclass(eq=False)
class FieldDef(_Versioned):
    """What inputs, members and results share. `name` is the name on the wire."""

    python_name: str
    _: KW_ONLY
    optional: bool = False

    @cached_property
    def may_be_none(self) -> bool:
        """Whether the field is optional, or missing from some version of its node."""
        return self.optional or self.since is not None or self.until is not None


@dataclass(eq=False, kw_only=True)
class ValueDef(FieldDef):
    """An input or a result."""

    variadic: bool = False
    type_var: str | None = None


@cache
def _elem_kinds(kinds: str | tuple[ElemKind, ...]) -> tuple[ElemKind, ...]:
    return tuple(map(ElemKind, kinds.split() if isinstance(kinds, str) else kinds))


@dataclass(eq=False, kw_only=True)
class InputDef(ValueDef):
    """An input field. `elem_kinds` may be given as names in one string; none is any."""

    elem_kinds: Any = ()
    overwritten: bool = False

    def __post_init__(self) -> None:
        self.elem_kinds = _elem_kinds(self.elem_kinds)


@dataclass(eq=False, kw_only=True)
class ResultDef(ValueDef):
    """A result field. `aliases` is the index of the input field that it may share."""

    aliases: int | None = None
    needs_type: bool = False


@dataclass(eq=False)
class MemberDef(FieldDef):
    """A member. `type` is a member type's name, an enum class or a user's type."""

    type: Any
    _: KW_ONLY
    default: Any = None
    setter: bool = False
    by_number: bool = False

    def __post_init__(self) -> None:
        self.convert, self._key = member_codec(self.type)

    @cached_property
    def may_be_none(self) -> bool:
        is_versioned = self.since is not None or self.until is not None
        return self.optional or (is_versioned and self.default is None)

    @property
    def is_enum(self) -> bool:
        return not isinstance(self.type, str | UserType)

    def key(self, value: Any) -> Any:
        """Equal for values that this member treats as the same."""
        return None if value is None else self._key(value)


@dataclass(eq=False, kw_only=True, repr=False)
class NodeDef(_Versioned, Flags[bool]):
    """The definition of one kind of node."""

    kind: Any = None
    dialect: Dialect | None = None
    class_name: str = ""
    op: str = ""
    domain: str | None = None
    inputs: tuple[InputDef, ...] = ()
    members: tuple[MemberDef, ...] = ()
    results: tuple[ResultDef, ...] = ()
    serialize: bool = True
    role: str | None = None
    grad_of: str | None = None
    expands: bool = False
    has_derivative: bool = False

    def __post_init__(self) -> None:
        self.class_name = self.class_name or f"{self.name}Node"
        self.op = (
            self.op or (self.dialect.op_prefix if self.dialect else "") + self.name
        )
        if self.domain is None and self.dialect:
            self.domain = self.dialect.domain
        if self.dialect:
            self.dialect.node_defs[self.kind] = self
        self.has_variadic_inputs = any(field.variadic for field in self.inputs)
        self.has_variadic_results = any(field.variadic for field in self.results)
        self.overwrites = any(field.overwritten for field in self.inputs)
        self.is_versioned = any(
            item.since or item.until for item in (self, *self.members)
        )
        self.computable = any(member.type in COMPUTABLE for member in self.members)

    def __repr__(self) -> str:
        return f"<NodeDef {self.dialect.name + '.' if self.dialect else ''}{self.name}>"

    @cached_property
    def node_class(self) -> type[Node]:
        """The class of this kind; reading it imports the module that holds it."""
        assert self.dialect is not None  # other classes set this when they are made
        cls: type[Node] = getattr(import_module(self.dialect.package), self.class_name)
        return cls


class DeclaredDef(NodeDef):
    """The row of a hand-written class, whose own definition supplies the fields."""

    def __init__(self, name: str, path: str, *, kind: Enum, dialect: Dialect) -> None:
        self.name, self.kind, self.dialect, self._path = name, kind, dialect, path
        self.op, self.domain, self.serialize = (
            dialect.op_prefix + name,
            dialect.domain,
            False,
        )
        dialect.node_defs[kind] = self

    @cached_property
    def node_class(self) -> type[Node]:
        cls: type[Node] = resolve(self._path)
        return cls

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__
        if (
            name.startswith("_")
            or name == "node_class"
            or name in own(self, "__dict__")
        ):
            return own(self, name)
        return getattr(self.node_class.definition, name)


class Table(dict[Any, Callable[..., Any]]):
    """Generated functions by node kind."""

    def register(self, key: object) -> Callable[[F], F]:
        def store(function: F) -> F:
            self[key] = function
            return function

        return store


class DerivativeTable(dict[Any, dict[int, tuple[Any, tuple[int, ...]]]]):
    """Kind -> input field -> its code, and the result fields whose gradients that reads."""

    def register(
        self, kind: object, input: int, reads: tuple[int, ...]
    ) -> Callable[[F], F]:
        def store(function: F) -> F:
            self.setdefault(kind, {})[input] = function, reads
            return function

        return store

    def block(self, kind: object, input: int) -> None:
        """No gradient flows to this input."""
        self.setdefault(kind, {})[input] = None, ()


@dataclass(eq=False, kw_only=True)
class Dialect:
    """A generated package, as formats and passes see it. Its parts load on demand."""

    name: str
    package: str
    domain: str
    version: int = 1
    versions: Mapping[str, int] = field(default_factory=dict)
    op_prefix: str = ""
    standard: bool = False
    codec: str | None = None
    verification: str | None = None
    uses: tuple[str, ...] = ()
    gradients_since: int | None = None  # None if the dialect does not set `gradients`
    node_defs: dict[Any, NodeDef] = field(default_factory=dict, repr=False)

    def version_of(self, domain: str) -> int:
        """The newest version of `domain` that the definitions describe."""
        return self.versions.get(domain, self.version)

    @cached_property
    def by_wire_name(self) -> dict[tuple[str | None, str], list[NodeDef]]:
        """The rows by domain and op; one for each stretch of versions."""
        index: dict[tuple[str | None, str], list[NodeDef]] = {}
        for row in self.node_defs.values():
            index.setdefault((row.domain, row.op), []).append(row)
        return index

    @cached_property
    def by_name(self) -> dict[str, NodeDef]:
        return {row.name: row for row in self.node_defs.values()}

    @cached_property
    def by_role(self) -> dict[str | None, NodeDef]:
        rows = (
            row for row in self.node_defs.values() if not isinstance(row, DeclaredDef)
        )
        return {row.role: row for row in rows}

    @cached_property
    def has_views(self) -> bool:
        """Whether some node's result may share the memory of an input."""
        rows = (r for r in self.node_defs.values() if not isinstance(r, DeclaredDef))
        return any(result.aliases is not None for r in rows for result in r.results)

    def part(self, module: str, name: str) -> Any:
        return getattr(import_module(f"{self.package}.{module}"), name)

    @cached_property
    def importers(self) -> dict[Any, Importer]:
        return dict(self.part("_importer", "IMPORTERS"))

    @cached_property
    def exporters(self) -> dict[Any, Exporter]:
        return dict(self.part("_exporter", "EXPORTERS"))

    @cached_property
    def expansions(self) -> Mapping[Any, Callable[..., Any]]:
        return self.part("_rewrites", "EXPANSIONS")  # type: ignore[no-any-return]

    @cached_property
    def gradients(self) -> Mapping[str, Callable[..., Any]]:
        return self.part("_rewrites", "GRADIENTS")  # type: ignore[no-any-return]

    @cached_property
    def derivatives(self) -> DerivativeTable:
        return self.part("_rewrites", "DERIVATIVES")  # type: ignore[no-any-return]
