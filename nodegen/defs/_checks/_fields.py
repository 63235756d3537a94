"""Checks inputs, members and results, one at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._model import _names
from .._model._member_types import ROWS, Row
from .._model._nodes import Enum, Input, Member, Named, Result, UserType
from .._model._source import DefinitionError as Fault
from .._model._source import Text, did_you_mean, fail, locate
from .._model._vocabulary import ELEM_KINDS, RESERVED_FIELDS, RUNTIME_NAMES
from ._options import Options

# A class body names these, so a field would hide them.
_NOT_A_FIELD = (
    RESERVED_FIELDS
    | {"Mode", "InputIndex", "ResultIndex"}
    | {name for names in RUNTIME_NAMES.values() for name in names if name[0].isupper()}
)


def versions(options: Options) -> dict[str, Any]:
    since, until = options.version("since"), options.version("until")
    if until is not None and until <= (since or 1):
        options.report.error(options.at("until"), "'until' must be later than 'since'")
    return {"since": since, "until": until}


def _python_name(options: Options) -> str:
    name: str | None = options.text("python_name")
    if name is None:
        return _names.field_name(options.name)
    if not _names.is_identifier(name) or name[0] == "_" or name in _NOT_A_FIELD:
        message = (
            f"'{name}' cannot name a field: it is reserved, private or no identifier"
        )
        options.report.error(options.at("python_name"), message)
    return name


def _common(options: Options) -> dict[str, Any]:
    return {
        "name": options.name,
        "python_name": _python_name(options),
        "position": options.position,
        "doc": options.text("doc", ""),
        "optional": options.flag("optional"),
        **versions(options),
    }


def _value(options: Options) -> dict[str, Any]:
    variadic, type_var = options.flag("variadic"), options.text("type_var")
    return {**_common(options), "variadic": variadic, "type_var": type_var}


def check_input(options: Options) -> Input:
    kinds = [getattr(kind, "value", kind) for kind in options.items("elem_kinds")]
    for kind in kinds:
        if kind not in ELEM_KINDS:
            options.report.unknown(options.position, "element kind", kind, ELEM_KINDS)
    return Input(**_value(options), elem_kinds=tuple(map(str, kinds)))


def check_result(options: Options) -> Result:
    """The type rule comes later, when all the node's fields are known."""
    fields = _value(options)
    may_be_none = fields["optional"] or fields["since"] or fields["until"]
    needs_type = options.raw("type") is None and not may_be_none
    return Result(**fields, aliases=options.text("aliases"), needs_type=needs_type)


def check_member(options: Options, types: Mapping[str, Enum | UserType]) -> Member:
    name = options.text("type") if options.require("type") else None
    type = name if name in ROWS else types.get(name or "")
    if name is not None and type is None:
        options.report.unknown(options.at("type"), "member type", name, [*ROWS, *types])
    wire = options.choice("wire", ("name", "number"))
    if wire and type and not isinstance(type, Enum):
        options.report.error(
            options.at("wire"), "'wire' is only for a member that is an enum"
        )
    default = None
    try:
        default = _default(options, type) if type else None
    except Fault as error:
        options.report.problems += error.problems
    return Member(
        **_common(options),
        type=type or "int",
        default=default,
        setter=options.flag("setter"),
        by_number=wire == "number",
    )


def _default(options: Options, type: str | Enum | UserType) -> Any:
    value, at = options.raw("default"), options.at("default")
    is_null = isinstance(value, Text) and value.is_null
    if value is None or (is_null and options.flag("optional")):
        return None
    if isinstance(type, Enum):
        return _enum_case(options, type, value)
    if isinstance(type, UserType) or ROWS[type].check is None:
        raise fail(
            at, "a member of this type cannot have a default; make it 'optional'"
        )
    row = ROWS[type]
    if not row.is_list:
        return _scalar(options, row, type, value)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise fail(at, f"the default of a '{type}' member is a list, such as []")
    return tuple(_scalar(options, row, type[:-1], item) for item in value)


def _scalar(options: Options, row: Row, type: str, value: Any) -> Any:
    assert row.check is not None
    at = locate(value, options.at("default"))
    if isinstance(value, Text) and value.is_plain and not value:
        raise fail(at, "the default is missing")
    try:
        return row.check(row.parse(value) if isinstance(value, Text) else value)
    except (ValueError, OverflowError, TypeError):
        raise fail(at, f"{value!r:.60} is not a valid {type}") from None


def _enum_case(options: Options, enum: Enum, value: Any) -> Named:
    for spelling in ("name", "python_name"):
        for case in enum.cases:
            if getattr(case, spelling) == value:
                return case
    hint = did_you_mean(str(value), [case.name for case in enum.cases])
    raise fail(options.at("default"), f"'{value}' is not a case of {enum.name}{hint}")
