"""Writes a function as a ModelProto, at the IR version that its content needs.

Expansions become local functions, so that a stock runtime runs the file. External data is
still where it was loaded from.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from onnx import (
    FunctionProto,
    GraphProto,
    ModelProto,
    OperatorSetIdProto,
    TypeProto,
    helper,
)

from .._rewrite import Splicer, can_lower, is_native, lower_with, version_for
from ..graph import (
    UNKNOWN,
    Constant,
    ElemKind,
    Function,
    GraphError,
    Module,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    Placeholder,
    Type,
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
from ._opsets import CONSTANT, IR_WITH_DEFAULTS, canonical, opset_versions
from ._protos import (
    all_graphs,
    all_tensors,
    by_callee,
    reachable,
    remove_where,
    with_bodies,
)
from ._residue import ModelResidue, NodeResidue, is_as_loaded, residue_of
from ._spans import content_of
from ._tensors import SparsePayload
from ._types import KINDS
from ._write_context import WriteContext
from ._write_graph import GraphWriter

_IR_WITH_FUNCTIONS, _IR_WITH_OVERLOADS = 8, 10
# A smaller constant is copied into the function, where a size may depend on it.
_MOST_COPIED = 1024  # elements
# Before this opset, a function can hold only constants that are floats.
_OPSET_WITH_ANY_CONSTANT = 9


class ModelWriter:
    """Writes one function, with the local functions and the opsets that it needs.

    With `as_loaded`, the model is taken to be unedited: names that the source repeated
    stay repeated, and its functions are trusted to match the bodies of their nodes.
    With `adds_functions`, loaded nodes get the local functions that their file lacked.
    A node for which `has_kernel` holds gets none.
    """

    def __init__(
        self,
        root: Function,
        least_ir_version: int = 0,
        as_loaded: bool = False,
        adds_functions: bool = False,
        has_kernel: Callable[[Node], bool] = lambda node: False,
    ) -> None:
        self.root, self.adds_functions = root, adds_functions
        self.context = context = WriteContext(root, keeps_clashes=as_loaded)
        self.residue, self.opsets = context.residue, context.opsets
        kinds = _ExpandingKinds(root)
        self.trusts_bodies = as_loaded and kinds.has_loaded_bodies
        stale = kinds.stale(renews_bodies=not as_loaded, adds_missing=adds_functions)
        stale = [nodes for nodes in stale if not has_kernel(nodes[0])]
        self.functions = _LocalFunctions(stale, self.opsets)
        self.ir_version = max(
            least_ir_version, self._own_ir_version(), self.functions.least_ir_version
        )
        context.overloads = self.functions.overloads
        context.passed = _captures_to_pass(root, self.functions.overloads)
        context.lists_constants = self.ir_version < IR_WITH_DEFAULTS

    def _own_ir_version(self) -> int:
        """Returns the loaded IR version, unless an edit calls for a later one."""
        if self.residue is None:
            return IR_WITH_DEFAULTS
        loaded = self.residue.proto
        before = opset_versions(loaded.opset_import)
        raised = [
            helper.make_opsetid(domain, version)
            for domain, version in self.opsets.items()
            if version > before.get(domain, version)
        ]
        version = max(int(loaded.ir_version), _ir_version_for_opsets(raised))
        if any(payload_of(input) is not None for input in self.root.inputs):
            return max(version, IR_WITH_DEFAULTS)
        return version

    def write(self) -> ModelProto:
        """Returns the model. A writer serves for one call."""
        model = self.context.proto
        if self.residue is None:
            model.producer_name = "nodegen"
        else:
            model.CopyFrom(self.residue.proto)
        GraphWriter(self.context, self.root, model.graph).write()
        self._bring_functions(model)
        self._write_opsets(model)
        if model.ir_version < self.ir_version:
            model.ir_version = self.ir_version
        if self.residue is None:
            least = _ir_version_for_opsets(model.opset_import)
            model.ir_version = max(model.ir_version, least)
        self.functions.write(model)
        return model

    def _bring_functions(self, model: ModelProto) -> None:
        """Adds the local functions of calls that were cloned from another model."""
        present = dict(by_callee(model.functions))
        for (called, _), functions in self.context.callees.items():
            for key, function in reachable([called], functions).items():
                if key not in present:
                    present[key] = function
                    model.functions.append(function)
                    self.context.require(key[0], None)
                elif present[key] != function:
                    raise GraphError(
                        f"it has calls from two models, whose local functions "
                        f"'{function.name}' differ; use inline_functions on one first"
                    )

    def _write_opsets(self, model: ModelProto) -> None:
        """Updates the imports. Loaded entries keep their places and their spelling."""
        loaded = opset_versions(model.opset_import)
        for index in reversed(range(len(model.opset_import))):
            entry = model.opset_import[index]
            domain = canonical(entry.domain)
            if domain not in self.opsets:
                del model.opset_import[index]
            elif loaded[domain] != self.opsets[domain]:
                entry.version = self.opsets[domain]
        for domain in sorted(self.opsets.keys() - loaded):
            model.opset_import.add(domain=domain, version=self.opsets[domain])


def bare_graph(function: Function) -> tuple[GraphProto, dict[str, int]]:
    """The graph without local functions, and the versions of its domains."""
    context = WriteContext(function)
    context.passed = _captures_to_pass(function, ())
    GraphWriter(context, function, context.proto.graph).write()
    return context.proto.graph, context.opsets


class _ExpandingKinds:
    """The nodes that a local function can stand for, by kind."""

    def __init__(self, root: Function) -> None:
        self._model = model = residue_of(root.module, ModelResidue)
        functions = model.proto.functions if model else ()
        self._in_file = {(function.domain, function.name) for function in functions}
        self._by_kind: dict[NodeDef, list[Node]] = defaultdict(list)
        for function in nested_functions(root):
            for node in function:
                definition = node.definition
                has_expansion = definition.expands or definition.grad_of
                # The default domain is ONNX's own, and cannot have local functions.
                needs_one = has_expansion and definition.domain and not is_native(node)
                if needs_one and can_lower(node):
                    self._by_kind[definition].append(node)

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


class _LocalFunctions:
    """One function per node kind, or one overload for each different body that it has."""

    def __init__(self, kinds: list[list[Node]], opsets: dict[str, int]) -> None:
        self.overloads: dict[Node, str] = {}
        self._opsets = opsets
        self._functions: list[FunctionProto] = []
        for nodes in kinds:
            self._add_kind(nodes)
        self.least_ir_version = _ir_version_for_functions(self._functions)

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
        """Adds a function unless `by_body` has it. Returns its overload, empty for the first."""
        body = content_of(function)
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
            lower_with(function, Splicer(module, generic=True), keep=is_native)
        except GraphError as error:
            raise GraphError(
                str(error).replace(twin.definition.name + " 'node'", node._label)
            ) from None
        passed = set(outside)
        own = [input for input in function.inputs if input not in passed]
        function.inputs = [*own, *outside]
        return function

    def _function(self, node: Node, types: list[Type | None]) -> FunctionProto:
        graph, opsets = bare_graph(self._lowered(node, types))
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

    def write(self, model: ModelProto) -> None:
        """Adds the functions, in the place of the file's own of the same names."""
        names = {(function.domain, function.name) for function in self._functions}
        remove_where(model.functions, lambda f: (f.domain, f.name) in names)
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


