"""The member types, as the generator knows them: one row for each."""

from __future__ import annotations

import math
import numbers
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from ._vocabulary import ELEM_KINDS

BOOLS = {
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
}


def parse_bool(text: str) -> bool:
    if text.lower() not in BOOLS:
        raise ValueError
    return BOOLS[text.lower()]


def parse_int(text: str) -> int:
    return int(text, 0 if re.match(r"[-+]?0[xob]", text) else 10)


def _parse_float(text: str) -> float:
    number = float(re.sub(r"^([-+]?)\.(?=inf|nan)", r"\1", text.lower()))
    if math.isinf(number) and "inf" not in text.lower():
        raise ValueError
    return number


def _parse_scalar(text: str) -> bool | int | float:
    for parse in (parse_bool, parse_int):
        try:
            return parse(text)
        except ValueError:
            continue
    return _parse_float(text)


def _exactly(*classes: type) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        for cls in classes:
            if isinstance(value, cls):
                return cls(value)
        raise ValueError

    return check


def _int_from(least: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise ValueError
        if not least <= int(value) < 2**63:
            raise ValueError
        return int(value)

    return check


def _double(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError
    return float(value)


def _float(value: Any) -> float:
    struct.pack("<f", _double(value))  # overflows if 32 bits cannot hold it
    return float(value)


def _elem_kind(value: Any) -> str:
    name = getattr(value, "value", value)
    if name not in ELEM_KINDS:
        raise ValueError
    return str(name)


class Row(NamedTuple):
    """`reads_as` and `accepts` are annotations. A type without `check` has no default.

    `parse` turns YAML text into a value, and `check` accepts a value or raises.
    """

    reads_as: str
    accepts: str
    parse: Callable[[str], Any] = str
    check: Callable[[Any], Any] | None = None
    is_list: bool = False


ROWS = {
    "bool": Row("bool", "bool", parse_bool, _exactly(bool)),
    "int": Row("int", "int", parse_int, _int_from(-(2**63))),
    "uint": Row("int", "int", parse_int, _int_from(0)),
    "float": Row("float", "float", _parse_float, _float),
    "double": Row("float", "float", _parse_float, _double),
    "str": Row("str", "str", str, _exactly(str)),
    "size": Row("int | NodeValue", "int | Operand", parse_int, _int_from(-(2**63))),
    "scalar": Row(
        "complex | NodeValue",
        "complex | Operand",
        _parse_scalar,
        _exactly(bool, int, float),
    ),
}
ROWS |= {
    f"{name}s": row._replace(
        reads_as=f"tuple[{row.reads_as}, ...]",
        accepts=f"Sequence[{row.accepts}]",
        is_list=True,
    )
    for name, row in ROWS.items()
}
ROWS |= {
    "bytes": Row(
        "bytes", "bytes", lambda t: t.encode(errors="surrogateescape"), _exactly(bytes)
    ),
    "elem_kind": Row("ElemKind", "ElemKind", str, _elem_kind),
    "type": Row("Type", "Type"),
    "tensor": Row("Array", "Array"),
    "sparse_tensor": Row("Array", "Array"),
    "function": Row("Function", "Function"),
}
