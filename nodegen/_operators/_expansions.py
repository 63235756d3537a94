"""Prepares a node's expansion or derivative to run, for as many sizes as it allows.

One to PyTorch's own operators becomes a graph module, which PyTorch can differentiate
and export itself. Any other runs as nodegen's own programs do.
"""

from __future__ import annotations

import random
import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache, partial
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy
import torch
from torch.utils._python_dispatch import _disable_current_modes

from .. import fx
from .._kernels import constant_array, declared_kernel
from .._rewrite import is_random
from ..execute._internal import TORCH_DOMAIN, Program
from ..fx._internal import allow_expansion, may_draw, target_of, to_numpy, to_tensor
from ..graph import (
    Constant,
    ElemKind,
    Function,
    GraphError,
    Node,
    NodeDef,
    SaveNode,
    execution_order,
    nested_functions,
)
from ..graph._internal import find_dialects
from ..graph.abi import Array, Dialect
from ..graph.dims import Dim, NotKnown
from ..graph.queries import home, operations, written_inputs
from ..passes import lower
from ._calls import (
    Form,
    Tensors,
    Types,
    assume_equal,
    device_of,
    returned_values,
    types_of,
)

T = TypeVar("T")
# Takes a function's inputs, and gives its outputs.
Runner = Callable[[Sequence[torch.Tensor]], Sequence[torch.Tensor]]

MOST_KEPT = 256
REDRAWN = "its expansion would draw other random numbers; give it a `derivative`"
_PLAIN_KINDS = {
    *(ElemKind(f"{name}{bits}") for name in ("float", "int") for bits in (16, 32, 64)),
    *(ElemKind(name) for name in ("bfloat16", "bool", "int8", "uint8")),
}
_numpy_lock = threading.RLock()
# These know nothing of types, or else allow for unknown ones.
_SAFE_PACKAGES = {"nodegen", "numpy", *sys.stdlib_module_names}
# How the names of the methods that nodegen generates for a node's class start.
_GENERATED_METHODS = (
    *("__init__", "_conditions", "_content_of_", "_effective_", "_implied_", "_infer_"),
    *("_parameters_of_", "_size_", "_type_of_", "add_extra_result", "get_grad"),
    "has_fused_activation",
)

# What a graph is told of each shape, from the least to all. Most need no size, some
# that of the features, and some all but the batch.
_DETAIL_LEVELS: tuple[Callable[[tuple[Dim, ...]], Sequence[Dim] | None], ...] = (
    lambda dims: None,
    lambda dims: [None] * len(dims),
    lambda dims: [None] * len(dims[:-1]) + list(dims[-1:]),
    lambda dims: [None] * len(dims[:1]) + list(dims[1:]),
    lambda dims: dims,
)


def is_users_module(module: str, dialects: list[Dialect]) -> bool:
    """Whether a module is none of nodegen, numpy, the standard library and the dialects."""
    if module.partition(".")[0] in _SAFE_PACKAGES:
        return False
    return all(module != dialect.package for dialect in dialects)


def _has_users_methods(definition: NodeDef, package: str) -> bool:
    for cls in definition.node_class.__mro__:
        for name, item in vars(cls).items():
            function = item.fget if isinstance(item, property) else item
            if not isinstance(function, FunctionType):
                continue
            is_in_package = function.__module__.startswith(f"{package}.")
            if is_in_package and not name.startswith(_GENERATED_METHODS):
                return True
    return False


@cache
def _may_call_users_code(dialect: Dialect) -> bool:
    """Whether an expansion or a derivative, here or in a used dialect, may call user code.

    An expression gives up where it needs a size that is not known. A method or an
    imported function just reads `None`, and may take the wrong branch.
    """
    dialects = find_dialects([dialect.package], installed=False)
    for used in dialects:
        if used.standard or not (used.expansions or used.derivatives):
            continue
        for kind in (*used.expansions, *used.derivatives):
            if _has_users_methods(used.node_defs[kind], used.package):
                return True
        scope = vars(import_module(f"{used.package}._rewrites"))
        modules = [item for item in scope.values() if isinstance(item, ModuleType)]
        if any(is_users_module(module.__name__, dialects) for module in modules):
            return True
    return False


