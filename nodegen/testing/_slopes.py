"""Finite differences of a weighted sum of results, each with a bound on its error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy

from ..graph._internal import Array
from ._agreement import form
from ._graphs import feeds_of
from ._instances import Instance, widened
from ._meanings import Meaning
from ._outcomes import Unfit
from ._worker import Outputs

# By the bytes in an element. Each is about the cube root of the rounding error.
_STEPS = {8: 2.0**-17, 4: 2.0**-9}
_ROUNDING = {8: 2.0**-52, 4: 2.0**-23}


class Slope(NamedTuple):
    """The true slope is within `error` of `value`. At a kink, `error` spans both sides."""

    value: float
    error: float

    def is_sharp(self) -> bool:
        """Whether the function is smooth here, and the estimate good."""
        return self.error <= 0.03 * abs(self.value) + 0.003


class Slopes:
    """Of the sum of the results times their `weights`, in float64 if the node runs so."""

    def __init__(
        self, meaning: Meaning, instance: Instance, weights: dict[int, Array]
    ) -> None:
        self._meaning, self._weights = meaning, weights
        try:
            self._instance = widened(instance)
            self._centre = meaning(self._instance)
        except Unfit:
            self._instance = instance
            self._centre = meaning(instance)
        self._feeds = feeds_of(self._instance)

    def _precision(self, array: Array) -> int:
        """The bytes of the narrowest element between this input and the results."""
        results = (numpy.asarray(self._centre[place]) for place in self._weights)
        size = min(data.dtype.itemsize for data in (array, *results))
        if size not in _STEPS:
            raise Unfit("its elements have too few bits for finite differences")
        return size

    def _rise(self, outputs: Outputs) -> tuple[float, float]:
        """How far the sum is above the centre's, and the size of the terms that moved."""
        rise = size = 0.0
        for place, weights in self._weights.items():
            if form(outputs[place]) != form(self._centre[place]):
                return numpy.nan, numpy.nan
            new, old = (numpy.asarray(o[place], float) for o in (outputs, self._centre))
            rise += float((weights * (new - old)).sum())
            size += float((abs(weights) * (1 + abs(old)) * (new != old)).sum())
        return rise, size

    def along(
        self, name: str, directions: Sequence[Array], scales: Sequence[float] = (1,)
    ) -> list[Slope]:
        """For the input `name`, in each direction. More `scales` give safer bounds."""
        array = numpy.asarray(self._feeds[name])
        precision = self._precision(array)
        steps = [_STEPS[precision] * scale for scale in scales]
        moved = [
            numpy.asarray(array + sign * step * direction).astype(array.dtype)
            for direction in directions
            for step in steps
            for sign in (1, -1)
        ]
        feeds = [{**self._feeds, name: data} for data in moved]
        runs = self._meaning.many(self._instance, feeds)
        measured = numpy.array([self._rise(outputs) for outputs in runs])
        measured = measured.reshape(len(directions), len(steps), 2, 2)
        largest = 1 + float(abs(array).max(initial=0))
        rounding = _ROUNDING[precision] * largest
        return [_slope(rows, numpy.array(steps), rounding) for rows in measured]

    def coarsely(self, name: str, direction: Array) -> Slope:
        """With the steps that suit float32, whatever the kinds are."""
        scale = _STEPS[4] / _STEPS[self._precision(numpy.asarray(self._feeds[name]))]
        return self.along(name, [direction], (scale, 2 * scale, 4 * scale))[0]


def _slope(measured: Array, steps: Array, rounding: float) -> Slope:
    """`measured` has a rise and a size for each step, to the right and to the left."""
    right, left = measured[:, 0, 0] / steps, -measured[:, 1, 0] / steps
    central = (right + left) / 2
    noise = rounding * max(measured[:, :, 1].max(), 1) / steps[0]
    # The sides part at a kink, and the steps where the results are noisy or steep.
    error = abs(right - left)[0] + 4 * numpy.ptp(central) + noise
    return Slope(float(central[0]), float(numpy.nan_to_num(error, nan=numpy.inf)))
