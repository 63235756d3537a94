"""The nodes that read or write elements by their indices: gathers, scatters and TopK."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import Dim, NotKnown
from nodegen.graph.helpers import with_dims
from nodegen_ops import onnx

from .cast import INT64
from .operands import (
    Number,
    as_ints,
    check_rank,
    count_of,
    dims_of,
    fixed_dims,
    integers_of,
    normalize_axis,
    sizes_of,
    take_along,
    unify,
)
from .opsets import (
    Rules,
    count_axes_from_front,
    for_each,
    from_front,
    rename_to,
    without_case,
)
from .reduce import Factors
from .terms import (
    cast_like,
    concat_ints,
    div,
    equal,
    expand_like,
    filled,
    ints,
    masked,
    positions,
    product,
    reshape,
    reshape_exactly,
    reshape_like,
    scatter,
    shape,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

    _Scatter: TypeAlias = onnx.ScatterElementsNode | onnx.ScatterNDNode

# Types


def gather_type(data: NodeValue, indices: NodeValue, axis: int) -> Type:
    """The result of Gather."""
    dims = dims_of(data)
    axis = normalize_axis(axis, len(dims))
    return with_dims(data, dims[:axis] + dims_of(indices) + dims[axis + 1 :])


def gather_content(data: NodeValue, indices: NodeValue, axis: int) -> list[Dim] | None:
    """The elements after Gather."""
    size, chosen = fixed_dims(data)[axis], as_ints(integers_of(indices))
    if chosen is None or not all(-size <= index < size for index in chosen):
        return None
    return take_along(data, axis, [index % size for index in chosen])


def gather_nd_type(data: NodeValue, indices: NodeValue, batch_dims: int) -> Type:
    """The result of GatherND."""
    dims, outer = dims_of(data), dims_of(indices)
    if not dims or not outer:
        raise GraphError("the data and the indices must each have an axis")
    if not isinstance(outer[-1], int):
        raise NotKnown
    if not 0 <= batch_dims < len(outer) or batch_dims + outer[-1] > len(dims):
        raise GraphError(f"cannot index {data.type} with {indices.type}")
    return with_dims(data, outer[:-1] + dims[batch_dims + outer[-1] :])


def top_k_type(x: NodeValue, axis: int, k: NodeValue | Number) -> Type:
    """The values that TopK gives."""
    if isinstance(k, NodeValue):
        check_rank(k, 1, 1)
        k = count_of(k)
    sizes = sizes_of(x)
    axis = normalize_axis(axis, len(sizes))
    size = sizes[axis]
    if isinstance(size, int) and isinstance(k, int) and k > size:
        raise GraphError(f"cannot take {k} of {size} elements")
    sizes[axis] = k
    return with_dims(x, sizes)


def one_hot_type(
    indices: NodeValue, depth: NodeValue, values: NodeValue, axis: int
) -> Type:
    """The result of OneHot."""
    unify(sizes_of(values, 1)[0], 2)
    sizes = sizes_of(indices)
    sizes.insert(normalize_axis(axis, len(sizes) + 1), count_of(depth))
    return with_dims(values, sizes)


# Derivatives


def gather_grad(node: onnx.GatherNode, grad: NodeValue) -> Operand:
    """Works on three axes: those before the gathered one, that one, and those after."""
    data, axis = node.data, node.axis
    before = product(shape(data, 0, axis))
    after = ints([1])
    if axis != -1:
        after = product(shape(data, axis + 1))
    count = product(shape(node.indices))
    rows = reshape_exactly(grad, before, count, after)
    length = onnx.GatherNode(shape(data), ints([axis]))
    zeros = filled(0.0, grad, concat_ints(before, length, after))
    places = expand_like(reshape(node.indices, [1, -1, 1]), rows)
    return reshape_like(scatter(zeros, places, rows, axis=1), data)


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
        return reshape_like(scatter(flat, places, new, reduction=reduction), x)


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


def scatter_grads(node: _Scatter, grad: NodeValue) -> tuple[Operand, Operand]:
    """The gradients of the data and the updates. Raises GraphError for a mean."""
    if node.reduction not in _BY_REDUCTION:
        raise GraphError(f"there is none for the reduction '{node.reduction}'")
    return _BY_REDUCTION[node.reduction](node, grad)


# Opset changes


def _upgrade_top_k_10(site: Site) -> None:
    """`k` is an input now."""
    site.set_input(1, site.constant([site.get("k").i]))
    site.drop("k")


def _downgrade_top_k_10(site: Site) -> None:
    """`k` was an attribute."""
    site.set("k", site.take_input(1).item())


def _downgrade_one_hot_11(site: Site) -> None:
    """Neither indices nor the axis could count from the back."""
    indices = site.known(0)
    if indices is None or (indices < 0).any():
        raise GraphError("its indices may be negative, which opset 10 does not wrap")
    if site.integer("axis", -1) < -1:
        site.set("axis", from_front(site, [site.get("axis").i], added=1)[0])


def _downgrade_scatter_elements_11(site: Site) -> None:
    """The operator had another name."""
    site.node.op_type = "Scatter"
    count_axes_from_front(site)


def _downgrade_indices_29(site: Site) -> None:
    """The indices were int64, and there was no mean."""
    without_case("reduction", "mean")(site)
    if site.dtype(site.input(1)) != "int64":
        site.set_input(1, site.before("Cast", [site.input(1)], to=INT64))


UPGRADES: Rules = {
    ("Scatter", 11): rename_to("ScatterElements"),
    ("TopK", 10): _upgrade_top_k_10,
}
DOWNGRADES: Rules = {
    **for_each(("Compress", "Gather", "TopK"), 11, count_axes_from_front),
    **for_each(("GatherND", "ScatterND"), 29, _downgrade_indices_29),
    ("OneHot", 11): _downgrade_one_hot_11,
    ("ScatterElements", 11): _downgrade_scatter_elements_11,
    ("ScatterElements", 18): without_case("reduction", "max", "min"),
    ("ScatterElements", 29): without_case("reduction", "mean"),
    ("ScatterND", 18): without_case("reduction", "max", "min"),
    ("TopK", 10): _downgrade_top_k_10,
}
