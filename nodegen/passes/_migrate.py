"""Converts a module to another version of a dialect, one frozen version at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, pairwise, zip_longest
from types import ModuleType
from typing import Any

from .._collections import map_items
from .._resources import few_collections
from .._rewrite import as_values, missing_feature
from ..graph import (
    FieldDef,
    Function,
    GraphError,
    Module,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    Type,
    nested_functions,
)
from ..graph._internal import ABSENT, find_dialects, residue, set_residue
from ..graph.abi import Attempt, Dialect, Matches, Rule, migrated_member
from ..graph.queries import field_inputs, field_results, member_value, result_lengths
from ._apply_rules import apply_rules
from ._siblings import Several

# More nodes than any pattern has, so that a size only ranks rules of one priority.
_SIZES = 10**6


@few_collections()
def migrate(
    module: Module | Function, package: ModuleType | str, version: int | None = None
) -> int:
    """Converts a module to a version of the package's dialect, by default the newest.

    Returns the number of rewrites. Raises GraphError, and changes nothing, if a node
    cannot be converted.
    """
    if isinstance(module, Function):
        module = module.module
    dialect = find_dialects([package], installed=False)[0]
    if not dialect.domain:
        raise GraphError("ONNX's own domain is converted by loading with opset=")
    target = dialect.version if version is None else version
    _check_version(dialect, target)
    source = _version_in(module, dialect) or target
    _check_version(dialect, source)
    if source == target:
        return 0
    # A copy goes first, since rewrites cannot be undone.
    _convert(module.clone(), dialect, source, target)
    return _convert(module, dialect, source, target)


def _version_in(module: Module, dialect: Dialect) -> int | None:
    """Returns the version that a module lists, or else that of its nodes, if it has any."""
    owners = (node.definition.dialect for node in _nodes(module, dialect.domain))
    versions = (owner.version for owner in owners if owner)
    return module.opsets.get(dialect.domain) or next(versions, None)


def _check_version(dialect: Dialect, version: int) -> None:
    if (
        type(version) is not int
        or not 1 <= version <= dialect.version
        or dialect.skips(version)
    ):
        listed = ", ".join(map(str, (*dialect.history, dialect.version)))
        if type(version) is int and version > dialect.version:
            listed += f", so this takes a newer {dialect.package}"
        raise GraphError(
            f"the dialect {dialect.name} has no version {version!r}; it has {listed}"
        )


def _nodes(module: Module, domain: str) -> Iterator[Node]:
    for function in nested_functions(*module.functions):
        for node in function:
            named = node if isinstance(node, OpaqueNode) else node.definition
            if named.domain == domain:
                yield node


def _refusal(node: Node, source: int, target: int, reason: str) -> GraphError:
    return GraphError(
        f"cannot convert {node._label} from version {source} to {target}: {reason}"
    )


def _convert(module: Module, dialect: Dialect, source: int, target: int) -> int:
    domain, first, last = dialect.domain, dialect.at(source), dialect.at(target)
    if first is not last and (forget := getattr(residue(module), "without", None)):
        set_residue(module, forget(domain, chain(*nested_functions(*module.functions))))
    for node in _nodes(module, domain):
        if node.definition.dialect is not first:
            raise _refusal(node, source, target, _foreign(node, first))
    low, high = sorted([first.version, last.version])
    versions = [v for v in (*dialect.history, dialect.version) if low <= v <= high]
    if target < source:
        versions.reverse()
    # While the module lists no version, each node is at its own.
    module.opsets.pop(domain, None)
    count = sum(_step(module, *pair) for pair in pairwise(map(dialect.at, versions)))
    module.opsets[domain] = target
    for node in _nodes(module, domain):
        if reason := missing_feature([node], module):
            raise _refusal(node, source, target, f"it {reason.partition(';')[0]}")
    return count


def _foreign(node: Node, dialect: Dialect) -> str:
    if isinstance(node, OpaqueNode):
        return "it did not load as one of the dialect's nodes"
    return f"it is not a node of {dialect.package}, which has the module's version"


def _step(module: Module, source: Dialect, target: Dialect) -> int:
    """Converts to a neighbouring version."""
    if source.version < target.version:
        rules, _, kept = target.migrations
    else:
        _, rules, successors = source.migrations
        kept = {new: old for old, new in successors.items()}
    # A smaller pattern would take the nodes of a larger one.
    ranked = [_ranked(rule, rule.priority * _SIZES + rule.size) for rule in rules]
    lowest = min((rule.priority for rule in ranked), default=0) - 1
    for old, new in kept.items():
        name = f"copying {old.definition.name}"
        ranked.append(_ranked(Rule(name, old, partial(_copies, new), 1, []), lowest))
    count = 0
    for function in module.functions:
        report = apply_rules(function, ranked, verify=True)
        count += report.count
        for node in (n for inner in nested_functions(function) for n in inner):
            definition = node.definition
            if definition.dialect is source and definition.domain == source.domain:
                reason = "no migration matches it"
                if report.has_miss(node):
                    reason = report.why(node)
                raise _refusal(node, source.version, target.version, reason)
    return count


def _ranked(rule: Rule, priority: int) -> Rule:
    others = [_ranked(other, priority) for other in rule.others]
    match = partial(_as_successor, rule.match)
    return replace(rule, priority=priority, match=match, others=others)


def _as_successor(
    match: Callable[[Node, Attempt], Matches], root: Node, attempt: Attempt
) -> Matches:
    """Has a node's successor keep what no rule can name: results, and its file's notes."""
    for matched, built in match(root, attempt):
        if isinstance(built, Node) and _is_new(built) and _lacks_results(built, root):
            built = _copy(built, type(built), keeps_types=False, results_of=root)
        notes = getattr(residue(root), "notes", None)
        if notes and not isinstance(built, Several):
            heir = next(filter(None, as_values(built)), None)
            if heir is not None and _is_new(heir.node):
                set_residue(heir.node, notes)
        yield matched, built


def _is_new(node: Node) -> bool:
    return node.function is None and node.definition.dialect is not None


def _lacks_results(new: Node, old: Node) -> bool:
    """Whether `new` has the result fields of `old`, but omits some that only a caller asks for."""
    fields = [[f.variadic for f in node.definition.results] for node in (new, old)]
    pairs = zip_longest(old.results, new.results)
    return fields[0] == fields[1] and any(had and not has for had, has in pairs)


def _copies(cls: type[Node], node: Node, attempt: Attempt) -> Matches:
    """Yields the node's twin in the neighbouring version, unless that lacks what it uses."""
    try:
        yield [node], _copy(node, cls, keeps_types=False)
        # Its types may be a caller's own, and not those of its definition.
        derived = _copy(node, type(node), keeps_types=False).results
        if list(map(_type_of, derived)) != list(map(_type_of, node.results)):
            yield [node], _copy(node, cls, keeps_types=True)
    except GraphError as error:
        attempt.miss(1, str(error).replace("{", "{{").replace("}", "}}"))


