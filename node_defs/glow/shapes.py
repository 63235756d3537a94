"""Type rules for Glow's nodes. Each gives up on what it cannot know."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from nodegen.graph import ElemKind, Node, NodeValue, Type
from nodegen.graph.dims import Dim, Symbol
from nodegen.graph.helpers import tensor, with_dims
from nodegen.graph.queries import declared_type


def size_of(dim: Dim) -> Any:
    """A dim that can be computed with."""
    if isinstance(dim, int):
        return dim
    return Symbol(dim, is_size=True)


def first_dim(value: NodeValue) -> Any:
    """The first dim, or None if it is unknown."""
    return value.dims[0] if value.dims else None


def _total(dims: Sequence[Dim]) -> Any:
    return sum(map(size_of, dims))


def with_dim(like: NodeValue | Type, axis: int, dim: Any) -> Type:
    """The type of `like`, with another dim along `axis`."""
    if like.dims is None:
        return with_dims(like, None)
    dims = list(like.dims)
    dims[axis] = dim
    return with_dims(like, dims)


def padded(input: NodeValue, pads: Sequence[int]) -> Type:
    """The result of Pad."""
    if input.dims is None or len(pads) != 2 * len(input.dims):
        return with_dims(input, None)
    rank = len(input.dims)
    return with_dims(
        input, [_total([d, pads[i], pads[rank + i]]) for i, d in enumerate(input.dims)]
    )


def concatenated(inputs: Sequence[NodeValue], axis: int) -> Type:
    """The result of Concat."""
    if not inputs:
        return tensor(None)
    sizes = [None if value.dims is None else value.dims[axis] for value in inputs]
    return with_dim(inputs[0], axis, _total(sizes))


def reduced(input: NodeValue, axes: Sequence[int], keep: bool = False) -> Type:
    """The result of a reduction. With `keep`, its axes stay, with size 1."""
    if input.dims is None:
        return with_dims(input, None)
    dims = [
        1 if i in axes else dim
        for i, dim in enumerate(input.dims)
        if keep or i not in axes
    ]
    return with_dims(input, dims or [1])  # Glow has no scalars


def permuted(input: NodeValue, shuffle: Sequence[int]) -> Type:
    """The result of Transpose."""
    return with_dims(
        input, [None if input.dims is None else input.dims[axis] for axis in shuffle]
    )


def gathered(data: NodeValue, indices: NodeValue, axis: int) -> Type:
    """The result of a gather along `axis`."""
    if data.dims is None or indices.dims is None:
        return with_dims(data, None)
    return with_dims(data, data.dims[:axis] + indices.dims + data.dims[axis + 1 :])


def segments(data: NodeValue, lengths: NodeValue) -> Type:
    """The result of a sum over segments: one row of `data` for each length."""
    return with_dim(data, 0, first_dim(lengths))


def indices_like(type: Type) -> Type:
    """Indices with the dims of `type`."""
    return tensor(ElemKind.INT64, type.dims)


def mask_like(type: Type) -> Type:
    """Booleans with the dims of `type`."""
    return tensor(ElemKind.BOOL, type.dims)


def chosen_dims(node: Node) -> Sequence[Dim] | None:
    """The dims that the result was made with. For some nodes they are an argument."""
    dims: Sequence[Dim] | None = declared_type(node.results[0]).dims
    return dims
