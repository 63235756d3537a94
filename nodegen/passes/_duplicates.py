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
    node_key,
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
    if not node.definition.commutative or not all(node._inputs):
        return False
    if not _has_strides(node.definition.dialect):
        return True
    return sum(value.type.rank not in (0, 1) for value in node._inputs) < 2


def _key(node: Node, writes: WriteOrder) -> Hashable:
    """Equal nodes give equal values only if the same writes came before both."""
    dialect = node.definition.dialect
    # A standard operator's types follow from the rest, whether or not they are recorded.
    key = node_key(
        node,
        operands=sorted(node._inputs) if _may_swap(node) else None,
        with_types=not (dialect and dialect.standard),
    )
    return key, frozenset(writes.writes_seen.get(node, ()))


def _merge(original: Node, duplicate: Node) -> None:
    for old, new in zip(duplicate._results, original._results, strict=True):
        if old is None:
            continue
        if new._type.dims is None and old._type.dims is not None:
            new._type = old._type
        old.type_unsafe_replace_all_uses_with(new)
    merge_metadata(original, duplicate)
    duplicate._function.erase(duplicate)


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
