"""Plug-ins for build backends, which find them through entry points.

This module has what both do: generate a project's dialects, and list their files.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from .._folders import branches, definition_files, shipped
from .._wording import printable_lines
from ..emit._internal import Build, configured_jobs, owned_files

__all__: list[str] = []


def generate_project(root: Path) -> list[Build]:
    """Builds a project's dialects. A failure ends the backend without a traceback."""
    try:
        builds = [Build(job) for job in configured_jobs(root / "pyproject.toml")]
        for build in builds:
            build.prepare()
        for build in builds:
            build.finish()
    except (OSError, ValueError) as error:
        raise SystemExit(printable_lines(f"nodegen: error: {error}")) from None
    except Exception as error:
        # Imported late: a build with nothing to do does not load the checks.
        from ..defs._internal import DefinitionError

        if isinstance(error, DefinitionError):
            raise SystemExit(printable_lines(str(error))) from None
        raise
    return builds


def path_within(folder: Path | str, path: Path) -> Path | None:
    """The way from `folder` down to `path`, if there is one. Links are not followed."""
    absolute = Path(os.path.abspath(path))
    if not absolute.is_relative_to(os.path.abspath(folder)):
        return None
    return absolute.relative_to(os.path.abspath(folder))


def _files_of(build: Build) -> Iterator[Path]:
    job = build.job
    read = list(build.helper_files)
    for folder in (job.defs, *build.used_folders):
        read += definition_files(folder).values()
    yield from (path for path in read if not path.is_relative_to(shipped("node_defs")))
    if job.templates is not None and job.templates.is_dir():
        for branch in branches(job.templates, with_hidden=True):
            yield from branch.files
    for out in job.outputs:
        yield from owned_files(out)


def sdist_files(builds: list[Build], root: Path) -> dict[str, Path]:
    """The project's definitions, templates and output, by their paths from `root`."""
    found = {}
    for build in builds:
        for path in _files_of(build):
            if path.is_file() and (name := path_within(root, path)):
                found[str(name)] = path
    return found
