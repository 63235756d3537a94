"""Keeps the results of a dialect's checks for as long as nothing that they read changes.

A result depends on the definitions that its check reaches, and on each file that a worker
read: nodegen, the runtimes, and users' modules and data. With nothing changed, the list of
checks is kept too, so the definitions are not even loaded.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from .._folders import definition_files, real_path
from ..emit._internal import (
    Cache,
    Job,
    definitions_digest,
    digest,
    helper_digests,
    inputs_digest,
    is_unchanged,
    shipped_templates_digest,
    templates_digest,
    tools_digest,
)
from ._library import Library
from ._reads import Reads, stamp_of
from ._suite import Entry, Result, Settings, entries_of, results, without_meaning
from ._worker import limits


class Suite:
    """A dialect's checks. `idle` names the nodes that have no meaning to check."""

    def __init__(self, library: Library, uses_cache: bool) -> None:
        self._library = library
        setting = repr((sys.executable, sys.path, os.getcwd(), library.job, limits()))
        self._cache = Cache(library.defs, "checks", digest(tools_digest(), setting))
        stored = self._cache.read()
        files = stored.get("files", {})
        if any(stamp_of(path) != stamp for path, stamp in files.items()):
            stored = {}
        self._uses_cache = uses_cache
        self._files = stored.get("files", {})
        self._passes = stored.get("passes", {})
        self._listing = self._current(stored.get("listing"))
        self.name: str = self._listing["name"]
        self.is_standard: bool = self._listing["is_standard"]
        self.idle: list[str] = self._listing["idle"]
        self.entries = [Entry(*entry) for entry in self._listing["entries"]]

    def _sources(self, used: Sequence[str]) -> list[str | None]:
        """Covers the YAML and the templates. None stands for what cannot be known."""
        library = self._library
        own = inputs_digest(library.job or Job(library.defs, library.defs))
        return [own, *(definitions_digest(Path(folder)) for folder in used)]

    def _templates(self) -> list[str | None]:
        job = self._library.job
        own = [templates_digest(job.templates)] if job and job.templates else []
        return [shipped_templates_digest(), *own]

    def _current(self, stored: dict[str, Any] | None) -> dict[str, Any]:
        """Returns the checks and the digests of the definitions, from `stored` if it holds."""
        sources = self._sources(stored["used"] if stored else [])
        is_same = stored and None not in sources and sources == stored["sources"]
        if stored and is_same and self._uses_cache and is_unchanged(stored["helpers"]):
            return stored
        from ._digests import definition_digests

        start = time.time_ns()
        dialect = self._library.dialect
        used = [str(folder.absolute()) for folder in dialect.used_folders()]
        # The first was taken before its files were read, so a later edit cannot hide.
        sources[1:] = self._sources(used)[1:]
        # A history has no folder until its first version.
        folders = filter(Path.exists, map(Path, used))
        files = (f for folder in folders for f in definition_files(folder).values())
        if any(file.stat().st_ctime_ns >= start for file in files):
            sources.append(None)
        helpers = helper_digests(dialect)
        common = repr((sources[1:], sorted(helpers.items()), self._templates()))
        return {
            "name": str(dialect.name),
            "is_standard": bool(dialect.standard),
            "idle": list(map(str, without_meaning(dialect))),
            "entries": [(str(e.about), *e[1:]) for e in entries_of(dialect)],
            "used": used,
            "sources": sources,
            "helpers": helpers,
            "digests": {} if None in sources else definition_digests(dialect, common),
        }

    def _key(
        self, entry: Entry, nodes: Sequence[str], settings: Settings
    ) -> str | None:
        if entry.kind == "cpp":
            # What native code reads and loads cannot be known.
            return None
        settings = settings._replace(libraries=())
        own = f"rule {entry.about}" if entry.kind == "rule" else entry.about
        digests = [self._listing["digests"].get(name) for name in (own, *nodes)]
        return None if None in digests else digest(repr(settings), *digests)

    def _cached(self, entry: Entry, settings: Settings) -> Result | None:
        if not self._uses_cache or entry.name not in self._passes:
            return None
        key, nodes, result = self._passes[entry.name]
        return Result(*result) if key == self._key(entry, nodes, settings) else None

    def _keep(
        self, entry: Entry, settings: Settings, result: Result, reads: Reads | None
    ) -> None:
        self._passes.pop(entry.name, None)
        if reads is None:
            return
        # A worker may have set variables of its own, so it is this process's that count.
        variables = {name: stamp_of(name) for name in reads.variables}
        for path, stamp in (reads.files | variables).items():
            if self._files.setdefault(path, stamp) != stamp:
                # It changed during the run. No file has this stamp.
                self._files[path] = ()
        nodes = sorted(reads.nodes)
        key = self._key(entry, nodes, settings)
        if key and not (result.report or reads.is_doubtful):
            self._passes[entry.name] = key, nodes, tuple(result)

    def _save(self) -> None:
        """Stores the results, without the files that the digests cover more finely."""
        library = self._library
        yaml = {
            str(real_path(file)) for file in definition_files(library.defs).values()
        }
        files = {
            path: stamp
            for path, stamp in self._files.items()
            if not (library.is_generated(path) or _is_among(path, yaml))
        }
        self._cache.write(
            {"listing": self._listing, "files": files, "passes": self._passes}
        )

    def results(
        self, entries: Sequence[Entry], settings: Settings, in_process: bool
    ) -> Generator[tuple[Result, bool], None, None]:
        """Yields each check's result in order, and whether it came from the cache."""
        if settings.model is not None:
            # Native code may be all that opens it.
            path = str(settings.model.path)
            self._files.setdefault(path, stamp_of(path))
        cached = {entry: self._cached(entry, settings) for entry in entries}
        left = [entry for entry in entries if cached[entry] is None]
        try:
            with closing(results(self._library, left, settings, in_process)) as fresh:
                for entry in entries:
                    if (result := cached[entry]) is not None:
                        yield result, True
                        continue
                    result, reads = next(fresh)
                    self._keep(entry, settings, result, reads)
                    yield result, False
        finally:
            if self._library.is_loaded:
                self._save()


def _is_among(path: str, yaml: set[str]) -> bool:
    return path.lower().endswith((".yaml", ".yml")) and os.path.realpath(path) in yaml
