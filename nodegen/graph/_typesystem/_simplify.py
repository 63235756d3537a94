"""The operations on polynomials whose result need not be one: `//`, `%`, `min`, `max`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator

from ._bounds import never_negative
from ._polynomial import Factor, Polynomial, applied, without


def floor_divide(a: Polynomial, b: Polynomial) -> Polynomial:
    """`a // b`. Raises ZeroDivisionError."""
    if not b.terms:
        raise ZeroDivisionError("a dim is divided by 0")
    exact = a.divided(b)
    if exact is not None:
        return exact
    a, b = _cancelled(a, b)
    if b.number is None:
        return Polynomial.of(applied("//", a, b))
    return _divided_by_number(a, b.number)


def _cancelled(a: Polynomial, b: Polynomial) -> tuple[Polynomial, Polynomial]:
    """Both, divided by what all their terms share. `b` then starts with a plus."""
    terms = (*a.terms, *b.terms)
    shared = terms[0][0]
    for monomial, _ in terms:
        shared = without(shared, without(shared, monomial))
    scale = math.gcd(*(coefficient for _, coefficient in terms))
    if b.terms[0][1] < 0:
        scale = -scale

    def cancel(side: Polynomial) -> Polynomial:
        return side.sum_of((without(m, shared), c // scale) for m, c in side.terms)

    return cancel(a), cancel(b)


def _divided_by_number(a: Polynomial, divisor: int) -> Polynomial:
    """Under the `//`, only coefficients from 1 to `divisor - 1` are left."""
    if a.number is None and a.terms[0][1] < 0:
        return -_divided_by_number(-a + (divisor - 1), divisor)
    for factor in a.factors():
        cofactor, others = a.split(factor)
        if (
            factor.operator in ("min", "max")
            and cofactor.number == 1
            and others.number is not None
        ):
            cases = [
                _divided_by_number(case + others, divisor) for case in factor.arguments
            ]
            return choose(factor.operator, cases)
    whole = a.sum_of((monomial, c // divisor) for monomial, c in a.terms)
    rest = a - whole * divisor
    if rest.number is not None:
        return whole
    scale = math.gcd(divisor, *(c for monomial, c in rest.terms if monomial))
    rest = rest.sum_of((monomial, c // scale) for monomial, c in rest.terms)
    return whole + _one_floor(rest, divisor // scale)


def _one_floor(a: Polynomial, divisor: int) -> Polynomial:
    """`(x//m + y)//c` is `(x + m*y)//(m*c)`."""
    for factor in a.factors():
        cofactor, rest = a.split(factor)
        if factor.operator != "//" or cofactor.number != 1:
            continue
        dividend, inner = factor.arguments[0], factor.arguments[1].number
        if inner is not None:
            return _divided_by_number(dividend + rest * inner, inner * divisor)
    return Polynomial.of(applied("//", a, Polynomial.of(divisor)))


def remainder(a: Polynomial, b: Polynomial) -> Polynomial:
    """`a % b`. Raises ZeroDivisionError."""
    return a - b * floor_divide(a, b)


def _candidates(operator: str, argument: Polynomial) -> Iterator[Polynomial]:
    """`min(min(a, b) + 1, c)` chooses among `a + 1`, `b + 1` and `c`."""
    for factor in argument.factors():
        cofactor, rest = argument.split(factor)
        if factor.operator == operator and (cofactor.number or 0) > 0:
            yield from (cofactor * inner + rest for inner in factor.arguments)
            return
    yield argument


def choose(operator: str, arguments: Iterable[Polynomial]) -> Polynomial:
    """The `min` or `max`, without the arguments that can never decide it."""
    found = {c for argument in arguments for c in _candidates(operator, argument)}
    kept = sorted(found, key=lambda p: (p.number is not None, len(p.text), p.text))
    sign = 1 if operator == "max" else -1
    for loser in reversed(kept.copy()):
        others = [other for other in kept if other is not loser]
        if any(never_negative((other - loser) * sign) for other in others):
            kept = others
    if len(kept) == 1:
        return kept[0]
    return Polynomial.of(applied(operator, *kept))


def _in_terms_of(factor: Factor, twin: Factor) -> Polynomial | None:
    """A `min` or `max` by way of another whose two arguments lie as far apart."""
    (a, b), (c, d) = factor.arguments, twin.arguments
    if a - b == d - c:
        c, d = d, c
    if a - b != c - d:
        return None
    shifted = Polynomial.of(twin) + (a - c)
    if factor.operator == twin.operator:
        return shifted
    return a + b - shifted


def add(a: Polynomial, b: Polynomial) -> Polynomial:
    """`a + b`, in which `min(n, 1) + max(n - 1, 0)` is `n`."""
    total = a + b
    choices = [
        factor
        for factor in total.factors()
        if factor.operator in ("min", "max") and len(factor.arguments) == 2
    ]
    for twin, factor in itertools.combinations(choices, 2):
        same = _in_terms_of(factor, twin)
        if same is None:
            continue
        cofactor, rest = total.split(factor)
        rewritten = cofactor * same + rest
        if cofactor.terms and twin not in rewritten.factors():
            total = rewritten
    return total
