"""Reads plain values from text, and checks those that a caller gives."""

from __future__ import annotations

import math
import numbers
import operator
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Set
from typing import TypeVar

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
    """Raises ValueError, as each parser does, for text that is no such value."""
    if text.lower() not in BOOLS:
        raise ValueError(text)
    return BOOLS[text.lower()]


def parse_int(text: str) -> int:
    """A leading zero does not make a number octal."""
    has_base = re.match(r"[-+]?0[xob]", text)
    return int(text, 0 if has_base else 10)


def parse_float(text: str) -> float:
    """YAML's `.inf` and `.nan` are read too."""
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
    """Bytes that are not UTF-8 stand in text as surrogate escapes."""
    return text.encode(errors="surrogateescape")


def mismatch(expected: str, value: object) -> TypeError:
    """The error for a value of the wrong type."""
    return TypeError(f"expected {expected}, not {reprlib.repr(value)}")


def is_bool(value: object) -> bool:
    """Whether `value` is Python's bool or numpy's."""
    return type(value).__name__ in ("bool", "bool_")


def as_bool(value: object) -> bool:
    """Raises TypeError or ValueError, as each converter does, for what does not fit."""
    if not is_bool(value):
        raise mismatch("a bool", value)
    return bool(value)


def as_int(value: object) -> int:
    """It must fit in a signed 64-bit integer."""
    if type(value) is not int:
        if not isinstance(value, numbers.Integral) or is_bool(value):
            raise mismatch("an int", value)
        value = operator.index(value)
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{value} does not fit in a signed 64-bit integer")
    return value


def as_uint(value: object) -> int:
    """As `as_int`, from 0 up."""
    number = as_int(value)
    if number < 0:
        raise ValueError(f"expected an int from 0 up, not {number}")
    return number


def as_double(value: object) -> float:
    """Any real number but a bool."""
    if type(value) is float:
        return value
    if not isinstance(value, numbers.Real) or is_bool(value):
        raise mismatch("a float", value)
    return float(value)


def as_float(value: object) -> float:
    """As `as_double`, if 32 bits can hold it. It is not rounded."""
    number = value if type(value) is float else as_double(value)
    if not -_FLOAT32_LIMIT < number < _FLOAT32_LIMIT and math.isfinite(number):
        raise ValueError(f"{number} does not fit in a 32-bit float")
    return number


def as_number(value: object) -> object:
    """Any number or bool. One of numpy's becomes Python's."""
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
    """`values`, unless it is text, has no order, or cannot be iterated."""
    if type(values) is list or type(values) is tuple:
        return values
    is_unfit = isinstance(values, str | bytes | Mapping | Set)
    if is_unfit or not isinstance(values, Iterable):
        raise mismatch("a sequence", values)
    return values
