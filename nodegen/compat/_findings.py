"""Compares two dialects."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..defs._internal import Dialect, Node, Position
from ._fields import Break, View, case_breaks, field_breaks

_CALLERS = View(None)
_KEEP_NODE = "keep it, and end it with 'until'; to rename it, set 'python_name' and 'op' to the old names"


class Finding(NamedTuple):
    position: Position
    subject: str
    change: str
    victims: tuple[str, ...]
    remedy: str

    def __str__(self) -> str:
        return (
            f"{self.position}: {self.subject}: {self.change}\n"
            f"    breaks: {' and '.join(self.victims)}\n    avoid it: {self.remedy}"
        )


def _gone(node: Node) -> Break:
    return Break(node.position, "the node was removed or renamed", _KEEP_NODE)


def _method_names(node: Node) -> set[str]:
    sources = (
        f"class _:\n{method}\n    pass" for n in node.lineage() for method in n.methods
    )
    statements = (s for source in sources for s in ast.parse(source).body[0].body)  # type: ignore[attr-defined]
    return {name for s in statements if (name := getattr(s, "name", "_"))[0] != "_"}


def _class_breaks(old: Node, new: Node) -> Iterator[Break]:
    yield from field_breaks(old, new, _CALLERS)
    at = new.position
    for name in sorted(_method_names(old) - _method_names(new)):
        yield Break(at, f"the method '{name}' was removed", "keep it")
    bases = {base.python_name for base in new.lineage()}
    for base in old.lineage():
        if base.python_name not in bases:
            yield Break(at, f"it no longer extends '{base.name}'", "keep the base")
    if new.abstract and not old.abstract:
        yield Break(at, "the node is now abstract", "keep it, and add an abstract base")
    if old.extra_results and not new.extra_results:
        yield Break(at, "it lost 'extra_results'", "keep the flag")
    added = [r for r in new.results[1:] if r.rule and not r.needs_type]
    if len(old.results) == 1 and added:
        remedy = "make the new result optional, with no type expression"
        yield Break(added[0].position, "it no longer stands for its one result", remedy)


def _caller_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    classes = {node.python_name: node for node in new.bases + new.nodes}
    for node in old.bases + old.nodes:
        twin = classes.get(node.python_name)
        for found in [_gone(node)] if twin is None else _class_breaks(node, twin):
            yield node.name, found
    enums = {enum.python_name: enum for enum in new.enums}
    for enum in old.enums:
        if enum.python_name not in enums:
            yield enum.name, Break(
                enum.position, "the enum was removed or renamed", "keep it"
            )
        else:
            yield from (
                (enum.name, b)
                for b in case_breaks(enum, enums[enum.python_name], _CALLERS)
            )
    kinds = {node.kind for node in new.declared} | {node.kind for node in new.nodes}
    for declared in old.declared:
        if declared.kind not in kinds:
            yield declared.name, Break(
                declared.position, "the declaration was removed", "keep it"
            )


def _versions(node: Node, twins: list[Node], newest: int) -> list[View]:
    """One view for each stretch of versions in which nothing starts or ends."""
    items = [item for n in (node, *twins) for item in (n, *n.fields)]
    marks = {1} | {
        getattr(item, end) or 1 for item in items for end in ("since", "until")
    }
    return [
        view
        for mark in sorted(marks)
        if mark <= newest and (view := View(mark)).has(node)
    ]


def _file_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    by_op = {node.op: node for node in new.nodes if node.serialize}
    on_the_wire = defaultdict(list)
    for node in new.nodes:
        if node.serialize:
            on_the_wire[node.domain, node.op].append(node)
    for node in filter(lambda node: node.serialize, old.nodes):
        twins = on_the_wire[node.domain, node.op]
        newest = old.versions.get(node.domain, old.version)
        if twins and new.versions.get(node.domain, new.version) < newest:
            yield node.name, Break(
                twins[0].position, "its domain's version went down", "keep 'version'"
            )
        if twins and new.codec != old.codec:
            yield node.name, Break(
                twins[0].position, "the dialect's codec changed", "keep 'codec'"
            )
        if not twins and (moved := by_op.get(node.op)) and moved.name == node.name:
            change = f"its domain changed from '{node.domain}' to '{moved.domain}'"
            yield node.name, Break(
                moved.position, change, "set 'domain' to the old one"
            )
            continue
        for view in _versions(node, twins, newest):
            twin = next(filter(view.has, twins), None)
            if twin is None and twins:
                change = f"it no longer exists at version {view.version}"
                yield node.name, Break(
                    twins[0].position,
                    change,
                    "use 'since' and 'until' only for new versions",
                )
            else:
                yield from (
                    (node.name, b)
                    for b in (field_breaks(node, twin, view) if twin else [_gone(node)])
                )


def findings(old: Dialect, new: Dialect) -> list[Finding]:
    """Each change once, however many nodes inherit it."""
    victims: dict[Break, dict[str, None]] = defaultdict(dict)
    subjects: dict[Break, dict[str, None]] = defaultdict(dict)
    for victim, breaks in (("callers", _caller_breaks), ("saved files", _file_breaks)):
        for subject, found in breaks(old, new):
            victims[found][victim] = subjects[found][subject] = None
    return sorted(
        Finding(
            found.position,
            _listed(list(subjects[found])),
            found.change,
            tuple(whom),
            found.remedy,
        )
        for found, whom in victims.items()
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (
        f" and {len(names) - 3} more" if len(names) > 3 else ""
    )
