"""Type rules for Glow's nodes. Each gives up on what it cannot know."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..graph import ElemKind, Node, NodeValue, Type
from ..graph._internal import Dim, Symbol, declared_type
from ..graph.helpers import tensor, with_dims

Layout = Any  # a case of ConvolutionLayout, or None for channels last


def channels_first(layout: Layout) -> bool:
    return layout is not None and layout.name.startswith("NC")


def _size(dim: Dim) -> Any:
    """A dim that can be computed with."""
    if isinstance(dim, int):
        return dim
    return Symbol(dim, is_size=True)


def _spatial(input: NodeValue, layout: Layout) -> Sequence[Any]:
    return input.dims[2:] if channels_first(layout) else input.dims[1:-1]


def _image(input: NodeValue, channels: Any, spatial: list[Any], layout: Layout) -> Type:
    rest = [channels, *spatial] if channels_first(layout) else [*spatial, channels]
    return with_dims(input, [input.dims[0], *rest])


def pad_pairs(pads: Sequence[int]) -> list[tuple[int, int]]:
    """Before and after, per axis. Glow lists 2-D pads by side, and 3-D pads by axis."""
    if len(pads) == 6:
        return list(zip(pads[::2], pads[1::2], strict=True))
    return list(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=False))


def _windows(
    input: NodeValue, node: Any, layout: Layout
) -> list[tuple[Any, int, int, int]] | None:
    """Per spatial axis: its size, the window's reach, the stride and the padding."""
    dilation = getattr(node, "dilation", (1,) * len(node.kernels))
    axes = [node.kernels, node.strides, dilation, pad_pairs(node.pads)]
    if input.dims is None or any(len(axis) != len(input.dims) - 2 for axis in axes):
        return None
    return [
        (_size(size), (kernel - 1) * spacing + 1, stride, sum(pads))
        for size, kernel, stride, spacing, pads in zip(
            _spatial(input, layout), *axes, strict=True
        )
    ]


def _can_step(size: int | Symbol, stride: int) -> bool:
    """A constructor takes a stride of 0 along an open dim, and leaves it to `verify`."""
    return isinstance(size, int) or stride > 0


def _first_dim(value: NodeValue) -> Any:
    return value.dims[0] if value.dims else None


def windowed(node: Any, filter: NodeValue | None = None) -> Type:
    """The result of a pool or, with its filter, of a convolution."""
    input, layout = node.input, getattr(node, "layout", None)
    windows = _windows(input, node, layout)
    if windows is None:
        return with_dims(input, None)
    spatial = [
        (size + pads - reach) // stride + 1 if _can_step(size, stride) else None
        for size, reach, stride, pads in windows
    ]
    channels = (
        _first_dim(filter)
        if filter
        else input.dims[1 if channels_first(layout) else -1]
    )
    return _image(input, channels, spatial, layout)


def windows_fit(node: Any) -> bool:
    """Whether no window reaches beyond the padded input."""
    windows = _windows(node.input, node, node.layout) or ()
    return all(size + pads >= reach for size, reach, _, pads in windows)


def transposed_convolution(node: Any) -> Type:
    windows = _windows(node.input, node, None)
    if windows is None:
        return with_dims(node.input, None)
    spatial = [
        (size - 1) * stride + reach - pads if _can_step(size, stride) else None
        for size, reach, stride, pads in windows
    ]
    return _image(node.input, _first_dim(node.bias), spatial, None)


def _total(dims: Sequence[Dim]) -> Any:
    return sum(map(_size, dims))


def with_dim(like: NodeValue | Type, axis: int, dim: Any) -> Type:
    if like.dims is None:
        return with_dims(like, None)
    dims = list(like.dims)
    dims[axis] = dim
    return with_dims(like, dims)


def padded(input: NodeValue, pads: Sequence[int]) -> Type:
    if input.dims is None or len(pads) != 2 * len(input.dims):
        return with_dims(input, None)
    rank = len(input.dims)
    return with_dims(
        input, [_total([d, pads[i], pads[rank + i]]) for i, d in enumerate(input.dims)]
    )


def concatenated(inputs: Sequence[NodeValue], axis: int) -> Type:
    if not inputs:
        return tensor(None)
    sizes = [None if value.dims is None else value.dims[axis] for value in inputs]
    return with_dim(inputs[0], axis, _total(sizes))


def reduced(input: NodeValue, axes: Sequence[int], keep: bool = False) -> Type:
    if input.dims is None:
        return with_dims(input, None)
    dims = [
        1 if i in axes else dim
        for i, dim in enumerate(input.dims)
        if keep or i not in axes
    ]
    return with_dims(input, dims or [1])  # Glow has no scalars


def permuted(input: NodeValue, shuffle: Sequence[int]) -> Type:
    return with_dims(
        input, [None if input.dims is None else input.dims[axis] for axis in shuffle]
    )


def gathered(data: NodeValue, indices: NodeValue, axis: int) -> Type:
    if data.dims is None or indices.dims is None:
        return with_dims(data, None)
    return with_dims(data, data.dims[:axis] + indices.dims + data.dims[axis + 1 :])


def segments(data: NodeValue, lengths: NodeValue) -> Type:
    """One row of `data` for each length."""
    return with_dim(data, 0, _first_dim(lengths))


def indices_like(type: Type) -> Type:
    return tensor(ElemKind.INT64, type.dims)


def mask_like(type: Type) -> Type:
    return tensor(ElemKind.BOOL, type.dims)


def chosen_dims(node: Node) -> Sequence[Dim] | None:
    """The dims that the result was made with. For some nodes they are an argument."""
    dims: Sequence[Dim] | None = declared_type(node.results[0]).dims
    return dims


def pooled_to(input: NodeValue, chosen: Sequence[Dim] | None) -> Type:
    """The batch and the channels of `input`, and the chosen size between them."""
    if input.dims is None or chosen is None:
        return tensor(None, chosen)
    return tensor(None, [input.dims[0], *chosen[1:-1], input.dims[-1]])
