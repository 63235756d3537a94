"""Replaces the calls of a loaded model's local functions, and leaves the other nodes be.

Each call is written as a graph of its own, inlined there, and read back as detached
nodes. The module changes only once that has worked for every call.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple, cast

from onnx import GraphProto, ModelProto, NodeProto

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
from ._convert_model import inliner_for
from ._inliner import FreshNames
from ._opsets import canonical, default_opset, find_definition, opset_versions
from ._protos import by_callee, callee, callees, reachable, remove_where, with_bodies
from ._read_graph import InstanceContext, InstanceReader
from ._residue import ModelResidue, NodeResidue, TrainingResidue, residue_of
from ._write_node import write_opaque_attributes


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
    set_residue(module, residue._replace(proto=model, ops=ops))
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
    module: Module, loaded: ModelProto, dialects: Sequence[Dialect]
) -> ModelProto:
    """A model without a graph: the module's opsets, and the functions that no dialect defines."""
    opsets = {canonical(domain): version for domain, version in module.opsets.items()}
    opsets.setdefault("", default_opset(loaded))
    model = ModelProto(ir_version=loaded.ir_version)
    for domain, version in opsets.items():
        model.opset_import.add(domain=domain, version=version)
    for function in loaded.functions:
        domain = canonical(function.domain)
        if not find_definition(dialects, domain, function.name, opsets.get(domain)):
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
        self.library = _library(module, residue.proto, dialects)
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
        counts = inliner_for(self.library, self.names, None).inline(graphs)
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
