"""Checks expansions and derivatives, and gathers them with the rules."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ._check_bodies import Context, Notation
from ._check_calls import Catalog, exactly, result_counts
from ._check_nodes import NodeChecker
from ._check_rules import RuleChecker
from ._drafts import Draft, Given, Options, by_name, find_cycle
from ._model_dialect import (
    Derivative,
    Dialect,
    GradientFunction,
    ResultGradient,
    Rewrites,
)
from ._model_nodes import Input, Node
from ._model_notation import Body, callees_in
from ._named_patterns import PatternDraft, pattern_drafts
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

    def check(
        self, drafts: Mapping[str, Sequence[Draft]], gradients: Given | None
    ) -> Rewrites:
        named = pattern_drafts(
            drafts["patterns"], drafts["amend_patterns"], self.catalog.own, self.report
        )
        self.catalog.patterns = named.keys()
        defined = [node for node in self.dialect.nodes if node.grad_of is None]
        expansions = {n.name: body for n in defined if (body := self._expansion(n))}
        self._refuse_cycles(expansions)
        derivatives = {n.name: own for n in defined if (own := self._derivatives(n))}
        found = replace(
            self._rules(named, drafts["rules"]),
            expansions=expansions,
            derivatives=derivatives,
        )
        if gradients is None:
            return found
        functions, since = self._gradients(gradients), self._gradients_since(gradients)
        return replace(found, gradients=functions, gradients_since=since)

    def _rules(
        self, named: Mapping[str, PatternDraft], drafts: Sequence[Draft]
    ) -> Rewrites:
        catalog, previous = self.catalog, self.dialect.previous
        if previous is not None:
            catalog = Catalog(self.dialect, previous)
            catalog.patterns = named.keys()
        checker = RuleChecker(
            named, lambda: Context(catalog, self.nodes.scope), self.report
        )
        return checker.rules(drafts, catalog.previous)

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
