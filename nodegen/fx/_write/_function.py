"""Writes a function as a GraphModule, through the generated exporters."""

from __future__ import annotations

import operator
from typing import cast

import torch
from torch.fx.node import Argument, map_aggregate

from ...graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeValue,
    Placeholder,
    SaveNode,
    execution_order,
)
from ...graph._internal import declared_type, residue, write_order
from .._guards import add_guards
from .._overlap import overlap
from .._residue import (
    BodyResidue,
    CallResidue,
    InputResidue,
    Origin,
    OutputResidue,
    Target,
    residue_of,
)
from .._results import Given, given_by
from .._tensors import Types, constant_content, holds_tensor
from ._call import (
    arguments_of,
    returned_by,
    target_of,
    would_copy_a_view,
    written_results,
)
from ._independence import independent_outputs
from ._meta import restore_meta
from ._notes import Notes
from ._state import Attributes, private_state, weights_of

# Many models have a submodule called `body`, whose weights must keep their names.
_BODY = "subgraph"


class FunctionWriter:
    """Fills an FX graph: first the inputs, then the nodes, then the output.

    `state` has the tensors that stand in for some constants. `notes` is filled in.
    """

    def __init__(
        self, function: Function, state: dict[Constant, torch.Tensor], notes: Notes
    ) -> None:
        self.function = function
        self.state = state
        self.notes = notes
        self.graph = torch.fx.Graph()
        self.attributes = Attributes()
        self.values: dict[NodeValue, Argument] = {}
        self._before_writes = _reading_before_a_write(function)

    def write(self) -> torch.fx.GraphModule:
        """The whole function, with its constants as attributes."""
        for placeholder in self.function.inputs:
            self.add_input(placeholder)
        self.add_nodes(execution_order(self.function))
        outputs = self.outputs()
        body = residue(self.function)
        if not isinstance(body, BodyResidue):
            self.graph.output(outputs)
        elif body.gives_sequence:
            self._note(self.graph.output(outputs), body.origin)
        else:
            self._note(self.graph.output(outputs[0]), body.origin)
        return self.attributes.graph_module(self.graph)

    def add_input(self, placeholder: Placeholder) -> torch.fx.Node:
        """Appends the FX placeholder for an input."""
        node = self.graph.create_node("placeholder", placeholder.name)
        # This is a name that Python accepts.
        node.target = node.name
        self.values[placeholder.result] = node
        self._note(node, _input_origin(placeholder))
        return node

    def add_nodes(self, order: list[Node]) -> None:
        """Appends the calls for nodes that are in their order of execution."""
        for node in order:
            try:
                if isinstance(node, SaveNode):
                    self._save(node)
                else:
                    self._node(node)
            except GraphError as error:
                raise GraphError(f"{node._label}: {error}") from None

    def outputs(self) -> tuple[Argument, ...]:
        """What the saves have written, copied where it has come to share memory."""
        saves = self.function.saves
        uncopied = [save for save in saves if save not in self._before_writes]
        self.values.update(independent_outputs(uncopied, self.values))
        self.notes.outputs[self.graph] = [residue_of(s, OutputResidue) for s in saves]
        return tuple(self.values[save.output] for save in saves)

    def _note(self, node: torch.fx.Node, origin: Origin | None) -> None:
        if origin is not None:
            self.notes.origins[node] = origin

    def _save(self, save: SaveNode) -> None:
        value = self.argument(save.input)
        if save in self._before_writes:
            value = self.graph.call_function(_snapshot, (value,))
        self.values[save.output] = value

    def _constant(self, constant: Constant) -> Argument:
        content = self.state.get(constant, constant_content(constant))
        if not isinstance(content, torch.Tensor):
            return cast(Argument, content)
        if holds_tensor(constant) or weights_of(constant):
            name = self.attributes.add_weight(constant, content)
        else:
            name = self.attributes.add("constant", content)
        node = self.graph.create_node("get_attr", name)
        if weights := weights_of(constant):
            self._note(node, weights[0].origin)
        return node

    def argument(self, item: object) -> Argument:
        """What stands in the FX graph for a value, a body or plain data."""
        if isinstance(item, Function):
            body = FunctionWriter(item, self.state, self.notes).write()
            return self.graph.create_node("get_attr", self.attributes.add(_BODY, body))
        if not isinstance(item, NodeValue):
            return cast(Argument, item)
        if item not in self.values:
            if not isinstance(item.node, Constant):
                raise GraphError(
                    f"it reads {item!r} from outside its graph, which FX cannot express"
                )
            self.values[item] = self._constant(item.node)
        return self.values[item]

    def _node(self, node: Node) -> None:
        target = target_of(node)
        if target is None:
            hint = ""
            if node.definition.has_reference or node.definition.expands:
                hint = "; `fx.register` its package first"
            raise GraphError(f"PyTorch has no such operator{hint}")
        if node.predicate is not None:
            raise GraphError("FX has no predicates")
        if node in self._before_writes and would_copy_a_view(node, target):
            raise GraphError(
                "its result is a view of memory that is written later, but a custom "
                "operator can only give a copy; `lower` it first"
            )
        if target is overlap:
            for source, result in zip(node.inputs, node.results, strict=True):
                if result.num_uses:
                    self.values[result] = self.argument(source)
        else:
            self._call(node, target)

    def _call(self, node: Node, target: Target) -> None:
        arguments = arguments_of(node, target)
        args = map_aggregate(cast(tuple[Argument, ...], arguments.args), self.argument)
        kwargs = map_aggregate(
            cast(dict[str, Argument], arguments.kwargs), self.argument
        )
        call = self.graph.create_node("call_function", target, args, kwargs, node.name)
        origin, gives_sequence = None, len(node.results) > 1
        if loaded := residue_of(node, CallResidue):
            origin, gives_sequence = loaded.origin, loaded.gives_sequence
        self._note(call, origin)
        if node in self._before_writes:
            self.notes.pinned.add(call)
        given = given_by(node, gives_sequence, returned_by(node, target))
        self._bind(given, call, origin)
        for result, written in written_results(node, target).items():
            self.values[result] = self.argument(written)

    def _bind(self, given: Given, source: torch.fx.Node, origin: Origin | None) -> None:
        if isinstance(given, NodeValue):
            self.values[given] = source
        if not isinstance(given, tuple):
            return
        for index, item in enumerate(given):
            if isinstance(item, tuple):
                self._bind(item, self._getitem(source, index, None), origin)
            elif item is not None and item._uses:
                self.values[item] = picked = self._getitem(source, index, item._name)
                if origin is not None:
                    self._note(picked, origin.items.get(item.index))

    def _getitem(
        self, source: torch.fx.Node, index: int, name: str | None
    ) -> torch.fx.Node:
        return self.graph.create_node(
            "call_function", operator.getitem, (source, index), name=name
        )


