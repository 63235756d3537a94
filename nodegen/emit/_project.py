"""Reads a project's dialects from its pyproject.toml."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path

from .._folders import real_path
from ._build import Job

_TABLE = "[[tool.nodegen.dialects]]"


class ProjectError(ValueError):
    """pyproject.toml is missing, or its nodegen settings are wrong."""


def nearest_pyproject(start: Path) -> Path:
    """The one in `start` or above it. Raises ProjectError if there is none."""
    for folder in (real_path(start), *real_path(start).parents):
        if (folder / "pyproject.toml").is_file():
            # From the real folder, since on Windows a mapped drive's is on another.
            return Path(os.path.relpath(folder / "pyproject.toml", real_path(Path())))
    raise ProjectError(
        f"no pyproject.toml here or above; pass DEFS -o OUT, or add one with {_TABLE}"
    )


def _entry(table: object, key: str) -> object:
    if isinstance(table, dict):
        return table.get(key)
    return None


def settings(pyproject: Path) -> object:
    """The `tool.nodegen` table, if there is one."""
    try:
        tools = tomllib.loads(pyproject.read_text(encoding="utf-8-sig")).get("tool")
    except (ValueError, RecursionError) as error:
        raise ProjectError(f"{pyproject}: {error}") from None
    return _entry(tools, "nodegen")


def _job(entry: object, pyproject: Path) -> Job:
    if not isinstance(entry, dict):
        entry = {}
    if unknown := sorted(entry.keys() - set(Job._fields)):
        known = ", ".join(Job._fields)
        raise ProjectError(
            f"{pyproject}: unknown key '{unknown[0]}' in {_TABLE}; the keys are {known}"
        )
    are_paths = all(isinstance(value, str) for value in entry.values())
    if not (are_paths and "defs" in entry and "out" in entry):
        raise ProjectError(
            f"{pyproject}: each {_TABLE} needs the paths 'defs' and 'out'"
        )
    return Job(**{key: pyproject.parent / path for key, path in entry.items()})


def configured_jobs(pyproject: Path) -> list[Job]:
    """Raises ProjectError if there is none, or if two write to one folder."""
    entries = _entry(settings(pyproject), "dialects")
    if not entries or not isinstance(entries, list):
        raise ProjectError(f"{pyproject} has no {_TABLE}; add one, or pass DEFS -o OUT")
    jobs = [_job(entry, pyproject) for entry in entries]
    if len({real_path(job.out) for job in jobs}) < len(jobs):
        raise ProjectError(f"{pyproject}: two dialects have the same 'out'")
    return jobs
