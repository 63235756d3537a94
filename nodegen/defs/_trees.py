"""Walks and copies Python's syntax trees, in a fraction of the time that `ast` takes.

A build spends much of its time on this. Unlike `ast`, these skip `Load` and `Store`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any


def children(tree: ast.AST) -> list[ast.AST]:
    """Returns the parts that lie directly in `tree`."""
    found: list[ast.AST] = []
    for name in tree._fields:
        value = getattr(tree, name, None)
        if isinstance(value, list):
            found += [item for item in value if isinstance(item, ast.AST)]
        elif name != "ctx" and isinstance(value, ast.AST):
            found.append(value)
    return found


def walk(trees: Iterable[ast.AST]) -> list[ast.AST]:
    """Returns the trees and all their parts, breadth first."""
    parts = list(trees)
    for part in parts:
        parts += children(part)
    return parts


def with_children(tree: ast.AST, change: Callable[[Any], ast.AST]) -> Any:
    """Returns a copy of `tree`, in which each child has gone through `change`."""
    twin = ast.AST.__new__(type(tree))
    values = twin.__dict__ = vars(tree).copy()
    for name in tree._fields:
        value = values.get(name)
        if isinstance(value, list):
            values[name] = [change(v) if isinstance(v, ast.AST) else v for v in value]
        elif name != "ctx" and isinstance(value, ast.AST):
            values[name] = change(value)
    return twin
