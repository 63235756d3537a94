"""Computes one ATen node on real tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

import numpy
import torch
from torch.fx.node import Argument, map_aggregate
from torch.utils._pytree import tree_leaves

from ..graph import Node, NodeValue, OpaqueNode
from ..graph._internal import Array, depth_first, views_of
from ._infer._fake import isolated
from ._infer._operands import is_number
from ._schema import is_operator, reads_strides
from ._tensors import to_numpy, to_tensor
from ._write._call import arguments_of, target_of


def _viewers(node: Node) -> list[Node]:
    return [view.node for value in node.results if value for view in views_of(value)]


def _is_layout_read(node: Node) -> bool:
    """A constant would not lie where the node's result does."""
    holders = depth_first([node], _viewers)
    targets = (target_of(user) for holder in holders for user in holder.users)
    return any(is_operator(target) and reads_strides(target) for target in targets)


def _array(result: object) -> Array | None:
    if isinstance(result, bool | int | float):
        return numpy.array(result)
    if not isinstance(result, torch.Tensor) or result.device.type != "cpu":
        return None
    if result.layout is not torch.strided or result.is_quantized:
        return None
    return to_numpy(result)


def results_of(
    node: Node, data: Mapping[NodeValue | None, Array | None]
) -> list[Array | None] | None:
    """None if PyTorch refuses, or if more than the numbers may matter."""
    target = None if isinstance(node, OpaqueNode) else target_of(node)
    if not is_operator(target) or reads_strides(target) or _is_layout_read(node):
        return None
    # A program may rely on such a size being the same symbol as another.
    if any(
        value and not all(type(d) is int for d in value.dims or ())
        for value in node.results
    ):
        return None

    def filled(item: object) -> Argument:
        if not isinstance(item, NodeValue):
            return cast(Argument, item)
        array = data[item]
        assert array is not None
        if array.ndim == 0 and is_number(item):
            return cast(Argument, array.item())
        return to_tensor(array)

    given = cast(Argument, tuple(arguments_of(node, target)))
    args, kwargs = cast(
        tuple[tuple[object, ...], dict[str, object]], map_aggregate(given, filled)
    )
    try:
        with isolated():
            return list(map(_array, tree_leaves(target(*args, **kwargs))))
    except (RuntimeError, IndexError, TypeError, ValueError):
        return None
