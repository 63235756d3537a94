"""Computes one node by its `reference`, and holds the results to the node's types."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

import numpy

from .._collections import items, map_items
from .._reference_lines import find_line
from .._wording import counted
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    MapType,
    Node,
    NodeValue,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
    VerificationError,
)
from ..graph._internal import as_in_a_run, facts_in_a_run
from ..graph.abi import Array
from ..graph.dims import NotKnown
from ..graph.queries import (
    aliased,
    bound_size,
    dtype_of,
    elem_kind_of,
    field_inputs,
    result_lengths,
    shape_problems,
    written_inputs,
)
from ._arrays import Sizes, as_array, fits, sized, sizes_in

FloatErrors = Literal["ignore", "raise"]

_Compute = Callable[[Sequence[object]], list[Any]]
# Takes the arrays of all inputs.
_Argument = Callable[[Sequence[object]], object]
# Computes a body's outputs from the data of its parameters.
RunBody = Callable[[Function, Sequence[object]], Sequence[object]]


class _Body:
    """A body as a reference sees it: the function, which can also be called."""

    def __init__(self, function: Function, run: RunBody) -> None:
        self._function, self._run = function, run

    def __getattr__(self, name: str) -> object:
        return getattr(self._function, name)

    def __call__(self, *arguments: object) -> tuple[object, ...]:
        parameters = self._function.inputs
        if len(arguments) != len(parameters):
            wanted = counted(len(parameters), "argument")
            raise GraphError(f"the body takes {wanted}, not {len(arguments)}")
        pairs = zip(arguments, parameters, strict=True)
        data = [_as_result(item, parameter.type) for item, parameter in pairs]
        return tuple(self._run(self._function, data))


class WrongResults(Exception):
    """A reference's results are wrong. The text continues "the reference ..."."""


def _listed(given: object, node: Node) -> list[object]:
    """Returns an item for each result. A variadic field may have been given as a list."""
    fields = node.definition.results
    if len(fields) == 1 and fields[0].variadic and isinstance(given, list):
        return given
    if not isinstance(given, tuple):
        return [given]
    is_shape = all(isinstance(item, int) for item in given)
    if is_shape and len(node.results) == 1 and not fields[0].variadic:
        return [given]
    if len(fields) == 1 or len(given) != len(fields):
        return list(given)
    listed: list[object] = []
    for field, length, item in zip(fields, result_lengths(node), given, strict=True):
        if field.variadic and isinstance(item, list | tuple):
            listed += item
        elif length or item is not None:
            listed.append(item)
    return listed


def align_results(given: object, node: Node) -> list[object]:
    """Aligns what a reference gave with the results.

    Omitted ones may be left out at the end.
    """
    results = node.results
    if not results and given is None:
        return []
    listed = _listed(given, node)
    least = max((value.index + 1 for value in results if value), default=0)
    if not least <= len(listed) <= len(results):
        raise WrongResults(
            f"gave {counted(len(listed), 'result')}, but the node has {least}"
        )
    listed += [None] * (len(results) - len(listed))
    return [
        item if value else None for value, item in zip(results, listed, strict=True)
    ]


def _as_tensor(given: object, kind: ElemKind | None) -> Array:
    """Python's numbers have no kind of their own, so they take `kind` where it fits."""
    with suppress(TypeError, ValueError):
        return as_array(given, kind)
    try:
        return as_array(given, None)
    except (TypeError, ValueError):
        raise WrongResults(
            f"gave a {type(given).__name__}, which is no array"
        ) from None


def _as_result(given: object, type: Type) -> object:
    """Converts one result to an array, or to a list of arrays for a sequence."""
    if given is None or isinstance(type, MapType):
        return given
    if isinstance(type, OptionalType):
        return _as_result(given, type.element)
    if isinstance(type, SequenceType) and isinstance(given, list | tuple):
        return [_as_result(item, type.element) for item in given]
    if not isinstance(type, TensorType) and _is_list_of_arrays(given):
        return given
    return _as_tensor(given, type.elem_kind)


