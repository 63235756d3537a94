"""Writes expansions as model-local functions, so that a stock runtime runs the file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from onnx import FunctionProto, GraphProto, ModelProto, helper

from ..._rewrite import Splicer, can_lower, lower_with, version_for
from ...graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    Placeholder,
    Type,
    nested_functions,
)
from ...graph._internal import (
    UNKNOWN,
    ValueMap,
    captures,
    claim,
    clone_node,
    home,
    input_field_at,
    node_key,
    payload_of,
    results_of,
    rewire,
    set_residue,
)
from .._residue import ModelResidue, NodeResidue, residue_of, signature
from .._versions import CONSTANT

_IR_WITH_FUNCTIONS, _IR_WITH_OVERLOADS = 8, 10

WriteGraph = Callable[[Function], tuple[GraphProto, dict[str, int]]]


def _is_unchanged(node: Node) -> bool:
    residue = residue_of(node, NodeResidue)
    model = residue_of(home(node).module, ModelResidue)
    if residue is None or model is None:
        return False
    operator = node.definition.domain, node.definition.op
    return operator in model.ops and residue.signature == signature(node)


def _stale_kinds(root: Function) -> list[list[Node]]:
    """The nodes of each kind that has a new or edited one. The file's functions serve the rest."""
    by_kind = defaultdict(list)
    for function in nested_functions(root):
        for node in function:
            definition = node.definition
            has_expansion = definition.expands or definition.grad_of
            # The default domain is ONNX's own, and cannot have local functions.
            if has_expansion and definition.domain and can_lower(node):
                by_kind[definition].append(node)
    return [nodes for nodes in by_kind.values() if not all(map(_is_unchanged, nodes))]


def _copy_into(module: Module, node: Node) -> tuple[Node, list[Placeholder]]:
    """A detached copy, and what stands in for the outer values that its bodies read."""
    values: ValueMap = {}
    outside: list[Placeholder] = []
    for value in captures(node.bodies):
        payload = payload_of(value.node) if isinstance(value.node, Constant) else None
        if payload is not None:
            constant = module.create_constant(value.name, payload)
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
        self, root: Function, opsets: dict[str, int], write_graph: WriteGraph
    ) -> None:
        self.overloads: dict[Node, str] = {}
        self._opsets, self._write_graph = opsets, write_graph
        self._functions: list[FunctionProto] = []
        for nodes in _stale_kinds(root):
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
        if any(placeholder.result.num_uses for placeholder in outside):
            raise GraphError(
                f"the expansion of {node._label} reads values from around the node, "
                "which a local function cannot; lower the graph before saving it"
            )
        function.inputs = [p for p in function.inputs if p not in outside]
        return function

    def _function(self, node: Node, types: list[Type | None]) -> FunctionProto:
        graph, opsets = self._write_graph(self._lowered(node, types))
        self._opsets.update(opsets)
        constants = [
            helper.make_node(CONSTANT, [], [t.name], value=t) for t in graph.initializer
        ]
        definition = node.definition
        return FunctionProto(
            domain=definition.domain,
            name=definition.op,
            input=[info.name for info in graph.input],
            output=[info.name for info in graph.output],
            attribute=[member.name for member in definition.members],
            node=[*constants, *graph.node],
            opset_import=[
                helper.make_opsetid(d, opsets[d])
                for d in sorted({"", *(n.domain for n in graph.node)})
            ],
        )

    @property
    def least_ir_version(self) -> int:
        """The first that has what these functions use."""
        if any(function.overload for function in self._functions):
            return _IR_WITH_OVERLOADS
        if self._functions:
            return _IR_WITH_FUNCTIONS
        return 0

    def write(self, model: ModelProto) -> None:
        """They take the place of the file's own functions of the same names."""
        names = {(function.domain, function.name) for function in self._functions}
        for index in reversed(range(len(model.functions))):
            if (model.functions[index].domain, model.functions[index].name) in names:
                del model.functions[index]
        model.functions.extend(self._functions)
