"""Makes the instances that a kernel needs beyond those of the search, and a node's model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from random import Random

import numpy
from onnx import ModelProto

from .._kernels import fits
from .._spec import is_real
from ..graph import ElemKind, GraphError, InputDef, TensorType, Type
from ..graph.abi import Array
from ..graph.queries import elem_kind_of, result_field_at
from ..onnx._internal import ModelWriter, inline_spans
from ._checks import Check, usual_bases
from ._edge_cases import long_instances
from ._instances import (
    Graph,
    Instance,
    Tensor,
    build,
    data_tensors,
    fully_known,
    map_data,
    map_tensors,
    operand_slots,
    operands,
    with_tensor,
    without_labels,
)
from ._outcomes import Inapplicable, Refused, SkipInstance, Slip
from ._random_values import redrawn
from ._running import Meaning
from ._subjects import Subject
from ._worker import Outputs

# Just past the usual widths of a vector and of a tile, and one that many numbers divide.
_LENGTHS = (17, 67, 96, 259)
_SECOND_LENGTH = 35
_MOST_ELEMENTS = 10_000
_WRONG_KINDS = (ElemKind.FLOAT32, ElemKind.INT32, ElemKind.FLOAT64, ElemKind.BOOL)


def _bases(subject: Subject, found: Sequence[Instance]) -> list[Instance]:
    """Returns the instances that have data, those with the most operands first."""
    return sorted(usual_bases(subject, found), key=lambda b: -len(data_tensors(b)))


def _in_kind(rng: Random, subject: Subject, base: Instance, kind: ElemKind) -> Instance:
    """Gives a kind to each operand whose field lists it."""
    for field, tensor in operands(subject, base):
        if kind in field.elem_kinds:
            data = tensor.array
            if not (tensor.is_index or tensor.bounds):
                numbers = [rng.uniform(-4, 4) for _ in range(data.size)]
                data = numpy.reshape(numbers, data.shape)
                if not is_real(kind):
                    data = numpy.asarray(data * 4).astype("int8")
            base = with_tensor(base, tensor, tensor.holding(data).of_kind(kind))
    return base


def wide_and_narrow(
    rng: Random, check: Check, found: Sequence[Instance]
) -> Iterator[Instance]:
    """Yields instances with long axes, and with each listed kind. Some are not valid."""
    subject, bases = check.subject, _bases(check.subject, found)
    longs: list[Instance] = []
    for length in _LENGTHS:
        rng.shuffle(shuffled := bases[:])
        longs += islice(long_instances(rng, check, shuffled, length, _MOST_ELEMENTS), 6)
    tiles = long_instances(rng, check, longs, _SECOND_LENGTH, _MOST_ELEMENTS)
    for long in [*longs, *islice(tiles, 6)]:
        # Data that repeats would hide a wrong stride.
        yield map_data(long, lambda tensor: redrawn(rng, tensor, "normal"))
        yield long
    listed = (kind for _, field in operand_slots(subject) for kind in field.elem_kinds)
    for kind in dict.fromkeys(listed):
        if kind is not ElemKind.STRING:
            for base in [*bases[:2], *longs[:2]]:
                yield _in_kind(rng, subject, base, kind)


def _spoilt_tensors(tensor: Tensor, field: InputDef) -> Iterator[Tensor]:
    shape = tensor.array.shape
    shapes = [(*shape, 2), shape[1:]]
    shapes += [(*shape[:at], n + 1, *shape[at + 1 :]) for at, n in enumerate(shape)]
    yield from map(tensor.resized, shapes)
    others = [kind for kind in _WRONG_KINDS if kind is not tensor.kind]
    unlisted = [kind for kind in others if kind not in field.elem_kinds]
    yield from map(tensor.of_kind, dict.fromkeys([*unlisted[:1], *others[:2]]))


def _spoilt(subject: Subject, base: Instance) -> Iterator[Instance]:
    """Changes one size, rank, kind or number at a time."""
    for field, tensor in operands(subject, base):
        if tensor.kind is not ElemKind.STRING:
            for other in _spoilt_tensors(tensor, field):
                yield with_tensor(base, tensor, other)
    for name, value in base.items():
        if isinstance(value, int | float) and not isinstance(value, bool):
            for number in (0, -1, value + 1, 100, -100):
                yield {**base, name: type(value)(number)}


def refusal(subject: Subject, instance: Instance) -> str | None:
    """Says why the definition refuses an instance, if it does so with and without its data."""
    for view in (fully_known(instance), without_labels(instance)):
        try:
            build(subject, view)
            return None
        except Refused as refused:
            reason = str(refused)
        except (SkipInstance, Slip):
            return None
    return reason


def invalid_instances(
    subject: Subject, found: Sequence[Instance]
) -> Iterator[tuple[Instance, str]]:
    """Yields instances that differ from a valid one in one respect, and why each is refused."""
    bases = _bases(subject, found)
    for base in bases[:2] + bases[2:][-1:]:
        for instance in _spoilt(subject, base):
            if reason := refusal(subject, instance):
                yield instance, reason


def right_results(subject: Subject, meaning: Meaning, instance: Instance) -> Outputs:
    """Computes the results. Raises SkipInstance if they contradict the node's types."""
    results = meaning(instance)
    for value, data in zip(build(subject, instance).outputs(), results, strict=True):
        if not fits(data, value.type):
            raise Inapplicable(f"{meaning.name} contradicts the type of a result")
    return results


def plain_arrays(items: Sequence[object]) -> list[Array]:
    """Returns the items. Raises Inapplicable for one that raw bytes cannot hold."""
    arrays = [item for item in items if isinstance(item, numpy.ndarray)]
    if len(arrays) < len(items) or any(a.dtype.kind in "OUS" for a in arrays):
        raise Inapplicable("it has a text, a sequence or a map")
    return arrays


class _Shapeless(Tensor):
    """A tensor whose sizes the graph is not told, so that no constructor can refuse them."""

    @property
    def type(self) -> Type:
        return TensorType(self.kind, None)


def any_graph(subject: Subject, instance: Instance) -> Graph:
    """Builds the graph of an instance that need not be valid. Each operand is an input."""
    fed = map_tensors(instance, lambda t: replace(t, is_constant=False, labels=None))
    try:
        return build(subject, fed, verifies=False)
    except Refused:
        shapeless = map_tensors(fed, lambda tensor: _Shapeless(tensor.array))
        return build(subject, shapeless, verifies=False)


def model_of(graph: Graph, results: Sequence[Array], has_function: bool) -> ModelProto:
    """Returns the model of a graph's node, whose outputs have the types of `results`.

    With `has_function`, the node's expansion is a local function, if it fits.
    """
    node, values = graph.root, graph.outputs()
    for value, array in zip(values, results, strict=False):
        value.set_type_unsafe(TensorType(elem_kind_of(array.dtype), array.shape))
    for value in values:
        field = result_field_at(node, value.index)
        name = f"{field.name}[{value.index}]" if field.variadic else field.name
        graph.function.create_save(name, value)
    model = None
    with suppress(GraphError):
        model = ModelWriter(graph.function).write() if has_function else None
    try:
        model = model or ModelWriter(graph.function, has_kernel=lambda _: True).write()
    except GraphError as error:
        raise Refused(error) from None
    inline_spans(model)
    return model
