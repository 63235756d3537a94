"""Checks the Python statements under `methods` and `reference`, which are used as written."""

from __future__ import annotations

import ast
import symtable
import sys
from collections import ChainMap
from collections.abc import Collection, Iterable

from ._check_calls import count_text, exactly, result_counts
from ._check_expressions import IMPORT_HINT, Scope, Snippet, node_scope
from ._drafts import Given
from ._misuses import MisuseFinder
from ._model_dialect import Reference
from ._model_nodes import Node
from ._names import ALL_HELPERS
from ._source import did_you_mean
from ._trees import children, walk

_SCOPES = (
    ast.FunctionDef,
    ast.Lambda,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)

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


def own_parts(trees: Iterable[ast.AST]) -> list[ast.AST]:
    """Returns every part of `trees`, but nothing inside a function or a comprehension."""
    parts, waiting = [], list(trees)[::-1]
    while waiting:
        parts.append(tree := waiting.pop())
        if not isinstance(tree, _SCOPES):
            waiting += reversed(children(tree))
    return parts


def assigned_in(statements: Iterable[ast.stmt]) -> list[str]:
    """The variables that the statements assign in their own scope, sorted."""
    names = (part for part in own_parts(statements) if isinstance(part, ast.Name))
    return sorted({name.id for name in names if isinstance(name.ctx, ast.Store)})


def global_names(source: str) -> set[str]:
    """The names that `source` takes from its module without binding them there."""
    top = symtable.symtable(source, "<generated>", "exec")
    names, bound = set(), set()
    tables = [top]
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_referenced() and symbol.is_global():
                names.add(symbol.get_name())
            if table is top and (symbol.is_assigned() or symbol.is_imported()):
                bound.add(symbol.get_name())
    return names - bound


def _indented(snippet: Snippet, statements: list[ast.stmt]) -> str:
    """The text one level in, but for lines inside strings, whose content must stay."""
    in_strings = {
        line
        for node in walk(statements)
        if isinstance(node, ast.Constant | ast.JoinedStr)
        for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)
    }
    lines = snippet.text.split("\n")
    for index, line in enumerate(lines):
        if line and index + 1 not in in_strings:
            lines[index] = f"    {line}"
    return "\n".join(lines)


def check_methods(given: Given, known: Collection[str], taken: Collection[str]) -> str:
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
    for node in walk(statements):
        if isinstance(node, ast.Name) and node.id in unknown:
            hint = did_you_mean(node.id, known)
            if not hint or node.id in sys.stdlib_module_names:
                hint = IMPORT_HINT
            raise snippet.error(node, f"unknown name '{node.id}'{hint}")
    return body


def check_reference(
    given: Given, node: Node, outer: Scope, is_shared: bool
) -> Reference:
    """Raises DefinitionError at the first fault. If it `is_shared`, other nodes use it too."""
    snippet = Snippet(given)
    statements = snippet.statements()
    _check_count(snippet, _result(snippet, statements), node)
    parts = [part for statement in statements for part in walk([statement])]
    _check_statements(snippet, statements, parts)
    own = node_scope(node).keys() - {result.python_name for result in node.results}
    free = _free_names(snippet, statements)
    variables = assigned_in(statements)
    unknown = {name for name in free - own if name != "numpy" and name not in outer}
    for name in parts:
        if isinstance(name, ast.Name) and name.id in unknown:
            hint = _hint(name.id, node, {"numpy", *outer, *own, *variables})
            raise snippet.error(name, f"unknown name '{name.id}'{hint}")
    _check_order(snippet, statements, set(variables) - own)
    if "helpers" in free - own:
        _check_helpers(snippet, parts)
    meanings = ChainMap(node_scope(node), dict(outer))
    kept = (free & meanings.keys()) - _rebound(parts)
    finder = MisuseFinder({name: meanings[name] for name in kept}, is_shared)
    for part in parts:
        snippet.refuse_misuse(finder, part)
    read = own & free.union(variables)
    return Reference(snippet.text, given.position, tuple(statements), frozenset(read))


def _rebound(parts: list[ast.AST]) -> set[str]:
    """The names that get another meaning anywhere, even inside a function."""
    names = set()
    for part in parts:
        match part:
            case (
                ast.Name(name, ast.Store())
                | ast.arg(name)
                | ast.MatchAs(name=str(name))
            ):
                names.add(name)
    return names


def _result(snippet: Snippet, statements: list[ast.stmt]) -> ast.expr:
    if not statements:
        return snippet.expression()
    last = statements[-1]
    if not isinstance(last, ast.Expr):
        raise snippet.error(last, "this must end with an expression")
    return last.value


def _check_count(snippet: Snippet, result: ast.expr, node: Node) -> None:
    """Checks the number of results, if it can be seen. One may be a tuple of numbers."""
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


def _check_statements(
    snippet: Snippet, statements: list[ast.stmt], parts: list[ast.AST]
) -> None:
    for part in parts:
        if type(part) in _REFUSED and isinstance(part, ast.stmt | ast.expr):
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
        if not unset:
            return
        assigned = assigned_in([statement])
        parts = own_parts([statement])
        is_plain = isinstance(statement, ast.Assign)
        if not is_plain or any(isinstance(part, ast.NamedExpr) for part in parts):
            unset = unset.difference(assigned)
        for part in parts:
            match part:
                case ast.Name(name, ast.Load()) if name in unset:
                    message = f"'{name}' is read before it is assigned"
                    raise snippet.error(part, message)
        unset = unset.difference(assigned)


def _check_helpers(snippet: Snippet, parts: list[ast.AST]) -> None:
    for part in parts:
        match part:
            case ast.Attribute(ast.Name("helpers"), name) if name not in ALL_HELPERS:
                hint = did_you_mean(name, ALL_HELPERS)
                raise snippet.error(part, f"unknown helper '{name}'{hint}")