def for_vaguest_types(prepare: Callable[..., T]) -> Callable[..., T]:
    """Caches `prepare(form, types, *rest)`, and gives it the vaguest types that it accepts.

    If no types will do, a call raises the error for the exact ones.
    """

    @lru_cache(MOST_KEPT)
    def attempt(*arguments: Hashable) -> T | GraphError:
        try:
            # A tracer must not record the making of constants.
            with _disable_current_modes():
                return prepare(*arguments)
        except GraphError as error:
            return error
        except NotKnown:
            return GraphError("it needs a size that depends on the data")

    @lru_cache(MOST_KEPT)
    def vaguest(form: Form, types: Types, *rest: Hashable) -> T:
        needs_all = _may_call_users_code(form.definition.dialect)
        for detail in _DETAIL_LEVELS[-1:] if needs_all else _DETAIL_LEVELS:
            vague = tuple(t and replace(t, dims=detail(t.dims)) for t in types)
            found = attempt(form, vague, *rest)
            if not isinstance(found, GraphError):
                return found
        raise GraphError(str(found))

    return vaguest


def forward_function(form: Form, types: Types) -> Function:
    """Builds a function that gives the node's results, then what it has overwritten."""
    node = form.build(types)
    function = home(node)
    allow_expansion(node)
    for index, value in enumerate((*filter(None, node.results), *written_inputs(node))):
        function.create_save(f"output{index}", value)
    return function


def new_seed(device: torch.device) -> int:
    """Draws a seed from PyTorch's generator, so that `torch.manual_seed` fixes it.

    It is drawn on the tensors' device, since a compiled checkpoint restores no other.
    """
    return int(torch.randint(1 << 32, (), device=device))


@contextmanager
def seeded_numpy(seed: int) -> Iterator[None]:
    """Seeds numpy's global generator and each new `default_rng()`, and then undoes that."""
    entropy = vars(numpy.random.bit_generator)
    with _numpy_lock:
        state, randbits = numpy.random.get_state(legacy=False), entropy.get("randbits")
        numpy.random.seed(seed)
        entropy["randbits"] = random.Random(seed).getrandbits
        try:
            yield
        finally:
            entropy["randbits"] = randbits
            numpy.random.set_state(state)


def owned_tensor(array: Array) -> torch.Tensor:
    """Makes a contiguous tensor. A read-only array views an input, so it is copied."""
    flags = array.flags
    if not (flags.c_contiguous and flags.writeable):
        array = numpy.array(array, order="C")
    try:
        return torch.from_numpy(array)
    except TypeError:  # numpy has the dtype only through ml_dtypes
        return to_tensor(array)


def _is_standard(node: Node) -> bool:
    return node.definition.dialect is not None and node.definition.dialect.standard


def _has_torch_kernel(node: Node) -> bool:
    return "torch" in node.definition.kernels


def _has_plain_kinds(node: Node) -> bool:
    """Whether PyTorch can do arithmetic in the kinds of a standard node."""
    values = filter(None, (*node.inputs, *node.results))
    return not _is_standard(node) or all(v.elem_kind in _PLAIN_KINDS for v in values)


