"""Writes a function as a GraphModule, through the generated exporters."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch.fx.node import map_aggregate

from ..graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeValue,
    OpaqueNode,
    SaveNode,
)
from ..graph._bodies import nested_functions
from ..graph._layout import field_results
from ..graph._members import plain_key
from ..graph._names import unique_name
from ..graph._order import execution_order, write_order
from ..graph._wire import exported_fields
from ..graph._writes import Buffers, written_values
from ._residue import BodyResidue, CallResidue, Input
from ._schema import find_target, is_operator, schema_of
from ._tensors import TensorPayload, constant_content

_Call = tuple[Any, list[Any], dict[str, Any]]


def _residue(node: Node) -> CallResidue | None:
    residue = node._extra and node._extra.residue
    return residue if isinstance(residue, CallResidue) else None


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


class _FunctionWriter:
    def __init__(self, function: Function, written: set[NodeValue]) -> None:
        self.function, self.written = function, written
        self.graph = torch.fx.Graph()
        self.attributes: dict[str, Any] = {}
        self.values: dict[NodeValue, Any] = {}
        self._counters: dict[str, int] = {}

    def write(self) -> torch.fx.GraphModule:
        function = self.function
        for placeholder in function.inputs:
            node = self.values[placeholder.result] = self.graph.create_node(
                "placeholder", placeholder.name
            )
            node.target = node.name  # a name that Python accepts
        order = execution_order(function)
        overwritten = self._overwritten_saves(order)
        for node_ in order:
            try:
                (
                    self._save(node_, node_ in overwritten)
                    if isinstance(node_, SaveNode)
                    else self._node(node_)
                )
            except GraphError as error:
                raise GraphError(f"{node_._label}: {error}") from None
        outputs = tuple(self.values[save.output] for save in function.saves)
        is_bare = (
            isinstance(function._residue, BodyResidue)
            and not function._residue.gives_sequence
        )
        self.graph.output(outputs[0] if is_bare else outputs)
        return torch.fx.GraphModule(self.attributes, self.graph)

    def _overwritten_saves(self, order: list[Node]) -> set[Node]:
        writes, position = write_order(self.function), {
            node: i for i, node in enumerate(order)
        }
        return {
            save
            for save in self.function.saves
            for buffer in writes.buffers.of([save.input])
            if buffer in writes.last_write
            and position[writes.last_write[buffer]] > position[save]
        }

    def _save(self, save: SaveNode, is_overwritten: bool) -> None:
        value = self._argument(save.input)
        self.values[save.output] = (
            self.graph.call_function(_snapshot, (value,)) if is_overwritten else value
        )

    def _attribute(self, name: str, content: Any) -> torch.fx.Node:
        name = unique_name(name, self.attributes, self._counters)
        self.attributes[name] = content
        return self.graph.create_node("get_attr", name)

    def _constant(self, constant: Constant) -> Any:
        content = constant_content(constant)
        if not isinstance(content, torch.Tensor):
            return content
        if constant.result in self.written:  # a payload never changes
            content = content.detach().clone()
        is_loaded = isinstance(constant._payload, TensorPayload)
        return self._attribute(constant.name if is_loaded else "constant", content)

    def _argument(self, item: Any) -> Any:
        if isinstance(item, Function):
            return self._attribute("body", _FunctionWriter(item, self.written).write())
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
        fx_args, fx_kwargs = map_aggregate((tuple(args), kwargs), self._argument)
        self._bind(
            given,
            self.graph.create_node(
                "call_function", target, fx_args, fx_kwargs, node.name
            ),
        )

    def _bind(self, given: Any, source: torch.fx.Node) -> None:
        if isinstance(given, NodeValue):
            self.values[given] = source
        for index, item in enumerate(given if isinstance(given, tuple) else ()):
            if isinstance(item, tuple) or (item is not None and item._uses):
                name = getattr(item, "_name", None)
                self._bind(
                    item,
                    self.graph.create_node(
                        "call_function", operator.getitem, (source, index), name=name
                    ),
                )


def _snapshot(value: Any) -> Any:
    return value.clone() if isinstance(value, torch.Tensor) else value


def write_function(function: Function) -> torch.fx.GraphModule:
    writers = (node for f in nested_functions([function]) for node in f._writers)
    written = Buffers().of(value for node in writers for value in written_values(node))
    return _FunctionWriter(function, set(written)).write()
