"""Replaces the calls of local functions by the functions' nodes, in a proto or a module.

In a module, each call is written as a graph of its own, inlined there, and read back as
detached nodes. The module changes only once that has worked for every call, and its other
nodes stay as they are.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, MutableSequence, Sequence, Set
from copy import deepcopy
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, cast

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto

from .._rewrite import Replacement, Splicer
from .._spec import mismatch
from ..graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    execution_order,
    nested_functions,
)
from ..graph._internal import (
    add_constant,
    claim,
    find_dialects,
    set_residue,
    storage_by_name,
)
from ..graph.abi import Dialect
from ..graph.queries import home
from ._convert_model import convert_graph
from ._opsets import (
    IDENTITY,
    canonical,
    default_opset,
    find_definition,
    opset_versions,
    schema_at,
)
from ._protos import (
    Callee,
    FreshNames,
    by_callee,
    callee,
    callees,
    graphs_in,
    label,
    reachable,
    remove_where,
    set_nodes,
    training_graphs,
    with_bodies,
)
from ._read_graph import InstanceContext, InstanceReader
from ._residue import ModelResidue, NodeResidue, TrainingResidue, residue_of
from ._write_node import write_opaque_attributes

# A few functions that each call the next twice would otherwise fill the memory.
_MOST_NODES = 2_000_000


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


class _Inliner:
    """Inlines the functions of one model, in place."""

    def __init__(
        self,
        model: ModelProto,
        names: FreshNames,
        path: Path | None,
        kept: Set[Callee] = frozenset(),
    ) -> None:
        self._model, self._names, self._path = model, names, path
        functions = by_callee(model.functions).items()
        self._functions = {key: f for key, f in functions if key not in kept}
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
            convert_graph(instance, version, self._model, self._names, self._path)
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


def inline_in_proto(
    model: ModelProto, path: Path | None, kept: Set[Callee] = frozenset()
) -> None:
    """Inlines every call but those of the `kept` functions. Raises GraphError if it cannot."""
    if model.functions:
        inliner = _Inliner(model, FreshNames(model), path, kept)
        inliner.inline([model.graph, *training_graphs(model)])


def inline_functions(module: Module) -> int:
    """Replaces each call of one of the file's local functions by the function's nodes.

    Gives the number of calls, with those that the functions make. A node that a dialect
    defines stays. The functions that nothing calls any more are no longer saved.
    Raises GraphError, and changes nothing, if a call cannot be inlined.
    """
    if not isinstance(module, Module):
        raise mismatch("a Module", module)
    residue = residue_of(module, ModelResidue)
    if residue is None or not residue.proto.functions:
        return 0
    inlining, count = _Inlining(module, residue), 0
    # A body that a call passes in is copied, and may have calls of its own.
    while calls := inlining.calls():
        try:
            instances = inlining.instances(calls)
        except GraphError as error:
            raise GraphError(f"cannot inline the functions: {error}") from None
        inlining.import_domains()
        for instance in instances:
            count += _splice(instance)
    ops = residue.ops.union(inlining.context.imports)
    model = _without_uncalled(module, residue.proto)
    set_residue(module, residue._replace(proto=model, ops=ops, changed=frozenset()))
    return count


class _Instance(NamedTuple):
    """The nodes that take the place of one call. `calls` counts it, and those within it."""

    change: Replacement
    constants: list[Constant]
    calls: int


def _splice(instance: _Instance) -> int:
    """Puts an instance in its call's place. Returns the number of calls that it stands for."""
    function = instance.change.root.function
    if function is None:  # it lay in a body of another call
        return 0
    for constant in instance.constants:
        add_constant(function, constant)
        claim(constant)
    Splicer(function.module).replace(instance.change)
    return instance.calls


def _nodes(module: Module) -> Iterator[Node]:
    return (
        node for function in nested_functions(*module.functions) for node in function
    )


def _names(module: Module) -> Iterator[str]:
    yield from storage_by_name(module)
    for node in _nodes(module):
        yield node.name
        yield from (value.name for value in node.results if value)
        if residue := residue_of(node, NodeResidue):
            yield from residue.outputs or ()


def _library(
    module: Module, residue: ModelResidue, dialects: Sequence[Dialect]
) -> ModelProto:
    """A model without a graph: the module's opsets, and the functions that are no dialect's nodes."""
    loaded = residue.proto
    opsets = {canonical(domain): version for domain, version in module.opsets.items()}
    opsets.setdefault("", default_opset(loaded))
    model = ModelProto(ir_version=loaded.ir_version)
    for domain, version in opsets.items():
        model.opset_import.add(domain=domain, version=version)
    opaque = {callee(_header(n)) for n in _nodes(module) if isinstance(n, OpaqueNode)}
    opaque |= residue.changed
    for key, function in by_callee(loaded.functions).items():
        domain, op, _ = key
        if key in opaque or not find_definition(
            dialects, domain, op, opsets.get(domain)
        ):
            model.functions.append(function)
    for graph in with_bodies(model.functions):
        # What a function declares may be true of another call only.
        del graph.value_info[:]
    return model


