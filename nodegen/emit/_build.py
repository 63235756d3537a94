"""Builds a dialect, from definitions to files, and finds a project's dialects.

A build with nothing to do runs only this module, `_cache` and `_output`, so they import
the rest when there is work.
"""

from __future__ import annotations

import contextlib
import os
import tomllib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._files import is_temporary, replace_file
from .._folders import real_path
from .._reference_lines import LINES_FILE, lines_text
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
    from ..defs._internal import Collector, Dialect, Source, Use
    from ._format import Formatter

_TABLE = "[[tool.nodegen.dialects]]"
_FOLDER_KEYS = ("defs", "out", "templates", "cpp")
_FORMATTERS = ("black", "ruff")


class Job(NamedTuple):
    """The folders of one dialect, and the formatter of its code."""

    defs: Path
    out: Path
    templates: Path | None = None
    formatter: str = "black"
    cpp: Path | None = None

    @property
    def outputs(self) -> list[Path]:
        """The folders that it writes."""
        return [self.out] if self.cpp is None else [self.out, self.cpp]


class Package(NamedTuple):
    """The generated files by name, and the note of the references' lines, if any."""

    files: dict[str, str]
    lines: str | None


def _formatter_version(job: Job) -> str:
    """Returns what `tools_digest` lacks, which covers black."""
    if job.formatter == "black":
        return ""
    from ._ruff import ruff_version

    return ruff_version()


def inputs_digest(job: Job) -> str | None:
    """Covers a job's own YAML, templates and formatter. None if they cannot be known."""
    try:
        built_in = shipped_templates_digest()
        own = "" if job.templates is None else templates_digest(job.templates)
    except OSError:
        return None  # the full build says what is wrong
    definitions = definitions_digest(job.defs)
    if definitions is None or built_in is None or own is None:
        return None
    return digest(definitions, built_in, own, _formatter_version(job))


def _files_digest(files: dict[str, str]) -> str:
    return digest(*(part for item in sorted(files.items()) for part in item))


def _outputs_digest(out: Path) -> str:
    paths = owned_files(out)
    return _files_digest({name_in(out, p): read_output(p) for p in paths})


def _cached_model(folder: Path, load: Callable[[Path], Dialect]) -> Dialect:
    """Loads a used dialect or a frozen version through the cache: checking `onnx` outlasts most builds."""
    import pickle

    if (definitions := definitions_digest(folder)) is None:
        return load(folder)
    # The model's positions spell the folder as it is given here.
    cache = Cache(folder, f"model {folder}", digest(tools_digest(), definitions))
    if stored := cache.read_bytes():
        entry: tuple[Dialect, dict[str, str | None], list[str | None]] = pickle.loads(
            stored
        )
        dialect, helpers, used = entry
        if (
            is_unchanged(helpers)
            and None not in used
            and used == _used_digests(dialect)
        ):
            return dialect
    dialect = load(folder)
    # A long chain in a pattern may be too deep to pickle.
    with contextlib.suppress(RecursionError):
        entry = dialect, helper_digests(dialect), _used_digests(dialect)
        cache.write_bytes(pickle.dumps(entry))
    return dialect


def _used_digests(dialect: Dialect) -> list[str | None]:
    return list(map(definitions_digest, dialect.used_folders()))


def cached_dialect(folder: Path, default_name: str | None = None) -> Dialect:
    """Returns the model of a folder or a file. Raises DefinitionError."""
    from ..defs._internal import Loader

    return Loader(_cached_model).load(folder, default_name)


def checked_dialect(builder: Collector) -> Dialect:
    """Returns the model of what a builder collected. Raises DefinitionError."""
    from ..defs._internal import Loader

    return Loader(_cached_model).close(builder)


def _reference_lines(dialect: Dialect) -> str | None:
    by_source: dict[Source, dict[str, int]] = defaultdict(dict)
    for name, reference in dialect.references.items():
        by_source[reference.position.source][name] = reference.position.line
    files = []
    for source, lines in by_source.items():
        # A Builder's script has no content yet, and may have no file.
        with contextlib.suppress(OSError):
            content = source.content or Path(source.path).read_bytes()
            files.append((source.path, content, lines))
    return lines_text(files) if files else None


def _note_lines(out: Path, lines: str | None) -> None:
    """Writes the note if it differs. Without it, errors only lack a line number."""
    path = out / LINES_FILE
    with contextlib.suppress(OSError):
        if lines is None:
            path.unlink()
        elif not path.is_file() or read_output(path) != lines:
            path.parent.mkdir(exist_ok=True)
            # It names this machine's paths, so no commit may pick it up.
            replace_file(path.with_name(".gitignore"), b"*\n")
            replace_file(path, lines.encode())


