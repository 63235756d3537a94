"""Checks the Python inside definitions. It is parsed, never run."""

from __future__ import annotations

import ast
import builtins
import symtable
import sys
import textwrap
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .._model._drafts import Given
from .._model._nodes import Expression
from .._model._source import DefinitionError, Position, Text, did_you_mean, fail
from .._model._vocabulary import HELPERS
from ._kinds_as_text import KindsAsText

MAX_DEPTH = 100
HELPERS_MODULE = "_helpers"  # private, since a user's import may be called `helpers`

# Those that `site` adds differ from one interpreter to the next.
BUILTINS = frozenset(name for name in vars(builtins) if not name.startswith("_")) - {
    *("copyright", "credits", "exit", "help", "license", "quit")
}
_FACETS = ("rank", "dims", "elem_kind", "scale", "offset")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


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
        lines, start = self.text.split("\n"), self.position
        if self._in_yaml and 1 <= line <= len(lines) and (wanted := lines[line - 1]):
            for number in range(start.line + line - 1, start.line + line + 2):
                skip = start.column - 1 if number == start.line else 0
                if (found := start.source.line(number).find(wanted, skip)) >= 0:
                    return Position(start.source, number, found + column + 1)
        return start

    def error(self, node: Any, message: str) -> DefinitionError:
        return fail(self.at(node.lineno, node.col_offset), message)

    @contextmanager
    def syntax_errors(self, lines_before: int = 0) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        except SyntaxError as error:
            at = self.at(
                (error.lineno or 1) - lines_before, max((error.offset or 1) - 1, 0)
            )
            raise fail(at, f"invalid Python: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise fail(
                self.position, f"invalid Python: {error or 'too complex'}"
            ) from None

    def statements(self) -> list[ast.stmt]:
        with self.syntax_errors():
            tree = ast.parse(self.text, feature_version=(3, 11))
        self._check_depth(tree)
        return tree.body

    def expression(self) -> ast.expr:
        if not self.text:
            raise fail(self.position, "expected an expression, found nothing")
        with self.syntax_errors(lines_before=1):  # in brackets, it may span lines
            tree = ast.parse(f"(\n{self.text}\n)", mode="eval", feature_version=(3, 11))
        self._check_depth(tree)
        return ast.increment_lineno(tree.body, -1)

    def _check_depth(self, tree: ast.AST) -> None:
        level = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
            if not level:
                return
        raise fail(
            self.position, f"the code nests deeper than the limit of {MAX_DEPTH}"
        )