def _header(node: OpaqueNode) -> NodeProto:
    """The node without its edges and attributes. The splice passes its metadata on."""
    residue = residue_of(node, NodeResidue)
    proto = NodeProto.FromString(residue.rest if residue else b"")
    proto.name, proto.op_type, proto.domain = node.name, node.op, node.domain
    del proto.metadata_props[:]
    return proto


def _take_name(old: NodeValue, new: NodeValue) -> None:
    """Passes on a result's name, but not its declared type, which may be outdated."""
    new.name = old.name
    if residue := residue_of(new.node, NodeResidue):
        set_residue(new.node, residue._replace(types=()))


class _Inlining:
    """Makes the nodes for the calls of one module."""

    def __init__(self, module: Module, residue: ModelResidue) -> None:
        dialects = find_dialects(residue.dialects)
        self.module = module
        self.library = _library(module, residue, dialects)
        self.functions = by_callee(self.library.functions)
        self.names = FreshNames(self.library, _names(module))
        self.context = InstanceContext(self.library, dialects, module)
        # For each result of a call, the value that will take its place.
        self.successors: dict[NodeValue, NodeValue] = {}

    def calls(self) -> list[OpaqueNode]:
        """Returns the calls, each after those that it reads and after the one around it."""
        return [
            node
            for function in nested_functions(*self.module.functions)
            for node in execution_order(function)
            if isinstance(node, OpaqueNode) and callee(_header(node)) in self.functions
        ]

    def instances(self, calls: Sequence[OpaqueNode]) -> list[_Instance]:
        """Returns an instance for each call, and changes nothing in the module."""
        protos = list(map(self._written, calls))
        graphs = [GraphProto(node=[proto]) for proto in protos]
        counts = _Inliner(self.library, self.names, None).inline(graphs)
        # The functions may have brought further domains.
        self.context.opsets = opset_versions(self.library.opset_import)
        instances = []
        for call, proto, graph, count in zip(
            calls, protos, graphs, counts, strict=True
        ):
            try:
                instances.append(_Instance(*self._read(call, proto, graph), count))
            except GraphError as error:
                raise GraphError(f"{call._label}: {error}") from None
        return instances

    def import_domains(self) -> None:
        """Gives the module the versions at which the new nodes were read."""
        listed = set(map(canonical, self.module.opsets))
        for domain, version in self.context.opsets.items():
            if domain not in listed:
                self.module.opsets[domain] = version

    def _written(self, call: OpaqueNode) -> NodeProto:
        proto, residue = _header(call), residue_of(call, NodeResidue)
        write_opaque_attributes(call, residue, proto, self._write_stand_in)
        proto.input.extend(self._wire_name(value) for value in call.inputs)
        # Under their names in the file, the new values inherit its notes.
        if residue is not None and residue.outputs:
            proto.output.extend(residue.outputs)
        else:
            proto.output.extend(self._wire_name(value) for value in call.results)
        return proto

    def _wire_name(self, value: NodeValue | None) -> str:
        return "" if value is None else self.names.make(value.name)

    def _write_stand_in(self, body: Function, graph: GraphProto) -> None:
        graph.name = self.names.make("nodegen.passed_body")
        self.context.stand_ins[graph.name] = partial(self._copy_of, body)

    def _copy_of(self, body: Function) -> Function:
        values = cast(dict[NodeValue, NodeValue], ChainMap({}, self.successors))
        return body.clone(copies=values)

    def _read(
        self, call: OpaqueNode, proto: NodeProto, graph: GraphProto
    ) -> tuple[Replacement, list[Constant]]:
        operands = {
            name: self.successors.get(value, value)
            for name, value in zip(proto.input, call.inputs, strict=True)
            if value is not None
        }
        for name in filter(None, proto.output):
            graph.output.add(name=name)
        reader = InstanceReader(self.context, graph, home(call), operands)
        reader.read()
        values = [reader.scope[name] for name in proto.output]
        change = Replacement([call], values, reader.nodes)
        for old, new in change.pairs:
            _take_name(old, new)
            self.successors[old] = new
        return change, reader.constants


def _operator(node: Node) -> tuple[str, str]:
    named = node if isinstance(node, OpaqueNode) else node.definition
    return canonical(named.domain or ""), named.op


def _training(module: Module) -> Iterator[GraphProto]:
    for node in _nodes(module):
        if residue := residue_of(node, TrainingResidue):
            for info in residue.infos:
                yield from (info.initialization, info.algorithm)


def _without_uncalled(module: Module, loaded: ModelProto) -> ModelProto:
    """Returns a copy without uncalled functions, and drops their domains from the module."""
    functions = by_callee(loaded.functions)
    used = set(map(_operator, _nodes(module)))
    used.update(key[:2] for key in callees(_training(module)))
    called = reachable([key for key in functions if key[:2] in used], functions)
    used.update(key[:2] for key in callees(called.values()))
    domains = {"", *(domain for domain, _ in used)}
    for domain, _, _ in functions:
        if domain not in domains:
            module.opsets.pop(domain, None)
    model = deepcopy(loaded)
    remove_where(model.functions, lambda f: called.keys().isdisjoint(by_callee([f])))
    return model
