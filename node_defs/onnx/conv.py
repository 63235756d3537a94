"""Convolutions, and the sliding windows that pools share with them.

No opset has changed a convolution in a way that needs a rule.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from nodegen.graph import GraphError, NodeValue, Operand, Type
from nodegen.graph.abi import Array
from nodegen.graph.dims import NotKnown, Symbol, maximum, minimum, require_positive
from nodegen.graph.helpers import constant_value, literal, with_dims
from nodegen.graph.queries import dtype_of, is_weight
from nodegen_ops import onnx

from .operands import (
    FLOATS,
    IntList,
    Number,
    as_ints,
    ceil_div,
    check_count,
    integers,
    integers_of,
    known_axes,
    product_of,
    same_dims,
    sizes_of,
    unify,
)
from .terms import (
    Term,
    add,
    concat_ints,
    div,
    filled,
    ints,
    mul,
    product,
    rank,
    reshape,
    reshape_exactly,
    reshape_like,
    shape,
    sub,
    transpose,
)

_SAME = ("SAME_UPPER", "SAME_LOWER")
# A filter with other readers is changed only if it has no more elements.
_MOST_COPIED = 64
# A layer's terms grow by its factor, and could overflow where their sum does not.
_LARGEST_FACTOR = 2**16


if TYPE_CHECKING:
    _Windowed: TypeAlias = (
        onnx.ConvNode | onnx.ConvTransposeNode | onnx.AveragePoolNode | onnx.LpPoolNode
    )


# Types


class Axis(NamedTuple):
    """How a window moves along one axis. `reach` is its extent, gaps included."""

    reach: Number
    stride: int
    before: int
    after: int


class Window:
    """The members that convolutions and pools share."""

    def __init__(
        self,
        kernel: Sequence[Number],
        strides: Sequence[int],
        dilations: Sequence[int] | None = None,
        pads: Sequence[int] | None = None,
        auto_pad: str = "NOTSET",
    ) -> None:
        rank = len(kernel)
        dilations = (1,) * rank if dilations is None else dilations
        pads = (0,) * 2 * rank if pads is None else pads
        check_count("strides", strides, rank)
        check_count("dilations", dilations, rank)
        check_count("pads", pads, 2 * rank)
        numbers = [size for size in kernel if isinstance(size, int)]
        if min([*numbers, *strides, *dilations], default=1) < 1:
            raise GraphError("kernel sizes, strides and dilations must be positive")
        if min(pads, default=0) < 0:
            raise GraphError("pads must not be negative")
        self.auto_pad, self.is_same = auto_pad, auto_pad in _SAME
        # Runtimes differ on which of the two counts.
        self.is_ambiguous = any(pads) and auto_pad in (*_SAME, "VALID")
        self.dilations = dilations
        self.axes = [
            Axis(
                (kernel[i] - 1) * dilations[i] + 1, strides[i], pads[i], pads[rank + i]
            )
            for i in range(rank)
        ]

    def sizes_of(self, value: NodeValue) -> list[Number]:
        """The dims of an image or a filter."""
        return sizes_of(value, len(self.axes) + 2)

    def counts(self, sizes: Sequence[Number], ceil_mode: int = 0) -> list[Number]:
        """How many places the window takes along each axis."""
        pairs = zip(sizes, self.axes, strict=True)
        if self.is_ambiguous:
            return [Symbol() for _ in pairs]
        if self.is_same:
            return [ceil_div(size, axis.stride) for size, axis in pairs]
        return [_count(size, axis, ceil_mode) for size, axis in pairs]

    def split_pads(self, totals: Sequence[Number]) -> list[int]:
        """The pads for these totals. `auto_pad` says which side gets the odd one."""
        numbers = as_ints(totals)
        if numbers is None:
            raise NotKnown
        less = [total // 2 for total in numbers]
        more = [total - total // 2 for total in numbers]
        if self.auto_pad == "SAME_UPPER":
            return less + more
        return more + less


def _count(size: Number, axis: Axis, ceil_mode: int) -> Number:
    overhang = axis.after - axis.reach
    room = size + axis.before + overhang
    if isinstance(room, int) and room < 0 and not (ceil_mode and room > -axis.stride):
        # Runtimes differ on a window that is larger than the padded input.
        return Symbol()
    if ceil_mode:
        # A last window that would start in the padding is dropped.
        overhang = minimum(overhang + axis.stride - 1, -1)
    return (size + axis.before + overhang) // axis.stride + 1


def padding(x: NodeValue, window: Window) -> list[int]:
    """The pads that `auto_pad` stands for."""
    if not window.is_same:
        return [0] * 2 * len(window.axes)
    totals = [
        maximum((ceil_div(size, axis.stride) - 1) * axis.stride + axis.reach - size, 0)
        for size, axis in zip(window.sizes_of(x)[2:], window.axes, strict=True)
    ]
    return window.split_pads(totals)


def conv_dims(
    x: NodeValue, w: NodeValue, window: Window, group: int, may_be_empty: bool = False
) -> list[Number]:
    """The dims of a convolution's result."""
    batch, channels, *sizes = window.sizes_of(x)
    filters, depth, *_ = window.sizes_of(w)
    if (
        isinstance(channels, int)
        and isinstance(depth, int)
        and channels != depth * group
    ):
        raise GraphError(f"{w.type} in {group} groups does not fit {x.type}")
    counts = window.counts(sizes)
    if not may_be_empty:
        for count in counts:
            require_positive(count)
    return [batch, filters, *counts]


