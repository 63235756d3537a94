"""Compiles the notation for a piece of graph into Python that constructs its nodes.

The nodes come out detached; the pass that called the code adds them to a function.
"""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Mapping
from typing import Any

from .._model._drafts import Given
from .._model._member_types import ROWS
from .._model._nodes import Field, Member, Node, Result, Value
from .._model._source import fail
from .._model._vocabulary import RUNTIME_NAMES
from . import _catalog
from ._catalog import Callee, Catalog, count_text, is_none, result_counts
from ._python import Resolver, Snippet, guarded_code

_TAKEN = {
    "node",
    "grads",
    "attempt",
    *(name for names in RUNTIME_NAMES.values() for name in names),
}


class Context:
    """What the snippets of one generated function share."""

    def __init__(self, catalog: Catalog, outer: dict[str, str]) -> None:
        self.catalog = catalog
        self.scope = ChainMap({}, {name: name for name in catalog.qualified}, outer)
        # What is known of a name: it is one value (True), or it is this field.
        self.sorts: dict[str, Field | bool] = {}
        self.callees: dict[str, Callee] = {}  # every node named, by its code
        self._locals: set[str] = set()

    def local(self, wanted: str) -> str:
        """A new variable that hides nothing which generated code needs."""
        name, number = wanted, 1
        while (
            name in self._locals
            or name in _TAKEN
            or name[0] in "_ABCDEFGHIJKLMNOPQRSTUVWXYZ"
            or any(name in m for m in self.scope.maps[1:])
        ):
            number += 1
            name = f"{wanted.strip('_').lower() or 'v'}_{number}"
        self._locals.add(name)
        return name

    def bind(self, name: str, code: str, sort: Field | bool = False) -> None:
        self.scope[name], self.sorts[name] = code, sort

    def bind_fields(self, node: Node) -> None:
        for field in node.fields:
            self.bind(field.python_name, f"node.{field.python_name}", field)
        self.bind("self", "node")
        if node.mode:
            self.bind("Mode", "node.Mode")


