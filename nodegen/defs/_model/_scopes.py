"""What belongs to one function's scope in Python's `ast`."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

_SCOPES = (
    ast.FunctionDef,
    ast.Lambda,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)


def own_parts(trees: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every part of `trees`, but nothing inside a function or a comprehension."""
    for tree in trees:
        yield tree
        if not isinstance(tree, _SCOPES):
            yield from own_parts(ast.iter_child_nodes(tree))


def assigned_in(statements: Iterable[ast.stmt]) -> list[str]:
    """The variables that the statements assign in their own scope, sorted."""
    names = (part for part in own_parts(statements) if isinstance(part, ast.Name))
    return sorted({name.id for name in names if isinstance(name.ctx, ast.Store)})
