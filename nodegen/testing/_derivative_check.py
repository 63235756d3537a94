"""Checks a node's derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
    has_usual_kinds,
    is_excused,
    is_refused_as_empty,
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
    map_tensors,
    refusal_of,
    tensors,
    widened,
)
from ._outcomes import NARROW_IT, Counterexample, Refused, SkipInstance, error_rows
from ._running import ByStructure, Engine, Meaning, Program, first_meaning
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


class _Target(NamedTuple):
    """An input that has an entry under `derivative`."""

    name: str
    field: str
    python_name: str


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
            is_fixed = tensor.is_constant or tensor.is_index or tensor.is_sequence
            if is_float(tensor.array) and not is_fixed:
                yield _Target(value.name, field.name, field.python_name), value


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


def _build_backward(
    subject: Subject, forward: Meaning, engine: Engine, instance: Instance
) -> _Backward:
    """Builds the graph of a node's derivatives.

    Raises Refused if that fails or is not valid.
    """
    graph, results = build(subject, instance), forward(instance)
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
    return _Backward(engine(function), list(read), list(targets))


class _Slope(NamedTuple):
    """The true slope is within `error` of `value`. At a kink, `error` spans both sides."""

    value: float
    error: float

    def is_sharp(self) -> bool:
        """Whether the function is smooth here, and the estimate good."""
        return self.error <= 0.03 * abs(self.value) + 0.003


def _slope(measured: Array, steps: Array, rounding: float) -> _Slope:
    """Estimates a slope from a rise and a size for each step, to the right and to the left."""
    right, left = measured[:, 0, 0] / steps, -measured[:, 1, 0] / steps
    central = (right + left) / 2
    noise = rounding * max(measured[:, :, 1].max(), 1) / steps[0]
    # The sides part at a kink, and the steps where the results are noisy or steep.
    error = abs(right - left)[0] + 4 * numpy.ptp(central) + noise
    return _Slope(float(central[0]), float(numpy.nan_to_num(error, nan=numpy.inf)))


class _Slopes:
    """Finite differences of the sum of the results times their `weights`, in float64 if possible."""

    def __init__(
        self, meaning: Meaning, instance: Instance, weights: dict[int, Array]
    ) -> None:
        self._meaning, self._weights = meaning, weights
        try:
            self._instance = widened(instance)
            self._centre = meaning(self._instance)
        except SkipInstance:
            self._instance = instance
            self._centre = meaning(instance)
        self._feeds = feeds_of(self._instance)

    def _precision(self, array: Array) -> int:
        """Returns the bytes of the narrowest element between this input and the results."""
        results = (numpy.asarray(self._centre[place]) for place in self._weights)
        size = min(data.dtype.itemsize for data in (array, *results))
        if size not in _STEPS:
            raise SkipInstance("its elements have too few bits for finite differences")
        return size

    def _rise(self, outputs: Outputs) -> tuple[float, float]:
        """Returns how far the sum is above the centre's, and the size of the terms that moved."""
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
    ) -> list[_Slope]:
        """Measures the slope for the input `name` in each direction.

        More `scales` give safer bounds.
        """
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

    def coarsely(self, name: str, direction: Array) -> _Slope:
        """Measures a slope with the steps that suit float32, whatever the kinds are."""
        scale = _STEPS[4] / _STEPS[self._precision(numpy.asarray(self._feeds[name]))]
        return self.along(name, [direction], (scale, 2 * scale, 4 * scale))[0]


@dataclass
class _WrongSlope(Counterexample):
    """A gradient has the wrong value, which may also be no number at all."""

    is_finite: bool = True


def _weights(like: Array, start: int) -> Array:
    weights = numpy.resize(numpy.roll(_WEIGHTS, -3 * start), like.shape)
    return weights.astype(like.dtype)


def _nudged(instance: Instance) -> Instance:
    """Moves the inputs off any tie, but not far."""
    generator = numpy.random.default_rng(0)

    def nudge(tensor: Tensor) -> Tensor:
        if tensor.is_constant or tensor.is_index or not is_float(tensor.array):
            return tensor
        moved = tensor.array + generator.uniform(0.02, 0.06, tensor.array.shape)
        return tensor.holding(numpy.asarray(moved).astype(tensor.array.dtype))

    return map_tensors(instance, nudge)


