"""Checks the source under `methods`, which goes into a class as it was written."""

from __future__ import annotations

import ast
import symtable
import sys
from collections.abc import Collection

from .._model._drafts import Given
from .._model._source import did_you_mean
from ._snippet import IMPORT_HINT, Snippet


def global_names(source: str) -> set[str]:
    """The names that `source` takes from its module without binding them there."""
    top = symtable.symtable(source, "<generated>", "exec")
    names = set()
    tables = [top]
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
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Name) and node.id in unknown:
            hint = did_you_mean(node.id, known)
            if not hint or node.id in sys.stdlib_module_names:
                hint = IMPORT_HINT
            raise snippet.error(node, f"unknown name '{node.id}'{hint}")
    return body
