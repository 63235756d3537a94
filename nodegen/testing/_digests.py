"""Computes a digest for each node and rule, over the definitions that it reaches.

It covers every field of the model but the positions, so that a comment, or an edit
further up in a file, changes none.
"""

from __future__ import annotations

import ast
import dataclasses
import re
from collections.abc import Mapping
from pathlib import PurePath

from ..defs._internal import Dialect, Node, Position, Trials, Variable, kept_nodes
from ..emit._internal import digest
from ._suite import old_nodes

_NOWHERE = Position | PurePath


class _Text:
    """Spells a part of the model. Another node is only named, and added to `nodes`."""

    def __init__(self, *parts: object) -> None:
        self.words: list[str] = []
        self.nodes: set[int] = set()
        variables: dict[Variable, int] = {}
        left = list(parts)
        while left:
            part = left.pop()
            if isinstance(part, Node):
                self.words.append(f"node {part.name}")
                self.nodes.add(id(part))
            elif (items := _items(part)) is not None:
                self.words.append(f"{type(part).__name__} {len(items)}")
                left += items
            elif not isinstance(part, _NOWHERE):
                self.words.append(repr(part))
            if isinstance(part, Variable):
                self.words.append(str(variables.setdefault(part, len(variables))))


def _fields(record: object, *left_out: str) -> list[object]:
    fields = dataclasses.fields(record)  # type: ignore[arg-type]
    return [getattr(record, f.name) for f in fields if f.name not in left_out]


def _items(part: object) -> list[object] | None:
    """Returns what a part consists of, or None for a plain value."""
    if isinstance(part, _NOWHERE):
        return None
    if dataclasses.is_dataclass(part):
        return _fields(part)
    match part:
        case ast.AST():
            return [value for _, value in ast.iter_fields(part)]
        case Mapping():
            return list(part.items())
        case set() | frozenset():
            return sorted(part, key=repr)
        case list() | tuple():
            return list(part)
    return None


def _node_text(node: Node, dialect: Dialect, gradients: Mapping[int, Node]) -> _Text:
    rewrites = dialect.rewrites
    tables = dialect.references, rewrites.expansions, rewrites.derivatives
    parts = [table.get(node.name) for table in tables]
    trials = dialect.trials.get(node.name, Trials())
    return _Text(*_fields(node), *parts, trials, gradients.get(id(node)))


def _common_text(dialect: Dialect, nodes: list[Node]) -> _Text:
    """Spells what every check may read. That includes the classes that Python code names."""
    code = [module.text for module in dialect.helper_modules.values()]
    code += [method for node in nodes for method in node.methods]
    words = set(re.findall(r"\w+", " ".join(code)))
    by_node = "nodes", "bases", "references", "trials", "rewrites"
    outside = "uses", "previous", "released", "helper_modules", "absent_modules"
    return _Text(
        *_fields(dialect, *by_node, *outside),
        *_fields(
            dialect.rewrites,
            "expansions",
            "derivatives",
            "rules",
            "patterns",
            "up",
            "down",
        ),
        [use.package for use in dialect.uses],
        [node for node in nodes if node.python_name in words],
    )


def definition_digests(dialect: Dialect, outside: str) -> dict[str, str]:
    """Returns the digests by a node's name, or by "rule" and a rule's name.

    `outside` covers what the model lacks: used dialects, frozen versions, Python files and templates.
    """
    nodes = [*dialect.bases, *dialect.nodes]
    gradients = {id(node.grad_of): node for node in nodes}
    texts = {id(node): _node_text(node, dialect, gradients) for node in nodes}
    own = {key: digest(*text.words) for key, text in texts.items()}

    def with_reached(text: _Text, *more: str) -> str:
        reached: set[int] = set()
        left = list(text.nodes)
        while left:
            if (key := left.pop()) in texts and key not in reached:
                reached.add(key)
                left += texts[key].nodes
        return digest(*more, *text.words, *sorted(own[key] for key in reached))

    common = with_reached(_common_text(dialect, nodes), outside)
    found = {
        f"{node.name}": with_reached(_Text(node), common) for node in dialect.nodes
    }
    kept = dict(kept_nodes(dialect))
    for name, node in old_nodes(dialect).items():
        found[name] = with_reached(_Text(kept.get(node), dialect.rewrites.up), common)
    for rule in dialect.rewrites.all_rules:
        found[f"rule {rule.name}"] = with_reached(_Text(rule), common)
    return found
