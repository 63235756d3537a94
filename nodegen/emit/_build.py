"""Builds a dialect, from definitions to files, and finds a project's dialects.

A build with nothing to do runs only this module, `_cache` and `_output`, so they import
the rest when there is work.
"""

from __future__ import annotations

import contextlib
import os
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._files import is_temporary
from .._folders import real_path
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
from ._output import Change, apply, locked, name_in, owned_files, plan, read_output

if TYPE_CHECKING:
    from ..defs._internal import Collector, Dialect

_TABLE = "[[tool.nodegen.dialects]]"


class Job(NamedTuple):
    """The folders of one dialect."""

    defs: Path
    out: Path
    templates: Path | None = None


def _inputs_digest(job: Job, used: Iterable[str]) -> str | None:
    """Covers a job's definitions and templates. Returns None if they cannot be known."""
    try:
        definitions = definitions_digest([job.defs, *map(Path, used)])
        built_in = shipped_templates_digest()
        own = "" if job.templates is None else templates_digest(job.templates)
    except OSError:
        return None  # the full build says what is wrong
    if built_in is None or own is None:
        return None
    return digest(definitions, built_in, own)


def _files_digest(files: dict[str, str]) -> str:
    return digest(*(part for item in sorted(files.items()) for part in item))


def _outputs_digest(out: Path) -> str:
    paths = owned_files(out)
    return _files_digest({name_in(out, p): read_output(p) for p in paths})


def _cached_model(folder: Path, load: Callable[[Path], Dialect]) -> Dialect:
    """Loads a used dialect through the cache: checking `onnx` outlasts most builds."""
    import pickle

    cache = Cache(folder, "model", digest(tools_digest(), definitions_digest([folder])))
    if stored := cache.read_bytes():
        entry: tuple[Dialect, dict[str, str | None]] = pickle.loads(stored)
        dialect, helpers = entry
        if is_unchanged(helpers):
            return dialect
    dialect = load(folder)
    if not dialect.uses:  # the digest does not cover what it would use in turn
        # A long chain in a pattern may be too deep to pickle.
        with contextlib.suppress(RecursionError):
            cache.write_bytes(pickle.dumps((dialect, helper_digests(dialect))))
    return dialect


def cached_dialect(folder: Path) -> Dialect:
    """Returns the model of a folder or a file. Raises DefinitionError."""
    from ..defs._internal import Loader

    return Loader(_cached_model).load(folder)


def checked_dialect(builder: Collector) -> Dialect:
    """Returns the model of what a builder collected. Raises DefinitionError."""
    from ..defs._internal import Loader

    return Loader(_cached_model).close(builder)


def generate(dialect: Dialect, job: Job, may_spawn: bool = False) -> dict[str, str]:
    """The files of a dialect, by name."""
    from ._format import Formatter
    from ._render import render

    if job.templates is not None and not job.templates.is_dir():
        raise NotADirectoryError(f"the templates folder {job.templates} does not exist")
    pieces = Cache(job.defs, "pieces", tools_digest())
    known = pieces.read()
    before = set(known)
    formatter = Formatter(known, may_spawn)
    folders = [] if job.templates is None else [job.templates]
    files = render(dialect, folders, formatter)
    if formatter.used.keys() != before:
        pieces.write(formatter.used)
    return files


def update(out: Path, files: dict[str, str], check: bool = False) -> list[Change]:
    """Makes `out` hold `files`, unless `check`. Gives what differed."""
    if check:
        return plan(out, files)
    with locked(out):
        changes = plan(out, files)
        apply(out, changes)
    return changes


class Build:
    """A job in two steps, so that all dialects are checked before any is written."""

    def __init__(self, job: Job, may_spawn: bool = False) -> None:
        self.job = job
        self.files: dict[str, str] | None = None
        self._may_spawn = may_spawn
        self._stamp = Cache(job.out, "stamp", tools_digest())
        self._record = self._stamp.read()

    @property
    def used_folders(self) -> list[Path]:
        """The other dialects that the last build read."""
        return list(map(Path, self._record.get("used", [])))

    @property
    def helper_files(self) -> list[Path]:
        """The dialect's own modules, which the last build copied."""
        return [
            Path(p) for p, found in self._record.get("helpers", {}).items() if found
        ]

    def prepare(self) -> None:
        """Generates the files in memory, unless nothing changed since the last build."""
        used = self._record.get("used", [])
        state = _inputs_digest(self.job, used)
        is_same = state is not None and state == self._record.get("inputs")
        if is_same and is_unchanged(self._record["helpers"]):
            is_intact = _outputs_digest(self.job.out) == self._record["outputs"]
            if is_intact and not any(map(is_temporary, self.job.out.glob(".*"))):
                return
        dialect = cached_dialect(self.job.defs)
        self.files = generate(dialect, self.job, self._may_spawn)
        # Not resolved: a link on the way may lead elsewhere by the next build.
        now_used = [str(folder.absolute()) for folder in dialect.used_folders()]
        # `state` was taken before the files were read, so a later edit cannot hide.
        self._record = {
            "used": now_used,
            "inputs": state if now_used == used else None,
            "helpers": helper_digests(dialect),
            "outputs": _files_digest(self.files),
        }

    def finish(self, check: bool = False) -> list[Change]:
        """Writes what `prepare` generated, unless `check`. Gives what differed."""
        if self.files is None:
            return []
        changes = update(self.job.out, self.files, check)
        self._stamp.write(self._record)
        return changes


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
