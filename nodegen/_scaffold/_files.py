"""Writes scaffolded definitions, and leaves the hand-written files beside them alone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..defs._internal import FILE, Report, Source, field_name, parse
from ..emit._internal import apply, locked, plan

_MARK = "# Scaffolded by nodegen"
_SETTINGS = "dialect.yaml"
# What sets a field's name apart from that of an earlier field.
_SUFFIXES = {"inputs": "_input", "members": "_attr", "results": "_out"}

# A YAML mapping, whose values are of any type.
Definition = dict[str, Any]


class Scaffold(NamedTuple):
    """Definitions to write. `file_of` gives the file's stem for a node's name and keys."""

    origin: str
    dialect: Definition
    nodes: dict[str, Definition]
    file_of: Callable[[str, Definition], str] = lambda name, node: "nodes"


class Inline(Definition):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(
    Inline, lambda d, data: d.represent_mapping("tag:yaml.org,2002:map", data, True)
)
_Dumper.add_representer(
    list, lambda d, data: d.represent_sequence("tag:yaml.org,2002:seq", data, True)
)


def _dump(data: object) -> str:
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, width=10_000, allow_unicode=True
    )


def present(**keys: object) -> Inline:
    """The keys that say something: those that are not None or False."""
    return Inline({k: v for k, v in keys.items() if v is not None and v is not False})


def _names_taken_by(name: str, group: str, field: Definition) -> set[str]:
    """A result also takes the keyword that gives its type."""
    if group != "results":
        return {name}
    if field.get("variadic"):
        return {name, name.rstrip("_") + "_types"}
    return {name, name.rstrip("_") + "_type"}


def _with_settled_names(node: Definition) -> Definition:
    """Gives a `python_name` to each field whose derived name another one has."""
    taken: set[str] = set()
    for group, suffix in _SUFFIXES.items():
        for wire_name, field in node.get(group, {}).items():
            name = derived = field_name(wire_name)
            while not name or taken & _names_taken_by(name, group, field):
                name = (name.rstrip("_") + suffix).lstrip("_")
            taken |= _names_taken_by(name, group, field)
            if name != derived:
                field["python_name"] = name
    return {key: value for key, value in node.items() if value != {}}


def _is_scaffolded(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK.encode()


def _section(path: Path, key: str) -> Definition:
    """A part of a file, read as a build would, since it may have been edited."""
    report = Report()
    documents = parse(Source(str(path), path.name, path.read_bytes()), report)
    contents = [FILE.read(document, report) for document in documents]
    report.raise_any()
    for content in contents:
        if key in content:
            return _plain(dict(content[key]))
    raise ValueError(f"cannot read the earlier scaffold {path}: it has no '{key}'")


def _plain(mapping: Mapping[str, object]) -> Definition:
    """Copies `mapping` without the positions in its text, which YAML cannot write."""
    plain: Definition = {}
    for key, value in mapping.items():
        if isinstance(value, str):
            value = str(value)
        elif isinstance(value, dict):
            value = _plain(value)
        plain[str(key)] = value
    return plain


def existing(folder: Path) -> tuple[Definition, dict[str, Definition]]:
    """The settings and nodes of an earlier scaffold, whose names must be kept."""
    nodes: dict[str, Definition] = {}
    for path in filter(_is_scaffolded, sorted(folder.glob("*.yaml"))):
        nodes |= _section(path, "nodes")
    if not nodes:
        return {}, {}
    settings = _section(folder / _SETTINGS, "dialect")
    settings["versions"] = _plain(dict(settings.get("versions", [])))
    return settings, nodes


def _settings_text(path: Path, dialect: Definition) -> str:
    """Returns dialect.yaml. Once it exists it is the user's, but for its versions."""
    if not path.exists():
        return _dump({"dialect": dialect})
    text = path.read_text(encoding="utf-8")
    for key in dialect.keys() & {"version", "versions"}:
        line = _dump({key: dialect[key]}).rstrip().replace("\\", r"\\")
        text = re.sub(rf"(?m)^(\s+){key}: \S.*$", rf"\g<1>{line}", text)
    return text


def _may_replace(path: Path) -> bool:
    return path.name == _SETTINGS or _is_scaffolded(path)


def write(scaffold: Scaffold, folder: Path) -> None:
    """Replaces the folder's scaffolded files, and removes those that are left over."""
    groups: dict[str, dict[str, Definition]] = defaultdict(dict)
    for name, node in sorted(scaffold.nodes.items()):
        groups[f"{scaffold.file_of(name, node)}.yaml"][name] = _with_settled_names(node)
    header = f"{_MARK} from {scaffold.origin}. To add to a node, use `amend` in another file.\n"
    files = {name: header + _dump({"nodes": nodes}) for name, nodes in groups.items()}
    files[_SETTINGS] = _settings_text(folder / _SETTINGS, scaffold.dialect)
    with locked():
        changes = plan(folder, files, _is_scaffolded)
        apply(folder, changes, _may_replace)
