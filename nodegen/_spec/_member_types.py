"""The table of member types, with the parsers and converters of their plain values."""

from __future__ import annotations

import math
import numbers
import operator
import re
import reprlib
import struct
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from enum import StrEnum
from typing import Any, NamedTuple, Self, TypeVar

from ._elem_kinds import ElemKind

T = TypeVar("T")

BOOLS = {
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
}
_FLOAT32_LIMIT = 3.4028235677973366e38  # the least magnitude that rounds to infinity


def parse_bool(text: str) -> bool:
    """Reads a bool. Each parser raises ValueError for text that is no such value."""
    if text.lower() not in BOOLS:
        raise ValueError(text)
    return BOOLS[text.lower()]


def parse_int(text: str) -> int:
    """Reads an int. A leading zero does not make it octal."""
    has_base = re.match(r"[-+]?0[xob]", text)
    return int(text, 0 if has_base else 10)


def parse_float(text: str) -> float:
    """Reads a float, YAML's `.inf` and `.nan` included."""
    number = float(re.sub(r"^([-+]?)\.(?=inf|nan)", r"\1", text.lower()))
    if math.isinf(number) and "inf" not in text.lower():
        raise ValueError(text)
    return number


def parse_number(text: str) -> bool | int | float:
    """The first of a bool, an int and a float that fits."""
    for parse in (parse_bool, parse_int):
        try:
            return parse(text)
        except ValueError:
            continue
    return parse_float(text)


def parse_bytes(text: str) -> bytes:
    """Reads bytes. Those that are not UTF-8 stand in text as surrogate escapes."""
    return text.encode(errors="surrogateescape")


def mismatch(expected: str, value: object) -> TypeError:
    """The error for a value of the wrong type."""
    return TypeError(f"expected {expected}, not {reprlib.repr(value)}")


def is_bool(value: object) -> bool:
    """Whether `value` is Python's bool or numpy's."""
    return type(value).__name__ in ("bool", "bool_")


def as_bool(value: object) -> bool:
    """Accepts a bool. Each converter raises TypeError or ValueError for anything else."""
    if not is_bool(value):
        raise mismatch("a bool", value)
    return bool(value)


def as_int(value: object) -> int:
    """Accepts a whole number that fits in a signed 64-bit integer."""
    if type(value) is not int:
        if not isinstance(value, numbers.Integral) or is_bool(value):
            raise mismatch("an int", value)
        value = operator.index(value)
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{value} does not fit in a signed 64-bit integer")
    return value


def as_uint(value: object) -> int:
    """Accepts such a number from 0 up."""
    number = as_int(value)
    if number < 0:
        raise ValueError(f"expected an int from 0 up, not {number}")
    return number


def as_double(value: object) -> float:
    """Accepts any real number but a bool."""
    if type(value) is float:
        return value
    if not isinstance(value, numbers.Real) or is_bool(value):
        raise mismatch("a float", value)
    return float(value)


def as_float(value: object) -> float:
    """Accepts a real number that 32 bits can hold. It is not rounded."""
    number = value if type(value) is float else as_double(value)
    if not -_FLOAT32_LIMIT < number < _FLOAT32_LIMIT and math.isfinite(number):
        raise ValueError(f"{number} does not fit in a 32-bit float")
    return number


def as_number(value: object) -> object:
    """Accepts any number or bool. One of numpy's becomes Python's."""
    if not isinstance(value, numbers.Number) and not is_bool(value):
        raise mismatch("a number", value)
    if hasattr(value, "item"):
        return value.item()
    return value


def instance_of(cls: type[T], expected: str) -> Callable[[object], T]:
    """A converter that lets the instances of `cls` through, and nothing else."""

    def convert(value: object) -> T:
        if not isinstance(value, cls):
            raise mismatch(expected, value)
        return value

    return convert


def as_sequence(values: object) -> Iterable[object]:
    """Accepts any iterable that has an order and is not text."""
    if type(values) is list or type(values) is tuple:
        return values
    is_unfit = isinstance(values, str | bytes | Mapping | Set)
    if is_unfit or not isinstance(values, Iterable):
        raise mismatch("a sequence", values)
    return values


class MemberRow(NamedTuple):
    """Describes one item of a member.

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
    """Returns a key by which 1, 1.0 and True differ, and NaN is itself."""
    if isinstance(number, float):
        return _bits64(number)
    if isinstance(number, complex):
        return _bits64(number.real), _bits64(number.imag)
    return type(number), number


_BOOL = MemberRow("bool", as_bool, parse_bool)
_INT = MemberRow("int", as_int, parse_int)
_UINT = MemberRow("int", as_uint, parse_int)
_FLOAT = MemberRow("float", as_float, parse_float, _bits32)
_DOUBLE = MemberRow("float", as_double, parse_float, _bits64)
_STR = MemberRow("str", instance_of(str, "a str"))
_SIZE = _INT._replace(computable=True)
_SCALAR = MemberRow("complex", as_number, parse_number, _number_key, computable=True)
_BYTES = MemberRow("bytes", instance_of(bytes, "bytes"), parse_bytes)
_ELEM_KIND = MemberRow("ElemKind", instance_of(ElemKind, "an ElemKind"), ElemKind)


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
