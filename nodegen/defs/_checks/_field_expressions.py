"""Checks the expressions on a node's members and results."""

from __future__ import annotations

import ast
import graphlib
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace

from .._model._drafts import Given
from .._model._expressions import MemberOrImplied, Resolved
from .._model._nodes import Expression, Member, Node, Result
from .._model._source import Report
from .._notation._resolver import Scope, check_expression, node_scope
from ._amend import UNKNOWN_RULE
from ._options import Options


def checked_or_none(source: Given, scope: Scope, report: Report) -> Expression | None:
    """The expression, or None once its fault has been reported."""
    if getattr(source.value, "was_split", False):
        return None
    with report.collecting():
        return check_expression(source, scope)
    return None


def _expression(options: Options, key: str, scope: Scope) -> Expression | None:
    if key not in options.given:
        return None
    return checked_or_none(options.given[key], scope, options.report)


def _scope_before(node: Node, first_hidden: int, outer: dict[str, Resolved]) -> Scope:
    """What an expression sees that cannot read the results from `first_hidden` on."""
    hidden = {result.python_name for result in node.results[first_hidden:]}
    visible = {k: v for k, v in node_scope(node).items() if k not in hidden}
    return ChainMap(visible, outer)


def with_member_expressions(
    node: Node, own: Sequence[Options], outer: dict[str, Resolved]
) -> Node:
    """`node` with `implied` and `parameters` on its members. `own` are the last ones."""
    first = len(node.members) - len(own)
    pairs = list(zip(node.members[first:], own, strict=True))
    if not any(options.given.keys() & {"implied", "parameters"} for options in own):
        return node
    # One `implied` may read another, which is not checked yet.
    implied = {
        member.python_name: MemberOrImplied(member)
        for member, options in pairs
        if "implied" in options.given
    }
    scope = {**_scope_before(node, 0, outer), **implied}
    members = [_member(member, options, scope) for member, options in pairs]
    _refuse_cycle(members, own)
    return replace(node, members=(*node.members[:first], *members))


def _member(member: Member, options: Options, scope: Scope) -> Member:
    if "implied" in options.given and not member.may_be_none:
        message = "'implied' is only for a member that may be None; make it 'optional'"
        options.report.error(options.at("implied"), message)
    if "parameters" in options.given and options.raw("type") != "function":
        message = "'parameters' is only for a member of type function"
        options.report.error(options.at("parameters"), message)
    return replace(
        member,
        implied=_expression(options, "implied", scope),
        parameters=_expression(options, "parameters", scope),
    )


def _implied_members_in(expression: Expression) -> list[str]:
    parts = ast.walk(expression.tree)
    return [part.field.name for part in parts if isinstance(part, MemberOrImplied)]


def _refuse_cycle(members: Sequence[Member], own: Sequence[Options]) -> None:
    """A base cannot name these members, so a cycle lies among them."""
    reads = {m.name: _implied_members_in(m.implied) for m in members if m.implied}
    try:
        graphlib.TopologicalSorter(reads).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        options = next(options for options in own if options.name == cycle[0])
        message = (
            f"'implied' forms a cycle: {' -> '.join(cycle)}; "
            "write 'self.' before a member to read it as it was given"
        )
        options.report.error(options.at("implied"), message)


def with_result_expressions(
    node: Node, own: Sequence[Options], outer: dict[str, Resolved]
) -> Node:
    """`node` with `type`, `infer` and `content` on its results. `own` are the last ones."""
    first = len(node.results) - len(own)
    results = [
        _result(node, index, options, outer) for index, options in enumerate(own, first)
    ]
    return replace(node, results=(*node.results[:first], *results))


def _result(
    node: Node, index: int, options: Options, outer: dict[str, Resolved]
) -> Result:
    result = node.results[index]
    has_real_type = options.raw("type") not in (None, UNKNOWN_RULE)
    if has_real_type and "infer" in options.given:
        message = (
            f"'infer' goes with 'type: {UNKNOWN_RULE}' or with no 'type'; keep one"
        )
        options.report.error(options.at("infer"), message)
    # A result's own type, and those of later ones, do not exist yet.
    scope = _scope_before(node, index, outer)
    rule = None
    # Where the result may be absent, even `unknown()` says something: that it exists.
    if has_real_type or result.variadic or result.may_be_none:
        rule = _expression(options, "type", scope)
    return replace(
        result,
        rule=rule,
        infer=_expression(options, "infer", scope),
        content=_expression(options, "content", _scope_before(node, index + 1, outer)),
    )
