"""What a member accepts, and when two of its values are the same."""

from __future__ import annotations

import numbers
import operator
import pkgutil
import struct
from collections.abc import Callable, Hashable, Mapping
from enum import Enum
from functools import cache, cached_property
from typing import Any, NamedTuple

from ..._spec import MEMBER_ROWS, as_sequence, instance_of, is_bool, mismatch
from .._typesystem._payload import Payload, as_payload
from .._typesystem._types import Type

Convert = Callable[[object], object]

_bits64 = struct.Struct("<d").pack


def _itself(value: Hashable) -> Hashable:
    return value


class MemberCodec(NamedTuple):
    """`convert` gives the stored form or raises; equal values have an equal `key`."""

    convert: Convert
    key: Callable[[Any], Hashable] = _itself


class Computed(NamedTuple):
    """Stands, inside a member, for the node's nth operand after its inputs."""

    position: int


class Body:
    """What a member needs of a Function, which is defined in terms of members."""

    __slots__ = ()

    def _structure(self) -> Hashable:
        """Equal for bodies that differ only in their names."""
        raise NotImplementedError


class Source:
    """What a member needs of a value or a node: it may stand for a number."""

    __slots__ = ()

    def _as_value(self) -> Source:
        """The value that this stands for. Raises TypeError if there is none."""
        raise NotImplementedError


def shortest_float32(value: float) -> float:
    """The shortest decimal that has the same 32 bits as `value`."""
    import numpy

    return float(str(numpy.float32(value)))


def plain_key(value: object) -> Hashable:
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
    if isinstance(value, Body):
        return value._structure()
    return type(value), value


def _tensor(value: object) -> Payload:
    if not isinstance(value, Payload) and not hasattr(value, "__array__"):
        raise mismatch("an array", value)
    return as_payload(value)


# The classes of the runtime that a row of the table may name as its item.
_OWN_CLASSES = {
    "Type": MemberCodec(instance_of(Type, "a Type")),
    "Array": MemberCodec(_tensor, Payload.key),
    "Function": MemberCodec(instance_of(Body, "a Function"), plain_key),
}
COMPUTABLE = frozenset(name for name, row in MEMBER_ROWS.items() if row.computable)


def _or_computed(convert: Convert) -> Convert:
    def convert_or_keep(value: object) -> object:
        if isinstance(value, numbers.Number) or is_bool(value):
            return convert(value)
        if not isinstance(value, Source):
            raise mismatch("a NodeValue or a node with one result", value)
        return value._as_value()

    return convert_or_keep


def _list_of(item: MemberCodec) -> MemberCodec:
    def convert(values: object) -> object:
        return tuple(map(item.convert, as_sequence(values)))

    if item.key is _itself:
        return MemberCodec(convert)
    return MemberCodec(convert, lambda values: tuple(map(item.key, values)))


@cache
def _built_in(name: str) -> MemberCodec:
    row = MEMBER_ROWS[name]
    if row.convert is None:
        codec = _OWN_CLASSES[row.item]
    else:
        codec = MemberCodec(row.convert, row.key or _itself)
    if row.computable:
        codec = codec._replace(convert=_or_computed(codec.convert))
    if row.is_list:
        return _list_of(codec)
    return codec


def resolve(path: str) -> Any:
    """The object at a dotted path; a bare name is a builtin."""
    if "." not in path:
        path = f"builtins.{path}"
    return pkgutil.resolve_name(path)


class UserType:
    """A member type from a dialect's `types`. Its code is imported at first use."""

    def __init__(self, name: str, python: str, **functions: str) -> None:
        self.name = name
        self._python = python
        self._paths = functions

    @cached_property
    def python(self) -> object:
        """The class of the values."""
        found: object = resolve(self._python)
        return found

    @cached_property
    def functions(self) -> dict[str, Callable[..., Any]]:
        """The type's `equal`, `hash`, `encode` and `decode` functions, where it has them."""
        return {role: resolve(path) for role, path in self._paths.items()}

    def convert(self, value: object) -> object:
        """Returns `value` as a member stores it. Raises TypeError for another class."""
        if isinstance(self.python, type) and not isinstance(value, self.python):
            raise mismatch(f"a {self._python}", value)
        return value


class _UserKey:
    def __init__(self, type: UserType, value: object) -> None:
        self.functions = type.functions
        self.value = value

    def __eq__(self, other: object) -> bool:
        equal: Callable[..., object] = self.functions.get("equal", operator.eq)
        return isinstance(other, _UserKey) and bool(equal(self.value, other.value))

    def __hash__(self) -> int:
        # Python's own hash could tell apart what `equal` does not, or not exist.
        if "hash" not in self.functions:
            return 0
        return hash(self.functions["hash"](self.value))


def member_codec(declared: str | type[Enum] | UserType) -> MemberCodec:
    """For a member type's name, an enum class or a user's type."""
    if isinstance(declared, str):
        return _built_in(declared)
    if isinstance(declared, UserType):
        return MemberCodec(declared.convert, lambda value: _UserKey(declared, value))
    return MemberCodec(instance_of(declared, f"a case of {declared.__name__}"))
