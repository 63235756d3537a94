"""Parses the Python in a definition, and finds its parts in the file."""

from __future__ import annotations

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from .._model._drafts import Given
from .._model._source import DefinitionError, Position, Text, fail

MAX_DEPTH = 100
IMPORT_HINT = "; list modules under the dialect's 'imports'"

_NAMING = re.compile(r"\w+\s*=(?!=)")
_DOTS_AFTER_KEYWORD = re.compile(r"=[^=].*,\s*\.\.\.\s*\)", re.DOTALL)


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
        return ast.increment_lineno(tree.body, -1)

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
        level = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
            if not level:
                return
        raise fail(
            self.position, f"the code nests deeper than the limit of {MAX_DEPTH}"
        )
