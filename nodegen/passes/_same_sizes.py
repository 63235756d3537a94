"""Merges values that hold the same sizes, however each was computed."""

from __future__ import annotations

from collections.abc import Hashable

from .._rewrite import erase_unused
from ..graph import Node, NodeValue
from ..graph._internal import substitute
from ..graph.helpers import shape_value
from ._constants import is_saved
from ._foldable import is_number, is_pure


def _key(value: NodeValue) -> Hashable | None:
    content = shape_value(value)
    if not content or None in content or value.elem_kind is None:
        return None
    return value.type, content, is_number(value)


class SameSizes:
    """Each layer of a model asks its own input for `batch`, and only the first need.

    It is given the nodes of one function, in the order of execution.
    """

    def __init__(self) -> None:
        self._originals: dict[Hashable, NodeValue] = {}

    def _original(self, value: NodeValue) -> NodeValue:
        key = _key(value)
        if key is None or not is_pure(value.node):
            return value
        if self._originals.setdefault(key, value).node._function is None:
            self._originals[key] = value
        return self._originals[key]

    def merge(self, node: Node) -> bool:
        """Whether an earlier value has taken the place of one of its results."""
        has_merged = False
        for value in filter(None, node._results):
            original = self._original(value)
            if original is not value and value._uses and not is_saved(value):
                substitute(value, original)
                has_merged = True
        if has_merged:
            erase_unused([node])
        return has_merged
