"""Small helpers on tuples and sets of names, which know nothing of graphs."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def items(content: T | tuple[T, ...]) -> tuple[T, ...]:
    """Returns a field's content as a tuple, whether that is one thing or several."""
    if type(content) is tuple:
        return content
    return (content,)  # type: ignore[return-value]


def map_items(
    content: T | tuple[T, ...], change: Callable[[T], U]
) -> U | tuple[U, ...]:
    """Returns a field's content, with `change` applied to each item."""
    changed = tuple(map(change, items(content)))
    if type(content) is tuple:
        return changed
    return changed[0]


def unique_name(base: str, taken: Container[str], counters: dict[str, int]) -> str:
    """Returns `base`, or `base_N` if it is taken. `counters` remembers N, to stay linear."""
    if base not in taken:
        return base
    number = counters.get(base, 0) + 1
    while (name := f"{base}_{number}") in taken:
        number += 1
    counters[base] = number
    return name
