"""The nodes that read a shape, or give the same elements another one.

In the shape of a Reshape, 0 copies a dim and -1 takes the rest. A computed entry may be
0 for an empty input, and then it too copies a dim.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import (
    Dim,
    NotKnown,
    Symbol,
    is_at_least,
    is_same_dim,
    is_zero_with,
    minimum,
    require_positive,
)
from nodegen.graph.helpers import shape_value, with_dims
from nodegen_ops import onnx

from .operands import (
    IntList,
    Number,
    as_ints,
    broadcast_indices,
    check_rank,
    content_of,
    dims_of,
    exact_div,
    fixed_dims,
    integers,
    integers_of,
    is_nonnegative,
    known_axes,
    normalize_axes,
    normalize_axis,
    product_of,
    sizes_of,
    strides_of,
)
from .opsets import (
    Rules,
    count_axes_from_front,
    for_each,
    from_front,
    inputs_to_ints,
    ints_to_inputs,
)
from .slicing import Cuts
from .terms import reshape_exactly, reshape_like, shape, transpose

if TYPE_CHECKING:
    from nodegen.onnx import Site

# The type of Reshape


def _is_same(a: Number, b: Number) -> bool:
    if isinstance(a, Symbol) and isinstance(b, Symbol):
        return a is b or (a.name is not None and a.name == b.name)
    return isinstance(a, int) and isinstance(b, int) and a == b


def _left_over(sizes: Sequence[Number], taken: Sequence[Number]) -> Number:
    """The dim that gives `taken` as many elements as `sizes` has."""
    top, bottom = list(sizes), []
    for size in taken:
        if isinstance(size, int) and size == 0:
            return Symbol()
        # Cancelling first spares names that have no part in arithmetic.
        twins = [i for i, other in enumerate(top) if _is_same(size, other)]
        if twins:
            del top[twins[0]]
        else:
            bottom.append(size)
    total, divisor = product_of(top), product_of(bottom)
    if isinstance(divisor, int) and divisor == 1:
        return total
    return total // divisor


def _copied(sizes: Sequence[Number] | None, index: int) -> Number:
    if sizes is None:
        return Symbol()
    if index >= len(sizes):
        raise GraphError(f"the shape copies dim {index}, which the input lacks")
    return sizes[index]


def _computed(entry: Symbol, sizes: Sequence[Number] | None, index: int) -> Number:
    """The dim for an entry that is not negative."""
    if is_at_least(entry, 1) or (sizes is not None and index >= len(sizes)):
        return entry
    copied = _copied(sizes, index)
    if _is_same(entry, copied) or is_zero_with(copied, entry):
        return entry
    dim: Number = entry + copied * (1 - minimum(entry, 1))
    return dim


def _stated(
    sizes: Sequence[Number] | None, shape: Sequence[Number], allowzero: int
) -> list[Number | None]:
    """The dims that a shape is sure to state, with None for an entry that may be -1."""
    numbers = [entry for entry in shape if isinstance(entry, int)]
    if numbers.count(-1) > 1 or min(numbers, default=0) < -1:
        raise GraphError(f"{list(shape)} is not a shape")
    dims: list[Number | None] = []
    for index, entry in enumerate(shape):
        if isinstance(entry, int):
            if entry == 0 and not allowzero:
                entry = _copied(sizes, index)
            dims.append(None if isinstance(entry, int) and entry == -1 else entry)
        # There cannot be a second -1.
        elif entry.name and (-1 in numbers or is_nonnegative(entry)):
            dims.append(entry if allowzero else _computed(entry, sizes, index))
        else:
            dims.append(None)
    return dims


def reshape_type(data: NodeValue, shape: IntList, allowzero: int = 0) -> Type:
    """The result of Reshape."""
    sizes = None if data.dims is None else sizes_of(data)
    listed = integers_of(shape)
    stated = _stated(sizes, listed, allowzero)
    if not allowzero and any(_is_same(entry, -1) for entry in listed):
        # Beside a dim that is 0, -1 is an error. That may settle the other entries.
        for size in stated:
            require_positive(size)
        stated = _stated(sizes, listed, allowzero)
    dims = [size for size in stated if size is not None]
    if sizes is None or len(stated) - len(dims) > 1:
        return with_dims(data, stated)
    if len(dims) < len(stated):
        # Beside a dim that is 0, an entry that is not known could be anything.
        is_rest = isinstance(listed[[size is None for size in stated].index(True)], int)
        if not (is_rest or all(is_at_least(size, 1) for size in dims)):
            return with_dims(data, stated)
        rest = _left_over(sizes, dims)
        dims = [rest if size is None else size for size in stated]
    is_fixed = as_ints([*sizes, *dims]) is not None
    if is_fixed and product_of(sizes) != product_of(dims):
        raise GraphError(f"cannot reshape {data.type} to {list(listed)}")
    return with_dims(data, dims)


# Other types


def flatten_type(input: NodeValue, axis: int) -> Type:
    """The result of Flatten."""
    if input.dims is None:
        return with_dims(input, [None, None])
    sizes = sizes_of(input)
    if axis != len(sizes):
        axis = normalize_axis(axis, len(sizes))
    return with_dims(input, [product_of(sizes[:axis]), product_of(sizes[axis:])])


def unit_axes(data: NodeValue) -> list[int]:
    """The axes of size 1."""
    return [axis for axis, size in enumerate(sizes_of(data)) if size == 1]


def squeeze_type(data: NodeValue, axes: IntList | None) -> Type:
    """The result of Squeeze."""
    dims = dims_of(data)
    listed = unit_axes(data) if axes is None else integers_of(axes)
    if axes is not None and not listed and unit_axes(data):
        # Runtimes differ on whether an empty list means every axis or none.
        raise NotKnown
    numbers = as_ints(listed)
    if numbers is None:
        return with_dims(data, [None] * (len(dims) - len(listed)))
    gone = {normalize_axis(axis, len(dims)) for axis in numbers}
    for axis in gone:
        if isinstance(dims[axis], int) and dims[axis] != 1:
            raise GraphError(f"cannot squeeze axis {axis} of {data.type}")
    return with_dims(data, [dim for axis, dim in enumerate(dims) if axis not in gone])


def unsqueeze_type(data: NodeValue, axes: IntList) -> Type:
    """The result of Unsqueeze."""
    dims, listed = list(dims_of(data)), integers_of(axes)
    rank = len(dims) + len(listed)
    numbers = as_ints(listed)
    if numbers is None:
        return with_dims(data, [None if dims else 1] * rank)
    for axis in sorted(normalize_axes(numbers, rank)):
        dims.insert(axis, 1)
    return with_dims(data, dims)


def transpose_type(data: NodeValue, perm: Sequence[int]) -> Type:
    """The result of Transpose."""
    if sorted(perm) != list(range(len(perm))):
        raise GraphError(f"{list(perm)} is not a permutation")
    sizes = sizes_of(data, len(perm))
    return with_dims(data, [sizes[axis] for axis in perm])


def transpose_content(data: NodeValue, perm: Sequence[int]) -> list[Dim]:
    """The elements after Transpose."""
    content, dims = content_of(data), fixed_dims(data)
    strides = strides_of(dims)
    offsets = [[i * strides[axis] for i in range(dims[axis])] for axis in perm]
    return [content[sum(combination)] for combination in itertools.product(*offsets)]


def tile_type(input: NodeValue, repeats: NodeValue) -> Type:
    """The result of Tile."""
    check_rank(repeats, 1, 1)
    counts = integers_of(repeats)
    pairs = zip(sizes_of(input, len(counts)), counts, strict=True)
    return with_dims(input, [product_of(pair) for pair in pairs])


def repeat_content(input: NodeValue, result: NodeValue) -> list[Dim]:
    """The elements after Expand or Tile."""
    content = content_of(input)
    return [content[place] for place in broadcast_indices(input, result)]


def depth_to_space_type(input: NodeValue, block: int) -> Type:
    """The result of DepthToSpace."""
    batch, depth, height, width = sizes_of(input, 4)
    depth = exact_div(exact_div(depth, block), block)
    return with_dims(input, [batch, depth, height * block, width * block])


def space_to_depth_type(input: NodeValue, block: int) -> Type:
    """The result of SpaceToDepth."""
    batch, depth, height, width = sizes_of(input, 4)
    height, width = exact_div(height, block), exact_div(width, block)
    return with_dims(input, [batch, depth * block**2, height, width])


# Derivatives


def depth_to_space_grad(node: onnx.DepthToSpaceNode, grad: NodeValue) -> Operand:
    """Not with SpaceToDepth, which has no mode before opset 28."""
    x, block = node.input, [node.blocksize]
    rows, columns = shape(x, 2, 3), shape(x, 3)
    blocks = reshape_exactly(grad, shape(grad, 0, 2), rows, block, columns, block)
    if node.mode == "CRD":
        return reshape_like(transpose(blocks, [0, 1, 3, 5, 2, 4]), x)
    return reshape_like(transpose(blocks, [0, 3, 5, 1, 2, 4]), x)


# Rules. Each function gives None where its rule may not fire


def _entry(dim: Dim, source: Sequence[Dim], index: int) -> int:
    if isinstance(dim, int) and dim > 0:
        return dim
    return 0 if index < len(source) and is_same_dim(dim, source[index]) else -1


def fixed_shape(
    source: NodeValue,
    result: NodeValue,
    shape: NodeValue | None = None,
    allowzero: int = 0,
) -> list[int] | None:
    """A constant with which a Reshape gives `source` the dims of `result`.

    -1 fails beside a dim that is 0. So it stands beside a copied dim only if the Reshape
    that gives those dims now, with `shape` and `allowzero`, would fail there too.
    """
    if result.dims is None:
        return None
    entries = [_entry(dim, source.dims or (), i) for i, dim in enumerate(result.dims)]
    if entries.count(-1) > 1:
        return None
    if -1 in entries and 0 in entries:
        present = shape_value(shape)
        if allowzero or present is None or present[entries.index(-1)] != -1:
            return None
    return entries


def copies_no_dim(shape: NodeValue, allowzero: int) -> bool:
    """Whether a Reshape's result depends only on how many elements its input has."""
    return bool(allowzero) or 0 not in (integers(shape) or [0])


