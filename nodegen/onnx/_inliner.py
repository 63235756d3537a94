"""Replaces each call of a local function in a ModelProto by the function's nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, MutableSequence, Sequence
from itertools import zip_longest
from typing import TypeAlias

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from .._collections import unique_name
from ..graph import GraphError
from ._opsets import IDENTITY, canonical, opset_versions, schema_at
from ._protos import (
    Callee,
    by_callee,
    callee,
    defined_names,
    graphs_in,
    label,
    own_graphs,
    set_nodes,
    with_bodies,
)

# A few functions that each call the next twice would otherwise fill the memory.
_MOST_NODES = 2_000_000

# Brings a graph from the given opset to that of the model.
Align: TypeAlias = Callable[[GraphProto, int], None]


class _Renaming:
    """Gives a function's values the names that they have at one call."""

    def __init__(self, prefix: str, names: FreshNames) -> None:
        self._prefix, self._names = prefix, names
        self.bound = {"": ""}

    def name(self, old: str) -> str:
        if old not in self.bound:
            self.bound[old] = self._names.make(f"{self._prefix}/{old}")
        return self.bound[old]

    def apply(self, root: GraphProto) -> None:
        for graph in with_bodies([root]):
            for info in (*graph.input, *graph.output, *graph.value_info):
                info.name = self.name(info.name)
            for tensor in graph.initializer:
                tensor.name = self.name(tensor.name)
            for sparse in graph.sparse_initializer:
                sparse.values.name = self.name(sparse.values.name)
            for note in graph.quantization_annotation:
                note.tensor_name = self.name(note.tensor_name)
                for entry in note.quant_parameter_tensor_names:
                    entry.value = self.name(entry.value)
            for node in graph.node:
                self._apply_to_node(node)

    def _apply_to_node(self, node: NodeProto) -> None:
        node.input[:] = [self.name(name) for name in node.input]
        node.output[:] = [self.name(name) for name in node.output]
        if node.name:
            node.name = self._names.make(f"{self._prefix}/{node.name}")
        for configuration in node.device_configurations:
            for spec in configuration.sharding_spec:
                spec.tensor_name = self.name(spec.tensor_name)


def _bind_attributes(
    attributes: MutableSequence[AttributeProto], given: dict[str, AttributeProto]
) -> None:
    """Resolves references to the call's attributes. One that has no value is left out."""
    for index in reversed(range(len(attributes))):
        attribute = attributes[index]
        if attribute.ref_attr_name in given:
            name = attribute.name
            attribute.CopyFrom(given[attribute.ref_attr_name])
            attribute.name = name
        elif attribute.ref_attr_name:
            del attributes[index]


def _pass_on_notes(call: NodeProto, nodes: Iterable[NodeProto]) -> None:
    """Gives each node the call's doc string and metadata, where it has none of its own."""
    for node in nodes:
        if call.doc_string and not node.doc_string:
            node.doc_string = call.doc_string
        keys = {entry.key for entry in node.metadata_props}
        node.metadata_props.extend(e for e in call.metadata_props if e.key not in keys)


