"""Runs one check on many instances, until it finds a counterexample or has tried enough.

The examples come first, then a model's instances, then random ones, and last the edge
cases that chance may well miss.
"""

from __future__ import annotations

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from random import Random

import numpy

from ._checks import Check, TypesCheck
from ._edge_cases import edge_cases, extremes, own_numbers
from ._examples import Sketch
from ._given import Given, check_answers, given_examples, position_of, refused
from ._instances import (
    Instance,
    Tensor,
    build,
    data_tensors,
    each_dim_named,
    each_size_named,
    fully_known,
    has_labels,
    labelled,
    map_data,
    tensors,
    without_labels,
)
from ._models import model_instances
from ._outcomes import (
    Counterexample,
    Inapplicable,
    NoKernel,
    NoMeaning,
    RuntimeCrash,
    SkipInstance,
    Slip,
)
from ._random_instances import complete
from ._random_values import redrawn
from ._running import on_runtimes, second_opinion, sharing_sessions
from ._shrinking import shrunk
from ._subjects import Subject, rule_subject
from ._suite import ModelFile

# How many instances may be drawn, and how many be run in vain, for each trial.
_DRAWS, _RUNS = 30, 4
# The same in all, while no instance has been found.
_FIRST_DRAWS, _FIRST_RUNS = 4000, 400
# So many refusals for want of a kernel, and no success, show that there is none.
_NO_KERNEL = 40
# So many crashes of the runtime, and no success, give up an example.
_CRASHES = 3
# How often what an example leaves open is drawn, before the example counts as refused.
_COMPLETIONS = 40
# A model's instance is varied only if no tensor has more elements.
_MOST_VARIED = 1000


def _with_new_data(rng: Random, check: Check, instance: Instance) -> Instance:
    """Draws other feeds for the same graph. They often meet its constants and each other."""
    numbers, styles = list(check.subject.clues.numbers), check.styles
    numbers += [number for number in own_numbers(instance) if abs(number) < 1e6] * 2
    shared = rng.choice(styles)

    def redraw(tensor: Tensor) -> Tensor:
        if tensor.is_constant:
            return tensor
        style = shared if rng.random() < 0.65 else rng.choice(styles)
        return redrawn(rng, tensor, style, numbers)

    return map_data(instance, redraw)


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


def _shapes_like(rng: Random, instance: Instance) -> Instance:
    """Returns a partial instance with only the shapes of the data, and one size changed."""
    data = data_tensors(instance)
    old = rng.choice([size for tensor in data for size in tensor.array.shape] or [0])
    new = rng.randint(1, 6)
    sketches = {}
    for name, value in instance.items():
        if isinstance(value, Tensor) and value in data and not value.is_sequence:
            shape = tuple(new if size == old else size for size in value.array.shape)
            sketches[name] = Sketch(dims=shape, sizes=shape)
    return sketches


class _Search:
    """Proposes valid instances.

    `found` has those that the check could judge, `reasons` says why others were refused,
    and `attempts` counts all draws.
    """

    def __init__(self, check: Check, rng: Random) -> None:
        self._check, self._subject, self._rng = check, check.subject, rng
        self.examples = given_examples(self._subject)
        self.found: list[Instance] = []
        self.reasons: list[SkipInstance] = []
        self.attempts = 0

    def _start(self) -> Instance:
        """Returns the partial instance from which the next one is drawn."""
        rng, roll = self._rng, self._rng.random()
        if self.examples and roll < 0.2:
            return rng.choice(self.examples).partial
        # Where shapes seldom fit by chance, most draws would be refused for them alone.
        if 0 < 2 * len(self.found) < self.attempts and rng.random() < 0.4:
            return _shapes_like(rng, rng.choice(self.found))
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
        rng, verifies = self._rng, self._check.verifies
        try:
            instance = complete(rng, self._subject, self._start(), None, verifies)
            return self._screened(instance)
        except SkipInstance as skip:
            self.reasons.append(skip.with_traceback(None))
            return None


@dataclass
class _Findings:
    """`count` instances were judged. `reasons` says why the others were not.

    `skips` has the reasons for those among them that were valid.
    """

    check: Check
    count: int = 0
    from_model: int | None = None
    skips: list[SkipInstance] = field(default_factory=list)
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
        return _commonest(self.reasons)

    @property
    def remark(self) -> str:
        """How many instances came from a model, how many were skipped, and mostly why."""
        remarks = []
        if self.from_model is not None:
            remarks.append(f"{self.from_model or 'none'} from the model")
        if self.skips:
            total, why = self.count + len(self.skips), _commonest(self.skips)[0]
            remarks.append(f"skipped {len(self.skips)} of {total}, mostly: {why}")
        return "; ".join(remarks)


