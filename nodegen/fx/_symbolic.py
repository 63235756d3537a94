"""PyTorch's symbolic sizes as dims."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial, reduce

import sympy
import torch
from torch.utils._sympy import functions

from ..graph._internal import Dim, compute

_SIGNS = (
    ("+", (sympy.Add,)),
    ("*", (sympy.Mul,)),
    ("//", (functions.FloorDiv,)),
    ("%", (functions.Mod, functions.PythonMod, sympy.Mod)),
    ("min", (functions.Min, sympy.Min)),
    ("max", (functions.Max, sympy.Max)),
)
_ROUNDED_DOWN = (functions.FloorToInt, functions.TruncToInt, sympy.floor)
_ROUNDED_UP = (functions.CeilToInt, sympy.ceiling)
_QUOTIENTS = (functions.IntTrueDiv, functions.FloatTrueDiv)
_LARGEST_POWER = 8
# A product with a float is exact only if that has few binary places.
_FINEST_FRACTION = 1024

Names = Mapping[sympy.Basic, str]


def _ratio(expression: sympy.Basic, names: Names) -> tuple[Dim, Dim]:
    """A real number as the quotient of two dims."""
    if isinstance(expression, functions.ToFloat):
        return as_dim(expression.args[0], names), 1
    if isinstance(expression, sympy.Float):
        top, bottom = float(expression).as_integer_ratio()
        if bottom > _FINEST_FRACTION:
            return None, None
        return top, bottom
    if isinstance(expression, sympy.Mul):
        tops, bottoms = zip(*(_ratio(a, names) for a in expression.args), strict=True)
        multiply = partial(compute, "*")
        return reduce(multiply, tops), reduce(multiply, bottoms)
    if isinstance(expression, _QUOTIENTS):
        (a, b), (c, d) = (_ratio(side, names) for side in expression.args)
        return compute("*", a, d), compute("*", b, c)
    return as_dim(expression, names), 1


def _rounded(expression: sympy.Basic, names: Names) -> Dim:
    top, bottom = _ratio(expression.args[0], names)
    if isinstance(expression, _ROUNDED_UP):
        return compute("-", 0, compute("//", compute("-", 0, top), bottom))
    # Truncation differs below 0, which a probe there would show.
    return compute("//", top, bottom)


def as_dim(expression: sympy.Basic, names: Names) -> Dim:
    """None if it has a symbol that `names` lacks, or an operation that dims lack."""
    if isinstance(expression, sympy.Integer):
        return int(expression)
    if isinstance(expression, sympy.Symbol):
        return names.get(expression)
    if isinstance(expression, (*_ROUNDED_DOWN, *_ROUNDED_UP)):
        return _rounded(expression, names)
    operands = [as_dim(argument, names) for argument in expression.args]
    if isinstance(expression, sympy.Pow | functions.PowByNatural):
        base, power = operands
        if isinstance(power, int) and 0 < power <= _LARGEST_POWER:
            return reduce(partial(compute, "*"), [base] * power)
    for sign, classes in _SIGNS:
        if isinstance(expression, classes):
            return reduce(partial(compute, sign), operands)
    return None


def in_own_symbols(expression: sympy.Basic) -> Dim:
    """As `as_dim`, where each symbol keeps its name."""
    return as_dim(expression, {s: s.name for s in expression.free_symbols})


def loaded_dim(size: torch.SymInt) -> int | str:
    """A size of a program, in its own symbols. What dims cannot express stays its text."""
    expression = size.node.expr
    dim = in_own_symbols(expression)
    if dim is None:
        return str(expression)
    return dim
