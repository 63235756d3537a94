"""Writes a function as a GraphProto."""

from __future__ import annotations

import math
from collections.abc import Sequence, Set

from onnx import GraphProto, TensorAnnotation, ValueInfoProto

from ...graph import (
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
from ...graph._internal import (
    Payload,
    declared_type,
    is_claimed,
    is_listed,
    local_storage,
    operands,
    payload_of,
    type_to_declare,
)
from .._protos import annotated_names, parameter_names
from .._residue import GraphResidue, InfoResidue, NodeResidue, residue_of
from .._tensors import DensePayload, SparsePayload, dense_proto
from .._types import is_complete, write_type
from ._context import Context
from ._node import NodeWriter
from ._references import by_loaded_name, follow_annotations
from ._value_info import declare_lengths, write_value_info


def _by_position(items: Sequence[Storage], positions: dict[str, int]) -> list[Storage]:
    return sorted(items, key=lambda item: positions.get(item._name, math.inf))


def _was_declared(storage: Storage) -> bool:
    """Whether the file had this as an input or an output."""
    return residue_of(storage, InfoResidue) is not None


class GraphWriter:
    """Fills `proto` from `function`, which is the model's root or a body within it."""

    def __init__(self, context: Context, function: Function, proto: GraphProto) -> None:
        self.context, self.function, self.proto = context, function, proto
        self.names = context.names
        self.is_root = function is context.root
        self.residue = residue_of(function, GraphResidue)
        self.nodes = execution_order(function)
        self.adopted = self._adopted_annotations()

    def write(self) -> None:
        """Raises GraphError for what ONNX cannot hold."""
        function = self.function
        self._write_header()
        inputs, constants = function.inputs, self._constants()
        as_nodes = set(filter(self._is_a_node, function.saves))
        outputs = self.names.enter(function, inputs, constants, self.nodes, as_nodes)
        self._write_storage(inputs, constants)
        self._write_nodes(outputs)
        for save in function.saves:
            self._write_output(save, outputs[save])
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
        """Those of the values that have come here from another graph of the file."""
        sources = self.context.annotated_sources(self.function)
        if not sources:
            return []
        values = [value for node in self.nodes for value in node._results if value]
        if self.is_root:
            values += [value for node in self.nodes for value in operands(node)]
        names = set(by_loaded_name(values))
        if self.residue is not None:
            names -= self.residue.annotated
        return [n for s in sources for n in s.annotations if n.tensor_name in names]

    def _constants(self) -> list[Constant]:
        """Those that are read, that nothing has ever read, or that annotations need."""
        module, inside = self.function.module, set(nested_functions(self.function))
        found = [s for s in local_storage(self.function) if isinstance(s, Constant)]
        if self.is_root:
            found += module.constants
        needed = {name for note in self.adopted for name in parameter_names(note)}
        if self.residue is not None:
            needed |= self.residue.unread
        is_main = is_listed(self.function) and self.function is module.main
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
        """Below IR version 4, initializers are inputs too, unless the file left one out."""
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
        tensor.CopyFrom(dense_proto(payload))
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
        if residue is None or (
            isinstance(storage, Placeholder) and residue.type != type
        ):
            self._declare_type(info, type)

    def _declare_type(self, info: ValueInfoProto, type: Type) -> None:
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

    def _write_output(self, save: SaveNode, name: str) -> None:
        type = self._type_of(save.placeholder)
        self._write_info(save.placeholder, name, self.proto.output.add(), type)

    def _write_value_info(self, storage: Sequence[Storage]) -> None:
        nodes = (*storage, *self.nodes)
        values = [value for node in nodes for value in node._results if value]
        write_value_info(self.proto, values, self.context, self.residue)
        if self.context.declares_lengths:
            declare_lengths(self.proto, values, self.names)

    def _follow_annotations(self) -> None:
        outputs = [save.output for save in self.function.saves]
        own, outer = self.names.own_values(), self.names.outer_values()
        adopted = GraphProto(quantization_annotation=self.adopted)
        self.proto.MergeFrom(adopted)
        new_names = self._new_names(annotated_names(adopted), [*own, *outer])
        if self.residue is not None:
            new_names |= self._new_names(self.residue.annotated, [*outputs, *own])
            new_names |= self._new_names(self.residue.annotated_outside, outer)
        follow_annotations(self.proto, new_names)

    def _new_names(
        self, loaded: Set[str], values: Sequence[NodeValue]
    ) -> dict[str, str | None]:
        holders = by_loaded_name(values)
        return {name: self.names[holders.get(name)] or None for name in loaded}
