"""Proposes valid instances: the examples first, then fresh ones and variations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import combinations
from random import Random

from ._checks import Check
from ._corners import corners
from ._drawing import complete
from ._examples import Sketch, read_example
from ._graphs import operand_slots
from ._instances import (
    Instance,
    Tensor,
    data_tensors,
    has_labels,
    parts,
    without_labels,
)
from ._outcomes import Unfit
from ._roomy import Grower
from ._variation import varied, with_open_dims

# The most novel of so many is tried, since drawing costs less than running.
_CANDIDATES = 2


def _tensor_traits(tensor: Tensor) -> Iterator[Hashable]:
    shape = tensor.array.shape
    yield from (tensor.kind, ("rank", len(shape)), ("constant", tensor.is_constant))
    if tensor.is_constant:
        yield "uniform", len(set(tensor.array.flat[:8])) < 2
    if tensor.is_index:
        yield from (("holds", max(-2, min(n, 2))) for n in tensor.array.flat[:8])
        return
    yield from (("odd", axis, size % 2) for axis, size in enumerate(shape[::-1]))
    yield from (("size", size) for size in shape if size < 2)
    yield "long", max(shape, default=0) > 6


def _value_traits(value: object) -> Iterator[Hashable]:
    yield "count", len(parts(value))
    for part in parts(value):
        if isinstance(part, Tensor):
            yield from _tensor_traits(part)
        elif type(part) in (int, float):
            assert isinstance(part, int | float)
            yield "number", max(-2, min(part, 3))
        else:
            yield repr(part)


def _choice(value: object) -> Hashable:
    """Mistakes often need two choices at once, such as an input and a factor for it."""
    if isinstance(value, str | bool | None):
        return value
    if isinstance(value, Tensor):
        return "constant" if value.is_constant else "input"
    return all(part in (0, 1) for part in parts(value))


def traits(instance: Instance) -> set[Hashable]:
    """What tells the instance from others, in the ways that mistakes tend to."""
    found: set[Hashable] = {("open", has_labels(instance))}
    for name, value in instance.items():
        found.update((name, trait) for trait in _value_traits(value))
    choices = [(name, _choice(value)) for name, value in instance.items()]
    found.update(combinations(choices, 2))
    shapes = [tensor.array.shape for tensor in data_tensors(instance)]
    for (i, a), (j, b) in combinations(enumerate(shapes[:4]), 2):
        sizes = zip(a[::-1], b[::-1], strict=False)
        found.update((i, j, x < y, x > y, has_labels(instance)) for x, y in sizes)
        found.add((i, j, "rank", len(a) < len(b), len(a) > len(b)))
    return found


class Search:
    """`reasons` says why instances were refused, and `attempts` counts all draws."""

    def __init__(self, check: Check, rng: Random) -> None:
        self._check, self._subject, self._rng = check, check.subject, rng
        slots = self._subject.slots
        self._examples = [read_example(e, slots) for e in self._subject.trials.examples]
        self._found: list[tuple[Instance, set[Hashable]]] = []
        self._seen: Counter[Hashable] = Counter()
        self.reasons: list[Unfit] = []
        self.attempts = 0

    def _complete(self, given: Instance, caution: float | None = None) -> Instance:
        verifies = self._check.verifies
        return complete(self._rng, self._subject, given, caution, verifies)

    def examples(self) -> Iterator[Instance]:
        """Each as it is written, with all else left at its default if that fits."""
        for example in self._examples:
            try:
                yield self._complete(example, caution=1.0)
            except Unfit as unfit:
                self.reasons.append(unfit)

    def _omitted(self, instance: Instance) -> list[str]:
        slots = (slot for slot, _ in operand_slots(self._subject))
        names = (s.name for s in slots if s.field not in self._subject.absent)
        return [name for name in names if instance[name] is None]

    def _start(self) -> Instance:
        """The partial instance from which the next one is drawn."""
        rng, roll = self._rng, self._rng.random()
        if self._examples and roll < 0.2:
            return rng.choice(self._examples)
        # The harder fresh instances are to find, the more is made of those that were.
        fresh = 0.2 if self.attempts > 8 * len(self._found) else 0.5
        if not self._found or roll > 1 - fresh:
            return {}
        # What was hard to come by is varied more often.
        base, _ = max(rng.choices(self._found, k=3), key=lambda f: self._novelty(f[1]))
        if (omitted := self._omitted(base)) and rng.random() < 0.3:
            # Only few shapes may fit it, so it is sought while all else stays.
            return {**without_labels(base), rng.choice(omitted): Sketch()}
        if self._examples and rng.random() < 0.15:
            name, value = rng.choice([*rng.choice(self._examples).items(), ("", None)])
            return {**base, name: value}
        return varied(rng, self._subject, base)

    def _screened(self, instance: Instance) -> Instance:
        if self._rng.random() < 0.75:
            try:
                self._check.screen(instance)
                return instance
            except Unfit:
                # A rule may fire where sizes are open, just because they are.
                if not self._subject.is_rule or self._rng.random() < 0.6:
                    raise
        instance = with_open_dims(self._rng, instance)
        self._check.screen(instance)
        return instance

    def _candidate(self) -> Instance | None:
        self.attempts += 1
        try:
            instance = self._complete(self._start())
            instance = self._screened(instance)
        except Unfit as unfit:
            self.reasons.append(unfit.with_traceback(None))
            return None
        return instance

    def _novelty(self, found: set[Hashable]) -> float:
        counts = sorted(self._seen[trait] for trait in found)
        return sum(1 / (1 + count) for count in counts[:4])

    def propose(self) -> Instance | None:
        """One that passes the check's screen, if one of a few does."""
        candidates = (self._candidate() for _ in range(_CANDIDATES))
        valid = [(c, traits(c)) for c in candidates if c is not None]
        if not valid:
            return None
        chosen, found = max(valid, key=lambda pair: self._novelty(pair[1]))
        self._seen.update(found)
        return chosen

    def keep(self, instance: Instance) -> None:
        """Notes one that the check could judge."""
        self._found.append((instance, traits(instance)))

    def corners(self) -> Iterator[Instance]:
        """What the search may well have missed."""
        grower = Grower(self._rng, self._check)
        return corners(grower, [instance for instance, _ in self._found])