class DerivativeCheck(Check):
    """Derivatives match finite differences.

    A kink is passed over, since any slope is a convention.
    """

    name = "derivative"
    feeds = 3
    effort = 0.75
    styles = (
        "normal",
        "normal",
        "positive",
        "fractions",
        "wide",
        "halves",
        "mentioned",
    )

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._forward = first_meaning(subject, engine)
        self._backward = ByStructure(
            partial(_build_backward, subject, self._forward, engine)
        )
        self._tolerance = subject.trials.tolerance.get("derivative", 0.0)

    def screen(self, instance: Instance) -> None:
        arrays = [tensor.array for tensor in data_tensors(instance)]
        floats = [array for array in arrays if is_float(array)]
        if not floats or any(array.dtype.itemsize < 4 for array in floats):
            raise SkipInstance("it has no input of float32 or float64")
        if any(abs(array).max(initial=0) > 100 for array in floats):
            raise SkipInstance("its data is too large for finite differences")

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
        is_corner = is_refused_as_empty(refusal, instance)
        if self.subject.library.dialect.standard:
            # Types give up where a runtime goes beyond its specification.
            is_corner |= has_empty(instance)
            is_corner |= build(self.subject, fully_known(instance)).has_open_sizes()
        if is_corner or is_excused(refusal, self.subject, instance):
            return refusal
        rows = error_rows("a gradient for each input", refusal)
        return Counterexample(
            "its derivative fails", "derivative", instance, rows, NARROW_IT
        )

    def _fits(self, got: float, slope: _Slope) -> bool:
        allowed = (2e-4 + self._tolerance) * (0.1 + abs(slope.value))
        return abs(got - slope.value) <= slope.error + allowed

    def _wrong_element(
        self, slopes: _Slopes, name: str, got: Array
    ) -> tuple[tuple[int, ...], _Slope] | None:
        stride = got.size // _MOST_PROBED + 1
        indices = list(numpy.ndindex(got.shape))[::stride]
        units = [numpy.zeros(got.shape) for _ in indices]
        for unit, index in zip(units, indices, strict=True):
            unit[index] = 1
        found = zip(indices, units, slopes.along(name, units, _CAREFUL), strict=True)
        for index, unit, slope in found:
            if not self._refutes(slope, float(got[index])):
                continue
            # A node may compute in float32 inside, and so not feel a fine step.
            if self._refutes(slopes.coarsely(name, unit), float(got[index])):
                return index, slope
        return None

    def _refutes(self, slope: _Slope, got: float) -> bool:
        return slope.is_sharp() and not self._fits(got, slope)

    def _judge(self, instance: Instance) -> bool:
        results = self._forward(instance)
        if not all(numpy.isfinite(data).all() for data in results if is_float(data)):  # type: ignore[call-overload]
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
        slopes = _Slopes(self._forward, instance, weights)
        for target, got in gradients.items():
            # One direction tries all elements at once. Only a doubt costs more.
            direction = numpy.random.default_rng(0).uniform(-1, 1, got.shape)
            [slope] = slopes.along(target.name, [direction])
            if slope.is_sharp() and self._fits(float((got * direction).sum()), slope):
                has_evidence = has_evidence or got.size > 0
                continue
            is_suspect = slope.is_sharp() or not numpy.isfinite(got).all()
            if not is_suspect and got.size > _FEW:
                continue
            if wrong := self._wrong_element(slopes, target.name, got):
                raise self._wrong(instance, target, got, weights, *wrong)
        return has_evidence

    def _misshapen(self, instance: Instance, target: _Target, got: Array) -> Exception:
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
        advice = (
            "A derivative must undo broadcasting itself." if what == "shape" else ""
        )
        key = f"derivative.{target.python_name}"
        return Counterexample(
            summary, key, instance, rows, advice, rests_on_runtime=True
        )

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
        found = data_text(numpy.asarray(got[index]))
        rows = [
            ("grad", ", ".join(map(shown, weights.values()))),
            (
                "expected",
                f"{slope.value + 0:.5g}\tfor {element}, by finite differences",
            ),
            ("got", f"{found}\tby the derivative"),
        ]
        summary = f"the derivative for {target.field} disagrees with finite differences"
        key = f"derivative.{target.python_name}"
        return _WrongSlope(
            summary, key, instance, rows, "", True, bool(numpy.isfinite(got[index]))
        )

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
            if may_vary and varies(lambda: self._forward(instance)):
                raise SkipInstance("it draws random numbers") from None
            is_narrow = any(t.kind is ElemKind.FLOAT32 for t in tensors(instance))
            if is_narrow and self._passes(widened(instance)):
                raise SkipInstance("float32 rounds too much here") from None
            # Two kinks can meet so that the function is smooth, but its parts are not.
            if mistake.is_finite and self._passes(_nudged(instance)):
                raise SkipInstance("it lies on a kink") from None
            raise
