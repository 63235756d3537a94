"""Finds the changes between two sets of definitions that break callers or saved files.

It compares fields first, then what nodes compute, then classes and dialects.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, TypeVar

from .._collections import split_runs
from ._drafts import UNKNOWN_RULE
from ._model_dialect import Dialect
from ._model_nodes import (
    Enum,
    Expression,
    Field,
    Input,
    Member,
    Named,
    Node,
    Result,
    ShapeItem,
    UserType,
    Value,
)
from ._source import Position

F = TypeVar("F", bound=Field)

_DOCUMENTED = ast.Module | ast.FunctionDef | ast.ClassDef


class Break(NamedTuple):
    """A change that breaks someone, and how to avoid it."""

    position: Position
    change: str
    remedy: str


def _is_variadic(field: Field) -> bool:
    return isinstance(field, Value) and field.variadic


@dataclass(frozen=True)
class View:
    """One side's view: saved files of a `version` by wire names, or callers by Python's."""

    version: int | None

    @property
    def is_callers(self) -> bool:
        """Whether this is the view of Python code, and not of a file."""
        return self.version is None

    def has(self, item: Node | Field) -> bool:
        """Whether the item exists in this view. Callers see those of all versions."""
        if self.version is None:
            return True
        if item.until and self.version >= item.until:
            return False
        return self.version >= (item.since or 1)

    def name(self, item: Named) -> str:
        """The name by which this view knows the item."""
        if self.is_callers:
            return item.python_name
        return item.name

    def requires(self, field: Field) -> bool:
        """Whether a caller, or a file, must give the field."""
        if isinstance(field, Member) and field.default is not None:
            return False
        if not self.is_callers:
            return not (field.optional or _is_variadic(field))
        if isinstance(field, Result):
            return field.needs_type
        return not field.may_be_none


_KEEP = "keep it, and end it with 'until' in a new version"
_NEW_NODE = (
    "end the node with 'until', and define a new one with the same 'op' and 'since'"
)


def _what(field: Field) -> str:
    return f"{type(field).__name__.lower()} '{field.name}'"


def _field_breaks(
    old: Node, new: Node, view: View, later: View | None = None
) -> Iterator[Break]:
    """Yields what breaks, in one view, when the fields of `old` become those of `new`.

    With `later`, the new node is seen at that version.
    """
    for group in ("inputs", "members", "results"):
        before = [field for field in getattr(old, group) if view.has(field)]
        after = [field for field in getattr(new, group) if (later or view).has(field)]
        is_ordered = group != "members"
        successors = _successors(before, after, view, is_ordered)
        # The fields that remain, as they were and as they are, in their old order.
        kept_before = [field for field in before if field.name in successors]
        kept_after = [successors[field.name] for field in kept_before]
        for field in before:
            if field.name in successors:
                yield from _changes(field, successors[field.name], view)
            else:
                change = f"the {_what(field)} was removed or renamed"
                yield Break(field.position, change, _KEEP)
        for field in after:
            if field not in kept_after:
                yield from _addition_breaks(field, before, view)
        if is_ordered and kept_after != after[: len(kept_after)]:
            remedy = "keep their order, and put new ones last"
            yield Break(new.position, f"the {group} were reordered", remedy)
        if group == "inputs" and _tied(kept_after) - _tied(kept_before):
            change = "more of its inputs must share an element kind"
            yield Break(new.position, change, "keep their 'type_var'")
        if group == "inputs":
            yield from _shape_breaks(kept_before, kept_after)


def form_breaks(node: Node, twin: Node, old: Dialect, new: Dialect) -> list[Break]:
    """Returns why a node of the old version cannot be read as its twin in the new one."""
    return list(_field_breaks(node, twin, View(old.version), View(new.version)))


def _shape_breaks(before: Sequence[Input], after: Sequence[Input]) -> Iterator[Break]:
    """Yields the inputs whose new shape may refuse what the old ones allowed.

    The old items stand in for dims, so a renamed or a looser shape passes.
    """
    bound: dict[str, tuple[str, ...]] = {}
    demands: list[tuple[Input, ShapeItem, tuple[str, ...]]] = []
    stricter = {}
    for old, new in zip(before, after, strict=True):
        if new.shape is None:
            continue
        items = (ShapeItem(None, True),) if old.shape is None else old.shape
        # What has no name equals nothing else.
        dims = [
            f"{old.name}[{place}]{item}" if item.size is None else str(item)
            for place, item in enumerate(items)
        ]
        parts = split_runs(dims, [item.is_many for item in new.shape])
        if parts is None:
            stricter[new.name] = new
            continue
        for item, part in zip(new.shape, parts, strict=True):
            if not item.is_many and part[0].endswith("..."):
                stricter[new.name] = new
            elif isinstance(item.size, str):
                if bound.setdefault(item.size, part) != part:
                    stricter[new.name] = new
            elif item.size is not None:
                demands.append((new, item, part))
    old_names = {name: ",".join(part).rstrip(".") for name, part in bound.items()}
    for new, item, part in demands:
        renamed = re.sub(
            r"(?<![.\w])\w+", lambda m: old_names.get(m[0], m[0]), str(item)
        )
        if renamed.replace(" ", "") != ",".join(part).replace(" ", ""):
            stricter[new.name] = new
    for new in stricter.values():
        change = f"the {_what(new)} allows fewer shapes"
        yield Break(new.position, change, "keep its 'shape'")


def _tied(inputs: Sequence[Input]) -> set[tuple[int, int]]:
    """The pairs of places that have one type variable."""
    pairs = combinations(enumerate(field.type_var for field in inputs), 2)
    return {(i, j) for (i, a), (j, b) in pairs if a is not None and a == b}


def _successors(
    before: list[F], after: list[F], view: View, is_ordered: bool
) -> dict[str, F]:
    """Maps old wire names to new fields. Files know ordered fields by position alone."""
    named = {view.name(field): field for field in after}
    pairs = {f.name: named[view.name(f)] for f in before if view.name(f) in named}
    if is_ordered and not view.is_callers:
        for old, new in zip(before, after, strict=False):
            if old.name not in pairs and new not in pairs.values():
                pairs[old.name] = new
    return pairs


def _addition_breaks(field: Field, before: list[Field], view: View) -> Iterator[Break]:
    what, at = _what(field), field.position
    if not view.is_callers and any(map(_is_variadic, before)):
        change = f"the new {what} takes the place of a variadic one's values"
        yield Break(at, change, "start it with 'since' in a new version")
    elif view.requires(field):
        remedy = "give it a default, make it optional, or start it with 'since' in a new version"
        yield Break(at, f"the {what} is new and required", remedy)


def _allows_fewer_kinds(old: Field, new: Field) -> bool:
    """An input that lists no kinds allows all."""
    if not (isinstance(old, Input) and isinstance(new, Input) and new.elem_kinds):
        return False
    return not old.elem_kinds or not set(old.elem_kinds) <= set(new.elem_kinds)


def _changes(old: Field, new: Field, view: View) -> Iterator[Break]:
    what, at = _what(old), new.position
    if view.requires(new) and not view.requires(old):
        remedy = "keep its default, expression or 'optional'"
        yield Break(at, f"the {what} is now required", remedy)
    elif isinstance(old, Member) and isinstance(new, Member):
        yield from _member_changes(old, new, view)
    if _is_variadic(old) != _is_variadic(new):
        yield Break(at, f"'variadic' changed on the {what}", _NEW_NODE)
    if _allows_fewer_kinds(old, new):
        remedy = "keep the old ones in 'elem_kinds'"
        yield Break(at, f"the {what} allows fewer element kinds", remedy)


def _type_key(type: str | Enum | UserType, view: View) -> object:
    """Returns a key that is equal for member types which the view cannot tell apart."""
    if isinstance(type, Enum):
        if view.is_callers and not type.is_mode:
            return type.python_name
        # Files hold cases, whatever their enum is called.
        return Enum
    if isinstance(type, UserType):
        if view.is_callers:
            return type.python
        return type.functions.get("decode")
    return type


def _default_text(member: Member) -> str:
    if isinstance(member.default, Named):
        return member.default.python_name
    return repr(member.default)


def code_key(text: str, node: Node | None = None) -> str:
    """Returns a key for code that ignores its layout, comments, docstrings and type hints.

    It also ignores what the fields of `node` are called in Python.
    """
    try:
        tree = ast.parse(text)
    except SyntaxError:
        # In brackets, an expression may span lines.
        tree = ast.parse(f"(\n{text}\n)")
    names = {}
    if node is not None:
        names = {field.python_name: f"input {i}" for i, field in enumerate(node.inputs)}
        names |= {field.python_name: f"member {field.name}" for field in node.members}
    for part in ast.walk(tree):
        if isinstance(part, ast.Name):
            part.id = names.get(part.id, part.id)
        elif isinstance(part, _DOCUMENTED) and ast.get_docstring(part) is not None:
            # A lone text may be an expression's value.
            part.body = part.body[1:] or part.body
        if isinstance(part, ast.FunctionDef):
            part.returns = None
        elif isinstance(part, ast.arg):
            part.annotation = None
    return ast.dump(tree)


def _without_layout(expression: Expression | None) -> str | None:
    return code_key(expression.text) if expression else None


def _member_changes(old: Member, new: Member, view: View) -> Iterator[Break]:
    what, at = _what(old), new.position
    if _type_key(old.type, view) != _type_key(new.type, view):
        change = f"the {what} changed its type from {old.type_name} to {new.type_name}"
        remedy = "keep it, end it with 'until', and add another with 'since'"
        yield Break(at, change, remedy)
        return
    before, after = _default_text(old), _default_text(new)
    if not view.requires(old) and before != after:
        change = f"the default of the {what} changed from {before} to {after}"
        yield Break(at, change, _NEW_NODE)
    if old.implied and _without_layout(old.implied) != _without_layout(new.implied):
        yield Break(at, f"'implied' of the {what} was changed or removed", _NEW_NODE)
    if view.is_callers and old.setter and not new.setter:
        yield Break(at, f"the {what} lost its setter", "keep 'setter: true'")
    if isinstance(old.type, Enum) and isinstance(new.type, Enum):
        yield from _case_breaks(old.type, new.type, view, old.by_number)


def _case_breaks(
    old: Enum, new: Enum, view: View, by_number: bool = False
) -> Iterator[Break]:
    """Yields what a changed enum breaks. With `by_number`, files hold a case's number."""
    names = [view.name(case) for case in new.cases]
    for number, case in enumerate(old.cases):
        what = f"the case '{case.name}' of {old.name}"
        if view.name(case) not in names:
            remedy = "keep it, and add the new case last"
            yield Break(case.position, f"{what} was removed or renamed", remedy)
        elif by_number and not view.is_callers and names.index(case.name) != number:
            remedy = "keep the order, and add new cases last"
            yield Break(new.position, f"{what} has another number", remedy)


