"""Checks a node's derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy

from .._collections import items
from .._rewrite import Backprop, Splicer, erase_unused, is_random
from ..graph import ElemKind, NodeValue, TensorType
from ..graph.abi import Array
from ..graph.queries import dims_agree, field_inputs, result_field_at
from ._agreement import form, is_float, varies
from ._checks import (
    Check,
    blame_slip,
    has_usual_kinds,
    is_excused,
    outside_domain,
    shown,
)
from ._examples import data_text
from ._instances import (
    Graph,
    Instance,
    Tensor,
    build,
    data_tensors,
    feeds_of,
    fully_known,
    has_empty,
    has_labels,
    map_tensors,
    refusal_of,
    tensors,
    widened,
    without_labels,
)
from ._outcomes import NARROW_IT, Counterexample, Refused, SkipInstance, error_rows
from ._running import ByStructure, Engine, Program
from ._subjects import Subject
from ._worker import Outputs

# By the bytes in an element. Each is about the cube root of the rounding error.
_STEPS = {8: 2.0**-17, 4: 2.0**-9}
_ROUNDING = {8: 2.0**-52, 4: 2.0**-23}

# No two sums of a few of these are equal, so that errors do not cancel.
_WEIGHTS = (1, -2.3, 0.61, 3.7, -1.37, 0.83, -0.47, 1.93, -2.9, 1.21, -0.71)
_CAREFUL = (1, 2, 4)
_MOST_PROBED = 64
# So many elements are tried one by one, even if some lie on a kink.
_FEW = 8
# Beyond this size, an input's own rounding counts.
_LARGE = 64
# Ever finer steps, at which a bounded slope shows in the rises.
_LADDER = 2.0 ** -numpy.arange(6, 50, 4)


class _Target(NamedTuple):
    """An input that has an entry under `derivative`."""

    name: str
    field: str
    key: str


class _Backward(NamedTuple):
    """A graph of derivatives, which takes the gradients of the results at `places`."""

    program: Program
    places: list[int]
    targets: list[_Target]


def _targets(graph: Graph) -> Iterator[tuple[_Target, NodeValue]]:
    node, definition = graph.root, graph.root.definition
    assert definition.dialect is not None
    groups = field_inputs(node)
    for index in sorted(definition.dialect.derivatives[node.kind]):
        field = definition.inputs[index]
        for value in filter(None, items(groups[index])):
            tensor = graph.tensors[value]
            if _is_variable(tensor) and not tensor.is_sequence:
                key = f"derivative.{field.python_name}"
                yield _Target(value.name, field.name, key), value


def _read_results(graph: Graph, results: Outputs) -> dict[int, NodeValue]:
    """Returns the results whose gradients a derivative reads, or all if none flows at all."""
    node, definition = graph.root, graph.root.definition
    assert definition.dialect is not None
    derivatives = definition.dialect.derivatives[node.kind].values()
    read = [definition.results[index] for d in derivatives for index in d.reads]
    return {
        place: value
        for place, value in enumerate(filter(None, node.results))
        if is_float(results[place])
        and (not read or result_field_at(node, value.index) in read)
    }


def _build_backward(check: Check, instance: Instance) -> _Backward:
    """Builds the graph of a node's derivatives.

    Raises Refused if that fails or is not valid.
    """
    graph, results = build(check.subject, instance), check.meaning(instance)
    node, function, targets = graph.root, graph.function, dict(_targets(graph))
    if not targets:
        raise SkipInstance("no input with a derivative is a tensor of floats")
    read = _read_results(graph, results)
    if not read:
        return _Backward(lambda feeds: [], [], [])
    shapes = (TensorType(None, numpy.asarray(results[p]).shape) for p in read)
    if not all(map(dims_agree, shapes, (value.type for value in read.values()))):
        raise SkipInstance("a result does not have its type")
    backprop = Backprop(function, Splicer(graph.module), [node], None, False)
    try:
        backprop.mark_active([node], list(targets.values()))
        for place, value in read.items():
            kind = Tensor(numpy.asarray(results[place])).kind
            type = TensorType(kind, value.dims)
            grad = graph.module.create_placeholder(f"grad {place}", type)
            backprop.add_gradient(value, grad.result)
        backprop.run([node])
        graph.save(list(map(backprop.gradient_or_zeros, targets.values())))
        erase_unused([node])
        function.verify()
    # It may call anyone's Python code.
    except Exception as error:
        raise refusal_of(error) from None
    return _Backward(check.engine(function), list(read), list(targets))


class _Slope(NamedTuple):
    """The true slope is within `error` of `value`. At a kink, `error` spans both sides."""

    value: float
    error: float

    def is_sharp(self, unit: float) -> bool:
        """Whether the function is smooth here, and the estimate good."""
        return self.error <= 0.03 * abs(self.value) + 0.003 * unit


def _slope(measured: Array, steps: Array) -> _Slope:
    """Estimates a slope from a rise and its noise for each step, to the right and to the left."""
    right, left = measured[:, 0, 0] / steps, -measured[:, 1, 0] / steps
    central = (right + left) / 2
    noise = measured[:, :, 1].max() / steps[0]
    # The sides part at a kink, and the steps where the results are noisy or steep.
    error = abs(right - left)[0] + 4 * numpy.ptp(central) + noise
    return _Slope(float(central[0]), float(numpy.nan_to_num(error, nan=numpy.inf)))


def _largest(arrays: Iterable[object]) -> float:
    sizes = (abs(numpy.asarray(a)).max(initial=0) for a in arrays if is_float(a))
    return float(max(sizes, default=0))


def _is_variable(tensor: Tensor) -> bool:
    return is_float(tensor.array) and not (tensor.is_constant or tensor.is_index)


def _with_variables(instance: Instance, change: Callable[[Array], Array]) -> Instance:
    """Changes the data of each input that may have a gradient."""

    def changed(tensor: Tensor) -> Tensor:
        return tensor.holding(numpy.asarray(change(tensor.array), tensor.array.dtype))

    return map_tensors(instance, lambda t: changed(t) if _is_variable(t) else t)


class _Slopes:
    """Finite differences of the sum of the results times their `weights`, in float64 if possible.

    `unit` is the size of ordinary results, but at most 1. What counts as no error scales with it.
    """

    def __init__(
        self, check: Check, instance: Instance, weights: dict[int, Array]
    ) -> None:
        meaning, wide = check.meaning, widened(instance)
        self._meaning, self._weights = meaning, weights
        # A reference can take float64 even where its node cannot.
        self._instance = instance if check.definition.has_reference else wide
        try:
            self._feeds = feeds_of(wide)
            [self._centre] = meaning.many(self._instance, [self._feeds])
        except SkipInstance:
            self._instance, self._feeds = instance, feeds_of(instance)
            self._centre = meaning(instance)
        self.unit = 1.0
        if _largest(self._centre) < 0.01:
            with suppress(SkipInstance):
                tame = _with_variables(instance, lambda array: abs(_weights(array, 0)))
                usual = _largest(meaning(tame))
                self.unit = usual if 0 < usual < 0.01 else 1.0

    def _precision(self, array: Array) -> int:
        """Returns the bytes of the narrowest element between this input and the results."""
        results = (numpy.asarray(self._centre[place]) for place in self._weights)
        size = min(data.dtype.itemsize for data in (array, *results))
        if size not in _STEPS:
            raise SkipInstance("its elements have too few bits for finite differences")
        return size

    def _rise(self, outputs: Outputs, reach: float) -> tuple[float, float]:
        """Returns how far the sum is above the centre's, and the size of what was rounded."""
        rise = moved = largest = 0.0
        for place, weights in self._weights.items():
            if form(outputs[place]) != form(self._centre[place]):
                return numpy.nan, numpy.nan
            new, old = (numpy.asarray(o[place], float) for o in (outputs, self._centre))
            rise += float((weights * (new - old)).sum())
            moved += float((abs(weights) * (self.unit + abs(old)) * (new != old)).sum())
            largest = max(largest, float(abs(weights * old).max(initial=0)))
        return rise, max(reach * max(moved, self.unit), largest)

    def _measure(
        self, name: str, directions: Sequence[Array], steps: Array, reach: float
    ) -> Array:
        """Returns a rise and its noise, by direction, step and side."""
        array = numpy.asarray(self._feeds[name])
        moved = [
            numpy.asarray(array + sign * step * direction).astype(array.dtype)
            for direction in directions
            for step in steps
            for sign in (1, -1)
        ]
        feeds = [{**self._feeds, name: data} for data in moved]
        runs = self._meaning.many(self._instance, feeds)
        measured = numpy.array([self._rise(outputs, reach) for outputs in runs])
        measured[:, 1] *= _ROUNDING[self._precision(array)]
        return measured.reshape(len(directions), len(steps), 2, 2)

    def along(
        self, name: str, directions: Sequence[Array], scales: Sequence[float] = (1,)
    ) -> list[_Slope]:
        """Measures the slope for the input `name` in each direction.

        More `scales` give safer bounds.
        """
        array = numpy.asarray(self._feeds[name])
        steps = _STEPS[self._precision(array)] * numpy.array(scales)
        measured = self._measure(name, directions, steps, 1 + _largest([array]))
        return [_slope(rows, steps) for rows in measured]

    def plateau(self, name: str, direction: Array) -> _Slope | None:
        """Returns a slope of 0 if a large element saturates, which fine steps cannot show."""
        size = _largest([self._feeds[name] * direction])
        if size <= _LARGE:
            return None
        steps = size * numpy.array([2.0**-4, 2.0**-7, 2.0**-10])
        [rows] = self._measure(name, [direction], steps, 1)
        return None if rows[:, :, 0].any() else _slope(rows, steps)

    def is_bounded(self, name: str, direction: Array) -> bool:
        """Whether the slopes on both sides are finite, as at a kink but not at a root's 0."""
        array = numpy.asarray(self._feeds[name])
        finest = 64 * _ROUNDING[self._precision(array)] * _largest([array * direction])
        steps = _LADDER[finest <= _LADDER]
        if len(steps) < 2:
            return False
        [rows] = self._measure(name, [direction], steps, 1)
        rises, noise = abs(rows[:, :, 0]).max(1), rows[:, :, 1].max(1)
        # The finest step whose rise is well above the noise. The next is a sixteenth of it.
        at = max(numpy.flatnonzero(rises[:-1] > 256 * noise[:-1]), default=0)
        is_linear = rises[at + 1] <= rises[at] / 15.5 + 2 * noise[at + 1]
        return bool(is_linear and rises[at] < 1e30 * steps[at])

    def coarsely(self, name: str, direction: Array) -> _Slope:
        """Measures a slope with the steps that suit float32, whatever the kinds are."""
        scale = _STEPS[4] / _STEPS[self._precision(numpy.asarray(self._feeds[name]))]
        return self.along(name, [direction], (scale, 2 * scale, 4 * scale))[0]


