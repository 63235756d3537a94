"""The linked list and the name table in which a function keeps its nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from ._node import Node


class Link:
    """A place in a ring. A node outside any has a marker for its `_next`."""

    __slots__ = ("_next", "_prev")

    _next: Link
    _prev: Link


class End(Link):
    """Closes the ring of a function's nodes."""

    __slots__ = ()

    def __init__(self) -> None:
        self._next = self._prev = self


class _Marker(Link):
    """A link that is false, so that a walk can skip erased nodes without a call in Python."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __bool__(self) -> bool:
        return False

    def __reduce__(self) -> str:
        return self._name


DETACHED = _Marker("DETACHED")  # not added to a function yet
ERASED = _Marker("ERASED")  # cannot be used again


N = TypeVar("N", bound="Node")


class NameTable(Generic[N]):
    """Nodes by their unique names."""

    __slots__ = ("by_name", "counters")

    def __init__(self) -> None:
        self.by_name: dict[str, N] = {}
        self.counters: dict[str, int] = {}

    def enter(self, node: N) -> None:
        """Appends a number to the node's name if that is taken."""
        by_name, base = self.by_name, node._name or node._default_name
        name = base
        while by_name.setdefault(name, node) is not node:
            number = self.counters[base] = self.counters.get(base, 0) + 1
            name = f"{base}_{number}"
        node._name = name

    def rename(self, node: N, name: str) -> None:
        """Renames a node that is in the table, with a number if the name is taken."""
        del self.by_name[node._name]
        node._name = name
        self.enter(node)
