"""Writes a function as a GraphProto, with its declared types and its annotations."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence, Set

from onnx import GraphProto, TensorAnnotation, ValueInfoProto

from ..graph import (
    UNKNOWN,
    Constant,
    Function,
    GraphError,
    NodeValue,
    Placeholder,
    SaveNode,
    Storage,
    Type,
    execution_order,
    nested_functions,
)
from ..graph._internal import (
    Payload,
    has_type_expressions,
    is_claimed,
    is_declared,
    local_storage,
    payload_of,
    type_to_declare,
)
from ..graph.queries import declared_type, operands
from ._protos import annotated_names, parameter_names
from ._residue import GraphResidue, InfoResidue, NodeResidue, residue_of
from ._tensors import DensePayload, SparsePayload, dense_proto
from ._types import details_of, is_complete, is_list_of_sizes, read_type, write_type
from ._write_context import WriteContext
from ._write_node import NodeWriter


def _by_position(items: Sequence[Storage], positions: dict[str, int]) -> list[Storage]:
    return sorted(items, key=lambda item: positions.get(item._name, math.inf))


def _was_declared(storage: Storage) -> bool:
    """Whether the file had this as an input or an output."""
    return residue_of(storage, InfoResidue) is not None


class GraphWriter:
    """Fills `proto` from `function`, which is the model's root or a body within it."""

    def __init__(
        self, context: WriteContext, function: Function, proto: GraphProto
    ) -> None:
        self.context, self.function, self.proto = context, function, proto
        self.names = context.names
        self.is_root = function is context.root
        self.residue = residue_of(function, GraphResidue)
        self.nodes = execution_order(function)
        self.adopted = self._adopted_annotations()

    def write(self) -> None:
        """Writes the graph. Raises GraphError for what ONNX cannot hold."""
        function = self.function
        self._write_header()
        inputs, constants = function.inputs, self._constants()
        as_nodes = set(filter(self._is_a_node, function.saves))
        outputs = self.names.enter(function, inputs, constants, self.nodes, as_nodes)
        self._write_storage(inputs, constants)
        self._write_nodes(outputs)
        for save in function.saves:
            output, info = save.placeholder, self.proto.output.add()
            self._write_info(output, outputs[save], info, self._type_of(output))
        self._write_value_info([*inputs, *constants])
        if self.proto.quantization_annotation or self.adopted:
            self._follow_annotations()
        self.names.leave()

    def _write_header(self) -> None:
        name = self.function.name
        if self.residue is not None:
            self.proto.MergeFromString(self.residue.rest)
            if name == self.residue.given_name:
                name = self.residue.wire_name
        self.proto.SetInParent()
        if name:
            self.proto.name = name

    def _is_a_node(self, save: SaveNode) -> bool:
        if residue_of(save, NodeResidue):
            return True
        codec = self.context.codec
        return codec.saves_are_nodes and not _was_declared(save.placeholder)

    def _adopted_annotations(self) -> list[TensorAnnotation]:
        """Returns the annotations of values that have come from another graph of the file."""
        sources = self.context.annotated_sources(self.function)
        if not sources:
            return []
        values = [value for node in self.nodes for value in node._results if value]
        if self.is_root:
            values += [value for node in self.nodes for value in operands(node)]
        names = set(_by_loaded_name(values))
        if self.residue is not None:
            names -= self.residue.annotated
        return [n for s in sources for n in s.annotations if n.tensor_name in names]

    def _constants(self) -> list[Constant]:
        """Returns the constants that are read, were never read, or that annotations need."""
        module, inside = self.function.module, set(nested_functions(self.function))
        found = [s for s in local_storage(self.function) if isinstance(s, Constant)]
        if self.is_root:
            found += module.constants
        needed = {name for note in self.adopted for name in parameter_names(note)}
        if self.residue is not None:
            needed |= self.residue.unread
        is_main = self.function in module.functions[:1]
        return [
            constant
            for constant in found
            if (is_main and not is_claimed(constant))
            or constant._name in needed
            or any(user._function in inside for user in constant.users)
        ]

    def _write_storage(
        self, inputs: Sequence[Placeholder], constants: Sequence[Constant]
    ) -> None:
        listed: list[Storage] = [*inputs, *filter(self._is_listed, constants)]
        filled: list[Storage] = [*constants, *inputs]
        if self.residue is not None:
            filled = _by_position(filled, self.residue.initializers)
            if self.context.lists_constants:
                listed = _by_position(listed, self.residue.inputs)
        for storage in listed:
            value = storage.result
            type = declared_type(value) if self.is_root else self._type_of(storage)
            self._write_info(storage, self.names[value], self.proto.input.add(), type)
        for storage in filled:
            if (payload := payload_of(storage)) is not None:
                self._write_initializer(payload, self.names[storage.result])

    def _type_of(self, storage: Storage) -> Type:
        """Returns what to declare of a parameter or an output."""
        value, loaded = storage.result, residue_of(storage, InfoResidue)
        if loaded is None:
            return value.type
        if self.context.checks_types:
            return type_to_declare(value, loaded.type)
        return loaded.type

    def _is_listed(self, constant: Constant) -> bool:
        """Whether an initializer is an input too, as it usually is below IR version 4."""
        if not self.context.lists_constants:
            return False
        is_new = self.residue is None or constant._name not in self.residue.initializers
        return (is_new and self.is_root) or _was_declared(constant)

    def _write_initializer(self, payload: Payload, name: str) -> None:
        if isinstance(payload, SparsePayload):
            self.proto.sparse_initializer.append(payload.proto)
            self.proto.sparse_initializer[-1].values.name = name
            return
        tensor = self.proto.initializer.add()
        tensor.CopyFrom(dense_proto(payload, self.context.new_spans))
        tensor.name = name
        if isinstance(payload, DensePayload):
            return
        if doc := self.context.codec.write_storage_doc(payload.type, ""):
            tensor.doc_string = doc

    def _write_info(
        self, storage: Storage, name: str, info: ValueInfoProto, type: Type
    ) -> None:
        residue = residue_of(storage, InfoResidue)
        if residue is not None:
            info.CopyFrom(residue.proto)
        info.name = name
        if residue and (residue.type == type or not isinstance(storage, Placeholder)):
            return
        info.ClearField("type")
        if is_complete(type):
            write_type(type, info.type)
        if doc := self.context.codec.write_storage_doc(type, info.doc_string):
            info.doc_string = doc

    def _write_nodes(self, outputs: dict[SaveNode, str]) -> None:
        writer = NodeWriter(self.context, self.proto, self._write_body)
        for node in self.nodes:
            try:
                if type(node) is SaveNode:
                    writer.write_save(node, outputs[node])
                else:
                    writer.write(node)
            except GraphError as error:
                raise GraphError(f"{node._label}: {error}") from None

    def _write_body(self, body: Function, proto: GraphProto) -> None:
        GraphWriter(self.context, body, proto).write()

    def _write_value_info(self, storage: Sequence[Storage]) -> None:
        """Declares types: the loaded entries in their places, then those that came later."""
        graph, names, nodes = self.proto, self.names, (*storage, *self.nodes)
        values = [value for node in nodes for value in node._results if value]
        if self.residue is not None and self.residue.value_info:
            holders, taken = _by_loaded_name(values), {names[v] for v in values}
            for info in self.residue.value_info:
                if info.name in holders:
                    self._write_loaded_entry(info, holders[info.name])
                elif info.name in self.residue.stale and info.name not in taken:
                    graph.value_info.append(info)
        declared = {info.name for info in (*graph.output, *graph.value_info)}
        for value in filter(_needs_entry, values):
            if names[value] not in declared and is_complete(value.type):
                write_type(value.type, graph.value_info.add(name=names[value]).type)
        if self.context.declares_lengths:
            self._declare_lengths(values)

    def _write_loaded_entry(self, info: ValueInfoProto, value: NodeValue) -> None:
        """Writes an entry of the file. One that the derived type contradicts is fixed or dropped."""
        corrected = None
        if self.context.checks_types and info.type.WhichOneof("value"):
            declared = self.context.types.read(info.type)
            if (type := type_to_declare(value, declared)) is not declared:
                corrected = type
        if corrected is not None and not is_complete(corrected):
            return
        self.proto.value_info.append(info)
        entry = self.proto.value_info[-1]
        entry.name = self.names[value]
        if corrected is not None:
            entry.ClearField("type")
            write_type(corrected, entry.type)

    def _declare_lengths(self, values: Sequence[NodeValue]) -> None:
        """Declares the derived type of each computed list of sizes."""
        graph = self.proto
        entries = {info.name: info for info in (*graph.value_info, *graph.output)}
        for value in values:
            if not isinstance(value.node, Storage) and is_list_of_sizes(value.type):
                name = self.names[value]
                info = entries.get(name) or graph.value_info.add(name=name)
                if not is_list_of_sizes(read_type(info.type)):
                    info.ClearField("type")
                    write_type(value.type, info.type)

    def _follow_annotations(self) -> None:
        outputs = [save.output for save in self.function.saves]
        own, outer = self.names.own_values(), self.names.outer_values()
        adopted = GraphProto(quantization_annotation=self.adopted)
        self.proto.MergeFrom(adopted)
        new_names = self._new_names(annotated_names(adopted), [*own, *outer])
        if self.residue is not None:
            new_names |= self._new_names(self.residue.annotated, [*outputs, *own])
            new_names |= self._new_names(self.residue.annotated_outside, outer)
        _rename_annotated(self.proto, new_names)

    def _new_names(
        self, loaded: Set[str], values: Sequence[NodeValue]
    ) -> dict[str, str | None]:
        holders = _by_loaded_name(values)
        return {name: self.names[holders.get(name)] or None for name in loaded}


