"""What generated importers and exporters ask of a file format."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from ._ir._layout import FieldValue
from ._ir._node import Node
from ._node_def import NodeDef
from ._typesystem._errors import GraphError


class Reader(Protocol):
    """Gives an importer the fields of one node in a file, by the names that they have there."""

    name: str

    def input(self, name: str, /) -> Any:
        """Returns an input's value: None if it is omitted, and a list if it is variadic."""

    def member(self, name: str, /) -> Any:
        """Returns a member in its declared type, or its default if it is omitted."""

    def result_type(self, name: str, /) -> Any:
        """Returns what to pass as the constructor's `_type` or `_types` keyword for a result."""


class Writer(Protocol):
    """Takes the fields of one node from an exporter, by the names that they have in files."""

    def input(self, name: str, value: Any, /) -> None:
        """Writes an input: a value, None, or a tuple if the field is variadic."""

    def member(self, name: str, value: Any, /) -> None:
        """Writes a member, which is given in its declared type."""

    def result(self, name: str, value: Any, /) -> None:
        """Writes a result: a value, None, or a tuple if the field is variadic."""


LookUp: TypeAlias = Callable[[str], object]


class FieldReader:
    """A Reader made of three look-ups. Those of dicts make a quick one."""

    __slots__ = ("input", "member", "name", "result_type")

    def __init__(
        self, name: str, input: LookUp, member: LookUp, result_type: LookUp
    ) -> None:
        self.name = name
        self.input = input
        self.member = member
        self.result_type = result_type


class _FieldWriter:
    """A Writer that fills three dicts, without a call in Python for each field."""

    __slots__ = ("input", "inputs", "member", "members", "result", "results")

    def __init__(self) -> None:
        self.inputs: dict[str, FieldValue] = {}
        self.members: dict[str, object] = {}
        self.results: dict[str, FieldValue] = {}
        self.input = self.inputs.__setitem__
        self.member = self.members.__setitem__
        self.result = self.results.__setitem__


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
) -> tuple[dict[str, FieldValue], dict[str, Any], dict[str, FieldValue]]:
    """The inputs, members and results that a node's exporter writes, by wire name."""
    dialect = node.definition.dialect
    if dialect is None or node.kind not in dialect.exporters:
        raise GraphError(
            f"{node._label} has no exporter; give it one with register_serialization"
        )
    writer = _FieldWriter()
    dialect.exporters[node.kind](node, writer)
    return writer.inputs, writer.members, writer.results
