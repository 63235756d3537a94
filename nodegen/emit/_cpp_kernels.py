"""Describes a node that has a C++ kernel in the terms of onnxruntime's custom operators."""

from __future__ import annotations

import ast
import math
from typing import NamedTuple

from ..defs._internal import (
    Input,
    Member,
    Node,
    OwnField,
    Report,
    Result,
    Value,
)
from ._cpp_structs import Spelling, Struct, type_expression

# By their numbers in ONNX. onnxruntime's operators cannot take the kinds of the gaps.
_NUMBERED = """
    unknown float32 uint8 int8 uint16 int16 int32 int64 unknown bool float16 float64 uint32
    uint64 unknown unknown bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2
    float8_e5m2fnuz uint4 int4
    """
ONNX_KINDS = _NUMBERED.split()
_KINDS = [kind for kind in ONNX_KINDS if kind != "unknown"]
# onnxruntime's C interface cannot read attributes of these types.
_UNREADABLE = ("type", "function", "sparse_tensor", "strs", "scalars")
_MOST_OPERATORS = 1000


class Kernel(NamedTuple):
    """A row of `definitions` in onnxruntime.cc, and the arguments of its `compute`."""

    struct: Struct
    first_version: int
    inputs: list[str]
    results: list[str]
    arguments: str


def _kind_source(part: ast.expr) -> str | Input | Member | None:
    """Returns the element kind that a type expression gives, or the field that has it.

    Any call is taken to keep its first argument's. A run refuses a result that differs.
    """
    match part:
        case ast.Constant(str(name)):
            return name
        case ast.Attribute(_, name) if name.isupper():
            return name.lower()
        case OwnField(Result() as result):
            expression = type_expression(result)
            return _kind_source(expression.tree) if expression else None
        case OwnField(Input() | Member() as field):
            return field
        case ast.Call(_, [first, *_]) | ast.List([first, *_]) | ast.ListComp(first):
            return _kind_source(first)
        case ast.Call(_, [], keywords):
            named = (k.value for k in keywords if k.arg in ("elem_kind", "like"))
            return next(map(_kind_source, named), None)
        case ast.Attribute(inner) | ast.Subscript(inner) | ast.Starred(inner):
            return _kind_source(inner)
        case ast.BinOp(first, _, second) | ast.IfExp(_, first, second):
            return _kind_source(first) or _kind_source(second)
    return None


def _result_kind(node: Node, result: Result) -> str | Input | None:
    """Returns a result's element kind, or the input that it follows, if there is either."""
    for field in node.inputs:
        if result.type_var and field.type_var == result.type_var:
            return field
    expression = type_expression(result)
    source = expression and _kind_source(expression.tree)
    if isinstance(source, Member) and source.type in ("elem_kind", "str"):
        return None
    if isinstance(source, str):
        return source if source in _KINDS else None
    name = source.name if isinstance(source, Input) else None
    first = node.inputs[0] if node.inputs else None
    return next((field for field in node.inputs if field.name == name), first)


def _objections(node: Node) -> list[str]:
    found = []
    if not node.serialize or node.overwrites or not node.results:
        found.append("it must be serialized, have a result, and overwrite nothing")
    if node.until is not None:
        found.append(
            "it has an 'until', and onnxruntime would use it for later versions too"
        )
    for group in (node.inputs, node.results):
        for field in group:
            if field.variadic and (field is not group[-1] or field.optional):
                found.append(
                    f"the variadic '{field.name}' must be last, and not optional"
                )
            if field.until is not None:
                found.append(f"'{field.name}' has an 'until'")
    for input in node.inputs:
        if input.elem_kinds and set(input.elem_kinds).isdisjoint(_KINDS):
            found.append(f"onnxruntime has no element kind of '{input.name}'")
    for member in node.members:
        if member.type in _UNREADABLE:
            found.append(f"onnxruntime cannot pass '{member.name}', a {member.type}")
    for result in node.results:
        if _result_kind(node, result) is None:
            kinds = "one that onnxruntime has, or that of an input"
            found.append(
                f"the element kind of '{result.name}' must be fixed as {kinds}"
            )
    return found


def _row(field: Value, kinds: list[str], spelling: Spelling) -> str:
    arity = "OPTIONAL" if field.may_be_none else "REQUIRED"
    arity = "VARIADIC" if field.variadic else arity
    spelt = ["ElemKind::unknown" if k == "unknown" else spelling.kind(k) for k in kinds]
    return f"INPUT_OUTPUT_{arity}, {{{', '.join(spelt)}}}"


def _argument(field: Value, index: int) -> str:
    side = "input" if isinstance(field, Input) else "result"
    if field.variadic:
        return f"frame.{side}s.rest"
    if not field.may_be_none:
        return f"frame.{side}s[{index}]"
    if side == "input":
        return f"frame.inputs.if_given({index})"
    return f"if_wanted(frame, {index})"


def kernel_of(struct: Struct, spelling: Spelling, report: Report) -> Kernel:
    """Describes the node's operator, and reports what onnxruntime could not take."""
    node = struct.node
    objections = _objections(node)
    sources = [_result_kind(node, result) for result in node.results]
    inputs, counts = [], []
    for field in node.inputs:
        kinds = [kind for kind in field.elem_kinds or _KINDS if kind in _KINDS]
        # An input that takes any kind is not given the four-bit ones.
        if field not in sources and {"int4", "uint4"}.isdisjoint(field.elem_kinds):
            kinds = ["unknown"]
        inputs.append(_row(field, kinds, spelling))
        counts.append(len(kinds))
    if math.prod(counts) > _MOST_OPERATORS:
        objections.append("its inputs allow too many element kinds; list 'elem_kinds'")
    for objection in objections:
        message = f"'{node.name}' cannot have a C++ kernel: {objection}"
        report.error(node.position, message)
    results = []
    for result, source in zip(node.results, sources, strict=True):
        if isinstance(source, Input):
            results.append(f"{_row(result, [], spelling)}, {node.inputs.index(source)}")
        elif source:
            results.append(_row(result, [source], spelling))
    # Before a field came, those after it had other places.
    first = max([node.since or 1, *(field.since or 1 for field, _ in struct.values)])
    if spelling.dialect.previous and node.domain == spelling.dialect.domain:
        # An earlier version's node may mean something else.
        first = spelling.dialect.version
    arguments = [
        _argument(field, index)
        for group in (node.inputs, node.results)
        for index, field in enumerate(group)
    ]
    return Kernel(struct, first, inputs, results, ", ".join(arguments))
