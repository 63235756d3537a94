"""The interface to formats and their runtimes, and the choice of what computes each node.

Libraries of custom operators take part in that choice: onnxruntime runs the nodes that they have.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol

import numpy
from onnx import GraphProto, helper

from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    Placeholder,
    nested_functions,
)
from ..graph.queries import home, operations, unknown_meaning
from ..onnx._internal import import_onnxruntime
from ._capture import Probe

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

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

# Sessions are made deep inside a run, as for a body or for new types.
_in_use: ContextVar[tuple[str, ...]] = ContextVar("libraries", default=())

_UNREGISTERED = ("is not a registered function/op", "No Op registered")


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


@contextmanager
def using_libraries(paths: tuple[str, ...]) -> Iterator[None]:
    """Gives the libraries to each session that is made in here."""
    token = _in_use.set(paths or _in_use.get())
    try:
        yield
    finally:
        _in_use.reset(token)


def session_options(libraries: Sequence[str] | None = None) -> SessionOptions:
    """Returns options for a session with these libraries, or else with those in use."""
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    # Fusions would change the very values that are being looked at.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # It would take two dims of one name for equal, but exporters write "?" for any size.
    options.enable_mem_reuse = False
    # Its errors come back as exceptions.
    options.log_severity_level = 4
    for path in _in_use.get() if libraries is None else libraries:
        try:
            options.register_custom_ops_library(path)
        except Exception as error:
            raise GraphError(f"cannot load the library {path}: {error}") from None
    return options


def graph_session(
    graph: GraphProto,
    domain: str = "",
    version: int = 21,
    libraries: Sequence[str] = (),
) -> InferenceSession:
    """Returns a session for a small graph, whose operators are all of one domain."""
    graph.name = "graph"
    opsets = [helper.make_opsetid(domain, version)]
    model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
    return import_onnxruntime().InferenceSession(
        model.SerializeToString(), session_options(libraries), ["CPUExecutionProvider"]
    )


@lru_cache(1024)
def _has_operator(
    libraries: tuple[str, ...], domain: str, op: str, version: int
) -> bool:
    """Asks for a session of the bare operator, since onnxruntime lists no custom ones."""
    graph = GraphProto(node=[helper.make_node(op, [], ["y"], domain=domain)])
    graph.output.add(name="y")
    try:
        graph_session(graph, domain, version, libraries)
    except (GraphError, ImportError):
        raise
    except Exception as error:
        return not any(text in str(error) for text in _UNREGISTERED)
    return True


def refuse_older_library(libraries: tuple[str, ...], definition: NodeDef) -> None:
    """Raises GraphError for a library that was built from an earlier frozen version.

    onnxruntime would use it, since it tells an operator only its first version.
    """
    dialect, domain = definition.dialect, definition.domain
    if dialect is None or not dialect.history or domain != dialect.domain:
        return
    if _has_operator(libraries, domain, definition.op, dialect.history[-1]):
        raise GraphError(
            f"the library's {definition.op} is older than version {dialect.version} of "
            f"{dialect.name}; build the library again"
        )


def is_in_library(node: Node) -> bool:
    """Whether a library in use has the operator of a user's node."""
    libraries, definition = _in_use.get(), node.definition
    dialect, domain = definition.dialect, definition.domain
    if not libraries or not domain or dialect is None or dialect.standard:
        return False
    refuse_older_library(libraries, definition)
    version = home(node).module.opsets.get(domain) or dialect.default_version(domain)
    return _has_operator(libraries, domain, definition.op, version)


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
