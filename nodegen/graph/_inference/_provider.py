"""How a library gives the types of a node that has no expression for them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Protocol

from .._ir._module import Module
from .._ir._node import Node
from .._typesystem._types import Type


class Provider(Protocol):
    """A dialect names such a class by its dotted path. It is made with no arguments.

    It may have more attributes. `contents(node, module)` gives for each result what `content`
    would, and `parameters(node, body)` the types of the inputs of one of the node's bodies.
    `flow_of(node)` gives None, or a function of the node, its inputs' arrays and
    `run(body, arrays)`, for when the node's bodies hold nodes that onnxruntime lacks.
    `evaluate(node, arrays, module)` gives an array for each result, or None if the node is
    not to be folded; `is_number(value)` then says which results are Python's numbers.
    `chosen_body(node)` gives the one body that the node is sure to run once, if it has no
    parameters and its outputs are the node's results. With
    `has_closed_bodies`, a body can read no constant tensor.
    """

    def infer(self, node: Node, module: Module | None) -> Sequence[Type | None]:
        """A type or None for each result. Raises only if the node is surely not valid."""


@cache
def _load(path: str) -> Provider | None:
    module, _, name = path.rpartition(".")
    try:
        provider: Provider = getattr(import_module(module), name)()
    except ImportError:
        return None
    return provider


def provider_for(node: Node, module: Module | None) -> Provider | None:
    """That of the node's dialect, or else the module's. None without its library."""
    dialect = node.definition.dialect
    if dialect is not None and dialect.provider is not None:
        return _load(dialect.provider)
    if module is not None and module._ledger.provider is not None:
        return _load(module._ledger.provider)
    return None
