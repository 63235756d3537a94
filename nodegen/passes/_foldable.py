"""Which nodes a constant may stand for, even if their values are known."""

from __future__ import annotations

from collections.abc import Iterable

from .._rewrite import is_random, is_used, must_stay
from ..graph import ElemKind, Node, NodeValue
from ..graph._internal import dtype_of, home, is_written, provider_for, unknown_meaning


def _is_narrow(value: NodeValue) -> bool:
    kind = value.elem_kind
    if kind in (None, ElemKind.BOOL):
        return False
    return value.scale is not None or dtype_of(kind).itemsize == 1


def _is_several(value: NodeValue) -> bool:
    return value.dims is None or any(dim != 1 for dim in value.dims)


def dequantises(node: Node) -> bool:
    """Whether it widens a tensor of 8 bits or fewer, or one with a scale."""
    if not any(_is_narrow(v) and _is_several(v) for v in node._inputs if v):
        return False
    results = filter(None, node._results)
    return not all(_is_narrow(v) or v.elem_kind is ElemKind.BOOL for v in results)


def any_written(values: Iterable[NodeValue | None]) -> bool:
    """Whether a node writes to one of them, or to a view of it."""
    return any(is_written(value) for value in values if value is not None)


def is_pure(node: Node) -> bool:
    """Whether its results matter, and follow from its inputs and its definition alone."""
    if not is_used(node) or must_stay(node):
        return False
    if node._extra is not None and (node.predicate or unknown_meaning(node)):
        return False
    return not (node.bodies or is_random(node))


def is_number(value: NodeValue) -> bool:
    """Whether its format holds it as a Python number, and not as a tensor."""
    ask = getattr(provider_for(value.node, home(value.node).module), "is_number", None)
    return ask is not None and bool(ask(value))


def can_be_stored(node: Node) -> bool:
    """Whether its format can hold constants for its results, where the node is."""
    function = home(node)
    if function.owner is None:
        return True
    if not getattr(provider_for(node, function.module), "has_closed_bodies", False):
        return True
    return all(map(is_number, filter(None, node._results)))
