"""Turns a GraphProto into a function. The proto is consumed: the rest is the residue."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from onnx import GraphProto, TensorProto, ValueInfoProto

from ...graph import (
    Constant,
    Function,
    GraphError,
    Node,
    Placeholder,
    SaveNode,
    Storage,
    Type,
)
from ...graph._internal import (
    ABSENT,
    Payload,
    add_constant,
    add_input,
    add_output,
    declare,
    order_outputs,
    set_residue,
    trust_parameters,
)
from .._protos import (
    all_tensors,
    annotated_names,
    attribute_tensors,
    initializer_tensors,
    names_of_training,
    parameter_names,
)
from .._residue import GraphResidue, InfoResidue, NodeResidue, residue_of
from .._tensors import DensePayload, SparsePayload
from .._types import has_details
from .._versions import IDENTITY, IR_WITH_DEFAULTS
from ._context import Context
from ._node import Results, import_opaque, keep_residue
from ._scope import Scope
from ._sort import in_dependency_order
from ._training import read_training
from ._wire_node import WireNode

_MODELLED = (
    "node",
    "input",
    "output",
    "initializer",
    "sparse_initializer",
    "value_info",
)


def _positions(names: list[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}


class GraphReader:
    """Fills `function` from `graph`. A body has the scope of the graph around it."""

    def __init__(
        self,
        context: Context,
        graph: GraphProto,
        function: Function,
        outer: Scope | None,
    ) -> None:
        self.context, self.graph, self.function = context, graph, function
        self.place: Callable[[Node], object] = function.add
        self.scope = Scope(outer)
        self.infos = {info.name: info for info in (*graph.output, *graph.value_info)}
        self.annotated = annotated_names(graph)
        self.noted = self.annotated.union(self.infos)
        self.saves: dict[str, SaveNode] = {}
        self.predicated: list[tuple[Node, str]] = []

    def read(self) -> None:
        """Raises GraphError if the graph is malformed."""
        wires = [WireNode(proto, self.context.forms) for proto in self.graph.node]
        self._survey(wires)
        initializers = self._read_initializers()
        self._add_storage(initializers)
        self._add_nodes(wires)
        self._add_outputs()
        self._set_predicates()
        reserved = self._add_training()
        self._keep_residue([name for name, _ in initializers], reserved)

    def _survey(self, wires: list[WireNode]) -> None:
        """Settles the codec, which storage needs, and finds attributes' external data."""
        for form in dict.fromkeys([wire.form for wire in wires]):
            self.context.import_for(form.op)
            if (*form.op, form.overload) in self.context.functions:
                form.functions = self.context.functions
            if form.values is None:
                for attribute in form.attributes:
                    self.context.locate(attribute_tensors(attribute))

    def _read_initializers(self) -> list[tuple[str, Payload]]:
        found: list[tuple[str, Payload]] = []
        for tensor in self.graph.initializer:
            found.append((tensor.name, self._dense_payload(tensor)))
        for sparse in self.graph.sparse_initializer:
            found.append((sparse.values.name, SparsePayload(sparse)))
        return found

    def _dense_payload(self, tensor: TensorProto) -> Payload:
        payload, info = DensePayload(tensor), self.infos.get(tensor.name)
        type = payload.type
        if info is not None and has_details(info.type):
            type = self.context.type_of(info)
        payload.type = self.context.codec.read_storage_type(type, tensor.doc_string)
        return payload

    def _info_residue(self, info: ValueInfoProto) -> InfoResidue:
        declared = self.context.type_of(info)
        type = self.context.codec.read_storage_type(declared, info.doc_string)
        return InfoResidue(info, type)

    def _add_storage(self, initializers: list[tuple[str, Payload]]) -> None:
        payloads = dict(initializers)
        lists_constants = self.context.proto.ir_version < IR_WITH_DEFAULTS
        residues = {}
        for info in self.graph.input:
            name = info.name
            residue = residues[name] = self._info_residue(info)
            if not (lists_constants and name in payloads):
                placeholder = Placeholder(name, residue.type, payloads.get(name))
                self._define(placeholder, residue)
                add_input(self.function, placeholder)
                if self.scope.outer is not None:
                    declare(placeholder.result)
        for name, payload in initializers:
            if lists_constants or name not in residues:
                constant = Constant(name, payload)
                self._define(constant, residues.get(name))
                add_constant(self.function, constant)

    def _define(self, storage: Storage, residue: InfoResidue | None) -> None:
        self.scope.define(storage.name, storage.result)
        set_residue(storage, residue)

    def _add_nodes(self, wires: list[WireNode]) -> None:
        save_wires = self._save_wires(wires)
        for wire in in_dependency_order(wires):
            try:
                if wire in save_wires:
                    self._add_save_node(wire)
                else:
                    self._add_node(wire)
            except GraphError as error:
                raise GraphError(f"{wire._label}: {error}") from None

    def _add_node(self, wire: WireNode) -> None:
        inputs = list(map(self.scope.__getitem__, wire.inputs))
        types = list(map(self._declared_type, wire.outputs))
        typed = self.context.import_for(wire.form.op)
        node, results = (typed or import_opaque)(wire, inputs, types, self._read_body)
        self.place(node)
        self._name_results(wire.outputs, results, wire.form.layout.result_types)
        is_custom = typed is not None and typed.shape.is_custom
        if is_custom:
            trust_parameters(node)
        keep_residue(node, wire, is_custom, self.noted)
        if wire.form.predicate:
            self.predicated.append((node, wire.form.predicate))

    def _declared_type(self, name: str) -> Type | None:
        """ABSENT for a blank output, and None where the file gives no type."""
        if not name:
            return ABSENT
        info = self.infos.get(name)
        if info is None or not info.type.WhichOneof("value"):
            return None
        return self.context.type_of(info)

    def _name_results(
        self, names: list[str], results: Results, stored: Sequence[Type | None]
    ) -> None:
        """A type that a codec has `stored` was set on purpose, unlike a declared one."""
        if len(names) > len(results) and any(names[len(results) :]):
            raise GraphError("its importer gave too few results")
        # Either may be the longer, and passing `strict` makes the call slower.
        for index, (name, value) in enumerate(zip(names, results)):  # noqa: B905
            if not name:
                continue
            if value is None:
                raise GraphError(f"its definition leaves out the output '{name}'")
            value.name = name
            declare(value, index < len(stored) and stored[index] is not None)
            self.scope.define(name, value)

    def _read_body(self, graph: GraphProto) -> Function:
        if make := self.context.stand_ins.get(graph.name):
            return make()
        body = self.context.module.create_body(graph.name or "body")
        self.context.locate(initializer_tensors(graph))
        GraphReader(self.context, graph, body, self.scope).read()
        return body

    def _save_wires(self, wires: list[WireNode]) -> set[WireNode]:
        """The Identity nodes that, by the codec's convention, are saves."""
        if not self.context.codec.saves_are_nodes:
            return set()
        names = [info.name for info in self.graph.output]
        if len(set(names)) < len(names) or any(wire.form.graphs for wire in wires):
            return set()
        unread = set(names).difference(*(wire.inputs for wire in wires))
        return {
            wire
            for wire in wires
            if wire.form.op == ("", IDENTITY)
            and len(wire.inputs) == len(wire.outputs) == 1
            and wire.outputs[0] in unread
        }

    def _add_save_node(self, wire: WireNode) -> None:
        info = next(info for info in self.graph.output if info.name == wire.outputs[0])
        save = self.saves[info.name] = self._add_save(info, wire.inputs[0], wire.name)
        keep_residue(save, wire, is_custom=False)

    def _add_save(self, info: ValueInfoProto, source: str, name: str = "") -> SaveNode:
        if not source:
            raise GraphError("an output of the graph has no name")
        residue = self._info_residue(info)
        output = Placeholder(info.name, residue.type)
        declare(output.result)
        set_residue(output, residue)
        value = self.scope.value(source)
        return add_output(self.function, output, value, name or f"{info.name}_save")

    def _add_outputs(self) -> None:
        saves = []
        for info in self.graph.output:
            if info.name in self.saves:
                saves.append(self.saves[info.name])
            else:
                saves.append(self._add_save(info, info.name))
        order_outputs(self.function, saves)

    def _set_predicates(self) -> None:
        for node, name in self.predicated:
            residue = residue_of(node, NodeResidue)
            if residue is not None and self.scope.sees(name):
                node.predicate = self.scope[name]
                set_residue(node, residue._replace(has_predicate=True))

    def _add_training(self) -> set[str]:
        """Adds the node for the training info. Gives the names that this takes up."""
        model = self.context.proto
        if self.scope.outer is not None or not model.training_info:
            return set()
        self.context.locate(all_tensors(model))
        names = names_of_training(model.training_info)
        self.function.add(read_training(model, self.scope))
        return names

    def _is_outer_storage(self, name: str) -> bool:
        if not self.scope.sees(name):
            return False
        return isinstance(self.scope.value(name).node, Storage)

    def _keep_residue(self, initializers: list[str], reserved: set[str]) -> None:
        graph, defined = self.graph, self.scope.keys()
        wire_name, value_info = graph.name, tuple(graph.value_info)
        inputs = [info.name for info in graph.input]
        mentioned = reserved.union(info.name for info in value_info)
        outside = filter(self._is_outer_storage, self.annotated - defined)
        notes = tuple(graph.quantization_annotation)
        parameters = {name for note in notes for name in parameter_names(note)}
        unread = {name for name in initializers if not self.scope.value(name)._uses}
        for field in _MODELLED:
            graph.ClearField(field)
        # A name that is set but empty stays among the rest.
        if wire_name:
            graph.ClearField("name")
        residue = GraphResidue(
            rest=graph.SerializeToString(),
            wire_name=wire_name,
            given_name=self.function.name,
            inputs=_positions(inputs),
            initializers=_positions(initializers),
            unread=frozenset(unread | parameters.intersection(initializers)),
            value_info=value_info,
            stale=frozenset(mentioned - defined),
            annotated=frozenset(self.annotated & defined),
            annotated_outside=frozenset(outside),
            annotations=notes,
            annotation_parameters=frozenset(parameters),
        )
        if notes:
            self.context.annotated_graphs.append(residue)
        set_residue(self.function, residue)
