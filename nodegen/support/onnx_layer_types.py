"""Types of ONNX's products, recurrent layers, attention and spectra."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..graph import ElemKind, GraphError, NodeValue, Type
from ..graph._internal import Dim, NotKnown, Symbol, dims_agree
from ..graph.helpers import broadcast, tensor, with_dims
from .onnx_index_types import count_in
from .onnx_operand_types import (
    Number,
    counted,
    dims_of,
    divided_evenly,
    position,
    shared,
    sizes_of,
)

_REST = "."  # stands for an ellipsis


def gemm(
    a: NodeValue, b: NodeValue, c: NodeValue | None, trans_a: int, trans_b: int
) -> Type:
    """The result of Gemm."""
    # Since opset 29, `a` may have any rank but 0.
    left, right = sizes_of(a), sizes_of(b, 2)
    if not left:
        raise GraphError(f"cannot multiply {a.type} by {b.type}")
    if trans_a:
        left[-2:] = reversed(left[-2:])
    if trans_b:
        right.reverse()
    shared(left[-1], right[0])
    result = with_dims(a, [*left[:-1], right[1]])
    if not dims_agree(broadcast(result, c), result):
        raise GraphError(f"the bias is larger than the product, {result}")
    return result


def _labelled(term: str, value: NodeValue) -> list[tuple[str, tuple[Dim, ...]]]:
    """The dims that each letter of an Einsum's term stands for."""
    dims = dims_of(value)
    spare = len(dims) - len(term.replace(_REST, ""))
    if spare < 0 or (spare and _REST not in term):
        raise GraphError(f"'{term.replace(_REST, '...')}' does not fit {value.type}")
    found, start = [], 0
    for letter in term:
        end = start + (spare if letter == _REST else 1)
        found.append((letter, dims[start:end]))
        start = end
    return found


def einsum(inputs: Sequence[NodeValue], equation: str) -> Type:
    """The result of Einsum."""
    left, arrow, right = equation.replace(" ", "").replace("...", _REST).partition("->")
    terms = left.split(",")
    counted("terms", terms, len(inputs))
    types = {_REST: tensor(None, [])}
    for term, value in zip(terms, inputs, strict=True):
        for letter, dims in _labelled(term, value):
            own = tensor(None, dims)
            types[letter] = broadcast(types.get(letter, own), own)
    if not arrow:
        counts = Counter(filter(str.isalpha, left))
        right = _REST + "".join(sorted(c for c in counts if counts[c] == 1))
    if not set(right) <= set(types):
        raise GraphError(f"the result of '{equation}' has a letter that no input has")
    return with_dims(inputs[0], [dim for c in right for dim in types[c].dims])


def per_channel(x: NodeValue, *parameters: NodeValue, groups: int = 1) -> Type:
    """The result of a normalisation whose parameters have an element for each channel."""
    channels: Number = Symbol()
    if x.dims is not None and len(x.dims) > 1:
        channels = sizes_of(x)[1]
    for parameter in parameters:
        channels = shared(channels, *sizes_of(parameter, 1))
    divided_evenly(channels, groups)
    return x.type


def rotated(x: NodeValue, num_heads: int | None) -> Type:
    """The result of RotaryEmbedding."""
    heads(x, num_heads)
    return x.type


def statistics(x: NodeValue, axis: int) -> list[Dim]:
    """The dims of a mean over the axes from `axis` on."""
    dims = dims_of(x)
    kept = dims[: position(axis, len(dims))]
    return [*kept, *[1] * (len(dims) - len(kept))]


def directions(direction: str) -> int:
    """How many passes a recurrent layer makes."""
    return 2 if direction == "bidirectional" else 1


def states(x: NodeValue, direction: str, hidden_size: Number, layout: int = 0) -> Type:
    """A recurrent layer's state after each step."""
    first, second, _ = sizes_of(x, 3)
    if layout:
        return with_dims(x, [first, second, directions(direction), hidden_size])
    return with_dims(x, [first, directions(direction), second, hidden_size])


def last_state(
    x: NodeValue, direction: str, hidden_size: Number, layout: int = 0
) -> Type:
    """A recurrent layer's state after the last step."""
    first, second, _ = sizes_of(x, 3)
    if layout:
        return with_dims(x, [first, directions(direction), hidden_size])
    return with_dims(x, [directions(direction), second, hidden_size])


class Heads(NamedTuple):
    """The dims of a query, key or value, with the heads on an axis of their own."""

    batch: Number
    number: Number
    length: Number
    size: Number


def heads(value: NodeValue, number: Number | None) -> Heads:
    """The dims of an operand of Attention. One of rank 3 has `number` heads."""
    if len(dims_of(value)) != 3:
        return Heads(*sizes_of(value, 4))
    if number is None:
        raise GraphError("operands of rank 3 need the number of heads")
    batch, length, hidden = sizes_of(value)
    return Heads(batch, number, length, hidden // number)


def is_rank_disputed(q: NodeValue, count: int | None) -> bool:
    """For float64, onnxruntime runs onnx's function, to which a head count means rank 3."""
    return count is not None and q.type.rank == 4 and q.elem_kind is ElemKind.FLOAT64


def attended(q: NodeValue, query: Heads, value: Heads) -> Type:
    """The result of Attention."""
    if len(dims_of(q)) == 3:
        return with_dims(q, [query.batch, query.length, query.number * value.size])
    return with_dims(q, query._replace(size=value.size))


def cached(new: Heads, past: NodeValue | None) -> Heads:
    """The dims of the keys or values, with those of earlier steps."""
    if past is None:
        return new
    return new._replace(length=sizes_of(past, 4)[2] + new.length)


def attention_scale(query: Heads) -> float:
    """What Attention multiplies its scores by, unless it is told."""
    if not isinstance(query.size, int):
        raise NotKnown
    return 1 / math.sqrt(query.size)


def frames(
    signal: NodeValue,
    step: NodeValue,
    window: NodeValue | None,
    frame_length: NodeValue | None,
    onesided: int,
) -> Type:
    """The result of STFT."""
    batch, samples = sizes_of(signal)[:2]
    if frame_length is not None:
        length = count_in(frame_length)
    elif window is not None:
        [length] = sizes_of(window, 1)
    else:
        raise NotKnown
    bins = length // 2 + 1 if onesided else length
    return with_dims(signal, [batch, (samples - length) // count_in(step) + 1, bins, 2])