class Resolver(ast.NodeTransformer):
    """Replaces each free name by the code that `scope` gives for it."""

    def __init__(self, snippet: Snippet, scope: Mapping[str, str]) -> None:
        self.snippet, self.scope = snippet, scope
        self.bound: frozenset[str] = frozenset()

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.bound:
            return node
        if node.id not in self.scope:
            hint = did_you_mean(node.id, self.scope)
            if node.id in sys.stdlib_module_names:
                hint = "; list modules under the dialect's 'imports'"
            raise self.snippet.error(node, f"unknown name '{node.id}'{hint}")
        return ast.copy_location(ast.Name(self.scope[node.id]), node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        node.value = self.visit(node.value)
        if (
            getattr(node.value, "id", None) == HELPERS_MODULE
            and node.attr not in HELPERS
        ):
            hint = did_you_mean(node.attr, HELPERS)
            raise self.snippet.error(node, f"unknown helper '{node.attr}'{hint}")
        return node

    def generic_visit(self, node: Any) -> Any:
        if isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
            raise self.snippet.error(
                node, "an expression cannot assign, yield or await"
            )
        if isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
            return self._visit_scope(node)
        return super().generic_visit(node)

    def _visit_scope(self, node: Any) -> Any:
        outer = self.bound
        if isinstance(node, ast.Lambda):
            names = {arg.arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
            node.args = self.visit(node.args)
            self._bind(node, names)
            node.body = self.visit(node.body)
        else:
            for loop in node.generators:
                loop.iter = self.visit(loop.iter)
                self._bind(
                    node,
                    {n.id for n in ast.walk(loop.target) if isinstance(n, ast.Name)},
                )
                loop.ifs = [self.visit(test) for test in loop.ifs]
            for part in ("elt", "key", "value"):
                if hasattr(node, part):
                    setattr(node, part, self.visit(getattr(node, part)))
        self.bound = outer
        return node

    def _bind(self, node: ast.AST, names: set[str]) -> None:
        for name in sorted(names & {"self", "node", "known"}):
            if self.scope.get("self") == name or name == "known":
                raise self.snippet.error(node, f"'{name}' cannot name a variable here")
        self.bound |= names


def _is_helper_call(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    return ast.unparse(node.func).removeprefix(f"{HELPERS_MODULE}.") in HELPERS


def _takes_none(parent: ast.AST) -> bool:
    if isinstance(parent, ast.Compare):
        return any(
            isinstance(side, ast.Constant) and side.value is None
            for side in parent.comparators
        )
    return _is_helper_call(parent)


class _UnknownGuard(ast.NodeTransformer):
    """Wraps each read of a part of a type in `known`, unless None is welcome there."""

    def __init__(self) -> None:
        self.parents: list[ast.AST] = [ast.Pass()]

    def visit(self, node: ast.AST) -> Any:
        parent = self.parents[-1]
        self.parents.append(parent if isinstance(node, ast.keyword) else node)
        self.generic_visit(node)
        self.parents.pop()
        if not isinstance(node, ast.Attribute) or _takes_none(parent):
            return node
        is_compared_type = node.attr == "type" and isinstance(parent, ast.Compare)
        if (node.attr in _FACETS or is_compared_type) and ast.unparse(
            node.value
        ) != "self":
            return ast.Call(ast.Name("known"), [node], [])
        return node


class _BareGenerators(ast.NodeTransformer):
    """Keeps `ast.unparse` from doubling the brackets around a call's only generator."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if (
            len(node.args) == 1
            and isinstance(node.args[0], ast.GeneratorExp)
            and not node.keywords
        ):
            node.args = [ast.Name(ast.unparse(node.args[0])[1:-1])]
        return node


def guarded_code(tree: ast.expr) -> str:
    tree = KindsAsText().visit(tree)
    return ast.unparse(_BareGenerators().visit(_UnknownGuard().visit(tree)))


def compile_expression(given: Given, scope: Mapping[str, str]) -> Expression:
    snippet = Snippet(given)
    tree = Resolver(snippet, scope).visit(snippet.expression())
    return Expression(snippet.text, guarded_code(tree))


def global_names(source: str) -> set[str]:
    """The names that `source` takes from its module without binding them there."""
    top = symtable.symtable(source, "<generated>", "exec")
    names, tables = set(), [top]
    for table in tables:
        tables += table.get_children()
        names |= {
            s.get_name()
            for s in table.get_symbols()
            if s.is_global() and s.is_referenced()
        }
    bound = {
        s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()
    }
    return names - bound


def _indented(snippet: Snippet, statements: list[ast.stmt]) -> str:
    """The text one level in, but for lines inside strings, whose content must stay."""
    in_strings = {
        line
        for statement in statements
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant | ast.JoinedStr)
        for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)
    }
    return "\n".join(
        line if number in in_strings or not line else f"    {line}"
        for number, line in enumerate(snippet.text.split("\n"), 1)
    )


def compile_methods(
    given: Given, known: Collection[str], taken: Collection[str]
) -> str:
    """Checks source for a class body, and gives it indented as one."""
    snippet = Snippet(given)
    statements = snippet.statements()
    for statement in statements:
        if (name := getattr(statement, "name", None)) in taken:
            raise snippet.error(statement, f"'{name}' is already a part of the class")
    body = _indented(snippet, statements)
    in_class = f"from __future__ import annotations\nclass _:\n{body}\n    pass"
    with snippet.syntax_errors(lines_before=2):
        compile(in_class, "<methods>", "exec", dont_inherit=True)
    unknown = {n for n in global_names(in_class) if n not in known and n[:2] != "__"}
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Name) and node.id in unknown:
            is_module = node.id in sys.stdlib_module_names
            hint = "" if is_module else did_you_mean(node.id, known)
            hint = hint or "; list modules under the dialect's 'imports'"
            raise snippet.error(node, f"unknown name '{node.id}'{hint}")
    return body
