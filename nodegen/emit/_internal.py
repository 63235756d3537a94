"""What the rest of nodegen may use of this package.

A build with nothing to do comes through here, so whatever needs Jinja or the checks is
imported on its first call.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ._build import (
    Build,
    Job,
    ProjectError,
    cached_dialect,
    checked_dialect,
    configured_jobs,
    find_pyproject,
    generate,
    generate_cpp,
    inputs_digest,
    nearest_pyproject,
    settings,
    single_job,
    update,
    update_all,
)
from ._cache import (
    Cache,
    definitions_digest,
    digest,
    helper_digests,
    is_unchanged,
    shipped_templates_digest,
    templates_digest,
    tools_digest,
)
from ._output import Change, apply, link_chain, locked, owned_files, plan

if TYPE_CHECKING:
    from ..defs._internal import Dialect

__all__ = [
    "Build",
    "Cache",
    "Change",
    "Job",
    "ProjectError",
    "apply",
    "cached_dialect",
    "checked_dialect",
    "configured_jobs",
    "create_project",
    "definitions_digest",
    "digest",
    "find_pyproject",
    "generate",
    "generate_cpp",
    "helper_digests",
    "inputs_digest",
    "is_unchanged",
    "link_chain",
    "locked",
    "nearest_pyproject",
    "owned_files",
    "plan",
    "reference",
    "settings",
    "shipped_templates_digest",
    "single_job",
    "templates_digest",
    "tools_digest",
    "update",
    "update_all",
]


def create_project(folder: Path, cpp: bool = False) -> None:
    """Writes and builds a new project. Raises FileExistsError if one is there."""
    from ._starter import write_project

    write_project(folder, cpp)


def reference(dialect: Dialect) -> str:
    """The dialect's reference, in Markdown."""
    from ._markdown import reference_page

    return reference_page(dialect)
