"""Writes expansions as model-local functions, so that a stock runtime runs the file."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Sequence

from onnx import (
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    helper,
)

from .._rewrite import Splicer, can_lower, is_native, lower_with, version_for
from ..graph import (
    UNKNOWN,
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    Placeholder,
    nested_functions,
)
from ..graph._internal import (
    claim,
    clone_node,
    node_key,
    payload_of,
    rewire,
    set_residue,
)
from ..graph.abi import results_of
from ..graph.helpers import constant_value, is_constant
from ..graph.queries import captures, home, input_field_at
from ._codec import CAPTURES
from ._opsets import CONSTANT
from ._protos import (
    Callee,
    reachable,
    remove_where,
    with_bodies,
)
from ._residue import ModelResidue, NodeResidue, is_as_loaded, residue_of
from ._spans import content_of
from ._tensors import SparsePayload
from ._write_context import WriteContext
from ._write_graph import GraphWriter

_IR_WITH_FUNCTIONS, _IR_WITH_OVERLOADS = 8, 10
# A smaller constant is copied into the function, where a size may depend on it.
_MOST_COPIED = 1024  # elements
# Before this opset, a function can hold only constants that are floats.
_OPSET_WITH_ANY_CONSTANT = 9


def ir_version_for_functions(functions: Sequence[FunctionProto]) -> int:
    """The first IR version that has what these functions use."""
    if any(function.overload for function in functions):
        return _IR_WITH_OVERLOADS
    return _IR_WITH_FUNCTIONS if functions else 0


def bare_graph(function: Function) -> tuple[GraphProto, dict[str, int]]:
    """The graph without local functions, and the versions of its domains."""
    context = WriteContext(function)
    context.passed = captures_to_pass(function, ())
    GraphWriter(context, function, context.proto.graph).write()
    return context.proto.graph, context.opsets


class ExpandingKinds:
    """The nodes that a local function can stand for, by kind."""

    def __init__(self, root: Function) -> None:
        self._model = model = residue_of(root.module, ModelResidue)
        functions = model.proto.functions if model else ()
        self._in_file = {(function.domain, function.name) for function in functions}
        self._by_kind: dict[NodeDef, list[Node]] = defaultdict(list)
        self._opaque_calls: list[tuple[OpaqueNode, NodeResidue]] = []
        for function in nested_functions(root):
            for node in function:
                definition = node.definition
                if (
                    type(node) is OpaqueNode
                    and (kept := residue_of(node, NodeResidue))
                    and kept.functions
                ):
                    self._opaque_calls.append((node, kept))
                has_expansion = definition.expands or definition.grad_of
                # The default domain is ONNX's own, and cannot have local functions.
                needs_one = has_expansion and definition.domain and not is_native(node)
                if needs_one and can_lower(node):
                    self._by_kind[definition].append(node)

    def reserved(self) -> set[Callee]:
        """The functions that opaque nodes lead to, which no expansion may replace."""
        found: set[Callee] = set()
        for node, kept in self._opaque_calls if self._by_kind else ():
            if (key := (node.domain, node.op, kept.overload)) not in found:
                found.update(reachable([key], kept.functions or {}))
        return found

    @property
    def has_loaded_bodies(self) -> bool:
        """Whether a function of the file may have been made from a node's body."""
        return any(map(self._has_loaded_bodies, self._by_kind))

    def stale(self, renews_bodies: bool, adds_missing: bool) -> list[list[Node]]:
        """The nodes of each kind that the file's functions do not serve."""
        return [
            nodes
            for kind, nodes in self._by_kind.items()
            if not all(map(self._is_unchanged, nodes))
            or (renews_bodies and self._has_loaded_bodies(kind))
            or (adds_missing and not self._is_in_file(kind))
        ]

    def _is_in_file(self, kind: NodeDef) -> bool:
        return (kind.domain, kind.op) in self._in_file

    def _has_loaded_bodies(self, kind: NodeDef) -> bool:
        return self._is_in_file(kind) and any(n.bodies for n in self._by_kind[kind])

    def _is_unchanged(self, node: Node) -> bool:
        if self._model is None:
            return False
        operator = node.definition.domain, node.definition.op
        return operator in self._model.ops and is_as_loaded(node)


def _copy_into(module: Module, node: Node) -> tuple[Node, list[Placeholder]]:
    """A detached copy, and what stands in for the outer values that are passed to it."""
    values: dict[NodeValue, NodeValue] = {}
    outside: list[Placeholder] = []
    for value in captures(node.bodies):
        if _is_copied(value, node):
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


def _lowered(node: Node, opsets: dict[str, int]) -> Function:
    module = Module()
    module.opsets = dict(opsets)
    function = module.create_function("body")
    twin, outside = _copy_into(module, node)
    version = version_for(module, node.definition)
    for index, value in enumerate(node._inputs):
        if input_field_at(node, index).exists_at(version):
            parameter = function.create_input(
                f"input{index}", value.type if value else UNKNOWN
            )
            if value is not None:
                rewire(twin, index, parameter.result)
    for index, result in enumerate(results_of(function.add(twin))):
        function.create_save(f"output{index}", result or function.inputs[0])
    try:
        lower_with(function, Splicer(module, generic=True), keep=is_native)
    except GraphError as error:
        raise GraphError(
            str(error).replace(twin.definition.name + " 'node'", node._label)
        ) from None
    passed = set(outside)
    own = [input for input in function.inputs if input not in passed]
    function.inputs = [*own, *outside]
    return function


