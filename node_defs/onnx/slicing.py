"""The nodes that cut or extend axes: Slice, Split, Concat and Pad."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.dims import Dim, NotKnown, Symbol, maximum, minimum
from nodegen.graph.helpers import unknown, with_dims
from nodegen_ops import onnx

from .operands import (
    IntList,
    Number,
    as_ints,
    ceil_div,
    check_count,
    check_rank,
    content_of,
    count_steps,
    dims_of,
    exact_div,
    fixed_dims,
    integers,
    integers_of,
    is_negative,
    is_nonnegative,
    known_axes,
    normalize_axes,
    normalize_axis,
    same_dims,
    sizes_of,
    take,
    take_along,
    unify,
)
from .opsets import (
    Rules,
    constant_like_input,
    count_axes_from_front,
    for_each,
    from_front,
    inputs_to_ints,
    ints_to_inputs,
    take_float,
    take_ints,
    without_case,
)
from .terms import (
    add,
    concat_ints,
    ints,
    masked,
    positions,
    reshape_like,
    scatter_back_padded,
    shape,
)

if TYPE_CHECKING:
    from nodegen.onnx import Site

# Exporters write the largest int32 or int64 for "to the end".
_ENDLESS = 2**31 - 1
_TO_THE_END = 2**63 - 1


# Types


class Span(NamedTuple):
    """What Slice takes along one axis."""

    first: Number
    length: Number
    step: Number


def _offset(index: Number, size: Number) -> Number:
    """An index as an offset from the front. It may still lie outside the axis."""
    if isinstance(index, int) and isinstance(size, Symbol):
        if index >= _ENDLESS:
            return size
        if index <= -_ENDLESS:
            return -1
    if is_nonnegative(index):
        return index
    if is_negative(index):
        return index + size
    wraps: Number = minimum(maximum(-index, 0), 1)
    return index + size * wraps


def _span(size: Number, start: Number, end: Number, step: Number) -> Span:
    if isinstance(step, int) and step == 0:
        raise GraphError("a slice's step is 0")
    first, last = _offset(start, size), _offset(end, size)
    if not is_nonnegative(start):
        first = maximum(first, 0)
    if is_nonnegative(step):
        if last is size and as_ints([first, step]) == [0, 1]:
            return Span(0, size, 1)
        return Span(first, count_steps(minimum(last, size) - first, step), step)
    # Going backwards to the largest integer, onnxruntime takes all and the spec nothing.
    if not is_negative(step) or (isinstance(end, int) and end >= _ENDLESS):
        return Span(first, Symbol(), step)
    first = minimum(first, size - 1)
    return Span(first, count_steps(first - maximum(last, -1), -step), step)


def _spans(
    data: NodeValue,
    starts: IntList,
    ends: IntList,
    axes: IntList | None,
    steps: IntList | None,
) -> list[Span]:
    """What Slice takes along each axis of `data`."""
    sizes, firsts, lasts = sizes_of(data), integers_of(starts), integers_of(ends)
    listed = range(len(firsts)) if axes is None else integers_of(axes)
    strides = [1] * len(firsts) if steps is None else integers_of(steps)
    for name, items in (("ends", lasts), ("axes", listed), ("steps", strides)):
        check_count(name, items, len(firsts))
    numbers = as_ints(listed)
    if numbers is None:
        raise NotKnown
    found = [Span(0, size, 1) for size in sizes]
    for index, axis in enumerate(normalize_axes(numbers, len(sizes))):
        found[axis] = _span(sizes[axis], firsts[index], lasts[index], strides[index])
    return found


def slice_type(
    data: NodeValue,
    starts: IntList,
    ends: IntList,
    axes: IntList | None,
    steps: IntList | None = None,
) -> Type:
    """The result of Slice."""
    try:
        lengths = [span.length for span in _spans(data, starts, ends, axes, steps)]
    except NotKnown:
        return with_dims(data, [None] * len(dims_of(data)))
    return with_dims(data, lengths)


def slice_content(
    data: NodeValue,
    starts: IntList,
    ends: IntList,
    axes: IntList | None,
    steps: IntList | None = None,
) -> list[Dim]:
    """The elements after Slice."""
    indices = []
    for span in _spans(data, starts, ends, axes, steps):
        numbers = as_ints(span)
        if numbers is None:
            raise NotKnown
        first, length, step = numbers
        indices.append(range(first, first + length * step, step))
    return take(data, indices)


def concat_type(inputs: Sequence[NodeValue], axis: int) -> Type:
    """The result of Concat."""
    ranks = [len(value.dims) for value in inputs if value.dims is not None]
    if not ranks:
        raise NotKnown
    axis = normalize_axis(axis, ranks[0])
    columns = list(zip(*[sizes_of(value, ranks[0]) for value in inputs], strict=True))
    dims = [reduce(unify, column) for column in columns[:axis] + columns[axis + 1 :]]
    dims.insert(axis, sum(columns[axis][1:], start=columns[axis][0]))
    return with_dims(inputs[0], dims)


def concat_content(inputs: Sequence[NodeValue], axis: int) -> list[Dim]:
    """The elements after Concat."""
    rows = math.prod(fixed_dims(inputs[0])[:axis])
    contents = [content_of(value) for value in inputs]
    found: list[Dim] = []
    for row in range(rows):
        for content in contents:
            width = len(content) // rows
            found += content[row * width : (row + 1) * width]
    return found


def equal_parts(input: NodeValue, axis: int, count: int) -> list[Number]:
    """The lengths of `count` parts of one size."""
    sizes = sizes_of(input)
    return [exact_div(sizes[normalize_axis(axis, len(sizes))], count)] * count


def _part_lengths(
    input: NodeValue, axis: int, count: int, split: IntList | None, parts: int | None
) -> Sequence[Number]:
    if split is not None and parts is not None:
        raise GraphError("both split and num_outputs are given")
    if split is not None:
        try:
            return integers_of(split)
        except NotKnown:
            return [Symbol()] * count
    if parts is None:
        return equal_parts(input, axis, count)
    size = sizes_of(input)[axis]
    length = ceil_div(size, parts)
    return [length] * (parts - 1) + [size - length * (parts - 1)]


def split_types(
    input: NodeValue,
    axis: int,
    count: int,
    split: IntList | None,
    num_outputs: int | None = None,
) -> list[Type]:
    """The `count` results of Split."""
    if input.dims is None:
        return [input.type] * count
    sizes = sizes_of(input)
    axis = normalize_axis(axis, len(sizes))
    lengths = _part_lengths(input, axis, count, split, num_outputs)
    check_count("parts", lengths, count)
    unify(sizes[axis], sum(lengths))
    return [with_dims(input, [*sizes[:axis], n, *sizes[axis + 1 :]]) for n in lengths]


def split_contents(
    input: NodeValue, axis: int, results: Sequence[NodeValue]
) -> list[list[Dim]]:
    """The elements of each result of Split."""
    edges = itertools.accumulate((fixed_dims(r)[axis] for r in results), initial=0)
    return [take_along(input, axis, range(*ends)) for ends in itertools.pairwise(edges)]


def pad_type(data: NodeValue, pads: IntList, axes: NodeValue | None = None) -> Type:
    """The result of Pad."""
    sizes = sizes_of(data)
    if isinstance(pads, NodeValue):
        check_rank(pads, 1, 1)
    try:
        amounts = integers_of(pads)
        listed = as_ints(range(len(sizes)) if axes is None else integers_of(axes))
    except NotKnown:
        listed = None
    if listed is None:
        return with_dims(data, [None] * len(sizes))
    check_count("pads", amounts, 2 * len(listed))
    for index, axis in enumerate(normalize_axes(listed, len(sizes))):
        added = amounts[index] + amounts[index + len(listed)]
        if isinstance(added, Symbol) or added:
            sizes[axis] += added
    return with_dims(data, sizes)


# Derivatives


def concat_grads(node: onnx.ConcatNode, grad: NodeValue) -> Sequence[NodeValue | None]:
    """Splits the gradient into one part for each input."""
    sizes = [onnx.GatherNode(shape(x), ints([node.axis])) for x in node.inputs_]
    types = [unknown()] * len(sizes)
    split = onnx.SplitNode(
        grad, concat_ints(*sizes), axis=node.axis, outputs_types=types
    )
    return split.outputs


def _pad_places(node: onnx.PadNode) -> Operand:
    """Where each element of the result comes from, counted from 1. 0 is the constant."""
    return onnx.PadNode(
        add(positions(node.data), ints(1)), node.pads, None, node.axes, mode=node.mode
    )


def pad_data_grad(node: onnx.PadNode, grad: NodeValue) -> Operand:
    """Each element gets the gradients of all its copies."""
    return scatter_back_padded(grad, _pad_places(node), node.data)


def pad_constant_grad(node: onnx.PadNode, grad: NodeValue) -> Operand | None:
    """The constant gets the gradient of all the padding."""
    if node.constant_value is None:
        return None
    padding = masked(grad, onnx.EqualNode(_pad_places(node), ints(0)))
    return reshape_like(onnx.ReduceSumNode(padding), node.constant_value)


# Rules


class Cuts(NamedTuple):
    """The operands of a Slice."""

    starts: list[int]
    ends: list[int]
    axes: list[int]
    steps: list[int]


def cuts(
    x: NodeValue,
    starts: IntList,
    ends: IntList,
    axes: IntList | None = None,
    steps: IntList | None = None,
) -> Cuts | None:
    """The operands of a Slice of `x`, if all are known."""
    first, last = integers(starts), integers(ends)
    if first is None or last is None:
        return None
    places = known_axes(range(len(first)) if axes is None else axes, x.type.rank)
    strides = integers([1] * len(first) if steps is None else steps)
    if places is None or strides is None:
        return None
    return Cuts(first, last, places, strides)


def joined_cuts(a: Cuts, b: Cuts) -> Cuts | None:
    """One Slice for two that cut different axes."""
    if not set(a.axes).isdisjoint(b.axes):
        return None
    return Cuts(*(first + second for first, second in zip(a, b, strict=True)))


def takes_all(
    x: NodeValue, y: NodeValue, starts: IntList, ends: IntList, steps: IntList | None
) -> bool:
    """Whether the Slice that gives `y` leaves `x` as it is."""
    is_whole = same_dims(x, y) or (_are_all(ends, _TO_THE_END) and _are_all(starts, 0))
    return is_whole and (steps is None or _are_all(steps, 1))


def _are_all(listed: IntList, number: int) -> bool:
    return set(integers(listed) or ()) == {number}


def nonempty_parts(parts: Sequence[NodeValue], axis: int) -> list[NodeValue]:
    """The operands of a Concat that may add something to it."""
    return [p for p in parts if not p.dims or p.dims[axis % len(p.dims)] != 0]


# Opset changes


def _downgrade_slice_10(site: Site) -> None:
    """The bounds were attributes, and there were no steps."""
    if site.input(4) and set(take_ints(site, 4)) != {1}:
        raise GraphError("opset 9 has no steps")
    inputs_to_ints("starts", "ends", "axes")(site)


def _downgrade_slice_11(site: Site) -> None:
    """Axes could not count from the back."""
    known = site.known(3)
    if known is not None and (known < 0).any():
        axes = from_front(site, take_ints(site, 3))
        site.set_input(3, site.constant(axes, known.dtype))


def _upgrade_concat_4(site: Site) -> None:
    """The axis is required now."""
    site.set("axis", site.integer("axis", 1))


def _upgrade_split_18(site: Site) -> None:
    """An even split states its number of parts now."""
    if not site.input(1):
        site.set("num_outputs", len(site.node.output))


def _downgrade_split_18(site: Site) -> None:
    """Without sizes, the last part could not be smaller than the others."""
    if not site.has("num_outputs"):
        return
    parts = len(site.node.output)
    axis = site.integer("axis", 0)
    site.drop("num_outputs")
    dims = site.dims(0)
    length = None
    if dims is not None:
        length = dims[axis]
    if not isinstance(length, int):
        site.set_input(1, _part_sizes(site, axis, parts))
    elif length % parts:
        size = math.ceil(length / parts)
        sizes = [size] * (parts - 1) + [length - size * (parts - 1)]
        site.set_input(1, site.constant(sizes))


def _part_sizes(site: Site, axis: int, parts: int) -> str:
    """Works the sizes out while the model runs."""
    shape = site.before("Shape", [site.input(0)])
    length = site.before("Gather", [shape, site.constant([axis])])
    others = site.constant([parts - 1])
    padded = site.before("Add", [length, others])
    size = site.before("Div", [padded, site.constant([parts])])
    last = site.before("Sub", [length, site.before("Mul", [size, others])])
    return site.before("Concat", [size] * (parts - 1) + [last], axis=0)


def _upgrade_pad_11(site: Site) -> None:
    """The pads and the value are inputs now."""
    site.set_input(1, site.constant(list(site.get("pads").ints)))
    if site.has("value"):
        site.set_input(2, constant_like_input(site, site.get("value").f))
    site.drop("pads", "value")


def _downgrade_pad_11(site: Site) -> None:
    """The pads and the value were attributes."""
    if site.input(2):
        site.set("value", take_float(site, 2))
    inputs_to_ints("pads")(site)


UPGRADES: Rules = {
    ("Concat", 4): _upgrade_concat_4,
    ("Pad", 11): _upgrade_pad_11,
    ("Slice", 10): ints_to_inputs("starts", "ends", "axes"),
    ("Split", 13): ints_to_inputs("split"),
    ("Split", 18): _upgrade_split_18,
}
DOWNGRADES: Rules = {
    **for_each(("Concat", "Split"), 11, count_axes_from_front),
    ("Pad", 11): _downgrade_pad_11,
    ("Pad", 19): without_case("mode", "wrap"),
    ("Slice", 10): _downgrade_slice_10,
    ("Slice", 11): _downgrade_slice_11,
    ("Split", 13): inputs_to_ints("split"),
    ("Split", 18): _downgrade_split_18,
}
