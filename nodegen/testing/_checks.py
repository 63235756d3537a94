"""What all checks share, and what those share that compare two computations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy

from .._rewrite import is_random
from ._agreement import (
    Difference,
    has_numbers,
    type_difference,
    value_difference,
    varies,
)
from ._data import STYLES
from ._engines import Engine
from ._examples import data_text, tensor_text
from ._graphs import build
from ._instances import Instance, Tensor
from ._meanings import Gate, Meaning
from ._outcomes import Mistake, Unfit
from ._subjects import Subject
from ._worker import Outputs

_SHOWN_ELEMENTS = 24


class Check:
    """One property of one subject.

    Each graph is tried with `feeds` sets of data, in the `styles`. `verifies` says
    whether its instances must be valid, and `effort` scales the number of trials.
    """

    name: ClassVar[str]
    feeds: ClassVar[int] = 1
    styles: ClassVar[Sequence[str]] = tuple(STYLES)
    verifies: ClassVar[bool] = True
    effort = 1.0

    def __init__(self, subject: Subject, engine: Engine) -> None:
        self.subject, self.engine = subject, engine
        self.gate = Gate(subject)
        # Those that `examine` asks about the instance itself.
        self.meanings: list[Meaning] = []

    def screen(self, instance: Instance) -> None:
        """Raises Unfit, at little cost, for an instance that `examine` would refuse."""

    def work_ahead(self, instances: Sequence[Instance]) -> None:
        """Is told of instances of one graph, before it examines each."""
        for meaning in self.meanings:
            meaning.work_ahead(instances)

    def examine(self, instance: Instance) -> bool:
        """Gives whether it had values to judge. Raises Mistake or Unfit."""
        raise NotImplementedError


def shown(data: object) -> str:
    """A result's type and its data."""
    if isinstance(data, list):
        return f"[{', '.join(map(shown, data))}]"
    if not isinstance(data, numpy.ndarray):
        return repr(data)
    text = tensor_text(Tensor(data))
    if data.size <= _SHOWN_ELEMENTS:
        return text
    return text.partition(" = ")[0]


def element_row(difference: Difference) -> list[tuple[str, str]]:
    """Points out the element that differs most, if there are several."""
    expected, got, index = difference.expected, difference.got, difference.element
    if not isinstance(expected, numpy.ndarray) or index is None or expected.size == 1:
        return []
    one, other = (
        data_text(numpy.asarray(numpy.asarray(data)[index])) for data in (expected, got)
    )
    return [(f"at {list(index)}", f"expected {one}, got {other}")]


class Comparison(Check):
    """Two computations must agree. The two `sources` say where their results come from."""

    feeds = 6
    key: ClassVar[str]
    sources: ClassVar[tuple[str, str]]
    # Completed by what differs: values, shapes or element kinds.
    summary: ClassVar[str]
    advice: ClassVar[str] = ""

    def expected(self, instance: Instance) -> Outputs:
        """Raises Unfit if there is nothing to compare with."""
        raise NotImplementedError

    def got(self, instance: Instance) -> Outputs:
        """Raises Mistake if it should be there and is not."""
        raise NotImplementedError

    def excuse(self, instance: Instance, difference: Difference) -> None:
        """Raises Unfit if the difference says nothing of the definition."""

    def notes(self, instance: Instance) -> list[tuple[str, str]]:
        """Further rows for a report."""
        return []

    def _sides(self, instance: Instance) -> tuple[Outputs, Outputs]:
        self.gate(instance)
        return self.expected(instance), self.got(instance)

    def _is_chance(self, instance: Instance) -> bool:
        """Whether random numbers explain other values, so that only types can agree."""
        nodes = build(self.subject, instance).nodes.values()
        if not any(map(is_random, nodes)):
            return False
        # A copy, so that each call runs anew.
        if varies(lambda: self.got(dict(instance))):
            return True
        # A reference may start its generator anew each time, and so seem not to vary.
        return any(n.definition.random and n.definition.has_reference for n in nodes)

    def examine(self, instance: Instance) -> bool:
        expected, got = self._sides(instance)
        tolerance = self.subject.trials.tolerance.get("values", 0.0)
        difference = type_difference(expected, got) or value_difference(
            expected, got, self._sides, instance, tolerance
        )
        if difference is None:
            return has_numbers(expected)
        if difference.element is not None and self._is_chance(instance):
            return True
        self.excuse(instance, difference)
        raise self._mistake(instance, difference, len(expected))

    def _mistake(self, instance: Instance, found: Difference, count: int) -> Mistake:
        what = "values"
        if found.element is None:
            kinds = [
                getattr(data, "dtype", None) for data in (found.expected, found.got)
            ]
            what = "shapes" if kinds[0] == kinds[1] else "element kinds"
        summary = self.summary.format(what)
        if count > 1:
            root = build(self.subject, instance).root
            present = [value.index for value in root.results if value]
            summary += f", for the result {root.result_name(present[found.place])}"
        rows = [
            *self.notes(instance),
            ("expected", f"{shown(found.expected)}\t{self.sources[0]}"),
            ("got", f"{shown(found.got)}\t{self.sources[1]}"),
            *element_row(found),
        ]
        return Mistake(summary, self.key, instance, rows, self.advice, True)


def outside_domain() -> Unfit:
    """For an instance at which the arithmetic has no defined answer."""
    return Unfit("it divides by zero, or leaves a function's domain")
