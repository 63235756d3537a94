"""Describes a node's call by stand-ins, with a variable for each size that is open."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch.fx.node import Argument, map_aggregate

from ...graph import Constant, ElemKind, NodeValue, Placeholder
from ...graph._internal import (
    NAMELESS,
    Dim,
    NotKnown,
    NumberPayload,
    Size,
    exceeds,
    names_in,
    payload_of,
)
from ...graph.helpers import shape_value
from .._overlap import overlap
from .._residue import CallResidue, is_python_number, residue_of
from .._schema import PYTHON_DOMAIN, is_operator, wire_name
from .._tensors import DTYPES, TensorPayload, number_kind
from .._write._call import Arguments, target_of
from ._fake import FakeOperand, Point, Variable
from ._fit import evaluated
from ._probes import Space

_CLASSES: dict[ElemKind, type] = {
    ElemKind.BOOL: bool,
    ElemKind.INT64: int,
    ElemKind.FLOAT64: float,
}
_PLAIN = (int, float, complex, str, torch.dtype, torch.layout, torch.memory_format)
# Examples are multiples of this, which many reshapes need.
_STEP = 24
_MOST_NUMBERS = 8
_LARGEST_NUMBER = 2**16


def is_number(value: NodeValue) -> bool:
    """Whether a value of rank 0 is a Python number, which promotes unlike a tensor."""
    node = value.node
    if isinstance(node, Constant):
        return isinstance(payload_of(node), NumberPayload)
    if isinstance(node, Placeholder):
        return is_python_number(node)
    target = target_of(node)
    if is_operator(target):
        returns = target._schema.returns
        return "Tensor" not in str(returns[min(value.index, len(returns) - 1)].type)
    if target is not None and wire_name(target)[0] == PYTHON_DOMAIN:
        return target is not overlap
    residue = residue_of(node, CallResidue)
    if residue is None or residue.origin is None:
        return False
    example = residue.origin.meta.get("val")
    if isinstance(example, list | tuple):
        example = example[value.index]
    return number_kind(example) is not None


class Operands:
    """`dims` has the dim that each variable stands for. Raises NotKnown."""

    def __init__(self, arguments: Arguments) -> None:
        self.dims: list[Dim] = []
        self.has_tensors = False
        self._sizes: set[int] = set()
        self._floats: set[int] = set()
        self._members: dict[int, None] = {}
        self._extents: dict[int, None] = {}
        self.arguments = map_aggregate(cast(Argument, tuple(arguments)), self._item)

    def _variable(self, dim: Dim, is_size: bool, cls: type = int) -> Variable:
        if dim == NAMELESS:
            dim = None
        if dim is None or dim not in self.dims:
            self.dims.append(dim)
            index = len(self.dims) - 1
        else:
            index = self.dims.index(dim)
        if is_size:
            self._sizes.add(index)
        if cls is not int:
            self._floats.add(index)
        return Variable(index, cls)

    def _dim(self, dim: Dim) -> int | Variable:
        if isinstance(dim, int):
            self._extents[dim] = None
            return dim
        return self._variable(dim, is_size=True)

    def _tensor(self, value: NodeValue) -> FakeOperand:
        type = value.type
        if type.elem_kind not in DTYPES or type.dims is None:
            raise NotKnown
        if isinstance(value.node, Constant):
            payload = payload_of(value.node)
            if isinstance(payload, TensorPayload) and not _is_dense(payload.tensor):
                raise NotKnown
        self.has_tensors = True
        return FakeOperand(DTYPES[type.elem_kind], tuple(map(self._dim, type.dims)))

    def _number(self, value: NodeValue) -> object:
        cls = _CLASSES.get(value.type.elem_kind)
        if cls is None:
            raise NotKnown
        [dim] = shape_value(value) or [None]
        if isinstance(dim, int):
            return self._item(cls(dim))
        if cls is not int:
            return self._variable(None, is_size=False, cls=cls)
        is_label = isinstance(dim, str) and not names_in(dim)
        return self._variable(dim, isinstance(dim, Size) or is_label or exceeds(dim, 0))

    def _value(self, value: NodeValue) -> object:
        if isinstance(value.node, Constant):
            payload = payload_of(value.node)
            if isinstance(payload, NumberPayload):
                return self._item(payload.value)
        if value.type.dims == () and is_number(value):
            return self._number(value)
        return self._tensor(value)

    def _item(self, item: object) -> Argument:
        if isinstance(item, NodeValue):
            return cast(Argument, self._value(item))
        if isinstance(item, torch.device):
            # Types do not say where a tensor is, so all are in one place.
            return torch.device("cpu")
        if item is not None and not isinstance(item, _PLAIN):
            raise NotKnown
        if type(item) is int:
            self._members[abs(item)] = None
        return cast(Argument, item)

    @property
    def are_sizes(self) -> bool:
        """Whether no variable can be negative."""
        return len(self._sizes) == len(self.dims)

    def _point(self, changed: dict[object, int], rest: int | None = None) -> Point:
        """Where the dims' names have these values. Each other has `rest`, or its own."""
        sizes = {
            name: changed.get(name, _STEP * (index + 1) if rest is None else rest)
            for index, name in enumerate(self._names())
        }
        named = {name: size for name, size in sizes.items() if isinstance(name, str)}
        point = []
        for index, dim in enumerate(self.dims):
            value = evaluated(dim, named) if names_in(dim) else sizes[index]
            if value is None or (value < 0 and index in self._sizes):
                value = 0
            point.append(value)
        return tuple(point)

    def _names(self) -> list[object]:
        """A variable that has no expression goes by its index."""
        groups: list[Sequence[object]] = [
            sorted(names_in(dim)) or (index,) for index, dim in enumerate(self.dims)
        ]
        return list({name: None for group in groups for name in group})

    def _starts(self, extents: list[int], members: list[int]) -> Iterator[Point]:
        general = self._point({})
        yield general
        yield self._point({}, _STEP)
        yield (_STEP,) * len(self.dims)
        # An open size may have to be one that the call names.
        for number in [*extents, *members][:_MOST_NUMBERS]:
            yield from (self._point({name: number}) for name in self._names())
            yield self._point({}, number)
        # Or to exceed an index, or to hold the elements of a new shape.
        for size in (_STEP**2, max(members, default=1) + 1, math.prod(members)):
            yield self._point({}, min(size, _LARGEST_NUMBER))

    def space(self) -> Space:
        """Where to try the call."""
        if not self.dims:
            return Space(((),))
        members = [n for n in self._members if 1 < n <= _LARGEST_NUMBER]
        extents = [n for n in self._extents if 1 < n <= _LARGEST_NUMBER]
        starts = self._starts(extents, members)
        related = [self._point({}, value) for value in (1, 2)]
        if not all(str(dim).isidentifier() for dim in self.dims):
            names = self._names()
            related += [self._point({n: v}) for n in names for v in (0, 1, 2, 3, 67)]
        return Space(
            tuple(dict.fromkeys(starts)),
            tuple(dict.fromkeys(related)),
            frozenset(range(len(self.dims))) - self._sizes,
            frozenset(self._floats),
            tuple(members[:_MOST_NUMBERS]),
        )


def _is_dense(tensor: torch.Tensor) -> bool:
    return tensor.layout is torch.strided and not tensor.is_quantized
