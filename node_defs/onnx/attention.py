"""Attention and rotary embeddings."""

from __future__ import annotations

import math
from typing import NamedTuple

from nodegen.graph import ElemKind, GraphError, NodeValue, Type
from nodegen.graph.dims import NotKnown
from nodegen.graph.helpers import with_dims

from .operands import FLOATS, Number, dims_of, number, sizes_of

# 16 bits still hold it with all their digits.
_LEAST_SCALE = 1e-3


# Types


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


def attention_type(q: NodeValue, query: Heads, value: Heads) -> Type:
    """The result of Attention."""
    if len(dims_of(q)) == 3:
        return with_dims(q, [query.batch, query.length, query.number * value.size])
    return with_dims(q, query._replace(size=value.size))


def with_past(new: Heads, past: NodeValue | None) -> Heads:
    """The dims of the keys or values, with those of earlier steps."""
    if past is None:
        return new
    return new._replace(length=sizes_of(past, 4)[2] + new.length)


def default_scale(query: Heads) -> float:
    """What Attention multiplies its scores by, unless it is told."""
    if not isinstance(query.size, int):
        raise NotKnown
    return 1 / math.sqrt(query.size)


def rotary_type(x: NodeValue, num_heads: int | None) -> Type:
    """The result of RotaryEmbedding."""
    heads(x, num_heads)
    return x.type


# Rules


def joined_scale(a: NodeValue, b: NodeValue) -> float | None:
    """The product of two scalar constants, if it is 1 over the root of a head's size."""
    first, second = number(a), number(b)
    if first is None or second is None or a.dims != () or b.dims != ():
        return None
    is_usual = 0 < first <= 1 and 0 < second <= 1 and first * second >= 1 / 32
    return first * second if is_usual else None


def inverse_of(value: NodeValue) -> float | None:
    """The inverse of a scalar float constant, if that is at most 1 and far from 0."""
    held = number(value) if value.dims == () and value.elem_kind in FLOATS else None
    return 1 / held if held is not None and 1 <= held <= 1 / _LEAST_SCALE else None
