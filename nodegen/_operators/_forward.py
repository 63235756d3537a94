"""An operator's kernel: the node's `torch` kernel, or else its reference, or else its expansion."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy
import torch
from torch.utils._pytree import tree_map_only

from .._kernels import declared_kernel, kernel_for_fixed_sizes
from ..fx._internal import DTYPES, may_draw, own_results, to_numpy, to_tensor
from ..graph import GraphError, Node
from ..graph.queries import types_agree
from ._calls import (
    CPU,
    Form,
    Shapes,
    Tensors,
    Types,
    as_returned,
    checked_node,
    device_of,
    refuse_forward_mode,
    shapes_of,
    tensor_type,
)
from ._expansions import (
    MOST_KEPT,
    Runner,
    draws,
    for_vaguest_types,
    forward_function,
    new_seed,
    owned_tensor,
    runner_for,
    seeded_numpy,
    unshared,
)

# Takes a tensor or None for each operand, and gives the same for each result.
_Compute = Callable[[Tensors], Sequence[torch.Tensor | None]]


@for_vaguest_types
def _prepare(form: Form, types: Types) -> Runner:
    function = forward_function(form, types)
    # An imported function may build what the expansion does not name.
    if not may_draw(form.definition) and draws(function):
        raise GraphError(f"{form.definition.name} draws, so it needs `random: true`")
    return runner_for(function)


def _written(node: Node) -> list[int]:
    slots = enumerate(node.inputs)
    return [i for i, value in slots if value and node.is_overwritten_input(i)]


def _type_check(node: Node, source: str) -> Callable[[Sequence[Any]], None]:
    """Returns what holds results to the node's types, on which a traced program relies."""
    expected = [(v, (DTYPES.get(v.elem_kind), v.dims)) for v in node.results if v]

    def check(results: Sequence[Any]) -> None:
        for value, exact in expected:
            result = results[value.index]
            if not isinstance(result, torch.Tensor):
                raise GraphError(f"the {source} of {node._label} gave no tensor")
            if (result.dtype, result.shape) == exact:
                continue
            found = tensor_type(result.dtype, result.shape)
            if not types_agree(found, value.type):
                raise GraphError(
                    f"the {source} of {node._label} gave {found} for "
                    f"{node.result_name(value.index)}, whose type is {value.type}"
                )

    return check


def _by_expansion(node: Node, run: Runner) -> _Compute:
    written, check = _written(node), _type_check(node, "expansion")

    def compute(tensors: Tensors) -> list[torch.Tensor | None]:
        outputs = iter(run([tensor for tensor in tensors if tensor is not None]))
        results = [next(outputs) if value else None for value in node.results]
        _store(tensors, written, list(outputs))
        check(results)
        return results

    return compute


def _store(tensors: Tensors, written: Sequence[int], new: Sequence[Any]) -> None:
    for index, contents in zip(written, new, strict=True):
        target = tensors[index]
        assert target is not None
        if target.data_ptr() != contents.data_ptr():
            target.copy_(contents)


def _by_reference(node: Node) -> _Compute:
    kernel, written = kernel_for_fixed_sizes(node), _written(node)

    def compute(tensors: Tensors) -> list[torch.Tensor | None]:
        arrays: list[Any] = [None if t is None else to_numpy(t) for t in tensors]
        results, taken = kernel(arrays), [arrays[index] for index in written]
        if written:
            # An array is a copy if its tensor lies on another device.
            _store(tensors, written, list(map(to_tensor, taken)))
        return [_result_tensor(array, taken) for array in results]

    return compute


def _by_torch_kernel(node: Node) -> _Compute:
    """Gives the kernel contiguous tensors, and holds its results to what `fake` says."""
    kernel, check = declared_kernel(node, "torch"), _type_check(node, "torch kernel")

    def compute(tensors: Tensors) -> list[torch.Tensor | None]:
        results = kernel([t if t is None else t.contiguous() for t in tensors])
        check(results)
        taken = [t for t in tensors if t is not None]
        return [t if t is None else unshared(t, taken) for t in results]

    return compute


def _seeded(node: Node, compute: _Compute) -> _Compute:
    """Seeds each call. The first is made twice, to find a generator that escapes that."""
    is_checked = node.definition.side_effects or bool(node.definition.overwrites)

    def draw(tensors: Tensors) -> Tensors:
        nonlocal is_checked
        seed = new_seed(device_of(tensors))
        with seeded_numpy(seed):
            results = compute(tensors)
        if not is_checked:
            with seeded_numpy(seed):
                again = compute(tensors)
            if _contents(again) != _contents(results):
                raise GraphError(
                    f"the reference of {node._label} has a generator that PyTorch cannot "
                    "seed; call numpy.random's functions, or default_rng() each time"
                )
            is_checked = True
        return results

    return draw


def _contents(tensors: Tensors) -> list[bytes]:
    return [to_numpy(tensor).tobytes() for tensor in tensors if tensor is not None]


def _result_tensor(array: Any, taken: list[Any]) -> torch.Tensor | None:
    """Makes a result's tensor. No two results of an operator may share memory."""
    if array is None:
        return None
    if taken and any(numpy.may_share_memory(array, other) for other in taken):
        array = array.copy()
    taken.append(array)
    return owned_tensor(array)


@lru_cache(MOST_KEPT * 4)
def _kernel(form: Form, shapes: Shapes) -> Callable[[Tensors], Any]:
    """Checks one set of shapes, and returns the kernel for it."""
    types = tuple(shape and tensor_type(*shape) for shape in shapes)
    definition, node = form.definition, checked_node(form, types)
    if "torch" in definition.kernels:
        compute = _by_torch_kernel(node)
    elif not definition.has_reference:
        compute = _by_expansion(node, _prepare(form, types))
    elif may_draw(definition):
        compute = _seeded(node, _by_reference(node))
    else:
        compute = _by_reference(node)
    is_lone = len(definition.results) == 1 and not definition.has_variadic_results
    if is_lone and own_results(definition):
        return lambda tensors: compute(tensors)[0]
    return lambda tensors: as_returned(node, compute(tensors))


def forward(form: Form, tensors: Tensors) -> Any:
    """Computes a call. What was computed on the CPU goes to the device of the first input."""
    refuse_forward_mode(form.definition)
    results = _kernel(form, shapes_of(tensors))(tensors)
    if (device := device_of(tensors)) is CPU:
        return results
    return tree_map_only(torch.Tensor, lambda t: t.to(device), results)
