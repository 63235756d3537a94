"""The provider for ONNX models, which asks onnx for one node's types or values.

A node is put to onnx without its graph, and without weights.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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

from nodegen._kernels import known_array
from nodegen._rewrite import default_version
from nodegen.graph import (
    Constant,
    ElemKind,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    Provider,
    TensorType,
    Type,
    UnknownType,
)
from nodegen.graph._internal import (
    UNKNOWN,
    Aliases,
    Array,
    Payload,
    as_payload,
    exported_fields,
    has_type_expressions,
    payload_of,
    stored_attributes,
    unknown_meaning,
)
from nodegen.graph.helpers import constant_value, is_constant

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
from ._types import KINDS, data_type, is_complete, read_type, write_type
from ._write_node import MemberWriter, Values, wire_values, write_opaque_attributes

_MOST_ELEMENTS = 1024  # no type depends on the data of a larger tensor


_TENSOR_KINDS = {
    f"tensor({helper.tensor_dtype_to_string(number).split('.')[-1].lower()})": kind
    for number, kind in KINDS.items()
}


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
        question = _question(node, domain, module)
        if question is None:
            return ()
        found: dict[str, Type] = {}
        if is_operator and (schema := schema_at(named.op, question.version, domain)):
            found = _operator_types(question, schema, _is_sure(question, node))
        elif callee(question.proto) in functions:
            found = call_types(question, functions)
        restored, names = question.aliases.restored, question.proto.output
        types = [restored(found.get(name, UNKNOWN)) for name in names]
        by_value = dict(zip(question.results, types, strict=False))
        return [by_value.get(value) if value else None for value in node._results]

    def ask_evaluator(
        self, node: Node, module: Module | None, arrays: Sequence[Array | None]
    ) -> Sequence[Array | None]:
        """What onnx's evaluator gives for these inputs. It is not always right."""
        question = _question(node, canonical(node.definition.domain or ""), module)
        if question is None:
            return ()
        results = answer(question, dict(zip(node.inputs, arrays, strict=True)))
        return list(map(results.get, node.results))


def _is_heavy(item: object) -> bool:
    if not isinstance(item, Payload):
        return False
    return item.is_external or math.prod(item.type.dims or ()) > _MOST_ELEMENTS


def _light(item: object) -> object:
    """A member, with only the type of any weight in it."""
    if not isinstance(item, Payload) or not _is_heavy(item):
        return item
    kind, dims = data_type(item.type.elem_kind), item.type.dims
    return DensePayload(stand_in(TensorProto(data_type=kind, dims=dims)))


def _data(value: NodeValue | None) -> Array | None:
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
    """Blanks at the end are left off, since onnx takes some of them for values."""
    names = [f"{prefix}{i}" if value else "" for i, value in enumerate(values)]
    while names and not names[-1]:
        names.pop()
    return names


@dataclass
class Question:
    """`inputs` and `results` are in their order on the wire, as in `proto`."""

    proto: NodeProto
    version: int
    inputs: Values
    results: Values
    aliases: Aliases

    def type_proto(self, type: Type) -> TypeProto:
        """With aliases for the names of its dims."""
        proto = TypeProto()
        write_type(self.aliases.hidden(type), proto)
        return proto

    def tensors(self) -> dict[str, TensorProto]:
        """The inputs whose elements are known, by name."""
        arrays = dict(zip(self.proto.input, map(_data, self.inputs), strict=False))
        return {
            name: dense_proto(as_payload(array))
            for name, array in arrays.items()
            if array is not None
        }

    def _write_body(self, body: Function, graph: GraphProto) -> None:
        """A graph without nodes, which declares what the body gives."""
        graph.name = "body"
        for index in range(len(body.inputs)):
            graph.input.add(name=f"parameter{index}")
        for index, output in enumerate(body.outputs):
            graph.output.add(name=f"result{index}", type=self.type_proto(output.type))

    def _write_opaque(self, node: OpaqueNode) -> None:
        self.proto.op_type, self.proto.domain = node.op, canonical(node.domain)
        self.inputs, self.results = node._inputs, node._results
        attributes = stored_attributes(node)
        if any(map(_is_heavy, attributes.values())):
            self.proto.attribute.extend(
                write_plain(name, _light(value)) for name, value in attributes.items()
            )
        else:
            residue = residue_of(node, NodeResidue)
            write_opaque_attributes(node, residue, self.proto, self._write_body)

    def _write_typed(self, node: Node) -> None:
        definition = node.definition
        self.proto.op_type = definition.op
        self.proto.domain = canonical(definition.domain or "")
        versioned = versioned_def(definition, self.version)
        inputs, members, results = exported_fields(node)
        self.inputs, self.results = wire_values(node, versioned, inputs, results)
        light = {name: _light(value) for name, value in members.items()}
        # As for a loaded node, so that a default stays omitted.
        MemberWriter(self._write_body).write(versioned, light, (), self.proto)

    @classmethod
    def about(cls, node: Node, version: int) -> Question:
        """Raises GraphError or ValueError if that version cannot express the node."""
        question = cls(NodeProto(), version, (), (), Aliases())
        if isinstance(node, OpaqueNode):
            question._write_opaque(node)
        else:
            question._write_typed(node)
        question.proto.input.extend(_names("input", question.inputs))
        question.proto.output.extend(_names("output", question.results))
        if (residue := residue_of(node, NodeResidue)) and residue.rest:
            question.proto.overload = NodeProto.FromString(residue.rest).overload
        return question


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


