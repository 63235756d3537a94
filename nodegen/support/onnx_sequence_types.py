"""Types of the ONNX nodes that make or read a sequence.

A sequence's type says what its elements share. Its content is the dims of each in turn.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ..graph import NodeValue, SequenceType, Type
from ..graph._internal import (
    Dim,
    NotKnown,
    Symbol,
    held_content,
    is_at_least,
    is_multiple,
)
from ..graph.helpers import with_dims
from .onnx_body_types import either
from .onnx_operand_types import (
    Number,
    dims_of,
    entries,
    only,
    position,
    shared,
    sizes_of,
)

_MOST_PARTS = 64


def element(sequence: NodeValue, index: NodeValue) -> Type:
    """The result of SequenceAt."""
    if not isinstance(sequence.type, SequenceType):
        raise NotKnown
    common, dims, place = sequence.type.element, held_content(sequence), only(index)
    if dims is None or not common.rank or not isinstance(place, int):
        return common
    start = position(place, len(dims) // common.rank) * common.rank
    return with_dims(common, dims[start : start + common.rank])


def dims_in_turn(inputs: Sequence[NodeValue]) -> list[Dim] | None:
    """The content of SequenceConstruct's result."""
    if len({len(dims_of(value)) for value in inputs}) != 1:
        return None
    return [dim for value in inputs for dim in dims_of(value)]


def constructed(inputs: Sequence[NodeValue]) -> Type:
    """The result of SequenceConstruct."""
    return SequenceType(reduce(either, [value.type for value in inputs]))


def _part(size: Number, split: NodeValue) -> Number:
    """The length of every part, if they all have the same."""
    first, *others = entries(split) or [Symbol()]
    if split.dims != ():
        shared(size, sum(others, first))
    # A scalar is the length of each part but the last.
    if split.dims == () and not is_multiple(size, first):
        return Symbol()
    if all(is_at_least(first, other) and is_at_least(other, first) for other in others):
        return first
    return Symbol()


def pieces(input: NodeValue, split: NodeValue | None, axis: int, keepdims: int) -> Type:
    """The result of SplitToSequence."""
    sizes = sizes_of(input)
    axis = position(axis, len(sizes))
    if split is not None:
        sizes[axis] = _part(sizes[axis], split)
    elif keepdims:
        sizes[axis] = 1
    else:
        del sizes[axis]
    return SequenceType(with_dims(input, sizes))


def _lengths(size: Number, split: NodeValue) -> Sequence[Number]:
    lengths = entries(split)
    if split.dims != ():
        return lengths
    [step] = lengths
    if (
        not isinstance(size, int)
        or not isinstance(step, int)
        or size > step * _MOST_PARTS
    ):
        raise NotKnown
    return [min(step, size - start) for start in range(0, size, step)]


def dims_of_pieces(
    input: NodeValue, split: NodeValue | None, axis: int
) -> list[Number] | None:
    """The content of SplitToSequence's result."""
    if split is None:
        return None
    sizes, found = sizes_of(input), []
    for length in _lengths(sizes[axis], split):
        sizes[axis] = length
        found += sizes
    return found
