"""The interface to formats and their runtimes, and the choice of what computes each node."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy

from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    Placeholder,
    nested_functions,
)
from ..graph.queries import operations, unknown_meaning
from ._capture import Probe
from ._libraries import is_in_library

Feeds = Mapping[str, object]
# Gives the outputs in order. They share no memory with anything.
Runner = Callable[[Feeds], list[object]]
# Takes inputs and gives outputs, in order. They may be another runtime's objects.
SegmentRunner = Callable[[Sequence[object]], Sequence[object]]
RunBody = Callable[[Function, Sequence[object]], list[object]]
# Takes the data of a node's inputs, and gives that of its results.
HolderRunner = Callable[[Mapping[NodeValue, object], RunBody], Sequence[object]]

_ONNX = "._onnxruntime"
TORCH = "._torch"
TORCH_DOMAIN = "aten"
_BY_SUFFIX = {".pt2": TORCH}

_ONNX_DOMAINS = ("", "ai.onnx", "ai.onnx.ml", "com.microsoft")


class Backend(Protocol):
    """A file format and its runtime. `_onnxruntime` and `_torch` each have these functions."""

    def load(
        self,
        path: Path,
        dialects: Iterable[ModuleType | str],
        opset: int | None,
        trust: bool,
    ) -> Module:
        """Reads a file, which with `trust` may run code. A dialect is a generated package."""

    def save(self, function: Function, path: Path, feeds: Callable[[], Feeds]) -> None:
        """Writes a file. `feeds()` gives example inputs, for a format that needs them."""

    def can_run(self, node: Node) -> bool:
        """Whether the runner knows the node as it is, without lowering."""

    def prepare(self, function: Function, shares_cores: bool, is_trial: bool) -> Runner:
        """Returns a runner for a whole function, which it takes over."""

    def prepare_segment(
        self, function: Function, written: Collection[Placeholder]
    ) -> SegmentRunner:
        """Returns a runner for a part of a graph, whose `written` ends must share memory."""

    def prepare_holder(self, node: Node) -> HolderRunner:
        """Returns a runner for a node whose bodies the caller runs."""


@cache
def backend(name: str) -> Backend:
    """Imports the backend of this name."""
    return import_module(name, __package__)


def for_file(path: Path) -> Backend:
    """Returns the backend of a file's format, by its extension."""
    return backend(_BY_SUFFIX.get(path.suffix, _ONNX))


def is_from_torch(function: Function) -> bool:
    """Whether the function was loaded from a PyTorch program, whatever it holds now."""
    return TORCH_DOMAIN in function.module.opsets


def as_numpy(data: object) -> Any:
    """Converts tensors and numbers to arrays, in lists too.

    Memory is shared where it can be.
    """
    if isinstance(data, list | tuple):
        return list(map(as_numpy, data))
    if isinstance(data, int | float | complex):
        return numpy.array(data)
    if hasattr(data, "detach"):
        from ._torch import array_of

        return array_of(data)
    return data


def copied(data: object) -> object:
    """Converts as `as_numpy` does, but shares no memory with anything."""
    data = as_numpy(data)
    if isinstance(data, list):
        return list(map(copied, data))
    if isinstance(data, numpy.ndarray | dict):
        return data.copy()
    return data


class Engine(Enum):
    """What computes a node. The value of a runtime is its backend's name."""

    ONNXRUNTIME = _ONNX
    PYTORCH = TORCH
    REFERENCE = "reference"

    @property
    def backend(self) -> Backend:
        """The runtime's backend, which is imported when first read. A reference has none."""
        return backend(self.value)


def runs_by_reference(node: Node) -> bool:
    """Whether its reference computes the node. An unknown attribute may change the meaning."""
    has_reference = node.definition.has_reference and unknown_meaning(node) is None
    return has_reference and not is_in_library(node)


def _domain(node: Node) -> str | None:
    if isinstance(node, OpaqueNode):
        return node.domain
    return node.definition.domain


def _obstacle(node: Node) -> str:
    if name := unknown_meaning(node):
        return f"it has the attribute '{name}', which its definition lacks"
    return "it has no expansion to the operators of a runtime, and no reference"


class Placement:
    """The engine of each node in a lowered function and its bodies, saves apart.

    Raises GraphError for a node that nothing can run.
    """

    def __init__(self, function: Function) -> None:
        self._is_from_torch = is_from_torch(function)
        nodes = [n for f in nested_functions(function) for n in operations(f)]
        has_aten = TORCH_DOMAIN in map(_domain, nodes)
        self._may_use_torch = self._is_from_torch or has_aten
        self.engines: dict[Node, Engine] = {}
        functions = [function]
        for current in functions:
            for node in operations(current):
                engine = self.engines[node] = self._choose(node)
                # A reference stands for all that its node means.
                if engine is not Engine.REFERENCE:
                    functions += node.bodies

    def _candidates(self, node: Node) -> list[Engine]:
        domain = _domain(node)
        if domain in _ONNX_DOMAINS or not self._may_use_torch:
            return [Engine.ONNXRUNTIME]
        if domain == TORCH_DOMAIN or self._is_from_torch:
            return [Engine.PYTORCH]
        return [Engine.PYTORCH, Engine.ONNXRUNTIME]

    def _choose(self, node: Node) -> Engine:
        if node.predicate is not None:
            raise GraphError(f"cannot run {node._label}: it has a predicate")
        # A probe has no runtime either, so nodegen itself runs the bodies around it.
        if runs_by_reference(node) or isinstance(node, Probe):
            return Engine.REFERENCE
        if is_in_library(node):
            return Engine.ONNXRUNTIME
        for engine in self._candidates(node):
            if engine.backend.can_run(node):
                return engine
        raise GraphError(f"cannot run {node._label}: {_obstacle(node)}")

    def used(self) -> set[Engine]:
        """Returns the engines in use.

        Without any node, that is the runtime of the file format.
        """
        if self.engines:
            return set(self.engines.values())
        if self._is_from_torch:
            return {Engine.PYTORCH}
        return {Engine.ONNXRUNTIME}

    def runtime_of(self, node: Node) -> Engine | None:
        """Returns the runtime that can take the node with all that is in its bodies, if any."""
        engine = self.engines.get(node)
        if engine is Engine.REFERENCE:
            return None
        inner = (n for body in node.bodies for n in operations(body))
        if all(self.runtime_of(other) is engine for other in inner):
            return engine
        return None
