"""Reads a project's dialects from its pyproject.toml."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

from .._folders import real_path
from ._build import Job

_TABLE = "[[tool.nodegen.dialects]]"


class ProjectError(ValueError):
    """pyproject.toml is missing, or its nodegen settings are wrong."""


def nearest_pyproject(start: Path) -> Path:
    for folder in (real_path(start), *real_path(start).parents):
        if (folder / "pyproject.toml").is_file():
            return Path(os.path.relpath(folder / "pyproject.toml"))
    raise ProjectError(
        f"no pyproject.toml here or above; pass DEFS -o OUT, or add one with {_TABLE}"
    )


def settings(pyproject: Path) -> Any:
    """The `tool.nodegen` table, if there is one."""
    try:
        tools = tomllib.loads(pyproject.read_text(encoding="utf-8-sig")).get("tool")
    except (ValueError, RecursionError) as error:
        raise ProjectError(f"{pyproject}: {error}") from None
    return tools.get("nodegen") if isinstance(tools, dict) else None


def _job(entry: Any, pyproject: Path) -> Job:
    keys = set(entry) if isinstance(entry, dict) else set()
    if unknown := sorted(keys - set(Job._fields)):
        known = ", ".join(Job._fields)
        raise ProjectError(
            f"{pyproject}: unknown key '{unknown[0]}' in {_TABLE}; the keys are {known}"
        )
    if not {"defs", "out"} <= keys or not all(
        isinstance(v, str) for v in entry.values()
    ):
        raise ProjectError(
            f"{pyproject}: each {_TABLE} needs the paths 'defs' and 'out'"
        )
    return Job(**{key: pyproject.parent / path for key, path in entry.items()})


def configured_jobs(pyproject: Path) -> list[Job]:
    table = settings(pyproject)
    entries = table.get("dialects") if isinstance(table, dict) else None
    if not entries or not isinstance(entries, list):
        raise ProjectError(f"{pyproject} has no {_TABLE}; add one, or pass DEFS -o OUT")
    jobs = [_job(entry, pyproject) for entry in entries]
    if len({real_path(job.out) for job in jobs}) < len(jobs):
        raise ProjectError(f"{pyproject}: two dialects have the same 'out'")
    return jobs
