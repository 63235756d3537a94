"""What the families' rules for `load(opset=)` share.

A family lists its rules in `UPGRADES` and `DOWNGRADES`, by operator and by the opset that
changed it. A version needs no rule if it only adds types, optional values, or attributes
whose defaults are the old behaviour.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

from nodegen.graph import GraphError

if TYPE_CHECKING:
    from nodegen.onnx import Site

Rule: TypeAlias = Callable[["Site"], None]
Rules: TypeAlias = dict[tuple[str, int], Rule]


def for_each(ops: Iterable[str], opset: int, rule: Rule) -> Rules:
    """The same rule for several operators."""
    return {(op, opset): rule for op in ops}


def rename_to(op: str) -> Rule:
    """A rule that gives the node another operator name."""

    def rule(site: Site) -> None:
        site.node.op_type = op

    return rule


def ints_to_inputs(*names: str) -> Rule:
    """A rule that turns these list attributes into the inputs after the first."""

    def rule(site: Site) -> None:
        for index, name in enumerate(names, start=1):
            if values := list(site.get(name).ints):
                site.set_input(index, site.constant(values))
            site.drop(name)

    return rule


def inputs_to_ints(*names: str) -> Rule:
    """A rule that turns the inputs after the first into these list attributes."""

    def rule(site: Site) -> None:
        for index, name in enumerate(names, start=1):
            if not site.input(index):
                continue
            values = take_ints(site, index)
            if not values:
                raise GraphError(f"opset {site.opset} cannot express empty '{name}'")
            site.set(name, values)

    return rule


def without_case(attribute: str, *cases: str) -> Rule:
    """A rule for an older version that lacks these values of a string attribute."""

    def rule(site: Site) -> None:
        if site.text(attribute) in cases:
            raise GraphError(
                f"opset {site.opset} has no {attribute} '{site.text(attribute)}'"
            )

    return rule


def only_rank(rank: int) -> Rule:
    """A rule for an older version that takes a first input of just this rank."""

    def rule(site: Site) -> None:
        if site.rank(0) != rank:
            raise GraphError(f"opset {site.opset} needs an input of rank {rank}")

    return rule


def count_axes_from_front(site: Site) -> None:
    """The rule for opset 10, whose axes could not count from the back."""
    if site.has("axis"):
        site.set("axis", from_front(site, [site.get("axis").i])[0])
    for name in "axes", "scan_input_axes", "scan_output_axes":
        axes = list(site.get(name).ints)
        if min(axes, default=0) >= 0:
            continue
        if name != "axes":
            raise GraphError(f"opset 10 has no negative '{name}'")
        site.set(name, from_front(site, axes))


def from_front(site: Site, axes: list[int], added: int = 0) -> list[int]:
    """The axes without negative ones. The result has `added` more than the input."""
    if all(axis >= 0 for axis in axes):
        return axes
    rank = site.rank(0) + added
    return [axis % rank for axis in axes]


def take_ints(site: Site, index: int) -> list[int]:
    """Omits a constant input, and returns its integers."""
    return [int(value) for value in site.take_input(index).astype("int64").flat]


def take_float(site: Site, index: int) -> float:
    """Omits a constant input, and returns its value if a 32-bit attribute can hold it."""
    import numpy

    value = float(site.take_input(index).item())
    with numpy.errstate(over="ignore"):
        rounded = float(numpy.float32(value))
    if rounded != value and not math.isnan(value):
        raise GraphError(f"an attribute of opset {site.opset} cannot hold {value}")
    return value


def has_one_element(site: Site, index: int) -> bool:
    """Whether this input is known to have one element."""
    dims = site.dims(index)
    return dims is not None and all(dim == 1 for dim in dims)


def constant_like_input(site: Site, value: float) -> str:
    """Adds a constant in the element type of the first input, and returns its name."""
    import numpy

    dtype = site.dtype(site.input(0))
    if dtype is not None:
        # A bound beyond the range of float16 is rightly infinite.
        with numpy.errstate(over="ignore"):
            return site.constant(value, dtype)
    if site.target < 15:
        raise GraphError(f"the element type of '{site.input(0)}' is unknown")
    inputs = [site.constant(value, "float32"), site.input(0)]
    return site.before("CastLike", inputs, at=15)
