"""The provider for ONNX models, which asks onnx for one node's types or values.

A node is put to onnx without its graph, and without weights.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

import numpy
from onnx import (
    IR_VERSION,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    defs,
    helper,
    shape_inference,
)

from .._kernels import known_array
from .._rewrite import default_version
from ..graph import (
    UNKNOWN,
    Constant,
    ElemKind,
    Function,
    GraphError,
    MapType,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    OptionalType,
    Provider,
    SequenceType,
    TensorType,
    Type,
    UnknownType,
)
from ..graph._internal import (
    Payload,
    as_payload,
    exported_fields,
    has_type_expressions,
    payload_of,
    stored_attributes,
)
from ..graph.abi import Array
from ..graph.dims import NAMELESS, Dim, substituted
from ..graph.helpers import constant_value, is_constant
from ..graph.queries import unknown_meaning
from ._attributes import write_plain
from ._load import load
from ._opsets import (
    Parameter,
    Schema,
    canonical,
    opset_versions,
    schema_at,
    versioned_def,
)
from ._protos import (
    OBJECTIONS,
    Functions,
    by_callee,
    callee,
    one_line,
    reachable,
    stand_in,
    with_bodies,
)
from ._residue import ModelResidue, NodeResidue, residue_of
from ._tensors import DensePayload, dense_proto
from ._types import TENSOR_KINDS, data_type, is_complete, read_type, type_proto
from ._write_node import Values, wire_values, write_members, write_opaque_attributes

_MOST_ELEMENTS = 1024  # no type depends on the data of a larger tensor
_ALIAS_PREFIX = "nodegen_dim"


def _map_dims(type: Type, change: Callable[[Dim], Dim]) -> Type:
    if isinstance(type, SequenceType | OptionalType | MapType):
        return replace(type, element=_map_dims(type.element, change))
    if type.dims is None:
        return type
    return replace(type, dims=tuple(map(change, type.dims)))  # type: ignore[type-var]


class SchemaProvider(Provider):
    """Types the operators that onnx knows, and calls of a file's local functions."""

    def __init__(self) -> None:
        self._indexed: tuple[ModelResidue | None, Functions] = None, {}

    def _functions(self, module: Module | None) -> Functions:
        residue = None if module is None else residue_of(module, ModelResidue)
        if residue is None or not residue.proto.functions:
            return {}
        indexed = self._indexed
        if indexed[0] is not residue:
            indexed = self._indexed = residue, by_callee(residue.proto.functions)
        return indexed[1]

    def infer(self, node: Node, module: Module | None) -> Sequence[Type | None]:
        """A type for each result. Raises GraphError if the node is surely invalid."""
        named = node if isinstance(node, OpaqueNode) else node.definition
        domain, dialect = canonical(named.domain or ""), node.definition.dialect
        is_standard = named is node or (dialect is not None and dialect.standard)
        # An operator has one source of types, and its own expressions come first.
        is_operator = (
            is_standard
            and not has_type_expressions(node)
            and defs.has(named.op, domain)
        )
        functions = self._functions(module)
        if not (is_operator or functions) or unknown_meaning(node):
            return ()
        query = _query_for(node, domain, module)
        if query is None:
            return ()
        found: dict[str, Type] = {}
        if is_operator and (schema := schema_at(named.op, query.version, domain)):
            found = _operator_types(query, schema, _knows_all_types(query, node))
        elif callee(query.proto) in functions:
            found = _call_types(query, functions)
        restored, names = query.restored, query.proto.output
        types = [restored(found.get(name, UNKNOWN)) for name in names]
        by_value = dict(zip(query.results, types, strict=False))
        return [by_value.get(value) if value else None for value in node._results]

    def ask_evaluator(
        self, node: Node, module: Module | None, arrays: Sequence[Array | None]
    ) -> Sequence[Array | None]:
        """Returns what onnx's evaluator gives for these inputs. It is not always right."""
        query = _query_for(node, canonical(node.definition.domain or ""), module)
        if query is None:
            return ()
        results = _run_evaluator(query, dict(zip(node.inputs, arrays, strict=True)))
        return list(map(results.get, node.results))


def _is_heavy(item: object) -> bool:
    if not isinstance(item, Payload):
        return False
    return item.is_external or math.prod(item.type.dims or ()) > _MOST_ELEMENTS


def _without_weights(item: object) -> object:
    """A member, with only the type of any weight in it."""
    if not isinstance(item, Payload) or not _is_heavy(item):
        return item
    kind, dims = data_type(item.type.elem_kind), item.type.dims
    return DensePayload(stand_in(TensorProto(data_type=kind, dims=dims)))


def _known_data(value: NodeValue | None) -> Array | None:
    """The elements of a small operand, if they are all known numbers."""
    if value is None:
        return None
    if is_constant(value):
        held = value.node._members
        if isinstance(value.node, Constant):
            held = (payload_of(value.node),)
        if any(map(_is_heavy, held)):
            return None
        array: Array = constant_value(value)
        return array
    return known_array(value)


