"""Arithmetic on named dims."""

import itertools
import math
import operator
import random

import pytest

from nodegen.graph import ElemKind, TensorType, helpers
from nodegen.graph.abi import known, known_values, maximum, minimum
from nodegen.graph.dims import NotKnown

h, w, batch, seq = known(("h", "w", "batch", "seq"))


def dim(size):
    return TensorType(None, [size]).dims[0]


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (seq * batch, "batch*seq"),
        ((h - 1) // 2 + 1, "(h + 1)//2"),
        (((h + 1) // 2 + 1) // 2, "(h + 3)//4"),
        (h + h, "2*h"),
        (h - h + 3, 3),
        ((h + 1) * (w + 1) * 6 // (2 * w + 2), "3*h + 3"),
        (batch * seq * 384 // (seq * 12), "32*batch"),
        (h % 7, "h%7"),
        (h * 4 % 2, 0),
        (10 - h, "10 - h"),
        (2 * (h // 2), "2*(h//2)"),
        (h**2, "h*h"),
        (math.ceil(h / 2), "(h + 1)//2"),
        (math.floor(h * 0.5), "h//2"),
        (math.floor(h * 0.1), None),
        (h / 2, None),
        (minimum(512, seq), "min(seq, 512)"),
        (minimum(minimum(seq, 512), 256, seq + 1), "min(seq, 256)"),
        (maximum(h // 2, h), "h"),
        (maximum([h, 0]), "h"),
        (minimum(h, 3) + maximum(h - 3, 0), "h"),
        (maximum(h, w) + 1 - maximum(h + 1, w + 1), 0),
    ],
)
def test_one_spelling(size, expected):
    assert dim(size) == expected
    assert isinstance(dim(size), type(expected))


@pytest.mark.parametrize("name", ["?", None, "batch size", "in", "min", "f('x')", "ª"])
def test_arithmetic_on_what_is_no_identifier_is_unknown(name):
    [size] = known((name,))
    assert dim(size * 2) is None


def test_comparisons_are_decided_only_where_every_size_agrees():
    assert h + 1 > h
    assert h != -1
    assert h // 2 <= h
    assert h % 4 < 4
    [nameless] = known(("?",))
    [negated] = known_values(("-h",))
    for undecided in (
        lambda: h == w,
        lambda: h != w,
        lambda: h > 0,
        lambda: nameless == nameless,
        lambda: negated >= 0,
    ):
        with pytest.raises(NotKnown):
            undecided()


def test_minimum_and_maximum_are_the_builtins_for_anything_else():
    assert minimum(["bb", "a"], key=len) == "a"
    assert maximum([], default=3) == 3
    assert maximum(1, 2.5) == 2.5


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("n", "m", None),
        ("n", "min(n, 512)", "n"),
        ("n + 2", "m", "n + 2"),
        ("n", 3, 3),
        ("n - 2", "max(n - 2, 0)", "n - 2"),
        ("max(n*n, 2*n)*min(n*n, 2*n, 1)", "n*n", "max(n*n, 2*n)*min(n*n, 2*n, 1)"),
        ("n", 1, "n"),
    ],
)
def test_broadcasting_never_guesses(a, b, expected):
    for pair in ((a, b), (b, a)):
        types = [TensorType(ElemKind.FLOAT32, [size]) for size in pair]
        assert helpers.broadcast(*types).dims == (expected,)


OPERATIONS = [operator.add, operator.sub, operator.mul, minimum, maximum]
OPERATIONS += [operator.floordiv, operator.mod]
SIZES = list(itertools.product([0, 1, 2, 3, 5, 8, 13], repeat=2))


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        leaf = rng.choice([0, 0, 1, None, None])
        number = rng.randint(-3, 7)
        return lambda *sizes: number if leaf is None else sizes[leaf]
    apply = rng.choice(OPERATIONS)
    left, right = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    return lambda *sizes: apply(left(*sizes), right(*sizes))


def evaluated(size, sizes):
    return eval(str(size), dict(zip("hw", sizes, strict=True)))


def outcomes(formula):
    for sizes in SIZES:
        try:
            yield sizes, formula(*sizes)
        except ZeroDivisionError:
            continue


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_random_formulas_keep_their_values_and_their_order(seed):
    rng, named, ordered = random.Random(seed), 0, 0
    for _ in range(100):
        formula, other = random_formula(rng, 4), random_formula(rng, 2)
        try:
            size, bound = formula(h, w), other(h, w)
        except ZeroDivisionError:
            continue
        if str(size) == "?":
            continue
        named += 1
        for sizes, expected in outcomes(formula):
            assert evaluated(size, sizes) == expected, (size, sizes)
        try:
            verdict = size >= bound
        except NotKnown:
            continue
        ordered += 1
        found = outcomes(lambda *s, a=formula, b=other: a(*s) >= b(*s))
        assert all(holds == verdict for _, holds in found), (size, bound)
    assert named > 70
    assert ordered > 8
