"""Makes, from valid instances, those that chance would miss: odd sizes, and extreme data."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from math import prod
from random import Random

import numpy

from .._collections import items
from ..graph import ElemKind
from ..graph.abi import Array
from ._checks import Check, usual_bases
from ._instances import (
    Instance,
    Tensor,
    build,
    data_tensors,
    has_empty,
    is_list,
    labelled,
    map_data,
    map_tensors,
    operand_slots,
    with_part,
    with_tensor,
    without_labels,
)
from ._outcomes import SkipInstance
from ._random_values import draw_data, is_amount, is_count, spread_data
from ._running import ByStructure, leaves_its_domain
from ._subjects import Subject

_STEPS_FOR_A_COUNT, _STEPS_FOR_AXES = 12, 40
_MOST_COUNTS = 4
_SHUFFLES = 8
_MOST_GROWN_ELEMENTS = 600

_SHAPE_NAME = re.compile(r"^(new_|target_|out(put)?_)?(shape|dims|sizes?)$")

# Past what 8 bits can count, and past what float16 can. Each comes with the most
# elements of a tensor, and the most instances.
_LONG_AXES = ((300, 3600, 4), (2100, 4200, 2))
_WORD_SIZES = (64, 63, 32, 31, 16, 15, 8, 7)
_MOST_KINDS = 4

# How code shows that it expects a NaN, an infinity, or a divisor of 0.
_EXPECTS_NAN = re.compile(
    r"is_?(nan|finite)|nan(_to|sum|max|min|mean)|(?:equal\(|where\()(\w+)(, | [!=]= )\3[,)]",
    re.IGNORECASE,
)
_EXPECTS_INFINITY = re.compile(r"is_?(pos|neg)?inf|is_?finite|nan_to", re.IGNORECASE)
_EXPECTS_ZERO = re.compile(r"\b(\w+) [!=]= 0.*[/%] ?\1\b", re.DOTALL)


def own_numbers(instance: Instance) -> Iterator[float]:
    """Yields the numbers in the members, and the first of each constant."""
    for value in instance.values():
        for part in items(value):
            if isinstance(part, int | float) and not isinstance(part, bool):
                yield float(part)
    for tensor in data_tensors(instance):
        array = tensor.array
        if tensor.is_constant and array.size and array.dtype.kind in "iuf":
            yield float(array.flat[0])


def _counts(subject: Subject, instance: Instance) -> dict[tuple[str, int], int]:
    """Returns each stride, number of groups and the like, by its slot and its place there."""
    return {
        (name, at): number
        for name, value in instance.items()
        if is_count(subject.slots[name].field.python_name)
        for at, number in enumerate(items(value))
        if type(number) is int
    }


def _variety(numbers: Collection[object]) -> int:
    """Returns 0 if all numbers differ and are above 1, and less for each that does not."""
    larger = [number for number in numbers if isinstance(number, int) and number > 1]
    return len(larger) + len(set(larger)) - 2 * len(numbers)


def _resized(rng: Random, tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    if shape == tensor.array.shape:
        return tensor
    if prod(shape) > _MOST_GROWN_ELEMENTS:
        raise SkipInstance("it would grow too large")
    # A condition may rest on a constant's being uniform.
    if tensor.is_constant and len(set(tensor.array.flat)) == 1:
        return tensor.resized(shape)
    return tensor.holding(draw_data(rng, tensor.kind, shape, "positive"))


def _with_other_size(rng: Random, instance: Instance) -> Instance:
    """Resizes one axis, and some others of its size that may have to fit it."""
    axes = [(t, a) for t in data_tensors(instance) for a in range(t.array.ndim)]
    if not axes:
        raise SkipInstance("it has only scalars")
    tensor, axis = rng.choice(axes)
    old = tensor.array.shape[axis]
    new = rng.choice((2, 3, old + 1, old + 2, 2 * old, 2 * old, 4, 8, 12))
    chosen = {tensor: axis}
    others = data_tensors(instance) if rng.random() < 0.6 else []
    for other in others:
        alike = [at for at, size in enumerate(other.array.shape) if size == old]
        aligned = axis + other.array.ndim - tensor.array.ndim
        if alike and other is not tensor:
            is_aligned = aligned in alike and rng.random() < 0.6
            chosen[other] = aligned if is_aligned else rng.choice(alike)

    def changed(one: Tensor) -> Tensor:
        sizes = enumerate(one.array.shape)
        shape = tuple(new if at == chosen.get(one) else size for at, size in sizes)
        return _resized(rng, one, shape)

    return map_data(instance, changed)


def _with_other_count(rng: Random, name: str, at: int, instance: Instance) -> Instance:
    changed = with_part(instance, name, at, rng.choice((2, 2, 3)))
    return _with_other_size(rng, changed) if rng.random() < 0.7 else changed


def _grown(rng: Random, check: Check, instance: Instance) -> list[Instance]:
    """Grows an instance until no two of its axes or counts can be mistaken for each other.

    Sizes and counts of 1 are the easiest to fit together, so a random search favours them.
    But they hide a swapped axis, a wrong stride, or blocks in the wrong order. Returns
    instances that the check can use, each more varied than the one before.
    """
    subject = check.subject

    def own_variety(instance: Instance) -> tuple[int, int]:
        shapes = (tensor.array.shape for tensor in data_tensors(instance))
        return _variety(_counts(subject, instance).values()), sum(map(_variety, shapes))

    @ByStructure
    def rank(instance: Instance) -> tuple[int, int, int]:
        """Ranks by the variety of the counts, then of the sizes, then by less data."""
        results = build(subject, instance, check.verifies).outputs()
        of_counts, of_sizes = own_variety(instance)
        of_sizes += sum(_variety(value.dims or ()) for value in results)
        return of_counts, of_sizes, -sum(t.array.size for t in data_tensors(instance))

    places = list(_counts(subject, instance))
    rng.shuffle(places)
    changes = [partial(_with_other_count, rng, *at) for at in places[:_MOST_COUNTS]]
    changes *= _STEPS_FOR_A_COUNT
    changes += [partial(_with_other_size, rng)] * _STEPS_FOR_AXES
    found, best = [instance], rank(instance)
    for change in changes:
        if best[:2] == (0, 0):
            break
        with suppress(SkipInstance):
            candidate = change(found[-1])
            # Building its graph costs far more than this.
            if own_variety(candidate) < own_variety(found[-1]):
                continue
            if (score := rank(candidate)) > best:
                check.screen(candidate)
                found, best = [*found, candidate], score
    return found[1:]


def _emptied(tensor: Tensor, from_end: int, size: int) -> Tensor:
    shape = list(tensor.array.shape)
    if len(shape) >= from_end and shape[-from_end] == size:
        shape[-from_end] = 0
    return tensor.resized(shape)


def _with_empty_axes(instance: Instance) -> Iterator[Instance]:
    """Sets each axis of the first tensor in turn to size 0, with those that go with it."""
    for tensor in data_tensors(instance)[:1]:
        for from_end, size in enumerate(tensor.array.shape[::-1], 1):
            yield map_data(instance, partial(_emptied, from_end=from_end, size=size))


def _broadcasts(instance: Instance) -> Iterator[Instance]:
    """Sets each tensor in turn to size 1 along an axis, which the graph may not know."""
    data = data_tensors(instance)
    if len(data) < 2:
        return
    for tensor in data:
        axes = [axis for axis, size in enumerate(tensor.array.shape) if size > 1]
        if axes:
            thin = tensor.holding(tensor.array.take([0], axes[-1]))
            yield with_tensor(instance, tensor, thin)
            yield labelled(with_tensor(instance, tensor, thin), lambda *dim: None)


def _with_zeros(subject: Subject, instance: Instance) -> Iterator[Instance]:
    """Sets each entry of a shape in turn to 0, which some take for a size and some for a copy."""
    for name, value in instance.items():
        if not _SHAPE_NAME.match(subject.slots[name].field.python_name):
            continue
        if isinstance(value, Tensor) and value.is_index:
            for at in range(min(value.array.size, 4)):
                array = value.array.copy()
                array.flat[at] = 0
                yield {**instance, name: value.holding(array)}
        elif is_list(value):
            for at in range(min(len(items(value)), 4)):
                yield with_part(instance, name, at, 0)


def _with_edge_members(check: Check, instance: Instance) -> Iterator[Instance]:
    """Sets each float in turn above 1, where a factor starts to enlarge, and each count to 0."""
    # Only a reference is given no count, since a runtime may stall.
    is_safe = check.definition.has_reference and not check.subject.is_rule
    for name, value in instance.items():
        if type(value) is float:
            yield {**instance, name: 3.0}
        elif type(value) is int and is_count(name) and is_safe:
            yield {**instance, name: 0}


def _rearranged(rng: Random, bases: list[Instance]) -> Iterator[Instance]:
    """Shuffles the permutations of three or more axes, since drawn ones mostly commute."""
    for base in bases * _SHUFFLES:
        shuffled = {
            name: tuple(rng.sample(order, len(order)))
            for name, order in zip(base, map(items, base.values()), strict=True)
            if len(order) > 2 and all(at in order for at in range(len(order)))
        }
        if shuffled:
            # A rule does not fire where it can see that the dims would change.
            yield labelled({**base, **shuffled}, lambda *dim: None)


def _constants(instance: Instance) -> int:
    return sum(tensor.is_constant for tensor in data_tensors(instance))


def _suitability(instance: Instance) -> tuple[bool, int, int]:
    """Ranks a base: float32 is judged most strictly, and inputs and long axes can change."""
    data = data_tensors(instance)
    long_axes = sum(min(sum(size > 1 for size in t.array.shape), 3) for t in data)
    is_strict = all(tensor.kind is ElemKind.FLOAT32 for tensor in data)
    return is_strict, -_constants(instance), long_axes


def edge_cases(
    rng: Random, check: Check, found: Sequence[Instance]
) -> Iterator[Instance]:
    """Yields edge cases made from valid instances. Many of them are not valid."""
    subject = check.subject
    whole = [without_labels(instance) for instance in found if not has_empty(instance)]
    bases = sorted(whole, key=_suitability, reverse=True)
    for base in bases[:2] + bases[2:][-1:]:
        # A reference may refuse the last, if `verify` says too little.
        yield from _grown(rng, check, base)[::-2][:2]
    for base in bases[:1]:
        # With each axis odd, no block of two fits.
        yield map_data(base, lambda t: t.resized([size | 1 for size in t.array.shape]))
        yield from _with_edge_members(check, base)
        for slot, _ in operand_slots(subject):
            if slot.may_be_none and base[slot.name] is not None:
                yield {**base, slot.name: None}
        yield from _with_empty_axes(base)
    # A scalar has no axis to cut.
    thick = (b for b in bases if all(t.array.size > 1 for t in data_tensors(b)))
    for base in list(islice(thick, 1)) or bases[:1]:
        yield from _broadcasts(base)
    yield from islice(_rearranged(rng, bases), _SHUFFLES)
    for base in bases[:3]:
        for emptied in _with_empty_axes(base):
            yield from _with_zeros(subject, emptied)
    for base in bases:
        yield from _with_zeros(subject, base)


def _meaning_text(subject: Subject) -> str:
    """Returns the code that says what is expected: the references, and a rule's pattern."""
    dialect = subject.library.dialect
    references = (dialect.references.get(s.definition.name) for s in subject.steps)
    texts = [reference.text for reference in references if reference]
    texts += [form.text for form in subject.alternatives]
    return "\n".join(texts)


