"""Drafts: builder calls as they were made, unchecked, each with its position.

The checks read a draft's settings through `Options`, after `amended` has folded each
`amend` into the node that it names.
"""

from __future__ import annotations

import graphlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar, overload

from .._folders import PACKAGE_FOLDER
from ._names import is_dotted_path
from ._source import Position, Report, Source, locate

_PACKAGE = f"{PACKAGE_FOLDER}{os.sep}"

T = TypeVar("T")

_MAX_NAME_LENGTH = 1000

_FIELD_GROUPS = ("inputs", "members", "results")
UNKNOWN_RULE = "unknown()"


class Given(NamedTuple):
    """A value as the user gave it, still unchecked."""

    value: Any
    position: Position


def _may_repeat(key: str, first: object, second: object) -> bool:
    """Tells whether a key may be given twice.

    A flag may, and `Builder(name)` may load a file that has its name. Annotations are merged,
    and then checked, name by name.
    """
    if key == "annotations":
        return True
    return first is second is True or (key == "name" and first == second)


@dataclass
class Draft:
    """A named thing. `settings` may hold a key twice until the checks see it."""

    name: Any
    position: Position
    settings: list[tuple[str, Given]] = field(default_factory=list)
    lists: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def merged_settings(self, report: Report) -> dict[str, Given]:
        merged: dict[str, Given] = {}
        for key, given in self.settings:
            first = merged.setdefault(key, given)
            if first is not given and not _may_repeat(key, first.value, given.value):
                report.repeated(
                    f"'{key}' of '{self.name}'", first.position, given.position
                )
        return merged


class Cursor:
    """Tracks where the current builder call was written: in YAML, or else in Python."""

    def __init__(self) -> None:
        self.in_yaml: Position | None = None

    def here(self) -> Position:
        if self.in_yaml is not None:
            return self.in_yaml
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        return Position(Source(frame.f_code.co_filename, ""), frame.f_lineno)

    def given(self, value: object) -> Given:
        return Given(value, locate(value, self.here()))

    def draft(self, name: object, /, **settings: object) -> Draft:
        """A draft with those settings that are not None."""
        position = locate(name, self.here())
        given = [
            (key, Given(value, locate(value, position)))
            for key, value in settings.items()
            if value is not None
        ]
        return Draft(name, position, given)


class Options:
    """A draft's settings. Each getter reports a wrong value, and gives the default for it."""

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
        """Returns every value of a key that may repeat."""
        return [given for name, given in self._settings if name == key]

    def _typed(self, key: str, cls: type[T], expected: str) -> T | None:
        if key not in self.given:
            return None
        value = self.given[key].value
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
        and 0 < len(name) <= _MAX_NAME_LENGTH
        and name.isprintable()
    ):
        return True
    limit = f"1 to {_MAX_NAME_LENGTH} printable characters"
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

    def reserve(self, python_name: str, owner: str, at: Position) -> bool:
        """Takes a name for `owner`. Tells whether it was free, and reports if not."""
        entry = owner, at
        if not python_name:
            self._report.error(at, f"{owner} has no letter or digit for a Python name")
            return False
        first = self._owners.setdefault(python_name, entry)
        if first is not entry:
            self._report.error(
                at,
                f"{owner} and {first[0]} (at {first[1]}) would both be "
                f"'{python_name}' in Python; {self._remedy}",
            )
        return first is entry


def amended(
    nodes: dict[str, Draft], amendments: Sequence[Draft], report: Report
) -> dict[str, Draft]:
    """Folds amendments into copies of their nodes, so that the builder can write again."""
    by_target = defaultdict(list)
    for amendment in amendments:
        if not is_valid_name(amendment.name, amendment.position, report):
            continue
        if amendment.name not in nodes:
            report.unknown(amendment.position, "node", amendment.name, nodes)
        by_target[amendment.name].append(amendment)
    merged = dict(nodes)
    for name, node in nodes.items():
        if name in by_target:
            merged[name] = _merge(node, by_target[name], report)
    return merged


def _merge(node: Draft, amendments: list[Draft], report: Report) -> Draft:
    parts = [node, *amendments]
    merged = Draft(node.name, node.position, _merge_settings(node, amendments))
    for part in parts:
        for key, items in part.lists.items():
            if key not in _FIELD_GROUPS:
                merged.lists[key] += items
    _allow_one("modes", [part.lists["modes"] for part in amendments], node, report)
    for group in _FIELD_GROUPS:
        fields = by_name(node.lists[group], "field", report)
        added = [
            [f for f in a.lists[group] if f.name not in fields] for a in amendments
        ]
        _allow_one(group, added, node, report)
        for amendment in amendments:
            for name, draft in by_name(amendment.lists[group], "field", report).items():
                if name in fields:
                    fields[name] = _merge_field(fields[name], draft)
                else:
                    fields[name] = draft
        merged.lists[group] = list(fields.values())
    return merged


def _merge_settings(node: Draft, amendments: list[Draft]) -> list[tuple[str, Given]]:
    """Joins the settings. One amendment's `doc` goes above the node's own."""
    own = list(node.settings)
    added = [setting for amendment in amendments for setting in amendment.settings]
    below, above = _find_doc(own), _find_doc(added)
    if below is not None and above is not None:
        own.remove(("doc", below))
        text = f"{above.value.rstrip()}\n\n{below.value}"
        added[added.index(("doc", above))] = "doc", Given(text, above.position)
    return own + added


def _find_doc(settings: list[tuple[str, Given]]) -> Given | None:
    docs = (given for key, given in settings if key == "doc")
    return next((given for given in docs if isinstance(given.value, str)), None)


def _allow_one(
    group: str, additions: list[list[Draft]], node: Draft, report: Report
) -> None:
    """Refuses additions by two amendments, whose order would be that of the files."""
    places = [added[0].position for added in additions if added]
    if len(places) > 1:
        report.repeated(f"an addition to the {group} of '{node.name}'", *places[:2])


def _merge_field(own: Draft, amendment: Draft) -> Draft:
    """Joins a field's settings. A type rule may take the place of `unknown()`."""
    gives_type = any(key == "type" for key, _ in amendment.settings)
    kept = [
        (key, given)
        for key, given in own.settings
        if not (gives_type and key == "type" and given.value == UNKNOWN_RULE)
    ]
    return replace(own, settings=kept + amendment.settings)


def find_cycle(edges: Mapping[str, Iterable[str]]) -> list[str]:
    """Returns names that lead from one back to itself, or none if there is no cycle."""
    try:
        graphlib.TopologicalSorter(edges).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []
