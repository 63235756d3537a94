"""The instances that a random search may well miss, made from those that it found."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy

from ..graph import ElemKind
from ._graphs import operand_slots
from ._instances import (
    Instance,
    Tensor,
    data_tensors,
    has_empty,
    is_list,
    labelled,
    map_tensors,
    parts,
    with_part,
    with_tensor,
    without_labels,
)
from ._integers import is_count
from ._roomy import Grower
from ._subjects import Subject

_SHAPE_NAME = re.compile(r"^(new_|target_|out(put)?_)?(shape|dims|sizes?)$")


def _emptied(tensor: Tensor, from_end: int, size: int) -> Tensor:
    shape = list(tensor.array.shape)
    if tensor.is_index or len(shape) < from_end or shape[-from_end] != size:
        return tensor
    shape[-from_end] = 0
    return tensor.holding(numpy.zeros(shape, tensor.array.dtype))


def _with_empty_axes(instance: Instance) -> Iterator[Instance]:
    """With each axis of the first tensor in turn of size 0, and those that go with it."""
    for tensor in data_tensors(instance)[:1]:
        for from_end, size in enumerate(tensor.array.shape[::-1], 1):
            yield map_tensors(instance, partial(_emptied, from_end=from_end, size=size))


def _broadcasts(instance: Instance) -> Iterator[Instance]:
    """With each tensor in turn of size 1 along an axis, which the graph may not know."""
    data = data_tensors(instance)
    if len(data) < 2:
        return
    for tensor in data:
        axes = [axis for axis, size in enumerate(tensor.array.shape) if size > 1]
        if axes:
            thin = tensor.holding(tensor.array.take([0], axes[-1]))
            yield with_tensor(instance, tensor, thin)
            yield labelled(with_tensor(instance, tensor, thin), lambda *dim: None)


def _with_omissions(subject: Subject, instance: Instance) -> Iterator[Instance]:
    for slot, _ in operand_slots(subject):
        if slot.may_be_none and instance[slot.name] is not None:
            yield {**instance, slot.name: None}


def _with_other_constants(instance: Instance) -> Iterator[Instance]:
    """A constant of one element becomes a row that differs, as long as a last axis."""
    data = data_tensors(instance)
    length = max((t.array.shape[-1] for t in data if t.array.ndim), default=2)
    for tensor in data:
        array = tensor.array
        if tensor.is_constant and array.size == 1 and array.dtype.kind in "iuf":
            row = array.ravel() + numpy.arange(max(length, 2))
            yield with_tensor(instance, tensor, tensor.holding(row.astype(array.dtype)))


def _with_zeros(subject: Subject, instance: Instance) -> Iterator[Instance]:
    """With each entry of a shape in turn 0, which means a size to some and a copy to others."""
    for name, value in instance.items():
        if not _SHAPE_NAME.match(subject.slots[name].field.python_name):
            continue
        if isinstance(value, Tensor) and value.is_index:
            for at in range(min(value.array.size, 4)):
                array = value.array.copy()
                array.flat[at] = 0
                yield {**instance, name: value.holding(array)}
        elif is_list(value):
            for at in range(min(len(parts(value)), 4)):
                yield with_part(instance, name, at, 0)


def _with_no_count(subject: Subject, instance: Instance) -> Iterator[Instance]:
    """With each count in turn 0. Only a reference is asked, since a runtime may stall."""
    if subject.is_rule or not subject.steps[0].definition.has_reference:
        return
    for name, value in instance.items():
        if type(value) is int and is_count(name):
            yield {**instance, name: 0}


def _promise(instance: Instance) -> tuple[bool, int]:
    """float32 is held to the most, and up to three longer axes leave room to change."""
    data = data_tensors(instance)
    room = sum(min(sum(size > 1 for size in t.array.shape), 3) for t in data)
    return all(tensor.kind is ElemKind.FLOAT32 for tensor in data), room


def corners(grower: Grower, found: Sequence[Instance]) -> Iterator[Instance]:
    """Roomy ones, omitted inputs, empty axes, broadcasts, rows, zeros. Many are not valid."""
    subject = grower.subject
    whole = [without_labels(instance) for instance in found if not has_empty(instance)]
    bases = sorted(whole, key=_promise, reverse=True)
    for base in bases[:2] + bases[2:][-1:]:
        # A reference may refuse the last, if `verify` says too little.
        yield from grower.grown(base)[::-2][:2]
    for base in bases[:1]:
        yield from _with_no_count(subject, base)
        yield from _with_omissions(subject, base)
        yield from _with_empty_axes(base)
        yield from _broadcasts(base)
    for base in bases[:3] + bases[3:][-2:]:
        yield from _with_other_constants(base)
    for base in bases[:3]:
        for emptied in _with_empty_axes(base):
            yield from _with_zeros(subject, emptied)
    for base in bases:
        yield from _with_zeros(subject, base)
