"""Spells a rule as a generator that yields each match with its replacement."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ..defs._internal import (
    Bind,
    Default,
    EqualTo,
    Expression,
    Input,
    InputPattern,
    Items,
    Literal,
    NodePattern,
    Omitted,
    OperandPattern,
    ResultOf,
    Rule,
    SameAs,
    Unlisted,
    Variable,
    Wildcard,
    is_reordered,
)
from ._expressions import Speller, atom, call_of, class_path
from ._guards import guarded


class _Operand(NamedTuple):
    """The code that reads an operand, and the pattern for it."""

    code: str
    pattern: OperandPattern
    may_be_none: bool


def _escaped(text: str) -> str:
    """A reason goes through `str.format`."""
    return text.replace("{", "{{").replace("}", "}}")


def _negated(condition: ast.expr) -> str:
    match condition:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return ast.unparse(operand)
        case ast.Compare(ops=[ast.Eq()], left=left, comparators=right):
            return ast.unparse(ast.Compare(left, [ast.NotEq()], right))
    return ast.unparse(ast.UnaryOp(ast.Not(), condition))


def _conjuncts(tree: ast.expr) -> list[ast.expr]:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return tree.values
    return [tree]


class Matcher:
    """`lines` match from the root towards the leaves. A commutative node opens a loop.

    `nodes` has the local name of each node of the pattern, the root first.
    """

    def __init__(self, rule: Rule, speller: Speller) -> None:
        self.lines: list[str] = []
        self.nodes: dict[NodePattern, str] = {}
        self._speller = speller
        self._loops = 0
        self._checks = 0
        self._write(rule)

    def _write(self, rule: Rule) -> None:
        self._name_node(rule.pattern)
        self._node(rule.pattern)
        for pattern in self.nodes:
            self._compare_members(pattern)
        for condition in rule.conditions:
            self._condition(condition)
        for statement in self._speller.statements(rule.replacement):
            self._line(statement)
        result = self._speller.source(rule.replacement.result)
        self._line(f"yield [{', '.join(self.nodes.values())}], {result}")

    def _line(self, line: str) -> None:
        self.lines.append("    " * self._loops + line)

    def _loop(self, targets: str, iterable: str) -> None:
        self._line(f"for {targets} in {iterable}:")
        self._loops += 1

    def _miss_if(self, failure: str, reason: str, subject: str | None = None) -> None:
        """Notes how far the match got, and tries the next way. `subject` fills a `{}`."""
        self._checks += 1
        arguments = [str(self._checks), repr(reason)]
        if subject is not None:
            arguments.append(subject)
        self._line(f"if {failure}:")
        self._line(f"    attempt.miss({', '.join(arguments)})")
        self._line("    continue" if self._loops else "    return")

    def _bind(self, variable: Variable, code: str) -> None:
        self._line(f"{self._speller.declare(variable)} = {code}")

    def _name_node(self, pattern: NodePattern) -> str:
        self.nodes[pattern] = self._speller.new_local(pattern.callee.node.kind.lower())
        return self.nodes[pattern]

    def _node(self, pattern: NodePattern) -> None:
        node = self.nodes[pattern]
        self._results(pattern, node)
        self._members(pattern, node)
        for field in pattern.callee.node.inputs:
            self._whole_input(pattern, field, pattern.inputs[field.python_name])
        operands = []
        for slot in pattern.slots():
            code = f"{node}.{slot.field.python_name}"
            if slot.item is not None:
                code += f"[{slot.item}]"
            operands.append(_Operand(code, slot.pattern, slot.may_be_none))
        if is_reordered(pattern.callee, len(operands)):
            operands = self._in_every_order(node, operands)
        for operand in operands:
            self._operand(operand, node)

    def _results(self, pattern: NodePattern, node: str) -> None:
        count = len(pattern.results)
        if count > 1:
            failure = f"not len(results_of({node})) >= {count}"
            self._miss_if(failure, "{} has too few results", node)
        for index, result in enumerate(pattern.results):
            if isinstance(result, Bind):
                self._bind(result.variable, f"{node}.results[{index}]")

    def _members(self, pattern: NodePattern, node: str) -> None:
        for name, member in pattern.members.items():
            if isinstance(member, Bind):
                self._bind(member.variable, f"{node}.{name}")
        for name, member in pattern.members.items():
            if isinstance(member, Default):
                reason = f"{{}} sets {name}, which the pattern leaves at its default"
                self._miss_if(f"not has_default({node}, {name!r})", reason, node)

    def _compare_members(self, pattern: NodePattern) -> None:
        node = self.nodes[pattern]
        for name, member in pattern.members.items():
            if isinstance(member, EqualTo):
                value = ast.unparse(guarded(self._speller.python(member.value)).tree)
                reason = f"{name} of {{}} is not {_escaped(member.text)}"
                self._miss_if(f"not member_is({node}, {name!r}, {value})", reason, node)

    def _whole_input(
        self, owner: NodePattern, field: Input, pattern: InputPattern
    ) -> None:
        """What holds for an input field as a whole, and not for one operand."""
        node, name = self.nodes[owner], field.python_name
        code = f"{node}.{name}"
        match pattern:
            case Unlisted() if not owner.is_open:
                self._miss_if(code, f"{{}} also has the input {name}", node)
            case Items(items):
                reason = f"{{}} does not have {len(items)} {name}"
                self._miss_if(f"len({code}) != {len(items)}", reason, node)
            case Bind() | SameAs() if field.variadic:
                self._name(code, pattern, node)

    def _in_every_order(self, node: str, operands: list[_Operand]) -> list[_Operand]:
        names = [self._speller.new_local(f"{node}_{i}") for i in range(len(operands))]
        codes = ", ".join(operand.code for operand in operands)
        self._loop(", ".join(names), f"permutations(({codes}))")
        may_be_none = any(operand.may_be_none for operand in operands)
        return [
            _Operand(name, operand.pattern, may_be_none)
            for name, operand in zip(names, operands, strict=True)
        ]

    def _operand(self, operand: _Operand, node: str) -> None:
        code, pattern, may_be_none = operand
        if may_be_none and not isinstance(pattern, Wildcard | Omitted):
            self._miss_if(f"not {code}", "{} lacks an input that the pattern has", node)
        match pattern:
            case Omitted():
                self._miss_if(code, "{} has an input that the pattern omits", node)
            case Bind() | SameAs():
                self._name(code, pattern, node)
            case Literal(value):
                failure = f"not is_literal({code}, {value!r})"
                self._miss_if(failure, f"{{}} is not the constant {value}", code)
            case ResultOf():
                self._producer(code, pattern)
                self._node(pattern.node)

    def _name(self, code: str, pattern: Bind | SameAs, node: str) -> None:
        variable = pattern.variable
        if isinstance(pattern, Bind):
            self._bind(variable, code)
            return
        reason = f"{{}} does not read the same {variable.name}"
        self._miss_if(f"{code} != {self._speller.names[variable]}", reason, node)

    def _producer(self, code: str, pattern: ResultOf) -> None:
        node = self._name_node(pattern.node)
        callee = pattern.node.callee
        self._line(f"{node} = {code}.node")
        wanted = f"a {callee.node.stem}"
        if pattern.index:
            wanted = f"result {pattern.index} of {wanted}"
        is_class = f"isinstance({node}, {class_path(callee)})"
        failure = f"not ({is_class} and {code}.index == {pattern.index})"
        self._miss_if(failure, f"{{}} is not {wanted}", node)

    def _condition(self, condition: Expression) -> None:
        # One check for each side of an `and`, so that type checkers narrow by each.
        for part in _conjuncts(condition.tree):
            test, may_stop = guarded(self._speller.python(part))
            reason = _escaped(f"`{condition.text}` does not hold")
            if may_stop:
                test = call_of("holds", atom(f"lambda: {ast.unparse(test)}"))
                reason += ", or needs a type that is not known before infer_types"
            self._miss_if(_negated(test), reason)