class Inliner:
    """Inlines the functions of one model, in place."""

    def __init__(self, model: ModelProto, names: FreshNames, align: Align) -> None:
        self._model, self._names, self._align = model, names, align
        self._functions = by_callee(model.functions)
        self._versions = opset_versions(model.opset_import)
        self._sizes: dict[Callee, int] = {}

    def inline(self, graphs: Sequence[GraphProto]) -> list[int]:
        """Gives each graph's number of calls. Raises GraphError if one cannot be inlined."""
        try:
            if sum(self._size(graph.node, ()) for graph in graphs) > _MOST_NODES:
                raise GraphError(
                    f"inlining its functions would give over {_MOST_NODES:,} nodes"
                )
            return list(map(self._inline_calls, graphs))
        except RecursionError:
            raise GraphError("its functions call each other too deeply") from None

    def _size(self, nodes: Iterable[NodeProto], callers: tuple[Callee, ...]) -> int:
        """Counts the nodes and calls that `nodes` stand for."""
        size = 0
        for node in nodes:
            size += sum(self._size(g.node, callers) for g in graphs_in(node.attribute))
            key = callee(node)
            if key in callers:
                raise GraphError(f"{label(node)}: its function calls itself")
            if key in self._functions and key not in self._sizes:
                body = self._functions[key].node
                self._sizes[key] = self._size(body, (*callers, key))
            size += 1 + self._sizes.get(key, 0)
        return size

    def _inline_calls(self, graph: GraphProto) -> int:
        nodes: list[NodeProto] = []
        count = 0
        for node in graph.node:
            if callee(node) not in self._functions:
                count += sum(map(self._inline_calls, graphs_in(node.attribute)))
                nodes.append(node)
                continue
            try:
                instance = self._instance(node, self._functions[callee(node)])
                count += 1 + self._inline_calls(instance)
            except GraphError as error:
                raise GraphError(f"{label(node)}: {error}") from None
            nodes.extend(instance.node)
            graph.value_info.extend(instance.value_info)
            graph.initializer.extend(instance.initializer)
        if any(callee(node) in self._functions for node in graph.node):
            set_nodes(graph, nodes)
        return count

    def _instance(self, call: NodeProto, function: FunctionProto) -> GraphProto:
        """The function's nodes, with the call's values and attributes."""
        if call.device_configurations:
            raise GraphError("inlining would lose its device configurations")
        if any(call.input[len(function.input) :]):
            raise GraphError("it has more inputs than its function")
        if any(call.output[len(function.output) :]):
            raise GraphError("it has more outputs than its function")
        instance = self._wired(call, function)
        given = {a.name: a for a in (*function.attribute_proto, *call.attribute)}
        given.pop("", None)
        for graph in with_bodies([instance]):
            for node in graph.node:
                _bind_attributes(node.attribute, given)
        _pass_on_notes(call, instance.node)
        for entry in function.opset_import:
            self._import(canonical(entry.domain), entry.version, call, instance)
        return instance

    def _wired(self, call: NodeProto, function: FunctionProto) -> GraphProto:
        renaming = _Renaming(call.name or function.name, self._names)
        renaming.bound.update(zip_longest(function.input, call.input, fillvalue=""))
        copies = []
        for formal, actual in zip(function.output, call.output, strict=False):
            if actual and formal in renaming.bound:
                # The function gives an input back, or one value twice.
                source = renaming.bound[formal]
                copies.append(
                    NodeProto(op_type=IDENTITY, input=[source], output=[actual])
                )
            elif actual:
                renaming.bound[formal] = actual
        # The caller declares the types of its own values.
        inner = [i for i in function.value_info if i.name not in renaming.bound]
        instance = GraphProto(node=function.node, value_info=inner)
        renaming.apply(instance)
        instance.node.extend(copies)
        return instance

    def _import(
        self, domain: str, version: int, call: NodeProto, instance: GraphProto
    ) -> None:
        """Makes the instance's nodes of one domain mean the same in the model."""
        if domain not in self._versions:
            self._versions[domain] = version
            self._model.opset_import.add(domain=domain, version=version)
        if self._versions[domain] == version:
            return
        # A graph that the call passes in is at the model's opset already.
        if domain == "" and not graphs_in(call.attribute):
            self._align(instance, version)
            return
        for graph in with_bodies([instance]):
            for node in graph.node:
                if canonical(node.domain) == domain:
                    self._check_unchanged(node, domain, version)

    def _check_unchanged(self, node: NodeProto, domain: str, version: int) -> None:
        if callee(node) in self._functions:
            return
        other = self._versions[domain]
        schema = schema_at(node.op_type, version, domain)
        if schema is None or schema is not schema_at(node.op_type, other, domain):
            raise GraphError(
                f"{label(node)} needs version {version} of the domain '{domain}', "
                f"and the model has {other}"
            )


class FreshNames:
    """Hands out names that no value or node of a model has, and are not `taken`."""

    def __init__(self, model: ModelProto, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counters: dict[str, int] = {}
        for graph in own_graphs(model):
            self._taken |= defined_names(graph)
            self._taken.update(info.name for info in (*graph.output, *graph.value_info))
            for node in graph.node:
                self._taken.update((node.name, *node.input))

    def make(self, stem: str) -> str:
        """`stem`, with a number after it if it is taken."""
        name = unique_name(stem, self._taken, self._counters)
        self._taken.add(name)
        return name