def _crashes(reasons: Sequence[SkipInstance], most: int = _CRASHES) -> bool:
    return sum(isinstance(reason, RuntimeCrash) for reason in reasons) >= most


def _commonest(reasons: Sequence[SkipInstance]) -> list[str]:
    sorts = [re.sub(r"\[.*?\]|[-\d.]+", "", str(reason))[:60] for reason in reasons]
    examples = dict(zip(sorts, map(str, reasons), strict=True))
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
        # onnxruntime holds a standard node to its specification only if it knows the sizes.
        is_standard = subject.library.dialect.standard
        self.check = kind(subject, on_runtimes if is_standard else sharing_sessions())
        self.second = kind(subject, second_opinion)
        self.search = _Search(self.check, self.rng)
        self.findings = _Findings(self.check, reasons=self.search.reasons)
        # The draws and the runs that it took to find the first evidence.
        self._start = 0, 0

    def _examine(self, instance: Instance) -> bool:
        """Examines as the check does, but skips what is a runtime's own fault."""
        try:
            return self.check.examine(instance)
        except Counterexample as mistake:
            # Open dims may hide sizes that `verify` refuses.
            if has_labels(instance):
                build(self.subject, without_labels(instance), self.check.verifies)
            if not mistake.rests_on_runtime:
                raise
            try:
                self.second.examine(instance)
            except (Counterexample, SkipInstance):
                raise mistake from None
        raise Inapplicable("the runtime differs from onnx's own evaluator")

    def smallest(self, mistake: Counterexample) -> Counterexample:
        """Shrinks a mistake.

        The second opinion is slow, so it is first asked only about the end.
        """
        if not mistake.instance or mistake.key == "examples":
            return mistake
        quick = shrunk(self.subject, mistake, partial(_found_by, self.check.examine))
        if _found_by(self._examine, quick.instance):
            return quick
        return shrunk(self.subject, mistake, partial(_found_by, self._examine))

    def _is_judged(self, instance: Instance, is_valid: bool = True) -> bool:
        """Judges an instance. One that may not be valid does not count as skipped."""
        try:
            self.findings.has_evidence |= self._examine(instance)
        except SkipInstance as skip:
            self.findings.reasons.append(skip.with_traceback(None))
            if is_valid:
                self.findings.skips.append(skip)
            return False
        self.findings.count += 1
        return True

    def _judged(self, instances: Sequence[Instance]) -> list[Instance]:
        """Tries feeds of one graph, and returns those that could be judged."""
        judged = []
        for instance in instances:
            if self._is_judged(instance):
                judged.append(instance)
            elif isinstance(self.findings.reasons[-1], NoKernel | RuntimeCrash):
                break
        return judged

    def _feeds(self, first: Instance) -> list[Instance]:
        others = range(self.check.feeds - 1)
        return [first, *(_with_new_data(self.rng, self.check, first) for _ in others)]

    def _obstacle(self, example: Given) -> SkipInstance | None:
        """Judges an example. Returns why that cannot be done, however it is completed."""
        check, obstacles = self.check, []
        for attempt in range(_COMPLETIONS):
            # At first, all else is left at its default if that fits.
            caution = 1.0 if attempt < 4 or example.answers else 0.5
            try:
                instance = complete(
                    self.rng, self.subject, example.partial, caution, check.verifies
                )
                if attempt % 4 > 1 and not self.subject.is_rule:
                    # What a node builds may insist on known sizes, or on constants.
                    instance = (without_labels, fully_known)[attempt % 2](instance)
                self.findings.has_evidence |= self._examine(instance)
                if example.answers and isinstance(check, TypesCheck):
                    check_answers(check, example, instance)
            except check.faults_of_examples as skip:
                obstacles.append(skip)
                if isinstance(skip, Inapplicable | NoMeaning) or _crashes(obstacles):
                    break
            except SkipInstance as skip:
                obstacles.append(Inapplicable(str(skip)))
                break
            else:
                self.findings.count += 1
                self.search.found.append(instance)
                self._judged(self._feeds(instance)[1:])
                return None
        telling = (o for o in obstacles if isinstance(o, Inapplicable | NoKernel))
        return next(telling, obstacles[0])

    def _suits_another_form(self, example: Given) -> bool:
        """Whether another alternative of a rule judges the example."""
        library, at = self.subject.library, self.search.examples.index(example)
        forms = self.subject.alternatives
        for form in forms if len(forms) > 1 else ():
            other = _Run(type(self.check), rule_subject(form, library), 0)
            with suppress(Counterexample):
                if other._obstacle(other.search.examples[at]) is not None:
                    continue
            return True
        return False

    def _try_examples(self) -> Counterexample | None:
        """Judges each example. Returns the failure of one that the runtime may just lack."""
        doubt = None
        for example in self.search.examples:
            obstacle = self._obstacle(example)
            if obstacle is None or self._suits_another_form(example):
                continue
            self.findings.reasons.append(obstacle)
            self.findings.skips.append(obstacle)
            if example.is_inherited or isinstance(obstacle, Inapplicable):
                continue
            doubt = refused(example, obstacle)
            if not isinstance(obstacle, NoKernel | NoMeaning):
                raise doubt
        return doubt

    def _try_model(self, model: ModelFile) -> None:
        count = 0
        for instance in model_instances(self.subject, model):
            try:
                self.check.screen(instance)
            except SkipInstance:
                continue
            judged = self._judged(self._feeds(instance))
            count += len(judged)
            if all(tensor.array.size <= _MOST_VARIED for tensor in tensors(instance)):
                self.search.found += judged[:1]
        # Most nodes are not in the model, but whoever gives one expects a rule to fire there.
        if count or self.subject.is_rule:
            self.findings.from_model = count

    def _may_go_on(self, trials: int, done: int, runs: int) -> bool:
        if self.findings.missing_meaning:
            # They may yet show a graph that is not valid.
            return runs < trials and self.search.attempts < _FIRST_DRAWS
        if not self.findings.has_evidence:
            is_spent = self.search.attempts >= _FIRST_DRAWS or runs >= _FIRST_RUNS
            is_spent |= _crashes(self.findings.skips, 4 * _CRASHES)
            return not is_spent and not self.findings.lacks_kernel
        draws, runs = self.search.attempts - self._start[0], runs - self._start[1]
        return done < trials and draws < _DRAWS * trials and runs < _RUNS * trials

    def all_trials(self, trials: int, model: ModelFile | None) -> None:
        doubt = self._try_examples()
        if model is not None:
            self._try_model(model)
        done = runs = 0
        while self._may_go_on(trials, done, runs):
            if not self.findings.has_evidence:
                self._start = self.search.attempts, runs
            if (instance := self.search.propose()) is not None:
                runs += 1
                judged = self._judged(self._feeds(instance))[:1]
                self.search.found += judged
                done += len(judged)
        if doubt and self.findings.count:
            raise doubt
        self._try_edge_cases(trials)
        for instance in self.check.further(self.rng, self.search.found):
            self._is_judged(instance, is_valid=False)
        if self.check.reads_values:
            self.check.is_strained = self.second.is_strained = True
            for instances in extremes(self.rng, self.check, self.search.found):
                self._judged(instances)

    def _try_edge_cases(self, trials: int) -> None:
        left = trials + trials // 5
        candidates = edge_cases(self.rng, self.check, self.search.found)
        for instance in islice(candidates, 5 * trials):
            left -= self._is_judged(instance, is_valid=False)
            if not left:
                return


def _breadth(subject: Subject) -> float:
    """Scales the number of trials by how much an instance has to choose."""
    choices = sum(not subject.is_implied(name) for name in subject.slots)
    return min(0.3 + 0.25 * choices, 1.75)


def run_trials(
    kind: type[Check],
    subject: Subject,
    seed: int,
    trials: int,
    model: ModelFile | None = None,
) -> _Findings:
    """Runs a check.

    Raises DefinitionError for a bad example, and ImportError without a runtime.
    """
    run = _Run(kind, subject, seed)
    trials = math.ceil(trials * run.check.effort * _breadth(subject))
    # Odd instances are the point, so warnings about them are noise.
    with warnings.catch_warnings(), numpy.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            run.all_trials(trials, model)
        except Counterexample as mistake:
            run.findings.mistake = run.smallest(mistake)
    if isinstance(slip := run.findings.mistake, Slip):
        slip.position = position_of(slip, subject)
    return run.findings
