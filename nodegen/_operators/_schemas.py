"""Spells a definition as an operator's schema, or says why there is none.

It also makes the plain function that stands for the operator, with a signature and a doc.
"""

from __future__ import annotations

import inspect
import json
import keyword
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any, Literal

import torch

from .._spec import MEMBER_ROWS
from ..fx._internal import (
    DTYPES,
    Binding,
    is_typed,
    is_written_input,
    may_draw,
    names_read_by,
    operator_name,
    own_results,
    schema_of,
)
from ..graph import ElemKind, GraphError, InputDef, MemberDef, NodeDef, ResultDef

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
_ITEM_CLASSES = {
    "bool": bool,
    "int": int,
    "float": float,
    "str": str,
    "complex": complex,
    "ElemKind": torch.dtype,
}

PlainFunction = Callable[..., Any]


def _for_torch(member: object) -> object:
    """Converts a member's value to what an operator takes."""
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


def _is_required(member: MemberDef) -> bool:
    return member.default is None and not member.may_be_none


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return json.dumps(value)
    return repr(value)


def _member(member: MemberDef) -> str:
    """Spells a member, without a default that PyTorch's parser would not give back."""
    plain = f"{_member_type(member)} {member.python_name}"
    if _is_required(member):
        return plain
    default = _for_torch(member.default)
    spelt = f"{plain}={_literal(default)}"
    with suppress(RuntimeError, IndexError, ValueError):
        parsed = torch._C.parse_schema(f"f({spelt}) -> ()").arguments[0].default_value
        if isinstance(parsed, list):
            parsed = tuple(parsed)
        if repr(parsed) == repr(default):
            return spelt
    return plain


def member_arguments(definition: NodeDef) -> list[str]:
    """Spells the members, which end a schema's arguments."""
    members = list(map(_member, definition.members))
    return ["*", *members] if members else []


def _first_omissible(definition: NodeDef) -> int:
    """Returns the position from which every input may be left out."""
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
    """Spells all of a schema but the operator's name."""
    omissible = _first_omissible(definition)
    inputs = [_input(f, i, i >= omissible) for i, f in enumerate(definition.inputs)]
    results = [_result(definition.results[i]) for i in own_results(definition)]
    returns = results[0] if len(results) == 1 else f"({', '.join(results)})"
    return f"({', '.join([*inputs, *member_arguments(definition)])}) -> {returns}"


def _result_obstacles(definition: NodeDef) -> Iterator[str]:
    if definition.extra_results:
        yield "only its caller knows how many results it has"
    own = own_results(definition)
    for index, result in enumerate(definition.results):
        is_written = is_written_input(definition, result)
        if not result.needs_type or not (is_written or index in own):
            continue
        if result.variadic and not is_written:
            yield f"no `type` expression says how many results {result.name} has"
        elif is_written or not (is_typed(definition, result) or definition.expands):
            yield f"its result {result.name} has no type expression"


def _reference_draws(definition: NodeDef) -> bool:
    """Whether the reference names `random`, and makes no generator that it may seed."""
    assert definition.dialect is not None
    code = definition.dialect.references[definition.kind].code
    names = set(names_read_by(code.__code__))
    return "random" in names and names.isdisjoint({"default_rng", "RandomState"})


def obstacles(definition: NodeDef) -> Iterator[str]:
    """Yields each reason why the node cannot be an operator."""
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


def _value_annotation(field: InputDef | ResultDef) -> Any:
    item: Any = torch.Tensor | None if field.may_be_none else torch.Tensor
    return list[item] if field.variadic else item


def _member_annotation(member: MemberDef) -> Any:
    annotation: Any
    if member.is_enum:
        annotation = Literal[tuple(case.value for case in member.type)]
    else:
        row = MEMBER_ROWS[member.type]
        item = _ITEM_CLASSES.get(row.item, object)
        annotation = Sequence[item] if row.is_list else item  # type: ignore[valid-type]
    return annotation | None if member.may_be_none else annotation


