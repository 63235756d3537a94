"""Judges whether two computations of one instance differ by more than rounding."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy

from .._collections import items
from .._kernels import as_double, distance
from .._spec import is_real
from ..graph import ElemKind
from ..graph.abi import Array
from ..graph.queries import elem_kind_of
from ._instances import Instance, Tensor, data_tensors, map_tensors, widened
from ._outcomes import Counterexample, SkipInstance
from ._worker import Outputs

# Gives the expected results, and those that were got.
_Sides: TypeAlias = Callable[[Instance], tuple[Outputs, Outputs]]

# Relative and absolute. float64 is held to little more than float32, since members and
# literals have only 32 bits.
_CLOSE = {ElemKind.FLOAT64: (1e-6, 1e-7), ElemKind.FLOAT32: (1e-5, 2e-6)}
_CLOSE_IF_NARROW = (1e-2, 1e-2)
_SHAKES = 6
_TINY_SHARE = 0.01
_LEAST_NORMAL = 1e-37
# A number of this size masks others, and takes no part in their rounding.
_MASK = 1e9


class Tolerance(NamedTuple):
    """The error that a definition allows in its values, beyond rounding."""

    relative: float = 0.0
    absolute: float = 0.0

    @classmethod
    def of(cls, given: Mapping[str, float]) -> Tolerance:
        """Reads the key `tolerance`."""
        return cls(given.get("values", 0.0), given.get("absolute", 0.0))


class Difference(NamedTuple):
    """A disagreement in the result at `place`. `element` is None if the two differ in type."""

    place: int
    expected: object
    got: object
    element: tuple[int, ...] | None = None


def is_float(data: object) -> bool:
    """Whether it is an array of floating-point numbers."""
    return isinstance(data, numpy.ndarray) and is_real(elem_kind_of(data.dtype))


def form(data: object) -> object:
    """Returns a key that is equal for data of one kind and shape."""
    if isinstance(data, numpy.ndarray):
        return elem_kind_of(data.dtype), data.shape
    if isinstance(data, list):
        return list(map(form, data))
    return type(data)


def _flat(outputs: Outputs) -> list[tuple[int, Array]]:
    """Lists each array with its result's place. A sequence has several."""
    return [
        (place, item)
        for place, data in enumerate(outputs)
        for item in (data if isinstance(data, list) else [data])
        if isinstance(item, numpy.ndarray)
    ]


def _gaps(expected: Array, got: Array) -> Array:
    """Returns the distances: 0 where `expected` is not finite, else infinite where `got` is not."""
    if expected.dtype.kind in "OUS":
        return numpy.asarray(expected != got, float)
    gaps = numpy.where(numpy.isfinite(got), distance(expected, got), numpy.inf)
    return numpy.where(numpy.isfinite(expected), gaps, 0.0)


def _allowance(expected: Array, tolerance: Tolerance) -> Array:
    share, offset = tolerance.relative, sum(tolerance)
    if expected.dtype.kind in "OUS" or offset == numpy.inf:
        return numpy.full(expected.shape, offset)
    if expected.dtype.kind in "iu":
        # A larger share would let zeros pass. From 1 up, it can only mean steps.
        share = min(share, 0.5) if share < 1 else 0.0
    size = numpy.nan_to_num(abs(as_double(expected)))
    relative, absolute = 0.0, 0.0
    if expected.dtype.kind == "c":
        relative, absolute = _CLOSE[ElemKind.FLOAT32]
    elif is_float(expected):
        relative, absolute = _CLOSE.get(elem_kind_of(expected.dtype), _CLOSE_IF_NARROW)
    return numpy.asarray((relative + share) * size + absolute + offset)


def has_numbers(outputs: Outputs) -> bool:
    """Whether there is anything to compare but shapes."""
    arrays = (array for _, array in _flat(outputs))
    return any(a.size and (not is_float(a) or numpy.isfinite(a).any()) for a in arrays)


def type_difference(expected: Outputs, got: Outputs) -> Difference | None:
    """Finds the first result that differs in kind or shape."""
    for place, (a, b) in enumerate(zip(expected, got, strict=True)):
        if form(a) != form(b):
            return Difference(place, a, b)
    return None


