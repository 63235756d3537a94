"""Arithmetic, logic and activations: the nodes that work element by element."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from nodegen.graph import ElemKind, GraphError, NodeValue, Operand, SaveNode, Storage
from nodegen.graph.dims import NotKnown, Ratio, Symbol, is_multiple, maximum, minimum
from nodegen.graph.helpers import constant_value
from nodegen_ops import onnx

from .operands import (
    Number,
    broadcast_indices,
    ceil_div,
    elements_of,
    int_if_whole,
    is_negative,
    is_nonnegative,
    number,
    round_to_float32,
    scalar_of,
)
from .opsets import Rules, constant_like_input, for_each, has_one_element, take_float
from .terms import div, masked, rank, reshape_like, unbroadcast

if TYPE_CHECKING:
    import torch

    from nodegen.onnx import Site

Real: TypeAlias = Number | float
Operation: TypeAlias = Callable[..., Any]

_LARGEST_POWER = 64
_FLOAT_MAX = 3.4028234663852886e38
_ARITHMETIC = ("Add", "Div", "Mul", "Pow", "Sub")
_LOGIC = ("And", "Equal", "Greater", "Less", "Or", "Xor")


# Contents of small results


def element(
    operation: Operation, arguments: Sequence[object], result: NodeValue
) -> Real | None:
    """One element of `result`, or None if the operation cannot tell."""
    try:
        found = operation(*arguments)
        if isinstance(found, float) and result.elem_kind is ElemKind.FLOAT32:
            found = round_to_float32(found)
    except (NotKnown, ArithmeticError, ValueError):
        return None
    if isinstance(found, int | float):
        return int_if_whole(found)
    if isinstance(found, Symbol):
        return found
    return None


def each(
    operation: Operation, result: NodeValue, *operands: NodeValue
) -> list[Real | None]:
    """The elements of `result`, each from those of the operands that broadcast to it."""
    columns = []
    for operand in operands:
        items = elements_of(operand)
        columns.append([items[place] for place in broadcast_indices(operand, result)])
    return [element(operation, row, result) for row in zip(*columns, strict=True)]


def is_real(value: NodeValue) -> bool:
    """Whether its elements are floats. Raises NotKnown if their kind is unknown."""
    if value.elem_kind is None:
        raise NotKnown
    return "float" in value.elem_kind.value


def truncated_div(a: Number, b: Number) -> Number:
    """`a / b`, rounded toward zero."""
    if is_multiple(a, b):
        return a // b
    if is_negative(b):
        return -truncated_div(a, -b)
    if not is_nonnegative(b):
        raise NotKnown
    if is_nonnegative(a):
        return a // b
    ceiling = 0 if is_nonnegative(a + b - 1) else minimum(ceil_div(a, b), 0)
    quotient: Number = maximum(a // b, ceiling)
    return quotient


def div_content(result: NodeValue, a: NodeValue, b: NodeValue) -> list[Real | None]:
    """The elements after Div."""
    return each(operator.truediv if is_real(result) else truncated_div, result, a, b)


def truncated_remainder(a: Real, b: Real) -> Real:
    """The remainder with the sign of `a`."""
    if isinstance(a, float) or isinstance(b, float):
        raise NotKnown
    return a - b * truncated_div(a, b)


def power(base: Real, exponent: Real) -> Real:
    """`base ** exponent`, unless that would be huge, or rounded in a runtime's own way."""
    if isinstance(exponent, Symbol) or abs(exponent) > _LARGEST_POWER:
        raise NotKnown
    found = base**exponent
    if isinstance(found, float) and not found.is_integer():
        raise NotKnown
    return found


def sqrt(item: Real) -> Real:
    """An element of Sqrt."""
    if isinstance(item, Symbol):
        raise NotKnown
    return math.sqrt(item)


def round_half_even(item: Real) -> Real:
    """An element of Round."""
    if isinstance(item, Ratio):
        raise NotKnown
    if isinstance(item, Symbol):
        return item
    return round(item)


def select(condition: Number, a: Real, b: Real) -> Real:
    """An element of Where."""
    if isinstance(condition, Symbol) and a == b:
        return a
    return a if condition else b


def least(*items: Real) -> Any:
    """An element of Min."""
    return reduce(minimum, items)


def greatest(*items: Real) -> Any:
    """An element of Max."""
    return reduce(maximum, items)


def clip_content(
    result: NodeValue, input: NodeValue, low: NodeValue | None, high: NodeValue | None
) -> list[Real | None]:
    """The elements after Clip."""

    def clip(item: Real) -> Real:
        if low is not None:
            item = maximum(item, scalar_of(low))
        if high is not None:
            item = minimum(item, scalar_of(high))
        return item

    return each(clip, result, input)


# Derivatives


