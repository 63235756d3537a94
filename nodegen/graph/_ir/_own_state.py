"""The state that a hand-written node class adds to that of Node."""

from __future__ import annotations

import copyreg
from functools import cache

from ._node import Node


def all_slots(cls: type) -> list[str]:
    """Those of `cls` and of its bases, by the names that they are stored under."""
    slots: list[str] = copyreg._slotnames(cls)  # type: ignore[attr-defined]
    return slots


@cache
def _own_slots(cls: type) -> tuple[str, ...]:
    return tuple(slot for slot in all_slots(cls) if slot not in all_slots(Node))


def own_state(node: Node) -> dict[str, object]:
    """The node's further attributes, by name."""
    cls: type = type(node)
    slots = (slot for slot in _own_slots(cls) if hasattr(node, slot))
    return {slot: getattr(node, slot) for slot in slots} | getattr(node, "__dict__", {})