def _names(prefix: str, values: Values) -> list[str]:
    """Names the values. Blanks at the end are left off, since onnx takes some for values."""
    names = [f"{prefix}{i}" if value else "" for i, value in enumerate(values)]
    while names and not names[-1]:
        names.pop()
    return names


class _NodeQuery:
    """One node as onnx can be asked about it: without its graph, and without weights.

    `inputs` and `results` are in their order on the wire, as in `proto`. Raises
    GraphError or ValueError if the version cannot express the node.
    """

    inputs: Values
    results: Values

    def __init__(self, node: Node, version: int) -> None:
        self.proto, self.version = NodeProto(), version
        # onnx is lent a plain identifier for each dim that has a name.
        self._aliases: dict[str, str] = {}
        self._dims: dict[str, Dim] = {}
        residue = residue_of(node, NodeResidue)
        if isinstance(node, OpaqueNode):
            self._write_opaque(node, residue)
        else:
            self._write_typed(node)
        self.proto.input.extend(_names("input", self.inputs))
        self.proto.output.extend(_names("output", self.results))
        if residue is not None and residue.rest:
            self.proto.overload = NodeProto.FromString(residue.rest).overload

    def _alias(self, dim: Dim) -> Dim:
        if not isinstance(dim, str):
            return dim
        if dim == NAMELESS:
            return None
        alias = self._aliases.setdefault(dim, f"{_ALIAS_PREFIX}{len(self._aliases)}")
        self._dims[alias] = dim
        return alias

    def type_proto(self, type: Type) -> TypeProto:
        """Returns a type's proto, with aliases for the names of its dims."""
        return type_proto(_map_dims(type, self._alias))

    def restored(self, type: Type) -> Type:
        """Takes the aliases back. A dim with any other name in it is unknown."""
        return _map_dims(type, lambda dim: substituted(dim, self._dims))

    def tensors(self) -> dict[str, TensorProto]:
        """The inputs whose elements are known, by name."""
        arrays = zip(self.proto.input, map(_known_data, self.inputs), strict=False)
        return {
            name: dense_proto(as_payload(array))
            for name, array in arrays
            if array is not None
        }

    def _write_body(self, body: Function, graph: GraphProto) -> None:
        """Writes a graph without nodes, which declares what the body gives."""
        graph.name = "body"
        for index in range(len(body.inputs)):
            graph.input.add(name=f"parameter{index}")
        for index, output in enumerate(body.outputs):
            graph.output.add(name=f"result{index}", type=self.type_proto(output.type))

    def _write_opaque(self, node: OpaqueNode, residue: NodeResidue | None) -> None:
        self.proto.op_type, self.proto.domain = node.op, canonical(node.domain)
        self.inputs, self.results = node._inputs, node._results
        attributes = stored_attributes(node)
        if any(map(_is_heavy, attributes.values())):
            self.proto.attribute.extend(
                write_plain(name, _without_weights(value))
                for name, value in attributes.items()
            )
        else:
            write_opaque_attributes(node, residue, self.proto, self._write_body)

    def _write_typed(self, node: Node) -> None:
        definition = node.definition
        self.proto.op_type = definition.op
        self.proto.domain = canonical(definition.domain or "")
        versioned = versioned_def(definition, self.version)
        inputs, members, results = exported_fields(node)
        self.inputs, self.results = wire_values(node, versioned, inputs, results)
        light = {name: _without_weights(value) for name, value in members.items()}
        # As for a loaded node, so that a default stays omitted.
        write_members(versioned, light, (), self.proto, self._write_body)


def _module_version(node: Node, domain: str, module: Module | None) -> int:
    if module is not None:
        for spelling, version in module.opsets.items():
            if canonical(spelling) == domain:
                return version
    return default_version(domain, node.definition.dialect)


def _versions(node: Node, domain: str, module: Module | None) -> list[int]:
    """The module's version, then others for a node that it cannot express."""
    version, definition = _module_version(node, domain, module), node.definition
    if definition.dialect is None:
        return [version]
    newest = definition.dialect.version_of(domain)
    if definition.until is not None:
        newest = definition.until - 1
    older = range(newest, (definition.since or 1) - 1, -1)
    return [v for v in (version, *older) if definition.exists_at(v)]


def _query_for(node: Node, domain: str, module: Module | None) -> _NodeQuery | None:
    for version in _versions(node, domain, module):
        with suppress(GraphError, ValueError, TypeError):
            return _NodeQuery(node, version)
    return None


def _parameter(schema: Schema, index: int) -> Parameter:
    return schema.inputs[min(index, len(schema.inputs) - 1)]


@cache
def _some_kind(schema: Schema, index: int) -> ElemKind | None:
    """Returns an element kind that the input may have, or None if it need not be a tensor."""
    allowed = sorted(_parameter(schema, index).types)
    if not all(name.startswith("tensor(") for name in allowed):
        return None
    kinds = [TENSOR_KINDS[name] for name in allowed if name in TENSOR_KINDS]
    if ElemKind.FLOAT32 in kinds:
        return ElemKind.FLOAT32
    return next(iter(kinds), None)


