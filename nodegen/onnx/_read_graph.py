"""Turns a ModelProto into a module, and each of its graphs into a function.

The proto is consumed: what is left of it is the residue.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence, Set
from pathlib import Path

from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto

from .._folders import real_path
from ..graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    Placeholder,
    SaveNode,
    Storage,
    Type,
)
from ..graph._internal import (
    ABSENT,
    Payload,
    add_constant,
    add_input,
    add_output,
    declare,
    depth_first,
    find_dialects,
    order_outputs,
    set_provider,
    set_residue,
    take_as_loaded,
    trust_parameters,
)
from ..graph.abi import Dialect
from ._codec import DEFAULT_CODEC
from ._external import Seen, is_external, set_origin
from ._opsets import (
    IDENTITY,
    IR_WITH_DEFAULTS,
    PROVIDER,
    RUNTIME_DIALECT,
    RUNTIME_DOMAINS,
    find_definition,
    opset_versions,
)
from ._protos import (
    Callee,
    all_tensors,
    annotated_names,
    attribute_tensors,
    by_callee,
    free_names,
    initializer_tensors,
    names_of_training,
    outline,
    parameter_names,
    trained_names,
)
from ._read_node import (
    NodeTemplate,
    Results,
    TypedImporter,
    WireNode,
    import_opaque,
    keep_residue,
)
from ._residue import (
    GraphResidue,
    InfoResidue,
    ModelResidue,
    NodeResidue,
    TrainingResidue,
    residue_of,
)
from ._tensors import DensePayload, SparsePayload
from ._types import TypeCache, has_details

_MODELLED = (
    "node",
    "input",
    "output",
    "initializer",
    "sparse_initializer",
    "value_info",
)


def read_model(
    model: ModelProto,
    dialects: Sequence[Dialect],
    path: Path | None,
    is_onnx_syntax: bool,
    changed: Set[Callee] = frozenset(),
) -> Module:
    """Returns the module, and consumes `model`: what is left of it is the residue.

    The calls of the `changed` functions load as opaque nodes, whatever the dialects define.
    """
    context = ReadContext(model, dialects, path)
    context.opaque = changed
    context.locate(initializer_tensors(model.graph))
    source = outline(model)
    function = context.module.create_function(model.graph.name or "main")
    GraphReader(context, model.graph, function, None).read()
    model.ClearField("graph")
    # Only those of local functions are left.
    context.locate(all_tensors(model))
    residue = ModelResidue(
        proto=model,
        ops=frozenset(context.imports),
        has_external_data=context.has_external_data,
        is_onnx_syntax=is_onnx_syntax,
        data_files=frozenset(
            real_path(file) for file, _ in context.data_files.values()
        ),
        outline=source,
        dialects=tuple(dialect.package for dialect in dialects),
        annotated_graphs=tuple(context.annotated_graphs),
        changed=frozenset(changed),
    )
    set_residue(context.module, residue)
    set_provider(context.module, PROVIDER)
    take_as_loaded(context.module)
    return context.module


class ReadContext:
    """The module that is being built, and what has been learnt of its file so far."""

    def __init__(
        self, proto: ModelProto, dialects: Sequence[Dialect], path: Path | None
    ) -> None:
        self.proto = proto
        self.module = Module()
        self.opsets = self.module.opsets = opset_versions(proto.opset_import)
        self.functions = by_callee(proto.functions)
        self.opaque: Container[Callee] = ()
        self.annotated_graphs: list[GraphResidue] = []
        self.has_external_data = False
        self.data_files: Seen = {}
        self.templates: dict[bytes, NodeTemplate] = {}
        self.codec = DEFAULT_CODEC
        self.imports: dict[tuple[str, str], TypedImporter | None] = {}
        # By the name of an empty graph, what makes the body that it stands for.
        self.stand_ins: dict[str, Callable[[], Function]] = {}
        self._dialects, self._path = dialects, path
        self.types = TypeCache()

    def locate(self, tensors: Iterable[TensorProto]) -> None:
        """Ties the tensors that have external data to the model's file."""
        for tensor in filter(is_external, tensors):
            self.has_external_data = True
            set_origin(tensor, self._path, self.data_files)

    def importer_for(self, op: tuple[str, str]) -> TypedImporter | None:
        """Returns the importer for a domain and an operator, or None if no dialect has one."""
        if op not in self.imports:
            typed = self.imports[op] = self._new_importer(*op)
            if typed is not None and self.codec is DEFAULT_CODEC:
                self.codec = typed.codec
        return self.imports[op]

    def _new_importer(self, domain: str, op: str) -> TypedImporter | None:
        version = self.opsets.get(domain)
        if version is None and not domain:
            # Before IR version 3 there were no opsets, and only the first operators.
            version = 1
        found = find_definition(self._dialects, domain, op, version)
        if found is None and domain in RUNTIME_DOMAINS:
            dialects = find_dialects([RUNTIME_DIALECT], installed=False)
            found = find_definition(dialects[:1], domain, op, version)
        if found is None:
            return None
        return TypedImporter(*found)


class Scope(dict[str, NodeValue | None]):
    """The values that a graph's nodes can read, by name. The empty name gives None."""

    def __init__(self, outer: Scope | None) -> None:
        super().__init__({"": None})
        self.outer = outer

    def __missing__(self, name: str) -> NodeValue | None:
        if self.outer is None:
            raise GraphError(f"nothing defines the value '{name}'")
        return self.outer[name]

    def value(self, name: str) -> NodeValue:
        """Returns a value. Raises GraphError if the name is empty or undefined."""
        value = self[name]
        if value is None:
            raise GraphError("a value has no name")
        return value

    def sees(self, name: str) -> bool:
        """Whether this graph or an enclosing one has defined the name so far."""
        return name in self or (self.outer is not None and self.outer.sees(name))

    def define(self, name: str, value: NodeValue) -> None:
        """Adds a value. Raises GraphError if the name is empty, or this graph has it already."""
        if not name:
            raise GraphError("a value has no name")
        if name in self:
            raise GraphError(f"the value '{name}' is defined twice")
        self[name] = value


