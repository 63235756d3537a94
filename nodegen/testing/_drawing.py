"""Completes a partial instance, one node at a time. Only a node that fails is redrawn."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from random import Random

import numpy

from ..graph import InputDef, MemberDef, NodeValue, ResultDef
from ..graph._internal import items
from ._data import STYLES
from ._examples import Sketch, read_value
from ._graphs import Graph, check_node
from ._instances import Instance, Same, Tensor, parts, tensors
from ._integers import repeats_an_axis
from ._members import default_of, draw_member, draw_result, has_default
from ._operands import draw_operand, takes_only_indices
from ._outcomes import Unfit
from ._pool import Pool, Shape
from ._subjects import Made, Slot, Source, Step, Subject

_ATTEMPTS = 12


def _sources(step: Step) -> Iterator[tuple[InputDef, Source]]:
    for field in step.definition.inputs:
        source = step.operands[field.python_name]
        for item in source if isinstance(source, list) else [source]:
            yield field, item


def _literal(slot: Slot, given: object) -> Sketch:
    """Only its kind is open."""
    kind = getattr(given, "kind", None)
    return Sketch(kind, data=numpy.array(slot.literal), is_constant=True)


class _Drawing:
    """One attempt at the slots of one step."""

    def __init__(self, pool: Pool, graph: Graph, given: Instance) -> None:
        self.pool, self.graph, self.given = pool, graph, given
        self.values = dict(graph.instance)
        self.sizes: dict[str, int] = {}
        for tensor in tensors(self.values):
            pool.earlier.append(tensor.array.shape)
            pairs = zip(tensor.dims, tensor.array.shape, strict=True)
            self.sizes |= {dim: size for dim, size in pairs if isinstance(dim, str)}
        for value in self.values.values():
            self._note_numbers(value)

    def _note_numbers(self, value: object) -> None:
        if isinstance(value, Tensor) and value.is_index and value.array.ndim == 1:
            value = tuple(value.array.tolist())
        if type(value) is int:
            self.pool.counts.append(value)
        elif type(value) is tuple and all(type(item) is int for item in value):
            self.pool.lists.append(value)

    def _note_operand(self, field: InputDef, operand: object) -> None:
        if isinstance(operand, Same):
            operand = self.values.get(operand.slot)
        dims: tuple[object, ...] | None
        if isinstance(operand, Tensor):
            kind, dims = operand.kind, operand.array.shape
            is_data = not operand.is_index
        elif isinstance(operand, NodeValue):
            kind, dims = operand.elem_kind, operand.dims
            is_data = not (self.pool.has_data and takes_only_indices(field))
        else:
            return
        if kind is not None and field.type_var is not None:
            self.pool.by_type_var.setdefault(field.type_var, kind)
        if kind is not None and is_data:
            self.pool.kinds.append(kind)
        if dims is not None and is_data:
            sizes = [self.sizes.get(str(dim), dim) for dim in dims]
            self.pool.shapes.append(
                tuple(s if isinstance(s, int) else 2 for s in sizes)
            )

    def _one_operand(self, slot: Slot, field: InputDef, given: object) -> object:
        if isinstance(given, Sketch):
            given = draw_operand(self.pool, slot, field, given, self.sizes)
        self._note_operand(field, given)
        self._note_numbers(given)
        return given

    def _open_operand(self, slot: Slot, field: InputDef) -> object:
        """Whether it is there, how often, and whether it is another slot's value."""
        pool = self.pool
        if not self._exists(field):
            return () if slot.is_list else None
        if slot.is_list:
            return (Sketch(),) * pool.pick((1, 2, 2, 2, 3, 3, 4))
        if slot.may_be_none and pool.chance(max(pool.caution, 0.3)):
            return None
        others = [name for name, v in self.values.items() if isinstance(v, Tensor)]
        may_share = self.graph.subject.is_rule and others and slot.literal is None
        if may_share and pool.chance(0.04):
            return Same(pool.pick(others))
        return Sketch()

    def _operand(self, slot: Slot, field: InputDef) -> object:
        if slot.name in self.given:
            given = self.given[slot.name]
        else:
            given = self._open_operand(slot, field)
        if slot.literal is not None:
            given = _literal(slot, given)
        if slot.is_list:
            return tuple(self._one_operand(slot, field, p) for p in parts(given or ()))
        return self._one_operand(slot, field, given)

    def _exists(self, field: object) -> bool:
        """Whether the graph's version of the node has the field."""
        return field not in self.graph.subject.absent

    def _other(self, slot: Slot) -> object:
        field = slot.field
        if slot.name in self.given:
            return self.given[slot.name]
        if isinstance(field, ResultDef):
            return draw_result(self.pool, slot, field) if self._exists(field) else None
        assert isinstance(field, MemberDef)
        if not self._exists(field) and has_default(field):
            return default_of(field)
        return draw_member(self.pool, slot, field)

    def fill(self, step: Step) -> Instance:
        """The instance so far, with the step's slots."""
        sources = list(_sources(step))
        self.pool.has_data = not all(map(takes_only_indices, step.definition.inputs))
        # What is there already constrains what is drawn, wherever it stands.
        for field, source in sources:
            if isinstance(source, Made):
                for value in items(self.graph.value(source)):
                    self._note_operand(field, value)
            elif source is not None and source.name in self.values:
                for part in parts(self.values[source.name]):
                    self._note_operand(field, part)
            elif source is not None and field.type_var is not None:
                given = parts(self.given.get(source.name))
                for kind in filter(None, (getattr(p, "kind", None) for p in given)):
                    self.pool.by_type_var.setdefault(field.type_var, kind)
        for field, source in sources:
            if isinstance(source, Slot) and source.name not in self.values:
                self.values[source.name] = self._operand(source, field)
        for slot in step.slots:
            if slot.name in self.values:
                continue
            if isinstance(slot.field, InputDef):
                self.values[slot.name] = self._operand(slot, slot.field)
                continue
            value = self.values[slot.name] = self._other(slot)
            is_counted = slot.is_list and value is not None
            self._note_numbers(len(parts(value)) if is_counted else value)
        return self.values


