"""Proves that a polynomial is never negative. A proof may be missed, but is never wrong."""

from __future__ import annotations

from functools import lru_cache

from ._polynomial import Factor, Polynomial

# Each `min` or `max` splits a proof into cases, so their number must be bounded.
_DEEPEST = 6


@lru_cache(maxsize=8192)
def never_negative(polynomial: Polynomial, depth: int = 0) -> bool:
    """Whether it is at least 0 whatever sizes its names have."""
    if _is_plainly_so(polynomial, depth):
        return True
    operations = [factor for factor in polynomial.factors() if factor.operator]
    if not operations or depth == _DEEPEST:
        return False
    # The longest is inside no other, and its arguments may cancel against the rest.
    factor = max(operations, key=lambda factor: len(factor.text))
    if factor.operator == "//":
        return _by_bounding(polynomial, factor, depth + 1)
    return _by_cases(polynomial, factor, depth + 1)


def _is_plainly_so(polynomial: Polynomial, depth: int) -> bool:
    """No coefficient and no factor is negative."""
    if any(coefficient < 0 for _, coefficient in polynomial.terms):
        return False
    return all(_factor_is_so(factor, depth) for factor in polynomial.factors())


def _factor_is_so(factor: Factor, depth: int) -> bool:
    verdicts = (never_negative(a, depth) for a in factor.arguments)
    if factor.operator == "max":
        return any(verdicts)
    return all(verdicts)


def _by_bounding(polynomial: Polynomial, floor: Factor, depth: int) -> bool:
    """`a//c` lies between `(a - c + 1)/c` and `a/c`."""
    dividend, divisor = floor.arguments[0], floor.arguments[1].number
    if divisor is None:
        return False
    cofactor, rest = polynomial.split(floor)
    if never_negative(cofactor, depth):
        dividend = dividend - (divisor - 1)
    elif not never_negative(-cofactor, depth):
        return False
    # An integer that is above -1 is at least 0.
    scaled = cofactor * dividend + rest * divisor + (divisor - 1)
    return never_negative(scaled, depth)


def _by_cases(polynomial: Polynomial, choice: Factor, depth: int) -> bool:
    """A `min` or `max` is one of its arguments."""
    cofactor, rest = polynomial.split(choice)
    cases = [cofactor * argument + rest for argument in choice.arguments]
    toward = cofactor if choice.operator == "max" else -cofactor
    if never_negative(toward, depth):
        # The whole is the largest case, so it is at least their mean too.
        cases.append(sum(cases, Polynomial.of(0)))
        return any(never_negative(case, depth) for case in cases)
    return all(never_negative(case, depth) for case in cases)
