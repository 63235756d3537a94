"""Checks rules. Each alternative of a `match` becomes a rule of its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._model import _names
from .._model._dialect import Rule
from .._model._drafts import Draft, Given
from .._model._patterns import NodePattern
from .._model._source import Report
from .._notation._bodies import Context, Notation
from .._notation._calls import result_counts
from .._notation._patterns import check_pattern
from .._notation._snippet import Snippet
from ._options import Namespace, Options, by_name, is_valid_name
from ._trials import check_tolerance, rule_trials


class _Alternative(NamedTuple):
    """One entry of `match`, with the context in which it has bound its names."""

    source: Given
    pattern: NodePattern
    context: Context


def check_rules(
    drafts: Sequence[Draft], new_context: Callable[[], Context], report: Report
) -> tuple[Rule, ...]:
    """The rules in name order, without those that have a fault."""
    rules = []
    names = Namespace(report, "rename one")
    for name, draft in sorted(by_name(drafts, "rule", report).items()):
        options = Options(draft, report)
        if not options.require("match", "replace"):
            continue
        if not names.claim(
            _names.snake_case(name), f"the rule '{name}'", draft.position
        ):
            continue
        if rule := _rule(options, _alternatives(options, new_context)):
            rules.append(rule)
    return tuple(rules)


def _alternatives(
    options: Options, new_context: Callable[[], Context]
) -> list[_Alternative]:
    """There are none unless every pattern is right."""
    sources = options.listed("match")
    if options.raw("match") in ([], ()):
        options.report.error(options.position, f"'{options.name}' needs a 'match'")
    found = []
    for source in sources:
        # The reader has reported what YAML cut at a comma.
        if getattr(source.value, "was_split", False):
            continue
        context = new_context()
        with options.report.collecting():
            found.append(_Alternative(source, check_pattern(source, context), context))
    if len(found) < len(sources):
        return []
    return found


def _group(options: Options) -> str | None:
    group = options.text("group")
    if group is not None:
        is_valid_name(group, options.at("group"), options.report)
    return group


def _rule(options: Options, alternatives: Sequence[_Alternative]) -> Rule | None:
    priority, group = options.whole_number("priority") or 0, _group(options)
    verify = options.flag("verify")
    tolerance = check_tolerance(options.given.get("tolerance"), options.report)
    if not alternatives:
        return None
    bound = {name for each in alternatives for name in each.context.names}
    patterns = [(each.pattern, list(each.context.names)) for each in alternatives]
    trials = rule_trials(options, patterns, tolerance)
    python_name = f"rule_{_names.snake_case(options.name)}"
    rules: list[Rule] = []
    for index, (source, pattern, context) in enumerate(alternatives):
        context.unbound = dict.fromkeys(bound - context.names.keys(), source.position)
        conditions = []
        for condition in options.listed("where"):
            with options.report.collecting():
                conditions.append(Notation(condition, context).condition())
        root = pattern.callee.node
        with options.report.collecting():
            notation = Notation(options.given["replace"], context)
            rule = Rule(
                name=options.name,
                # No name in snake case has two underscores in a row.
                python_name=f"{python_name}__{index + 1}" if index else python_name,
                position=options.position,
                doc=options.text("doc", ""),
                text=Snippet(source).text,
                replace_text=notation.snippet.text,
                pattern=pattern,
                conditions=tuple(conditions),
                replacement=notation.body(result_counts(root), root.name),
                trials=trials[index],
                priority=priority,
                group=group,
                verify=verify,
            )
            rules.append(rule)
    if len(rules) < len(alternatives):
        return None
    return replace(rules[0], others=tuple(rules[1:]))
