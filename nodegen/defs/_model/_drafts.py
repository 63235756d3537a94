"""What the builders collect: calls as they were made, each with its position."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._folders import PACKAGE_FOLDER
from ._source import Position, Report, Source, locate

_PACKAGE = f"{PACKAGE_FOLDER}{os.sep}"


class Given(NamedTuple):
    """A value as the user gave it, still unchecked."""

    value: Any
    position: Position


def _may_repeat(key: str, first: object, second: object) -> bool:
    """A flag may be raised twice, and `Builder(name)` may load a file that has its name.

    Annotations are merged, and then checked, name by name.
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
    """Where the current builder call was written: in YAML, or else in Python."""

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
