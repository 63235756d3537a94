"""The tensors and bodies that a graph module holds."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

import torch

from ...graph import Constant, Function, Node, NodeValue, OpaqueNode, nested_functions
from ...graph._internal import Regions, may_write, unique_name, written_values
from .._memory import by_memory, copy_group
from .._overlap import overlap
from .._residue import Weight, WeightResidue, residue_of
from .._schema import wire_name
from .._tensors import constant_content, holds_tensor


def weights_of(constant: Constant) -> tuple[Weight, ...]:
    """The names under which its program held a constant. A new name replaces the first."""
    residue = residue_of(constant, WeightResidue)
    if residue is None:
        return ()
    first, *tied = residue.weights
    if constant.name != residue.name:
        first = first._replace(target=constant.name)
    return (first, *tied)


def _read_by(node: Node) -> Iterable[NodeValue | None]:
    if not isinstance(node, OpaqueNode) or (node.domain, node.op) != wire_name(overlap):
        return node.inputs
    pairs = zip(node.inputs, node.results, strict=True)
    return [value for value, result in pairs if result.num_uses]


def tensors_read(function: Function) -> dict[Constant, torch.Tensor]:
    """The constants that a function or its bodies read, apart from plain numbers."""
    nodes = (node for scope in nested_functions(function) for node in scope)
    producers = (value.node for node in nodes for value in _read_by(node) if value)
    return _tensors_of(node for node in producers if isinstance(node, Constant))


def _tensors_of(constants: Iterable[Constant]) -> dict[Constant, torch.Tensor]:
    contents = {constant: constant_content(constant) for constant in constants}
    return {c: item for c, item in contents.items() if isinstance(item, torch.Tensor)}


def _written(constants: Iterable[Constant], nodes: list[Node]) -> set[Constant]:
    regions = Regions()
    for position, node in enumerate(nodes):
        for value in written_values(node):
            regions.add_write(value, node, position)
    return {constant for constant in constants if regions.of(constant.result)}


def private_state(
    function: Function, among: Iterable[Constant] | None = None
) -> dict[Constant, torch.Tensor]:
    """Copies of the constants whose memory is written, since a payload never changes.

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
def _reserved_names() -> frozenset[str]:
    return frozenset(dir(torch.fx.GraphModule({}, torch.fx.Graph())))


class Attributes:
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
        if first in _reserved_names():
            path = f"{first}_{dot}{rest}"
        if any(folder in self._contents for folder in _folders_of(path)):
            path = path.replace(".", "_")
        name = self.add(path, content)
        self._folders.update(_folders_of(name))
        if weights and weights[0].persistent is False:
            self._transient.append(name)
        return name

    def graph_module(self, graph: torch.fx.Graph) -> torch.fx.GraphModule:
        """The module that runs `graph` and holds the attributes."""
        root = torch.fx.GraphModule(self._contents, graph)
        for name in self._transient:
            folder, _, leaf = name.rpartition(".")
            root.get_submodule(folder)._non_persistent_buffers_set.add(leaf)
        return root


def _folders_of(path: str) -> list[str]:
    return [path[:index] for index, letter in enumerate(path) if letter == "."]
