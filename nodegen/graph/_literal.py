"""Numbers in the place of an input, before it is known what type they must have."""

from __future__ import annotations

from typing import Any

from .._spec import ElemKind
from ._definition import InputDef, NodeDef, ResultDef
from ._errors import ArgumentError
from ._node import Node, Operand
from ._types import TensorType
from ._value import NodeValue, checked_value


class Literal(Node):
    """Never in a function: the pass that adds its user turns it into a constant."""

    __slots__ = ("data",)

    definition = NodeDef(
        "Literal",
        inputs=(InputDef("Like", "like", optional=True),),
        results=(ResultDef("Result", "result"),),
    )

    def __init__(self, data: Any, like: Operand | ElemKind | None) -> None:
        import numpy

        array = numpy.asarray(data)
        if array.dtype.kind not in "biufcV":
            raise ArgumentError(
                f"expected a value, a number or a list of numbers, not {data!r}"
            )
        self.data = data
        kind = like if isinstance(like, ElemKind) else None
        super().__init__([None if kind else like], [], [TensorType(kind, array.shape)])


def literal(data: Any, like: Operand | ElemKind | None = None) -> NodeValue:
    """A constant, for rules and expansions. A value is passed through.

    It gets the element kind of `like`, or else the one that its user calls for.
    """
    if data is None:
        return data  # type: ignore[return-value]
    return checked_value(
        data if isinstance(data, NodeValue | Node) else Literal(data, like)
    )
