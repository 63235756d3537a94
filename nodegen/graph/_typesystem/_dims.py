"""Arithmetic on dims. A dim that is computed from names is a name again: its expression."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from typing import TypeAlias, TypeVar

from ._polynomial import (
    Factor,
    Polynomial,
    add,
    choose,
    floor_divide,
    never_negative,
    remainder,
)
from ._types import (
    Dim,
    Formula,
    Label,
    is_identifier,
    reads_as_written,
)

T = TypeVar("T")
# Names with the least size that each can have, sorted. Any other name may be 0.
LeastSizes: TypeAlias = tuple[tuple[str, int], ...]

_LONGEST = 256  # characters; a longer expression is an unknown dim
_MOST_TERMS = 64
_LARGEST_LEAST = 1024

_Operation = Callable[[Polynomial, Polynomial], Polynomial]
_OPERATIONS: dict[str, _Operation] = {
    "+": add,
    "-": lambda a, b: add(a, -b),
    "*": operator.mul,
    "//": floor_divide,
    "%": remainder,
    "min": lambda a, b: choose("min", [a, b]),
    "max": lambda a, b: choose("max", [a, b]),
}
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}


def _read(tree: ast.expr) -> Polynomial:
    match tree:
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            return Polynomial.of(number)
        case ast.Name(id=name) if is_identifier(name):
            return Polynomial.of(Factor(name))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_read(operand)
        case ast.BinOp(left, op, right) if type(op) in _SIGNS:
            result = _OPERATIONS[_SIGNS[type(op)]](_read(left), _read(right))
            if len(result.terms) <= _MOST_TERMS:
                return result
        case ast.Call(ast.Name(id="min" | "max" as name), [_, _, *_] as arguments, []):
            return choose(name, map(_read, arguments))
    raise ValueError("not an expression for a dim")


@lru_cache(maxsize=8192, typed=True)
def _polynomial(dim: Dim) -> Polynomial | None:
    if isinstance(dim, int):
        return Polynomial.of(dim)
    if dim is None or isinstance(dim, Label) or len(dim) > _LONGEST:
        return None
    if is_identifier(dim):
        return Polynomial.of(Factor(str(dim)))
    if not reads_as_written(dim):
        return None
    try:
        return _read(ast.parse(dim, mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None


def _dim(polynomial: Polynomial) -> Dim:
    if polynomial.number is not None:
        return polynomial.number
    if len(polynomial.text) > _LONGEST:
        return None
    text = polynomial.text
    return text if text.isidentifier() else Formula(text)


@lru_cache(maxsize=8192, typed=True)
def compute(sign: str, a: Dim, b: Dim) -> Dim:
    """Returns `a + b` for the sign `+`, and so on, or None for an unknown dim or a label."""
    left, right = _polynomial(a), _polynomial(b)
    if left is None or right is None:
        return None
    return _dim(_OPERATIONS[sign](left, right))


def _with(dim: Dim, name: str, size: Dim) -> Dim:
    return substituted(dim, {other: other for other in names_in(dim)} | {name: size})


def _shifted(dim: Dim, sign: str, least: LeastSizes) -> Dim:
    """Shifts each name by its least size. With `+`, the names may then be 0 again."""
    shifts = {name: compute(sign, name, size) for name, size in least}
    return substituted(dim, {name: shifts.get(name, name) for name in names_in(dim)})


@lru_cache(maxsize=8192, typed=True)
def simplest(dim: Dim, least: LeastSizes) -> Dim:
    """The dim without the cases that only sizes below the least would reach."""
    if not isinstance(dim, Formula) or ("min(" not in dim and "max(" not in dim):
        return dim
    found = _shifted(_shifted(dim, "+", least), "-", least)
    return dim if found is None or len(str(found)) >= len(dim) else found


@lru_cache(maxsize=8192, typed=True)
def vanishes_with(a: Dim, b: Dim) -> bool:
    """Whether `a` is sure to be 0 wherever `b` is."""
    names = sorted(names_in(b))
    if not exceeds(b, 1, least=tuple((name, 1) for name in names)):
        return divides(b, a)
    return all(_with(a, n, 0) == 0 or exceeds(_with(b, n, 0), 1) for n in names)


def _holds_by_cases(gap: Dim) -> bool:
    """A dim with `min(n, 1)` in it is plain at 0, and plain from 1 on."""
    for name in sorted(names_in(gap)):
        if f"min({name}, 1)" in str(gap):
            cases = [_with(gap, name, size) for size in (0, compute("+", name, 1))]
            return all(exceeds(case, 0) for case in cases)
    return False


@lru_cache(maxsize=8192, typed=True)
def exceeds(a: Dim, b: Dim, by: int = 0, least: LeastSizes = ()) -> bool:
    """Whether `a >= b + by` is sure."""
    left, right = _polynomial(a), _polynomial(b)
    if left is None or right is None:
        return False
    gap: Polynomial | None = left - right - by
    if gap is not None and least and not never_negative(gap):
        gap = _polynomial(_shifted(_dim(gap), "+", least))
    return gap is not None and (never_negative(gap) or _holds_by_cases(_dim(gap)))


@lru_cache(maxsize=8192)
def joined_sizes(a: LeastSizes, b: LeastSizes) -> LeastSizes:
    """The least sizes where both hold."""
    return tuple(dict(sorted(a + b)).items())


@lru_cache(maxsize=8192, typed=True)
def least_for_positive(dim: Dim, least: LeastSizes) -> LeastSizes:
    """The least sizes that are left once those are ruled out at which `dim` is below 1."""
    for name in sorted(names_in(dim)):
        size = dict(least).get(name, 0)
        while size < _LARGEST_LEAST and exceeds(0, _with(dim, name, size), 0, least):
            size += 1
        if size:
            least = joined_sizes(least, ((name, size),))
    return least


@lru_cache(maxsize=8192, typed=True)
def divides(divisor: Dim, dim: Dim) -> bool:
    """Whether `dim` is sure to be a multiple of `divisor`."""
    bottom, top = _polynomial(divisor), _polynomial(dim)
    if bottom is None or top is None or not bottom.terms:
        return False
    return top.divided(bottom) is not None


def names_in(dim: Dim) -> set[str]:
    """The names that a dim is computed from."""
    polynomial = _polynomial(dim)
    if polynomial is None:
        return set()
    return set(polynomial.names())


def _has_absorbed(a: str, b: str) -> bool:
    """Whether `a` is `max(b, c)*min(b, c, 1)` or its like, as an earlier broadcast gives."""
    wide, narrow = _polynomial(a), _polynomial(b)
    if wide is None or narrow is None:
        return False
    wanted = {narrow, Polynomial.of(1)}
    for factor in wide.factors():
        if factor.operator == "min" and wanted.issubset(factor.arguments):
            cofactor, rest = wide.split(factor)
            return not rest.terms and never_negative(cofactor - narrow)
    return False


def fold_dim(
    dim: Dim, leaf: Callable[[int | str], T], apply: Callable[[str, T, T], T]
) -> T:
    """Works a dim out from its numbers and names. `apply` takes a sign, as `compute` does.

    Raises ValueError if the dim has no part in arithmetic.
    """
    polynomial = _polynomial(dim)
    if polynomial is None:
        raise ValueError(f"{dim!r} is not an expression for a dim")

    def of_factor(factor: Factor) -> T:
        if not factor.operator:
            return leaf(factor.text)
        return reduce(partial(apply, factor.operator), map(of_sum, factor.arguments))

    def of_sum(terms: Polynomial) -> T:
        products = [
            reduce(partial(apply, "*"), map(of_factor, monomial), leaf(coefficient))
            for monomial, coefficient in terms.terms
        ]
        return reduce(partial(apply, "+"), products, leaf(0))

    return of_sum(polynomial)


def substituted(dim: Dim, values: Mapping[str, Dim]) -> Dim:
    """Returns `dim` with `values` for its names, or None if one is missing or it divides by 0."""
    if not isinstance(dim, str):
        return dim
    if dim in values:
        return values[dim]

    def leaf(item: int | str) -> Dim:
        return values.get(item) if isinstance(item, str) else item

    try:
        return fold_dim(dim, leaf, compute)
    except (ValueError, ZeroDivisionError):
        return None


def _is_same_unless_zero(a: Dim, b: Dim) -> bool:
    """Whether `b` is sure to be `a` wherever that is not 0."""
    least = least_for_positive(a, ())
    return bool(least) and simplest(b, least) == a


def _covers(a: str, b: str) -> bool:
    """Whether `a` is the result wherever the two broadcast."""
    if exceeds(a, 2) or _has_absorbed(a, b) or _is_same_unless_zero(a, b):
        return True
    # Then `a` is 1 only where `b` is, and `b` is 1 only where `a` is no less.
    return exceeds(a, b) and exceeds(b, compute("min", a, 1))


def broadcast_dim(a: Dim, b: Dim) -> Dim:
    """The size that two dims broadcast to. Raises ValueError if there is none."""
    if a == b or b == 1:
        return a
    if a == 1:
        return b
    if isinstance(a, int) and isinstance(b, int):
        raise ValueError(f"cannot broadcast {a} with {b}")
    if isinstance(a, int):
        return a
    if isinstance(b, int):
        return b
    if a is None or b is None:
        return None
    return _broadcast_names(a, b)


def _broadcast_names(a: str, b: str) -> Dim:
    a, b = sorted([a, b], key=lambda name: (len(name), name))
    # No dim is negative, whatever its expression looks like.
    if compute("max", a, 0) == b:
        return a
    for wide, narrow in ((a, b), (b, a)):
        if _covers(wide, narrow):
            return wide
    # Different names may or may not be one size.
    if not names_in(a) or names_in(a) != names_in(b):
        return None
    # Either may be 1, and 1 with 0 gives 0.
    return compute("*", compute("max", a, b), compute("min", compute("min", a, b), 1))
