"""Draws integers and lists of them, for members and for operands such as a shape.

A definition does not say what its integers mean, so a field's name is taken as a hint.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from math import prod

from ..graph import Node
from ._instances import Instance, Tensor, parts
from ._pool import Pool
from ._subjects import Step

_AXIS = re.compile(r"axis|(^|_)dim\d?$|channel_idx")
_FLAG = re.compile(
    r"keep_?dim|allow|^trans(pose)?_?[a-z]$|^(is|use|has|with|do)_|noop|_mode$|reverse"
    r"|exclusive|upper|largest|sorted|select_|include|^fmod|saturate|broadcast|_order$"
    r"|interleaved|detect_|forget|before_|flip|inverse|align_|antialias|exclude_"
)
_COUNT = re.compile(
    r"stride|size|count|kernel|dilation|group|factor|repeat|block|window|num_|^[nkp]$"
    r"|parts|times|step|width|height|length|bits|levels|heads|chunks|depth"
)
_ARRANGED = re.compile(r"perm|shuffle|order")


def _axis(pool: Pool) -> int:
    rank = len(pool.lead)
    return pool.rng.randint(-rank, max(rank - pool.pick((1, 1, 1, 0)), 0))


def _count(pool: Pool) -> int:
    if pool.counts and pool.chance(0.3):
        return max(pool.pick(pool.counts), 1)
    if pool.chance(0.3):
        return max(pool.size(), 1)
    if pool.chance(0.15):
        return pool.mentioned_count()
    return pool.pick((1, 2, 2, 3, 3, 4))


def is_count(name: str) -> bool:
    """Whether a field of this name seems to hold strides, sizes or the like."""
    return bool(_COUNT.search(name)) and not _FLAG.search(name)


def draw_integer(pool: Pool, name: str) -> int:
    """One for a field of this name."""
    if _FLAG.search(name):
        return pool.pick((0, 1))
    if _AXIS.search(name):
        return _axis(pool)
    if _COUNT.search(name):
        return _count(pool)
    if pool.chance(0.3):
        return pool.pick((_axis, _count))(pool)
    if pool.clues.numbers and pool.chance(0.3):
        return round(pool.pick(pool.clues.numbers)) + pool.pick((0, 0, 0, 1, -1))
    return pool.pick((0, 0, 1, 1, 2, 2, 3, 4, -1, -2))


def _length(pool: Pool) -> int:
    rank = len(pool.lead)
    spatial = max(rank - 2, 1)
    if pool.lists and pool.chance(0.6):
        return len(pool.pick(pool.lists))
    return pool.pick((1, 1, 2, rank, rank, spatial, spatial))


def _permutation(pool: Pool) -> list[int]:
    rank = len(pool.lead)
    known = [order for order in pool.lists if sorted(order) == list(range(rank))]
    if known and pool.chance(0.4):
        order = pool.pick(known)
        return sorted(range(rank), key=order.__getitem__)
    if rank > 1 and pool.chance(0.2):
        return [*range(rank - 2), rank - 1, rank - 2]
    return pool.rng.sample(range(rank), rank)


def _axes(pool: Pool) -> list[int]:
    rank = len(pool.lead) + pool.pick((0, 0, 0, 1, 2))
    count = pool.pick((1, 1, 1, 2, 2, rank, 0))
    if pool.lists and pool.chance(0.4):
        count = len(pool.pick(pool.lists))
    axes = pool.rng.sample(range(rank), min(count, rank))
    if pool.chance(0.2):
        axes = [axis for axis, size in enumerate(pool.lead) if size == 1][:count]
    if pool.chance(0.5):
        return axes
    return [axis - rank * pool.pick((0, 1)) for axis in axes]


def _factors(pool: Pool) -> list[int]:
    """A shape with as many elements, in which 0 and -1 may stand for a size."""
    lead = pool.lead
    sizes, rest = [], prod(lead)
    kept = pool.pick((0, 0, 1, 2))
    for axis in range(pool.pick((0, 1, 1, 2, 2, 3))):
        divisors = [n for n in range(1, min(rest, 64) + 1) if rest % n == 0]
        is_kept = axis < min(kept, len(lead))
        sizes.append(lead[axis] if is_kept else pool.pick(divisors or range(4)))
        rest //= sizes[-1] or 1
    sizes.append(rest)
    if pool.chance(0.6):
        pairs = zip(sizes, (*lead, *[None] * len(sizes)), strict=False)
        sizes = [0 if a == b and pool.chance(0.7) else a for a, b in pairs]
    if pool.chance(0.35):
        sizes[pool.rng.randrange(len(sizes))] = -1
    return sizes


def _shape(pool: Pool) -> list[int]:
    if pool.chance(0.6):
        return _factors(pool)
    if pool.chance(0.4):
        return list(pool.pick([pool.lead, *pool.earlier]))
    return list(pool.broadcastable(pool.lead))


def _parts(pool: Pool) -> list[int]:
    """Sizes that add up to one of the instance's."""
    size, count = pool.pick(pool.lead or (2,)), pool.pick(pool.counts or [2])
    cuts = sorted(pool.rng.randint(0, size) for _ in range(min(count, 4) - 1))
    return [end - start for start, end in zip([0, *cuts], [*cuts, size], strict=True)]


