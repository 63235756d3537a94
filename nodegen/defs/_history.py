"""A dialect's history: the frozen copies of its released versions.

A copy has the very bytes of the definitions and their Python. Its manifest adds what
those cannot say in their new place, and the checksums that show a later edit.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .._folders import MANIFEST, definition_files, real_path, shipped
from ._builders import Collector
from ._compat import code_key, file_findings, form_breaks, methods_of, migrated_names
from ._drafts import Options
from ._model_dialect import Dialect, Rule, Use
from ._model_nodes import Node
from ._reader import read_definitions
from ._source import Position, Report, Source, fail, read_source


class Pin(NamedTuple):
    """Where a used dialect lies, seen from the frozen copy, and its version at the time.

    A shipped dialect is found by its name, and has no `defs`.
    """

    defs: str
    version: int


class Manifest(NamedTuple):
    """The dialect's name, the version before it, its `uses` by package, and checksums."""

    name: str
    previous: int | None = None
    uses: Mapping[str, Pin] = {}
    files: Mapping[str, str] = {}


class Frozen(NamedTuple):
    """A frozen copy that is being loaded."""

    folder: Path
    manifest: Manifest


def frozen_versions(history: Path) -> dict[int, Path]:
    """Returns the folders of the frozen versions, the oldest first."""
    folders = (path for path in history.glob("v*") if path.is_dir())
    named = (path for path in folders if re.fullmatch("v[1-9][0-9]*", path.name))
    return dict(sorted((int(path.name[1:]), path) for path in named))


def history_folder(options: Options) -> Path | None:
    """Returns the folder that the key `history` names, if it is given."""
    given, at = options.raw("history"), options.at("history")
    text = given if isinstance(given, os.PathLike) else options.text("history")
    if text is None:
        return None
    # A source without a name is a Python file.
    folder = Path(at.source.path).parent / text if at.source.name else Path(text)
    defs, place = real_path(Path(options.position.source.path)), real_path(folder)
    if place.is_relative_to(defs):
        hint = "whose files are all read as today's; put it beside them: ../history"
        raise fail(at, f"'history' lies among the definitions, {hint}")
    if place.is_file():
        raise fail(at, f"'history' is a folder, but {folder} is a file")
    return folder


def _checksum(content: bytes | None) -> str:
    # git may convert line ends.
    return hashlib.sha256((content or b"").replace(b"\r\n", b"\n")).hexdigest()[:16]


def read_manifest(folder: Path) -> Manifest | None:
    """Returns a frozen copy's manifest. Raises DefinitionError if the copy was edited."""
    if not (folder / MANIFEST).is_file():
        return None
    source = read_source(folder / MANIFEST, MANIFEST)
    try:
        stored = json.loads(source.content or b"")
        pins = {package: Pin(**pin) for package, pin in stored["uses"].items()}
        manifest = Manifest(
            stored["name"], stored["previous"], pins, {**stored["files"]}
        )
    except (ValueError, TypeError, KeyError, AttributeError):
        raise fail(Position(source), "this file is damaged; restore it") from None
    report = Report()
    for name in {*manifest.files, *definition_files(folder)}:
        with report.collecting():
            file = read_source(folder / name, name)
            if (found := _checksum(file.content)) != manifest.files.get(name):
                report.error(
                    Position(file),
                    f"{folder.name} is frozen, but this file was changed or added; undo "
                    f'that, or to amend the release, enter "{name}": "{found}" in {MANIFEST}',
                )
    report.raise_any()
    return manifest


def pinned(use: Use, pin: Pin | None) -> Use:
    """Returns the used dialect as it was at the freeze, if it has kept that version."""
    for earlier in use.dialect.earlier():
        if pin is not None and earlier.dialect.version == pin.version:
            package = f"{use.package}.v{pin.version}"
            return Use(earlier.dialect, package, earlier.folder)
    return use


def _frozen_files(
    dialect: Dialect, sources: Iterable[Source], folder: Path
) -> dict[str, bytes]:
    """Returns the files of a frozen copy in `folder`, by name, with the manifest last."""
    files = [*sources, *(module.source for module in dialect.helper_modules.values())]
    uses = {}
    for use in dialect.uses:
        defs = ""
        if not use.folder.is_relative_to(shipped("node_defs")):
            defs = Path(
                os.path.relpath(real_path(use.folder), real_path(folder))
            ).as_posix()
        uses[use.package] = Pin(defs, use.dialect.version)._asdict()
    manifest = {
        "name": dialect.name,
        "previous": dialect.previous and dialect.previous.dialect.version,
        "uses": uses,
        "files": dict(sorted((file.name, _checksum(file.content)) for file in files)),
    }
    text = json.dumps(manifest, indent=2) + "\n"
    return {file.name: file.content or b"" for file in files} | {
        MANIFEST: text.encode()
    }


def _pairs(old: Dialect, new: Dialect) -> list[tuple[Node, Node | None]]:
    """Pairs each node of the old version with today's node of the same operator."""
    twins = {node.op: node for node in new.current_nodes()}
    return [(node, twins.get(node.op)) for node in old.current_nodes()]


def kept_nodes(dialect: Dialect) -> list[tuple[Node, Node]]:
    """Returns the previous version's nodes that need no migration, each with today's.

    One that has a migration of its own is taken to have changed its meaning.
    """
    if dialect.previous is None:
        return []
    old = dialect.previous.dialect
    forms = (form for rule in dialect.rewrites.up for form in rule.alternatives)
    changed = {
        f.pattern.root.callee.node for f in forms if len(list(f.pattern.walk())) == 1
    }
    return [
        (node, twin)
        for node, twin in _pairs(old, dialect)
        if twin and node not in changed and not form_breaks(node, twin, old, dialect)
    ]


