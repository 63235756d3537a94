"""Types of ONNX's Resize and Upsample."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..graph import GraphError, NodeValue, Type
from ..graph._internal import NotKnown, Symbol
from ..graph.helpers import with_dims
from .onnx_operand_types import (
    Number,
    all_numbers,
    as_float32,
    counted,
    entries,
    positions,
    reals,
    sizes_of,
)


def _scaled(size: Number, scale: Number | float) -> Number:
    if isinstance(scale, Symbol):
        return size * scale
    if scale <= 0:
        raise GraphError(f"a scale must be positive, not {scale}")
    if scale == 1:
        return size
    if isinstance(size, Symbol):
        return math.floor(size * scale)
    exact = size * as_float32(scale)
    # Runtimes differ on whether the product is rounded to 32 bits first.
    if math.floor(exact) != math.floor(as_float32(exact)):
        return Symbol()
    return math.floor(exact)


def _in_proportion(
    sizes: Sequence[Number], wanted: Sequence[Number], policy: str
) -> Sequence[Number]:
    """All the sizes, by the one scale that keeps them within `wanted`, or around it."""
    old, new = all_numbers(sizes), all_numbers(wanted)
    if old is None or new is None or 0 in old:
        return [Symbol() for _ in sizes]
    pick = min if policy == "not_larger" else max
    scale = pick(after / before for before, after in zip(old, new, strict=True))
    found: list[Number] = []
    for size in old:
        exact = math.floor(size * scale + 0.5)
        rounded = math.floor(as_float32(size * as_float32(scale)) + 0.5)
        found.append(exact if exact == rounded else Symbol())
    return found


def _is_given(value: NodeValue | None) -> bool:
    """Before opset 13, an empty tensor stands for an omitted one."""
    return value is not None and value.dims != (0,)


def _new_sizes(
    old: Sequence[Number],
    scales: NodeValue | None,
    sizes: NodeValue | None,
    policy: str,
) -> Sequence[Number]:
    if sizes is not None and _is_given(sizes):
        wanted = entries(sizes)
        counted("sizes", wanted, len(old))
        if policy == "stretch":
            return wanted
        return _in_proportion(old, wanted, policy)
    if scales is None or not _is_given(scales):
        raise GraphError("either scales or sizes must be given")
    factors = reals(scales)
    counted("scales", factors, len(old))
    return list(map(_scaled, old, factors))


def resized(
    x: NodeValue,
    scales: NodeValue | None,
    sizes: NodeValue | None = None,
    axes: Sequence[int] | None = None,
    policy: str = "stretch",
    mode: str = "",
) -> Type:
    """The result of Resize. `mode` is its `coordinate_transformation_mode`."""
    dims = sizes_of(x)
    chosen = positions(range(len(dims)) if axes is None else axes, len(dims))
    try:
        new = _new_sizes([dims[axis] for axis in chosen], scales, sizes, policy)
    except NotKnown:
        new = [Symbol() for _ in chosen]
    # The spec scales the region of interest, and onnxruntime the whole input.
    if mode == "tf_crop_and_resize" and not _is_given(sizes):
        new = [Symbol() for _ in chosen]
    for axis, size in zip(chosen, new, strict=True):
        dims[axis] = size
    return with_dims(x, dims)


def upsampled(x: NodeValue, scales: Sequence[float]) -> Type:
    """The result of an Upsample whose scales are members."""
    return with_dims(x, list(map(_scaled, sizes_of(x, len(scales)), scales)))
