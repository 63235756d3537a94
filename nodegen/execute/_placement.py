"""Decides what computes each node."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum

from ..graph import Function, GraphError, Node, OpaqueNode, SaveNode, nested_functions
from ..graph._internal import Regions, operations, unknown_meaning, written_inputs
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


def _may_use_torch(function: Function) -> bool:
    nodes = (node for f in nested_functions(function) for node in operations(f))
    return is_from_torch(function) or TORCH_DOMAIN in map(_domain, nodes)


def written_memory(function: Function) -> Regions:
    """What the nodes of a function and of its bodies write to, with its views."""
    regions = Regions()
    nodes = (node for scope in nested_functions(function) for node in scope)
    for position, node in enumerate(nodes):
        if not isinstance(node, SaveNode):
            for value in written_inputs(node):
                regions.add_write(value, node, position)
    return regions


def operators_near_writes(function: Function) -> set[Node]:
    """Finds the custom nodes that must run as their PyTorch operators, if they have any.

    A write shows whether a result is a view or a copy, and how it lies in memory. In
    both, an operator may differ from its node's reference and from its expansion.
    """
    found: set[Node] = set()
    if not _may_use_torch(function):
        return found
    written = written_memory(function)
    for scope in nested_functions(function):
        for node in operations(scope):
            dialect = node.definition.dialect
            is_custom = dialect is not None and not dialect.standard
            if (
                is_custom
                and written.of_all(node.results)
                and backend(TORCH).can_run(node)
            ):
                found.add(node)
    return found


def _obstacle(node: Node) -> str:
    if name := unknown_meaning(node):
        return f"it has the attribute '{name}', which its definition lacks"
    return "it has no expansion to the operators of a runtime, and no reference"


class Placement:
    """The engine of each node in a lowered function and its bodies, saves apart.

    PyTorch runs the `operators`. Raises GraphError for a node that nothing can run.
    """

    def __init__(self, function: Function, operators: Collection[Node] = ()) -> None:
        self._operators = operators
        self._is_from_torch = is_from_torch(function)
        self._may_use_torch = _may_use_torch(function)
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
        if node in self._operators:
            return Engine.PYTORCH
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
