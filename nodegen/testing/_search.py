"""Runs one check on many instances, until it finds a counterexample or has tried enough.

The examples come first, then random instances, and last the edge cases that chance may
well miss.
"""

from __future__ import annotations

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from math import prod
from random import Random

import numpy

from ..graph import ElemKind
from ._checks import Check
from ._examples import read_example
from ._instances import (
    Instance,
    Tensor,
    build,
    data_tensors,
    each_dim_named,
    each_size_named,
    has_empty,
    is_list,
    labelled,
    map_tensors,
    operand_slots,
    parts,
    tensors,
    with_part,
    with_tensor,
    without_labels,
)
from ._outcomes import Counterexample, NoKernel, NoMeaning, SkipInstance
from ._random_instances import complete
from ._random_values import draw_data, is_count
from ._running import on_runtimes, second_opinion
from ._shrinking import shrunk
from ._subjects import Subject

_STEPS_FOR_A_COUNT, _STEPS_FOR_AXES = 12, 40
_MOST_COUNTS = 4
_MOST_GROWN_ELEMENTS = 600

_SHAPE_NAME = re.compile(r"^(new_|target_|out(put)?_)?(shape|dims|sizes?)$")

# How many instances may be drawn, and how many be run in vain, for each trial.
_DRAWS, _RUNS = 30, 4
# The same in all, while no instance has been found.
_FIRST_DRAWS, _FIRST_RUNS = 4000, 400
# So many refusals for want of a kernel, and no success, show that there is none.
_NO_KERNEL = 40


def _own_numbers(instance: Instance) -> Iterator[float]:
    """Yields the numbers in the members, and the first of each constant."""
    for value in instance.values():
        for part in parts(value):
            if isinstance(part, int | float) and not isinstance(part, bool):
                yield float(part)
    for tensor in data_tensors(instance):
        array = tensor.array
        if tensor.is_constant and array.size and array.dtype.kind in "iuf":
            yield float(array.flat[0])


def _with_new_data(
    rng: Random, subject: Subject, instance: Instance, styles: Sequence[str]
) -> Instance:
    """Draws other feeds for the same graph. They often meet its constants and each other."""
    numbers = list(subject.clues.numbers)
    numbers += [number for number in _own_numbers(instance) if abs(number) < 1e6] * 2
    shared = rng.choice(styles)

    def redraw(tensor: Tensor) -> Tensor:
        if tensor.is_constant or tensor.is_index:
            return tensor
        style = shared if rng.random() < 0.65 else rng.choice(styles)
        shape = tensor.array.shape
        return tensor.holding(draw_data(rng, tensor.kind, shape, style, numbers))

    return map_tensors(instance, redraw)


def _with_open_dims(rng: Random, instance: Instance) -> Instance:
    """Hides some of the sizes from the graph."""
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


class _Search:
    """Proposes valid instances.

    `found` has those that the check could judge, `reasons` says why others were refused,
    and `attempts` counts all draws.
    """

    def __init__(self, check: Check, rng: Random) -> None:
        self._check, self._subject, self._rng = check, check.subject, rng
        slots = self._subject.slots
        self._examples = [read_example(e, slots) for e in self._subject.trials.examples]
        self.found: list[Instance] = []
        self.reasons: list[SkipInstance] = []
        self.attempts = 0

    def _complete(self, given: Instance, caution: float | None = None) -> Instance:
        verifies = self._check.verifies
        return complete(self._rng, self._subject, given, caution, verifies)

    def examples(self) -> Iterator[Instance]:
        """Yields each example as it is written, with all else left at its default if that fits."""
        for example in self._examples:
            try:
                yield self._complete(example, caution=1.0)
            except SkipInstance as skip:
                self.reasons.append(skip)

    def _start(self) -> Instance:
        """Returns the partial instance from which the next one is drawn."""
        rng, roll = self._rng, self._rng.random()
        if self._examples and roll < 0.2:
            return rng.choice(self._examples)
        # The harder fresh instances are to find, the more is made of those that were.
        fresh = 0.2 if self.attempts > 8 * len(self.found) else 0.6
        if not self.found or roll > 1 - fresh:
            return {}
        base = without_labels(rng.choice(self.found))
        redrawn = rng.sample(list(base), min(rng.choice((1, 1, 2)), len(base)))
        return {name: value for name, value in base.items() if name not in redrawn}

    def _screened(self, instance: Instance) -> Instance:
        if self._rng.random() < 0.75:
            try:
                self._check.screen(instance)
                return instance
            except SkipInstance:
                # A rule may fire where sizes are open, just because they are.
                if not self._subject.is_rule or self._rng.random() < 0.6:
                    raise
        instance = _with_open_dims(self._rng, instance)
        self._check.screen(instance)
        return instance

    def propose(self) -> Instance | None:
        """Draws an instance. Returns None if it is not valid, or fails the screen."""
        self.attempts += 1
        try:
            instance = self._complete(self._start())
            instance = self._screened(instance)
        except SkipInstance as skip:
            self.reasons.append(skip.with_traceback(None))
            return None
        return instance


