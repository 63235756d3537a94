"""The provider of the `onnx` dialect."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ..graph import Module, Node
from ..onnx import Conversions, SchemaProvider
from .onnx_bodies import flow_of, runs_once
from .onnx_folding import Arrays, chosen_branch, folded

__all__ = ["OnnxProvider"]


class OnnxProvider(SchemaProvider):
    """Asks onnx about one node at a time."""

    flow_of = staticmethod(flow_of)
    runs_once = staticmethod(runs_once)
    chosen_body = staticmethod(chosen_branch)

    def conversions(self) -> Conversions:
        """The rules between opsets."""
        from .onnx_conversions import CONVERSIONS

        return CONVERSIONS

    def widened(
        self, node: Node, grads: Sequence[object]
    ) -> Callable[..., object] | None:
        """What applies the node's derivatives in float32, if 16 bits are too few for them."""
        # It builds nodes, so it needs the dialect's classes.
        from .onnx_gradients import widened

        return widened(node, grads)

    def evaluate(
        self, node: Node, arrays: Arrays, module: Module | None
    ) -> Arrays | None:
        """The results for these inputs, if the node may be folded."""
        return folded(node, arrays, partial(self.ask_evaluator, node, module))