def fixed_expansion(source: NodeValue, result: NodeValue) -> list[int] | None:
    """A constant with which an Expand gives `source` the dims of `result`."""
    if source.dims is None or result.dims is None:
        return None
    padded = (1,) * (len(result.dims) - len(source.dims)) + source.dims
    entries = []
    for old, new in zip(padded, result.dims, strict=True):
        if not isinstance(new, int) and not is_same_dim(old, new):
            return None
        entries.append(new if isinstance(new, int) else 1)
    return entries


def joined_axes(
    few: IntList | None, many: IntList | None, whole: NodeValue
) -> list[int] | None:
    """The axes of `whole` that two Unsqueezes add, or that two Squeezes take.

    `many` count in the dims of `whole`, and `few` in those that are left without them.
    """
    rank, outer = whole.type.rank, known_axes(many, whole.type.rank)
    if not outer:
        return None
    inner = known_axes(few, None if rank is None else rank - len(outer))
    if not inner:
        return None
    others = [i for i in range(max(inner) + len(outer) + 1) if i not in outer]
    return sorted([*outer, *(others[axis] for axis in inner)])


def same_axes(a: IntList | None, b: IntList | None, whole: NodeValue) -> bool:
    """Whether both name the same axes of `whole`."""
    first, second = known_axes(a, whole.type.rank), known_axes(b, whole.type.rank)
    return bool(first and second and sorted(first) == sorted(second))


