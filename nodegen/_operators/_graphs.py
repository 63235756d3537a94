"""Prepares a small graph once, for as many sizes as its nodes allow."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Generic, Protocol, TypeVar

import numpy
import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from .. import fx
from ..execute._internal import Program
from ..fx._internal import may_draw, target_of, to_numpy, to_tensor
from ..graph import Function, GraphError, Node, NodeDef, TensorType, nested_functions
from ..graph._internal import Array, Dim, NotKnown, operations
from ..passes import lower
from ._own_code import has_own_code
from ._random import new_seed, seeded_numpy


class _Key(Hashable, Protocol):
    @property
    def definition(self) -> NodeDef: ...


K = TypeVar("K", bound=_Key)
T = TypeVar("T")
Types = tuple[TensorType | None, ...]
# Takes a function's inputs, and gives its outputs.
Runner = Callable[[Sequence[torch.Tensor]], Sequence[torch.Tensor]]

MOST_KEPT = 256

# What a graph is told of each shape, from the least to all. Most need no size, some
# that of the features, and some all but the batch.
_TOLD: tuple[Callable[[tuple[Dim, ...]], Sequence[Dim] | None], ...] = (
    lambda dims: None,
    lambda dims: [None] * len(dims),
    lambda dims: [None] * len(dims[:-1]) + list(dims[-1:]),
    lambda dims: [None] * len(dims[:1]) + list(dims[1:]),
    lambda dims: dims,
)


class Preparations(Generic[K, T]):
    """`get` keeps what `prepare(key, types)` gives, for the vaguest types that it accepts."""

    def __init__(self, prepare: Callable[[K, Types], T]) -> None:
        self._prepare = prepare
        self._attempt = lru_cache(MOST_KEPT)(self._try)
        self.get = lru_cache(MOST_KEPT)(self._vaguest)

    def _try(self, key: K, types: Types) -> T | GraphError:
        try:
            # A tracer must not record the making of constants.
            with _disable_current_modes():
                return self._prepare(key, types)
        except GraphError as error:
            return error
        except NotKnown:
            return GraphError("it needs a size that depends on the data")

    def _vaguest(self, key: K, types: Types) -> T:
        """Raises the GraphError for the exact types, if none will do."""
        needs_all = has_own_code(key.definition.dialect)
        for tell in _TOLD[-1:] if needs_all else _TOLD:
            told = tuple(t and replace(t, dims=tell(t.dims)) for t in types)
            found = self._attempt(key, told)
            if not isinstance(found, GraphError):
                return found
        raise GraphError(str(found))


def owned_tensor(array: Array) -> torch.Tensor:
    """A contiguous tensor. A read-only array is a view of an input, so it is copied."""
    flags = array.flags
    if not (flags.c_contiguous and flags.writeable):
        array = numpy.array(array, order="C")
    try:
        return torch.from_numpy(array)
    except TypeError:  # numpy has the dtype only through ml_dtypes
        return to_tensor(array)


def array_of(tensor: torch.Tensor) -> Array:
    """It shares the memory of a tensor on the CPU."""
    try:
        return tensor.numpy(force=True)
    except TypeError:
        return to_numpy(tensor)


def _is_pytorchs_own(node: Node) -> bool:
    dialect = node.definition.dialect
    return dialect is not None and dialect.standard and target_of(node) is not None


def as_graph_module(function: Function) -> torch.fx.GraphModule | None:
    """None unless the function expands to operators of PyTorch, some of them its own."""
    lowered = function.module.clone().main
    lower(lowered)
    nodes = list(operations(lowered))
    if any(map(_is_pytorchs_own, nodes)) and all(map(target_of, nodes)):
        return fx.to_graph_module(lowered)
    return None


def draws(function: Function) -> bool:
    """Whether running the function may draw random numbers."""
    lowered = function.module.clone().main
    lower(lowered, keep=lambda node: node.definition.has_reference)
    scopes = nested_functions(lowered)
    return any(may_draw(node.definition) for f in scopes for node in operations(f))


def runner_for(function: Function) -> Runner:
    """Each output has contiguous memory of its own."""
    inputs = function.inputs
    if (module := as_graph_module(function)) is not None:
        dense = torch.contiguous_format
        return lambda tensors: [t.clone(memory_format=dense) for t in module(*tensors)]
    names = [input.name for input in inputs]

    def run(program: Program, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        feeds = dict(zip(names, map(array_of, tensors), strict=True))
        arrays = map(numpy.asarray, program.run(program.check(feeds)))
        return list(map(owned_tensor, arrays))

    def draw(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        # onnxruntime takes seeds only when it makes a session.
        seed = new_seed(device_of(tensors))
        program = Program(function.module.clone().main, shares_cores=True, seed=seed)
        with seeded_numpy(seed):
            return run(program, tensors)

    # Preparing it shows whether the types say enough.
    program = Program(function.module.clone().main, shares_cores=True)
    if draws(function):
        return draw
    return partial(run, program)


def device_of(tensors: Sequence[torch.Tensor | None]) -> torch.device:
    """That of the first tensor which is not on the CPU."""
    others = (t.device for t in tensors if t is not None and not t.is_cpu)
    return next(others, torch.device("cpu"))


def on_device_of(tensors: Sequence[torch.Tensor | None], results: T) -> T:
    """Moves results from the CPU to where the inputs are."""
    for tensor in tensors:
        if tensor is not None and not tensor.is_cpu:
            moved: T = tree_map_only(
                torch.Tensor, lambda t: t.to(device_of(tensors)), results
            )
            return moved
    return results
