"""The types and expansions of attention and rotary embeddings.

Heads are laid out as [batch, head, position, feature], unless a docstring says otherwise.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from nodegen.graph import ElemKind, GraphError, Node, NodeValue, Operand, Type
from nodegen.graph.dims import NotKnown, maximum
from nodegen.graph.helpers import literal, with_dims
from nodegen_ops import onnx
from nodegen_ops.onnx.helpers.operands import Number, count_of, dims_of, sizes_of
from nodegen_ops.onnx.helpers.terms import (
    Term,
    add,
    equal,
    ints,
    mul,
    reshape,
    sub,
    transpose,
    where,
)

from .terms import cast, count_to, narrowed, part, plus, refuse, size, softmax, widened

if TYPE_CHECKING:
    from .. import (
        AttentionNode,
        GroupQueryAttentionNode,
        MultiHeadAttentionNode,
        RotaryEmbeddingNode,
    )

_MASK_FILTER_VALUE = -10000.0
_LEAST_FLOAT32 = -3.4028234663852886e38
_SWAP_HEADS = (0, 2, 1, 3)


# Types


def packed_present(
    like: NodeValue, x: NodeValue, past: NodeValue | None, heads: int, hidden: Number
) -> Type:
    """The keys and values that Attention hands on, stacked."""
    batch, length, _ = sizes_of(x, 3)
    if past is not None:
        length = sizes_of(past, 5)[3] + length
    return with_dims(like, [2, batch, heads, length, hidden // heads])


def multi_head_output(query: NodeValue, value: NodeValue | None) -> Type:
    """The result of MultiHeadAttention."""
    batch, length, *rest = sizes_of(query)
    if value is not None:
        rest = sizes_of(value)
        rest = [rest[1], rest[3]] if len(rest) == 4 else rest[2:]
    hidden = rest[0] if len(rest) == 1 else rest[0] * rest[-1]
    return with_dims(query, [batch, length, hidden])


def multi_head_present(
    new: NodeValue | None, past: NodeValue | None, heads: int
) -> Type:
    """The keys or values that MultiHeadAttention hands on."""
    if new is None or len(dims_of(new)) != 3:
        raise NotKnown
    batch, length, hidden = sizes_of(new)
    if past is not None:
        length = sizes_of(past, 4)[2] + length
    return with_dims(new, [batch, heads, length, hidden // heads])


def group_head_size(node: GroupQueryAttentionNode) -> Number:
    """The features of one head. Without a key, the query holds the keys and values too."""
    count = node.num_heads + (0 if node.key else 2 * node.kv_num_heads)
    return sizes_of(node.query, 3)[2] // count


def group_present(node: GroupQueryAttentionNode, past: NodeValue | None) -> Type:
    """The keys or values that GroupQueryAttention hands on. The past may be a larger buffer."""
    length = count_of(node.total_sequence_length)
    if past is not None:
        length = maximum(sizes_of(past, 4)[2], length)
    batch = sizes_of(node.query, 3)[0]
    dims = [batch, node.kv_num_heads, length, group_head_size(node)]
    return with_dims(past or node.query, dims)


# Parts of expansions


def _fixed(dim: object) -> int:
    if not isinstance(dim, int):
        raise GraphError("the size of a head is not known")
    return dim


def _width(x: NodeValue) -> int:
    return _fixed(dims_of(x)[-1])


def _split_heads(x: Operand, count: int, features: int) -> NodeValue:
    """The heads of [batch, position, hidden]."""
    return transpose(reshape(x, [0, 0, count, features]), _SWAP_HEADS)


def _join_heads(x: Operand, hidden: int) -> NodeValue:
    return reshape(transpose(x, _SWAP_HEADS), [0, 0, hidden])


def _after(past: Operand | None, new: NodeValue) -> NodeValue:
    if past is None:
        return new
    return onnx.ConcatNode([past, new], axis=2).concat_result


def _gather(x: Operand, indices: Term, axis: int) -> NodeValue:
    return onnx.GatherNode(x, ints(indices), axis=axis).output


def _scores(
    q: NodeValue, k: NodeValue, features: int, scale: float | None
) -> NodeValue:
    product = onnx.MatMulNode(widened(q), transpose(widened(k), (0, 1, 3, 2)))
    return mul(product, scale or 1 / math.sqrt(features))


def _weighted(node: Node, scores: NodeValue, v: NodeValue) -> NodeValue:
    return onnx.MatMulNode(narrowed(softmax(node, scores), v), v).y


def _is_visible(mask: NodeValue, q: NodeValue, k: NodeValue) -> Operand:
    """Which keys a padding mask lets through. It holds flags, or each sequence's length."""
    dims, batch = dims_of(mask), q.dims[0] if q.dims else None
    if len(dims) == 1 and (dims[0] == batch or None in (dims[0], batch)):
        lengths = reshape(cast(mask, ElemKind.INT64), reshape(size(q, 0), [1]), [1] * 3)
        return onnx.LessNode(count_to(size(k, 2)), lengths)
    if len(dims) not in (2, 3):
        raise GraphError(f"it does not model a mask of the type {mask.type}")
    flags = reshape(mask, [0, 1, 1, -1]) if len(dims) == 2 else _per_head(mask)
    return onnx.GreaterNode(flags, literal(0))


