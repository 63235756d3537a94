"""Types of ONNX's convolutions and pools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..graph import GraphError, NodeValue, Type
from ..graph._internal import NotKnown, Symbol, is_at_least, require_positive
from ..graph.abi import maximum, minimum
from ..graph.helpers import with_dims
from .onnx_operand_types import (
    Number,
    all_numbers,
    counted,
    divided_up,
    entries,
    product,
    shared,
    sizes_of,
)

_SAME = ("SAME_UPPER", "SAME_LOWER")


class Axis(NamedTuple):
    """How a window moves along one axis. `reach` is its extent, gaps included."""

    reach: Number
    stride: int
    before: int
    after: int


class Window:
    """The members that convolutions and pools share."""

    def __init__(
        self,
        kernel: Sequence[Number],
        strides: Sequence[int],
        dilations: Sequence[int] | None = None,
        pads: Sequence[int] | None = None,
        auto_pad: str = "NOTSET",
    ) -> None:
        rank = len(kernel)
        dilations = (1,) * rank if dilations is None else dilations
        pads = (0,) * 2 * rank if pads is None else pads
        counted("strides", strides, rank)
        counted("dilations", dilations, rank)
        counted("pads", pads, 2 * rank)
        numbers = [size for size in kernel if isinstance(size, int)]
        if min([*numbers, *strides, *dilations], default=1) < 1:
            raise GraphError("kernel sizes, strides and dilations must be positive")
        if min(pads, default=0) < 0:
            raise GraphError("pads must not be negative")
        self.auto_pad, self.is_same = auto_pad, auto_pad in _SAME
        # Runtimes differ on which of the two counts.
        self.is_ambiguous = any(pads) and auto_pad in (*_SAME, "VALID")
        self.dilations = dilations
        self.axes = [
            Axis(
                (kernel[i] - 1) * dilations[i] + 1, strides[i], pads[i], pads[rank + i]
            )
            for i in range(rank)
        ]

    def sizes_of(self, value: NodeValue) -> list[Number]:
        """The dims of an image or a filter."""
        return sizes_of(value, len(self.axes) + 2)

    def counts(self, sizes: Sequence[Number], ceil_mode: int = 0) -> list[Number]:
        """How many places the window takes along each axis."""
        pairs = zip(sizes, self.axes, strict=True)
        if self.is_ambiguous:
            return [Symbol() for _ in pairs]
        if self.is_same:
            return [divided_up(size, axis.stride) for size, axis in pairs]
        return [_count(size, axis, ceil_mode) for size, axis in pairs]

    def spread(self, totals: Sequence[Number]) -> list[int]:
        """The pads for these totals. `auto_pad` says which side gets the odd one."""
        numbers = all_numbers(totals)
        if numbers is None:
            raise NotKnown
        less = [total // 2 for total in numbers]
        more = [total - total // 2 for total in numbers]
        if self.auto_pad == "SAME_UPPER":
            return less + more
        return more + less


def _count(size: Number, axis: Axis, ceil_mode: int) -> Number:
    overhang = axis.after - axis.reach
    room = size + axis.before + overhang
    if isinstance(room, int) and room < 0 and not (ceil_mode and room > -axis.stride):
        # Runtimes differ on a window that is larger than the padded input.
        return Symbol()
    if ceil_mode:
        # A last window that would start in the padding is dropped.
        overhang = minimum(overhang + axis.stride - 1, -1)
    return (size + axis.before + overhang) // axis.stride + 1


def padding(x: NodeValue, window: Window) -> list[int]:
    """The pads that `auto_pad` stands for."""
    if not window.is_same:
        return [0] * 2 * len(window.axes)
    totals = [
        maximum(
            (divided_up(size, axis.stride) - 1) * axis.stride + axis.reach - size, 0
        )
        for size, axis in zip(window.sizes_of(x)[2:], window.axes, strict=True)
    ]
    return window.spread(totals)


def _with_overhang(count: Number, size: Number, axis: Axis) -> Number:
    """onnxruntime also counts a first window that is too large by less than a stride."""
    if isinstance(count, int) or count.name is None:
        return count
    room = size + axis.before + axis.after - axis.reach
    exact: Number = maximum(count, minimum(maximum(room + axis.stride, 0), 1))
    return exact


def pooled(x: NodeValue, window: Window, ceil_mode: int = 0) -> Type:
    """The result of a pool."""
    batch, channels, *sizes = window.sizes_of(x)
    if is_at_least(batch, 1):
        require_positive(product(sizes))
    counts = window.counts(sizes, ceil_mode)
    if not (ceil_mode or window.is_same):
        counts = list(map(_with_overhang, counts, sizes, window.axes))
    if window.is_same:
        # onnxruntime pads as if there were no dilation, and the spec does not.
        pairs = zip(counts, window.dilations, strict=True)
        counts = [count if dilation == 1 else Symbol() for count, dilation in pairs]
    return with_dims(x, [batch, channels, *counts])


def convolved(x: NodeValue, w: NodeValue, window: Window, group: int) -> list[Number]:
    """The dims of a convolution's result."""
    batch, channels, *sizes = window.sizes_of(x)
    filters, depth, *_ = window.sizes_of(w)
    if (
        isinstance(channels, int)
        and isinstance(depth, int)
        and channels != depth * group
    ):
        raise GraphError(f"{w.type} in {group} groups does not fit {x.type}")
    counts = window.counts(sizes)
    for count in counts:
        require_positive(count)
    return [batch, filters, *counts]


