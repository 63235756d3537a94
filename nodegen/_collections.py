"""Small helpers on tuples and sets of names, which know nothing of graphs."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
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


def split_runs(
    whole: Sequence[T], is_many: Sequence[bool]
) -> list[tuple[T, ...]] | None:
    """Cuts `whole` into one item for each flag. The flag that is set takes what is left.

    Returns None if there are too few items, or too many.
    """
    spare = len(whole) - len(is_many)
    if spare and (spare < -1 or not any(is_many)):
        return None
    runs, start = [], 0
    for takes_rest in is_many:
        end = start + 1 + (spare if takes_rest else 0)
        runs.append(tuple(whole[start:end]))
        start = end
    return runs


def unique_name(base: str, taken: Container[str], counters: dict[str, int]) -> str:
    """Returns `base`, or `base_N` if it is taken. `counters` remembers N, to stay linear."""
    if base not in taken:
        return base
    number = counters.get(base, 0) + 1
    while (name := f"{base}_{number}") in taken:
        number += 1
    counters[base] = number
    return name
