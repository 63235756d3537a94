"""The one interface through which formats and their runners come in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Protocol

from ..graph import Function, GraphError, Module, Node, OpaqueNode, nested_functions
from ..graph._internal import operations, unknown_meaning

Feeds = Mapping[str, object]


class Backend(Protocol):
    """A module that has these functions."""

    def load(
        self, path: Path, dialects: Iterable[ModuleType | str], opset: int | None
    ) -> Module:
        """Reads a file. A dialect is a generated package, or its import path."""

    def save(self, function: Function, path: Path, feeds: Callable[[], Feeds]) -> None:
        """`feeds()` gives example inputs, for a format that needs them."""

    def can_run(self, node: Node) -> bool:
        """Whether the runner knows the node as it is, without lowering."""

    def run(self, function: Function, feeds: Feeds) -> list[object]:
        """The outputs in order. They share no memory with anything."""


_ONNX = "._onnxruntime"
_TORCH = "._torch"
_BY_SUFFIX = {".pt2": _TORCH}
_TORCH_DOMAIN = "aten"
_ONNX_DOMAINS = ("", "ai.onnx", "ai.onnx.ml", "com.microsoft")


def _backend(name: str) -> Backend:
    return import_module(name, __package__)


def for_file(path: Path) -> Backend:
    """The backend of a file's format, by its extension."""
    return _backend(_BY_SUFFIX.get(path.suffix, _ONNX))


def _operations(function: Function) -> list[Node]:
    return [node for f in nested_functions(function) for node in operations(f)]


def _domain(node: Node) -> str | None:
    if isinstance(node, OpaqueNode):
        return node.domain
    return node.definition.domain


def is_from_torch(function: Function) -> bool:
    """Whether the function was loaded from a PyTorch program, whatever it holds now."""
    return _TORCH_DOMAIN in function.module.opsets


def needs_torch(function: Function) -> bool:
    """The nodes decide, since rules may have replaced all those that were loaded."""
    domains = set(map(_domain, _operations(function)))
    if _TORCH_DOMAIN in domains:
        return True
    return is_from_torch(function) and domains.isdisjoint(_ONNX_DOMAINS)


def _backend_name(function: Function) -> str:
    if needs_torch(function):
        return _TORCH
    return _ONNX


def _obstacle(node: Node, backend: Backend) -> str | None:
    """Why a node that lowering has left cannot run, if it cannot."""
    if node.predicate is not None:
        return "it has a predicate"
    if backend.can_run(node):
        return None
    if name := unknown_meaning(node):
        return f"it has the attribute '{name}', which its definition lacks"
    return "it has no expansion to the operators of its graph's runtime"


def for_function(function: Function) -> Backend:
    """The backend that can run every node. Raises if there is none."""
    backend = _backend(_backend_name(function))
    for node in _operations(function):
        if obstacle := _obstacle(node, backend):
            raise GraphError(f"cannot run {node._label}: {obstacle}")
    return backend
