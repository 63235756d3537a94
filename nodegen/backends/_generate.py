"""The step that both backends run."""

from __future__ import annotations

from pathlib import Path

from ..emit._internal import Build, Job, configured_jobs


def generate_project(root: Path) -> list[Job]:
    """Builds a project's dialects. A failure ends the backend without a traceback."""
    try:
        builds = [Build(job) for job in configured_jobs(root / "pyproject.toml")]
        for build in builds:
            build.prepare()
        for build in builds:
            build.finish()
    except (OSError, ValueError) as error:
        raise SystemExit(f"nodegen: error: {error}") from None
    except Exception as error:
        # Imported late: a build with nothing to do does not load the checks.
        from ..defs._internal import DefinitionError

        if isinstance(error, DefinitionError):
            raise SystemExit(str(error)) from None
        raise
    return [build.job for build in builds]
