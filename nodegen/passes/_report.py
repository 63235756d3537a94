"""What `apply_rules` did, and why it did no more."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, NamedTuple, TypeVar

from ..graph import Node, NodeValue
from ..graph._internal import kind_text
from ..graph.abi import Rule

T = TypeVar("T")

PAST_THE_PATTERN = 10**6  # the step of a check that comes after all of a rule's own


@dataclass(frozen=True)
class RewriteReport:
    """What `apply_rules` did.

    `fired` counts the rewrites by rule name. `misses` says, by rule name, why a rule
    was skipped, or why the match that got furthest failed.
    """

    fired: dict[str, int]
    misses: dict[str, str]

    # Not a field, so that a report stays plain data.
    _tallies: ClassVar[Sequence[Tally]] = ()

    @property
    def count(self) -> int:
        """The number of rewrites that were made."""
        return sum(self.fired.values())

    def why(self, node: Node) -> str:
        """Explains why no rule replaced `node`, by what stopped the one that got furthest."""
        if reason := self._what_stopped(node):
            return reason
        if any(tally.rule.root is type(node) for tally in self._tallies):
            return "no rule was tried there"
        return f"no rule's pattern ends in {kind_text(node)}"

    def has_miss(self, node: Node) -> bool:
        """Whether a rule that might have replaced `node` failed or was skipped."""
        return self._what_stopped(node) is not None

    def _what_stopped(self, node: Node) -> str | None:
        if stopped := [tally for tally in self._tallies if node in tally.stops]:
            best = max(stopped, key=lambda tally: tally.stops[node][0])
            _, reason, subject = best.stops[node]
            return f"{best.rule.name}: {_filled_in(reason, subject)}"
        own = [tally for tally in self._tallies if tally.rule.root is type(node)]
        if skipped := [tally for tally in own if tally.is_skipped]:
            return f"{skipped[0].rule.name} was {skipped[0].explanation}"
        for rule in (tally.rule for tally in self._tallies):
            if type(node) in rule.listed and not own:
                root = rule.root.definition.name
                return f"{rule.name} is tried at each {root}, and none matched with it"
        return None

    def __reduce__(self) -> tuple[object, ...]:
        return RewriteReport, (self.fired, self.misses)

    def __str__(self) -> str:
        return "\n".join(map(self._line, self.fired))

    def _line(self, rule: str) -> str:
        count = self.fired[rule]
        if count == 0:
            return f"{rule}: never fired; {self.misses[rule]}"
        if count == 1:
            return f"{rule}: fired 1 time"
        return f"{rule}: fired {count} times"


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _filled_in(reason: str, subject: Node | NodeValue | None) -> str:
    return reason.format(subject._label if isinstance(subject, Node) else repr(subject))


def _distinct_choices(operands: list[T], count: int) -> Iterator[tuple[T, ...]]:
    """The orders of `operands` that differ in their first `count`."""
    if count == 0:
        yield tuple(operands)
        return
    for first in dict.fromkeys(operands):
        others = operands.copy()
        others.remove(first)
        for rest in _distinct_choices(others, count - 1):
            yield first, *rest


class _Omission(NamedTuple):
    """A pattern's variable that is None. `implied` is the member, if it has an implied value."""

    variable: str
    node: Node
    implied: str | None

    def __str__(self) -> str:
        name, member = self.variable, self.implied
        cause = f"{name} is None, since {self.node._label} omits"
        if member is None:
            return f"{cause} it; test for that with `{name} is not None`"
        return (
            f"{cause} {member}; for its implied value write `{member}=optional({name})`"
        )