def _counts(subject: Subject, instance: Instance) -> dict[tuple[str, int], int]:
    """Returns each stride, number of groups and the like, by its slot and its place there."""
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


class _SizeGrower:
    """Grows an instance until no two of its axes or counts can be mistaken for each other.

    Sizes and counts of 1 are the easiest to fit together, so a random search favours them.
    But they hide a swapped axis, a wrong stride, or blocks in the wrong order.
    """

    def __init__(self, rng: Random, check: Check) -> None:
        self.rng, self.check, self.subject = rng, check, check.subject

    def _score(self, instance: Instance) -> tuple[int, int, int]:
        """Ranks an instance by the variety of its counts, then of its sizes, then by less data."""
        graph = build(self.subject, instance, self.check.verifies)
        results = graph.outputs()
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
        if prod(shape) > _MOST_GROWN_ELEMENTS:
            raise SkipInstance("it would grow too large")
        # A condition may rest on a constant's being uniform.
        if tensor.is_constant and len(set(tensor.array.flat)) == 1:
            return tensor.holding(numpy.resize(tensor.array, shape))
        return tensor.holding(draw_data(self.rng, tensor.kind, shape, "positive"))

    def _with_other_size(self, instance: Instance) -> Instance:
        """Resizes one axis, and some others of its size that may have to fit it."""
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
        """Returns instances that the check can use, each more varied than the one before."""
        places = list(_counts(self.subject, instance))
        self.rng.shuffle(places)
        changes: list[Callable[[Instance], Instance]] = [
            partial(self._with_other_count, *place) for place in places[:_MOST_COUNTS]
        ]
        changes *= _STEPS_FOR_A_COUNT
        changes += [self._with_other_size] * _STEPS_FOR_AXES
        found, best = [instance], self._score(instance)
        for change in changes:
            # An instance of scalars has no axis to choose.
            with suppress(IndexError, SkipInstance):
                candidate = change(found[-1])
                if (score := self._score(candidate)) > best:
                    self.check.screen(candidate)
                    found, best = [*found, candidate], score
        return found[1:]


def _emptied(tensor: Tensor, from_end: int, size: int) -> Tensor:
    shape = list(tensor.array.shape)
    if tensor.is_index or len(shape) < from_end or shape[-from_end] != size:
        return tensor
    shape[-from_end] = 0
    return tensor.holding(numpy.zeros(shape, tensor.array.dtype))


def _with_empty_axes(instance: Instance) -> Iterator[Instance]:
    """Sets each axis of the first tensor in turn to size 0, with those that go with it."""
    for tensor in data_tensors(instance)[:1]:
        for from_end, size in enumerate(tensor.array.shape[::-1], 1):
            yield map_tensors(instance, partial(_emptied, from_end=from_end, size=size))


def _odd_sized(tensor: Tensor) -> Tensor:
    """Lengthens each even axis by one, so that no block of two fits."""
    if tensor.is_index:
        return tensor
    shape = [size | 1 for size in tensor.array.shape]
    return tensor.holding(numpy.resize(tensor.array, shape))


def _broadcasts(instance: Instance) -> Iterator[Instance]:
    """Sets each tensor in turn to size 1 along an axis, which the graph may not know."""
    data = data_tensors(instance)
    if len(data) < 2:
        return
    for tensor in data:
        axes = [axis for axis, size in enumerate(tensor.array.shape) if size > 1]
        if axes:
            thin = tensor.holding(tensor.array.take([0], axes[-1]))
            yield with_tensor(instance, tensor, thin)
            yield labelled(with_tensor(instance, tensor, thin), lambda *dim: None)


def _with_omissions(subject: Subject, instance: Instance) -> Iterator[Instance]:
    for slot, _ in operand_slots(subject):
        if slot.may_be_none and instance[slot.name] is not None:
            yield {**instance, slot.name: None}