def by_torch_kernels(function: Function) -> Runner | None:
    """Prepares a function to run on its tensors' device, if each node has a `torch` kernel."""
    function = function.module.clone().main
    lower(function, keep=_has_torch_kernel)
    nodes = [n for n in execution_order(function) if not isinstance(n, SaveNode)]
    if not all(_has_torch_kernel(node) and _has_plain_kinds(node) for node in nodes):
        return None
    inputs = [input.result for input in function.inputs]
    outputs = [save.input for save in function.saves]
    read = dict.fromkeys([*outputs, *(v for node in nodes for v in node.inputs if v)])
    constants = [value for value in read if isinstance(value.node, Constant)]
    # A run appends to a list, in which each value has its place. The first is for None.
    values = [None, *constants, *inputs, *(v for node in nodes for v in node.results)]
    place = {value: i for i, value in enumerate(values)} | {None: 0}
    steps = [(declared_kernel(n, "torch"), [place[v] for v in n.inputs]) for n in nodes]
    given = [place[value] for value in outputs]

    @cache
    def held(device: torch.device) -> list[torch.Tensor]:
        return [to_tensor(constant_array(value)).to(device) for value in constants]

    def run(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        taken = held(device_of(tensors)) + [t.contiguous() for t in tensors]
        data: list[Any] = [None, *taken]
        for kernel, operands in steps:
            data += kernel([data[i] for i in operands])
        return [unshared(data[i], taken) for i in given]

    return run


def unshared(tensor: torch.Tensor, taken: list[torch.Tensor]) -> torch.Tensor:
    """Returns the tensor, or a copy that is as `fake` makes one and shares no `taken` memory."""
    is_fit = tensor.is_contiguous() and not tensor.storage_offset()
    for other in taken:
        is_fit = is_fit and not torch._C._is_alias_of(tensor, other)  # type: ignore[attr-defined]
    if not is_fit:
        tensor = tensor.clone(memory_format=torch.contiguous_format)
    taken.append(tensor)
    return tensor


def _as_graph_module(function: Function) -> torch.fx.GraphModule | None:
    """Lowers a function to PyTorch's operators, if some are then PyTorch's own."""
    lowered = function.module.clone().main
    lower(lowered, keep=_has_torch_kernel)
    nodes = list(operations(lowered))
    if any(map(_is_standard, nodes)) and all(map(target_of, nodes)):
        return fx.to_graph_module(lowered)
    return None


def draws(function: Function) -> bool:
    """Whether running the function may draw random numbers."""
    lowered = function.module.clone().main
    lower(lowered, keep=lambda node: node.definition.has_reference)
    scopes = nested_functions(lowered)
    return any(may_draw(node.definition) for f in scopes for node in operations(f))


def runner_for(function: Function) -> Runner:
    """Prepares a function to run. Each output has contiguous memory of its own."""
    if (module := _as_graph_module(function)) is not None:
        dense = torch.contiguous_format
        return lambda tensors: [t.clone(memory_format=dense) for t in module(*tensors)]
    names = [input.name for input in function.inputs]

    def run(program: Program, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        feeds = dict(zip(names, map(to_numpy, tensors), strict=True))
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


class Expansion(NamedTuple):
    """An expansion to PyTorch's own operators.

    `given` says which of the operator's results there are. `types` are all that the graph
    was told of its inputs.
    """

    module: torch.fx.GraphModule
    given: list[bool]
    types: Types
    is_random: bool

    def fixed_sizes(self, inputs: Tensors) -> Iterator[tuple[Any, Dim]]:
        """Yields each size of the inputs that the graph was told, with what it was told."""
        for tensor, type in zip(inputs, self.types, strict=True):
            if tensor is not None and type is not None:
                pairs = zip(tensor.shape, type.dims or (), strict=False)
                yield from ((size, dim) for size, dim in pairs if dim is not None)

    def results(self, inputs: Tensors) -> list[torch.Tensor | None]:
        """Computes each tensor, or None, that the operator gives."""
        for size, dim in self.fixed_sizes(inputs):
            assume_equal(size, dim)
        outputs = iter(self.module(*(t for t in inputs if t is not None)))
        return [next(outputs) if is_given else None for is_given in self.given]

    def gradients(
        self, inputs: Tensors, wanted: Sequence[bool], grads: Tensors
    ) -> Sequence[torch.Tensor | None]:
        """Computes a gradient for each wanted input, by running the expansion again."""
        if self.is_random:
            raise GraphError(REDRAWN)
        keeps_graph = torch.is_grad_enabled()
        with torch.enable_grad():
            # Views tell apart the places of a tensor that is passed twice.
            views = [None if t is None else t.view_as(t) for t in inputs]
            pairs = zip(self.results(views), grads, strict=True)
        outputs, output_grads = [], []
        for output, grad in pairs:
            if output is not None and grad is not None and output.requires_grad:
                outputs.append(output)
                output_grads.append(grad)
        sources = [t for t, w in zip(views, wanted, strict=True) if t is not None and w]
        if not outputs:
            return [None] * len(sources)
        return torch.autograd.grad(
            outputs, sources, output_grads, create_graph=keeps_graph, allow_unused=True
        )


@for_vaguest_types
def _prepare_for_pytorch(form: Form, types: Types) -> Expansion | None:
    function = forward_function(form, types)
    node, module = next(iter(function)), _as_graph_module(function)
    if module is None:
        return None
    given = [value is not None for value in returned_values(node)]
    return Expansion(module, given, types, is_random(node))


@cache
def _uses_pytorch(definition: NodeDef) -> bool:
    assert definition.dialect is not None
    dialects = find_dialects([definition.dialect.package], installed=False)
    return any(dialect.domain == TORCH_DOMAIN for dialect in dialects)


def pytorch_expansion(form: Form, inputs: Tensors) -> Expansion | None:
    """Returns the node's expansion to PyTorch, if it has one."""
    if not form.definition.expands or not _uses_pytorch(form.definition):
        return None
    return _prepare_for_pytorch(form.with_sizes(int), types_of(inputs))
