"""Generates the dialects of a setuptools project that has `[tool.nodegen.setuptools]`.

setuptools calls this for every project while nodegen is installed, so it asks first.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from ..emit._internal import ProjectError, configured_jobs, settings
from ._sources import project_sources

_PYPROJECT = Path("pyproject.toml")


class _Distribution(Protocol):
    """What is needed of setuptools' class, which need not be installed."""

    script_name: str | None


def _is_enabled() -> bool:
    try:
        table = settings(_PYPROJECT)
    except (OSError, ProjectError):
        # setuptools says what is wrong with it.
        return False
    return isinstance(table, dict) and "setuptools" in table


def generate(distribution: _Distribution) -> None:
    """Runs before setuptools looks for packages, so that it finds the generated ones."""
    if distribution.script_name and _is_enabled():
        from ._generate import generate_project

        generate_project(Path())


def source_files(folder: str = "") -> Iterator[str]:
    """What an sdist needs, to generate the packages again."""
    if _is_enabled():
        yield from project_sources(configured_jobs(_PYPROJECT), Path())