def covered_sizes(
    sizes: Sequence[Number], window: Window, extra: Sequence[int]
) -> list[Number]:
    """How far windows reach, when there is one for each element."""
    check_count("output pads", extra, len(window.axes))
    return [
        (size - 1) * axis.stride + axis.reach + more - axis.before - axis.after
        for size, axis, more in zip(sizes, window.axes, extra, strict=True)
    ]


def _transposed_sizes(
    x: NodeValue, window: Window, extra: Sequence[int], stated: Sequence[int] | None
) -> Sequence[Number]:
    sizes = window.sizes_of(x)[2:]
    covered = covered_sizes(sizes, window, extra)
    if stated is not None:
        # onnxruntime also takes a shape with the batch and the channels.
        return stated[2:] if len(stated) == len(sizes) + 2 else stated
    if window.is_ambiguous:
        return [Symbol() for _ in sizes]
    if not window.is_same:
        return covered
    # Padding only ever takes away.
    return [
        minimum(size * axis.stride, most)
        for size, axis, most in zip(sizes, window.axes, covered, strict=True)
    ]


def transposed_type(
    x: NodeValue,
    w: NodeValue,
    window: Window,
    group: int,
    output_padding: Sequence[int],
    output_shape: Sequence[int] | None,
) -> Type:
    """The result of ConvTranspose."""
    batch, channels, *_ = window.sizes_of(x)
    depth, filters, *_ = window.sizes_of(w)
    unify(channels, depth)
    sizes = _transposed_sizes(x, window, output_padding, output_shape)
    check_count("output dims", sizes, len(window.axes))
    return with_dims(x, [batch, product_of([filters, group]), *sizes])


def transposed_padding(
    x: NodeValue,
    window: Window,
    output_padding: Sequence[int],
    output_shape: Sequence[int] | None,
) -> list[int]:
    """The pads that ConvTranspose's `auto_pad` or `output_shape` stands for."""
    if not window.is_same and output_shape is None:
        return [0] * 2 * len(window.axes)
    covered = covered_sizes(window.sizes_of(x)[2:], window, output_padding)
    sizes = _transposed_sizes(x, window, output_padding, output_shape)
    return window.split_pads([a - b for a, b in zip(covered, sizes, strict=True)])


