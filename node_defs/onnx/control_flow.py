"""If, Loop and Scan, and the sequences that they carry.

A sequence's type says what its elements share. Its content is the dims of each in turn.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

from nodegen.graph import (
    ElemKind,
    Function,
    GraphError,
    NodeValue,
    OptionalType,
    Placeholder,
    SequenceType,
    TensorType,
    Type,
)
from nodegen.graph.dims import Dim, NotKnown, Symbol, is_at_least, is_multiple
from nodegen.graph.helpers import shape_value, tensor, unknown, with_dims
from nodegen.graph.queries import declared_type, held_content

from .operands import (
    Number,
    check_count,
    dims_of,
    integers,
    integers_of,
    normalize_axis,
    scalar_of,
    sizes_of,
    unify,
)
from .opsets import Rules, count_axes_from_front

if TYPE_CHECKING:
    from nodegen.onnx import Site

_COUNTER_KINDS = (ElemKind.INT64, ElemKind.BOOL)
_MOST_PARTS = 64


# Types of results and of bodies' parameters


def _outputs(body: Function) -> list[Type]:
    return [output.type for output in body.outputs]


def _either(a: Type, b: Type) -> Type:
    """What is known of a value that has one of two types."""
    if isinstance(a, SequenceType | OptionalType) and isinstance(b, type(a)):
        return type(a)(_either(a.element, b.element))
    if not isinstance(a, TensorType) or not isinstance(b, TensorType):
        # ONNX lets the two differ only in their dims.
        return _without_dims(b if a == unknown() else a)
    kind = a.elem_kind or b.elem_kind
    if b.elem_kind not in (kind, None):
        raise GraphError(f"one result cannot be both {a} and {b}")
    if a.dims is None or a.rank != b.rank:
        return tensor(kind, None)
    pairs = zip(a.dims, b.dims, strict=True)
    return tensor(kind, [x if x == y else None for x, y in pairs])


def _without_dims(like: Type) -> Type:
    """The same type, in which no tensor has a known rank."""
    if isinstance(like, SequenceType | OptionalType):
        return type(like)(_without_dims(like.element))
    if isinstance(like, TensorType):
        return with_dims(like, None)
    return like


def branch_parameters(cond: NodeValue, wanted: bool) -> list[Type] | None:
    """A branch has no parameters. None says that it never runs."""
    if shape_value(cond) == (not wanted,):
        return None
    return []


def if_types(
    cond: NodeValue, then_branch: Function, else_branch: Function
) -> list[Type]:
    """The results of If."""
    taken, other = _outputs(then_branch), _outputs(else_branch)
    check_count("outputs of the else branch", other, len(taken))
    match shape_value(cond):
        case (0,):
            return other
        case (1,):
            return taken
    return list(map(_either, taken, other))


def loop_parameters(initial: Sequence[NodeValue], body: Function) -> list[Type]:
    """What Loop passes to its body. A carried value may change its dims on the way."""
    # The first two are scalars, or lists of one if the body says so.
    counters = [
        tensor(kind, [1] * (declared_type(parameter.result).rank == 1))
        for kind, parameter in zip(_COUNTER_KINDS, body.inputs, strict=False)
    ]
    return counters + [_without_dims(value.type) for value in initial]


def _stacked(step: Type, axis: int, length: Number | Dim) -> Type:
    if step.dims is None:
        return step
    dims = list(step.dims)
    dims.insert(normalize_axis(axis, len(dims) + 1), length)
    return with_dims(step, dims)


def _carried(first: Type, last: Type) -> Type:
    """The body may run no time at all."""
    if isinstance(first, TensorType):
        return _either(first, last)
    # A sequence gathers elements of any dims, whatever the body declares.
    return _without_dims(last)


def _is_at_least_one(value: NodeValue | None) -> bool:
    """An omitted limit or condition lets the body run."""
    return value is None or is_at_least(scalar_of(value), 1)


def loop_types(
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
        steps = [_in_an_empty_stack(end) for end in body.outputs[1 + len(initial) :]]
    return [*carried, *[_stacked(step, 0, None) for step in steps]]


def _in_an_empty_stack(output: Placeholder) -> Type:
    """Keeps the declared numbers. If the body never runs, onnxruntime gives 0 for the rest."""
    type, declared = output.type, declared_type(output.result)
    if type.dims is None:
        return type
    if declared.rank != type.rank:
        return with_dims(type, [None] * type.rank)
    pairs = zip(type.dims, declared.dims, strict=True)
    return with_dims(
        type, [a if isinstance(a, int) and a == b else None for a, b in pairs]
    )


def _without_axis(value: NodeValue, axis: int) -> Type:
    if value.dims is None:
        return value.type
    dims = list(value.dims)
    del dims[normalize_axis(axis, len(dims))]
    return with_dims(value, dims)


def scan_parameters(inputs: Sequence[NodeValue], axes: Sequence[int]) -> list[Type]:
    """What Scan passes to its body. Its states keep their dims."""
    states = len(inputs) - len(axes)
    slices = map(_without_axis, inputs[states:], axes)
    return [*[value.type for value in inputs[:states]], *slices]


def scan_types(
    inputs: Sequence[NodeValue],
    body: Function,
    input_axes: Sequence[int],
    output_axes: Sequence[int],
) -> list[Type]:
    """The results of Scan."""
    states = len(inputs) - len(input_axes)
    lengths = [
        sizes_of(value)[normalize_axis(axis, len(value.dims))]
        for value, axis in zip(inputs[states:], input_axes, strict=True)
        if value.dims is not None
    ]
    length = reduce(unify, lengths or [Symbol()])
    steps = _outputs(body)[states:]
    check_count("output axes", output_axes, len(steps))
    stacks = [_stacked(s, a, length) for s, a in zip(steps, output_axes, strict=True)]
    return [value.type for value in inputs[:states]] + stacks


def batched_scan_parameters(inputs: Sequence[NodeValue], scans: int) -> list[Type]:
    """What the first Scan, whose operands all start with a batch axis, passes on."""
    skipped = [1] * (len(inputs) - scans) + [2] * scans
    return [
        with_dims(value, value.dims and value.dims[count:])
        for value, count in zip(inputs, skipped, strict=True)
    ]


def batched_scan_types(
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


def map_types(body: Function) -> list[Type]:
    """The results of SequenceMap."""
    return [SequenceType(element) for element in _outputs(body)]


# Types of sequences


def item_type(sequence: NodeValue, index: NodeValue) -> Type:
    """The result of SequenceAt."""
    if not isinstance(sequence.type, SequenceType):
        raise NotKnown
    common, dims, place = (
        sequence.type.element,
        held_content(sequence),
        scalar_of(index),
    )
    if dims is None or not common.rank or not isinstance(place, int):
        return common
    start = normalize_axis(place, len(dims) // common.rank) * common.rank
    return with_dims(common, dims[start : start + common.rank])


def construct_type(inputs: Sequence[NodeValue]) -> Type:
    """The result of SequenceConstruct."""
    return SequenceType(reduce(_either, [value.type for value in inputs]))


def construct_content(inputs: Sequence[NodeValue]) -> list[Dim] | None:
    """The content of SequenceConstruct's result."""
    if len({len(dims_of(value)) for value in inputs}) != 1:
        return None
    return [dim for value in inputs for dim in dims_of(value)]