class _Pair:
    """Results that are alike in type, and by how much each element is too far off."""

    def __init__(self, expected: Outputs, got: Outputs, tolerance: Tolerance) -> None:
        self.places = [place for place, _ in _flat(expected)]
        self.expected = [array for _, array in _flat(expected)]
        self.got = [array for _, array in _flat(got)]
        self.excess = [
            numpy.nan_to_num(_gaps(a, b) - _allowance(a, tolerance), posinf=numpy.inf)
            for a, b in zip(self.expected, self.got, strict=True)
        ]

    def greatest(self, at: int, gaps: Array) -> Difference:
        index = tuple(map(int, numpy.unravel_index(gaps.argmax(), gaps.shape)))
        return Difference(self.places[at], self.expected[at], self.got[at], index)

    def worst(self) -> Difference | None:
        for at, excess in enumerate(self.excess):
            if (excess > 0).any():
                return self.greatest(at, excess)
        return None


def _other_pair(
    sides: _Sides, instance: Instance, like: _Pair, tolerance: Tolerance
) -> _Pair | None:
    """Computes the pair for a variant of the instance, if that runs and has the same shapes."""
    with suppress(SkipInstance, Counterexample):
        expected, got = sides(instance)
        shapes = [array.shape for _, array in _flat(expected)]
        is_alike = shapes == [array.shape for array in like.expected]
        if is_alike and not type_difference(expected, got):
            return _Pair(expected, got, tolerance)
    return None


def _float_data(instance: Instance) -> list[Tensor]:
    return [tensor for tensor in data_tensors(instance) if is_float(tensor.array)]


def _ulp(array: Array) -> float:
    """Returns the relative spacing of an array's numbers, but no finer than float32's."""
    return 2.0**-23 if array.dtype.itemsize >= 4 else 2.0**-9


def _shaken(instance: Instance, moved: list[Tensor], seed: int) -> Instance:
    """Moves each number of some tensors by a few roundings."""
    generator = numpy.random.default_rng(seed)

    def shake(tensor: Tensor) -> Tensor:
        if tensor not in moved:
            return tensor
        array = tensor.array
        steps = generator.choice([-4, -3, -2, 2, 3, 4], array.shape) * _ulp(array)
        shaken = as_double(array) * (1 + steps) + steps * (array == 0) * 2.0**-10
        return tensor.holding(numpy.asarray(shaken).astype(array.dtype))

    return map_tensors(instance, shake)


def _is_exact(instance: Instance) -> bool:
    """Whether its numbers have so few bits that sums and products of them do not round."""
    parts = (part for value in instance.values() for part in items(value))
    arrays = [numpy.array([part for part in parts if isinstance(part, float)])]
    arrays += [as_double(tensor.array) for tensor in _float_data(instance)]
    return all(((a * 8 % 1 == 0) & (abs(a) <= 256)).all() for a in arrays)


def _without_noise(pair: _Pair, shaken: list[_Pair], instance: Instance) -> bool:
    """Takes from the excess how far the results move when the inputs barely do."""
    floor = 0.0
    for tensor in _float_data(instance):
        sizes = abs(as_double(tensor.array))
        largest = float(sizes.max(initial=0, where=sizes < _MASK))
        floor = max(floor, _ulp(tensor.array) * largest)
    for at, (expected, got) in enumerate(zip(pair.expected, pair.got, strict=True)):
        noise = numpy.full(expected.shape, floor if is_float(expected) else 0.0)
        for other in shaken:
            moved = _gaps(expected, other.expected[at])
            noise = numpy.maximum(noise, moved + _gaps(got, other.got[at]))
        is_noise = pair.excess[at] <= 4 * noise
        pair.excess[at] = numpy.where(is_noise, 0.0, pair.excess[at])
    return not pair.worst()