def _check_migrations(old: Dialect, new: Dialect, report: Report) -> None:
    migrated = migrated_names(new)
    for node, twin in _pairs(old, new):
        if node.name in migrated or not node.serialize:
            continue
        remedy = f"add a migration: a rule that matches v{old.version}.{node.name}"
        if twin is None:
            report.error(
                node.position, f"{node.name} is gone in version {new.version}; {remedy}"
            )
            continue
        for found in form_breaks(node, twin, old, new):
            change = f"{twin.name} changed since version {old.version}: {found.change}"
            report.error(twin.position, f"{change}; {remedy}")


def _migration_keys(dialect: Dialect) -> dict[object, Rule]:
    keys: dict[object, Rule] = {}
    for rule in dialect.rewrites.up + dialect.rewrites.down:
        for form in rule.alternatives:
            texts = [form.text, form.replace_text, *(c.text for c in form.conditions)]
            keys[rule.priority, *map(code_key, texts)] = rule
    return keys


def _traits(node: Node, dialect: Dialect) -> dict[str, object]:
    """Returns keys for all else that decides what a node computes, by their descriptions."""
    traits: dict[str, object] = {
        "flags": (node.flags, node.role, node.fused_activation),
        "inputs' shapes": [field.shape_text for field in node.inputs],
    }
    for place, result in enumerate(node.results, 1):
        texts = (
            e and code_key(e.text, node)
            for e in (result.rule, result.infer, result.content)
        )
        traits[f"result {place}"] = result.aliases is None, *texts
    for name, code in methods_of(node).items():
        traits[f"method '{name}'"] = code_key(code)
    if node.gradient:
        # They are the expansion of its Grad node.
        derivatives = dialect.rewrites.derivatives.get(node.name, ())
        traits["derivative"] = [
            d.body and code_key(d.body.text, node) for d in derivatives
        ]
    return traits


def _trait_changes(old: Dialect, new: Dialect) -> Iterator[tuple[str, Position, str]]:
    """Yields the changes that `compat` lets pass, since they seldom break a file."""
    for node, twin in _pairs(old, new):
        if twin is not None:
            after = _traits(twin, new)
            for what, key in _traits(node, old).items():
                if after.get(what, key) != key:
                    yield twin.name, twin.position, f"there is a difference in its {what}"
    for name, statements in old.imports.items():
        if new.nodes and new.imports.get(name, statements) != statements:
            yield "'imports'", new.nodes[0].position, f"'{name}' is another module"


def _check_unchanged(released: Use, dialect: Dialect, report: Report) -> None:
    """Refuses what would let one version number stand for two sets of nodes."""
    old = released.dialect
    changes = {f.subject: (f.position, f.change) for f in file_findings(old, dialect)}
    places = {node.name: node.position for node in dialect.nodes}
    for finding in file_findings(dialect, old):
        at = places.get(finding.subject, finding.position)
        changes.setdefault(finding.subject, (at, "it is new, or has gained something"))
    for subject, at, change in _trait_changes(old, dialect):
        changes.setdefault(subject, (at, change))
    before, after = _migration_keys(old), _migration_keys(dialect)
    for key, rule in (before | after).items():
        if (key in before) != (key in after):
            changes[rule.name] = rule.position, "the migration differs"
    for subject, (at, change) in changes.items():
        report.error(
            at,
            f"version {dialect.version} is frozen in {released.folder}, but {subject} "
            f"changed: {change}; undo that, or raise 'version' under 'dialect'",
        )


def check_history(dialect: Dialect) -> None:
    """Raises DefinitionError unless every frozen version keeps its meaning, and converts."""
    if dialect.history is None:
        return
    report = Report()
    if dialect.previous is not None:
        _check_migrations(dialect.previous.dialect, dialect, report)
    if dialect.released is not None:
        _check_unchanged(dialect.released, dialect, report)
    report.raise_any()


def _holds(path: Path, content: bytes | None) -> bool:
    return path.is_file() and _checksum(path.read_bytes()) == _checksum(content)


def freeze(dialect: Dialect, defs: Path) -> tuple[Path, bool]:
    """Copies the dialect of `defs` into its history. Returns the folder, and whether it is new.

    Raises ValueError if that holds other files, and DefinitionError as a build would.
    """
    if dialect.history is None:
        raise ValueError(
            f"{defs} has no history; add `history: ../history` under `dialect`"
        )
    check_history(dialect)
    folder = dialect.history / f"v{dialect.version}"
    # Past a link, `..` does not lead back.
    if real_path(short := Path(os.path.normpath(folder))) == real_path(folder):
        folder = short
    last = max(frozen_versions(dialect.history), default=0)
    if dialect.released is None and last > dialect.version:
        raise ValueError(
            f"version {last} is frozen, so {dialect.version} comes too late"
        )
    builder = Collector()
    read_definitions(builder, defs)
    files = _frozen_files(dialect, builder._sources, folder)
    if dialect.released is not None:
        del files[MANIFEST]
        names = {*files, *definition_files(folder)}
        if differing := sorted(
            n for n in names if not _holds(folder / n, files.get(n))
        ):
            raise ValueError(
                f"{folder} is never replaced, and differs in {', '.join(differing)}; "
                "raise 'version' under 'dialect' to freeze today's definitions"
            )
        return folder, False
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Half a copy would pass for a release, so it gets its name when it is whole.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        for name, content in files.items():
            path = Path(scratch, folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        Path(scratch, folder.name).rename(folder)
    return folder, True