def extremum_grads(
    inputs: tuple[NodeValue, ...], result: NodeValue, grad: NodeValue
) -> list[Operand]:
    """The gradients of the inputs of Max or Min. Inputs that tie share it."""
    hits = [onnx.EqualNode(x, result) for x in inputs]
    share = div(grad, onnx.SumNode([onnx.CastLikeNode(hit, grad) for hit in hits]))
    return [
        unbroadcast(masked(share, hit), x, result)
        for hit, x in zip(hits, inputs, strict=True)
    ]


def clip_input_grad(node: onnx.ClipNode, grad: Operand) -> Operand:
    """The gradient passes between the bounds, and at them."""
    if node.min is not None:
        grad = masked(grad, onnx.GreaterOrEqualNode(node.input, node.min))
    if node.max is not None:
        grad = masked(grad, onnx.LessOrEqualNode(node.input, node.max))
    if rank(node.input) == 0:
        # Runtimes take a bound of one element for a scalar, whatever its rank.
        return reshape_like(grad, node.input)
    return grad


def clip_min_grad(node: onnx.ClipNode, grad: Operand) -> Operand | None:
    """Where the bounds meet or cross, the upper one decides."""
    if node.min is None:
        return None
    grad = masked(grad, onnx.LessNode(node.input, node.min))
    if node.max is not None:
        grad = masked(grad, onnx.LessNode(node.min, node.max))
    return unbroadcast(grad, node.min)


def clip_max_grad(node: onnx.ClipNode, grad: Operand) -> Operand | None:
    """The upper bound gets the gradient of each element that it decides."""
    if node.max is None:
        return None
    decides: Operand = onnx.GreaterNode(node.input, node.max)
    if node.min is not None:
        decides = onnx.OrNode(decides, onnx.GreaterNode(node.min, node.max))
    return unbroadcast(masked(grad, decides), node.max)


def dropout_grad(node: onnx.DropoutNode, grad: NodeValue) -> NodeValue:
    """The identity. Raises GraphError unless training mode is known to be off."""
    if node.training_mode is None:
        return grad
    is_training = constant_value(node.training_mode)
    if is_training is None or is_training:
        raise GraphError("it is random in training mode")
    return grad


# Rules


def renames_for_output(source: NodeValue, copy: NodeValue) -> bool:
    """Whether `copy` bears an output's name that `source` cannot take over in a file."""
    saves = (use.user for use in copy.uses if isinstance(use.user, SaveNode))
    if not any(save.placeholder.name == copy.name for save in saves):
        return False
    if (
        isinstance(source.node, Storage)
        or source.node.function is not copy.node.function
    ):
        return True
    return any(isinstance(use.user, SaveNode) for use in source.uses)


class Bounds(NamedTuple):
    """The bounds of a Clip."""

    low: float | None
    high: float | None


def joined_bounds(
    inner: tuple[NodeValue | float | None, NodeValue | None],
    outer: tuple[NodeValue | float | None, NodeValue | None],
) -> Bounds | None:
    """The bounds of one Clip for two, if all are finite constants and the ranges meet."""
    for bound in (*inner, *outer):
        # An omitted bound is the largest finite number, so an infinite one is wider.
        if isinstance(bound, NodeValue):
            held = number(bound)
            if held is None or not math.isfinite(held):
                return None
    low = max(_bound_values(inner[0], outer[0]), default=None)
    high = min(_bound_values(inner[1], outer[1]), default=None)
    if low is not None and high is not None and low > high:
        return None
    return Bounds(low, high)


def _bound_values(*bounds: NodeValue | float | None) -> list[float]:
    found = (number(b) if isinstance(b, NodeValue) else b for b in bounds)
    return [bound for bound in found if bound is not None]


# Kernels


