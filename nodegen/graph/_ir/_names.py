"""Unique names, chosen the same way on every run."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from ._node import Node

N = TypeVar("N", bound="Node")


def unique_name(base: str, taken: Container[str], counters: dict[str, int]) -> str:
    """`base`, or `base_N` if it is taken. `counters` remembers N, to stay linear."""
    if base not in taken:
        return base
    number = counters.get(base, 0) + 1
    while (name := f"{base}_{number}") in taken:
        number += 1
    counters[base] = number
    return name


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
        """As `enter`, for a node that is in the table."""
        del self.by_name[node._name]
        node._name = name
        self.enter(node)
