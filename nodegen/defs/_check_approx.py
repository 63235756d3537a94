"""Checks `approx(...)` in a pattern, whose digits say how close is enough."""

from __future__ import annotations

import ast
import math
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from ._check_expressions import Snippet
from ._model_notation import Bounds

# Within this, the margin of a number is a float too.
_MOST_EXPONENT = 307
_OUT_OF_RANGE = "this number is out of the range of a float"


def approx_value(call: ast.Call, snippet: Snippet) -> tuple[ast.expr, Bounds]:
    """The argument of `approx`, and the numbers that round to it."""
    if len(call.args) != 1 or call.keywords:
        raise snippet.error(call, "approx takes one number, or one list of numbers")
    return call.args[0], _bounds(call.args[0], snippet)


def _bounds(tree: ast.expr, snippet: Snippet) -> Bounds:
    if not isinstance(tree, ast.List | ast.Tuple):
        number = _as_written(tree, snippet)
        exponent = int(number.as_tuple().exponent)
        if abs(exponent) > _MOST_EXPONENT or math.isinf(float(number) * 2):
            raise snippet.error(tree, _OUT_OF_RANGE)
        margin = Fraction(10) ** exponent / 2
        return Bounds(
            float(Fraction(number) - margin), float(Fraction(number) + margin)
        )
    items = [_bounds(item, snippet) for item in tree.elts]
    if len({_shape(item.low) for item in items}) > 1:
        raise snippet.error(tree, "the rows of this list differ in length")
    return Bounds([item.low for item in items], [item.high for item in items])


def _shape(data: object) -> tuple[int, ...]:
    if not isinstance(data, list):
        return ()
    if not data:
        return (0,)
    return len(data), *_shape(data[0])


def _as_written(tree: ast.expr, snippet: Snippet) -> Decimal:
    """Returns a number with its last zeros, which a float forgets."""
    match tree:
        case ast.UnaryOp(ast.USub(), operand):
            return _as_written(operand, snippet).copy_negate()
        case ast.UnaryOp(ast.UAdd(), operand):
            return _as_written(operand, snippet)
        case ast.Constant(int(value)) if not isinstance(value, bool):
            return Decimal(value)
        case ast.Constant(float(value)):
            try:
                return Decimal(ast.get_source_segment(snippet.text, tree) or value)
            except InvalidOperation:
                raise snippet.error(tree, _OUT_OF_RANGE) from None
    message = "approx takes numbers written in digits, which say how close is enough"
    raise snippet.error(tree, message)
