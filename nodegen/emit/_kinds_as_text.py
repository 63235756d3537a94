"""Lets an expression compare an element kind with its name.

Whether the other side is a kind or text is only known when it runs, so the comparison
is made to accept both. A dialect's own enums equal their names by themselves.
"""

from __future__ import annotations

import ast
import copy
from itertools import pairwise

from ..defs._internal import ELEM_KINDS

_EQUALITIES = (ast.Eq, ast.NotEq)
_MEMBERSHIPS = (ast.In, ast.NotIn)
_COLLECTIONS = (ast.Tuple, ast.List, ast.Set)


def kind_path(name: str) -> str:
    return f"ElemKind.{name.upper()}"


def _as_kinds(tree: ast.expr | None) -> ast.expr | None:
    """`tree` with kinds in place of their names. None if it has no such name."""
    if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
        if tree.value.lower() in ELEM_KINDS:
            return ast.Name(kind_path(tree.value))
    elif isinstance(tree, _COLLECTIONS) and any(map(_as_kinds, tree.elts)):
        twin = copy.copy(tree)
        twin.elts = [_as_kinds(item) or copy.deepcopy(item) for item in tree.elts]
        return twin
    return None


def _reads_a_kind(tree: ast.expr) -> bool:
    if not isinstance(tree, ast.Attribute) or tree.attr != "elem_kind":
        return False
    # A node's own member of that name may be of any type.
    return ast.unparse(tree.value) not in ("self", "node")


def _may_hold_text(tree: ast.expr) -> bool:
    if isinstance(tree, _COLLECTIONS):
        return any(map(_may_hold_text, tree.elts))
    if isinstance(tree, ast.Constant) or _reads_a_kind(tree):
        return False
    return "ElemKind" not in ast.unparse(tree).split(".")


def _other_spelling(side: ast.expr, other: ast.expr) -> ast.expr | None:
    """The kind for a name, or the name of a kind that may meet computed text."""
    if _reads_a_kind(side) and _may_hold_text(other):
        return ast.Attribute(copy.deepcopy(side), "value")
    return _as_kinds(side)


def _equality(left: ast.expr, right: ast.expr) -> ast.expr | None:
    for side, other in ((right, left), (left, right)):
        if twin := _other_spelling(side, other):
            return ast.Compare(other, [ast.In()], [ast.Tuple([side, twin])])
    return None


def _membership(item: ast.expr, among: ast.expr) -> ast.expr | None:
    if isinstance(among, _COLLECTIONS):
        twins = list(filter(None, map(_as_kinds, among.elts)))
        if twins:
            return ast.Compare(item, [ast.In()], [ast.Tuple([*among.elts, *twins])])
    twin = _other_spelling(item, among)
    if twin is None:
        return None
    # A kind cannot be looked for in text, but it can among the characters.
    items = ast.List([ast.Starred(copy.deepcopy(among))])
    tests: list[ast.expr] = [
        ast.Compare(item, [ast.In()], [among]),
        ast.Compare(twin, [ast.In()], [items]),
    ]
    return ast.BoolOp(ast.Or(), tests)


def _widened(left: ast.expr, op: ast.cmpop, right: ast.expr) -> ast.expr | None:
    """One comparison, made to accept both spellings. None if it needs no change."""
    test = None
    if isinstance(op, _EQUALITIES):
        test = _equality(left, right)
    elif isinstance(op, _MEMBERSHIPS):
        test = _membership(left, right)
    if test is None or isinstance(op, ast.Eq | ast.In):
        return test
    if isinstance(test, ast.Compare):
        return ast.Compare(test.left, [ast.NotIn()], test.comparators)
    return ast.UnaryOp(ast.Not(), test)


def _add_kind_keys(table: ast.expr) -> None:
    if not isinstance(table, ast.Dict):
        return
    for key, value in list(zip(table.keys, table.values, strict=True)):
        if twin := _as_kinds(key):
            table.keys.append(twin)
            table.values.append(copy.deepcopy(value))


class KindsAsText(ast.NodeTransformer):
    """Rewrites comparisons, and look-ups in a dict that is written in place."""

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        # A case hashes as its name on the wire, so a set would miss its name in Python.
        last = node.comparators[-1]
        if isinstance(node.ops[-1], _MEMBERSHIPS) and isinstance(last, ast.Set):
            node.comparators[-1] = ast.Tuple(last.elts)
        tests: list[ast.expr] = []
        is_changed = False
        pairs = pairwise([node.left, *node.comparators])
        for op, (left, right) in zip(node.ops, pairs, strict=True):
            left = copy.deepcopy(left)
            widened = _widened(left, op, right)
            is_changed |= widened is not None
            tests.append(widened or ast.Compare(left, [op], [right]))
        if not is_changed:
            return node
        if len(tests) == 1:
            return tests[0]
        return ast.BoolOp(ast.And(), tests)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        _add_kind_keys(node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr == "get":
            _add_kind_keys(node.value)
        return node
