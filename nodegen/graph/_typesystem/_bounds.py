"""Proves that a polynomial is never negative. A proof may be missed, but is never wrong."""

from __future__ import annotations

from functools import lru_cache

from ._polynomial import Factor, Polynomial

# Each `min` or `max` splits a proof into cases, so their number must be bounded.
_DEEPEST = 6


@lru_cache(maxsize=8192)
def never_negative(polynomial: Polynomial, least: int = 0, depth: int = 0) -> bool:
    """Whether it is at least 0 wherever each name is at least `least`."""
    if _is_plainly_so(polynomial, least, depth):
        return True
    operations = [factor for factor in polynomial.factors() if factor.operator]
    if not operations or depth == _DEEPEST:
        return False
    # The longest is inside no other, and its arguments may cancel against the rest.
    factor = max(operations, key=lambda factor: len(factor.text))
    if factor.operator == "//":
        return _by_bounding(polynomial, factor, least, depth + 1)
    return _by_cases(polynomial, factor, least, depth + 1)


def _is_plainly_so(polynomial: Polynomial, least: int, depth: int) -> bool:
    """No coefficient and no factor is negative, once each name counts from 0."""
    for factor in polynomial.factors():
        if least and not factor.operator:
            polynomial = _shifted(polynomial, factor, least)
    if any(coefficient < 0 for _, coefficient in polynomial.terms):
        return False
    return all(_factor_is_so(f, least, depth) for f in polynomial.factors())


def _shifted(polynomial: Polynomial, name: Factor, offset: int) -> Polynomial:
    cofactor, rest = polynomial.split(name)
    if not cofactor.terms:
        return rest
    return _shifted(cofactor, name, offset) * (Polynomial.of(name) + offset) + rest


def _factor_is_so(factor: Factor, least: int, depth: int) -> bool:
    verdicts = (never_negative(a, least, depth) for a in factor.arguments)
    if factor.operator == "max":
        return any(verdicts)
    return all(verdicts)


def _by_bounding(polynomial: Polynomial, floor: Factor, least: int, depth: int) -> bool:
    """`a//c` lies between `(a - c + 1)/c` and `a/c`."""
    dividend, divisor = floor.arguments[0], floor.arguments[1].number
    if divisor is None:
        return False
    cofactor, rest = polynomial.split(floor)
    if never_negative(cofactor, least, depth):
        dividend = dividend - (divisor - 1)
    elif not never_negative(-cofactor, least, depth):
        return False
    # An integer that is above -1 is at least 0.
    scaled = cofactor * dividend + rest * divisor + (divisor - 1)
    return never_negative(scaled, least, depth)


def _by_cases(polynomial: Polynomial, choice: Factor, least: int, depth: int) -> bool:
    """A `min` or `max` is one of its arguments."""
    cofactor, rest = polynomial.split(choice)
    cases = [cofactor * argument + rest for argument in choice.arguments]
    toward = cofactor if choice.operator == "max" else -cofactor
    if never_negative(toward, least, depth):
        # The whole is the largest case, so it is at least their mean too.
        cases.append(sum(cases, Polynomial.of(0)))
        return any(never_negative(case, least, depth) for case in cases)
    return all(never_negative(case, least, depth) for case in cases)
