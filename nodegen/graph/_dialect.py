"""A generated package as formats and passes see it, and how installed ones are found."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from .._spec import NO_ANNOTATIONS, Annotations
from ._node_def import DeclaredDef, NodeDef
from ._typesystem._errors import GraphError

if TYPE_CHECKING:
    from ._ir._node import Node
    from ._rules import Rule
    from ._wire import Exporter, Importer

Code = Callable[..., object]
F = TypeVar("F", bound=Code)


class Table(dict[Hashable, Code]):
    """Holds generated functions, by node kind."""

    def register(self, key: Hashable) -> Callable[[F], F]:
        """Returns a decorator that enters a function under `key`."""

        def store(function: F) -> F:
            self[key] = function
            return function

        return store


class Derivative(NamedTuple):
    """A node's derivative for one input. `reads` are the results whose gradients it needs.

    Without `code`, no gradient flows.
    """

    code: Code | None
    reads: tuple[int, ...]


class DerivativeTable(dict[Hashable, dict[int, Derivative]]):
    """Holds a dialect's derivatives, by node kind and then by input field."""

    def register(
        self, kind: Hashable, input: int, reads: tuple[int, ...]
    ) -> Callable[[F], F]:
        """Returns a decorator that enters the derivative for one input."""

        def store(function: F) -> F:
            self.setdefault(kind, {})[input] = Derivative(function, reads)
            return function

        return store

    def block(self, kind: Hashable, input: int) -> None:
        """Records that no gradient flows to this input."""
        self.setdefault(kind, {})[input] = Derivative(None, ())


class Reference(NamedTuple):
    """A node's reference. `code` takes the node, then the fields that it `reads`.

    `place` names its file of definitions.
    """

    code: Code
    place: str
    reads: tuple[str, ...]


class ReferenceTable(dict[Hashable, Reference]):
    """Holds a dialect's numpy references, by node kind."""

    def register(
        self, kind: Hashable, place: str, reads: tuple[str, ...]
    ) -> Callable[[F], F]:
        """Returns a decorator that enters the reference for one kind."""

        def store(function: F) -> F:
            self[kind] = Reference(function, place, reads)
            return function

        return store


class Migrations(NamedTuple):
    """The rules between two versions. `kept` maps each class that needs none to its successor."""

    up: Sequence[Rule]
    down: Sequence[Rule]
    kept: Mapping[type[Node], type[Node]]


