"""Numbers in the place of an input, before it is known what type they must have."""

from __future__ import annotations

from collections.abc import Sequence

from ..._spec import ElemKind
from .._ir._node import Node, Operand
from .._ir._value import NodeValue, checked_value
from .._schema._definition import InputDef, NodeDef, ResultDef
from .._typesystem._contents import array_content
from .._typesystem._errors import ArgumentError
from .._typesystem._types import UNKNOWN, TensorType, Type


class Literal(Node):
    """Never in a function: the pass that adds its user turns it into a constant."""

    __slots__ = ("data",)

    definition = NodeDef(
        "Literal",
        inputs=(InputDef("Like", "like", optional=True),),
        results=(ResultDef("Result", "result"),),
    )

    def __init__(self, data: object, like: Operand | ElemKind | None) -> None:
        import numpy

        array = numpy.asarray(data)
        if array.dtype.kind not in "biufcV":
            raise ArgumentError(
                f"expected a value, a number or a list of numbers, not {data!r}"
            )
        self.data = data
        if isinstance(like, ElemKind):
            super().__init__([None], [], [TensorType(like, array.shape)])
        else:
            super().__init__([like], [], [TensorType(None, array.shape)])

    def _infer_result(self) -> Type:
        [like] = self.inputs
        if like is None:
            return UNKNOWN
        return TensorType(like.elem_kind, None)

    def _content_of_result(self) -> Sequence[int] | None:
        import numpy

        return array_content(numpy.asarray(self.data))


def literal(data: object, like: Operand | ElemKind | None = None) -> NodeValue:
    """Makes a constant for a rule or an expansion. A graph value is returned as it is.

    It gets the element kind of `like`, or else the one that its user calls for.
    """
    if data is None:
        # An omitted input stays omitted.
        return data  # type: ignore[return-value]
    if isinstance(data, NodeValue | Node):
        return checked_value(data)
    return checked_value(Literal(data, like))
