"""The step that both backends run."""

from __future__ import annotations

from pathlib import Path

from ..defs._source import DefinitionError
from ..emit._build import Build, Job
from ..emit._project import configured_jobs


def generate_project(root: Path) -> list[Job]:
    """Builds a project's dialects. A failure ends the backend without a traceback."""
    try:
        builds = [Build(job) for job in configured_jobs(root / "pyproject.toml")]
        for build in builds:
            build.prepare()
        for build in builds:
            build.finish()
    except DefinitionError as error:
        raise SystemExit(str(error)) from None
    except (OSError, ValueError) as error:
        raise SystemExit(f"nodegen: error: {error}") from None
    return [build.job for build in builds]
