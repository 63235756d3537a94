"""Grows an instance until no two of its axes or counts can be mistaken for each other.

Sizes and counts of 1 are the easiest to fit together, so a random search favours them. But
they hide a swapped axis, a wrong stride, or blocks in the wrong order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from math import prod
from random import Random

import numpy

from ._checks import Check
from ._data import draw_data
from ._graphs import build
from ._instances import (
    Instance,
    Tensor,
    data_tensors,
    map_tensors,
    parts,
    with_part,
)
from ._integers import is_count
from ._outcomes import Unfit
from ._subjects import Subject

_STEPS_FOR_A_COUNT, _STEPS_FOR_AXES = 12, 40
_MOST_COUNTS = 4
_MOST_ELEMENTS = 600


def _counts(subject: Subject, instance: Instance) -> dict[tuple[str, int], int]:
    """Each stride, number of groups and the like, by its slot and its place there."""
    return {
        (name, at): number
        for name, value in instance.items()
        if is_count(subject.slots[name].field.python_name)
        for at, number in enumerate(parts(value))
        if type(number) is int
    }


def _variety(numbers: Iterable[object]) -> int:
    larger = [number for number in numbers if isinstance(number, int) and number > 1]
    return len(larger) + len(set(larger))


class Grower:
    """Keeps to the instances that `check` has a use for."""

    def __init__(self, rng: Random, check: Check) -> None:
        self.rng, self.check, self.subject = rng, check, check.subject

    def _room(self, instance: Instance) -> tuple[int, int, int]:
        """Counts go first, since they decide which sizes will do. Less data breaks a tie."""
        graph = build(self.subject, instance, self.check.verifies)
        results = filter(None, graph.root.results)
        arrays = [tensor.array for tensor in data_tensors(instance)]
        shapes = [*(a.shape for a in arrays), *(value.dims or () for value in results)]
        return (
            _variety(_counts(self.subject, instance).values()),
            sum(map(_variety, shapes)),
            -sum(array.size for array in arrays),
        )

    def _with_other_count(self, name: str, at: int, instance: Instance) -> Instance:
        changed = with_part(instance, name, at, self.rng.choice((2, 2, 3)))
        return self._with_other_size(changed) if self.rng.random() < 0.7 else changed

    def _resized(self, tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
        if tensor.is_index or shape == tensor.array.shape:
            return tensor
        if prod(shape) > _MOST_ELEMENTS:
            raise Unfit("it would grow too large")
        # A condition may rest on a constant's being uniform.
        if tensor.is_constant and len(set(tensor.array.flat)) == 1:
            return tensor.holding(numpy.resize(tensor.array, shape))
        return tensor.holding(draw_data(self.rng, tensor.kind, shape, "positive"))

    def _with_other_size(self, instance: Instance) -> Instance:
        """One axis changes, and with it some of its size that may have to fit it."""
        rng = self.rng
        axes = [(t, a) for t in data_tensors(instance) for a in range(t.array.ndim)]
        tensor, axis = rng.choice(axes)
        old = tensor.array.shape[axis]
        new = rng.choice((2, 3, old + 1, old + 2, 2 * old, 2 * old, 4, 8, 12))
        chosen = {tensor: axis}
        others = data_tensors(instance) if rng.random() < 0.6 else []
        for other in others:
            alike = [at for at, size in enumerate(other.array.shape) if size == old]
            aligned = axis + other.array.ndim - tensor.array.ndim
            if alike and other is not tensor:
                is_aligned = aligned in alike and rng.random() < 0.6
                chosen[other] = aligned if is_aligned else rng.choice(alike)

        def changed(one: Tensor) -> Tensor:
            sizes = enumerate(one.array.shape)
            shape = tuple(new if at == chosen.get(one) else size for at, size in sizes)
            return self._resized(one, shape)

        return map_tensors(instance, changed)

    def grown(self, instance: Instance) -> list[Instance]:
        """Valid instances, each roomier than the one before."""
        places = list(_counts(self.subject, instance))
        self.rng.shuffle(places)
        changes: list[Callable[[Instance], Instance]] = [
            partial(self._with_other_count, *place) for place in places[:_MOST_COUNTS]
        ]
        changes *= _STEPS_FOR_A_COUNT
        changes += [self._with_other_size] * _STEPS_FOR_AXES
        found, most = [instance], self._room(instance)
        for change in changes:
            # An instance of scalars has no axis to choose.
            with suppress(IndexError, Unfit):
                candidate = change(found[-1])
                if (room := self._room(candidate)) > most:
                    self.check.screen(candidate)
                    found, most = [*found, candidate], room
        return found[1:]
