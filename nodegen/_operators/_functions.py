"""The plain function that stands for an operator, with its signature and its doc."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Sequence
from typing import Any, Literal

import torch

from .._spec import MEMBER_ROWS
from ..fx._internal import Binding, is_written_input, operator_name, schema_of
from ..graph import GraphError, InputDef, MemberDef, NodeDef, ResultDef
from ._schemas import first_omissible, for_torch

Plain = Callable[..., Any]
_Parameter = inspect.Parameter
_ITEMS = {"bool": bool, "int": int, "float": float, "str": str}
_ITEMS |= {"complex": complex, "ElemKind": torch.dtype}


def _value_annotation(field: InputDef | ResultDef) -> Any:
    item: Any = torch.Tensor | None if field.may_be_none else torch.Tensor
    return list[item] if field.variadic else item


def _member_annotation(member: MemberDef) -> Any:
    annotation: Any
    if member.is_enum:
        annotation = Literal[tuple(case.value for case in member.type)]
    else:
        row = MEMBER_ROWS[member.type]
        item = _ITEMS.get(row.item, object)
        annotation = Sequence[item] if row.is_list else item  # type: ignore[valid-type]
    return annotation | None if member.may_be_none else annotation


def _given_results(binding: Binding) -> list[int]:
    """Those that the operator returns, and those that are its overwritten inputs."""
    definition = binding.definition
    return [
        index
        for index, result in enumerate(definition.results)
        if index in binding.returned or is_written_input(definition, result)
    ]


def _signature(binding: Binding) -> inspect.Signature:
    definition = binding.definition
    omissible = first_omissible(definition)
    parameters = [
        _Parameter(
            field.python_name,
            _Parameter.POSITIONAL_OR_KEYWORD,
            default=None if index >= omissible else _Parameter.empty,
            annotation=_value_annotation(field),
        )
        for index, field in enumerate(definition.inputs)
    ]
    for member in definition.members:
        is_required = member.default is None and not member.may_be_none
        parameters.append(
            _Parameter(
                member.python_name,
                _Parameter.KEYWORD_ONLY,
                default=_Parameter.empty if is_required else for_torch(member.default),
                annotation=_member_annotation(member),
            )
        )
    results = [
        _value_annotation(definition.results[i]) for i in _given_results(binding)
    ]
    returns = tuple[*results] if len(results) > 1 else next(iter(results), None)  # type: ignore[valid-type]
    return inspect.Signature(parameters, return_annotation=returns)


def _source(binding: Binding) -> str:
    """Real parameters make a call quick, and give Python's own errors for a wrong one.

    The text holds nothing but identifiers.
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
    given = [
        f"_r{index}" if index in binding.returned else inputs[result.aliases or 0]
        for index in _given_results(binding)
        for result in [definition.results[index]]
    ]
    parameters = ", ".join([*inputs, *["*"] * bool(members), *members])
    lines = [f"def _function({parameters}):"]
    lines.append(f"{', '.join(returned) or '_'} = _operator({', '.join(arguments)})")
    lines.append(f"return {', '.join(given)}")
    return "\n    ".join(lines)


def _named(function: Plain, definition: NodeDef, module: str, note: str) -> Plain:
    function.__name__ = function.__qualname__ = operator_name(definition)
    function.__module__ = module
    doc = inspect.cleandoc(vars(definition.node_class).get("__doc__") or "")
    function.__doc__ = f"{doc}\n\n{note}".strip()
    return function


def plain_function(binding: Binding, module: str) -> Plain:
    """Calls the operator."""
    signature, target = _signature(binding), binding.target
    space, name = schema_of(target)[:2]
    scope: dict[str, Any] = {
        "_for_torch": for_torch,
        "_name": f"{space}::{name}",
        "_operator": target,
    }
    exec(_source(binding), scope)
    function: Any = scope["_function"]
    given = [p for p in signature.parameters.values() if p.default is not p.empty]
    function.__defaults__ = tuple(p.default for p in given if p.kind != p.KEYWORD_ONLY)
    function.__kwdefaults__ = {
        p.name: p.default for p in given if p.kind == p.KEYWORD_ONLY
    }
    function.__annotations__ = {
        p.name: p.annotation for p in signature.parameters.values()
    }
    function.__annotations__["return"] = signature.return_annotation
    return _named(
        function, binding.definition, module, f"Calls torch.ops.{space}.{name}."
    )


def retire(function: Plain) -> None:
    """Has a plain function raise, before its operator is defined anew."""
    scope = function.__globals__

    def refuse(*args: object, **kwargs: object) -> None:
        raise GraphError(
            f"{scope['_name']} has been defined anew, with other fields; "
            "use the function from the latest `fx.register`"
        )

    scope["_operator"] = refuse


def refusing_function(definition: NodeDef, module: str, reason: str) -> Plain:
    """For a node that cannot be an operator."""
    message = f"{definition.name} cannot be a PyTorch operator: {reason}"

    def refuse(*args: object, **kwargs: object) -> None:
        raise GraphError(message)

    return _named(refuse, definition, module, f"{message}.")
