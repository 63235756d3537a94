"""What the checks ask of the table of member types."""

from __future__ import annotations

from typing import TypeAlias

from ..._spec import MEMBER_ROWS, ElemKind

# What a definition can write as an item, and generated code can spell.
PlainItem: TypeAlias = bool | int | float | str | bytes


def item_type(type: str) -> str:
    """The type of one item of a list type. Any other type is its own item."""
    if not MEMBER_ROWS[type].is_list:
        return type
    wanted = MEMBER_ROWS[type]._replace(is_list=False)
    return next((name for name, row in MEMBER_ROWS.items() if row == wanted), type)


def plain_item(type: str, value: object) -> PlainItem:
    """One item of a member, as the model holds it. An element kind is its name.

    Raises ValueError if `value` is no such item, or if a definition cannot write one.
    """
    row = MEMBER_ROWS[type]
    if row.item == "ElemKind":
        return str(ElemKind(getattr(value, "value", value)).value)
    if row.convert is None:
        raise ValueError(type)
    try:
        converted = row.convert(value)
    except (TypeError, OverflowError) as error:
        raise ValueError(value) from error
    # The repr of a subclass, such as an enum's case, may not be a literal.
    match converted:
        case bool():
            return converted
        case int():
            return int(converted)
        case float():
            return float(converted)
        case str():
            return str(converted)
        case bytes():
            return bytes(converted)
    raise ValueError(value)
