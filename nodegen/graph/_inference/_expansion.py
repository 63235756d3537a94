"""The types that a node's expansion gives."""

from __future__ import annotations

from .._ir._inlined import noting_inlined
from .._ir._module import Module
from .._ir._node import Node
from .._ir._value import NodeValue
from .._typesystem._types import Type
from ._stand_ins import as_it_is

# The kinds whose expansions are being asked. One that contains its own kind ends there.
_asked: set[type[Node]] = set()


def _types_in(built: object) -> list[Type | None]:
    if isinstance(built, NodeValue):
        return [built.type]
    if isinstance(built, Node):
        return _types_in(built._results)
    if isinstance(built, list | tuple):
        return [type for item in built for type in _types_in(item)]
    return [None]


def expansion_types(node: Node, module: Module | None) -> list[Type | None]:
    """One for each result. There are none if the expansion cannot be built."""
    dialect, kind = node.definition.dialect, type(node)
    if dialect is None or kind in _asked:
        return []
    twin = as_it_is(node, module)
    twin._derived = node._derived
    _asked.add(kind)
    try:
        with noting_inlined():
            built = dialect.expansions[node.kind](twin)
        return _types_in(built)
    except Exception:
        # `lower` says what is wrong with it.
        return []
    finally:
        _asked.remove(kind)
