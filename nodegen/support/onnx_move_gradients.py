"""The derivatives of the scatters and of DepthToSpace."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from nodegen_ops import onnx

from ..graph import GraphError, NodeValue, Operand
from .onnx_gradients import masked
from .onnx_reduction_gradients import Factors
from .onnx_terms import (
    cast_like,
    div,
    equal,
    filled,
    ints,
    positions,
    reshape,
    reshape_exactly,
    reshape_like,
    scattered,
    shape,
    transpose,
)

if TYPE_CHECKING:
    _Scatter: TypeAlias = onnx.ScatterElementsNode | onnx.ScatterNDNode


class _Places:
    """Where in the flattened data each update goes."""

    def __init__(self, node: _Scatter) -> None:
        every = positions(node.data)
        if isinstance(node, onnx.ScatterNDNode):
            self.places = onnx.GatherNDNode(every, node.indices).output
        else:
            self.places = onnx.GatherElementsNode(
                every, node.indices, axis=node.axis
            ).output

    def read(self, x: Operand) -> NodeValue:
        """For each update, the element of `x` at its place."""
        return onnx.GatherNode(reshape(x, [-1]), self.places).output

    def write(self, x: Operand, updates: Operand, reduction: str) -> NodeValue:
        """`x`, with these updates scattered in the place of the node's own."""
        flat, places, new = (reshape(v, [-1]) for v in (x, self.places, updates))
        return reshape_like(scattered(flat, places, new, reduction=reduction), x)


def _overwritten(node: _Scatter, grad: NodeValue) -> tuple[Operand, Operand]:
    """Of several updates to one place, the last stays."""
    places, order = _Places(node), positions(node.updates)
    nobody = onnx.ExpandNode(ints(-1), shape(node.data))
    writers = places.write(nobody, order, "none")
    stays = equal(places.read(writers), order)
    return masked(grad, equal(writers, -1)), masked(places.read(grad), stays)


def _added(node: _Scatter, grad: NodeValue) -> tuple[Operand, Operand]:
    return grad, _Places(node).read(grad)


def _multiplied(node: _Scatter, grad: NodeValue) -> tuple[Operand, Operand]:
    places, factors = _Places(node), Factors(node.updates)
    of_data = places.write(grad, node.updates, "mul")
    whole = places.write(node.data, factors.nonzero, "mul")
    zero_count = places.write(filled(0.0, grad), factors.zeros, "add")
    return of_data, factors.gradient(*map(places.read, (grad, whole, zero_count)))


def _extreme(node: _Scatter, grad: NodeValue) -> tuple[Operand, Operand]:
    """The data and the updates that tie share the gradient."""
    places = _Places(node)
    kept = equal(node.data, node.output)
    won = equal(node.updates, places.read(node.output))
    share = div(grad, places.write(cast_like(kept, grad), cast_like(won, grad), "add"))
    return masked(share, kept), masked(places.read(share), won)


_BY_REDUCTION = {
    "none": _overwritten,
    "add": _added,
    "mul": _multiplied,
    "max": _extreme,
    "min": _extreme,
}


def scatter(node: _Scatter, grad: NodeValue) -> tuple[Operand, Operand]:
    """The gradients of the data and the updates. Raises GraphError for a mean."""
    if node.reduction not in _BY_REDUCTION:
        raise GraphError(f"there is none for the reduction '{node.reduction}'")
    return _BY_REDUCTION[node.reduction](node, grad)


def depth_to_space(node: onnx.DepthToSpaceNode, grad: NodeValue) -> Operand:
    """Not with SpaceToDepth, which has no mode before opset 28."""
    x, block = node.input, [node.blocksize]
    rows, columns = shape(x, 2, 3), shape(x, 3)
    blocks = reshape_exactly(grad, shape(grad, 0, 2), rows, block, columns, block)
    if node.mode == "CRD":
        return reshape_like(transpose(blocks, [0, 1, 3, 5, 2, 4]), x)
    return reshape_like(transpose(blocks, [0, 3, 5, 1, 2, 4]), x)
