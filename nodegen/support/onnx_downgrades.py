"""Rules that bring an ONNX node to the previous version of its operator.

Each is named after the opset whose change it undoes.
"""

from __future__ import annotations

import math

import numpy
from onnx import TensorProto

from ..graph import GraphError
from ..onnx import Site
from .onnx_upgrades import OLD_HAMMING, Rule, refuse_read_mask

# With no axes, these give their input back. The others still square it, or the like.
_PLAIN_REDUCTIONS = {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"}


def _take_ints(site: Site, index: int) -> list[int]:
    return [int(value) for value in site.take_input(index).astype("int64").flat]


def _take_float(site: Site, index: int) -> float:
    """An input's value for an attribute, which has only 32 bits."""
    value = float(site.take_input(index).item())
    with numpy.errstate(over="ignore"):
        rounded = float(numpy.float32(value))
    if rounded != value and not math.isnan(value):
        raise GraphError(f"an attribute of opset {site.opset} cannot hold {value}")
    return value


def _has_one_element(site: Site, index: int) -> bool:
    dims = site.dims(index)
    return dims is not None and all(dim == 1 for dim in dims)


def _has_same_shape(site: Site, index: int) -> bool:
    """Whether this input is known to have the shape of the first."""
    dims = site.dims(index)
    return dims is not None and None not in dims and dims == site.dims(0)


def inputs_to_ints(*names: str) -> Rule:
    """The inputs after the first become these list attributes."""

    def rule(site: Site) -> None:
        for index, name in enumerate(names, start=1):
            if not site.input(index):
                continue
            values = _take_ints(site, index)
            if not values:
                raise GraphError(f"opset {site.opset} cannot express empty '{name}'")
            site.set(name, values)

    return rule


def without_case(attribute: str, *cases: str) -> Rule:
    """The older version lacks these values of a string attribute."""

    def rule(site: Site) -> None:
        if site.text(attribute) in cases:
            raise GraphError(
                f"opset {site.opset} has no {attribute} '{site.text(attribute)}'"
            )

    return rule


def only_rank(rank: int) -> Rule:
    """The older version takes a first input of just this rank."""

    def rule(site: Site) -> None:
        if site.rank(0) != rank:
            raise GraphError(f"opset {site.opset} needs an input of rank {rank}")

    return rule


def undilated(site: Site) -> None:
    """Dilations of 1 need no attribute."""
    if set(site.get("dilations").ints) <= {1}:
        site.drop("dilations")


def reduction_axes(site: Site) -> None:
    """The axes were an attribute, and none meant all."""
    axes = []
    if site.input(1):
        axes = _take_ints(site, 1)
    if axes:
        site.set("axes", axes)
    elif site.integer("noop_with_empty_axes", 0):
        if site.node.op_type not in _PLAIN_REDUCTIONS:
            raise GraphError(f"opset {site.opset} cannot reduce over no axes")
        site.become("Identity", [site.input(0)])
    site.drop("noop_with_empty_axes")


def cast_6(site: Site) -> None:
    """The type went by its name."""
    site.set("to", TensorProto.DataType.Name(site.get("to").i))


def broadcast_7(site: Site) -> None:
    """Only the second operand was broadcast, as one element or as trailing dims."""
    if _has_same_shape(site, 1):
        return
    start = site.rank(0) - site.rank(1)
    first, second = site.dims(0) or (), site.dims(1) or ()
    is_suffix = None not in second and first[start:] == second
    if start < 0 or not (is_suffix or _has_one_element(site, 1)):
        raise GraphError("opset 6 cannot broadcast its operands")
    site.set("broadcast", 1)


def prelu_7(site: Site) -> None:
    """The slope did not broadcast."""
    if not (_has_one_element(site, 1) or _has_same_shape(site, 1)):
        raise GraphError("opset 6 cannot broadcast its slope")


def batch_normalization_7(site: Site) -> None:
    """The mode was an attribute, and training was its default."""
    site.set("is_test", int(not any(site.node.output[1:])))


def broadcast_8(site: Site) -> None:
    """All operands had one shape."""
    if not all(_has_same_shape(site, i) for i in range(1, len(site.node.input))):
        raise GraphError(
            "opset 7 cannot broadcast, and its operands' shapes may differ"
        )


def constant_9(site: Site) -> None:
    """The operator held only floats. An initializer holds anything."""
    tensor = site.held_tensor()
    floats = TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE
    if tensor is not None and tensor.data_type not in floats:
        site.become_initializer(tensor)


def upsample_9(site: Site) -> None:
    """The scales were an attribute."""
    site.set("scales", site.take_input(1).tolist())


def slice_10(site: Site) -> None:
    """The bounds were attributes, and there were no steps."""
    if site.input(4) and set(_take_ints(site, 4)) != {1}:
        raise GraphError("opset 9 has no steps")
    inputs_to_ints("starts", "ends", "axes")(site)


def top_k_10(site: Site) -> None:
    """`k` was an attribute."""
    site.set("k", site.take_input(1).item())


def _from_front(site: Site, axes: list[int], added: int = 0) -> list[int]:
    """The axes without negative ones. The result has `added` more than the input."""
    if all(axis >= 0 for axis in axes):
        return axes
    rank = site.rank(0) + added
    return [axis % rank for axis in axes]


def axes_11(site: Site) -> None:
    """Axes could not count from the back."""
    if site.has("axis"):
        site.set("axis", _from_front(site, [site.get("axis").i])[0])
    for name in "axes", "scan_input_axes", "scan_output_axes":
        axes = list(site.get(name).ints)
        if min(axes, default=0) >= 0:
            continue
        if name != "axes":
            raise GraphError(f"opset 10 has no negative '{name}'")
        site.set(name, _from_front(site, axes))


def if_11(site: Site) -> None:
    """Both branches gave one shape, so runtimes take what they know of either for both."""
    ours, theirs = site.body_dims("then_branch"), site.body_dims("else_branch")
    for name, first, second in zip(site.node.output, ours, theirs, strict=True):
        if first != second:
            raise GraphError(f"its branches may give '{name}' different shapes")


def unsqueeze_11(site: Site) -> None:
    """Axes could not count from the back of the result."""
    axes = list(site.get("axes").ints)
    site.set("axes", sorted(_from_front(site, axes, added=len(axes))))


def slice_11(site: Site) -> None:
    """Axes could not count from the back."""
    known = site.known(3)
    if known is not None and numpy.less(known, 0).any():
        axes = _from_front(site, _take_ints(site, 3))
        site.set_input(3, site.constant(axes, known.dtype))


def one_hot_11(site: Site) -> None:
    """Neither indices nor the axis could count from the back."""
    indices = site.known(0)
    if indices is None or numpy.less(indices, 0).any():
        raise GraphError("its indices may be negative, which opset 10 does not wrap")
    if site.integer("axis", -1) < -1:
        site.set("axis", _from_front(site, [site.get("axis").i], added=1)[0])


def scatter_elements_11(site: Site) -> None:
    """It had another name."""
    site.node.op_type = "Scatter"
    axes_11(site)


def clip_11(site: Site) -> None:
    """The bounds were attributes, and defaulted to the range of float32."""
    is_double = site.dtype(site.input(0)) == numpy.dtype("float64")
    for index, name, unbounded in (1, "min", -math.inf), (2, "max", math.inf):
        if site.input(index):
            site.set(name, _take_float(site, index))
        elif is_double:
            site.set(name, unbounded)
    if site.real("min", -math.inf) > site.real("max", math.inf):
        raise GraphError("opset 10 needs its lower bound to be at most its upper one")


def gemm_11(site: Site) -> None:
    """The addend was required."""
    dtype = site.dtype(site.input(0))
    if not site.input(2) and dtype is not None:
        site.set_input(2, site.constant([0], dtype))


def pad_11(site: Site) -> None:
    """The pads and the value were attributes."""
    if site.input(2):
        site.set("value", _take_float(site, 2))
    inputs_to_ints("pads")(site)


def resize_11(site: Site) -> None:
    """There were only scales, asymmetric coordinates, and one way to round."""
    if site.text("coordinate_transformation_mode") != "asymmetric":
        raise GraphError("opset 10 has only asymmetric coordinates")
    if site.input(3) or site.text("mode") == "cubic":
        raise GraphError("opset 10 has neither sizes nor a cubic mode")
    if site.text("mode") != "linear":
        scales = site.known(2)
        enlarges = scales is not None and numpy.greater_equal(scales, 1).all()
        if not enlarges or site.text("nearest_mode") != "floor":
            raise GraphError("opset 10 rounds to the nearest element in another way")
    site.set_input(1, site.input(2))
    site.set_input(2, "")
    site.drop("coordinate_transformation_mode", "nearest_mode", "cubic_coeff_a")


def constant_12(site: Site) -> None:
    """The value was always a tensor."""
    tensor = site.held_tensor()
    if tensor is not None and not site.has("value"):
        site.node.attribute[0].name = "value"
        site.set("value", tensor)


def dropout_12(site: Site) -> None:
    """There was no training mode, outside which the ratio and the seed do nothing."""
    refuse_read_mask(site)
    if site.input(2) and site.take_input(2).any():
        raise GraphError("opset 11 cannot ask for training mode")
    if site.known(1) is not None:
        site.set("ratio", float(site.take_input(1).item()))
    site.set_input(1, "")
    site.drop("seed")


def quantization_13(site: Site) -> None:
    """There was one scale for the whole tensor."""
    if not _has_one_element(site, 1):
        raise GraphError("opset 12 needs a scale that is known to be one number")
    site.drop("axis")


def resize_13(site: Site) -> None:
    """Unused inputs were empty, not omitted."""
    for index in 1, 2:
        if not site.input(index):
            site.set_input(index, site.constant([], numpy.float32))


def reshape_14(site: Site) -> None:
    """A zero always copied a dim."""
    shape = site.known(1)
    if shape is not None and shape.all():
        site.drop("allowzero")


def roi_align_16(site: Site) -> None:
    """Coordinates were not shifted by half a pixel."""
    if site.text("coordinate_transformation_mode") != "output_half_pixel":
        raise GraphError("opset 15 has no 'half_pixel' coordinates")
    site.drop("coordinate_transformation_mode")


def dft_20(site: Site) -> None:
    """The axis was an attribute, with another default."""
    if site.input(2):
        site.set("axis", site.take_input(2).item())
    else:
        site.set("axis", site.rank(0) - 2)


def grid_sample_20(site: Site) -> None:
    """It sampled only images, and its modes said so."""
    only_rank(4)(site)
    if site.text("mode") != "nearest":
        site.set("mode", "bi" + site.text("mode"))


def quantize_21(site: Site) -> None:
    """Only the zero point could give the type."""
    if site.input(2) or site.integer("output_dtype", 0) == TensorProto.UINT8:
        site.drop("output_dtype")


def mod_28(site: Site) -> None:
    """Floats needed `fmod`."""
    dtype = site.dtype(site.input(0))
    is_integer = dtype is not None and dtype.kind in "iu"
    if not (is_integer or site.integer("fmod", 0)):
        raise GraphError("opset 27 needs fmod=1 unless the operands are integers")


def indices_29(site: Site) -> None:
    """The indices were int64, and there was no mean."""
    without_case("reduction", "mean")(site)
    if site.dtype(site.input(1)) != numpy.dtype("int64"):
        site.set_input(1, site.before("Cast", [site.input(1)], to=TensorProto.INT64))


def hamming_window_29(site: Site) -> None:
    """The coefficients were fixed, and not at today's defaults."""
    for name, value in OLD_HAMMING.items():
        if site.get(name).f != numpy.float32(value):
            raise GraphError(f"opset 28 has only the {name} {value:.6f}")
        site.drop(name)
