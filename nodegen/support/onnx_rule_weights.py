"""Computes the weights of a layer that takes over the scaling and shifting after it."""

from __future__ import annotations

from math import isfinite, prod
from typing import NamedTuple

from ..graph import NodeValue
from ..graph._internal import Array, dtype_of
from ..graph.helpers import constant_value, literal
from .onnx_rule_facts import FLOATS, is_weight, number, same_dims

# A filter with other readers is changed only if it has no more elements.
_MOST_COPIED = 64
# A layer's terms grow by its factor, and could overflow where their sum does not.
_LARGEST_FACTOR = 2**16
# 16 bits still hold it with all their digits.
_LEAST_SCALE = 1e-3


class Affine(NamedTuple):
    """`y * factor + shift`, channel by channel. A factor of None is 1."""

    factor: Array | None
    shift: Array | float


class Layer(NamedTuple):
    """What a Conv or a Gemm is given."""

    weights: NodeValue
    bias: NodeValue


def _wide(value: NodeValue | None, least: str = "float64") -> Array | None:
    import numpy

    if not is_weight(value):
        return None
    try:
        array: Array = constant_value(value)
    except (OSError, ValueError):
        return None
    if array.dtype.kind != "f":
        return None
    return array.astype(numpy.promote_types(array.dtype, least), copy=False)


def normalising(
    scale: NodeValue, shift: NodeValue, mean: NodeValue, var: NodeValue, epsilon: float
) -> Affine | None:
    """What a BatchNormalization does, if its operands are constant."""
    import numpy

    if scale.type.rank != 1 or not all(same_dims(scale, v) for v in (shift, mean, var)):
        return None
    gamma, beta, centre, spread = map(_wide, (scale, shift, mean, var))
    if gamma is None or beta is None or centre is None or spread is None:
        return None
    with numpy.errstate(all="ignore"):
        factor = gamma / numpy.sqrt(spread + epsilon)
        return Affine(factor, beta - centre * factor)


def _per_channel(value: NodeValue, result: NodeValue) -> Array | None:
    """Its numbers, if they differ along axis 1 of `result` alone."""
    if value.dims is None or result.dims is None or len(value.dims) > len(result.dims):
        return None
    dims = (1,) * (len(result.dims) - len(value.dims)) + value.dims
    if dims[1] not in (1, result.dims[1]) or any(d != 1 for d in (dims[0], *dims[2:])):
        return None
    array = _wide(value)
    return None if array is None else array.ravel()


def scaling(factor: NodeValue, result: NodeValue) -> Affine | None:
    """What multiplying `result` by a constant does."""
    numbers = _per_channel(factor, result)
    return None if numbers is None else Affine(numbers, 0.0)


def shifting(shift: NodeValue, result: NodeValue) -> Affine | None:
    """What adding a constant to `result` does."""
    numbers = _per_channel(shift, result)
    return None if numbers is None else Affine(None, numbers)


def _narrowed(data: Array, like: NodeValue, is_zero: Array) -> NodeValue | None:
    """None if a number overflows, or becomes 0 where `is_zero` does not say so."""
    import numpy

    assert like.elem_kind is not None
    array = data.astype(dtype_of(like.elem_kind), copy=False)
    if not numpy.isfinite(array).all() or ((array == 0) & ~is_zero).any():
        return None
    return literal(array, like.elem_kind)


def _scaled(w: NodeValue, factor: Array, axis: int, groups: int) -> NodeValue | None:
    """Within each group of axis 0, `axis` counts that group's channels."""
    import numpy

    weights = _wide(w, "float32")
    if weights is None or numpy.abs(factor).max() > _LARGEST_FACTOR:
        return None
    grouped = weights.reshape(groups, -1, *weights.shape[1:])
    shape = [1] * grouped.ndim
    shape[0], shape[axis + 1] = groups, -1
    factor = factor.reshape(shape)
    scaled = grouped * factor.astype(weights.dtype)
    # Subnormal numbers have few digits, which matters if a channel has no larger ones.
    within = tuple(i for i in range(1, grouped.ndim) if i != axis + 1)
    largest = numpy.abs(scaled).max(axis=within)
    assert w.elem_kind is not None
    if ((largest > 0) & (largest < numpy.finfo(dtype_of(w.elem_kind)).tiny)).any():
        return None
    is_zero = (grouped == 0) | (factor == 0)
    return _narrowed(scaled.reshape(weights.shape), w, is_zero.reshape(weights.shape))


