"""Asks onnx for the types of one node's results."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from onnx import TypeProto, defs, helper, shape_inference

from .._rewrite import default_version
from ..graph import (
    ElemKind,
    GraphError,
    Module,
    Node,
    OpaqueNode,
    TensorType,
    Type,
    UnknownType,
)
from ..graph._internal import UNKNOWN, Array, has_type_expressions, unknown_meaning
from ._calls import call_types
from ._convert._schema import Parameter, Schema, schema_at
from ._evaluate import answer
from ._failures import OBJECTIONS, one_line
from ._protos import Functions, by_callee, callee
from ._question import Question
from ._residue import ModelResidue, residue_of
from ._types import KINDS, is_complete, read_type
from ._versions import canonical

_TENSOR_KINDS = {
    f"tensor({helper.tensor_dtype_to_string(number).split('.')[-1].lower()})": kind
    for number, kind in KINDS.items()
}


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


class OnnxProvider:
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
