"""Checks a node's derivatives against finite differences."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy

from .._rewrite import is_random
from ..graph import ElemKind
from ..graph._internal import Array
from ._agreement import form, is_float, varies
from ._backward import Target, backward
from ._checks import Check, outside_domain, shown
from ._engines import Engine
from ._examples import data_text
from ._graphs import build, feeds_of, fully_known
from ._instances import (
    Instance,
    Tensor,
    data_tensors,
    has_empty,
    map_tensors,
    tensors,
    widened,
)
from ._meanings import ByStructure, first_meaning
from ._outcomes import NARROW_IT, Mistake, Refused, Unfit, error_rows
from ._promises import has_usual_kinds, is_excused, is_refused_as_empty
from ._slopes import Slope, Slopes
from ._subjects import Subject
from ._worker import Outputs

# No two sums of a few of these are equal, so that errors do not cancel.
_WEIGHTS = (1, -2.3, 0.61, 3.7, -1.37, 0.83, -0.47, 1.93, -2.9, 1.21, -0.71)
_CAREFUL = (1, 2, 4)
_MOST_PROBED = 64
# So many elements are tried one by one, even if some lie on a kink.
_FEW = 8


@dataclass
class WrongSlope(Mistake):
    """A gradient has the wrong value, which may also be no number at all."""

    is_finite: bool = True


def _weights(like: Array, start: int) -> Array:
    weights = numpy.resize(numpy.roll(_WEIGHTS, -3 * start), like.shape)
    return weights.astype(like.dtype)


def _nudged(instance: Instance) -> Instance:
    """Off any tie, but not far."""
    generator = numpy.random.default_rng(0)

    def nudge(tensor: Tensor) -> Tensor:
        if tensor.is_constant or tensor.is_index or not is_float(tensor.array):
            return tensor
        moved = tensor.array + generator.uniform(0.02, 0.06, tensor.array.shape)
        return tensor.holding(numpy.asarray(moved).astype(tensor.array.dtype))

    return map_tensors(instance, nudge)


class DerivativeCheck(Check):
    """In shape, kind and value. A kink is passed over, since any slope is a convention."""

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
        self._backward = ByStructure(partial(backward, subject, self._forward, engine))
        self._tolerance = subject.trials.tolerance.get("derivative", 0.0)

    def screen(self, instance: Instance) -> None:
        arrays = [tensor.array for tensor in data_tensors(instance)]
        floats = [array for array in arrays if is_float(array)]
        if not floats or any(array.dtype.itemsize < 4 for array in floats):
            raise Unfit("it has no input of float32 or float64")
        if any(abs(array).max(initial=0) > 100 for array in floats):
            raise Unfit("its data is too large for finite differences")

    def _gradients(
        self, instance: Instance, results: Outputs
    ) -> tuple[dict[Target, Array], dict[int, Array]]:
        """What the derivatives give, and the gradients of the results that they got."""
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
        return Mistake("its derivative fails", "derivative", instance, rows, NARROW_IT)

    def _fits(self, got: float, slope: Slope) -> bool:
        allowed = (2e-4 + self._tolerance) * (0.1 + abs(slope.value))
        return abs(got - slope.value) <= slope.error + allowed

    def _wrong_element(
        self, slopes: Slopes, name: str, got: Array
    ) -> tuple[tuple[int, ...], Slope] | None:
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

    def _refutes(self, slope: Slope, got: float) -> bool:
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
        slopes = Slopes(self._forward, instance, weights)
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

    def _misshapen(self, instance: Instance, target: Target, got: Array) -> Exception:
        input = numpy.asarray(feeds_of(instance)[target.name])
        what = "element kind" if got.shape == input.shape else "shape"
        if what == "element kind" and not has_usual_kinds(self.subject, instance):
            return Unfit("the node does not say that it takes these element kinds")
        rows = [
            ("expected", f"{Tensor(input).type}\tas {target.name} is"),
            ("got", f"{shown(got)}\tby the derivative"),
        ]
        summary = f"the derivative for {target.field} has the wrong {what}"
        advice = (
            "A derivative must undo broadcasting itself." if what == "shape" else ""
        )
        key = f"derivative.{target.python_name}"
        return Mistake(summary, key, instance, rows, advice, rests_on_runtime=True)

    def _wrong(
        self,
        instance: Instance,
        target: Target,
        got: Array,
        weights: dict[int, Array],
        index: tuple[int, ...],
        slope: Slope,
    ) -> Mistake:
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
        return WrongSlope(
            summary, key, instance, rows, "", True, bool(numpy.isfinite(got[index]))
        )

    def _passes(self, instance: Instance) -> bool:
        with suppress(Unfit, Mistake):
            self._judge(instance)
            return True
        return False

    def examine(self, instance: Instance) -> bool:
        self.screen(instance)
        self.gate(instance)
        try:
            return self._judge(instance)
        except WrongSlope as mistake:
            may_vary = is_random(build(self.subject, instance).root)
            if may_vary and varies(lambda: self._forward(instance)):
                raise Unfit("it draws random numbers") from None
            is_narrow = any(t.kind is ElemKind.FLOAT32 for t in tensors(instance))
            if is_narrow and self._passes(widened(instance)):
                raise Unfit("float32 rounds too much here") from None
            # Two kinks can meet so that the function is smooth, but its parts are not.
            if mistake.is_finite and self._passes(_nudged(instance)):
                raise Unfit("it lies on a kink") from None
            raise
