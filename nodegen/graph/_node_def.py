"""The rows of a def table: a node's fields, and what each member accepts."""

from __future__ import annotations

import dataclasses
import numbers
import operator
import pkgutil
import struct
from collections.abc import Callable, Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .._spec import (
    MEMBER_ROWS,
    NO_ANNOTATIONS,
    Annotations,
    ElemKind,
    Flags,
    as_sequence,
    instance_of,
    is_bool,
    mismatch,
)
from ._typesystem._payload import Payload, as_payload
from ._typesystem._types import Type

if TYPE_CHECKING:
    from ._dialect import Dialect
    from ._ir._node import Node

Convert = Callable[[object], object]

_bits64 = struct.Struct("<d").pack


def _itself(value: Hashable) -> Hashable:
    return value


class MemberCodec(NamedTuple):
    """How a member is stored: `convert` checks a value, and equal values have an equal `key`."""

    convert: Convert
    key: Callable[[Any], Hashable] = _itself


class Computed(NamedTuple):
    """Stands, inside a member, for the node's nth operand after its inputs."""

    position: int


class Body:
    """The base of Function, which members need before that class can be defined."""

    __slots__ = ()

    def _structure(self) -> Hashable:
        """Returns a key that is equal for bodies which differ only in their names."""
        raise NotImplementedError


class Source:
    """The base of values and nodes, which may stand for a number in a member."""

    __slots__ = ()

    def _as_value(self) -> Source:
        """The value that this stands for. Raises TypeError if there is none."""
        raise NotImplementedError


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

    # The types whose classes have been imported.
    of_class: ClassVar[dict[object, UserType]] = {}

    def __init__(self, name: str, python: str, **functions: str) -> None:
        self.name = name
        self._python = python
        self._paths = functions

    @cached_property
    def python(self) -> object:
        """The class of the values."""
        found: object = resolve(self._python)
        self.of_class[found] = self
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
    """Returns the codec for a member type's name, an enum class or a user's type."""
    if isinstance(declared, str):
        return _built_in(declared)
    if isinstance(declared, UserType):
        return MemberCodec(declared.convert, lambda value: _UserKey(declared, value))
    return MemberCodec(instance_of(declared, f"a case of {declared.__name__}"))


@dataclass(eq=False)
class _Versioned:
    name: str
    _: KW_ONLY
    since: int | None = None
    until: int | None = None
    annotations: Mapping[str, Any] = NO_ANNOTATIONS

    def __post_init__(self) -> None:
        if self.annotations is not NO_ANNOTATIONS:
            self.annotations = Annotations(self.annotations)

    def exists_at(self, version: int) -> bool:
        """Whether this exists in the given version of its domain."""
        if self.since is not None and version < self.since:
            return False
        return self.until is None or version < self.until


@dataclass(eq=False)
class FieldDef(_Versioned):
    """The base of inputs, members and results. `name` is the name on the wire."""

    python_name: str
    _: KW_ONLY
    optional: bool = False

    @cached_property
    def may_be_none(self) -> bool:
        """Whether the field is optional, or missing from some version of its node."""
        return self.optional or self.since is not None or self.until is not None

    def is_set(self, value: object) -> bool:
        """Whether `value` would be lost in a version that lacks the field."""
        return bool(value)


@dataclass(eq=False, kw_only=True)
class ValueDef(FieldDef):
    """An input or a result."""

    variadic: bool = False
    type_var: str | None = None


@cache
def _elem_kinds(kinds: str | tuple[ElemKind, ...]) -> tuple[ElemKind, ...]:
    if isinstance(kinds, str):
        return tuple(map(ElemKind, kinds.split()))
    return tuple(map(ElemKind, kinds))


@dataclass(eq=False, kw_only=True)
class InputDef(ValueDef):
    """The definition of one input field of a node.

    `elem_kinds` may be given as names in one string. If it is empty, any kind is
    allowed. `shape` has a number or the text of each item, or is None if any will do.
    """

    elem_kinds: Any = ()
    shape: tuple[int | str, ...] | None = None
    overwritten: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.elem_kinds = _elem_kinds(self.elem_kinds)


@dataclass(eq=False, kw_only=True)
class ResultDef(ValueDef):
    """The definition of one result field of a node.

    `aliases` is the index of the input field whose memory the result may share.
    """

    aliases: int | None = None
    needs_type: bool = False

    @property
    def keyword(self) -> str:
        """The constructor's keyword for this result's type."""
        suffix = "_types" if self.variadic else "_type"
        return self.python_name.rstrip("_") + suffix


