"""Rules that bring an ONNX node to the next version of its operator."""

from __future__ import annotations

from collections.abc import Callable

import numpy
from onnx import TensorProto

from ..graph import GraphError
from ..onnx import Site

Rule = Callable[[Site], None]

FLOAT_MAX = float(numpy.finfo(numpy.float32).max)
MEAN_VARIANCE_AXES = (0, 2, 3)
OLD_HAMMING = {"alpha": 25 / 46, "beta": 21 / 46}


def ints_to_inputs(*names: str) -> Rule:
    """These list attributes become the inputs after the first."""

    def rule(site: Site) -> None:
        for index, name in enumerate(names, start=1):
            if values := list(site.get(name).ints):
                site.set_input(index, site.constant(values))
            site.drop(name)

    return rule


def _like_first_input(site: Site, value: float) -> str:
    dtype = site.dtype(site.input(0))
    if dtype is not None:
        # A bound beyond the range of float16 is rightly infinite.
        with numpy.errstate(over="ignore"):
            return site.constant(value, dtype)
    if site.target < 15:
        raise GraphError(f"the element type of '{site.input(0)}' is unknown")
    inputs = [site.constant(value, numpy.float32), site.input(0)]
    return site.before("CastLike", inputs, at=15)


def _add_trailing_axes(site: Site, index: int, count: int) -> None:
    if count > 0:
        rank = site.rank(index)
        axes = list(range(rank, rank + count))
        site.set_input(index, site.before("Unsqueeze", [site.input(index)], axes=axes))


def gru_3(site: Site) -> None:
    """The first schema misspells the default direction."""
    if site.text("direction") == "foward":
        site.drop("direction")


def concat_4(site: Site) -> None:
    """The axis is required now."""
    site.set("axis", site.integer("axis", 1))


def reshape_5(site: Site) -> None:
    """The shape is an input now."""
    site.set_input(1, site.constant(list(site.get("shape").ints)))
    site.drop("shape")


def cast_6(site: Site) -> None:
    """The type goes by its number now."""
    site.set("to", TensorProto.DataType.Value(site.text("to").upper()))


def broadcast_7(site: Site) -> None:
    """The second operand lined up at `axis`; now it lines up at the end."""
    if site.integer("broadcast", 0) and site.has("axis"):
        axis = site.integer("axis", 0)
        if axis < 0:
            axis += site.rank(0)
        _add_trailing_axes(site, 1, site.rank(0) - axis - site.rank(1))
    site.drop("broadcast", "axis")


def prelu_7(site: Site) -> None:
    """A vector of slopes was per channel; now it lines up at the end."""
    if site.rank(1) == 1 and site.dims(1) != (1,):
        _add_trailing_axes(site, 1, site.rank(0) - 2)


def is_test_7(site: Site) -> None:
    """The runtime chooses the mode now."""
    if not site.integer("is_test", 1):
        raise GraphError("opset 7 cannot ask for training mode")
    site.drop("is_test")


def upsample_7(site: Site) -> None:
    """There is a scale for every axis now."""
    height, width = site.real("height_scale", 1), site.real("width_scale", 1)
    site.set("scales", [1.0, 1.0, float(height), float(width)])
    site.drop("height_scale", "width_scale")
    if site.text("mode") == "bilinear":
        site.set("mode", "linear")


def upsample_9(site: Site) -> None:
    """The scales are an input now."""
    site.set_input(1, site.constant(list(site.get("scales").floats), numpy.float32))
    site.drop("scales")


def refuse_read_mask(site: Site) -> None:
    """Before opset 12, a Dropout's mask has no defined value outside training."""
    for mask in filter(None, site.node.output[1:]):
        if site.is_read(mask):
            raise GraphError(f"its mask '{mask}' is in use, and would change")


def dropout_10(site: Site) -> None:
    """The mask changes its element type, so it goes."""
    refuse_read_mask(site)
    site.keep_first_output()


def top_k_10(site: Site) -> None:
    """`k` is an input now."""
    site.set_input(1, site.constant([site.get("k").i]))
    site.drop("k")


def clip_11(site: Site) -> None:
    """The bounds are inputs now, and default to the range of the element type."""
    is_double = site.dtype(site.input(0)) == numpy.dtype("float64")
    for index, name, default in (1, "min", -FLOAT_MAX), (2, "max", FLOAT_MAX):
        if site.has(name) or is_double:
            site.set_input(index, _like_first_input(site, site.real(name, default)))
        site.drop(name)


def pad_11(site: Site) -> None:
    """The pads and the value are inputs now."""
    site.set_input(1, site.constant(list(site.get("pads").ints)))
    if site.has("value"):
        site.set_input(2, _like_first_input(site, site.get("value").f))
    site.drop("pads", "value")


def resize_11(site: Site) -> None:
    """Coordinates were asymmetric, and rounded down to enlarge but up to shrink."""
    scales = site.input(1)
    roi = site.constant([], numpy.float32)
    site.set("coordinate_transformation_mode", "asymmetric")
    if site.text("mode") != "linear":
        site.set("nearest_mode", "floor")
        if not _only_enlarges(site):
            scales = _shrink_first(site, roi, scales)
    site.set_input(1, roi)
    site.set_input(2, scales)


