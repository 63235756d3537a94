"""What the rest of nodegen may use of this package.

A build with nothing to do comes through here, so whatever needs Jinja or the checks is
imported on its first call.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ._build import Build, Job, generate, update
from ._output import Change, apply, link_chain, locked, owned_files, plan
from ._project import ProjectError, configured_jobs, nearest_pyproject, settings

if TYPE_CHECKING:
    from ..defs._internal import Collector, Dialect

__all__ = [
    "Build",
    "Change",
    "Job",
    "ProjectError",
    "apply",
    "cached_dialect",
    "checked_dialect",
    "configured_jobs",
    "create_project",
    "generate",
    "link_chain",
    "locked",
    "nearest_pyproject",
    "owned_files",
    "plan",
    "reference",
    "settings",
    "update",
]


def cached_dialect(folder: Path) -> Dialect:
    """The model of a folder or a file. Raises DefinitionError."""
    from ._used import CachingLoader

    return CachingLoader().load(folder)


def checked_dialect(builder: Collector) -> Dialect:
    """The model of what a builder collected. Raises DefinitionError."""
    from ._used import CachingLoader

    return CachingLoader().close(builder)


def create_project(folder: Path) -> None:
    """Writes and builds a new project. Raises FileExistsError if one is there."""
    from . import _starter

    _starter.create_project(folder)


def reference(dialect: Dialect) -> str:
    """The dialect's reference, in Markdown."""
    from . import _markdown

    return _markdown.reference(dialect)