def _hints(rng: Random, step: Step) -> tuple[dict[str, object], list[Shape]]:
    """One of the examples of a step's own node, for the slots that it has in a pattern.

    With it come the shapes that the example has where the pattern has another node.
    """
    given: dict[str, object] = {}
    shapes = []
    for name, plain in rng.choice(step.examples).values.items():
        source = (step.operands | step.members | step.results).get(name)
        with suppress(ValueError, TypeError):
            if isinstance(source, Slot) and source.literal is None:
                given[source.name] = read_value(source, plain, {})
            elif isinstance(source, Made):
                sketch = read_value(Slot(name, InputDef(name, name), False), plain, {})
                if isinstance(sketch, Sketch) and sketch.sizes is not None:
                    shapes.append(tuple(size or 2 for size in sketch.sizes))
    return given, shapes


def _some_optional_inputs(
    rng: Random, subject: Subject, step: Step
) -> dict[str, object]:
    slots = [s for s in step.slots if s.may_be_none and isinstance(s.field, InputDef)]
    names = [slot.name for slot in slots if slot.field not in subject.absent]
    return {name: Sketch() for name in names if rng.random() < 0.6 / len(names)}


def new_pool(rng: Random, subject: Subject, caution: float | None = None) -> Pool:
    """An empty one, with a temper of its own."""
    if caution is None:
        caution = rng.choice((0.1, 0.25, 0.5, 0.8))
    style, plainness = rng.choice(list(STYLES)), rng.choice((0.0, 0.1, 0.4, 0.8))
    return Pool(rng, subject.clues, style, caution, plainness)


def _graph_so_far(subject: Subject, instance: Instance, count: int) -> Graph:
    graph = Graph(subject, instance)
    for step in subject.steps[:count]:
        graph.add(step)
    return graph


def complete(
    rng: Random,
    subject: Subject,
    given: Instance,
    caution: float | None = None,
    verifies: bool = True,
) -> Instance:
    """An instance whose nodes are valid. Raises Unfit if none turns up soon."""
    hints = {
        s: _hints(rng, s) for s in subject.steps if s.examples and rng.random() < 0.7
    }
    wished = [shape for _, shapes in hints.values() for shape in shapes]
    graph = Graph(subject, {})
    for count, step in enumerate(subject.steps, 1):
        is_open = any(not isinstance(given.get(s.name), Tensor) for s in step.slots)
        earlier, hinted = graph.instance, hints.get(step, ({}, []))[0]
        # Else retries would favour what is easiest, which is to omit them.
        wanted = _some_optional_inputs(rng, subject, step) if caution is None else {}
        for attempt in range(_ATTEMPTS):
            pool = new_pool(rng, subject, caution if attempt == 0 else None)
            if wished and count == 1:
                pool.earlier, pool.plainness = [rng.choice(wished)], 0.7
            kept = {k: v for k, v in hinted.items() if rng.random() > attempt / 8}
            instance = _Drawing(pool, graph, wanted | kept | dict(given)).fill(step)
            try:
                node = graph.extend(instance, step)
                if verifies:
                    check_node(node)
                if caution is None and repeats_an_axis(node, step, instance):
                    raise Unfit("it names an axis twice")
                break
            except Unfit:
                if not is_open or attempt == _ATTEMPTS - 1:
                    raise
                graph = _graph_so_far(subject, earlier, count - 1)
    return {name: graph.instance[name] for name in subject.slots}
