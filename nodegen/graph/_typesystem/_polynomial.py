"""Polynomials with integer coefficients, in one canonical form and spelling."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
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
    """`terms` are sorted, highest degree first, and no coefficient is 0."""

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
        """Its value, if it has no factor."""
        if not self.terms:
            return 0
        monomial, coefficient = self.terms[0]
        if monomial:
            return None
        return coefficient

    def factors(self) -> list[Factor]:
        """Each once, without those in the arguments of another."""
        return sorted({factor for monomial, _ in self.terms for factor in monomial})

    def names(self) -> Iterator[str]:
        """The names in it, at any depth."""
        for factor in self.factors():
            if not factor.operator:
                yield factor.text
            for argument in factor.arguments:
                yield from argument.names()

    def split(self, factor: Factor) -> tuple[Polynomial, Polynomial]:
        """`a` and `b` such that this is `a * factor + b`, and `b` lacks the factor."""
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
    """`monomial`, less one occurrence of each of `factors` that it has."""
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
    """`a % b` is kept as `a - b*(a//b)`, which cancels better. This is for reading."""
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