def _given_results(binding: Binding) -> list[int]:
    """Lists the results that the operator returns, or that are its overwritten inputs."""
    definition = binding.definition
    return [
        index
        for index, result in enumerate(definition.results)
        if index in binding.returned or is_written_input(definition, result)
    ]


def _annotations(binding: Binding) -> dict[str, Any]:
    definition = binding.definition
    found = {field.python_name: _value_annotation(field) for field in definition.inputs}
    found |= {m.python_name: _member_annotation(m) for m in definition.members}
    results = [
        _value_annotation(definition.results[i]) for i in _given_results(binding)
    ]
    returns = tuple[*results] if len(results) > 1 else next(iter(results), None)  # type: ignore[valid-type]
    return found | {"return": returns}


def _source(binding: Binding) -> str:
    """Writes the function as text that holds nothing but identifiers.

    Real parameters make a call quick, and give Python's own errors for a wrong one.
    """
    definition, schema = binding.definition, schema_of(binding.target)
    inputs = [field.python_name for field in definition.inputs]
    members = [member.python_name for member in definition.members]
    arguments = []
    for argument in schema.arguments:
        field = binding.fields[argument.name]
        value = field.python_name
        if isinstance(field, MemberDef) and (
            field.is_enum or field.type == "elem_kind"
        ):
            value = f"_for_torch({value})"
        if not argument.keyword_only:
            arguments.append(value)
        elif keyword.iskeyword(argument.name):
            arguments.append(f"**{{{argument.name!r}: {value}}}")
        else:
            arguments.append(f"{argument.name}={value}")
    returned = [f"_r{index}" for index in binding.returned]
    given = []
    for index in _given_results(binding):
        if index in binding.returned:
            given.append(f"_r{index}")
        else:
            given.append(inputs[definition.results[index].aliases or 0])
    parameters = ", ".join([*inputs, *["*"] * bool(members), *members])
    lines = [f"def _function({parameters}):"]
    lines.append(f"{', '.join(returned) or '_'} = _operator({', '.join(arguments)})")
    lines.append(f"return {', '.join(given)}")
    return "\n    ".join(lines)


def _named(
    function: PlainFunction, definition: NodeDef, module: str, note: str
) -> PlainFunction:
    function.__name__ = function.__qualname__ = operator_name(definition)
    function.__module__ = module
    doc = inspect.cleandoc(vars(definition.node_class).get("__doc__") or "")
    function.__doc__ = f"{doc}\n\n{note}".strip()
    return function


def plain_function(binding: Binding, module: str) -> PlainFunction:
    """Makes the function that calls the operator."""
    definition, target = binding.definition, binding.target
    space, name = schema_of(target)[:2]
    scope: dict[str, Any] = {
        "_for_torch": _for_torch,
        "_name": f"{space}::{name}",
        "_operator": target,
    }
    exec(_source(binding), scope)
    function: Any = scope["_function"]
    omissible = definition.inputs[_first_omissible(definition) :]
    function.__defaults__ = (None,) * len(omissible)
    function.__kwdefaults__ = {
        member.python_name: _for_torch(member.default)
        for member in definition.members
        if not _is_required(member)
    }
    function.__annotations__ = _annotations(binding)
    return _named(function, definition, module, f"Calls torch.ops.{space}.{name}.")


def retire(function: PlainFunction) -> None:
    """Has a plain function raise, before its operator is defined anew."""
    scope = function.__globals__

    def refuse(*args: object, **kwargs: object) -> None:
        raise GraphError(
            f"{scope['_name']} has been defined anew, with other fields; "
            "use the function from the latest `fx.register`"
        )

    scope["_operator"] = refuse


def refusing_function(definition: NodeDef, module: str, reason: str) -> PlainFunction:
    """Makes the function for a node that cannot be an operator, which says why."""
    message = f"{definition.name} cannot be a PyTorch operator: {reason}"

    def refuse(*args: object, **kwargs: object) -> None:
        raise GraphError(message)

    return _named(refuse, definition, module, f"{message}.")
