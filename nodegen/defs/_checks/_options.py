"""Checked access to a draft's settings, which Python callers may fill with anything."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar, overload

from .._model._drafts import Draft, Given
from .._model._names import is_dotted_path
from .._model._source import Position, Report, locate

T = TypeVar("T")

MAX_NAME_LENGTH = 1000


class Options:
    """Each getter reports a value of the wrong kind, and gives the default for it."""

    def __init__(self, draft: Draft, report: Report) -> None:
        self.name = str(draft.name)
        self.position = draft.position
        self.report = report
        self.given: dict[str, Given] = draft.merged_settings(report)
        self._settings = draft.settings

    def at(self, key: str) -> Position:
        if key in self.given:
            return self.given[key].position
        return self.position

    def raw(self, key: str) -> object:
        if key in self.given:
            return self.given[key].value
        return None

    def each(self, key: str) -> list[Given]:
        """All that was given for a key that may repeat."""
        return [given for name, given in self._settings if name == key]

    def _typed(self, key: str, cls: type[T], expected: str) -> T | None:
        value = self.raw(key)
        is_bool_for_int = cls is int and isinstance(value, bool)
        if isinstance(value, cls) and not is_bool_for_int:
            return value
        if value is not None:
            message = f"'{key}' must be {expected}, not {value!r}"
            self.report.error(self.at(key), message)
        return None

    def flag(self, key: str, default: bool = False) -> bool:
        value = self._typed(key, bool, "true or false")
        return default if value is None else value

    @overload
    def text(self, key: str) -> str | None: ...
    @overload
    def text(self, key: str, default: str) -> str: ...
    def text(self, key: str, default: str | None = None) -> str | None:
        value = self._typed(key, str, "text")
        return default if value is None else str(value)

    def wire_name(self, key: str, default: str) -> str:
        name = self.text(key, default)
        if key in self.given and not name.isprintable():
            self.report.error(
                self.at(key), f"'{key}' has a character that cannot be printed"
            )
        return name

    def whole_number(self, key: str) -> int | None:
        number = self._typed(key, int, "a whole number")
        return None if number is None else int(number)

    def version(self, key: str) -> int | None:
        number = self.whole_number(key)
        if number is not None and not 1 <= number < 2**31:
            self.report.error(self.at(key), f"'{key}' must be a version from 1 up")
        return number

    def version_or_first(self, key: str) -> int:
        number = self.version(key)
        return 1 if number is None else number

    def choice(self, key: str, choices: Sequence[str]) -> str | None:
        value = self.text(key)
        if value is None or value in choices:
            return value
        self.report.error(self.at(key), f"'{key}' is one of: {', '.join(choices)}")
        return None

    def path(self, key: str) -> str | None:
        path = self.text(key)
        if path is not None and not is_dotted_path(path.removeprefix(".")):
            self.report.error(
                self.at(key), f"'{path}' is not a dotted path of Python names"
            )
        return path

    def items(self, key: str) -> list[object]:
        value = self.raw(key)
        if isinstance(value, str) or not isinstance(value, Iterable | None):
            self.report.error(self.at(key), f"'{key}' must be a list, not {value!r}")
            return []
        return list(value or ())

    def listed(self, key: str) -> list[Given]:
        """The items, each with its position."""
        return [Given(item, locate(item, self.position)) for item in self.items(key)]

    def require(self, *keys: str) -> bool:
        missing = [key for key in keys if self.raw(key) is None]
        for key in missing:
            self.report.error(self.position, f"'{self.name}' needs a '{key}'")
        return not missing


def is_valid_name(name: object, at: Position, report: Report) -> bool:
    if (
        isinstance(name, str)
        and 0 < len(name) <= MAX_NAME_LENGTH
        and name.isprintable()
    ):
        return True
    limit = f"1 to {MAX_NAME_LENGTH} printable characters"
    report.error(locate(name, at), f"a name is {limit}, not {name!r:.60}")
    return False


def by_name(drafts: Iterable[Draft], what: str, report: Report) -> dict[str, Draft]:
    """The drafts in their order, without those whose names are bad or repeated."""
    found: dict[str, Draft] = {}
    for draft in drafts:
        if is_valid_name(draft.name, draft.position, report):
            first = found.setdefault(str(draft.name), draft)
            if first is not draft:
                report.repeated(
                    f"the {what} '{draft.name}'", first.position, draft.position
                )
    return found


class Namespace:
    """Reports things that would have the same name in Python."""

    def __init__(
        self, report: Report, remedy: str = "give one a 'python_name'"
    ) -> None:
        self._report, self._remedy = report, remedy
        self._owners: dict[str, tuple[str, Position]] = {}

    def claim(self, python_name: str, owner: str, at: Position) -> bool:
        claim = owner, at
        if not python_name:
            self._report.error(at, f"{owner} has no letter or digit for a Python name")
            return False
        first = self._owners.setdefault(python_name, claim)
        if first is not claim:
            self._report.error(
                at,
                f"{owner} and {first[0]} (at {first[1]}) would both be "
                f"'{python_name}' in Python; {self._remedy}",
            )
        return first is claim
