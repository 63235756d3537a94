"""Pickles a graph as a flat list of objects, since pickle itself recurses along edges.

A node or function of a module is pickled as the module and a way to find it there,
so that several of them, pickled together, stay parts of one graph.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from operator import attrgetter

from .._inference._claims import lasting_claim, settle_claims
from .._ir._function import Function
from .._ir._module import Module
from .._ir._node import Node
from .._ir._own_state import all_slots
from .._ir._ring import End
from .._ir._steps import next_serial
from .._ir._storage import Storage
from .._ir._value import NodeValue

State = dict[str, object]

_LINKED = (Node, NodeValue, Function, Module, End)


def _state(item: object) -> State:
    slots = all_slots(type(item))
    state = {slot: getattr(item, slot) for slot in slots if hasattr(item, slot)}
    return state | getattr(item, "__dict__", {}) | _without_history(item)


def _without_history(item: object) -> State:
    """A pickle has the claims that hold, and nothing that is derived or was edited away."""
    if isinstance(item, NodeValue):
        return {"_claim": lasting_claim(item)}
    if isinstance(item, Node):
        extra = None if item._extra is None else item._extra.copy()
        return {"_derived": None, "_extra": extra}
    if isinstance(item, Module):
        settle_claims(item._ledger)
    return {}


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, root: object) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.objects = [root]
        self.numbers = {id(root): 0}

    def persistent_id(self, item: object) -> object:
        if not isinstance(item, _LINKED):
            return None
        number = self.numbers.setdefault(id(item), len(self.objects))
        if number == len(self.objects):
            self.objects.append(item)
        return number, type(item)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, root: type) -> None:
        super().__init__(io.BytesIO(data))
        self.objects: list[object] = [object.__new__(root)]

    def persistent_load(self, reference: tuple[int, type]) -> object:
        number, cls = reference
        if number == len(self.objects):
            self.objects.append(object.__new__(cls))
        return self.objects[number]


def reduce_whole(root: object) -> tuple[object, ...]:
    """The `__reduce__` of an object that is no part of another."""
    file = io.BytesIO()
    pickler = _Pickler(file, root)
    for item in pickler.objects:  # grows as references are met
        pickler.dump(_state(item))
    return restore, (type(root), file.getvalue())


def restore(
    root: type, data: bytes, upgrade: Callable[[object, State], None] | None = None
) -> object:
    """The inverse of `reduce_whole`. `upgrade` mends the slots of an older format."""
    unpickler = _Unpickler(data, root)
    for item in unpickler.objects:
        state = unpickler.load()
        if upgrade is not None:
            upgrade(item, state)
        for name, value in state.items():
            object.__setattr__(item, name, value)
    nodes = [item for item in unpickler.objects if isinstance(item, Node)]
    for node in sorted(nodes, key=attrgetter("_serial")):
        node._serial = next_serial()
    return unpickler.objects[0]


def _find(owner: object, path: str, key: int | str) -> object:
    return attrgetter(path)(owner)[key]


def reduce_function(function: Function) -> tuple[object, ...]:
    if function._is_listed:
        return _find, (function._module, "_functions", function.name)
    if function._owner is not None and function in function._owner.bodies:
        index = function._owner.bodies.index(function)
        return _find, (function._owner, "bodies", index)
    return reduce_whole(function)


def reduce_node(node: Node) -> tuple[object, ...]:
    function = node._function
    if not isinstance(node, Storage):
        if function is not None:
            return _find, (function, "_nodes.by_name", node._name)
    elif node._table is not None:
        if function is None:
            return _find, (node._table.module, "_storage.by_name", node._name)
        table = "_locals" if node._table is function._locals else "_outputs"
        return _find, (function, f"{table}.by_name", node._name)
    return reduce_whole(node)
