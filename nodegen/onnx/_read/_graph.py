"""Turns a ModelProto into a module. The proto is consumed: what is left is the residue."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from onnx import GraphProto, ModelProto, SparseTensorProto, ValueInfoProto

from ...graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    Placeholder,
    SaveNode,
    Storage,
    Type,
)
from ...graph._internal import ABSENT, Dialect, Payload
from .._codec import DEFAULT_CODEC, Codec
from .._external import (
    all_tensors,
    attribute_tensors,
    initializer_tensors,
    is_external,
    real_path,
    set_origin,
)
from .._outline import outline
from .._references import annotated_names
from .._residue import GraphResidue, InfoResidue, ModelResidue
from .._tensors import DensePayload, SparsePayload
from .._training import defined_names, read_training
from .._types import has_details, read_type
from .._versions import IDENTITY, canonical, find_definition
from ._node import TypedImport, import_opaque, keep_residue
from ._sort import in_dependency_order
from ._wire_node import Form, WireNode

_MODELLED = (
    "node",
    "input",
    "output",
    "initializer",
    "sparse_initializer",
    "value_info",
)


class Scope(dict[str, Any]):
    """Values by name, with those of the enclosing graphs behind them."""

    def __init__(self, outer: Scope | None) -> None:
        super().__init__({"": None})
        self.outer = outer

    def __missing__(self, name: str) -> NodeValue:
        if self.outer is None:
            raise GraphError(f"nothing defines the value '{name}'")
        value: NodeValue = self.outer[name]
        return value

    def sees(self, name: str) -> bool:
        """Whether this graph or an enclosing one has defined the name so far."""
        return name in self or (self.outer is not None and self.outer.sees(name))

    def define(self, name: str, value: NodeValue) -> None:
        if name in self:
            raise GraphError(
                f"the value '{name}' is defined twice"
                if name
                else "a value has no name"
            )
        self[name] = value


class ModelReader:
    def __init__(
        self, model: ModelProto, dialects: Sequence[Dialect], path: Path | None
    ) -> None:
        self.model, self.dialects, self.path = model, dialects, path
        self.has_external_data = False
        self.data_files: set[Path] = set()
        self.forms: dict[bytes, Form] = {}
        self.module = Module()
        self.module.opsets = {
            canonical(o.domain): o.version for o in model.opset_import
        }
        self.codec: Codec = DEFAULT_CODEC
        self.imports: dict[tuple[str, str], TypedImport | None] = {}
        self._types: dict[bytes, Type] = {}

    def read(self, is_onnx_syntax: bool) -> Module:
        model = self.model
        self.locate(initializer_tensors(model.graph))
        source = outline(model)
        function = self.module.create_function(model.graph.name or "main")
        _GraphReader(self, model.graph, function, None).read()
        model.ClearField("graph")
        self.locate(all_tensors(model))  # in local functions
        self.module._residue = ModelResidue(
            model,
            frozenset(self.imports),
            self.has_external_data,
            is_onnx_syntax,
            frozenset(self.data_files),
            source,
        )
        return self.module

    def locate(self, tensors: Iterable[Any]) -> None:
        """Ties the tensors that have external data to the model's file."""
        for tensor in filter(is_external, tensors):
            self.has_external_data = True
            if file := set_origin(tensor, self.path):
                self.data_files.add(real_path(file))

    def import_for(self, op: tuple[str, str]) -> TypedImport | None:
        if op not in self.imports:
            domain, name = op
            # Before IR version 3 there were no opsets, and only the first operators.
            version = self.module.opsets.get(domain, None if domain else 1)
            found = find_definition(self.dialects, domain, name, version)
            typed = self.imports[op] = found and TypedImport(*found)
            if typed and self.codec is DEFAULT_CODEC:
                self.codec = typed.codec
        return self.imports[op]

    def type_of(self, info: ValueInfoProto) -> Type:
        key = info.type.SerializeToString()
        if key not in self._types:
            self._types[key] = read_type(info.type)
        return self._types[key]


