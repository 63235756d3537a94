"""What the writers of one model's graphs and nodes share."""

from __future__ import annotations

from functools import cache, cached_property

from onnx import ModelProto, ValueInfoProto

from ..._rewrite import default_version
from ...graph import (
    Function,
    GraphError,
    Node,
    NodeDef,
    NodeValue,
    Type,
    nested_functions,
)
from ...graph._internal import Dialect, is_edited
from .._codec import DEFAULT_CODEC, Codec, codec_of
from .._protos import Callee, Functions
from .._residue import GraphResidue, ModelResidue, residue_of
from .._types import read_type
from .._versions import Shape, canonical, shape_at
from ._value_names import ValueNames


def _storage_codec(root: Function) -> Codec:
    """The codec of the first dialect in the graph that has one."""
    definitions = {node.definition: None for f in nested_functions(root) for node in f}
    dialects = (definition.dialect for definition in definitions)
    return next((codec_of(d) for d in dialects if d and d.codec), DEFAULT_CODEC)


def _no_such_node(definition: NodeDef, version: int) -> str:
    hint = "change"
    if definition.dialect is not None:
        rows = definition.dialect.by_wire_name.get(
            (definition.domain, definition.op), ()
        )
        if others := [row.class_name for row in rows if row.exists_at(version)]:
            hint = f"use {others[0]}, or change"
    return (
        f"{definition.class_name} does not exist at opset {version} of the domain "
        f"'{definition.domain}'; {hint} the module's opsets"
    )


class Context:
    """The model that is being written from `root`, with its names and its opsets."""

    def __init__(self, root: Function, names: ValueNames) -> None:
        self.root, self.names = root, names
        self.proto = ModelProto()
        self._types: dict[bytes, Type] = {}
        self.residue = residue_of(root.module, ModelResidue)
        self.opsets = {canonical(d): v for d, v in root.module.opsets.items()}
        self.shape_of = cache(self._shape_of)
        self.codec = _storage_codec(root)
        # The overload of the local function that each node calls, if it is a new one.
        self.overloads: dict[Node, str] = {}
        # The values that follow a node's own inputs, for its local function.
        self.passed: dict[Node, list[NodeValue]] = {}
        # The local functions that came with each loaded call, by what it calls.
        self.callees: dict[tuple[Callee, int], Functions] = {}
        # Whether declared types are held to the derived ones, as an edited model's are.
        self.checks_types = is_edited(root.module) or self.residue is None
        # Whether the IR version wants initializers to be inputs too.
        self.lists_constants = False
        # Whether to declare the length of each list of sizes, where that can be derived.
        self.declares_lengths = False
        if self.residue is None:
            self.require("", None)

    @cached_property
    def _written_graphs(self) -> set[int]:
        return {id(residue_of(f, GraphResidue)) for f in nested_functions(self.root)}

    def annotated_sources(self, function: Function) -> list[GraphResidue]:
        """The annotated graphs of the file that `function` may have taken values from.

        A group or a part may have any, and a loaded graph those of an inlined body.
        """
        graphs = self.residue.annotated_graphs if self.residue else ()
        if residue_of(function, GraphResidue) is None:
            return list(graphs)
        return [graph for graph in graphs if id(graph) not in self._written_graphs]

    def declared_by(self, info: ValueInfoProto) -> Type:
        """Returns the type in an entry. Each different one is read only once."""
        key = info.type.SerializeToString()
        if key not in self._types:
            self._types[key] = read_type(info.type)
        return self._types[key]

    def require(self, domain: str, dialect: Dialect | None) -> int:
        """The version of a domain, which the model then imports."""
        return self.opsets.setdefault(domain, default_version(domain, dialect))

    def version_for(self, domain: str, op: str, dialect: Dialect | None) -> int:
        """As `require`, but a file that used an operator without its import stays so."""
        if domain in self.opsets:
            return self.opsets[domain]
        if self.residue is None or (domain, op) not in self.residue.ops:
            return self.require(domain, dialect)
        if domain and dialect is not None:
            return dialect.version_of(domain)
        return 1

    def _shape_of(self, definition: NodeDef) -> Shape:
        domain = definition.domain or ""
        version = self.version_for(domain, definition.op, definition.dialect)
        if not definition.exists_at(version):
            raise GraphError(_no_such_node(definition, version))
        return shape_at(definition, version)
