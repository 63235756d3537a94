"""Generates the dialects of a setuptools project that has `[tool.nodegen.setuptools]`.

setuptools calls this for every project while nodegen is installed, so it asks first.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..defs._files import definition_files
from ..emit._project import ProjectError, configured_jobs, settings

_PYPROJECT = Path("pyproject.toml")


def _is_enabled() -> bool:
    try:
        table = settings(_PYPROJECT)
    except (OSError, ProjectError):
        return False  # setuptools says what is wrong with it
    return isinstance(table, dict) and "setuptools" in table


def generate(distribution: Any) -> None:
    """Runs before setuptools looks for packages, so that it finds the generated ones."""
    if distribution.script_name and _is_enabled():
        from ._generate import generate_project

        generate_project(Path())


def source_files(folder: str = "") -> Iterator[str]:
    """What an sdist needs, to generate the packages again."""
    for job in configured_jobs(_PYPROJECT) if _is_enabled() else ():
        templates = job.templates.rglob("*") if job.templates else ()
        for path in (*definition_files(job.defs).values(), *templates):
            if path.is_file():
                yield os.path.relpath(path)
