"""Finds the dialects that one uses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..._folders import shipped
from .._model._dialect import Dialect, Use
from .._model._drafts import Given
from .._model._names import is_dotted_path
from .._model._source import Position, Report, did_you_mean, fail, locate
from ._options import Namespace


def _shipped_folder(name: str, at: Position) -> Path:
    names = [path.name for path in shipped("node_defs").iterdir()]
    if name not in names:
        hint = did_you_mean(name, names)
        hint = hint or "; for your own, write {defs: folder, package: import.path}"
        raise fail(at, f"'{name}' is not a shipped dialect{hint}")
    return shipped("node_defs") / name


def _locate(given: Given) -> tuple[Path, str, Position]:
    """The folder and the package of an entry, and where it is written."""
    entry = given.value
    if not isinstance(entry, Mapping):
        entry = {"name": entry}
    at = locate(next(iter(entry.values()), None), given.position)
    if entry.keys() == {"name"}:
        return _shipped_folder(entry["name"], at), f"nodegen_ops.{entry['name']}", at
    if entry.keys() != {"defs", "package"} or not is_dotted_path(entry["package"]):
        forms = "a shipped name, or {defs: folder, package: import.path}"
        raise fail(at, f"an entry of 'uses' is {forms}")
    folder = Path(entry["defs"])
    # A source without a name is a Python file.
    if at.source.name:
        folder = Path(at.source.path).parent / folder
    if not folder.exists():
        raise fail(at, f"there is no folder {folder}; 'defs' is relative to this file")
    return folder, str(entry["package"]), at


def check_uses(
    entries: Sequence[Given],
    own: Dialect,
    load: Callable[[Path, Position], Dialect],
    report: Report,
) -> tuple[Use, ...]:
    uses = []
    names = Namespace(report, "rename one dialect")
    for given in entries:
        with report.collecting():
            folder, package, at = _locate(given)
            uses.append(Use(load(folder, at), package, folder))
            name = uses[-1].dialect.qualifier
            names.claim(name, f"the dialect '{uses[-1].dialect.name}'", at)
            if name in own.imports:
                report.error(
                    at,
                    f"'{name}' names both a dialect and an import; import it 'as' another name",
                )
    return tuple(uses)