def _input_types(query: _NodeQuery, schema: Schema) -> tuple[dict[str, Type], bool]:
    """Types that onnx can work with, and whether an element kind had to be made up."""
    given = {i: value.type for i, value in enumerate(query.inputs) if value}
    kinds = {
        _parameter(schema, index).type_str: type.elem_kind
        for index, type in given.items()
        if type.elem_kind and _parameter(schema, index).is_homogeneous
    }
    types, is_made_up = {}, False
    for index, type in given.items():
        if isinstance(type, TensorType | UnknownType) and type.elem_kind is None:
            kind = kinds.get(_parameter(schema, index).type_str)
            is_made_up |= kind is None
            type = TensorType(kind or _some_kind(schema, index), type.dims)
        types[query.proto.input[index]] = type
    return types, is_made_up


def _without_kind(type: Type) -> Type:
    if isinstance(type, TensorType) and type.dims is not None:
        return TensorType(None, type.dims)
    return UNKNOWN


def _knows_all_types(query: _NodeQuery, node: Node) -> bool:
    """Whether an objection cannot be due to something that is not known."""
    types = [value.type for value in query.inputs if value]
    types += [output.type for body in node.bodies for output in body.outputs]
    return all(t.elem_kind is not None and t.dims is not None for t in types)


def _infer_outputs(
    query: _NodeQuery, schema: Schema, types: dict[str, Type]
) -> dict[str, Type]:
    protos = {name: query.type_proto(type) for name, type in types.items()}
    found = shape_inference.infer_node_outputs(
        schema.onnx,
        query.proto,
        {"": TypeProto(), **protos},
        query.tensors(),
        opset_imports=[helper.make_opsetid(query.proto.domain, query.version)],
    )
    return {name: read_type(proto) for name, proto in found.items()}


def _operator_types(
    query: _NodeQuery, schema: Schema, may_object: bool
) -> dict[str, Type]:
    """Returns onnx's types by output name. With `may_object`, raises GraphError as it does."""
    if query.proto.input and not schema.inputs:
        return {}
    types, is_made_up = _input_types(query, schema)
    if not all(map(is_complete, types.values())):
        return {}
    try:
        found = _infer_outputs(query, schema, types)
    except shape_inference.InferenceError as error:
        if may_object:
            raise GraphError(one_line(error).split("] ", 1)[-1]) from None
        return {}
    except (*OBJECTIONS, IndexError):
        # Such as an attribute that the schema lacks, which runtimes may accept.
        return {}
    if is_made_up:
        return {name: _without_kind(type) for name, type in found.items()}
    return found


def _forget_types(function: FunctionProto) -> None:
    """Clears what a function declares, which may be true of another call only."""
    for graph in with_bodies([function]):
        del graph.value_info[:]
        if isinstance(graph, GraphProto):
            for info in (*graph.input, *graph.output):
                info.ClearField("type")


def _model_of_call(query: _NodeQuery, functions: Functions) -> ModelProto:
    """Returns a model that is only the call, with the functions that it leads to."""
    call = query.proto
    called = reachable([callee(call)], functions)
    model = ModelProto(ir_version=IR_VERSION, functions=called.values())
    model.opset_import.extend(model.functions[0].opset_import)
    for function in model.functions:
        _forget_types(function)
    graph, tensors = model.graph, query.tensors()
    graph.node.append(call)
    for name, value in zip(call.input, query.inputs, strict=False):
        if name in tensors:
            graph.initializer.append(tensors[name])
            graph.initializer[-1].name = name
        elif value is not None:
            graph.input.add(name=name, type=query.type_proto(value.type))
    for name in filter(None, call.output):
        graph.output.add(name=name)
    return model


@lru_cache(maxsize=64)
def _output_types(serialized: bytes) -> dict[str, Type]:
    model = ModelProto.FromString(serialized)
    # Asking for an opset has the functions inlined.
    opset = opset_versions(model.opset_import).get("", 1)
    try:
        saves = load(model, opset=opset).main.saves
    except GraphError:
        return {}
    return {save.placeholder.name: save.input.type for save in saves}


def _call_types(query: _NodeQuery, functions: Functions) -> dict[str, Type]:
    """Returns the types of a call's outputs by name, or none if it cannot be inlined."""
    if any(a.HasField("g") or a.graphs for a in query.proto.attribute):
        return {}
    return _output_types(_model_of_call(query, functions).SerializeToString())


def _run_evaluator(
    query: _NodeQuery, data: Mapping[NodeValue | None, Array | None]
) -> dict[NodeValue | None, Array | None]:
    """Computes the node with onnx's evaluator. Returns the results by value, or none."""
    from onnx.reference import ReferenceEvaluator

    proto = query.proto
    named = zip(proto.input, query.inputs, strict=False)
    feeds = {name: data[value] for name, value in named if name}
    try:
        with warnings.catch_warnings(action="ignore"), numpy.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(proto, opsets={proto.domain: query.version})
            results = evaluator.run(list(filter(None, proto.output)), feeds)
    except MemoryError:
        raise
    # It raises whatever numpy does.
    except Exception:
        return {}
    pairs = zip(filter(None, query.results), results, strict=False)
    return {value: numpy.asarray(result) for value, result in pairs}
