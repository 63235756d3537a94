"""Brings a model to another opset.

The model is edited in place, and only where an operator changed, so all else that it
carries stays. onnx's own converter rebuilds the model, drops annotations on the way,
and changes the values of some operators.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TypeAlias

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, defs, helper

from ..graph import Function, GraphError, Module, Provider, Type, nested_functions
from ..graph._internal import find_dialects
from ..graph.abi import Dialect
from ._convert_node import Conversions, Job, Scope, Site, constant_tensor, small_copy
from ._opsets import IR_WITH_DEFAULTS, canonical, default_opset, opset_versions
from ._protos import (
    FreshNames,
    annotated_names,
    defined_names,
    graphs_in,
    label,
    own_graphs,
    remove_where,
    set_nodes,
    trained_names,
    with_bodies,
)
from ._types import is_complete, write_type

Reader: TypeAlias = Callable[[ModelProto], Module]


def convert_model(
    model: ModelProto, opset: int, path: Path | None, read: Reader
) -> None:
    """Converts a model that has no local functions. Raises GraphError."""
    source = default_opset(model)
    if source == opset:
        return
    _Converter(model, source, opset, FreshNames(model), path).convert_model(read)
    entries = [entry for entry in model.opset_import if canonical(entry.domain) == ""]
    for entry in entries or [model.opset_import.add(domain="")]:
        entry.version = opset
    _raise_ir_version(model, opset)


def convert_graph(
    graph: GraphProto,
    source: int,
    model: ModelProto,
    names: FreshNames,
    path: Path | None,
) -> None:
    """Brings a function's nodes from the opset `source` to that of the model."""
    converter = _Converter(model, source, default_opset(model), names, path)
    converter.job.needed.update(*map(defined_names, with_bodies([graph])))
    converter.convert(graph, graph, None)


def _raise_ir_version(model: ModelProto, opset: int) -> None:
    if model.ir_version < IR_WITH_DEFAULTS:
        for graph in own_graphs(model):
            _unlist_initializers(graph)
    imports = [helper.make_opsetid("", opset)]
    least = helper.find_min_ir_version_for(imports, ignore_unknown=True)
    model.ir_version = max(model.ir_version, least, IR_WITH_DEFAULTS)


def _unlist_initializers(graph: GraphProto) -> None:
    """Keeps an old model's initializers constant. Their declarations stay as value_info."""
    stored = {tensor.name for tensor in graph.initializer}
    declared = {info.name for info in graph.value_info}
    undeclared = stored - declared
    graph.value_info.extend(info for info in graph.input if info.name in undeclared)
    remove_where(graph.input, lambda info: info.name in stored)


def _conversions(dialects: Sequence[Dialect]) -> Conversions:
    """Asks the provider of the default domain's standard dialect for its rules."""
    for dialect in dialects:
        if dialect.standard and dialect.domain == "":
            rules = Provider.load(dialect.provider).conversions()
            if isinstance(rules, Conversions):
                return rules
    raise GraphError("no installed dialect defines ONNX's operators")


