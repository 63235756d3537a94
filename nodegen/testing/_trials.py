"""Runs one check on many instances, until it finds a mistake or has tried enough."""

from __future__ import annotations

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from random import Random

import numpy

from ._checks import Check
from ._engines import on_runtimes, second_opinion
from ._instances import Instance
from ._outcomes import Mistake, NoKernel, NoMeaning, Unfit
from ._search import Search
from ._shrinking import shrunk
from ._subjects import Subject
from ._variation import with_new_data

DEFAULT_TRIALS = 50
# How many instances may be drawn, and how many be run in vain, for each trial.
_DRAWS, _RUNS = 30, 4
# The same in all, while no instance has been found.
_FIRST_DRAWS, _FIRST_RUNS = 4000, 400
# So many refusals for want of a kernel, and no success, show that there is none.
_NO_KERNEL = 40


@dataclass
class Findings:
    """`count` instances were judged. `reasons` says why the others were not."""

    count: int = 0
    has_evidence: bool = False
    mistake: Mistake | None = None
    reasons: list[Unfit] = field(default_factory=list)

    @property
    def lacks_kernel(self) -> bool:
        """Whether the runtime never ran it, and mostly since it cannot."""
        refusals = sum(isinstance(reason, NoKernel) for reason in self.reasons)
        return not self.count and refusals >= _NO_KERNEL

    @property
    def missing_meaning(self) -> str | None:
        """Says which node kept all instances from being run, if one did."""
        refusals = [reason for reason in self.reasons if isinstance(reason, NoMeaning)]
        return None if self.count or not refusals else str(refusals[0])

    def commonest_reasons(self) -> list[str]:
        """One example of each, for the few commonest sorts."""
        sorts = [re.sub(r"\[.*?\]|[-\d.]+", "", str(r))[:60] for r in self.reasons]
        examples = dict(zip(sorts, map(str, self.reasons), strict=True))
        return [examples[sort] for sort, _ in Counter(sorts).most_common(3)]


def _found_by(
    examine: Callable[[Instance], bool], instance: Instance
) -> Mistake | None:
    try:
        examine(instance)
    except Mistake as mistake:
        return mistake
    except Unfit:
        pass
    return None


class _Run:
    def __init__(self, kind: type[Check], subject: Subject, seed: int) -> None:
        self.subject, self.rng = subject, Random(f"{seed} {subject.name} {kind.name}")
        self.check = kind(subject, on_runtimes)
        self.second = kind(subject, second_opinion)
        self.search = Search(self.check, self.rng)
        self.findings = Findings(reasons=self.search.reasons)

    def _examine(self, instance: Instance) -> bool:
        """As the check does, but a runtime's own fault is not the definition's."""
        try:
            return self.check.examine(instance)
        except Mistake as mistake:
            if not mistake.rests_on_runtime:
                raise
            try:
                self.second.examine(instance)
            except (Mistake, Unfit):
                raise mistake from None
        raise Unfit("the runtime differs from onnx's own evaluator")

    def smallest(self, mistake: Mistake) -> Mistake:
        """The second opinion is slow, so it is first asked only about the end."""
        quick = shrunk(self.subject, mistake, partial(_found_by, self.check.examine))
        if _found_by(self._examine, quick.instance):
            return quick
        return shrunk(self.subject, mistake, partial(_found_by, self._examine))

    def _is_judged(self, instance: Instance) -> bool:
        try:
            self.findings.has_evidence |= self._examine(instance)
        except Unfit as unfit:
            self.findings.reasons.append(unfit.with_traceback(None))
            return False
        self.findings.count += 1
        return True

    def trial(self, first: Instance) -> bool:
        """One graph with several feeds. Gives whether any of them could be judged."""
        check, reasons = self.check, self.findings.reasons
        instances = [first] + [
            with_new_data(self.rng, self.subject, first, check.styles)
            for _ in range(check.feeds - 1)
        ]
        with suppress(Unfit):
            if check.meanings and not check.gate.is_open(first):
                check.work_ahead(instances)
        judged = []
        for instance in instances:
            if self._is_judged(instance):
                judged.append(instance)
            elif isinstance(reasons[-1], NoKernel):
                break
        if judged:
            self.search.keep(judged[0])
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
        self._start = 0, 0
        while self._may_go_on(trials, done, runs):
            if not self.findings.has_evidence:
                self._start = self.search.attempts, runs
            if (instance := self.search.propose()) is not None:
                runs += 1
                done += self.trial(instance)
        judged = filter(self._is_judged, islice(self.search.corners(), 5 * trials))
        # Taking them is what judges them.
        list(islice(judged, trials + trials // 5))


def _breadth(subject: Subject) -> float:
    """The more an instance has to choose, the more of them it takes."""
    choices = sum(not subject.goes_without_saying(name) for name in subject.slots)
    return min(0.3 + 0.25 * choices, 1.75)


def run_trials(kind: type[Check], subject: Subject, seed: int, trials: int) -> Findings:
    """Raises DefinitionError for a bad example, and ImportError without a runtime."""
    run = _Run(kind, subject, seed)
    # Odd instances are the point, so warnings about them are noise.
    with warnings.catch_warnings(), numpy.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            run.all_trials(math.ceil(trials * run.check.effort * _breadth(subject)))
        except Mistake as mistake:
            run.findings.mistake = run.smallest(mistake)
    return run.findings
