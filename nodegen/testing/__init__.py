"""The tests that follow from definitions."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._suite import Case

__all__ = ["cases"]


def cases(defs: str | PathLike[str] | None = None) -> list[Case]:
    """Returns the checks that `nodegen test` runs, each with a `name` and `run()`.

    `defs` is a folder, a file or a shipped dialect's name; by default, the dialects of
    the nearest `pyproject.toml`. Raises DefinitionError if they cannot be built.
    """
    from ._library import libraries
    from ._suite import Case, entries_of

    found = libraries(defs)
    return [Case(one, entry) for one in found for entry in entries_of(one.dialect)]