_KEEP_MEANING = "keep it, or give the new meaning to a new node or a new version"


def _kind_source(tree: ast.expr) -> ast.expr:
    """Returns the part of a type expression that decides the element kind."""
    match tree:
        case ast.Attribute(value, "type" | "elem_kind"):
            return value
        case ast.Call(
            ast.Name("tensor" | "with_dims" | "broadcast" | "matmul"), [first, *_]
        ):
            return _kind_source(first)
        case ast.Attribute(ast.Name("ElemKind"), name):
            return ast.Constant(name.lower())
    return tree


def _result_kind(result: Result, node: Node) -> str | None:
    for expression in filter(None, (result.rule, result.infer)):
        if expression.text != UNKNOWN_RULE:
            tree = ast.parse(f"(\n{expression.text}\n)", mode="eval").body
            return code_key(f"({ast.unparse(_kind_source(tree))},)", node)
    return None


def _conditions(node: Node) -> dict[str, str]:
    expressions = (e for owner in node.lineage() for e in owner.verify)
    return {code_key(e.text, node): " ".join(e.text.split()) for e in expressions}


def _overwritten(node: Node) -> set[int]:
    inputs = enumerate(node.inputs)
    return {i for i, f in inputs if {f.name, f.python_name} & {*node.overwrites}}