def _part(size: Number, split: NodeValue) -> Number:
    """The length of every part, if they all have the same."""
    first, *others = integers_of(split) or [Symbol()]
    if split.dims != ():
        unify(size, sum(others, first))
    # A scalar is the length of each part but the last.
    if split.dims == () and not is_multiple(size, first):
        return Symbol()
    if all(is_at_least(first, other) and is_at_least(other, first) for other in others):
        return first
    return Symbol()


def split_type(
    input: NodeValue, split: NodeValue | None, axis: int, keepdims: int
) -> Type:
    """The result of SplitToSequence."""
    sizes = sizes_of(input)
    axis = normalize_axis(axis, len(sizes))
    if split is not None:
        sizes[axis] = _part(sizes[axis], split)
    elif keepdims:
        sizes[axis] = 1
    else:
        del sizes[axis]
    return SequenceType(with_dims(input, sizes))


def split_content(
    input: NodeValue, split: NodeValue | None, axis: int
) -> list[Number] | None:
    """The content of SplitToSequence's result."""
    if split is None:
        return None
    is_step = split.dims == ()
    lengths = part_sizes(input, split, axis) if is_step else integers_of(split)
    if lengths is None:
        return None
    sizes, found = sizes_of(input), []
    for length in lengths:
        sizes[axis] = length
        found += sizes
    return found


# Rules


def part_sizes(x: NodeValue, split: NodeValue, axis: int) -> list[int] | None:
    """The sizes of the parts that a SplitToSequence makes, if they are few numbers."""
    sizes = integers(split)
    if sizes and split.dims == ():
        total = x.dims[axis] if x.dims else None
        if not isinstance(total, int) or not 0 < total <= sizes[0] * _MOST_PARTS:
            return None
        sizes = [min(sizes[0], total - start) for start in range(0, total, sizes[0])]
    return sizes if sizes and len(sizes) <= _MOST_PARTS else None


def index_in(position: NodeValue, items: Sequence[object]) -> int | None:
    """A constant position, if `items` has it."""
    listed = integers(position)
    if not listed or not -len(items) <= listed[0] < len(items):
        return None
    return listed[0]


# Opset changes


def _downgrade_if_11(site: Site) -> None:
    """Both branches gave one shape, so runtimes take what they know of either for both."""
    ours, theirs = site.body_dims("then_branch"), site.body_dims("else_branch")
    for name, first, second in zip(site.node.output, ours, theirs, strict=True):
        if first != second:
            raise GraphError(f"its branches may give '{name}' different shapes")


def _refuse_scan_9(site: Site) -> None:
    raise GraphError("opset 9 took the batch axis from its values")


UPGRADES: Rules = {("Scan", 9): _refuse_scan_9}
DOWNGRADES: Rules = {
    ("If", 11): _downgrade_if_11,
    ("Scan", 9): _refuse_scan_9,
    ("Scan", 11): count_axes_from_front,
}
