"""Named patterns, which are inlined into each `match` that calls them.

A match is read once for each choice among their alternatives, so that nothing after the
checks needs to know of them.
"""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from ._check_expressions import Snippet
from ._drafts import Draft, Given, Options, by_name
from ._names import is_identifier
from ._source import Report, fail
from ._trees import walk

# Each becomes a function in generated code, and a case of `nodegen test`.
_MOST_ALTERNATIVES = 256
_MOST_CALLS = 64


class PatternDraft(NamedTuple):
    """An entry of `patterns`. Its code is checked anew at each call."""

    name: str
    args: Sequence[str]
    options: Options

    def arguments(self, call: ast.Call, snippet: Snippet) -> dict[str, ast.expr]:
        """Pairs each of `args` with what a call gives for it."""
        given = dict(zip(self.args, call.args, strict=False))
        given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        written = len(call.args) + len(call.keywords)
        if written != len(self.args) or given.keys() != set(self.args):
            message = f"the pattern {self.name} takes ({', '.join(self.args)})"
            raise snippet.error(call, message)
        return given


def _amended(draft: Draft, amendments: Sequence[Draft], report: Report) -> Options:
    """Returns a pattern's options, with what its amendments add to their lists."""
    options = Options(draft, report)
    for amendment in sorted(amendments, key=lambda amendment: amendment.position):
        if amendment.name == draft.name:
            added = Options(amendment, report)
            for key in added.given:
                items = [*options.items(key), *added.items(key)]
                options.given[key] = Given(items, options.at(key))
    return options


def pattern_drafts(
    drafts: Sequence[Draft],
    amendments: Sequence[Draft],
    nodes: Container[str],
    report: Report,
) -> dict[str, PatternDraft]:
    """Checks the patterns' names and `args`, and returns them in name order."""
    found, named = {}, by_name(drafts, "pattern", report)
    for amendment in amendments:
        if amendment.name not in named:
            report.unknown(amendment.position, "pattern", amendment.name, named)
    for name, draft in sorted(named.items()):
        options = _amended(draft, amendments, report)
        if not is_identifier(name):
            report.error(draft.position, f"'{name}' is not a name that Python can call")
        elif name in nodes:
            report.error(draft.position, f"'{name}' names both a pattern and a node")
        args: list[str] = []
        for arg, at in options.listed("args"):
            if not is_identifier(str(arg)) or arg == "_":
                report.error(at, f"'{arg}' cannot name an argument")
            elif arg in args:
                report.error(at, f"the argument '{arg}' is listed twice")
            args.append(str(arg))
        if not options.items("match"):
            report.error(draft.position, f"'{name}' needs a 'match'")
        else:
            found[name] = PatternDraft(name, args, options)
    return found


class Inlining:
    """One way to read a match: with a chosen alternative at each call of a named pattern."""

    def __init__(
        self, source: Given, patterns: Mapping[str, PatternDraft], choices: list[int]
    ) -> None:
        self.source, self.patterns, self._choices = source, patterns, choices
        # The number of alternatives at each call so far.
        self._counts: list[int] = []
        self._taken: set[str] | None = None

    def choose(self, pattern: PatternDraft) -> Given:
        """Returns the alternative for the next call."""
        place, alternatives = len(self._counts), pattern.options.listed("match")
        if place == _MOST_CALLS:
            message = f"a match calls named patterns at most {_MOST_CALLS} times in all"
            raise fail(self.source.position, message)
        self._counts.append(len(alternatives))
        if place == len(self._choices):
            self._choices.append(0)
        return alternatives[self._choices[place]]

    def free_name(self, wanted: str) -> str:
        """Returns a name for a variable that the match itself does not mention."""
        if self._taken is None:
            parts = walk(Snippet(self.source).statements())
            self._taken = {part.id for part in parts if isinstance(part, ast.Name)}
        name, numbers = wanted, count(2)
        while name in self._taken:
            name = f"{wanted}_{next(numbers)}"
        self._taken.add(name)
        return name

    def following(self) -> Inlining | None:
        """Returns the next way, once this one has been read. The last call varies first."""
        for place in reversed(range(len(self._counts))):
            if self._choices[place] + 1 < self._counts[place]:
                choices = [*self._choices[:place], self._choices[place] + 1]
                return Inlining(self.source, self.patterns, choices)
        return None


def inlinings(
    source: Given, patterns: Mapping[str, PatternDraft]
) -> Iterator[Inlining]:
    """Yields each way to read a match. The caller reads one before it takes the next."""
    inlining = Inlining(source, patterns, [])
    for _ in range(_MOST_ALTERNATIVES):
        yield inlining
        following = inlining.following()
        if following is None:
            return
        inlining = following
    raise fail(
        source.position,
        f"the named patterns give this match over {_MOST_ALTERNATIVES} alternatives; "
        "bring the spellings to one form first, with rules of a higher priority",
    )