def _meaning_changes(
    node: Node, twin: Node, old: Dialect, new: Dialect
) -> Iterator[str]:
    """Yields what may make a node compute something else, or refuse what it took."""
    runs = twin.name in new.references or twin.name in new.rewrites.expansions
    for key, before, after in (
        ("reference", old.references.get(node.name), new.references.get(twin.name)),
        (
            "expand",
            old.rewrites.expansions.get(node.name),
            new.rewrites.expansions.get(twin.name),
        ),
    ):
        if (
            before
            and after
            and code_key(before.text, node) != code_key(after.text, twin)
        ):
            yield f"its '{key}' changed"
        elif before and not runs:
            yield f"it lost its '{key}', so it no longer runs"
        elif before and not after and key == "expand":
            yield "it lost its 'expand', so a runtime no longer loads it"
    for result, successor in zip(node.results, twin.results, strict=False):
        kind = _result_kind(result, node)
        if kind is not None and kind != _result_kind(successor, twin):
            yield f"the element kind of the {_what(result)} has another expression"
    known = _conditions(node)
    for key, text in _conditions(twin).items():
        if key not in known:
            yield f"'verify' has the new condition `{text}`"
    if _overwritten(twin) - _overwritten(node):
        yield "'overwrites' has a new input"


def _meaning_breaks(
    node: Node, twin: Node, old: Dialect, new: Dialect
) -> Iterator[Break]:
    for change in _meaning_changes(node, twin, old, new):
        yield Break(twin.position, change, _KEEP_MEANING)


def _helper_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    """Yields the dialect's own modules whose code changed."""
    for name, module in new.helper_modules.items():
        before = old.helper_modules.get(name)
        if before and code_key(before.text) != code_key(module.text):
            change = "its code changed, and with it perhaps what nodes compute"
            yield name, Break(Position(module.source), change, _KEEP_MEANING)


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


