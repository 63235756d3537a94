"""What the writers of one model share: its opsets, and the name of each value."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property

from onnx import ModelProto

from .._collections import unique_name
from .._rewrite import default_version
from ..graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeDef,
    NodeValue,
    SaveNode,
    Storage,
    nested_functions,
)
from ..graph._internal import (
    is_edited,
    local_storage,
    outputs_by_name,
    payload_of,
    residue,
    storage_by_name,
)
from ..graph.abi import Dialect
from ..graph.queries import captures, enclosing
from ._codec import DEFAULT_CODEC, Codec, codec_of
from ._opsets import VersionedDef, canonical, versioned_def
from ._protos import Callee, Functions
from ._residue import GraphResidue, ModelResidue, residue_of
from ._spans import Span
from ._tensors import DensePayload
from ._types import TypeCache


def _storage_codec(root: Function) -> Codec:
    """Returns the codec of the first dialect in the graph that has one."""
    definitions = {node.definition: None for f in nested_functions(root) for node in f}
    for definition in definitions:
        if definition.dialect and definition.dialect.codec:
            return codec_of(definition.dialect)
    return DEFAULT_CODEC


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


class WriteContext:
    """The model that is being written from `root`, with its names and its opsets."""

    def __init__(self, root: Function, keeps_clashes: bool = False) -> None:
        self.root, self.names = root, ValueNames(root, keeps_clashes)
        self.proto = ModelProto()
        self.types = TypeCache()
        self.residue = residue_of(root.module, ModelResidue)
        self.opsets = {canonical(d): v for d, v in root.module.opsets.items()}
        self.versioned = cache(self._versioned)
        self.used_domains: set[str] = set()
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
        # If this is a list, new weights get tokens, and it gets their spans.
        self.new_spans: list[Span] | None = None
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

    def require(self, domain: str, dialect: Dialect | None) -> int:
        """The version of a domain, which the model then imports."""
        return self.opsets.setdefault(domain, default_version(domain, dialect))

    def version_for(self, domain: str, op: str, dialect: Dialect | None) -> int:
        """Returns the version as `require` does, but adds no import that the file did without."""
        self.used_domains.add(domain)
        if domain in self.opsets:
            return self.opsets[domain]
        if self.residue is None or (domain, op) not in self.residue.ops:
            return self.require(domain, dialect)
        if domain and dialect is not None:
            return dialect.version_of(domain)
        return 1

    def _versioned(self, definition: NodeDef) -> VersionedDef:
        domain = definition.domain or ""
        version = self.version_for(domain, definition.op, definition.dialect)
        if not definition.exists_at(version):
            raise GraphError(_no_such_node(definition, version))
        return versioned_def(definition, version)


def _was_loaded(node: Node) -> bool:
    if isinstance(node, Constant) and isinstance(payload_of(node), DensePayload):
        return True
    return residue(node) is not None


def _is_around(node: Node, body: Function) -> bool:
    """Whether `body` lies within `node`, at any depth."""
    return body.owner is not None and node in enclosing(body.owner)


def _names_in(function: Function) -> set[str]:
    """Returns the names that a graph asks for, or that its file still mentions."""
    names = {storage._name for storage in local_storage(function)}
    names.update(outputs_by_name(function))
    names.update(r._name for node in function for r in node._results if r and r._name)
    if loaded := residue_of(function, GraphResidue):
        names.update(loaded.stale)
    return names


class _Scope:
    """The values of one graph by name. `read` has the names that it takes from outside."""

    def __init__(self, function: Function, read: Collection[str | None]) -> None:
        self.function, self.read = function, read
        self.was_loaded = residue_of(function, GraphResidue) is not None
        self.values: dict[str, NodeValue] = {}


class ValueNames(dict[NodeValue | None, str]):
    """Value -> name, for a function and its bodies. Inputs and outputs choose first.

    A loaded body may share a name with a graph around it. That is valid only while the
    outer value comes later, and onnxruntime chooses an order of its own. So such a name
    is changed, unless `keeps_clashes`; `has_clashes` then says whether there was one.
    """

    def __init__(self, root: Function, keeps_clashes: bool) -> None:
        super().__init__({None: ""})
        self.has_clashes = False
        self._root, self._keeps_clashes = root, keeps_clashes
        self._counters: dict[str, int] = {}
        self._everywhere: set[str] | None = None
        self._outer: list[_Scope] = []
        self._scope = _Scope(root, ())

    def __missing__(self, value: NodeValue) -> str:
        raise GraphError(
            f"it reads {value!r}, which is not in the function; run verify()"
        )

    def enter(
        self,
        function: Function,
        inputs: Sequence[Storage],
        constants: Iterable[Storage],
        nodes: Sequence[Node],
        explicit_saves: Collection[SaveNode],
    ) -> dict[SaveNode, str]:
        """Names what a graph defines. Gives the name of each save's output."""
        if function is not self._root:
            self._outer.append(self._scope)
            read = {self.get(value) for value in captures([function])}
            self._scope = _Scope(function, read)
        for storage in inputs:
            self._reserve(storage.result, storage._name)
        # Values that already have their output's name go first, and keep it.
        saves = sorted(function.saves, key=lambda s: s.input.name != s.output.name)
        outputs = {s: self._name_output(s, s in explicit_saves) for s in saves}
        for storage in constants:
            if storage.result not in self:
                self._reserve(storage.result, storage._name)
        for node in nodes:
            for value in node._results:
                if value is not None and value not in self:
                    self._reserve(value, value._name)
        return outputs

    def leave(self) -> None:
        """Ends the graph that was entered last."""
        if self._outer:
            self._scope = self._outer.pop()

    def own_values(self) -> list[NodeValue]:
        """Returns the values of the graph that is being written."""
        return list(self._scope.values.values())

    def outer_values(self) -> list[NodeValue]:
        """Returns the values of the graphs around it, from the nearest."""
        return [v for scope in reversed(self._outer) for v in scope.values.values()]

    def _used_anywhere(self) -> set[str]:
        """Returns the names that any graph asks for, which a made-up name must avoid."""
        if self._everywhere is None:
            self._everywhere = set(storage_by_name(self._root.module))
            self._everywhere.update(*map(_names_in, nested_functions(self._root)))
        return self._everywhere

    def _fresh(self, base: str) -> str:
        name = unique_name(base, self._used_anywhere(), self._counters)
        self._used_anywhere().add(name)
        return name

    def _tolerates_clash(self) -> bool:
        self.has_clashes |= self._keeps_clashes
        return self._keeps_clashes

    def _may_hide(self, value: NodeValue, outer: NodeValue) -> bool:
        """Whether a value of a body may have the name of one in a graph around it."""
        function = self._scope.function
        if not (self._scope.was_loaded and _was_loaded(outer.node)):
            return False
        if value.node in function.inputs:
            return True
        # The results of the nodes around a body come after it in any order.
        return _is_around(outer.node, function) or self._tolerates_clash()

    def _is_free(self, name: str, value: NodeValue) -> bool:
        if name in self._scope.values:
            return False
        if not self._outer:
            return True
        holders = (scope.values[name] for scope in self._outer if name in scope.values)
        return name not in self._scope.read and all(
            self._may_hide(value, holder) for holder in holders
        )

    def _reserve(self, value: NodeValue, wanted: str | None) -> str:
        if not wanted or not self._is_free(wanted, value):
            wanted = self._fresh(wanted or value.name)
        self._scope.values[wanted] = value
        self[value] = wanted
        return wanted

    def _has_its_name(self, value: NodeValue, name: str) -> bool:
        """Whether `value` can be listed as the output `name` without another node."""
        if self.get(value) != name:
            return False
        if name in self._scope.values:
            return True
        # Some files give an outer value as a body's output, which the checker refuses.
        return self._scope.was_loaded and self._tolerates_clash()

    def _name_output(self, save: SaveNode, is_explicit: bool) -> str:
        value, name, scope = save.input, save.placeholder.name, self._scope
        if not is_explicit and self._has_its_name(value, name):
            self[save.output] = name
            return name
        holder = scope.values.get(name)
        if holder and not self._outer and holder.node in scope.function.inputs:
            raise GraphError(
                f"'{name}' names both an input and an output with another value"
            )
        is_own = value.node in scope.function
        takes_name = value not in self and (is_own or value.name == name)
        if is_explicit or not takes_name:
            value = save.output
        self[save.output] = self._reserve(value, name)
        return self[save.output]
