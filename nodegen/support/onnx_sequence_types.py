"""Types of the ONNX nodes that make or read a sequence. Its elements have one type."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ..graph import NodeValue, SequenceType, Type
from ..graph._internal import NotKnown, Symbol, is_at_least, is_multiple
from ..graph.helpers import with_dims
from .onnx_body_types import either
from .onnx_operand_types import Number, entries, position, sizes_of


def element(sequence: NodeValue) -> Type:
    """The type of any of its elements."""
    if not isinstance(sequence.type, SequenceType):
        raise NotKnown
    return sequence.type.element


def constructed(inputs: Sequence[NodeValue]) -> Type:
    """The result of SequenceConstruct."""
    return SequenceType(reduce(either, [value.type for value in inputs]))


def _part(size: Number, split: NodeValue) -> Number:
    """The length of every part, if they all have the same."""
    first, *others = entries(split) or [Symbol()]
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
