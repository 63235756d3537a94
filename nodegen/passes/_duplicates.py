"""Merges nodes that compute the same thing, and values that hold the same sizes."""

from __future__ import annotations

from collections.abc import Hashable

from .._rewrite import (
    erase_unused,
    is_random,
    merge_metadata,
    must_stay,
    outer_writes,
)
from ..graph import Function, Module, Node, NodeValue, SaveNode, execution_order
from ..graph._internal import (
    Regions,
    WriteOrder,
    function_of,
    node_key,
    substitute,
    write_order,
)
from ..graph.helpers import shape_value
from ..graph.queries import home
from ._constants import has_strides, is_saved, rename_merged
from ._fold import is_number, is_pure


def _merge_within(function: Function, memory: Regions) -> int:
    duplicates, count = Duplicates(function, memory), 0
    for node in execution_order(function):
        if not duplicates.is_written(node):
            for body in node.bodies:
                count += _merge_within(body, memory)
            count += duplicates.merge(node)
    return count


def merge_duplicates(function: Function | Module) -> int:
    """Replaces each node that equals an earlier one in its graph, and returns how many."""
    function = function_of(function)
    return _merge_within(function, outer_writes(function))


def _may_swap(node: Node) -> bool:
    """Whether the operands' order is of no account, even to the result's strides."""
    if not node.definition.commutative or not all(node.inputs):
        return False
    if not has_strides(node.definition.dialect):
        return True
    ranks = [value.type.rank for value in filter(None, node.inputs)]
    return sum(rank not in (0, 1) for rank in ranks) < 2


def _duplicate_key(node: Node, writes: WriteOrder) -> Hashable:
    """Returns a key that is equal for equal nodes which come after the same writes."""
    dialect = node.definition.dialect
    operands = sorted(filter(None, node.inputs)) if _may_swap(node) else None
    types_follow = dialect is not None and dialect.fixes_result_types
    key = node_key(node, operands=operands, with_types=not types_follow)
    return key, frozenset(writes.writes_seen.get(node, ()))


def _merge(original: Node, duplicate: Node) -> None:
    for old, new in zip(duplicate.results, original.results, strict=True):
        if old is not None:
            substitute(old, new, adopts=True, same_data=True)
    merge_metadata(original, duplicate)
    home(duplicate).erase(duplicate)
    if original.definition.role == "constant" and not _is_output(original):
        rename_merged(original.results[0])


def _is_output(node: Node) -> bool:
    return any(isinstance(user, SaveNode) for user in node.users)


class Duplicates:
    """Merges the nodes of one function, which it is given in the order of execution.

    A function and its bodies share `memory`, and the outer ones come first.
    With `keeps_outputs`, two outputs stay apart: a file has a node for each anyway.
    """

    def __init__(
        self, function: Function, memory: Regions, keeps_outputs: bool = False
    ) -> None:
        self._writes = write_order(function, memory)
        self._keeps_outputs = keeps_outputs
        self._originals: dict[Hashable, Node] = {}
        # By class and operands. Such a node needs no key until it gets a rival.
        self._alone: dict[Hashable, Node | None] = {}

    def _has_rival(self, node: Node) -> bool:
        """Whether an earlier node has the same class and operands."""
        cls: type = type(node)
        coarse_key = cls, frozenset(node._inputs)
        first = self._alone.setdefault(coarse_key, node)
        if first is node:
            return False
        if first is not None and first._function is not None:
            self._originals[_duplicate_key(first, self._writes)] = first
        self._alone[coarse_key] = None
        return True

    def is_written(self, node: Node) -> bool:
        """Whether something writes to a result, which must then stay a buffer of its own."""
        return self._writes.is_ever_written(node._results)

    def merge(self, node: Node) -> bool:
        """Replaces the node by an earlier, equal one. Returns whether there was one."""
        if self.is_written(node) or not self._has_rival(node) or must_stay(node):
            return False
        key = _duplicate_key(node, self._writes)
        original = self._originals.setdefault(key, node)
        if original._function is None:
            original = self._originals[key] = node
        if original is node or is_random(node):
            return False
        if self._keeps_outputs and _is_output(node) and _is_output(original):
            return False
        _merge(original, node)
        return True


def _sizes_key(value: NodeValue) -> Hashable | None:
    content = shape_value(value)
    if not content or None in content or value.elem_kind is None:
        return None
    return value.type, content, is_number(value)


class SameSizes:
    """Merges values that hold the same sizes, such as each layer's query for `batch`.

    It is given the nodes of one function, in the order of execution.
    """

    def __init__(self) -> None:
        self._originals: dict[Hashable, NodeValue] = {}

    def _original(self, value: NodeValue) -> NodeValue:
        key = _sizes_key(value)
        if key is None or not is_pure(value.node):
            return value
        if self._originals.setdefault(key, value).node._function is None:
            self._originals[key] = value
        return self._originals[key]

    def merge(self, node: Node) -> bool:
        """Replaces results by earlier values with the same sizes. Returns whether it did."""
        has_merged = False
        for value in filter(None, node._results):
            original = self._original(value)
            if original is not value and value._uses and not is_saved(value):
                substitute(value, original, same_data=True)
                has_merged = True
        if has_merged:
            erase_unused([node])
        return has_merged
