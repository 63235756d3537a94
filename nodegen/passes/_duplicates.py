"""Merges nodes that compute the same thing."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache

from .._rewrite import is_random, merge_metadata, must_stay
from ..graph import Function, Module, Node, execution_order
from ..graph._internal import (
    Dialect,
    WriteOrder,
    find_dialects,
    function_of,
    home,
    node_key,
    state,
    substitute,
    write_order,
)


@cache
def _has_strides(dialect: Dialect | None) -> bool:
    """Where there are views, the layout of a value in memory can be seen."""
    if dialect is None:
        return False
    dialects = find_dialects([dialect.package], installed=False)
    return any(other.has_views for other in dialects)


def _may_swap(node: Node) -> bool:
    """A result takes its strides from the first operand that has several dims."""
    if not node.definition.commutative or not all(node.inputs):
        return False
    if not _has_strides(node.definition.dialect):
        return True
    ranks = [value.type.rank for value in filter(None, node.inputs)]
    return sum(rank not in (0, 1) for rank in ranks) < 2


def _key(node: Node, writes: WriteOrder) -> Hashable:
    """Equal nodes give equal values only if the same writes came before both."""
    dialect = node.definition.dialect
    operands = sorted(filter(None, node.inputs)) if _may_swap(node) else None
    types_follow = dialect is not None and dialect.fixes_result_types
    key = node_key(node, operands=operands, with_types=not types_follow)
    return key, frozenset(writes.writes_seen.get(node, ()))


def _merge(original: Node, duplicate: Node) -> None:
    for old, new in zip(duplicate.results, original.results, strict=True):
        if old is None:
            continue
        if new._type.dims is None and old._type.dims is not None:
            state(new, old._type)
        substitute(old, new, adopts=True)
    merge_metadata(original, duplicate)
    home(duplicate).erase(duplicate)


def _merge_within(function: Function) -> int:
    writes = write_order(function)
    originals: dict[Hashable, Node] = {}
    count = 0
    for node in execution_order(function):
        if writes.is_ever_written(node._results):
            continue  # two results that are written to later must stay two buffers
        count += sum(map(_merge_within, node.bodies))
        if must_stay(node):
            continue
        original = originals.setdefault(_key(node, writes), node)
        if original is not node and not is_random(node):
            _merge(original, node)
            count += 1
    return count


def merge_duplicates(function: Function | Module) -> int:
    """Replaces each node by an earlier equal one in its graph; gives how many went."""
    return _merge_within(function_of(function))