def torch_div(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Divides. Integers round towards zero."""
    return a / b if a.is_floating_point() else a.div(b, rounding_mode="trunc")


# Opset changes


def _add_trailing_axes(site: Site, index: int, count: int) -> None:
    if count > 0:
        rank = site.rank(index)
        axes = list(range(rank, rank + count))
        site.set_input(index, site.before("Unsqueeze", [site.input(index)], axes=axes))


def _has_same_shape(site: Site, index: int) -> bool:
    """Whether this input is known to have the shape of the first."""
    dims = site.dims(index)
    return dims is not None and None not in dims and dims == site.dims(0)


def upgrade_broadcast_7(site: Site) -> None:
    """The second operand lined up at `axis`; now it lines up at the end."""
    if site.integer("broadcast", 0) and site.has("axis"):
        axis = site.integer("axis", 0)
        if axis < 0:
            axis += site.rank(0)
        _add_trailing_axes(site, 1, site.rank(0) - axis - site.rank(1))
    site.drop("broadcast", "axis")


def _downgrade_broadcast_7(site: Site) -> None:
    """Only the second operand was broadcast, as one element or as trailing dims."""
    if _has_same_shape(site, 1):
        return
    start = site.rank(0) - site.rank(1)
    first, second = site.dims(0) or (), site.dims(1) or ()
    is_suffix = None not in second and first[start:] == second
    if start < 0 or not (is_suffix or has_one_element(site, 1)):
        raise GraphError("opset 6 cannot broadcast its operands")
    site.set("broadcast", 1)


def _downgrade_broadcast_8(site: Site) -> None:
    """All operands had one shape."""
    if not all(_has_same_shape(site, i) for i in range(1, len(site.node.input))):
        raise GraphError(
            "opset 7 cannot broadcast, and its operands' shapes may differ"
        )


def _downgrade_mod_28(site: Site) -> None:
    """Floats needed `fmod`."""
    dtype = site.dtype(site.input(0))
    is_integer = dtype is not None and dtype.kind in "iu"
    if not (is_integer or site.integer("fmod", 0)):
        raise GraphError("opset 27 needs fmod=1 unless the operands are integers")


def _upgrade_prelu_7(site: Site) -> None:
    """A vector of slopes was per channel; now it lines up at the end."""
    if site.rank(1) == 1 and site.dims(1) != (1,):
        _add_trailing_axes(site, 1, site.rank(0) - 2)


def _downgrade_prelu_7(site: Site) -> None:
    """The slope did not broadcast."""
    if not (has_one_element(site, 1) or _has_same_shape(site, 1)):
        raise GraphError("opset 6 cannot broadcast its slope")


def _upgrade_clip_11(site: Site) -> None:
    """The bounds are inputs now, and default to the range of the element type."""
    is_double = site.dtype(site.input(0)) == "float64"
    for index, name, default in (1, "min", -_FLOAT_MAX), (2, "max", _FLOAT_MAX):
        if site.has(name) or is_double:
            site.set_input(index, constant_like_input(site, site.real(name, default)))
        site.drop(name)


def _downgrade_clip_11(site: Site) -> None:
    """The bounds were attributes, and defaulted to the range of float32."""
    is_double = site.dtype(site.input(0)) == "float64"
    for index, name, unbounded in (1, "min", -math.inf), (2, "max", math.inf):
        if site.input(index):
            site.set(name, take_float(site, index))
        elif is_double:
            site.set(name, unbounded)
    if site.real("min", -math.inf) > site.real("max", math.inf):
        raise GraphError("opset 10 needs its lower bound to be at most its upper one")


def upgrade_is_test_7(site: Site) -> None:
    """The runtime chooses the mode now."""
    if not site.integer("is_test", 1):
        raise GraphError("opset 7 cannot ask for training mode")
    site.drop("is_test")


def _refuse_read_mask(site: Site) -> None:
    """Before opset 12, a Dropout's mask has no defined value outside training."""
    for mask in filter(None, site.node.output[1:]):
        if site.is_read(mask):
            raise GraphError(f"its mask '{mask}' is in use, and would change")


def _convert_dropout_10(site: Site) -> None:
    """The mask changes its element type, so it goes."""
    _refuse_read_mask(site)
    site.keep_first_output()


def _upgrade_dropout_12(site: Site) -> None:
    """The ratio is an input now."""
    _refuse_read_mask(site)
    if site.has("ratio"):
        site.set_input(1, site.constant(site.get("ratio").f, "float32"))
    site.drop("ratio")


def _downgrade_dropout_12(site: Site) -> None:
    """There was no training mode, outside which the ratio and the seed do nothing."""
    _refuse_read_mask(site)
    if site.input(2) and site.take_input(2).any():
        raise GraphError("opset 11 cannot ask for training mode")
    if site.known(1) is not None:
        site.set("ratio", float(site.take_input(1).item()))
    site.set_input(1, "")
    site.drop("seed")


UPGRADES: Rules = {
    **for_each((*_ARITHMETIC, *_LOGIC), 7, upgrade_broadcast_7),
    ("Clip", 11): _upgrade_clip_11,
    ("Dropout", 7): upgrade_is_test_7,
    ("Dropout", 10): _convert_dropout_10,
    ("Dropout", 12): _upgrade_dropout_12,
    ("PRelu", 7): _upgrade_prelu_7,
}
DOWNGRADES: Rules = {
    **for_each((*_ARITHMETIC, *_LOGIC), 7, _downgrade_broadcast_7),
    **for_each(("Max", "Mean", "Min", "Sum"), 8, _downgrade_broadcast_8),
    ("Clip", 11): _downgrade_clip_11,
    ("Dropout", 7): lambda site: site.set("is_test", 1),
    ("Dropout", 10): _convert_dropout_10,
    ("Dropout", 12): _downgrade_dropout_12,
    ("Mod", 28): _downgrade_mod_28,
    ("PRelu", 7): _downgrade_prelu_7,
}
