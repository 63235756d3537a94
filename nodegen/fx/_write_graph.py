"""Writes a function as a GraphModule, through the generated exporters."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import cache, partial
from typing import cast

import torch
from torch.fx.node import Argument

from .._collections import unique_name
from ..graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeValue,
    Placeholder,
    SaveNode,
    execution_order,
    nested_functions,
)
from ..graph._internal import Regions, residue, write_order
from ..graph.queries import declared_type, may_write, written_values
from ._calls import (
    Given,
    arguments_of,
    given_by,
    returned_by,
    target_of,
    would_copy_a_view,
    written_results,
)
from ._guards import add_guards
from ._memory import by_memory, copy_group
from ._overlap import independent_outputs, is_overlap, overlap
from ._residue import (
    BodyResidue,
    CallResidue,
    InputResidue,
    Origin,
    OutputResidue,
    Target,
    Weight,
    WeightResidue,
    residue_of,
)
from ._tensors import constant_content, example_type, holds_tensor, map_leaves
from ._write_meta import Notes, restore_meta

# Many models have a submodule called `body`, whose weights must keep their names.
_BODY = "subgraph"


def weights_of(constant: Constant) -> tuple[Weight, ...]:
    """Returns a constant's names in its program. A new name replaces the first."""
    residue = residue_of(constant, WeightResidue)
    if residue is None:
        return ()
    first, *tied = residue.weights
    if constant.name != residue.name:
        first = first._replace(target=constant.name)
    return (first, *tied)


def _read_by(node: Node) -> Iterable[NodeValue | None]:
    if not is_overlap(node):
        return node.inputs
    pairs = zip(node.inputs, node.results, strict=True)
    return [value for value, result in pairs if result.num_uses]


def _tensors_of(constants: Iterable[Constant]) -> dict[Constant, torch.Tensor]:
    contents = {constant: constant_content(constant) for constant in constants}
    return {c: item for c, item in contents.items() if isinstance(item, torch.Tensor)}


def tensors_read(function: Function) -> dict[Constant, torch.Tensor]:
    """Returns the constants that a function or its bodies read, but for plain numbers."""
    constants = []
    for scope in nested_functions(function):
        for node in scope:
            for value in _read_by(node):
                if value is not None and isinstance(value.node, Constant):
                    constants.append(value.node)
    return _tensors_of(constants)


def _written(constants: Iterable[Constant], nodes: list[Node]) -> set[Constant]:
    regions = Regions()
    for position, node in enumerate(nodes):
        for value in written_values(node):
            regions.add_write(value, node, position)
    return {constant for constant in constants if regions.of(constant.result)}


def private_state(
    function: Function, among: Iterable[Constant] | None = None
) -> dict[Constant, torch.Tensor]:
    """Copies the constants whose memory is written, since a payload never changes.

    With `among`, only those of them that hold PyTorch's own tensors are looked at.
    """
    if not may_write(function):
        return {}
    nodes = [node for scope in nested_functions(function) for node in scope]
    if among is None:
        tensors = tensors_read(function)
    else:
        tensors = _tensors_of(filter(holds_tensor, among))
    written = _written(tensors, nodes)
    loaded = {c: t for c, t in tensors.items() if holds_tensor(c)}
    state: dict[Constant, torch.Tensor] = {}
    for group in by_memory(loaded) + [[c] for c in tensors if c not in loaded]:
        if written.intersection(group):
            copies = copy_group([tensors[constant] for constant in group])
            state.update(zip(group, copies, strict=True))
    # Autograd refuses a write to a parameter, unless a body has turned it off.
    frozen = _written(state, [node for node in function if not node.bodies])
    for constant, copy in state.items():
        original = tensors[constant]
        if isinstance(original, torch.nn.Parameter):
            learns = original.requires_grad and constant not in frozen
            state[constant] = torch.nn.Parameter(copy, learns)
    return state


@cache
def reserved_names() -> frozenset[str]:
    """Returns the attributes of any graph module, which no weight may hide."""
    return frozenset(dir(torch.fx.GraphModule({}, torch.fx.Graph())))


def _folders_of(path: str) -> list[str]:
    return [path[:index] for index, letter in enumerate(path) if letter == "."]


