"""Writes expansions as model-local functions, so that a stock runtime runs the file."""

from __future__ import annotations

from collections.abc import Callable

from onnx import FunctionProto, GraphProto, ModelProto, helper

from ..._rewrite import Splicer, lower_with, version_for
from ...graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    Placeholder,
    Type,
)
from ...graph._internal import (
    UNKNOWN,
    ValueMap,
    captures,
    claim,
    clone_node,
    input_field_at,
    node_key,
    payload_of,
    results_of,
    rewire,
    set_residue,
)
from ...graph.helpers import constant_value
from .._protos import with_bodies
from .._versions import CONSTANT
from ._captures import is_copied
from ._ir_version import WITH_FUNCTIONS, WITH_OVERLOADS

WriteGraph = Callable[[Function], tuple[GraphProto, dict[str, int]]]


def _copy_into(module: Module, node: Node) -> tuple[Node, list[Placeholder]]:
    """A detached copy, and what stands in for the outer values that are passed to it."""
    values: ValueMap = {}
    outside: list[Placeholder] = []
    for value in captures(node.bodies):
        if is_copied(value, node):
            data = payload_of(value.node) if isinstance(value.node, Constant) else None
            constant = module.create_constant(value.name, data or constant_value(value))
            claim(constant)  # it is not saved unless something reads it
            values[value] = constant.result
        else:
            placeholder = module.create_placeholder(f"outer{len(outside)}", value.type)
            outside.append(placeholder)
            values[value] = placeholder.result
    twin = clone_node(node, values, module)
    # Nodes that differ only in these must give the same function.
    twin.name = "node"
    twin.metadata.clear()
    set_residue(twin, None)
    return twin, outside


class LocalFunctions:
    """One function per node kind, or one overload for each different body that it has."""

    def __init__(
        self, kinds: list[list[Node]], opsets: dict[str, int], write_graph: WriteGraph
    ) -> None:
        self.overloads: dict[Node, str] = {}
        self._opsets, self._write_graph = opsets, write_graph
        self._functions: list[FunctionProto] = []
        for nodes in kinds:
            self._add_kind(nodes)

    def _add_kind(self, nodes: list[Node]) -> None:
        by_key: dict[object, str] = {}
        by_body: dict[bytes, str] = {}
        for node in nodes:
            types = [None if v is None else v.type for v in node._inputs]
            key = node_key(node, operands=types)
            if key not in by_key:
                by_key[key] = self._add_overload(self._function(node, types), by_body)
            self.overloads[node] = by_key[key]

    def _add_overload(self, function: FunctionProto, by_body: dict[bytes, str]) -> str:
        """Gives its overload, which is empty for the first. `by_body` has the others."""
        body = function.SerializeToString()
        if body not in by_body:
            if by_body:
                function.overload = str(len(by_body) + 1)
            by_body[body] = function.overload
            self._functions.append(function)
        return by_body[body]

    def _lowered(self, node: Node, types: list[Type | None]) -> Function:
        module = Module()
        module.opsets = dict(self._opsets)
        function = module.create_function("body")
        twin, outside = _copy_into(module, node)
        version = version_for(module, node.definition)
        for index, type in enumerate(types):
            if input_field_at(node, index).exists_at(version):
                parameter = function.create_input(f"input{index}", type or UNKNOWN)
                if type is not None:
                    rewire(twin, index, parameter.result)
        for index, result in enumerate(results_of(function.add(twin))):
            function.create_save(f"output{index}", result or function.inputs[0])
        try:
            lower_with(function, Splicer(module, generic=True))
        except GraphError as error:
            raise GraphError(
                str(error).replace(twin.definition.name + " 'node'", node._label)
            ) from None
        passed = set(outside)
        own = [input for input in function.inputs if input not in passed]
        function.inputs = [*own, *outside]
        return function

    def _function(self, node: Node, types: list[Type | None]) -> FunctionProto:
        graph, opsets = self._write_graph(self._lowered(node, types))
        self._opsets.update(opsets)
        constants = [
            helper.make_node(CONSTANT, [], [t.name], value=t) for t in graph.initializer
        ]
        domains = {"", *(n.domain for g in with_bodies([graph]) for n in g.node)}
        definition = node.definition
        return FunctionProto(
            domain=definition.domain,
            name=definition.op,
            input=[info.name for info in graph.input],
            output=[info.name for info in graph.output],
            attribute=[member.name for member in definition.members],
            node=[*constants, *graph.node],
            opset_import=[helper.make_opsetid(d, opsets[d]) for d in sorted(domains)],
        )

    @property
    def least_ir_version(self) -> int:
        """The first that has what these functions use."""
        if any(function.overload for function in self._functions):
            return WITH_OVERLOADS
        if self._functions:
            return WITH_FUNCTIONS
        return 0

    def write(self, model: ModelProto) -> None:
        """They take the place of the file's own functions of the same names."""
        names = {(function.domain, function.name) for function in self._functions}
        for index in reversed(range(len(model.functions))):
            if (model.functions[index].domain, model.functions[index].name) in names:
                del model.functions[index]
        model.functions.extend(self._functions)
