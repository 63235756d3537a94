"""Makes new instances from one that is valid, which is far likelier to give valid ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from random import Random

import numpy

from ._data import draw_data
from ._drawing import new_pool
from ._examples import Sketch
from ._graphs import operand_slots
from ._instances import (
    Instance,
    Tensor,
    data_tensors,
    is_list,
    labelled,
    map_tensors,
    parts,
    tensors,
    with_part,
    with_tensor,
    without_labels,
)
from ._integers import nudged
from ._naming import each_dim_named, each_size_named
from ._operands import draw_kind
from ._pool import Pool
from ._subjects import Subject

_MOST_ELEMENTS = 1000


def with_new_data(
    rng: Random, subject: Subject, instance: Instance, styles: Sequence[str]
) -> Instance:
    """The same graph, with other feeds. They often meet its constants and each other."""
    numbers = list(subject.clues.numbers)
    members = [
        p for v in instance.values() for p in parts(v) if type(p) in (int, float)
    ]
    constants = [
        t.array for t in data_tensors(instance) if t.is_constant and t.array.size
    ]
    own = members + [a.flat[0] for a in constants if a.dtype.kind in "iuf"]
    numbers += [float(number) for number in own if abs(number) < 1e6] * 2  # type: ignore[arg-type]
    shared = rng.choice(styles)

    def redraw(tensor: Tensor) -> Tensor:
        if tensor.is_constant or tensor.is_index:
            return tensor
        style = shared if rng.random() < 0.65 else rng.choice(styles)
        shape = tensor.array.shape
        return tensor.holding(draw_data(rng, tensor.kind, shape, style, numbers))

    return map_tensors(instance, redraw)


def with_open_dims(rng: Random, instance: Instance) -> Instance:
    """The graph is not told some of the sizes."""
    sizes = sorted({size for t in tensors(instance) for size in t.array.shape})
    chosen = rng.choice(sizes or [0])
    roll = rng.random()
    if roll < 0.2:
        return each_dim_named(instance)
    if roll < 0.4:
        return each_size_named(instance)
    if roll < 0.55:
        return labelled(instance, lambda axis, size: "n" if size == chosen else size)
    if roll < 0.7:
        return labelled(instance, lambda axis, size: size if axis else None)
    return labelled(instance, lambda axis, size: None)


def _reshaped(pool: Pool, tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """A constant keeps its numbers, since a condition may rest on them."""
    if tuple(shape) == tensor.array.shape:
        return tensor
    if prod(shape) > max(_MOST_ELEMENTS, tensor.array.size):
        raise ValueError("it would grow too large")
    if tensor.array.size and (tensor.is_constant or tensor.is_index):
        return tensor.holding(numpy.resize(tensor.array, shape))
    return tensor.holding(draw_data(pool.rng, tensor.kind, shape, pool.style))


def _forget(pool: Pool, subject: Subject, instance: Instance) -> Instance:
    names = pool.rng.sample(list(instance), min(pool.pick((1, 1, 2)), len(instance)))
    return {name: value for name, value in instance.items() if name not in names}


def _resize_everywhere(pool: Pool, subject: Subject, instance: Instance) -> Instance:
    """Dims of one size are often so for a reason."""
    old, new = pool.size(), pool.new_size()
    has_members = pool.chance(0.5)

    def resize(tensor: Tensor) -> Tensor:
        array = tensor.array
        if tensor.is_index and array.ndim < 2 and has_members:
            return tensor.holding(
                numpy.where(array == old, new, array).astype(array.dtype)
            )
        return _reshaped(pool, tensor, [new if s == old else s for s in array.shape])

    def renumber(value: object) -> object:
        if is_list(value):
            return tuple(map(renumber, parts(value)))
        return new if type(value) is int and value == old > 1 and new else value

    resized = map_tensors(instance, resize)
    if not has_members:
        return resized
    return {name: renumber(value) for name, value in resized.items()}


def _reshape_one(pool: Pool, subject: Subject, instance: Instance) -> Instance:
    tensor = pool.pick(data_tensors(instance))
    shape = list(tensor.array.shape)
    if shape and pool.chance(0.6):
        shape[pool.rng.randrange(len(shape))] = pool.new_size()
    else:
        shape = list(pool.broadcastable(tuple(shape)))
    return with_tensor(instance, tensor, _reshaped(pool, tensor, shape))


def _change_kind(pool: Pool, subject: Subject, instance: Instance) -> Instance:
    slot, field = pool.pick(operand_slots(subject))
    given = [part for part in parts(instance[slot.name]) if isinstance(part, Tensor)]
    old, new = pool.pick(given), draw_kind(pool, field)

    def convert(tensor: Tensor) -> Tensor:
        if (tensor.kind, tensor.is_index) != (old.kind, old.is_index):
            return tensor
        if tensor.is_constant or tensor.is_index:
            return tensor.of_kind(new)
        return tensor.holding(draw_data(pool.rng, new, tensor.array.shape, pool.style))

    return map_tensors(instance, convert)


def _flip_constant(pool: Pool, subject: Subject, instance: Instance) -> Instance:
    tensor = pool.pick([t for t in tensors(instance) if not t.is_sequence])
    return with_tensor(
        instance, tensor, replace(tensor, is_constant=not tensor.is_constant)
    )


def _refill(pool: Pool, subject: Subject, instance: Instance) -> Instance:
    name, tensor = pool.pick([i for i in instance.items() if isinstance(i[1], Tensor)])
    assert isinstance(tensor, Tensor)
    shape, is_sequence = tensor.array.shape, tensor.is_sequence
    sketch = Sketch(tensor.kind, shape, shape, None, tensor.is_constant, is_sequence)
    return {**instance, name: sketch}


def _nudge(pool: Pool, subject: Subject, instance: Instance) -> Instance:
    """One integer of a member, or of an operand such as a shape."""
    name = pool.pick(list(instance))
    value, field = instance[name], subject.slots[name].field.python_name
    if isinstance(value, Tensor) and value.is_index and value.array.dtype.kind == "i":
        array = value.array.copy()
        at = pool.pick(range(array.size))
        array.flat[at] = nudged(pool, field, int(array.flat[at]))
        return {**instance, name: value.holding(array)}
    at, number = pool.pick(
        [(i, n) for i, n in enumerate(parts(value)) if type(n) is int]
    )
    return with_part(instance, name, at, nudged(pool, field, number))


# Each raises IndexError or ValueError if the instance has nothing for it to change.
_CHANGES: Sequence[Callable[[Pool, Subject, Instance], Instance]] = (
    *[_forget] * 4,
    *[_resize_everywhere] * 2,
    *[_reshape_one] * 2,
    *[_nudge] * 3,
    *[_change_kind] * 2,
    _refill,
    _flip_constant,
)


def varied(rng: Random, subject: Subject, instance: Instance) -> Instance:
    """A partial instance that is one or two changes away."""
    instance = without_labels(instance)
    pool = new_pool(rng, subject)
    pool.earlier = [tensor.array.shape for tensor in data_tensors(instance)]
    left = rng.choice((1, 1, 2))
    for change in rng.sample(_CHANGES, len(_CHANGES)):
        try:
            instance = change(pool, subject, instance)
        except (IndexError, ValueError):
            continue
        left -= 1
        if not left or change in (_forget, _refill):
            break
    return instance