def _is_list_of_arrays(given: object) -> bool:
    if not isinstance(given, list):
        return False
    return all(isinstance(item, numpy.ndarray) for item in given)


def _type_of(result: object) -> str:
    """Describes a result as a type is printed."""
    if isinstance(result, numpy.ndarray):
        with suppress(TypeError):
            return str(TensorType(elem_kind_of(result.dtype), result.shape))
        return f"an array of {result.dtype}"
    if isinstance(result, list):
        return f"[{', '.join(map(_type_of, result))}]"
    return "None" if result is None else f"a {type(result).__name__}"


def _hint(result: object, type: Type) -> str:
    if not isinstance(result, numpy.ndarray) or type.elem_kind is None:
        return ""
    if dtype_of(type.elem_kind) == result.dtype:
        return ""
    return "; numpy may have widened it, which `astype` undoes"


def _check_results(results: Sequence[object], node: Node, sized: Node) -> None:
    """Raises an error for a result that contradicts `sized`, the node with this run's sizes."""
    for value, twin, result in zip(node.results, sized.results, results, strict=True):
        if value is None or twin is None or fits(result, twin.type):
            continue
        expected = str(value.type)
        if twin.type != value.type:
            expected += f", here {twin.type}"
        raise WrongResults(
            f"gave {_type_of(result)} for {node.result_name(value.index)}, "
            f"whose type is {expected}{_hint(result, twin.type)}"
        )


def _read_only(data: object) -> object:
    """Returns a view through which `data` cannot be changed."""
    if isinstance(data, list):
        return list(map(_read_only, data))
    if not isinstance(data, numpy.ndarray | numpy.generic):
        return data
    view = numpy.asarray(data).view()
    view.flags.writeable = False
    return view


def _stored(result: object, target: object) -> object:
    """Writes a result into the overwritten input that it aliases, if the two are alike."""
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
        self.getters, self._written = input_getters(node), set(written_inputs(node))
        self.reference = definition.dialect.references[node.kind]
        self._last: tuple[Hashable, Node] | None = None

    def __call__(
        self,
        arrays: Sequence[object],
        sizes: Sizes,
        is_checked: bool = True,
        run_body: RunBody | None = None,
    ) -> list[Any]:
        """Computes the results from an array for each input. Overwritten inputs are changed."""
        pairs = list(zip(self.node.inputs, arrays, strict=True))
        data = {value: _read_only(array) for value, array in pairs if value}
        written = {value: array for value, array in pairs if value in self._written}
        twin = self._sized(data, sizes)
        arguments = self._arguments(twin, data, arrays)
        if run_body is not None and self.node.bodies:
            arguments = (
                _Body(item, run_body) if isinstance(item, Function) else item
                for item in arguments
            )
        given = self.compute(twin, arguments)
        results = self.results_from(given, twin, is_checked)
        for value in filter(None, self.node.results):
            for source in written.keys() & aliased(value):
                results[value.index] = _stored(results[value.index], written[source])
        return results

    def compute(self, twin: Node, arguments: Iterable[object]) -> object:
        """Calls the reference with the fields that it reads. `twin` is its `self`."""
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
        """Converts what the reference gave to an array or None for each result."""
        try:
            pairs = zip(twin.results, align_results(given, twin), strict=True)
            results = [value and _as_result(item, value.type) for value, item in pairs]
            if is_checked:
                _check_results(results, self.node, twin)
        except WrongResults as wrong:
            raise self._error(str(wrong)) from None
        return results

    def _error(self, fault: str) -> GraphError:
        name, place = self.node.definition.name, self.reference.place
        package = Path(self.reference.code.__code__.co_filename).parent
        if line := find_line(package, name):
            place += f":{line}"
        label = self.node._label
        return GraphError(f"{label}: the reference of {name} ({place}) {fault}")

    def _sized(self, data: dict[NodeValue, object], sizes: Sizes) -> Node:
        """Returns the node as it would be if its operands had the types of their arrays."""
        sizes = {**sizes, **sizes_in((v.type, array) for v, array in data.items())}
        operands = {
            value: facts_in_a_run(array, value.type) for value, array in data.items()
        }
        key = (*operands.values(), *sizes.items())
        last = self._last
        if last is None or last[0] != key:
            results = {v: sized(v.type, sizes) for v in self.node.results if v}
            twin = as_in_a_run(self.node, operands, results)
            if problems := list(shape_problems(twin)):
                raise VerificationError([p._replace(node=self.node) for p in problems])
            last = self._last = key, twin
        return last[1]

    def _arguments(
        self, twin: Node, data: dict[Any, object], arrays: Sequence[object]
    ) -> Iterator[object]:
        """Yields the arguments lazily, so that a fault in an `implied` is the reference's."""
        node, written = self.node, self._written
        views = tuple(
            arrays[i] if v in written and node.is_overwritten_input(i) else data.get(v)
            for i, v in enumerate(node.inputs)
        )
        for name in self.reference.reads:
            get = self.getters.get(name)
            yield get(views) if get else member_argument(node, twin, name, data)


