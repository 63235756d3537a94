"""The tests that follow from definitions."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._cases import Case

__all__ = ["cases"]


def cases(defs: str | PathLike[str] | None = None) -> list[Case]:
    """Returns the checks that `nodegen test` runs, each with a `name` and `run()`.

    `defs` is a folder, a file or a shipped dialect's name; by default, the dialects of
    the nearest `pyproject.toml`. Raises DefinitionError if they cannot be built.
    """
    # Each worker process imports this package, and needs none of these.
    from ._cases import cases_of
    from ._library import libraries

    return [case for library in libraries(defs) for case in cases_of(library)]