def _needs_entry(value: NodeValue) -> bool:
    """Whether a value for which the file had no entry gets one."""
    node = value.node
    if isinstance(node, Storage):
        # An initializer says all but the details itself.
        if not isinstance(node, Constant) or isinstance(payload_of(node), DensePayload):
            return False
        return bool(details_of(value.type))
    loaded = residue_of(node, NodeResidue)
    if not is_declared(value):
        # A runtime may know a custom node's kernel, and not its types.
        dialect = node.definition.dialect
        is_custom = dialect is not None and not dialect.standard
        return loaded is None and is_custom and not has_type_expressions(node)
    type = declared_type(value)
    if loaded is None or type == UNKNOWN:
        return True
    return loaded.types[value.index : value.index + 1] != (type,)


def _loaded_name(value: NodeValue) -> str | None:
    """Returns a value's name in the file: empty if no note named it, and None if it is new."""
    node = value.node
    if residue := residue_of(node, NodeResidue):
        if residue.outputs is None:
            return None
        return "".join(residue.outputs[value.index : value.index + 1])
    if info := residue_of(node, InfoResidue):
        return str(info.proto.name)
    if isinstance(node, Constant):
        payload = payload_of(node)
        if isinstance(payload, DensePayload):
            return str(payload.proto.name)
    return None


def _by_loaded_name(values: Iterable[NodeValue]) -> dict[str, NodeValue]:
    """The value that each name of the file now stands for.

    That is the value which was loaded under it, or else a new one that took it over.
    """
    found: dict[str, NodeValue] = {}
    successors: dict[str, NodeValue] = {}
    for value in values:
        name = _loaded_name(value)
        if name is None:
            successors.setdefault(value.name, value)
        elif name not in found or value.name == name != found[name].name:
            found[name] = value
    return successors | found


def _rename_annotated(graph: GraphProto, new_names: Mapping[str, str | None]) -> None:
    """Renames what annotations refer to. Those of a tensor whose new name is None go."""
    for index in reversed(range(len(graph.quantization_annotation))):
        note = graph.quantization_annotation[index]
        names = (note.tensor_name, *parameter_names(note))
        if any(new_names.get(name, name) is None for name in names):
            del graph.quantization_annotation[index]
            continue
        if name := new_names.get(note.tensor_name):
            note.tensor_name = name
        for entry in note.quant_parameter_tensor_names:
            if name := new_names.get(entry.value):
                entry.value = name
