"""Checks inputs, members and results, one at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypedDict

from ..._spec import MEMBER_ROWS, Annotations
from .._model import _names
from .._model._member_types import PlainItem, item_type, plain_item
from .._model._nodes import Enum, Input, Member, Named, Result, UserType
from .._model._source import Position, Text, did_you_mean, fail, locate
from .._model._vocabulary import ALL_RUNTIME_NAMES, ELEM_KINDS, RESERVED_FIELDS
from .._notation._calls import case_named
from ._annotations import check_annotations
from ._options import Options

# A class body names these, so a field would hide them.
_NOT_A_FIELD = (
    RESERVED_FIELDS
    | {"Mode", "InputIndex", "ResultIndex"}
    | {name for name in ALL_RUNTIME_NAMES if name[0].isupper()}
)


class _Common(TypedDict):
    """What every field has."""

    name: str
    python_name: str
    position: Position
    doc: str
    optional: bool
    since: int | None
    until: int | None
    annotations: Annotations


def versions(options: Options) -> tuple[int | None, int | None]:
    """`since` and `until`."""
    since, until = options.version("since"), options.version("until")
    if until is not None and until <= (since or 1):
        options.report.error(options.at("until"), "'until' must be later than 'since'")
    return since, until


def _python_name(options: Options) -> str:
    name = options.text("python_name")
    if name is None:
        return _names.field_name(options.name)
    if not _names.is_identifier(name) or name[0] == "_" or name in _NOT_A_FIELD:
        reason = "it is reserved, private or no identifier"
        message = f"'{name}' cannot name a field: {reason}"
        options.report.error(options.at("python_name"), message)
    return name


def _common(options: Options) -> _Common:
    since, until = versions(options)
    owner = f"the field '{options.name}' (at {options.position})"
    return _Common(
        name=options.name,
        python_name=_python_name(options),
        position=options.position,
        doc=options.text("doc", ""),
        optional=options.flag("optional"),
        since=since,
        until=until,
        annotations=check_annotations(options, owner),
    )


def check_input(options: Options) -> Input:
    kinds = [getattr(kind, "value", kind) for kind in options.items("elem_kinds")]
    for kind in kinds:
        if kind not in ELEM_KINDS:
            options.report.unknown(options.position, "element kind", kind, ELEM_KINDS)
    return Input(
        **_common(options),
        variadic=options.flag("variadic"),
        type_var=options.text("type_var"),
        elem_kinds=tuple(map(str, kinds)),
    )


def check_result(options: Options) -> Result:
    """The type rule comes later, when all the node's fields are known."""
    result = Result(
        **_common(options),
        variadic=options.flag("variadic"),
        type_var=options.text("type_var"),
        aliases=options.text("aliases"),
    )
    needs_type = options.raw("type") is None and not result.may_be_none
    return replace(result, needs_type=needs_type)


def check_member(options: Options, types: Mapping[str, Enum | UserType]) -> Member:
    type = _member_type(options, types)
    wire = options.choice("wire", ("name", "number"))
    if wire and type and not isinstance(type, Enum):
        message = "'wire' is only for a member that is an enum"
        options.report.error(options.at("wire"), message)
    default = None
    if type is not None:
        with options.report.collecting():
            default = _default(options, type)
    return Member(
        **_common(options),
        # After a fault, any type lets the checks go on.
        type=type or "int",
        default=default,
        setter=options.flag("setter"),
        by_number=wire == "number",
    )


def _member_type(
    options: Options, types: Mapping[str, Enum | UserType]
) -> str | Enum | UserType | None:
    options.require("type")
    name = options.text("type")
    if name is None or name in MEMBER_ROWS:
        return name
    if name not in types:
        known = [*MEMBER_ROWS, *types]
        hint = did_you_mean(name, known) or f"; the types are {', '.join(known)}"
        options.report.error(
            locate(name, options.at("type")), f"unknown member type '{name}'{hint}"
        )
    return types.get(name)


def _default(
    options: Options, type: str | Enum | UserType
) -> PlainItem | tuple[PlainItem, ...] | Named | None:
    value, at = options.raw("default"), options.at("default")
    is_null = isinstance(value, Text) and value.is_null
    if value is None or (is_null and options.flag("optional")):
        return None
    if isinstance(type, Enum):
        return _enum_case(type, value, at)
    if isinstance(type, UserType) or MEMBER_ROWS[type].convert is None:
        message = "a member of this type cannot have a default; make it 'optional'"
        raise fail(at, message)
    if not MEMBER_ROWS[type].is_list:
        return _item(type, value, at)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise fail(at, f"the default of a '{type}' member is a list, such as []")
    return tuple(_item(type, item, locate(item, at)) for item in value)


def _item(type: str, value: object, at: Position) -> PlainItem:
    if isinstance(value, Text) and value.is_plain and not value:
        raise fail(at, "the default is missing")
    try:
        if isinstance(value, Text):
            return plain_item(type, MEMBER_ROWS[type].parse(value))
        return plain_item(type, value)
    except ValueError:
        raise fail(at, f"{value!r:.60} is not a valid {item_type(type)}") from None


def _enum_case(enum: Enum, value: object, at: Position) -> Named:
    if case := case_named(enum, value):
        return case
    hint = did_you_mean(value, [case.name for case in enum.cases])
    raise fail(at, f"'{value}' is not a case of {enum.name}{hint}")
