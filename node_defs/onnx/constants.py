"""The nodes that make a tensor out of members, bounds or a shape."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from nodegen.graph import GraphError, Node, NodeValue, Type
from nodegen.graph.abi import Array
from nodegen.graph.dims import Symbol, is_at_least
from nodegen.graph.helpers import tensor
from nodegen.graph.queries import peek_members

from .cast import DOUBLE, FLOAT, FLOAT16
from .operands import Number, count_steps, fixed_dims, scalar_of
from .opsets import Rules

if TYPE_CHECKING:
    from nodegen.onnx import Site

_MEMBER_KINDS = {
    "value_float": "float32",
    "value_int": "int64",
    "value_string": "string",
}


# Types


def constant_type(node: Node) -> Type:
    """The type of a Constant node's one member. A tensor's data is not read."""
    given = peek_members(node)
    if len(given) != 1:
        raise GraphError(f"a constant has one value, not {len(given)}")
    [(name, data)] = given.items()
    if isinstance(data, Type):
        return tensor(data.elem_kind, data.dims)
    kind = _MEMBER_KINDS[name.removesuffix("s")]
    if isinstance(data, tuple):
        return tensor(kind, [len(data)])
    return tensor(kind, [])


def default_fill() -> Array:
    """What ConstantOfShape fills with, unless it is told."""
    # Importing a dialect does not import numpy.
    import numpy

    return numpy.zeros(1, "float32")


def fill_content(value: Array, result: NodeValue) -> list[int] | None:
    """The elements of ConstantOfShape."""
    if value.dtype.kind not in "biuf" or not float(value.item()).is_integer():
        return None
    return [int(value.item())] * math.prod(fixed_dims(result))


def range_length(start: NodeValue, limit: NodeValue, delta: NodeValue) -> Number:
    """How many elements Range gives."""
    first, last, step = scalar_of(start), scalar_of(limit), scalar_of(delta)
    if isinstance(first, float) or isinstance(last, float) or isinstance(step, float):
        return _fractional_length(first, last, step)
    if is_at_least(step, 0) and not is_at_least(0, step):
        return count_steps(last - first, step)
    if is_at_least(-1, step):
        return count_steps(first - last, -step)
    return Symbol()


def _fractional_length(*bounds: Number | float) -> Number:
    numbers = [bound for bound in bounds if not isinstance(bound, Symbol)]
    if len(numbers) < 3 or not all(map(math.isfinite, numbers)) or not numbers[2]:
        return Symbol()
    first, last, step = numbers
    steps = (last - first) / step
    # So near a whole number, the answer depends on the precision that a runtime uses.
    if steps != round(steps) and math.isclose(steps, round(steps), rel_tol=1e-6):
        return Symbol()
    return max(math.ceil(steps), 0)


def range_content(
    start: NodeValue, delta: NodeValue, result: NodeValue
) -> list[Number] | None:
    """The elements of Range."""
    first, step = scalar_of(start), scalar_of(delta)
    if isinstance(first, float) or isinstance(step, float):
        return None
    return [first + step * index for index in range(fixed_dims(result)[0])]


# Opset changes


def _downgrade_constant_9(site: Site) -> None:
    """The operator held only floats. An initializer holds anything."""
    held = site.held_tensor()
    if held is not None and held.data_type not in (FLOAT16, FLOAT, DOUBLE):
        site.become_initializer(held)


def _downgrade_constant_12(site: Site) -> None:
    """The value was always a tensor."""
    held = site.held_tensor()
    if held is not None and not site.has("value"):
        site.node.attribute[0].name = "value"
        site.set("value", held)


DOWNGRADES: Rules = {
    ("Constant", 9): _downgrade_constant_9,
    ("Constant", 12): _downgrade_constant_12,
}
