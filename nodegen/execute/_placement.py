"""Decides what computes each node."""

from __future__ import annotations

from enum import Enum

from ..graph import Function, GraphError, Node, OpaqueNode, nested_functions
from ..graph._internal import operations, unknown_meaning
from ._backends import ONNX, TORCH, TORCH_DOMAIN, Backend, backend, is_from_torch
from ._probes import Probe

_ONNX_DOMAINS = ("", "ai.onnx", "ai.onnx.ml", "com.microsoft")


class Engine(Enum):
    """The value of a runtime is its backend's name."""

    ONNXRUNTIME = ONNX
    PYTORCH = TORCH
    REFERENCE = "reference"

    @property
    def backend(self) -> Backend:
        """Reading it imports the runtime's glue. A reference has none."""
        return backend(self.value)


def runs_by_reference(node: Node) -> bool:
    """An attribute that the definition lacks may change the meaning."""
    return node.definition.has_reference and unknown_meaning(node) is None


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
        for engine in self._candidates(node):
            if engine.backend.can_run(node):
                return engine
        raise GraphError(f"cannot run {node._label}: {_obstacle(node)}")

    def used(self) -> set[Engine]:
        """Without any node, that is the runtime of the function's format."""
        if self.engines:
            return set(self.engines.values())
        if self._is_from_torch:
            return {Engine.PYTORCH}
        return {Engine.ONNXRUNTIME}

    def runtime_of(self, node: Node) -> Engine | None:
        """The runtime that can take the node with all that is in its bodies, if any."""
        engine = self.engines.get(node)
        if engine is Engine.REFERENCE:
            return None
        inner = (n for body in node.bodies for n in operations(body))
        if all(self.runtime_of(other) is engine for other in inner):
            return engine
        return None
