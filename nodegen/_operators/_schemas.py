"""Spells a definition as an operator's schema, or says why there is none."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum

import torch

from ..fx._internal import (
    DTYPES,
    is_typed,
    is_written_input,
    may_draw,
    names_read_by,
    operator_name,
    own_results,
)
from ..graph import ElemKind, InputDef, MemberDef, NodeDef, ResultDef

_ITEM_TYPES = {
    "bool": "bool",
    "int": "int",
    "uint": "int",
    "size": "SymInt",
    "float": "float",
    "double": "float",
    "scalar": "Scalar",
    "str": "str",
}
_MEMBER_TYPES = {
    **_ITEM_TYPES,
    **{f"{name}s": f"{type}[]" for name, type in _ITEM_TYPES.items()},
    "elem_kind": "ScalarType",
}


def for_torch(member: object) -> object:
    """A member's value as an operator takes it."""
    if isinstance(member, ElemKind):
        return DTYPES.get(member, member)
    if isinstance(member, Enum):
        return member.value
    return member


def _member_type(member: MemberDef) -> str | None:
    type = "str" if member.is_enum else _MEMBER_TYPES.get(member.type)
    if type is not None and member.may_be_none:
        return f"{type}?"
    return type


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return json.dumps(value)
    return repr(value)


def _member(member: MemberDef) -> str:
    """A default that PyTorch's parser would not give back is left out."""
    plain = f"{_member_type(member)} {member.python_name}"
    if member.default is None and not member.may_be_none:
        return plain
    default = for_torch(member.default)
    spelt = f"{plain}={_literal(default)}"
    with suppress(RuntimeError, IndexError, ValueError):
        parsed = torch._C.parse_schema(f"f({spelt}) -> ()").arguments[0].default_value
        if isinstance(parsed, list):
            parsed = tuple(parsed)
        if repr(parsed) == repr(default):
            return spelt
    return plain


def member_arguments(definition: NodeDef) -> list[str]:
    """The end of a schema's arguments."""
    members = list(map(_member, definition.members))
    return ["*", *members] if members else []


def first_omissible(definition: NodeDef) -> int:
    """The position from which every input may be left out."""
    inputs = definition.inputs
    needed = [i for i, f in enumerate(inputs) if f.variadic or not f.may_be_none]
    return max(needed, default=-1) + 1


def _input(field: InputDef, index: int, has_default: bool) -> str:
    type = f"Tensor(a{index}!)" if field.overwritten else "Tensor"
    if field.optional or (field.may_be_none and not field.variadic):
        type += "?"
    if field.variadic:
        type += "[]"
    return f"{type} {field.python_name}{'=None' * has_default}"


def _result(field: ResultDef) -> str:
    if field.variadic:
        return "Tensor[]"
    return "Tensor?" if field.may_be_none else "Tensor"


def schema_text(definition: NodeDef) -> str:
    """All of a schema but the operator's name."""
    omissible = first_omissible(definition)
    inputs = [_input(f, i, i >= omissible) for i, f in enumerate(definition.inputs)]
    results = [_result(definition.results[i]) for i in own_results(definition)]
    returns = results[0] if len(results) == 1 else f"({', '.join(results)})"
    return f"({', '.join([*inputs, *member_arguments(definition)])}) -> {returns}"


def _result_obstacles(definition: NodeDef) -> Iterator[str]:
    if definition.extra_results:
        yield "only its caller knows how many results it has"
    for index in own_results(definition):
        result = definition.results[index]
        if result.variadic and result.needs_type:
            yield f"no `type` expression says how many results {result.name} has"
        elif result.needs_type and not (
            is_typed(definition, result) or definition.expands
        ):
            yield f"its result {result.name} has no type expression"
    for result in definition.results:
        if is_written_input(definition, result) and result.needs_type:
            yield f"its result {result.name} has no type expression"


def _reference_draws(definition: NodeDef) -> bool:
    """A generator that it makes itself may have a fixed seed."""
    assert definition.dialect is not None
    code = definition.dialect.references[definition.kind].code
    names = set(names_read_by(code.__code__))
    return "random" in names and names.isdisjoint({"default_rng", "RandomState"})


def obstacles(definition: NodeDef) -> Iterator[str]:
    """Why the node cannot be an operator."""
    if not (definition.has_reference or definition.expands):
        yield "it has neither a `reference` nor an `expand`"
        return
    if (
        definition.has_reference
        and not may_draw(definition)
        and _reference_draws(definition)
    ):
        yield "its reference draws random numbers, so it needs `random: true`"
    for member in definition.members:
        if _member_type(member) is None:
            type = getattr(member.type, "name", member.type)
            yield f"an operator cannot take its member {member.name}, of type {type}"
        if member.python_name == "keyset":
            yield "PyTorch uses the keyword 'keyset' itself; give a `python_name`"
    fields = (*definition.inputs, *definition.members)
    for name in (operator_name(definition), *(field.python_name for field in fields)):
        if not name.isascii():
            yield f"PyTorch allows only ASCII in a name, such as '{name}'"
    yield from _result_obstacles(definition)