def _channel_count(w: NodeValue, axis: int, groups: int) -> int | None:
    if w.elem_kind not in FLOATS or w.dims is None or len(w.dims) < 2:
        return None
    if not all(isinstance(dim, int) and dim for dim in w.dims) or w.dims[0] % groups:
        return None
    if not is_weight(w) or (w.num_uses > 1 and prod(w.dims) > _MOST_COPIED):
        return None
    count: int = w.dims[axis] * groups
    return count


def absorbing(
    w: NodeValue,
    b: NodeValue | None,
    after: Affine,
    axis: int = 0,
    groups: int = 1,
) -> Layer | None:
    """The layer that gives at once what `after` makes of the result of `w` and `b`.

    The result's channels lie along `axis` of `w`, in `groups` parts along axis 0. It is
    None if something is not constant, a large filter would be copied, or a number would
    leave the range of its element kind.
    """
    import numpy

    count = _channel_count(w, axis, groups) if groups > 0 else None
    bias = numpy.zeros(1) if b is None else _wide(b)
    if count is None or bias is None:
        return None
    factor = numpy.ones(1) if after.factor is None else after.factor
    parts = bias, factor, numpy.atleast_1d(after.shift)
    if any(part.shape not in ((1,), (count,)) for part in parts):
        return None
    factor = numpy.broadcast_to(factor, count)
    with numpy.errstate(all="ignore"):
        sums = bias * factor + after.shift
        shifted = _narrowed(sums, w, sums == 0)
        if shifted is None:
            return None
        if after.factor is None:
            return Layer(w, shifted)
        weights = _scaled(w, factor, axis, groups)
    if weights is None:
        return None
    return Layer(weights, shifted)


def joined_scale(a: NodeValue, b: NodeValue) -> float | None:
    """The product of two scalar constants, if it is 1 over the root of a head's size."""
    first, second = number(a), number(b)
    if first is None or second is None or a.dims != () or b.dims != ():
        return None
    is_usual = 0 < first <= 1 and 0 < second <= 1 and first * second >= 1 / 32
    return first * second if is_usual else None


def inverse(value: NodeValue) -> float | None:
    """1 over a scalar float constant, if that is at most 1 and far from 0."""
    held = number(value) if value.dims == () and value.elem_kind in FLOATS else None
    return 1 / held if held is not None and 1 <= held <= 1 / _LEAST_SCALE else None


class Bounds(NamedTuple):
    """Those of a Clip."""

    low: float | None
    high: float | None


def joined_bounds(
    inner: tuple[NodeValue | float | None, NodeValue | None],
    outer: tuple[NodeValue | float | None, NodeValue | None],
) -> Bounds | None:
    """The bounds of one Clip for two, if all are finite constants and the ranges meet."""
    for bound in (*inner, *outer):
        # An omitted bound is the largest finite number, so an infinite one is wider.
        if isinstance(bound, NodeValue):
            held = number(bound)
            if held is None or not isfinite(held):
                return None
    lows, highs = (_numbers(pair) for pair in zip(inner, outer, strict=True))
    low, high = max(lows, default=None), min(highs, default=None)
    if low is not None and high is not None and low > high:
        return None
    return Bounds(low, high)


def _numbers(bounds: tuple[NodeValue | float | None, ...]) -> list[float]:
    found = (number(b) if isinstance(b, NodeValue) else b for b in bounds)
    return [bound for bound in found if bound is not None]
