"""Resolves the names in an expression."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from .._model._drafts import Given
from .._model._expressions import (
    Builtin,
    EnumClass,
    Global,
    HelpersModule,
    MemberOrImplied,
    OwnField,
    OwnMode,
    OwnNode,
    QualifiedHelper,
    Resolved,
    Variable,
)
from .._model._nodes import Enum, Expression, Node
from .._model._source import did_you_mean
from .._model._vocabulary import ALL_HELPERS, HELPERS, QUALIFIED_HELPERS
from ._snippet import IMPORT_HINT, Snippet

Scope: TypeAlias = Mapping[str, Resolved]
_Comprehension: TypeAlias = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# Those that `site` adds differ from one interpreter to the next.
_FROM_SITE = {"copyright", "credits", "exit", "help", "license", "quit"}
BUILTINS = frozenset(name for name in vars(builtins) if name[0] != "_") - _FROM_SITE


def dialect_scope(enums: Iterable[Enum], imports: Iterable[str]) -> dict[str, Resolved]:
    """What any expression of a dialect may name. A later kind hides an earlier one."""
    scope: dict[str, Resolved] = {name: Builtin(name) for name in BUILTINS}
    scope |= {name: QualifiedHelper(name) for name in QUALIFIED_HELPERS}
    scope |= {enum.python_name: EnumClass(enum) for enum in enums}
    scope |= {name: Global(name) for name in HELPERS}
    scope["helpers"] = HelpersModule()
    scope |= {name: Global(name) for name in imports}
    return scope


def node_scope(node: Node) -> dict[str, Resolved]:
    """What the expressions in a node's definition may name besides."""
    scope: dict[str, Resolved] = {f.python_name: OwnField(f) for f in node.fields}
    scope |= {m.python_name: MemberOrImplied(m) for m in node.members if m.implied}
    if node.mode is not None:
        scope["Mode"] = OwnMode()
    scope["self"] = OwnNode(node)
    return scope


class Resolver(ast.NodeTransformer):
    """Replaces each free name by what `scope` has for it."""

    # What generated code calls the node, so that no lambda or comprehension may.
    own_node_name = "self"

    def __init__(self, snippet: Snippet, scope: Scope) -> None:
        self.snippet = snippet
        self.scope = scope
        # The variables of the lambdas and comprehensions around the current place.
        self.bound: frozenset[str] = frozenset()

    def resolve(self, tree: ast.expr) -> ast.expr:
        """The checked form of `tree`, which is used up."""
        resolved: ast.expr = self.visit(tree)
        return resolved

    def expression(self) -> Expression:
        """The whole snippet, as one expression."""
        return Expression(self.snippet.text, self.resolve(self.snippet.expression()))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.bound:
            return node
        if node.id in self.scope:
            return self.scope[node.id]
        hint = did_you_mean(node.id, self.scope)
        if node.id in sys.stdlib_module_names:
            hint = IMPORT_HINT
        raise self.snippet.error(node, f"unknown name '{node.id}'{hint}")

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        node.value = self.resolve(node.value)
        if isinstance(node.value, HelpersModule) and node.attr not in ALL_HELPERS:
            hint = did_you_mean(node.attr, ALL_HELPERS)
            raise self.snippet.error(node, f"unknown helper '{node.attr}'{hint}")
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        outer = self.bound
        names = {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
        node.args = self.visit(node.args)
        self._bind(node, names)
        node.body = self.resolve(node.body)
        self.bound = outer
        return node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
            message = "an expression cannot assign, yield or await"
            raise self.snippet.error(node, message)
        if isinstance(node, _Comprehension):
            return self._comprehension(node)
        return super().generic_visit(node)

    def _comprehension(self, node: _Comprehension) -> ast.expr:
        outer = self.bound
        for loop in node.generators:
            loop.iter = self.resolve(loop.iter)
            names = {n.id for n in ast.walk(loop.target) if isinstance(n, ast.Name)}
            self._bind(node, names)
            loop.ifs = [self.resolve(test) for test in loop.ifs]
        if isinstance(node, ast.DictComp):
            node.key = self.resolve(node.key)
            node.value = self.resolve(node.value)
        else:
            node.elt = self.resolve(node.elt)
        self.bound = outer
        return node

    def _bind(self, node: ast.expr, names: set[str]) -> None:
        needed = {"known"}
        if isinstance(self.scope.get("self"), OwnNode):
            needed.add(self.own_node_name)
        elif isinstance(self.scope.get("self"), Variable):
            needed.add("self")
        if hidden := names & needed:
            message = f"'{min(hidden)}' cannot name a variable here"
            raise self.snippet.error(node, message)
        self.bound |= names


def check_expression(given: Given, scope: Scope) -> Expression:
    """An expression on a field, or a condition under `verify`."""
    return Resolver(Snippet(given), scope).expression()
