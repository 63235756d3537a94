"""One build, from definitions to files. It imports little until it has work to do."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._files import is_temporary
from .._folders import shipped
from . import _output
from ._cache import Cache, digest
from ._fingerprints import (
    definitions_digest,
    helper_digests,
    is_unchanged,
    templates_digest,
    tools_digest,
)
from ._output import Change

if TYPE_CHECKING:
    from ..defs._internal import Dialect


class Job(NamedTuple):
    """The folders of one dialect."""

    defs: Path
    out: Path
    templates: Path | None = None

    @property
    def template_folders(self) -> list[Path]:
        """The user's own: none, or one."""
        if self.templates is None:
            return []
        return [self.templates]


def _inputs(job: Job, used: Iterable[str]) -> str | None:
    """Changes with anything that a job's output depends on. None if that is not known."""
    parts = [definitions_digest([job.defs, *map(Path, used)])]
    for folder in [shipped("templates"), *job.template_folders]:
        templates = templates_digest(folder)
        if templates is None:
            return None
        parts.append(templates)
    return digest(*parts)


def _files_digest(files: dict[str, str]) -> str:
    return digest(*(part for item in sorted(files.items()) for part in item))


def _outputs(out: Path) -> str:
    paths = _output.owned_files(out)
    return _files_digest({_output.name_in(out, p): _output.read(p) for p in paths})


def _state(job: Job, used: list[str]) -> str | None:
    try:
        return _inputs(job, used)
    except OSError:
        return None  # the full build says what is wrong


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
    files = render(dialect, job.template_folders, formatter)
    if formatter.used.keys() != before:
        pieces.write(formatter.used)
    return files


def update(out: Path, files: dict[str, str], check: bool = False) -> list[Change]:
    """Makes `out` hold `files`, unless `check`. Gives what differed."""
    if check:
        return _output.plan(out, files)
    with _output.locked(out):
        changes = _output.plan(out, files)
        _output.apply(out, changes)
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
        return list(map(Path, self._record.get("helpers", [])))

    def prepare(self) -> None:
        """Generates the files in memory, unless nothing changed since the last build."""
        used = self._record.get("used", [])
        state = _state(self.job, used)
        is_same = state is not None and state == self._record.get("inputs")
        if is_same and is_unchanged(self._record["helpers"]):
            is_intact = _outputs(self.job.out) == self._record["outputs"]
            if is_intact and not any(map(is_temporary, self.job.out.glob(".*"))):
                return
        from ..defs._internal import used_folders
        from ._used import CachingLoader

        dialect = CachingLoader().load(self.job.defs)
        self.files = generate(dialect, self.job, self._may_spawn)
        # Not resolved: a link on the way may lead elsewhere by the next build.
        now_used = [str(folder.absolute()) for folder in used_folders(dialect)]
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
