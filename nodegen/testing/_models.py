"""Takes instances from a model: its own nodes and matches, with the data of one run."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from itertools import permutations
from types import ModuleType
from typing import TypeAlias

import numpy

from .._collections import items
from .._kernels import constant_array
from .._rewrite import default_version
from ..execute._internal import RandomFeeds, Spot, Watcher, for_file, is_from_torch
from ..graph import (
    Function,
    GraphError,
    InputDef,
    MemberDef,
    Node,
    NodeValue,
    Placeholder,
    SequenceType,
    UnknownType,
    helpers,
)
from ..graph._internal import payload_of
from ..graph.queries import (
    field_inputs,
    field_results,
    member_value,
    operations,
    small_array,
)
from ._instances import Instance, Tensor
from ._subjects import Made, Slot, Source, Step, Subject
from ._suite import ModelError, ModelFile
from ._worker import unguarded

# What the model has for each step and each slot of a subject.
_Binding: TypeAlias = Mapping[Step | Slot, object]

_MOST_REORDERED = 3
# A constant with no more elements may be a shape or a scale, and not just a weight.
_SMALL = 16


@lru_cache(maxsize=2)
@unguarded()
def _loaded(model: ModelFile, package: ModuleType, opset: int) -> Function:
    """Loads a model. An ONNX model is brought to the opset of the instances, if it can be."""
    load = for_file(model.path).load
    function = load(model.path, [package], None, model.trust).main
    if not is_from_torch(function) and function.module.opsets.get("", opset) != opset:
        with suppress(GraphError):
            return load(model.path, [package], opset, model.trust).main
    return function


@lru_cache(maxsize=2)
def _feeds(function: Function, model: ModelFile) -> dict[str, object]:
    return RandomFeeds([function], function, dict(model.dims), 0).make()


def _bind(
    source: Source | list[Source], found: object, bound: dict[Step | Slot, object]
) -> bool:
    """Notes what stands in a source's place. Returns whether that fits what is bound."""
    if isinstance(source, list):
        listed = found if isinstance(found, tuple | list) else [found]
        pairs = zip(source, listed, strict=False)
        return len(source) == len(listed) and all(_bind(*pair, bound) for pair in pairs)
    if isinstance(source, Made):
        if not isinstance(found, NodeValue) or found.index != source.place:
            return False
        return bound.setdefault(source.step, found.node) is found.node
    if source is None or (found is None and not source.may_be_none):
        return source is None and found is None
    return bound.setdefault(source, found) == found


def _operand_orders(node: Node) -> Iterator[Sequence[object]]:
    groups = field_inputs(node)
    if not node.definition.commutative or len(node.inputs) > _MOST_REORDERED:
        yield groups
    elif len(groups) == 1:
        yield from ([order] for order in permutations(node.inputs))
    else:
        yield from permutations(groups)


def _bindings(
    steps: Sequence[Step], nodes: Sequence[Node], bound: _Binding
) -> Iterator[_Binding]:
    """Yields each way in which nodes have the form of the steps, starting from the last."""
    if not steps:
        yield bound
        return
    *earlier, step = steps
    for node in [bound[step]] if step in bound else nodes:
        assert isinstance(node, Node)
        if node.definition is not step.definition or node.bodies:
            continue
        sources = [step.operands[field.python_name] for field in step.definition.inputs]
        for order in _operand_orders(node):
            more = {**bound, step: node}
            if all(_bind(*pair, more) for pair in zip(sources, order, strict=True)):
                yield from _bindings(earlier, nodes, more | _settings(step, node))


def _settings(step: Step, node: Node) -> dict[Step | Slot, object]:
    """Returns the node's members and result types, for the slots that its step has."""
    found: dict[Step | Slot, object] = {}
    for index, member in enumerate(node.definition.members):
        if isinstance(slot := step.members.get(member.python_name), Slot):
            found[slot] = member_value(node, index)
    for field, group in zip(node.definition.results, field_results(node), strict=True):
        if slot := step.results.get(field.python_name):
            types = [
                v and (v.type if field.needs_type else UnknownType())
                for v in items(group)
            ]
            found[slot] = tuple(types) if slot.is_list else next(iter(types), None)
    return found


