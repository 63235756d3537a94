"""Reads the nodes that stand for a call, in a module that has been loaded before."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from onnx import GraphProto, ModelProto, TensorProto

from ...graph import Constant, Function, Module, Node, NodeValue
from ...graph._internal import Dialect
from ._context import Context
from ._graph import GraphReader
from ._scope import Scope
from ._wire_node import WireNode


class InstanceContext(Context):
    """`proto` has the opsets at which the nodes are read."""

    def __init__(
        self, proto: ModelProto, dialects: Sequence[Dialect], module: Module
    ) -> None:
        super().__init__(proto, dialects, None)
        self.module = module

    def locate(self, tensors: Iterable[TensorProto]) -> None:
        """The load has tied them to their files."""


class InstanceReader(GraphReader):
    """Fills `nodes` and `constants`, which are meant for `function` but not added to it."""

    def __init__(
        self,
        context: InstanceContext,
        graph: GraphProto,
        function: Function,
        operands: Mapping[str, NodeValue],
    ) -> None:
        outer = Scope(None)
        outer.update(operands)
        super().__init__(context, graph, function, outer)
        self.nodes: list[Node] = []
        self.constants: list[Constant] = []
        self.place = self.nodes.append

    def read(self) -> None:
        """Raises GraphError if the graph is malformed."""
        wires = [WireNode(proto, self.context.forms) for proto in self.graph.node]
        self._survey(wires)
        for name, payload in self._read_initializers():
            self.constants.append(Constant(name, payload))
            self._define(self.constants[-1], None)
        self._add_nodes(wires)
        self._set_predicates()

    def _save_wires(self, wires: list[WireNode]) -> set[WireNode]:
        return set()
