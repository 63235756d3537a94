""".pt2 files, and PyTorch as their runner."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from .. import fx
from ..fx._internal import (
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
from ..graph._internal import Array
from ..passes import lower
from ._backends import Feeds, HolderRunner, RunBody, Runner, StretchRunner
from ._data import copied

# isort: split
# After `fx._internal`, which says what to install if this is missing.
import torch

T = TypeVar("T")


def load(
    path: Path, dialects: Iterable[ModuleType | str], opset: int | None, trust: bool
) -> Module:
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
    return target_of(node) is not None


def array_of(tensor: Any) -> Array:
    """It shares the tensor's memory where it can."""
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
    """What is built serves for all runs, unless the function writes to its weights."""
    if private_state(function):
        return build
    built = build()
    return lambda: built


def prepare(function: Function, shares_cores: bool = False) -> Runner:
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


def prepare_stretch(
    function: Function, written: Collection[Placeholder]
) -> StretchRunner:
    prepared = _for_each_run(function, lambda: Segment(function, written))

    def run(inputs: Sequence[object]) -> list[object]:
        stretch = prepared()
        return _interpret(stretch.graph_module, stretch.arguments(inputs))

    return run


def prepare_holder(node: Node) -> HolderRunner:
    def run(data: Mapping[NodeValue, object], run_body: RunBody) -> list[object]:
        with _running():
            return call_with_bodies(node, data, run_body)

    return run


def own_tensors(
    function: Function, feeds: Feeds, constants: Collection[Constant]
) -> Iterator[dict[NodeValue, object]]:
    """Copies of a program's inputs and of its written weights, for each layout to try."""
    inputs = [input for input in function.inputs if is_program_input(input)]
    for arguments in argument_lists(function, feeds, inputs):
        owned: dict[Storage, object] = dict(zip(inputs, arguments, strict=True))
        owned.update(private_state(function, constants).items())
        yield {storage.result: tensor for storage, tensor in owned.items()}