def _reading_before_a_write(function: Function) -> set[Node]:
    """The nodes whose first input is written to afterwards, or by the node itself."""
    writes = write_order(function)
    if not writes.last_write:
        return set()
    position = {node: index for index, node in enumerate(execution_order(function))}
    return {
        node
        for node in position
        for region in writes.regions.of_all(node.inputs[:1])
        if position[writes.last_write[region]] > position[node]
        or (writes.last_write[region] is node and not isinstance(node, SaveNode))
    }


def _input_origin(placeholder: Placeholder) -> Origin | None:
    """Without its example value, if the input has been given another type."""
    loaded = residue_of(placeholder, InputResidue)
    if loaded is None:
        return None
    meta = loaded.origin.meta
    if Types().of(meta.get("val")) == declared_type(placeholder.result):
        return loaded.origin
    return Origin({key: value for key, value in meta.items() if key != "val"})


def _snapshot(value: object) -> object:
    """A copy that later writes do not reach."""
    if isinstance(value, torch.Tensor):
        return value.clone()
    return value


def write_function(function: Function) -> torch.fx.GraphModule:
    """A graph module whose nodes have the `meta` that is still true of them."""
    notes = Notes()
    graph_module = FunctionWriter(function, private_state(function), notes).write()
    restore_meta(graph_module, notes)
    if function.owner is None:
        add_guards(graph_module.graph, function)
        graph_module.recompile()
    return graph_module
