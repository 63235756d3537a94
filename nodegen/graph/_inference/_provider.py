"""The class that tells nodegen what a dialect's definitions cannot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from .._ir._function import Function
from .._ir._module import Module
from .._ir._node import Node
from .._ir._value import NodeValue
from .._typesystem._payload import Array
from .._typesystem._types import Dim, Type


class Provider:
    """Tells nodegen what a dialect's definitions cannot, usually by asking a library.

    A dialect names a subclass under its `provider` key, and nodegen makes one instance
    with no arguments. Override only what you know: each default says "cannot tell".
    """

    has_closed_bodies = False
    """Whether a body can read no constant tensor, so that none is folded into one."""

    @staticmethod
    @cache
    def load(path: str | None) -> Provider:
        """Returns the one instance of the class at a dotted path.

        Without a path, or if the class's library is not installed, it knows nothing.
        """
        if path is None:
            return Provider()
        module, _, name = path.rpartition(".")
        try:
            found = getattr(import_module(module), name)
            if not issubclass(found, Provider):
                # A plain class with an `infer` method is a provider too.
                found = type(name, (found, Provider), {})
            provider: Provider = found()
        except ImportError:
            return Provider()
        return provider

    def infer(self, node: Node, module: Module | None) -> Sequence[Type | None]:
        """Returns a type or None for each result. Raises only if the node is invalid."""
        return ()

    def contents(
        self, node: Node, module: Module | None
    ) -> Sequence[Sequence[Dim] | None]:
        """Returns, for each result, what a `content` expression would give, or None."""
        return ()

    def parameters(self, node: Node, body: Function) -> Sequence[Type]:
        """Returns the types of the inputs of one of the node's bodies."""
        return ()

    def evaluate(
        self, node: Node, arrays: Sequence[Array | None], module: Module | None
    ) -> Sequence[Array | None] | None:
        """Returns the results for these inputs, or None if the node must not be folded."""
        return None

    def is_number(self, value: NodeValue) -> bool:
        """Whether the value's format holds it as a Python number, and not as a tensor."""
        return False

    def chosen_body(self, node: Node) -> Function | None:
        """Returns the body that can replace the node, such as a branch that is always taken.

        It must have no parameters, and its outputs must be the node's results.
        """
        return None

    def runs_once(self, node: Node) -> bool:
        """Whether no body of the node runs twice in one run of the node."""
        return False

    def flow_of(self, node: Node) -> Callable[..., list[Any]] | None:
        """Returns a function that runs the node's control flow in Python.

        It is called as `flow(node, arrays, run)`, where `run(body, arrays)` gives a body's
        outputs. nodegen needs it when no one runtime can run the node's bodies.
        """
        return None

    def widened(self, node: Node, grads: Sequence[Any]) -> Callable[..., Any] | None:
        """Returns a function that applies the node's derivatives in a wider element kind.

        It is called as `apply(derivative, inputs)`, and gives the gradient of `inputs`.
        `derivative(node, grads)` is the compiled derivative. None applies them as they are.
        """
        return None

    def conversions(self) -> Any:
        """Returns the `nodegen.onnx.Conversions` between the dialect's opsets, or None."""
        return None


def provider_for(node: Node, module: Module | None) -> Provider:
    """Returns the provider of the node's dialect, or else that of the module."""
    dialect = node.definition.dialect
    if dialect is not None and dialect.provider is not None:
        return Provider.load(dialect.provider)
    return Provider.load(None if module is None else module._ledger.provider)
