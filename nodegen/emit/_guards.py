"""Makes an expression stop, not go wrong, at a part of a type that is not known."""

from __future__ import annotations

import ast
from typing import NamedTuple, TypeGuard, TypeVar

from ..defs._internal import ELEM_KINDS, HELPERS

Tree = TypeVar("Tree", bound=ast.AST)

# They are private, since a user's import may be called `helpers` or `abi`.
HELPERS_MODULE = "_helpers"
ABI_MODULE = "_abi"
_FACETS = ("rank", "dims", "elem_kind", "scale", "offset")


class Guarded(NamedTuple):
    """If `may_stop`, the code raises NotKnown where a type lacks what it reads."""

    tree: ast.expr
    may_stop: bool


def accepting_names(tree: Tree) -> Tree:
    """Adapts, in place, the look-ups in which a name may stand for a case or a kind."""
    for part in ast.walk(tree):
        match part:
            # A case hashes as its name on the wire, so a set would miss its name in Python.
            case ast.Compare(_, [*_, ast.In() | ast.NotIn()], [*_, ast.Set(items)]):
                part.comparators[-1] = ast.Tuple(items)
            case ast.Subscript(ast.Dict() as table, key) if _has_kind_name(table):
                part.slice = _by_name(key)
            case ast.Call(ast.Attribute(ast.Dict() as table, "get"), [key, *_]):
                if _has_kind_name(table):
                    part.args[0] = _by_name(key)
    return tree


def _has_kind_name(table: ast.Dict) -> bool:
    return any(
        isinstance(k, ast.Constant) and k.value in ELEM_KINDS for k in table.keys
    )


def _by_name(key: ast.expr) -> ast.expr:
    """Lets mypy accept an element kind where the keys are text."""
    return ast.Call(ast.Name(f"{ABI_MODULE}.by_name"), [key], [])


def guarded(tree: ast.expr) -> Guarded:
    """The form in which a spelt expression runs. `tree` is used up."""
    guard = _UnknownGuard()
    tree = guard.visit(accepting_names(tree))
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
