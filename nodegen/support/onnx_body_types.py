"""Types of the ONNX nodes that run a body, and of those bodies' parameters."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from ..graph import (
    ElemKind,
    Function,
    GraphError,
    NodeValue,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
)
from ..graph._internal import Dim, Symbol, declared_type, is_at_least
from ..graph.helpers import shape_value, tensor, unknown, with_dims
from .onnx_operand_types import Number, counted, only, position, shared, sizes_of

_COUNTER_KINDS = (ElemKind.INT64, ElemKind.BOOL)


def _outputs(body: Function) -> list[Type]:
    return [output.type for output in body.outputs]


def either(a: Type, b: Type) -> Type:
    """What is known of a value that has one of two types."""
    if isinstance(a, SequenceType | OptionalType) and isinstance(b, type(a)):
        return type(a)(either(a.element, b.element))
    if not isinstance(a, TensorType) or not isinstance(b, TensorType):
        # ONNX lets the two differ only in their dims.
        return without_dims(b if a == unknown() else a)
    kind = a.elem_kind or b.elem_kind
    if b.elem_kind not in (kind, None):
        raise GraphError(f"one result cannot be both {a} and {b}")
    if a.dims is None or a.rank != b.rank:
        return tensor(kind, None)
    pairs = zip(a.dims, b.dims, strict=True)
    return tensor(kind, [x if x == y else None for x, y in pairs])


def without_dims(like: Type) -> Type:
    """The same type, in which no tensor has a known rank."""
    if isinstance(like, SequenceType | OptionalType):
        return type(like)(without_dims(like.element))
    if isinstance(like, TensorType):
        return with_dims(like, None)
    return like


def branched(
    cond: NodeValue, then_branch: Function, else_branch: Function
) -> list[Type]:
    """The results of If."""
    taken, other = _outputs(then_branch), _outputs(else_branch)
    counted("outputs of the else branch", other, len(taken))
    match shape_value(cond):
        case (0,):
            return other
        case (1,):
            return taken
    return list(map(either, taken, other))


def branch_parameters(cond: NodeValue, wanted: bool) -> list[Type] | None:
    """A branch has no parameters. None says that it never runs."""
    if shape_value(cond) == (not wanted,):
        return None
    return []


def loop_parameters(initial: Sequence[NodeValue], body: Function) -> list[Type]:
    """What Loop passes to its body. A carried value may change its dims on the way."""
    # The first two are scalars, or lists of one if the body says so.
    counters = [
        tensor(kind, [1] * (declared_type(parameter.result).rank == 1))
        for kind, parameter in zip(_COUNTER_KINDS, body.inputs, strict=False)
    ]
    return counters + [without_dims(value.type) for value in initial]


def _stacked(step: Type, axis: int, length: Number | Dim) -> Type:
    if step.dims is None:
        return step
    dims = list(step.dims)
    dims.insert(position(axis, len(dims) + 1), length)
    return with_dims(step, dims)


def _carried(first: Type, last: Type) -> Type:
    """The body may run no time at all."""
    if isinstance(first, TensorType):
        return either(first, last)
    # A sequence gathers elements of any dims, whatever the body declares.
    return without_dims(last)


def _is_at_least_one(value: NodeValue | None) -> bool:
    """An omitted limit or condition lets the body run."""
    return value is None or is_at_least(only(value), 1)


def looped(
    limit: NodeValue | None,
    cond: NodeValue | None,
    initial: Sequence[NodeValue],
    body: Function,
) -> list[Type]:
    """The results of Loop."""
    outputs = _outputs(body)[1:]
    for parameter, output in zip(body.inputs[2:], outputs, strict=False):
        rank = parameter.type.rank
        if rank is not None and output.rank not in (rank, None):
            raise GraphError(
                f"its body takes {parameter.type}, but gives back {output}"
            )
    carried = map(_carried, [value.type for value in initial], outputs)
    steps = outputs[len(initial) :]
    if not (_is_at_least_one(limit) and _is_at_least_one(cond)):
        # If the body never runs, onnxruntime gives 0 for each dim that is not a number.
        steps = [_numbers_only(step) for step in steps]
    return [*carried, *[_stacked(step, 0, None) for step in steps]]


def _numbers_only(type: Type) -> Type:
    if type.dims is None:
        return type
    return with_dims(type, [dim if isinstance(dim, int) else None for dim in type.dims])


def _without_axis(value: NodeValue, axis: int) -> Type:
    if value.dims is None:
        return value.type
    dims = list(value.dims)
    del dims[position(axis, len(dims))]
    return with_dims(value, dims)


def scan_parameters(inputs: Sequence[NodeValue], axes: Sequence[int]) -> list[Type]:
    """What Scan passes to its body. Its states keep their dims."""
    states = len(inputs) - len(axes)
    slices = map(_without_axis, inputs[states:], axes)
    return [*[value.type for value in inputs[:states]], *slices]


def scanned(
    inputs: Sequence[NodeValue],
    body: Function,
    input_axes: Sequence[int],
    output_axes: Sequence[int],
) -> list[Type]:
    """The results of Scan."""
    states = len(inputs) - len(input_axes)
    lengths = [
        sizes_of(value)[position(axis, len(value.dims))]
        for value, axis in zip(inputs[states:], input_axes, strict=True)
        if value.dims is not None
    ]
    length = reduce(shared, lengths or [Symbol()])
    steps = _outputs(body)[states:]
    counted("output axes", output_axes, len(steps))
    stacks = [_stacked(s, a, length) for s, a in zip(steps, output_axes, strict=True)]
    return [value.type for value in inputs[:states]] + stacks


def batched_scan_parameters(inputs: Sequence[NodeValue], scans: int) -> list[Type]:
    """What the first Scan, whose operands all start with a batch axis, passes on."""
    skipped = [1] * (len(inputs) - scans) + [2] * scans
    return [
        with_dims(value, value.dims and value.dims[count:])
        for value, count in zip(inputs, skipped, strict=True)
    ]


def batch_scanned(
    inputs: Sequence[NodeValue], body: Function, scans: int
) -> list[Type]:
    """The results of the first Scan."""
    states = len(inputs) - scans
    batch, length = sizes_of(inputs[states])[:2]
    steps = _outputs(body)[states:]
    stacks = [_stacked(_stacked(step, 0, length), 0, batch) for step in steps]
    return [value.type for value in inputs[:states]] + stacks


def map_parameters(inputs: Sequence[NodeValue]) -> list[Type]:
    """What SequenceMap passes to its body: an element of a sequence, or all of a tensor."""
    types = [value.type for value in inputs]
    return [t.element if isinstance(t, SequenceType) else t for t in types]


def mapped(body: Function) -> list[Type]:
    """The results of SequenceMap."""
    return [SequenceType(element) for element in _outputs(body)]
