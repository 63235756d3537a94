"""Checks expansions, derivatives and rules.

Each alternative of a `match` becomes a rule of its own.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ._check_bodies import Context, Notation
from ._check_calls import Catalog, exactly, result_counts
from ._check_examples import check_tolerance, rule_trials
from ._check_expressions import Snippet
from ._check_nodes import NodeChecker
from ._check_patterns import check_pattern
from ._drafts import (
    Draft,
    Given,
    Namespace,
    Options,
    by_name,
    find_cycle,
    is_valid_name,
)
from ._model_dialect import (
    Derivative,
    Dialect,
    GradientFunction,
    ResultGradient,
    Rewrites,
    Rule,
)
from ._model_nodes import Input, Node
from ._model_notation import Body, NodePattern, callees_in
from ._names import snake_case
from ._source import Report, locate
from ._trees import walk

_GRADIENT_PARAMETERS = {"add": ("a", "b"), "ones_like": ("x",), "zeros_like": ("x",)}
_NO_GRADIENT = ("None", "null", "~")


def _own_nodes_in(body: Body) -> list[str]:
    callees = callees_in(*body.expressions())
    nodes = {callee.node for callee in callees if callee.qualifier is None}
    return [node.name for node in sorted(nodes, key=lambda node: node.python_name)]


def _bind_gradients(node: Node, notation: Notation) -> tuple[ResultGradient, ...]:
    """Binds `grad` for the first result, and a name such as `grad_y` for each."""
    names = [(f"grad_{result.python_name}", i) for i, result in enumerate(node.results)]
    if node.results:
        names.insert(0, ("grad", 0))
    parts = walk(notation.snippet.statements())
    written = {part.id for part in parts if isinstance(part, ast.Name)}
    gradients = []
    for name, index in names:
        is_value = not node.results[index].variadic
        variable = notation.context.bind(name, is_value)
        gradients.append(ResultGradient(variable, index, name in written))
    return tuple(gradients)


class RewriteChecker:
    """Runs after `nodes` has checked every node, since the notation may name any."""

    def __init__(self, dialect: Dialect, nodes: NodeChecker, report: Report) -> None:
        self.dialect = dialect
        self.nodes = nodes
        self.report = report
        self.catalog = Catalog(dialect)

    def check(self, rules: Sequence[Draft], gradients: Given | None) -> Rewrites:
        defined = [node for node in self.dialect.nodes if node.grad_of is None]
        expansions = {n.name: body for n in defined if (body := self._expansion(n))}
        self._refuse_cycles(expansions)
        derivatives = {
            n.name: found for n in defined if (found := self._derivatives(n))
        }
        checked = _check_rules(rules, self._context, self.report)
        if gradients is None:
            return Rewrites(expansions, derivatives, checked)
        functions, since = self._gradients(gradients), self._gradients_since(gradients)
        return Rewrites(expansions, derivatives, checked, functions, since)

    def _context(self, node: Node | None = None, is_shared: bool = False) -> Context:
        context = Context(self.catalog, self.nodes.scope, node)
        context.is_shared = is_shared
        return context

    def _expansion(self, node: Node) -> Body | None:
        if source := self.nodes.inherited(node, "expand"):
            with self.report.collecting():
                is_shared = "expand" not in self.nodes.options[node.name].given
                notation = Notation(source, self._context(node, is_shared))
                return notation.body(result_counts(node), node.name)
        return None

    def _refuse_cycles(self, expansions: Mapping[str, Body]) -> None:
        """Refuses an expansion that reaches itself. A used dialect cannot lead back here."""
        reaches = {name: _own_nodes_in(body) for name, body in expansions.items()}
        if cycle := find_cycle(reaches):
            source = self.nodes.inherited(self.catalog.own[cycle[0]].node, "expand")
            assert source is not None
            self.report.error(
                source.position,
                f"the expansion of '{cycle[0]}' reaches itself: {' -> '.join(cycle)}",
            )

    def _derivatives(self, node: Node) -> tuple[Derivative, ...]:
        inputs = {
            name: field
            for field in node.inputs
            for name in (field.python_name, field.name)
        }
        found: dict[str, Derivative] = {}
        # A node overrides its base.
        for owner in reversed(list(node.lineage())):
            drafts = self.nodes.drafts[owner.name].lists["derivative"]
            for name, draft in by_name(drafts, "derivative of", self.report).items():
                options = Options(draft, self.report)
                if name not in inputs:
                    self.report.unknown(draft.position, "input", name, inputs)
                elif options.require("text"):
                    field, source = inputs[name], options.given["text"]
                    with self.report.collecting():
                        found[field.name] = self._derivative(node, field, source, owner)
        return tuple(found[field.name] for field in node.inputs if field.name in found)

    def _derivative(
        self, node: Node, field: Input, source: Given, owner: Node
    ) -> Derivative:
        index = node.inputs.index(field)
        if str(source.value).strip() in _NO_GRADIENT:
            return Derivative(index)
        context = self._context(node, is_shared=owner is not node)
        notation = Notation(source, context, may_read_results=True)
        gradients = _bind_gradients(node, notation)
        counts = None if field.variadic else exactly(1)
        body = notation.body(counts, f"the input {field.name}")
        return Derivative(index, body, gradients)

    def _gradients_since(self, given: Given) -> int:
        if not isinstance(given.value, Mapping):
            return 1
        since = Given(given.value.get("since"), given.position)
        draft = Draft("gradients", given.position, [("since", since)])
        return Options(draft, self.report).version_or_first("since")

    def _gradients(self, given: Given) -> dict[str, GradientFunction]:
        texts = given.value if isinstance(given.value, Mapping) else {}
        if texts.keys() - {"since"} != _GRADIENT_PARAMETERS.keys():
            message = f"'gradients' needs exactly: {', '.join(_GRADIENT_PARAMETERS)}"
            self.report.error(given.position, message)
            return {}
        found = {}
        for key, names in _GRADIENT_PARAMETERS.items():
            context = self._context()
            parameters = tuple(context.bind(name, is_value=True) for name in names)
            source = Given(texts[key], locate(texts[key], given.position))
            with self.report.collecting():
                body = Notation(source, context).body(exactly(1), f"'{key}'")
                found[key] = GradientFunction(parameters, body)
        return found


class _Alternative(NamedTuple):
    """One entry of `match`, with the context in which it has bound its names."""

    source: Given
    pattern: NodePattern
    context: Context


def _check_rules(
    drafts: Sequence[Draft], new_context: Callable[[], Context], report: Report
) -> tuple[Rule, ...]:
    """The rules in name order, without those that have a fault."""
    rules = []
    names = Namespace(report, "rename one")
    for name, draft in sorted(by_name(drafts, "rule", report).items()):
        options = Options(draft, report)
        if not options.require("match", "replace"):
            continue
        if not names.reserve(snake_case(name), f"the rule '{name}'", draft.position):
            continue
        if rule := _rule(options, _alternatives(options, new_context)):
            rules.append(rule)
    return tuple(rules)


def _alternatives(
    options: Options, new_context: Callable[[], Context]
) -> list[_Alternative]:
    """Checks each pattern under `match`. Returns none unless all are right."""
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
    python_name = f"rule_{snake_case(options.name)}"
    rules: list[Rule] = []
    for index, (source, pattern, context) in enumerate(alternatives):
        context.unbound = dict.fromkeys(bound - context.names.keys(), source.position)
        context.is_shared = len(alternatives) > 1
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
