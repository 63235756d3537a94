"""Writes a function as a GraphProto."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from onnx import GraphProto, ValueInfoProto

from ...graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    Placeholder,
    SaveNode,
    Storage,
    Type,
    execution_order,
    nested_functions,
)
from ...graph._internal import Payload
from .._references import by_loaded_name, follow_annotations, follow_sharding
from .._residue import (
    GraphResidue,
    InfoResidue,
    NodeResidue,
    TrainingResidue,
    residue_of,
)
from .._tensors import DensePayload, SparsePayload, dense_proto
from .._training import write_training
from .._types import is_complete, write_type
from .._versions import IDENTITY
from ._node import fit, refuse_predicate, start_node, write_opaque, write_typed
from ._value_info import write_value_info

if TYPE_CHECKING:
    from ._model import ModelWriter

_LARGEST_IN_A_SKETCH = 1024  # elements; shapes are computed from small tensors alone


def _by_position(items: Sequence[Storage], positions: dict[str, int]) -> list[Any]:
    return sorted(items, key=lambda item: positions.get(item._name, math.inf))


def _trim_blanks(definition: NodeDef, inputs: list[str], outputs: list[str]) -> None:
    """Drops a new node's last blank names, but for those of a variadic field."""
    trimmable = []
    if not definition.has_variadic_inputs:
        trimmable.append(fit(inputs, 0))
    if not definition.has_variadic_results:
        trimmable.append(fit(outputs, 0))
    if trimmable and not inputs and not outputs:
        # The checker wants an input or an output, and a blank one will do.
        trimmable[0].append("")


