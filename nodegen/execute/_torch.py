"""The backend for .pt2 files, with PyTorch as their runner."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from .. import fx
from ..fx._internal import (
    ProgramResidue,
    Segment,
    argument_lists,
    call_with_bodies,
    expanded,
    is_program_input,
    private_state,
    register_dialects,
    save_program,
    target_of,
    to_numpy,
)
from ..graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    Placeholder,
    Storage,
)
from ..graph._internal import residue
from ..graph.abi import Array
from ..passes import lower
from ._backends import Feeds, HolderRunner, RunBody, Runner, SegmentRunner, copied

# isort: split
# After `fx._internal`, which says what to install if this is missing.
import torch
from torch.utils._sympy.value_ranges import ValueRanges

T = TypeVar("T")


def load(
    path: Path, dialects: Iterable[ModuleType | str], opset: int | None, trust: bool
) -> Module:
    """Reads a program. With `trust`, that may run code."""
    if opset is not None:
        raise ValueError(f"{path}: only ONNX models have an opset")
    return fx.load(path, dialects, trust=trust)


def _expands_to_pytorch(node: Node) -> bool:
    inner = expanded(node) if node.definition.expands else [node]
    return all(can_run(each) or each.definition.expands for each in inner)


def save(function: Function, path: Path, feeds: Callable[[], Feeds]) -> None:
    """Expands what a stock PyTorch can then run, and makes operators of the rest."""
    lower(function, keep=lambda node: can_run(node) or not _expands_to_pytorch(node))
    register_dialects(function)
    lower(function, keep=can_run)
    save_program(function, path, feeds)


def can_run(node: Node) -> bool:
    """Whether PyTorch has an operator for the node."""
    return target_of(node) is not None


def array_of(tensor: Any) -> Array:
    """Converts a tensor to an array, which shares its memory where it can."""
    # numpy has no such dtype, and would be given the bits.
    if tensor.dtype is torch.complex32:
        tensor = tensor.to(torch.complex64)
    return to_numpy(tensor)


@contextmanager
def _running() -> Iterator[None]:
    try:
        with torch.no_grad():
            yield
    except GraphError:
        raise
    # An operator may be anyone's Python code, and raise anything.
    except Exception as error:
        reason = str(error).partition("\nOriginal traceback")[0]
        raise GraphError(f"PyTorch: {' '.join(reason.split())}") from None


def _interpret(module: torch.fx.GraphModule, arguments: list[object]) -> list[object]:
    # The interpreter's errors name the node, and it prints nothing.
    with _running():
        return list(torch.fx.Interpreter(module).run(*arguments))


def _for_each_run(function: Function, build: Callable[[], T]) -> Callable[[], T]:
    """Builds once for all runs, unless the function writes to its weights."""
    if private_state(function):
        return build
    built = build()
    return lambda: built


def prepare(function: Function, shares_cores: bool, is_trial: bool) -> Runner:
    """Returns a runner that tries each layout of the feeds until one is accepted."""
    module = _for_each_run(function, lambda: fx.to_graph_module(function))

    def run(feeds: Feeds) -> list[object]:
        errors = []
        for arguments in argument_lists(function, feeds):
            try:
                return list(map(copied, _interpret(module(), arguments)))
            except GraphError as error:
                errors.append(error)
        raise errors[-1]

    return run


def prepare_segment(
    function: Function, written: Collection[Placeholder]
) -> SegmentRunner:
    """Returns a runner for a segment, whose `written` ends share the caller's memory."""
    prepared = _for_each_run(function, lambda: Segment(function, written))

    def run(inputs: Sequence[object]) -> list[object]:
        segment = prepared()
        return _interpret(segment.graph_module, segment.arguments(inputs))

    return run


def prepare_holder(node: Node) -> HolderRunner:
    """Returns a runner for a higher-order operator."""

    def run(data: Mapping[NodeValue, object], run_body: RunBody) -> list[object]:
        with _running():
            return call_with_bodies(node, data, run_body)

    return run


def own_tensors(
    function: Function, feeds: Feeds, constants: Collection[Constant]
) -> Iterator[dict[NodeValue, object]]:
    """Yields copies of a program's inputs and written weights, for each layout to try."""
    inputs = [input for input in function.inputs if is_program_input(input)]
    for arguments in argument_lists(function, feeds, inputs):
        owned: dict[Storage, object] = dict(zip(inputs, arguments, strict=True))
        owned.update(private_state(function, constants).items())
        yield {storage.result: tensor for storage, tensor in owned.items()}


def dim_ranges(module: Module) -> dict[str, tuple[int, int]]:
    """Returns the least and greatest size of each symbolic dim of a loaded program."""
    program = residue(module)
    if not isinstance(program, ProgramResidue):
        return {}
    # A bound may be infinite.
    return {
        str(dim): (int(max(bounds.lower, 0)), int(min(bounds.upper, sys.maxsize)))
        for dim, bounds in program.ranges.items()
        if isinstance(bounds, ValueRanges)
    }
