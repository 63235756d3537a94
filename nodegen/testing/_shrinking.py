"""Makes a failing instance as small and as plain as it will go."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy

from .._collections import items, map_items
from .._spec import is_real
from ..graph import ElemKind, MemberDef
from ..graph.abi import Array
from ._instances import (
    Instance,
    Tensor,
    data_tensors,
    has_empty,
    has_labels,
    map_data,
    map_tensors,
    with_tensor,
    without_labels,
)
from ._outcomes import Counterexample
from ._random_instances import default_of, has_default
from ._subjects import Subject

_MOST_ATTEMPTS = 600
_MOST_TRIED_SINGLY = 12


def _plainer_graphs(subject: Subject, instance: Instance) -> Iterator[Instance]:
    if has_labels(instance):
        yield without_labels(instance)
    for name, value in instance.items():
        slot = subject.slots[name]
        if isinstance(slot.field, MemberDef):
            if has_default(slot.field) and value != default_of(slot.field):
                yield {**instance, name: default_of(slot.field)}
        elif slot.may_be_none and value is not None:
            yield {**instance, name: None}
        elif slot.is_list and len(listed := items(value)) > 1:
            for at in range(len(listed)):
                yield {**instance, name: listed[:at] + listed[at + 1 :]}
    if has_empty(instance):
        yield map_data(without_labels(instance), _filled)
    for kind in dict.fromkeys(tensor.kind for tensor in data_tensors(instance)):
        if kind is not ElemKind.FLOAT32 and kind is not ElemKind.STRING:
            yield _converted(instance, kind)
    for tensor in data_tensors(instance):
        if tensor.is_constant:
            yield with_tensor(instance, tensor, replace(tensor, is_constant=False))


def _filled(tensor: Tensor) -> Tensor:
    """Gives an empty tensor elements, since it would suggest that the mistake needs one."""
    if tensor.array.size:
        return tensor
    shape = [size or 2 for size in tensor.array.shape]
    return tensor.holding(numpy.ones(shape, tensor.array.dtype))


def _converted(instance: Instance, kind: ElemKind) -> Instance:
    return map_data(
        instance, lambda t: t.of_kind(ElemKind.FLOAT32) if t.kind is kind else t
    )


def _cuts(size: int) -> list[slice]:
    """Returns the parts of an axis to keep, shortest first."""
    singles = [slice(at, at + 1) for at in dict.fromkeys((0, size - 1, size // 2))]
    lengths = sorted({n for n in (2, 3, (size + 1) // 2, size - 1) if 1 < n < size})
    return singles + [cut for n in lengths for cut in (slice(n), slice(-n, None))]


def _cut(tensor: Tensor, axes: list[int], cut: slice) -> Tensor:
    where = [cut if axis in axes else slice(None) for axis in range(tensor.array.ndim)]
    array = numpy.array(tensor.array[tuple(where)])
    pairs = zip(tensor.dims, array.shape, strict=True)
    labels = tuple(size if isinstance(dim, int) else dim for dim, size in pairs)
    return replace(tensor, array=array, labels=labels)


def _renumbered(instance: Instance, old: int, new: int) -> Instance:
    """Replaces a size in the members and shapes, which may repeat it."""

    def renumber(value: object) -> object:
        if isinstance(value, Tensor) and value.is_index:
            array = numpy.where(value.array == old, new, value.array)
            return value.holding(array.astype(value.array.dtype))
        return new if type(value) is int and value == old else value

    return {name: map_items(value, renumber) for name, value in instance.items()}


def _cut_where(
    instance: Instance, cut: slice, chooses: Callable[[Tensor, int], bool]
) -> Instance:
    def change(tensor: Tensor) -> Tensor:
        axes = [axis for axis in range(tensor.array.ndim) if chooses(tensor, axis)]
        return _cut(tensor, axes, cut)

    return map_tensors(instance, change)


def _shorter_at(instance: Instance, one: Tensor, axis: int) -> Iterator[Instance]:
    """Cuts an axis with all of its size, with those that broadcast with it, or alone."""
    size, from_end = one.array.shape[axis], one.array.ndim - axis

    def is_as_long(tensor: Tensor, other: int) -> bool:
        is_list_of_numbers = tensor.is_index and tensor.array.ndim == 1
        return bool(tensor.array.shape[other] == size) and not is_list_of_numbers

    def is_aligned(tensor: Tensor, other: int) -> bool:
        return is_as_long(tensor, other) and tensor.array.ndim - other == from_end

    for cut in _cuts(size):
        everywhere = _cut_where(instance, cut, is_as_long)
        yield everywhere
        yield _renumbered(everywhere, size, len(range(size)[cut]))
        yield _cut_where(instance, cut, is_aligned)
        yield with_tensor(instance, one, _cut(one, [axis], cut))
        yield _cut_where(instance, cut, lambda t, at: t.array.shape[at] == size)


def _shorter_axes(subject: Subject, instance: Instance) -> Iterator[Instance]:
    for tensor in data_tensors(instance):
        for axis, size in enumerate(tensor.array.shape):
            if size > 1:
                yield from _shorter_at(instance, tensor, axis)


def _squeezed(tensor: Tensor, from_end: int) -> Tensor:
    axis = tensor.array.ndim - from_end
    if axis < 0 or tensor.array.shape[axis] != 1:
        return tensor
    labels = tensor.dims[:axis] + tensor.dims[axis + 1 :]
    return replace(tensor, array=tensor.array.squeeze(axis), labels=labels)


def _fewer_axes(subject: Subject, instance: Instance) -> Iterator[Instance]:
    for tensor in data_tensors(instance):
        for axis in (at for at, size in enumerate(tensor.array.shape) if size == 1):
            from_end = tensor.array.ndim - axis
            squeezed = map_data(instance, partial(_squeezed, from_end=from_end))
            yield squeezed
            yield with_tensor(instance, tensor, _squeezed(tensor, from_end))
            # A member may count the axes.
            for name, value in squeezed.items():
                if type(value) is int and value != 0:
                    yield {**squeezed, name: value - 1 if value > 0 else value + 1}


def _plainness(number: float) -> tuple[int, float, bool]:
    return len(repr(abs(float(number)))), abs(number), number < 0


def _plainer_numbers(number: float) -> list[float]:
    choices = [0, 1, -1, 2, round(number), round(number * 2) / 2, round(number, 1)]
    choices += [float(f"{number:.1g}"), abs(number)]
    return [n for n in dict.fromkeys(choices) if _plainness(n) < _plainness(number)]


def _plainer_members(subject: Subject, instance: Instance) -> Iterator[Instance]:
    for name, value in instance.items():
        field = subject.slots[name].field
        if type(value) is not float or not isinstance(field, MemberDef):
            continue
        if value != field.default and numpy.isfinite(value):
            numbers = (float(n) for n in _plainer_numbers(value) if n)
            yield from ({**instance, name: number} for number in numbers)


def _plainer_arrays(array: Array) -> Iterator[Array]:
    def cost(candidate: Array) -> int:
        return len(str(candidate.tolist()))

    counted = numpy.arange(1, array.size + 1).reshape(array.shape)
    for whole in (numpy.ones_like(array), counted, array.round(), array.round(1)):
        candidate = numpy.asarray(whole).astype(array.dtype)
        if cost(candidate) < cost(array):
            yield candidate
    if array.size > _MOST_TRIED_SINGLY:
        return
    for index in numpy.ndindex(array.shape):
        old = float(str(array[index]))
        if not numpy.isfinite(old):
            continue
        for number in _plainer_numbers(old):
            candidate = array.copy()
            candidate[index] = numpy.array(number).astype(array.dtype)
            if _plainness(float(str(candidate[index]))) < _plainness(old):
                yield candidate


def _plainer_data(subject: Subject, instance: Instance) -> Iterator[Instance]:
    for tensor in data_tensors(instance):
        if is_real(tensor.kind) or tensor.array.dtype.kind in "iu":
            for array in _plainer_arrays(tensor.array):
                yield with_tensor(instance, tensor, tensor.holding(array))


def _keeps_literals(subject: Subject, instance: Instance) -> bool:
    for name, value in instance.items():
        literal = subject.slots[name].literal
        if literal is not None and isinstance(value, Tensor):
            wanted = numpy.array(literal).astype(value.array.dtype)
            if not (value.is_constant and numpy.array_equal(value.array, wanted)):
                return False
    return True


_PASSES = (_plainer_graphs, _shorter_axes, _fewer_axes, _plainer_members, _plainer_data)


def shrunk(
    subject: Subject,
    mistake: Counterexample,
    find: Callable[[Instance], Counterexample | None],
) -> Counterexample:
    """Returns the same mistake, at the smallest instance where `find` still gives it."""
    attempts, has_shrunk = 0, True
    while has_shrunk:
        has_shrunk = False
        for shrink in _PASSES:
            candidates = shrink(subject, mistake.instance)
            while (candidate := next(candidates, None)) is not None:
                attempts += 1
                if attempts > _MOST_ATTEMPTS:
                    return mistake
                if not _keeps_literals(subject, candidate):
                    continue
                found = find(candidate)
                if found is not None and found.summary == mistake.summary:
                    mistake, has_shrunk = found, True
                    candidates = shrink(subject, mistake.instance)
    return mistake