class GraphWriter:
    def __init__(
        self, model: ModelWriter, function: Function, proto: GraphProto
    ) -> None:
        self.model, self.function, self.proto = model, function, proto
        self.names = model.names
        self.residue = residue_of(function, GraphResidue)
        self.nodes = execution_order(function)

    def write_body(self, body: Function, proto: GraphProto) -> None:
        GraphWriter(self.model, body, proto).write()

    def write(self) -> None:
        function, residue = self.function, self.residue
        self._write_header()
        inputs, constants = function.inputs, self._constants()
        as_nodes = {save for save in function._saves if self._is_a_node(save)}
        outputs = self.names.enter(function, inputs, constants, self.nodes, as_nodes)
        self._write_storage(inputs, constants)
        for node in self.nodes:
            try:
                self._write_node(node, outputs)
            except GraphError as error:
                raise GraphError(f"{node._label}: {error}") from None
        for save in function._saves:
            type = save.placeholder.type
            is_open = not is_complete(type) and not residue_of(
                save.placeholder, InfoResidue
            )
            self._write_info(
                save.placeholder,
                outputs[save],
                self.proto.output.add(),
                save.input.type if is_open else type,
            )
        write_value_info(
            self.proto,
            [v for n in (*inputs, *constants, *self.nodes) for v in n._results if v],
            self.names,
            None if self.model.is_sketch else residue,
        )
        if residue is not None and self.proto.quantization_annotation:
            self._follow_annotations(residue)
        self.names.leave()

    def _follow_annotations(self, residue: GraphResidue) -> None:
        outputs = [save.output for save in self.function.saves]
        own, outer = self.names.own_values(), self.names.outer_values()
        follow_annotations(
            self.proto,
            self._new_names(residue.annotated, [*outputs, *own])
            | self._new_names(residue.annotated_outside, outer),
        )

    def _new_names(
        self, loaded: frozenset[str], values: Sequence[NodeValue]
    ) -> dict[str, str | None]:
        holders = by_loaded_name(values)
        return {name: self.names[holders.get(name)] or None for name in loaded}

    def _write_header(self) -> None:
        name = self.function.name
        if self.residue is not None:
            self.proto.MergeFromString(self.residue.rest)
            name = self.residue.wire_name if name == self.residue.given_name else name
        self.proto.SetInParent()
        if name:
            self.proto.name = name

    def _is_a_node(self, save: SaveNode) -> bool:
        if residue_of(save, NodeResidue):
            return True
        return self.model.codec.saves_are_nodes and not residue_of(
            save.placeholder, InfoResidue
        )

    def _constants(self) -> list[Constant]:
        """A body's own; for the root, those that it reads and those that none ever read."""
        local = [s for s in self.function._locals.in_order() if isinstance(s, Constant)]
        if self.function is not self.model.root:
            return local
        module, inside = self.function.module, set(nested_functions(self.function))
        is_main = self.function._is_listed and self.function is module.main
        return local + [
            constant
            for constant in module.constants
            if (is_main and not constant._claimed)
            or (self.residue and constant._name in self.residue.unread)
            or any(user._function in inside for user in constant.users)
        ]

    def _write_storage(
        self, inputs: Sequence[Placeholder], constants: Sequence[Constant]
    ) -> None:
        residue = self.residue
        is_root = self.function is self.model.root
        left_out = {
            c
            for c in constants
            if self.model.is_sketch
            and is_root
            and math.prod(c.type.dims or ()) > _LARGEST_IN_A_SKETCH
        }
        listed: list[Storage] = [
            c for c in constants if c in left_out or self._is_listed(c)
        ]
        listed = [*inputs, *listed]
        if residue and self.model.lists_constants:
            listed = _by_position(listed, residue.inputs)
        for storage in listed:
            self._write_info(
                storage,
                self.names[storage.result],
                self.proto.input.add(),
                storage.type,
            )
        filled = [
            *(c for c in constants if c not in left_out),
            *(p for p in inputs if p._default),
        ]
        for storage in _by_position(filled, residue.initializers if residue else {}):
            payload = (
                storage._payload if isinstance(storage, Constant) else storage._default
            )
            self._write_initializer(payload, self.names[storage.result])

    def _is_listed(self, constant: Constant) -> bool:
        """Below IR version 4, initializers are inputs too, unless the file left one out."""
        was_loaded = (
            self.residue is not None and constant._name in self.residue.initializers
        )
        is_new = not was_loaded and self.function is self.model.root
        return self.model.lists_constants and (
            is_new or bool(residue_of(constant, InfoResidue))
        )

    def _write_initializer(self, payload: Payload, name: str) -> None:
        if isinstance(payload, SparsePayload):
            self.proto.sparse_initializer.append(payload.proto)
            self.proto.sparse_initializer[-1].values.name = name
            return
        tensor = self.proto.initializer.add()
        tensor.CopyFrom(dense_proto(payload))
        tensor.name = name
        if not isinstance(payload, DensePayload) and (
            doc := self.model.codec.write_storage_doc(payload.type, "")
        ):
            tensor.doc_string = doc

    def _write_info(
        self, storage: Storage, name: str, info: ValueInfoProto, type: Type
    ) -> None:
        residue = residue_of(storage, InfoResidue)
        if residue is not None:
            info.CopyFrom(residue.proto)
        info.name = name
        if residue is None or (
            residue.type != type and isinstance(storage, Placeholder)
        ):
            info.ClearField("type")
            if is_complete(type):
                write_type(type, info.type)
            if doc := self.model.codec.write_storage_doc(type, info.doc_string):
                info.doc_string = doc

    def _write_node(self, node: Node, save_names: dict[SaveNode, str]) -> None:
        residue = residue_of(node, NodeResidue)
        if type(node) is SaveNode:
            self._write_save(node, residue, save_names[node])
            return
        if residue is None and (training := residue_of(node, TrainingResidue)):
            names = [self.names[value] for value in node.inputs]
            write_training(node, training, names, self.model.proto)
            return
        proto = self.proto.node.add()
        if type(node) is OpaqueNode:
            operands, results = write_opaque(self, node, residue, proto)
        else:
            operands, results = write_typed(self, node, residue, proto)
        name_of = self.names.__getitem__
        inputs, outputs = list(map(name_of, operands)), list(map(name_of, results))
        if residue is None:
            _trim_blanks(node.definition, inputs, outputs)
        else:
            # Blanks at the end of a variadic field count; others stay as they were.
            is_resized = len(inputs) != residue.input_count
            if is_resized and not node.definition.has_variadic_inputs:
                inputs = fit(inputs, residue.input_count)
            if residue.blank_results:
                outputs = [self._output_name(value, residue) for value in results]
            if len(outputs) != residue.output_count:
                outputs = fit(outputs, residue.output_count)
        proto.input.extend(inputs)
        proto.output.extend(outputs)
        if residue is not None and residue.outputs and residue.rest:
            follow_sharding(proto, residue)

    def _output_name(self, value: NodeValue | None, residue: NodeResidue) -> str:
        """A result that the file left blank stays so while nothing reads it."""
        if value is None or value._name is not None or value._uses:
            return self.names[value]
        return "" if value.index in residue.blank_results else self.names[value]

    def _write_save(
        self, save: SaveNode, residue: NodeResidue | None, output: str
    ) -> None:
        source = self.names[save.input]
        refuse_predicate(save)
        if source == output:
            return
        proto = self.proto.node.add(op_type=IDENTITY, input=[source], output=[output])
        start_node(save, residue, proto, "")
        if residue is None:
            self.model.require("", None)
        else:
            proto.attribute.extend(attribute.proto for attribute in residue.attributes)
