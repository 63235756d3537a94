"""Copies the outputs that an edit has made share memory which they did not share."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch.fx.node import Argument

from ...graph import NodeValue, OpaqueNode, SaveNode
from ...graph._internal import written_inputs
from .._residue import OutputResidue, residue_of
from .._schema import CLONE
from .._sharing import memory_of, outlives_the_call, sources_of


def _entangled(saves: Iterable[SaveNode]) -> list[list[SaveNode]]:
    """The groups that had memory of their own, and have it no longer."""
    taken: set[NodeValue] = set()
    private: dict[int, list[SaveNode]] = defaultdict(list)
    for save in saves:
        loaded = residue_of(save, OutputResidue)
        if loaded is None:
            continue
        if loaded.is_private:
            private[loaded.group].append(save)
        else:
            taken |= memory_of(save.input)
    entangled = []
    for group in private.values():
        memory = {value for save in group for value in memory_of(save.input)}
        if memory & taken or any(map(outlives_the_call, memory)):
            entangled.append(group)
        else:
            taken |= memory
    return entangled


def _view_chain(value: NodeValue) -> list[NodeValue]:
    """`value`, what it is a view of, and so on, for as long as a view can be taken again."""
    chain = [value]
    while len(sources := sources_of(chain[-1])) == 1:
        node = chain[-1].node
        if isinstance(node, OpaqueNode) or written_inputs(node):
            break
        chain += sources
    return chain


class _GroupCopy:
    """Copies what a group's outputs are all views of, and takes the views of the copy."""

    def __init__(
        self, group: list[SaveNode], values: Mapping[NodeValue, Argument]
    ) -> None:
        self._values = values
        self._chains = {save: _view_chain(save.input) for save in group}
        first, *others = self._chains.values()
        self._common = set(first).intersection(*others)
        self._copies: dict[torch.fx.Node, torch.fx.Node] = {}

    def of(self, save: SaveNode) -> Argument:
        chain = self._chains[save]
        depth = next((i for i, value in enumerate(chain) if value in self._common), 0)
        base, *views = (self._values[value] for value in chain[depth::-1])
        if not isinstance(base, torch.fx.Node):
            return self._values[save.input]
        if base not in self._copies:
            self._copies[base] = base.graph.call_function(CLONE, (base,))
        result = self._copies[base]
        for view in views:
            assert isinstance(view, torch.fx.Node)
            result = self._repeat(view)
        return result

    def _repeat(self, view: torch.fx.Node) -> torch.fx.Node:
        if view not in self._copies:
            if view.target is operator.getitem:
                self._repeat(view.all_input_nodes[0])
            self._copies[view] = view.graph.node_copy(view, self._copy_or_same)
        return self._copies[view]

    def _copy_or_same(self, node: torch.fx.Node) -> torch.fx.Node:
        return self._copies.get(node, node)


def independent_outputs(
    saves: Iterable[SaveNode], values: Mapping[NodeValue, Argument]
) -> dict[NodeValue, Argument]:
    """Appends the copies that are needed, and gives them by the saves' outputs."""
    outputs = {}
    for group in _entangled(saves):
        copy = _GroupCopy(group, values)
        for save in group:
            outputs[save.output] = copy.of(save)
    return outputs