@dataclass
class _WrongSlope(Counterexample):
    """A gradient is off by this `share` of the slope, which is NaN if it is no number."""

    share: float = 0.0


def _weights(like: Array, start: int) -> Array:
    weights = numpy.resize(numpy.roll(_WEIGHTS, -3 * start), like.shape)
    return weights.astype(like.dtype)


def _nudged(instance: Instance, most: float) -> Instance:
    """Moves the inputs off any tie, but not far."""
    draw = partial(numpy.random.default_rng(0).uniform, most / 3, most)
    return _with_variables(instance, lambda array: array + draw(array.shape))


class _Judge(NamedTuple):
    """Holds gradients to the slopes. One may be off by `share` of its size, and a little more."""

    slopes: _Slopes
    share: float
    is_wide: bool

    def fits(self, got: float, slope: _Slope, doubt: float = 1) -> bool:
        """Whether a gradient is within `doubt` times the slope's error."""
        # float32 leaves a remainder, but not in float64 or as an exact 0. A slope of 0
        # may itself be rounded, since a node may compute in float32 inside.
        is_precise = (self.is_wide or got == 0) and slope.value and self.share < 1e-3
        floor = self.slopes.unit * (0.015 if is_precise else 0.1)
        allowed = self.share * (floor + abs(slope.value))
        return abs(got - slope.value) <= doubt * slope.error + allowed

    def refutes(self, got: float, slope: _Slope) -> bool:
        """Whether a gradient is wrong. Where nothing moves, even a rough slope can tell."""
        if slope.is_sharp(self.slopes.unit):
            return not self.fits(got, slope)
        return slope.value == 0 and not self.fits(got, slope, doubt=8)

    def wrong_element(
        self, name: str, got: Array, places: Sequence[int]
    ) -> tuple[int, _Slope] | None:
        """Finds the first of the elements at these flat places whose gradient is wrong."""
        units = [numpy.eye(1, got.size, at).reshape(got.shape) for at in places]
        found = zip(
            places, units, self.slopes.along(name, units, _CAREFUL), strict=True
        )
        if not numpy.isfinite(got).all():
            # One infinite slope may spoil the others' gradients too.
            is_bounded = all(self.slopes.is_bounded(name, unit) for unit in units)
            return next((at, slope) for at, _, slope in found) if is_bounded else None
        for at, unit, slope in found:
            number = float(got.flat[at])
            # A node may compute in float32 inside, and so not feel a fine step.
            is_wrong = self.refutes(number, slope)
            if is_wrong and self.refutes(number, self.slopes.coarsely(name, unit)):
                return at, slope
            if number and abs(slope.value) <= slope.error:
                flat = self.slopes.plateau(name, unit)
                if flat and self.refutes(number, flat):
                    return at, flat
        return None


