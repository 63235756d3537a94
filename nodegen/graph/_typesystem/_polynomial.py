"""Polynomials with integer coefficients, in which computed dims have one canonical form.

The operations `//`, `%`, `min` and `max` become factors where they cannot be simplified.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TypeAlias


@dataclass(frozen=True, order=True)
class Factor:
    """A name, or else `//`, `%`, `min` or `max` of `arguments`. Its text identifies it."""

    text: str
    operator: str = field(default="", compare=False)
    arguments: tuple[Polynomial, ...] = field(default=(), compare=False)


# Sorted factors. The empty one stands for 1.
Monomial: TypeAlias = tuple[Factor, ...]
Term: TypeAlias = tuple[Monomial, int]


def _term_order(term: Term) -> tuple[int, list[str]]:
    return -len(term[0]), [factor.text for factor in term[0]]


@dataclass(frozen=True)
class Polynomial:
    """A sum of `terms`. They are sorted, highest degree first, and no coefficient is 0."""

    terms: tuple[Term, ...]

    @classmethod
    def sum_of(cls, terms: Iterable[Term]) -> Polynomial:
        """The canonical form of these terms."""
        total: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            total[monomial] = total.get(monomial, 0) + coefficient
        present = (term for term in total.items() if term[1])
        return cls(tuple(sorted(present, key=_term_order)))

    @classmethod
    def of(cls, item: Polynomial | Factor | int) -> Polynomial:
        """A number or a factor as a polynomial."""
        if isinstance(item, Polynomial):
            return item
        if isinstance(item, Factor):
            return cls((((item,), 1),))
        return cls.sum_of([((), item)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return self.sum_of((*self.terms, *self.of(other).terms))

    def __neg__(self) -> Polynomial:
        return Polynomial(tuple((monomial, -c) for monomial, c in self.terms))

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return self.sum_of(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms
            for right, b in self.of(other).terms
        )

    @property
    def number(self) -> int | None:
        """The polynomial's value, if it has no factor."""
        if not self.terms:
            return 0
        monomial, coefficient = self.terms[0]
        if monomial:
            return None
        return coefficient

    def factors(self) -> list[Factor]:
        """Returns each factor once, without those in the arguments of another."""
        return sorted({factor for monomial, _ in self.terms for factor in monomial})

    def names(self) -> Iterator[str]:
        """The names in it, at any depth."""
        for factor in self.factors():
            if not factor.operator:
                yield factor.text
            for argument in factor.arguments:
                yield from argument.names()

    def split(self, factor: Factor) -> tuple[Polynomial, Polynomial]:
        """Returns `a` and `b` such that this is `a * factor + b`, and `b` lacks the factor."""
        having = [(without(m, [factor]), c) for m, c in self.terms if factor in m]
        lacking = tuple(term for term in self.terms if factor not in term[0])
        return self.sum_of(having), Polynomial(lacking)

    def divided(self, divisor: Polynomial) -> Polynomial | None:
        """The quotient, if the division leaves nothing over."""
        leading, scale = divisor.terms[0]
        quotient, rest = self.of(0), self
        while rest.terms:
            monomial, coefficient = rest.terms[0]
            others = without(monomial, leading)
            if coefficient % scale or len(others) + len(leading) != len(monomial):
                return None
            step = Polynomial(((others, coefficient // scale),))
            quotient, rest = quotient + step, rest - step * divisor
        return quotient

    @cached_property
    def text(self) -> str:
        """A Python expression."""
        terms = sorted(_with_remainders(self).terms, key=lambda term: term[1] < 0)
        if not terms:
            return "0"
        text = _term_text(*terms[0])
        for monomial, coefficient in terms[1:]:
            sign = "-" if coefficient < 0 else "+"
            text += f" {sign} {_term_text(monomial, abs(coefficient))}"
        return text


def without(monomial: Monomial, factors: Iterable[Factor]) -> Monomial:
    """Returns `monomial`, less one occurrence of each of `factors` that it has."""
    left = list(monomial)
    for factor in factors:
        if factor in left:
            left.remove(factor)
    return tuple(left)


def _is_bare(text: str) -> bool:
    return text.isidentifier() or text.isdigit()


def applied(operator: str, *arguments: Polynomial) -> Factor:
    """The factor for an operation that cannot be simplified."""
    texts = [argument.text for argument in arguments]
    if operator.isalpha():
        return Factor(f"{operator}({', '.join(texts)})", operator, arguments)
    operands = [text if _is_bare(text) else f"({text})" for text in texts]
    return Factor(operator.join(operands), operator, arguments)


def _with_remainders(polynomial: Polynomial) -> Polynomial:
    """Respells `a - b*(a//b)`, which cancels better, as `a % b`, which reads better."""
    for factor in polynomial.factors():
        if factor.operator != "//":
            continue
        dividend, divisor = factor.arguments
        cofactor, rest = polynomial.split(factor)
        count = (-cofactor).divided(divisor)
        if count is None:
            continue
        remainder = Polynomial.of(applied("%", dividend, divisor))
        shorter = count * remainder + rest - count * dividend
        if len(shorter.terms) < len(polynomial.terms):
            polynomial = shorter
    return polynomial


def _term_text(monomial: Monomial, coefficient: int) -> str:
    if not monomial:
        return str(coefficient)
    if len(monomial) == 1 and coefficient == 1:
        return monomial[0].text
    parts = [f"({f.text})" if f.operator in ("//", "%") else f.text for f in monomial]
    product = "*".join(parts)
    if coefficient == 1:
        return product
    if coefficient == -1:
        return f"-{product}"
    return f"{coefficient}*{product}"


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
    """Whether no coefficient and no factor is negative."""
    if any(coefficient < 0 for _, coefficient in polynomial.terms):
        return False
    return all(_factor_is_so(factor, depth) for factor in polynomial.factors())


def _factor_is_so(factor: Factor, depth: int) -> bool:
    verdicts = (never_negative(a, depth) for a in factor.arguments)
    if factor.operator == "max":
        return any(verdicts)
    return all(verdicts)


def _by_bounding(polynomial: Polynomial, floor: Factor, depth: int) -> bool:
    """Tries a proof from `a//c` lying between `(a - c + 1)/c` and `a/c`."""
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


def floor_divide(a: Polynomial, b: Polynomial) -> Polynomial:
    """Returns `a // b`. Raises ZeroDivisionError."""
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
    """Divides both by what all their terms share. `b` then starts with a plus."""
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
    """Divides, and writes `(x//m + y)//c` as `(x + m*y)//(m*c)`."""
    for factor in a.factors():
        cofactor, rest = a.split(factor)
        if factor.operator != "//" or cofactor.number != 1:
            continue
        dividend, inner = factor.arguments[0], factor.arguments[1].number
        if inner is not None:
            return _divided_by_number(dividend + rest * inner, inner * divisor)
    return Polynomial.of(applied("//", a, Polynomial.of(divisor)))


def remainder(a: Polynomial, b: Polynomial) -> Polynomial:
    """Returns `a % b`. Raises ZeroDivisionError."""
    return a - b * floor_divide(a, b)


def _candidates(operator: str, argument: Polynomial) -> Iterator[Polynomial]:
    """Flattens nested choices: `min(min(a, b) + 1, c)` is among `a + 1`, `b + 1` and `c`."""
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
    """Returns `a + b`, in which `min(n, 1) + max(n - 1, 0)` is `n`."""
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