def _frozen_package(version: Use, job: Job, formatter: Formatter) -> dict[str, str]:
    """Returns the files of an earlier version, which are rendered once and then cached."""
    from dataclasses import replace

    from ._render import render

    dialect = replace(version.dialect, is_frozen=True)
    sources = [version, *dialect.earlier(), *dialect.uses]
    key = [(use.package, definitions_digest(use.folder)) for use in sources]
    code = [module.text for module in dialect.helper_modules.values()]
    tools = (
        tools_digest(),
        shipped_templates_digest(),
        job.formatter,
        _formatter_version(job),
    )
    cache = Cache(
        version.folder, "package", digest(repr((key, tools, dialect.name)), *code)
    )
    if not (files := cache.read()):
        # Today's templates may ask for what an old version lacks.
        files = render(dialect, [], formatter)
        cache.write(files)
    return files


def generate(dialect: Dialect, job: Job, may_spawn: bool = False) -> Package:
    """Generates a dialect's package in memory, with its earlier versions within it."""
    from ..defs._internal import check_history
    from ._format import Formatter
    from ._render import render

    check_history(dialect)
    if job.templates is not None and not job.templates.is_dir():
        raise NotADirectoryError(f"the templates folder {job.templates} does not exist")
    pieces = Cache(job.defs, job.formatter, tools_digest() + _formatter_version(job))
    known = pieces.read()
    before = set(known)
    formatter = Formatter(job.formatter, known, may_spawn)
    folders = [] if job.templates is None else [job.templates]
    files = render(dialect, folders, formatter)
    for earlier in dialect.earlier():
        frozen = _frozen_package(earlier, job, formatter)
        files |= {f"{earlier.package}/{name}": text for name, text in frozen.items()}
    if formatter.used.keys() != before:
        pieces.write({key: tuple(piece) for key, piece in formatter.used.items()})
    return Package(files, _reference_lines(dialect))


def generate_cpp(dialect: Dialect, job: Job) -> tuple[dict[str, str], list[str]]:
    """Generates a job's C++ in memory, if it has any, and notes for the user."""
    if job.cpp is None:
        return {}, []
    from ._cpp import render_cpp

    return render_cpp(dialect, [] if job.templates is None else [job.templates])


def update(out: Path, package: Package, check: bool = False) -> list[Change]:
    """Makes `out` hold the package, unless `check`. Gives what differed."""
    if check:
        return plan(out, package.files)
    with locked():
        changes = plan(out, package.files)
        apply(out, changes)
        _note_lines(out, package.lines)
    return changes


def update_all(
    job: Job, package: Package, cpp: dict[str, str], check: bool = False
) -> list[Change]:
    """Updates both folders. The C++ goes first, as a user's own file may be in its way."""
    changes = [] if job.cpp is None else update(job.cpp, Package(cpp, None), check)
    return changes + update(job.out, package, check)


class Build:
    """A job in two steps, so that all dialects are checked before any is written."""

    def __init__(self, job: Job, may_spawn: bool = False) -> None:
        self.job = job
        self._package: Package | None = None
        self._cpp: dict[str, str] = {}
        # What the user should know of the C++, once it has been generated.
        self.notes: list[str] = []
        self._may_spawn = may_spawn
        self._stamp = Cache(job.out, "stamp", tools_digest())
        self._record = self._stamp.read()

    @property
    def used_folders(self) -> list[Path]:
        """The other dialects that the last build read."""
        return list(map(Path, self._record.get("used", [])))

    @property
    def helper_files(self) -> list[Path]:
        """The modules of this dialect and of those it uses, which the last build read."""
        return [
            Path(p) for p, found in self._record.get("helpers", {}).items() if found
        ]

    def _is_done(self, inputs: str | None) -> bool:
        """Tells whether all that the last build read and wrote is as it was then."""
        record, outputs = self._record, self.job.outputs
        if inputs is None or inputs != record.get("inputs"):
            return False
        for folder, old in record["used"].items():
            if old is None or old != definitions_digest(Path(folder)):
                return False
        return (
            is_unchanged(record["helpers"])
            and list(map(_outputs_digest, outputs)) == record["outputs"]
            and not any(is_temporary(p) for out in outputs for p in out.glob(".*"))
        )

    def prepare(self) -> None:
        """Generates the files in memory, unless nothing changed since the last build."""
        # Each digest is taken before its files are read, so a later edit cannot hide.
        inputs = inputs_digest(self.job)
        if self._is_done(inputs):
            return
        from ..defs._internal import Loader

        digests: dict[Path, str | None] = {}

        def load_used(folder: Path, load: Callable[[Path], Dialect]) -> Dialect:
            digests[real_path(folder)] = definitions_digest(folder)
            return _cached_model(folder, load)

        dialect = Loader(load_used).load(self.job.defs)
        self._package = generate(dialect, self.job, self._may_spawn)
        self._cpp, self.notes = generate_cpp(dialect, self.job)
        written = [self._package.files, self._cpp][: len(self.job.outputs)]
        self._record = {
            "inputs": inputs,
            # Not resolved: a link on the way may lead elsewhere by the next build.
            "used": {
                str(folder.absolute()): digests.get(real_path(folder))
                or definitions_digest(folder)
                for folder in dialect.used_folders()
            },
            "helpers": helper_digests(dialect),
            "outputs": list(map(_files_digest, written)),
            "lines": self._package.lines,
        }

    def finish(self, check: bool = False) -> list[Change]:
        """Writes what `prepare` generated, unless `check`. Gives what differed."""
        if self._package is None:
            if not check:
                _note_lines(self.job.out, self._record["lines"])
            return []
        changes = update_all(self.job, self._package, self._cpp, check)
        self._stamp.write(self._record)
        return changes