def _only_enlarges(site: Site) -> bool:
    scales = site.known(1)
    if scales is None:
        return site.first_op == "Upsample"
    return bool(numpy.greater_equal(scales, 1).all())


def _shrink_first(site: Site, roi: str, scales: str) -> str:
    """Shrinks in a node of its own, and gives the scales that are left."""
    one = site.constant(1, numpy.float32)
    shrunk = site.before(
        "Resize",
        [site.input(0), roi, site.before("Min", [scales, one])],
        coordinate_transformation_mode="asymmetric",
        nearest_mode="ceil",
    )
    site.set_input(0, shrunk)
    return site.before("Max", [scales, one])


def dropout_12(site: Site) -> None:
    """The ratio is an input now."""
    refuse_read_mask(site)
    if site.has("ratio"):
        site.set_input(1, site.constant(site.get("ratio").f, numpy.float32))
    site.drop("ratio")


def resize_13(site: Site) -> None:
    """Unused inputs are omitted now, where they were empty."""
    mode = site.text("coordinate_transformation_mode")
    if mode == "tf_half_pixel_for_nn":
        raise GraphError(f"opset 13 has no coordinate transformation '{mode}'")
    if site.dims(1) == (0,):
        site.set_input(1, "")
    if site.input(3) and site.dims(3) != (0,):
        site.set_input(2, "")
    else:
        site.set_input(3, "")


def is_on_last_axis(site: Site) -> bool:
    """Whether `axis` is known to be the last one that has more than one element."""
    axis, dims = site.integer("axis", -1), site.dims(0)
    if axis == -1:
        return True
    return dims is not None and all(dim == 1 for dim in dims[axis:][1:])


def softmax_13(site: Site) -> None:
    """It worked on all axes from `axis` on, as one; now it works on `axis` alone."""
    if is_on_last_axis(site):
        return
    x, dims = site.input(0), site.dims(0)
    shape = site.before("Shape", [x])
    site.set_input(0, site.before("Flatten", [x], axis=site.integer("axis", 1)))
    site.set("axis", -1)
    if site.target >= 14:
        site.after("Reshape", [shape], at=14, allowzero=1)
        return
    site.after("Reshape", [shape])
    if dims is None or not all(isinstance(dim, int) and dim for dim in dims):
        # A 0 in a shape copies a dim, so an empty result first gets its zeros by
        # broadcasting. Each call puts its node ahead of the last one.
        site.after("Expand", [site.before("Sign", [shape])])
        site.after("Reshape", [site.constant([-1])])


def mean_variance_9(site: Site) -> None:
    """The experimental operator had two switches where the standard one has axes."""
    if not site.integer("normalize_variance", 1):
        raise GraphError("opset 9 always normalizes the variance")
    if site.integer("across_channels", 0):
        site.set("axes", [0, 1, 2, 3])
    site.drop("across_channels", "normalize_variance")


def mean_variance_13(site: Site) -> None:
    """onnx's checker rejects this version unless the default axes are spelt out."""
    if not site.has("axes"):
        site.set("axes", MEAN_VARIANCE_AXES)


def batch_normalization_14(site: Site) -> None:
    """The number of outputs chose the mode."""
    if any(site.node.output[1:]):
        raise GraphError("opset 14 changed its outputs in training mode")
    del site.node.output[1:]


def roi_align_16(site: Site) -> None:
    """The new attribute's default is not the old behaviour."""
    site.set("coordinate_transformation_mode", "output_half_pixel")


def split_18(site: Site) -> None:
    """An even split states its number of parts now."""
    if not site.input(1):
        site.set("num_outputs", len(site.node.output))


def dft_20(site: Site) -> None:
    """The axis is an input now, with another default."""
    site.set_input(2, site.constant(site.integer("axis", 1)))
    site.drop("axis")


def grid_sample_20(site: Site) -> None:
    """The modes lose their `bi`."""
    site.set("mode", site.text("mode").removeprefix("bi"))


def group_normalization_21(site: Site) -> None:
    """Scale and bias were per group; now they are per channel."""
    groups = site.get("num_groups").i
    channels = site.before("Shape", [site.input(0)], start=1, end=2)
    size = site.before("Div", [channels, site.constant([groups])])
    grid = site.before("Concat", [site.constant([groups]), size], axis=0)
    for index in 1, 2:
        column = site.before("Unsqueeze", [site.input(index), site.constant([1])])
        repeated = site.before("Expand", [column, grid])
        site.set_input(index, site.before("Reshape", [repeated, channels]))
    if site.dtype(site.input(0)) == numpy.dtype("float64"):
        site.set("stash_type", TensorProto.DOUBLE)


def cast_24(site: Site) -> None:
    """Infinity saturated to NaN in the FNUZ types; now it gives their largest number."""
    dtype = site.dtype(site.node.output[0])
    if (
        dtype is not None
        and dtype.name.endswith("fnuz")
        and site.integer("saturate", 1)
    ):
        raise GraphError(f"opset 24 changed how infinity saturates to {dtype}")


def hamming_window_29(site: Site) -> None:
    """The new attributes' defaults are not the old coefficients."""
    for name, value in OLD_HAMMING.items():
        site.set(name, value)