def _per_head(x: NodeValue) -> NodeValue:
    """Gives [batch, row, column] an axis of one head."""
    return transpose(reshape(x, [0, 0, 0, 1]), (0, 3, 1, 2))


def _attend(
    node: AttentionNode | MultiHeadAttentionNode,
    heads: tuple[NodeValue, NodeValue, NodeValue],
    features: int,
    mask: NodeValue | None,
    past: Operand | None,
) -> NodeValue:
    """The heads of the result. `heads` are the queries, and all the keys and values."""
    q, k, v = heads
    scores, bias = _scores(q, k, features, node.scale), None
    zero = literal(0.0, scores)
    if mask is not None:
        hidden = node.mask_filter_value
        hidden = _MASK_FILTER_VALUE if hidden is None else hidden
        bias = where(_is_visible(mask, q, k), zero, literal(hidden, scores))
    if node.unidirectional:
        rows = reshape(count_to(size(q, 2)), [-1, 1])
        last_seen = add(rows, size(past, 2)) if past else rows
        # The last query sees every key, even if there are more keys than queries.
        last_seen = where(equal(add(rows, 1), size(q, 2)), size(k, 2), last_seen)
        is_later = onnx.GreaterNode(count_to(size(k, 2)), last_seen)
        bias = where(is_later, literal(_LEAST_FLOAT32, scores), bias or zero)
    given = node.attention_bias and widened(node.attention_bias)
    return _weighted(node, plus(scores, given, bias), v)


