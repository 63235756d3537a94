"""The member types: what each accepts, and when two values are the same."""

from __future__ import annotations

import numbers
import operator
import struct
from collections.abc import Callable, Iterable, Mapping, Set
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from ._elem_kind import ElemKind
from ._payload import Payload, as_payload
from ._types import Type

_FLOAT32_LIMIT = 3.4028235677973366e38  # the least magnitude that rounds to infinity
_INFINITY = float("inf")
_bits32 = struct.Struct("<f").pack
_bits64 = struct.Struct("<d").pack


def _itself(value: Any) -> Any:
    return value


class MemberType(NamedTuple):
    """`convert` gives the stored form or raises; equal values have an equal `key`."""

    convert: Callable[[Any], Any]
    key: Callable[[Any], Any] = _itself


class Computed(NamedTuple):
    """Stands, inside a member, for the node's nth operand after its inputs."""

    position: int


def mismatch(expected: str, value: object) -> TypeError:
    import reprlib

    return TypeError(f"expected {expected}, not {reprlib.repr(value)}")


def _is_bool(value: object) -> bool:
    return type(value).__name__ in ("bool", "bool_")  # numpy's as well


def _bool(value: Any) -> bool:
    if not _is_bool(value):
        raise mismatch("a bool", value)
    return bool(value)


def _int(value: Any) -> int:
    if type(value) is not int:
        if not isinstance(value, numbers.Integral) or _is_bool(value):
            raise mismatch("an int", value)
        value = operator.index(value)
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{value} does not fit in a signed 64-bit integer")
    return value  # type: ignore[no-any-return]


def _uint(value: Any) -> int:
    number = _int(value)
    if number < 0:
        raise ValueError(f"expected an int from 0 up, not {number}")
    return number


def _double(value: Any) -> float:
    if type(value) is float:
        return value
    if not isinstance(value, numbers.Real) or _is_bool(value):
        raise mismatch("a float", value)
    return float(value)


def _float(value: Any) -> float:
    number = value if type(value) is float else _double(value)
    if not -_FLOAT32_LIMIT < number < _FLOAT32_LIMIT and abs(number) < _INFINITY:
        raise ValueError(f"{number} does not fit in a 32-bit float")
    return number


def shortest_float32(value: float) -> float:
    """The shortest decimal that has the same 32 bits as `value`."""
    import numpy

    return float(str(numpy.float32(value)))


def _instance_of(cls: type, expected: str) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if not isinstance(value, cls):
            raise mismatch(expected, value)
        return value

    return convert


def _tensor(value: Any) -> Payload:
    if not isinstance(value, Payload) and not hasattr(value, "__array__"):
        raise mismatch("an array", value)
    return as_payload(value)


def _function(value: Any) -> Any:
    from ._function import Function

    return _instance_of(Function, "a Function")(value)


def _function_key(function: Any) -> object:
    from ._equality import body_key

    return body_key(function)


def _or_computed(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def convert_or_keep(value: Any) -> Any:
        if isinstance(value, numbers.Number) or _is_bool(value):
            return convert(value)
        from ._value import as_value

        return as_value(value)

    return convert_or_keep


def _scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def plain_key(value: Any) -> Any:
    """A key for untyped data, in which 1, 1.0 and True differ and NaN is itself."""
    if isinstance(value, float):
        return _bits64(value)
    if isinstance(value, complex):
        return complex, _bits64(value.real), _bits64(value.imag)
    if isinstance(value, Payload):
        return value.key()
    if isinstance(value, Mapping):
        return tuple((key, plain_key(value[key])) for key in sorted(value))
    if isinstance(value, list | tuple):
        return type(value), tuple(map(plain_key, value))
    if hasattr(value, "_owner"):
        return _function_key(value)
    return type(value), value


def as_sequence(values: Any) -> Iterable[Any]:
    """`values`, unless it is text, has no order, or cannot be iterated."""
    if type(values) not in (list, tuple) and (
        isinstance(values, str | bytes | Mapping | Set)
        or not isinstance(values, Iterable)
    ):
        raise mismatch("a sequence", values)
    return values  # type: ignore[no-any-return]


def _list_of(item: MemberType) -> MemberType:
    return MemberType(
        lambda values: tuple(map(item.convert, as_sequence(values))),
        _itself if item.key is _itself else lambda values: tuple(map(item.key, values)),
    )


MEMBER_TYPES = {
    "bool": MemberType(_bool),
    "int": MemberType(_int),
    "uint": MemberType(_uint),
    "float": MemberType(_float, _bits32),
    "double": MemberType(_double, _bits64),
    "str": MemberType(_instance_of(str, "a str")),
    "bytes": MemberType(_instance_of(bytes, "bytes")),
    "type": MemberType(_instance_of(Type, "a Type")),
    "elem_kind": MemberType(_instance_of(ElemKind, "an ElemKind")),
    "tensor": MemberType(_tensor, Payload.key),
    "sparse_tensor": MemberType(_tensor, Payload.key),
    "function": MemberType(_function, _function_key),
    "size": MemberType(_or_computed(_int)),
    "scalar": MemberType(_or_computed(_scalar), plain_key),
}
MEMBER_TYPES |= {
    f"{name}s": _list_of(MEMBER_TYPES[name])
    for name in ("bool", "int", "uint", "float", "double", "str", "size", "scalar")
}
COMPUTABLE = frozenset({"size", "sizes", "scalar", "scalars"})


def resolve(path: str) -> Any:
    """The object at a dotted path; a bare name is a builtin."""
    import pkgutil

    return pkgutil.resolve_name(path if "." in path else f"builtins.{path}")


class UserType:
    """A member type from a dialect's `types`. Its code is imported at first use."""

    def __init__(self, name: str, python: str, **functions: str) -> None:
        self.name = name
        self._python = python
        self._paths = functions

    @cached_property
    def python(self) -> Any:
        return resolve(self._python)

    @cached_property
    def functions(self) -> dict[str, Callable[..., Any]]:
        """Those of `equal`, `hash`, `encode` and `decode` that are defined."""
        return {role: resolve(path) for role, path in self._paths.items()}

    def convert(self, value: Any) -> Any:
        if isinstance(self.python, type) and not isinstance(value, self.python):
            raise mismatch(f"a {self._python}", value)
        return value


class _UserKey:
    def __init__(self, type: UserType, value: Any) -> None:
        self.functions = type.functions
        self.value = value

    def __eq__(self, other: object) -> bool:
        equal: Callable[..., object] = self.functions.get("equal", operator.eq)
        return isinstance(other, _UserKey) and bool(equal(self.value, other.value))

    def __hash__(self) -> int:
        # Python's own hash could tell apart what `equal` does not, or not exist.
        return (
            hash(self.functions["hash"](self.value)) if "hash" in self.functions else 0
        )


def member_type(declared: str | type[Enum] | UserType) -> MemberType:
    if isinstance(declared, str):
        return MEMBER_TYPES[declared]
    if isinstance(declared, UserType):
        return MemberType(declared.convert, lambda value: _UserKey(declared, value))
    return MemberType(_instance_of(declared, f"a case of {declared.__name__}"))
