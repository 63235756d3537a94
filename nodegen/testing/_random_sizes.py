"""Draws sizes for the names in a node's shapes, so that its operands fit each other."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from math import prod
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

from .._collections import split_runs
from ..defs._internal import Expression, ShapeItem
from ..graph import InputDef
from ._random_values import Pool, Shape
from ._subjects import Step

_USUAL_ELEMENTS, _MOST_ELEMENTS = 600, 2**20
_REDRAWS = 8
_RUN_LENGTHS = (0, 1, 1, 1, 2, 2, 3)


class _StandIn:
    """Stands for the node in a shape's expressions, before there is one."""

    def __init__(self, cls: type, names: Mapping[str, object]) -> None:
        self.__cls, self.__names = cls, names

    def _dim(self, name: str) -> object:
        return self.__names.get(name)

    def __getattr__(self, name: str) -> object:
        if name in self.__names:
            return self.__names[name]
        found = getattr(self.__cls, name)
        if isinstance(found, property) and found.fget is not None:
            return found.fget(self)
        return MethodType(found, self) if isinstance(found, FunctionType) else found


class Sizes:
    """The sizes of one node's names. `names` has its members and inputs too, once drawn."""

    def __init__(self, pool: Pool, step: Step) -> None:
        self.pool, self.step = pool, step
        self.names: dict[str, Any] = {}
        self._drawn: set[str] = set()

    def _shape(self, field: InputDef) -> Sequence[ShapeItem]:
        return self.step.shapes.get(field.python_name, ())

    def bind(self, field: InputDef, dims: Sequence[object]) -> None:
        """Takes the sizes of an operand that is settled."""
        self.names[field.python_name] = SimpleNamespace(
            dims=tuple(dims), type=SimpleNamespace(dims=tuple(dims), rank=len(dims))
        )
        shape = self._shape(field)
        parts = split_runs(dims, [item.is_many for item in shape]) or ()
        for item, part in zip(shape, parts, strict=False):
            if isinstance(item.size, str) and all(type(size) is int for size in part):
                self.names.setdefault(item.size, part if item.is_many else part[0])

    def _new(self, item: ShapeItem) -> Shape:
        count = self.pool.pick(_RUN_LENGTHS) if item.is_many else 1
        return tuple(self.pool.new_size() for _ in range(count))

    def _computed(self, field: InputDef, place: int, item: ShapeItem) -> Shape | None:
        """Evaluates an expression. Where it fails or allows any size, this gives None."""
        node = _StandIn(self.step.definition.node_class, self.names)
        try:
            size = getattr(node, f"_size_{place}_of_{field.python_name}")()
            sizes = tuple(map(int, size if item.is_many else [size]))
        # It may read what is not drawn yet. `verify` reports any fault of its own.
        except Exception:
            return None
        return sizes if min(sizes, default=0) >= 0 else None

    def _part(self, field: InputDef, place: int, new: dict[str, Any]) -> Shape:
        item = self._shape(field)[place]
        if isinstance(item.size, int):
            return (item.size,)
        if isinstance(item.size, Expression):
            sizes = self._computed(field, place, item)
            return self._new(item) if sizes is None else sizes
        if item.size is None:
            return self._new(item)
        if item.size not in self.names and item.size not in new:
            sizes = self._new(item)
            new[item.size] = sizes if item.is_many else sizes[0]
        size = (self.names | new)[item.size]
        return size if item.is_many else (size,)

    def draw(self, field: InputDef) -> Shape | None:
        """Draws a shape that fits the field, and sizes for its names that have none.

        Returns None if the field has no `shape`, or if it would be far too large.
        """
        if field.python_name not in self.step.shapes:
            return None
        for _ in range(_REDRAWS):
            new: dict[str, Any] = {}
            places = range(len(self._shape(field)))
            shape = sum((self._part(field, place, new) for place in places), ())
            if prod(shape) <= _USUAL_ELEMENTS:
                break
        self.names |= new
        self._drawn.update(new)
        return shape if prod(shape) <= _MOST_ELEMENTS else None

    def make_divisible(self, members: Collection[str]) -> None:
        """Turns each name that the definition divides into a multiple of its divisor.

        Of the node's members, only `members` may change. Sometimes nothing does, since a
        remainder may be allowed.
        """
        if self.pool.chance(0.2):
            return
        # One name's new size may be the next one's divisor.
        for name, divisor in self.step.divisions * 2:
            size, by = self.names.get(name), self.names.get(str(divisor), divisor)
            is_free = name in self._drawn or name in members
            if is_free and type(size) is type(by) is int and by > 0 and size % by:
                self.names[name] = by * self.pool.pick((1, 2, 2, 3))