def _rotated(
    x: NodeValue,
    features: int,
    node: RotaryEmbeddingNode | GroupQueryAttentionNode,
    positions: NodeValue,
    interleaved: int | None,
) -> NodeValue:
    """Rotates pairs of the first features. `positions` broadcast to all axes but the last."""
    if node.cos_cache is None or node.sin_cache is None:
        raise GraphError("it has no cos_cache or no sin_cache")
    half = _width(node.cos_cache)
    places = range(2 * half)
    pairs = [i // 2 if interleaved else i % half for i in places]
    partners = [i ^ 1 if interleaved else (i + half) % (2 * half) for i in places]
    signs = [-1.0 if partners[i] > i else 1.0 for i in places]
    cos = _gather(_gather(node.cos_cache, positions, 0), pairs, -1)
    sin = _gather(_gather(node.sin_cache, positions, 0), pairs, -1)
    turned = mul(_gather(x, partners, -1), mul(sin, literal(signs)))
    if 2 * half == features:
        return add(mul(x, cos), turned)
    first = add(mul(part(x, 0, 2 * half), cos), turned)
    return onnx.ConcatNode([first, part(x, 2 * half)], axis=-1).concat_result


def _cached(
    past: NodeValue | None, new: NodeValue, start: NodeValue, columns: NodeValue
) -> NodeValue:
    """A buffer with the past up to each sequence's `start`, then what is new, then zeros."""
    # The row that is appended here is the one of zeros.
    source = onnx.PadNode(_after(past, new), ints([0, 0, 0, 0, 0, 0, 1, 0]))
    last = sub(size(source, 2), 1)
    rows = reshape(columns, [-1, 1])
    shifted = add(sub(rows, start), sub(last, size(new, 2)))
    shifted = where(onnx.LessNode(shifted, last), shifted, last)
    rows = where(onnx.LessNode(rows, start), rows, shifted)
    dims = mul(onnx.ShapeNode(new), [1, 1, 0, 1])
    indices = onnx.ExpandNode(rows, add(dims, [0, 0, 1, 0]))
    return onnx.GatherElementsNode(source, indices, axis=2).output


# Expansions


def expand_attention(node: AttentionNode) -> list[Operand]:
    """Attention, which also projects its input."""
    refuse(
        do_rotary=node.do_rotary,
        past_present_share_buffer=node.past_present_share_buffer,
    )
    count, start = node.num_heads, 0
    widths = node.qkv_hidden_sizes or [_width(node.weights) // 3] * 3
    projected = plus(onnx.MatMulNode(node.input, node.weights), node.bias)
    heads = []
    for width in widths:
        columns = part(projected, start, start + width)
        heads.append(_split_heads(columns, count, width // count))
        start += width
    q, k, v = heads
    past_key = None
    if node.past is not None:
        past_key = _gather(node.past, 0, 0)
        k, v = _after(past_key, k), _after(_gather(node.past, 1, 0), v)
    output = _attend(node, (q, k, v), widths[0] // count, node.mask_index, past_key)
    results: list[Operand] = [_join_heads(output, widths[2])]
    if node.present is not None:
        rows = [transpose(reshape(x, [0, 0, 0, 0, 1]), (4, 0, 1, 2, 3)) for x in (k, v)]
        results.append(onnx.ConcatNode(rows, axis=0))
    return results


def expand_multi_head(node: MultiHeadAttentionNode) -> list[NodeValue]:
    """MultiHeadAttention, whose keys and values may have their heads split already."""
    key, value, count = node.key, node.value, node.num_heads
    if key is None or value is None:
        raise GraphError("it does not model packed queries, keys or values")
    is_split = len(dims_of(key)) == 4
    refuse(
        past_sequence_length=node.past_sequence_length,
        cache_indirection=node.cache_indirection,
        past_key=is_split and node.past_key,
        present_key=is_split and (node.present_key or node.present_value),
    )
    hidden = _width(node.query)
    value_hidden = _width(value) * (count if is_split else 1)

    def heads(x: NodeValue, start: int, width: int) -> NodeValue:
        bias = node.bias and part(node.bias, start, start + width)
        return _split_heads(plus(x, bias), count, width // count)

    q, k, v = heads(node.query, 0, hidden), key, value
    if not is_split:
        k = _after(node.past_key, heads(key, hidden, hidden))
        v = _after(node.past_value, heads(value, 2 * hidden, value_hidden))
    mask = node.key_padding_mask
    output = _attend(node, (q, k, v), hidden // count, mask, node.past_key)
    return [_join_heads(output, value_hidden), k, v]


def expand_group_query(node: GroupQueryAttentionNode) -> list[NodeValue]:
    """GroupQueryAttention, in which each sequence has a past of its own length."""
    refuse(
        causal=node.causal == 0,
        local_window_size=node.local_window_size not in (None, -1),
        sliding_window_cache=node.sliding_window_cache,
        smooth_softmax=node.smooth_softmax == 1,
        head_sink=node.head_sink,
        position_ids=node.position_ids,
        qk_output=node.qk_output,
    )
    count, groups = node.num_heads, node.kv_num_heads
    features = _fixed(group_head_size(node))
    hidden, shared = count * features, groups * features
    q, k, v = node.query, node.key, node.value
    if k is None or v is None:
        k, v = part(q, hidden, hidden + shared), part(q, hidden + shared)
        q = part(q, 0, hidden)
    q = _split_heads(q, count, features)
    k, v = (_split_heads(x, groups, features) for x in (k, v))

    length = size(q, 2)
    total = reshape(cast(node.total_sequence_length, ElemKind.INT64), [])
    ends = reshape(add(cast(node.seqlens_k, ElemKind.INT64), 1), [-1, 1, 1, 1])
    # A first prompt may be padded, and has no past.
    start = where(equal(length, total), ints(0), sub(ends, length))
    rows = add(start, reshape(count_to(length), [-1, 1]))
    if node.do_rotary:
        positions = reshape(rows, [0, 0, 0])
        q, k = (
            _rotated(x, features, node, positions, node.rotary_interleaved)
            for x in (q, k)
        )

    room = total
    if node.past_key is not None:
        held = size(node.past_key, 2)
        room = where(onnx.LessNode(total, held), held, total)
    columns = count_to(room)
    keys = _cached(node.past_key, k, start, columns)
    values = _cached(node.past_value, v, start, columns)
    owners = [head // (count // groups) for head in range(count)]
    k, v = (_gather(_gather(x, count_to(total), 2), owners, 1) for x in (keys, values))

    scores = _scores(q, k, features, node.scale)
    if node.softcap:
        scores = mul(onnx.TanhNode(mul(scores, 1 / node.softcap)), node.softcap)
    limits = where(onnx.LessNode(rows, ends), add(rows, 1), ends)
    is_seen = onnx.LessNode(count_to(total), limits)
    scores = plus(scores, node.attention_bias and widened(node.attention_bias))
    output = _weighted(node, where(is_seen, scores, literal(-math.inf, scores)), v)
    return [_join_heads(output, hidden), keys, values]


def expand_rotary(node: RotaryEmbeddingNode) -> NodeValue:
    """RotaryEmbedding, for an input whose heads are split or not."""
    refuse(
        is_packed_batching=node.is_packed_batching, scale=node.scale not in (None, 1)
    )
    x, positions, hidden = node.input, node.position_ids, _width(node.input)
    is_split = len(dims_of(x)) == 4
    features = hidden
    if not is_split:
        count = node.num_heads or hidden // (2 * _width(node.cos_cache))
        features = hidden // count
        x = _split_heads(x, count, features)
    if len(dims_of(positions)) == 2:
        positions = transpose(reshape(positions, [0, 0, 1]), (0, 2, 1))
    else:
        positions = add(positions, count_to(size(x, 2)))  # it is the first one
    rotated = _rotated(x, features, node, positions, node.interleaved)
    return rotated if is_split else _join_heads(rotated, hidden)