def _question(node: Node, domain: str, module: Module | None) -> Question | None:
    for version in _versions(node, domain, module):
        try:
            return Question.about(node, version)
        except (GraphError, ValueError, TypeError):
            continue
    return None


def _parameter(schema: Schema, index: int) -> Parameter:
    return schema.inputs[min(index, len(schema.inputs) - 1)]


@cache
def _some_kind(schema: Schema, index: int) -> ElemKind | None:
    """One that the input may have. None if it need not be a tensor."""
    allowed = sorted(_parameter(schema, index).types)
    if not all(name.startswith("tensor(") for name in allowed):
        return None
    kinds = [_TENSOR_KINDS[name] for name in allowed if name in _TENSOR_KINDS]
    if ElemKind.FLOAT32 in kinds:
        return ElemKind.FLOAT32
    return next(iter(kinds), None)


def _input_types(question: Question, schema: Schema) -> tuple[dict[str, Type], bool]:
    """Types that onnx can work with, and whether an element kind had to be made up."""
    given = {i: value.type for i, value in enumerate(question.inputs) if value}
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
        types[question.proto.input[index]] = type
    return types, is_made_up


def _without_kind(type: Type) -> Type:
    if isinstance(type, TensorType) and type.dims is not None:
        return TensorType(None, type.dims)
    return UNKNOWN


def _is_sure(question: Question, node: Node) -> bool:
    """Whether an objection cannot be due to something that is not known."""
    types = [value.type for value in question.inputs if value]
    types += [output.type for body in node.bodies for output in body.outputs]
    return all(t.elem_kind is not None and t.dims is not None for t in types)


def _ask(question: Question, schema: Schema, types: dict[str, Type]) -> dict[str, Type]:
    protos = {name: question.type_proto(type) for name, type in types.items()}
    found = shape_inference.infer_node_outputs(
        schema.onnx,
        question.proto,
        {"": TypeProto(), **protos},
        question.tensors(),
        opset_imports=[helper.make_opsetid(question.proto.domain, question.version)],
    )
    return {name: read_type(proto) for name, proto in found.items()}


def _operator_types(
    question: Question, schema: Schema, may_object: bool
) -> dict[str, Type]:
    """By the names of the outputs. With `may_object`, raises GraphError as onnx does."""
    if question.proto.input and not schema.inputs:
        return {}
    types, is_made_up = _input_types(question, schema)
    if not all(map(is_complete, types.values())):
        return {}
    try:
        found = _ask(question, schema, types)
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
    """What a function declares may be true of another call only."""
    for graph in with_bodies([function]):
        del graph.value_info[:]
        if isinstance(graph, GraphProto):
            for info in (*graph.input, *graph.output):
                info.ClearField("type")


def _model(question: Question, functions: Functions) -> ModelProto:
    call = question.proto
    called = reachable([callee(call)], functions)
    model = ModelProto(ir_version=IR_VERSION, functions=called.values())
    model.opset_import.extend(model.functions[0].opset_import)
    for function in model.functions:
        _forget_types(function)
    graph, tensors = model.graph, question.tensors()
    graph.node.append(call)
    for name, value in zip(call.input, question.inputs, strict=False):
        if name in tensors:
            graph.initializer.append(tensors[name])
            graph.initializer[-1].name = name
        elif value is not None:
            graph.input.add(name=name, type=question.type_proto(value.type))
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


def call_types(question: Question, functions: Functions) -> dict[str, Type]:
    """By the names of the call's outputs. Nothing, if the call cannot be inlined."""
    if any(a.HasField("g") or a.graphs for a in question.proto.attribute):
        return {}
    return _output_types(_model(question, functions).SerializeToString())


def answer(
    question: Question, data: Mapping[NodeValue | None, Array | None]
) -> dict[NodeValue | None, Array | None]:
    """The results by their values, in numpy's kinds. It is empty if the evaluator fails."""
    from onnx.reference import ReferenceEvaluator

    proto = question.proto
    named = zip(proto.input, question.inputs, strict=False)
    feeds = {name: data[value] for name, value in named if name}
    try:
        with warnings.catch_warnings(action="ignore"), numpy.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(
                proto, opsets={proto.domain: question.version}
            )
            results = evaluator.run(list(filter(None, proto.output)), feeds)
    except MemoryError:
        raise
    # It raises whatever numpy does.
    except Exception:
        return {}
    pairs = zip(filter(None, question.results), results, strict=False)
    return {value: numpy.asarray(result) for value, result in pairs}
