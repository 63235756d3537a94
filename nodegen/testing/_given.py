"""Holds a definition to what its author wrote: examples, known answers, and their lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from linecache import getline
from traceback import walk_tb

import numpy

from ..defs._internal import Position
from ..graph.queries import dtype_of, result_field_at
from ._agreement import Tolerance, first_difference, is_float
from ._checks import Check, shown
from ._examples import Sketch, read_example
from ._instances import Instance, build, without_labels
from ._outcomes import Counterexample, SkipInstance, Slip
from ._subjects import Subject


@dataclass(frozen=True, eq=False)
class Given:
    """An example. `answers` has its known answers, by the result fields' Python names."""

    position: Position
    partial: Instance
    answers: dict[str, list[Sketch]]
    is_inherited: bool


def given_examples(subject: Subject) -> list[Given]:
    """Reads the subject's examples. Raises DefinitionError if it cannot."""
    node = None if subject.is_rule else subject.steps[0].definition
    examples = subject.trials.examples
    own = len(examples) - subject.trials.inherited
    return [
        Given(example.position, *read_example(example, subject.slots, node), at >= own)
        for at, example in enumerate(examples)
    ]


def refused(example: Given, obstacle: SkipInstance) -> Counterexample:
    """Returns the failure of an example that could not be judged."""
    summary, rows = "an example cannot be checked", [("since", str(obstacle))]
    advice = "Correct the example or the definition, or remove the example."
    return Counterexample(
        summary, "examples", {}, rows, advice, position=example.position
    )


def _as_array(answer: Sketch, got: object) -> numpy.ndarray:
    """Returns an answer's data. Bare data takes the result's kind, if that can hold it."""
    assert answer.data is not None
    if answer.kind is not None:
        return answer.data.astype(dtype_of(answer.kind))
    converted = answer.data.astype(getattr(got, "dtype", None))
    is_held = is_float(got) or numpy.array_equal(converted, answer.data)
    return converted if is_held else answer.data


def check_answers(check: Check, example: Given, instance: Instance) -> None:
    """Raises Counterexample unless the node gives the example's known answers."""
    instance = without_labels(instance)
    subject, meaning = check.subject, check.meaning
    node = build(subject, instance).root
    computed: dict[str, list[object]] = {name: [] for name in example.answers}
    for value, data in zip(filter(None, node.results), meaning(instance), strict=True):
        computed.get(result_field_at(node, value.index).python_name, []).append(data)
    tolerance = Tolerance.of(subject.trials.tolerance)
    for name, answers in example.answers.items():
        for answer, got in zip(answers, computed[name], strict=True):
            expected = _as_array(answer, got)
            if not _agree(expected, got, tolerance):
                rows = [
                    ("expected", f"{shown(expected)}\tby the example"),
                    ("got", f"{shown(got)}\tby {meaning.name}"),
                ]
                summary = f"its result {name} is not the known answer"
                raise Counterexample(
                    summary, "examples", {}, rows, position=example.position
                )


def _agree(expected: object, got: object, tolerance: Tolerance) -> bool:
    """Whether a result is its answer, in which a NaN or an infinity is meant too."""
    if first_difference([expected], [got], tolerance):
        return False
    if not is_float(expected):
        return True
    a, b = numpy.asarray(expected), numpy.asarray(got)
    return numpy.array_equal(
        a[~numpy.isfinite(a)], b[~numpy.isfinite(a)], equal_nan=True
    )


def block_at(at: Position) -> Iterator[Position]:
    """Yields the line of a key, and those that are indented below it."""

    def indent(line: str) -> int:
        return len(line) - len(line.lstrip())

    yield at
    depth, number = indent(at.source.line(at.line)), at.line + 1
    # One blank line does not end it.
    while indent(line := at.source.line(number) or at.source.line(number + 1)) > depth:
        yield Position(at.source, number, indent(line) + 1)
        number += 1


def position_of(slip: Slip, subject: Subject) -> Position | None:
    """Finds the line of a definition that is most like the generated line that failed."""
    trials = subject.trials
    if slip.owner != subject.name:
        trials = subject.library.dialect.trials.get(slip.owner, trials)
    at = trials.entries[0] if slip.key == "replace" else trials.places.get(slip.key)
    package = subject.library.package.__name__
    lines = [
        getline(frame.f_code.co_filename, number)
        for frame, number in walk_tb(slip.error.__traceback__)
        if frame.f_globals["__name__"].startswith(f"{package}._")
    ]
    if at is None or not lines or slip.key.startswith("verify"):
        return at
    code = re.sub(r"\b(self|node)\.|Node\b|^\s*(return )?", "", lines[-1])

    def likeness(place: Position) -> float:
        return SequenceMatcher(
            None, code, place.source.line(place.line).strip()
        ).ratio()

    return max(block_at(at), key=likeness)