class Notation(Resolver):
    """Compiles one snippet. `result_is_operand`: the node's own results may be read."""

    def __init__(
        self, given: Given, context: Context, result_is_operand: bool = False
    ) -> None:
        super().__init__(Snippet(given), context.scope)
        self.context, self.result_is_operand = context, result_is_operand

    def callee(self, tree: ast.AST) -> Callee | None:
        callee = self.context.catalog.find(
            tree,
            self.snippet,
            ChainMap(dict.fromkeys(self.bound, ""), self.context.scope),
        )
        if callee is not None:
            self.context.callees[callee.code] = callee
        return callee

    def sort(self, tree: ast.AST) -> Field | bool:
        is_free = isinstance(tree, ast.Name) and tree.id not in self.bound
        return self.context.sorts.get(tree.id, False) if is_free else False  # type: ignore[attr-defined]

    def is_single(self, tree: ast.AST) -> bool:
        """Whether this is surely one value of the graph."""
        sort = self.sort(tree)
        return (
            sort is True
            or (isinstance(sort, Value) and not sort.variadic)
            or bool(self.callee(tree))
        )

    def parts(self) -> tuple[list[ast.Assign], ast.expr]:
        statements = self.snippet.statements()
        if not statements:
            raise fail(self.snippet.position, "expected an expression, found nothing")
        *assignments, last = statements
        for statement in assignments:
            if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
                raise self.snippet.error(
                    statement, "only assignments may come before the last expression"
                )
        if not isinstance(last, ast.Expr):
            raise self.snippet.error(last, "this must end with an expression")
        return assignments, last.value  # type: ignore[return-value]

    def targets(self, assignment: ast.Assign) -> list[str]:
        target = assignment.targets[0]
        names = target.elts if isinstance(target, ast.Tuple) else [target]
        if not all(isinstance(name, ast.Name) for name in names):
            raise self.snippet.error(target, "only names can be assigned")
        return [name.id for name in names]  # type: ignore[attr-defined]

    def body(self, counts: range | None, what: str) -> tuple[list[str], str]:
        """The statements, and the expression for the results, whose number is in `counts`."""
        assignments, last = self.parts()
        return list(map(self._assignment, assignments)), guarded_code(
            self._results(last, counts, what)
        )

    def _assignment(self, assignment: ast.Assign) -> str:
        names, callee = self.targets(assignment), self.callee(assignment.value)
        is_unpacked = isinstance(assignment.targets[0], ast.Tuple)
        sort = bool(callee) or (not is_unpacked and self.sort(assignment.value))
        value = (
            self._construct(assignment.value, callee, len(names))
            if callee
            else self.visit(assignment.value)
        )
        if callee:  # variables hold values, which have a type and dims
            value = (
                _call("results_of", value) if is_unpacked else _call("value_of", value)
            )
        for name in names:
            self.context.bind(name, self.context.local(name), sort)
        return f"{', '.join(self.scope[name] for name in names)}{',' * (is_unpacked and len(names) == 1)} = {guarded_code(value)}"

    def _results(self, tree: ast.expr, counts: range | None, what: str) -> ast.expr:
        callee = self.callee(tree)
        if callee and counts is not None:
            shared = range(
                max(counts.start, result_counts(callee.node).start, 1),
                min(counts.stop, result_counts(callee.node).stop),
            )
            if shared:
                return self._construct(tree, callee, shared[0])
            given = count_text(result_counts(callee.node))
        elif isinstance(tree, ast.Tuple) and not any(
            isinstance(e, ast.Starred) for e in tree.elts
        ):
            if counts is None or len(tree.elts) in counts:
                return ast.Tuple(list(map(self.operand, tree.elts)), ast.Load())
            given = count_text(range(len(tree.elts), len(tree.elts) + 1))
        elif not (self.is_single(tree) or _catalog.written_value(tree)) or is_none(
            tree
        ):
            return self.visit(tree)  # type: ignore[no-any-return]
        elif counts is None or 1 in counts:
            return self.operand(tree)
        else:
            given = "1 result"
        assert counts is not None
        raise self.snippet.error(
            tree, f"this gives {given}, but {what} has {count_text(counts)}"
        )

    def visit_Call(self, tree: ast.Call) -> Any:
        callee = self.callee(tree)
        return self._construct(tree, callee, 1) if callee else self.generic_visit(tree)

    def operand(self, tree: ast.expr) -> ast.expr:
        sort = self.sort(tree)
        if isinstance(sort, Result) and not self.result_is_operand:
            raise self.snippet.error(
                tree, f"an expansion cannot read its own result '{sort.python_name}'"
            )
        is_ready = self.is_single(tree) or is_none(tree)
        code: ast.expr = self.visit(tree)
        return code if is_ready else _call("literal", code)

    def _operands(self, tree: ast.expr) -> ast.expr:
        if isinstance(tree, ast.List | ast.Tuple):
            items = [
                self.visit(e) if isinstance(e, ast.Starred) else self.operand(e)
                for e in tree.elts
            ]
            return ast.List(items, ast.Load())
        return self.visit(tree)  # type: ignore[no-any-return]

    def member_value(self, callee: Callee, member: Member, tree: ast.expr) -> ast.expr:
        sort, written = self.sort(tree), _catalog.written_value(tree)
        if written:
            fits = _catalog.accepts(member, written[0])
        elif isinstance(sort, Member):
            fits = _catalog.can_hold(member, sort)
        elif isinstance(tree, ast.List | ast.Tuple | ast.ListComp) and isinstance(
            member.type, str
        ):
            fits = ROWS[member.type].is_list
        else:
            fits = member.type in ("size", "scalar") or not self.is_single(tree)
        if not fits:
            wanted = f"the member '{member.python_name}' of {callee.node.name} is of type {member.type_name}"
            raise self.snippet.error(
                tree, f"{wanted}, which `{ast.unparse(tree)}` is not"
            )
        code = _catalog.literal_code(callee, member, written[0]) if written else None
        return ast.Name(code) if code else self.visit(tree)

    def _keywords(self, tree: ast.Call, callee: Callee) -> dict[str, ast.expr]:
        node, keywords = callee.node, {}
        type_keywords = [result.keyword for result in node.results]
        for keyword in tree.keywords:
            if keyword.arg in type_keywords:
                keywords[keyword.arg] = self.visit(keyword.value)
                continue
            member = _catalog.member_named(node, keyword, self.snippet, type_keywords)
            if member.python_name in keywords:
                raise self.snippet.error(
                    keyword, f"the member '{member.python_name}' is given twice"
                )
            keywords[member.python_name] = self.member_value(
                callee, member, keyword.value
            )
        for member in node.members:
            if member.is_required and member.python_name not in keywords:
                raise self.snippet.error(
                    tree, f"{node.name} needs the member '{member.python_name}'"
                )
        return keywords

    def _construct(self, tree: Any, callee: Callee, count: int) -> ast.expr:
        """A constructor call that gives `count` results."""
        node = callee.node
        if count not in result_counts(node):
            message = f"{node.name} has {count_text(result_counts(node))}, but {count} {'is' if count == 1 else 'are'} taken here"
            raise self.snippet.error(tree, message)
        fields = _catalog.operands_by_field(node, tree, self.snippet, self.is_single)
        arguments = [
            self._operands(a) if f.variadic else self.operand(a)
            for f, a in zip(node.inputs, fields, strict=True)
            if a is not None
        ]
        keywords = self._keywords(tree, callee)
        keywords |= {
            k: ast.Name(code)
            for k, code in _open_types(node, count).items()
            if k not in keywords
        }
        return ast.Call(
            ast.Name(callee.code),
            arguments,
            [ast.keyword(k, v) for k, v in keywords.items()],
        )


def _open_types(node: Node, count: int) -> Mapping[str, str]:
    """The type keywords that make `count` results exist."""
    types, spare = {}, count - sum(not result.variadic for result in node.results)
    for index, result in enumerate(node.results):
        if result.rule is not None:
            continue
        if result.variadic:
            types[result.keyword], spare = f"[unknown()] * {max(spare, 0)}", 0
        elif result.needs_type or (result.may_be_none and index < count):
            types[result.keyword] = "unknown()"
    return types


def _call(function: str, argument: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), [argument], [])
