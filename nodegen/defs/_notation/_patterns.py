"""Compiles the notation, read as a pattern, into Python that looks for it."""

from __future__ import annotations

import ast
from typing import Any

from .._model._drafts import Given
from .._model._nodes import Input, Member
from . import _catalog
from ._bodies import Context, Notation
from ._catalog import Callee, count_text, is_none, result_counts
from ._python import guarded_code

MAX_COMMUTATIVE = 16  # each is a loop, and Python nests at most 20 blocks
_MOST_REORDERED = 4


def _is_wildcard(tree: ast.AST | None) -> bool:
    return isinstance(tree, ast.Name) and tree.id == "_"


def _is_ellipsis(tree: ast.AST) -> bool:
    return isinstance(tree, ast.Constant) and tree.value is ...


def _negated(condition: str) -> str:
    tree = ast.parse(condition, mode="eval").body
    if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not):
        return ast.unparse(tree.operand)
    if isinstance(tree, ast.Compare) and [type(op) for op in tree.ops] == [ast.Eq]:
        return ast.unparse(ast.Compare(tree.left, [ast.NotEq()], tree.comparators))
    return ast.unparse(ast.UnaryOp(ast.Not(), tree))


class Pattern(Notation):
    """`lines` match from the root towards the leaves. Each commutative node opens a loop."""

    def __init__(self, given: Given, context: Context) -> None:
        super().__init__(given, context)
        self.lines: list[str] = []
        self.matched: list[str] = []  # the variables of the nodes, root first
        self._loops = self._steps = 0
        self._named: dict[str, tuple[ast.Call, list[str]]] = {}  # assigned, not yet met
        self._compared: list[tuple[str, Callee, Member, ast.expr]] = []

    def emit(self, line: str) -> None:
        self.lines.append("    " * self._loops + line)

    def require(self, condition: str, reason: str, subject: str = "") -> None:
        """If `condition` is false, notes how far the match got, and tries the next way."""
        self._steps += 1
        self.emit(f"if {_negated(condition)}:")
        self.emit(
            f"    attempt.miss({self._steps}, {reason!r}{', ' + subject if subject else ''})"
        )
        self.emit("    continue" if self._loops else "    return")

    def compile(self) -> Callee:
        """Gives the root."""
        assignments, last = self.parts()
        for assignment in assignments:
            self._name(assignment)
        root, names = self._named.get(getattr(last, "id", ""), (last, []))
        callee = self.callee(root)
        if callee is None or not (callee.node.results or callee.node.extra_results):
            raise self.snippet.error(
                last, "a pattern ends with one node that has a result"
            )
        self._node(root, callee, self.context.local(callee.node.kind.lower()), names)
        for name, (call, _) in self._named.items():
            raise self.snippet.error(
                call, f"'{name}' does not lead to the pattern's last node"
            )
        for (
            variable,
            owner,
            member,
            tree,
        ) in self._compared:  # by now, all names are bound
            value = guarded_code(self.member_value(owner, member, tree))
            reason = f"{member.python_name} of {{}} is not {ast.unparse(tree).replace('{', '{{').replace('}', '}}')}"
            self.require(
                f"member_is({variable}, {member.python_name!r}, {value})",
                reason,
                variable,
            )
        return callee

    def _name(self, assignment: ast.Assign) -> None:
        callee, names = self.callee(assignment.value), self.targets(assignment)
        if callee is None:
            raise self.snippet.error(
                assignment.value, "a pattern can only assign nodes"
            )
        if len(names) not in result_counts(callee.node):
            counts = count_text(result_counts(callee.node))
            raise self.snippet.error(
                assignment, f"{callee.node.name} has {counts}, not {len(names)}"
            )
        for name in set(names) - {"_"}:
            if name in self._named:
                raise self.snippet.error(assignment, f"'{name}' is assigned twice")
            self._named[name] = assignment.value, names  # type: ignore[assignment]

    def _node(self, call: Any, callee: Callee, variable: str, names: list[str]) -> None:
        self.matched.append(variable)
        if len(names) > 1:
            self.require(
                f"len(results_of({variable})) >= {len(names)}",
                "{} has too few results",
                variable,
            )
        for index, name in enumerate(names):
            if self._named.pop(name, None):
                self._capture(name, f"{variable}.results[{index}]", True)
        is_open = bool(call.args) and _is_ellipsis(call.args[-1])
        closed = ast.copy_location(
            ast.Call(call.func, call.args[: len(call.args) - is_open], []), call
        )
        arguments = _catalog.operands_by_field(
            callee.node, closed, self.snippet, self._is_one_operand
        )
        self._members(call, callee, variable, is_open)
        slots = [
            slot
            for field, tree in zip(callee.node.inputs, arguments, strict=True)
            for slot in self._slots(variable, field, tree, is_open)
        ]
        if callee.node.commutative and 2 <= len(slots) <= _MOST_REORDERED:
            slots = self._reordered(call, variable, slots)
        for code, tree, may_be_none in slots:
            self._operand(code, tree, may_be_none, variable)

    def _is_one_operand(self, tree: ast.AST) -> bool:
        return self.is_single(tree) or getattr(tree, "id", None) in self._named

    def _slots(
        self, variable: str, field: Input, tree: Any, is_open: bool
    ) -> list[tuple[str, Any, bool]]:
        """The code for each operand that has a pattern, and whether it may be None."""
        code = f"{variable}.{field.python_name}"
        if tree is None:
            if not is_open:
                self.require(
                    f"not {code}",
                    f"{{}} also has the input {field.python_name}",
                    variable,
                )
            return []
        if not field.variadic:
            return [(code, tree, field.may_be_none)]
        if isinstance(tree, ast.Name):
            self._name_or_compare(code, tree, field, variable)
            return []
        if not isinstance(tree, ast.List | ast.Tuple):
            raise self.snippet.error(
                tree, f"the input {field.name} takes a list of patterns, or a name"
            )
        self.require(
            f"len({code}) == {len(tree.elts)}",
            f"{{}} does not have {len(tree.elts)} {field.python_name}",
            variable,
        )
        return [
            (f"{code}[{i}]", item, field.optional) for i, item in enumerate(tree.elts)
        ]

    def _reordered(
        self, call: ast.Call, variable: str, slots: list[tuple[str, Any, bool]]
    ) -> list[tuple[str, Any, bool]]:
        if self._loops == MAX_COMMUTATIVE:
            raise self.snippet.error(
                call, f"a pattern has at most {MAX_COMMUTATIVE} commutative nodes"
            )
        names = [
            self.context.local(f"{variable}_{index}") for index in range(len(slots))
        ]
        self.emit(
            f"for {', '.join(names)} in permutations(({', '.join(slot[0] for slot in slots)})):"
        )
        self._loops += 1
        may_be_none = any(slot[2] for slot in slots)
        return [
            (name, slot[1], may_be_none)
            for name, slot in zip(names, slots, strict=True)
        ]

    def _capture(self, name: str, code: str, sort: Any) -> None:
        self.context.bind(name, self.context.local(name), sort)
        self.emit(f"{self.scope[name]} = {code}")

    def _name_or_compare(
        self, code: str, tree: ast.Name, sort: Any, owner: str
    ) -> None:
        if tree.id in self.context.sorts:
            if isinstance(self.context.sorts[tree.id], Member):
                raise self.snippet.error(
                    tree, f"'{tree.id}' stands for a member, not for a value"
                )
            self.require(
                f"{code} == {self.scope[tree.id]}",
                f"{{}} does not read the same {tree.id}",
                owner,
            )
        elif not _is_wildcard(tree):
            self._capture(tree.id, code, sort)

    def _operand(self, code: str, tree: Any, may_be_none: bool, owner: str) -> None:
        if is_none(tree):
            self.require(f"not {code}", "{} has an input that the pattern omits", owner)
            return
        if may_be_none and not _is_wildcard(tree):
            self.require(code, "{} lacks an input that the pattern has", owner)
        call, names = self._named.get(getattr(tree, "id", ""), (tree, []))
        if callee := self.callee(call):
            self._producer(
                code, call, callee, names, names.index(tree.id) if names else 0
            )
        elif isinstance(tree, ast.Name):
            self._name_or_compare(code, tree, True, owner)
        elif written := _catalog.written_value(tree):
            self.require(
                f"is_literal({code}, {written[0]!r})",
                f"{{}} is not the constant {written[0]}",
                code,
            )
        else:
            raise self.snippet.error(
                tree,
                "expected a node, a name or a number; put other conditions in 'where'",
            )

    def _producer(
        self, code: str, call: Any, callee: Callee, names: list[str], index: int
    ) -> None:
        if not names and 1 not in result_counts(callee.node):
            counts = count_text(result_counts(callee.node))
            raise self.snippet.error(
                call, f"{callee.node.name} has {counts}; assign them to names"
            )
        variable = self.context.local(callee.node.kind.lower())
        self.emit(f"{variable} = {code}.node")
        condition = (
            f"(isinstance({variable}, {callee.code}) and {code}.index == {index})"
        )
        self.require(
            condition,
            f"{{}} is not {f'result {index} of ' if index else ''}a {callee.node.stem}",
            variable,
        )
        self._node(call, callee, variable, names)

    def _members(
        self, call: ast.Call, callee: Callee, variable: str, is_open: bool
    ) -> None:
        given = {
            _catalog.member_named(callee.node, k, self.snippet).name: k.value
            for k in call.keywords
        }
        unnamed = []
        for member in callee.node.members:
            tree = given.get(member.name)
            if tree is None:
                unnamed += [] if is_open or member.is_required else [member.python_name]
            elif isinstance(tree, ast.Name) and tree.id not in self.context.sorts:
                if not _is_wildcard(tree):
                    self._capture(tree.id, f"{variable}.{member.python_name}", member)
            else:
                self._compared.append((variable, callee, member, tree))
        for name in unnamed:
            reason = f"{{}} sets {name}, which the pattern leaves at its default"
            self.require(f"has_default({variable}, {name!r})", reason, variable)