def col2im_type(input: NodeValue, image: NodeValue, block: NodeValue) -> Type:
    """The result of Col2Im."""
    check_count("block dims", integers_of(block), len(integers_of(image)))
    batch, depth, _ = sizes_of(input, 3)
    return with_dims(
        input, [batch, depth // product_of(integers_of(block)), *integers_of(image)]
    )


# Derivatives


def _spatial_rank(node: _Windowed, weights: NodeValue | None) -> int:
    """The number of spatial axes, from the members or else from the operands' types."""
    for listed in (node.kernel_shape, node.strides, node.dilations):
        if listed:
            return len(listed)
    for operand in (weights, node.x):
        if operand is not None and (count := rank(operand)):
            return count - 2
    raise NotKnown


class WindowTerms:
    """Builds the nodes that say where windows lie. `begin` and `end` are the padding."""

    def __init__(self, node: _Windowed, weights: NodeValue | None = None) -> None:
        self.count = _spatial_rank(node, weights)
        self.axes = list(range(2, 2 + self.count))
        self.strides = node.strides or (1,) * self.count
        self.dilations = node.dilations or (1,) * self.count
        if weights is None:
            self.kernel = ints(node.kernel_shape or ())
        else:
            self.kernel = shape(weights, 2)
        self.size = shape(node.x, 2)
        if node.auto_pad.startswith("SAME"):
            self.begin, self.end = self._same_padding(node)
        else:
            self.begin, self.end = self._given_padding(node)

    def _given_padding(self, node: _Windowed) -> tuple[NodeValue, NodeValue]:
        pads = node.pads
        if not pads or node.auto_pad == "VALID":
            pads = (0,) * (2 * self.count)
        return ints(pads[: self.count]), ints(pads[self.count :])

    def _same_padding(self, node: _Windowed) -> tuple[NodeValue, NodeValue]:
        """As much as the windows reach past the input, in two halves."""
        is_pool = isinstance(node, onnx.AveragePoolNode | onnx.LpPoolNode)
        if is_pool and max(self.dilations, default=1) > 1:
            raise GraphError("runtimes differ on auto_pad with dilations; give pads")
        return self.halves(node, sub(self.covered(node.y), self.size))

    def covered(self, x: Operand) -> NodeValue:
        """How far the windows reach, if there is one for each pixel of `x`."""
        reach = add(mul(sub(self.kernel, ints(1)), ints(self.dilations)), ints(1))
        return add(mul(sub(shape(x, 2), ints(1)), ints(self.strides)), reach)

    def halves(self, node: _Windowed, excess: Operand) -> tuple[NodeValue, NodeValue]:
        """The padding before and after, which is `excess` in all if that is positive."""
        both = onnx.MaxNode([excess, ints(0)])
        less = div(both, ints(2))
        more = sub(both, less)
        if node.auto_pad == "SAME_UPPER":
            return less, more
        return more, less

    def pad(self, x: Operand, begin: Term, end: Term, value: float = 0.0) -> NodeValue:
        pads = concat_ints([0, 0], begin, [0, 0], end)
        return onnx.PadNode(x, pads, literal(value, x)).output

    def crop(self, x: Operand, start: Term, size: Term) -> NodeValue:
        end = add(ints(start), size)
        return onnx.SliceNode(x, ints(start), end, ints(self.axes)).output

    def spread(self, grad: Operand, weights: Operand, group: int = 1) -> NodeValue:
        """Adds each window's gradient onto its pixels. Those in no window get zero."""
        full = onnx.ConvTransposeNode(
            grad, weights, strides=self.strides, dilations=self.dilations, group=group
        )
        needed = add(self.begin, self.size)
        missing = onnx.MaxNode([sub(needed, shape(full, 2)), ints(0)])
        padded = self.pad(full, [0] * self.count, missing)
        return self.crop(padded, self.begin, self.size)

    def ones(self, like: Operand) -> NodeValue:
        """A kernel of ones, in the element kind of `like`."""
        return filled(1.0, like, concat_ints([1, 1], self.kernel))

    def spread_evenly(self, grad: Operand, x: NodeValue) -> NodeValue:
        """Adds each window's gradient onto all its pixels, channel by channel."""
        planes = reshape_exactly(grad, product(shape(grad, 0, 2)), [1], shape(grad, 2))
        return reshape_like(self.spread(planes, self.ones(x)), x)


def weights_grad(node: onnx.ConvNode, grad: NodeValue) -> Operand:
    """The gradient of a convolution's weights."""
    windows = WindowTerms(node, node.w)
    padded = windows.pad(node.x, windows.begin, windows.end)
    return _correlate(padded, grad, windows, node.group)


def _correlate(
    image: Operand, per_window: Operand, windows: WindowTerms, group: int
) -> NodeValue:
    """Convolves `image` with `per_window`, the batch taking the place of the channels."""
    # A convolution needs at least one channel.
    padded = _with_a_sample(image)
    size = shape(padded, 2)
    swap = [1, 0, *windows.axes]
    grouped = reshape(padded, [0, group, -1], size)
    order = [2, 1, 0, *(axis + 1 for axis in windows.axes)]
    regrouped = reshape(transpose(grouped, order), [0, -1], size)
    full = onnx.ConvNode(
        regrouped,
        transpose(_with_a_sample(per_window), swap),
        strides=windows.dilations,
        dilations=windows.strides,
        group=group,
    )
    return transpose(windows.crop(full, [0] * windows.count, windows.kernel), swap)


def _with_a_sample(batch: Operand) -> NodeValue:
    """An empty batch gets one sample of zeros."""
    missing = onnx.MaxNode([sub(ints([1]), shape(batch, 0, 1)), ints(0)])
    return onnx.PadNode(batch, concat_ints([0], missing), None, ints([0])).output


def _uncropped(
    node: onnx.ConvTransposeNode, grad: NodeValue, windows: WindowTerms
) -> NodeValue:
    """The gradient of every pixel that the windows cover, and of no other."""
    zeros = [0] * windows.count
    covered, size = windows.covered(node.x), shape(grad, 2)
    begin = windows.begin
    if node.output_shape is not None or node.auto_pad.startswith("SAME"):
        whole = add(covered, ints(node.output_padding or zeros))
        begin, _ = windows.halves(node, sub(whole, size))
    end = onnx.MaxNode([sub(covered, add(begin, size)), ints(0)])
    return windows.crop(windows.pad(grad, begin, end), zeros, covered)


def transposed_input_grad(node: onnx.ConvTransposeNode, grad: NodeValue) -> Operand:
    """Convolves the gradient with the same weights."""
    windows = WindowTerms(node, node.w)
    return onnx.ConvNode(
        _uncropped(node, grad, windows),
        node.w,
        strides=windows.strides,
        dilations=windows.dilations,
        group=node.group,
    )


def transposed_weights_grad(node: onnx.ConvTransposeNode, grad: NodeValue) -> Operand:
    """Convolves the gradient with the input."""
    windows = WindowTerms(node, node.w)
    return _correlate(_uncropped(node, grad, windows), node.x, windows, node.group)


# Rules: a Conv, or a Gemm, takes over the padding before it and the scaling after it


def joined_pads(
    pads: IntList, axes: IntList | None, own: Sequence[int]
) -> list[int] | None:
    """The `pads` of a Conv that also does the work of a Pad."""
    amounts, rank = integers(pads), len(own) // 2 + 2
    places = known_axes(range(rank) if axes is None else axes, rank)
    if amounts is None or places is None or len(amounts) != 2 * len(places):
        return None
    before = dict(zip(places, amounts, strict=False))
    after = dict(zip(places, amounts[len(places) :], strict=True))
    pads_batch_or_channels = any(s.get(i) for s in (before, after) for i in (0, 1))
    if min(amounts, default=0) < 0 or pads_batch_or_channels:
        return None
    added = [side.get(axis, 0) for side in (before, after) for axis in range(2, rank)]
    return [a + b for a, b in zip(own, added, strict=True)]


class Affine(NamedTuple):
    """`y * factor + shift`, channel by channel. A factor of None is 1."""

    factor: Array | None
    shift: Array | float


class Layer(NamedTuple):
    """What a Conv or a Gemm is given."""

    weights: NodeValue
    bias: NodeValue


def _float_data(value: NodeValue | None, least: str = "float64") -> Array | None:
    import numpy

    if not is_weight(value):
        return None
    try:
        array: Array = constant_value(value)
    except (OSError, ValueError):
        return None
    if array.dtype.kind != "f":
        return None
    return array.astype(numpy.promote_types(array.dtype, least), copy=False)


def batch_norm_affine(
    scale: NodeValue, shift: NodeValue, mean: NodeValue, var: NodeValue, epsilon: float
) -> Affine | None:
    """What a BatchNormalization does, if its operands are constant."""
    import numpy

    if scale.type.rank != 1 or not all(same_dims(scale, v) for v in (shift, mean, var)):
        return None
    gamma, beta, centre, spread = map(_float_data, (scale, shift, mean, var))
    if gamma is None or beta is None or centre is None or spread is None:
        return None
    with numpy.errstate(all="ignore"):
        factor = gamma / numpy.sqrt(spread + epsilon)
        return Affine(factor, beta - centre * factor)


def _per_channel(value: NodeValue, result: NodeValue) -> Array | None:
    """The numbers in `value`, if they differ along axis 1 of `result` alone."""
    if value.dims is None or result.dims is None or len(value.dims) > len(result.dims):
        return None
    dims = (1,) * (len(result.dims) - len(value.dims)) + value.dims
    if dims[1] not in (1, result.dims[1]) or any(d != 1 for d in (dims[0], *dims[2:])):
        return None
    array = _float_data(value)
    return None if array is None else array.ravel()


def scale_affine(factor: NodeValue, result: NodeValue) -> Affine | None:
    """What multiplying `result` by a constant does."""
    numbers = _per_channel(factor, result)
    return None if numbers is None else Affine(numbers, 0.0)


def shift_affine(shift: NodeValue, result: NodeValue) -> Affine | None:
    """What adding a constant to `result` does."""
    numbers = _per_channel(shift, result)
    return None if numbers is None else Affine(None, numbers)


def _narrowed(data: Array, like: NodeValue, is_zero: Array) -> NodeValue | None:
    """`data` in the kind of `like`, unless a number overflows or wrongly becomes 0."""
    import numpy

    assert like.elem_kind is not None
    array = data.astype(dtype_of(like.elem_kind), copy=False)
    if not numpy.isfinite(array).all() or ((array == 0) & ~is_zero).any():
        return None
    return literal(array, like.elem_kind)


def _scaled(w: NodeValue, factor: Array, axis: int, groups: int) -> NodeValue | None:
    """`w` times a factor per channel. `axis` counts the channels within each group."""
    import numpy

    weights = _float_data(w, "float32")
    if weights is None or numpy.abs(factor).max() > _LARGEST_FACTOR:
        return None
    grouped = weights.reshape(groups, -1, *weights.shape[1:])
    shape = [1] * grouped.ndim
    shape[0], shape[axis + 1] = groups, -1
    factor = factor.reshape(shape)
    scaled = grouped * factor.astype(weights.dtype)
    # Subnormal numbers have few digits, which matters if a channel has no larger ones.
    within = tuple(i for i in range(1, grouped.ndim) if i != axis + 1)
    largest = numpy.abs(scaled).max(axis=within)
    assert w.elem_kind is not None
    if ((largest > 0) & (largest < numpy.finfo(dtype_of(w.elem_kind)).tiny)).any():
        return None
    is_zero = (grouped == 0) | (factor == 0)
    return _narrowed(scaled.reshape(weights.shape), w, is_zero.reshape(weights.shape))


def _channel_count(w: NodeValue, axis: int, groups: int) -> int | None:
    if w.elem_kind not in FLOATS or w.dims is None or len(w.dims) < 2:
        return None
    if not all(isinstance(dim, int) and dim for dim in w.dims) or w.dims[0] % groups:
        return None
    if not is_weight(w) or (w.num_uses > 1 and prod(w.dims) > _MOST_COPIED):
        return None
    count: int = w.dims[axis] * groups
    return count


def fold_affine(
    w: NodeValue,
    b: NodeValue | None,
    after: Affine,
    axis: int = 0,
    groups: int = 1,
) -> Layer | None:
    """The layer that gives at once what `after` makes of the result of `w` and `b`.

    The result's channels lie along `axis` of `w`, in `groups` parts along axis 0. It is
    None if something is not constant, a large filter would be copied, or a number would
    leave the range of its element kind.
    """
    import numpy

    count = _channel_count(w, axis, groups) if groups > 0 else None
    bias = numpy.zeros(1) if b is None else _float_data(b)
    if count is None or bias is None:
        return None
    factor = numpy.ones(1) if after.factor is None else after.factor
    parts = bias, factor, numpy.atleast_1d(after.shift)
    if any(part.shape not in ((1,), (count,)) for part in parts):
        return None
    factor = numpy.broadcast_to(factor, count)
    with numpy.errstate(all="ignore"):
        sums = bias * factor + after.shift
        shifted = _narrowed(sums, w, sums == 0)
        if shifted is None:
            return None
        if after.factor is None:
            return Layer(w, shifted)
        weights = _scaled(w, factor, axis, groups)
    if weights is None:
        return None
    return Layer(weights, shifted)
