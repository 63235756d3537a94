"""The provider of the `aten` dialect, with the types of PyTorch's control flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from nodegen.fx.provider import FakeTensorProvider, Holder
from nodegen.graph import (
    Function,
    GraphError,
    Node,
    NodeValue,
    OpaqueNode,
    TensorType,
    Type,
)
from nodegen.graph.dims import is_same_dim
from nodegen.graph.helpers import tensor, unknown
from nodegen.graph.queries import types_agree

_Args = Sequence[object]


def _types(items: object) -> list[Type]:
    """The types of a list of operands, or of a body's outputs."""
    if isinstance(items, Function):
        return [output.type for output in items.outputs]
    if not isinstance(items, list | tuple):
        return []
    return [item.type if isinstance(item, NodeValue) else unknown() for item in items]


def _either(a: Type, b: Type) -> Type:
    """What is true of a value that has one type or the other."""
    kind = a.elem_kind if a.elem_kind == b.elem_kind else None
    if a.dims is None or a.rank != b.rank:
        return tensor(kind)
    pairs = zip(a.dims, b.dims, strict=True)
    return TensorType(kind, [x if is_same_dim(x, y) else None for x, y in pairs])


def _merged(first: object, second: object) -> list[Type]:
    return list(map(_either, _types(first), _types(second)))


def _loop_results(args: _Args) -> list[Type]:
    """PyTorch requires what a loop carries to keep its type."""
    for first, then in zip(_types(args[2]), _types(args[1]), strict=False):
        if not types_agree(first, then):
            raise GraphError(f"it carries a {first}, but its body gives a {then}")
    return _merged(args[2], args[1])


def _row(type: Type) -> Type:
    return tensor(type.elem_kind, type.dims and type.dims[1:])


def _map_parameters(args: _Args) -> list[Type]:
    return [*map(_row, _types(args[1])), *_types(args[2])]


def _map_results(args: _Args) -> list[Type]:
    count = (_types(args[1])[0].dims or [None])[0]
    return [
        tensor(row.elem_kind, None if row.dims is None else [count, *row.dims])
        for row in _types(args[0])
    ]


def _wrapper(position: int) -> Holder:
    """The types of an operator that calls the body at `position` on the arguments after it."""
    return Holder(
        lambda args: _types(args[position + 1 :]), lambda args: _types(args[position])
    )


_HOLDERS = {
    "cond": Holder(lambda args: _types(args[3]), lambda args: _merged(*args[1:3])),
    "while_loop": Holder(lambda args: _types(args[2]) + _types(args[3]), _loop_results),
    "map_impl": Holder(_map_parameters, _map_results),
    "wrap_with_set_grad_enabled": _wrapper(1),
    "wrap_with_autocast": _wrapper(4),
}
_RUN_ONCE = ("cond", "wrap_with_set_grad_enabled", "wrap_with_autocast")


class AtenProvider(FakeTensorProvider):
    """Asks PyTorch's fake tensors about one node at a time."""

    holders: ClassVar = {("higher_order", op): held for op, held in _HOLDERS.items()}

    def runs_once(self, node: Node) -> bool:
        """Whether no body of the node runs twice in one run of the node."""
        return isinstance(node, OpaqueNode) and node.op in _RUN_ONCE