def has_guard(subject: Subject) -> bool:
    """Whether the definition chooses a result for a NaN, an infinity or a division by zero."""
    text = _meaning_text(subject)
    return any(p.search(text) for p in (_EXPECTS_NAN, _EXPECTS_INFINITY, _EXPECTS_ZERO))


def is_undefined(subject: Subject, instance: Instance) -> bool:
    """Whether the reference divides by zero or makes a NaN, and says nothing of that."""
    return not has_guard(subject) and leaves_its_domain(subject, instance)


def _is_free(tensor: Tensor) -> bool:
    """Whether it is fed, and holds numbers that may be anything."""
    is_fixed = tensor.is_constant or tensor.is_index or tensor.bounds
    return not is_fixed and tensor.array.dtype.kind in "iuf"


def _fed(instance: Instance, make: Callable[[Array], object]) -> Instance:
    """Feeds each free tensor what `make` gives for its array, repeated to fill it."""

    def change(tensor: Tensor) -> Tensor:
        if not _is_free(tensor):
            return tensor
        data = numpy.resize(numpy.asarray(make(tensor.array)), tensor.array.shape)
        return tensor.holding(data.astype(tensor.array.dtype))

    return map_tensors(instance, change)


def _ends(array: Array) -> tuple[float, float]:
    """Returns the least and the greatest number that is tried. 64 bits get those of 32."""
    if array.dtype.kind == "f":
        return -1024, 1024
    limits = numpy.iinfo(array.dtype)
    return max(int(limits.min), -(2**31)), min(int(limits.max), 2**32 - 1)


