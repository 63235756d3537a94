"""Writes expansions as model-local functions, so that a stock runtime runs the file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, helper

from ..._rewrite import Kinds, Splicer, can_lower, lower_with, version_for
from ...graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeDef,
    NodeValue,
    Placeholder,
    TensorType,
    UnknownType,
    nested_functions,
)
from ...graph._internal import (
    ValueMap,
    captures,
    clone_node,
    input_field_at,
    node_key,
    results_of,
)
from .._residue import ModelResidue, NodeResidue, residue_of, signature
from .._versions import CONSTANT

_IR_WITH_FUNCTIONS, _IR_WITH_OVERLOADS = 8, 10

WriteGraph = Callable[[Function], tuple[GraphProto, dict[str, int]]]


def _is_unchanged(node: Node) -> bool:
    residue, model = residue_of(node, NodeResidue), residue_of(
        node._function.module, ModelResidue
    )
    is_at_home = (
        model is not None and (node.definition.domain, node.definition.op) in model.ops
    )
    return is_at_home and residue is not None and residue.signature == signature(node)


def _stale_kinds(root: Function) -> dict[NodeDef, list[Node]]:
    """The nodes of each kind that has a new or edited one. The file's functions serve the rest."""
    by_kind = defaultdict(list)
    for function in nested_functions(root):
        for node in function:
            definition = node.definition
            # The default domain is ONNX's own, and cannot have local functions.
            if (
                (definition.expands or definition.grad_of)
                and definition.domain
                and can_lower(node)
            ):
                by_kind[definition].append(node)
    return {
        kind: nodes
        for kind, nodes in by_kind.items()
        if not all(map(_is_unchanged, nodes))
    }


def _copy_into(module: Module, node: Node) -> tuple[Node, list[Placeholder]]:
    """A detached copy, and what stands in for the outer values that its bodies read."""
    values: ValueMap = {}
    outside: list[Placeholder] = []
    for value in captures(node.bodies):
        if isinstance(value.node, Constant):
            constant = module.create_constant(value.name, value.node._payload)
            constant._claimed = True  # it is not saved unless something reads it
            values[value] = constant.result
        else:
            outside.append(
                module.create_placeholder(f"outer{len(outside)}", value.type)
            )
            values[value] = outside[-1].result
    twin = clone_node(node, values, module)
    twin._inputs = node.inputs
    return twin, outside


class LocalFunctions:
    """One function per node kind, or one overload for each different body that it has."""

    def __init__(
        self, root: Function, opsets: dict[str, int], write_graph: WriteGraph
    ) -> None:
        self.overloads: dict[Node, str] = {}
        self._opsets, self._write_graph = opsets, write_graph
        self._functions: list[FunctionProto] = []
        self._kinds = Kinds()
        for nodes in _stale_kinds(root).values():
            self._add_kind(nodes)

    def _add_kind(self, nodes: list[Node]) -> None:
        by_key: dict[object, str] = {}
        by_body: dict[bytes, str] = {}
        for node in nodes:
            types = [value and self._type_of(value) for value in node._inputs]
            key = node_key(node, operands=types)
            if key not in by_key:
                function = self._function(node, types)
                body = function.SerializeToString()
                if body not in by_body:
                    by_body[body] = str(len(by_body) + 1) if by_body else ""
                    if by_body[body]:
                        function.overload = by_body[body]
                    self._functions.append(function)
                by_key[key] = by_body[body]
            self.overloads[node] = by_key[key]

    def _type_of(self, value: NodeValue) -> Any:
        kind = self._kinds.of(value)
        return (
            TensorType(kind, None)
            if kind and isinstance(value.type, UnknownType)
            else value.type
        )

    def _lowered(self, node: Node, types: list[Any]) -> Function:
        module = Module()
        module.opsets = dict(self._opsets)
        function = module.create_function("body")
        twin, outside = _copy_into(module, node)
        twin._name = "node"
        if twin._extra:
            twin._extra.metadata = twin._extra.residue = None
        version = version_for(module, node.definition)
        for index, type in enumerate(types):
            if input_field_at(node, index).exists_at(version):
                parameter = function.create_input(
                    f"input{index}", type or UnknownType()
                )
                twin._store(index, parameter.result if type else None)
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

    def _function(self, node: Node, types: list[Any]) -> FunctionProto:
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
        has_overloads = any(function.overload for function in self._functions)
        return (
            _IR_WITH_OVERLOADS
            if has_overloads
            else _IR_WITH_FUNCTIONS if self._functions else 0
        )

    def write(self, model: ModelProto) -> None:
        """They take the place of the file's own functions of the same names."""
        names = {(function.domain, function.name) for function in self._functions}
        for index in reversed(range(len(model.functions))):
            if (model.functions[index].domain, model.functions[index].name) in names:
                del model.functions[index]
        model.functions.extend(self._functions)
