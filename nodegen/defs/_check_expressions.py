"""Parses the Python in a definition, and resolves the names in an expression."""

from __future__ import annotations

import ast
import builtins
import re
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from ._drafts import Given
from ._misuses import MisuseFinder
from ._model_nodes import Enum, Expression, Node
from ._model_notation import (
    Builtin,
    EnumClass,
    Global,
    HelpersModule,
    MemberOrImplied,
    OwnDim,
    OwnField,
    OwnMode,
    OwnNode,
    QualifiedHelper,
    Resolved,
    Variable,
)
from ._names import ALL_HELPERS, HELPERS, QUALIFIED_HELPERS
from ._source import DefinitionError, Position, Text, did_you_mean, fail
from ._trees import children, walk, with_children

MAX_DEPTH = 100
IMPORT_HINT = "; list modules under the dialect's 'imports'"

_NAMING = re.compile(r"\w+\s*=(?!=)")
_DOTS_AFTER_KEYWORD = re.compile(r"=[^=].*,\s*\.\.\.\s*\)", re.DOTALL)

Scope: TypeAlias = Mapping[str, Resolved]
_Comprehension: TypeAlias = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# Those that `site` adds differ from one interpreter to the next.
_FROM_SITE = {"copyright", "credits", "exit", "help", "license", "quit"}
BUILTINS = frozenset(name for name in vars(builtins) if name[0] != "_") - _FROM_SITE


class Snippet:
    """A piece of Python, which can point at a place within itself."""

    def __init__(self, given: Given) -> None:
        if not isinstance(given.value, str):
            raise fail(given.position, f"expected Python source, not {given.value!r}")
        self.position = given.position
        self.text = textwrap.dedent(given.value).strip()
        self._in_yaml = isinstance(given.value, Text)

    def at(self, line: int, column: int) -> Position:
        """Finds the snippet's line in the file, where quoting has left it recognisable."""
        lines = self.text.split("\n")
        start = self.position
        if not (self._in_yaml and 1 <= line <= len(lines) and lines[line - 1]):
            return start
        for number in range(start.line + line - 1, start.line + line + 2):
            skip = start.column - 1 if number == start.line else 0
            found = start.source.line(number).find(lines[line - 1], skip)
            if found >= 0:
                return Position(start.source, number, found + column + 1)
        return start

    def error(
        self, node: ast.expr | ast.stmt | ast.keyword, message: str
    ) -> DefinitionError:
        return fail(self.at(node.lineno, node.col_offset), message)

    def refuse_misuse(self, finder: MisuseFinder, part: ast.AST) -> None:
        for place, message in finder.misuses(part):
            raise self.error(place, message)

    @contextmanager
    def syntax_errors(self, lines_before: int = 0) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        except SyntaxError as error:
            line = (error.lineno or 1) - lines_before
            column = max((error.offset or 1) - 1, 0)
            message = f"invalid Python: {error.msg}"
            if "follows keyword" in message and _DOTS_AFTER_KEYWORD.search(self.text):
                message += "; write `...` before the members"
            raise fail(self.at(line, column), message) from None
        except (ValueError, RecursionError, MemoryError) as error:
            message = f"invalid Python: {str(error) or 'too complex'}"
            raise fail(self.position, message) from None

    def statements(self) -> list[ast.stmt]:
        with self.syntax_errors():
            tree = ast.parse(self.text, feature_version=(3, 11))
        self._check_depth(tree)
        return tree.body

    def expression(self) -> ast.expr:
        if not self.text:
            raise fail(self.position, "expected an expression, found nothing")
        # In brackets, it may span lines.
        with self.syntax_errors(lines_before=1):
            tree = ast.parse(f"(\n{self.text}\n)", mode="eval", feature_version=(3, 11))
        self._check_depth(tree)
        for part in walk([tree.body]):
            if isinstance(part, ast.expr | ast.keyword):
                part.lineno -= 1
        return tree.body

    def naming(self) -> tuple[str, ast.expr] | None:
        """The two sides, if the snippet starts as `name = expression` does."""
        if not _NAMING.match(self.text):
            return None
        match self.statements():
            case [ast.Assign(targets=[ast.Name(id=name)], value=value)]:
                return name, value
        raise fail(self.position, "expected one `name = expression`")

    def assignments_and_result(self) -> tuple[list[ast.Assign], ast.expr]:
        """The form of a piece of graph: assignments, and then one expression."""
        statements = self.statements()
        if not statements:
            raise fail(self.position, "expected an expression, found nothing")
        *first, last = statements
        assignments = []
        for statement in first:
            if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
                message = "only assignments may come before the last expression"
                raise self.error(statement, message)
            assignments.append(statement)
        if not isinstance(last, ast.Expr):
            raise self.error(last, "this must end with an expression")
        return assignments, last.value

    def assigned_names(self, assignment: ast.Assign) -> list[str]:
        target = assignment.targets[0]
        parts = target.elts if isinstance(target, ast.Tuple) else [target]
        names = [part.id for part in parts if isinstance(part, ast.Name)]
        if len(names) < len(parts):
            raise self.error(target, "only names can be assigned")
        return names

    def _check_depth(self, tree: ast.AST) -> None:
        # Each level but the first and last few takes a character or more.
        if len(self.text) < MAX_DEPTH - 10:
            return
        level = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in children(node)]
            if not level:
                return
        raise fail(
            self.position, f"the code nests deeper than the limit of {MAX_DEPTH}"
        )


def dialect_scope(enums: Iterable[Enum], imports: Iterable[str]) -> dict[str, Resolved]:
    """Returns the names for any expression of a dialect. A later kind hides an earlier."""
    scope: dict[str, Resolved] = {name: Builtin(name) for name in BUILTINS}
    scope |= {name: QualifiedHelper(name) for name in QUALIFIED_HELPERS}
    scope |= {enum.python_name: EnumClass(enum) for enum in enums}
    scope |= {name: Global(name) for name in HELPERS}
    scope["helpers"] = HelpersModule()
    scope |= {name: Global(name) for name in imports}
    return scope


def node_scope(node: Node) -> dict[str, Resolved]:
    """Returns the further names for the expressions in a node's definition."""
    scope: dict[str, Resolved] = {f.python_name: OwnField(f) for f in node.fields}
    scope |= {name: OwnDim(name, item.is_many) for name, item in node.dims.items()}
    scope |= {m.python_name: MemberOrImplied(m) for m in node.members if m.implied}
    if node.mode is not None:
        scope["Mode"] = OwnMode(node.mode)
    scope["self"] = OwnNode(node)
    return scope


class Resolver(ast.NodeTransformer):
    """Replaces each free name by what `scope` has for it."""

    # What generated code calls the node, so that no lambda or comprehension may.
    own_node_name = "self"

    def __init__(self, snippet: Snippet, scope: Scope, is_shared: bool = False) -> None:
        self.snippet = snippet
        self.scope = scope
        self._finder = MisuseFinder(is_shared=is_shared)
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
        self.snippet.refuse_misuse(self._finder, node)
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
        twin: ast.AST = with_children(node, self.visit)
        self.snippet.refuse_misuse(self._finder, twin)
        return twin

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