def _covered(
    sizes: Sequence[Number], window: Window, extra: Sequence[int]
) -> list[Number]:
    """How far windows reach, when there is one for each element."""
    counted("output pads", extra, len(window.axes))
    return [
        (size - 1) * axis.stride + axis.reach + more - axis.before - axis.after
        for size, axis, more in zip(sizes, window.axes, extra, strict=True)
    ]


def _transposed_sizes(
    x: NodeValue, window: Window, extra: Sequence[int], stated: Sequence[int] | None
) -> Sequence[Number]:
    sizes = window.sizes_of(x)[2:]
    covered = _covered(sizes, window, extra)
    if stated is not None:
        # onnxruntime also takes a shape with the batch and the channels.
        return stated[2:] if len(stated) == len(sizes) + 2 else stated
    if window.is_ambiguous:
        return [Symbol() for _ in sizes]
    if not window.is_same:
        return covered
    # Padding only ever takes away.
    return [
        minimum(size * axis.stride, most)
        for size, axis, most in zip(sizes, window.axes, covered, strict=True)
    ]


def transposed(
    x: NodeValue,
    w: NodeValue,
    window: Window,
    group: int,
    output_padding: Sequence[int],
    output_shape: Sequence[int] | None,
) -> Type:
    """The result of ConvTranspose."""
    batch, channels, *_ = window.sizes_of(x)
    depth, filters, *_ = window.sizes_of(w)
    shared(channels, depth)
    sizes = _transposed_sizes(x, window, output_padding, output_shape)
    counted("output dims", sizes, len(window.axes))
    return with_dims(x, [batch, product([filters, group]), *sizes])


def transposed_padding(
    x: NodeValue,
    window: Window,
    output_padding: Sequence[int],
    output_shape: Sequence[int] | None,
) -> list[int]:
    """The pads that ConvTranspose's `auto_pad` or `output_shape` stands for."""
    if not window.is_same and output_shape is None:
        return [0] * 2 * len(window.axes)
    covered = _covered(window.sizes_of(x)[2:], window, output_padding)
    sizes = _transposed_sizes(x, window, output_padding, output_shape)
    return window.spread([a - b for a, b in zip(covered, sizes, strict=True)])


def unpooled(x: NodeValue, window: Window, output_shape: NodeValue | None) -> Type:
    """The result of MaxUnpool."""
    batch, channels, *sizes = window.sizes_of(x)
    if output_shape is not None:
        return with_dims(x, entries(output_shape))
    return with_dims(x, [batch, channels, *_covered(sizes, window, [0] * len(sizes))])


def from_columns(input: NodeValue, image: NodeValue, block: NodeValue) -> Type:
    """The result of Col2Im."""
    counted("block dims", entries(block), len(entries(image)))
    batch, depth, _ = sizes_of(input, 3)
    return with_dims(input, [batch, depth // product(entries(block)), *entries(image)])
