"""Computes one node by its `reference`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import deepcopy
from typing import Any, Literal

import numpy

from ..graph import GraphError, Node, NodeValue, TensorType, Type
from ..graph._internal import (
    MOST_ELEMENTS,
    Facts,
    aliased,
    as_in_a_run,
    elem_kind_of,
    field_inputs,
    items,
    map_items,
    shared_facts,
    written_inputs,
)
from ._reference_results import Misfit, as_result, check_results, one_for_each_result
from ._sizes import Sizes, sized, sizes_in

FloatErrors = Literal["ignore", "raise"]


def read_only(data: object) -> object:
    """A view through which `data` cannot be changed."""
    if isinstance(data, list):
        return list(map(read_only, data))
    if not isinstance(data, numpy.ndarray | numpy.generic):
        return data
    view = numpy.asarray(data).view()
    view.flags.writeable = False
    return view


def _facts(data: object, type: Type) -> Facts:
    if not isinstance(data, numpy.ndarray):
        return shared_facts(type)
    kind = type.elem_kind or elem_kind_of(data.dtype)
    found = TensorType(kind, data.shape, type.scale, type.offset)
    if data.dtype.kind in "biu" and data.size <= MOST_ELEMENTS:
        return shared_facts(found, tuple(map(int, data.flat)))
    return shared_facts(found)


def _stored(result: object, target: object) -> object:
    """A result that aliases an overwritten input, and is like it, is its new contents."""
    if not isinstance(result, numpy.ndarray) or not isinstance(target, numpy.ndarray):
        return result
    is_alike = (result.shape, result.dtype) == (target.shape, target.dtype)
    if not is_alike or numpy.may_share_memory(result, target):
        return result
    target[...] = result
    return target


class Kernel:
    """A node's reference. It keeps the types for the last sizes that it met."""

    def __init__(self, node: Node, errors: FloatErrors = "ignore") -> None:
        definition = node.definition
        if definition.dialect is None or not definition.has_reference:
            raise GraphError(f"{node._label} has no reference")
        self.node, self._errors = node, errors
        self._written = set(written_inputs(node))
        self.reference = definition.dialect.references[node.kind]
        self._last: tuple[Hashable, Node] | None = None

    def __call__(
        self, arrays: Sequence[object], sizes: Sizes, is_checked: bool = True
    ) -> list[Any]:
        """`arrays` has an entry for each input. Those that it overwrites are changed."""
        pairs = list(zip(self.node.inputs, arrays, strict=True))
        data = {value: read_only(array) for value, array in pairs if value}
        written = {value: array for value, array in pairs if value in self._written}
        twin = self._sized(data, sizes)
        given = self.compute(twin, self._arguments(twin, data, written))
        results = self.results_from(given, twin, is_checked)
        for value in filter(None, self.node.results):
            for source in written.keys() & aliased(value):
                results[value.index] = _stored(results[value.index], written[source])
        return results

    def compute(self, twin: Node, arguments: Iterable[object]) -> object:
        """What the code gives for the fields that it reads. `twin` is its `self`."""
        errors = self._errors
        try:
            # The runtimes say nothing of overflow or of division by zero either.
            with numpy.errstate(all="ignore", divide=errors, invalid=errors):
                return self.reference.code(twin, *arguments)
        except MemoryError:
            raise
        # It is anyone's Python code, and may raise anything.
        except Exception as error:
            raise self._error(f"raised {type(error).__name__}: {error}") from error

    def results_from(self, given: object, twin: Node, is_checked: bool) -> list[Any]:
        """An array or None for each result."""
        try:
            listed = zip(twin.results, one_for_each_result(given, twin), strict=True)
            results = [v and as_result(item, v.type) for v, item in listed]
            if is_checked:
                check_results(results, self.node, twin)
        except Misfit as misfit:
            raise self._error(str(misfit)) from None
        return results

    def _error(self, fault: str) -> GraphError:
        place = f"{self.node.definition.name} ({self.reference.place})"
        return GraphError(f"{self.node._label}: the reference of {place} {fault}")

    def _sized(self, data: dict[NodeValue, object], sizes: Sizes) -> Node:
        """The node as it would be if its operands had the types of their arrays."""
        sizes = {**sizes, **sizes_in((v.type, array) for v, array in data.items())}
        operands = {value: _facts(array, value.type) for value, array in data.items()}
        key = (*operands.values(), *sizes.items())
        last = self._last
        if last is None or last[0] != key:
            results = {v: sized(v.type, sizes) for v in self.node.results if v}
            last = self._last = key, as_in_a_run(self.node, operands, results)
        return last[1]

    def _arguments(
        self, twin: Node, data: dict[NodeValue, object], written: dict[Any, object]
    ) -> Iterator[object]:
        """They are made on demand, so that a fault in an `implied` is the reference's."""
        node, fields = self.node, {}
        groups = zip(node.definition.inputs, field_inputs(node), strict=True)
        for field, group in groups:
            source = written if field.overwritten else data
            fields[field.python_name] = map_items(group, source.get)  # type: ignore[arg-type]
        for name in self.reference.reads:
            yield fields[name] if name in fields else member_of(node, twin, name, data)


def member_of(
    node: Node, twin: Node, name: str, data: dict[NodeValue, object]
) -> object:
    """With what is implied, and with Python's numbers for what the graph computes."""
    member = getattr(node, name)
    implied = getattr(twin, f"_implied_{name}", None)
    if member is None and implied is not None:
        return implied()
    if not any(isinstance(item, NodeValue) for item in items(member)):
        return member

    def number(item: object) -> object:
        if isinstance(item, NodeValue):
            return numpy.asarray(data[item]).item()
        return item

    return map_items(member, number)


def _private(node: Node, arrays: Sequence[object]) -> list[object]:
    """With a copy of each array that the node overwrites."""
    written, pairs = written_inputs(node), zip(node.inputs, arrays, strict=True)
    return [deepcopy(a) if value in written else a for value, a in pairs]


def evaluate_reference(node: Node, arrays: Sequence[object]) -> list[Any]:
    """An array or None for each result, from an array or None for each input.

    Raises GraphError if the reference fails, or contradicts the node's types.
    """
    return Kernel(node)(_private(node, arrays), {})


def reference_function(
    node: Node, errors: FloatErrors = "ignore"
) -> Callable[[Sequence[object]], list[Any]]:
    """`reference_values` for many calls.

    `errors` is what numpy does on a division by zero, or where it would make a NaN.
    """
    kernel = Kernel(node, errors)
    return lambda arrays: kernel(_private(node, arrays), {}, is_checked=False)


def reference_values(node: Node, arrays: Sequence[object]) -> list[Any]:
    """As `evaluate_reference`, but the results may have any kinds and shapes."""
    return reference_function(node)(arrays)
