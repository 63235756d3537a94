"""Reads YAML files by making the builder calls that they describe."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from .._folders import definition_groups, real_path
from .._wording import printable
from ._builders import Collector, NodeBuilder
from ._format import FILE, INVALID
from ._source import DefinitionError, Position, Report, Source, Text, read_source
from ._yaml import Tree, parse

# The checks report a member that has no type.
_FIELD_CALLS: dict[str, Callable[..., object]] = {
    "inputs": NodeBuilder.add_input,
    "members": partial(NodeBuilder.add_member, type=None),
    "results": partial(NodeBuilder.add_result, type=None),
}
_ITEM_CALLS: dict[str, Callable[..., object]] = {
    "modes": NodeBuilder.add_enum_case,
    "methods": NodeBuilder.add_extra_method,
    "overwrites": NodeBuilder.add_overwritten_input,
    "verify": NodeBuilder.add_verification,
    "examples": NodeBuilder.add_example,
}
# Every other key has a method of its own name.
_SETTING_CALLS: dict[str, Callable[..., object]] = {
    "doc": NodeBuilder.set_docstring,
    "side_effects": NodeBuilder.set_has_side_effects,
    "extra_results": NodeBuilder.has_extra_results,
    "serialize": lambda node, value: node.skip_autogen_serialization(not value),
    "fused_activation": NodeBuilder.add_fused_activation,
    "gradient": NodeBuilder.add_gradient,
}


def read_definitions(builder: Collector, path: Path) -> None:
    """Reads a file, or every file below a folder. Faults wait for the closing checks."""
    folder = path if path.is_dir() else path.parent
    builder._folder_name = builder._folder_name or real_path(folder).name
    whole = Position(Source(str(path), "", b""))
    builder._dialect.position = whole
    try:
        groups = list(definition_groups(path))
    except OSError as error:
        builder._report.error(whole, f"cannot list {error.filename}: {error.strerror}")
        return
    if not any(files for _, files in groups):
        builder._report.error(whole, "this folder has no *.yaml or *.yml file")
    for place, files in groups:
        sources = []
        for name, file in files.items():
            with _noting_faults(builder):
                sources.append(read_source(file, name))
        if place != path:
            sources = _own_sources(place, sources, builder)
        for source in sources:
            with _noting_faults(builder):
                _load_file(builder, source)


@contextmanager
def _noting_faults(builder: Collector) -> Iterator[None]:
    try:
        yield
    except DefinitionError as error:
        builder._report.problems += error.problems
        builder._is_incomplete = True
    finally:
        builder._cursor.in_yaml = None


def _load_file(builder: Collector, source: Source) -> None:
    builder._sources.append(source)
    for document in parse(source, builder._report):
        sections = FILE.read(document, builder._report)
        if sections is INVALID:
            continue
        for key, section in sections.items():
            builder._cursor.in_yaml = key.position
            if key == "dialect":
                _load_dialect(builder, key, section)
                continue
            for name, value in section:
                builder._cursor.in_yaml = name.position
                _load_entry(builder, key, name, value)


def _load_dialect(builder: Collector, key: Text, settings: dict[str, Any]) -> None:
    places = builder._dialect.lists["places"]
    places.append(key.position)
    if len(places) > 1:
        builder._report.repeated("'dialect'", places[0], key.position)
    else:
        builder._configure(**settings)


def _load_entry(builder: Collector, section: str, name: Text, value: Any) -> None:
    match section:
        case "nodes":
            _load_node(builder.new_node(name), value)
        case "amend" if "match" in value or "where" in value:
            own = {
                k: value.pop(k) for k in ("match", "where", "examples") if k in value
            }
            builder.amend_pattern(name, **own)
            for key in value:
                message = f"a pattern has no '{key}' to amend"
                builder._report.error(key.position, message)
        case "amend":
            _load_node(builder.amend_node(name), value)
        case "enums":
            builder.new_enum(name, value)
        case "types":
            # The checks report a required key that is None.
            builder.new_type(name, value.pop("python", None), **value)
        case "declare":
            builder.declare_node(name, value)
        case "patterns":
            builder.new_pattern(name, match=value.pop("match", None), **value)
        case "rules":
            pattern, replace = value.pop("match", None), value.pop("replace", None)
            builder.new_rule(name, match=pattern, replace=replace, **value)


def _load_node(node: NodeBuilder, keys: dict[Text, Any]) -> None:
    for key, value in keys.items():
        node._cursor.in_yaml = key.position
        if key in _FIELD_CALLS:
            for name, options in value:
                if not name.was_split:
                    _FIELD_CALLS[key](node, name=name, **options)
        elif key in _ITEM_CALLS:
            for item in value:
                _ITEM_CALLS[key](node, item)
        elif key == "derivative":
            for name, expression in value:
                node.derivative(name, expression)
        else:
            method = _SETTING_CALLS.get(key) or getattr(NodeBuilder, key)
            method(node, value)


def _documents(source: Source) -> list[Tree]:
    try:
        return parse(source, Report())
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


def _objection(document: Tree, builder: Collector) -> str | None:
    if isinstance(document, str) and document.is_null:
        return None
    if not isinstance(document, dict) or document.keys().isdisjoint(FILE.keys):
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


def _own_sources(
    link: Path, sources: Sequence[Source], builder: Collector
) -> list[Source]:
    """Returns a linked folder's files, unless the folder is no part of this dialect."""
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