def swapped_last(x: NodeValue, flat: NodeValue, y: NodeValue) -> list[int] | None:
    """The order that swaps the last two axes, if `flat` keeps them and `y` has them so."""
    if x.dims is None or flat.dims is None or y.dims is None:
        return None
    rank = len(x.dims)
    if rank < 2 or rank != len(y.dims):
        return None
    order = [*range(rank - 2), rank - 1, rank - 2]
    ours = [*x.dims[-2:], *(x.dims[axis] for axis in order)]
    return order if all(map(is_same_dim, ours, [*flat.dims[-2:], *y.dims])) else None


def dim_range(x: NodeValue, cut: Cuts) -> range | None:
    """The axes of `x` whose dims this slice of its shape holds."""
    if cut.steps != [1] or x.dims is None:
        return None
    return range(len(x.dims))[cut.starts[0] : cut.ends[0]] or None


def dim_index(x: NodeValue, indices: NodeValue) -> int | None:
    """Which dim of `x` a list of one index names."""
    listed = integers(indices)
    if listed is None or indices.dims != (1,) or x.dims is None:
        return None
    return listed[0] % len(x.dims) if -len(x.dims) <= listed[0] < len(x.dims) else None


# Opset changes


def _upgrade_reshape_5(site: Site) -> None:
    """The shape is an input now."""
    site.set_input(1, site.constant(list(site.get("shape").ints)))
    site.drop("shape")


def _downgrade_reshape_14(site: Site) -> None:
    """A zero always copied a dim."""
    shape = site.known(1)
    if shape is not None and shape.all():
        site.drop("allowzero")


def _downgrade_unsqueeze_11(site: Site) -> None:
    """Axes could not count from the back of the result."""
    axes = list(site.get("axes").ints)
    site.set("axes", sorted(from_front(site, axes, added=len(axes))))


def _downgrade_shape_15(site: Site) -> None:
    """Shape gave all the dims."""
    if site.integer("start", 0) or site.has("end"):
        start = site.integer("start", 0)
        end = site.integer("end", 2**63 - 1)
        site.after("Slice", [site.constant([start]), site.constant([end])])
    site.drop("start", "end")


UPGRADES: Rules = {
    ("Reshape", 5): _upgrade_reshape_5,
    **for_each(("Squeeze", "Unsqueeze"), 13, ints_to_inputs("axes")),
}
DOWNGRADES: Rules = {
    ("Reshape", 5): inputs_to_ints("shape"),
    ("Reshape", 14): _downgrade_reshape_14,
    ("Shape", 15): _downgrade_shape_15,
    **for_each(("Flatten", "Squeeze"), 11, count_axes_from_front),
    ("Unsqueeze", 11): _downgrade_unsqueeze_11,
    **for_each(("Squeeze", "Unsqueeze"), 13, inputs_to_ints("axes")),
}