def function_nodes(graph: GraphProto) -> list[NodeProto]:
    """Returns the graph's nodes after one for each initializer, since a function has none."""
    constants = [
        helper.make_node(CONSTANT, [], [t.name], value=t) for t in graph.initializer
    ]
    return [*constants, *graph.node]


def function_for(node: Node, opsets: dict[str, int]) -> FunctionProto:
    """Returns the node's expansion as a function. `opsets` gains the domains that it needs."""
    graph, needed = bare_graph(_lowered(node, opsets))
    opsets.update(needed)
    domains = {"", *(n.domain for g in with_bodies([graph]) for n in g.node)}
    definition = node.definition
    return FunctionProto(
        domain=definition.domain,
        name=definition.op,
        input=[info.name for info in graph.input],
        output=[info.name for info in graph.output],
        attribute=[member.name for member in definition.members],
        node=function_nodes(graph),
        opset_import=[helper.make_opsetid(d, opsets[d]) for d in sorted(domains)],
    )


def is_made_by_nodegen(function: FunctionProto) -> bool:
    """Whether it has the output names that `function_for` gives."""
    return list(function.output) == [f"output{i}" for i in range(len(function.output))]


def _overload(number: int) -> str:
    return "" if number == 1 else str(number)


class LocalFunctions:
    """One function per node kind, or one overload for each different body that it has.

    The file's functions that are `reserved` stay beside them.
    """

    def __init__(
        self,
        kinds: list[list[Node]],
        opsets: dict[str, int],
        reserved: Container[Callee],
    ) -> None:
        self.overloads: dict[Node, str] = {}
        self._opsets, self._reserved = opsets, reserved
        self._functions: list[FunctionProto] = []
        for nodes in kinds:
            self._add_kind(nodes)
        self.least_ir_version = ir_version_for_functions(self._functions)

    def _add_kind(self, nodes: list[Node]) -> None:
        by_key: dict[object, str] = {}
        by_body: dict[bytes, str] = {}
        for node in nodes:
            types = [None if v is None else v.type for v in node._inputs]
            key = node_key(node, operands=types)
            if key not in by_key:
                by_key[key] = self._add_overload(
                    function_for(node, self._opsets), by_body
                )
            self.overloads[node] = by_key[key]

    def _add_overload(self, function: FunctionProto, by_body: dict[bytes, str]) -> str:
        """Adds a function unless `by_body` has it. Returns its overload, empty for the first."""
        body = content_of(function)
        if body not in by_body:
            number = int(next(reversed(by_body.values())) or 1) + 1 if by_body else 1
            while (function.domain, function.name, _overload(number)) in self._reserved:
                number += 1
            if number > 1:
                function.overload = _overload(number)
            by_body[body] = function.overload
            self._functions.append(function)
        return by_body[body]

    def write(self, model: ModelProto) -> None:
        """Adds the functions, in the place of the file's own of the same names."""
        names = {(function.domain, function.name) for function in self._functions}
        remove_where(
            model.functions,
            lambda f: (f.domain, f.name) in names
            and (f.domain, f.name, f.overload) not in self._reserved,
        )
        model.functions.extend(self._functions)


def _is_copied(value: NodeValue, node: Node) -> bool:
    """Whether the node's function holds this captured value itself."""
    opset = home(node).module.opsets.get("", _OPSET_WITH_ANY_CONSTANT)
    if opset < _OPSET_WITH_ANY_CONSTANT or not is_constant(value):
        return False
    # onnxruntime crashes on a sparse Constant in a function.
    data = payload_of(value.node) if isinstance(value.node, Constant) else None
    if isinstance(data, SparsePayload):
        return False
    dims = value.dims
    return dims is not None and math.prod(dims) <= _MOST_COPIED


def _passed_in_its_file(node: Node) -> bool:
    residue = residue_of(node, NodeResidue)
    if residue is None or isinstance(node, OpaqueNode):
        return False
    return any(attribute.name == CAPTURES for attribute in residue.attributes)


def captures_to_pass(
    root: Function, renewed: Container[Node]
) -> dict[Node, list[NodeValue]]:
    """Returns, by node, the values that its bodies read and its function must be given.

    A function sees only its inputs, so these follow the node's own, and an attribute
    counts them. Weights are passed too, or each would be in the file twice. `renewed`
    are the nodes whose functions are written anew.
    """
    owners = {body.owner for body in nested_functions(root)[1:]}
    return {
        node: [value for value in captures(node.bodies) if not _is_copied(value, node)]
        for node in filter(None, owners)
        if node in renewed or _passed_in_its_file(node)
    }