def _with_other_constants(instance: Instance) -> Iterator[Instance]:
    """Turns a constant of one element into a row of unequal numbers, as long as a last axis."""
    data = data_tensors(instance)
    length = max((t.array.shape[-1] for t in data if t.array.ndim), default=2)
    for tensor in data:
        array = tensor.array
        if tensor.is_constant and array.size == 1 and array.dtype.kind in "iuf":
            row = array.ravel() + numpy.arange(max(length, 2))
            yield with_tensor(instance, tensor, tensor.holding(row.astype(array.dtype)))


def _with_zeros(subject: Subject, instance: Instance) -> Iterator[Instance]:
    """Sets each entry of a shape in turn to 0, which some take for a size and some for a copy."""
    for name, value in instance.items():
        if not _SHAPE_NAME.match(subject.slots[name].field.python_name):
            continue
        if isinstance(value, Tensor) and value.is_index:
            for at in range(min(value.array.size, 4)):
                array = value.array.copy()
                array.flat[at] = 0
                yield {**instance, name: value.holding(array)}
        elif is_list(value):
            for at in range(min(len(parts(value)), 4)):
                yield with_part(instance, name, at, 0)


def _with_no_count(subject: Subject, instance: Instance) -> Iterator[Instance]:
    """Sets each count in turn to 0. Only a reference is asked, since a runtime may stall."""
    if subject.is_rule or not subject.steps[0].definition.has_reference:
        return
    for name, value in instance.items():
        if type(value) is int and is_count(name):
            yield {**instance, name: 0}


def _with_large_floats(instance: Instance) -> Iterator[Instance]:
    """Sets each float member in turn above 1, where a factor starts to enlarge."""
    for name, value in instance.items():
        if type(value) is float:
            yield {**instance, name: 3.0}


def _suitability(instance: Instance) -> tuple[bool, int]:
    """Ranks a base: float32 is judged most strictly, and long axes leave room to change."""
    data = data_tensors(instance)
    long_axes = sum(min(sum(size > 1 for size in t.array.shape), 3) for t in data)
    return all(tensor.kind is ElemKind.FLOAT32 for tensor in data), long_axes


def _edge_cases(
    rng: Random, check: Check, found: Sequence[Instance]
) -> Iterator[Instance]:
    """Yields edge cases made from valid instances. Many of them are not valid."""
    subject, grower = check.subject, _SizeGrower(rng, check)
    whole = [without_labels(instance) for instance in found if not has_empty(instance)]
    bases = sorted(whole, key=_suitability, reverse=True)
    for base in bases[:2] + bases[2:][-1:]:
        # A reference may refuse the last, if `verify` says too little.
        yield from grower.grown(base)[::-2][:2]
    for base in bases[:1]:
        yield map_tensors(base, _odd_sized)
        yield from _with_large_floats(base)
        yield from _with_no_count(subject, base)
        yield from _with_omissions(subject, base)
        yield from _with_empty_axes(base)
        yield from _broadcasts(base)
    for base in bases[:3] + bases[3:][-2:]:
        yield from _with_other_constants(base)
    for base in bases[:3]:
        for emptied in _with_empty_axes(base):
            yield from _with_zeros(subject, emptied)
    for base in bases:
        yield from _with_zeros(subject, base)


@dataclass
class _Findings:
    """`count` instances were judged. `reasons` says why the others were not."""

    count: int = 0
    has_evidence: bool = False
    mistake: Counterexample | None = None
    reasons: list[SkipInstance] = field(default_factory=list)

    @property
    def lacks_kernel(self) -> bool:
        """Whether the runtime never ran it, and mostly since it cannot."""
        refusals = sum(isinstance(reason, NoKernel) for reason in self.reasons)
        return not self.count and refusals >= _NO_KERNEL

    @property
    def missing_meaning(self) -> str | None:
        """Which node kept all instances from being run, if one did."""
        refusals = [reason for reason in self.reasons if isinstance(reason, NoMeaning)]
        return None if self.count or not refusals else str(refusals[0])

    def commonest_reasons(self) -> list[str]:
        """Returns an example of each of the few commonest sorts of reason."""
        sorts = [re.sub(r"\[.*?\]|[-\d.]+", "", str(r))[:60] for r in self.reasons]
        examples = dict(zip(sorts, map(str, self.reasons), strict=True))
        return [examples[sort] for sort, _ in Counter(sorts).most_common(3)]


