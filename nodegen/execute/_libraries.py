"""The libraries of custom operators that onnxruntime is given, and the nodes that they have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import TYPE_CHECKING

from ..graph import GraphError, Node
from ..graph.queries import home

if TYPE_CHECKING:
    from onnxruntime import SessionOptions

# Sessions are made deep inside a run, as for a body or for new types.
_in_use: ContextVar[tuple[str, ...]] = ContextVar("libraries", default=())

_UNREGISTERED = ("is not a registered function/op", "No Op registered")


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
    from ..onnx._internal import import_onnxruntime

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


@lru_cache(1024)
def _has_operator(
    libraries: tuple[str, ...], domain: str, op: str, version: int
) -> bool:
    """Asks for a session of the bare operator, since onnxruntime lists no custom ones."""
    from onnx import helper

    options = session_options(libraries)
    from onnxruntime import InferenceSession

    node = helper.make_node(op, [], ["y"], domain=domain)
    graph = helper.make_graph(
        [node], "probe", [], [helper.make_empty_tensor_value_info("y")]
    )
    opsets = [helper.make_opsetid(domain, version)]
    model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
    try:
        InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:
        return not any(text in str(error) for text in _UNREGISTERED)
    return True


def is_in_library(node: Node) -> bool:
    """Whether a library in use has the operator of a user's node."""
    libraries, definition = _in_use.get(), node.definition
    dialect, domain = definition.dialect, definition.domain
    if not libraries or not domain or dialect is None or dialect.standard:
        return False
    version = home(node).module.opsets.get(domain) or dialect.default_version(domain)
    return _has_operator(libraries, domain, definition.op, version)
