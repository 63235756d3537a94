"""The node for operators that no dialect defines."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from . import _layout
from ._definition import InputDef, MemberDef, NodeDef, ResultDef
from ._function import Function
from ._members import plain_key
from ._node import Node, Operand
from ._payload import Payload, as_payload
from ._storage import CoreKind
from ._types import Type
from ._value import NodeValue


class OpaqueNode(Node):
    """Carries an operator whole. It is assumed to have side effects.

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
        self._attributes = {
            key: as_payload(value) if hasattr(value, "__array__") else value
            for key, value in (attributes or {}).items()
        }
        bodies = [
            item
            for value in self._attributes.values()
            for item in (value if isinstance(value, list | tuple) else (value,))
            if isinstance(item, Function)
        ]
        if bodies:
            _layout.adopt_bodies(self, bodies)

    @property
    def op(self) -> str:
        return self._members[0]  # type: ignore[no-any-return]

    @property
    def domain(self) -> str:
        return self._members[1]  # type: ignore[no-any-return]

    @property
    def attributes(self) -> Mapping[str, Any]:
        return MappingProxyType(
            {
                key: value.array if isinstance(value, Payload) else value
                for key, value in self._attributes.items()
            }
        )

    def is_overwritten_input(self, index: int) -> bool:
        return index in self._overwrites

    def _written_inputs(self) -> Sequence[NodeValue]:
        return [self._inputs[index] for index in sorted(self._overwrites)]

    def _aliased_inputs(self, index: int) -> Sequence[NodeValue | None]:
        return [self._inputs[position] for position in sorted(self._aliases)]

    def _own_key(self) -> object:
        return plain_key(self._attributes), self._overwrites, self._aliases

    def _swap_bodies(self, copies: Mapping[Function, Function]) -> None:
        def swap(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(swap, value))
            return copies[value] if isinstance(value, Function) else value

        self._attributes = {key: swap(value) for key, value in self._attributes.items()}

    @property
    def _label(self) -> str:
        return f"{self.op} '{self._name}'"
