"""Writes a function as a GraphModule, through the generated exporters."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx.node import map_aggregate

from ...graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeValue,
    OpaqueNode,
    Placeholder,
    SaveNode,
    execution_order,
)
from ...graph._internal import exported_fields, field_results, plain_key, write_order
from .._overlap import overlap
from .._residue import BodyResidue, CallResidue, Input, InputResidue, Origin, residue_of
from .._schema import find_target, is_operator, schema_of
from .._tensors import TensorPayload, Types, constant_content
from ._meta import Origins, restore_meta
from ._state import Attributes, private_state, weights_of

# Many models have a submodule called `body`, whose weights must keep their names.
_BODY = "subgraph"
_Call = tuple[Any, list[Any], dict[str, Any]]


def _residue(node: Node) -> CallResidue | None:
    return residue_of(node, CallResidue)


def target_of(node: Node) -> Any:
    """What PyTorch calls for a node; None if it has no such operator."""
    if isinstance(node, OpaqueNode):
        residue = _residue(node)
        return (residue and residue.target) or find_target(node.domain, node.op)
    target = find_target(node.definition.domain or "", node.definition.op)
    return target if is_operator(target) else None


def _typed_call(node: Node, target: Any) -> _Call:
    """Arguments stand as the program had them; a default that it omitted stays omitted."""
    inputs, members, _ = exported_fields(node)
    residue, arguments = _residue(node), schema_of(target).arguments
    required = [
        i for i, a in enumerate(arguments) if not (a.has_default or a.keyword_only)
    ]
    positional = residue.positional if residue else max(required, default=-1) + 1
    args, kwargs = [], {}
    for index, argument in enumerate(arguments):
        value = (inputs | members).get(argument.name, argument.default)
        is_default = argument.has_default and plain_key(value) == plain_key(
            argument.default
        )
        value = argument.from_member(list(value) if isinstance(value, tuple) else value)
        if index < positional:
            args.append(value)
        elif not is_default or (residue and argument.name in residue.keywords):
            kwargs[argument.name] = value
    return target, args, kwargs


def _opaque_call(node: OpaqueNode, target: Any) -> _Call:
    if _residue(node) is None:
        return target, list(node.inputs), dict(node.attributes)
    attributes: dict[str, Any] = node._attributes
    filled = {
        key: map_aggregate(
            value,
            lambda item: node.inputs[item.index] if isinstance(item, Input) else item,
        )
        for key, value in attributes.items()
    }
    return target, [filled.pop(key) for key in list(filled) if key.isdecimal()], filled


class FunctionWriter:
    """Fills an FX graph: first the inputs, then the nodes, then the output.

    `state` has the tensors that stand in for some constants. `origins` gains an entry
    for each FX node that comes from a loaded one.
    """

    def __init__(
        self, function: Function, state: dict[Constant, torch.Tensor], origins: Origins
    ) -> None:
        self.function, self.state, self.origins = function, state, origins
        self.graph = torch.fx.Graph()
        self.attributes = Attributes()
        self.values: dict[NodeValue, Any] = {}

    def write(self) -> torch.fx.GraphModule:
        """The whole function, with its constants as attributes."""
        for placeholder in self.function.inputs:
            self.add_input(placeholder)
        self.add_nodes(execution_order(self.function))
        outputs = self.outputs()
        residue = self.function._residue
        if not isinstance(residue, BodyResidue):
            self.graph.output(outputs)
        elif residue.gives_sequence:
            self._note(self.graph.output(outputs), residue.origin)
        else:
            self._note(self.graph.output(outputs[0]), residue.origin)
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
        overwritten = self._overwritten_saves(execution_order(self.function))
        for node in order:
            try:
                if isinstance(node, SaveNode):
                    self._save(node, node in overwritten)
                else:
                    self._node(node)
            except GraphError as error:
                raise GraphError(f"{node._label}: {error}") from None

    def outputs(self) -> tuple[Any, ...]:
        """What the saves have written."""
        return tuple(self.values[save.output] for save in self.function.saves)

    def _note(self, node: torch.fx.Node, origin: Origin | None) -> None:
        if origin is not None:
            self.origins[node] = origin

    def _overwritten_saves(self, order: list[Node]) -> set[Node]:
        writes, position = write_order(self.function), {
            node: i for i, node in enumerate(order)
        }
        return {
            save
            for save in self.function.saves
            for region in writes.regions.of_all([save.input])
            if position[writes.last_write[region]] > position[save]
        }

    def _save(self, save: SaveNode, is_overwritten: bool) -> None:
        value = self.argument(save.input)
        if is_overwritten:
            value = self.graph.call_function(_snapshot, (value,))
        self.values[save.output] = value

    def _constant(self, constant: Constant) -> Any:
        content = self.state.get(constant, constant_content(constant))
        if not isinstance(content, torch.Tensor):
            return content
        if isinstance(constant._payload, TensorPayload) or weights_of(constant):
            name = self.attributes.add_weight(constant, content)
        else:
            name = self.attributes.add("constant", content)
        node = self.graph.create_node("get_attr", name)
        if weights := weights_of(constant):
            self._note(node, weights[0].origin)
        return node

    def argument(self, item: Any) -> Any:
        """What stands in the FX graph for a value, a body or plain data."""
        if isinstance(item, Function):
            body = FunctionWriter(item, self.state, self.origins).write()
            return self.graph.create_node("get_attr", self.attributes.add(_BODY, body))
        if not isinstance(item, NodeValue):
            return item
        if item not in self.values:
            if not isinstance(item.node, Constant):
                raise GraphError(
                    f"it reads {item!r} from outside its graph, which FX cannot express"
                )
            self.values[item] = self._constant(item.node)
        return self.values[item]

    def _node(self, node: Node) -> None:
        target, residue = target_of(node), _residue(node)
        if target is None or node.predicate is not None:
            raise GraphError(
                "PyTorch has no such operator"
                if target is None
                else "FX has no predicates"
            )
        if target is overlap:
            for source, result in zip(node.inputs, node.results, strict=True):
                self.values[result] = self.argument(source)
            return
        given: Any
        if isinstance(node, OpaqueNode):
            _, args, kwargs = _opaque_call(node, target)
            gives_sequence = (
                residue.gives_sequence if residue else len(node.results) > 1
            )
            given = node.results if gives_sequence else next(iter(node.results), None)
        else:
            _, args, kwargs = _typed_call(node, target)
            groups = field_results(node)
            given = tuple(groups) if len(groups) > 1 else next(iter(groups), None)
        fx_args, fx_kwargs = map_aggregate((tuple(args), kwargs), self.argument)
        call = self.graph.create_node(
            "call_function", target, fx_args, fx_kwargs, node.name
        )
        origin = None
        if residue is not None:
            origin = residue.origin
        self._note(call, origin)
        self._bind(given, call, origin)

    def _bind(self, given: Any, source: torch.fx.Node, origin: Origin | None) -> None:
        if isinstance(given, NodeValue):
            self.values[given] = source
        if not isinstance(given, tuple):
            return
        for index, item in enumerate(given):
            if isinstance(item, tuple):
                self._bind(item, self._getitem(source, index, None), origin)
            elif item is not None and item._uses:
                self.values[item] = self._getitem(source, index, item._name)
                if origin is not None:
                    self._note(self.values[item], origin.items.get(item.index))

    def _getitem(
        self, source: torch.fx.Node, index: int, name: str | None
    ) -> torch.fx.Node:
        return self.graph.create_node(
            "call_function", operator.getitem, (source, index), name=name
        )


def _input_origin(placeholder: Placeholder) -> Origin | None:
    """Without its example value, if the input has been given another type."""
    residue = residue_of(placeholder, InputResidue)
    if residue is None:
        return None
    meta = residue.origin.meta
    if Types().of(meta.get("val")) == placeholder.type:
        return residue.origin
    return Origin({key: value for key, value in meta.items() if key != "val"})


def _snapshot(value: object) -> object:
    """A copy that later writes do not reach."""
    if isinstance(value, torch.Tensor):
        return value.clone()
    return value


def write_bare_function(function: Function) -> torch.fx.GraphModule:
    """A graph module without `meta`, which running does not need."""
    return FunctionWriter(function, private_state(function), {}).write()


def write_function(function: Function) -> torch.fx.GraphModule:
    """A graph module whose nodes have the `meta` that is still true of them."""
    origins: Origins = {}
    graph_module = FunctionWriter(function, private_state(function), origins).write()
    restore_meta(graph_module, origins)
    return graph_module
