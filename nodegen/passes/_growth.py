"""How much folding may add to a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..graph import Constant, Function, Node, nested_functions
from ..graph._internal import byte_size

# About what a node takes in a file, with its names. Any fold may add that much.
FREE = 256
# All larger ones together may add so many bytes, and this share of the weights.
_LEAST, _SHARE = 4096, 0.02


def results_size(node: Node) -> int | None:
    """In bytes, if the types tell it."""
    sizes = [byte_size(value.type) for value in node._results if value]
    if None in sizes:
        return None
    return sum(filter(None, sizes))


def _weights_size(function: Function) -> int:
    nodes = (node for f in nested_functions(function) for node in f)
    read = {value for node in nodes for value in node._inputs if value}
    weights = (value for value in read if isinstance(value.node, Constant))
    return sum(byte_size(value.type) or 0 for value in weights)


def _weights_of(node: Node) -> Iterator[Node]:
    for value in filter(None, node._inputs):
        if isinstance(value.node, Constant) and (byte_size(value.type) or 0) > FREE:
            yield value.node


def _groups(held: Sequence[Node]) -> Iterator[list[Node]]:
    """Those that read each other or one weight, with those weights."""
    left = set(held)
    seen: set[Node] = set()
    for first in held:
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for node in group:
            near = [*node.users, *(value.node for value in node._inputs if value)]
            found = {n: None for n in near if n in left}
            found.update(dict.fromkeys(_weights_of(node)))
            group += [n for n in found if n not in seen]
            seen.update(found)
        yield group


def _ends_and_growth(group: Sequence[Node]) -> tuple[list[Node], int]:
    """The nodes that others read, and what constants in their place would add."""
    inside = set(group)
    ends, growth = [], 0
    for node in group:
        is_read_outside = not inside.issuperset(node.users)
        if isinstance(node, Constant):
            if not is_read_outside:
                growth -= results_size(node) or 0
        elif is_read_outside:
            ends.append(node)
            growth += results_size(node) or 0
    return ends, growth


class Budget:
    """Chooses among the nodes whose folding would make the model grow."""

    def __init__(self, function: Function) -> None:
        self._function, self._spent = function, 0

    def choose(self, held: Sequence[Node]) -> list[Node]:
        """The ones to fold, in the order of `held`.

        Three slices of one weight add nothing together. Of those that do add something,
        all that are small go or none does, so that a second run finds nothing to do.
        """
        if not held:
            return []
        room = _LEAST + _SHARE * _weights_size(self._function) - self._spent
        plans = list(map(_ends_and_growth, _groups(held)))
        total = sum(growth for _, growth in plans if FREE < growth <= room)
        most: float = FREE
        if total <= room:
            most = max(room, FREE)
            self._spent += total
        chosen = {node for ends, growth in plans if growth <= most for node in ends}
        return [node for node in held if node in chosen]