class Tally:
    """Keeps what one alternative of a rule reports while it is tried."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.fired = 0
        self.root: Node | None = None  # the node that is being tried
        # The pattern's names that are None in this try.
        self.omissions: dict[str, _Omission] = {}
        self.is_skipped = False
        # Why it was skipped, or why the match that got furthest failed.
        self.explanation = ""
        self.furthest = 0
        # For each root, the miss that got furthest in its last try.
        self.stops: dict[Node, tuple[int, str, Node | NodeValue | None]] = {}
        self.furthest_here = 0

    def orders(
        self, operands: Sequence[T], places: Sequence[int]
    ) -> Iterable[tuple[T, ...]]:
        first = [operands[place] for place in places]
        others = [value for place, value in enumerate(operands) if place not in places]
        return _distinct_choices(first + others, len(places))

    def joint_orders(
        self, *choices: tuple[Sequence[T], Sequence[int]]
    ) -> Iterable[tuple[tuple[T, ...], ...]]:
        return product(*(self.orders(*choice) for choice in choices))

    def omitted(self, variable: str, node: Node, implied: str | None) -> None:
        self.omissions[variable] = _Omission(variable, node, implied)

    def advice(self) -> str:
        """The end of the message for an error in this try."""
        return "".join(f". Here {omission}" for omission in self.omissions.values())

    def _advice_on(self, reason: str) -> str:
        """Returns a hint if the failed condition read None for an implied value."""
        if not reason.startswith("`"):
            return ""
        words = re.findall(r"(?<![.\w])\w+", reason.rpartition("`")[0])
        read = (o for name, o in self.omissions.items() if name in words and o.implied)
        return "".join(f". Here {omission}" for omission in read)

    def skip(self, reason: str) -> None:
        """Notes why the rule is not tried at all."""
        self.explanation, self.is_skipped = f"skipped: it {reason}", True

    def refuse(self, reason: str, listed: Iterable[NodeValue | None] = ()) -> None:
        """Notes why a whole match was not replaced, also at the nodes of its `listed` values."""
        self.miss(PAST_THE_PATTERN, _escaped(reason))
        for value in filter(None, listed):
            if value.node is not self.root:
                self.stops[value.node] = PAST_THE_PATTERN, _escaped(reason), None

    def give_up(self, reason: str) -> None:
        """Adds to the furthest miss at this root that the search was cut short."""
        assert self.root is not None
        step, miss, subject = self.stops[self.root]
        self.furthest_here = 0
        self.furthest -= self.furthest == step
        self.miss(step, f"{miss}; {reason}", subject)

    def miss(
        self, step: int, reason: str, subject: Node | NodeValue | None = None
    ) -> None:
        if step <= self.furthest_here or self.root is None:
            return
        self.furthest_here = step
        self.stops[self.root] = step, reason, subject
        if step <= self.furthest:
            return
        self.furthest = step
        passed = f"{step - 1} of its checks"
        if step >= PAST_THE_PATTERN:
            passed = "the whole pattern"
        self.explanation = (
            f"it got furthest at {self.root._label}, passing {passed}, "
            f"but {_filled_in(reason, subject)}{self._advice_on(reason)}"
        )


def _miss_of(
    alternatives: Sequence[Tally], present: Container[type[Node]]
) -> str | None:
    """Returns what stopped a rule, or None if it fired wherever it was tried."""
    tried = [tally for tally in alternatives if not tally.is_skipped]
    if not tried:
        return alternatives[0].explanation
    best = max(tried, key=lambda tally: tally.furthest)
    if best.furthest:
        return best.explanation
    if any(tally.fired for tally in tried):
        return None
    roots = dict.fromkeys(tally.rule.root.definition.name for tally in tried)
    if any(tally.rule.root in present for tally in tried):
        return f"other rules took every {' or '.join(roots)} first"
    return f"the graph has no {' or '.join(roots)}"


def report_of(
    tallies: Sequence[Tally], present: Container[type[Node]]
) -> RewriteReport:
    """Returns the report, in which a rule's alternatives count as one.

    `present` are the classes of node that the graph had.
    """
    by_name: dict[str, list[Tally]] = {}
    for tally in tallies:
        by_name.setdefault(tally.rule.name, []).append(tally)
    report = RewriteReport(
        {name: sum(tally.fired for tally in own) for name, own in by_name.items()},
        {
            name: miss
            for name, own in by_name.items()
            if (miss := _miss_of(own, present))
        },
    )
    object.__setattr__(report, "_tallies", tallies)
    return report
