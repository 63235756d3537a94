"""Merges nodes that compute the same thing."""

from __future__ import annotations

from collections.abc import Hashable

from ..graph import Function, Module, Node
from ..graph._bodies import nested_functions
from ..graph._equality import node_key
from ..graph._module import function_of
from ..graph._order import execution_order, write_order
from ..graph._writes import WriteOrder
from ._dead_code import must_stay


def is_random(node: Node) -> bool:
    inner = (n for body in nested_functions(node.bodies) for n in body)
    return node.definition.random or any(n.definition.random for n in inner)


def merge_metadata(target: Node, source: Node) -> None:
    """What `target` says stands; `source` fills in the rest."""
    if source._extra and source._extra.metadata:
        target.metadata.update(source.metadata | target.metadata)


def _key(node: Node, writes: WriteOrder) -> Hashable:
    """Equal nodes give equal values only if the same writes came before both."""
    swapped = node.definition.commutative and all(node._inputs)
    dialect = node.definition.dialect
    # A standard operator's types follow from the rest, whether or not they are recorded.
    key = node_key(
        node,
        operands=sorted(node._inputs) if swapped else None,
        with_types=not (dialect and dialect.standard),
    )
    return key, tuple(writes.writes_seen.get(node, ()))


def merge_duplicates(function: Function | Module) -> int:
    """Replaces each node by an earlier equal one in its graph; gives how many went."""
    function = function_of(function)
    writes = write_order(function)
    originals: dict[Hashable, Node] = {}
    count = 0
    for node in execution_order(function):
        if writes.is_ever_written(node._results):
            continue  # two results that are written to later must stay two buffers
        count += sum(map(merge_duplicates, node.bodies))
        if must_stay(node) or is_random(node):
            continue
        original = originals.setdefault(_key(node, writes), node)
        if original is not node:
            for old, new in zip(node._results, original._results, strict=True):
                if old is not None:
                    new._type = (
                        old._type
                        if new._type.dims is None and old._type.dims is not None
                        else new._type
                    )
                    old.type_unsafe_replace_all_uses_with(new)
            merge_metadata(original, node)
            function.erase(node)
            count += 1
    return count