class _Attributes:
    """Names the attributes of one graph module. A dotted name leads through submodules."""

    def __init__(self) -> None:
        self._contents: dict[str, object] = {}
        self._counters: dict[str, int] = {}
        self._folders: set[str] = set()
        self._transient: list[str] = []

    def __contains__(self, name: object) -> bool:
        return name in self._contents or name in self._folders

    def add(self, name: str, content: object) -> str:
        """Holds content under that name, with a number if it is taken."""
        name = unique_name(name, self, self._counters)
        self._contents[name] = content
        return name

    def add_weight(self, constant: Constant, content: object) -> str:
        """Holds a weight under its name in the program, or as near to it as is free."""
        weights = weights_of(constant)
        path = constant.name
        if weights:
            path = weights[0].target
        first, dot, rest = path.partition(".")
        if first in reserved_names():
            path = f"{first}_{dot}{rest}"
        if any(folder in self._contents for folder in _folders_of(path)):
            path = path.replace(".", "_")
        name = self.add(path, content)
        self._folders.update(_folders_of(name))
        if weights and weights[0].persistent is False:
            self._transient.append(name)
        return name

    def graph_module(self, graph: torch.fx.Graph) -> torch.fx.GraphModule:
        """Makes the module that runs `graph` and holds the attributes."""
        root = torch.fx.GraphModule(self._contents, graph)
        for name in self._transient:
            folder, _, leaf = name.rpartition(".")
            root.get_submodule(folder)._non_persistent_buffers_set.add(leaf)
        return root


def _reading_before_a_write(function: Function) -> set[Node]:
    """Finds the nodes whose first input is written afterwards, or by the node itself."""
    writes = write_order(function)
    if not writes.last_write:
        return set()
    position = {node: index for index, node in enumerate(execution_order(function))}
    found = set()
    for node in position:
        for region in writes.regions.of_all(node.inputs[:1]):
            last = writes.last_write[region]
            is_own_write = last is node and not isinstance(node, SaveNode)
            if is_own_write or position[last] > position[node]:
                found.add(node)
    return found


def _input_origin(placeholder: Placeholder) -> Origin | None:
    """Returns an input's origin, without its example if it has another type now."""
    loaded = residue_of(placeholder, InputResidue)
    if loaded is None:
        return None
    meta = loaded.origin.meta
    if example_type(meta.get("val")) == declared_type(placeholder.result):
        return loaded.origin
    return Origin({key: value for key, value in meta.items() if key != "val"})


def snapshot(value: object) -> object:
    """Returns a copy that later writes do not reach."""
    if isinstance(value, torch.Tensor):
        return value.clone()
    return value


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
        self.attributes = _Attributes()
        self.values: dict[NodeValue, Argument] = {}
        self._before_writes = _reading_before_a_write(function)

    def write(self) -> torch.fx.GraphModule:
        """Writes the whole function, with its constants as attributes."""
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
        """Returns what the saves wrote, copied where it has come to share memory."""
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
            value = self.graph.call_function(snapshot, (value,))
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
        """Returns what stands in the FX graph for a value, a body or plain data."""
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
        args, kwargs = map_leaves(arguments_of(node, target), self.argument)
        call = self.graph.create_node("call_function", target, args, kwargs, node.name)
        loaded = residue_of(node, CallResidue)
        origin = loaded.origin if loaded else None
        self._note(call, origin)
        if node in self._before_writes:
            self.notes.pinned.add(call)
        self._bind(given_by(node, returned_by(node, target)), call, origin)
        for result, written in written_results(node, target).items():
            self.values[result] = self.argument(written)

    def _bind(self, given: Given, source: torch.fx.Node, origin: Origin | None) -> None:
        if isinstance(given, NodeValue):
            self.values[given] = source
        if not isinstance(given, tuple):
            return
        pick = partial(self.graph.create_node, "call_function", operator.getitem)
        for index, item in enumerate(given):
            if isinstance(item, tuple):
                self._bind(item, pick((source, index)), origin)
            elif item is not None and item._uses:
                self.values[item] = picked = pick((source, index), name=item._name)
                if origin is not None:
                    self._note(picked, origin.items.get(item.index))


def write_function(function: Function) -> torch.fx.GraphModule:
    """Writes a graph module whose nodes have the `meta` that is still true of them."""
    notes = Notes()
    graph_module = FunctionWriter(function, private_state(function), notes).write()
    restore_meta(graph_module, notes)
    if function.owner is None:
        add_guards(graph_module.graph, function)
        graph_module.recompile()
    return graph_module
