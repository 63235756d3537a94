"""ONNX's control flow in Python, for bodies that are mixed or that are looked into."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy

from ..graph import Function, GraphError, Node, Placeholder, Type
from ..graph._internal import Array, declared_type, dtype_of, merged

# Takes a body and its arguments, and gives its outputs.
RunBody: TypeAlias = Callable[[Function, Sequence[object]], list[Any]]
# The node is `Any`, since helpers lie below the classes.
Flow: TypeAlias = Callable[[Any, list[Any], RunBody], list[Any]]


def _stacked(rows: Sequence[Array], type: Type, axis: int = 0) -> Array:
    """Without rows, the shape comes from their `type`, with 0 for each open dim."""
    if rows:
        return numpy.stack(rows, axis)
    if type.elem_kind is None:
        raise GraphError("its body never ran, and gives an unknown element kind")
    dims = [dim if isinstance(dim, int) else 0 for dim in type.dims or ()]
    return numpy.moveaxis(numpy.empty([0, *dims], dtype_of(type.elem_kind)), 0, axis)


def _row_type(output: Placeholder) -> Type:
    """Where no row shows its dims, onnxruntime takes those that the file declares."""
    return merged(output.type, declared_type(output.result))


def _if(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    if inputs[0].item():
        return run(node.then_branch, [])
    return run(node.else_branch, [])


def _loop(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    limit, going, *state = inputs
    types = list(map(_row_type, node.body.outputs[1 + len(state) :]))
    columns: list[list[Array]] = [[] for _ in types]
    # Each is a scalar, unless the body declares a dim for it.
    counter, condition = ([1] * (p.type.rank or 0) for p in node.body.inputs[:2])
    if going is None:
        going = numpy.array(True)
    turns = itertools.count() if limit is None else range(limit.item())
    for turn in turns:
        if not going.item():
            break
        arguments = [
            numpy.full(counter, turn, "int64"),
            going.reshape(condition),
            *state,
        ]
        going, *outputs = run(node.body, arguments)
        state = outputs[: len(state)]
        for column, row in zip(columns, outputs[len(state) :], strict=True):
            column.append(row.copy())
    return [*state, *map(_stacked, columns, types)]


def _scanned(
    body: Function, state: list[Any], sequences: Sequence[Array], run: RunBody
) -> tuple[list[Any], list[list[Array]]]:
    """Goes along the first axis. Gives the last state, and the rows of each other output."""
    if len({len(sequence) for sequence in sequences}) > 1:
        raise GraphError("its scanned inputs differ in length")
    columns: list[list[Array]] = [[] for _ in body.outputs[len(state) :]]
    for turn in range(len(sequences[0])):
        outputs = run(body, [*state, *(sequence[turn, ...] for sequence in sequences)])
        state = outputs[: len(state)]
        for column, row in zip(columns, outputs[len(state) :], strict=True):
            column.append(row.copy())
    return state, columns


def _or_zeros(numbers: Sequence[int] | None, count: int) -> Sequence[int]:
    return numbers or [0] * count


def _directed(sequences: Sequence[Any], backwards: Sequence[int] | None) -> list[Any]:
    pairs = zip(sequences, _or_zeros(backwards, len(sequences)), strict=True)
    return [items[::-1] if is_backwards else items for items, is_backwards in pairs]


def _scan(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    if not hasattr(node, "scan_input_axes"):
        return _batched_scan(node, inputs, run)
    count = len(inputs) - node.num_scan_inputs
    axes = _or_zeros(node.scan_input_axes, node.num_scan_inputs)
    pairs = zip(inputs[count:], axes, strict=True)
    sequences = [numpy.moveaxis(array, axis, 0) for array, axis in pairs]
    sequences = _directed(sequences, node.scan_input_directions)
    state, columns = _scanned(node.body, inputs[:count], sequences, run)
    columns = _directed(columns, node.scan_output_directions)
    types = [output.type for output in node.body.outputs[count:]]
    axes = _or_zeros(node.scan_output_axes, len(columns))
    return [*state, *map(_stacked, columns, types, axes)]


def _batched_scan(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    """Opset 8 scans each item of a batch by itself, and pads what it gives with zeros."""
    lengths, *arrays = inputs
    count = len(arrays) - node.num_scan_inputs
    batch, longest = arrays[count].shape[:2]
    types = [output.type for output in node.body.outputs]
    results: list[list[Array]] = [[] for _ in types]
    for item in range(batch):
        length = longest if lengths is None else int(lengths[item])
        sequences = _directed(
            [a[item, :length] for a in arrays[count:]], node.directions
        )
        first = [array[item, ...] for array in arrays[:count]]
        outputs, columns = _scanned(node.body, first, sequences, run)
        for rows in map(_stacked, columns, types[count:]):
            padding = numpy.zeros((longest - length, *rows.shape[1:]), rows.dtype)
            outputs.append(numpy.concatenate([rows, padding]))
        for result, output in zip(results, outputs, strict=True):
            result.append(output)
    return list(map(_stacked, results, types))


def _sequence_map(node: Any, inputs: list[Any], run: RunBody) -> list[Any]:
    length = len(inputs[0])
    lists = [data if isinstance(data, list) else [data] * length for data in inputs]
    rows = [run(node.body, arguments) for arguments in zip(*lists, strict=True)]
    return [[row[index] for row in rows] for index in range(len(node.body.outputs))]


_FLOWS: dict[str, Flow] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceMap": _sequence_map,
}


def flow_of(node: Node) -> Flow | None:
    """What runs the node, given an array or None for each input."""
    if node.definition.domain != "":
        return None
    return _FLOWS.get(node.definition.op)


def runs_once(node: Node) -> bool:
    """Whether no body of the node runs twice in one run of the node."""
    return flow_of(node) is _if