def _key(found: object) -> Hashable:
    """Returns a key that is equal for two layers that differ only in their weights."""
    if isinstance(found, tuple | list):
        return tuple(map(_key, found))
    if not isinstance(found, NodeValue):
        return repr(found)
    data = small_array(found) if helpers.is_constant(found) else None
    if data is not None and data.size <= _SMALL:
        return found.type, data.tobytes()
    # Where the types say little, only the values themselves tell two layers apart.
    is_vague = found.dims is None or None in found.dims
    return found if is_vague else (found.type, helpers.shape_value(found))


def _slot_value(slot: Slot, found: object, data: Mapping[NodeValue, object]) -> object:
    """Converts what the model has to what an instance holds."""
    if isinstance(found, tuple | list):
        return tuple(_slot_value(slot, item, data) for item in found)
    if isinstance(found, NodeValue):
        array = numpy.asarray(data[found])
        if not isinstance(slot.field, InputDef):
            return array.item()
        is_integer = array.dtype == numpy.int64
        # A shape that the model computes is a constant, once the sizes are fixed.
        is_shape = is_integer and array.ndim <= 1 and array.size <= _SMALL
        is_constant = helpers.is_constant(found) or is_shape
        return Tensor(array, is_constant, is_index=is_integer, is_from_model=True)
    if (
        isinstance(found, Enum)
        and isinstance(slot.field, MemberDef)
        and slot.field.is_enum
    ):
        return found.value
    held = getattr(found, "array", found)
    if isinstance(held, numpy.ndarray):
        return Tensor(held, True, is_index=True, is_from_model=True)
    return found


def _places(subject: Subject, function: Function) -> list[list[object]]:
    """Lists what the model has for each slot, at each place that differs from the others."""
    places: dict[Hashable, list[object]] = {}
    scopes = [function]
    for scope in scopes:
        nodes = list(operations(scope))
        for bound in _bindings(subject.steps, nodes, {}):
            found = [bound[slot] for slot in subject.slots.values()]
            # Of two branches that are alike, only one may run.
            places.setdefault((scope, _key(found)), found)
        # A reference stands for its node's bodies, so no run looks into them.
        scopes += [b for n in nodes if not n.definition.has_reference for b in n.bodies]
    return list(places.values())


def _values_in(found: Sequence[object]) -> list[NodeValue]:
    parts = (part for group in found for part in items(group))
    return [part for part in parts if isinstance(part, NodeValue)]


def _first_iteration(seen: object) -> object:
    """Returns the first data that a value in a body held, or None if that never ran."""
    if not isinstance(seen, list):
        return seen
    return next(
        (data for data in map(_first_iteration, seen) if data is not None), None
    )


def _data_of(
    values: Sequence[NodeValue], function: Function, model: ModelFile
) -> dict[NodeValue, object]:
    """Returns what the values hold in a run on random inputs."""
    data: dict[NodeValue, object] = dict.fromkeys(values)
    outer, inner = list[Spot](), list[Spot]()
    for value in data:
        if helpers.is_constant(value):
            data[value] = constant_array(value)
        elif isinstance(value.type, SequenceType):
            continue
        elif value.node.function not in (None, function):
            inner.append(Spot(value))
        elif not isinstance(value.node, Placeholder):
            outer.append(Spot(value))
        elif default := payload_of(value.node):
            data[value] = default.array
        else:
            data[value] = _feeds(function, model)[value.name]
    seen = Watcher(function, outer).run(_feeds(function, model)) if outer else {}
    if inner:
        # Only a runtime knows how some operators run their bodies.
        with suppress(GraphError):
            found = Watcher(function, inner).run(_feeds(function, model))
            seen |= {spot: _first_iteration(found[spot]) for spot in inner}
    return data | {spot.value: array for spot, array in seen.items()}


def model_instances(subject: Subject, model: ModelFile) -> Iterator[Instance]:
    """Yields an instance for each place where a model has the subject's node or pattern.

    Places that differ only in their weights count once. A rule's conditions are not
    asked. Raises ModelError if the model does not load or run.
    """
    opset = subject.opsets.get("") or default_version("", None)
    try:
        function = _loaded(model, subject.library.package, opset)
        places = _places(subject, function)
        values = [value for found in places for value in _values_in(found)]
        data = _data_of(values, function, model)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot take instances from {model.path}: {error}") from None
    for found in places:
        if not any(isinstance(data[v], list | dict | None) for v in _values_in(found)):
            pairs = zip(subject.slots.values(), found, strict=True)
            yield {slot.name: _slot_value(slot, item, data) for slot, item in pairs}