def member_argument(
    node: Node, twin: Node, name: str, data: dict[NodeValue, object]
) -> object:
    """Returns a member as a reference sees it: implied if unset, with numbers for values.

    Any other name is one that a `shape` binds.
    """
    if all(field.python_name != name for field in node.definition.members):
        return bound_size(twin, name)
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


def reference_function(
    node: Node,
    errors: FloatErrors = "ignore",
    run_body: RunBody | None = None,
    is_checked: bool = False,
) -> _Compute:
    """Returns what computes an array or None for each result, and changes no input.

    `errors` is what numpy does on a division by zero, or where it would make a NaN.
    Unless `is_checked`, the results may have any types.
    """
    kernel, written = Kernel(node, errors), written_inputs(node)

    def compute(arrays: Sequence[object]) -> list[Any]:
        pairs = zip(node.inputs, arrays, strict=True)
        copies = [deepcopy(a) if value in written else a for value, a in pairs]
        return kernel(copies, {}, is_checked, run_body)

    return compute


def evaluate_reference(
    node: Node, arrays: Sequence[object], run_body: RunBody | None = None
) -> list[Any]:
    """Raises GraphError if the reference fails, or contradicts the node's types."""
    return reference_function(node, run_body=run_body, is_checked=True)(arrays)


def _is_fixed(node: Node) -> bool:
    types = [value.type for value in (*node.inputs, *node.results) if value]
    return all(
        isinstance(type, TensorType)
        and None not in (type.elem_kind, type.dims)
        and all(isinstance(dim, int) for dim in type.dims)
        for type in types
    )


def input_getters(node: Node) -> dict[str, _Argument]:
    """Returns what picks each input field's items from those of all operands."""
    found: dict[str, _Argument] = {}
    start = 0
    for field, group in zip(node.definition.inputs, field_inputs(node), strict=True):
        span = slice(start, start + len(items(group)) if field.variadic else start + 1)
        found[field.python_name] = itemgetter(span if field.variadic else start)
        start = span.stop
    return found


def kernel_for_fixed_sizes(node: Node) -> _Compute:
    """Returns a kernel for a node whose operands have exactly the types of their arrays.

    It takes an array or None for each input, and changes those that the node overwrites.
    """
    kernel = Kernel(node)
    reads, getters = kernel.reference.reads, kernel.getters
    general = partial(kernel, sizes={})
    if node.definition.overwrites or any(shape_problems(node)) or not _is_fixed(node):
        return general
    try:
        held = {n: member_argument(node, node, n, {}) for n in set(reads) - {*getters}}
    except NotKnown:  # what a member implies depends on an input's data
        return general
    # The dtype and shape of a lone result are quick to check.
    lone = node.results[0] if len(node.results) == 1 else None
    expected = lone and (dtype_of(lone.elem_kind), lone.dims)

    def compute(arrays: Sequence[object]) -> list[Any]:
        views = tuple(map(_read_only, arrays))
        arguments = [held[n] if n in held else getters[n](views) for n in reads]
        given = kernel.compute(node, arguments)
        if type(given) is numpy.ndarray and (given.dtype, given.shape) == expected:
            return [given]
        return kernel.results_from(given, node, is_checked=True)

    return compute
