"""The generated functions of expansions, derivatives and rules, for their template."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..defs._internal import (
    Body,
    Derivative,
    Dialect,
    GradientFunction,
    Rule,
    callees_in,
    dialect_scope,
)
from ._expressions import Speller, class_path
from ._layout import literal
from ._matchers import Matcher


class Function(NamedTuple):
    """The lines of a function's body, and those parameters whose names it chose."""

    lines: Sequence[str]
    parameters: Sequence[str] = ()


def _returning(body: Body, speller: Speller) -> list[str]:
    return [*speller.statements(body), f"return {speller.source(body.result)}"]


class Functions:
    """Spells the rewrites of one dialect. Templates see this as `functions`."""

    def __init__(self, dialect: Dialect) -> None:
        self._globals = {
            *dialect_scope(dialect.enums, dialect.imports),
            dialect.qualifier,
            *(use.dialect.qualifier for use in dialect.uses),
        }

    def _speller(self) -> Speller:
        return Speller("node", self._globals)

    def expansion(self, body: Body) -> Function:
        return Function(_returning(body, self._speller()))

    def derivative(self, derivative: Derivative) -> Function:
        assert derivative.body is not None
        speller = self._speller()
        lines = []
        for gradient in derivative.gradients:
            name = speller.declare(gradient.variable)
            if gradient.is_read:
                lines.append(f"{name} = grads[{gradient.result}]")
        return Function(lines + _returning(derivative.body, speller))

    def gradient(self, function: GradientFunction) -> Function:
        speller = self._speller()
        parameters = [f"{speller.declare(p)}: NodeValue" for p in function.parameters]
        return Function(_returning(function.body, speller), parameters)

    def rule(self, rule: Rule) -> Function:
        matcher = Matcher(rule, self._speller())
        root = f"{matcher.nodes[rule.pattern]}: {class_path(rule.pattern.callee)}"
        return Function(matcher.lines, [root])

    def rule_row(self, rule: Rule) -> str:
        """The rule's entry in `RULES`."""
        matched = [node.callee for node in rule.pattern.walk()]
        named = [*matched, *callees_in(*rule.expressions())]
        classes = ", ".join(sorted(set(map(class_path, named))))
        head = f"{literal(rule.name)}, {class_path(matched[0])}, {rule.python_name}"
        arguments = [head, str(len(matched)), f"[{classes}]"]
        if rule.priority:
            arguments.append(f"priority={rule.priority}")
        if rule.group is not None:
            arguments.append(f"group={literal(rule.group)}")
        if rule.verify:
            arguments.append("verify=True")
        if rule.others:
            arguments.append(f"others=[{', '.join(map(self.rule_row, rule.others))}]")
        return f"Rule({', '.join(arguments)})"