class _Converter:
    """Converts the graphs of a model, bodies included."""

    def __init__(
        self,
        model: ModelProto,
        source: int,
        target: int,
        names: FreshNames,
        path: Path | None,
    ) -> None:
        newest = defs.onnx_opset_version()
        for opset in (source, target):
            if opset not in range(1, newest + 1):
                raise GraphError(
                    f"cannot convert to or from opset {opset!r}: "
                    f"the installed onnx has opsets 1 to {newest}"
                )
        self.model, self.source, self.path = model, source, path
        self.job = Job(_conversions(find_dialects(())), target, names, set())

    def convert_model(self, read: Reader) -> None:
        model, with_types = self.model, partial(self._with_derived_types, read)
        self.job.needed = _needed_names(model)
        for info in model.training_info:
            if info.HasField("initialization"):
                self.convert(info.initialization, with_types(info.initialization), None)
            if info.HasField("algorithm"):
                # A training step runs as the continuation of the main graph.
                main = Scope(model.graph, None)
                main.learn_constants(self._variables(model.graph), self.path)
                typed = with_types(model.graph, info.algorithm)
                del typed.node[: len(model.graph.node)]
                self.convert(info.algorithm, typed, main)
        self.convert(model.graph, with_types(model.graph), None)
        self._drop_released()

    def convert(
        self, graph: GraphProto, typed: GraphProto, outer: Scope | None
    ) -> None:
        """Converts a graph. `typed` has the same nodes, and the types of their values."""
        scope = Scope(graph, outer)
        scope.learn_types(typed)
        scope.learn_constants(self._variables(graph), self.path)
        groups = []
        for node, twin in zip(graph.node, typed.node, strict=True):
            if bodies := graphs_in(node.attribute):
                for pair in zip(bodies, graphs_in(twin.attribute), strict=True):
                    self.convert(*pair, scope)
            groups.append(self._converted(node, twin, scope))
        if any(len(group) != 1 for group in groups):
            set_nodes(graph, [node for group in groups for node in group])

    def _converted(
        self, node: NodeProto, typed: NodeProto, scope: Scope
    ) -> list[NodeProto]:
        if canonical(node.domain) != "":
            return [node]
        name = label(node)
        try:
            return Site(node, self.source, scope, self.job, typed).convert()
        except GraphError as error:
            raise GraphError(
                f"cannot convert {name} from opset {self.source} "
                f"to {self.job.target}: {error}"
            ) from None

    def _variables(self, graph: GraphProto) -> set[str]:
        """The names in a graph whose values can differ from their initializers."""
        names = trained_names(self.model.training_info)
        names.update(info.name for info in graph.input)
        if self.model.ir_version < IR_WITH_DEFAULTS:
            # There, every initializer is listed as an input, and is constant all the same.
            names -= {tensor.name for tensor in graph.initializer}
        return names

    def _add_storage(self, sketch: GraphProto, graph: GraphProto) -> None:
        """Adds small constants with their data, and the other initializers as inputs."""
        inputs = {info.name: info for info in graph.input}
        variables = self._variables(graph)

        def declare(tensor: TensorProto, dims: Sequence[int]) -> None:
            info = helper.make_tensor_value_info(tensor.name, tensor.data_type, dims)
            inputs.setdefault(tensor.name, info)

        for tensor in graph.initializer:
            small = small_copy(tensor, self.path)
            if small is None or tensor.name in variables:
                declare(tensor, tensor.dims)
            else:
                sketch.initializer.append(small)
        for sparse in graph.sparse_initializer:
            declare(sparse.values, sparse.dims)
        sketch.input.extend(inputs.values())

    def _with_derived_types(self, read: Reader, *graphs: GraphProto) -> GraphProto:
        """Returns `graphs` joined and without weights, with the types that `load` derives."""
        sketch = ModelProto(ir_version=max(self.model.ir_version, IR_WITH_DEFAULTS))
        for graph in graphs:
            self._add_storage(sketch.graph, graph)
            sketch.graph.node.extend(graph.node)
            sketch.graph.value_info.extend((*graph.value_info, *graph.output))
        opsets = opset_versions(self.model.opset_import) | {"": self.source}
        sketch.opset_import.extend(helper.make_opsetid(*o) for o in opsets.items())
        typed = with_bodies([sketch.graph])
        for index, graph in enumerate(typed):
            graph.name = f"graph{index}"
        for function in nested_functions(read(deepcopy(sketch)).main):
            _declare_derived(typed[int(function.name.removeprefix("graph"))], function)
        return sketch.graph

    def _drop_released(self) -> None:
        """Removes the constants that became attributes, unless something needs them."""
        unused = self.job.released - {""}
        if unused:
            unused -= _needed_names(self.model)
        if not unused:
            return
        for graph in own_graphs(self.model):
            _drop_constants(graph, unused - {info.name for info in graph.input})


def _drop_constants(graph: GraphProto, names: set[str]) -> None:
    dropped = names.intersection(tensor.name for tensor in graph.initializer)
    remove_where(graph.initializer, lambda tensor: tensor.name in dropped)
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if names.intersection(node.output) and constant_tensor(node) is not None:
            dropped.update(node.output)
            del graph.node[index]
    remove_where(graph.value_info, lambda info: info.name in dropped)


def _needed_names(model: ModelProto) -> set[str]:
    """The values that a node, an output, an annotation or training refers to."""
    names = trained_names(model.training_info)
    for graph in own_graphs(model):
        names.update(info.name for info in graph.output)
        for node in graph.node:
            names.update(node.input)
        names.update(annotated_names(graph))
    return names


def _declare_derived(graph: GraphProto, function: Function) -> None:
    """Replaces what the graph declares of the values that it takes, computes and gives."""
    del graph.value_info[:]
    pairs = [
        (graph.value_info.add(name=value.name), value.type)
        for node in function
        for value in filter(None, node.results)
    ]
    if function.owner is not None:
        pairs += zip(graph.input, [p.type for p in function.inputs], strict=False)
    pairs += zip(graph.output, [o.type for o in function.outputs], strict=True)
    written: dict[Type, TypeProto] = {}
    for info, type in pairs:
        info.ClearField("type")
        if type in written:
            info.type.CopyFrom(written[type])
        elif is_complete(type):
            write_type(type, written.setdefault(type, info.type))
