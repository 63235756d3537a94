"""Builds the graph of a node's derivatives, which is fed its results' gradients."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy

from .._rewrite import Backprop, Splicer, erase_unused
from ..graph import NodeValue, TensorType
from ..graph._internal import dims_agree, field_inputs, items, result_field_at
from ._agreement import is_float
from ._engines import Engine, Program
from ._graphs import Graph, build, refusal_of
from ._instances import Instance, Tensor
from ._meanings import Meaning
from ._outcomes import Unfit
from ._subjects import Subject
from ._worker import Outputs


class Target(NamedTuple):
    """An input that has an entry under `derivative`."""

    name: str
    field: str
    python_name: str


class Backward(NamedTuple):
    """`program` takes the gradients of the results at `places`, and gives the targets'."""

    program: Program
    places: list[int]
    targets: list[Target]


def _targets(graph: Graph) -> Iterator[tuple[Target, NodeValue]]:
    node, definition = graph.root, graph.root.definition
    assert definition.dialect is not None
    groups = field_inputs(node)
    for index in sorted(definition.dialect.derivatives[node.kind]):
        field = definition.inputs[index]
        for value in filter(None, items(groups[index])):
            tensor = graph.tensors[value]
            is_fixed = tensor.is_constant or tensor.is_index or tensor.is_sequence
            if is_float(tensor.array) and not is_fixed:
                yield Target(value.name, field.name, field.python_name), value


def _read_results(graph: Graph, results: Outputs) -> dict[int, NodeValue]:
    """The results whose gradients a derivative reads; all, if none flows at all."""
    node, definition = graph.root, graph.root.definition
    assert definition.dialect is not None
    derivatives = definition.dialect.derivatives[node.kind].values()
    read = [definition.results[index] for d in derivatives for index in d.reads]
    return {
        place: value
        for place, value in enumerate(filter(None, node.results))
        if is_float(results[place])
        and (not read or result_field_at(node, value.index) in read)
    }


def backward(
    subject: Subject, forward: Meaning, engine: Engine, instance: Instance
) -> Backward:
    """Raises Refused if a derivative cannot be built, or builds what is not valid."""
    graph, results = build(subject, instance), forward(instance)
    node, function, targets = graph.root, graph.function, dict(_targets(graph))
    if not targets:
        raise Unfit("no input with a derivative is a tensor of floats")
    read = _read_results(graph, results)
    if not read:
        return Backward(lambda feeds: [], [], [])
    shapes = (TensorType(None, numpy.asarray(results[p]).shape) for p in read)
    if not all(map(dims_agree, shapes, (value.type for value in read.values()))):
        raise Unfit("a result does not have its type")
    backprop = Backprop(function, Splicer(graph.module), [node], None, False)
    try:
        backprop.mark_active([node], list(targets.values()))
        for place, value in read.items():
            kind = Tensor(numpy.asarray(results[place])).kind
            type = TensorType(kind, value.dims)
            grad = graph.module.create_placeholder(f"grad {place}", type)
            backprop.add_gradient(value, grad.result)
        backprop.run([node])
        graph.save(list(map(backprop.gradient_or_zeros, targets.values())))
        erase_unused([node])
        function.verify()
    # It may call anyone's Python code.
    except Exception as error:
        raise refusal_of(error) from None
    return Backward(engine(function), list(read), list(targets))
