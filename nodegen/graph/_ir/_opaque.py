"""Operators and attributes that a file has, but no definition describes."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from .._node_def import InputDef, MemberDef, NodeDef, ResultDef, plain_key
from .._typesystem._payload import Payload, as_payload
from .._typesystem._types import Type
from ._bodies import set_bodies
from ._function import Function
from ._node import Node, Operand
from ._storage import CoreKind
from ._value import NodeValue


def _stored(value: object) -> object:
    if hasattr(value, "__array__"):
        return as_payload(value)
    return value


def _as_given(value: object) -> object:
    if isinstance(value, Payload):
        return value.array
    return value


def _bodies_in(value: object) -> list[Function]:
    candidates = value if isinstance(value, list | tuple) else [value]
    return [item for item in candidates if isinstance(item, Function)]


class OpaqueNode(Node):
    """A node for an operator that no dialect defines. It is assumed to have side effects.

    `overwrites` lists the inputs that it writes to, and `aliases` those whose memory
    its results may share.
    """

    __slots__ = ("_aliases", "_attributes", "_overwrites")

    definition = NodeDef(
        "Opaque",
        kind=CoreKind.OPAQUE,
        inputs=(InputDef("Inputs", "inputs", variadic=True, optional=True),),
        members=(MemberDef("Op", "op", "str"), MemberDef("Domain", "domain", "str")),
        results=(ResultDef("Results", "results", variadic=True, optional=True),),
        side_effects=True,
    )

    def __init__(
        self,
        op: str,
        inputs: Sequence[Operand | None] = (),
        *,
        domain: str = "",
        attributes: Mapping[str, Any] | None = None,
        result_types: Sequence[Type | None] = (),
        overwrites: Collection[int] = (),
        aliases: Collection[int] = (),
        name: str = "",
    ) -> None:
        super().__init__((inputs,), (op, domain), (result_types,), name=name)
        self._overwrites = frozenset(overwrites)
        self._aliases = frozenset(aliases)
        self._attributes = {k: _stored(v) for k, v in (attributes or {}).items()}
        bodies = [b for value in self._attributes.values() for b in _bodies_in(value)]
        if bodies:
            set_bodies(self, bodies)

    @property
    def op(self) -> str:
        """The operator's name in its file."""
        return str(self._members[0])

    @property
    def domain(self) -> str:
        """The operator's domain in its file."""
        return str(self._members[1])

    @property
    def attributes(self) -> Mapping[str, Any]:
        """The operator's attributes by name, read-only."""
        return MappingProxyType({k: _as_given(v) for k, v in self._attributes.items()})

    def is_overwritten_input(self, index: int) -> bool:
        """Whether the node writes to `inputs[index]`, as `overwrites` declared."""
        return index in self._overwrites

    def _written_inputs(self) -> Sequence[NodeValue]:
        written = (self._inputs[index] for index in sorted(self._overwrites))
        return list(filter(None, written))

    def _aliased_inputs(self, index: int) -> Sequence[NodeValue | None]:
        return [self._inputs[position] for position in sorted(self._aliases)]

    def _own_key(self) -> Hashable:
        return plain_key(self._attributes), self._overwrites, self._aliases

    def _swap_bodies(self, copies: Mapping[Function, Function]) -> None:
        def swap(value: object) -> object:
            if type(value) is list or type(value) is tuple:
                return type(value)(map(swap, value))
            if isinstance(value, Function):
                return copies[value]
            return value

        self._attributes = {key: swap(value) for key, value in self._attributes.items()}

    @property
    def _label(self) -> str:
        return f"{self.op} '{self._name}'"


class UndefinedAttribute(NamedTuple):
    """An attribute for which a node has no member. A note does not change what it computes."""

    name: str
    content: bytes
    is_note: bool


def undefined_attributes(node: Node) -> tuple[UndefinedAttribute, ...]:
    """A format lists them in the node's residue."""
    if node._extra is None:
        return ()
    return getattr(node._extra.residue, "undefined", ())


def unknown_meaning(node: Node) -> str | None:
    """The name of an attribute that may make `node` differ from its definition."""
    for attribute in undefined_attributes(node):
        if not attribute.is_note:
            return attribute.name
    return None
