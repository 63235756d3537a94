"""Checks the source under `reference`: Python statements, and then one expression."""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Iterator

from .._model._dialect import Reference
from .._model._drafts import Given
from .._model._nodes import Node
from .._model._scopes import assigned_in, own_parts
from .._model._source import did_you_mean
from .._model._vocabulary import ALL_HELPERS
from ._calls import count_text, exactly, result_counts
from ._methods import global_names
from ._resolver import Scope, node_scope
from ._snippet import IMPORT_HINT, Snippet

_REFUSED = {
    ast.Import: f"import{IMPORT_HINT}",
    ast.ImportFrom: f"import{IMPORT_HINT}",
    ast.Global: "declare a global",
    ast.ClassDef: "define a class",
    ast.AsyncFunctionDef: "define a coroutine",
    ast.Await: "await",
    ast.Yield: "yield",
    ast.YieldFrom: "yield",
}


def check_reference(given: Given, node: Node, outer: Scope) -> Reference:
    """Raises DefinitionError at the first fault."""
    snippet = Snippet(given)
    statements = snippet.statements()
    _check_count(snippet, _result(snippet, statements), node)
    _check_statements(snippet, statements)
    own = node_scope(node).keys() - {result.python_name for result in node.results}
    free = _free_names(snippet, statements)
    variables = assigned_in(statements)
    known = {"numpy", *outer, *own}
    for name in _names_in(statements):
        if name.id in free - known:
            hint = _hint(name.id, node, known.union(variables))
            raise snippet.error(name, f"unknown name '{name.id}'{hint}")
    _check_order(snippet, statements, set(variables) - own)
    if "helpers" in free - own:
        _check_helpers(snippet, statements)
    read = own & free.union(variables)
    return Reference(snippet.text, given.position, tuple(statements), frozenset(read))


def _result(snippet: Snippet, statements: list[ast.stmt]) -> ast.expr:
    if not statements:
        return snippet.expression()
    last = statements[-1]
    if not isinstance(last, ast.Expr):
        raise snippet.error(last, "this must end with an expression")
    return last.value


def _check_count(snippet: Snippet, result: ast.expr, node: Node) -> None:
    """Where the number of results can be seen. One result may be a tuple of numbers."""
    counts = result_counts(node)
    if not isinstance(result, ast.Tuple) or counts == exactly(1):
        return
    is_open = any(isinstance(item, ast.Starred) for item in result.elts)
    if is_open or any(field.variadic for field in node.results):
        return
    if len(result.elts) not in counts:
        given = count_text(exactly(len(result.elts)))
        message = f"this gives {given}, but {node.name} has {count_text(counts)}"
        raise snippet.error(result, message)


def _check_statements(snippet: Snippet, statements: list[ast.stmt]) -> None:
    for part in ast.walk(ast.Module(statements, [])):
        if isinstance(part, ast.stmt | ast.expr) and type(part) in _REFUSED:
            raise snippet.error(part, f"a reference cannot {_REFUSED[type(part)]}")
    for part in own_parts(statements):
        if isinstance(part, ast.Return):
            message = "a reference has no 'return'; its last expression is the result"
            raise snippet.error(part, message)


def _free_names(snippet: Snippet, statements: list[ast.stmt]) -> set[str]:
    """The names that the statements, as the body of a function, take from outside."""
    function = ast.parse("def _reference(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = statements
    with snippet.syntax_errors():
        compile(ast.Module([function], []), "<reference>", "exec", dont_inherit=True)
    return global_names(ast.unparse(function))


def _names_in(statements: list[ast.stmt]) -> Iterator[ast.Name]:
    for statement in statements:
        yield from (part for part in ast.walk(statement) if isinstance(part, ast.Name))


def _hint(name: str, node: Node, known: Collection[str]) -> str:
    if any(result.python_name == name for result in node.results):
        return f"; it is a result, whose type is 'self.{name}.type'"
    if name == "np":
        return "; did you mean 'numpy'?"
    if name in sys.stdlib_module_names:
        return IMPORT_HINT
    return did_you_mean(name, known)


def _check_order(snippet: Snippet, statements: list[ast.stmt], unset: set[str]) -> None:
    """Refuses a variable that is surely read before it has a value."""
    for statement in statements:
        assigned = assigned_in([statement])
        parts = list(own_parts([statement]))
        is_plain = isinstance(statement, ast.Assign)
        if not is_plain or any(isinstance(part, ast.NamedExpr) for part in parts):
            unset = unset.difference(assigned)
        for part in parts:
            match part:
                case ast.Name(name, ast.Load()) if name in unset:
                    message = f"'{name}' is read before it is assigned"
                    raise snippet.error(part, message)
        unset = unset.difference(assigned)


def _check_helpers(snippet: Snippet, statements: list[ast.stmt]) -> None:
    for part in ast.walk(ast.Module(statements, [])):
        match part:
            case ast.Attribute(ast.Name("helpers"), name) if name not in ALL_HELPERS:
                hint = did_you_mean(name, ALL_HELPERS)
                raise snippet.error(part, f"unknown helper '{name}'{hint}")