def _positions(names: list[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(names)}


class GraphReader:
    """Fills `function` from `graph`. A body has the scope of the graph around it."""

    def __init__(
        self,
        context: ReadContext,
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
        """Reads the graph. Raises GraphError if it is malformed."""
        wires = [WireNode(proto, self.context.templates) for proto in self.graph.node]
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
        for template in dict.fromkeys([wire.template for wire in wires]):
            self.context.importer_for(template.op)
            if (*template.op, template.overload) in self.context.functions:
                template.functions = self.context.functions
            if template.values is None:
                for attribute in template.attributes:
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
            type = self.context.types.read(info.type)
        payload.type = self.context.codec.read_storage_type(type, tensor.doc_string)
        return payload

    def _info_residue(self, info: ValueInfoProto) -> InfoResidue:
        declared = self.context.types.read(info.type)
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
        for wire in _in_dependency_order(wires):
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
        template = wire.template
        typed = self.context.importer_for(template.op)
        if (
            template.functions
            and (*template.op, template.overload) in self.context.opaque
        ):
            typed = None
        imported = typed and typed.attempt(wire, inputs, types, self._read_body)
        node, results = imported or import_opaque(wire, inputs, types, self._read_body)
        self.place(node)
        self._name_results(wire.outputs, results, wire.template.layout.result_types)
        is_custom = typed is not None and typed.versioned.is_custom
        if is_custom:
            trust_parameters(node)
        keep_residue(node, wire, is_custom, self.noted)
        if wire.template.predicate:
            self.predicated.append((node, wire.template.predicate))

    def _declared_type(self, name: str) -> Type | None:
        """Returns an output's type: ABSENT if it is blank, and None if the file gives none."""
        if not name:
            return ABSENT
        info = self.infos.get(name)
        if info is None or not info.type.WhichOneof("value"):
            return None
        return self.context.types.read(info.type)

    def _name_results(
        self, names: list[str], results: Results, stored: Sequence[Type | None]
    ) -> None:
        """Names the results. A type that a codec has `stored` is trusted over a derived one."""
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
        if len(set(names)) < len(names) or any(wire.template.graphs for wire in wires):
            return set()
        unread = set(names).difference(*(wire.inputs for wire in wires))
        return {
            wire
            for wire in wires
            if wire.template.op == ("", IDENTITY)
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
        self.function.add(_read_training(model, self.scope))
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


def _needs(wire: WireNode) -> list[str]:
    if not wire.template.graphs:
        return wire.inputs
    return wire.inputs + sorted(set().union(*map(free_names, wire.template.graphs)))


def _in_dependency_order(wires: list[WireNode]) -> list[WireNode]:
    """Orders the nodes so that each can be built from those before it."""
    pending = {name for wire in wires for name in wire.outputs if name}
    for wire in wires:
        if not pending.isdisjoint(_needs(wire)):
            return _sorted(wires)
        pending.difference_update(wire.outputs)
    return wires


def _sorted(wires: list[WireNode]) -> list[WireNode]:
    producers = {name: wire for wire in wires for name in wire.outputs if name}

    def sources(wire: WireNode) -> list[WireNode]:
        return [producers[name] for name in _needs(wire) if name in producers]

    return depth_first(wires, sources)


def _read_training(model: ModelProto, scope: Scope) -> Node:
    """Moves the training info out of `model`, into an opaque node.

    The node reads the values that training reads, and writes the weights that it
    updates, so every pass respects them.
    """
    infos = tuple(model.training_info)
    model.ClearField("training_info")
    updated = trained_names(infos)
    read = updated.union(*(free_names(info.algorithm) for info in infos))
    read.update(entry.value for info in infos for entry in info.update_binding)
    names = sorted(name for name in read if name and name in scope)
    node = OpaqueNode(
        "TrainingInfo",
        [scope[name] for name in names],
        domain="nodegen",
        overwrites=[index for index, name in enumerate(names) if name in updated],
        name="training_info",
    )
    set_residue(node, TrainingResidue(infos, tuple(names)))
    return node


class InstanceContext(ReadContext):
    """The context for reading a call's nodes into a loaded module, at the opsets of `proto`."""

    def __init__(
        self, proto: ModelProto, dialects: Sequence[Dialect], module: Module
    ) -> None:
        super().__init__(proto, dialects, None)
        self.module = module

    def locate(self, tensors: Iterable[TensorProto]) -> None:
        """Does nothing, since the load has tied the tensors to their files."""


class InstanceReader(GraphReader):
    """Fills `nodes` and `constants`, which are meant for `function` but not added to it."""

    def __init__(
        self,
        context: InstanceContext,
        graph: GraphProto,
        function: Function,
        operands: Mapping[str, NodeValue],
    ) -> None:
        outer = Scope(None)
        outer.update(operands)
        super().__init__(context, graph, function, outer)
        self.nodes: list[Node] = []
        self.constants: list[Constant] = []
        self.place = self.nodes.append

    def read(self) -> None:
        """Reads the nodes. Raises GraphError if the graph is malformed."""
        wires = [WireNode(proto, self.context.templates) for proto in self.graph.node]
        self._survey(wires)
        for name, payload in self._read_initializers():
            self.constants.append(Constant(name, payload))
            self._define(self.constants[-1], None)
        self._add_nodes(wires)
        self._set_predicates()

    def _save_wires(self, wires: list[WireNode]) -> set[WireNode]:
        return set()