def methods_of(node: Node) -> dict[str, str]:
    """Returns the code of what the `methods` of a node and of its bases define, by name."""
    found: dict[str, str] = {}
    for owner in node.lineage():
        for method in owner.methods:
            # A method's text is indented, as in its class.
            holder = ast.parse(f"class _:\n{method}\n    pass").body[0]
            for statement in ast.iter_child_nodes(holder):
                if isinstance(
                    statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
                ):
                    found.setdefault(statement.name, ast.unparse(statement))
    return found


def _class_breaks(old: Node, new: Node) -> Iterator[Break]:
    yield from _field_breaks(old, new, _CALLERS)
    at = new.position
    for name in sorted(methods_of(old).keys() - methods_of(new)):
        if not name.startswith("_"):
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


def _group_text(group: str | None) -> str:
    return "no group" if group is None else f"the group '{group}'"


def _rule_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    """Yields the rules whose group changed or went, since callers choose rules by group."""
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
    """Yields what breaks Python code, each with the name of its definition."""
    classes = {node.python_name: node for node in new.bases + new.nodes}
    for node in old.bases + old.nodes:
        if node.python_name not in classes:
            yield node.name, _gone(node)
            continue
        twin = classes[node.python_name]
        for found in _class_breaks(node, twin):
            yield node.name, found
        for found in () if node.abstract else _meaning_breaks(node, twin, old, new):
            yield node.name, found
    yield from _helper_breaks(old, new)
    yield from _rule_breaks(old, new)
    enums = {enum.python_name: enum for enum in new.enums}
    for enum in old.enums:
        if enum.python_name not in enums:
            change = "the enum was removed or renamed"
            yield enum.name, Break(enum.position, change, "keep it")
            continue
        for found in _case_breaks(enum, enums[enum.python_name], _CALLERS):
            yield enum.name, found
    kinds = {node.kind for node in new.declared} | {node.kind for node in new.nodes}
    for declared in old.declared:
        if declared.kind not in kinds:
            change = "the declaration was removed"
            yield declared.name, Break(declared.position, change, "keep it")


def _views(node: Node, twins: list[Node], newest: int) -> list[View]:
    """Returns a view for each span of the node's versions in which no field changes."""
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
    """Yields what breaks files that hold `node`. `twins` are its operator's new nodes."""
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
            yield from _field_breaks(node, twin, view)
            yield from _meaning_breaks(node, twin, old, new)


def migrated_names(dialect: Dialect) -> set[str]:
    """Returns the names of the previous version's nodes that some migration matches."""
    forms = (form for rule in dialect.rewrites.up for form in rule.alternatives)
    callees = (node.callee for form in forms for node in form.pattern.walk())
    previous = dialect.previous and dialect.previous.package
    return {callee.node.name for callee in callees if callee.qualifier == previous}


def _file_breaks(old: Dialect, new: Dialect) -> Iterator[tuple[str, Break]]:
    """Yields what breaks saved files, each with the name of its node."""
    if old.version in (earlier.dialect.version for earlier in new.earlier()):
        # They load by the frozen copy, so only a missing migration stands in their way.
        assert new.previous is not None
        old, migrated = new.previous.dialect, migrated_names(new)
        old = replace(old, nodes=tuple(n for n in old.nodes if n.name not in migrated))
    yield from _helper_breaks(old, new)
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


# With a history, this takes the place of any advice about `since` and `until`.
_MIGRATE = "undo it, or make it in a new version, where a migration converts files"
_SPANS = re.compile("'since'|'until'")


def findings(old: Dialect, new: Dialect) -> list[Finding]:
    """Returns each breaking change once, however many nodes inherit it."""
    breaks = {
        "callers": _caller_breaks(old, new),
        "saved files": _file_breaks(old, new),
    }
    found = _gathered(breaks)
    if new.history is None:
        return found
    return [
        f._replace(remedy=_MIGRATE) if _SPANS.search(f.remedy) else f for f in found
    ]


def file_findings(old: Dialect, new: Dialect) -> list[Finding]:
    """Returns the findings that concern saved files."""
    return _gathered({"saved files": _file_breaks(old, new)})


def _gathered(by_victim: Mapping[str, Iterable[tuple[str, Break]]]) -> list[Finding]:
    # The inner dicts are ordered sets.
    victims: dict[Break, dict[str, None]] = defaultdict(dict)
    subjects: dict[Break, dict[str, None]] = defaultdict(dict)
    for victim, breaks in by_victim.items():
        for subject, found in breaks:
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
