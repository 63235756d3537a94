"""What generated importers and exporters ask of a file format."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol, TypeAlias

from ._definition import Dialect, NodeDef
from ._errors import GraphError
from ._node import Node


class Reader(Protocol):
    """One node of a file. Fields go by their wire names."""

    name: str

    def input(self, name: str, /) -> Any:
        """The value, None if it is omitted, or a list if the field is variadic."""

    def member(self, name: str, /) -> Any:
        """The member in its declared type; its default if it is omitted."""

    def result_type(self, name: str, /) -> Any:
        """The argument for the result's `_type` or `_types` keyword."""


class Writer(Protocol):
    """Takes the fields of one node, by their wire names."""

    def input(self, name: str, value: Any, /) -> None: ...

    def member(self, name: str, value: Any, /) -> None: ...

    def result(self, name: str, value: Any, /) -> None: ...


class FieldReader:
    """A Reader made of three lookups. Those of dicts make a quick one."""

    __slots__ = ("input", "member", "name", "result_type")

    def __init__(self, name: str, input: Any, member: Any, result_type: Any) -> None:
        self.name, self.input, self.member, self.result_type = (
            name,
            input,
            member,
            result_type,
        )


class _FieldWriter:
    __slots__ = ("input", "member", "result")

    input: Any
    member: Any
    result: Any


Importer: TypeAlias = Callable[[Reader], Node]
Exporter: TypeAlias = Callable[[Any, Writer], None]


def register_serialization(
    definition: NodeDef | type[Node], importer: Importer, exporter: Exporter
) -> None:
    """Gives a node with `serialize: false` a hand-written importer and exporter."""
    row = definition if isinstance(definition, NodeDef) else definition.definition
    if row.dialect is None:
        raise GraphError(f"{row.name} is in no dialect: pass its row of NODE_DEFS")
    own = row.node_class.definition
    if own.dialect is None:  # a declared class goes on the wire as its row says
        own.dialect, own.op, own.domain = row.dialect, row.op, row.domain
    row.dialect.importers[row.kind] = importer
    row.dialect.exporters[own.kind] = exporter


def exported_fields(
    node: Node,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The inputs, members and results that a node's exporter writes, by wire name."""
    dialect = node.definition.dialect
    exporter = dialect.exporters.get(node.kind) if dialect else None
    if exporter is None:
        raise GraphError(
            f"{node._label} has no exporter; give it one with register_serialization"
        )
    inputs: dict[str, Any] = {}
    members: dict[str, Any] = {}
    results: dict[str, Any] = {}
    writer = _FieldWriter()
    writer.input = inputs.__setitem__
    writer.member = members.__setitem__
    writer.result = results.__setitem__
    exporter(node, writer)
    return inputs, members, results


def _dialect_of(package: Any) -> Dialect:
    module = import_module(package) if isinstance(package, str) else package
    if not hasattr(module, "NODE_DEFS"):
        raise GraphError(f"{package!r} is not a package that nodegen generated")
    dialect: Dialect = import_module(f"{module.__name__}._defs").DIALECT
    return dialect


def find_dialects(packages: Iterable[Any], installed: bool = True) -> list[Dialect]:
    """The dialects of `packages` and those that they use, then the installed ones."""
    listed = [packages] if isinstance(packages, str | ModuleType) else packages
    found = [_dialect_of(package) for package in listed]
    for dialect in found:
        found += [used for used in map(_dialect_of, dialect.uses) if used not in found]
    return list(dict.fromkeys([*found, *(_installed() if installed else ())]))


_INSTALLED: list[Dialect] = []


def _installed() -> list[Dialect]:
    if not _INSTALLED:
        from importlib.metadata import entry_points

        entries = sorted(entry_points(group="nodegen.dialects"), key=lambda e: e.name)
        _INSTALLED.extend([_dialect_of(entry.load()) for entry in entries])
    return _INSTALLED
