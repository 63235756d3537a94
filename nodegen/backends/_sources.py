"""What an sdist needs, to generate the packages again."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from .._folders import branches, definition_files, shipped
from ..emit._internal import Build, Job


def _inputs(job: Job) -> Iterator[Path]:
    for folder in (job.defs, *Build(job).used_folders):
        if not folder.is_relative_to(shipped("node_defs")):
            yield from definition_files(folder).values()
    if job.templates is not None and job.templates.is_dir():
        for branch in branches(job.templates, with_hidden=True):
            yield from branch.files


def project_sources(jobs: list[Job], root: Path) -> dict[str, Path]:
    """The definitions and templates in the project at `root`, by their paths from it."""
    found = {}
    for job in jobs:
        for path in _inputs(job):
            name = os.path.relpath(path, root)
            if path.is_file() and Path(name).parts[0] != os.pardir:
                found[name] = path
    return found