def _counts(pool: Pool) -> list[int]:
    return [pool.pick((1, 1, 2, 2, 3)) for _ in range(_length(pool))]


def _margins(pool: Pool) -> list[int]:
    length = _length(pool) * pool.pick((1, 2, 2, 2))
    return [pool.pick((0, 0, 1, 1, 2)) for _ in range(length)]


def _places(pool: Pool) -> list[int]:
    return [pool.rng.randint(-4, 6) for _ in range(_length(pool))]


def _steps(pool: Pool) -> list[int]:
    return [pool.pick((1, 1, 2, 3, -1, -2)) for _ in range(_length(pool))]


_Lister = Callable[[Pool], list[int]]
_BY_NAME: tuple[tuple[re.Pattern[str], _Lister], ...] = (
    (_ARRANGED, _permutation),
    (re.compile("axes"), _axes),
    (re.compile("pad"), _margins),
    (re.compile("steps"), _steps),
    (re.compile("start|end"), _places),
    (re.compile("split"), _parts),
    (_COUNT, _counts),
    (re.compile("shape"), _shape),
)
_ANY = (_permutation, _axes, _axes, _shape, _shape, _counts, _margins, _places, _parts)


def draw_integers(pool: Pool, name: str) -> tuple[int, ...]:
    """A list for a field of this name."""
    hinted = next((lister for hint, lister in _BY_NAME if hint.search(name)), None)
    # A stride or a window of 0 would stall a runtime, rather than test a definition.
    if hinted is _counts:
        return tuple(_counts(pool))
    if pool.clues.lists and pool.chance(0.25):
        return pool.pick(pool.clues.lists)
    if pool.lists and pool.chance(0.15):
        return pool.pick(pool.lists)
    if hinted is not None and pool.chance(0.9):
        return tuple(hinted(pool))
    return tuple(pool.pick(_ANY)(pool))


def repeats_an_axis(node: Node, step: Step, instance: Instance) -> bool:
    """Runtimes let that pass, but no definition is written with it in mind."""
    first = next(filter(None, node.inputs), None)
    rank = len(first.dims or ()) if first else 0
    for slot in (slot for slot in step.slots if slot.field.python_name == "axes"):
        given = instance[slot.name]
        listed = (
            given.array.ravel().tolist() if isinstance(given, Tensor) else parts(given)
        )
        axes = [axis for axis in listed if isinstance(axis, int)]
        if len({axis + rank if axis < 0 else axis for axis in axes}) < len(axes):
            return True
    return False


def nudged(pool: Pool, name: str, number: int) -> int:
    """A neighbour that a field of this name may plausibly have."""
    if _FLAG.search(name):
        return int(not number)
    number += pool.pick((1, -1))
    return max(number, 1) if _COUNT.search(name) else number