def _directions(
    gradients: dict[_Target, Array],
) -> Iterator[tuple[_Target, Array, Array]]:
    """Yields directions that try many elements at once, so that only a doubt costs more."""
    for target, got in gradients.items():
        direction = numpy.random.default_rng(0).uniform(-1, 1, got.shape)
        yield target, got, direction
        # Beside large gradients, a tiny one that was dropped would not show.
        if got.any() and not got.all():
            yield target, got, direction * (got == 0)


def _probed(data: Array, got: Array, is_suspect: bool) -> list[int]:
    """Chooses the elements to try one by one. The ends of the data are where it saturates."""
    if not numpy.isfinite(got).all():
        places = numpy.flatnonzero(~numpy.isfinite(got)).tolist()
        return places if len(places) <= _MOST_PROBED else []
    if is_suspect or got.size <= _FEW:
        return list(range(0, got.size, got.size // _MOST_PROBED + 1))
    return sorted({int(data.argmin()), int(data.argmax()), got.size - 1})


class DerivativeCheck(Check):
    """Derivatives match finite differences.

    At a kink any number passes, since the slope is a convention.
    """

    name = "derivative"
    feeds = 3
    effort = 0.75
    reads_values = True
    faults_of_examples = (Refused,)
    styles = ("normal",) * 2 + ("positive", "fractions", "wide", "halves", "mentioned")

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._backward = ByStructure(partial(_build_backward, self))
        self._tolerance = subject.trials.tolerance.get("derivative", 0.0)

    def screen(self, instance: Instance) -> None:
        data = [tensor for tensor in data_tensors(instance) if is_float(tensor.array)]
        floats = [tensor.array for tensor in data]
        is_fed = not all(tensor.is_constant for tensor in data)
        if not is_fed or any(array.dtype.itemsize < 4 for array in floats):
            raise SkipInstance("it is fed no input of float32 or float64")
        if not all(numpy.isfinite(array).all() for array in floats):
            raise outside_domain()

    def _gradients(
        self, instance: Instance, results: Outputs
    ) -> tuple[dict[_Target, Array], dict[int, Array]]:
        """Returns what the derivatives give, and the gradients of the results that they got."""
        built = self._backward(instance)
        weights = {p: _weights(numpy.asarray(results[p]), p) for p in built.places}
        if not weights:
            return {}, {}
        feeds = feeds_of(instance) | {f"grad {p}": data for p, data in weights.items()}
        arrays = map(numpy.asarray, built.program([feeds])[0])
        return dict(zip(built.targets, arrays, strict=True)), weights

    def _refused(self, instance: Instance, refusal: Refused) -> Exception:
        blame_slip(refusal, "derivative", self.subject, instance)
        # A standard node's types give up where a runtime goes beyond its specification.
        is_beyond = self.subject.library.dialect.standard and (
            has_empty(instance)
            or build(self.subject, fully_known(instance)).has_open_sizes()
        )
        if is_beyond or is_excused(refusal, self.subject, instance):
            return refusal
        rows = error_rows("a gradient for each input", refusal)
        return Counterexample(
            "its derivative fails", "derivative", instance, rows, NARROW_IT
        )

    def _judge_for(self, slopes: _Slopes, instance: Instance) -> _Judge:
        data = [t.array for t in data_tensors(instance) if is_float(t.array)]
        share = 2e-4 * max(1, _largest(data) / _LARGE) + self._tolerance
        if self.is_strained:
            share += 0.02
        is_wide = all(array.dtype.itemsize == 8 for array in data)
        return _Judge(slopes, share, is_wide)

    def _judge(self, instance: Instance) -> bool:
        results = self.meaning(instance)
        if not all(_largest([data]) < 1e30 for data in results):
            raise outside_domain()
        try:
            gradients, weights = self._gradients(instance, results)
        except Refused as refusal:
            raise self._refused(instance, refusal) from None
        if not gradients:
            return True
        feeds, has_evidence = feeds_of(instance), False
        for target, got in gradients.items():
            if form(got) != form(feeds[target.name]):
                raise self._misshapen(instance, target, got)
        if self._tolerance == numpy.inf:
            return True
        # With no result to show it, the instance may lie outside the domain.
        if not any(data.size for data in weights.values()):
            return False
        slopes = _Slopes(self, instance, weights)
        judge = self._judge_for(slopes, instance)
        for target, got, direction in _directions(gradients):
            [slope] = slopes.along(target.name, [direction])
            total = float((got * direction).sum())
            if slope.is_sharp(slopes.unit) and judge.fits(total, slope):
                has_evidence = has_evidence or got.size > 0
                continue
            data = numpy.asarray(feeds[target.name])
            places = _probed(data, got, judge.refutes(total, slope))
            if places and (wrong := judge.wrong_element(target.name, got, places)):
                index = tuple(map(int, numpy.unravel_index(wrong[0], got.shape)))
                raise self._wrong(instance, target, got, weights, index, wrong[1])
        return has_evidence

    def _misshapen(self, instance: Instance, target: _Target, got: Array) -> Exception:
        if has_labels(instance):
            # Open dims may hide that the sizes are not valid.
            self._judge(without_labels(instance))
        input = numpy.asarray(feeds_of(instance)[target.name])
        what = "element kind" if got.shape == input.shape else "shape"
        if what == "element kind" and not has_usual_kinds(self.subject, instance):
            return SkipInstance(
                "the node does not say that it takes these element kinds"
            )
        rows = [
            ("expected", f"{Tensor(input).type}\tas {target.name} is"),
            ("got", f"{shown(got)}\tby the derivative"),
        ]
        summary = f"the derivative for {target.field} has the wrong {what}"
        advice = "A derivative must undo broadcasting itself."
        advice = advice if what == "shape" else ""
        return Counterexample(summary, target.key, instance, rows, advice, True)

    def _wrong(
        self,
        instance: Instance,
        target: _Target,
        got: Array,
        weights: dict[int, Array],
        index: tuple[int, ...],
        slope: _Slope,
    ) -> Counterexample:
        element = f"{target.name}{list(index)}" if index else target.name
        expected, found = f"{slope.value + 0:.5g}", data_text(numpy.asarray(got[index]))
        rows = [
            ("grad", ", ".join(map(shown, weights.values()))),
            ("expected", f"{expected}\tfor {element}, by finite differences"),
            ("got", f"{found}\tby the derivative"),
        ]
        summary = f"the derivative for {target.field} disagrees with finite differences"
        number, share = float(got[index]), numpy.nan
        if numpy.isfinite(number):
            share = abs(number - slope.value) / (abs(slope.value) or 1e-300)
        return _WrongSlope(summary, target.key, instance, rows, "", True, share=share)

    def _passes(self, instance: Instance) -> bool:
        with suppress(SkipInstance, Counterexample):
            self._judge(instance)
            return True
        return False

    def examine(self, instance: Instance) -> bool:
        self.screen(instance)
        self.gate(instance)
        try:
            return self._judge(instance)
        except _WrongSlope as mistake:
            may_vary = is_random(build(self.subject, instance).root)
            if may_vary and varies(lambda: self.meaning(instance)):
                raise SkipInstance("it draws random numbers") from None
            if numpy.isnan(mistake.share):
                raise
            is_narrow = any(t.kind is ElemKind.FLOAT32 for t in tensors(instance))
            if is_narrow and self._passes(widened(instance)):
                raise SkipInstance("float32 rounds too much here") from None
            # Two kinks can meet so that the function is smooth, but its parts are not.
            if self._passes(_nudged(instance, 0.06)):
                raise SkipInstance("it lies on a kink") from None
            if mistake.share < 0.01 and self._passes(_nudged(instance, 0.6)):
                raise SkipInstance("it is ill-conditioned here") from None
            raise
