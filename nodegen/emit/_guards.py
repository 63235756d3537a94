"""Makes an expression stop, not go wrong, at a part of a type that is not known."""

from __future__ import annotations

import ast
from typing import NamedTuple, TypeGuard

from ..defs._internal import HELPERS
from ._kinds_as_text import KindsAsText

# They are private, since a user's import may be called `helpers` or `abi`.
HELPERS_MODULE = "_helpers"
ABI_MODULE = "_abi"
_FACETS = ("rank", "dims", "elem_kind", "scale", "offset")


class Guarded(NamedTuple):
    """If `may_stop`, the code raises NotKnown where a type lacks what it reads."""

    tree: ast.expr
    may_stop: bool


def guarded(tree: ast.expr) -> Guarded:
    """The form in which a spelt expression runs. `tree` is used up."""
    guard = _UnknownGuard()
    tree = guard.visit(KindsAsText().visit(tree))
    return Guarded(tree, guard.has_wrapped)


def _takes_none(parent: ast.AST) -> bool:
    match parent:
        case ast.Compare(comparators=sides):
            return any(isinstance(s, ast.Constant) and s.value is None for s in sides)
        case ast.Call(func=ast.Name(id=name)):
            return name in HELPERS
        case ast.Call(func=ast.Attribute(value=ast.Name(id=module))):
            return module == HELPERS_MODULE
    return False


def _needs_guard(read: ast.Attribute, parent: ast.AST) -> bool:
    # A node's own member may have the name of a facet.
    is_own = isinstance(read.value, ast.Name) and read.value.id == "self"
    if is_own or _takes_none(parent):
        return False
    is_compared_type = read.attr == "type" and isinstance(parent, ast.Compare)
    return is_compared_type or read.attr in _FACETS


def _reads_content(tree: ast.AST) -> TypeGuard[ast.Call]:
    match tree:
        case ast.Call(func=ast.Attribute(ast.Name(id=module), attr="shape_value")):
            return module == HELPERS_MODULE
    return False


class _UnknownGuard(ast.NodeTransformer):
    """Guards each read of a part of a type, or of content, unless None is welcome."""

    def __init__(self) -> None:
        self.has_wrapped = False
        self._parent: ast.AST = ast.Pass()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        parent = self._parent
        # A keyword's value belongs to the call.
        if not isinstance(node, ast.keyword):
            self._parent = node
        super().generic_visit(node)
        self._parent = parent
        if isinstance(node, ast.Attribute) and _needs_guard(node, parent):
            return self._wrapped("known", node)
        if _reads_content(node) and not _takes_none(parent):
            return self._wrapped(f"{ABI_MODULE}.known_values", node)
        return node

    def _wrapped(self, guard: str, read: ast.expr) -> ast.expr:
        self.has_wrapped = True
        return ast.Call(ast.Name(guard), [read], [])
