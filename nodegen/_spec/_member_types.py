"""The table of member types."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable
from enum import StrEnum
from typing import Any, NamedTuple, Self

from . import _plain_data as plain
from ._elem_kinds import ElemKind


class MemberRow(NamedTuple):
    """What one item of a member is.

    `item` names its class in generated code. `convert` gives the stored form of a value
    or raises; it is None for a class of the runtime, which checks those itself and gives
    them no default. `parse` reads YAML's text. Two items are the same if their `key` is,
    or else if they are equal. A value of the graph may stand for a `computable` item.
    """

    item: str
    convert: Callable[[object], object] | None = None
    parse: Callable[[str], object] = str
    key: Callable[[Any], Hashable] | None = None
    computable: bool = False
    is_list: bool = False


def _list_of(row: MemberRow) -> MemberRow:
    return row._replace(is_list=True)


_bits32, _bits64 = struct.Struct("<f").pack, struct.Struct("<d").pack


def _number_key(number: object) -> Hashable:
    """1, 1.0 and True differ, and NaN is itself."""
    if isinstance(number, float):
        return _bits64(number)
    if isinstance(number, complex):
        return _bits64(number.real), _bits64(number.imag)
    return type(number), number


_BOOL = MemberRow("bool", plain.as_bool, plain.parse_bool)
_INT = MemberRow("int", plain.as_int, plain.parse_int)
_UINT = MemberRow("int", plain.as_uint, plain.parse_int)
_FLOAT = MemberRow("float", plain.as_float, plain.parse_float, _bits32)
_DOUBLE = MemberRow("float", plain.as_double, plain.parse_float, _bits64)
_STR = MemberRow("str", plain.instance_of(str, "a str"))
_SIZE = _INT._replace(computable=True)
_SCALAR = MemberRow(
    "complex", plain.as_number, plain.parse_number, _number_key, computable=True
)
_BYTES = MemberRow("bytes", plain.instance_of(bytes, "bytes"), plain.parse_bytes)
_ELEM_KIND = MemberRow("ElemKind", plain.instance_of(ElemKind, "an ElemKind"), ElemKind)


class MemberType(StrEnum):
    """The built-in types of a node's members, which ONNX calls attributes.

    An enum or a user's type is given by its name instead.
    """

    _value_: str
    _row: MemberRow

    def __new__(cls, name: str, row: MemberRow | None = None) -> Self:
        member = str.__new__(cls, name)
        assert row is not None
        member._value_, member._row = name, row
        return member

    BOOL = "bool", _BOOL
    INT = "int", _INT
    UINT = "uint", _UINT
    FLOAT = "float", _FLOAT
    DOUBLE = "double", _DOUBLE
    STR = "str", _STR
    BYTES = "bytes", _BYTES
    TYPE = "type", MemberRow("Type")
    TENSOR = "tensor", MemberRow("Array")
    FUNCTION = "function", MemberRow("Function")
    SIZE = "size", _SIZE
    SCALAR = "scalar", _SCALAR
    ELEM_KIND = "elem_kind", _ELEM_KIND
    SPARSE_TENSOR = "sparse_tensor", MemberRow("Array")
    BOOLS = "bools", _list_of(_BOOL)
    INTS = "ints", _list_of(_INT)
    UINTS = "uints", _list_of(_UINT)
    FLOATS = "floats", _list_of(_FLOAT)
    DOUBLES = "doubles", _list_of(_DOUBLE)
    STRS = "strs", _list_of(_STR)
    SIZES = "sizes", _list_of(_SIZE)
    SCALARS = "scalars", _list_of(_SCALAR)


MEMBER_ROWS: dict[str, MemberRow] = {member.value: member._row for member in MemberType}