def _is_rounding(
    pair: _Pair, sides: _Sides, instance: Instance, tolerance: Tolerance
) -> bool:
    data = _float_data(instance)
    if not data:
        return False
    narrowest, wide = min(tensor.array.dtype.itemsize for tensor in data), None
    for kind, size in ((ElemKind.FLOAT64, 8), (ElemKind.FLOAT32, 4)):
        if wide is None and narrowest < size:
            wide = _other_pair(sides, widened(instance, kind), pair, tolerance)
            instance = widened(instance, kind) if wide else instance
    if wide is not None and not wide.worst():
        return True
    judged = wide or _other_pair(sides, instance, pair, tolerance) or pair
    shaken, data = [], _float_data(instance)
    # At first constants stay, since a rule may need them. But sums with them round too.
    fed = [tensor for tensor in data if not tensor.is_constant] or data
    for seed, moved in enumerate([fed] * _SHAKES + [data] * (data != fed) * _SHAKES):
        other = _other_pair(sides, _shaken(instance, moved, seed), pair, tolerance)
        floats = filter(is_float, other.expected if other else ())
        # An exponent that is no longer whole gives NaNs, which explain nothing.
        if other and (moved is fed or all(numpy.isfinite(a).all() for a in floats)):
            shaken.append(other)
    if not _without_noise(judged, shaken, instance):
        return False
    # The instance sits on a jump, as a half does for rounding. If nothing rounds on the
    # way there, and the two agree beside it, then they disagree about the jump itself.
    is_jump = not all(other.worst() for other in shaken)
    return not (is_jump and _is_exact(instance))


def _tiny_difference(
    pair: _Pair, sides: _Sides, instance: Instance
) -> Difference | None:
    """Finds a difference that is large beside a tiny result, and that float64 does not change."""
    for at, (expected, got) in enumerate(zip(pair.expected, pair.got, strict=True)):
        if expected.dtype != numpy.float32 or not expected.size:
            continue
        gaps = _gaps(expected, got)
        worst = gaps.max()
        if not worst > _TINY_SHARE * numpy.nan_to_num(abs(expected)).max():
            continue
        wide = _other_pair(sides, widened(instance), pair, Tolerance())
        if wide is None or wide.expected[at].dtype != numpy.float64:
            continue
        moved = _gaps(wide.expected[at], expected) + _gaps(wide.got[at], got)
        if moved.max() < _TINY_SHARE * worst and worst > _LEAST_NORMAL:
            return pair.greatest(at, gaps)
    return None


def loses_a_number(difference: Difference) -> bool:
    """Whether a NaN or an infinity stands where a number well within range is expected."""
    if difference.element is None or not is_float(difference.expected):
        return False
    expected, got = numpy.asarray(difference.expected), numpy.asarray(difference.got)
    limit = 1e4 if expected.dtype.itemsize < 4 else 1e30
    index = difference.element
    return bool(abs(expected[index]) < limit and not numpy.isfinite(got[index]))


def first_difference(
    expected: Outputs, got: Outputs, tolerance: Tolerance
) -> Difference | None:
    """Finds a difference in type, or one in value that the tolerance does not cover."""
    return type_difference(expected, got) or _Pair(expected, got, tolerance).worst()


def value_difference(
    expected: Outputs,
    got: Outputs,
    sides: _Sides,
    instance: Instance,
    tolerance: Tolerance,
    must_not_overflow: bool,
) -> Difference | None:
    """Finds a difference beyond rounding. Where `expected` is not finite, anything goes.

    Rounding is what vanishes in float64, or is no more than rounding the inputs causes.
    An overflow vanishes there too, but counts if the instance `must_not_overflow`.
    """
    arrays = zip(_flat(expected), _flat(got), strict=True)
    if all((a == b).all() for (_, a), (_, b) in arrays):
        return None
    pair = _Pair(expected, got, tolerance)
    if (difference := pair.worst()) is None:
        return None if any(tolerance) else _tiny_difference(pair, sides, instance)
    if must_not_overflow and loses_a_number(difference):
        return difference
    return None if _is_rounding(pair, sides, instance, tolerance) else difference


def varies(compute: Callable[[], Outputs], runs: int = 24) -> bool:
    """Whether `compute` gives other values from one run to the next."""
    first = compute()
    others = (compute() for _ in range(runs))
    return any(first_difference(first, other, Tolerance()) for other in others)
