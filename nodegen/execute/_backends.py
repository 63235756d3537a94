"""The one interface through which formats and their runners come in."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Protocol

from ..graph import Function, Module, Node, NodeValue, Placeholder

Feeds = Mapping[str, object]
# Gives the outputs in order. They share no memory with anything.
Runner = Callable[[Feeds], list[object]]
# Takes inputs and gives outputs, in order. They may be another runtime's objects.
StretchRunner = Callable[[Sequence[object]], Sequence[object]]
RunBody = Callable[[Function, Sequence[object]], list[object]]
# Takes the data of a node's inputs, and gives that of its results.
HolderRunner = Callable[[Mapping[NodeValue, object], RunBody], Sequence[object]]


class Backend(Protocol):
    """A module that has these functions."""

    def load(
        self,
        path: Path,
        dialects: Iterable[ModuleType | str],
        opset: int | None,
        trust: bool,
    ) -> Module:
        """Reads a file, which with `trust` may run code. A dialect is a generated package."""

    def save(self, function: Function, path: Path, feeds: Callable[[], Feeds]) -> None:
        """`feeds()` gives example inputs, for a format that needs them."""

    def can_run(self, node: Node) -> bool:
        """Whether the runner knows the node as it is, without lowering."""

    def prepare(self, function: Function, shares_cores: bool = False) -> Runner:
        """For a whole function, which it takes over."""

    def prepare_stretch(
        self, function: Function, written: Collection[Placeholder]
    ) -> StretchRunner:
        """For a part of a graph, whose `written` inputs and outputs must share memory."""

    def prepare_holder(self, node: Node) -> HolderRunner:
        """For a node whose bodies the caller runs."""


ONNX = "._onnxruntime"
TORCH = "._torch"
TORCH_DOMAIN = "aten"
_BY_SUFFIX = {".pt2": TORCH}


def backend(name: str) -> Backend:
    """Imports it."""
    return import_module(name, __package__)


def for_file(path: Path) -> Backend:
    """The backend of a file's format, by its extension."""
    return backend(_BY_SUFFIX.get(path.suffix, ONNX))


def is_from_torch(function: Function) -> bool:
    """Whether the function was loaded from a PyTorch program, whatever it holds now."""
    return TORCH_DOMAIN in function.module.opsets
