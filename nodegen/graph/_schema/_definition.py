"""The rows of a def table: what is known of a node kind without an instance."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..._spec import NO_ANNOTATIONS, Annotations, ElemKind, Flags
from ._members import COMPUTABLE, UserType, member_codec, resolve

if TYPE_CHECKING:
    from .._ir._node import Node
    from ._dialect import Dialect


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
    """What inputs, members and results share. `name` is the name on the wire."""

    python_name: str
    _: KW_ONLY
    optional: bool = False

    @cached_property
    def may_be_none(self) -> bool:
        """Whether the field is optional, or missing from some version of its node."""
        return self.optional or self.since is not None or self.until is not None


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
    allowed.
    """

    elem_kinds: Any = ()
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
        self.is_versioned = any(
            item.since or item.until for item in (self, *self.members)
        )
        self.computable = any(member.type in COMPUTABLE for member in self.members)

    def _join(self, dialect: Dialect) -> None:
        self.op = self.op or dialect.op_prefix + self.name
        if self.domain is None:
            self.domain = dialect.domain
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
