"""Source positions, and the errors that point at them."""

from __future__ import annotations

import difflib
import linecache
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from .._folders import MAX_FILE_BYTES

_SHOWN_COLUMNS = 160
_LEAST_LIKENESS = 0.6


@dataclass(frozen=True, order=True)
class Source:
    """A file of definitions. `name` is relative to the dialect's folder."""

    path: str
    name: str
    content: bytes | None = field(default=None, compare=False, repr=False)

    @cached_property
    def _lines(self) -> list[bytes]:
        return (self.content or b"").splitlines()

    def line(self, number: int) -> str:
        if self.content is None:
            return linecache.getline(self.path, number).rstrip()
        lines = self._lines[number - 1 : number]
        if not lines:
            return ""
        return lines[0].decode("utf-8-sig", "replace")


class Position(NamedTuple):
    source: Source
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"


class Text(str):
    """A string from a YAML file. `is_plain` is whether it stood without quotes."""

    position: Position
    is_plain: bool
    # A piece of an expression that YAML cut at a comma, which is reported once.
    was_split = False
    # Such as "int", if `!!int` stood before it.
    tag: str | None = None

    def __new__(cls, value: str, position: Position, is_plain: bool = False) -> Self:
        text = super().__new__(cls, value)
        text.position, text.is_plain = position, is_plain
        return text

    def __getnewargs__(self) -> tuple[str, Position, bool]:  # type: ignore[override]
        return str(self), self.position, self.is_plain

    @property
    def is_null(self) -> bool:
        return self.is_plain and self in ("", "~", "null", "Null", "NULL")


def locate(value: object, fallback: Position) -> Position:
    """Returns where `value` was written, if it knows."""
    return getattr(value, "position", fallback)


class Diagnostic(NamedTuple):
    position: Position
    message: str

    def __str__(self) -> str:
        head = f"{self.position}: error: {self.message}"
        line = self.position.source.line(self.position.line)
        start = max(0, self.position.column - _SHOWN_COLUMNS // 2)
        shown = line[start : start + _SHOWN_COLUMNS]
        shown = "".join(c if c.isprintable() else " " for c in shown).rstrip()
        caret = " " * (self.position.column - 1 - start) + "^"
        if not shown:
            return head
        return f"{head}\n    {shown}\n    {caret}"


class DefinitionError(Exception):
    """Definitions cannot be built. `problems` has each fault with its position."""

    def __init__(self, problems: Sequence[Diagnostic]) -> None:
        super().__init__(tuple(problems))
        self.problems = tuple(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def fail(position: Position, message: str) -> DefinitionError:
    """The error for one fault."""
    return DefinitionError([Diagnostic(position, message)])


def read_source(file: Path, name: str) -> Source:
    """Reads a file. Raises DefinitionError if that fails, or if it is too large."""
    start = Position(Source(str(file), name, b""))
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise fail(start, f"cannot read it: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        limit = MAX_FILE_BYTES // 2**20
        raise fail(start, f"the file is larger than the limit of {limit} MiB; split it")
    return Source(str(file), name, content)


@lru_cache(maxsize=2**16)
def _likeness(candidate: str, name: str) -> float:
    """Scores as `difflib.get_close_matches` does. A renamed node is missed in many places."""
    matcher = difflib.SequenceMatcher(None, candidate, name)
    for measure in (matcher.real_quick_ratio, matcher.quick_ratio, matcher.ratio):
        if (score := measure()) < _LEAST_LIKENESS:
            return 0
    return score


def did_you_mean(name: object, known: Iterable[str], prefix: str = "") -> str:
    """The end of a message that suggests the nearest known name, if one is near."""
    by_lower = {candidate.lower(): candidate for candidate in sorted(known)}
    wanted = str(name).lower()[:200]
    score, best = max(((_likeness(c, wanted), c) for c in by_lower), default=(0, ""))
    if not score:
        return ""
    return f"; did you mean '{prefix}{by_lower[best]}'?"


class Report:
    """Collects faults, so that one run shows them all."""

    def __init__(self) -> None:
        self.problems: list[Diagnostic] = []

    def error(self, position: Position, message: str) -> None:
        self.problems.append(Diagnostic(position, message))

    def unknown(
        self, at: Position, what: str, name: object, known: Iterable[str]
    ) -> None:
        self.error(
            locate(name, at), f"unknown {what} '{name}'{did_you_mean(name, known)}"
        )

    def repeated(self, what: str, one: Position, other: Position) -> None:
        first, second = sorted([one, other])
        self.error(second, f"{what} is given twice; it is also at {first}")

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Notes a DefinitionError from the block, and goes on after it."""
        try:
            yield
        except DefinitionError as error:
            self.problems += error.problems

    def raise_any(self) -> None:
        if self.problems:
            raise DefinitionError(sorted(set(self.problems)))