@dataclass(eq=False, kw_only=True)
class Dialect:
    """The settings and node definitions of a generated package.

    Its other parts are loaded when they are first read.
    """

    name: str
    package: str
    domain: str
    version: int = 1
    versions: Mapping[str, int] = field(default_factory=dict)
    # For a module that lists none, where that is not the newest.
    default_versions: Mapping[str, int] = field(default_factory=dict)
    op_prefix: str = ""
    standard: bool = False
    native: bool = False
    # The frozen versions before this one, and whether this is one itself.
    history: tuple[int, ...] = ()
    is_frozen: bool = False
    codec: str | None = None
    provider: str | None = None
    verification: str | None = None
    uses: tuple[str, ...] = ()
    # None if the dialect does not set `gradients`.
    gradients_since: int | None = None
    annotations: Mapping[str, Any] = NO_ANNOTATIONS
    # The key is a case of the package's own `Kind`.
    node_defs: dict[Any, NodeDef] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.annotations = Annotations(self.annotations)

    # Two things follow from a dialect's operators being specified elsewhere.

    @property
    def has_kernels(self) -> bool:
        """Whether a runtime can be expected to know the operators."""
        return self.standard

    @property
    def fixes_result_types(self) -> bool:
        """Whether a node's operands and members decide its result types."""
        return self.standard

    def version_of(self, domain: str) -> int:
        """Returns the newest version of `domain` that the definitions describe."""
        return self.versions.get(domain, self.version)

    def default_version(self, domain: str) -> int:
        """Returns the version of `domain` in a module that does not list it."""
        return self.default_versions.get(domain) or self.version_of(domain)

    def at(self, version: int) -> Dialect:
        """Returns the frozen copy that describes a version of the domain, or else this one.

        The first copy also stands for the versions before it.
        """
        if self.history:
            version = max(version, self.history[0])
        if version not in self.history:
            return self
        newest = self.package.rpartition(".")[0] if self.is_frozen else self.package
        return _dialect_of(f"{newest}.v{version}")

    def skips(self, version: int) -> bool:
        """Whether a version lies between those of its history, so that none describes it."""
        first = min(self.history, default=self.version)
        return first < version < self.version and version not in self.history

    @cached_property
    def by_wire_name(self) -> dict[tuple[str | None, str], list[NodeDef]]:
        """The definitions by domain and operator name, one for each range of versions."""
        index: dict[tuple[str | None, str], list[NodeDef]] = {}
        for row in self.node_defs.values():
            index.setdefault((row.domain, row.op), []).append(row)
        return index

    @cached_property
    def by_name(self) -> dict[str, NodeDef]:
        """The node definitions, by the names that they were defined with."""
        return {row.name: row for row in self.node_defs.values()}

    def _generated_rows(self) -> list[NodeDef]:
        """Reading any other row would import its hand-written class."""
        return [r for r in self.node_defs.values() if not isinstance(r, DeclaredDef)]

    @cached_property
    def by_role(self) -> dict[str | None, NodeDef]:
        """The last node definition that has each role."""
        return {row.role: row for row in self._generated_rows()}

    @cached_property
    def has_views(self) -> bool:
        """Whether some node's result may share the memory of an input."""
        return any(row.has_views for row in self._generated_rows())

    def _part(self, module: str) -> Any:
        return import_module(f"{self.package}.{module}")

    @cached_property
    def importers(self) -> dict[Hashable, Importer]:
        """The importers, by node kind. `register_serialization` adds to them."""
        return dict(self._part("_importer").IMPORTERS)

    @cached_property
    def exporters(self) -> dict[Hashable, Exporter]:
        """The exporters, by node kind. `register_serialization` adds to them."""
        return dict(self._part("_exporter").EXPORTERS)

    @cached_property
    def expansions(self) -> Table:
        """The functions that expand a node into other nodes, by node kind."""
        table: Table = self._part("_rewrites").EXPANSIONS
        return table

    @cached_property
    def rules(self) -> Sequence[Rule]:
        """The rewrite rules, which the package exports as `RULES`."""
        rules: Sequence[Rule] = self._part("_rewrites").RULES
        return rules

    @cached_property
    def migrations(self) -> Migrations:
        """The way from the last version of `history`, and back. There must be one."""
        part = self._part("_migrations")
        return Migrations(part.UP, part.DOWN, part.KEPT)

    @cached_property
    def gradients(self) -> Table:
        """The functions of the dialect's `gradients` setting, by their keys there."""
        table: Table = self._part("_rewrites").GRADIENTS
        return table

    @cached_property
    def derivatives(self) -> DerivativeTable:
        """The derivatives, by node kind."""
        table: DerivativeTable = self._part("_rewrites").DERIVATIVES
        return table

    @cached_property
    def references(self) -> ReferenceTable:
        """The numpy references, by node kind.

        Only a dialect in which some node has a `reference` has this table.
        """
        table: ReferenceTable = self._part("_references").REFERENCES
        return table


def _dialect_of(package: object) -> Dialect:
    module = import_module(package) if isinstance(package, str) else package
    if not isinstance(module, ModuleType) or not hasattr(module, "NODE_DEFS"):
        raise GraphError(f"{package!r} is not a package that nodegen generated")
    dialect: Dialect = import_module(f"{module.__name__}._defs").DIALECT
    return dialect


@cache
def _installed() -> list[Dialect]:
    from importlib.metadata import entry_points

    entries = sorted(entry_points(group="nodegen.dialects"), key=lambda e: e.name)
    return [_dialect_of(entry.load()) for entry in entries]


def find_dialects(packages: Iterable[object], installed: bool = True) -> list[Dialect]:
    """The dialects of `packages` and those that they use, then the installed ones.

    A package is given as a module or by its import path.
    """
    if isinstance(packages, str | ModuleType):
        packages = [packages]
    found = [_dialect_of(package) for package in packages]
    for dialect in found:
        found += [used for used in map(_dialect_of, dialect.uses) if used not in found]
    if installed:
        found += _installed()
    return list(dict.fromkeys(found))