class _GraphReader:
    def __init__(
        self,
        model: ModelReader,
        graph: GraphProto,
        function: Function,
        outer: Scope | None,
    ) -> None:
        self.model, self.graph, self.function = model, graph, function
        self.scope = Scope(outer)
        self.infos = {info.name: info for info in (*graph.output, *graph.value_info)}
        self.annotated = annotated_names(graph)
        self.noted = self.annotated.union(self.infos)
        self.saves: dict[str, SaveNode] = {}
        self.predicated: list[tuple[Node, str]] = []

    def read(self) -> None:
        graph = self.graph
        wires = [WireNode(proto, self.model.forms) for proto in graph.node]
        for form in dict.fromkeys([wire.form for wire in wires]):
            self.model.import_for(form.op)  # settles the codec before storage is read
            if form.decoded is None:
                self.model.locate(
                    t for a in form.attributes for t in attribute_tensors(a)
                )
        initializers = self._storage()
        save_wires = self._save_wires(wires)
        for wire in in_dependency_order(wires):
            try:
                self._save_node(wire) if wire in save_wires else self._node(wire)
            except GraphError as error:
                raise GraphError(f"{wire._label}: {error}") from None
        saves = [
            (
                self.saves[info.name]
                if info.name in self.saves
                else self._save(info, info.name)
            )
            for info in graph.output
        ]
        self.function._saves = dict.fromkeys(saves)
        for node, name in self.predicated:
            if self.scope.sees(name):
                node.predicate = self.scope[name]
                extra = node._ensure_extra()
                extra.residue = extra.residue._replace(has_predicate=True)
        self._keep_residue(initializers, self._training())

    def _training(self) -> set[str]:
        """Adds the node for the training info. Gives the names that this takes up."""
        model = self.model.model
        if self.scope.outer is not None or not model.training_info:
            return set()
        self.model.locate(all_tensors(model))
        names = defined_names(model.training_info)
        self.function.add(read_training(model, self.scope))
        return names

    def _info_residue(self, info: ValueInfoProto) -> InfoResidue:
        type = self.model.codec.read_storage_type(
            self.model.type_of(info), info.doc_string
        )
        return InfoResidue(info, type)

    def _payload(self, tensor: Any) -> tuple[str, Payload]:
        if isinstance(tensor, SparseTensorProto):
            return tensor.values.name, SparsePayload(tensor)
        payload, info = DensePayload(tensor), self.infos.get(tensor.name)
        if info is not None and has_details(info.type):
            payload.type = self.model.type_of(info)
        payload.type = self.model.codec.read_storage_type(
            payload.type, tensor.doc_string
        )
        return tensor.name, payload

    def _storage(self) -> list[str]:
        """Reads the inputs and initializers, and gives the names of the latter."""
        tensors = [*self.graph.initializer, *self.graph.sparse_initializer]
        payloads = list(map(self._payload, tensors))
        by_name = dict(payloads)
        lists_constants = self.model.model.ir_version < 4
        residues = {}
        for info in self.graph.input:
            residue = residues[info.name] = self._info_residue(info)
            if not (lists_constants and info.name in by_name):
                placeholder = Placeholder(
                    info.name, residue.type, by_name.get(info.name)
                )
                self._define(placeholder, residue)
                self.function._declared.append(placeholder)
                placeholder._claimed = True
        for name, payload in payloads:
            if lists_constants or name not in residues:
                self._define(Constant(name, payload), residues.get(name))
        return [name for name, _ in payloads]

    def _define(self, storage: Storage, residue: InfoResidue | None) -> None:
        self.scope.define(storage.name, storage.result)
        storage._ensure_extra().residue = residue
        self.function._own(storage)

    def _body(self, graph: GraphProto) -> Function:
        body = self.model.module.create_body(graph.name or "body")
        self.model.locate(initializer_tensors(graph))
        _GraphReader(self.model, graph, body, self.scope).read()
        return body

    def _node(self, wire: WireNode) -> None:
        scope, infos = self.scope, self.infos
        inputs = [scope[name] for name in wire.inputs]
        types = [
            (
                ABSENT
                if not name
                else self._known_type(infos[name]) if name in infos else None
            )
            for name in wire.outputs
        ]
        typed = self.model.import_for(wire.form.op)
        node, results = (typed or import_opaque)(wire, inputs, types, self._body)
        self.function.add(node)
        if len(wire.outputs) > len(results) and any(wire.outputs[len(results) :]):
            raise GraphError("its importer gave too few results")
        for name, value in zip(wire.outputs, results):  # noqa: B905
            if name:
                if value is None:
                    raise GraphError(f"its definition leaves out the output '{name}'")
                value._name = name
                scope.define(name, value)
        keep_residue(
            node, wire, typed is not None and typed.shape.is_custom, self.noted
        )
        if wire.form.predicate:
            self.predicated.append((node, wire.form.predicate))

    def _known_type(self, info: ValueInfoProto) -> Type | None:
        return self.model.type_of(info) if info.type.WhichOneof("value") else None

    def _save_wires(self, wires: list[WireNode]) -> set[WireNode]:
        """The Identity nodes that, by the codec's convention, are saves."""
        if not self.model.codec.saves_are_nodes:
            return set()
        names = [info.name for info in self.graph.output]
        unread = set(names).difference(*(wire.inputs for wire in wires))
        if len(set(names)) < len(names) or any(wire.form.graphs for wire in wires):
            return set()
        return {
            wire
            for wire in wires
            if wire.form.op == ("", IDENTITY)
            and len(wire.inputs) == len(wire.outputs) == 1
            if wire.outputs[0] in unread
        }

    def _save_node(self, wire: WireNode) -> None:
        info = next(info for info in self.graph.output if info.name == wire.outputs[0])
        save = self.saves[info.name] = self._save(info, wire.inputs[0], wire.name)
        keep_residue(save, wire, is_custom=False)

    def _save(self, info: ValueInfoProto, source: str, name: str = "") -> SaveNode:
        if not source:
            raise GraphError("an output of the graph has no name")
        residue = self._info_residue(info)
        output = Placeholder(info.name, residue.type)
        output._ensure_extra().residue = residue
        output._function = self.function
        if info.name not in self.function._outputs.by_name:  # it may be listed twice
            self.function._outputs.enter(output)
        return self.function.add(
            SaveNode(self.scope[source], output, name=name or f"{info.name}_save")
        )

    def _is_outer_storage(self, name: str) -> bool:
        return self.scope.sees(name) and self.scope[name].node._is_storage

    def _keep_residue(self, initializers: list[str], reserved: set[str]) -> None:
        graph, name, scope = self.graph, self.graph.name, self.scope
        inputs = {info.name: index for index, info in enumerate(graph.input)}
        value_info = tuple(graph.value_info)
        parameters = {
            entry.value
            for note in graph.quantization_annotation
            for entry in note.quant_parameter_tensor_names
        }
        for field in (*_MODELLED, *(["name"] if name else [])):
            graph.ClearField(field)
        self.function._residue = GraphResidue(
            graph.SerializeToString(),
            name,
            self.function.name,
            inputs,
            {name: index for index, name in enumerate(initializers)},
            frozenset(n for n in initializers if not scope[n]._uses or n in parameters),
            value_info,
            frozenset(reserved.union(info.name for info in value_info) - scope.keys()),
            frozenset(self.annotated & scope.keys()),
            frozenset(filter(self._is_outer_storage, self.annotated - scope.keys())),
        )