class ProjectError(ValueError):
    """pyproject.toml is missing, or its nodegen settings are wrong."""


def find_pyproject(start: Path) -> Path | None:
    """Returns the pyproject.toml in `start` or above it, if there is one."""
    for folder in (real_path(start), *real_path(start).parents):
        if os.path.isfile(folder / "pyproject.toml"):
            return folder / "pyproject.toml"
    return None


def nearest_pyproject(start: Path) -> Path:
    """The one in `start` or above it. Raises ProjectError if there is none."""
    if found := find_pyproject(start):
        # From the real folder, since on Windows a mapped drive's is on another.
        return Path(os.path.relpath(found, real_path(Path())))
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


def _formatter(pyproject: Path) -> str:
    name = _entry(settings(pyproject), "formatter")
    if name is None:
        return "black"
    if name not in _FORMATTERS:
        raise ProjectError(
            f"{pyproject}: 'formatter' under [tool.nodegen] is "
            f'"black" or "ruff", not {name!r:.60}'
        )
    return str(name)


def _check_outputs(jobs: list[Job]) -> None:
    """Raises ProjectError if C++ would share a folder, or be shipped in a package."""
    packages = [real_path(job.out) for job in jobs]
    folders = [real_path(job.cpp) for job in jobs if job.cpp is not None]
    for folder in folders:
        if folders.count(folder) > 1 or any(map(folder.is_relative_to, packages)):
            raise ProjectError(
                f"{folder}: a dialect's C++ needs a folder of its own, outside any package"
            )


def single_job(
    defs: Path, out: Path, templates: Path | None, cpp: Path | None = None
) -> Job:
    """Returns a job that no project lists, with the formatter of the one around `out`."""
    job = Job(defs, out, templates, cpp=cpp)
    _check_outputs([job])
    if pyproject := find_pyproject(out):
        return job._replace(formatter=_formatter(pyproject))
    return job


def _job(entry: object, pyproject: Path) -> Job:
    if not isinstance(entry, dict):
        entry = {}
    if unknown := sorted(entry.keys() - set(_FOLDER_KEYS)):
        known = ", ".join(_FOLDER_KEYS)
        raise ProjectError(
            f"{pyproject}: unknown key '{unknown[0]}' in {_TABLE}; the keys are {known}"
        )
    are_paths = all(isinstance(value, str) for value in entry.values())
    if not (are_paths and "defs" in entry and "out" in entry):
        raise ProjectError(
            f"{pyproject}: each {_TABLE} needs the paths 'defs' and 'out'"
        )
    folders = {key: pyproject.parent / path for key, path in entry.items()}
    return Job(**folders, formatter=_formatter(pyproject))


def configured_jobs(pyproject: Path, cpp: Path | None = None) -> list[Job]:
    """Returns a project's jobs, with `cpp` in place of their own if it is given.

    Raises ProjectError if there is none, or if two write to one folder.
    """
    entries = _entry(settings(pyproject), "dialects")
    if not entries or not isinstance(entries, list):
        raise ProjectError(f"{pyproject} has no {_TABLE}; add one, or pass DEFS -o OUT")
    jobs = [_job(entry, pyproject) for entry in entries]
    jobs = [job._replace(cpp=cpp or job.cpp) for job in jobs]
    if len({real_path(job.out) for job in jobs}) < len(jobs):
        raise ProjectError(f"{pyproject}: two dialects have the same 'out'")
    _check_outputs(jobs)
    return jobs
