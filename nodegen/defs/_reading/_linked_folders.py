"""Decides whether a linked folder is a part of the dialect, or only lies within it."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..._folders import real_path
from ..._wording import printable
from .._model._source import DefinitionError, Report, Source
from . import _format, _yaml
from ._collector import Collector


def _documents(source: Source) -> list[_yaml.Tree]:
    try:
        return _yaml.parse(source, Report())
    except DefinitionError:
        # The reader reports it, if the folder is read.
        return []


def _used_folders(builder: Collector) -> Iterator[Path]:
    for entry in builder._dialect.lists["uses"]:
        if isinstance(entry.value, dict) and "defs" in entry.value:
            beside = Path(entry.position.source.path).parent
            yield real_path(beside / entry.value["defs"])


def _is_used(source: Source, builder: Collector) -> bool:
    place = real_path(Path(source.path).parent) / Path(source.path).name
    return any(place.is_relative_to(used) for used in _used_folders(builder))


def _objection(document: _yaml.Tree, builder: Collector) -> str | None:
    if isinstance(document, str) and document.is_null:
        return None
    if not isinstance(document, dict) or document.keys().isdisjoint(_format.FILE.keys):
        return "holds no definitions"
    if "dialect" in document and (builder._dialect.lists["places"] or builder._drafts):
        return "starts another dialect"
    for section, entries in document.items():
        if section == "amend" or not isinstance(entries, dict):
            continue
        for draft in builder._drafts.get(section, []):
            if draft.name in entries:
                return f"defines '{draft.name}' again"
    return None


def own_sources(
    link: Path, sources: Sequence[Source], builder: Collector
) -> list[Source]:
    """Those of a linked folder's files that add to what `builder` has read."""
    unused = [source for source in sources if not _is_used(source, builder)]
    for source in unused:
        for document in _documents(source):
            if objection := _objection(document, builder):
                logging.getLogger("nodegen").warning(
                    "%s: warning: this linked folder is not read, because %s",
                    printable(str(link)),
                    printable(f"{source.name} {objection}"),
                )
                return []
    return unused
