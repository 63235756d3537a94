"""Evaluates the checked expressions of a pattern, whose names are already resolved."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from ..defs._internal import (
    EnumCase,
    EnumClass,
    Global,
    HelpersModule,
    KindCase,
    QualifiedHelper,
    Variable,
)
from ..graph import helpers


def _as_python(tree: object) -> object:
    """A copy in Python's own nodes. Trees are shared, so none is changed."""
    match tree:
        case list():
            return list(map(_as_python, tree))
        case Variable(name) | Global(name) | QualifiedHelper(name):
            return ast.Name(name, ast.Load())
        case HelpersModule():
            return ast.Name("helpers", ast.Load())
        case EnumClass(enum):
            return ast.Name(enum.python_name, ast.Load())
        case EnumCase(case=case):
            return ast.Constant(case.name)
        case KindCase(name):
            return ast.Constant(name)
        case ast.AST():
            return type(tree)(**{k: _as_python(v) for k, v in ast.iter_fields(tree)})
    return tree


def evaluate(tree: ast.expr, names: Mapping[str, object]) -> object:
    """An enum case or an element kind that was given by its name stays text."""
    plain = _as_python(tree)
    assert isinstance(plain, ast.expr)
    return eval(ast.unparse(plain), {"helpers": helpers, **vars(helpers), **names})
