"""The one interface through which formats and their runners come in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from ..graph import Function, GraphError, Module, Node
from ..graph._bodies import nested_functions


class Backend(Protocol):
    """A module that has these functions."""

    def load(
        self, path: Path, dialects: Iterable[Any], opset: int | None
    ) -> Module: ...

    def save(self, function: Function, path: Path, feeds: Any) -> None:
        """`feeds()` gives example inputs, for a format that needs them."""

    def can_run(self, node: Node) -> bool: ...

    def run(self, function: Function, feeds: Mapping[str, Any]) -> list[Any]:
        """The outputs in order. They share no memory with anything."""


_ONNX, _TORCH = "._onnxruntime", "._torch"
_BY_SUFFIX = {".pt2": _TORCH}
_BY_DOMAIN = {"aten": _TORCH}


def _backend(name: str) -> Backend:
    return import_module(name, __package__)


def for_file(path: Path) -> Backend:
    return _backend(_BY_SUFFIX.get(path.suffix, _ONNX))


def for_function(function: Function) -> Backend:
    """The backend that can run every node. Raises if there is none."""
    nodes = [node for f in nested_functions([function]) for node in f._operations()]
    domains = {*function.module.opsets, *(node.definition.domain for node in nodes)}
    backend = _backend(
        next((name for d, name in _BY_DOMAIN.items() if d in domains), _ONNX)
    )
    for node in nodes:
        if node.predicate is not None or not backend.can_run(node):
            reason = (
                "a predicate"
                if node.predicate
                else "no expansion to the operators of its graph's runtime"
            )
            raise GraphError(f"cannot run {node._label}: it has {reason}")
    return backend