def _around(rng: Random, numbers: Sequence[float], array: Array) -> Array:
    """Draws numbers well to either side of those that the definition mentions."""
    factors = (2, -2, 2, -2, 0.5, -0.5, 10, -10)
    data = [rng.choice(numbers) * rng.choice(factors) for _ in range(array.size)]
    if array.dtype.kind == "f":
        limit = float(numpy.finfo(array.dtype).max)
        return numpy.clip(data, -limit, limit)
    return numpy.clip(data, *_ends(array))


def _extreme_feeds(rng: Random, subject: Subject, base: Instance) -> list[Instance]:
    """Feeds one graph zeros, equal elements, the ends of its kinds' ranges, and all between."""
    makers: list[Callable[[Array], object]] = [
        lambda array: 0,
        lambda array: 1,
        lambda array: _ends(array)[0],
        lambda array: _ends(array)[1],
        lambda array: [rng.choice((*_ends(array), 0)) for _ in range(array.size)],
        *[partial(spread_data, rng)] * 3,
    ]
    numbers = sorted([*subject.clues.numbers, *own_numbers(base)], key=abs)
    numbers = [number for number in numbers if 0 < abs(number) < 1e6]
    if numbers:
        for chosen in (numbers, numbers[:1], numbers[-2:]):
            makers.append(partial(_around, rng, chosen))
    text, odd = _meaning_text(subject), []
    if _EXPECTS_NAN.search(text):
        odd += [numpy.nan]
    if _EXPECTS_INFINITY.search(text):
        odd += [numpy.inf, -numpy.inf]
    feeds = [_fed(base, make) for make in makers]
    free = list(filter(_is_free, data_tensors(base)))
    for tensor in free[:3]:
        for number in [0, *odd] if tensor.array.dtype.kind == "f" else [0]:
            array = tensor.array.copy()
            array.flat[0] = number
            feeds.append(with_tensor(base, tensor, tensor.holding(array)))
    return feeds