@dataclass(eq=False)
class MemberDef(FieldDef):
    """The definition of a member: a setting of a node, which ONNX calls an attribute.

    `type` is the name of a member type, an enum class or a user's type.
    """

    type: Any
    _: KW_ONLY
    default: Any = None
    setter: bool = False
    by_number: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.convert, self._key = member_codec(self.type)

    @cached_property
    def may_be_none(self) -> bool:
        """Whether the member can be None.

        It can if it is optional, or if it has no default and some version of the node
        lacks it.
        """
        is_versioned = self.since is not None or self.until is not None
        return self.optional or (is_versioned and self.default is None)

    @property
    def is_enum(self) -> bool:
        """Whether `type` is an enum class."""
        return not isinstance(self.type, str | UserType)

    def is_set(self, value: object) -> bool:
        """Whether `value` is not the default."""
        return self.key(value) != self.key(self.default)

    def key(self, value: object) -> Hashable:
        """Returns a key that is equal for values which this member treats as the same."""
        if value is None:
            return None
        return self._key(value)


@dataclass(eq=False, kw_only=True, repr=False)
class NodeDef(_Versioned, Flags[bool]):
    """The definition of one kind of node."""

    kind: Any = None
    dialect: Dialect | None = None
    class_name: str = ""
    op: str = ""
    domain: str | None = None
    inputs: tuple[InputDef, ...] = ()
    members: tuple[MemberDef, ...] = ()
    results: tuple[ResultDef, ...] = ()
    serialize: bool = True
    role: str | None = None
    grad_of: str | None = None
    expands: bool = False
    has_derivative: bool = False
    has_reference: bool = False
    # The dotted paths of its `numpy` and `torch` kernels.
    kernels: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.class_name = self.class_name or f"{self.name}Node"
        if self.dialect is None:
            self.op = self.op or self.name
        else:
            self._join(self.dialect)
        self.has_variadic_inputs = any(field.variadic for field in self.inputs)
        self.has_variadic_results = any(field.variadic for field in self.results)
        self.overwrites = any(field.overwritten for field in self.inputs)
        self.has_views = any(field.aliases is not None for field in self.results)
        fields: tuple[FieldDef, ...] = (*self.inputs, *self.members, *self.results)
        self.versioned_fields = [f for f in fields if f.since or f.until]
        self.is_versioned = bool(self.since or self.until or self.versioned_fields)
        self.computable = any(member.type in COMPUTABLE for member in self.members)

    def _join(self, dialect: Dialect) -> None:
        self.op = self.op or dialect.op_prefix + self.name
        if self.domain is None:
            self.domain = dialect.domain
        # With a history, each version has classes of its own.
        if self.domain == dialect.domain and dialect.history:
            self.since = max(self.since or 1, dialect.version)
        if self.domain == dialect.domain and dialect.is_frozen:
            self.until = min(self.until or 2**31, dialect.version + 1)
        dialect.node_defs[self.kind] = self

    def __repr__(self) -> str:
        if self.dialect is None:
            return f"<NodeDef {self.name}>"
        return f"<NodeDef {self.dialect.name}.{self.name}>"

    @cached_property
    def node_class(self) -> type[Node]:
        """The class of this kind of node. Reading this imports its module."""
        # A class without a dialect sets this attribute when it is made.
        assert self.dialect is not None
        cls: type[Node] = getattr(import_module(self.dialect.package), self.class_name)
        return cls


class DeclaredDef(NodeDef):
    """The entry for a hand-written node class, whose own definition has the fields."""

    def __init__(self, name: str, path: str, *, kind: Enum, dialect: Dialect) -> None:
        self.name, self.kind, self.dialect, self._path = name, kind, dialect, path
        self.op, self.domain = dialect.op_prefix + name, dialect.domain
        self.serialize = False
        dialect.node_defs[kind] = self

    @cached_property
    def node_class(self) -> type[Node]:
        """The hand-written class. Reading this imports its module."""
        cls: type[Node] = resolve(self._path)
        return cls

    def __getattribute__(self, name: str) -> object:
        own = object.__getattribute__
        is_own = name.startswith("_") or name in own(self, "__dict__")
        if is_own or name == "node_class":
            return own(self, name)
        return getattr(self.node_class.definition, name)
