"""Compares two dialects."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..defs._internal import Dialect, Field, Node, Position
from ._fields import Break, View, case_breaks, field_breaks

_CALLERS = View(None)
_KEEP_NODE = "keep it, and end it with 'until'; to rename it, set 'python_name' and 'op' to the old names"


class Finding(NamedTuple):
    """A break, with the definitions that it is in and those whom it hits."""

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
    """The public names that the `methods` of a node and of its bases define."""
    names = set()
    for owner in node.lineage():
        for method in owner.methods:
            # A method's text is indented, as in its class.
            holder = ast.parse(f"class _:\n{method}\n    pass").body[0]
            for statement in ast.iter_child_nodes(holder):
                if isinstance(
                    statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
                ):
                    names.add(statement.name)
    return {name for name in names if not name.startswith("_")}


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


def _reference_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    """Graphs that no longer run. Whether two references agree cannot be seen from here."""
    ran = {node.python_name for node in old.nodes if node.name in old.references}
    for node in new.nodes:
        runs = node.name in new.references or node.name in new.rewrites.expansions
        if node.python_name in ran and not runs:
            change = "it lost its 'reference', so it no longer runs"
            yield node.name, Break(node.position, change, "keep it, or add 'expand'")


def _group_text(group: str | None) -> str:
    return "no group" if group is None else f"the group '{group}'"


def _rule_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    """Callers choose rules by group, and one that has no rule is an error."""
    rules = {rule.name: rule for rule in new.rewrites.rules}
    groups = {rule.group for rule in new.rewrites.rules}
    for rule in old.rewrites.rules:
        twin = rules.get(rule.name)
        if twin is not None and twin.group != rule.group:
            change = (
                f"it moved from {_group_text(rule.group)} to {_group_text(twin.group)}"
            )
            remedy = "keep its 'group', and add another rule to the new one"
            yield rule.name, Break(twin.position, change, remedy)
        elif rule.group is not None and rule.group not in groups:
            change = f"it was removed, and with it {_group_text(rule.group)}"
            yield rule.name, Break(rule.position, change, "keep a rule in the group")


def _caller_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    """What breaks Python code, each with the name of the definition that it is in."""
    classes = {node.python_name: node for node in new.bases + new.nodes}
    for node in old.bases + old.nodes:
        if node.python_name not in classes:
            yield node.name, _gone(node)
            continue
        for found in _class_breaks(node, classes[node.python_name]):
            yield node.name, found
    yield from _reference_breaks(old, new)
    yield from _rule_breaks(old, new)
    enums = {enum.python_name: enum for enum in new.enums}
    for enum in old.enums:
        if enum.python_name not in enums:
            change = "the enum was removed or renamed"
            yield enum.name, Break(enum.position, change, "keep it")
            continue
        for found in case_breaks(enum, enums[enum.python_name], _CALLERS):
            yield enum.name, found
    kinds = {node.kind for node in new.declared} | {node.kind for node in new.nodes}
    for declared in old.declared:
        if declared.kind not in kinds:
            change = "the declaration was removed"
            yield declared.name, Break(declared.position, change, "keep it")


def _views(node: Node, twins: list[Node], newest: int) -> list[View]:
    """One for each stretch of the node's versions in which nothing starts or ends."""
    starts = {1}
    for owner in (node, *twins):
        items: list[Node | Field] = [owner, *owner.fields]
        for item in items:
            starts.update(filter(None, (item.since, item.until)))
    views = [View(start) for start in sorted(starts) if start <= newest]
    return [view for view in views if view.has(node)]


def _operator_breaks(
    node: Node, twins: list[Node], old: Dialect, new: Dialect
) -> Iterator[Break]:
    """What breaks files that hold `node`. `twins` are the new nodes of its operator."""
    at = twins[0].position
    newest = old.versions.get(node.domain, old.version)
    if new.versions.get(node.domain, new.version) < newest:
        yield Break(at, "its domain's version went down", "keep 'version'")
    if new.codec != old.codec:
        yield Break(at, "the dialect's codec changed", "keep 'codec'")
    for view in _views(node, twins, newest):
        twin = next(filter(view.has, twins), None)
        if twin is None:
            change = f"it no longer exists at version {view.version}"
            yield Break(at, change, "use 'since' and 'until' only for new versions")
        else:
            yield from field_breaks(node, twin, view)


def _file_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    """What breaks saved files, each with the name of the node that it is in."""
    by_op = {}
    by_domain_and_op = defaultdict(list)
    for node in new.nodes:
        if node.serialize:
            by_op[node.op] = node
            by_domain_and_op[node.domain, node.op].append(node)
    for node in old.nodes:
        if not node.serialize:
            continue
        twins = by_domain_and_op[node.domain, node.op]
        moved = by_op.get(node.op)
        if twins:
            for found in _operator_breaks(node, twins, old, new):
                yield node.name, found
        elif moved is not None and moved.name == node.name:
            change = f"its domain changed from '{node.domain}' to '{moved.domain}'"
            remedy = "set 'domain' to the old one"
            yield node.name, Break(moved.position, change, remedy)
        # No file holds a node that no version has had.
        elif _views(node, [], old.versions.get(node.domain, old.version)):
            yield node.name, _gone(node)


def findings(old: Dialect, new: Dialect) -> list[Finding]:
    """Each change once, however many nodes inherit it."""
    # The inner dicts are ordered sets.
    victims: dict[Break, dict[str, None]] = defaultdict(dict)
    subjects: dict[Break, dict[str, None]] = defaultdict(dict)
    for victim, breaks in (("callers", _caller_breaks), ("saved files", _file_breaks)):
        for subject, found in breaks(old, new):
            victims[found][victim] = None
            subjects[found][subject] = None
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
    first = ", ".join(names[:3])
    if len(names) > 3:
        return f"{first} and {len(names) - 3} more"
    return first