def _lengthened(rng: Random, base: Instance, axis: int, length: int) -> Instance:
    """Lengthens an axis of the first tensor, and perhaps one of its size in each other."""
    first = data_tensors(base)[0]
    old = first.array.shape[axis]

    def change(tensor: Tensor) -> Tensor:
        shape = list(tensor.array.shape)
        alike = [at for at, size in enumerate(shape) if size == old]
        if tensor is first:
            shape[axis] = length
        elif alike and rng.random() < 0.8:
            shape[rng.choice(alike)] = length
        return tensor.resized(shape)

    return map_data(base, change)


def long_instances(
    rng: Random, check: Check, bases: Sequence[Instance], length: int, most: int
) -> Iterator[Instance]:
    """Yields instances with a long axis: at most one for each rank, axis and kind.

    A long last axis comes first, if any base has room for one.
    """
    done = set()

    def of_axes(axes: slice) -> Iterator[Instance]:
        for base in bases:
            first = data_tensors(base)[0]
            for axis in range(first.array.ndim)[axes]:
                key = first.array.ndim, axis, first.kind
                is_small = first.array.size // first.array.shape[axis] * length <= most
                for _ in range(len(data_tensors(base)) ** 2 if is_small else 0):
                    if key in done:
                        break
                    long = _lengthened(rng, base, axis, length)
                    if _size(long) <= most and _is_usable(check, long):
                        done.add(key)
                        yield long

    yield from islice(of_axes(slice(-1, None)), 1)
    yield from of_axes(slice(None, None, -1))