def _found_by(
    examine: Callable[[Instance], bool], instance: Instance
) -> Counterexample | None:
    try:
        examine(instance)
    except Counterexample as mistake:
        return mistake
    except SkipInstance:
        pass
    return None


class _Run:
    """The trials of one check. Each method that examines raises a counterexample."""

    def __init__(self, kind: type[Check], subject: Subject, seed: int) -> None:
        self.subject, self.rng = subject, Random(f"{seed} {subject.name} {kind.name}")
        self.check = kind(subject, on_runtimes)
        self.second = kind(subject, second_opinion)
        self.search = _Search(self.check, self.rng)
        self.findings = _Findings(reasons=self.search.reasons)
        # The draws and the runs that it took to find the first evidence.
        self._start = 0, 0

    def _examine(self, instance: Instance) -> bool:
        """Examines as the check does, but skips what is a runtime's own fault."""
        try:
            return self.check.examine(instance)
        except Counterexample as mistake:
            if not mistake.rests_on_runtime:
                raise
            try:
                self.second.examine(instance)
            except (Counterexample, SkipInstance):
                raise mistake from None
        raise SkipInstance("the runtime differs from onnx's own evaluator")

    def smallest(self, mistake: Counterexample) -> Counterexample:
        """Shrinks a mistake.

        The second opinion is slow, so it is first asked only about the end.
        """
        quick = shrunk(self.subject, mistake, partial(_found_by, self.check.examine))
        if _found_by(self._examine, quick.instance):
            return quick
        return shrunk(self.subject, mistake, partial(_found_by, self._examine))

    def _is_judged(self, instance: Instance) -> bool:
        try:
            self.findings.has_evidence |= self._examine(instance)
        except SkipInstance as skip:
            self.findings.reasons.append(skip.with_traceback(None))
            return False
        self.findings.count += 1
        return True

    def trial(self, first: Instance) -> bool:
        """Tries one graph with several feeds, and returns whether any could be judged."""
        check, reasons = self.check, self.findings.reasons
        instances = [first] + [
            _with_new_data(self.rng, self.subject, first, check.styles)
            for _ in range(check.feeds - 1)
        ]
        with suppress(SkipInstance):
            if check.meanings and not check.gate.is_open(first):
                check.work_ahead(instances)
        judged = []
        for instance in instances:
            if self._is_judged(instance):
                judged.append(instance)
            elif isinstance(reasons[-1], NoKernel):
                break
        if judged:
            self.search.found.append(judged[0])
        return bool(judged)

    def _may_go_on(self, trials: int, done: int, runs: int) -> bool:
        if self.findings.missing_meaning:
            # They may yet show a graph that is not valid.
            return runs < trials and self.search.attempts < _FIRST_DRAWS
        if not self.findings.has_evidence:
            is_spent = self.search.attempts >= _FIRST_DRAWS or runs >= _FIRST_RUNS
            return not is_spent and not self.findings.lacks_kernel
        draws, runs = self.search.attempts - self._start[0], runs - self._start[1]
        return done < trials and draws < _DRAWS * trials and runs < _RUNS * trials

    def all_trials(self, trials: int) -> None:
        for example in self.search.examples():
            self.trial(example)
        done = runs = 0
        while self._may_go_on(trials, done, runs):
            if not self.findings.has_evidence:
                self._start = self.search.attempts, runs
            if (instance := self.search.propose()) is not None:
                runs += 1
                done += self.trial(instance)
        self._try_edge_cases(trials)

    def _try_edge_cases(self, trials: int) -> None:
        left = trials + trials // 5
        candidates = _edge_cases(self.rng, self.check, self.search.found)
        for instance in islice(candidates, 5 * trials):
            left -= self._is_judged(instance)
            if not left:
                return


def _breadth(subject: Subject) -> float:
    """Scales the number of trials by how much an instance has to choose."""
    choices = sum(not subject.is_implied(name) for name in subject.slots)
    return min(0.3 + 0.25 * choices, 1.75)


def run_trials(
    kind: type[Check], subject: Subject, seed: int, trials: int
) -> _Findings:
    """Runs a check.

    Raises DefinitionError for a bad example, and ImportError without a runtime.
    """
    run = _Run(kind, subject, seed)
    # Odd instances are the point, so warnings about them are noise.
    with warnings.catch_warnings(), numpy.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            run.all_trials(math.ceil(trials * run.check.effort * _breadth(subject)))
        except Counterexample as mistake:
            run.findings.mistake = run.smallest(mistake)
    return run.findings