def _captures_to_pass(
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


_FIRST_VERSIONS = {
    ElemKind.BFLOAT16: 4,
    ElemKind.FLOAT8_E4M3FN: 9,
    ElemKind.FLOAT8_E4M3FNUZ: 9,
    ElemKind.FLOAT8_E5M2: 9,
    ElemKind.FLOAT8_E5M2FNUZ: 9,
    ElemKind.INT4: 10,
    ElemKind.UINT4: 10,
    ElemKind.FLOAT4_E2M1FN: 11,
    ElemKind.FLOAT8_E8M0FNU: 12,
    ElemKind.INT2: 13,
    ElemKind.UINT2: 13,
    ElemKind.FLOAT6_E2M3FN: 14,
    ElemKind.FLOAT6_E3M2FN: 14,
}
_BY_DATA_TYPE = {n: _FIRST_VERSIONS.get(kind, 0) for n, kind in KINDS.items()}
_WITH_SPARSE_INITIALIZERS, _WITH_OPTIONAL_AND_SPARSE_TYPES = 6, 8


def _ir_version_for_opsets(opsets: Iterable[OperatorSetIdProto]) -> int:
    """Returns the IR version of the onnx release that brought the newest of `opsets`."""
    named = [helper.make_opsetid(canonical(o.domain), o.version) for o in opsets]
    return max(
        (helper.find_min_ir_version_for([o], ignore_unknown=True) for o in named),
        default=0,
    )


def _ir_version_for_functions(functions: Sequence[FunctionProto]) -> int:
    """The first IR version that has what these functions use."""
    if any(function.overload for function in functions):
        return _IR_WITH_OVERLOADS
    return _IR_WITH_FUNCTIONS if functions else 0


def _ir_version_for_type(type: TypeProto) -> int:
    match type.WhichOneof("value"):
        case "tensor_type":
            return _BY_DATA_TYPE.get(type.tensor_type.elem_type, 0)
        case "sparse_tensor_type":
            kind = _BY_DATA_TYPE.get(type.sparse_tensor_type.elem_type, 0)
            return max(kind, _WITH_OPTIONAL_AND_SPARSE_TYPES)
        case "optional_type":
            element = _ir_version_for_type(type.optional_type.elem_type)
            return max(element, _WITH_OPTIONAL_AND_SPARSE_TYPES)
        case "sequence_type":
            return _ir_version_for_type(type.sequence_type.elem_type)
        case "map_type":
            return _ir_version_for_type(type.map_type.value_type)
    return 0


def _ir_versions_for_graph(graph: GraphProto) -> Iterator[int]:
    for info in (*graph.input, *graph.output, *graph.value_info):
        yield _ir_version_for_type(info.type)
    if graph.sparse_initializer:
        yield _WITH_SPARSE_INITIALIZERS
    inputs = {info.name for info in graph.input}
    if any(tensor.name not in inputs for tensor in graph.initializer):
        yield IR_WITH_DEFAULTS


def ir_version_for_content(model: ModelProto) -> int:
    """The least version that has the model's element kinds, types and functions."""
    versions = [_BY_DATA_TYPE.get(t.data_type, 0) for t in all_tensors(model)]
    versions.append(_ir_version_for_functions(model.functions))
    for graph in all_graphs(model):
        if isinstance(graph, GraphProto):
            versions += _ir_versions_for_graph(graph)
        for node in graph.node:
            versions += [
                _ir_version_for_type(a.tp) for a in node.attribute if a.HasField("tp")
            ]
    return max(versions)
