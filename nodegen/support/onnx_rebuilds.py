"""Rules that bring an ONNX node to an older opset by adding other operators.

Each is named after the opset whose change it undoes.
"""

from __future__ import annotations

import math

import numpy
from onnx import TensorProto, helper

from ..graph import GraphError
from ..onnx import Site
from .onnx_upgrades import MEAN_VARIANCE_AXES, is_on_last_axis


def softmax_13(site: Site) -> None:
    """It worked on all axes from `axis` on, so that axis must be the last."""
    if is_on_last_axis(site):
        return
    axis = site.integer("axis", -1)
    swap = list(range(site.rank(0)))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    site.set_input(0, site.before("Transpose", [site.input(0)], perm=swap))
    site.set("axis", len(swap) - 1)
    site.after("Transpose", [], perm=swap)


def shape_15(site: Site) -> None:
    """It gave all the dims."""
    if site.integer("start", 0) or site.has("end"):
        start = site.integer("start", 0)
        end = site.integer("end", numpy.iinfo(numpy.int64).max)
        site.after("Slice", [site.constant([start]), site.constant([end])])
    site.drop("start", "end")


def split_18(site: Site) -> None:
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


def _data_type(site: Site) -> int:
    """The first input's element type, by its number."""
    dtype = site.dtype(site.input(0))
    if dtype is None:
        raise GraphError(f"the element type of '{site.input(0)}' is unknown")
    return helper.np_dtype_to_tensor_dtype(dtype)


def _cast(site: Site, value: str, source: int, target: int) -> str:
    if source == target:
        return value
    return site.before("Cast", [value], to=target)


def group_normalization_21(site: Site) -> None:
    """The older version is deprecated, so each group is normalized as an instance."""
    x, scale, bias = site.node.input
    groups = site.get("num_groups").i
    own, stash = _data_type(site), site.integer("stash_type", TensorProto.FLOAT)
    dtype = helper.tensor_dtype_to_np_dtype(stash)
    by_group = site.constant([0, groups, -1])
    grouped = site.before("Reshape", [_cast(site, x, own, stash), by_group])
    ones, zeros = site.constant([1] * groups, dtype), site.constant([0] * groups, dtype)
    normal = site.before(
        "InstanceNormalization",
        [grouped, ones, zeros],
        epsilon=site.real("epsilon", 1e-5),
    )
    dims = [site.constant([0]), site.before("Shape", [scale]), site.constant([-1])]
    by_channel = site.before("Concat", dims, axis=0)
    y = site.before("Reshape", [_cast(site, normal, stash, own), by_channel])
    for op, operand in ("Mul", scale), ("Add", bias):
        column = site.before("Unsqueeze", [operand, site.constant([1])])
        y = site.before(op, [y, column])
    site.become("Reshape", [y, site.before("Shape", [x])])


def mean_variance_29(site: Site) -> None:
    """The older version has a fixed epsilon and a less exact variance, so it is spelt out."""
    own = wide = _data_type(site)
    if own != TensorProto.DOUBLE:
        wide = TensorProto.FLOAT
    axes = list(MEAN_VARIANCE_AXES)
    if site.has("axes"):
        axes = list(site.get("axes").ints)

    def mean(value: str) -> str:
        return site.before("ReduceMean", [value, site.constant(axes)])

    x = _cast(site, site.input(0), own, wide)
    centred = site.before("Sub", [x, mean(x)])
    deviation = site.before("Sqrt", [mean(site.before("Mul", [centred, centred]))])
    dtype = helper.tensor_dtype_to_np_dtype(wide)
    epsilon = site.constant(site.real("epsilon", 1e-9), dtype)
    site.become("Div", [centred, site.before("Add", [deviation, epsilon])])
    if wide != own:
        site.after("Cast", [], to=own)