def _is_usable(check: Check, instance: Instance) -> bool:
    try:
        check.gate(instance)
        check.screen(instance)
    except SkipInstance:
        return False
    return True


def _ramp(array: Array) -> Array:
    """Returns small numbers that rise to their greatest at the very end."""
    data = numpy.arange(array.size) * 6 // array.size + numpy.arange(array.size) % 3
    data[-1] = 9
    return data


def _long_feeds(long: Instance) -> list[Instance]:
    """Feeds a long graph what overflows a narrow sum, and what shows a narrow index."""
    highest = _fed(
        long, lambda array: 1 if array.dtype.kind == "f" else _ends(array)[1]
    )
    return [highest, _fed(long, _ramp)]


def _with_far_members(check: Check, base: Instance) -> Iterator[Instance]:
    """Sets each integer in turn beyond the sizes and a few mentioned numbers, and to a word size."""
    mentioned = sorted(n for n in check.subject.clues.numbers if n in range(4, 65))
    size = max(max(tensor.array.shape, default=1) for tensor in data_tensors(base))
    for name, value in base.items():
        field = check.subject.slots[name].field
        if type(value) is not int or not is_amount(field.python_name):
            continue
        far = [size + 1, 2 * size + 1, *(int(n) + 1 for n in mentioned[:2])]
        if not is_count(field.python_name):
            far.append(-size - 1)
        beyond = [{**base, name: number} for number in far]
        yield from filter(partial(_is_usable, check), beyond)
        # Only a member that has a limit is meant to reach a word's size.
        if not _is_usable(check, {**base, name: 1000}):
            words = ({**base, name: number} for number in _WORD_SIZES)
            yield from islice(filter(partial(_is_usable, check), words), 1)


def _size(instance: Instance) -> int:
    return max(tensor.array.size for tensor in data_tensors(instance))


def extremes(
    rng: Random, check: Check, found: Sequence[Instance]
) -> Iterator[list[Instance]]:
    """Yields instances that strain arithmetic. Those of one list have one graph."""
    subject = check.subject
    # A few elements are enough to differ, and each can be judged by itself.
    bases = sorted(usual_bases(subject, found), key=lambda base: abs(_size(base) - 8))
    chosen: dict[object, Instance] = {}
    for base in bases:
        kinds = [(t.kind, t.is_constant) for t in data_tensors(base) if _is_free(t)]
        modes = [value for value in base.values() if isinstance(value, str | bool)]
        if kinds:
            chosen.setdefault((*kinds, *modes), base)
    # float32 comes first, since it is judged most strictly.
    ranked = sorted(chosen.values(), key=lambda base: not _suitability(base)[0])
    for base in ranked[:_MOST_KINDS] + bases[1:2]:
        yield _extreme_feeds(rng, subject, base)
    for base in ranked[:2]:
        for far in _with_far_members(check, base):
            yield [_fed(far, _ramp), _fed(far, partial(spread_data, rng))]
    fed = sorted(bases, key=_constants)
    # float16 rounds too much in the longest sums.
    wide = [b for b in fed if all(t.kind != ElemKind.FLOAT16 for t in data_tensors(b))]
    for length, most, count in _LONG_AXES:
        longs = long_instances(rng, check, fed if length < 2048 else wide, length, most)
        yield from map(_long_feeds, islice(longs, count))
