"""Gives an instance's dims names in the place of their sizes."""

from __future__ import annotations

from itertools import count

from ._instances import Instance, labelled

_LETTERS = "nmkpqrstuvw"


def _name(number: int) -> str:
    return _LETTERS[number] if number < len(_LETTERS) else f"d{number}"


def each_dim_named(instance: Instance) -> Instance:
    """No two dims have one name."""
    numbers = count()
    return labelled(instance, lambda axis, size: _name(next(numbers)))


def each_size_named(instance: Instance) -> Instance:
    """Dims of one size have one name."""
    names: dict[int, str] = {}
    return labelled(instance, lambda _, size: names.setdefault(size, _name(len(names))))