def _type_of(value: NodeValue | None) -> Type:
    return ABSENT if value is None else value.type


@cache
def _twin_fields(old: NodeDef, new: NodeDef) -> dict[FieldDef, FieldDef]:
    """Pairs fields as a file would: inputs and results by position, and members by name."""

    def present(definition: NodeDef, group: str) -> list[FieldDef]:
        assert definition.dialect is not None
        version = definition.dialect.version
        return [f for f in getattr(definition, group) if f.exists_at(version)]

    members = {field.name: field for field in present(new, "members")}
    twins = {f: members[f.name] for f in present(old, "members") if f.name in members}
    for group in ("inputs", "results"):
        twins.update(zip(present(old, group), present(new, group), strict=False))
    return twins


def _copy(
    node: Node, cls: type[Node], keeps_types: bool, results_of: Node | None = None
) -> Node:
    old, new, typed = node.definition, cls.definition, results_of or node
    twins, held = _twin_fields(old, new), dict[FieldDef, Any]()
    members = [member_value(node, index) for index in range(len(old.members))]
    values = *field_inputs(node), *members, *field_results(typed)
    for field, value in zip(
        (*old.inputs, *old.members, *old.results), values, strict=True
    ):
        if field in twins:
            held[twins[field]] = value
        elif field.is_set(value):
            raise GraphError(f"the other version has no {field.name}")
    types = []
    for result in new.results:
        is_derived = not (
            keeps_types or result.needs_type or result.variadic or result.may_be_none
        )
        given = held.get(result, () if result.variadic else None)
        types.append(None if is_derived else map_items(given, _type_of))
    twin = object.__new__(cls)
    Node.__init__(
        twin,
        [held.get(field, () if field.variadic else None) for field in new.inputs],
        [
            migrated_member(cls, m.python_name, held.get(m, m.default))
            for m in new.members
        ],
        types,
    )
    for extra in (
        typed.results[sum(result_lengths(typed)) :] if new.extra_results else ()
    ):
        twin.add_extra_result(extra.type)  # type: ignore[attr-defined]
    return twin
